//! How a file on disk differs from the text that it should have, in a few lines.

use std::time::Duration;

use crdsmith_core::finding::Finding;
use crdsmith_core::secret::mask_text;
use crdsmith_core::wording::{count, cut};
use crdsmith_core::yaml::Encoding;
use similar::TextDiff;

const SHOWN_LINES: usize = 24;
const SHOWN_COLUMNS: usize = 160;

#[derive(Clone)]
pub struct Difference {
    /// What an editor or git did to the file, if that explains it.
    cause: Option<&'static str>,
    line: Option<usize>,
    diff: String,
}

/// `None` if the two agree. A CRLF checkout agrees.
pub fn difference(found: &str, encoding: Encoding, wanted: &str) -> Option<Difference> {
    if found == wanted && encoding.is_plain() {
        return None;
    }
    let (found, wanted) = (found.replace("\r\n", "\n"), wanted.replace("\r\n", "\n"));
    if found == wanted {
        let cause = Some("has a byte order mark, or is UTF-16");
        return (!encoding.is_plain()).then(|| Difference {
            cause,
            line: None,
            diff: String::new(),
        });
    }
    let cause = if found.lines().any(|line| line.starts_with("<<<<<<< ")) {
        Some("has merge-conflict markers")
    } else if found.trim_end().lines().map(str::trim_end).eq(wanted.lines().map(str::trim_end)) {
        Some("differs in white space at the ends of lines")
    } else {
        None
    };
    let same = found.lines().zip(wanted.lines()).take_while(|(found, wanted)| found == wanted);
    let line = (same.count() + 1).min(found.lines().count().max(1));
    let diff = short_diff(&mask_text(&found), &mask_text(&wanted));
    Some(Difference { cause, line: Some(line), diff })
}

impl Difference {
    /// The rest of a sentence that starts with the file.
    pub fn cause<'a>(&self, otherwise: &'a str) -> &'a str {
        self.cause.unwrap_or(otherwise)
    }

    /// Gives `finding` the first line that differs, and the diff.
    pub fn attach(self, finding: Finding) -> Finding {
        let finding = finding.line(self.line);
        if self.diff.is_empty() { finding } else { finding.detail(self.diff) }
    }
}

fn short_diff(found: &str, wanted: &str) -> String {
    // Past the deadline the diff is still right, only longer than it need be.
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(found, wanted);
    let diff = diff.unified_diff().context_radius(2).to_string();
    let mut shown: Vec<_> =
        diff.lines().take(SHOWN_LINES).map(|line| cut(line, SHOWN_COLUMNS)).collect();
    let hidden = diff.lines().count() - shown.len();
    if hidden > 0 {
        shown.push(format!("... and {}", count(hidden, "more line")));
    }
    shown.join("\n")
}
