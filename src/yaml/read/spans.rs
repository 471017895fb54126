//! Where a node starts and ends, in the cases where the parser's own span is not exact.

use granit_parser::Span;

use super::Reader;
use crate::yaml::{Node, NodeKind, ScalarStyle};

impl Reader<'_> {
    pub(super) fn place_scalar(
        &self,
        node: &mut Node,
        written: &granit_parser::ScalarStyle,
        span: &Span,
    ) -> ScalarStyle {
        use granit_parser::ScalarStyle as Written;
        let style = match written {
            Written::Plain { implicit: true, .. } => ScalarStyle::Omitted,
            Written::SingleQuoted { .. } => ScalarStyle::SingleQuoted,
            Written::DoubleQuoted { .. } => ScalarStyle::DoubleQuoted,
            Written::Literal { .. } | Written::Folded { .. } => ScalarStyle::Block,
            _ => ScalarStyle::Plain,
        };
        if style == ScalarStyle::Omitted {
            node.span.end = node.span.start;
        } else if let Some(header) = written.block_syntax().and_then(|s| s.header_byte_range(span))
        {
            let start = self.bytes_before + header.start;
            let text = self.text.get(start..node.span.end).unwrap_or_default();
            let content = text.trim_end_matches([' ', '\r', '\n']).len();
            // Spaces that end the last line are part of the value.
            let spaces = text[content..].bytes().take_while(|byte| *byte == b' ').count();
            let header_only = !text[..content].contains('\n');
            let length = if header_only { header.len() } else { content + spaces };
            node.span = start..start + length;
        }
        node.kind = NodeKind::Scalar(style);
        style
    }

    /// The parser starts a list that is not indented under its key after the first dash. Any block
    /// list under a key has its first dash at the start of a later line, so look for that.
    pub(super) fn start_at_dash(&self, list: &mut Node, key: &Node) {
        let mut offset = key.span.end;
        for (below, line) in self.text[offset..list.span.end].split_inclusive('\n').enumerate() {
            let content = line.trim_start_matches(' ');
            let dash = offset + line.len() - content.len();
            if below > 0 && content.starts_with('-') && dash < list.span.start {
                (list.span.start, list.line) = (dash, key.line + below);
            }
            offset += line.len();
            if offset > list.span.start {
                return;
            }
        }
    }

    pub(super) fn close(&self, node: &mut Node, flow: bool, end: &Span) {
        let bracket = self.offset(&end.start);
        // The single pair in `[a: 1]` is a flow mapping without brackets of its own.
        if flow && !end.is_empty() && self.text[bracket..].starts_with([']', '}']) {
            node.span.end = bracket + 1;
        }
    }

    pub(super) fn after_colon(&self, key_end: usize) -> usize {
        let rest = self.text[key_end..].trim_start_matches([' ', '\t']);
        rest.strip_prefix(':').map_or(key_end, |after| self.text.len() - after.len())
    }
}
