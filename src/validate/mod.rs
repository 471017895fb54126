//! Would the API server accept, and keep, this object?
//!
//! A `Validator` answers for one CRD and a `Catalog` for many. Both are pure; `files` is the edge
//! that reads users' manifests.

mod catalog;
pub mod correlate;
mod decode;
mod defaults;
mod describe;
mod endpoint;
mod go;
mod hints;
mod junctors;
mod keywords;
mod metadata;
mod numbers;
mod object_meta;
mod patterns;
mod place;
pub mod rules;
mod scale;
mod uniqueness;
mod validator;

pub use catalog::{Catalog, ETCD_BYTES};
pub use defaults::DefaultChecker;
pub use describe::json_bytes;
pub use go::{formats, names, re2, time, url};
pub use validator::{Validator, Verdict};
