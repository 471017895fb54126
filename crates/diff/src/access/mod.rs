//! What roles and admission webhooks gain and lose, by meaning.
//!
//! A change to one has `Kind/name` or `Kind/namespace/name` where others have the name of a CRD.

mod rights;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::Change;

/// Whether an object is a role or a configuration of admission webhooks.
pub fn is_compared(object: &Value) -> bool {
    let group = object["apiVersion"].as_str().and_then(|it| it.split('/').next());
    matches!(
        group.zip(object["kind"].as_str()),
        Some(
            ("rbac.authorization.k8s.io", "Role" | "ClusterRole")
                | (
                    "admissionregistration.k8s.io",
                    "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration"
                )
        )
    )
}

/// What changes to the object have as their `crd`.
pub fn subject(object: &Value) -> String {
    let (kind, metadata) = (&object["kind"], &object["metadata"]);
    let namespace = metadata["namespace"].as_str().filter(|_| kind == "Role");
    let parts = [kind.as_str(), namespace, Some(metadata["name"].as_str().unwrap_or_default())];
    parts.into_iter().flatten().collect::<Vec<_>>().join("/")
}

/// Whether a change's `crd` names such an object.
pub fn is_subject(crd: &str) -> bool {
    crd.contains('/')
}

pub fn compare(old: &[Value], new: &[Value]) -> Vec<Change> {
    let [mut old, new] = [old, new].map(by_subject);
    let mut pairs: Vec<_> = new.iter().map(|(name, new)| (name, old.remove(name), new)).collect();
    // Under another name, it has not gained everything anew.
    for (name, earlier, _) in pairs.iter_mut().filter(|(_, earlier, _)| earlier.is_none()) {
        let place = |name: &str| name.rsplit_once('/').map(|(place, _)| place.to_owned());
        let gone = old.keys().find(|gone| place(gone) == place(name)).cloned();
        *earlier = gone.and_then(|gone| old.remove(&gone));
    }
    let nothing = Vec::new();
    pairs.extend(old.iter().map(|(name, gone)| (name, Some(gone.clone()), &nothing)));
    let mut changes = Vec::new();
    for (name, old, new) in pairs {
        let old = old.unwrap_or_default();
        let found = match name.split('/').next() {
            Some("Role" | "ClusterRole") => rights::compare(&old, new),
            _ => webhooks::compare(&old, new),
        };
        changes.extend(found.into_iter().map(|change| Change { crd: name.clone(), ..change }));
    }
    changes
}

/// A side may hold several copies of one object.
fn by_subject(objects: &[Value]) -> BTreeMap<String, Vec<&Value>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for object in objects {
        all.entry(subject(object)).or_default().push(object);
    }
    all
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> + Clone {
    items(list).filter_map(Value::as_str)
}

/// Whether a rule's list has the name, or `*`.
fn lists(list: &Value, name: &str) -> bool {
    texts(list).any(|own| own == "*" || own == name)
}

/// "`pods`", "`deployments` in `apps`".
fn resource_name(group: &str, resource: &str) -> String {
    if group.is_empty() { format!("`{resource}`") } else { format!("`{resource}` in `{group}`") }
}

fn quoted(names: &BTreeSet<&str>) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
