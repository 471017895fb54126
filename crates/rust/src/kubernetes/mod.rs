//! What Kubernetes knows about its own types and k8s-openapi leaves out.
//!
//! Types go by their name in `$defs`, such as `io.k8s.api.core.v1.Toleration`.

mod definitions;
mod facts;

pub use definitions::{definition, definition_names};
pub use facts::restore_facts;

/// What controller-gen writes for a root's `apiVersion`.
pub const API_VERSION_DESCRIPTION: &str = include_str!("api_version.txt");

/// What controller-gen writes for a root's `kind`.
pub const KIND_DESCRIPTION: &str = include_str!("kind.txt");
