//! Visits every value of a document.

use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::yaml::{Node, NodeKind, ScalarStyle};
use serde_json::Value;

/// A step of a path that costs no allocation, since every value of every file is visited.
pub enum Key<'a> {
    Name(&'a str),
    Index(usize),
}

/// `visit` says whether to go on below the value.
pub fn walk<'v>(root: &'v Value, mut visit: impl FnMut(&[Key<'v>], &'v Value) -> bool) {
    descend(root, &mut Vec::new(), &mut visit);
}

fn descend<'v>(
    value: &'v Value,
    keys: &mut Vec<Key<'v>>,
    visit: &mut impl FnMut(&[Key<'v>], &'v Value) -> bool,
) {
    if !visit(keys, value) {
        return;
    }
    let fields = value.as_object().into_iter().flatten().map(|(name, v)| (Key::Name(name), v));
    let items = value.as_array().into_iter().flatten().enumerate();
    for (key, child) in fields.chain(items.map(|(index, item)| (Key::Index(index), item))) {
        keys.push(key);
        descend(child, keys, visit);
        keys.pop();
    }
}

pub fn path(keys: &[Key<'_>]) -> FieldPath {
    let segment = |key: &Key<'_>| match key {
        Key::Name(name) => Segment::key(*name),
        Key::Index(index) => Segment::Index(*index),
    };
    keys.iter().map(segment).collect()
}

/// The name of the field that holds the value, or the list that it is in.
pub fn field<'v>(keys: &[Key<'v>]) -> &'v str {
    let name = |key: &Key<'v>| if let Key::Name(name) = key { Some(*name) } else { None };
    keys.iter().rev().find_map(name).unwrap_or_default()
}

/// The line in the file of a line of the text at `path`.
pub fn line_within(layout: &Node, path: &FieldPath, line: Option<usize>) -> usize {
    match layout.at(path).zip(line) {
        Some((node, line)) if node.kind == NodeKind::Scalar(ScalarStyle::Block) => {
            node.line + line - 1
        }
        _ => layout.line_of(path),
    }
}
