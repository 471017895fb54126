//! The part of crdsmith that an operator links: [`conversion`].
//!
//! Nothing here touches files, processes or the network, and nothing depends on kube or
//! k8s-openapi, so any release of those works beside it.

pub mod conversion;

// What the `crdsmith` command builds on. It is no API: that crate pins this one's exact version.
#[doc(hidden)]
pub mod apiserver;
#[doc(hidden)]
pub mod document;
#[doc(hidden)]
pub mod finding;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod kube_version;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod migration;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod path;
#[doc(hidden)]
pub mod secret;
#[doc(hidden)]
pub mod wording;
#[doc(hidden)]
pub mod yaml;
