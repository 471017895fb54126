//! The CRDs under some paths: as the files have them, or as a kustomization renders them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use crdsmith_core::document::{CrdSet, File, Text};
use crdsmith_core::finding::Finding;
use crdsmith_core::model::CRD_KIND;
use crdsmith_core::wording::count;
use crdsmith_core::yaml::Document;
use rayon::prelude::*;

use crate::input::{kustomize, manifest_files, read_file};
use crate::report;

type Parsed = Result<File, Box<Finding>>;

/// Every CRD under `paths`. With `renders`, a directory that has a kustomization gives what that
/// builds. Otherwise its patches are skipped.
pub fn render_crds(paths: &[PathBuf], renders: bool) -> Result<CrdSet> {
    Ok(crds_of_files(render_files(paths, renders)?))
}

/// The parsed files under `paths`. With `renders`, a kustomization's output counts as one.
pub fn render_files(
    paths: &[PathBuf],
    renders: bool,
) -> Result<impl ParallelIterator<Item = Parsed>> {
    let (kustomized, plain): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|path| renders && kustomize::file_in(path).is_some());
    let render = |directory: PathBuf| {
        let text = kustomize::render(&directory, &[])
            .with_context(|| format!("cannot render {}", directory.display()))?;
        let name = format!("<{}, rendered>", directory.display());
        Ok(Text::from_bytes(name.as_ref(), text.into()).and_then(Text::parse))
    };
    let rendered = kustomized.into_iter().map(render).collect::<Result<Vec<_>>>()?;
    Ok(rendered
        .into_par_iter()
        .chain(manifest_files(&plain)?.into_par_iter().map(|path| read_file(&path))))
}

/// The CRDs of some files, without the patches that kubebuilder keeps beside them.
pub fn crds_of_files(files: impl ParallelIterator<Item = Parsed>) -> CrdSet {
    let sort = |file: Parsed| {
        let mut file = match file {
            Ok(file) => file,
            Err(unreadable) => return (CrdSet::unreadable(unreadable), (None, false)),
        };
        let is_kustomization = kustomize::FILE_NAMES.iter().any(|name| file.path().ends_with(name));
        let documents: Vec<_> = file.documents.extract_if(.., |it| is_partial(it)).collect();
        let partial =
            (!documents.is_empty()).then(|| File { source: file.source.clone(), documents });
        (CrdSet::of(file), (partial, is_kustomization))
    };
    let (sets, (partial, kustomizations)): (Vec<_>, (Vec<_>, Vec<_>)) = files.map(sort).collect();
    let whole: CrdSet = sets.into_iter().collect();
    let (mut unfinished, mut patches) = (Vec::new(), 0);
    for mut file in partial.into_iter().flatten() {
        let is_patch = |document: &mut Document| {
            let name = &document.value["metadata"]["name"];
            kustomizations.contains(&true) || whole.crds.iter().any(|it| name == it.crd.name())
        };
        patches += file.documents.extract_if(.., is_patch).count();
        unfinished.push(CrdSet::of(file));
    }
    if patches > 0 {
        let patches = count(patches, "CRD patch document");
        report::note(format_args!("note: skipped {patches}; -k applies a kustomization's patches"));
    }
    let mut all: CrdSet = [whole].into_iter().chain(unfinished).collect();
    all.skipped += patches;
    all
}

/// Whether it calls itself a CRD, and defines no kind.
fn is_partial(Document { value, .. }: &Document) -> bool {
    value["kind"] == CRD_KIND
        && value["spec"]["names"]["kind"].is_null()
        && value["spec"]["group"].is_null()
}
