//! Ordinary `//` comments, which the parser drops.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use super::DocLine;

/// The lines of one file that hold nothing but such a comment, with what follows the `//`.
pub struct Comments(BTreeMap<usize, String>);

impl Comments {
    pub fn of(text: &str) -> Self {
        let comments = text.lines().zip(1..).filter_map(|(line, number)| {
            let comment = line.trim_start().strip_prefix("//")?;
            (!comment.starts_with(['/', '!'])).then(|| (number, comment.to_owned()))
        });
        Self(comments.collect())
    }

    /// Those that start with `+`, among the attributes of what stands at `line` or directly above.
    pub fn markers_above(&self, attributes: &[syn::Attribute], line: usize) -> Vec<DocLine> {
        let start = attributes.first().map_or(line, |first| first.pound_token.span.start().line);
        // A module's inner attributes follow its name.
        let above = (1..start.min(line)).rev().take_while(|number| self.0.contains_key(number));
        self.markers_in(above.last().unwrap_or(start).min(line)..line)
    }

    pub fn markers_in(&self, lines: impl RangeBounds<usize>) -> Vec<DocLine> {
        let comments = self.0.range(lines);
        let markers = comments.filter(|(_, text)| text.trim_start().starts_with('+'));
        markers.map(|(line, text)| DocLine { line: *line, text: text.clone() }).collect()
    }
}
