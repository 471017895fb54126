//! `nullable`, `default` and `enum`.

use serde_json::Value;

use super::{Node, Part, went_text};
use crate::diff::change::{Change, Kind, Probe, listed, quote};
use crate::diff::rules::*;
use crate::finding::Level;

pub fn nullable(node: &Node<'_>) -> Option<Change> {
    match (node.old.nullable, node.new.nullable) {
        (true, false) => {
            let effect = "a null here is dropped or defaulted, and refused in a list or by \
                          server-side apply";
            let change = Change::new(&NULLABLE_REMOVED, "no longer nullable", effect);
            Some(match node.part {
                Part::Spec => change.probe(Probe::Values(vec![Value::Null])),
                Part::Status => change.level(Level::Warning),
            })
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
    let what = went_text("default", before.as_deref(), after.as_deref());
    let change = match (old, new) {
        (None, None) => return None,
        (Some(old), Some(new)) if same(old, new) => return None,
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
            .refuses(&DEFAULT_REMOVED, what, "no value for this required field", Probe::Absent)
            .kind(Kind::Required { old_default: Some(old.clone()) }),
        (Some(_), None) => {
            Change::new(&DEFAULT_REMOVED, what, "objects that leave the field out get no value")
        }
    };
    Some(change.both_if_long(before.as_deref(), after.as_deref()))
}

pub fn enumeration(node: &Node<'_>) -> Option<Change> {
    let (old, new) = (&node.old.enum_values, &node.new.enum_values);
    let (removed, added) = (missing(old, new), missing(new, old));
    let names = |values: &[Value]| listed(values.iter().map(quote));
    Some(if removed.is_empty() && added.is_empty() {
        return None;
    } else if old.is_empty() {
        let what = format!("enum of {} added", names(new));
        node.part.refuses(&ENUM_ADDED, what, "any other value", node.trial())
    } else if new.is_empty() {
        node.part.surprises(&ENUM_REMOVED, "enum removed".into(), "values that they do not know")
    } else if removed.is_empty() {
        let what = format!("enum gained {}", names(&added));
        node.part.surprises(&ENUM_VALUE_ADDED, what, "values that they do not know")
    } else {
        let gained =
            if added.is_empty() { String::new() } else { format!(" and gained {}", names(&added)) };
        let what = format!("enum lost {}{gained}", names(&removed));
        (node.part)
            .refuses(&ENUM_VALUE_REMOVED, what, "a lost value", Probe::Values(removed.clone()))
            .kind(Kind::EnumValuesRemoved { removed, added, allowed: new.clone() })
    })
}

fn missing(all: &[Value], others: &[Value]) -> Vec<Value> {
    all.iter().filter(|value| !others.iter().any(|other| same(value, other))).cloned().collect()
}

/// JSON equality in which `1` is `1.0`.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(x), Value::Number(y)) if x.is_f64() || y.is_f64() => {
            x.as_f64() == y.as_f64()
        }
        _ => a == b,
    }
}
