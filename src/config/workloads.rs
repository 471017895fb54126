//! How an entry of `charts` chooses workloads, and a field in them.

use std::fmt;

use crdsmith_core::path::FieldPath;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor, value::SeqAccessDeserializer};

/// Objects by kind, by name, or both.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selector {
    /// Such as `Deployment`.
    pub kind: Option<String>,
    /// A `*` stands for any text, as in `*-agent`.
    pub name: Option<String>,
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.as_deref().unwrap_or("object"))?;
        self.name.iter().try_for_each(|name| write!(f, " named {name}"))
    }
}

#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum Workloads {
    /// Everything that has a pod spec.
    #[default]
    All,
    #[schemars(untagged)]
    Only(Vec<Selector>),
}

// Written out because an untagged enum would hide a selector's mistyped key.
impl<'de> Deserialize<'de> for Workloads {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Workloads;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("`all`, or a list such as [{kind: Deployment, name: operator}]")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Workloads, E> {
                (text == "all")
                    .then_some(Workloads::All)
                    .ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Workloads, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items)).map(Workloads::Only)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

/// A field in some workloads. Exactly one of `field` and `pod_field` is set.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub field: Option<&'a FieldPath>,
    pub pod_field: Option<&'a FieldPath>,
    pub workloads: &'a Workloads,
    pub except: &'a [Selector],
}
