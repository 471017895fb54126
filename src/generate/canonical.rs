//! `fmt`: a file's CRDs as controller-gen would write them, and the rest of it as it was.

use std::ops::Range;

use crdsmith_core::apiserver::lint::signs;
use crdsmith_core::document::{File, list_items};
use crdsmith_core::finding::Finding;
use crdsmith_core::model::CRD_KIND;
use crdsmith_core::yaml::{self, Node, NodeKind, ScalarStyle};
use serde_json::Value;

use super::rules::{COMMENT_DROPPED, OUTPUT_UNWRITABLE};

pub struct Canonical {
    /// With LF line ends.
    pub text: String,
    pub warnings: Vec<Finding>,
}

/// `None` if the file holds no CRD.
pub fn canonical(file: &File) -> Result<Option<Canonical>, Box<Finding>> {
    let source = file.source.text.as_str();
    let (mut text, mut copied) = (String::new(), 0);
    let mut warnings: Vec<_> = file.repeated_keys().collect();
    for (index, document) in file.documents.iter().enumerate() {
        if !holds_crd(&document.value) {
            continue;
        }
        let span = &document.layout.span;
        text += source[copied..span.start].trim_end_matches([' ', '\t']);
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        if index > 0
            && !follows_separator(source, file.documents[index - 1].layout.span.end..span.start)
        {
            text += "---\n";
        }
        text += &yaml::emit(&document.value).map_err(|error| {
            let line = document.layout.line_of(&error.path);
            Finding::new(&OUTPUT_UNWRITABLE, error.to_string()).file(file.path()).line(line)
        })?;

        let next = file.documents.get(index + 1).map(|next| next.layout.span.start);
        let tail = source[span.end..next.unwrap_or(source.len())].split_inclusive('\n');
        copied = span.end;
        for line in tail.take_while(|line| !line.starts_with("---") && !line.starts_with("...")) {
            copied += line.len();
            if line.trim_start().starts_with('#') {
                text += line.trim();
                text.push('\n');
            }
        }
        // JSON documents need no separator, but the YAML before this one now does.
        if next == Some(copied) && !holds_crd(&file.documents[index + 1].value) {
            text += "---\n";
        }
        let quoted = signs(&document.value, &document.layout).into_iter().filter(|it| !it.is_bare);
        warnings.extend(quoted.map(|sign| {
            let help = "canonical form takes its quotes off; keep a copy with them for those tools";
            sign.finding().file(file.path()).help(help)
        }));
        warnings.extend(inner_comments(source, &document.layout).map(|(line, comment)| {
            let message = format!("canonical form has no place for the comment `{comment}`");
            Finding::new(&COMMENT_DROPPED, message).file(file.path()).line(line)
        }));
    }
    if copied == 0 {
        return Ok(None);
    }
    text += &source[copied..];
    Ok(Some(Canonical { text: text.replace("\r\n", "\n").replace('\r', "\n"), warnings }))
}

fn holds_crd(value: &Value) -> bool {
    value["kind"] == CRD_KIND || list_items(value).is_some_and(|items| items.iter().any(holds_crd))
}

fn follows_separator(source: &str, gap: Range<usize>) -> bool {
    source[gap].lines().skip(1).any(|line| line.starts_with("---"))
}

/// Line and text of each comment. Outside scalars, a `#` can start nothing else.
fn inner_comments<'a>(source: &'a str, document: &Node) -> impl Iterator<Item = (usize, &'a str)> {
    let mut scalars = Vec::new();
    scalar_spans(source, document, &mut scalars);
    scalars.push(document.span.end..document.span.end);
    let (mut comments, mut offset) = (Vec::new(), document.span.start);
    let (mut line, mut counted) = (document.line, document.span.start);
    for scalar in scalars {
        while let Some(hash) = source.get(offset..scalar.start).and_then(|gap| gap.find('#')) {
            let start = offset + hash;
            let comment = source[start..].lines().next().unwrap_or_default();
            line += source[counted..start].matches('\n').count();
            comments.push((line, comment.trim_end()));
            (counted, offset) = (start, start + comment.len());
        }
        offset = offset.max(scalar.end);
    }
    comments.into_iter()
}

fn scalar_spans(source: &str, node: &Node, spans: &mut Vec<Range<usize>>) {
    match &node.kind {
        NodeKind::Scalar(ScalarStyle::Block) => {
            // A comment may follow the `|`.
            let header = source[node.span.clone()].find('\n').unwrap_or(node.span.len());
            spans.push(node.span.start + header..node.span.end);
        }
        NodeKind::Scalar(_) | NodeKind::Alias => spans.push(node.span.clone()),
        NodeKind::Sequence { items, .. } => {
            items.iter().for_each(|item| scalar_spans(source, item, spans));
        }
        NodeKind::Mapping { entries, .. } => {
            for entry in entries.iter() {
                scalar_spans(source, &entry.key, spans);
                scalar_spans(source, &entry.value, spans);
            }
        }
    }
}
