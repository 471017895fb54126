//! Renders each affected kustomization before and after, in a copy, and compares.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crdsmith_core::finding::Finding;
use crdsmith_core::json::first_difference;
use crdsmith_core::migration::rules::{KUSTOMIZATION_DIFFERS, KUSTOMIZATION_UNPROVEN};
use crdsmith_core::migration::{Direction, Migration, object_name, steps_of};
use crdsmith_core::path::exact;
use crdsmith_core::wording::{count, cut};
use crdsmith_core::yaml;
use rayon::prelude::*;
use serde_json::Value;

use super::follow::is_component;
use super::references::{References, below};
use super::route::Run;
use super::{concern_objects, directory_of};
use crate::input::kustomize::{RenderError, render};

/// Many trees are built with this, and it changes no result.
const FLAGS: [&str; 1] = ["--load-restrictor=LoadRestrictionsNone"];
const QUOTED_CHARS: usize = 200;

/// Checks those of `kustomizations` that read one of the `changed` files, which are by canonical
/// path. Gives the findings, and how many were proven.
pub fn prove(
    kustomizations: &BTreeSet<PathBuf>,
    changed: &BTreeMap<PathBuf, Vec<u8>>,
    migrations: &[Migration],
    direction: Direction,
) -> Result<(Vec<Finding>, usize)> {
    if changed.is_empty() || !concern_objects(migrations) {
        return Ok((Vec::new(), 0));
    }
    let check = |file: &PathBuf| -> Result<Option<Option<Finding>>> {
        let Some(directory) = directory_of(file).filter(|one| !is_component(one)) else {
            return Ok(None);
        };
        let references = References::of(&directory);
        if !references.files.iter().any(|file| changed.contains_key(file)) {
            return Ok(None);
        }
        let finding = compare(&directory, &references, changed, Run { migrations, direction })
            .with_context(|| {
                format!("cannot copy the files of {} to render them", file.display())
            })?;
        Ok(Some(finding.map(|finding| finding.file(file))))
    };
    let outcomes = kustomizations.par_iter().map(check).collect::<Result<Vec<_>>>()?;
    let outcomes: Vec<_> = outcomes.into_iter().flatten().collect();
    let proven = outcomes.iter().filter(|finding| finding.is_none()).count();
    let mut findings: Vec<_> = outcomes.into_iter().flatten().collect();
    // One warning says it for all.
    if findings
        .first()
        .is_some_and(|first| first.message.ends_with(&RenderError::NoRenderer.to_string()))
    {
        let all = count(findings.len(), "kustomization");
        findings.truncate(1);
        findings[0].help = Some(format!("install one of them and run again, to check {all}"));
    }
    Ok((findings, proven))
}

fn compare(
    directory: &Path,
    references: &References,
    changed: &BTreeMap<PathBuf, Vec<u8>>,
    run: Run<'_>,
) -> Result<Option<Finding>> {
    let mut builder = tempfile::Builder::new();
    // The copy may hold what a secretGenerator reads.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let scratch = builder.tempdir()?;
    let root = scratch.path().canonicalize()?;
    let rendered = || {
        let text = render(&below(&root, directory), &FLAGS)
            .map_err(|error| error.to_string().replace(&*root.to_string_lossy(), ""))?;
        let documents = yaml::read(&text).map_err(|error| error.to_string())?;
        Ok::<Vec<_>, String>(documents.into_iter().map(|document| document.value).collect())
    };
    let new = |file: &Path| changed.get(file).map(Vec::as_slice);
    // A manifest inside a ConfigMap is only text to the migration of the rendering.
    references.copy(&root, |file| new(file).filter(|_| references.embedded.contains(file)))?;
    let before = match rendered() {
        Ok(before) => before,
        Err(why) => {
            let message = format!("it is not proven that this renders as before: {why}");
            let finding = Finding::new(&KUSTOMIZATION_UNPROVEN, message);
            return Ok(Some(finding.help("compare what it builds before and after")));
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
        let Some(migrated) = run.migrated(object) else {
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

fn name(object: &Value) -> String {
    format!("{} {}", object["kind"].as_str().unwrap_or_default(), object_name(object))
}

fn difference(mut wanted: Vec<Value>, mut got: Vec<Value>, keys: &[&str]) -> Option<String> {
    for objects in [&mut wanted, &mut got] {
        objects.sort_by_cached_key(|object| (name(object), object["apiVersion"].to_string()));
    }
    let names = |objects: &[Value]| objects.iter().map(name).collect::<BTreeSet<_>>();
    let (wanted_names, got_names) = (names(&wanted), names(&got));
    if let Some(name) = wanted_names.symmetric_difference(&got_names).next() {
        let verb = if got_names.contains(name) { "newly" } else { "no longer" };
        return Some(format!("after the migration this would {verb} render {name}"));
    }
    wanted.iter().zip(&mut got).find_map(|(wanted, got)| {
        sort_like(wanted, got, keys);
        let path = (wanted != got).then(|| first_difference(wanted, got))?;
        let quote = |object: &Value| match exact::get(object, path.segments()) {
            Some(_) if object["kind"] == "Secret" => "a secret value".into(),
            Some(value) => cut(&value.to_string(), QUOTED_CHARS),
            None => "nothing".into(),
        };
        Some(format!(
            "after the migration {} would render with {} at {path}, where it should have {}",
            name(wanted),
            quote(got),
            quote(wanted)
        ))
    })
}

/// `mapToList` keeps the order of a file's keys, which a rendering has lost.
fn sort_like(wanted: &Value, got: &mut Value, keys: &[&str]) {
    match (wanted, got) {
        (Value::Object(wanted), Value::Object(got)) => {
            let pairs = got.iter_mut().filter_map(|(key, got)| Some((wanted.get(key)?, got)));
            pairs.for_each(|(wanted, got)| sort_like(wanted, got, keys));
        }
        (Value::Array(wanted), Value::Array(got)) => {
            let is_sorted_by = |key: &&&str| {
                wanted.iter().all(|item| item[**key].is_string())
                    && wanted.is_sorted_by_key(|item| item[**key].as_str())
            };
            if let Some(key) = keys.iter().find(is_sorted_by) {
                got.sort_by(|a, b| a[key].as_str().cmp(&b[key].as_str()));
            }
            wanted.iter().zip(got).for_each(|(wanted, got)| sort_like(wanted, got, keys));
        }
        _ => {}
    }
}
