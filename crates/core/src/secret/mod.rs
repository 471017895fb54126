//! Keeps the values of Secrets out of messages, logs and reports.

mod text;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

pub use self::text::{hidden_spans, mask_part, mask_text};
use crate::wording::{count, cut};

pub const HIDDEN: &str = "(hidden)";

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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_message_loses_a_value_in_each_spelling() {
        let object = json!({"spec": {"kind": "Secret", "data": {"a": "aHVudGVyMg=="}}});
        let masked = mask_message(&object, "hunter2, \"aHVudGVyMg==\", aHVudG…, a hunt".into());
        assert_eq!(masked, "(hidden), \"(hidden)\", (hidden)…, a hunt");
    }
}
