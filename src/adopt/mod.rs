//! `init`'s config for a project, made so that it goes on shipping the CRDs that it ships.
//!
//! `committed` finds the CRD files, `sources` the types or generators behind them, and `trial`
//! compares the two. `copies` picks the files that crdsmith can write, and `outputs` says how.

mod accepted;
mod committed;
mod copies;
mod discover;
mod generators;
mod kinds;
mod outputs;
mod remarks;
mod sources;
mod switched;
mod text;
mod trial;
mod workspace;

use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;

use self::committed::CrdFile;
use self::discover::{Discovery, discover};
use self::outputs::Output;
pub use self::remarks::Left;
use self::sources::Source;
pub use self::trial::Trial;

#[derive(Default)]
pub struct Adoption {
    pub sources: Vec<Source>,
    /// `None` for a project that commits no CRD.
    outputs: Option<Vec<Output>>,
    /// The committed CRDs have the bytes of a controller-gen before 0.23.
    has_older_bytes: bool,
    manifest_path: Option<PathBuf>,
    /// The committed CRDs that the sources give.
    shipped: Vec<Crd>,
    pub left: Vec<Left>,
    pub findings: Vec<Finding>,
}

impl Adoption {
    /// Searches the workspace of `manifest`, or else the one at, above or below the config's
    /// `directory`.
    pub fn find(
        manifest: Option<PathBuf>,
        directory: &Path,
        trial: &Trial,
    ) -> Result<(Self, Discovery)> {
        let manifest = manifest.or_else(|| workspace::operator_below(directory));
        let discovery = discover(manifest.as_deref(), directory)?;
        Ok((Self::new(&discovery, directory, Some(trial)), discovery))
    }

    fn new(discovery: &Discovery, directory: &Path, trial: Option<&Trial>) -> Self {
        let (files, rust_files) = committed::find(directory, &discovery.versions);
        let mut findings = discovery.findings.clone();
        let all = kinds::find(discovery, &files, trial);
        let all = Vec::from_iter(&all);
        findings.extend(remarks::near_matches(&files, &all));
        let (mut kinds, mut others): (Vec<_>, Vec<_>) =
            all.iter().copied().partition(|kind| !kind.files.is_empty());
        let mut adopted = Vec::new();
        let (sources, outputs) = if kinds.is_empty() && others.iter().any(|it| it.has_program()) {
            // The project makes its CRDs when it is released, so users have them as kube writes them.
            others.retain(|it| it.has_program());
            findings.extend(sources::differences(&others));
            (sources::of_kinds(discovery, &others, &mut findings), None)
        } else if kinds.is_empty() {
            (sources::of_new_project(discovery, &others, &mut findings), None)
        } else {
            adopted = copies::adoptable(&files, &kinds, &mut findings);
            if !adopted.is_empty() {
                // `diff` would take a kind that no output has for a new one.
                kinds.retain(|kind| adopted.iter().any(|file| kind.is_in(file)));
            }
            findings.extend(sources::differences(&kinds));
            findings.extend(remarks::text_tests(&rust_files, &adopted));
            let outputs = outputs::of(&adopted, &kinds, directory);
            (sources::of_kinds(discovery, &kinds, &mut findings), Some(outputs))
        };
        let left = remarks::left(&files, &adopted, &all);
        let has_older_bytes = adopted.into_iter().any(CrdFile::has_older_bytes);
        let manifest_path = discovery.manifest_path.clone();
        let shipped = kinds.iter().filter_map(|it| it.committed()).cloned().collect();
        Self { sources, outputs, has_older_bytes, manifest_path, shipped, left, findings }
    }

    /// Whether only the CRDs' own lines of this adopted file change.
    pub fn is_edited_in_place(&self, file: &Path) -> bool {
        let mut outputs = self.outputs.iter().flatten().filter(|it| it.style.in_place);
        outputs.any(|output| output.files.iter().any(|it| it == file))
    }

    /// The committed files that the outputs write, as seen from the current directory.
    pub fn adopted_files(&self) -> Option<Vec<&Path>> {
        let files = self.outputs.as_ref()?.iter().flat_map(|output| &output.files);
        Some(files.map(PathBuf::as_path).collect())
    }
}
