//! Tries a plan on objects that fill the old schema. Whatever they lose or break becomes a question.

use std::collections::BTreeSet;
use std::path::Path;

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::apiserver::validate::rules::{
    FIELD_MISSING, FIELD_UNKNOWN, VALUE_NOT_IN_ENUM, VALUE_WRONG_TYPE,
};
use crdsmith_core::document::Text;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::migration::{Direction, Migration};
use crdsmith_core::model::{Crd, Schema, Version};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::yaml::Encoding;
use crdsmith_diff::shape::Shape;
use serde_json::{Value, json};

use super::proposal::Proposal;

/// Each object takes another value of every enum.
const OBJECTS: usize = 4;

/// The new version, as the judge of migrated objects.
pub struct Trial {
    crd: Crd,
    version: String,
}

impl Trial {
    pub fn new(crd: &Crd, to: &Version) -> Self {
        let mut crd = crd.clone();
        // Without the subresource, a write counts for `status` too.
        crd.spec.versions = vec![Version { served: true, subresources: None, ..to.clone() }];
        crd.spec.versions[0]
            .root_mut()
            .into_iter()
            .for_each(|root| root.for_each_mut(&mut |node| node.validations.clear()));
        Self { crd, version: to.name.clone() }
    }

    fn labelled(&self, mut object: Value, version: &str) -> Value {
        object["apiVersion"] = format!("{}/{version}", self.crd.spec.group).into();
        object["kind"] = self.crd.spec.names.kind.as_str().into();
        object["metadata"] = json!({"name": "a"});
        object
    }

    fn errors(&self, object: Value) -> Vec<Finding> {
        let validator = Validator::new(&self.crd, KubeVersion::default());
        let mut findings = validator.judge(&self.labelled(object, &self.version), None).findings;
        findings.retain(Finding::is_error);
        findings
    }

    pub fn accepts(&self, path: &FieldPath, value: &Value) -> bool {
        let object = Some(plant(path, value.clone())).filter(Value::is_object);
        let errors = object.map(|object| self.errors(object)).unwrap_or_default();
        !errors.iter().any(|error| error.path.as_ref().is_some_and(|at| path.covers(at)))
    }

    /// `header` is the migration up to its steps, and `known` are the paths that remarks name.
    pub fn questions(
        &self,
        header: &str,
        from: &str,
        old: &Schema,
        proposals: &[Proposal],
        known: &[FieldPath],
    ) -> Vec<Proposal> {
        let steps: String = proposals.iter().filter_map(Proposal::text_to_try).collect();
        let text = format!("{header}steps:{}\n{steps}", if steps.is_empty() { " []" } else { "" });
        let source = Text { path: Path::new("plan").into(), text, encoding: Encoding::Utf8 };
        let ask = |what: &str| {
            Proposal::default().ask(format!("{what}. Correct the steps, then delete this one."))
        };
        let migration = match Migration::parse(&source) {
            Ok(mut parsed) => parsed.remove(0),
            Err(failure) => return failure.0.iter().map(|finding| ask(&finding.message)).collect(),
        };
        let open = proposals.iter().filter(|one| one.is_undecided()).flat_map(Proposal::paths);
        let open: Vec<_> = open.chain(known).collect();
        let (mut asked, mut questions) = (BTreeSet::new(), Vec::new());
        for variant in 0..OBJECTS {
            let filled = Some(fill(old, "", variant, &mut 0)).filter(Value::is_object);
            let mut object = self.labelled(filled.unwrap_or_default(), from);
            let faults = match migration.apply(&mut object, Direction::Forward) {
                Err(conflict) => vec![(conflict.path, conflict.message)],
                Ok(_) => {
                    // The values are made up, so only what they share with real ones counts.
                    let telling =
                        [&FIELD_UNKNOWN, &FIELD_MISSING, &VALUE_WRONG_TYPE, &VALUE_NOT_IN_ENUM];
                    let errors = self
                        .errors(object)
                        .into_iter()
                        .filter(|error| telling.contains(&error.rule));
                    errors.filter_map(|error| Some((error.path?, error.message))).collect()
                }
            };
            for (at, message) in faults {
                let any_item = |one: &Segment| {
                    if matches!(one, Segment::Index(_)) { Segment::Items } else { one.clone() }
                };
                let path: FieldPath = at.segments().iter().map(any_item).collect();
                if !open.iter().any(|open| open.covers(&at)) && asked.insert(path.clone()) {
                    questions.push(ask(&format!(
                        "After these steps an object fails at {path}: {message}"
                    )));
                }
            }
        }
        questions
    }
}

/// A value with every field that the schema names. `serial` keeps the scalars apart.
fn fill(node: &Schema, key: &str, variant: usize, serial: &mut usize) -> Value {
    *serial += 1;
    let listed: Vec<_> = node.enum_values.iter().filter(|value| !value.is_null()).collect();
    if !listed.is_empty() {
        return listed[variant % listed.len()].clone();
    }
    let mut inner = |node: Option<&Schema>| node.map(|node| fill(node, key, variant, serial));
    match Shape::of(node) {
        Shape::List => inner(node.item_schema()).into_iter().collect(),
        Shape::Map => inner(node.value_schema()).into_iter().map(|value| ("x", value)).collect(),
        Shape::Any if node.item_schema().is_some() => {
            inner(node.item_schema()).into_iter().collect()
        }
        Shape::Object | Shape::Any => {
            let identity =
                [("apiVersion", json!("v1")), ("kind", json!("A")), ("metadata", json!({}))];
            let fields = node
                .properties
                .iter()
                .map(|(key, child)| (key.as_str(), fill(child, key, variant, serial)));
            fields.chain(identity.into_iter().filter(|_| node.embedded_resource)).collect()
        }
        Shape::String if key == "apiVersion" => json!("example.com/v1"),
        // Any string may be a duration.
        Shape::String => format!("{serial}s").into(),
        Shape::Boolean => true.into(),
        Shape::Integer | Shape::Number | Shape::IntOrString => (*serial).into(),
    }
}
