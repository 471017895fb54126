//! `+kubebuilder:rbac` markers, merged and ordered as controller-gen does it.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::finding::Finding;
use crdsmith_rust::lower::marker::Kind::{Text, Texts};
use crdsmith_rust::lower::marker::{may, needs};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::marker::{Line, Marker, RBAC, Syntax};

pub const KINDS: [&str; 2] = ["ClusterRole", "Role"];

const SYNTAX: Syntax = Syntax {
    name: RBAC,
    arguments: &[
        may("groups", Texts),
        may("resources", Texts),
        may("resourceNames", Texts),
        needs("verbs", Texts),
        may("urls", Texts),
        may("namespace", Text),
        may("roleName", Text),
    ],
    sample: "groups=apps,resources=deployments,verbs=get;list;watch",
};

pub type Names = BTreeSet<String>;

/// What one marker grants, and to which role.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Grant {
    pub groups: Names,
    pub resources: Names,
    pub resource_names: Names,
    pub verbs: Names,
    pub urls: Names,
    /// Empty for a ClusterRole.
    pub namespace: String,
    /// Empty for the output's own role.
    pub role_name: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct PolicyRule {
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub api_groups: Names,
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub resources: Names,
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub resource_names: Names,
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Names::is_empty")]
    pub urls: Names,
    pub verbs: Names,
}

pub fn parse(lines: &[Line], findings: &mut Vec<Finding>) -> Vec<Marker<Grant>> {
    let mut markers = SYNTAX.parse::<Grant>(lines, findings);
    for Marker { line, value } in &mut markers {
        if value.groups.remove("core") {
            value.groups.insert(String::new());
        }
        if value.verbs.is_empty() {
            findings.push(line.invalid("has no verb").help("list some, as in `verbs=get;list`"));
        }
    }
    markers
}

/// The ClusterRoles, and then the Roles by namespace.
pub fn build<'a>(
    grants: impl Iterator<Item = &'a Grant>,
    default_name: Option<&str>,
) -> Vec<Value> {
    let mut roles = BTreeMap::<_, Vec<_>>::new();
    for grant in grants {
        let own_name = Some(grant.role_name.as_str()).filter(|name| !name.is_empty());
        let name = own_name.or(default_name).unwrap_or("manager-role");
        roles.entry((grant.namespace.as_str(), name)).or_default().extend(rule_per_resource(grant));
    }
    let role = |((namespace, name), rules): ((&str, &str), _)| {
        let (kind, metadata) = match namespace {
            "" => ("ClusterRole", json!({"name": name})),
            _ => ("Role", json!({"name": name, "namespace": namespace})),
        };
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata, "rules": merged(rules)})
    };
    roles.into_iter().map(role).collect()
}

fn rule_per_resource(grant: &Grant) -> Vec<PolicyRule> {
    let rule = |resource: Option<&String>| PolicyRule {
        api_groups: grant.groups.clone(),
        resources: resource.into_iter().cloned().collect(),
        resource_names: grant.resource_names.clone(),
        urls: grant.urls.clone(),
        verbs: grant.verbs.clone(),
    };
    match grant.resources.is_empty() {
        true => vec![rule(None)],
        false => grant.resources.iter().map(Some).map(rule).collect(),
    }
}

/// Where two merged rules differ only in their verbs, controller-gen drops one at random. Here
/// both stay.
fn merged(mut rules: Vec<PolicyRule>) -> Vec<PolicyRule> {
    rules = unite(rules, |rule| &mut rule.verbs);
    rules = unite(rules, |rule| &mut rule.resources);
    rules = unite(rules, |rule| &mut rule.api_groups);
    rules = unite(rules, |rule| &mut rule.urls);
    rules.sort_by_cached_key(|rule| {
        // The separators decide the order.
        let [groups, resources, names, urls, verbs] = rule.key().map(|names| names.join("&"));
        ([groups, resources, names, urls].join(" + "), verbs)
    });
    for rule in rules.iter_mut().filter(|rule| rule.verbs.contains("*")) {
        rule.verbs.retain(|verb| verb == "*");
    }
    rules
}

/// Makes one rule of all that differ only in `field`.
fn unite(rules: Vec<PolicyRule>, field: fn(&mut PolicyRule) -> &mut Names) -> Vec<PolicyRule> {
    let mut united = BTreeMap::new();
    for mut rule in rules {
        let names = std::mem::take(field(&mut rule));
        field(united.entry(rule.key()).or_insert(rule)).extend(names);
    }
    united.into_values().collect()
}

impl PolicyRule {
    /// To controller-gen, no group and the core group alone are the same.
    fn key(&self) -> [Vec<String>; 5] {
        [&self.api_groups, &self.resources, &self.resource_names, &self.urls, &self.verbs].map(
            |names| names.iter().filter(|it| names.len() > 1 || !it.is_empty()).cloned().collect(),
        )
    }
}
