//! The committed CRDs against what the types alone give.

use std::path::PathBuf;

use anyhow::Result;
use crdsmith_core::document::Text;
use crdsmith_core::finding::Failure;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use crdsmith_diff::rules::DESCRIPTION_CHANGED;
use crdsmith_diff::{self as diff, Change};
use crdsmith_rust::workspace::ReadMode;

use super::committed::CrdFile;
use super::discover::Discovery;
use super::kinds::Kind;
use super::{Adoption, sources};
use crate::config::Project;
use crate::generate::fresh_crds;
use crate::generate::in_place::without_wrapper;
use crate::report;

pub struct Trial {
    /// Where the config will lie.
    pub config: PathBuf,
    pub kube: KubeVersion,
    /// `--read`.
    pub read: Option<ReadMode>,
}

impl Trial {
    /// Sets each kind's `changes`, if its types can be read. They are built only where the answer
    /// decides between them and a generator.
    pub(super) fn run(&self, discovery: &Discovery, kinds: &mut [Kind]) {
        let is_tried = |it: &&Kind| it.committed().is_some() && !it.types.is_empty();
        let tried: Vec<_> = kinds.iter().filter(is_tried).collect();
        if tried.is_empty() {
            return;
        }
        let mut generators = tried.iter().flat_map(|it| &it.made_by);
        let rival = generators.find(|it| it.patches && it.is_callable).map(|it| it.name());
        let read = if rival.is_some() { ReadMode::Auto } else { ReadMode::Source };
        let fresh =
            self.crds(discovery, &tried, self.read.unwrap_or(read)).unwrap_or_else(|error| {
                if let Some(rival) = rival {
                    let first = error.downcast_ref::<Failure>().and_then(|it| it.0.first());
                    let why = first.map_or_else(|| error.to_string(), |it| it.message.clone());
                    report::note(format_args!(
                        "note: cannot tell whether the types alone give what `{rival}` does: {why}"
                    ));
                }
                // One kind's fault need not hide how the others differ.
                let is_readable = |it: &&&Kind| tried.len() > 1 && !it.types[0].0.has_old_schemars;
                let alone =
                    |it: &&Kind| self.crds(discovery, &[it], ReadMode::Source).unwrap_or_default();
                tried.iter().filter(is_readable).flat_map(alone).collect()
            });
        for kind in kinds {
            let Some(fresh) = fresh.iter().find(|crd| kind.is(crd)) else { continue };
            kind.changes = kind.main_copy().map(|(file, crd)| changes(file, crd, fresh));
        }
    }

    fn crds(&self, discovery: &Discovery, kinds: &[&Kind], read: ReadMode) -> Result<Vec<Crd>> {
        let adoption = Adoption {
            sources: sources::of_kinds(discovery, kinds, &mut Vec::new()),
            outputs: Some(Vec::new()),
            has_older_bytes: kinds
                .iter()
                .flat_map(|it| it.files.first())
                .any(|it| it.has_older_bytes()),
            manifest_path: discovery.manifest_path.clone(),
            ..Adoption::default()
        };
        let text = Text::from_bytes(&self.config, adoption.config_text(self.kube).into());
        let mut project = Project::parse(text.map_err(Failure::from)?)?;
        (project.read, project.keeps_lock_file) = (Some(read), true);
        fresh_crds(&project, self.kube)
    }
}

fn changes(file: &CrdFile, committed: &Crd, fresh: &Crd) -> Vec<Change> {
    let mut changes = diff::compare([&without_wrapper(committed.clone(), fresh)], [fresh]);
    // A generator that prints a template leaves the braces in a description for Helm to garble.
    let has_braces = |change: &Change| {
        let root = fresh.version(change.version.as_ref()?)?.root()?;
        Some(root.at(change.path.as_ref()?)?.description.as_ref()?.contains("{{"))
    };
    changes.retain(|it| {
        !(file.is_wrapped && *it.rule == DESCRIPTION_CHANGED && has_braces(it) == Some(true))
    });
    changes
}
