//! One entry of a mapping or item of a list, and the text that belongs to it.

use std::ops::Range;

use crdsmith_core::path::Segment;
use crdsmith_core::yaml::{Node, NodeKind};

use super::lines::{self, indentation, is_blank, is_comment, line_end, line_start, next_line};

/// What a value is written after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Under {
    Key,
    Dash,
    /// A key or comma between brackets.
    Flow,
}

#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub text: &'a str,
    pub container: &'a Node,
    pub index: usize,
    pub key: Option<&'a Node>,
    pub value: &'a Node,
}

pub fn member_count(container: &Node) -> usize {
    match &container.kind {
        NodeKind::Mapping { entries, .. } => entries.len(),
        NodeKind::Sequence { items, .. } => items.len(),
        _ => 0,
    }
}

pub fn is_flow(node: &Node) -> bool {
    matches!(
        node.kind,
        NodeKind::Mapping { flow: true, .. } | NodeKind::Sequence { flow: true, .. }
    )
}

pub fn is_block_collection(node: &Node) -> bool {
    member_count(node) > 0 && !is_flow(node)
}

impl<'a> Slot<'a> {
    pub fn nth(text: &'a str, container: &'a Node, index: usize) -> Option<Self> {
        let (key, value) = match &container.kind {
            NodeKind::Mapping { entries, .. } => {
                entries.get(index).map(|entry| (Some(&entry.key), &entry.value))?
            }
            _ => (None, container.item(index)?),
        };
        Some(Self { text, container, index, key, value })
    }

    pub fn all(text: &'a str, container: &'a Node) -> impl Iterator<Item = Self> {
        (0..).map_while(move |index| Self::nth(text, container, index))
    }

    /// The member that `segment` names, if it is written out in `container`.
    pub fn named(text: &'a str, container: &'a Node, segment: &Segment) -> Option<Self> {
        let index = match (segment, &container.kind) {
            (Segment::Key(key), NodeKind::Mapping { entries, .. }) => entries.position(key)?,
            (Segment::Index(index), NodeKind::Sequence { .. }) => *index,
            _ => return None,
        };
        Self::nth(text, container, index)
    }

    pub fn previous(&self) -> Option<Self> {
        Self::nth(self.text, self.container, self.index.checked_sub(1)?)
    }

    pub fn under(&self) -> Under {
        match self.key {
            _ if is_flow(self.container) => Under::Flow,
            Some(_) => Under::Key,
            None => Under::Dash,
        }
    }

    pub fn key_text(&self) -> Option<&'a str> {
        self.key.map(|key| &self.text[key.span.clone()])
    }

    /// The key, the dash, or in a flow list the value.
    pub fn start(&self) -> usize {
        match (self.key, self.previous()) {
            (Some(key), _) => key.span.start,
            _ if is_flow(self.container) => self.value.span.start,
            (None, Some(previous)) => lines::skip_trivia(self.text, previous.value.span.end),
            (None, None) => lines::content_start(self.text, self.container),
        }
    }

    /// Just past the colon or dash.
    pub fn after_indicator(&self) -> usize {
        let (at, indicator) = match self.key {
            Some(key) => (lines::skip_trivia(self.text, key.span.end), ':'),
            None => (self.start(), '-'),
        };
        let is_there = at < self.value.span.start && self.text[at..].starts_with(indicator);
        if is_there { at + 1 } else { self.value.span.start }
    }

    pub fn starts_line(&self) -> bool {
        lines::starts_line(self.text, self.start())
    }

    /// The column from which the member's later lines are indented.
    pub fn column(&self) -> usize {
        let start = self.start();
        let line = line_start(self.text, start);
        if is_flow(self.container) { indentation(&self.text[line..]) } else { start - line }
    }

    /// The lines of the comments that stand directly above the member, in its column.
    pub fn above(&self) -> Range<usize> {
        let start = self.start();
        if !self.starts_line() {
            return start..start;
        }
        let bottom = line_start(self.text, start);
        let floor = self.previous().map_or(0, |previous| previous.value.span.end);
        let mut top = bottom;
        while top > floor {
            let line = &self.text[line_start(self.text, top - 1)..top];
            let is_about_the_file = line.contains("yaml-language-server:");
            let is_own = is_comment(line) && indentation(line) == start - bottom;
            if !is_own || is_about_the_file || top - line.len() < floor {
                break;
            }
            top -= line.len();
        }
        top..bottom
    }

    /// In block style, the end of the last line, comments indented below the member included.
    pub fn end(&self) -> usize {
        let text = self.text;
        if is_flow(self.container) {
            return self.value.span.end;
        }
        let mut end = line_end(text, self.value.span.end);
        let (column, mut start) = (self.column(), next_line(text, end));
        let mut keeps_blank = lines::keeps_blank_lines(text, self.value);
        for line in text[start..].split_inclusive('\n') {
            if is_comment(line) && indentation(line) > column {
                (end, keeps_blank) = (line_end(text, start), false);
            } else if !is_blank(line) {
                break;
            } else if keeps_blank {
                end = line_end(text, start);
            }
            start += line.len();
        }
        end
    }

    /// The comma that follows a flow member.
    pub fn comma(&self) -> Option<usize> {
        let next = lines::skip_trivia(self.text, self.value.span.end);
        (is_flow(self.container) && self.text[next..].starts_with(',')).then_some(next)
    }

    /// The rest of a flow member's last line after its comma, if it has its lines to itself.
    pub fn rest_of_line(&self) -> Option<Range<usize>> {
        if !is_flow(self.container) || !self.starts_line() {
            return None;
        }
        let end = line_end(self.text, self.value.span.end);
        let start = self.comma().map_or(self.value.span.end, |comma| comma + 1);
        let rest = self.text.get(start..end)?;
        (is_blank(rest) || is_comment(rest)).then_some(start..end)
    }

    /// All that goes when the member goes.
    pub fn extent(&self) -> Range<usize> {
        self.above().start..self.rest_of_line().map_or_else(|| self.end(), |rest| rest.end)
    }

    /// The comments in a part of the member's extent.
    pub fn comments(&self, range: Range<usize>) -> Vec<String> {
        let nodes: Vec<_> = self.key.into_iter().chain([self.value]).collect();
        lines::comments(self.text, range, &nodes)
    }
}
