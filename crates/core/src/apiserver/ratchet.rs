//! Pairs the parts of an updated object with their old selves, as ratcheting does.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::Schema;

/// The first Kubernetes 1.x release that ratchets, and that knows `optionalOldSelf`.
pub const SINCE: u32 = 30;

/// The first that also ratchets a write to the status subresource.
pub const STATUS_SINCE: u32 = 33;

/// The items of an old list, by key. Only those of a map list have an identity.
pub struct OldItems<'a> {
    keys: &'a [String],
    by_key: HashMap<Vec<&'a Value>, &'a Value>,
}

impl<'a> OldItems<'a> {
    pub fn new(list: &'a Schema, old: Option<&'a Value>) -> Self {
        let mut items = Self { keys: &list.list_map_keys, by_key: HashMap::new() };
        for item in
            old.filter(|_| list.is_map_list()).and_then(Value::as_array).into_iter().flatten()
        {
            if let Some(key) = items.key_of(item) {
                items.by_key.entry(key).or_insert(item);
            }
        }
        items
    }

    pub fn old_self(&self, item: &'a Value) -> Option<&'a Value> {
        if self.by_key.is_empty() {
            return None;
        }
        self.by_key.get(&self.key_of(item)?).copied()
    }

    fn key_of(&self, item: &'a Value) -> Option<Vec<&'a Value>> {
        let is_scalar = |key: &&Value| key.is_string() || key.is_number() || key.is_boolean();
        self.keys.iter().map(|key| item.get(key).filter(is_scalar)).collect()
    }
}

/// Whether the server sees no change. The order of a map list does not count, and a field without
/// a schema always does. Metadata has such fields, so this is not for whole objects.
pub fn is_unchanged(new: &Value, old: &Value, schema: &Schema) -> bool {
    match (new, old) {
        (Value::Object(fields), Value::Object(old_fields)) => {
            fields.len() == old_fields.len()
                && fields.iter().all(|(key, new)| {
                    let field = schema.properties.get(key).or(schema.value_schema());
                    let pair = old_fields.get(key).zip(field);
                    pair.is_some_and(|(old, schema)| is_unchanged(new, old, schema))
                })
        }
        (Value::Array(items), Value::Array(old_items)) if schema.is_map_list() => {
            let old = OldItems::new(schema, Some(old));
            items.len() == old_items.len()
                && items.iter().all(|new| {
                    let pair = old.old_self(new).zip(schema.item_schema());
                    pair.is_some_and(|(old, schema)| is_unchanged(new, old, schema))
                })
        }
        _ => new == old,
    }
}
