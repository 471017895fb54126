//! Printer columns and selectable fields that a migration leaves behind.

use std::sync::LazyLock;

use regex::Regex;

use crate::finding::Finding;
use crate::migration::Migration;
use crate::migration::rules::COLUMN_ON_OLD_PATH;
use crate::model::Crd;
use crate::path::FieldPath;

/// A warning for each that reads a path which `migration` empties. The overlay keeps that path, so
/// `lint` finds nothing wrong with it until the migration is done.
pub fn columns_on_old_paths(crd: &Crd, migration: &Migration) -> Vec<Finding> {
    let (target, mut findings) = (&migration.target, Vec::new());
    let is_migrated = |name: &str| target.to_version.is_none() && target.has_version(name);
    for version in crd.spec.versions.iter().filter(|version| is_migrated(&version.name)) {
        let columns = version.additional_printer_columns.iter();
        let columns = columns.map(|it| (format!("the column `{}`", it.name), &it.json_path));
        let selectable = version.selectable_fields.iter();
        for (name, json_path) in
            columns.chain(selectable.map(|it| ("a selectable field".into(), &it.json_path)))
        {
            let Some(path) = field_path(json_path) else { continue };
            let empties = |old: &FieldPath| old.covers(&path);
            let mut steps = migration.steps.iter().enumerate();
            let Some((index, step)) = steps.find(|(_, it)| it.old_path().is_some_and(empties))
            else {
                continue;
            };
            let message =
                format!("{name} reads {json_path}, which is empty once an object is migrated");
            let help =
                step.destination().map_or("delete it".into(), |to| format!("point it at {to}"));
            let finding =
                Finding::new(&COLUMN_ON_OLD_PATH, message).crd(crd.name()).version(&version.name);
            findings.push(migration.locate(finding.path(path).help(help), Some(index)));
        }
    }
    findings
}

/// `.status.conditions[?(@.type=="Ready")].status` as `status.conditions[].status`.
fn field_path(json_path: &str) -> Option<FieldPath> {
    static SELECTOR: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\[(\?\(.*?\)|[^\]']*)\]").ok());
    SELECTOR.as_ref()?.replace_all(json_path.strip_prefix('.')?, "[]").parse().ok()
}
