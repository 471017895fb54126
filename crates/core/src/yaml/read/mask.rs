//! Hides from the parser, which reads YAML 1.2, what only go-yaml's YAML 1.1 has.
//!
//! A masked text has the same structure as the original and the same byte offsets. Its scalars
//! may differ, so `unfold` takes them from the original.

use std::borrow::Cow;

const UNICODE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

pub struct Masked<'a> {
    pub original: &'a str,
    pub text: Cow<'a, str>,
    /// The offset of each line feed that the mask put in.
    added_lines: Vec<usize>,
}

impl<'a> Masked<'a> {
    pub fn nothing(original: &'a str) -> Self {
        Self { original, text: original.into(), added_lines: Vec::new() }
    }

    /// Each byte of a Unicode line break becomes a line feed; blank lines change no structure.
    pub fn breaks(original: &'a str) -> Self {
        let mut masked = Self::nothing(original);
        if original.is_ascii() || !UNICODE_BREAKS.iter().any(|c| original.contains(*c)) {
            return masked;
        }
        for (at, found) in original.match_indices(UNICODE_BREAKS) {
            let bytes = at..at + found.len();
            masked.text.to_mut().replace_range(bytes.clone(), &"\n".repeat(found.len()));
            masked.added_lines.extend(bytes);
        }
        masked
    }

    /// Also hides the escape `\'`, if the text has it. The quote may end a scalar, so it stays.
    pub fn and_escaped_apostrophes(self) -> Option<Self> {
        let text = self.text.contains("\\'").then(|| self.text.replace("\\'", "_'"))?;
        Some(Self { text: text.into(), ..self })
    }

    pub fn differs(&self) -> bool {
        matches!(self.text, Cow::Owned(_))
    }

    /// How many lines the parser counts before `offset` that an editor does not show.
    pub fn lines_added_before(&self, offset: usize) -> usize {
        self.added_lines.partition_point(|at| *at < offset)
    }
}
