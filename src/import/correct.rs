//! Makes each kind exact: lowers it as `generate` will, and patches whatever comes out otherwise.

use serde_json::Value;

use super::doc::Doc;
use super::node::{FIELD_KEYWORDS, merge_patch};
use super::prepare::Prepared;
use super::types::{Body, Keywords, Module, Type, TypeId};
use super::{rules, trial};
use crate::config::Source;
use crate::finding::Finding;
use crate::model::Crd;
use crate::path::{FieldPath, Segment};

/// Corrects the kind `root`, and reports what still differs afterwards.
pub fn correct(
    module: &mut Module,
    root: TypeId,
    (wanted, version): (&Prepared, usize),
    source: &Source,
) -> Vec<Finding> {
    let got = match lower_accepted(module, root, source) {
        Ok(got) => got,
        Err(refusals) => return refusals,
    };
    if compare(module, root, got, (wanted, version), source).is_empty() {
        return Vec::new();
    }
    match lower_accepted(module, root, source) {
        Ok(got) => compare(module, root, got, (wanted, version), source),
        Err(refusals) => refusals,
    }
}

/// Lowers the kind, after giving up each marker that is refused.
fn lower_accepted(module: &mut Module, root: TypeId, source: &Source) -> Result<Crd, Vec<Finding>> {
    loop {
        let (crd, mut errors) = trial::kind(module, root, source);
        errors.retain(Finding::is_error);
        if let (Some(crd), true) = (crd, errors.is_empty()) {
            return Ok(crd);
        }
        let mut progress = false;
        for error in &errors {
            let path = error.path.clone().unwrap_or_default();
            progress |= drop_markers(module, root, path.segments());
        }
        if !progress {
            let inexpressible = |error: Finding| {
                let message =
                    format!("`generate` will refuse the imported type: {}", error.message);
                let finding = Finding::new(&rules::NOT_CARRIED_OVER, message);
                Finding { path: error.path, ..finding.help("correct the CRD and import it again") }
            };
            return Err(errors.into_iter().map(inexpressible).collect());
        }
    }
}

/// Drops the markers that bear on the node at `path`, and says whether there were any.
fn drop_markers(module: &mut Module, mut id: TypeId, path: &[Segment]) -> bool {
    let mut holder = None;
    for segment in path {
        let Segment::Key(key) = segment else { continue };
        let Some(parent) = holder.map_or(Some(id), |_| struct_within(module, holder)) else {
            break;
        };
        let fields = module.definitions[parent].body.fields();
        let Some(at) = fields.iter().position(|field| field.key == *key) else { break };
        (id, holder) = (parent, Some((parent, at)));
    }
    let clear = |doc: &mut Doc| {
        let before = doc.markers.len();
        let names_the_kind = |marker: &String| {
            ["+groupName", "+versionName", "+kubebuilder:storageversion"]
                .iter()
                .any(|name| marker.starts_with(name))
        };
        doc.markers.retain(names_the_kind);
        doc.markers.len() < before
    };
    let (Some((_, at)), Body::Struct { fields, .. }) = (holder, &mut module.definitions[id].body)
    else {
        return clear(&mut module.definitions[id].doc);
    };
    let mut cleared = clear(&mut fields[at].doc);
    let mut below = fields[at].ty.own();
    while let Some(id) = below {
        let definition = &mut module.definitions[id];
        cleared |= clear(&mut definition.doc);
        below = if let Body::Newtype(inner) = &definition.body { inner.own() } else { None };
    }
    cleared
}

/// The struct that a field holds, behind any lists, maps and newtypes.
fn struct_within(module: &Module, field: Option<(TypeId, usize)>) -> Option<TypeId> {
    let (parent, at) = field?;
    let mut id = module.definitions[parent].body.fields()[at].ty.own()?;
    while let Body::Newtype(inner) = &module.definitions[id].body {
        id = inner.own()?;
    }
    Some(id)
}

/// Adds a patch for each difference, and names them.
fn compare(
    module: &mut Module,
    root: TypeId,
    got: Crd,
    (wanted, version): (&Prepared, usize),
    source: &Source,
) -> Vec<Finding> {
    let split = |crd: &Crd, version: usize| {
        let mut version = crd.spec.versions[version].clone();
        let mut schema = version.schema.as_mut().and_then(|schema| schema.root.take());
        if let (Some(schema), false) = (&mut schema, wanted.keeps_descriptions) {
            schema.for_each_mut(&mut |node| node.description = None);
        }
        version.storage = false;
        // The config has these.
        let mut envelope = crd.clone();
        envelope.spec.versions.clear();
        envelope.spec.conversion = None;
        envelope.spec.preserve_unknown_fields.take_if(|_| source.preserve_unknown_fields.is_some());
        let json = |value: Result<Value, _>| value.expect("the model has only string keys");
        (
            envelope.to_value(),
            json(serde_json::to_value(version)),
            json(serde_json::to_value(schema)),
        )
    };
    let (got, want) = (split(&got, 0), split(&wanted.crd, version));
    let mut patcher = Patcher { module, path: FieldPath::root(), findings: Vec::new() };
    let (crd_patch, version_patch) = (merge_patch(&got.0, &want.0), merge_patch(&got.1, &want.1));
    patcher.note(&crd_patch);
    patcher.note(&version_patch);
    if !want.2.is_null() {
        let unplaced = patcher.node(&Type::Own(root), got.2, want.2, &[]);
        debug_assert!(unplaced.is_empty());
    }
    let doc = &mut patcher.module.definitions[root].doc;
    doc.crd_patch.extend(crd_patch);
    doc.version_patch.extend(version_patch);
    patcher.findings
}

struct Patcher<'a> {
    module: &'a mut Module,
    path: FieldPath,
    findings: Vec<Finding>,
}

impl Patcher<'_> {
    /// Patches the named types at and below a node of type `ty`, and gives the patch that is left
    /// for what holds it. That has a say on `holders_keywords` even where the type is named.
    fn node(
        &mut self,
        ty: &Type,
        mut got: Value,
        mut want: Value,
        holders_keywords: &[&str],
    ) -> Keywords {
        let mut patch = Keywords::new();
        match ty {
            Type::Nullable(inner) => return self.node(inner, got, want, holders_keywords),
            Type::Own(id) => {
                let (of_holder, of_type): (Keywords, Keywords) =
                    (self.named(*id, got, want).into_iter())
                        .partition(|(keyword, _)| holders_keywords.contains(&keyword.as_str()));
                self.module.definitions[*id].doc.patch.extend(of_type);
                return of_holder;
            }
            Type::List(element) | Type::Map(element) => {
                let (keyword, segment) = match ty {
                    Type::List(_) => ("items", Segment::Items),
                    _ => ("additionalProperties", Segment::Values),
                };
                if let Some((got, want)) = take_from_both(&mut got, &mut want, keyword) {
                    self.path.push(segment);
                    let below = self.node(element, got, want, &["nullable"]);
                    self.path.pop();
                    patch.extend((!below.is_empty()).then(|| (keyword.to_owned(), below.into())));
                }
            }
            _ => {}
        }
        patch.extend(self.difference(&got, &want));
        patch
    }

    fn named(&mut self, id: TypeId, mut got: Value, mut want: Value) -> Keywords {
        let body = &self.module.definitions[id].body;
        if let Body::Newtype(inner) = body {
            return self.node(&inner.clone(), got, want, &[]);
        }
        let fields: Vec<_> =
            body.fields().iter().map(|field| (field.key.clone(), field.ty.clone())).collect();
        // Removing `properties` whole would also remove each field that is added later.
        if got.get("properties").is_some() && want.get("properties").is_none() {
            want["properties"] = Keywords::new().into();
        }
        for (at, (key, ty)) in fields.into_iter().enumerate() {
            let both = got.get_mut("properties").zip(want.get_mut("properties"));
            let Some((got, want)) = both.and_then(|(got, want)| take_from_both(got, want, &key))
            else {
                continue;
            };
            self.path.push(Segment::Key(key));
            let patch = self.node(&ty, got, want, &FIELD_KEYWORDS);
            self.path.pop();
            if let Body::Struct { fields, .. } = &mut self.module.definitions[id].body {
                fields[at].doc.patch.extend(patch);
            }
        }
        self.difference(&got, &want)
    }

    fn difference(&mut self, got: &Value, want: &Value) -> Keywords {
        let patch = merge_patch(got, want);
        self.note(&patch);
        patch
    }

    fn note(&mut self, patch: &Keywords) {
        for keyword in patch.keys() {
            let message = format!("`{keyword}` will not come out as it is in the original");
            let finding = Finding::new(&rules::NOT_CARRIED_OVER, message).path(self.path.clone());
            self.findings.push(
                finding.help("run `crdsmith generate`, and `crdsmith diff` against the original"),
            );
        }
    }
}

fn take_from_both(got: &mut Value, want: &mut Value, key: &str) -> Option<(Value, Value)> {
    got.get(key).and(want.get(key))?;
    got.as_object_mut()?.remove(key).zip(want.as_object_mut()?.remove(key))
}
