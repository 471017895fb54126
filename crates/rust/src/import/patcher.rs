//! Turns each difference between two CRDs into a patch on the type or field that it belongs to.

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::{Value, json};

use super::node::{FIELD_KEYWORDS, merge_patch};
use super::project::Source;
use super::rules;
use super::types::{Body, Keywords, Module, Type, TypeId};

/// What the Rust types say about one version, divided as the patch markers divide it.
pub struct Parts {
    envelope: Value,
    version: Value,
    schema: Value,
}

impl Parts {
    pub fn of(crd: &Crd, version: usize, with_descriptions: bool, source: &Source) -> Self {
        let mut envelope = crd.clone();
        let mut version = std::mem::take(&mut envelope.spec.versions).swap_remove(version);
        let mut schema = version.schema.as_mut().and_then(|schema| schema.root.take());
        if let Some(schema) = schema.as_mut().filter(|_| !with_descriptions) {
            schema.for_each_mut(&mut |node| node.description = None);
        }
        // `generate` sets these when it merges the versions.
        version.storage = false;
        envelope.spec.conversion = None;
        envelope.spec.preserve_unknown_fields.take_if(|_| source.preserve_unknown_fields.is_some());
        Self { envelope: envelope.to_value(), version: json!(version), schema: json!(schema) }
    }
}

/// Adds a patch to the kind `root` for each difference, and names them.
pub fn patch(module: &mut Module, root: TypeId, got: Parts, want: Parts) -> Vec<Finding> {
    let mut patcher = Patcher { module, path: FieldPath::root(), findings: Vec::new() };
    let crd_patch = patcher.difference(&got.envelope, &want.envelope);
    let version_patch = patcher.difference(&got.version, &want.version);
    let schema_patch = patcher.named(root, got.schema, want.schema);
    let doc = &mut patcher.module.definitions[root].doc;
    doc.crd_patch.extend(crd_patch);
    doc.version_patch.extend(version_patch);
    doc.patch.extend(schema_patch);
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
        for keyword in patch.keys() {
            let message = format!("`{keyword}` will not come out as it is in the original");
            let finding = Finding::new(&rules::NOT_CARRIED_OVER, message).path(self.path.clone());
            self.findings.push(
                finding.help("run `crdsmith generate`, and `crdsmith diff` against the original"),
            );
        }
        patch
    }
}

fn take_from_both(got: &mut Value, want: &mut Value, key: &str) -> Option<(Value, Value)> {
    got.get(key).and(want.get(key))?;
    got.as_object_mut()?.remove(key).zip(want.as_object_mut()?.remove(key))
}
