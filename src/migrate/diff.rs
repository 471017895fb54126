//! The diff of one file, as `git apply` and `patch -p1` take it, without the values of Secrets.

use std::fmt;
use std::ops::Range;

use crdsmith_core::document::Text;
use crdsmith_core::secret;
use crdsmith_core::yaml::Encoding;

use super::editor::{Hunks, Kept};
use super::files::encoded;
use crate::input::markdown::is_markdown;

pub struct Diff {
    name: String,
    encoding: Encoding,
    hunks: Hunks,
}

impl Diff {
    /// `is_secret` says that the whole file is about a Secret.
    pub(super) fn of(old: Text, new: String, kept: &[Kept], is_secret: bool) -> Self {
        let bom = if old.encoding == Encoding::Utf8Bom { "\u{FEFF}" } else { "" };
        let (is_markdown, has_secret) = (is_markdown(&old.path), secret::is_in_text(&old.text));
        let hunks = match [old.text, new] {
            texts if is_markdown => Hunks::searched(texts, bom),
            texts => Hunks::of_edit(texts, kept, bom),
        };
        let hunks = match (is_secret, has_secret) {
            (true, _) => hunks.hiding(|text| Vec::from_iter(Some(0..text.len()))),
            (_, true) if is_markdown => hunks.hiding(hidden_in_blocks),
            (_, true) => hunks.hiding(secret::hidden_spans),
            _ => hunks,
        };
        Self { name: old.path.display().to_string(), encoding: old.encoding, hunks }
    }

    /// The bytes of the new file.
    pub fn into_new(self) -> Vec<u8> {
        encoded(self.hunks.into_new(), self.encoding)
    }
}

fn hidden_in_blocks(markdown: &str) -> Vec<Range<usize>> {
    let (mut all, mut start) = (Vec::new(), 0);
    for part in markdown.split_inclusive("```") {
        let spans = secret::hidden_spans(part).into_iter();
        all.extend(spans.map(|span| start + span.start..start + span.end));
        start += part.len();
    }
    all
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.trim_start_matches("./").trim_start_matches('/');
        // `patch` ends a name at the first space, unless a tab ends it.
        let end = if name.contains(' ') { "\t" } else { "" };
        write!(f, "--- a/{name}{end}\n+++ b/{name}{end}\n{}", self.hunks)
    }
}
