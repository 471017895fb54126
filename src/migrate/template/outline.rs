//! The path of each line of a template, as its indentation gives it.

use crdsmith_core::path::Segment;

/// A line with a key or a dash, or an action that writes a whole subtree.
#[derive(Clone)]
pub struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
    pub path: Vec<Segment>,
    /// What follows the key or dash.
    pub value: &'a str,
}

impl Line<'_> {
    pub fn is_opaque(&self) -> bool {
        let writes_subtree = ["toYaml", "toJson", "include ", "tpl ", "template "];
        self.value.starts_with("{{") && writes_subtree.iter().any(|name| self.value.contains(name))
    }

    pub fn is_at(&self, pattern: &[Segment]) -> bool {
        let same = |(written, wanted): (&Segment, &Segment)| match (written, wanted) {
            (Segment::Items, wanted) => !matches!(wanted, Segment::Key(_) | Segment::Values),
            (written, wanted) => written.covers(wanted) || wanted.covers(written),
        };
        // Only the end has to agree, since a template may be a part of an object.
        let pairs = self.path.iter().rev().zip(pattern.iter().rev());
        self.path.len() >= pattern.len() && !pattern.is_empty() && pairs.into_iter().all(same)
    }
}

pub fn outline<'a>(document: &[(usize, &'a str)]) -> Vec<Line<'a>> {
    let (mut lines, mut open) = (Vec::new(), Vec::<(usize, Segment)>::new());
    for &(number, text) in document {
        let mut rest = text.trim_start();
        let mut has_member = false;
        while rest == "-" || rest.starts_with("- ") {
            let column = text.len() - rest.len();
            let ends = |(at, segment): &mut (usize, Segment)| {
                *at > column || (*at == column && *segment == Segment::Items)
            };
            while open.pop_if(ends).is_some() {}
            open.push((column, Segment::Items));
            (rest, has_member) = (rest[1..].trim_start(), true);
        }
        if let Some((key, value)) = split_key(rest) {
            let column = text.len() - rest.len();
            while open.pop_if(|(at, _)| *at >= column).is_some() {}
            open.push((
                column,
                if key.contains("{{") { Segment::Values } else { Segment::key(key) },
            ));
            (rest, has_member) = (value, true);
        }
        let path = open.iter().map(|(_, segment)| segment.clone()).collect();
        let value = rest.split(" #").next().unwrap_or_default().trim();
        let line =
            Line { number, text, path, value: if value.starts_with('#') { "" } else { value } };
        if has_member || line.is_opaque() {
            lines.push(line);
        }
    }
    lines
}

fn split_key(text: &str) -> Option<(&str, &str)> {
    let (key, value) =
        text.split_once(": ").or_else(|| Some((text.trim_end().strip_suffix(':')?, "")))?;
    let is_in_action = key.matches("{{").count() > key.matches("}}").count();
    let is_in_flow = key.starts_with(['[', '{']) && !key.starts_with("{{");
    (!key.starts_with('#') && !is_in_action && !is_in_flow)
        .then(|| (key.trim_matches(['"', '\'']), value))
}
