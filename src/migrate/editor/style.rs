//! How a document is laid out, so that new text looks like the text around it.

use crdsmith_core::yaml::{Node, NodeKind, ScalarStyle, reads_as_non_string};
use serde_json::Value;

use super::slot::{Slot, Under, is_block_collection, is_flow};

/// How the file is written, for a text that is only a piece of it.
#[derive(Clone, Copy)]
pub struct Habits<'a> {
    pub line_break: &'static str,
    /// The indents for a document that shows the given ones.
    pub indents: &'a (dyn Fn(Indents) -> Indents + Sync),
}

/// How far nested collections are indented from their key, where the text shows it.
#[derive(Clone, Copy, Default)]
pub struct Indents {
    mapping: Option<usize>,
    list: Option<usize>,
    flow: Option<usize>,
}

impl Indents {
    pub fn of<'a>(text: &str, roots: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut indents = Self::default();
        roots.into_iter().for_each(|root| indents.look_at(text, root));
        indents
    }

    pub fn is_complete(&self) -> bool {
        self.has_flow() || (self.mapping.is_some() && self.list.is_some())
    }

    pub fn has_flow(&self) -> bool {
        self.flow.is_some()
    }

    pub fn or(self, other: Self) -> Self {
        let (mapping, list) = (self.mapping.or(other.mapping), self.list.or(other.list));
        Self { mapping, list, flow: self.flow.or(other.flow) }
    }

    fn look_at(&mut self, text: &str, node: &Node) {
        if is_flow(node) {
            let first = Slot::nth(text, node, 0).filter(Slot::starts_line);
            let is_root = node.span.start == super::lines::line_start(text, node.span.start);
            self.flow = self.flow.or(first.filter(|_| is_root).map(|first| first.column()));
            return;
        }
        for slot in Slot::all(text, node) {
            if self.is_complete() {
                return;
            }
            if slot.under() == Under::Key
                && is_block_collection(slot.value)
                && let Some(first) = Slot::nth(text, slot.value, 0)
            {
                let found = if first.key.is_some() { &mut self.mapping } else { &mut self.list };
                found.get_or_insert_with(|| first.column().saturating_sub(slot.column()));
            }
            self.look_at(text, slot.value);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Style {
    pub mapping_indent: usize,
    pub list_indent: usize,
    pub flow_indent: usize,
    /// JSON may be indented with tabs.
    pub fill: char,
    pub is_json: bool,
    /// What follows a colon or comma between brackets.
    pub gap: &'static str,
}

impl Style {
    pub fn of(text: &str, root: &Node, indents: Indents) -> Self {
        let first = Slot::nth(text, root, 0).filter(|_| is_flow(root));
        let quoted = NodeKind::Scalar(ScalarStyle::DoubleQuoted);
        let is_json = is_flow(root) && first.is_none_or(|s| s.key.is_none_or(|k| k.kind == quoted));
        let is_tight = first.is_some_and(|s| {
            s.key.is_some() && s.key.map(|k| k.span.end + 1) == Some(s.value.span.start)
        });
        let has_tabs = first.is_some_and(|first| text[..first.start()].ends_with('\t'));
        Self {
            mapping_indent: indents.mapping.unwrap_or(2).max(1),
            list_indent: indents.list.unwrap_or(0),
            flow_indent: indents.flow.or(indents.mapping).unwrap_or(2),
            fill: if has_tabs { '\t' } else { ' ' },
            is_json,
            gap: if is_json && is_tight { "" } else { " " },
        }
    }

    /// `text` as a key or value, in the quotes of `like` if that has any.
    pub fn string(&self, text: &str, like: &str) -> String {
        let is_simple = |c: char| c.is_alphanumeric() || "-_./".contains(c);
        let is_plain = text.starts_with(|c: char| c.is_alphanumeric() || c == '/')
            && text.chars().all(is_simple)
            && !reads_as_non_string(text);
        if like.starts_with('\'') && !text.contains(char::is_control) {
            format!("'{}'", text.replace('\'', "''"))
        } else if is_plain && !self.is_json && !like.starts_with('"') {
            text.to_owned()
        } else {
            Value::from(text).to_string()
        }
    }

    pub fn margin(&self, column: usize) -> String {
        std::iter::repeat_n(self.fill, column).collect()
    }
}
