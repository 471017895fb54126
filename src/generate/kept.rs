//! `keptVersions`: versions that no type gives, taken from a file as they are.

use anyhow::Result;
use crdsmith_core::document::CrdSet;
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::model::{Crd, Version};
use crdsmith_core::path::FieldPath;

use super::in_place::Holder;
use crate::config::Project;
use crate::input::read_text;

/// A version as it was read, and where the config lists it.
pub struct Kept(Version, FieldPath);

/// Adds those that source `index` keeps for `crd`.
pub fn add(project: &Project, index: usize, crd: &mut Crd) -> Result<Vec<Kept>> {
    let mut entries = project.config.sources[index].kept_versions.iter();
    let Some((kind, entry)) = entries.find(|(kind, _)| crd.is_called(kind)) else {
        return Ok(Vec::new());
    };
    let at = FieldPath::root().key("sources").index(index).key("keptVersions").key(kind);
    let (path, name) = (project.path(&entry.from), [crd.name().to_owned()]);
    let file = read_text(&path).and_then(|text| Holder::on_disk(text).parse(&name));
    let copies = file.map_or_else(CrdSet::unreadable, CrdSet::of).complete()?;
    let copy = copies.iter().find(|it| it.crd.name() == crd.name());
    let mut kept = Vec::new();
    for name in &entry.versions {
        let problem = |message: String| {
            let finding = project.problem(at.clone(), message);
            Failure::from(finding.help(format!("remove `{name}` from `keptVersions`")))
        };
        if crd.version(name).is_some() {
            return Err(problem(format!("the sources give {name} of {kind} already")).into());
        }
        let version = copy.and_then(|it| it.crd.version(name));
        let version = version
            .ok_or_else(|| problem(format!("{} has no {name} of {kind}", path.display())))?;
        crd.spec.versions.push(version.clone());
        kept.push(Kept(version.clone(), at.clone()));
    }
    crd.spec.versions.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(kept)
}

impl Kept {
    /// The next run would read a migration's old paths back as if they were the version's own.
    pub fn changed_in(&self, project: &Project, crd: &Crd) -> Option<Finding> {
        let Self(version, at) = self;
        let message = format!("a migration changes {}, which has no Rust type", version.name);
        let help =
            "give it a type with `crdsmith import`, or have the migration name another version";
        (crd.version(&version.name)?.schema != version.schema)
            .then(|| project.problem(at.clone(), message).help(help))
    }
}
