//! Finds the moves and removals that a CRD is in the middle of, where no record names them: in a
//! CRD that Git delivered, or that an earlier crdsmith installed.

use crdsmith_core::migration::Migration;
use crdsmith_core::model::{Crd, Schema};
use crdsmith_core::path::FieldPath;
use serde_json::{Value, json};

use super::contract_note::{Note, OldPath};
use crate::Result;
use crate::record;

/// One migration for each old path, in an order in which they can run.
pub fn migrations(crd: &Crd) -> Result<Vec<Migration>> {
    let noted = Note::on(crd)?.map(|note| note.old_paths()).unwrap_or_default();
    let mut found = Vec::new();
    for version in &crd.spec.versions {
        let Some(root) = version.root() else { continue };
        let mut steps = noted.clone();
        root.walk(&mut |_, node| steps.extend(messages(node).filter_map(step_in_message)));
        steps.retain(|(from, _)| root.at(from).is_some());
        steps.sort();
        steps.dedup();
        while !steps.is_empty() {
            let is_fed = |from: &FieldPath| {
                steps.iter().any(|(_, to)| to.as_ref().is_some_and(|to| to.starts_with(from)))
            };
            let first = steps.iter().position(|(from, _)| !is_fed(from)).unwrap_or(0);
            let (name, step) = match steps.remove(first) {
                (from, Some(to)) => {
                    (format!("move {from} to {to}"), json!({"move": {"from": from, "to": to}}))
                }
                (path, None) => (format!("remove {path}"), json!({"remove": {"path": path}})),
            };
            let target = json!({"group": crd.spec.group, "kind": crd.spec.names.kind, "version": version.name});
            let text = json!({"version": 1, "target": target, "steps": [step]}).to_string();
            found.extend(record::parse(&name, text));
        }
    }
    Ok(found)
}

/// The texts in which the overlay says what has become of an old path.
fn messages(node: &Schema) -> impl Iterator<Item = &str> {
    let description = node.description.as_deref();
    (node.validations.iter().filter_map(|rule| rule.message.as_deref()))
        .chain(node.enum_values.iter().filter_map(Value::as_str))
        .chain(description.and_then(|text| text.strip_prefix("Deprecated: ")?.strip_suffix('.')))
}

fn step_in_message(text: &str) -> Option<OldPath> {
    match text.split_once(" has moved to ") {
        Some((from, to)) => Some((from.parse().ok()?, Some(to.parse().ok()?))),
        None => Some((text.strip_suffix(" has been removed")?.parse().ok()?, None)),
    }
}
