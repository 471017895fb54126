//! A plan's other steps. They run after the moves, so their paths are those of the new schema.

use std::collections::BTreeMap;

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;
use serde_json::Value;

use super::proposal::{Proposal, scalar, value};
use crate::diff::{Change, Kind, Reshape};

/// Each removed field asks about its new siblings, so all of them would make a quadratic text.
const MOST_NAMED: usize = 20;

pub fn propose(changes: &[&Change], new: &Schema) -> Vec<Proposal> {
    let mut changes: Vec<_> = changes.iter().filter_map(|c| Some((*c, c.path.as_ref()?))).collect();
    // A value takes its new shape before anything inside it is looked at.
    changes.sort_by_key(|(change, _)| !matches!(change.kind, Kind::Retyped(_)));
    let mut added_under = BTreeMap::<_, Vec<_>>::new();
    for (change, path) in &changes {
        if matches!(change.kind, Kind::Added | Kind::Required { .. }) {
            added_under.entry(path.parent()).or_default().push(path.to_string());
        }
    }
    let added = |gone: &FieldPath| added_under.get(&gone.parent()).map_or(&[][..], Vec::as_slice);
    let propose = |(change, path): &(&Change, &FieldPath)| match &change.kind {
        Kind::Removed => Some(removal(path, added(path))),
        Kind::Required { old_default } => Some(requirement(path, old_default.as_ref())),
        Kind::EnumValuesRemoved { removed, allowed, .. } => Some(mapping(path, removed, allowed)),
        Kind::Retyped(Some(how)) => Some(reshaping(path, how, new).comment(sentence(change))),
        Kind::Retyped(None) => Some(Proposal::default().ask(format!(
            "{path}: {}. Write `mapValues` for its values, or `remove`, or delete this step.",
            change.what
        ))),
        _ => None,
    };
    changes.iter().filter_map(propose).collect()
}

fn sentence(change: &Change) -> String {
    format!("Its {}.", change.what)
}

fn removal(path: &FieldPath, added_beside: &[String]) -> Proposal {
    let step =
        Proposal::at("remove", path).comment("The field is gone, and its values go with it.");
    if added_beside.is_empty() {
        return step;
    }
    let (named, others) = added_beside.split_at(added_beside.len().min(MOST_NAMED));
    let mut places = named.join(" or ");
    if !others.is_empty() {
        places += &format!(" or {}", count(others.len(), "other field"));
    }
    step.ask(format!("May the values of {path} be lost, or do they belong in the new {places}?"))
}

fn requirement(path: &FieldPath, old_default: Option<&Value>) -> Proposal {
    let step = Proposal::at("default", path).set("value", old_default.map(value));
    step.comment(match old_default {
        Some(_) => "The field is now required. This is the default that it used to get.",
        None => "The field is now required. Which value do objects without it get?",
    })
}

fn mapping(path: &FieldPath, removed: &[Value], allowed: &[Value]) -> Proposal {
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
    step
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
