//! The config's `diff` section.

use std::collections::BTreeMap;

use crdsmith_core::apiserver::lint::{RuleId, Setting};
use crdsmith_core::finding::Level;
use schemars::JsonSchema;
use serde::Deserialize;

/// Severity levels for the changes that `diff` reports.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "DiffPolicy")]
pub struct Policy {
    /// Levels by rule id. Giving `deprecation-skipped` a level switches it on.
    pub rules: BTreeMap<RuleId, Setting>,
    /// The highest level that a change may have, by the maturity of its version.
    pub maturity: MaturityLevels,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MaturityLevels {
    /// For versions such as `v1alpha1`. The default is `error`.
    pub alpha: Option<Level>,
    /// For versions such as `v1beta1`. The default is `error`.
    pub beta: Option<Level>,
    /// For all other versions. The default is `error`.
    pub stable: Option<Level>,
}
