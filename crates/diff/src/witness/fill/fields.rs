//! Shares an object's fields out among as few valid objects as its rules allow.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::model::{Schema, SchemaType};
use crdsmith_core::path::{Segment, exact};
use serde_json::{Map, Value};

use super::{Accepts, Filler, Samples, hints_of};
use crate::witness::object::select_union_member;

/// Stands for the keys that an object with `x-kubernetes-preserve-unknown-fields` may have.
const UNLISTED_KEY: &str = "unlisted";

/// How often one object's refused values are cut in two. Each half starts a new search.
const MOST_CUTS: usize = 40;

/// An object's schema, and the values found for its fields.
struct Node<'a> {
    schema: &'a Schema,
    accepts: Accepts<'a>,
    fields: BTreeMap<&'a str, Samples>,
    /// The fields that a rule mentions. No other can make the object invalid.
    ruled: BTreeSet<&'a str>,
    required: Map<String, Value>,
}

impl Filler {
    pub(super) fn objects(&mut self, schema: &Schema, accepts: Accepts<'_>) -> Samples {
        let node = self.node(schema, accepts);
        let values = node
            .fields
            .iter()
            .flat_map(|(key, samples)| samples.full.iter().map(move |value| (*key, value.clone())));
        let mut pending: VecDeque<_> = values.collect();
        pending.make_contiguous().sort_by_key(|(key, _)| !node.ruled.contains(key));

        let (mut full, mut cuts_left) = (Vec::new(), MOST_CUTS);
        while let Some((key, value)) = pending.pop_front() {
            if let Some(mut object) = self.with_field(&node, key, &value) {
                let mut taken = BTreeSet::from([key]);
                pending.retain(|(key, value)| {
                    let is_added = !taken.contains(key) && node.add(&mut object, key, value);
                    taken.extend(is_added.then_some(*key));
                    !is_added
                });
                full.push(object);
            } else if cuts_left > 0
                && let Some(halves) = schema.properties.get(key).and_then(|it| halves(&value, it))
            {
                // A rule here may be about two fields further down.
                cuts_left -= 1;
                halves.into_iter().for_each(|half| pending.push_front((key, half)));
            }
        }
        let least = Some(node.required.clone().into()).filter(accepts).or_else(|| {
            self.search(schema, accepts, |sampler, variation| sampler.value(schema, variation))
        });
        Samples { least, full }
    }

    fn node<'a>(&mut self, schema: &'a Schema, accepts: Accepts<'a>) -> Node<'a> {
        let mut fields: BTreeMap<_, _> = (schema.properties.iter())
            .map(|(key, field)| (key.as_str(), self.samples(field)))
            .collect();
        if schema.preserves_unknown_fields() {
            let text = Schema::of_type(SchemaType::String);
            fields.entry(UNLISTED_KEY).or_insert_with(|| self.samples(&text));
        }
        let hints = hints_of(schema);
        let is_ruled = |key: &&str| {
            hints.names(key)
                || schema.max_properties.is_some()
                || (schema.embedded_resource && is_resource_key(key))
        };
        let ruled = fields.keys().copied().filter(is_ruled).collect();
        let least = |key: &String| Some((key.clone(), fields.get(key.as_str())?.least.clone()?));
        let mut required: Map<_, _> = schema.required.iter().filter_map(least).collect();
        if schema.embedded_resource {
            for (key, any) in [("apiVersion", "v1"), ("kind", "Example")] {
                let listed = schema.properties.get(key).and_then(|it| it.enum_values.first());
                required.insert(key.into(), listed.cloned().unwrap_or(any.into()));
                fields.remove(key);
            }
        }
        Node { schema, accepts, fields, ruled, required }
    }

    /// A valid object that has this field, and whatever the rules then ask for.
    fn with_field(&mut self, node: &Node<'_>, key: &str, value: &Value) -> Option<Value> {
        let mut plain = node.required.clone();
        plain.insert(key.into(), value.clone());
        if node.ruled.contains(key) {
            select_union_member(node.schema, key, &mut plain);
        }
        let others = node.fields.iter().filter(|(it, _)| **it != key && node.ruled.contains(*it));
        let with_one_more = others.flat_map(|(other, samples)| {
            samples.full.iter().map(|value| {
                let mut object = plain.clone();
                object.insert((*other).into(), value.clone());
                object
            })
        });
        let mut candidates = [plain.clone()].into_iter().chain(with_one_more).map(Value::from);
        candidates.find(node.accepts).or_else(|| {
            self.search(node.schema, node.accepts, |sampler, variation| {
                // A rule may want a certain scalar, such as a number above that of another field.
                let is_scalar = !value.is_object() && !value.is_array();
                let value = match node.schema.properties.get(key) {
                    Some(field) if is_scalar && sampler.attempt % 2 == 1 => {
                        sampler.value(field, variation)?
                    }
                    _ => value.clone(),
                };
                let mut object = Map::from_iter([(key.to_owned(), value)]);
                let schema = sampler.decided(node.schema, Some(key));
                sampler.fill(&mut object, &schema, variation, 0, None)?;
                Some(object.into())
            })
        })
    }
}

impl Node<'_> {
    /// Sets a field, unless that makes the object invalid.
    fn add(&self, object: &mut Value, key: &str, value: &Value) -> bool {
        let before = self.ruled.contains(key).then(|| object.clone());
        object[key] = value.clone();
        let Some(before) = before.filter(|_| !(self.accepts)(object)) else { return true };
        *object = before;
        false
    }
}

/// Two values that share out the optional fields of `value`, or of one value below it.
fn halves(value: &Value, schema: &Schema) -> Option<[Value; 2]> {
    let keys = value.as_object().into_iter().flat_map(|fields| fields.keys());
    let optional: Vec<_> = keys.filter(|key| !schema.requires(key)).collect();
    if optional.len() > 1 {
        let without = |keys: &[&String]| {
            let fields = value.as_object().into_iter().flatten();
            let kept = fields.filter(|(key, _)| !keys.contains(key));
            kept.map(|(key, value)| (key, value.clone())).collect()
        };
        let (first, second) = optional.split_at(optional.len() / 2);
        return Some([without(second), without(first)]);
    }
    let children = [Segment::Values, Segment::Index(0)].map(|step| step.select(value));
    children.into_iter().flatten().find_map(|(step, child)| {
        let replaced = |half| {
            let mut whole = value.clone();
            *exact::get_mut(&mut whole, std::slice::from_ref(&step))? = half;
            Some(whole)
        };
        let [first, second] = halves(child, schema.child(&step)?)?;
        Some([replaced(first)?, replaced(second)?])
    })
}
