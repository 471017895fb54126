//! A plan's other steps. They run after the moves, so their paths are those of the new schema.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::finding::Level;
use crdsmith_core::model::{Schema, SchemaType};
use crdsmith_core::path::FieldPath;
use crdsmith_diff::{Change, Kind, Reshape};
use serde_json::Value;

use super::conversions;
use super::draft::Draft;
use super::proposal::{Proposal, scalar, value};
use super::trial::Trial;

impl Draft<'_> {
    /// A step for each change of type that is not inside another. Says whether there was one.
    pub fn reshape(&mut self) -> bool {
        let mut done: Vec<FieldPath> = Vec::new();
        for change in self.changes() {
            let (Kind::Retyped(how), Some(path)) = (&change.kind, &change.path) else { continue };
            let (Some(old), Some(new)) = (self.old.at(path), self.new.at(path)) else { continue };
            if old == new || done.iter().any(|outer| path.starts_with(outer)) {
                continue;
            }
            let reshaped = how.as_ref().and_then(|how| reshaped(old, how));
            // A string becomes an object with many fields by being parsed, not by being wrapped.
            let is_parsed = matches!(how, Some(Reshape::WrapObject { .. }))
                && new.required.iter().any(|key| {
                    new.properties.get(key).is_some_and(|one| one.is(SchemaType::Object))
                });
            let step = match (how, conversions::in_place(path, old, new, self.is_across)) {
                (Some(how), _) if !is_parsed => reshaping(path, how, self.new).comment(format!("Its {}.", change.what)),
                (_, Some(step)) => step,
                (_, None) => Proposal::default().about(path).ask(format!(
                    "{path}: {}. Write `convert` or `mapValues` for its values, or `remove`, or delete this step.",
                    change.what
                )),
            };
            self.proposals.push(step);
            match reshaped.zip(self.old.at_mut(path)) {
                Some((reshaped, node)) => *node = reshaped,
                None => self.settle(path),
            }
            done.push(path.clone());
        }
        !done.is_empty()
    }

    /// Steps for what is now required and for enum values that are gone. Gives back the breaking
    /// changes that no step can follow.
    pub fn fill_and_map(&mut self, trial: &Trial) -> Vec<Change> {
        let (mut left_over, mut required) = (Vec::new(), BTreeSet::new());
        for change in self.changes() {
            match (&change.kind, &change.path) {
                (Kind::Required { .. }, Some(path)) if !required.insert(path.clone()) => {}
                (Kind::Required { old_default: None }, Some(path)) if self.has_no_default(path) => {
                    left_over.push(change)
                }
                (Kind::Required { old_default }, Some(path)) => {
                    let default = old_default.as_ref().filter(|value| trial.accepts(path, value));
                    self.proposals.push(requirement(path, default));
                }
                (Kind::EnumValuesRemoved { removed, allowed, .. }, Some(path)) => {
                    let old = self.old.at(path).map_or(&[][..], |node| &node.enum_values);
                    let kept: Vec<_> =
                        old.iter().filter(|one| allowed.contains(one) && !one.is_null()).collect();
                    self.proposals.push(mapping(path, removed, allowed, &kept));
                }
                (Kind::Other, _) if change.level == Level::Error => left_over.push(change),
                _ => {}
            }
        }
        left_over
    }

    /// Whether no one value could stand in for a field that objects could set before: a part of a
    /// reference to another object, or an object that requires fields of its own.
    fn has_no_default(&self, path: &FieldPath) -> bool {
        let parent = path.parent().and_then(|parent| self.new.at(&parent));
        let is_reference =
            parent.is_some_and(|parent| parent.requires("kind") && parent.requires("name"));
        let has_needs = |node: &Schema| {
            !node.required.is_empty() || node.min_properties.is_some_and(|least| least > 0)
        };
        self.old.at(path).is_some() && (is_reference || self.new.at(path).is_some_and(has_needs))
    }
}

/// The old schema in its new shape, where its inside is still to be compared.
fn reshaped(old: &Schema, how: &Reshape) -> Option<Schema> {
    let list =
        |item: Schema| Schema { items: Some(item.into()), ..Schema::of_type(SchemaType::Array) };
    match how {
        Reshape::WrapList => Some(list(old.clone())),
        Reshape::ListToMap { key: Some(key) } => {
            let mut item = old.item_schema()?.clone();
            item.properties.remove(key);
            item.required.retain(|name| name != key);
            Some(Schema {
                additional_properties: Some(item.into()),
                ..Schema::of_type(SchemaType::Object)
            })
        }
        Reshape::MapToList { key: Some(key) } => {
            let mut item = old.value_schema()?.clone();
            item.properties.insert(key.clone(), Schema::of_type(SchemaType::String));
            item.required.push(key.clone());
            Some(list(item))
        }
        Reshape::WrapObject { .. }
        | Reshape::ListToMap { key: None }
        | Reshape::MapToList { key: None } => None,
    }
}

fn requirement(path: &FieldPath, old_default: Option<&Value>) -> Proposal {
    let step = Proposal::at("default", path).set("value", old_default.map(value));
    step.comment(match old_default {
        Some(_) => "The field is now required. This is the default that it used to get.",
        None => "The field is now required. Which value do objects without it get?",
    })
}

fn mapping(path: &FieldPath, removed: &[Value], allowed: &[Value], kept: &[&Value]) -> Proposal {
    let choices: Vec<_> = allowed.iter().map(value).collect();
    let mut step = Proposal::at("mapValues", path)
        .comment(format!("These values are gone. The field now takes {}.", choices.join(", ")))
        .set("values", Some(String::new()));
    // `read_only` to `ReadOnly` is a change of spelling. Anything else is a change of meaning.
    let folded = |one: &Value| Some(one.as_str()?.to_lowercase().replace(['_', '-'], ""));
    let mut spellings = BTreeMap::<_, Vec<_>>::new();
    for (meaning, new) in allowed.iter().filter_map(|new| Some((folded(new)?, new))) {
        spellings.entry(meaning).or_default().push(new);
    }
    for old in removed {
        let same = folded(old).and_then(|meaning| spellings.get(&meaning));
        let respelled = same.filter(|same| same.len() == 1).map(|same| same[0]);
        step = step.set(&format!("  {}", value(old)), respelled.map(value));
    }
    // A value that the step does not list gets a warning.
    kept.iter().fold(step, |step, same| step.set(&format!("  {}", value(same)), Some(value(same))))
}

fn reshaping(path: &FieldPath, how: &Reshape, new: &Schema) -> Proposal {
    let keyed = |name, key: Option<&String>| {
        Proposal::at(name, path).set("key", key.map(|key| scalar(key)))
    };
    match how {
        Reshape::WrapList => Proposal::at("wrapList", path),
        Reshape::ListToMap { key } => keyed("listToMap", key.as_ref()),
        Reshape::MapToList { key } => keyed("mapToList", key.as_ref()),
        Reshape::WrapObject { keys } => {
            let [key] = keys.as_slice() else {
                let question =
                    format!("Which field takes the old value? It fits {}.", keys.join(" or "));
                return keyed("wrapObject", None).comment(question);
            };
            let is_defaulted = |object: &Schema, name: &String| {
                object.properties.get(name).is_some_and(|field| field.default.is_some())
            };
            let needed: Vec<_> = (new.at(path).into_iter())
                .flat_map(|object| {
                    object
                        .required
                        .iter()
                        .filter(move |name| *name != key && !is_defaulted(object, name))
                })
                .collect();
            let mut step = keyed("wrapObject", Some(key));
            if !needed.is_empty() {
                step = step.set("with", Some(String::new()));
            }
            needed
                .into_iter()
                .fold(step, |step, name| step.set(&format!("  {}", scalar(name)), None))
        }
    }
}
