//! The limits that one version has on a field, and a write in the other gets past.

use crdsmith_core::apiserver::cel::escape;
use crdsmith_core::conversion::layout::Field;
use crdsmith_core::conversion::place::Way;
use crdsmith_core::finding::Level;
use crdsmith_core::migration::Effect;
use crdsmith_core::model::{AdditionalProperties, CelRule, ListType, Schema, SchemaType};
use crdsmith_core::path::{FieldPath, Segment, exact};
use serde_json::{Number, Value};

use crate::change::quote_text;
use crate::keywords::{is_narrower, json_number};
use crate::shape::Shape;
use crate::tree;

/// Stands in for the maximum of a number that has none.
const LARGE: f64 = 1e6;

/// A limit of `other` that `field` lacks. Most changed values are left to the sample objects.
pub fn gained(field: &Field<'_>, other: &Schema, way: &Way<'_>) -> Option<String> {
    let own = field.schema;
    if field.trail.is_computed() {
        return is_parsed_into_bounds(own, other)
            .then(|| "any string, which a `convert` makes a number with limits".to_owned());
    }
    let is_intact = field.trail.changed_by.iter().all(|step| match step.effect() {
        Effect::Moves { .. } | Effect::SetsField => true,
        Effect::AddsItem => !own.is(SchemaType::Array),
        Effect::Reshapes(_) => Shape::of(own) == Shape::of(other),
        Effect::Computes(_) | Effect::Drops | Effect::Replaces(_) => false,
    });
    if !is_intact {
        return None;
    }
    if own.is(SchemaType::Integer) && other.is(SchemaType::Integer) && is_narrower(own, other) {
        return Some(format!("numbers that do not fit {}", other.format.as_ref()?));
    }
    let is_plain = own.validations.is_empty() && own.pattern.is_none();
    let mut changes = tree::compare(&limits_of(own), &limits_of(other)).into_iter();
    let change = changes.find(|it| it.level == Level::Error && (is_plain || !it.needs_witness));
    change.map(|change| change.what).or_else(|| gained_keys(field, other, way)).or_else(|| {
        let rule = gained_rule(field, other, way)?;
        Some(format!("CEL rule {} added", quote_text(&rule.rule)))
    })
}

/// Items are unique in `other` if each of the list's own keys is a key there too.
fn gained_keys(field: &Field<'_>, other: &Schema, way: &Way<'_>) -> Option<String> {
    let (own, keys) = (field.schema, &other.list_map_keys);
    let stays_a_key = |key: &String| {
        let place = way.follow(&field.path.child(Segment::Items).key(key)).to;
        place.is_some_and(|place| keys.iter().any(|it| place.last_key() == Some(it.as_str())))
    };
    let is_unique = own.is_map_list() && own.list_map_keys.iter().all(stays_a_key);
    let may_repeat = own.is(SchemaType::Array) && own.max_items.is_none_or(|most| most > 1);
    (other.is_map_list() && may_repeat && !is_unique)
        .then(|| format!("two items with the same map key ({})", keys.join(", ")))
}

/// A rule that reads a field which differs between the versions is left to the sample objects.
fn gained_rule<'a>(field: &Field<'_>, other: &'a Schema, way: &Way<'_>) -> Option<&'a CelRule> {
    let own = field.schema;
    let text = |rule: &CelRule| rule.rule.split_whitespace().collect::<String>();
    let is_transition = |rule: &CelRule| rule.rule.contains("oldSelf");
    let reads_a_difference = |rule: &CelRule| {
        let words: Vec<_> = rule.rule.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let mut found = false;
        other.walk(&mut |below, node| {
            let name = below.last_key().and_then(escape);
            if name.is_some_and(|name| words.contains(&&*name)) {
                let trail = way.follow(&field.path.join(below.segments()));
                found |= !trail.changed_by.is_empty()
                    || own.at(below).is_none_or(|it| it.default != node.default);
            }
        });
        found
    };
    other.validations.iter().find(|rule| {
        // The samples have an enum's values, and the layout reports a lone `oldSelf` rule.
        let is_judged = match is_transition(rule) {
            true => !own.validations.iter().any(is_transition),
            false => !own.enum_values.is_empty(),
        };
        !is_judged
            && !own.validations.iter().any(|it| text(it) == text(rule))
            && !reads_a_difference(rule)
    })
}

/// No sample stands for a string whose schema says nothing of its form.
fn is_parsed_into_bounds(own: &Schema, other: &Schema) -> bool {
    let is_open = own.pattern.is_none() && own.enum_values.is_empty() && own.validations.is_empty();
    let is_bounded = other.minimum.is_some()
        || other.maximum.is_some()
        || other.multiple_of.is_some()
        || !other.enum_values.is_empty();
    Shape::of(own).may_be(Shape::String)
        && is_open
        && matches!(Shape::of(other), Shape::Integer | Shape::Number)
        && is_bounded
}

/// A root schema with one field, which has what `node` asks of its own value and no more.
fn limits_of(node: &Schema) -> Schema {
    let own = Schema {
        schema_type: node.schema_type.clone(),
        min_items: node.min_items,
        max_items: node.max_items,
        max_properties: node.max_properties,
        additional_properties: node
            .value_schema()
            .map(|_| AdditionalProperties::Schema(Box::default())),
        // Map keys are compared on their own, since a step may rename them.
        list_type: node.list_type.clone().filter(|it| *it == ListType::Set),
        ..Schema::default()
    };
    let own = if node.children().next().is_some() { own } else { node.clone() };
    let mut root = Schema::of_type(SchemaType::Object);
    root.properties.insert("value".into(), Schema { default: None, ..own });
    root
}

/// What the server asks of the label or annotation at `place`.
pub fn of_metadata(place: &FieldPath, is_computed: bool) -> Option<Schema> {
    let text = Schema::of_type(SchemaType::String);
    let [top, part, _] = place.segments() else { return None };
    match (top.as_key()?, part.as_key()?) {
        // A label's form says nothing about what a `convert` makes of it.
        ("metadata", "labels") if !is_computed => {
            let pattern = Some("^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$".to_owned());
            Some(Schema { max_length: Some(63), pattern, ..text })
        }
        ("metadata", "labels" | "annotations") => Some(text),
        _ => None,
    }
}

/// Objects that have a number which a `convert` reads at each end of its range.
pub fn extremes(field: &Field<'_>, objects: &[Value]) -> Vec<Value> {
    let Field { path, schema, trail, .. } = field;
    if !trail.is_computed() || !(schema.is(SchemaType::Integer) || schema.is(SchemaType::Number)) {
        return Vec::new();
    }
    let end = |limit: &Option<Number>, inward: f64| Some(limit.as_ref()?.as_f64()? + inward);
    let least = end(&schema.minimum, f64::from(u8::from(schema.exclusive_minimum)));
    let greatest = end(&schema.maximum, -f64::from(u8::from(schema.exclusive_maximum)));
    let with = |number: f64| {
        objects.iter().find_map(|object| {
            let (at, _) = path.select(object).into_iter().next()?;
            let mut object = object.clone();
            *exact::get_mut(&mut object, at.segments())? = json_number(number);
            Some(object)
        })
    };
    least.into_iter().chain([greatest.unwrap_or(LARGE)]).filter_map(with).collect()
}
