//! What the probe learns about one type.

use std::collections::BTreeMap;

use crdsmith_core::model::Crd;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::rust::source::ItemId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RawType {
    /// As the config lists it.
    pub path: String,
    /// Its declaration, unless a macro or a registry's crate declares it.
    pub item: Option<ItemId>,
    /// What the type reads.
    pub deserialize: RawSchema,
    /// What the type writes. A field is required here when serde always writes it.
    pub serialize: RawSchema,
    /// For a kube derive: the CRD with its one version, and no schema.
    pub envelope: Option<Crd>,
}

/// schemars' output in draft 2020-12, with no transform applied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RawSchema {
    /// Usually a `$ref`. A kube derive's root has `spec` and `status`, but no `metadata`.
    pub root: Value,
    /// The targets of `#/$defs/NAME`.
    pub definitions: BTreeMap<String, Value>,
    /// The declarations of those definitions that the index has.
    pub items: BTreeMap<String, ItemId>,
}
