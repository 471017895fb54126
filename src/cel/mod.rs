//! CEL rules as the API server treats them: type checks, cost estimates and evaluation.

pub mod rules;

use serde_json::Value;

use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::Schema;
use crate::path::FieldPath;

/// What the server refuses in the `x-kubernetes-validations` of one version's root schema.
pub fn lint(_root: &Schema, _version: KubeVersion) -> Vec<Finding> {
    Vec::new()
}

/// The compiled rules of one version's schema.
pub struct Rules;

impl Rules {
    pub fn compile(_root: &Schema, _version: KubeVersion) -> Self {
        Self
    }

    /// Judges a pruned and defaulted object, as an update if there is an `old` one.
    pub fn check(&self, _object: &Value, _old: Option<&Value>) -> Vec<Finding> {
        Vec::new()
    }

    /// Judges the default of the schema node at `path`.
    pub fn check_default(&self, _path: &FieldPath, _default: &Value) -> Vec<Finding> {
        Vec::new()
    }
}
