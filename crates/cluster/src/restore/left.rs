//! Finds the values that are still in the new shape after a restore: those set since the backups.

use std::collections::BTreeMap;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::{Direction, Migration, Step};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::saved::Saved;
use crate::Result;
use crate::access::{ByPath, pass};
use crate::api::{Client, Collection};
use crate::object::uid;
use crate::rules::RESTORE_INCOMPLETE;

pub fn findings(
    client: &Client,
    crd: &Crd,
    migration: &Migration,
    saved: &BTreeMap<&str, Saved<'_>>,
) -> Result<Vec<Finding>> {
    let version = migration.target.version.as_deref();
    let at = version.map_or_else(|| Collection::as_stored(crd), |it| Collection::served(crd, it));
    let Some(at) = at.filter(|_| migration.target.to_version.is_none()) else {
        return Ok(Vec::new());
    };
    let (saved, mut left) = (saved.get(at.api_version().as_str()), ByPath::default());
    pass::read(client, &at, "looking for the new shape", |object| {
        let mut paths = in_new_shape(migration, &object);
        if let Some(saved) = saved.filter(|_| !paths.is_empty()) {
            // The old schema may have taken a new value too, but not a new container.
            let before = saved.first_state(uid(&object))?.map(|it| in_new_shape(migration, &it));
            let is_reshaped = |path: &FieldPath| {
                migration.steps.iter().any(|step| step.needs_two_shapes() && step.path() == path)
            };
            paths.retain(|path| {
                is_reshaped(path) || !before.iter().flatten().any(|earlier| earlier == path)
            });
        }
        left.add(&object, paths);
        Ok(())
    })?;
    let finding = |(path, objects): (FieldPath, String)| {
        let message = format!("{path} has the new shape in {objects}, set since the backup");
        let help = "apply the old manifests, or move these values back by hand";
        Finding::new(&RESTORE_INCOMPLETE, message).crd(crd.name()).path(path).help(help)
    };
    Ok(left.described().map(finding).collect())
}

fn in_new_shape(migration: &Migration, object: &Value) -> Vec<FieldPath> {
    let of_step = |step: &Step| {
        // In place, a step that merges values cannot tell a new one from an old one.
        let moves = step.destination().is_some();
        let direction = if moves { Direction::ReverseLossy } else { Direction::Reverse };
        let is_new = !step.apply(&mut object.clone(), direction).is_ok_and(|it| it.is_empty());
        is_new.then(|| step.input_path(direction).clone())
    };
    migration.steps.iter().filter_map(of_step).collect()
}
