//! The forms that only one tool has.

use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml;
use serde_json::{Value, json};

use super::{Partial, Search, in_document};
use crate::migrate::search;

impl Search<'_> {
    /// An ignore list in Argo CD's ConfigMap, under a key that ends in `GROUP_KIND` or `GROUP/KIND`.
    pub(super) fn customization(&mut self, at: &FieldPath, key: &str, text: &str, context: &Value) {
        let named =
            key.strip_prefix("resource.customizations.").and_then(|rest| rest.split_once('.'));
        let selector = match named.map(|(_, name)| name).filter(|name| *name != "all") {
            Some(name) => json!({"kind": name.rsplit('_').next()}),
            None => context.clone(),
        };
        for inner in
            yaml::read(text).unwrap_or_default().iter().filter(|one| !one.value.is_string())
        {
            self.adopt(at, in_document(inner, &selector, self.run));
        }
    }

    /// The patches of a Kyverno rule, whose kinds may be written `group/version/Kind`.
    pub(super) fn mutation(&mut self, at: &FieldPath, matched: &Value, mutate: &Value) {
        let mut kinds = Vec::new();
        search::walk(matched, |keys, value| {
            let kind = value.as_str().filter(|_| search::field(keys) == "kinds");
            kinds.extend(
                kind.and_then(|kind| kind.rsplit('/').next()).map(|it| it.replace('*', ".*")),
            );
            true
        });
        for key in ["patchStrategicMerge", "patchesJson6902"] {
            let patch = without_anchors(&mutate[key]);
            self.patch(&at.key(key), &patch, &json!({"kind": kinds.join("|")}));
        }
    }

    /// The `location` of a Gatekeeper mutator, which picks items as `[name: x]`.
    pub(super) fn assignment(&mut self, at: &FieldPath, spec: &Value) {
        let location = spec["location"].as_str().unwrap_or_default().replace(':', "=");
        let one = Partial::at_path(&location, spec["parameters"]["assign"]["value"].clone());
        let targets = spec["applyTo"].as_array().into_iter().flatten();
        let kinds = targets.filter_map(|target| target["kinds"].as_array()).flatten();
        let steps: Vec<_> = kinds.flat_map(|kind| self.steps_for(&json!({"kind": kind}))).collect();
        if let Some(step) = self.at_odds(&one, &[], &steps) {
            self.report(at, None, "location", step);
        }
    }

    /// The patches of a composed resource, which may be a wrapper around the object.
    pub(super) fn composition(&mut self, at: &FieldPath, base: &Value, patches: &Value) {
        let wrapped = &base["spec"]["forProvider"]["manifest"];
        let (object, root): (_, &[&str]) = if wrapped.is_object() {
            (wrapped, &["spec", "forProvider", "manifest"])
        } else {
            (base, &[])
        };
        let steps = if object["kind"].is_string() { self.steps_for(object) } else { Vec::new() };
        for (index, patch) in patches.as_array().into_iter().flatten().enumerate() {
            let reads = patch["type"].as_str().is_some_and(|sort| sort.starts_with("To"));
            let key = if reads || patch.get("toFieldPath").is_none() {
                "fromFieldPath"
            } else {
                "toFieldPath"
            };
            let one = patch[key]
                .as_str()
                .and_then(|path| Partial::at_path(path, Value::Null).below(root));
            if let Some(step) = one.and_then(|one| self.at_odds(&one, &[], &steps)) {
                self.report(&at.index(index).key(key), None, "field path", step);
            }
        }
    }
}

/// Kyverno writes a key as `(key)` or `+(key)` to put a condition on it.
fn without_anchors(patch: &Value) -> Value {
    let plain = |(key, value): (&String, &Value)| {
        let anchored = key.strip_suffix(')').and_then(|key| key.split_once('('));
        (anchored.map_or(key.as_str(), |(_, name)| name).to_owned(), without_anchors(value))
    };
    match patch {
        Value::Object(fields) => Value::Object(fields.iter().map(plain).collect()),
        Value::Array(items) => items.iter().map(without_anchors).collect(),
        other => other.clone(),
    }
}
