//! A schema node as CEL sees it: a type, and the sizes that cost estimates assume.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::escape::{escape, unescape};
use super::types::Type;
use crate::kube_version::KubeVersion;
use crate::model::{ListType, Schema, SchemaType};
use crate::path::{FieldPath, Segment};

/// What the server assumes an unbounded value can fill.
pub const REQUEST_BYTES: u64 = 3 << 20;

/// The first release that knows how long a resource's name can be.
const BOUNDS_NAMES_SINCE: u32 = 37;

#[derive(Debug)]
pub struct Shape {
    pub form: Form,
    pub nullable: bool,
    /// Most items, entries or bytes. Zero for what has no length.
    pub max_size: u64,
    /// Whether `max_size` is assumed, for want of a bound.
    pub unbounded: bool,
    /// Whether the server supplies this node, and so heeds no bound that the schema gives it.
    pub implied: bool,
    /// Length of the shortest JSON text.
    pub min_bytes: u64,
}

#[derive(Debug)]
pub enum Form {
    Bool,
    Int,
    Double,
    String,
    Bytes,
    Duration,
    Date,
    DateTime,
    IntOrString,
    List(Arc<Shape>, ListKind),
    Map(Arc<Shape>),
    /// Properties by their JSON names.
    Object(BTreeMap<String, Arc<Shape>>),
    /// Without a type: rules cannot name it, but it counts when objects are compared.
    Hidden,
    /// JSON that has lost its schema.
    Raw,
}

#[derive(Debug)]
pub enum ListKind {
    Atomic,
    Set,
    /// The keys as equality looks them up, which is by their escaped names.
    Map(Vec<String>),
}

pub static RAW: Shape = Shape::sizeless(Form::Raw, 0);

impl Shape {
    pub const fn sizeless(form: Form, min_bytes: u64) -> Self {
        Self { form, nullable: false, max_size: 0, unbounded: false, implied: false, min_bytes }
    }

    fn sized(form: Form, min_bytes: u64, bound: Option<u64>, assumed: u64) -> Self {
        let (max_size, unbounded) = (bound.unwrap_or(assumed), bound.is_none());
        Self { form, nullable: false, max_size, unbounded, implied: false, min_bytes }
    }

    pub fn of(schema: &Schema, is_root: bool, version: KubeVersion) -> Arc<Self> {
        let room = REQUEST_BYTES - 2;
        let shape = match (&schema.schema_type, schema.item_schema(), schema.value_schema()) {
            _ if schema.int_or_string => Self::sized(Form::IntOrString, 1, max_bytes(schema), room),
            (Some(SchemaType::Boolean), ..) => Self::sizeless(Form::Bool, 4),
            (Some(SchemaType::Integer), ..) => Self::sizeless(Form::Int, 1),
            (Some(SchemaType::Number), ..) => Self::sizeless(Form::Double, 1),
            (Some(SchemaType::String), ..) => Self::string(schema),
            (Some(SchemaType::Array), Some(items), _) => {
                let items = Self::of(items, false, version);
                let assumed = room / (items.min_bytes + 1);
                let form = Form::List(items, list_kind(schema));
                Self::sized(form, 2, bound(schema.max_items), assumed)
            }
            (Some(SchemaType::Object), _, Some(values)) => {
                let values = Self::of(values, false, version);
                let assumed = room / (values.min_bytes + 6);
                Self::sized(Form::Map(values), 2, bound(schema.max_properties), assumed)
            }
            (Some(SchemaType::Object), ..) => {
                Self::object(schema, is_root || schema.embedded_resource, version)
            }
            _ => Self::sizeless(Form::Hidden, 0),
        };
        Arc::new(Self { nullable: schema.nullable, ..shape })
    }

    fn string(schema: &Schema) -> Self {
        let room = REQUEST_BYTES - 2;
        match schema.format.as_deref() {
            Some("byte") => Self::sized(Form::Bytes, 2, bound(schema.max_length), room),
            Some("duration") => Self::sized(Form::Duration, 3, Some(32), room),
            Some("date") => Self::sized(Form::Date, 12, Some(12), room),
            Some("date-time") => Self::sized(Form::DateTime, 21, Some(32), room),
            _ => {
                let choices = schema.enum_values.iter();
                let longest = choices.map(|value| value.as_str().map_or(0, str::len) as u64).max();
                Self::sized(Form::String, 2, max_bytes(schema).or(longest), room)
            }
        }
    }

    fn object(schema: &Schema, is_resource: bool, version: KubeVersion) -> Self {
        let mut properties: BTreeMap<_, _> = (schema.properties.iter())
            .map(|(name, property)| (name.clone(), Self::of(property, false, version)))
            .collect();
        let implied = is_resource && !declares_identity(schema);
        if implied {
            let string = |name: &str| {
                let shape = Self { implied: true, ..Self::string(&Schema::default()) };
                (name.to_owned(), Arc::new(shape))
            };
            let name = |(name, most): (&str, i64)| {
                if !version.at_least(BOUNDS_NAMES_SINCE) {
                    return string(name);
                }
                let own = schema.properties.get("metadata").and_then(|it| it.properties.get(name));
                let most = own.and_then(|own| own.max_length).map_or(most, |own| own.min(most));
                let bounded = Schema { max_length: Some(most), ..Schema::default() };
                (name.to_owned(), Arc::new(Self::string(&bounded)))
            };
            let names = Form::Object([("name", 253), ("generateName", 252)].map(name).into());
            properties.extend(["apiVersion", "kind"].map(string));
            properties.insert("metadata".into(), Arc::new(Self::sizeless(names, 2)));
        }
        let defaulted = |name: &str| {
            !(implied && matches!(name, "apiVersion" | "kind" | "metadata"))
                && schema.properties.get(name).is_some_and(|property| property.default.is_some())
        };
        let required: BTreeSet<_> = schema.required.iter().collect();
        let content: u64 = (required.into_iter())
            .filter_map(|name| Some((name, properties.get(name)?)))
            .filter(|(name, shape)| !defaulted(name) && shape.is_typed())
            .map(|(name, shape)| name.len() as u64 + shape.min_bytes + 4)
            .sum();
        Self::sizeless(Form::Object(properties), 2 + content)
    }

    pub fn is_typed(&self) -> bool {
        match &self.form {
            Form::List(inner, _) | Form::Map(inner) => inner.is_typed(),
            form => !matches!(form, Form::Hidden | Form::Raw),
        }
    }

    pub fn cel_type(self: &Arc<Self>) -> Option<Type> {
        Some(match &self.form {
            Form::Bool => Type::Bool,
            Form::Int => Type::Int,
            Form::Double => Type::Double,
            Form::String => Type::String,
            Form::Bytes => Type::Bytes,
            Form::Duration => Type::Duration,
            Form::Date | Form::DateTime => Type::Timestamp,
            Form::IntOrString => Type::Dyn,
            Form::List(items, _) => Type::list(items.cel_type()?),
            Form::Map(values) => Type::map(Type::String, values.cel_type()?),
            Form::Object(_) => Type::Object(self.clone()),
            Form::Hidden | Form::Raw => return None,
        })
    }

    /// The shape of a list's items or a map's values.
    pub fn element(&self) -> Option<&Arc<Shape>> {
        match &self.form {
            Form::List(inner, _) | Form::Map(inner) => Some(inner),
            _ => None,
        }
    }

    pub fn properties(&self) -> Option<&BTreeMap<String, Arc<Shape>>> {
        match &self.form {
            Form::Object(properties) => Some(properties),
            _ => None,
        }
    }

    pub fn child(&self, segment: &Segment) -> Option<&Arc<Shape>> {
        match segment {
            Segment::Key(key) => self.properties()?.get(key),
            _ => self.element(),
        }
    }

    /// The typed property whose CEL name is exactly `name`.
    pub fn field(&self, name: &str) -> Option<&Arc<Shape>> {
        let property = unescape(name).filter(|raw| escape(raw).as_deref() == Some(name))?;
        self.properties()?.get(property.as_ref()).filter(|shape| shape.is_typed())
    }

    /// Where `inner`, which is this very node or one below it, stands.
    pub fn path_to(&self, inner: &Shape) -> Option<FieldPath> {
        let through = |segment: Segment, child: &Shape| {
            let rest = child.path_to(inner)?;
            Some(FieldPath::root().child(segment).join(rest.segments()))
        };
        match &self.form {
            _ if std::ptr::eq(self, inner) => Some(FieldPath::root()),
            Form::List(items, _) => through(Segment::Items, items),
            Form::Map(values) => through(Segment::Values, values),
            Form::Object(properties) => {
                properties.iter().find_map(|(name, child)| through(Segment::key(name), child))
            }
            _ => None,
        }
    }

    /// The schema keyword that limits this node's size, if one can.
    pub fn bound_keyword(&self) -> Option<&'static str> {
        match self.form {
            Form::List(..) => Some("maxItems"),
            Form::Map(_) => Some("maxProperties"),
            Form::String | Form::Bytes | Form::IntOrString => Some("maxLength"),
            _ => None,
        }
    }
}

/// Two objects are one type only if they stand at one path.
impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

pub fn bound(keyword: Option<i64>) -> Option<u64> {
    keyword.map(|limit| limit.max(0).unsigned_abs())
}

fn max_bytes(schema: &Schema) -> Option<u64> {
    bound(schema.max_length).map(|characters| characters.saturating_mul(4))
}

fn list_kind(schema: &Schema) -> ListKind {
    let lookup = |key: &String| escape(key).unwrap_or_else(|| key.clone());
    match schema.list_type {
        Some(ListType::Set) => ListKind::Set,
        Some(ListType::Map) => ListKind::Map(schema.list_map_keys.iter().map(lookup).collect()),
        _ => ListKind::Atomic,
    }
}

/// A resource keeps its own `apiVersion`, `kind` and `metadata` only if it spells out all of them.
fn declares_identity(schema: &Schema) -> bool {
    let string = |parent: &Schema, name: &str| {
        parent.properties.get(name).is_some_and(|property| property.is(SchemaType::String))
    };
    string(schema, "apiVersion")
        && string(schema, "kind")
        && schema.properties.get("metadata").is_some_and(|metadata| {
            metadata.is(SchemaType::Object)
                && string(metadata, "name")
                && string(metadata, "generateName")
        })
}
