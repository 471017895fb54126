//! From existing Roles and ClusterRoles to the markers that give them.

use std::collections::BTreeSet;

use crdsmith_core::document::{File, Object};
use crdsmith_core::finding::Finding;
use crdsmith_core::path::FieldPath;
use serde::Deserialize;
use serde_json::Value;

use super::PLACEHOLDER_NAMESPACE;
use super::marker::RBAC;
use super::roles::{KINDS, Names, PolicyRule};
use super::rules::ROLE_NOT_EXPRESSIBLE;

/// The markers of a role, each with its `+`.
#[derive(serde::Serialize)]
pub struct RoleMarkers {
    pub kind: String,
    pub name: String,
    pub markers: Vec<String>,
}

/// Where the roles have several names, each marker says which it is for.
pub fn markers_for_roles(files: &[File], findings: &mut Vec<Finding>) -> Vec<RoleMarkers> {
    let objects =
        files.iter().flat_map(|file| file.objects().into_iter().map(move |it| (file, it)));
    let mut roles = Vec::new();
    for (file, object) in objects {
        let is_rbac = object.api_version().starts_with("rbac.authorization.k8s.io/");
        let has_kind = KINDS.contains(&object.kind());
        if is_rbac && has_kind {
            roles.push((file, object));
        } else if (is_rbac || has_kind) && object.value["rules"].is_array() {
            let message =
                format!("`{} {}` has rules, but is no role", object.api_version(), object.kind());
            let finding = Finding::new(&ROLE_NOT_EXPRESSIBLE, message).file(file.path());
            findings
                .push(finding.line(object.layout.line).help("correct its `apiVersion` and `kind`"));
        }
    }
    let names: BTreeSet<_> = roles.iter().map(|(_, role)| metadata(role, "name")).collect();
    let of_role = |(file, role): &(&File, Object<'_>)| {
        let name = metadata(role, "name").unwrap_or_default();
        let namespace = metadata(role, "namespace").unwrap_or(PLACEHOLDER_NAMESPACE);
        let mut tail = Vec::new();
        tail.extend((role.kind() == "Role").then(|| format!("namespace={}", spelled(namespace))));
        tail.extend((names.len() > 1).then(|| format!("roleName={}", spelled(name))));
        let (markers, faults) = markers(role.value, &tail);
        findings.extend(faults.into_iter().map(|(path, why)| {
            let finding =
                Finding::new(&ROLE_NOT_EXPRESSIBLE, format!("{} {name}: {why}", role.kind()));
            let help = "correct it, or keep this role in a file of its own";
            finding.file(file.path()).line(role.line_of(&path)).path(path).help(help)
        }));
        RoleMarkers { kind: role.kind().into(), name: name.into(), markers }
    };
    roles.iter().map(of_role).collect()
}

fn metadata<'a>(role: &Object<'a>, key: &str) -> Option<&'a str> {
    role.value["metadata"][key].as_str().filter(|text| !text.is_empty())
}

/// The markers, and what they leave out.
fn markers(role: &Value, tail: &[String]) -> (Vec<String>, Vec<(FieldPath, String)>) {
    let at = |key| FieldPath::root().key(key);
    let whole = |key, why: &str| (Vec::new(), vec![(at(key), why.to_owned())]);
    let rules = match &role["rules"] {
        _ if !role["aggregationRule"].is_null() => {
            return whole("aggregationRule", "no marker can aggregate other roles");
        }
        Value::Array(rules) => rules.as_slice(),
        Value::Null => &[],
        _ => return whole("rules", "the rules are not a list"),
    };
    let (mut markers, mut faults) = (Vec::new(), Vec::new());
    for (index, rule) in rules.iter().enumerate() {
        match arguments(rule.clone()) {
            Ok(own) => markers.push(format!("+{RBAC}:{}", [&own, tail].concat().join(","))),
            Err(why) => faults.push((at("rules").index(index), why)),
        }
    }
    (markers, faults)
}

fn arguments(mut rule: Value) -> Result<Vec<String>, String> {
    rule.as_object_mut().ok_or("the rule is not a map")?.retain(|_, value| !value.is_null());
    let rule = PolicyRule::deserialize(rule).map_err(|error| error.to_string())?;
    if rule.verbs.is_empty() {
        return Err("the rule has no verbs".into());
    } else if rule.api_groups.contains("core") {
        return Err("the group `core` grants nothing here, but in a marker it means \"\"".into());
    }
    let lists = [
        ("groups", rule.api_groups),
        ("resources", rule.resources),
        ("resourceNames", rule.resource_names),
        ("urls", rule.urls),
        ("verbs", rule.verbs),
    ];
    let argument = |(name, values): (&str, Names)| {
        format!("{name}={}", Vec::from_iter(values.iter().map(|it| spelled(it))).join(";"))
    };
    Ok(lists.into_iter().filter(|(_, values)| !values.is_empty()).map(argument).collect())
}

/// JSON's escapes are also Go's.
fn spelled(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "*-./_".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.into()
    } else {
        Value::from(text).to_string()
    }
}
