//! Reads an object in every served version, and compares each value.

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::model::{Crd, Version};
use serde_json::Value;

use super::cluster::{Cluster, object_path};
use super::oracle::{Loss, Oracle};
use super::rules::{
    NOT_REHEARSED, STORED_OBJECT_DELETED, STORED_OBJECT_UNREADABLE, STORED_VALUE_LOST,
};
use super::subject::{Subject, values_of};

/// A version that is read for the first time is held against the migrations, and from then on
/// against that first read.
pub fn compare(cluster: &Cluster, oracle: &Oracle, subject: &mut Subject) -> Result<Vec<Finding>> {
    let Some(crd) = cluster.crds.get(&subject.crd) else {
        subject.views.clear();
        let help = "keep the CRD under `templates/` until users have it with \
                    `helm.sh/resource-policy: keep`";
        let what = "is deleted with its CRD, as is every object of the kind";
        return Ok(vec![subject.finding(&STORED_OBJECT_DELETED, None, what).help(help)]);
    };
    let is_served = |name: &str| crd.version(name).is_some_and(|version| version.served);
    let mut findings = Vec::new();
    if !crd.spec.versions.iter().any(|version| version.served) {
        findings.push(subject.finding(&STORED_OBJECT_UNREADABLE, None, "has no served version"));
    }
    for (index, version) in cluster.readable(crd).into_iter().enumerate() {
        let answer = cluster.api().get(&object_path(crd, &version.name, &subject.manifest))?;
        if answer.status == 404 {
            subject.views.clear();
            return Ok(vec![subject.finding(&STORED_OBJECT_DELETED, None, "is gone")]);
        } else if !answer.is_success() {
            let what = format!("cannot be read as {}", version.name);
            findings.extend(subject.refusals(&STORED_OBJECT_UNREADABLE, &what, &answer));
            continue;
        }
        let mut actual = values_of(answer.body);
        let mut losses = match subject.views.get(&version.name) {
            Some(view) => oracle.losses(view, &actual),
            None => losses_in_new_version(oracle, subject, crd, version, &actual),
        };
        // With its own version gone, the storage version has to hold all of it.
        if let Some(own) = subject.views.get(&subject.version)
            && index == 0
            && !is_served(&subject.version)
        {
            match oracle.converted(own, crd, &version.name) {
                Some(expected) => losses.extend(oracle.losses(&expected, &actual)),
                None => {
                    let what = format!("has no migration that says what it is as {}", version.name);
                    findings.push(subject.finding(&NOT_REHEARSED, None, &what));
                }
            }
        }
        findings.extend(losses.into_iter().map(|loss| lost(subject, version, loss)));
        if let Some(fields) = actual.as_object_mut().filter(|_| cluster.is_operator_running) {
            fields.remove("status");
        }
        subject.views.entry(version.name.clone()).or_insert(actual);
    }
    Ok(findings)
}

/// A version need not have every field, as long as the object's own version still shows it.
fn losses_in_new_version(
    oracle: &Oracle,
    subject: &Subject,
    crd: &Crd,
    version: &Version,
    actual: &Value,
) -> Vec<Loss> {
    let own = subject.views.get(&subject.version);
    let expected = own.and_then(|own| oracle.converted(own, crd, &version.name));
    let mut losses = expected.map(|it| oracle.losses(&it, actual)).unwrap_or_default();
    losses.retain(|loss| version.root().is_some_and(|root| root.at(&loss.path).is_some()));
    losses
}

fn lost(subject: &Subject, version: &Version, loss: Loss) -> Finding {
    let what = if loss.is_replaced { "has another value here" } else { "has lost this value" };
    let help = "keep the field, or list a migration for it in `expand`; `crdsmith migrate plan \
                --write` drafts one";
    subject.finding(&STORED_VALUE_LOST, Some(loss.path), what).version(&version.name).help(help)
}
