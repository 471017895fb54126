//! The config's `operator`.

use crdsmith_core::apiserver::go::names;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, Destination, Output, Problem, problem_at};

/// The namespace that kubebuilder's manifests have until they are deployed.
pub const PLACEHOLDER_NAMESPACE: &str = "system";

/// An operator that links crdsmith-operator.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[serde(expecting = "a map such as {name: widgets}")]
pub struct Operator {
    /// The name that its code gives to crdsmith-operator.
    name: String,
    /// Where it runs, for outputs that are no Helm templates. The default is `system`.
    namespace: Option<String>,
    /// Its cargo package, if `rbac` outputs have different `packages`.
    package: Option<String>,
}

impl Operator {
    /// The name of both its Service and its Secret.
    pub fn service(&self) -> String {
        format!("{}-conversion", self.name)
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(PLACEHOLDER_NAMESPACE)
    }

    /// Whether this output holds its role.
    pub fn has_role_in(&self, output: &Output) -> bool {
        let is_read = |package| output.packages.is_empty() || output.packages.contains(package);
        is_rbac(&output) && self.package.as_ref().is_none_or(is_read)
    }

    /// The key at fault and what is wrong.
    pub(super) fn problem(&self, config: &Config) -> Option<Problem> {
        let service = self.service();
        if let Err(why) = names::dns1035_label(&service) {
            return problem_at("name", format!("its Service would be `{service}`, which {why}"));
        }
        if let Err(why) = names::dns_label(self.namespace()) {
            return problem_at("namespace", format!("`{}` {why}", self.namespace()));
        }
        let mut roles = config.outputs.iter().filter(is_rbac);
        let first = roles.clone().next()?;
        if config.sources.is_empty() {
            return problem_at("name", "an operator's rights name its CRDs; add their `sources`");
        }
        match &self.package {
            None if roles.any(|other| other.packages != first.packages) => problem_at(
                "name",
                "the `rbac` outputs read different packages; name the operator's in `package`, \
                 so that only its role may write CRDs",
            ),
            Some(package) if !config.outputs.iter().any(|it| self.has_role_in(it)) => problem_at(
                "package",
                format!("no `rbac` output has `{package}` among its `packages`; use one that does"),
            ),
            _ => None,
        }
    }
}

fn is_rbac(output: &&Output) -> bool {
    matches!(output.destination(), Destination::Rbac(_))
}
