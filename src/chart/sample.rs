//! A recognisable value for a JSON Schema, with every key filled, so that any loss shows.

use crdsmith_core::path::{FieldPath, Segment};
use regex::Regex;
use serde_json::{Map, Value, json};

/// Enough for an affinity; it also ends a schema that refers to itself.
const DEPTH: usize = 16;
/// How many nodes one sample may visit.
const NODES: usize = 20_000;

/// How every string starts of which the schema asks nothing.
const FREE_TEXT: &str = "crdsmith-probe-";

/// A sample of the field at `path` in `start`, unless the schema says too little about it. It
/// differs from `default`, whose arrival would prove nothing. `root` is where references lead.
pub fn at(root: &Value, start: &Value, path: &FieldPath, default: &Value) -> Option<Value> {
    let mut sampler = Sampler { root, serial: 0, visited: 0 };
    let schema = path.segments().iter().try_fold(start, |schema, segment| {
        sampler.branches(schema).into_iter().find_map(|branch| match segment {
            Segment::Key(key) => {
                branch["properties"].get(key).or(branch.get("additionalProperties"))
            }
            Segment::Values => branch.get("additionalProperties"),
            _ => branch.get("items"),
        })
    })?;
    sampler.value(schema, default, 0)
}

/// The sample with `text` in place of each string that could be any text.
pub fn with_free_text(sample: &Value, text: &str) -> Value {
    match sample {
        Value::String(own) if own.starts_with(FREE_TEXT) => text.into(),
        Value::Array(items) => items.iter().map(|item| with_free_text(item, text)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key, with_free_text(value, text))).collect()
        }
        other => other.clone(),
    }
}

/// What the schema refers to, or itself.
pub fn dereferenced<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let target = schema["$ref"].as_str().and_then(|to| root.pointer(to.trim_start_matches('#')));
    target.unwrap_or(schema)
}

/// The names under `type`.
pub fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let several = schema["type"].as_array().into_iter().flatten();
    several.chain([&schema["type"]]).filter_map(Value::as_str)
}

struct Sampler<'a> {
    root: &'a Value,
    serial: u32,
    visited: usize,
}

impl<'a> Sampler<'a> {
    /// The alternatives that `schema` stands for.
    fn branches(&self, schema: &'a Value) -> Vec<&'a Value> {
        let (mut found, mut pending) = (Vec::new(), vec![schema]);
        for _ in 0..DEPTH * DEPTH {
            let Some(schema) = pending.pop() else { break };
            let listed = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array());
            match (schema["$ref"].as_str(), listed) {
                (Some(pointer), _) => {
                    pending.extend(self.root.pointer(pointer.trim_start_matches('#')))
                }
                // A `$comment` names a Kubernetes type, such as a quantity, that is one value.
                (None, Some(listed))
                    if schema["type"].is_null() && !schema["$comment"].is_string() =>
                {
                    pending.extend(listed.iter().rev())
                }
                _ => found.push(schema),
            }
        }
        found
    }

    fn value(&mut self, schema: &'a Value, default: &Value, depth: usize) -> Option<Value> {
        self.branches(schema).into_iter().find_map(|branch| self.of_branch(branch, default, depth))
    }

    fn of_branch(&mut self, schema: &'a Value, default: &Value, depth: usize) -> Option<Value> {
        self.visited += 1;
        if depth > DEPTH || self.visited > NODES {
            return None;
        }
        if let Some(values) = schema["enum"].as_array() {
            return values
                .iter()
                .rfind(|value| !value.is_null() && *value != default)
                .or(values.first())
                .cloned();
        }
        if let Some(only) = schema.get("const") {
            return Some(only.clone());
        }
        if schema["anyOf"].is_array() && schema["type"].is_null() {
            // Kubernetes' integer-or-string types; a number suits them all.
            return self.number(schema).map(Value::from);
        }
        match types(schema).find(|name| *name != "null")? {
            "boolean" => Some(json!(*default != true)),
            "integer" | "number" => self.number(schema).map(Value::from),
            "string" => self.text(schema).map(Value::from),
            "array" => self.list(schema, depth),
            _ => self.object(schema, default, depth),
        }
    }

    fn number(&mut self, schema: &Value) -> Option<i64> {
        self.serial += 1;
        let bound = |key: &str, inward: f64| schema[key].as_f64().map(|bound| bound + inward);
        let least = bound("minimum", 0.0).or(bound("exclusiveMinimum", 1.0)).unwrap_or(f64::MIN);
        let most = bound("maximum", 0.0).or(bound("exclusiveMaximum", -1.0)).unwrap_or(f64::MAX);
        Some(f64::from(4200 + self.serial).max(least).min(most) as i64)
    }

    fn text(&mut self, schema: &Value) -> Option<String> {
        self.serial += 1;
        let (serial, number) = (self.serial, 4200 + self.serial);
        let pattern = schema["pattern"].as_str().and_then(|pattern| Regex::new(pattern).ok());
        let length = schema["minLength"].as_u64().unwrap_or(0)
            ..=schema["maxLength"].as_u64().unwrap_or(u64::MAX);
        let candidates = match schema["format"].as_str() {
            Some("date-time") => vec![format!("{number}-01-02T03:04:05Z")],
            _ => vec![
                format!("{FREE_TEXT}{serial}"),
                format!("probe{serial}"),
                format!("{number}m"),
                number.to_string(),
            ],
        };
        let fits = |text: &String| {
            length.contains(&(text.len() as u64))
                && pattern.as_ref().is_none_or(|pattern| pattern.is_match(text))
        };
        candidates.into_iter().find(fits)
    }

    /// One item for each alternative. The outer list gets two of each, to catch a template that
    /// takes only the first.
    fn list(&mut self, schema: &'a Value, depth: usize) -> Option<Value> {
        let branches = self.branches(&schema["items"]).repeat(if depth == 0 { 2 } else { 1 });
        let mut items: Vec<_> = branches
            .into_iter()
            .filter_map(|item| self.of_branch(item, &Value::Null, depth + 1))
            .collect();
        items.dedup();
        items.truncate(schema["maxItems"].as_u64().map_or(usize::MAX, |most| most as usize));
        (!items.is_empty()).then(|| items.into())
    }

    fn object(&mut self, schema: &'a Value, default: &Value, depth: usize) -> Option<Value> {
        let mut object = Map::new();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            object.extend(
                self.value(field, &default[name], depth + 1).map(|value| (name.clone(), value)),
            );
        }
        if let Some(value) = self.value(&schema["additionalProperties"], &Value::Null, depth + 1) {
            object.insert(self.text(&schema["propertyNames"])?, value);
        }
        (!object.is_empty()).then(|| object.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(field: Value, default: Value) -> Option<Value> {
        let root = json!({"properties": {"a": field}, "definitions": {"port": {"type": "integer", "maximum": 99}}});
        at(&root, &root, &"a".parse().unwrap(), &default)
    }

    #[test]
    fn a_sample_obeys_its_schema_and_is_not_the_default() {
        assert_eq!(sample(json!({"$ref": "#/definitions/port"}), json!(1)), Some(json!(99)));
        assert_eq!(sample(json!({"type": "boolean"}), json!(true)), Some(json!(false)));
        assert_eq!(sample(json!({"enum": ["a", "b"]}), json!("b")), Some(json!("a")));
        assert_eq!(
            sample(json!({"type": "string", "pattern": "^[0-9]+m$"}), json!("")),
            Some(json!("4201m"))
        );
    }

    #[test]
    fn a_list_tries_every_alternative() {
        let items = json!({"anyOf": [{"type": "string"}, {"type": "object", "properties": {"b": {"type": "integer"}}}]});
        let expected = json!(["crdsmith-probe-1", {"b": 4202}, "crdsmith-probe-3", {"b": 4204}]);
        assert_eq!(sample(json!({"type": "array", "items": items}), json!([])), Some(expected));
    }

    #[test]
    fn a_vague_or_endless_schema_gives_none() {
        assert_eq!(sample(json!({"type": "array"}), json!([])), None);
        assert_eq!(sample(json!({"$ref": "#/properties/a"}), json!([])), None);
    }
}
