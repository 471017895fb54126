//! The limits that one version has on a field, and a write in the other gets past.

use crdsmith_core::conversion::layout::{Field, Leg};
use crdsmith_core::conversion::place::Way;
use crdsmith_core::finding::Level;
use crdsmith_core::migration::{Effect, Step};
use crdsmith_core::model::{AdditionalProperties, CelRule, ListType, Schema, SchemaType};
use crdsmith_core::path::{FieldPath, Segment};

use crate::change::quote_text;
use crate::keywords::is_narrower;
use crate::shape::Shape;
use crate::tree;

pub const SAME_LIMITS: &str = "give the field the same limits in both versions, or add a step that \
                               makes each value fit";

/// The limits of `other` that `field` lacks, where no step changes its value.
pub fn gained(field: &Field<'_>, other: &Schema, way: &Way<'_>) -> Option<String> {
    let own = field.schema;
    let is_intact = field.trail.changed_by.iter().all(|step| match step.effect() {
        Effect::Moves { .. } | Effect::SetsField | Effect::AddsItem => true,
        Effect::Reshapes(_) => Shape::of(own) == Shape::of(other),
        // A value that is not listed stays as it is.
        Effect::Replaces(_) => {
            own.enum_values.is_empty() && matches!(step, Step::MapValues { otherwise: None, .. })
        }
        Effect::Computes(_) | Effect::Drops => false,
    });
    if !is_intact {
        return None;
    }
    if own.is(SchemaType::Integer) && other.is(SchemaType::Integer) && is_narrower(own, other) {
        return Some(format!("numbers that do not fit {}", other.format.as_ref()?));
    }
    let is_plain = own.validations.is_empty() && own.pattern.is_none();
    let mut wanted = limits_of(other);
    if gains_an_item(field) {
        // The samples show whether the item makes up the number.
        wanted.for_each_mut(&mut |node| node.min_items = None);
    }
    let changes = tree::compare(&limits_of(own), &wanted).into_iter();
    let changes = changes.filter(|it| it.level == Level::Error && (is_plain || !it.needs_witness));
    let mut all: Vec<_> = changes.map(|change| change.what).collect();
    all.extend(gained_keys(field, other, way));
    if all.is_empty() {
        let rule = gained_rule(own, other)?;
        all.push(format!("CEL rule {} added", quote_text(&rule.rule)));
    }
    Some(all.join(", "))
}

/// A limit on what the steps make of a list or an object, and what to do about it.
pub fn of_container(
    field: &Field<'_>,
    other: &Schema,
    leg: &Leg<'_>,
) -> Option<(String, &'static str)> {
    let own = field.schema;
    if let Some(least) = too_few_fields(field, other, &leg.way) {
        let help = match own.min_properties >= Some(least) {
            true => "the steps take fields out of it, so give neither version that limit",
            false => SAME_LIMITS,
        };
        return Some((format!("minProperties {least}"), help));
    }
    if let Some(most) = other.max_items.filter(|_| leg.is_forward && gains_an_item(field)) {
        let help = "`ensure` may add to a full list, so give neither version that limit";
        return Some((format!("maxItems {most}"), help));
    }
    if !matches!([own, other].map(Shape::of), [Shape::List, Shape::Map] | [Shape::Map, Shape::List])
    {
        return None;
    }
    let [own_most, most] = [own, other].map(|it| it.max_items.or(it.max_properties));
    let [own_least, least] = [own, other].map(|it| it.min_items.or(it.min_properties).unwrap_or(0));
    if own_least < least || most.is_some_and(|most| own_most.is_none_or(|own| own > most)) {
        return Some(("the number of items".into(), SAME_LIMITS));
    }
    let key = field.trail.changed_by.iter().find_map(|step| step.item_key())?;
    let name = other.item_schema()?.properties.get(key)?;
    let any = Schema::of_type(SchemaType::String);
    let changes = tree::compare(&limits_of(&any), &limits_of(name));
    let is_limited =
        !name.validations.is_empty() || changes.iter().any(|it| it.level == Level::Error);
    let help =
        "a map's keys take no limits, so take them off that field, or give both versions the list";
    is_limited.then(|| (format!("the limits of each item's `{key}`"), help))
}

fn gains_an_item(field: &Field<'_>) -> bool {
    let adds = field.trail.changed_by.iter().any(|step| step.effect() == Effect::AddsItem);
    adds && field.schema.is(SchemaType::Array)
}

/// The `minProperties` of `other`, if the fields that stay in the object may be fewer.
fn too_few_fields(field: &Field<'_>, other: &Schema, way: &Way<'_>) -> Option<i64> {
    let (own, place) = (field.schema, field.trail.to.as_ref()?);
    let least = other.min_properties.filter(|_| !field.trail.is_computed())?;
    let stays = |key: &&String| {
        let to = way.follow(&field.path.key(*key)).to;
        let next = to.as_ref().and_then(|to| to.segments().strip_prefix(place.segments())?.first());
        next.is_some_and(|next| other.child(next).is_some())
    };
    let by_count = own.min_properties.filter(|_| own.properties.keys().all(|key| stays(&key)));
    let is_set =
        |key: &&String| own.requires(key) || own.properties[key.as_str()].default.is_some();
    let by_name = own.properties.keys().filter(is_set).filter(stays).count();
    let by_default = other.properties.values().filter(|node| node.default.is_some()).count();
    let sure = by_count.unwrap_or(0).max(by_name.max(by_default) as i64);
    (own.is(SchemaType::Object) && sure < least).then_some(least)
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

/// The rules of a node that has fields or items are conditions, and are compared as such.
fn gained_rule<'a>(own: &Schema, other: &'a Schema) -> Option<&'a CelRule> {
    let text = |rule: &CelRule| rule.rule.split_whitespace().collect::<String>();
    let is_transition = |rule: &CelRule| rule.rule.contains("oldSelf");
    let is_leaf = other.children().next().is_none();
    other.validations.iter().filter(|_| is_leaf).find(|rule| {
        // The samples have an enum's values, and the layout reports a lone `oldSelf` rule.
        let is_judged = match is_transition(rule) {
            true => !own.validations.iter().any(is_transition),
            false => !own.enum_values.is_empty(),
        };
        !is_judged && !own.validations.iter().any(|it| text(it) == text(rule))
    })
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
