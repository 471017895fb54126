//! From schemars' output to a CRD.

mod origins;
pub mod rules;

use serde_json::Value;

pub use self::origins::Origins;
use crate::config::Source;
use crate::finding::Finding;
use crate::model::Crd;
use crate::probe::RawType;
use crate::source::Index;

/// One root type as a CRD.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// It has one version, whose `storage` is `claims_storage`.
    pub crd: Crd,
    /// The type says in so many words that it is the storage version.
    pub claims_storage: bool,
    pub origins: Origins,
}

/// The CRD of one root type. There is none after an error, or when the version is to be skipped.
pub fn crd(_: &RawType, _: &Index, _: &Source) -> (Option<Lowered>, Vec<Finding>) {
    (None, Vec::new())
}

/// Plain JSON Schema, draft-07, for any type.
pub fn json_schema(_: &RawType, _: &Index) -> (Option<Value>, Vec<Finding>) {
    (None, Vec::new())
}
