//! Steps whose old shape the new types cannot even deserialize.

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::overlay::is_one_of_several;
use crdsmith_core::migration::{Effect, Listed, Phase, Step};
use crdsmith_core::model::{Crd, Schema};
use crdsmith_diff::rules::OLD_SHAPE_UNREADABLE;

use super::steps::Context;

const HELP: &str = "wrap the controller's client in `crdsmith_core::migrating_client!`, which \
                    runs this migration on each object that it reads";

/// Warns in the change that starts a migration. `all` are the CRD's migrations.
pub fn warning(old: &Crd, new: &Crd, one: &Listed, all: &[&Listed]) -> Option<Finding> {
    let migration = &one.migration;
    if one.phase == Phase::Done || migration.target.to_version.is_some() {
        return None;
    }
    let mut versions = new.spec.versions.iter().filter(|it| migration.target.has_version(&it.name));
    versions.find_map(|version| {
        let context = Context::of(old, new, &version.name, all)?;
        let mut starting =
            migration.steps.iter().enumerate().filter(|(_, it)| context.is_unprepared(it));
        let (index, why) =
            starting.find_map(|(index, step)| Some((index, why(step, context.new)?)))?;
        let message = format!(
            "the new types cannot read stored objects, because {why}; one such object fails a \
             controller's whole list"
        );
        let finding =
            Finding::new(&OLD_SHAPE_UNREADABLE, message).crd(new.name()).version(&version.name);
        Some(
            migration.locate(
                finding.path(migration.steps[index].path().clone()).help(HELP),
                Some(index),
            ),
        )
    })
}

fn why(step: &Step, new: &Schema) -> Option<String> {
    let path = step.path();
    if let Some(to) = step.destination() {
        return is_one_of_several(new, to).then(|| format!("they require {to}"));
    }
    if step.needs_two_shapes() || step.computes_in_place() {
        return Some(format!("{path} has another type there"));
    }
    matches!(step.effect(), Effect::Replaces(_))
        .then(|| format!("they lack the old values of {path}"))
}
