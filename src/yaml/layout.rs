//! Where each value stands in the text, for line numbers in findings and for edits in place.

use std::ops::Range;

use crate::path::{FieldPath, Segment};

/// A value as it was written. Aliases and merge keys are not expanded here.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Bytes of the value, from its anchor or tag if it has one. A block scalar starts at its
    /// `|` or `>`. Nothing ends in a line break or comment, and an omitted value is empty.
    pub span: Range<usize>,
    /// Counted from 1.
    pub line: usize,
    /// The name of the anchor that the node defines.
    pub anchor: Option<Box<str>>,
    pub kind: NodeKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeKind {
    Scalar(ScalarStyle),
    Sequence {
        flow: bool,
        items: Vec<Node>,
    },
    /// Entries in written order, repeated keys and merge keys included.
    Mapping {
        flow: bool,
        entries: Vec<Entry>,
    },
    Alias,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarStyle {
    /// Nothing was written, as after `key:`.
    Omitted,
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// `|` or `>`.
    Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The key as kubectl sends it: `on` has become `true`.
    pub name: String,
    /// Whether this is a `<<` entry.
    pub is_merge: bool,
    pub key: Node,
    pub value: Node,
}

impl Node {
    /// The entry that gives `name` its value: the last, if it is repeated.
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        let NodeKind::Mapping { entries, .. } = &self.kind else { return None };
        entries.iter().rev().find(|entry| !entry.is_merge && entry.name == name)
    }

    pub fn item(&self, index: usize) -> Option<&Node> {
        let NodeKind::Sequence { items, .. } = &self.kind else { return None };
        items.get(index)
    }

    /// The node at a path of keys and indices, if it is written out there.
    pub fn at(&self, path: &FieldPath) -> Option<&Node> {
        path.segments().iter().try_fold(self, |node, segment| Some(node.step(segment)?.1))
    }

    /// The line of `path`, or of its nearest ancestor that is written out.
    pub fn line_of(&self, path: &FieldPath) -> usize {
        let (mut line, mut node) = (self.line, self);
        for segment in path.segments() {
            let Some(found) = node.step(segment) else { break };
            (line, node) = found;
        }
        line
    }

    fn step(&self, segment: &Segment) -> Option<(usize, &Node)> {
        match segment {
            Segment::Key(name) => self.entry(name).map(|entry| (entry.key.line, &entry.value)),
            Segment::Index(index) => self.item(*index).map(|item| (item.line, item)),
            _ => None,
        }
    }
}
