//! Lays a migration over a CRD, so that applying the CRD erases no stored value.
//!
//! Steps are undone last first, each widening the schema to take that step's input as well.

mod carry;
mod columns;
mod frozen;
mod narrow;
mod one_value;
mod origin;
pub mod record;
mod relax;
mod required;
mod spell;
#[cfg(test)]
mod tests;
mod tombstone;
mod widen;

pub use self::columns::columns_on_old_paths;
pub use self::one_value::refuse_two_values;
pub use self::origin::{checks_field, is_carried_over, keeps_rules, rules_on};
use self::record::{Lifted, Open};
pub use self::required::{is_one_of_several, is_required};
pub use self::spell::presence;
pub use self::tombstone::tombstone_too_early;
use self::widen::Widening;
use super::Listed;
use crate::finding::Finding;
use crate::migration::rules::MIGRATION_UNMATCHED;
use crate::migration::{Migration, Phase, learn_defaults};
use crate::model::{CelRule, Crd, Schema, Version};
use crate::path::{FieldPath, Segment};
use crate::wording::did_you_mean;

/// Lays the config's migrations over a project's CRDs.
pub fn overlay_all(crds: &mut [Crd], migrations: &[Listed]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Listed { migration, .. } in migrations {
        // Built-in kinds and Helm values have no CRD. Their migrations are for `migrate files`.
        let group = migration.target.group.as_deref();
        let is_built_in =
            group.is_some_and(|group| !group.contains('.') || group.ends_with(".k8s.io"));
        let is_matched = crds.iter().any(|crd| migration.target.names(crd));
        if !is_matched
            && !is_built_in
            && !migration.target.is_any()
            && migration.target.to_group.is_none()
        {
            findings.push(no_such_kind(migration, crds));
        }
    }
    for crd in crds {
        let own: Vec<_> = migrations.iter().filter(|one| one.migration.target.names(crd)).collect();
        if own.is_empty() {
            continue;
        }
        // A later migration may have moved an earlier one's new path on, so paths are looked up
        // in a copy that keeps every old one.
        let mut expanded = crd.clone();
        let mut open: Vec<_> = (own.iter())
            .map(|one| Open {
                migration: one.migration.clone(),
                phase: one.phase,
                lifted: Vec::new(),
            })
            .collect();
        learn_defaults(open.iter_mut().map(|one| &mut one.migration), crd, None);
        for Open { migration, phase, lifted } in open.iter_mut().rev() {
            let laid = overlay(&mut expanded, migration, Phase::Expand, None);
            if *phase == Phase::Done {
                findings.extend(laid.err().map(|finding| *finding));
                continue;
            }
            match laid.and_then(|_| overlay(crd, migration, *phase, None)) {
                Ok(found) => *lifted = found,
                Err(finding) => findings.push(*finding),
            }
            findings.extend(columns_on_old_paths(crd, migration));
        }
        open.retain(|one| one.phase != Phase::Done && one.migration.target.to_group.is_none());
        let unguarded =
            refuse_two_values(crd, &Vec::from_iter(open.iter().map(|it| &it.migration)));
        open.iter_mut().zip(unguarded).for_each(|(one, more)| one.lifted.extend(more));
        record::write(crd, &open);
    }
    findings
}

/// Lays one migration over the CRD that it leads to. With `old`, the CRD that it starts from, old
/// paths get their true schemas. Several migrations are laid last first. A migration across
/// versions changes nothing, since each version keeps its own schema. Gives the checks that it
/// had to lift.
///
/// Laying a migration again changes nothing more. `Done` takes out the old paths that an earlier
/// phase kept, but cannot bring back the defaults and constraints that it lifted.
pub fn overlay(
    crd: &mut Crd,
    migration: &Migration,
    phase: Phase,
    old: Option<&Crd>,
) -> Result<Vec<Lifted>, Box<Finding>> {
    let target = &migration.target;
    if !target.names(crd) {
        return Err(no_such_kind(migration, std::slice::from_ref(crd)).into());
    }
    migration.check_expressions(crd)?;
    let name = crd.name().to_owned();
    let wanted = target.to_version.as_ref().or(target.version.as_ref());
    let (mut fits, mut misfit, mut lifted) = (false, None, Vec::new());
    for version in &mut crd.spec.versions {
        if wanted.is_some_and(|wanted| *wanted != version.name) {
            continue;
        }
        let old = old.and_then(|old| old.version(&version.name)).and_then(Version::root);
        let Some(root) = version.root_mut() else { continue };
        match widened(root, migration, phase, old) {
            Ok(_) if target.to_version.is_some() => fits = true,
            Ok(_) if phase == Phase::Done => {
                required::finish(root, &migration.steps);
                migration.steps.iter().for_each(|step| narrow::finish(root, step));
                fits = true;
            }
            Ok((widened, found)) => {
                (*root, fits) = (widened, true);
                for one in found {
                    if !lifted.contains(&one) {
                        lifted.push(one);
                    }
                }
            }
            Err(finding) => misfit = Some(finding.crd(&name).version(&version.name)),
        }
    }
    if fits {
        return Ok(lifted);
    }
    Err(Box::new(misfit.unwrap_or_else(|| {
        let message = format!("{name} has no version {}", wanted.map_or("with a schema", |v| v));
        let help = "correct the migration's target, or drop the migration if that version is gone";
        migration.locate(Finding::new(&MIGRATION_UNMATCHED, message).crd(&name).help(help), None)
    })))
}

/// The CRD that a migration starts from, without the constraints that phase `expand` will lift.
pub fn loosened(mut crd: Crd, migration: &Migration) -> Crd {
    let versions = crd.spec.versions.iter_mut();
    let own = versions.filter(|version| migration.target.has_version(&version.name));
    for root in own.filter_map(Version::root_mut) {
        let before = std::mem::take(root);
        let mut widening = Widening::new(&before, migration, Phase::Expand, None);
        migration.steps.iter().for_each(|step| drop(widening.undo(step)));
        *root = widening.root;
    }
    crd
}

fn widened(
    root: &Schema,
    migration: &Migration,
    phase: Phase,
    old: Option<&Schema>,
) -> Result<(Schema, Vec<Lifted>), Box<Finding>> {
    let (mut widening, mut lifted) = (Widening::new(root, migration, phase, old), Vec::new());
    let requirements = required::take(&mut widening.root, &migration.steps, old);
    for (index, step) in migration.steps.iter().enumerate().rev() {
        if let Some(finding) = step.new_path().and_then(|path| pruned(&widening.root, path)) {
            return Err(migration.locate(finding, Some(index)).into());
        }
        lifted.extend(widening.undo(step).into_iter().map(|check| Lifted { step: index, check }));
    }
    requirements.into_iter().for_each(|requirement| requirement.put(&mut widening.root));
    Ok((widening.root, lifted))
}

/// A finding, if the API server would prune a value at `path`.
fn pruned(root: &Schema, path: &FieldPath) -> Option<Finding> {
    let mut node = root;
    for (depth, segment) in path.segments().iter().enumerate() {
        let is_resource = depth == 0 || node.embedded_resource;
        if is_resource && *segment == Segment::key("metadata") {
            return None;
        }
        node = match node.child(segment) {
            Some(child) => child,
            None if node.preserves_unknown_fields() => return None,
            None => {
                let known = node.properties.keys().map(String::as_str);
                let hint = match segment {
                    Segment::Key(key) => did_you_mean(key, known),
                    _ => None,
                };
                let message = format!("the migration writes to {path}, which the schema lacks");
                let help = "add the field to the types, or correct the path";
                let finding = Finding::new(&MIGRATION_UNMATCHED, message).path(path.clone());
                return Some(finding.help(hint.as_deref().unwrap_or(help)));
            }
        };
    }
    None
}

/// Whether the overlay has added the rule for its own ends, and not made it of one in the types.
fn is_own_rule(rule: &CelRule) -> bool {
    tombstone::is_tombstone(rule) || one_value::is_one_value_rule(rule)
}

fn picks_items(path: &FieldPath) -> bool {
    let picks = |segment: &Segment| matches!(segment, Segment::Index(_) | Segment::Match { .. });
    path.segments().iter().any(picks)
}

fn is_untyped(node: &Schema) -> bool {
    node.schema_type.is_none() && !node.int_or_string
}

fn no_such_kind(migration: &Migration, crds: &[Crd]) -> Finding {
    let known: Vec<_> =
        crds.iter().map(|crd| format!("{} in {}", crd.spec.names.kind, crd.spec.group)).collect();
    let message = format!("the migration is for {}, which no CRD defines", migration.target);
    let help = format!(
        "give the target the group and kind of a CRD ({}), or of a built-in kind",
        known.join(", ")
    );
    migration.locate(Finding::new(&MIGRATION_UNMATCHED, message).help(help), None)
}
