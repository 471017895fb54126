//! Where each value stands in the text, for line numbers in findings and for edits in place.

use std::collections::HashMap;
use std::ops::{Deref, Range};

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
    Sequence { flow: bool, items: Vec<Node> },
    Mapping { flow: bool, entries: Entries },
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

/// A mapping's entries in written order, repeated keys and merge keys included.
#[derive(Clone, Debug, PartialEq)]
pub struct Entries {
    written: Box<[Entry]>,
    /// Only where a search for each of the keys would take quadratic time.
    #[expect(clippy::box_collection, reason = "every node would grow by the size of a map")]
    positions: Option<Box<HashMap<String, usize>>>,
}

impl Entries {
    const MOST_SEARCHED: usize = 128;

    /// The entry that gives `name` its value: the last, if it is repeated.
    pub fn position(&self, name: &str) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(name).copied(),
            None => self.iter().rposition(|entry| !entry.is_merge && entry.name == name),
        }
    }
}

impl From<Vec<Entry>> for Entries {
    fn from(entries: Vec<Entry>) -> Self {
        let written = entries.into_boxed_slice();
        let positions = (written.len() > Self::MOST_SEARCHED).then(|| {
            let named = written.iter().zip(0..).filter(|(entry, _)| !entry.is_merge);
            Box::new(named.map(|(entry, position)| (entry.name.clone(), position)).collect())
        });
        Self { written, positions }
    }
}

impl Deref for Entries {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.written
    }
}

impl Node {
    pub fn value_mut(&mut self, name: &str) -> Option<&mut Node> {
        let NodeKind::Mapping { entries, .. } = &mut self.kind else { return None };
        Some(&mut entries.written[entries.position(name)?].value)
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        let NodeKind::Mapping { entries, .. } = &self.kind else { return None };
        entries.get(entries.position(name)?)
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
