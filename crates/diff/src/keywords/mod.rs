//! The differences in one schema node's own keywords.

mod bounds;
mod cel_enum;
mod cel_outcome;
mod cel_rules;
mod choices;
mod enums;
mod integers;
mod junctors;
mod merging;
mod sizes;
mod strings;
mod term;
mod types;
mod values;

use std::borrow::Cow;

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::finding::{Level, Rule};
use crdsmith_core::model::{AdditionalProperties, Extra, Items, Schema, SchemaType};
use serde_json::Value;

pub use self::bounds::json_number;
pub use self::integers::{is_narrower, range as integer_range};
pub use self::types::retyped;
use super::change::{Change, Trigger, quote_difference, quote_text, unclassified_keys};
use super::part::{Part, allows_more};
use super::patterns::Finder;

/// A new constraint that the old ones already imply.
fn already_met(rule: &'static Rule, what: String) -> Change {
    Change::new(rule, what, "every valid object meets it already").level(Level::Info)
}

/// One node in both schemas.
pub struct Node<'a> {
    pub old: &'a Schema,
    pub new: &'a Schema,
    pub part: Part,
    /// Whether NEW requires the field.
    pub required: bool,
}

impl Node<'_> {
    fn search(&self) -> Trigger {
        Trigger::Search(choices::junctors_of(self.new).into())
    }
}

/// The changes of a node whose shape still takes the old values. Its children, its `required`
/// and its documentation are the caller's.
pub fn compare(node: &Node<'_>, finder: &mut Finder) -> Vec<Change> {
    let (old, new) = (junctors::simplified(node.old), junctors::simplified(node.new));
    let node = &Node { old: &old, new: &new, ..*node };
    let mut changes = Vec::new();
    changes.extend(values::nullable(node));
    changes.extend(values::default(node));
    changes.extend(enums::compare(node, finder));
    changes.extend(bounds::numbers(node));
    changes.extend(bounds::multiple(node));
    changes.extend(sizes::compare(node, finder));
    changes.extend(strings::pattern(node, finder));
    changes.extend(strings::format(node));
    changes.extend(merging::list(node));
    changes.extend(merging::map(node));
    changes.extend(types::unknown_fields(node));
    changes.extend(types::embedded_resource(node));
    changes.extend(junctors::compare(node));
    changes.extend(cel_rules::compare(node));
    let mut unclaimed_before = unclaimed(node.old);
    if types::keeps_values_whole(node) {
        unclaimed_before.remove("additionalProperties");
    }
    let leftovers = unclassified_keys(&unclaimed_before, &unclaimed(node.new));
    changes.extend(leftovers.into_iter().map(|change| change.if_witnessed(node.search())));
    changes
}

/// What no rule looks at. Every field is named, so that a new one in the model has to be placed.
fn unclaimed(schema: &Schema) -> Extra {
    #[rustfmt::skip]
    let Schema {
        schema_type, items, additional_properties, unique_items, preserve_unknown_fields, extra,
        format: _, title: _, description: _, nullable: _, default: _, example: _, external_docs: _,
        enum_values: _, minimum: _, maximum: _, exclusive_minimum: _, exclusive_maximum: _,
        multiple_of: _, min_length: _, max_length: _, pattern: _, min_items: _, max_items: _,
        properties: _, required: _, min_properties: _, max_properties: _, all_of: _, any_of: _,
        one_of: _, not: _, int_or_string: _, embedded_resource: _, list_type: _, list_map_keys: _,
        map_type: _, validations: _,
    } = schema;
    let mut keys = extra.clone();
    let mut add = |key: &str, value: Value| keys.insert(key.to_owned(), value);
    if let Some(SchemaType::Other(name)) = schema_type {
        add("type", name.as_str().into());
    }
    if let Some(Items::Tuple(tuple)) = items {
        add("items", serde_json::json!(tuple));
    }
    if let Some(AdditionalProperties::Allowed(allowed)) = additional_properties {
        add("additionalProperties", (*allowed).into());
    }
    if *unique_items {
        add("uniqueItems", true.into());
    }
    if *preserve_unknown_fields == Some(false) {
        add("x-kubernetes-preserve-unknown-fields", false.into());
    }
    keys
}

/// "key 2 added", "key 1 removed", or "key {verb} from 1 to 2".
fn value_change(key: &str, verb: &str, old: Option<String>, new: Option<String>) -> String {
    match (old, new) {
        (Some(old), Some(new)) => format!("{key} {verb} from {old} to {new}"),
        (None, Some(new)) => format!("{key} {new} added"),
        (old, None) => format!("{key} {} removed", old.unwrap_or_default()),
    }
}

/// Whether an object that OLD kept has no `key`, even after NEW's defaults.
fn is_never_set(old: &Schema, new: &Schema, key: &str) -> bool {
    let is_closed = old.is(SchemaType::Object)
        && !old.preserves_unknown_fields()
        && old.additional_properties.is_none();
    is_closed
        && !is_resource_key(key)
        && !old.properties.contains_key(key)
        && new.properties.get(key).is_some_and(|field| field.default.is_none())
        && new.default == old.default
}

/// `value_change` for users' texts, of which only the part that differs may fit.
fn text_change(key: &str, old: Option<&str>, new: Option<&str>) -> String {
    let (old, new) = match old.zip(new).map(|(old, new)| quote_difference(old, new)) {
        Some([old, new]) => (Some(old), Some(new)),
        None => (old.map(quote_text), new.map(quote_text)),
    };
    value_change(key, "changed", old, new)
}

/// The value in a form in which `1.0` equals `1`.
fn comparable(value: &Value) -> Cow<'_, Value> {
    match value.as_f64() {
        Some(number) if value.is_f64() => Cow::Owned(json_number(number)),
        _ => Cow::Borrowed(value),
    }
}
