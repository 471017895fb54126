//! `init`'s config for a project, made so that it goes on shipping the CRDs that it ships.
//!
//! `committed` finds the CRD files, `sources` the types or generators behind them, and `outputs`
//! turns the files that crdsmith can write into outputs. Nothing is compiled.

mod accepted;
mod committed;
mod discover;
mod generators;
mod kinds;
mod outputs;
mod sources;
mod text;
mod workspace;

use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;

use self::committed::CrdFile;
use self::discover::{Discovery, discover};
use self::kinds::Kind;
use self::outputs::Output;
use self::sources::Source;

pub struct Adoption {
    pub sources: Vec<Source>,
    /// `None` for a project that commits no CRD.
    outputs: Option<Vec<Output>>,
    /// The committed CRDs have the bytes of a controller-gen before 0.23.
    has_older_bytes: bool,
    manifest_path: Option<PathBuf>,
    /// The committed CRDs that the sources give.
    shipped: Vec<Crd>,
    pub findings: Vec<Finding>,
}

impl Adoption {
    /// Searches the workspace of `manifest`, or else the one at, above or below the config's
    /// `directory`.
    pub fn find(manifest: Option<PathBuf>, directory: &Path) -> Result<(Self, Discovery)> {
        let manifest = manifest.or_else(|| workspace::operator_below(directory));
        let discovery = discover(manifest.as_deref(), directory)?;
        Ok((Self::new(&discovery, directory), discovery))
    }

    fn new(discovery: &Discovery, directory: &Path) -> Self {
        let files = committed::find(directory);
        let mut findings = discovery.findings.clone();
        let (mut kinds, mut others): (Vec<_>, Vec<_>) =
            kinds::find(discovery, &files).into_iter().partition(|kind| !kind.files.is_empty());
        let mut adopted = Vec::new();
        let (sources, outputs) = if kinds.is_empty() && others.iter().any(Kind::has_program) {
            // The project makes its CRDs when it is released, so users have them as kube writes them.
            others.retain(Kind::has_program);
            (sources::of_kinds(discovery, &others, &mut findings), None)
        } else if kinds.is_empty() {
            (sources::of_new_project(discovery, &others, &mut findings), None)
        } else {
            adopted = outputs::adoptable(&files, &kinds, &mut findings);
            if !adopted.is_empty() {
                // `diff` would take a kind that no output has for a new one.
                kinds.retain(|kind| adopted.iter().any(|file| kind.is_in(file)));
            }
            let outputs = outputs::of(&adopted, &kinds, directory);
            (sources::of_kinds(discovery, &kinds, &mut findings), Some(outputs))
        };
        let has_older_bytes = adopted.into_iter().any(CrdFile::has_older_bytes);
        let manifest_path = discovery.manifest_path.clone();
        let shipped = kinds.iter().filter_map(Kind::committed).cloned().collect();
        Self { sources, outputs, has_older_bytes, manifest_path, shipped, findings }
    }

    /// The committed files that the outputs write, as seen from the current directory.
    pub fn adopted_files(&self) -> Option<Vec<&Path>> {
        let files = self.outputs.as_ref()?.iter().flat_map(|output| &output.files);
        Some(files.map(PathBuf::as_path).collect())
    }
}
