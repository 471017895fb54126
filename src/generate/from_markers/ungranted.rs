//! The rights that markers ask for and a role written by hand lacks.

use std::path::PathBuf;

use anyhow::Result;
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::marker::{Generator, Marker};
use super::operator_rights;
use super::roles::{self, Grant};
use super::workspace::Workspaces;
use crate::config::{Destination, Project};

/// What one marker, or the config's `operator`, asks for in vain.
pub struct Ungranted {
    /// Such as "get, list on endpointslices.discovery.k8s.io".
    pub right: String,
    pub file: PathBuf,
    pub line: Option<usize>,
}

/// Holds the operator and the markers of every `rbac` output against the items of roles' `rules`.
pub fn ungranted(project: &Project, crds: &[Crd], rules: &[&Value]) -> Result<Vec<Ungranted>> {
    let (mut workspaces, mut lines) = (Workspaces::new(project), Vec::new());
    for (index, output) in project.config.outputs.iter().enumerate() {
        if let Destination::Rbac(_) = output.destination() {
            let at = FieldPath::root().key("outputs").index(index);
            lines.extend(workspaces.lines_for(output, &at)?);
        }
    }
    lines.retain(|line| line.generator == Generator::Rbac);
    lines.sort();
    lines.dedup();
    // What is wrong with a marker is for `generate` to say.
    let markers = roles::parse(&lines, &mut Vec::new());
    let of_marker = |Marker { line, value }: Marker<Grant>| {
        let right = missing(&value, rules).join("; ");
        Ungranted { right, file: line.file, line: Some(line.number) }
    };
    let of_operator = project.config.operator.as_ref().map(|operator| {
        let grants = operator_rights::grants(operator, operator.namespace(), &Vec::from_iter(crds));
        let rights: Vec<_> = grants.iter().flat_map(|grant| missing(grant, rules)).collect();
        Ungranted { right: rights.join("; "), file: project.file.clone(), line: None }
    });
    let all = markers.into_iter().map(of_marker).chain(of_operator);
    Ok(all.filter(|it| !it.right.is_empty()).collect())
}

fn missing(grant: &Grant, rules: &[&Value]) -> Vec<String> {
    let mut missing = Vec::new();
    let mut require = |subject: &str, covers: &dyn Fn(&Value) -> bool| {
        let is_granted = |verb| rules.iter().any(|rule| lists(rule, "verbs", verb) && covers(rule));
        let verbs = grant.verbs.iter().map(String::as_str);
        let verbs: Vec<_> = verbs.filter(|verb| !is_granted(verb)).collect();
        missing.extend((!verbs.is_empty()).then(|| format!("{} on {subject}", verbs.join(", "))));
    };
    for group in &grant.groups {
        for resource in &grant.resources {
            let of_any_kind = resource.split_once('/').map(|(_, sub)| format!("*/{sub}"));
            require(format!("{resource}.{group}").trim_end_matches('.'), &|rule| {
                // A chart's names follow its release, so they need not be the marker's.
                let takes_names =
                    !grant.resource_names.is_empty() || items(rule, "resourceNames").count() == 0;
                let mut spellings = [resource].into_iter().chain(&of_any_kind);
                lists(rule, "apiGroups", group)
                    && spellings.any(|resource| lists(rule, "resources", resource))
                    && takes_names
            });
        }
    }
    for url in &grant.urls {
        let fits =
            |it: &str| it.strip_suffix('*').map_or(it == url, |start| url.starts_with(start));
        require(url, &|rule| items(rule, "nonResourceURLs").any(fits));
    }
    missing
}

fn items<'a>(rule: &'a Value, list: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    rule[list].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn lists(rule: &Value, list: &str, wanted: &str) -> bool {
    items(rule, list).any(|item| item == wanted || item == "*")
}
