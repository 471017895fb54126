//! Lifts the constraints that an unmigrated object, or the write that migrates it, would break.

use serde_json::Value;

use super::is_own_rule;
use crate::apiserver::cel::escape;
use crate::model::Schema;
use crate::path::{FieldPath, Segment};

/// Calls `change` with each proper ancestor of `path`, root first, and its depth.
fn for_ancestors(root: &mut Schema, path: &FieldPath, mut change: impl FnMut(&mut Schema, usize)) {
    let mut node = root;
    for (depth, segment) in path.segments().iter().enumerate() {
        change(node, depth);
        let Some(child) = node.child_mut(segment) else { return };
        node = child;
    }
}

/// Makes `path` optional from its segment `start` on, and takes away its default, which would
/// fill one side of a move with a value that conflicts with the other.
pub fn make_optional(root: &mut Schema, path: &FieldPath, start: usize) {
    let segments = path.segments();
    for_ancestors(root, path, |node, depth| {
        if let Some(default) = &mut node.default {
            remove_from(default, &segments[depth..]);
        }
        // The keys of a map list have to be required or defaulted.
        if let Some(Segment::Key(key)) = segments.get(depth + 1)
            && depth + 1 >= start
            && node.list_map_keys.contains(key)
        {
            make_atomic(node);
        }
        let Segment::Key(key) = &segments[depth] else { return };
        if depth >= start {
            node.required.retain(|name| name != key);
            node.min_properties = None;
            drop_junctors(node, key);
        }
        if let Some(leaf) = node.properties.get_mut(key).filter(|_| depth + 1 == segments.len()) {
            leaf.default = None;
        }
    });
}

fn remove_from(value: &mut Value, path: &[Segment]) {
    match (path, value) {
        ([Segment::Key(key)], Value::Object(map)) => drop(map.remove(key)),
        ([Segment::Key(key), rest @ ..], Value::Object(map)) => {
            map.get_mut(key).into_iter().for_each(|child| remove_from(child, rest));
        }
        ([_, rest @ ..], Value::Object(map)) => map.values_mut().for_each(|v| remove_from(v, rest)),
        ([_, rest @ ..], Value::Array(items)) => {
            items.iter_mut().for_each(|v| remove_from(v, rest))
        }
        _ => {}
    }
}

fn make_atomic(list: &mut Schema) {
    list.list_type = None;
    list.list_map_keys.clear();
}

/// Whether a branch of an `allOf`, `anyOf` or `oneOf` says something of `key`.
pub fn names(branch: &Schema, key: &str) -> bool {
    branch.requires(key)
        || branch.properties.contains_key(key)
        || branch.branches().chain(branch.not.as_deref()).any(|inner| names(inner, key))
}

fn drop_junctors(node: &mut Schema, key: &str) {
    node.all_of.retain(|branch| !names(branch, key));
    for branches in [&mut node.any_of, &mut node.one_of] {
        if branches.iter().any(|branch| names(branch, key)) {
            branches.clear();
        }
    }
}

/// Lets the node take any type. What it says of items and properties still holds for values that
/// have them.
pub fn open(root: &mut Schema, path: &FieldPath) {
    if path.is_root() || root.at(path).is_none() {
        return;
    }
    drop_rules(root, path);
    let segments = path.segments();
    for_ancestors(root, path, |node, depth| match &segments[depth..] {
        [Segment::Key(key)] => drop_junctors(node, key),
        [_] => make_atomic(node),
        [_, Segment::Key(key)] if node.list_map_keys.contains(key) => make_atomic(node),
        _ => {}
    });
    let Some(node) = root.at_mut(path) else { return };
    let typed = std::mem::take(node);
    *node = Schema {
        preserve_unknown_fields: Some(true),
        description: typed.description,
        nullable: typed.nullable,
        default: typed.default,
        items: typed.items,
        max_items: typed.max_items,
        properties: typed.properties,
        required: typed.required,
        additional_properties: typed.additional_properties,
        ..Schema::default()
    };
    node.for_each_mut(&mut |below| below.validations.clear());
}

/// Drops the rules above `path` that may read it, and those at it that forbid a change.
pub fn drop_rules(root: &mut Schema, path: &FieldPath) {
    for_ancestors(root, path, |node, depth| {
        node.validations
            .retain(|rule| is_own_rule(rule) || !may_read(&rule.rule, &path.segments()[depth..]));
    });
    if let Some(node) = root.at_mut(path) {
        node.validations.retain(|rule| is_own_rule(rule) || !rule.rule.contains("oldSelf"));
    }
}

/// Drops the rules that would no longer compile without `path`.
pub fn drop_rules_naming(root: &mut Schema, path: &FieldPath) {
    for_ancestors(root, path, |node, depth| {
        node.validations.retain(|rule| !names_path(&rule.rule, &path.segments()[depth..]));
    });
}

pub fn may_read(rule: &str, path: &[Segment]) -> bool {
    names_path(rule, path) || compares_whole(rule)
}

/// Whether a rule names every key on the way to a value.
pub fn names_path(rule: &str, path: &[Segment]) -> bool {
    let names = |segment: &Segment| match segment {
        Segment::Key(key) => {
            let escaped = escape(key).unwrap_or_default();
            rule.contains(&format!("'{key}'"))
                || words(rule).any(|word| word == key || word == escaped)
        }
        _ => true,
    };
    path.iter().all(names)
}

fn words(rule: &str) -> impl Iterator<Item = &str> {
    rule.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether a rule uses `oldSelf` as a whole, as `self == oldSelf` does.
pub fn compares_whole(rule: &str) -> bool {
    rule.match_indices("oldSelf").any(|(at, name)| {
        let after = &rule[at + name.len()..];
        !after.starts_with(['.', '['])
            || after.starts_with(".value()") && !after.starts_with(".value().")
    })
}
