//! What a selector says, where the objects that it picks are not in sight.

use crdsmith_core::migration::{Direction, Migration};
use crdsmith_core::model::split_api_version;
use serde_json::Value;

use crate::migrate::kustomize::fits;
use crate::migrate::route::Run;

/// Whether the selector may pick objects that the migration is for. What it leaves out fits.
pub fn may_select(selector: &Value, migration: &Migration, direction: Direction) -> bool {
    let target = &migration.target;
    let (group, version) = match direction {
        Direction::Forward => (target.group.as_ref(), target.version.as_ref()),
        _ => (
            target.to_group.as_ref().or(target.group.as_ref()),
            target.to_version.as_ref().or(target.version.as_ref()),
        ),
    };
    let own = selector["apiVersion"].as_str().map(split_api_version).unzip();
    let fit = |key: &str, own: Option<&str>, wanted: Option<&String>| {
        let pattern = own.map_or_else(|| selector[key].clone(), Value::from);
        pattern == "*" || wanted.is_none_or(|wanted| fits(&pattern, wanted))
    };
    target.kinds.iter().any(|kind| fit("kind", None, Some(kind)))
        && fit("group", own.0, group)
        && fit("version", own.1, version)
}

/// Whether the selector would no longer pick an object once it has its new `apiVersion`.
pub fn names_old_version(selector: &Value, run: Run<'_>) -> bool {
    let has = |key: &str| selector[key].as_str().is_some_and(|text| !text.contains(['*', '|']));
    let is_moved = |one: &Migration| {
        let is_pinned = has("apiVersion")
            || (has("version") && one.target.to_version.is_some())
            || (has("group") && one.target.to_group.is_some());
        one.target.is_across() && is_pinned && may_select(selector, one, run.direction)
    };
    (has("kind") || has("group")) && run.migrations.iter().any(is_moved)
}
