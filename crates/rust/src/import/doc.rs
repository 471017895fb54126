//! The doc comment of a field or type: its description, then markers.

use serde_json::Value;

use super::types::Keywords;
use crate::lower;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Doc {
    pub description: Option<String>,
    /// What the schema says here. Two places share a type only if they agree on it.
    pub wanted: Keywords,
    pub markers: Vec<String>,
    /// What neither the Rust type nor a marker says.
    pub patch: Keywords,
    /// The same for a kind's CRD, and for its entry in `versions`.
    pub crd_patch: Keywords,
    pub version_patch: Keywords,
}

impl Doc {
    /// What follows each `/// `.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.description.as_deref().map(description_lines).unwrap_or_default();
        lines.extend(self.markers.iter().cloned());
        for (keyword, value) in &self.patch {
            let one = Keywords::from_iter([(keyword.clone(), value.clone())]);
            lines.push(format!("+crdsmith:schema={}", json(&one.into())));
        }
        for (marker, patch) in [("crd", &self.crd_patch), ("version", &self.version_patch)] {
            if !patch.is_empty() {
                lines.push(format!("+crdsmith:{marker}={}", json(&patch.clone().into())));
            }
        }
        lines
    }
}

/// The text itself where a comment gives it back unchanged, and otherwise a marker.
fn description_lines(text: &str) -> Vec<String> {
    // A cut after a blank line is how Go comments come to end in a line break.
    let comment = if text.ends_with('\n') { format!("{text}\n---") } else { text.to_owned() };
    if reads_back(&comment, text) {
        comment.split('\n').map(str::to_owned).collect()
    } else {
        vec![format!("+crdsmith:description={}", json(&text.into()))]
    }
}

fn reads_back(comment: &str, text: &str) -> bool {
    // schemars trims a comment and takes a leading `#` line as the title; rustfmt trims each line.
    let survives_rust = !comment.starts_with(|c: char| c.is_whitespace() || c == '#')
        && comment.split('\n').all(|line| line.trim_end() == line)
        && comment.chars().all(|c| c == '\n' || c == '\t' || is_visible(c));
    survives_rust && {
        let read = lower::read_doc(&format!("{comment}\n+optional"));
        read.description.as_deref() == Some(text)
            && read.markers.len() == 1
            && read.faults.is_empty()
    }
}

/// The text without the white space that a comment cannot hold.
pub fn tidy(text: &str) -> String {
    let mut lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n")
}

/// False for controls, and for what rustc refuses in a comment as it changes the text's direction.
pub fn is_visible(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}')
}

/// JSON that fits on one line of a comment. Its strings are also valid in Go's marker syntax.
pub fn json(value: &Value) -> String {
    let mut text = String::new();
    for c in value.to_string().chars() {
        if is_visible(c) { text.push(c) } else { text += &format!("\\u{:04x}", u32::from(c)) }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_text_stays_a_comment() {
        let text = "Two lines,\n  one indented. */\n\n```\nTODO in a fence\n```";
        assert_eq!(description_lines(text).join("\n"), text);
        assert_eq!(description_lines("Cut.\n"), ["Cut.", "", "---"]);
    }

    #[test]
    fn text_that_a_comment_would_change_becomes_a_marker() {
        let texts =
            ["", " a", "a \nb", "a\n\n\nb", "+optional", "a\nTODO b", "a\n---\nb", "# a", "a\rb"];
        for text in texts {
            assert_eq!(description_lines(text), [format!("+crdsmith:description={text:?}")]);
        }
        assert_eq!(description_lines("\u{202E}"), [r#"+crdsmith:description="\u202e""#]);
    }
}
