//! The writes that controllers and users make to an object after an upgrade.

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::model::{Crd, Version};
use crdsmith_core::path::exact;
use serde_json::{Value, json};

use super::cluster::{Cluster, collection_path, object_path};
use super::conversion::across;
use super::oracle::{Loss, Oracle};
use super::release::Release;
use super::rules::{OLD_MANIFEST_DIFFERS, OLD_MANIFEST_REFUSED, WRITE_REFUSED};
use super::subject::{Subject, values_of};

/// How often a write is tried while the operator writes too.
const ATTEMPTS: usize = 10;

/// Reads the object and replaces its status, as a controller does. Without the subresource, that
/// takes a write of the whole object.
pub fn as_controller(cluster: &Cluster, subject: &Subject) -> Result<Vec<Finding>> {
    replace(cluster, subject, "cannot be written by its controller", |version, _| {
        if version.has_status_subresource() { "/status" } else { "" }
    })
}

/// Reads the object, annotates it and replaces it, as `kubectl edit` does.
pub fn as_user(cluster: &Cluster, subject: &Subject, step: usize) -> Result<Vec<Finding>> {
    replace(cluster, subject, "cannot be edited", |version, object| {
        object["metadata"]["annotations"]["crdsmith/rehearsal"] =
            format!("{step}-{}", version.name).into();
        ""
    })
}

/// Writes through the object's own version, the storage version, and those that upgrades added.
/// `edit` gives the subresource.
fn replace(
    cluster: &Cluster,
    subject: &Subject,
    what: &str,
    edit: impl Fn(&Version, &mut Value) -> &'static str,
) -> Result<Vec<Finding>> {
    let Some(crd) = cluster.crds.get(&subject.crd) else { return Ok(Vec::new()) };
    let is_used = |version: &&Version| {
        version.storage
            || version.name == subject.version
            || !subject.first_versions.contains(&version.name)
    };
    let mut findings = Vec::new();
    for version in cluster.readable(crd).into_iter().filter(is_used) {
        let path = object_path(crd, &version.name, &subject.manifest);
        for _ in 0..ATTEMPTS {
            // A failed read is for the comparison to report.
            let Ok(mut object) = cluster.api().get(&path)?.accepted("read") else { break };
            let part = edit(version, &mut object);
            let answer = cluster.api().put(&format!("{path}{part}"), &object)?;
            if answer.status == 409 {
                continue;
            } else if !answer.is_success() {
                let refusals = subject.refusals(&WRITE_REFUSED, what, &answer);
                findings.extend(refusals.into_iter().map(|it| it.version(&version.name)));
            }
            break;
        }
    }
    Ok(findings)
}

/// Applies the object's manifest again, and then as if to a new cluster, where nothing ratchets.
pub fn apply_again(
    cluster: &Cluster,
    oracle: &Oracle,
    subject: &Subject,
    [previous, release]: [&Release; 2],
) -> Result<Vec<Finding>> {
    let Some(crd) = cluster.crds.get(&subject.crd) else { return Ok(Vec::new()) };
    let (api, version, manifest) = (cluster.api(), &subject.version, &subject.manifest);
    if !crd.version(version).is_some_and(|it| it.served) {
        return Ok(Vec::from_iter(unserved(subject, crd, previous, release)));
    } else if cluster.readable(crd).iter().all(|it| it.name != *version) {
        return Ok(Vec::new());
    }
    let answer = api.apply(&object_path(crd, version, manifest), manifest)?;
    if !answer.is_success() {
        return Ok(subject.refusals(&OLD_MANIFEST_REFUSED, "cannot be applied again", &answer));
    }

    let mut copy = manifest.clone();
    let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
    copy["metadata"]["name"] = format!("{name}-copy").into();
    let answer = api.apply(&(object_path(crd, version, &copy) + "?dryRun=All"), &copy)?;
    if answer.is_success() {
        return Ok(differences_of_copy(oracle, subject, values_of(answer.body)));
    }
    // The schema may prescribe the name. The server validates before it sees that one is taken.
    let answer = api.post(&(collection_path(crd, version, manifest) + "?dryRun=All"), manifest)?;
    if answer.is_success() || answer.status == 409 {
        return Ok(Vec::new());
    }
    Ok(subject.refusals(&OLD_MANIFEST_REFUSED, "cannot be created again", &answer))
}

fn differences_of_copy(oracle: &Oracle, subject: &Subject, mut copy: Value) -> Vec<Finding> {
    let Some(mut original) = subject.views.get(&subject.version).cloned() else {
        return Vec::new();
    };
    for object in [&mut original, &mut copy] {
        (object["metadata"], object["status"]) = (json!({}), Value::Null);
    }
    let finding = |loss: Loss| {
        let is_set = exact::get(&subject.manifest, loss.path.segments()).is_some();
        let (level, what) = match loss.is_replaced {
            false if is_set => (Level::Error, "loses this value when it is created again"),
            true => (Level::Warning, "gets another default here when it is created again"),
            false => (Level::Error, "gets no default here when it is created again"),
        };
        subject.finding(&OLD_MANIFEST_DIFFERS, Some(loss.path), what).level(level)
    };
    oracle.losses(&original, &copy).into_iter().map(finding).collect()
}

/// Reported at the upgrade that stops serving the manifest's version.
fn unserved(
    subject: &Subject,
    crd: &Crd,
    previous: &Release,
    release: &Release,
) -> Option<Finding> {
    let before = previous.crd(crd.name())?;
    let version = before.version(&subject.version).filter(|version| version.served)?;
    let has_successor = (before.spec.versions.iter())
        .any(|old| old.served && crd.version(&old.name).is_some_and(|it| it.served));
    let mut migrations = [previous, release].into_iter().flat_map(|it| across(&it.migrations, crd));
    let was_announced =
        version.deprecated || migrations.any(|it| it.target.has_version(&version.name));
    let what = format!("cannot be applied again: {} is no longer served", version.name);
    let finding = subject.finding(&OLD_MANIFEST_REFUSED, None, &what);
    Some(if has_successor && was_announced {
        finding.level(Level::Warning).help("tell users to convert their manifests first")
    } else {
        finding.help("serve it, deprecated, beside its successor for a release")
    })
}
