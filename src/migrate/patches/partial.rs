//! What a patch or a path says about an object, and which step that is at odds with.

use crdsmith_core::json::PATCH_DIRECTIVE;
use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::migration::{Direction, Effect, Hints, Step};
use crdsmith_core::path::{FieldPath, Segment, select};
use serde_json::Value;

use crate::migrate::kustomize::pointer_parts;
use crate::migrate::route::suits_override;
use crate::migrate::variables;

/// A part of an object, written as a strategic merge patch.
#[derive(Clone)]
pub struct Partial {
    pub value: Value,
    /// How many steps lead to the value, if it comes from a path. Its list items have no names.
    depth: Option<usize>,
}

impl Partial {
    pub fn of(value: Value) -> Self {
        Self { value, depth: None }
    }

    /// `value` takes the place of whatever is at the path.
    pub fn at(parts: &[String], mut value: Value) -> Self {
        let is_item = |part: &str| ["-", "*", ""].contains(&part) || part.parse::<usize>().is_ok();
        let segment = |part: &String| match is_item(part) || part.contains('=') {
            true => Segment::Index(0),
            false => Segment::key(part),
        };
        if let Some(fields) = value.as_object_mut() {
            fields.insert(PATCH_DIRECTIVE.into(), "replace".into());
        }
        Self { value: plant(&parts.iter().map(segment).collect(), value), depth: Some(parts.len()) }
    }

    /// From `/spec/a/0`, `.spec.a[0]` or `spec.a.[name=x]`. A jq pipe goes on where it is.
    pub fn at_path(text: &str, value: Value) -> Self {
        Self::at(&pointer_parts(text).unwrap_or_else(|| dotted_parts(text)), value)
    }

    /// One for each path of a JSON patch's operation, or else the patch itself.
    pub fn all_of(patch: &Value) -> Vec<Self> {
        if let Some(operations) = patch.as_array() {
            return operations.iter().flat_map(Self::all_of).collect();
        }
        if !is_operation(patch) {
            return vec![Self::of(patch.clone())];
        }
        let at = |key: &str, value: &Value| {
            let parts = pointer_parts(patch[key].as_str()?).unwrap_or_default();
            Some(Self::at(&parts, value.clone()))
        };
        [at("path", &patch["value"]), at("from", &Value::Null)].into_iter().flatten().collect()
    }

    pub fn below(&self, keys: &[&str]) -> Option<Self> {
        let value = keys.iter().try_fold(&self.value, |value, key| value.get(key))?.clone();
        Some(Self { value, depth: self.depth.map(|depth| depth.saturating_sub(keys.len())) })
    }

    pub fn has(&self, path: &FieldPath) -> bool {
        let path = if self.depth.is_some() { &path.generalized() } else { path };
        !path.select(&self.value).is_empty()
    }

    /// Whether the step would change it, or cannot take it.
    pub fn is_outdated(&self, step: &Step, direction: Direction) -> bool {
        let is_item = self.depth.is_some_and(|depth| depth > step.path().segments().len());
        let adds = matches!(step.effect(), Effect::SetsField | Effect::AddsItem);
        if !suits_override(step, &self.value) || (adds && (is_item || self.is_below_parent(step))) {
            return false;
        }
        let mut value = self.value.clone();
        remove_directives(&mut value);
        let made = variables::apply(step, &mut value, direction, &Hints::default());
        (step.old_path().is_some() && self.has(step.input_path(direction)))
            || !made.is_ok_and(|(account, unknown)| account.is_empty() && unknown.is_empty())
    }

    /// Whether it sets just one field of the object that a `default` would fill.
    fn is_below_parent(&self, step: &Step) -> bool {
        step.effect() == Effect::SetsField
            && self.depth.is_some_and(|depth| depth >= step.path().segments().len())
    }

    /// Whether it deletes or replaces a parent that the step takes a value out of.
    pub fn erases_parent(&self, step: &Step, direction: Direction) -> bool {
        let Some(to) = output_path(step, direction) else { return false };
        let from = step.input_path(direction).generalized();
        (from.common_prefix_len(&to.generalized()) + 1..from.segments().len())
            .flat_map(|depth| select(&from.segments()[..depth], &self.value))
            .any(|(_, parent)| parent.is_null() || parent.get(PATCH_DIRECTIVE).is_some())
    }
}

/// Where a run in this direction takes the value, if that is another path.
pub fn output_path(step: &Step, direction: Direction) -> Option<&FieldPath> {
    step.destination().map(|to| if direction == Direction::Forward { to } else { step.path() })
}

pub fn is_operation(value: &Value) -> bool {
    value["op"].is_string() && value["path"].is_string()
}

fn remove_directives(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.remove(PATCH_DIRECTIVE);
            fields.values_mut().for_each(remove_directives);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_directives),
        _ => {}
    }
}

fn dotted_parts(text: &str) -> Vec<String> {
    let stages = text.split('|').map(str::trim).filter(|stage| !stage.starts_with("select"));
    let (text, mut parts) = (stages.collect::<String>().replace("\\.", "\0"), Vec::new());
    let mut rest = text.as_str();
    loop {
        rest = rest.trim_start_matches(['.', '?', '$']);
        let (part, after) = match rest.chars().next() {
            None => return parts,
            Some('[') => rest[1..].split_once(']').unwrap_or((&rest[1..], "")),
            Some('"') => rest[1..].split_once('"').unwrap_or((&rest[1..], "")),
            Some(_) => rest.split_at(rest.find(['.', '[', '?']).unwrap_or(rest.len())),
        };
        parts.push(part.trim_matches(['"', '\'']).replace('\0', "."));
        rest = after;
    }
}
