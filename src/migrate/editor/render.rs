//! Pieces to text, in block or flow style.

use crdsmith_core::yaml::{NodeKind, ScalarStyle};
use serde_json::Value;

use super::lines::{self, gap_lines};
use super::piece::{Group, Member, Piece, Written};
use super::slot::{Under, is_block_collection};
use super::style::Style;

pub struct Renderer<'s> {
    style: &'s Style,
    /// Comments that have no place in the text so far, and belong on lines above it.
    pub above: Vec<String>,
}

impl<'s> Renderer<'s> {
    pub fn new(style: &'s Style) -> Self {
        Self { style, above: Vec::new() }
    }

    /// Comment lines at `column`, each with its line break.
    pub fn take_lines(&mut self, column: usize) -> String {
        let margin = self.style.margin(column);
        let line =
            |text: String| if text.is_empty() { "\n".into() } else { format!("{margin}{text}\n") };
        self.above.drain(..).map(line).collect()
    }

    /// A member from its key or dash on, without the last line break.
    pub fn block_member(&mut self, member: Member<'_>, column: usize) -> String {
        self.above.extend(member.above);
        let (head, under) =
            member.key.map_or(("-".into(), Under::Dash), |key| (key + ":", Under::Key));
        head + &self.block_value(member.value, under, column)
            + &self.lines_below(member.below, column)
    }

    /// What follows the colon or dash of a member at `column`.
    pub fn block_value(&mut self, piece: Piece<'_>, under: Under, column: usize) -> String {
        match piece {
            Piece::Scalar(text, remark) => format!(" {text}{remark}"),
            Piece::Written(written) => self.block_written(written, under, column),
            Piece::Group(mut group) if group.is_flow || group.members.is_empty() => {
                let remark = std::mem::take(&mut group.remark);
                let below = self.lines_below(std::mem::take(&mut group.below), column + 2);
                format!(" {}{remark}{below}", self.flow_group(group, None))
            }
            Piece::Group(group) => self.block_group(group, under, column),
        }
    }

    fn lines_below(&self, comments: Vec<String>, column: usize) -> String {
        let comments = comments.into_iter().filter(|comment| !comment.is_empty());
        comments.map(|comment| format!("\n{}{comment}", self.style.margin(column))).collect()
    }

    fn inner_column(&self, is_list: bool, under: Under, column: usize) -> usize {
        column
            + match under {
                Under::Key if is_list => self.style.list_indent,
                Under::Key => self.style.mapping_indent,
                _ => 2,
            }
    }

    fn block_group(&mut self, group: Group<'_>, under: Under, column: usize) -> String {
        let column = self.inner_column(group.is_list, under, column);
        let mut members = group.members;
        for index in 1..members.len() {
            if members[index - 1].value.keeps_blank_lines() {
                members[index].above.retain(|line| !line.is_empty());
            }
        }
        let mut members = members.into_iter();
        let mut out = String::new();
        if !group.properties.is_empty() {
            out = format!(" {}{}", group.properties, group.remark);
        } else if under == Under::Key {
            out.push_str(group.remark);
        } else if let Some(first) = members.next() {
            self.above.extend(gap_lines(group.remark));
            out = format!(" {}", self.block_member(first, column));
        }
        for member in members {
            let mut inner = Self::new(self.style);
            let text = inner.block_member(member, column);
            out += &format!("\n{}{}{text}", inner.take_lines(column), self.style.margin(column));
        }
        out + &self.lines_below(group.below, column)
    }

    fn block_written(&mut self, written: Written<'_>, under: Under, column: usize) -> String {
        let Written { text, node, lead, trail, .. } = written;
        let shifted = |parts: &[&str]| lines::shift(&parts.concat(), written.column, column, ' ');
        if written.under == under {
            return shifted(&[lead, written.spelling(), trail]);
        }
        self.above.extend(gap_lines(lead));
        if !is_block_collection(node) {
            let space = if node.span.is_empty() { "" } else { " " };
            return shifted(&[space, written.spelling(), trail]);
        }
        let start = lines::content_start(text, node);
        self.above.extend(gap_lines(&text[node.span.start..start]));
        let inner =
            self.inner_column(matches!(node.kind, NodeKind::Sequence { .. }), under, column);
        let content = [&text[start..node.span.end], trail].concat();
        let content = lines::shift(&content, start - lines::line_start(text, start), inner, ' ');
        let margin = self.style.margin(inner);
        match (lines::properties(text, node).as_str(), under) {
            ("", Under::Dash) => format!(" {content}"),
            ("", _) => format!("\n{margin}{content}"),
            (properties, _) => format!(" {properties}\n{margin}{content}"),
        }
    }

    /// A member between brackets. With a `column`, new collections get a line for each member.
    pub fn flow_member(&mut self, member: Member<'_>, column: Option<usize>) -> String {
        self.above.extend(member.above.into_iter().filter(|comment| !comment.is_empty()));
        let value = self.flow_value(member.value, column);
        self.above.extend(member.below);
        match member.key {
            Some(key) => format!("{}:{}{value}", flow_scalar(key), self.style.gap),
            None => value,
        }
    }

    pub fn flow_value(&mut self, piece: Piece<'_>, column: Option<usize>) -> String {
        match piece {
            Piece::Scalar(text, remark) => {
                self.above.extend(gap_lines(remark));
                flow_scalar(text)
            }
            Piece::Group(group) => self.flow_group(group, column),
            Piece::Written(written) if is_block_collection(written.node) => {
                self.flow_group(written.open(), column)
            }
            Piece::Written(written) => self.flow_written(written, column),
        }
    }

    fn flow_written(&mut self, written: Written<'_>, column: Option<usize>) -> String {
        let spelling = written.spelling();
        let needs_quotes = match written.node.kind {
            NodeKind::Scalar(ScalarStyle::Block | ScalarStyle::Omitted) => true,
            NodeKind::Scalar(ScalarStyle::Plain) => {
                written.under != Under::Flow && spelling.contains(ends_flow_scalar)
            }
            _ => false,
        };
        if needs_quotes && let Some(value) = written.meaning() {
            self.above.extend(written.comments().into_iter().filter(|line| !line.is_empty()));
            let anchor = written.node.anchor.as_ref().map(|name| format!("&{name} "));
            return format!("{}{value}", anchor.unwrap_or_default());
        }
        let comments = gap_lines(written.lead).into_iter().chain(gap_lines(written.trail));
        self.above.extend(comments.filter(|comment| !comment.is_empty()));
        let column = column.unwrap_or(written.column);
        lines::shift(spelling, written.column, column, self.style.fill)
    }

    fn flow_group(&mut self, group: Group<'_>, column: Option<usize>) -> String {
        self.above.extend(gap_lines(group.remark));
        let column =
            column.filter(|_| !group.members.is_empty() && (self.style.is_json || !group.is_flow));
        let inner = column.map(|column| column + self.style.flow_indent);
        let members: Vec<_> =
            group.members.into_iter().map(|m| self.flow_member(m, inner)).collect();
        self.above.extend(group.below.into_iter().filter(|comment| !comment.is_empty()));
        let new_line =
            |column: Option<usize>| column.map(|c| format!("\n{}", self.style.margin(c)));
        let between = format!(",{}", new_line(inner).as_deref().unwrap_or(self.style.gap));
        let (first, last) =
            (new_line(inner).unwrap_or_default(), new_line(column).unwrap_or_default());
        let (open, close) = if group.is_list { ('[', ']') } else { ('{', '}') };
        let space = if group.properties.is_empty() { "" } else { " " };
        format!("{}{space}{open}{first}{}{last}{close}", group.properties, members.join(&between))
    }
}

fn ends_flow_scalar(c: char) -> bool {
    ",[]{}?\n".contains(c)
}

/// A plain scalar that is fine in block style may need quotes between brackets.
pub fn flow_scalar(text: String) -> String {
    let is_plain = !text.starts_with(['"', '\'', '&', '!', '*']);
    if is_plain && text.contains(ends_flow_scalar) { Value::from(text).to_string() } else { text }
}
