//! One CRD of the cluster, with the migrations that are for it.

use anyhow::{Context, Result};
use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::migration::{Conflict, Direction, Migration, Step, steps_of};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::api::client::Client;
use super::api::collection::Collection;
use super::api::permissions::{self, Writes};
use super::crds::discover;
use super::crds::install::Installed;
use super::objects::object::is_in_status;
use super::objects::rewrite::{Goal, Ownership};
use super::ownership::last_applied;

pub struct Subject {
    pub installed: Installed,
    /// Migrations within one version.
    pub within: Vec<Migration>,
    /// Migrations from one version to another.
    pub across: Vec<Migration>,
    /// The CRD that the migrations lead to, if the run was given one.
    pub new: Option<Crd>,
}

impl Subject {
    /// The subjects of `migrations`, and what the account may not do to them. That ends a run that
    /// would `apply`, and is a warning in a plan.
    pub fn find(
        client: &Client,
        migrations: &[Migration],
        new: Option<&[Crd]>,
        apply: bool,
        writes: impl Fn(Writes) -> Writes,
    ) -> Result<(Vec<Self>, Vec<Finding>)> {
        let (mut subjects, mut denied, mut unread) = (Vec::new(), Vec::new(), None);
        for (name, migrations) in discover::crd_names(client, migrations)? {
            let (across, within): (Vec<_>, Vec<_>) =
                migrations.into_iter().partition(|one| one.target.to_version.is_some());
            let installed = Installed::read(client, &name);
            let has_status = installed.as_ref().map_or(true, |one| {
                one.crd.spec.versions.iter().any(|version| version.has_status_subresource())
            });
            let needed = Writes {
                objects: true,
                status: has_status && steps_of(&within).flat_map(Step::paths).any(is_in_status),
                crd: new.is_some(),
                stored_versions: !across.is_empty(),
                ..Writes::default()
            };
            denied.extend(permissions::missing(client, &name, writes(needed))?);
            let find = |crds: &[Crd]| {
                let crd = crds.iter().find(|crd| crd.name() == name).cloned();
                crd.with_context(|| {
                    format!("--crds has no CRD named {name}, which a migration is for")
                })
            };
            let new = new.map(find).transpose()?;
            match installed {
                Ok(installed) => subjects.push(Self { installed, within, across, new }),
                Err(error) => unread = Some(error),
            }
        }
        if !denied.is_empty() && (apply || unread.is_some()) {
            return Err(Failure(denied).into());
        }
        let warnings = denied.into_iter().map(|finding| finding.level(Level::Warning)).collect();
        unread.map_or(Ok((subjects, warnings)), Err)
    }

    pub fn name(&self) -> &str {
        self.installed.crd.name()
    }

    /// The versions in which objects are rewritten.
    pub fn collections(&self) -> Result<Vec<Collection>> {
        let crd = &self.installed.crd;
        let mut collections: Vec<Collection> = Vec::new();
        for migration in &self.within {
            let version = migration.target.version.as_deref();
            let found = version
                .map_or_else(|| Collection::as_stored(crd), |name| Collection::served(crd, name));
            let mut found = found.with_context(|| {
                let (version, file) = (version.unwrap_or("at all"), migration.file.display());
                format!(
                    "the cluster's {} serves no version {version}, which {file} is for",
                    self.name()
                )
            })?;
            let next = self.new.as_ref().and_then(|new| new.version(&found.version));
            found.has_status =
                next.map_or(found.has_status, |version| version.has_status_subresource());
            if collections.iter().all(|known| known.version != found.version) {
                collections.push(found);
            }
        }
        Ok(collections)
    }

    pub fn as_stored(&self) -> Result<Collection> {
        Collection::as_stored(&self.installed.crd).with_context(|| {
            format!(
                "the cluster's {} serves no version, so nothing can read its objects",
                self.name()
            )
        })
    }
}

/// A write under another name or uid would miss its object, which looks like a deletion.
fn keeps_identity(before: &Value, after: &Value) -> Result<(), Conflict> {
    let changed = |keys: &[&str], at: FieldPath, before: &Value, after: &Value| {
        keys.iter().find(|key| before[**key] != after[**key]).map(|key| at.key(*key))
    };
    let root = FieldPath::root();
    let metadata = ["name", "namespace", "uid", "resourceVersion", "managedFields"];
    let changed = changed(&metadata, root.key("metadata"), &before["metadata"], &after["metadata"])
        .or_else(|| changed(&["apiVersion", "kind"], root, before, after));
    let Some(path) = changed else { return Ok(()) };
    Err(Conflict {
        message: format!("a step changes {path}, which a stored object cannot do"),
        help: "run that step on manifests alone, with `crdsmith migrate files`",
        path,
    })
}

/// What migrations within one version make of an object.
pub fn migrated(migrations: &[Migration], stored: &Value) -> Result<Goal, Conflict> {
    let apply = |value: &mut Value| {
        let mut changes = Vec::new();
        for migration in migrations {
            changes.extend(
                migration.apply(value, Direction::Forward)?.into_iter().map(|edit| edit.change),
            );
        }
        Ok::<_, Conflict>(changes)
    };
    let mut object = stored.clone();
    let changes = apply(&mut object)?;
    keeps_identity(stored, &object)?;
    // A manifest that cannot be migrated has been overtaken by the object, which can.
    if let Some(mut manifest) = last_applied::read(&object)
        && apply(&mut manifest).is_ok_and(|changes| !changes.is_empty())
    {
        last_applied::write(&mut object, &manifest);
    }
    Ok(Goal { object, ownership: Ownership::Follows(changes) })
}
