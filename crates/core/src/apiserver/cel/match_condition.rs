//! The expression of an admission webhook's match condition.

use std::sync::Arc;

use super::compile::compile_condition;
use super::library::since;
use super::shape::{Form, ListKind, Shape};
use super::types::Type;
use crate::finding::Finding;
use crate::kube_version::KubeVersion;

/// Why the server refuses the expression, or why that cannot be told.
pub fn match_condition_fault(source: &str, version: KubeVersion) -> Option<Finding> {
    // The checker knows a field named like a keyword only from then on, and `request` has one.
    let version = version.max(KubeVersion { minor: since::BARE_KEYWORDS });
    let variables = [
        ("object", Type::Dyn),
        ("request", Type::Object(request())),
        ("oldObject", Type::Dyn),
        ("namespaceObject", Type::Dyn),
        ("authorizer", Type::Library("Authorizer")),
    ];
    let problem = compile_condition(source, variables, version).err()?;
    Some(problem.finding("in the expression", source))
}

/// An AdmissionRequest, as far as CEL sees it.
fn request() -> Arc<Shape> {
    let shape = |form| Arc::new(Shape::sizeless(form, 0));
    let text = shape(Form::String);
    let texts = shape(Form::List(text.clone(), ListKind::Atomic));
    let object = |names: &[&str], others: &[(&str, &Arc<Shape>)]| {
        let fields = names.iter().map(|name| (*name, &text)).chain(others.iter().copied());
        shape(Form::Object(fields.map(|(name, it)| (name.to_owned(), it.clone())).collect()))
    };
    let kind = object(&["group", "version", "kind"], &[]);
    let resource = object(&["group", "version", "resource"], &[]);
    let extra = shape(Form::Map(texts.clone()));
    let user = object(&["username", "uid"], &[("groups", &texts), ("extra", &extra)]);
    object(
        &["subResource", "requestSubResource", "name", "namespace", "operation"],
        &[
            ("kind", &kind),
            ("requestKind", &kind),
            ("resource", &resource),
            ("requestResource", &resource),
            ("userInfo", &user),
            ("dryRun", &shape(Form::Bool)),
            // The one form whose type is `dyn`.
            ("options", &shape(Form::IntOrString)),
        ],
    )
}
