//! Makes the defaults that schemars gives pass their own schemas, as the server demands.

use crdsmith_core::model::Schema;
use crdsmith_core::path::Segment;
use serde_json::Value;

/// A default that a marker gave stays as it was written.
pub fn normalize(schema: &mut Schema, is_marked: bool) {
    let Some(mut default) = schema.default.take_if(|_| !is_marked) else { return };
    drop_nulls(&mut default, schema);
    schema.default = Some(default).filter(|default| !holds_empty_quantity(default, schema));
}

/// schemars writes a null for each `None`, also where the schema is not nullable.
fn drop_nulls(value: &mut Value, schema: &Schema) {
    match value {
        Value::Object(entries) => entries.retain(|key, value| {
            let Some(child) = schema.child(&Segment::key(key)) else { return true };
            drop_nulls(value, child);
            child.nullable || !value.is_null()
        }),
        Value::Array(items) => {
            let Some(child) = schema.item_schema() else { return };
            items.iter_mut().for_each(|item| drop_nulls(item, child));
        }
        _ => {}
    }
}

/// `Quantity::default()` is the empty string, which is no quantity.
fn holds_empty_quantity(value: &Value, schema: &Schema) -> bool {
    match value {
        Value::String(text) => text.is_empty() && schema.int_or_string && schema.pattern.is_some(),
        Value::Object(entries) => entries.iter().any(|(key, value)| {
            schema.child(&Segment::key(key)).is_some_and(|child| holds_empty_quantity(value, child))
        }),
        _ => false,
    }
}
