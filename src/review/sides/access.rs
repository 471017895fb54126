//! The roles and admission webhooks of a side.

use std::path::Path;
use std::sync::{LazyLock, Mutex};

use anyhow::Result;
use crdsmith_core::document::{CrdSet, File, Text};
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::model::Crd;
use crdsmith_diff::access::is_compared;
use rayon::prelude::*;
use regex::Regex;
use serde_json::Value;

use super::at_ref::locations;
use super::commit::Commit;
use crate::config::{Output, Project};
use crate::generate::from_markers;
use crate::input::kustomize;
use crate::report;

/// The CRDs of some files, and their roles and webhooks if they have any.
pub fn with_crds(
    files: impl ParallelIterator<Item = Result<File, Box<Finding>>>,
) -> (CrdSet, Option<Vec<Value>>) {
    let found = Mutex::new(Vec::new());
    let set = kustomize::crds_of_files(files.inspect(|file| {
        let own: Vec<_> = file.iter().flat_map(objects).collect();
        found.lock().expect("no holder panics").extend(own);
    }));
    let mut found = found.into_inner().expect("no holder panics");
    found.sort_by_cached_key(Value::to_string);
    (set, Some(found).filter(|found| !found.is_empty()))
}

fn objects(file: &File) -> Vec<Value> {
    file.objects().iter().map(|it| it.value).filter(|it| is_compared(it)).cloned().collect()
}

/// The `rbac` and `webhooks` outputs, without chart templates that copy a plain one.
fn outputs(project: &Project) -> Vec<&Output> {
    let all = || project.config.outputs.iter().filter(|output| output.reads_markers());
    let markers = |it: &Output| {
        (from_markers::kinds(it.destination()), it.packages.clone(), it.manifest_path.clone())
    };
    let is_copy = |output: &Output| {
        output.template.is_some()
            && all().any(|plain| plain.template.is_none() && markers(plain) == markers(output))
    };
    all().filter(|output| !is_copy(output)).collect()
}

/// What those outputs would hold now. `None` without such an output.
pub fn fresh(project: &Project, crds: &[&Crd]) -> Result<Option<Vec<Value>>> {
    let paths: Vec<_> =
        outputs(project).iter().map(|it| project.path(it.destination().path())).collect();
    if paths.is_empty() {
        return Ok(None);
    }
    let kube = project.config.kube_version.unwrap_or_default();
    let (files, mut findings) = from_markers::files(project, crds, kube)?;
    findings.retain(Finding::is_error);
    if !findings.is_empty() {
        return Err(Failure(findings).into());
    }
    let mut all = Vec::new();
    for file in files.into_iter().filter(|file| paths.contains(&file.path)) {
        all.extend(parse(&file.path, file.text.into()).map_err(Failure::from)?);
    }
    Ok(Some(all))
}

/// What they held at a commit, by the first of `projects` that has any.
pub fn at(commit: &Commit, projects: &[&Project]) -> Result<Option<Vec<Value>>> {
    let Some(outputs) = projects.iter().map(|it| outputs(it)).find(|it| !it.is_empty()) else {
        return Ok(None);
    };
    let mut all = Vec::new();
    for output in outputs {
        let Some(path) = locations(&commit.repository, output.destination().path()).next() else {
            continue;
        };
        for bytes in commit.read(&commit.files(&path)?)? {
            match parse(&path, bytes) {
                Ok(objects) => all.extend(objects),
                Err(_) => report::note(format_args!(
                    "note: cannot read {} at {}, so all that it holds now counts as new",
                    path.display(),
                    commit.label
                )),
            }
        }
    }
    Ok(Some(all))
}

/// In a chart's template, a line that is only an action goes, and `{{ x }}` reads as `<x>`.
fn parse(path: &Path, bytes: Vec<u8>) -> Result<Vec<Value>, Box<Finding>> {
    static ACTIONS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"(?ms)\{\{-? */\*.*?\*/ *-?\}\}|^ *\{\{[^{}]*\}\} *\r?$", r"\{\{-? *(.*?) *-?\}\}"]
            .map(|pattern| Regex::new(pattern).expect("it is valid"))
    });
    let text = Text::from_bytes(path, bytes)?;
    let plain =
        ACTIONS[1].replace_all(&ACTIONS[0].replace_all(&text.text, ""), "<$1>").into_owned();
    Ok(objects(&Text { text: plain, ..text }.parse()?))
}
