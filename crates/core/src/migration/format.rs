//! The migration file, as types.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::target::{Names, Target};
use crate::apiserver::cel::Expression;
use crate::model::Schema;
use crate::path::FieldPath;

/// The version of the file's format that this release reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// A key that holds a question for a person, and a value that stands for the answer.
pub const UNDECIDED_KEY: &str = "undecided";
pub const UNDECIDED_VALUE: &str = "UNDECIDED";

/// A crdsmith migration. A file may hold several, as YAML documents.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MigrationFile {
    /// The version of this file's format.
    #[schemars(range(min = 1, max = 1))]
    pub version: u32,
    pub target: Target,
    /// Applied in order.
    pub steps: Vec<Step>,
    /// The schemas that old paths had, by path. The CRD keeps them while the migration is open.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Map<String, Value>>")]
    pub old_fields: BTreeMap<FieldPath, Schema>,
    /// Checked whenever the file is loaded.
    #[serde(default)]
    pub examples: Vec<Example>,
}

/// An object, whole or in part, and what the migration makes of it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub before: Value,
    pub after: Value,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Step {
    /// Move or rename a field. Creates parents, and removes those that it empties.
    Move {
        from: FieldPath,
        to: FieldPath,
        /// Leave an emptied parent in place, as `{}`.
        #[serde(default)]
        keep_parent: bool,
        /// Where `to` has a value already, keep that one and drop the one at `from`.
        #[serde(default)]
        keep_existing: bool,
    },
    /// Compute a new value from the old one, with CEL.
    Convert(Convert),
    /// Drop a field, or the list items that the path selects.
    Remove {
        /// One path, or a list of them.
        #[schemars(with = "Names")]
        path: FieldPath,
    },
    /// Set a field where it is absent.
    Default {
        path: FieldPath,
        value: Value,
        /// Also set it where its parent is absent.
        #[serde(default)]
        create_parents: bool,
    },
    /// Replace enum values.
    MapValues {
        path: FieldPath,
        /// Old values to new ones.
        #[schemars(with = "BTreeMap<String, Value>")]
        values: ValueMap,
        /// What every value becomes that `values` has neither as an old nor as a new one.
        otherwise: Option<Value>,
    },
    /// `x` becomes `[x]`. Lists stay.
    WrapList { path: FieldPath },
    /// `x` becomes an object with `x` under `key`. Objects stay.
    WrapObject {
        path: FieldPath,
        key: String,
        /// Further fields of the new object.
        #[serde(default)]
        with: Map<String, Value>,
    },
    /// A list of objects becomes a map from each one's `key` to its other fields.
    ListToMap { path: FieldPath, key: String },
    /// A map of objects becomes a list, each item with its name under `key`.
    MapToList { path: FieldPath, key: String },
    /// Add an item to a list, unless it is there.
    Ensure {
        path: FieldPath,
        item: Value,
        /// The keys on which an item must agree to count as this one. The default is all.
        #[serde(default, rename = "match")]
        match_keys: Names,
        #[serde(default)]
        at: End,
        /// Also add it where the list's parent is absent.
        #[serde(default)]
        create_parents: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Convert {
    pub from: FieldPath,
    /// The default is `from`.
    to: Option<FieldPath>,
    /// The new value. `self` is the old one, and `parent` the object that holds it.
    #[schemars(with = "String")]
    pub value: Expression,
    /// The old value, from the new one. Without it the step does not reverse.
    #[schemars(with = "Option<String>")]
    pub reverse: Option<Expression>,
    /// A value for which this is false stays as and where it is.
    #[schemars(with = "Option<String>")]
    pub when: Option<Expression>,
    /// Leave an emptied parent in place, as `{}`.
    #[serde(default)]
    pub keep_parent: bool,
    /// Where `to` has a value already, keep that one and drop the one at `from`.
    #[serde(default)]
    pub keep_existing: bool,
    /// Allow results that are rounded, or that `reverse` does not lead back from.
    #[serde(default)]
    pub lossy: bool,
    /// Whether the step can meet its own results, since no `apiVersion` tells old from new.
    #[serde(skip)]
    pub is_within_version: bool,
}

impl Convert {
    pub fn to(&self) -> &FieldPath {
        self.to.as_ref().unwrap_or(&self.from)
    }

    pub fn reads_parent(&self) -> bool {
        [&self.value].into_iter().chain(&self.when).any(|one| one.source().contains("parent"))
    }
}

/// Where in a list an item is added. The default is `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum End {
    Start,
    #[default]
    End,
}

/// The `values` of `mapValues`, in written order.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Map<String, Value>")]
pub struct ValueMap(pub Vec<Replacement>);

#[derive(Clone, Debug, PartialEq)]
pub struct Replacement {
    /// The key's text, whatever YAML makes of it.
    pub name: String,
    pub old: Value,
    pub new: Value,
}

impl From<Map<String, Value>> for ValueMap {
    fn from(map: Map<String, Value>) -> Self {
        let replacement =
            |(name, new): (String, _)| Replacement { old: name.as_str().into(), name, new };
        Self(map.into_iter().map(replacement).collect())
    }
}

impl Replacement {
    /// Keys are always text in JSON, so `1` and `"1"` both match either spelling.
    pub fn matches(&self, value: &Value) -> bool {
        match value {
            _ if self.old == *value => true,
            Value::String(text) => *text == self.name,
            Value::Bool(_) | Value::Number(_) => value.to_string().as_str() == self.name,
            _ => false,
        }
    }
}

impl ValueMap {
    /// What `value` becomes.
    pub fn forward(&self, value: &Value) -> Option<&Value> {
        self.0.iter().find(|one| one.matches(value)).map(|one| &one.new)
    }

    /// The first old value that becomes `value`.
    pub fn backward(&self, value: &Value) -> Option<&Value> {
        self.0.iter().find(|one| one.new == *value).map(|one| &one.old)
    }

    /// Whether `value` is an old value or a new one.
    pub fn lists(&self, value: &Value) -> bool {
        self.forward(value).or(self.backward(value)).is_some()
    }

    /// The replacements that change something.
    pub fn changes(&self) -> impl Iterator<Item = &Replacement> {
        self.0.iter().filter(|one| one.old != one.new)
    }
}
