//! Whether objects meet a schema. The server cannot say: it forgives what a write leaves unchanged.

use crdsmith_core::apiserver::cel::rules::NOT_CHECKED;
use crdsmith_core::apiserver::validate::rules::{
    FIELD_UNKNOWN, VALUE_NOT_CHECKED, VALUE_WRONG_TYPE,
};
use crdsmith_core::apiserver::validate::{Validator, is_resource_key};
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::{Migration, Step, steps_of};
use crdsmith_core::model::{Crd, Version, version_of};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

use crate::api::Collection;
use crate::rules::OBJECT_INVALID_LATER;

/// What the server would hold against a write of `object`, status included.
pub fn errors(validator: &Validator<'_>, object: &Value, old: Option<&Value>) -> Vec<Finding> {
    judge(validator, object, old).into_iter().filter(Finding::is_error).collect()
}

fn judge(validator: &Validator<'_>, object: &Value, old: Option<&Value>) -> Vec<Finding> {
    let version = validator.crd().version(version_of(object));
    let mut findings = validator.judge(object, old).findings;
    if version.is_some_and(|version| version.has_status_subresource())
        && old.map_or(&Value::Null, |old| &old["status"]) != &object["status"]
    {
        findings.extend(validator.judge_status(object, old).findings);
    }
    findings
}

/// The errors of `object` as `version` shows it when there is no conversion webhook.
pub fn errors_as(validator: &Validator<'_>, version: &str, object: &Value) -> Vec<Finding> {
    let mut object = object.clone();
    object["apiVersion"] = format!("{}/{version}", validator.crd().spec.group).into();
    errors(validator, &object, None)
}

/// `errors` without the `known` ones, which are worked out only if need be.
pub fn not_among(mut errors: Vec<Finding>, known: impl FnOnce() -> Vec<Finding>) -> Vec<Finding> {
    let known = if errors.is_empty() { Vec::new() } else { known() };
    errors.retain(|new| !known.iter().any(|old| (old.rule, &old.path) == (new.rule, &new.path)));
    errors
}

/// The other versions that show the very same fields as `object` has.
pub fn sharing_versions<'a>(crd: &'a Crd, object: &Value) -> Vec<&'a Version> {
    let others = crd.spec.versions.iter().filter(|one| one.name != version_of(object));
    others.filter(|one| !crd.has_webhook() && (one.served || one.storage)).collect()
}

/// The worst fault of a migrated object under the final schema. It is an error if the migration
/// `is_cause`, or if a value has the wrong type, which breaks typed clients and server-side apply.
/// Without an error, it may be that a rule about a migrated value could not be checked.
pub fn final_fault(
    done: &Validator<'_>,
    collection: &Collection,
    object: &Value,
    is_cause: impl Fn(&Finding) -> bool,
) -> Option<Finding> {
    let (mut errors, warnings): (Vec<_>, Vec<_>) =
        judge(done, object, None).into_iter().partition(Finding::is_error);
    errors.retain(|error| {
        let first = error.path.as_ref().and_then(|path| path.segments().first());
        !first.and_then(Segment::as_key).is_some_and(is_resource_key)
    });
    for other in sharing_versions(done.crd(), object) {
        let there = errors_as(done, &other.name, object).into_iter();
        errors.extend(there.filter(|error| error.rule == &VALUE_WRONG_TYPE && is_cause(error)));
    }
    // Installing a CRD that lacks a field is refused in its own right.
    let stops_run = |error: &Finding| {
        error.rule == &VALUE_WRONG_TYPE || (error.rule != &FIELD_UNKNOWN && is_cause(error))
    };
    let is_unknown = |found: &&Finding| {
        [&NOT_CHECKED, &VALUE_NOT_CHECKED].contains(&found.rule) && is_cause(found)
    };
    let worst = errors.iter().find(|error| stops_run(error));
    let fault = worst.or_else(|| warnings.iter().find(is_unknown)).or(errors.first())?;
    let version = fault.version.as_deref().unwrap_or(version_of(object));
    let message = format!("as {version} in the end, {}", fault.message);
    let rule = if fault.is_error() { &OBJECT_INVALID_LATER } else { fault.rule };
    let finding = collection.finding(rule, object, message);
    let finding = finding.level(if worst.is_some() { Level::Error } else { Level::Warning });
    let help = "correct the object, or add a step that does, such as `default` or `mapValues`";
    let help = if fault.is_error() { Some(help.into()) } else { fault.help.clone() };
    Some(Finding { path: fault.path.clone(), help, ..finding })
}

/// Whether an error lies at, above or below a path of these migrations.
pub fn is_near(migrations: &[Migration], error: &Finding) -> bool {
    let at = error.path.clone().unwrap_or_default();
    let depth = at.segments().len();
    steps_of(migrations).flat_map(Step::paths).any(|path| {
        FieldPath::from(&path.segments()[..depth.min(path.segments().len())]).covers(&at)
    })
}
