//! Replacements of byte ranges, collected against one text and made together.

use std::ops::Range;

#[derive(Default)]
pub struct Splices(Vec<(Range<usize>, String)>);

impl Splices {
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        let text = text.into();
        if !range.is_empty() || !text.is_empty() {
            self.0.push((range, text));
        }
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    pub fn delete(&mut self, range: Range<usize>) {
        self.replace(range, "");
    }

    pub fn absorb(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// The new text, or `None` if two splices overlap. New lines end as the text's first does.
    pub fn apply(mut self, text: &str) -> Option<String> {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let is_crlf = line_break(text) == "\r\n";
        let (mut out, mut cursor) = (String::with_capacity(text.len() + text.len() / 8), 0);
        for (range, new) in self.0 {
            out.push_str(text.get(cursor..range.start)?);
            match (is_crlf, new.contains('\r')) {
                (false, false) => out.push_str(&new),
                (false, true) => out.push_str(&new.replace("\r\n", "\n")),
                (true, _) => out.push_str(&new.replace("\r\n", "\n").replace('\n', "\r\n")),
            }
            cursor = range.end;
        }
        out.push_str(text.get(cursor..)?);
        Some(out)
    }
}

pub fn line_break(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
        "\r\n"
    } else {
        "\n"
    }
}
