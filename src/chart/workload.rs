//! Which rendered objects a check is about, and where their pod specs are.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor, value::SeqAccessDeserializer};
use serde_json::Value;

use crate::finding::Finding;
use crate::path::FieldPath;

/// An object that the chart renders.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub value: Value,
    /// The template that it comes from.
    pub template: PathBuf,
}

impl Manifest {
    pub fn api_version(&self) -> &str {
        self.value["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    fn name(&self) -> &str {
        self.value["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// Points a finding at this object and its template.
    pub fn about(&self, finding: Finding) -> Finding {
        finding.file(&self.template).with("kind", self.kind()).with("name", self.name())
    }

    /// Custom workloads, such as rollouts, are known by having containers in the usual place.
    fn pod_spec(&self) -> Option<FieldPath> {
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

/// Objects by kind, by name, or both.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selector {
    /// Such as `Deployment`.
    kind: Option<String>,
    /// A `*` stands for any text, as in `*-agent`.
    name: Option<String>,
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

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.as_deref().unwrap_or("object"))?;
        self.name.iter().try_for_each(|name| write!(f, " named {name}"))
    }
}

#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum Workloads {
    /// Everything that has a pod spec.
    #[default]
    All,
    #[schemars(untagged)]
    Only(Vec<Selector>),
}

// Written out because an untagged enum would hide a selector's mistyped key.
impl<'de> Deserialize<'de> for Workloads {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Workloads;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("`all`, or a list such as [{kind: Deployment, name: operator}]")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Workloads, E> {
                (text == "all")
                    .then_some(Workloads::All)
                    .ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Workloads, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items)).map(Workloads::Only)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

/// A field in some workloads. Exactly one of `field` and `pod_field` is set.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub field: Option<&'a FieldPath>,
    pub pod_field: Option<&'a FieldPath>,
    pub workloads: &'a Workloads,
    pub except: &'a [Selector],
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
