//! Splits a doc comment into its description and its markers, by controller-gen's rules.

use heck::ToLowerCamelCase;

use super::marker::{self, Effect, Marker};
use super::report::Fault;
use super::rules::MARKER_MISPLACED;
use crate::syntax::Docs;

#[derive(Clone, Debug, Default)]
pub struct Doc {
    pub description: Option<String>,
    pub markers: Vec<Marker>,
    /// The marker lines that could not be read.
    pub faults: Vec<Fault>,
    /// The markers that controller-gen reads from 0.23 on, and ignores before.
    pub since_0_23: Vec<Result<Marker, Fault>>,
}

/// Reads a doc comment as schemars hands it over: without the space after each `///`.
pub fn read_doc(text: &str) -> Doc {
    Doc::from_lines(text.split('\n').map(|line| (None, line)))
}

/// A description without the lines that are this tool's markers.
pub fn without_markers(text: &str) -> String {
    let is_marker =
        |line: &str| matches!(line.trim().strip_prefix('+').map(marker::parse), Some(Ok(Some(_))));
    if !text.lines().any(is_marker) {
        return text.to_owned();
    }
    text.lines().filter(|line| !is_marker(line)).collect::<Vec<_>>().join("\n").trim().to_owned()
}

impl Doc {
    pub(super) fn from_source(docs: &Docs) -> Self {
        let is_starred = is_starred_block(docs);
        let lines = docs.lines.iter().map(|line| {
            let unstarred = line.text.trim_start().strip_prefix('*').filter(|_| is_starred);
            let text = unstarred.unwrap_or(&line.text);
            (Some(line.line), text.strip_prefix(' ').unwrap_or(text))
        });
        let mut doc = Self::from_lines(lines);
        for line in &docs.plain {
            let text = line.text.trim().strip_prefix('+');
            if let Some(Ok(Some(marker))) = text.map(marker::parse) {
                let message =
                    format!("{} is in a plain comment, which is not read", marker.label());
                let fault = Fault::new(&MARKER_MISPLACED, message).line(Some(line.line));
                doc.faults.push(fault.help("start the line with `///`"));
            }
        }
        doc
    }

    /// Text that is known to hold no markers.
    pub(super) fn verbatim(text: &str) -> Self {
        Self { description: Some(text.to_owned()), ..Self::default() }
    }

    fn from_lines<'a>(lines: impl Iterator<Item = (Option<usize>, &'a str)>) -> Self {
        let mut doc = Self::default();
        let (mut prose, mut fenced) = (Vec::new(), false);
        for (line, text) in lines {
            match text.trim().strip_prefix('+').map(marker::parse) {
                None => {
                    fenced ^= is_fence(text.trim());
                    let fault = marker::without_plus(text.trim()).filter(|_| !fenced);
                    doc.faults.extend(fault.map(|fault| fault.line(line)));
                    prose.push(text.trim_end_matches([' ', '\t', '\r']));
                }
                Some(Ok(Some(marker))) => doc.markers.push(Marker { line, ..marker }),
                Some(Ok(None)) => doc.since_0_23.extend(declarative_bound(text).map(|read| {
                    read.map(|it| Marker { line, ..it }).map_err(|fault| fault.line(line))
                })),
                Some(Err(fault)) => doc.faults.push(fault.line(line)),
            }
        }
        doc.description = Some(description(prose)).filter(|text| !text.is_empty());
        doc
    }

    pub(super) fn with(&self, effect: Effect) -> impl Iterator<Item = &Marker> {
        self.markers.iter().filter(move |marker| marker.effect() == effect)
    }

    pub(super) fn has(&self, effect: Effect) -> bool {
        self.with(effect).next().is_some()
    }
}

/// Reads `+k8s:minimum`, `+k8s:maximum` or `+k8s:maxItems` as the kubebuilder marker that it is.
fn declarative_bound(line: &str) -> Option<Result<Marker, Fault>> {
    let (name, value) = line.trim().strip_prefix("+k8s:")?.split_once('=')?;
    let name = ["Minimum", "Maximum", "MaxItems"]
        .into_iter()
        .find(|it| it.to_lower_camel_case() == name)?;
    let value = value.split('#').next().unwrap_or(value).trim();
    marker::parse(&format!("kubebuilder:validation:{name}={value}")).transpose()
}

/// Whether this is a `/** */` comment with a column of stars, which is no part of the text.
fn is_starred_block(docs: &Docs) -> bool {
    let [_, middle @ .., last] = docs.lines.as_slice() else { return false };
    let is_closing_line = !last.text.is_empty() && last.text.trim().is_empty();
    is_closing_line && middle.iter().all(|line| line.text.trim_start().starts_with('*'))
}

fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

fn description(mut lines: Vec<&str>) -> String {
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    let lines = lines.strip_prefix(&[""]).unwrap_or(&lines);
    let lines = lines.strip_suffix(&[""]).unwrap_or(lines);
    let mut kept = Vec::new();
    let mut fenced = false;
    for &line in lines {
        fenced ^= is_fence(line);
        if !fenced && line.starts_with("---") {
            break;
        }
        if fenced || !line.starts_with("TODO") {
            kept.push(line);
        }
    }
    kept.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_follow_controller_gen() {
        for (comment, expected) in [
            ("\n\nOne.  \n\n\n  Two.\n\n+optional\n", Some("One.\n\n  Two.")),
            ("One.\nTODO: more\nTwo.", Some("One.\nTwo.")),
            ("One.\n\n---\nFor maintainers.", Some("One.\n")),
            ("```\nTODO\n---\n```", Some("```\nTODO\n---\n```")),
            ("+genclient\n+optional", None),
        ] {
            assert_eq!(read_doc(comment).description.as_deref(), expected, "{comment:?}");
        }
    }
}
