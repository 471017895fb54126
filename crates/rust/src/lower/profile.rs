//! Whose schema a source gives: `profile`, `improvements` and `controllerGen`.

use std::fmt;
use std::str::FromStr;

use crdsmith_core::wording::with_spelling_hint;
use schemars::JsonSchema;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

/// The release of controller-gen whose bytes are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
pub enum ControllerGen {
    #[default]
    #[serde(rename = "0.21")]
    V0_21,
    #[serde(rename = "0.23")]
    V0_23,
}

/// Which generator's schema the types get.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    /// What controller-gen writes for the same API in Go.
    #[default]
    ControllerGen,
    /// What the `crd()` of kube's derive gives.
    Kube,
}

/// One way in which the `controller-gen` profile differs from the `kube` profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Improvement {
    SkippedNulls,
    OptionalEnums,
    KubernetesTypes,
    Sets,
    StructMerge,
    Aliases,
    KnownFormats,
    IntegerBounds,
    QuantityPattern,
    ConditionBounds,
    FreeFormValues,
    EmbeddedMetadata,
    WrittenFields,
    StructuralEnums,
    StructuralTypes,
    Descriptions,
}

impl Improvement {
    pub const ALL: [Self; 16] = [
        Self::SkippedNulls,
        Self::OptionalEnums,
        Self::KubernetesTypes,
        Self::Sets,
        Self::StructMerge,
        Self::Aliases,
        Self::KnownFormats,
        Self::IntegerBounds,
        Self::QuantityPattern,
        Self::ConditionBounds,
        Self::FreeFormValues,
        Self::EmbeddedMetadata,
        Self::WrittenFields,
        Self::StructuralEnums,
        Self::StructuralTypes,
        Self::Descriptions,
    ];

    /// What changes in the schema, and what that does to users.
    pub fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::SkippedNulls => (
                "`nullable` goes from an `Option` with `skip_serializing_if`",
                "A create or update drops such a null, and server-side apply refuses it",
            ),
            Self::OptionalEnums => (
                "An optional enum is written as the enum itself, without null among its values",
                "A create or update drops a null, where it was refused",
            ),
            Self::KubernetesTypes => (
                "Kubernetes' types gain list and map types, merge keys and defaults, and a \
                 reference's `name` becomes optional",
                "Server-side apply merges by key and replaces a reference whole; duplicate keys \
                 are refused",
            ),
            Self::Sets => (
                "A `BTreeSet` or `HashSet` of scalars becomes list type `set`",
                "Repeated items are refused, and server-side apply merges the items",
            ),
            Self::StructMerge => (
                "`StructMerge`, which kube writes under a keyword that does not exist, becomes \
                 the map type",
                "Server-side apply replaces an atomic struct whole",
            ),
            Self::Aliases => (
                "Each `#[serde(alias)]` becomes a field or an enum value, and `#[serde(other)]` \
                 allows any value",
                "The other name is kept, where it was pruned or refused; both names at once are \
                 refused",
            ),
            Self::KnownFormats => (
                "Formats such as `uint32` and `float` change or go",
                "The server stops warning about unknown formats",
            ),
            Self::IntegerBounds => {
                ("A `u32` gains its maximum", "Numbers that the type cannot read are refused")
            }
            Self::QuantityPattern => {
                ("`Quantity` gains its pattern", "Text that is no quantity is refused")
            }
            Self::ConditionBounds => (
                "`Condition` gains its bounds, patterns and status values",
                "A condition with an empty reason, for one, is refused",
            ),
            Self::FreeFormValues => (
                "`RawExtension` and `Value` preserve unknown fields",
                "Their content is kept, where it was pruned",
            ),
            Self::EmbeddedMetadata => (
                "A nested `ObjectMeta` has only its name, namespace, labels, annotations and \
                 finalizers",
                "Its other fields are pruned",
            ),
            Self::WrittenFields => (
                "The schema also allows what serde only writes, such as a field with \
                 `skip_deserializing`",
                "What the operator writes is kept, where it was pruned or refused",
            ),
            Self::StructuralEnums => (
                "Tagged, untagged and flattened enums become one structural schema",
                "Enums on which `crd()` panics can be used; others may be checked more closely",
            ),
            Self::StructuralTypes => (
                "Recursive types, tuples, flattened maps, maps with typed keys and \
                 `deny_unknown_fields` get a structural schema",
                "Types for which the server refuses kube's CRD can be used",
            ),
            Self::Descriptions => (
                "Descriptions follow controller-gen's rules, and the root declares `apiVersion`, \
                 `kind` and `metadata`",
                "`kubectl explain` prints other text",
            ),
        }
    }
}

impl fmt::Display for Improvement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Improvement {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::deserialize(StrDeserializer::<Error>::new(name))
            .map_err(|error| with_spelling_hint(&error.to_string()))
    }
}
