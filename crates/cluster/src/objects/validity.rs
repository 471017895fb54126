//! Whether objects meet a schema. The server cannot say: it forgives what a write leaves unchanged.

use crdsmith_core::apiserver::validate::rules::{FIELD_UNKNOWN, VALUE_WRONG_TYPE};
use crdsmith_core::apiserver::validate::{Validator, is_resource_key};
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::{Migration, Step, steps_of};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

use crate::api::Collection;
use crate::object::version_of;
use crate::rules::OBJECT_INVALID_LATER;

/// What the server would hold against a write of `object`, status included.
pub fn errors(validator: &Validator<'_>, object: &Value, old: Option<&Value>) -> Vec<Finding> {
    let version = validator.crd().version(version_of(object));
    let mut findings = validator.judge(object, old).findings;
    if version.is_some_and(|version| version.has_status_subresource())
        && old.map_or(&Value::Null, |old| &old["status"]) != &object["status"]
    {
        findings.extend(validator.judge_status(object, old).findings);
    }
    findings.retain(Finding::is_error);
    findings
}

/// The worst fault of a migrated object under the final schema. It is an error if the migration
/// `is_cause`, or if a value has the wrong type, which breaks typed clients and server-side apply.
pub fn final_fault(
    done: &Validator<'_>,
    collection: &Collection,
    object: &Value,
    is_cause: impl Fn(&Finding) -> bool,
) -> Option<Finding> {
    let mut errors = errors(done, object, None);
    errors.retain(|error| {
        let first = error.path.as_ref().and_then(|path| path.segments().first());
        !first.and_then(Segment::as_key).is_some_and(is_resource_key)
    });
    // Installing a CRD that lacks a field is refused in its own right.
    let stops_run = |error: &Finding| {
        error.rule == &VALUE_WRONG_TYPE || (error.rule != &FIELD_UNKNOWN && is_cause(error))
    };
    let error = errors.iter().find(|error| stops_run(error)).or(errors.first())?;
    let message = format!("as {} in the end, {}", version_of(object), error.message);
    let finding = collection.finding(&OBJECT_INVALID_LATER, object, message);
    let finding = finding.level(if stops_run(error) { Level::Error } else { Level::Warning });
    let help = "correct the object, or add a step that does, such as `default` or `mapValues`";
    Some(Finding { path: error.path.clone(), ..finding.help(help) })
}

/// Whether an error lies at, above or below a path of these migrations.
pub fn is_near(migrations: &[Migration], error: &Finding) -> bool {
    let at = error.path.clone().unwrap_or_default();
    let depth = at.segments().len();
    steps_of(migrations).flat_map(Step::paths).any(|path| {
        FieldPath::from(&path.segments()[..depth.min(path.segments().len())]).covers(&at)
    })
}
