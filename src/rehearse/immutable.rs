//! Edits that the release before refused, to values that a migration moves or converts.
//!
//! An author may free any other field on purpose, and `diff` reviews that.

use anyhow::Result;
use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::engine::Fate;
use crdsmith_core::model::{Schema, Version};
use crdsmith_core::path::{FieldPath, Segment, exact};
use crdsmith_diff::outcome::Outcome;
use serde_json::Value;

use super::cluster::{Cluster, object_path};
use super::oracle::Oracle;
use super::release::Release;
use super::rules::IMMUTABLE_VALUE_EDITED;
use super::subject::Subject;

/// For one object and one node with transition rules.
const MOST_VALUES: usize = 50;

/// Sends each edit as a dry run, in the old shape and in the new.
pub fn edits_that_pass(
    cluster: &Cluster,
    oracle: &Oracle,
    subject: &Subject,
    previous: &Release,
    kube: KubeVersion,
) -> Result<Vec<Finding>> {
    let (manifest, mut findings) = (&subject.manifest, Vec::new());
    let (Some(crd), Some(before)) = (cluster.crds.get(&subject.crd), previous.crd(&subject.crd))
    else {
        return Ok(findings);
    };
    let root = before.version(&subject.version).and_then(Version::root);
    let migrated = oracle.migrated(manifest.clone()).filter(|(_, account)| !account.is_empty());
    let Some((root, (_, account))) = root.zip(migrated) else { return Ok(findings) };
    let is_migrated = |(path, _): &(FieldPath, &Value)| {
        matches!(account.fate_of(path), Fate::Moved { .. } | Fate::Converted { .. })
    };
    let validator = Validator::new(before, kube);
    let passed = |object: &Value, stored: Option<&Value>| {
        Outcome::of(&validator, object, stored).faults.is_empty()
    };
    let dry_run = object_path(crd, &subject.version, manifest) + "?dryRun=All";
    'nodes: for node in with_transition_rules(root) {
        let values = node.select(manifest).into_iter().flat_map(|(at, value)| scalars(at, value));
        for (path, value) in values.filter(is_migrated).take(MOST_VALUES) {
            let mut edits = others(value, root.at(&path)).into_iter().filter_map(|other| {
                let mut edited = manifest.clone();
                *exact::get_mut(&mut edited, path.segments())? = other;
                Some(edited)
            });
            let valid = edits.find(|edited| passed(edited, None));
            let Some(refused) = valid.filter(|it| !passed(it, Some(manifest))) else { continue };
            let in_new_shape = oracle.migrated(refused.clone()).map(|(object, _)| object);
            for edited in in_new_shape.into_iter().chain([refused]) {
                if cluster.api().apply(&dry_run, &edited)?.is_success() {
                    let what = format!("takes an edit here that {} refused", previous.label);
                    let help = "give the field a new name, and the same rule at its new path";
                    let finding = subject.finding(&IMMUTABLE_VALUE_EDITED, Some(path), &what);
                    findings.push(finding.help(help));
                    continue 'nodes;
                }
            }
        }
    }
    Ok(findings)
}

fn with_transition_rules(root: &Schema) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    root.walk(&mut |path: &FieldPath, node: &Schema| {
        if node.validations.iter().any(|it| it.rule.contains("oldSelf")) {
            paths.push(path.clone());
        }
    });
    paths
}

fn scalars(at: FieldPath, value: &Value) -> Vec<(FieldPath, &Value)> {
    if !value.is_object() && !value.is_array() {
        return vec![(at, value)];
    }
    let children = [Segment::Values, Segment::Items].into_iter().flat_map(|it| it.select(value));
    children.flat_map(|(step, child)| scalars(at.child(step), child)).collect()
}

/// Values near `value`, of which the schema is likely to take one.
fn others(value: &Value, schema: Option<&Schema>) -> Vec<Value> {
    let mut others = schema.map(|it| it.enum_values.clone()).unwrap_or_default();
    others.retain(|other| other != value);
    match value {
        Value::Bool(it) => others.push((!it).into()),
        Value::Number(it) => {
            let whole = it.as_f64().unwrap_or_default() as i64;
            others.extend([whole.saturating_sub(1), whole.saturating_add(1)].map(Value::from));
        }
        Value::String(it) => others.extend([format!("1{it}"), format!("{it}a")].map(Value::from)),
        _ => {}
    }
    others
}
