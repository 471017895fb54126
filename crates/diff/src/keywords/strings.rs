//! `pattern` and `format`.

use crdsmith_core::apiserver::go::formats::Format;
use crdsmith_core::finding::Level;
use crdsmith_core::model::Schema;
use serde_json::Value;

use super::{Node, allows_more, already_met, integers, text_change};
use crate::change::{Change, Trigger};
use crate::patterns::{Finder, Search, Wanted};
use crate::rules::*;
use crate::shape::Shape;

pub fn pattern(node: &Node<'_>, finder: &mut Finder) -> Option<Change> {
    let (old, new) = (node.old.pattern.as_deref(), node.new.pattern.as_deref());
    if old == new {
        return None;
    }
    let what = text_change("pattern", old, new);
    let Some(pattern) = new else {
        return Some(allows_more(&PATTERN_REMOVED, what).both_if_long(old, new));
    };
    let rule = if old.is_some() { &PATTERN_CHANGED } else { &PATTERN_ADDED };
    let change = match lost_value(node, pattern, finder) {
        Search::Impossible if old.is_some() => allows_more(&PATTERN_WIDENED, what),
        Search::Impossible => already_met(rule, what),
        Search::Found(_) if has_checked_format(node.old) => {
            node.part.may_refuse(rule, what, node.search())
        }
        Search::Found(text) => {
            let trigger = Trigger::Values(vec![text.into()]);
            node.part.refuses(rule, what, "a value that does not match", trigger)
        }
        Search::Undecided => node.part.may_refuse(rule, what, node.search()),
    };
    Some(change.both_if_long(old, new))
}

/// A string that OLD takes and that does not match `pattern`.
fn lost_value(node: &Node<'_>, pattern: &str, finder: &mut Finder) -> Search {
    if !Shape::of(node.old).may_be(Shape::String) {
        return Search::Impossible;
    }
    if node.old.enum_values.is_empty() {
        return finder.find_readable(Wanted::by(node.old).unlike(pattern));
    }
    for text in node.old.enum_values.iter().filter_map(Value::as_str) {
        match finder.matches(pattern, text) {
            Some(true) => {}
            Some(false) => return Search::Found(text.to_owned()),
            None => return Search::Undecided,
        }
    }
    Search::Impossible
}

pub fn format(node: &Node<'_>) -> Option<Change> {
    let (old, new) = (node.old.format.as_deref(), node.new.format.as_deref());
    if old == new {
        return None;
    }
    let rule = &FORMAT_CHANGED;
    let what = text_change("format", old, new);
    let is_string = Shape::of(node.old).may_be(Shape::String);
    let is_narrower = integers::is_narrower(node.old, node.new);
    Some(match (old, new) {
        (Some(old), Some(new)) if is_within(old, new) => allows_more(rule, what),
        (_, Some(new)) if is_string && is_checked(new) => {
            // Only servers from 1.35 on check the `k8s-` formats.
            if node.old.enum_values.is_empty()
                && node.old.pattern.is_none()
                && !new.starts_with("k8s")
            {
                node.part.refuses(rule, what, "a value in another format", node.search())
            } else {
                node.part.may_refuse(rule, what, node.search())
            }
        }
        (_, Some("int32")) if !is_narrower => already_met(rule, what),
        (_, Some("int32" | "float")) => {
            let effect = "typed clients, and servers from 1.36 on, refuse numbers that do not fit";
            Change::new(rule, what, effect)
                .if_witnessed(Trigger::Values(vec![(1_i64 << 40).into()]))
        }
        _ if is_narrower && Shape::of(node.old) == Shape::Integer => {
            let effect = "the server stores numbers that the new type cannot read, and one such \
                          object fails a typed client's whole list";
            Change::new(rule, what, effect).help("keep the wider type, or check the stored values")
        }
        (Some(old), _) if is_string && is_checked(old) => allows_more(rule, what),
        _ => Change::new(rule, what, "the server takes the same values").level(Level::Info),
    })
}

/// Such a format may rule out a string that the pattern allows.
pub fn has_checked_format(schema: &Schema) -> bool {
    schema.format.as_deref().is_some_and(is_checked)
}

fn checked(format: &str) -> Option<&'static str> {
    Format::in_any_release(format).map(|format| format.name).filter(|name| *name != "password")
}

fn is_checked(format: &str) -> bool {
    checked(format).is_some()
}

/// Whether every value in the format `narrow` is also in `wide`.
fn is_within(narrow: &str, wide: &str) -> bool {
    checked(narrow).zip(checked(wide)).is_some_and(|(narrow, wide)| {
        narrow == wide || (matches!(wide, "uuid" | "isbn") && narrow.starts_with(wide))
    })
}
