//! The group `core.k8sgpt.ai`.

mod scheduling;
pub mod v1alpha1;
