//! The one syntax for naming fields: `spec.operatorOverrides[].tolerations`.

pub mod exact;
mod select;
mod syntax;

use serde::{Deserialize, Serialize};

pub use self::select::select;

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

    pub fn common_prefix_len(&self, other: &FieldPath) -> usize {
        common_prefix_len(&self.0, &other.0)
    }

    /// The path with `[]` in place of each single item.
    pub fn generalized(&self) -> Self {
        let general = |segment: &Segment| match segment {
            Segment::Index(_) | Segment::Match { .. } => Segment::Items,
            other => other.clone(),
        };
        self.0.iter().map(general).collect()
    }

    /// Whether `other` is at or below this path, with `[]` and `*` as wildcards.
    pub fn covers(&self, other: &FieldPath) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.covers(b))
    }
}

/// How many steps two paths share at their start.
pub fn common_prefix_len(a: &[Segment], b: &[Segment]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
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
