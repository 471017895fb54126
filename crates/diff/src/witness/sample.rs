//! A small value that a schema node is likely to accept.

use std::borrow::Cow;

use crdsmith_core::model::{Schema, SchemaType};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::hints::Hints;
use crate::patterns::Finder;
use crate::shape::{Shape, size};

/// How far a value departs from the least one.
#[derive(Clone, Debug, Default)]
pub struct Variation {
    /// The chance of each departure: a field that a rule names, another enum value, more items.
    pub chance: f64,
    /// For how many more levels fields that no rule names may appear too.
    pub free_levels: u8,
    /// Tells apart the items of one list, which may have to be unique.
    pub variant: usize,
    pub hints: Hints,
}

impl Variation {
    pub fn variant(&self, variant: usize) -> Self {
        Self { variant, ..self.clone() }
    }
}

pub struct Sampler<'a> {
    pub finder: &'a mut Finder,
    pub random: Rng,
    /// The first attempt leaves nothing to chance.
    pub attempt: u64,
    /// The chance of a departure below nodes that have rules of their own to meet.
    chance_under_rules: f64,
    values_left: &'a mut usize,
}

impl<'a> Sampler<'a> {
    pub fn new(finder: &'a mut Finder, values_left: &'a mut usize, attempt: u64) -> Self {
        let chance_under_rules = [0.0, 0.0, 0.2, 0.5][attempt as usize % 4];
        Self { finder, random: Rng::with_seed(attempt), attempt, chance_under_rules, values_left }
    }

    pub fn varies(&mut self, variation: &Variation) -> bool {
        variation.chance > 0.0 && self.random.f64() < variation.chance
    }

    pub fn pick<'v, T>(&mut self, choices: &'v [T]) -> Option<&'v T> {
        choices.get(self.random.usize(..choices.len().max(1)))
    }

    /// The variation inside a node, which has to meet the node's rules.
    pub fn inside<'m>(&self, schema: &Schema, variation: &'m Variation) -> Cow<'m, Variation> {
        if self.chance_under_rules == 0.0 || (schema.validations.is_empty() && schema.not.is_none())
        {
            return Cow::Borrowed(variation);
        }
        let mut inner = Variation {
            chance: variation.chance.max(self.chance_under_rules),
            ..variation.clone()
        };
        schema.validations.iter().for_each(|rule| inner.hints.add_rule(&rule.rule));
        Cow::Owned(inner)
    }

    /// The node with one branch of each junctor merged in, if possible one that requires `key`.
    pub fn decided<'s>(&mut self, schema: &'s Schema, key: Option<&str>) -> Cow<'s, Schema> {
        let mut chosen: Vec<_> = schema.all_of.iter().collect();
        for branches in [&schema.any_of, &schema.one_of] {
            let fitting =
                branches.iter().find(|branch| key.is_some_and(|key| branch.requires(key)));
            chosen.extend(if self.attempt == 0 {
                fitting.or(branches.first())
            } else {
                self.pick(branches)
            });
        }
        let mut merged = Cow::Borrowed(schema);
        for branch in chosen {
            merge(merged.to_mut(), &self.decided(branch, key));
        }
        merged
    }

    pub fn value(&mut self, schema: &Schema, variation: &Variation) -> Option<Value> {
        *self.values_left = self.values_left.checked_sub(1)?;
        let (schema, variation) = (&*self.decided(schema, None), &*self.inside(schema, variation));
        let listed: Vec<_> = schema.enum_values.iter().filter(|value| !value.is_null()).collect();
        if !listed.is_empty() {
            let at = if self.varies(variation) { self.random.usize(..) } else { variation.variant };
            return Some(listed[at % listed.len()].clone());
        }
        match Shape::of(schema) {
            Shape::Object | Shape::Map => {
                let more = if self.varies(variation) { self.count(variation) } else { 0 };
                let least = if schema.value_schema().is_some() { more } else { 0 };
                self.object(schema, variation, least).map(Value::Object)
            }
            Shape::List => {
                let more = if self.varies(variation) || variation.free_levels > 0 {
                    self.count(variation)
                } else {
                    0
                };
                let most = schema.max_items.map_or(usize::MAX, size);
                self.list(schema, variation, more.min(most)).map(Value::Array)
            }
            Shape::Any if self.varies(variation) => self
                .pick(&[json!("a"), json!(1), json!(true), json!(["a"]), json!({"a": "a"})])
                .cloned(),
            Shape::Any => self.object(schema, variation, 0).map(Value::Object),
            scalar => self.scalar(scalar, schema, variation),
        }
    }

    /// A few, or just over a number that a rule mentions.
    fn count(&mut self, variation: &Variation) -> usize {
        match self.pick(&variation.hints.numbers) {
            Some(number) if *number <= 100.0 && self.random.u8(..4) == 0 => *number as usize + 1,
            _ => self.random.usize(1..3),
        }
    }

    /// A list of at least `least` items.
    pub fn list(
        &mut self,
        schema: &Schema,
        variation: &Variation,
        least: usize,
    ) -> Option<Vec<Value>> {
        let item = keyed_item(schema, &schema.list_map_keys);
        let may_repeat = self.varies(variation) && self.random.bool();
        let variants = (0..least.max(schema.min_items.map_or(0, size)))
            .map(|at| if may_repeat { 0 } else { at });
        variants.map(|at| self.value(&item, &variation.variant(variation.variant + at))).collect()
    }

    /// An object of at least `least` keys.
    pub fn object(
        &mut self,
        schema: &Schema,
        variation: &Variation,
        least: usize,
    ) -> Option<Map<String, Value>> {
        let mut object = Map::new();
        self.fill(&mut object, schema, variation, least, None)?;
        Some(object)
    }

    /// Adds what `object` lacks to be valid and to have `least` keys, but never `left_out`.
    pub fn fill(
        &mut self,
        object: &mut Map<String, Value>,
        schema: &Schema,
        variation: &Variation,
        least: usize,
        left_out: Option<&str>,
    ) -> Option<()> {
        let free_levels = variation.free_levels.saturating_sub(1);
        let inner = Variation { free_levels, ..variation.clone() };
        let lacks =
            |object: &Map<_, _>, key: &str| !object.contains_key(key) && left_out != Some(key);
        for (key, value) in [("apiVersion", "v1"), ("kind", "Example")] {
            if schema.embedded_resource && lacks(object, key) {
                object.insert(key.into(), value.into());
            }
        }
        let anything = Schema::of_type(SchemaType::String);
        let unnamed = schema.value_schema().unwrap_or(&anything);
        for key in &schema.required {
            if lacks(object, key) {
                let field = schema.properties.get(key).unwrap_or(unnamed);
                object.insert(key.clone(), self.value(field, &inner)?);
            }
        }
        let most = schema.max_properties.map_or(usize::MAX, size);
        for (key, field) in schema.properties.iter().filter(|_| variation.chance > 0.0) {
            let is_wanted =
                variation.hints.names(key) || (variation.free_levels > 0 && self.random.bool());
            if is_wanted && object.len() < most && lacks(object, key) && self.varies(variation) {
                object.insert(key.clone(), self.value(field, &inner)?);
            }
        }
        let least = least.max(schema.min_properties.map_or(0, size));
        let mut named = schema.properties.iter().map(|(key, field)| (key.clone(), field));
        for number in 0..least.saturating_add(schema.properties.len() + 1) {
            if object.len() >= least {
                break;
            }
            let (key, field) =
                named.next().unwrap_or_else(|| (self.map_key(variation, number), unnamed));
            if lacks(object, &key) {
                object.insert(key, self.value(field, &inner)?);
            }
        }
        Some(())
    }

    pub fn map_key(&mut self, variation: &Variation, number: usize) -> String {
        let hinted = self.pick(&variation.hints.strings).filter(|_| self.varies(variation));
        hinted.cloned().unwrap_or_else(|| format!("key{}", number + 1))
    }
}

/// A list's item schema, made to require those of `keys` that it has.
pub fn keyed_item<'s>(list: &'s Schema, keys: &[String]) -> Cow<'s, Schema> {
    let mut item = list.item_schema().map_or_else(Cow::default, Cow::Borrowed);
    for key in keys {
        if item.properties.contains_key(key) && !item.requires(key) {
            item.to_mut().required.push(key.clone());
        }
    }
    item
}

fn merge(node: &mut Schema, branch: &Schema) {
    node.required.extend(branch.required.iter().cloned());
    if !branch.enum_values.is_empty() {
        node.enum_values.clone_from(&branch.enum_values);
    }
    node.pattern = branch.pattern.clone().or(node.pattern.take());
    node.format = branch.format.clone().or(node.format.take());
    node.minimum = branch.minimum.clone().or(node.minimum.take());
    node.maximum = branch.maximum.clone().or(node.maximum.take());
    node.min_length = node.min_length.max(branch.min_length);
    node.min_items = node.min_items.max(branch.min_items);
    node.min_properties = node.min_properties.max(branch.min_properties);
    for (segment, inner) in branch.children() {
        if let Some(child) = node.child_mut(&segment) {
            merge(child, inner);
        }
    }
}
