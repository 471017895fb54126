//! `enum`.

use std::collections::HashSet;

use crdsmith_core::finding::Level;
use serde_json::Value;

use super::{Node, already_met, bounds, cel_enum, comparable, strings};
use crate::change::{Change, Kind, Trigger, listed, quote};
use crate::patterns::{self, Finder, Search, Wanted};
use crate::rules::*;
use crate::shape::Shape;

pub fn compare(node: &Node<'_>, finder: &mut Finder) -> Option<Change> {
    let (old, new) = (&node.old.enum_values, &node.new.enum_values);
    if old == new {
        return None;
    }
    // The server checks a null against the enum, and never finds it there.
    let [removed, added] = [missing(old, new), missing(new, old)]
        .map(|values| values.into_iter().filter(|value| !value.is_null()).collect::<Vec<_>>());
    Some(if old.is_empty() {
        introduced(node, finder)
    } else if new.is_empty() {
        node.part.surprises(&ENUM_REMOVED, "enum removed".into(), "values that they do not know")
    } else if removed.is_empty() && added.is_empty() {
        let (rule, what) = match (old.contains(&Value::Null), new.contains(&Value::Null)) {
            (true, false) => (&ENUM_VALUE_REMOVED, "enum lost `null`"),
            (false, true) => (&ENUM_VALUE_ADDED, "enum gained `null`"),
            _ => return None,
        };
        Change::new(rule, what, "the server never takes a null for an enum").level(Level::Info)
    } else if removed.is_empty() {
        let what = format!("enum gained {}", names(&added));
        node.part.surprises(&ENUM_VALUE_ADDED, what, "values that they do not know")
    } else {
        let gained =
            if added.is_empty() { String::new() } else { format!(" and gained {}", names(&added)) };
        let what = format!("enum lost {}{gained}", names(&removed));
        (node.part)
            .refuses(&ENUM_VALUE_REMOVED, what, "a lost value", Trigger::Values(removed.clone()))
            .kind(Kind::EnumValuesRemoved { removed, added, allowed: new.clone() })
    })
}

/// A first enum breaks nothing if it lists all that the old type, rules, pattern or bounds allowed.
fn introduced(node: &Node<'_>, finder: &mut Finder) -> Change {
    let (old, allowed) = (node.old, &node.new.enum_values);
    let what = || format!("enum of {} added", names(allowed));
    let refuses = |trigger| node.part.refuses(&ENUM_ADDED, what(), "any other value", trigger);
    let mut lost = match Shape::of(old) {
        _ if let Some(all) = old.validations.iter().find_map(cel_enum::values) => {
            missing(&all, allowed)
        }
        Shape::Boolean => missing(&[false.into(), true.into()], allowed),
        Shape::Integer if let Some(all) = bounds::few_integers(old, allowed.len()) => {
            missing(&all, allowed)
        }
        Shape::String if old.pattern.is_some() => {
            let any_listed = patterns::one_of(allowed.iter().filter_map(Value::as_str));
            match finder.find_readable(Wanted::by(old).unlike(&any_listed)) {
                Search::Impossible => Vec::new(),
                Search::Found(text) if !strings::has_checked_format(old) => vec![text.into()],
                _ => return node.part.may_refuse(&ENUM_ADDED, what(), node.search()),
            }
        }
        _ => return refuses(node.search()),
    };
    lost.extend((old.nullable && node.new.nullable).then_some(Value::Null));
    if lost.is_empty() { already_met(&ENUM_ADDED, what()) } else { refuses(Trigger::Values(lost)) }
}

fn names(values: &[Value]) -> String {
    listed(values.iter().map(quote))
}

fn missing(all: &[Value], others: &[Value]) -> Vec<Value> {
    let others: HashSet<_> = others.iter().map(comparable).collect();
    all.iter().filter(|value| !others.contains(&comparable(value))).cloned().collect()
}
