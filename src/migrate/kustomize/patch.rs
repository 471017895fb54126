//! Makes one patch of either sort follow the objects that it meets.

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::PATCH_AFFECTED;
use crdsmith_core::migration::{Account, Hints};
use serde_json::{Value, json};

use super::{fields, identity, json_patch, merge_patch};
use crate::migrate::patches::{Partial, output_path};
use crate::migrate::route::{Route, Run};
use crate::migrate::{embedded, variables};

/// Changes the patch, and applies it as it was to `objects`.
pub fn follow(
    patch: &mut Value,
    target: &Value,
    objects: &mut Vec<Value>,
    run: Run<'_>,
) -> Vec<Finding> {
    let metadata = &patch["metadata"];
    let own = json!({"name": metadata["name"], "namespace": metadata["namespace"]});
    let (selector, route) = match target.is_object() {
        true => (target, fields::route_of(target, objects, run)),
        false => (&own, run.route(patch)),
    };
    // What becomes of objects that no migration is for does not matter, but the patch may hold one.
    let Some(route) = route else {
        embedded::migrated(patch, run).into_iter().for_each(|new| *patch = new);
        return Vec::new();
    };
    let is_met = |object: &Value| fields::selects(&route.start, object);
    let is_named = |object: &Value| is_met(object) && identity::fits(selector, object);
    let is_only = objects.iter().filter(|object| is_met(object)).count() == 1;
    let mut met: Vec<_> = objects
        .iter_mut()
        .filter(|object| is_named(object) || (is_only && is_met(object)))
        .collect();
    let mut findings = left_values(patch, &route);
    if let Value::Array(operations) = patch {
        let (followed, indices) = json_patch::follow(operations, &mut met, &route);
        let stuck_at = |at: &usize| stuck(format!("the operation on {}", operations[*at]["path"]));
        findings.extend(indices.iter().map(stuck_at));
        *operations = followed;
    } else {
        match merge_patch::follow(patch, &mut met, &route) {
            Ok(followed) => *patch = followed,
            Err(conflict) => findings.push(conflict.finding(patch)),
        }
    }
    if met.is_empty() {
        findings.extend(erased_parents(patch, &route));
    }
    objects.retain(Value::is_object);
    findings
}

fn stuck(what: String) -> Finding {
    Finding::new(&PATCH_AFFECTED, format!("{what} cannot follow the migration"))
        .help("change it by hand")
}

/// The variables and unlisted values that the patch sets.
fn left_values(patch: &Value, route: &Route<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Partial { mut value, .. } in Partial::all_of(patch) {
        let mut whole = Account::default();
        for step in &route.steps {
            let made = variables::apply(step, &mut value, route.direction, &Hints::default());
            let Ok((account, unknown)) = made else { break };
            whole.append(account);
            findings.extend(unknown.into_iter().map(|path| variables::finding(step, path)));
        }
        findings.extend(whole.entries.iter().filter(|it| it.fate.is_left()).map(|it| it.finding()));
    }
    findings
}

/// With no object in sight, as with a remote base, nothing says what a deleted parent held.
fn erased_parents(patch: &Value, route: &Route<'_>) -> Vec<Finding> {
    let (all, direction) = (Partial::all_of(patch), route.direction);
    let missed = route.steps.iter().filter(|step| {
        all.iter().any(|one| one.erases_parent(step, direction))
            && !output_path(step, direction).is_some_and(|to| all.iter().any(|one| one.has(to)))
    });
    missed
        .map(|step| stuck(format!("the deletion of a parent of {}", step.input_path(direction))))
        .collect()
}
