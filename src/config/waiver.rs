//! An entry of `waivers`.

use crdsmith_core::path::FieldPath;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// An intended break that `diff` accepts.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[serde(expecting = "a map with `rule`, `crd` and `reason`")]
pub struct Waiver {
    /// The id of a `diff` rule, such as `field-removed`.
    pub rule: String,
    /// The CRD's name or kind.
    pub crd: String,
    /// The default is every version.
    pub version: Option<String>,
    /// The field, and all below it. The default is the whole CRD.
    pub path: Option<FieldPath>,
    /// Why the break is acceptable. Reports show it.
    #[serde(deserialize_with = "reason")]
    pub reason: String,
}

fn reason<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let reason = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
    match reason.trim() {
        "" => Err(D::Error::custom("a waiver needs a `reason`; say why the break is acceptable")),
        reason => Ok(reason.to_owned()),
    }
}
