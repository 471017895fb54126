//! The values that expressions give. They borrow from the object and the rule wherever they can.

mod compare;
mod from_json;
mod list;
mod map;

use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;

pub use list::List;
pub use map::{Entries, Map};

use super::library::{Cidr, NamedFormat, Pattern, Quantity, Semver, Timestamp, Url};

#[derive(Clone, Debug, Default)]
pub enum Val<'a> {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Shared<'a, str>),
    Bytes(Arc<[u8]>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Arc<Val<'a>>>),
    Type(&'static str),
    Url(Arc<Url>),
    Quantity(Arc<Quantity>),
    Ip(IpAddr),
    Cidr(Cidr),
    Format(&'static NamedFormat),
    Semver(Arc<Semver>),
    /// A constant regular expression, compiled once.
    Pattern(Shared<'a, Pattern>),
    /// The value of a field without a type, which can only be compared.
    Hidden(&'a serde_json::Value),
    /// Content of an optional that has not survived [`Val::without_schema`].
    Lost,
}

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// The arguments are of types that the function does not take.
    NoOverload,
    /// The server's evaluation fails too.
    Error(String),
    /// What the server would give is not known.
    Unknown(String),
    /// The meter has run out.
    Stopped,
}

pub type Outcome<'a> = Result<Val<'a>, Fault>;

pub fn error<T>(message: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Error(message.into()))
}

pub fn unknown<T>(reason: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Unknown(reason.into()))
}

/// Reads a comparison that fails on the server as `instead`, where the server does so.
pub fn lenient(outcome: Result<bool, Fault>, instead: bool) -> Result<bool, Fault> {
    match outcome {
        Err(Fault::NoOverload | Fault::Error(_)) => Ok(instead),
        other => other,
    }
}

/// Like `Cow`, but cheap to clone either way.
#[derive(Debug)]
pub enum Shared<'a, T: ?Sized> {
    Borrowed(&'a T),
    Owned(Arc<T>),
}

impl<T: ?Sized> Clone for Shared<'_, T> {
    fn clone(&self) -> Self {
        match self {
            Self::Borrowed(value) => Self::Borrowed(value),
            Self::Owned(value) => Self::Owned(value.clone()),
        }
    }
}

impl<T: ?Sized> Deref for Shared<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Borrowed(value) => value,
            Self::Owned(value) => value,
        }
    }
}

impl<T: Clone> Shared<'_, T> {
    /// The content to change, which is copied only if something else holds it.
    fn edit(&mut self) -> &mut T {
        match self {
            Self::Owned(value) => Arc::make_mut(value),
            Self::Borrowed(value) => {
                *self = Self::Owned(Arc::new(T::clone(value)));
                self.edit()
            }
        }
    }
}

impl<'a> Val<'a> {
    pub fn text(text: impl Into<Arc<str>>) -> Self {
        Self::Str(Shared::Owned(text.into()))
    }

    pub fn list(items: Vec<Val<'a>>) -> Self {
        Self::List(List::Built(Shared::Owned(items.into()), None))
    }

    pub fn optional(value: Option<Val<'a>>) -> Self {
        Self::Optional(value.map(Arc::new))
    }

    pub fn count(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// A copy of a constant that touches no reference count, which threads would contend for.
    pub fn borrowed(&'a self) -> Self {
        match self {
            Self::Str(text) => Self::Str(Shared::Borrowed(text)),
            Self::Pattern(pattern) => Self::Pattern(Shared::Borrowed(pattern)),
            Self::List(List::Built(items, None)) => {
                Self::List(List::Built(Shared::Borrowed(items), None))
            }
            other => other.clone(),
        }
    }

    /// How many bytes a function may have to read in this value, not counting those in items.
    pub fn text_bytes(&self) -> usize {
        match self {
            Self::Str(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Optional(Some(inner)) => inner.text_bytes(),
            Self::Url(url) => url.length,
            Self::Semver(version) => version.length,
            _ => 0,
        }
    }

    /// What `size()` gives: strings count characters.
    pub fn size(&self) -> Option<usize> {
        match self {
            Self::Str(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(list) => Some(list.len()),
            Self::Map(map) => Some(map.len()),
            _ => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Str(_) | Self::Pattern(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Url(_) => "kubernetes.URL",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Hidden(_) | Self::Lost => "unknown",
        }
    }
}
