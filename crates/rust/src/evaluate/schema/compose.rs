//! How schemars combines schemas.

use serde_json::{Map, Value as Json, json};

use crate::raw::json::has_subschemas;
pub use crate::raw::json::{has_type, object, or_null, with};

type Object = Map<String, Json>;

/// The list under a keyword, which is added if it is missing.
fn list<'a>(schema: &'a mut Json, key: &str) -> Option<&'a mut Vec<Json>> {
    object(schema).entry(key).or_insert_with(|| json!([])).as_array_mut()
}

pub fn properties(schema: &mut Json) -> Option<&mut Object> {
    object(schema).entry("properties").or_insert_with(|| json!({})).as_object_mut()
}

pub fn add_property(schema: &mut Json, name: &str, property: Json, is_required: bool) {
    properties(schema).map(|all| all.insert(name.into(), property));
    if is_required && let Some(required) = list(schema, "required") {
        required.push(name.into());
    }
}

/// An object that has to have these properties.
pub fn record<'a>(entries: impl IntoIterator<Item = (&'a str, Json)>, is_closed: bool) -> Json {
    let mut schema = json!({"type": "object"});
    entries.into_iter().for_each(|(name, it)| add_property(&mut schema, name, it, true));
    if is_closed {
        schema["additionalProperties"] = false.into();
    }
    schema
}

pub fn constant(text: &str) -> Json {
    json!({"type": "string", "const": text})
}

pub fn add_tag(schema: &mut Json, tag: &str, name: &str, denies_unknown: bool) {
    let was_unit =
        object(schema).insert("type".into(), "object".into()).is_some_and(|it| it == "null");
    properties(schema).map(|all| all.insert(tag.into(), constant(name)));
    if let Some(required) = list(schema, "required") {
        required.insert(0, tag.into());
    }
    if denies_unknown && was_unit {
        object(schema).entry("additionalProperties").or_insert(false.into());
    }
}

const CLOSING: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];

pub fn is_closed(schema: &Json) -> bool {
    CLOSING.iter().any(|key| schema[key] == false)
}

/// Lets the schema and its branches have unknown properties. Says whether any refused them.
pub fn open(schema: &mut Json) -> bool {
    let was_closed = is_closed(schema);
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|key, value| !(CLOSING.contains(&key.as_str()) && *value == false));
    }
    open_branches(schema) | was_closed
}

pub fn open_branches(schema: &mut Json) -> bool {
    let mut any = false;
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match (key.as_str(), value) {
            ("if" | "then" | "else", branch) => any |= open(branch),
            ("allOf" | "anyOf" | "oneOf", Json::Array(all)) => {
                all.iter_mut().for_each(|it| any |= open(it))
            }
            _ => {}
        }
    }
    any
}

/// A flattened enum writes a unit variant as `{NAME: null}`.
pub fn units_as_properties(schema: &mut Json) {
    let lists_names = |schema: &Json| schema["type"] == "string" && schema["enum"].is_array();
    if schema["type"] == "string" && !lists_names(schema) {
        object(schema).remove("enum");
    }
    let names = if lists_names(schema) {
        object(schema).remove("type");
        object(schema).remove("enum")
    } else if lists_names(&schema["oneOf"][0]) {
        list(schema, "oneOf").map(|branches| branches.remove(0)["enum"].take())
    } else {
        None
    };
    if let Some(Json::Array(names)) = names
        && let Some(branches) = list(schema, "oneOf")
    {
        let names = names.iter().filter_map(Json::as_str);
        branches.extend(names.map(|name| record([(name, json!({"type": "null"}))], false)));
    }
}

/// A flattened `Option` of an enum may have no variant at all.
pub fn allow_no_variant(schema: &mut Json) {
    if let Some(branches) = schema.as_object_mut().and_then(|it| it.remove("oneOf")) {
        flatten(schema, json!({"anyOf": [{"oneOf": branches}, {}]}));
    }
    if let Some(Json::Array(branches)) = schema.get_mut("anyOf")
        && !branches.contains(&json!({}))
    {
        branches.push(json!({}));
    }
}

pub fn flatten(schema: &mut Json, other: Json) {
    let [additional, unevaluated] = CLOSING;
    match (other, schema) {
        (Json::Object(mut other), schema) => {
            let own = object(schema);
            let defer = |one: &mut Object, other: &Object| {
                if (other.contains_key(unevaluated) || has_subschemas(other))
                    && let Some(rest) = one.remove(additional)
                {
                    one.insert(unevaluated.into(), rest);
                }
            };
            defer(own, &other);
            defer(&mut other, own);
            other.into_iter().for_each(|(key, value)| merge(own, key, value));
        }
        (Json::Bool(true), Json::Object(own))
            if !CLOSING.iter().any(|it| own.contains_key(*it)) =>
        {
            let key = if has_subschemas(own) { unevaluated } else { additional };
            own.insert(key.into(), true.into());
        }
        _ => {}
    }
}

fn merge(schema: &mut Object, key: String, value: Json) {
    match (key.as_str(), schema.get_mut(&key), value) {
        (_, None, value) => drop(schema.insert(key, value)),
        ("required" | "allOf", Some(Json::Array(own)), Json::Array(more)) => own.extend(more),
        ("properties" | "patternProperties", Some(Json::Object(own)), Json::Object(more)) => {
            own.extend(more)
        }
        ("oneOf" | "anyOf", Some(_), value) => {
            let both = vec![with(&key, schema.remove(&key)), with(&key, value)];
            merge(schema, "allOf".into(), both.into());
        }
        _ => {}
    }
}
