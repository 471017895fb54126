//! A scalar's text, style and tag to its value.

use base64::Engine;
use granit_parser::Tag;
use serde_json::Value;

use crate::yaml::resolve::{Plain, resolve};
use crate::yaml::{ScalarStyle, number};

pub fn value(text: String, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    let wanted = tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default());
    let meaning = match wanted.as_deref() {
        None if matches!(style, ScalarStyle::Plain | ScalarStyle::Omitted) => resolve(&text),
        Some(wanted @ ("null" | "bool" | "int" | "float")) => match (wanted, resolve(&text)) {
            found @ (("null", Plain::Null)
            | ("bool", Plain::Bool(_))
            | ("int" | "float", Plain::Integer(_))
            | ("float", Plain::Float(_))) => found.1,
            _ => return Err(format!("`{text}` is not a valid !!{wanted}")),
        },
        Some("binary") => return binary(&text),
        _ => Plain::Text,
    };
    Ok(match meaning {
        Plain::Null => Value::Null,
        Plain::Bool(flag) => flag.into(),
        Plain::Integer(number) => number.into(),
        Plain::Float(float) => (number::from_float(float))
            .ok_or_else(|| format!("`{text}` is not a number that JSON can hold; quote it"))?
            .into(),
        Plain::Text => text.into(),
    })
}

fn binary(text: &str) -> Result<Value, String> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(text.replace(['\n', '\r'], ""));
    let bytes = bytes.map_err(|_| "this !!binary value is not valid base64")?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// A key as kubectl sends it.
pub fn key_name(key: Value) -> Result<String, &'static str> {
    match key {
        Value::String(text) => Ok(text),
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Number(number) => Ok(match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => number::shortest(float as f32),
            None => number.to_string(),
        }),
        Value::Null => Err("a key is null or missing; quote it"),
        _ => Err("a key is a list or a mapping, not text"),
    }
}
