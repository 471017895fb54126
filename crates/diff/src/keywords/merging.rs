//! List types, merge keys and map types: what must be unique, and who owns what.

use crdsmith_core::apiserver::lint::is_inapplicable_set;
use crdsmith_core::finding::{Level, Rule};
use crdsmith_core::model::{ListType, MapType};

use super::Node;
use crate::change::{Change, Trigger, listed, quote_text, without};
use crate::rules::*;

const OWNERSHIP: &str = "server-side apply merges it differently, so managers that share it may \
                         conflict or drop each other's entries";

pub fn list(node: &Node<'_>) -> Option<Change> {
    let (old, new) = (node.old.list_type.as_ref(), node.new.list_type.as_ref());
    let (old_keys, new_keys) = (&node.old.list_map_keys, &node.new.list_map_keys);
    let names = |keys: &[String]| listed(keys.iter().map(|key| quote_text(key)));
    let (before, after) = (old.unwrap_or(&ListType::Atomic), new.unwrap_or(&ListType::Atomic));
    let may_repeat = node.old.max_items.is_none_or(|most| most > 1);
    let duplicates = |rule, what| {
        let whom = match new_keys.as_slice() {
            [] => "a repeated item".to_owned(),
            keys => format!("two items of the same {}", names(keys)),
        };
        node.part.refuses(rule, what, &whom, Trigger::Duplicates(new_keys.clone()))
    };
    if before != after {
        let what = format!("list type changed from {before} to {after}");
        if is_inapplicable_set(node.new) {
            let effect = "server-side apply now refuses every object with an item here, and other \
                          writes one with a repeated item";
            let change = Change::new(&LIST_TYPE_CHANGED, what, effect);
            let change = change.help("make it a map list with keys, or an atomic list");
            return Some(change.trigger(Trigger::Duplicates(Vec::new())));
        }
        let stricter =
            *after == ListType::Map || (*after == ListType::Set && *before != ListType::Map);
        return Some(if stricter && may_repeat {
            duplicates(&LIST_TYPE_CHANGED, what)
        } else {
            Change::new(&LIST_TYPE_CHANGED, what, OWNERSHIP).level(Level::Warning)
        });
    }
    let (lost, gained) = (without(old_keys, new_keys), without(new_keys, old_keys));
    if !lost.is_empty() || !gained.is_empty() {
        let what = format!("merge keys changed from {} to {}", names(old_keys), names(new_keys));
        return Some(if !lost.is_empty() && may_repeat {
            duplicates(&LIST_KEYS_CHANGED, what)
        } else {
            Change::new(&LIST_KEYS_CHANGED, what, OWNERSHIP).level(Level::Warning)
        });
    }
    (old != new).then(|| restated(&LIST_TYPE_CHANGED, "list type atomic", new.is_some()))
}

pub fn map(node: &Node<'_>) -> Option<Change> {
    let (old, new) = (node.old.map_type.as_ref(), node.new.map_type.as_ref());
    let (before, after) = (old.unwrap_or(&MapType::Granular), new.unwrap_or(&MapType::Granular));
    if before != after {
        let what = format!("map type changed from {before} to {after}");
        return Some(Change::new(&MAP_TYPE_CHANGED, what, OWNERSHIP));
    }
    (old != new).then(|| restated(&MAP_TYPE_CHANGED, "map type granular", new.is_some()))
}

fn restated(rule: &'static Rule, default: &str, stated: bool) -> Change {
    let what = format!("{default} {}", if stated { "spelled out" } else { "left unsaid" });
    Change::new(rule, what, "it is the default, so nobody is affected").level(Level::Info)
}
