//! A large text in small pieces, since a layout takes some 25 times the memory of its text.
//!
//! A piece is a run of documents, or a list with only some of its items. The cuts are guesses, and
//! reading proves them. So unless every piece reads, the text has to be read whole.

mod cuts;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::{Document, Node, NodeKind, check, read};

/// A size at which cutting costs next to nothing.
pub const PIECE_BYTES: usize = 64 << 10;

pub struct Piece<'t> {
    /// The bytes of the whole text that are in no other piece.
    pub own: Range<usize>,
    /// What to add to a line in that part of the piece, to get its line in the whole text.
    pub lines_before: usize,
    whole: &'t str,
    list: Option<Arc<List>>,
}

/// What the pieces of one list share.
struct List {
    document: Range<usize>,
    items: Range<usize>,
    is_within_alias_limits: OnceLock<bool>,
}

/// The text in order, in pieces of at least `bytes`.
pub fn pieces(text: &str, bytes: usize) -> Vec<Piece<'_>> {
    let (mut pieces, mut counted, mut lines) = (Vec::new(), 0, 0);
    let mut push = |own: Range<usize>, list: Option<Arc<List>>| {
        lines += line_feeds(&text[counted..own.start]);
        counted = own.start;
        let piece = Piece { own, lines_before: lines, whole: text, list };
        pieces.push(Piece { lines_before: lines - line_feeds(piece.head()), ..piece });
    };
    let mut start = 0;
    // A bare carriage return ends a line for the parser, and for nothing else here.
    let has_plain_lines = || text.split('\r').skip(1).all(|rest| rest.starts_with('\n'));
    let may_cut = text.len() > bytes && has_plain_lines();
    for document in may_cut.then(|| cuts::documents(text)).into_iter().flatten() {
        if let Some((list, runs)) = List::cut(text, document.clone(), bytes) {
            if start < document.start {
                push(start..document.start, None);
            }
            let list = Arc::new(list);
            runs.into_iter().for_each(|run| push(run, Some(list.clone())));
            start = document.end;
        } else if document.end - start >= bytes {
            push(start..document.end, None);
            start = document.end;
        }
    }
    if start < text.len() {
        push(start..text.len(), None);
    }
    pieces
}

fn line_feeds(text: &str) -> usize {
    text.matches('\n').count()
}

impl List {
    /// `None` unless the document is a list with more than one run of items.
    fn cut(text: &str, document: Range<usize>, bytes: usize) -> Option<(Self, Vec<Range<usize>>)> {
        if document.len() <= bytes {
            return None;
        }
        let each = cuts::items(text, document.clone())?;
        let items = each.first()?.start..each.last()?.end;
        let around = [&text[document.start..items.start], &text[items.end..document.end]].concat();
        let mut runs = Vec::<Range<usize>>::new();
        for item in each {
            match runs.last_mut() {
                // What is around the items is read again with each run.
                Some(run) if run.len() < bytes.max(around.len()) => run.end = item.end,
                _ => runs.push(item),
            }
        }
        let list = Self { document, items, is_within_alias_limits: OnceLock::new() };
        (runs.len() > 1 && is_mere_list(&around)).then_some((list, runs))
    }
}

/// Whether the text is an empty list, with nothing that a finding or an alias could be about.
fn is_mere_list(text: &str) -> bool {
    let documents = read(text).unwrap_or_default();
    let [Document { value, layout, repeated_keys }] = documents.as_slice() else { return false };
    let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
    let is_usual = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("metadata", Value::Object(fields)) => fields.values().all(is_scalar),
        ("apiVersion" | "kind" | "metadata", _) => is_scalar(value),
        (key, _) => key == "items",
    };
    value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"))
        && value.as_object().is_some_and(|fields| fields.iter().all(is_usual))
        && repeated_keys.is_empty()
        && !has_anchor(layout)
}

fn has_anchor(node: &Node) -> bool {
    node.anchor.is_some()
        || match &node.kind {
            NodeKind::Sequence { items, .. } => items.iter().any(has_anchor),
            NodeKind::Mapping { entries, .. } => {
                entries.iter().any(|entry| has_anchor(&entry.key) || has_anchor(&entry.value))
            }
            NodeKind::Scalar(_) | NodeKind::Alias => false,
        }
}

impl<'t> Piece<'t> {
    /// What stands before the items, in a piece of a list.
    pub fn head(&self) -> &'t str {
        self.list.as_ref().map_or("", |list| &self.whole[list.document.start..list.items.start])
    }

    /// What stands after them.
    pub fn tail(&self) -> &'t str {
        self.list.as_ref().map_or("", |list| &self.whole[list.items.end..list.document.end])
    }

    pub fn own_text(&self) -> &'t str {
        &self.whole[self.own.clone()]
    }

    pub fn is_list(&self) -> bool {
        self.list.is_some()
    }

    /// Whether both are pieces of one list, or both of none.
    pub fn is_with(&self, other: &Self) -> bool {
        self.list.as_ref().map(Arc::as_ptr) == other.list.as_ref().map(Arc::as_ptr)
    }

    /// The piece's text and its documents. `None` if the whole text has to be read, as after a
    /// syntax error, a cut inside quotes, or an alias whose anchor is in another piece.
    pub fn read(&self) -> Option<(String, Vec<Document>)> {
        let text = [self.head(), self.own_text(), self.tail()].concat();
        let documents = read(&text).ok()?;
        let Some(list) = &self.list else { return Some((text, documents)) };
        let [Document { layout, .. }] = documents.as_slice() else { return None };
        // The limits on aliases are for the list as a whole.
        let is_within_limits = || check(&self.whole[list.document.clone()]).is_ok();
        let is_right = self.has_only_items(layout)
            && (!text.contains('&')
                || !has_anchor(layout)
                || *list.is_within_alias_limits.get_or_init(is_within_limits));
        is_right.then_some((text, documents))
    }

    /// Whether the piece's own part was read as the list's items, and as nothing else.
    fn has_only_items(&self, layout: &Node) -> bool {
        let own = self.head().len()..self.head().len() + self.own.len();
        let NodeKind::Mapping { entries, .. } = &layout.kind else { return false };
        let is_items = |node: &Node| match node.kind {
            NodeKind::Sequence { flow: true, .. } => node.span == (own.start - 1..own.end + 1),
            NodeKind::Sequence { .. } => own.start <= node.span.start && node.span.end <= own.end,
            _ => false,
        };
        layout.entry("items").is_some_and(|items| is_items(&items.value))
            && !entries.iter().any(|entry| own.contains(&entry.key.span.start))
    }
}
