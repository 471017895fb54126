//! What the server does to an object before it judges it: prune, drop nulls, tidy metadata, and
//! fill in defaults.

use serde_json::{Map, Value};

use super::describe::least_json_bytes;
use super::lazy_path::LazyPath;
use super::object_meta;
use super::rules::OBJECT_TOO_LARGE;
use crate::finding::Finding;
use crate::model::Schema;
use crate::path::{FieldPath, Segment};

/// The largest value that etcd stores unless it is set up otherwise.
pub const ETCD_BYTES: usize = 1536 << 10;

/// The keys that every resource has, whatever its schema says.
pub fn is_resource_key(key: &str) -> bool {
    matches!(key, "apiVersion" | "kind" | "metadata")
}

/// Whether `path` names the metadata of the root or of an embedded resource.
pub fn is_resource_metadata(path: &FieldPath, root: &Schema) -> bool {
    match path.segments() {
        [parent @ .., Segment::Key(key)] if key == "metadata" => {
            parent.is_empty() || root.at(&parent.into()).is_some_and(|node| node.embedded_resource)
        }
        _ => false,
    }
}

/// The schema of an object's property or a map's entry.
pub fn field_schema<'a>(parent: &'a Schema, key: &str) -> Option<&'a Schema> {
    parent.properties.get(key).or_else(|| parent.value_schema())
}

/// What decoding removed, and what it could not read.
#[derive(Default)]
pub struct Decoding {
    pub pruned: Vec<FieldPath>,
    pub malformed: Vec<Finding>,
    /// Server-side apply drops no null, so one that is not allowed gets refused.
    keeps_nulls: bool,
}

/// Makes a whole object what the server would have in hand.
pub fn decode(object: &mut Value, root: &Schema) -> Decoding {
    decode_for(object, root, false)
}

/// The same for a write that may be a server-side apply.
pub fn decode_for(object: &mut Value, root: &Schema, is_apply: bool) -> Decoding {
    let mut decoding = Decoding { keeps_nulls: is_apply, ..Decoding::default() };
    decoding.root(object, root);
    let mut room = ETCD_BYTES;
    if fill_defaults(object, root, &mut room).is_none() {
        let message = format!(
            "the defaults alone are over {ETCD_BYTES} bytes, which is all that etcd stores"
        );
        let finding = Finding::new(&OBJECT_TOO_LARGE, message);
        decoding.malformed.push(finding.help("make the CRD's defaults smaller"));
    }
    decoding
}

/// All of `decode` but the defaults, as after a conversion.
pub fn prune(object: &mut Value, root: &Schema) -> Decoding {
    let mut decoding = Decoding::default();
    decoding.root(object, root);
    decoding
}

impl Decoding {
    fn root(&mut self, object: &mut Value, root: &Schema) {
        match object {
            Value::Object(fields) => self.fields(fields, root, true, false, &LazyPath::Root),
            _ => self.value(object, Some(root), false, &LazyPath::Root),
        }
    }

    /// `preserved` is for the items of a list that preserves unknown fields.
    pub fn value(
        &mut self,
        value: &mut Value,
        schema: Option<&Schema>,
        preserved: bool,
        at: &LazyPath,
    ) {
        match (value, schema) {
            (Value::Object(fields), Some(schema)) => {
                self.fields(fields, schema, schema.embedded_resource, preserved, at);
            }
            (Value::Object(fields), None) if !preserved => {
                self.pruned.extend(fields.keys().map(|key| at.key(key).path()));
                fields.clear();
            }
            (Value::Array(items), _) => {
                let preserved = preserved || schema.is_some_and(Schema::preserves_unknown_fields);
                let item_schema = schema.and_then(Schema::item_schema);
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(item, item_schema, preserved, &at.index(index));
                }
            }
            _ => {}
        }
    }

    fn fields(
        &mut self,
        fields: &mut Map<String, Value>,
        schema: &Schema,
        is_resource: bool,
        preserved: bool,
        at: &LazyPath,
    ) {
        fields.retain(|key, value| {
            let (at, child) = (at.key(key), field_schema(schema, key));
            if !self.keeps_nulls && child.is_some_and(|child| is_dropped_null(value, child)) {
                return false;
            }
            if is_resource && is_resource_key(key) {
                return object_meta::tidy(key, value, &at, self);
            } else if child.is_some() || schema.additional_properties.is_some() {
                self.value(value, child, false, &at);
            } else if !preserved && !schema.preserves_unknown_fields() {
                self.pruned.push(at.path());
                return false;
            }
            true
        });
    }
}

fn is_dropped_null(value: &Value, schema: &Schema) -> bool {
    value.is_null() && !schema.nullable && schema.default.is_none()
}

/// Each default takes its size from `room`. Defaults within defaults multiply, so this gives up
/// when there is none left.
fn fill_defaults(value: &mut Value, schema: &Schema, room: &mut usize) -> Option<()> {
    let mut copy = |key: &str, default: &Value| {
        *room = room.checked_sub(key.len() + least_json_bytes(default))?;
        Some(default.clone())
    };
    if let Some(default) = schema.default.as_ref().filter(|_| value.is_null() && !schema.nullable) {
        *value = copy("", default)?;
    }
    match (value, schema.item_schema()) {
        (Value::Object(fields), _) => {
            for (key, child) in &schema.properties {
                if let Some(default) = child.default.as_ref().filter(|_| !fields.contains_key(key))
                {
                    fields.insert(key.clone(), copy(key, default)?);
                }
            }
            for (key, value) in fields {
                if matches!(value, Value::Null | Value::Object(_) | Value::Array(_))
                    && let Some(child) = field_schema(schema, key)
                {
                    fill_defaults(value, child, room)?;
                }
            }
        }
        (Value::Array(items), Some(item_schema)) => {
            items.iter_mut().try_for_each(|item| fill_defaults(item, item_schema, room))?;
        }
        _ => {}
    }
    Some(())
}
