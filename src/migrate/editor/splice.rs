//! Replacements of byte ranges, collected against one text and made together.

use std::ops::Range;

/// Bytes of the original text that are still there, and where they start in it and in the new one.
#[derive(Clone, Copy, Debug)]
pub struct Kept {
    pub old: usize,
    pub new: usize,
    pub length: usize,
}

impl Kept {
    /// Appends it, as a part of the last run if it continues that.
    pub fn add_to(self, runs: &mut Vec<Self>) {
        match runs.last_mut() {
            Some(last)
                if (last.old + last.length, last.new + last.length) == (self.old, self.new) =>
            {
                last.length += self.length;
            }
            _ => runs.push(self),
        }
    }
}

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

    /// The new text, or `None` if two splices overlap. New lines end in `line_break`.
    /// `kept` leads to `text` before, and to the new text after.
    pub fn apply(mut self, text: &str, line_break: &str, kept: &mut Vec<Kept>) -> Option<String> {
        self.0.sort_by_key(|(range, _)| (range.start, range.end));
        let is_crlf = line_break == "\r\n";
        let (mut out, mut cursor) = (String::with_capacity(text.len() + text.len() / 8), 0);
        let mut copied = Vec::with_capacity(self.0.len() + 1);
        for (range, new) in self.0.into_iter().chain([(text.len()..text.len(), String::new())]) {
            let length = range.start.checked_sub(cursor)?;
            copied.push(Kept { old: cursor, new: out.len(), length });
            out.push_str(text.get(cursor..range.start)?);
            match (is_crlf, new.contains('\r')) {
                (false, false) => out.push_str(&new),
                (false, true) => out.push_str(&new.replace("\r\n", "\n")),
                (true, _) => out.push_str(&new.replace("\r\n", "\n").replace('\n', "\r\n")),
            }
            cursor = range.end;
        }
        *kept = kept_by_both(kept, &copied);
        Some(out)
    }
}

/// `second` starts from the text that `first` leads to.
fn kept_by_both(first: &[Kept], second: &[Kept]) -> Vec<Kept> {
    let (mut both, mut i, mut j) = (Vec::new(), 0, 0);
    while let (Some(a), Some(b)) = (first.get(i), second.get(j)) {
        let (a_end, b_end) = (a.new + a.length, b.old + b.length);
        let (start, end) = (a.new.max(b.old), a_end.min(b_end));
        if start < end {
            let (old, new) = (a.old + start - a.new, b.new + start - b.old);
            both.push(Kept { old, new, length: end - start });
        }
        if a_end < b_end { i += 1 } else { j += 1 }
    }
    both
}

pub fn line_break(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
        "\r\n"
    } else {
        "\n"
    }
}
