//! What sort of value a schema node describes.

use std::fmt;

use crdsmith_core::model::{Schema, SchemaType};

/// A node's `type`, with maps told from objects and the two untyped forms named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Any,
    Object,
    Map,
    List,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
}

impl Shape {
    pub fn of(schema: &Schema) -> Self {
        match &schema.schema_type {
            _ if schema.int_or_string => Self::IntOrString,
            Some(SchemaType::Object) if schema.value_schema().is_some() => Self::Map,
            Some(SchemaType::Object) => Self::Object,
            Some(SchemaType::Array) => Self::List,
            Some(SchemaType::String) => Self::String,
            Some(SchemaType::Integer) => Self::Integer,
            Some(SchemaType::Number) => Self::Number,
            Some(SchemaType::Boolean) => Self::Boolean,
            Some(SchemaType::Other(_)) | None => Self::Any,
        }
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self, Self::Any | Self::Object | Self::Map | Self::List)
    }

    /// Whether some value has both this shape and the plain shape `plain`.
    pub fn may_be(self, plain: Self) -> bool {
        self == plain
            || matches!(
                (self, plain),
                (Self::Any, _)
                    | (Self::IntOrString, Self::String | Self::Number)
                    | (Self::Integer, Self::Number)
                    | (Self::Map, Self::Object)
            )
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "any value",
            Self::Object => "object",
            Self::Map => "map",
            Self::List => "list",
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::IntOrString => "int-or-string",
        })
    }
}

/// "string", "list of objects", "map of strings".
pub fn describe(schema: &Schema) -> String {
    let shape = Shape::of(schema);
    match schema.item_schema().or(schema.value_schema()) {
        Some(inner) if matches!(shape, Shape::List | Shape::Map) => {
            format!("{shape} of {}s", Shape::of(inner))
        }
        _ => shape.to_string(),
    }
}

/// A limit on a length or a number of items or keys.
pub fn size(limit: i64) -> usize {
    usize::try_from(limit).unwrap_or(0)
}
