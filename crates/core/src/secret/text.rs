//! Hides the values of Secrets in a text, line for line.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use super::{HIDDEN, is_in, is_in_text, is_secret};
use crate::yaml::{self, Document, Node, NodeKind, PIECE_BYTES};

/// The keys whose values say which Secret is meant.
const PUBLIC_KEYS: [&str; 4] = ["apiVersion", "kind", "type", "target"];
const PUBLIC_METADATA: [&str; 2] = ["name", "namespace"];

/// The text with as many lines, but without the values of its Secrets.
pub fn mask_text(text: &str) -> Cow<'_, str> {
    mask_part(text, 0..text.len(), &hidden_spans(text))
}

/// A part of the text, without what is in `hidden`.
pub fn mask_part<'t>(text: &'t str, part: Range<usize>, hidden: &[Range<usize>]) -> Cow<'t, str> {
    let (mut masked, mut copied) = (String::new(), part.start);
    for span in within(&part, hidden) {
        masked.extend([&text[copied..span.start], &mask_lines(&text[span.clone()])]);
        copied = span.end;
    }
    let rest = &text[copied..part.end];
    if masked.is_empty() { rest.into() } else { (masked + rest).into() }
}

/// What `spans` cover of `part`.
fn within(part: &Range<usize>, spans: &[Range<usize>]) -> impl Iterator<Item = Range<usize>> {
    let onward = &spans[spans.partition_point(|span| span.end <= part.start)..];
    let touching = onward.iter().take_while(|span| span.start < part.end);
    touching.map(|span| span.start.max(part.start)..span.end.min(part.end))
}

/// The bytes to hide, in order and apart. That is all of them if the text is not YAML.
pub fn hidden_spans(text: &str) -> Vec<Range<usize>> {
    if !is_in_text(text) {
        return Vec::new();
    }
    let whole = || Some(values(text, &yaml::read(text).ok()?).0);
    match values_by_piece(text, PIECE_BYTES).or_else(whole) {
        Some(values) => with_comments(text, values),
        None => Vec::from_iter(Some(0..text.len())),
    }
}

fn values_by_piece(text: &str, bytes: usize) -> Option<Vec<Range<usize>>> {
    let mut all = Vec::new();
    for piece in yaml::pieces(text, bytes) {
        let (text, documents) = piece.read()?;
        let (spans, has_alias) = values(&text, &documents);
        if has_alias && piece.is_list() {
            return None;
        }
        let in_whole = |at: usize| Some(piece.own.start + at.checked_sub(piece.head().len())?);
        for span in spans {
            all.push(in_whole(span.start)?..in_whole(span.end)?);
        }
    }
    Some(all)
}

/// The spans of the values, and whether one of them is an alias.
fn values(text: &str, documents: &[Document]) -> (Vec<Range<usize>>, bool) {
    let (mut spans, mut has_alias) = (Vec::new(), false);
    for document in documents {
        let found = spans.len();
        find(&document.value, &document.layout, &mut spans);
        // An alias in a Secret takes its value from anywhere in the document.
        if spans[found..].iter().any(|span| text[span.clone()].starts_with('*')) {
            has_alias = true;
            spans.truncate(found);
            scalars(&document.layout, &mut spans);
        }
    }
    spans.retain(|span| !span.is_empty());
    (spans, has_alias)
}

/// Adds the comments of each document that has a hidden value, since old values stay in them.
fn with_comments(text: &str, mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let is_hidden = |part: Range<usize>| within(&part, &spans).next().is_some();
    let ends = text.match_indices("\n---").map(|(at, _)| at + 1).chain([text.len()]);
    let documents = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end));
    let mut comments = Vec::<Range<usize>>::new();
    for document in documents.filter(|document| is_hidden(document.clone())) {
        for at in text[document.clone()].match_indices('#').map(|(at, _)| document.start + at) {
            let is_sign = at == 0 || text[..at].ends_with([' ', '\t', '\n']);
            if is_sign && comments.last().is_none_or(|last| last.end < at) && !is_hidden(at..at + 1)
            {
                comments.push(at + 1..text[at..].find('\n').map_or(text.len(), |end| at + end));
            }
        }
    }
    spans.extend(comments);
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    spans
}

/// Only the indentation of each line.
fn mask_lines(text: &str) -> String {
    let mask = |line: &str| match line.trim() {
        "" => line.to_owned(),
        content => line.replacen(content, HIDDEN, 1),
    };
    text.split_inclusive('\n').map(mask).collect()
}

/// The spans to hide, in the order of the text.
fn find(value: &Value, node: &Node, spans: &mut Vec<Range<usize>>) {
    match &node.kind {
        NodeKind::Mapping { entries, .. } => {
            // A kustomization is secret only in its generator.
            let is_whole = is_secret(value) && value.get("secretGenerator").is_none();
            for entry in entries.iter() {
                match (entry.name.as_str(), &entry.value.kind) {
                    ("secretGenerator", _) => scalars(&entry.value, spans),
                    (name, _) if !is_whole => find(&value[name], &entry.value, spans),
                    ("metadata", NodeKind::Mapping { entries, .. }) => (entries.iter())
                        .filter(|inner| !PUBLIC_METADATA.contains(&inner.name.as_str()))
                        .for_each(|inner| scalars(&inner.value, spans)),
                    (name, _) if PUBLIC_KEYS.contains(&name) => {}
                    _ => scalars(&entry.value, spans),
                }
            }
        }
        NodeKind::Sequence { items, .. } => {
            items.iter().enumerate().for_each(|(index, item)| find(&value[index], item, spans));
        }
        NodeKind::Scalar(_) if is_in(value) => spans.push(node.span.clone()),
        NodeKind::Scalar(_) | NodeKind::Alias => {}
    }
}

fn scalars(node: &Node, spans: &mut Vec<Range<usize>>) {
    match &node.kind {
        NodeKind::Mapping { entries, .. } => {
            entries.iter().for_each(|entry| scalars(&entry.value, spans));
        }
        NodeKind::Sequence { items, .. } => items.iter().for_each(|item| scalars(item, spans)),
        NodeKind::Scalar(_) | NodeKind::Alias => spans.push(node.span.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_keeps_its_lines_and_loses_the_values() {
        for text in [
            "kind: Secret\nmetadata: {name: s}\ndata:\n  a: hunter2\n",
            "kind: Secret\nstringData:\n  a: |\n    one\n    hunter2\nb: 1\n",
            r#"{"items": [{"kind":"Secret", "data": {"a": "hunter2"}}]}"#,
            "data:\n  s.yaml: |\n    kind: Secret\n    data: {a: hunter2}\n",
            "secretGenerator:\n- literals: [a=hunter2]\n",
            "word: &word hunter2\nobject: {kind: Secret, data: {a: *word}}\n",
            "{{ if .Values.on }}\nkind: Secret\ndata: {a: hunter2}\n",
        ] {
            let masked = mask_text(text);
            assert!(!masked.contains("hunter2"), "{masked}");
            assert_eq!(masked.lines().count(), text.lines().count());
        }
        let reference = "valuesFrom:\n- {kind: Secret, name: s}\nsize: 1\n";
        assert_eq!(mask_text(reference), reference);
    }

    #[test]
    fn a_list_in_pieces_hides_what_it_hides_whole() {
        let items =
            "- kind: Thing # A password.\n  size: 1234567\n- kind: Secret\n  data: {a: b}\n";
        let list = format!("items:\n{}kind: List\n", items.repeat(2));
        let text = format!("a: 1 # Public.\n---\n{list}---\nkind: Secret\ndata: {{c: d}}\n");
        assert_eq!(yaml::pieces(&text, 1).len(), 6);
        let whole = values(&text, &yaml::read(&text).unwrap()).0;
        assert_eq!(values_by_piece(&text, 1), Some(whole));
        let hidden = [("A password.", HIDDEN), ("b}", "(hidden)}"), ("d}", "(hidden)}")];
        let wanted = hidden.iter().fold(text.clone(), |text, (a, b)| text.replace(a, b));
        assert_eq!(mask_text(&text), wanted);
        // An alias in one Secret hides the whole list.
        assert_eq!(values_by_piece(&list.replace("{a: b}", "{a: &a b, c: *a}"), 1), None);
    }
}
