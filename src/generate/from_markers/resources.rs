//! The resources of Kubernetes' own API groups and of the project's.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::wording::did_you_mean;

use super::marker::Line;
use super::rules::RESOURCE_UNKNOWN;

/// A group and its resources on each line. It has alpha resources too, and those that only
/// authorization knows, such as `users`.
const BUILT_IN: &str = include_str!("resources.txt");

/// What any built-in resource may have. Projects grant many that do not exist, to no harm.
const SUBRESOURCES: &str = "approval attach binding checkpoint configz driver ephemeralcontainers \
                            eviction exec finalize finalizers healthz log metrics pods portforward \
                            proxy resize restricted scale spec stats status token";

/// By group, then by plural. The value is the subresources, unless any name is one.
pub struct Resources<'a>(BTreeMap<&'a str, BTreeMap<&'a str, Option<Vec<&'a str>>>>);

impl<'a> Resources<'a> {
    pub fn new(crds: &[&'a Crd]) -> Self {
        let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (group, plurals) in BUILT_IN.lines().filter_map(|line| line.split_once(':')) {
            let subresources =
                |plural| (plural != "userextras").then(|| SUBRESOURCES.split(' ').collect());
            groups.insert(
                group,
                plurals.split_whitespace().map(|it| (it, subresources(it))).collect(),
            );
        }
        for crd in crds {
            let all =
                || crd.spec.versions.iter().filter_map(|version| version.subresources.as_ref());
            let mut subresources = vec!["finalizers"];
            subresources.extend(all().any(|it| it.status.is_some()).then_some("status"));
            subresources.extend(all().any(|it| it.scale.is_some()).then_some("scale"));
            let group = groups.entry(crd.spec.group.as_str()).or_default();
            group.insert(crd.spec.names.plural.as_str(), Some(subresources));
        }
        Self(groups)
    }

    /// A warning for each of `resources` that none of `groups` has, if all those groups are known.
    pub fn unknown<'m>(
        &self,
        line: &Line,
        groups: impl IntoIterator<Item = &'m String>,
        resources: impl IntoIterator<Item = &'m String>,
    ) -> Vec<Finding> {
        let groups: BTreeSet<_> = groups.into_iter().map(String::as_str).collect();
        if groups.is_empty() || !groups.iter().all(|group| self.0.contains_key(group)) {
            return Vec::new();
        }
        let warning = |resource: &String| {
            let help = self.correction(&groups, resource)?;
            let groups: Vec<_> = groups.iter().map(|group| label(group)).collect();
            let message = format!("there is no resource `{resource}` in {}", groups.join(" or "));
            Some(line.finding(&RESOURCE_UNKNOWN, message).help(help))
        };
        resources.into_iter().filter_map(warning).collect()
    }

    /// What to write instead, unless the resource exists.
    fn correction(&self, groups: &BTreeSet<&str>, resource: &str) -> Option<String> {
        let (plural, subresource) = resource.split_once('/').unwrap_or((resource, "*"));
        let known = || groups.iter().flat_map(|group| &self.0[group]);
        if let Some((_, subresources)) = known().find(|(known, _)| **known == plural) {
            let all = subresources
                .as_ref()
                .filter(|all| subresource != "*" && !all.contains(&subresource))?;
            let hint = did_you_mean(subresource, all.iter().copied());
            return Some(hint.unwrap_or_else(|| format!("`{plural}` has no such subresource")));
        }
        let elsewhere = self.0.iter().find(|(_, plurals)| plurals.contains_key(plural));
        let help = (elsewhere.map(|(group, _)| format!("it is in {}", label(group))))
            .or_else(|| did_you_mean(plural, known().map(|(plural, _)| *plural)))
            .unwrap_or_else(|| "use the plural that `kubectl api-resources` lists".into());
        (plural != "*").then_some(help)
    }
}

fn label(group: &str) -> String {
    if group.is_empty() { "the core group".into() } else { format!("the group `{group}`") }
}
