//! Asks the server what the account may do, before anything is written.

use anyhow::{Context, Result};
use crdsmith_core::finding::Finding;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use kube::core::params::PostParams;
use kube::core::{Request, Resource};

use super::client::Client;
use crate::cluster::rules::PERMISSION_MISSING;

/// What a run does to one kind, beyond reading it.
#[derive(Clone, Copy, Default)]
pub struct Writes {
    pub objects: bool,
    pub status: bool,
    pub new_objects: bool,
    pub crd: bool,
    pub stored_versions: bool,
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
        let attributes = ResourceAttributes {
            group: Some(group.into()),
            resource: Some(resource.into()),
            subresource: Some(subresource.into()),
            name: Some(name.into()),
            verb: Some(verb.into()),
            ..ResourceAttributes::default()
        };
        if !is_allowed(client, attributes).context("cannot check your permissions")? {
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

fn is_allowed(client: &Client, attributes: ResourceAttributes) -> Result<bool> {
    let spec =
        SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
    let review = serde_json::to_vec(&SelfSubjectAccessReview { spec, ..Default::default() })?;
    let reviews = Request::new(SelfSubjectAccessReview::url_path(&(), None));
    let answer: SelfSubjectAccessReview =
        client.send(reviews.create(&PostParams::default(), review)?)?.parsed()?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}
