//! The field managers that still write an old path or an old version.

use std::collections::BTreeMap;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::{Crd, Version, split_api_version, version_order};
use crdsmith_core::path::FieldPath;

use crate::Result;
use crate::access::pass;
use crate::api::permissions::{Right, may};
use crate::api::{Client, Collection};
use crate::objects::outdated::Outdated;
use crate::ownership::{Manager, Managers};

/// Something that a later release may drop: a version, or one path of it.
struct Old<'a> {
    version: &'a str,
    path: Option<&'a FieldPath>,
}

/// Reads no object unless the CRD has something old, and the account may list them.
pub fn old_writers(client: &Client, crd: &Crd, migrations: &[Migration]) -> Result<Vec<Finding>> {
    let Some(stored) = Collection::as_stored(crd) else { return Ok(Vec::new()) };
    let olds: Vec<_> =
        crd.spec.versions.iter().flat_map(|version| olds(version, &stored, migrations)).collect();
    if olds.is_empty() || !may(client, Right::new("list", &stored.group, &stored.plural))? {
        return Ok(Vec::new());
    }
    let mut writers = BTreeMap::<String, Outdated>::new();
    pass::read(client, &stored, "looking for writers of an old shape", |object| {
        let managers = Managers::of(&object).0;
        for old in &olds {
            let names = managers.iter().filter(|one| old.is_written_by(one)).map(Manager::name);
            writers.entry(old.name()).or_default().add(names);
        }
        Ok(())
    })?;
    Ok(writers.into_iter().flat_map(|(what, all)| all.findings(crd.name(), &what)).collect())
}

fn olds<'a>(version: &'a Version, stored: &Collection, all: &'a [Migration]) -> Vec<Old<'a>> {
    let old = |path| Old { version: &version.name, path };
    if version_order(&version.name) < version_order(stored.version()) {
        return vec![old(None)];
    }
    let own =
        all.iter().filter(|it| !it.target.is_across() && it.target.has_version(&version.name));
    let is_open = |path: &&FieldPath| version.root().is_some_and(|root| root.at(path).is_some());
    own.flat_map(Migration::old_paths).filter(is_open).map(|path| old(Some(path))).collect()
}

impl Old<'_> {
    /// A status comes from the operator's earlier release, and from no manifest that could change.
    fn is_written_by(&self, manager: &Manager) -> bool {
        !manager.is_ours()
            && !manager.is_of_status()
            && split_api_version(manager.api_version()).1 == self.version
            && self.path.is_none_or(|path| manager.fields.reaches(path))
    }

    fn name(&self) -> String {
        match self.path {
            Some(path) => format!("the old path {path}"),
            None => format!("the old version {}", self.version),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_writer_of_the_status_is_no_old_writer() {
        let managers = Managers::of(&json!({"metadata": {"managedFields": [
            {"manager": "gitops", "apiVersion": "a.io/v1", "fieldsV1": {"f:spec": {}}},
            {
                "manager": "operator", "apiVersion": "a.io/v1", "subresource": "status",
                "fieldsV1": {"f:status": {}},
            },
        ]}}));
        let old = Old { version: "v1", path: None };
        let writers = managers.0.iter().filter(|one| old.is_written_by(one));
        assert_eq!(writers.map(Manager::name).collect::<Vec<_>>(), ["gitops"]);
    }
}
