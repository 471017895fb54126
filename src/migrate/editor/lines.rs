//! Lines, indentation and comments in YAML text. Offsets are bytes.

use std::ops::Range;

use crdsmith_core::yaml::{Node, NodeKind, ScalarStyle};

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |found| found + 1)
}

/// Where the line's `\n` or `\r\n` begins.
pub fn line_end(text: &str, at: usize) -> usize {
    let end = text[at..].find('\n').map_or(text.len(), |found| at + found);
    if text[at..end].ends_with('\r') { end - 1 } else { end }
}

pub fn next_line(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |found| at + found + 1)
}

/// The start of the first line from `start` on that is not blank.
pub fn past_blank_lines(text: &str, start: usize) -> usize {
    let blank = text[start..].split_inclusive('\n').take_while(|line| is_blank(line));
    start + blank.map(str::len).sum::<usize>()
}

pub fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

pub fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

pub fn is_comment(line: &str) -> bool {
    line.trim_start_matches([' ', '\t']).starts_with('#')
}

/// The bytes of white space that start `line`.
pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

pub fn starts_line(text: &str, at: usize) -> bool {
    let before = text[..at].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

/// The first offset from `at` on that is neither white space nor in a comment.
pub fn skip_trivia(text: &str, at: usize) -> usize {
    let mut rest = text[at..].trim_start_matches(is_space);
    while rest.starts_with('#') {
        rest = rest.split_once('\n').map_or("", |(_, below)| below).trim_start_matches(is_space);
    }
    text.len() - rest.len()
}

/// Moves every line but the first from column `from` to column `to`.
pub fn shift(text: &str, from: usize, to: usize, fill: char) -> String {
    let mut lines = text.split_inclusive('\n');
    let mut out = String::with_capacity(text.len());
    out.extend(lines.next());
    for line in lines {
        if to < from {
            out.push_str(&line[indentation(line).min(from - to)..]);
        } else {
            let is_empty = matches!(line, "\n" | "\r\n");
            out.extend(std::iter::repeat_n(fill, if is_empty { 0 } else { to - from }));
            out.push_str(line);
        }
    }
    out
}

/// The comments in text that holds no scalar, and an empty string for each blank line.
pub fn gap_lines(gap: &str) -> Vec<String> {
    let note = |(number, line): (usize, &str)| {
        let mut marks = line.match_indices('#').map(|(at, _)| at);
        match marks.find(|at| *at == 0 || line[..*at].ends_with([' ', '\t'])) {
            Some(at) => Some(line[at..].trim_end_matches(['\r', '\n']).to_owned()),
            None => (number > 0 && line.ends_with('\n') && is_blank(line)).then(String::new),
        }
    };
    gap.split_inclusive('\n').enumerate().filter_map(note).collect()
}

/// The comments in a range that holds no scalars but those of `nodes`.
pub fn comments(text: &str, range: Range<usize>, nodes: &[&Node]) -> Vec<String> {
    let (mut found, mut cursor) = (Vec::new(), range.start);
    let mut pending: Vec<_> = nodes.iter().rev().copied().collect();
    while let Some(node) = pending.pop() {
        match &node.kind {
            _ if node.span.end <= range.start || node.span.start >= range.end => {}
            NodeKind::Sequence { items, .. } => pending.extend(items.iter().rev()),
            NodeKind::Mapping { entries, .. } => {
                pending.extend(entries.iter().rev().flat_map(|entry| [&entry.value, &entry.key]));
            }
            kind => {
                let mut end = content_start(text, node);
                if *kind == NodeKind::Scalar(ScalarStyle::Block) {
                    end = line_end(text, end);
                }
                found.extend(gap_lines(text.get(cursor..end).unwrap_or_default()));
                cursor = end.max(node.span.end);
            }
        }
    }
    found.extend(gap_lines(text.get(cursor..range.end).unwrap_or_default()));
    found.retain(|comment| !comment.is_empty());
    found
}

/// Where a node's anchor and tag end. For a node with neither, where it starts.
pub fn properties_end(text: &str, node: &Node) -> usize {
    let limit = match &node.kind {
        NodeKind::Mapping { entries, .. } => entries.first().map(|first| first.key.span.start),
        _ => None,
    };
    let limit = limit.unwrap_or(node.span.end);
    let (mut end, mut next) = (node.span.start, node.span.start);
    while next < limit && text[next..].starts_with(['&', '!']) {
        end = text[next..limit].find(is_space).map_or(limit, |length| next + length);
        next = skip_trivia(text, end);
    }
    end
}

/// Where a node starts, its anchor and tag aside.
pub fn content_start(text: &str, node: &Node) -> usize {
    match properties_end(text, node) {
        end if end == node.span.start => end,
        end => skip_trivia(text, end).min(node.span.end),
    }
}

/// A node's anchor and tag, on one line.
pub fn properties(text: &str, node: &Node) -> String {
    let lines = text[node.span.start..properties_end(text, node)].lines();
    let words = lines.flat_map(|line| line.split_whitespace().take_while(|w| !w.starts_with('#')));
    words.collect::<Vec<_>>().join(" ")
}

/// Whether the node ends in a `|+` or `>+` scalar, to which the blank lines below belong.
pub fn keeps_blank_lines(text: &str, node: &Node) -> bool {
    match &node.kind {
        NodeKind::Scalar(ScalarStyle::Block) => {
            let header = text[content_start(text, node)..].split(is_space).next();
            header.is_some_and(|header| header.contains('+'))
        }
        NodeKind::Sequence { flow: false, items } => {
            items.last().is_some_and(|last| keeps_blank_lines(text, last))
        }
        NodeKind::Mapping { flow: false, entries } => {
            entries.last().is_some_and(|last| keeps_blank_lines(text, &last.value))
        }
        _ => false,
    }
}
