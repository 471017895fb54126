//! Asks the server what the account may do, before anything is written.

use crdsmith_core::finding::Finding;
use http::Method;
use serde::Serialize;
use serde_json::json;

use super::Client;
use crate::Result;
use crate::rules::PERMISSION_MISSING;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

/// What a run does to one kind, beyond reading it.
#[derive(Clone, Copy, Default)]
pub struct Writes {
    pub objects: bool,
    pub status: bool,
    pub new_objects: bool,
    pub crd: bool,
    pub stored_versions: bool,
}

/// One thing that an account may do. An empty name or namespace stands for all.
#[derive(Clone, Copy, Serialize)]
pub struct Right<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub name: &'a str,
    pub namespace: &'a str,
}

impl<'a> Right<'a> {
    pub fn new(verb: &'a str, group: &'a str, resource: &'a str) -> Self {
        Self { verb, group, resource, subresource: "", name: "", namespace: "" }
    }
}

pub fn may(client: &Client, right: Right<'_>) -> Result<bool> {
    let review = json!({"spec": {"resourceAttributes": right}});
    let answer = client.send(Method::POST, REVIEWS, Some(&review))?;
    Ok(answer.accepted("check your permissions")?["status"]["allowed"] == true)
}

pub fn missing(client: &Client, crd: &str, writes: Writes) -> Result<Vec<Finding>> {
    let (plural, group) = crd.split_once('.').unwrap_or((crd, ""));
    let (objects, crds) =
        ((group, plural, ""), ("apiextensions.k8s.io", "customresourcedefinitions", crd));
    let needs = [
        (true, crds, "", "get"),
        (true, objects, "", "list"),
        (writes.objects, objects, "", "get"),
        (writes.objects, objects, "", "update"),
        (writes.status, objects, "status", "update"),
        (writes.new_objects, objects, "", "create"),
        (writes.crd || writes.stored_versions, crds, "", "update"),
        (writes.stored_versions, crds, "status", "update"),
    ];
    let mut findings = Vec::new();
    for (_, (group, resource, name), subresource, verb) in needs.into_iter().filter(|need| need.0) {
        if !may(client, Right { subresource, name, ..Right::new(verb, group, resource) })? {
            let resource = format!("{resource}/{subresource}");
            let resource = resource.trim_end_matches('/');
            let message = format!("you may not {verb} {resource} in {group} across the cluster");
            let help = format!(
                "bind a ClusterRole with {{apiGroups: [{group}], resources: [{resource}], verbs: [{verb}]}}"
            );
            findings.push(Finding::new(&PERMISSION_MISSING, message).crd(crd).help(help));
        }
    }
    Ok(findings)
}
