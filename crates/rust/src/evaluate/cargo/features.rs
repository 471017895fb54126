//! Which features of a package a build turns on.
//!
//! Only the packages that depend on it have a say, so only their manifests are read. They give the
//! features that are on for certain, and those that may be. Cargo is asked if the difference matters.

use std::collections::{BTreeMap, BTreeSet};

use cargo_metadata::DependencyKind;

use super::{Graph, Locked, PackageId};
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::workspace::implied;

pub struct Features {
    pub on: BTreeSet<String>,
    /// Those that only cargo can judge, such as what a dependency for one platform asks for.
    pub undecided: BTreeSet<String>,
}

/// What is asked of each package that is built: features, `dep:name` and `name/feature`.
type Requests = BTreeMap<PackageId, BTreeSet<String>>;

impl Graph {
    /// `None` if the package is not built.
    pub fn features(&mut self, id: PackageId) -> EvalResult<Option<Features>> {
        let Locked { name, version, .. } = &self.packages[id];
        // Cargo's list does not tell two sources of one release apart.
        let is_unique =
            self.packages.iter().filter(|it| it.name == *name && it.version == *version).count()
                == 1;
        if let Some(linked) = self.linked.as_ref().filter(|_| is_unique) {
            let own =
                linked.iter().find(|it| it.name == *name && it.version == version.to_string());
            let on = own.map(|it| it.features.iter().cloned().collect());
            return Ok(on.map(|on| Features { on, undecided: BTreeSet::new() }));
        }
        let features = self.bounds(id)?;
        self.has_undecided_features |= features.as_ref().is_some_and(|it| !it.undecided.is_empty());
        Ok(features)
    }

    fn bounds(&mut self, id: PackageId) -> EvalResult<Option<Features>> {
        let mut dependents = BTreeSet::from([id]);
        let mut pending = vec![id];
        while let Some(child) = pending.pop() {
            let parents = (0..self.edges.len()).filter(|it| self.edges[*it].contains(&child));
            pending.extend(parents.filter(|parent| dependents.insert(*parent)));
        }
        let mut least = self.requests(&dependents, false)?;
        let mut most = self.requests(&dependents, true)?;
        let is_open =
            self.unifies_more || most.keys().any(|it| *it != id && self.manifest(*it).is_err());
        if !is_open && !most.contains_key(&id) {
            return Ok(None);
        }
        let manifest = self.manifest(id)?;
        let [mut on, mut undecided] =
            [&mut least, &mut most].map(|requests| requests.remove(&id).unwrap_or_default());
        if is_open {
            undecided = manifest.features.keys().cloned().collect();
        }
        on.retain(|name| manifest.features.contains_key(name));
        undecided.retain(|name| manifest.features.contains_key(name) && !on.contains(name));
        Ok(Some(Features { on, undecided }))
    }

    fn requests(
        &mut self,
        among: &BTreeSet<PackageId>,
        every_platform: bool,
    ) -> EvalResult<Requests> {
        let mut requests = Requests::from([(self.root, self.root_requests()?)]);
        let mut pending = vec![self.root];
        while let Some(id) = pending.pop() {
            let Ok(manifest) = self.manifest(id) else { continue };
            // A macro's dependencies are built apart.
            if manifest.is_proc_macro {
                continue;
            }
            let all = manifest.dependencies.iter();
            let counted = all.filter(|it| every_platform || !it.is_for_some_platforms);
            let is_optional = |key: &str| counted.clone().any(|it| it.key == key && it.is_optional);
            let own =
                implied(&manifest.features, is_optional, requests.remove(&id).unwrap_or_default());
            for dependency in counted.filter(|it| it.kind == DependencyKind::Normal) {
                let key = &dependency.key;
                let is_built = !dependency.is_optional || own.contains(&format!("dep:{key}"));
                let has_a_say = |it: &PackageId| self.packages[*it].name == dependency.package;
                if !is_built || !among.iter().any(has_a_say) {
                    continue;
                }
                let child = self.locked(id, dependency)?;
                let forwarded = own.iter().filter_map(|request| {
                    request.strip_prefix(key)?.trim_start_matches('?').strip_prefix('/')
                });
                let before = requests.get(&child).map(BTreeSet::len);
                if among.contains(&child) {
                    let asked = requests.entry(child).or_default();
                    asked.extend(forwarded.map(String::from).chain(dependency.features.clone()));
                    pending.extend((before != Some(asked.len())).then_some(child));
                }
            }
            requests.insert(id, own);
        }
        Ok(requests)
    }

    fn root_requests(&mut self) -> EvalResult<BTreeSet<String>> {
        let manifest = self.manifest(self.root)?;
        let package = &self.packages[self.root].name;
        let words =
            self.requested.iter().flat_map(|it| it.split([',', ' '])).filter(|it| !it.is_empty());
        let checked = words.map(|word| {
            let word = word.strip_prefix(&format!("{package}/")).unwrap_or(word);
            let exists = match word.split_once('/') {
                Some((key, _)) => manifest.dependencies.iter().any(|it| it.key == key),
                None => word == "default" || manifest.features.contains_key(word),
            };
            match exists {
                true => Ok(word.to_owned()),
                false => decline(format!("`{package}` has no feature `{word}`"))
                    .help("correct the source's `features`"),
            }
        });
        checked.collect()
    }
}
