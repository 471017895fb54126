//! The operator's requests in the audit log, and the markers for those that were refused.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::finding::Finding;
use serde_json::Value;

use super::rules::RIGHT_MISSING;

/// A retry or a renewed lease counts once.
pub fn distinct_requests(events: &[Value]) -> usize {
    let requests = events.iter().map(|event| {
        let object = ["namespace", "name"].map(|key| text(&event["objectRef"][key]));
        (text(&event["verb"]), target(event), object)
    });
    BTreeSet::from_iter(requests).len()
}

/// One finding for each resource, with all the verbs that were refused.
pub fn refused(events: &[Value]) -> Vec<Finding> {
    let mut verbs: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let mut findings = Vec::new();
    for event in events.iter().filter(|event| event["responseStatus"]["code"] == 403) {
        let said = text(&event["responseStatus"]["message"]);
        if event["annotations"]["authorization.k8s.io/decision"] == "forbid" {
            verbs.entry(target(event)).or_default().insert(text(&event["verb"]));
        } else if said.contains("attempting to grant RBAC permissions") {
            let message = format!("the operator may not grant rights that it lacks: {said}");
            findings.push(Finding::new(&RIGHT_MISSING, message).help("add a marker for each"));
        }
    }
    findings.extend(verbs.into_iter().map(|((name, arguments), verbs)| {
        let verbs = Vec::from_iter(verbs);
        let marker = format!("// +kubebuilder:rbac:{arguments},verbs={}", verbs.join(";"));
        let message = format!("the operator may not {} {name}", verbs.join(", "));
        let help = format!("add `{marker}`, and see that the chart's role has it");
        Finding::new(&RIGHT_MISSING, message).help(help).with("marker", marker)
    }));
    findings
}

/// What a request is for, as kubectl names it and as a marker does.
fn target(event: &Value) -> (String, String) {
    let [group, resource, subresource] =
        ["apiGroup", "resource", "subresource"].map(|key| text(&event["objectRef"][key]));
    if resource.is_empty() {
        let url = text(&event["requestURI"]).split('?').next().unwrap_or_default();
        return (url.to_owned(), format!("urls={url}"));
    }
    let part = if subresource.is_empty() { String::new() } else { format!("/{subresource}") };
    match group {
        "" => (format!("{resource}{part}"), format!("groups=\"\",resources={resource}{part}")),
        _ => (
            format!("{resource}.{group}{part}"),
            format!("groups={group},resources={resource}{part}"),
        ),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
