//! Which rendered objects a check is about, and where their pod specs are.

use std::fmt;
use std::path::PathBuf;

use crdsmith_core::finding::Finding;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use crate::config::workloads::{Selector, Target, Workloads};

/// An object that the chart renders.
#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub value: Value,
    /// The template that it comes from.
    pub template: PathBuf,
    /// Whether that is under a `templates/`, and not in a `crds/`.
    pub is_templated: bool,
    /// The keys that one of its maps has twice.
    pub repeated_keys: Vec<String>,
}

impl Manifest {
    pub fn api_version(&self) -> &str {
        self.value["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.value["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.value["metadata"]["annotations"][key].as_str().map(str::trim)
    }

    /// The events on which Helm applies it, such as `pre-install`.
    pub fn hooks(&self) -> impl Iterator<Item = &str> {
        self.annotation("helm.sh/hook").into_iter().flat_map(|list| list.split(',')).map(str::trim)
    }

    pub fn is_hook(&self) -> bool {
        self.hooks().next().is_some()
    }

    /// Whether Helm upgrades, rolls back and deletes it with the release.
    pub fn is_in_release(&self) -> bool {
        self.is_templated && !self.is_hook()
    }

    /// Points a finding at this object and its template.
    pub fn about(&self, finding: Finding) -> Finding {
        finding.file(&self.template).with("kind", self.kind()).with("name", self.name())
    }

    /// Custom workloads, such as rollouts, are known by having containers in the usual place.
    pub fn pod_spec(&self) -> Option<FieldPath> {
        let keys: &[&str] = match self.kind() {
            "Pod" => &["spec"],
            "PodTemplate" => &["template", "spec"],
            "CronJob" => &["spec", "jobTemplate", "spec", "template", "spec"],
            _ => &["spec", "template", "spec"],
        };
        let spec = keys.iter().fold(&self.value, |value, key| &value[key]);
        spec["containers"]
            .is_array()
            .then(|| keys.iter().fold(FieldPath::root(), |path, key| path.key(*key)))
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind(), self.name())
    }
}

impl Selector {
    fn matches(&self, manifest: &Manifest) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind == manifest.kind())
            && self.name.as_ref().is_none_or(|pattern| fits(manifest.name(), pattern))
    }
}

/// Whether `name` is `pattern` with some text in place of each `*`.
fn fits(name: &str, pattern: &str) -> bool {
    let mut parts = pattern.split('*');
    let (start, Some(end)) = (parts.next().unwrap_or_default(), parts.next_back()) else {
        return name == pattern;
    };
    let middle = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    middle
        .and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

impl Target<'_> {
    /// Each chosen object with the field's full path in it, and what was asked for but not found.
    pub fn find<'m>(
        &self,
        manifests: &'m [Manifest],
    ) -> (Vec<(&'m Manifest, FieldPath)>, Vec<String>) {
        let place = |manifest: &'m Manifest| {
            let path = match (self.field, self.pod_field) {
                (Some(field), _) => field.clone(),
                (None, inside) => manifest.pod_spec()?.join(inside?.segments()),
            };
            Some((manifest, path))
        };
        let is_chosen = |manifest: &Manifest| match self.workloads {
            Workloads::All => manifest.pod_spec().is_some(),
            Workloads::Only(selectors) => {
                selectors.iter().any(|selector| selector.matches(manifest))
            }
        };
        let found: Vec<_> = (manifests.iter())
            .filter(|manifest| {
                is_chosen(manifest) && !self.except.iter().any(|one| one.matches(manifest))
            })
            .filter_map(place)
            .collect();

        let suffix = if self.field.is_none() { " with a pod spec" } else { "" };
        let mut absent = Vec::new();
        if let Workloads::Only(selectors) = self.workloads {
            let unmatched = selectors
                .iter()
                .filter(|one| !found.iter().any(|(manifest, _)| one.matches(manifest)));
            absent.extend(unmatched.map(|selector| format!("{selector}{suffix}")));
        }
        if found.is_empty() && absent.is_empty() {
            absent.push("workload".into());
        }
        (found, absent)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["ab-c", "*", "ab*", "*-c", "*b-*", "a*-*c", "ab-c*"] {
            assert!(super::fits("ab-c", pattern), "{pattern}");
        }
        for pattern in ["", "ab", "b*", "*b", "ab-*-c", "*-*b*"] {
            assert!(!super::fits("ab-c", pattern), "{pattern}");
        }
    }
}
