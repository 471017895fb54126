//! Paths to text and back.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use super::{FieldPath, Segment};

fn is_bare_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '$' | '@' | '+')
}

fn is_bare_key(key: &str) -> bool {
    !key.is_empty() && key.chars().all(is_bare_char)
}

fn quoted_unless(bare: bool, text: &str) -> Cow<'_, str> {
    if bare { text.into() } else { Value::from(text).to_string().into() }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() {
            return f.write_str(".");
        }
        for (position, segment) in self.0.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            match segment {
                Segment::Key(key) if is_bare_key(key) => write!(f, "{dot}{key}")?,
                Segment::Key(key) => write!(f, "[{}]", quoted_unless(false, key))?,
                Segment::Values => write!(f, "{dot}*")?,
                Segment::Items => f.write_str("[]")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Match { key, value } => {
                    let bare_value = !value.is_empty() && !value.contains([']', '"']);
                    let key = quoted_unless(is_bare_key(key), key);
                    write!(f, "[{key}={}]", quoted_unless(bare_value, value))?;
                }
            }
        }
        Ok(())
    }
}

impl FromStr for FieldPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut rest = text.strip_prefix('.').unwrap_or(text);
        let mut path = FieldPath::root();
        if text.is_empty() {
            return Err("the path is empty; write one like `spec.items[].name`".into());
        }
        while !rest.is_empty() {
            let (segment, after) = parse_segment(rest, path.is_root()).ok_or_else(|| {
                format!(
                    "`{text}` is not a field path from `{rest}` on; write one like \
                     `spec.items[].name`, with `*` for map values and `[\"a.b/c\"]` for odd keys"
                )
            })?;
            path.push(segment);
            rest = after;
        }
        Ok(path)
    }
}

fn parse_segment(text: &str, first: bool) -> Option<(Segment, &str)> {
    if let Some(inside) = text.strip_prefix('[').or_else(|| text.strip_prefix(".[")) {
        let (segment, rest) = parse_bracketed(inside)?;
        return Some((segment, rest.strip_prefix(']')?));
    }
    let text = if first { text } else { text.strip_prefix('.')? };
    if let Some(rest) = text.strip_prefix('*') {
        return Some((Segment::Values, rest));
    }
    let (key, rest) = take_while(text, |c| is_bare_char(c) || matches!(c, '/' | ':'))?;
    Some((Segment::Key(key), rest))
}

fn parse_bracketed(text: &str) -> Option<(Segment, &str)> {
    if text.starts_with(']') {
        return Some((Segment::Items, text));
    }
    let (key, rest) = take_quoted(text).or_else(|| take_while(text, is_bare_char))?;
    if let Some(rest) = rest.strip_prefix('=') {
        let (value, rest) =
            take_quoted(rest).or_else(|| take_while(rest, |c| !matches!(c, ']' | '"')))?;
        Some((Segment::Match { key, value }, rest))
    } else if text.starts_with('"') {
        Some((Segment::Key(key), rest))
    } else {
        Some((Segment::Index(key.parse().ok()?), rest))
    }
}

fn take_while(text: &str, keep: impl Fn(char) -> bool) -> Option<(String, &str)> {
    let end = text.find(|c| !keep(c)).unwrap_or(text.len());
    (end > 0).then(|| (text[..end].to_owned(), &text[end..]))
}

fn take_quoted(text: &str) -> Option<(String, &str)> {
    if !text.starts_with('"') {
        return None;
    }
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let string = strings.next()?.ok()?;
    Some((string, &text[strings.byte_offset()..]))
}

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<FieldPath> for String {
    fn from(path: FieldPath) -> Self {
        path.to_string()
    }
}

impl schemars::JsonSchema for FieldPath {
    fn schema_name() -> Cow<'static, str> {
        "FieldPath".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": "string",
            "description": "A field path, such as `spec.operatorOverrides[].tolerations`.",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_reads_and_prints_alike() {
        for text in [
            ".",
            "spec.operatorOverrides[].tolerations",
            "spec.pools.*.size",
            r#"metadata.annotations["a.b/c"]"#,
            "spec.items[2][name=nova].x",
            r#"[""]["a\"b"]["k.k"="a]b"]"#,
        ] {
            assert_eq!(text.parse::<FieldPath>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["", "a..b", "a.", "a[", "a[x]", "a[]b", "a[=1]", "a b", "a[\"x]"] {
            assert!(text.parse::<FieldPath>().is_err(), "{text}");
        }
    }
}
