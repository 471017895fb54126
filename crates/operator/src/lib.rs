//! What a Kubernetes operator links to carry its CRDs across an upgrade.
//!
//! Nothing here depends on kube or k8s-openapi, so any release of those works beside it.

pub mod webhook;
