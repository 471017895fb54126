//! Values as messages name them.

use serde_json::Value;

const SHOWN_CHARACTERS: usize = 80;

/// The value as JSON, cut short if it is long.
pub fn shown(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// "the string "a"", "a list".
pub fn typed(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(_) => format!("the boolean {value}"),
        Value::Number(_) => format!("the number {value}"),
        Value::String(_) => format!("the string {}", shown(value)),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
    }
}

/// The next step for a value that should have been a string.
pub fn quoting_help(value: &Value) -> Option<String> {
    match value {
        Value::Bool(_) => {
            Some("quote it; kubectl reads y, n, yes, no, on and off as booleans".into())
        }
        Value::Number(_) => Some("quote it to make it a string".into()),
        _ => None,
    }
}

/// A quick stand-in for [`json_bytes`], which is no less than this and under 32 times as much.
pub fn least_json_bytes(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(least_json_bytes).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| key.len() + least_json_bytes(field)).sum()
        }
        _ => 0,
    }
}

/// The length of the JSON that Go writes, which spells `<`, `>` and `&` with six bytes each.
pub fn json_bytes(value: &(impl serde::Serialize + ?Sized)) -> usize {
    struct Counter(usize);
    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len()
                + 5 * bytes.iter().filter(|byte| matches!(byte, b'<' | b'>' | b'&')).count();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(0, |()| counter.0)
}
