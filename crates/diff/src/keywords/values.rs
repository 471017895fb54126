//! `nullable` and `default`.

use crdsmith_core::finding::Level;
use serde_json::Value;

use super::{Node, comparable, text_change};
use crate::change::{Change, Kind, Trigger};
use crate::rules::*;

pub fn nullable(node: &Node<'_>) -> Option<Change> {
    match (node.old.nullable, node.new.nullable) {
        (true, false) if !node.old.enum_values.is_empty() => {
            let effect = "the enum refused a null here, which is now dropped or defaulted";
            Some(Change::new(&NULLABLE_REMOVED, "no longer nullable", effect).level(Level::Info))
        }
        (true, false) => {
            let effect = "a null here is dropped or defaulted, and refused in a list or by \
                          server-side apply";
            let change = Change::new(&NULLABLE_REMOVED, "no longer nullable", effect);
            Some(
                change
                    .level(node.part.level_of_refusal())
                    .trigger(Trigger::Values(vec![Value::Null])),
            )
        }
        (false, true) => {
            let risk =
                |effect| Change::new(&NULLABLE_ADDED, "now nullable", effect).level(Level::Warning);
            Some(if !node.new.enum_values.is_empty() {
                risk("a null here, which was dropped, is now checked against the enum and refused")
            } else if node.old.default.is_some() {
                risk("a null here is now kept, and no longer replaced by the default")
            } else {
                node.part.surprises(&NULLABLE_ADDED, "now nullable".into(), "a null")
            })
        }
        _ => None,
    }
}

pub fn default(node: &Node<'_>) -> Option<Change> {
    let (old, new) = (node.old.default.as_ref(), node.new.default.as_ref());
    let (before, after) = (old.map(Value::to_string), new.map(Value::to_string));
    let what = text_change("default", before.as_deref(), after.as_deref());
    let change = match (old, new) {
        (None, None) => return None,
        (Some(old), Some(new)) if comparable(old) == comparable(new) => return None,
        (Some(_), Some(_)) => Change::new(
            &DEFAULT_CHANGED,
            what,
            "objects that leave the field out get another value",
        ),
        (None, Some(_)) => {
            let effect = "objects that leave the field out get this value, stored ones too";
            Change::new(&DEFAULT_ADDED, what, effect)
        }
        (Some(old), None) if node.required => (node.part)
            .refuses(&DEFAULT_REMOVED, what, "no value for this required field", Trigger::Absent)
            .kind(Kind::Required { old_default: Some(old.clone()) }),
        (Some(_), None) => {
            Change::new(&DEFAULT_REMOVED, what, "objects that leave the field out get no value")
        }
    };
    Some(change.both_if_long(before.as_deref(), after.as_deref()))
}
