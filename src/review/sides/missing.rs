//! The CRDs that a commit has, but not where they were expected. To take one for new would excuse
//! every break of it.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use crdsmith_core::document::CrdSet;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use regex::Regex;

use super::checkout::Checkout;
use super::commit::{Commit, TreeFile};
use super::{Side, at_ref};
use crate::config::Project;
use crate::generate::fresh_crds;
use crate::report;

const NAME_THEM: &str = "give the earlier CRDs as a file, a directory or `cluster:`";

/// Manifests, and templates such as `crd.yaml.tmpl`.
const MANIFESTS: [&str; 8] =
    ["*.yaml", "*.yml", "*.json", "*.yaml.*", "*.yml.*", "*.tpl", "*.tmpl", "*.gotmpl"];

/// The commit's own form of those of `wanted` that it has, in any file or as Rust types. A
/// command among its config's sources counts too, as only running it shows its kinds. If the commit
/// `has_none` in its outputs, so does every other source.
pub fn find(
    commit: &Commit,
    mut wanted: Vec<&Crd>,
    has_none: bool,
    project: Option<&Project>,
    kube: KubeVersion,
) -> Result<Vec<Crd>> {
    let mut found = copies(commit, &wanted)?;
    wanted.retain(|crd| found.iter().all(|copy| copy.name() != crd.name()));
    let mut declared = Vec::new();
    for crd in &wanted {
        declared.extend(declaration(commit, crd)?.map(|file| (*crd, file)));
    }
    let own = match project {
        Some(project) if !wanted.is_empty() => at_ref::config_at(commit, project)?,
        _ => None,
    };
    let is_bare = has_none && found.is_empty();
    let has_sources =
        own.is_some_and(|own| own.config.sources.iter().any(|it| is_bare || it.command.is_some()));
    let label = &commit.label;
    let problem = match declared.first() {
        Some((first, file)) => {
            let (kind, file) = (&first.spec.names.kind, file.path.display());
            format!("{label} declares {kind} in {file}, but its CRD was not committed")
        }
        None if !has_sources => return Ok(found),
        None if is_bare => format!("{label} has `sources`, but their output was not committed"),
        None => format!("{label} has a `command` source, whose output may not all be committed"),
    };
    let project = project.with_context(|| format!("{problem}; {NAME_THEM}"))?;
    wanted.retain(|crd| has_sources || declared.iter().any(|(it, _)| it.name() == crd.name()));
    let names: Vec<_> = wanted.iter().map(|crd| crd.name()).collect();
    let crds = generated(commit, &names, project, kube).map_err(|why| {
        anyhow!("{problem} and cannot be generated; {NAME_THEM}. To generate it gave: {why:#}")
    })?;
    if !crds.is_empty() {
        report::note(format_args!("note: {problem}, so it is generated from that commit"));
    }
    found.extend(crds);
    Ok(found)
}

fn copies(commit: &Commit, wanted: &[&Crd]) -> Result<Vec<Crd>> {
    let label = &commit.label;
    let with_schema = commit.grep(&["openAPIV3Schema".into()], &MANIFESTS)?;
    let with_schema: HashSet<_> = with_schema.into_iter().map(|file| file.path).collect();
    let mentions = |crds: &[&Crd]| -> Result<Vec<TreeFile>> {
        let names: Vec<_> = crds.iter().map(|crd| crd.name().to_owned()).collect();
        let files = commit.grep(&names, &MANIFESTS)?.into_iter();
        Ok(files.filter(|file| with_schema.contains(&file.path)).collect())
    };
    let (CrdSet { mut crds, .. }, _) = at_ref::read(commit, &mentions(wanted)?, &[])?;
    for crd in wanted.iter().filter(|crd| crds.iter().all(|copy| copy.crd.name() != crd.name())) {
        // A template can pass for YAML, and then holds no CRD that could be read.
        let is_unread = |file: &TreeFile| crds.iter().all(|copy| copy.file != file.path);
        if let Some(file) = mentions(&[crd])?.into_iter().find(is_unread) {
            let file = file.path.display();
            bail!(
                "{label} seems to have CRDs in {file}, which cannot be read as YAML; {NAME_THEM}"
            );
        }
    }
    crds.retain(|copy| wanted.iter().any(|crd| crd.name() == copy.crd.name()));
    if let Some(first) = crds.first() {
        let file = first.file.display();
        report::note(format_args!("note: {label} has CRDs in another place, such as {file}"));
    }
    let side = Side::of_files(label.clone(), (CrdSet { crds, ..CrdSet::default() }, None))?;
    Ok(side.files.into_iter().map(|file| file.crd).collect())
}

/// A Rust file that declares the kind, unless it names only other groups.
fn declaration(commit: &Commit, crd: &Crd) -> Result<Option<TreeFile>> {
    let [kind, group] = [&crd.spec.names.kind, &crd.spec.group].map(|it| format!("\"{it}\""));
    let has_kind = Regex::new(&format!(r"\bkind\s*=\s*{}", regex::escape(&kind)))?;
    let has_group = Regex::new(r#"\bgroup\s*=\s*""#)?;
    let files = commit.grep(&[kind], &["*.rs"])?;
    let declares = |bytes: &Vec<u8>| {
        let text = String::from_utf8_lossy(bytes);
        has_kind.is_match(&text) && (text.contains(&group) || !has_group.is_match(&text))
    };
    Ok(commit.read(&files)?.iter().position(declares).map(|index| files[index].clone()))
}

/// By the commit's own config, or else by today's without its migrations. A kind that the commit's
/// own sources leave out was not shipped.
fn generated(
    commit: &Commit,
    names: &[&str],
    current: &Project,
    kube: KubeVersion,
) -> Result<Vec<Crd>> {
    let mut checkout = Checkout::of(commit.clone(), current)?;
    checkout.write_all()?;
    let own = checkout.project.take().filter(|own| !own.config.sources.is_empty());
    let is_own = own.is_some();
    let mut project = match own {
        Some(own) => own,
        None => {
            let mut project = Project::load(&current.file)?;
            project.file = checkout.root().join(current.file.file_name().unwrap_or_default());
            project.config.migrations.clear();
            project
        }
    };
    project.read = current.read;
    let mut crds = fresh_crds(&project, kube)?;
    crds.retain(|crd| names.contains(&crd.name()));
    ensure!(is_own || crds.len() == names.len(), "the config's `sources` lack it");
    Ok(crds)
}
