//! The one typed model of a CustomResourceDefinition.
//!
//! It holds invalid CRDs too, because `lint` has to explain them: keywords that the API server
//! does not know or forbids stay in each struct's `extra` map, and are written back unchanged.

mod crd;
mod names;
mod properties;
mod schema;
mod schema_forms;

use std::collections::BTreeMap;

pub use crd::*;
pub use names::*;
pub use properties::Properties;
pub use schema::*;
pub use schema_forms::*;

/// Keys that the model has no field for.
pub type Extra = BTreeMap<String, serde_json::Value>;

/// The group and version of an `apiVersion`. The core group's name is empty.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// The version in an object's `apiVersion`.
pub fn version_of(object: &serde_json::Value) -> &str {
    split_api_version(object["apiVersion"].as_str().unwrap_or_default()).1
}

/// Sorts API versions from oldest to newest: `v1alpha2`, `v1beta1`, `v1`, `v2alpha1`. Names of any
/// other form come first.
pub fn version_order(name: &str) -> Option<(u32, usize, u32)> {
    let name = name.strip_prefix('v')?;
    for (maturity, word) in ["alpha", "beta"].into_iter().enumerate() {
        if let Some((major, minor)) = name.split_once(word) {
            return Some((major.parse().ok()?, maturity, minor.parse().unwrap_or(0)));
        }
    }
    Some((name.parse().ok()?, 2, 0))
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Go reads `null` as a field's zero value, and so does the API server.
fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + Default,
{
    Ok(<Option<T> as serde::Deserialize>::deserialize(deserializer)?.unwrap_or_default())
}
