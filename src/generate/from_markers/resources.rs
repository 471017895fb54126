//! The resources of Kubernetes' own API groups and of the project's.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::apiserver::go::names;
use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::wording::{closest, did_you_mean};

use super::marker::{Generator, Line};
use super::rules::RESOURCE_UNKNOWN;
use super::webhook_model::Rule;

/// A group and its resources on each line. It has alpha resources too, and those that only
/// authorization knows, such as `users`.
const BUILT_IN: &str = include_str!("resources.txt");

/// What any built-in resource may have. Projects grant many that do not exist, to no harm.
const SUBRESOURCES: &str = "approval attach binding checkpoint configz driver ephemeralcontainers \
                            eviction exec finalize finalizers healthz log metrics pods portforward \
                            proxy resize restricted scale spec stats status token";

/// By group, then by plural. The value is the subresources, unless any name is one.
type Groups<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Option<Vec<&'a str>>>>;

pub struct Resources<'a> {
    groups: Groups<'a>,
    crds: Vec<&'a Crd>,
}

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
        Self { groups, crds: crds.to_vec() }
    }

    /// A warning for each of `groups` that is a mistake. If all are known, one for each of
    /// `resources` that none of them has.
    pub fn unknown<'m>(
        &self,
        line: &Line,
        groups: impl IntoIterator<Item = &'m String>,
        resources: impl IntoIterator<Item = &'m String>,
    ) -> Vec<Finding> {
        let groups: BTreeSet<_> = groups.into_iter().map(String::as_str).collect();
        if groups.is_empty() || groups.contains("*") {
            return Vec::new();
        }
        let others: Vec<_> = groups.iter().filter(|it| !self.groups.contains_key(**it)).collect();
        if !others.is_empty() {
            let plurals = resources.into_iter().filter_map(|it| it.split('/').next());
            let is_found = |plural: &&str| {
                groups.iter().filter_map(|it| self.groups.get(it)).any(|it| it.contains_key(plural))
            };
            let homeless: Vec<_> = plurals.filter(|plural| !is_found(plural)).collect();
            let warning = |group: &&str| self.mistaken_group(line, group, &homeless);
            return others.into_iter().filter_map(warning).collect();
        }
        let warning = |resource: &String| {
            let help = self.correction(&groups, resource)?;
            let groups: Vec<_> = groups.iter().map(|group| label(group)).collect();
            let message = format!("there is no resource `{resource}` in {}", groups.join(" or "));
            Some(line.finding(&RESOURCE_UNKNOWN, message).help(help))
        };
        resources.into_iter().filter_map(warning).collect()
    }

    /// For a group that is not known. It may be another project's, so it takes more to blame it.
    fn mistaken_group(&self, line: &Line, group: &str, plurals: &[&str]) -> Option<Finding> {
        let warning = |message, help| Some(line.finding(&RESOURCE_UNKNOWN, message).help(help));
        if let Err(fault) = names::dns_subdomain(group) {
            let help = match group.split_once('/') {
                Some((name, _)) => format!("write `{name}`, without the version"),
                None => format!("a group's name {fault}"),
            };
            return warning(
                format!("`{group}` is no API group, so the rule matches nothing"),
                help,
            );
        }
        let is_meant = |home: &str| {
            let is_own = self.crds.iter().any(|crd| crd.spec.group == home);
            // Roles often name other projects' kinds, and many of those share a plural.
            let stems = home.rsplit_once('.').zip(group.rsplit_once('.'));
            let may_be_own =
                line.generator == Generator::Webhooks || stems.is_some_and(|(a, b)| a.0 == b.0);
            (is_own && may_be_own)
                || closest(group, [home]).is_some()
                || home.strip_prefix(group).is_some_and(|rest| rest.starts_with('.'))
                || (home.is_empty() && group == "v1")
        };
        let (home, plural) = self.groups.iter().find_map(|(home, known)| {
            let plural = plurals.iter().find(|plural| known.contains_key(**plural))?;
            is_meant(home).then_some((home, plural))
        })?;
        let message = format!("`{plural}` is in {}, and not in `{group}`", label(home));
        warning(message, format!("write `groups=\"{home}\"`, unless it is another project's kind"))
    }

    /// A warning for each version and scope of a webhook's rule that no request can have.
    pub fn never_requested(&self, line: &Line, rule: &Rule) -> Vec<Finding> {
        let crd = |group: &str, resource: &str| {
            let plural = resource.split('/').next().unwrap_or(resource);
            self.crds.iter().find(|it| it.spec.group == group && it.spec.names.plural == plural)
        };
        let named = rule
            .api_groups
            .iter()
            .flat_map(|group| rule.resources.iter().map(move |resource| crd(group, resource)));
        // Empty unless the rule is about the config's CRDs alone.
        let crds: Vec<_> = named.collect::<Option<_>>().unwrap_or_default();
        let warning = |what: String, help: String| {
            line.finding(&RESOURCE_UNKNOWN, format!("no request for these resources has {what}"))
                .help(help)
        };
        let versions = crds.iter().flat_map(|crd| &crd.spec.versions);
        let known: BTreeSet<_> = versions.map(|version| version.name.as_str()).collect();
        let mut findings = Vec::new();
        for version in rule.api_versions.iter().filter(|it| !["*", ""].contains(&it.as_str())) {
            let help = match names::dns1035_label(version) {
                Err(_) => "write a version alone, such as `v1`".to_owned(),
                Ok(()) if known.is_empty() || known.contains(version.as_str()) => continue,
                Ok(()) => format!("use {}", Vec::from_iter(known.iter().copied()).join(" or ")),
            };
            findings.push(warning(format!("the version `{version}`"), help));
        }
        if let Some(scope @ ("Cluster" | "Namespaced")) = rule.scope.as_deref()
            && !crds.is_empty()
            && crds.iter().all(|crd| crd.is_namespaced() == (scope == "Cluster"))
        {
            findings.push(warning(format!("the scope `{scope}`"), "remove `scope`".to_owned()));
        }
        findings
    }

    /// What to write instead, unless the resource exists.
    fn correction(&self, groups: &BTreeSet<&str>, resource: &str) -> Option<String> {
        let (plural, subresource) = resource.split_once('/').unwrap_or((resource, "*"));
        let known = || groups.iter().flat_map(|group| &self.groups[group]);
        if let Some((_, subresources)) = known().find(|(known, _)| **known == plural) {
            let all = subresources
                .as_ref()
                .filter(|all| subresource != "*" && !all.contains(&subresource))?;
            let hint = did_you_mean(subresource, all.iter().copied());
            return Some(hint.unwrap_or_else(|| format!("`{plural}` has no such subresource")));
        }
        let elsewhere = self.groups.iter().find(|(_, plurals)| plurals.contains_key(plural));
        let help = (elsewhere.map(|(group, _)| format!("it is in {}", label(group))))
            .or_else(|| did_you_mean(plural, known().map(|(plural, _)| *plural)))
            .unwrap_or_else(|| "use the plural that `kubectl api-resources` lists".into());
        (plural != "*").then_some(help)
    }
}

fn label(group: &str) -> String {
    if group.is_empty() { "the core group".into() } else { format!("the group `{group}`") }
}
