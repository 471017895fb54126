//! What a field's name and schema say about it. `diff` detects moves by this, and `migrate plan`
//! proposes them, each with its own thresholds.

use std::collections::{BTreeSet, HashSet};

use crdsmith_core::model::Schema;
use heck::ToSnakeCase;

/// How likely it is that two unrelated fields share a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Frequency {
    Rare,
    Common,
    Everywhere,
}

impl Frequency {
    pub fn of(name: &str) -> Self {
        match name {
            "name" | "namespace" | "kind" | "type" | "key" | "value" | "id" | "enabled"
            | "apiVersion" => Self::Everywhere,
            "mode" | "path" | "url" | "host" | "port" | "version" | "message" | "reason"
            | "status" | "description" => Self::Common,
            _ => Self::Rare,
        }
    }
}

/// The words of a name, in lower case: `tls` and `cert` for `tlsCert`.
pub fn words(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').map(str::to_owned).collect()
}

/// The words of a field's description, without the field's own name.
pub fn description<'a>(schema: &'a Schema, name: &'a str) -> impl Iterator<Item = &'a str> {
    let text = schema.description.as_deref().unwrap_or_default();
    text.split(|c: char| !c.is_alphanumeric())
        .filter(move |word| !word.is_empty() && !word.eq_ignore_ascii_case(name))
}

/// A list's item, a map's value, or else the node itself.
pub fn element(schema: &Schema) -> &Schema {
    schema.item_schema().or(schema.value_schema()).unwrap_or(schema)
}

/// Whether both list the same values, and more than one.
pub fn have_same_enum(a: &Schema, b: &Schema) -> bool {
    let [a, b] = [a, b].map(|schema| schema.enum_values.iter().collect::<HashSet<_>>());
    a.len() > 1 && a == b
}

/// The share of their members that two sets have in common, from 0 to 1.
pub fn overlap<T: Ord>(a: &BTreeSet<T>, b: &BTreeSet<T>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}
