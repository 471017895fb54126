//! A whole object built around one path, with a change's trigger at its end.

use crdsmith_core::model::{Crd, Schema, SchemaType, Version};
use crdsmith_core::path::{FieldPath, Segment};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::sample::{Sampler, Variation, keyed_item};
use crate::change::Trigger;
use crate::patterns::{Search, Wanted};
use crate::shape::Shape;

/// What goes at the end of the path.
struct Leaf<'a> {
    trigger: &'a Trigger,
    variant: usize,
    is_root: bool,
}

impl Sampler<'_> {
    /// Two calls that differ only in `variant` give objects that differ only at `path`.
    pub fn whole_object(
        &mut self,
        crd: &Crd,
        version: &Version,
        path: &FieldPath,
        trigger: &Trigger,
        variant: usize,
    ) -> Option<Value> {
        let root = version.root()?;
        let mut object = self.along(
            root,
            path.segments(),
            &Leaf { trigger, variant, is_root: path.is_root() },
            &Variation::default(),
        )?;
        let fields = object.as_object_mut()?;
        fields.insert("apiVersion".into(), format!("{}/{}", crd.spec.group, version.name).into());
        fields.insert("kind".into(), crd.spec.names.kind.as_str().into());
        let metadata = fields.entry("metadata").or_insert(json!({})).as_object_mut()?;
        if !metadata.contains_key("name") {
            let mut variation = self.inside(root, &Variation::default()).into_owned();
            if let (Trigger::Rule(rule), true) = (trigger, path.is_root() && self.attempt % 2 == 1)
            {
                variation.chance = 0.5;
                variation.hints.add_rule(&rule.rule);
            }
            let any_name = Schema::of_type(SchemaType::String);
            let name = root.at(&FieldPath::root().key("metadata").key("name")).unwrap_or(&any_name);
            metadata.insert("name".into(), self.value(name, &variation)?);
        }
        Some(object)
    }

    fn along(
        &mut self,
        schema: &Schema,
        path: &[Segment],
        leaf: &Leaf<'_>,
        variation: &Variation,
    ) -> Option<Value> {
        let Some((step, rest)) = path.split_first() else {
            // What is built after the leaf has to be the same for every variant of it.
            let own = Rng::with_seed(self.random.u64(..).wrapping_add(leaf.variant as u64));
            let outer = std::mem::replace(&mut self.random, own);
            let value = self.leaf(schema, leaf, variation);
            self.random = outer;
            return value;
        };
        let is_left_out = rest.is_empty() && *leaf.trigger == Trigger::Absent;
        let named = match step {
            Segment::Key(key) if !is_left_out => Some(key.as_str()),
            _ => None,
        };
        let (schema, variation) = (&*self.decided(schema, named), &*self.inside(schema, variation));
        // Rules further up are mostly about nearby fields, so vary less further down.
        let below = Variation { chance: variation.chance / 2.0, ..variation.clone() };
        let unnamed =
            Schema::of_type(if rest.is_empty() { SchemaType::String } else { SchemaType::Object });
        let child = schema.child(step).unwrap_or(&unnamed);
        if *step == Segment::Items {
            let mut items = self.list(schema, variation, 1)?;
            *items.first_mut()? = self.along(child, rest, leaf, &below)?;
            return Some(items.into());
        }
        let key = match step {
            Segment::Key(key) => key.clone(),
            _ => self.map_key(variation, 0),
        };
        let mut object = Map::new();
        if !is_left_out {
            object.insert(key.clone(), self.along(child, rest, leaf, &below)?);
        }
        self.fill(&mut object, schema, variation, 0, is_left_out.then_some(&key))?;
        if !is_left_out {
            select_union_member(schema, &key, &mut object);
        }
        Some(object.into())
    }

    fn leaf(&mut self, schema: &Schema, leaf: &Leaf<'_>, variation: &Variation) -> Option<Value> {
        let mut variation = variation.variant(leaf.variant);
        let chance =
            if self.attempt == 0 { 0.0 } else { [0.4, 0.6, 0.9][self.attempt as usize % 3] };
        match leaf.trigger {
            // An empty list or object would not show that data is lost.
            Trigger::Present if self.attempt == 0 && !leaf.is_root => {
                self.filled(schema, &variation)
            }
            Trigger::Present | Trigger::Absent => self.value(schema, &variation),
            Trigger::Values(values) if self.attempt == 0 => values.first().cloned(),
            Trigger::Values(values) => self.pick(values).cloned(),
            Trigger::Sized { min, max } => self.sized(schema, &variation, *min, *max),
            Trigger::Duplicates(keys) => self.duplicates(schema, &variation, keys),
            Trigger::UnknownKey => {
                let mut object = self.object(schema, &variation, 0)?;
                let value = match schema.value_schema() {
                    Some(value) => self.value(value, &variation)?,
                    None => "example".into(),
                };
                object.insert("unlisted".into(), value);
                Some(object.into())
            }
            Trigger::Search(new) => {
                (variation.chance, variation.free_levels) =
                    (chance, if self.attempt == 0 { 0 } else { 2 });
                variation.hints.add_branches(new);
                self.value(schema, &variation)
            }
            Trigger::Rule(rule) => {
                variation.chance = chance;
                // A rule on a whole value, such as `self == oldSelf`, names no field.
                variation.free_levels = u8::from(self.attempt % 5 == 4);
                variation.hints.add_rule(&rule.rule);
                self.value(schema, &variation)
            }
        }
    }

    fn filled(&mut self, schema: &Schema, variation: &Variation) -> Option<Value> {
        match schema.item_schema() {
            Some(item) if schema.min_items.is_none_or(|least| least <= 1) => {
                Some(json!([self.filled(item, variation)?]))
            }
            None if schema.children().next().is_some() => self.sized(schema, variation, 1, None),
            _ => self.value(schema, variation),
        }
    }

    fn sized(
        &mut self,
        schema: &Schema,
        variation: &Variation,
        min: usize,
        max: Option<usize>,
    ) -> Option<Value> {
        let schema = &*self.decided(schema, None);
        match Shape::of(schema) {
            _ if !schema.enum_values.is_empty() => self.pick(&schema.enum_values).cloned(),
            Shape::List => self.list(schema, variation, min).map(Value::from),
            Shape::Object | Shape::Map => self.object(schema, variation, min).map(Value::from),
            _ if schema.format.is_some() && self.attempt.is_multiple_of(2) => {
                self.value(schema, variation)
            }
            _ => match self.finder.find(Wanted::by(schema).sized(min, max)) {
                Search::Found(text) => Some(text.into()),
                _ => None,
            },
        }
    }

    fn duplicates(
        &mut self,
        schema: &Schema,
        variation: &Variation,
        keys: &[String],
    ) -> Option<Value> {
        let item = keyed_item(schema, &[keys, &schema.list_map_keys].concat()).into_owned();
        let mut items =
            self.list(&Schema { items: Some(item.into()), ..schema.clone() }, variation, 2)?;
        let [first, second, ..] = items.as_mut_slice() else { return None };
        match second.as_object_mut() {
            Some(second) if !keys.is_empty() => {
                second.extend(
                    keys.iter().filter_map(|key| Some((key.clone(), first.get(key)?.clone()))),
                );
            }
            _ => second.clone_from(first),
        }
        Some(items.into())
    }
}

/// A union's tag has to name the member that is set: `type: RequestMirror` for `requestMirror`.
pub fn select_union_member(schema: &Schema, member: &str, object: &mut Map<String, Value>) {
    let names_member =
        |value: &&Value| value.as_str().is_some_and(|it| it.eq_ignore_ascii_case(member));
    for (key, field) in schema.properties.iter().filter(|(key, _)| *key != member) {
        if let Some(tag) = field.enum_values.iter().find(names_member) {
            object.insert(key.clone(), tag.clone());
        }
    }
}
