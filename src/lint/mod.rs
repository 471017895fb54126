//! Would the API server accept this CRD?

mod conventions;
pub mod rules;
mod settings;

pub use settings::Settings;

use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::Crd;

/// What the server refuses in the CRD. Every finding is an error.
pub fn refusals(_crd: &Crd, _release: KubeVersion) -> Vec<Finding> {
    Vec::new()
}

/// The refusals, what users come to regret, and the conventions, at the levels of `settings`.
pub fn all(crd: &Crd, release: KubeVersion, settings: &Settings) -> Vec<Finding> {
    settings.apply(refusals(crd, release))
}
