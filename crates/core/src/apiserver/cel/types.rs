//! The static types of CEL expressions.

use std::fmt;
use std::sync::Arc;

use super::shape::Shape;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    /// A type of one of Kubernetes' libraries, such as `Quantity`.
    Library(&'static str),
    Object(Arc<Shape>),
    Generic(Generic, Arc<[Type]>),
    /// Not yet inferred.
    Variable(usize),
}

/// A type that takes parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generic {
    List,
    Map,
    Optional,
    /// The type of a type.
    Meta,
}

impl Generic {
    pub fn name(self) -> &'static str {
        match self {
            Self::List => "list",
            Self::Map => "map",
            Self::Optional => "optional",
            Self::Meta => "type",
        }
    }

    pub fn of(self, parameter: Type) -> Type {
        Type::Generic(self, [parameter].into())
    }
}

impl Type {
    pub fn list(item: Type) -> Self {
        Generic::List.of(item)
    }

    pub fn map(key: Type, value: Type) -> Self {
        Self::Generic(Generic::Map, [key, value].into())
    }

    /// The parameters, if this is that generic type.
    pub fn parameters_of(&self, generic: Generic) -> Option<&[Type]> {
        match self {
            Self::Generic(own, parameters) if *own == generic => Some(parameters),
            _ => None,
        }
    }

    pub fn inside(&self, generic: Generic) -> Option<&Type> {
        self.parameters_of(generic)?.first()
    }

    /// Whether values of this type have no length.
    pub fn is_scalar(&self) -> bool {
        use Type::{Bool, Double, Duration, Int, Timestamp, Uint};
        matches!(self, Bool | Int | Uint | Double | Duration | Timestamp)
            || self.inside(Generic::Optional).is_some_and(Self::is_scalar)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dyn | Self::Variable(_) => "dyn",
            Self::Null => "null",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "duration",
            Self::Timestamp => "timestamp",
            Self::Library(name) => name,
            Self::Object(_) => "object",
            Self::Generic(generic, parameters) => {
                return write!(f, "{}<{}>", generic.name(), listed(parameters));
            }
        })
    }
}

pub fn listed(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}
