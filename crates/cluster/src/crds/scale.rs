//! The scale subresource has one path for the replicas, so it has to be where objects have them.

use crdsmith_core::limits::NESTING;
use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::migration::{Direction, Migration};
use crdsmith_core::model::{Crd, Version};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

/// Points `/scale` at the place to which a run in `direction` takes the replicas, if the schema
/// has that place.
pub fn aim_scale(crd: &mut Crd, migration: &Migration, direction: Direction) {
    let target = &migration.target;
    for version in &mut crd.spec.versions {
        if target.to_version.is_none()
            && target.has_version(&version.name)
            && let Some(root) = version.schema.as_ref().and_then(|schema| schema.root.as_ref())
            && let Some(scale) = version.subresources.as_mut().and_then(|all| all.scale.as_mut())
            && let Some(keys) = followed(&scale.spec_replicas_path, migration, direction)
            && root.at(&keys.iter().map(Segment::key).collect()).is_some()
        {
            scale.spec_replicas_path = format!(".{}", keys.join("."));
        }
    }
}

/// The CRD with `/scale` at the place where migrated objects have their replicas.
pub fn scale_moved<'a>(crd: &Crd, migrations: impl IntoIterator<Item = &'a Migration>) -> Crd {
    let mut crd = crd.clone();
    migrations.into_iter().for_each(|migration| aim_scale(&mut crd, migration, Direction::Forward));
    crd
}

/// Whether each version of `crd` has its replicas where `other` has them.
pub fn has_same_scale(crd: &Crd, other: &Crd) -> bool {
    let replicas = |version: &Version| {
        Some(version.subresources.as_ref()?.scale.as_ref()?.spec_replicas_path.clone())
    };
    (crd.spec.versions.iter())
        .all(|own| other.version(&own.name).is_none_or(|other| replicas(own) == replicas(other)))
}

/// Whether the migration takes the replicas away from the place that `/scale` names.
pub fn moves_replicas(crd: &Crd, migration: &Migration) -> bool {
    let own = crd.spec.versions.iter().filter(|one| migration.target.has_version(&one.name));
    own.filter_map(|version| version.subresources.as_ref()?.scale.as_ref()).any(|scale| {
        let path = &scale.spec_replicas_path;
        followed(path, migration, Direction::Forward)
            .is_some_and(|keys| *path != format!(".{}", keys.join(".")))
    })
}

/// The keys that lead to the value at `json_path` after the run, if `/scale` can take them.
fn followed(json_path: &str, migration: &Migration, direction: Direction) -> Option<Vec<String>> {
    let path: FieldPath = json_path.strip_prefix('.')?.split('.').map(Segment::key).collect();
    if path.segments().len() > NESTING {
        return None;
    }
    let replicas = Value::from("\0");
    let mut object = plant(&path, replicas.clone());
    for (_, step) in migration.steps_in(direction) {
        if step.relocates_scalars() {
            step.apply(&mut object, direction).ok()?;
        }
    }
    let keys = keys_to(&replicas, &object)?;
    (keys.len() > 1 && keys[0] == "spec" && !keys.concat().contains('.')).then_some(keys)
}

fn keys_to(wanted: &Value, value: &Value) -> Option<Vec<String>> {
    if value == wanted {
        return Some(Vec::new());
    }
    (value.as_object()?.iter())
        .find_map(|(key, child)| Some([vec![key.clone()], keys_to(wanted, child)?].concat()))
}
