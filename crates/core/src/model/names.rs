//! Keywords whose value is one of a few names.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Declares an enum of the names that the server takes. `Other` holds the rest, for `lint`.
macro_rules! names {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident: $text:literal),+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum $name {
            $($variant,)+
            Other(String),
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)+
                    Self::Other(text) => text,
                }
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                match text.as_str() {
                    $($text => Self::$variant,)+
                    _ => Self::Other(text),
                }
            }
        }

        impl From<$name> for String {
            fn from(name: $name) -> Self {
                name.as_str().to_owned()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.as_str())
            }
        }
    )+};
}

names! {
    /// The `type` keyword.
    SchemaType {
        Object: "object", Array: "array", String: "string", Integer: "integer", Number: "number",
        Boolean: "boolean"
    }
    /// `x-kubernetes-list-type`.
    ListType { Atomic: "atomic", Set: "set", Map: "map" }
    /// `x-kubernetes-map-type`.
    MapType { Atomic: "atomic", Granular: "granular" }
    /// `spec.scope`.
    CrdScope { Namespaced: "Namespaced", Cluster: "Cluster" }
}

impl SchemaType {
    pub fn holds(&self, value: &Value) -> bool {
        match self {
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
            Self::String => value.is_string(),
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Other(_) => true,
        }
    }
}

/// A CRD that gives no scope has an invalid one.
impl Default for CrdScope {
    fn default() -> Self {
        Self::Other(String::new())
    }
}
