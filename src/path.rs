//! The one syntax for naming fields: `spec.operatorOverrides[].tolerations`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One step into a value or a schema.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// `name`, or `["a.b/c"]`.
    Key(String),
    /// `[]`: every list item.
    Items,
    /// `*`: every map value.
    Values,
    /// `[2]`: one list item.
    Index(usize),
    /// `[name=nova]`: the list items whose `key` is a scalar spelled `value`.
    Match { key: String, value: String },
}

impl Segment {
    pub fn key(key: impl Into<String>) -> Self {
        Self::Key(key.into())
    }

    pub fn as_key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            _ => None,
        }
    }

    /// Whether this step, read as a pattern, covers the step `other`.
    pub fn covers(&self, other: &Segment) -> bool {
        match (self, other) {
            (Self::Items, Self::Index(_) | Self::Match { .. }) | (Self::Values, Self::Key(_)) => {
                true
            }
            _ => self == other,
        }
    }

    /// Whether this step selects `item`, which stands at `index` in its list.
    pub fn selects_item(&self, index: usize, item: &Value) -> bool {
        match self {
            Self::Items => true,
            Self::Index(wanted) => *wanted == index,
            Self::Match { key, value } => match item.get(key) {
                Some(Value::String(text)) => text == value,
                Some(Value::Number(number)) => number.to_string() == *value,
                Some(Value::Bool(flag)) => flag.to_string() == *value,
                _ => false,
            },
            Self::Key(_) | Self::Values => false,
        }
    }
}

/// A path from an object's root. The root itself is written `.`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FieldPath(Vec<Segment>);

impl FieldPath {
    pub fn root() -> Self {
        Self::default()
    }

    /// Where decoding failed.
    pub fn of_error<E>(error: &serde_path_to_error::Error<E>) -> Self {
        use serde_path_to_error::Segment as Step;
        let steps = error.path().iter().filter_map(|step| match step {
            Step::Map { key } | Step::Enum { variant: key } => Some(Segment::key(key)),
            Step::Seq { index } => Some(Segment::Index(*index)),
            Step::Unknown => None,
        });
        steps.collect()
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, segment: Segment) {
        self.0.push(segment);
    }

    pub fn pop(&mut self) -> Option<Segment> {
        self.0.pop()
    }

    pub fn child(&self, segment: Segment) -> Self {
        self.0.iter().cloned().chain([segment]).collect()
    }

    pub fn key(&self, key: impl Into<String>) -> Self {
        self.child(Segment::key(key))
    }

    pub fn index(&self, index: usize) -> Self {
        self.child(Segment::Index(index))
    }

    pub fn join(&self, rest: &[Segment]) -> Self {
        self.0.iter().chain(rest).cloned().collect()
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, parent)| parent.into())
    }

    /// The root, and each path from there down to this one.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        (0..=self.0.len()).map(|length| self.0[..length].into())
    }

    /// The keys, if the path is one or more keys and nothing else.
    pub fn keys(&self) -> Option<Vec<&str>> {
        self.0.iter().map(Segment::as_key).collect::<Option<_>>().filter(|_| !self.is_root())
    }

    /// The last step, if it is a key.
    pub fn last_key(&self) -> Option<&str> {
        self.0.last()?.as_key()
    }

    pub fn starts_with(&self, prefix: &FieldPath) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// Whether `other` is at or below this path, with `[]` and `*` as wildcards.
    pub fn covers(&self, other: &FieldPath) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.covers(b))
    }

    /// Every value that the path selects, each with its exact path of keys and indices.
    pub fn select<'a>(&self, root: &'a Value) -> Vec<(FieldPath, &'a Value)> {
        let mut found = vec![(FieldPath::root(), root)];
        for segment in &self.0 {
            let mut next = Vec::new();
            for (path, value) in found {
                match (segment, value) {
                    (Segment::Key(key), Value::Object(map)) => {
                        next.extend(map.get(key).map(|child| (path.key(key), child)));
                    }
                    (Segment::Values, Value::Object(map)) => {
                        next.extend(map.iter().map(|(key, child)| (path.key(key), child)));
                    }
                    (_, Value::Array(items)) => next.extend(
                        (items.iter().enumerate())
                            .filter(|(index, item)| segment.selects_item(*index, item))
                            .map(|(index, item)| (path.child(Segment::Index(index)), item)),
                    ),
                    _ => {}
                }
            }
            found = next;
        }
        found
    }
}

impl FromIterator<Segment> for FieldPath {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl From<&[Segment]> for FieldPath {
    fn from(segments: &[Segment]) -> Self {
        Self(segments.to_vec())
    }
}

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
    use serde_json::json;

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

    #[test]
    fn selection_gives_exact_paths() {
        let value = json!({"l": [{"n": "a", "m": {"k": 1}}, {"n": "b", "m": {"k": 2}}]});
        let path: FieldPath = "l[n=b].m.*".parse().unwrap();
        assert_eq!(path.select(&value), [("l[1].m.k".parse().unwrap(), &json!(2))]);
    }
}
