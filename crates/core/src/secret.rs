//! Keeps the values of Secrets out of messages, logs and reports.

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::wording::{count, cut};
use crate::yaml::{self, Node, NodeKind};

pub const HIDDEN: &str = "(hidden)";

/// The keys whose values say which Secret is meant.
const PUBLIC_KEYS: [&str; 4] = ["apiVersion", "kind", "type", "target"];
const PUBLIC_METADATA: [&str; 2] = ["name", "namespace"];
/// A shorter value would be found in every message.
const SHORTEST_SEARCHED: usize = 4;

/// Whether this is a Secret, or a patch for one. A reference to one is not.
fn is_secret(value: &Value) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| value.get(key).is_some());
    (value["kind"] == "Secret" && !has(&["name"]))
        || has(&["stringData", "secretGenerator"])
        || (value["target"]["kind"] == "Secret" && has(&["patch"]))
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten())
}

/// Whether the value is a Secret, or has one inside it.
pub fn is_in(value: &Value) -> bool {
    is_secret(value) || value.as_str().is_some_and(is_in_text) || children(value).any(is_in)
}

/// Whether text, which need not be YAML, seems to spell out a Secret.
pub fn is_in_text(text: &str) -> bool {
    let names_kind = |(at, _): (usize, &str)| {
        let before = text[..at].trim_end_matches([' ', '"', '\'']).strip_suffix(':');
        before.is_some_and(|key| key.trim_end_matches([' ', '"', '\'']).ends_with("kind"))
            && !text[at + "Secret".len()..].starts_with(char::is_alphanumeric)
    };
    text.match_indices("Secret").any(names_kind)
        || ["stringData", "secretGenerator"].iter().any(|key| text.contains(key))
}

/// A value of `object` for a message: as JSON of at most `chars` characters, or only its type.
pub fn quote(object: &Value, value: &Value, chars: usize) -> String {
    if is_in(object) { describe(value) } else { cut(&value.to_string(), chars) }
}

/// A value's type in words.
pub fn describe(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(_) => "a boolean".into(),
        Value::Number(_) => "a number".into(),
        Value::String(_) => "a string".into(),
        Value::Array(items) => format!("a list of {}", count(items.len(), "item")),
        Value::Object(_) => "an object".into(),
    }
}

/// What an evaluator or another program said, which may quote any part of what it read.
pub fn reason(has_read_secret: bool, said: &str) -> &str {
    if has_read_secret { "the reason is hidden, since it may quote a Secret" } else { said }
}

/// The message without the values of the Secrets inside `object`.
pub fn mask_message(object: &Value, message: String) -> String {
    if !is_secret(object) {
        return children(object).fold(message, |message, child| mask_message(child, message));
    }
    let values = ["data", "stringData"].into_iter().flat_map(|key| children(&object[key]));
    let mut spellings = Vec::new();
    for value in values {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let decoded = STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        spellings.extend([value.to_string().trim_matches('"').to_owned(), text]);
        spellings.extend(decoded);
    }
    spellings.retain(|spelling| spelling.len() >= SHORTEST_SEARCHED);
    spellings.iter().fold(message, |message, spelling| without(&message, spelling))
}

/// Also hides a value that a message has cut short.
fn without(message: &str, value: &str) -> String {
    let start = &value[..value.ceil_char_boundary(SHORTEST_SEARCHED)];
    let (mut masked, mut rest) = (String::new(), message);
    while let Some(at) = rest.find(start) {
        let pairs = rest[at..].chars().zip(value.chars()).take_while(|(a, b)| a == b);
        let end = at + pairs.map(|(c, _)| c.len_utf8()).sum::<usize>();
        let is_value = end - at == value.len() || rest[end..].starts_with(['…', '.']);
        masked.extend([&rest[..at], if is_value { HIDDEN } else { &rest[at..end] }]);
        rest = &rest[end..];
    }
    masked + rest
}

/// The text with as many lines, but without the values of its Secrets.
pub fn mask_text(text: &str) -> Cow<'_, str> {
    if !is_in_text(text) {
        return text.into();
    }
    let Ok(documents) = yaml::read(text) else { return mask_lines(text).into() };
    let mut spans = Vec::new();
    for document in &documents {
        let found = spans.len();
        find(&document.value, &document.layout, &mut spans);
        // An alias in a Secret takes its value from anywhere in the document.
        if spans[found..].iter().any(|span| text[span.clone()].starts_with('*')) {
            spans.truncate(found);
            scalars(&document.layout, &mut spans);
        }
    }
    let (mut masked, mut copied) = (String::new(), 0);
    for span in spans.into_iter().filter(|span| !span.is_empty()) {
        masked.extend([&text[copied..span.start], &mask_lines(&text[span.clone()])]);
        copied = span.end;
    }
    mask_comments(text, &(masked + &text[copied..])).into()
}

/// Hides the comments of each document that has a hidden value, since old values stay in them.
fn mask_comments(text: &str, masked: &str) -> String {
    let lines: Vec<_> = text.split_inclusive('\n').zip(masked.split_inclusive('\n')).collect();
    let mut result = String::new();
    for document in lines.chunk_by(|_, (next, _)| !next.starts_with("---")) {
        let has_secret = document.iter().any(|(plain, masked)| plain != masked);
        for (_, line) in document {
            let mut signs = line.match_indices('#').map(|(at, _)| at);
            let comment = signs.find(|at| *at == 0 || line[..*at].ends_with([' ', '\t']));
            let end = comment.filter(|_| has_secret).map_or(line.len(), |at| at + 1);
            result.extend([&line[..end], &mask_lines(&line[end..])]);
        }
    }
    result
}

/// Only the indentation of each line.
pub fn mask_lines(text: &str) -> String {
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
    use serde_json::json;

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
    fn a_message_loses_a_value_in_each_spelling() {
        let object = json!({"spec": {"kind": "Secret", "data": {"a": "aHVudGVyMg=="}}});
        let masked = mask_message(&object, "hunter2, \"aHVudGVyMg==\", aHVudG…, a hunt".into());
        assert_eq!(masked, "(hidden), \"(hidden)\", (hidden)…, a hunt");
    }
}
