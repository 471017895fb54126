//! Sorts the sets in defaults and examples, since a `HashSet` has another order on every run.

use serde_json::Value;

use super::declarations::{Content, Trail};
use super::keywords::JUNCTORS;
use crate::lower::marker::strings;
use crate::lower::tree::Keywords;
use crate::raw::{Definitions, definition_name};
use crate::syntax::Type;

/// Whether the field is a set that has an order of its own.
pub fn is_ordered(trail: &Trail) -> bool {
    let Content::Type(Type::Foreign(name, _)) = &trail.content else { return false };
    ["BTreeSet", "IndexSet"].contains(&name.as_str())
}

/// `keywords` are a copy of those of `schema`.
pub fn sort_samples(keywords: &mut Keywords, schema: &Value, definitions: &Definitions) {
    if let Some(default) = keywords.get_mut("default") {
        sort(default, schema, definitions);
    }
    if let Some(Value::Array(examples)) = keywords.get_mut("examples") {
        examples.iter_mut().for_each(|example| sort(example, schema, definitions));
    }
}

fn sort(value: &mut Value, schema: &Value, definitions: &Definitions) {
    for schema in describing(value, schema, definitions) {
        match value {
            Value::Array(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    let member = schema["prefixItems"].get(at);
                    sort(item, member.unwrap_or(&schema["items"]), definitions);
                }
                if schema["uniqueItems"] == true {
                    items.sort_by_cached_key(|item| {
                        (item.as_i64(), item.as_str().map(str::to_owned), item.to_string())
                    });
                }
            }
            Value::Object(entries) => {
                for (key, entry) in entries {
                    let Some(child) = child(schema, key) else { continue };
                    sort(entry, child, definitions);
                }
            }
            _ => {}
        }
    }
}

fn child<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    (object["properties"].get(key))
        .or_else(|| object["patternProperties"].as_object()?.values().next())
        .or(object.get("additionalProperties"))
        .or(object.get("unevaluatedProperties"))
}

/// `schema` and what it refers to or branches into, without the variants that `value` is not.
fn describing<'a>(
    value: &Value,
    schema: &'a Value,
    definitions: &'a Definitions,
) -> Vec<&'a Value> {
    let (mut found, mut pending) = (Vec::<&Value>::new(), vec![schema]);
    while let Some(schema) = pending.pop() {
        let is_new = !found.iter().any(|seen| std::ptr::eq(*seen, schema));
        if is_new && !is_other_variant(value, schema) {
            found.push(schema);
            let name = schema["$ref"].as_str().map(definition_name);
            pending.extend(name.and_then(|name| definitions.get(&name)).map(|it| &**it));
            pending.extend(JUNCTORS.iter().filter_map(|it| schema[it].as_array()).flatten());
        }
    }
    found
}

fn is_other_variant(value: &Value, schema: &Value) -> bool {
    strings(&schema["required"]).any(|key| match value.get(key) {
        Some(field) => schema["properties"][key].get("const").is_some_and(|tag| tag != field),
        None => true,
    })
}
