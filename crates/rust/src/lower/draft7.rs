//! Respells an exact schema from OpenAPI's keywords into those of JSON Schema draft-07.

use std::mem::take;

use crdsmith_core::model::{Items, ListType, Schema, SchemaType};
use serde_json::{Value, json};

use super::branches::take_junctors;

pub fn document(schema: Schema) -> Value {
    let mut document = respelled(schema);
    document["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    document
}

pub fn respelled(mut schema: Schema) -> Value {
    respell(&mut schema);
    serde_json::to_value(schema).expect("the model has only string keys")
}

pub fn null() -> Schema {
    Schema::of_type(SchemaType::Other("null".to_owned()))
}

fn respell(root: &mut Schema) {
    root.for_each_mut(&mut |schema| {
        if let Some(Items::Tuple(members)) = &mut schema.items {
            members.iter_mut().for_each(respell);
        }
        drop_kubernetes_extensions(schema);
        make_exclusive_bounds_numbers(schema);
        if let Some(example) = schema.example.take() {
            schema.extra.insert("examples".to_owned(), json!([example]));
        }
        if take(&mut schema.nullable) {
            allow_null(schema);
        }
    });
}

fn drop_kubernetes_extensions(schema: &mut Schema) {
    if take(&mut schema.int_or_string) && schema.any_of.is_empty() {
        schema.schema_type = None;
        schema.any_of = [SchemaType::Integer, SchemaType::String].map(Schema::of_type).into();
    }
    schema.unique_items |= schema.list_type.take() == Some(ListType::Set);
    if schema.preserve_unknown_fields.take().is_some() && schema.value_schema().is_none() {
        schema.additional_properties = None;
    }
    schema.list_map_keys.clear();
    schema.validations.clear();
    (schema.map_type, schema.embedded_resource, schema.external_docs) = (None, false, None);
    // Helm asserts the formats that it knows, and does not know these as Kubernetes does.
    schema
        .format
        .take_if(|format| ["int32", "int64", "byte", "duration"].contains(&format.as_str()));
}

fn make_exclusive_bounds_numbers(schema: &mut Schema) {
    for (keyword, exclusive, bound) in [
        ("exclusiveMinimum", &mut schema.exclusive_minimum, &mut schema.minimum),
        ("exclusiveMaximum", &mut schema.exclusive_maximum, &mut schema.maximum),
    ] {
        if let Some(bound) = bound.take_if(|_| *exclusive) {
            schema.extra.insert(keyword.to_owned(), bound.into());
        }
        *exclusive = false;
    }
}

fn allow_null(schema: &mut Schema) {
    let null = null();
    if schema.schema_type == null.schema_type {
        return;
    }
    if let Some(ty) = schema.schema_type.take() {
        schema.extra.insert("type".to_owned(), json!([ty, "null"]));
    }
    if !schema.enum_values.is_empty() {
        schema.enum_values.push(Value::Null);
    }
    if !schema.all_of.is_empty() || !schema.one_of.is_empty() || schema.not.is_some() {
        schema.any_of = take_junctors(schema).into_iter().collect();
    }
    if !schema.any_of.is_empty() && !schema.any_of.contains(&null) {
        schema.any_of.push(null);
    }
}
