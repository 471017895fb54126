//! How schemars edits a schema.

use serde_json::{Map, Value as Json, json};

use super::{DEFINITION, OPTIONAL};

/// A schema's keywords. `true` and `false` are first written out.
pub fn object(schema: &mut Json) -> &mut Map<String, Json> {
    if !schema.is_object() {
        *schema = if *schema == false { json!({"not": {}}) } else { json!({}) };
    }
    schema.as_object_mut().expect("it was just made an object")
}

pub fn has_type(schema: &Json, wanted: &str) -> bool {
    let types = &schema["type"];
    *types == wanted || types.as_array().is_some_and(|all| all.iter().any(|it| it == wanted))
}

pub fn has_subschemas(schema: &Map<String, Json>) -> bool {
    ["if", "allOf", "anyOf", "oneOf", "$ref"].iter().any(|key| schema.contains_key(*key))
}

/// What becomes of the schema inside an `Option`.
pub fn or_null(mut schema: Json) -> Json {
    let Some(keywords) = schema.as_object_mut() else {
        return if schema == false { json!({"type": "null"}) } else { schema };
    };
    let stated = keywords.keys().filter(|key| ![DEFINITION, OPTIONAL].contains(&key.as_str()));
    let branches = keywords.get("anyOf").and_then(Json::as_array).filter(|_| stated.count() == 1);
    if branches.is_some_and(|all| all.iter().any(|it| has_type(it, "null"))) {
        return schema;
    } else if has_subschemas(keywords) {
        return with("anyOf", vec![schema, json!({"type": "null"})]);
    }
    match keywords.get_mut("type") {
        Some(Json::Array(types)) if !types.iter().any(|it| it == "null") => {
            types.push("null".into())
        }
        Some(only @ Json::String(_)) if only != "null" => *only = json!([only, "null"]),
        _ => {}
    }
    match (keywords.remove("const"), keywords.get_mut("enum")) {
        (Some(Json::Null), _) => {}
        (Some(only), _) => drop(keywords.insert("enum".into(), json!([only, null]))),
        (None, Some(Json::Array(values))) if !values.contains(&Json::Null) => {
            values.push(Json::Null)
        }
        _ => {}
    }
    schema
}

/// A schema of one keyword. Unlike `json!`, it does not copy the value.
pub fn with(keyword: &str, value: impl Into<Json>) -> Json {
    Json::Object(Map::from_iter([(keyword.to_owned(), value.into())]))
}
