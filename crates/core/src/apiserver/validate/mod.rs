//! Would the API server accept, and keep, this object?
//!
//! A `Validator` answers for one CRD and a `Catalog` for many.

mod apply;
mod catalog;
mod decode;
mod defaults;
mod describe;
mod endpoint;
mod hints;
mod junctors;
mod keywords;
mod lazy_path;
mod metadata;
mod numbers;
mod object_meta;
mod old_objects;
mod patterns;
pub mod rules;
mod scale;
mod uniqueness;
mod validator;

pub use catalog::Catalog;
pub use decode::{Decoding, ETCD_BYTES, decode, is_resource_key, is_resource_metadata, prune};
pub use defaults::DefaultChecker;
pub use describe::json_bytes;
pub use metadata::{ANNOTATION_BYTES, faults as metadata_faults};
pub use numbers::unfit_bound;
pub use object_meta::keys as metadata_keys;
pub use old_objects::OldObjects;
pub use validator::{Validator, Verdict};
