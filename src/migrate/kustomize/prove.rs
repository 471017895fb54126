//! Renders each affected kustomization before and after, in a copy, and compares.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::{KUSTOMIZATION_DIFFERS, KUSTOMIZATION_UNPROVEN};
use crdsmith_core::migration::steps_of;
use crdsmith_core::wording::count;
use crdsmith_core::{secret, yaml};
use rayon::prelude::*;

use super::directory_of;
use super::follow::is_component;
use super::references::{References, below};
use crate::input::kustomize::{RenderError, render};
use crate::input::private_directory;
use crate::migrate::embedded;
use crate::migrate::proof::{Changed, Proof, difference, name};
use crate::migrate::route::Run;

/// Many trees are built with this, and it changes no result.
const FLAGS: [&str; 1] = ["--load-restrictor=LoadRestrictionsNone"];

/// Checks those of `kustomizations` that read a changed file.
pub fn prove(kustomizations: &BTreeSet<PathBuf>, changed: &Changed, run: Run<'_>) -> Result<Proof> {
    if changed.is_empty() {
        return Ok(Proof::default());
    }
    let check = |file: &PathBuf| -> Result<Option<Option<Finding>>> {
        let Some(directory) = directory_of(file).filter(|one| !is_component(one)) else {
            return Ok(None);
        };
        let references = References::of(&directory);
        if !references.files.iter().any(|file| changed.contains_key(file)) {
            return Ok(None);
        }
        let finding = compare(&directory, &references, changed, run).with_context(|| {
            format!("cannot copy the files of {} to render them", file.display())
        })?;
        Ok(Some(finding.map(|finding| finding.file(file))))
    };
    let outcomes = kustomizations.par_iter().map(check).collect::<Result<Vec<_>>>()?;
    let outcomes: Vec<_> = outcomes.into_iter().flatten().collect();
    let proven = outcomes.iter().filter(|finding| finding.is_none()).count();
    let mut findings: Vec<_> = outcomes.into_iter().flatten().collect();
    // One finding says it for all.
    if findings
        .first()
        .is_some_and(|first| first.message.ends_with(&RenderError::NoRenderer.to_string()))
    {
        let all = count(findings.len(), "kustomization");
        findings.truncate(1);
        findings[0].help = Some(format!("install one of them and run again, to check {all}"));
    }
    Ok(Proof { findings, proven })
}

fn compare(
    directory: &Path,
    references: &References,
    changed: &Changed,
    run: Run<'_>,
) -> Result<Option<Finding>> {
    let scratch = private_directory()?;
    let root = scratch.path().canonicalize()?;
    let rendered = || {
        let text = render(&below(&root, directory), &FLAGS).map_err(|error| match error {
            RenderError::Failed(said) => {
                references.masked(&said).replace(&*root.to_string_lossy(), "")
            }
            RenderError::NoRenderer => error.to_string(),
        })?;
        let documents = yaml::read(&text).map_err(|error| {
            secret::reason(secret::is_in_text(&text), &error.to_string()).to_owned()
        })?;
        // A directory of transformers renders them, and they are meant to change.
        let objects = documents.into_iter().map(|document| document.value);
        Ok::<Vec<_>, String>(objects.filter(|object| object["apiVersion"] != "builtin").collect())
    };
    let new = |file: &Path| changed.get(file).map(Vec::as_slice);
    // A manifest inside a ConfigMap is only text to the migration of the rendering.
    references.copy(&root, |file| new(file).filter(|_| references.embedded.contains(file)))?;
    let before = match rendered() {
        Ok(before) => before,
        Err(why) => {
            let message = format!("it is not proven that this renders as before: {why}");
            let finding = Finding::new(&KUSTOMIZATION_UNPROVEN, message);
            return Ok(Some(finding.help(
                "compare what it builds before and after, and accept this with --rule \
                 kustomization-unproven=warning",
            )));
        }
    };
    references.copy(&root, new)?;
    let differs = |message: String| {
        let help = "migrate a base and its overlays in one run. If a base was migrated earlier, \
                    the rendering before is the wrong one: restore the base, or --reverse it, and \
                    run on both. If a patch cannot follow, change it by hand and --exclude this file";
        Finding::new(&KUSTOMIZATION_DIFFERS, message).help(help)
    };
    let after = match rendered() {
        Ok(after) => after,
        Err(why) => return Ok(Some(differs(format!("this would no longer render: {why}")))),
    };
    let mut wanted = Vec::new();
    for object in &before {
        let Some(migrated) = embedded::migrated(object, run) else {
            return Ok(Some(differs(format!(
                "{} cannot be migrated as it is rendered",
                name(object)
            ))));
        };
        wanted.push(migrated);
    }
    let keys: Vec<_> = steps_of(run.migrations).filter_map(|step| step.item_key()).collect();
    Ok(difference(wanted, after, &keys).map(differs))
}
