//! Where a node starts and ends, in the cases where the parser's own span is not exact.

use std::ops::Range;

use super::mask::Masked;
use crate::yaml::{Node, NodeKind};

/// From a block scalar's header to the end of its last line with content.
pub fn block_scalar(text: &str, header: Range<usize>, end: usize) -> Range<usize> {
    let text = text.get(header.start..end).unwrap_or_default();
    let content = text.trim_end_matches([' ', '\r', '\n']).len();
    if !text[..content].contains('\n') {
        return header;
    }
    // Spaces that end the last line are part of the value.
    let spaces = text[content..].bytes().take_while(|byte| *byte == b' ').count();
    header.start..header.start + content + spaces
}

pub fn place_under_key(source: &Masked<'_>, value: &mut Node, key: &Node) {
    if matches!(value.kind, NodeKind::Sequence { flow: false, .. }) {
        start_at_dash(source, value, key);
    }
    if value.span.is_empty() {
        let rest = source.text[key.span.end..].trim_start_matches([' ', '\t']);
        let after_colon = rest.strip_prefix(':').map(|after| source.text.len() - after.len());
        let at = after_colon.unwrap_or(key.span.end);
        (value.span, value.line) = (at..at, key.line);
    }
}

/// The parser starts a list that is not indented under its key after the first dash. Any block
/// list under a key has its first dash at the start of a later line, so look for that.
fn start_at_dash(source: &Masked<'_>, list: &mut Node, key: &Node) {
    let mut offset = key.span.end;
    for (below, line) in source.text[offset..list.span.end].split_inclusive('\n').enumerate() {
        let content = line.trim_start_matches(' ');
        let dash = offset + line.len() - content.len();
        if below > 0 && content.starts_with('-') && dash < list.span.start {
            let added = source.lines_added_before(dash) - source.lines_added_before(key.span.end);
            (list.span.start, list.line) = (dash, key.line + below - added);
        }
        offset += line.len();
        if offset > list.span.start {
            return;
        }
    }
}
