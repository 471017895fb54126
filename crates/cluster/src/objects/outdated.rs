//! Who still writes the old shape or an old version.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Change;
use crdsmith_core::wording::count;
use serde_json::Value;

use crate::ownership::Managers;
use crate::rules::MANAGER_OUTDATED;

/// Field managers that have to change, each with how many objects it writes.
#[derive(Default)]
pub struct Outdated(BTreeMap<String, usize>);

impl Outdated {
    pub fn add<'a>(&mut self, managers: impl Iterator<Item = &'a str>) {
        for name in managers.collect::<BTreeSet<_>>() {
            *self.0.entry(name.to_owned()).or_default() += 1;
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    pub fn findings(self, crd: &str, what: &str) -> Vec<Finding> {
        let finding = |(name, objects): (String, usize)| {
            let message = format!("`{name}` writes {what} in {}", count(objects, "object"));
            let help = "run `crdsmith migrate files` on its manifests, or upgrade it if it is a controller";
            Finding::new(&MANAGER_OUTDATED, message)
                .crd(crd)
                .help(help)
                .with("manager", name)
                .with("objects", objects)
        };
        self.0.into_iter().map(finding).collect()
    }
}

/// The managers that own what `changes` touch in `object`.
pub fn writers_of<'a>(
    changes: &[Change],
    object: &Value,
    managers: &'a Managers,
) -> impl Iterator<Item = &'a str> {
    let touched = |change: &Change| match change {
        Change::Moved { from: path, .. }
        | Change::Removed { path, .. }
        | Change::Replaced { path, .. }
        | Change::Reshaped { path, .. } => Some(path.clone()),
        // Only the owner of an atomic value around it would take it out again.
        Change::Added { created, .. } => created.parent().map(|parent| parent.key("")),
    };
    let touched: Vec<_> = changes.iter().filter_map(touched).collect();
    let others = managers.0.iter().filter(move |manager| {
        !touched.is_empty() && !manager.is_ours() && {
            let claims = manager.claims(object);
            touched.iter().any(|path| claims.touches(path))
        }
    });
    others.map(|manager| manager.name())
}
