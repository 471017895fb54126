//! The rights that crdsmith-operator needs, and no more.

use crdsmith_core::model::Crd;

use super::roles::{Grant, Names};
use crate::config::{Operator, Output, PLACEHOLDER_NAMESPACE};

/// What the roles of `output` get beside the grants of markers.
pub fn in_output(operator: Option<&Operator>, output: &Output, crds: &[&Crd]) -> Vec<Grant> {
    let Some(operator) = operator.filter(|it| it.has_role_in(output)) else { return Vec::new() };
    let namespace = match &output.template {
        Some(template) => template.release_namespace.as_deref().unwrap_or(PLACEHOLDER_NAMESPACE),
        None => operator.namespace(),
    };
    grants(operator, namespace, crds)
}

pub fn grants(operator: &Operator, namespace: &str, crds: &[&Crd]) -> Vec<Grant> {
    // A rule without names would be for every CRD.
    if crds.is_empty() {
        return Vec::new();
    }
    let on_crds = |resource, verbs| Grant {
        resource_names: crds.iter().map(|crd| crd.name().to_owned()).collect(),
        ..grant("apiextensions.k8s.io", resource, verbs)
    };
    // Names limit `create` only in a server-side apply, which is how the library creates.
    let mut grants = vec![
        on_crds("customresourcedefinitions", "get watch create patch update"),
        on_crds("customresourcedefinitions/status", "update"),
        Grant {
            resource_names: [operator.service()].into(),
            namespace: namespace.into(),
            ..grant("", "secrets", "get create patch update")
        },
        grant("", "events", "create"),
    ];
    let on_objects = |crd: &&Crd| grant(&crd.spec.group, &crd.spec.names.plural, "get list update");
    grants.extend(crds.iter().map(on_objects));
    grants
}

fn grant(group: &str, resource: &str, verbs: &str) -> Grant {
    Grant {
        groups: Names::from([group.into()]),
        resources: Names::from([resource.into()]),
        verbs: verbs.split(' ').map(Into::into).collect(),
        ..Grant::default()
    }
}
