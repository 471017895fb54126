//! A role as the requests that it allows.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use super::{items, lists, quoted, resource_name, texts};
use crate::Change;
use crate::rules::{RIGHT_GAINED, RIGHT_LOST, SENSITIVE_RIGHT_GAINED};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target<'a> {
    /// Without a name, every object.
    Resource {
        group: &'a str,
        resource: &'a str,
        name: Option<&'a str>,
    },
    Url(&'a str),
}

pub fn compare(old: &[&Value], new: &[&Value]) -> Vec<Change> {
    let [old_rules, new_rules] = [old, new]
        .map(|roles| roles.iter().flat_map(|role| items(&role["rules"])).collect::<Vec<_>>());
    let mut changes = Vec::new();
    for (target, verbs) in beyond(&new_rules, &old_rules) {
        let what = format!("gains {} on {target}", quoted(&verbs));
        changes.push(match danger(target, &verbs) {
            Some(effect) => Change::new(&SENSITIVE_RIGHT_GAINED, what, effect)
                .help("grant only what the operator needs, and tell users in the release notes"),
            None => Change::new(&RIGHT_GAINED, what, "whoever upgrades grants it"),
        });
    }
    for (target, verbs) in beyond(&old_rules, &new_rules) {
        let what = format!("loses {} on {target}", quoted(&verbs));
        changes.push(Change::new(&RIGHT_LOST, what, "requests that need it are refused"));
    }
    let [before, after] = [old, new].map(|it| it.iter().find_map(|it| it.get("aggregationRule")));
    if before != after {
        changes.push(Change::unclassified("aggregationRule", before, after));
    }
    changes
}

/// The verbs that `rules` allow on each target, and `others` do not.
fn beyond<'a>(rules: &[&'a Value], others: &[&Value]) -> BTreeMap<Target<'a>, BTreeSet<&'a str>> {
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for rule in rules {
        for target in targets(rule) {
            let is_known = |verb: &str| others.iter().any(|other| allows(other, target, verb));
            for verb in texts(&rule["verbs"]).filter(|verb| !is_known(verb)) {
                found.entry(target).or_default().insert(verb);
            }
        }
    }
    found
}

fn targets(rule: &Value) -> Vec<Target<'_>> {
    let mut names: Vec<_> = texts(&rule["resourceNames"]).map(Some).collect();
    if names.is_empty() {
        names.push(None);
    }
    let mut targets: Vec<_> = texts(&rule["nonResourceURLs"]).map(Target::Url).collect();
    for group in texts(&rule["apiGroups"]) {
        for resource in texts(&rule["resources"]) {
            targets.extend(names.iter().map(|&name| Target::Resource { group, resource, name }));
        }
    }
    targets
}

fn allows(rule: &Value, target: Target<'_>, verb: &str) -> bool {
    lists(&rule["verbs"], verb)
        && match target {
            Target::Url(url) => texts(&rule["nonResourceURLs"]).any(|own| {
                own == url || own.strip_suffix('*').is_some_and(|it| url.starts_with(it))
            }),
            Target::Resource { group, resource, name } => {
                let (resources, mut names) = (&rule["resources"], texts(&rule["resourceNames"]));
                let of_any = resource.split_once('/').map(|(_, part)| format!("*/{part}"));
                lists(&rule["apiGroups"], group)
                    && (lists(resources, resource)
                        || of_any.is_some_and(|it| lists(resources, &it)))
                    && (names.clone().next().is_none() || names.any(|own| Some(own) == name))
            }
        }
}

fn danger(target: Target<'_>, verbs: &BTreeSet<&str>) -> Option<&'static str> {
    // Newer forms have a suffix, as `impersonate:user-info` does.
    let lends =
        |verb: &&str| matches!(*verb, "escalate" | "bind") || verb.starts_with("impersonate");
    let is_wild = match target {
        Target::Resource { group, resource, .. } => group == "*" || resource.contains('*'),
        Target::Url(url) => url.ends_with('*'),
    };
    match target {
        Target::Resource { group: "", resource: "secrets", .. } => {
            Some("Secrets hold the credentials of others")
        }
        _ if is_wild || verbs.contains("*") => {
            Some("a wildcard grants all that it matches, now and later")
        }
        _ if verbs.iter().any(lends) => {
            Some("that is a way to rights which the role does not list")
        }
        _ => None,
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => write!(f, "the URL `{url}`"),
            Self::Resource { group, resource, name } => {
                f.write_str(&resource_name(group, resource))?;
                name.iter().try_for_each(|name| write!(f, " named `{name}`"))
            }
        }
    }
}
