//! What schemars and kube say about one type, before it is lowered.

pub mod envelope;
mod inline;
pub(crate) mod json;
mod root;

use std::collections::BTreeMap;
use std::sync::Arc;

use crdsmith_core::model::Crd;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::inline::{DEFINITION, OPTIONAL, for_each_subschema};
pub use self::root::{complete_root, root_of};
use crate::syntax::ItemId;

/// Schemas by name. The kinds of a source share those of Kubernetes' types.
pub type Definitions = BTreeMap<String, Arc<Value>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RawType {
    /// As the config lists it.
    pub path: String,
    /// Its declaration, unless a macro or a registry's crate declares it.
    pub item: Option<ItemId>,
    /// What the type reads.
    pub deserialize: RawSchema,
    /// What the type writes, after `drop_repeats`.
    pub serialize: RawSchema,
    /// For a kube derive: the CRD with its one version, and no schema.
    pub envelope: Option<Crd>,
    /// For a kube derive: the release of its kube-core.
    pub kube: Option<KubeRelease>,
    /// What the type reads under `inline_subschemas`, where `crd()` starts, unless that is just
    /// `deserialize.inlined()`. Attributes and functions can do more to a schema than to a `$ref`.
    pub inlined: Option<Value>,
}

impl RawType {
    /// What the type writes. A field is required here when serde always writes it.
    pub fn written(&self) -> RawSchema {
        let mut written = self.serialize.clone();
        for (name, read) in &self.deserialize.definitions {
            written.definitions.entry(name.clone()).or_insert_with(|| read.clone());
        }
        written
    }
}

/// Most types write what they read, and are kept once.
pub fn drop_repeats(written: &mut Definitions, read: &Definitions) {
    written.retain(|name, own| read.get(name) != Some(own));
}

/// Whether a definition's name or id is one of k8s-openapi's.
pub fn is_kubernetes(name: &str) -> bool {
    name.starts_with("io.k8s.")
}

/// Major, minor and patch version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KubeRelease(pub u64, pub u64, pub u64);

impl KubeRelease {
    pub fn parse(version: &str) -> Option<Self> {
        let mut numbers = version.split(['.', '-', '+']).map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
    }
}

/// schemars' output in draft 2020-12, with no transform applied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RawSchema {
    /// Usually a `$ref`. A kube derive's root has `spec` and `status`, but no `metadata`.
    pub root: Value,
    /// The targets of `#/$defs/NAME`.
    pub definitions: Definitions,
    /// The declarations of those definitions that the index has.
    pub items: BTreeMap<String, ItemId>,
}

/// The key of the definition that a `$ref` points at.
pub fn definition_name(reference: &str) -> String {
    let encoded = reference.rsplit('/').next().unwrap_or(reference);
    let mut pieces = encoded.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece.split_at_checked(2).unwrap_or(("", piece));
        bytes.extend(u8::from_str_radix(code, 16).ok().into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).replace("~1", "/").replace("~0", "~")
}
