//! Reading the two sides of a diff: files, git, a cluster, or the Rust types.

mod at_ref;
mod git;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};

use self::git::Repository;
use super::{Change, compare};
use crate::config::{self, Project};
use crate::finding::Finding;
use crate::input::{CrdFile, CrdSet, is_stdin};
use crate::kube_version::KubeVersion;
use crate::model::Crd;
use crate::{generate, report};

/// A side as the user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Path(PathBuf),
    /// Without a path, the configured outputs.
    Git {
        reference: String,
        path: Option<PathBuf>,
    },
    /// Without a context, the current one.
    Cluster(Option<String>),
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(context) = text.strip_prefix("cluster:") {
            return Ok(Self::Cluster((!context.is_empty()).then(|| context.to_owned())));
        }
        let Some(rest) = text.strip_prefix("git:") else { return Ok(Self::Path(text.into())) };
        // A ref has a colon only inside braces, as in `main@{12:00}`.
        let braces_end = rest.find("@{").filter(|at| !rest[..*at].contains(':'));
        let braces_end = braces_end.and_then(|at| Some(at + rest[at..].find('}')?)).unwrap_or(0);
        let (reference, path) = match rest[braces_end..].find(':') {
            Some(at) => (&rest[..braces_end + at], Some(&rest[braces_end + at + 1..])),
            None => (rest, None),
        };
        if reference.is_empty() || reference.starts_with(['-', '/']) || path == Some("") {
            return Err("write `git:REF` or `git:REF:PATH`, where REF is a branch, tag or commit \
                        and does not start with `-`"
                .into());
        }
        Ok(Self::Git { reference: reference.to_owned(), path: path.map(PathBuf::from) })
    }
}

/// The CRDs of one side.
#[derive(Debug, Default)]
pub struct Side {
    /// What a report calls it.
    pub label: String,
    files: Vec<CrdFile>,
    /// CRDs that come from no file. Then `files` only serve to give findings a line.
    unfiled: Option<Vec<Crd>>,
}

impl Side {
    pub fn crds(&self) -> Vec<&Crd> {
        match &self.unfiled {
            Some(crds) => crds.iter().collect(),
            None => self.files.iter().map(|file| &file.crd).collect(),
        }
    }

    fn crds_mut(&mut self) -> Vec<&mut Crd> {
        match &mut self.unfiled {
            Some(crds) => crds.iter_mut().collect(),
            None => self.files.iter_mut().map(|file| &mut file.crd).collect(),
        }
    }

    pub fn by_name(&self) -> BTreeMap<&str, &Crd> {
        self.crds().into_iter().map(|crd| (crd.name(), crd)).collect()
    }

    pub(super) fn files_by_name(&self) -> BTreeMap<&str, &CrdFile> {
        self.files.iter().rev().map(|file| (file.crd.name(), file)).collect()
    }

    fn of_files(label: String, set: CrdSet) -> Result<Self> {
        let (skipped, warnings) = (set.skipped, set.findings.clone());
        let mut files = set.complete()?;
        report::note_findings(&warnings);
        ensure!(
            !files.is_empty() || skipped == 0,
            "{label} holds no CustomResourceDefinition, only other documents; check the path"
        );
        if let Some(CrdFile { file, .. }) = files.iter().find(|file| file.crd.name().is_empty()) {
            bail!(
                "a CRD in {} has no `metadata.name`, by which the sides pair; add it",
                file.display()
            );
        }
        files.sort_by(|a, b| a.crd.name().cmp(b.crd.name()));
        for pair in files.windows(2).filter(|pair| pair[0].crd.name() == pair[1].crd.name()) {
            let place = |one: &CrdFile| format!("{}:{}", one.file.display(), one.layout.line);
            ensure!(
                pair[0].crd.spec == pair[1].crd.spec,
                "{} and {} define {} differently; name a path that holds only one of them",
                place(&pair[0]),
                place(&pair[1]),
                pair[0].crd.name()
            );
        }
        files.dedup_by(|a, b| a.crd.name() == b.crd.name());
        Ok(Self { label, files, unfiled: None })
    }

    fn read(source: &Source, project: Option<&Project>) -> Result<Self> {
        match source {
            Source::Path(path) => {
                let set = CrdSet::read(std::slice::from_ref(path))?;
                let side = Self::of_files(path.display().to_string(), set)?;
                // A failed `kubectl get` or `git show` leaves nothing, which must not pass a gate.
                ensure!(
                    !side.files.is_empty() || path.is_dir(),
                    "{} holds no CustomResourceDefinition; for a side without CRDs, give an empty \
                     directory",
                    side.label
                );
                Ok(side)
            }
            Source::Git { reference, path: Some(path) } => {
                let repository = Repository::around(".".as_ref())?;
                at_ref::path(&repository.commit(reference)?, path)
            }
            Source::Git { reference, path: None } => {
                let project = need(project, "`git:REF` without a path")?;
                at_ref::outputs(&Repository::around(project.root())?.commit(reference)?, project)
            }
            Source::Cluster(context) => Ok(Self {
                label: format!("cluster:{}", context.as_deref().unwrap_or_default()),
                files: Vec::new(),
                unfiled: Some(cluster_crds(context.as_deref())?),
            }),
        }
    }

    fn fresh(project: &Project, kube: KubeVersion) -> Result<Self> {
        let unfiled = Some(generate::fresh_crds(project, kube)?);
        // Annotations belong on the committed copy, which is what a pull request shows.
        let output = project.crd_outputs().next().map(|output| project.path(output));
        let files = CrdSet::read(output.as_slice()).map(|set| set.crds).unwrap_or_default();
        Ok(Self { label: "fresh output".into(), files, unfiled })
    }

    /// A cluster has everyone's CRDs, and installers add labels and annotations of their own.
    fn keep_only_what_is_in(&mut self, other: &Side) {
        let others = other.by_name();
        for crds in self.unfiled.iter_mut() {
            crds.retain_mut(|crd| {
                let Some(other) = others.get(crd.name()) else { return false };
                crd.metadata.labels.retain(|key, _| other.metadata.labels.contains_key(key));
                crd.metadata
                    .annotations
                    .retain(|key, _| other.metadata.annotations.contains_key(key));
                true
            });
        }
    }

    /// Fresh CRDs lack what each output adds to them.
    fn drop_output_metadata(&mut self, project: &Project) {
        for crd in self.crds_mut() {
            for output in &project.config.outputs {
                crd.metadata.labels.retain(|key, _| !output.labels.contains_key(key));
                crd.metadata.annotations.retain(|key, _| !output.annotations.contains_key(key));
            }
        }
    }
}

#[derive(Debug)]
pub struct Sides {
    pub old: Side,
    pub new: Side,
    /// Whether NEW is the config's fresh output, and so holds every CRD that the config knows.
    pub is_whole_project: bool,
}

impl Sides {
    /// Reads both sides. NEW defaults to fresh output, and OLD to the outputs as they were at the
    /// merge base with the default branch.
    pub fn read(
        old: Option<&Source>,
        new: Option<&Source>,
        project: Option<&Project>,
        kube: KubeVersion,
    ) -> Result<Self> {
        let reads_stdin =
            |source: Option<&Source>| matches!(source, Some(Source::Path(path)) if is_stdin(path));
        ensure!(
            !(reads_stdin(old) && reads_stdin(new)),
            "only one side can be `-`; put the other in a file"
        );
        let read_old = || match old {
            Some(source) => Side::read(source, project),
            None => {
                let project = need(project, "a diff without OLD and NEW")?;
                at_ref::outputs(&Repository::around(project.root())?.merge_base()?, project)
            }
        };
        let (mut old_side, mut new_side) = match new {
            Some(source) => {
                let (old, new) = rayon::join(read_old, || Side::read(source, project));
                (old?, new?)
            }
            // A bad OLD should not wait for a build.
            None => {
                let mut old = read_old()?;
                let project = need(project, "a diff without NEW")?;
                let mut new = Side::fresh(project, kube)?;
                [&mut old, &mut new]
                    .into_iter()
                    .for_each(|side| side.drop_output_metadata(project));
                (old, new)
            }
        };
        let is_cluster = |source| matches!(source, Some(&Source::Cluster(_)));
        match (is_cluster(old), is_cluster(new)) {
            (true, false) => old_side.keep_only_what_is_in(&new_side),
            (false, true) => new_side.keep_only_what_is_in(&old_side),
            _ => {}
        }
        ensure!(
            !old_side.crds().is_empty() || !new_side.crds().is_empty(),
            "neither {} nor {} holds a CustomResourceDefinition to compare; check the paths",
            old_side.label,
            new_side.label
        );
        Ok(Self { old: old_side, new: new_side, is_whole_project: new.is_none() })
    }

    #[cfg(any(fuzzing, test))]
    pub fn between(old: CrdFile, new: CrdFile) -> Self {
        let side = |file| Side { files: vec![file], ..Side::default() };
        Self { old: side(old), new: side(new), is_whole_project: false }
    }

    pub fn changes(&self) -> Vec<Change> {
        compare(self.old.crds(), self.new.crds())
    }

    /// Gives findings their place in NEW's files, or in OLD's for a CRD that is gone.
    pub(super) fn locator(&self) -> impl Fn(Finding) -> Finding {
        let (old, new) = (self.old.files_by_name(), self.new.files_by_name());
        move |finding| {
            let name = finding.crd.as_deref().unwrap_or_default();
            let is_gone = finding.rule == &super::rules::CRD_REMOVED;
            match new.get(name).or(old.get(name).filter(|_| is_gone)) {
                Some(file) => file.locate(finding),
                None => finding,
            }
        }
    }
}

fn need<'a>(project: Option<&'a Project>, what: &str) -> Result<&'a Project> {
    project.with_context(|| {
        format!(
            "{what} needs a {}, and there is none in this directory or above it; give both sides \
             as paths (`git:REF:PATH` for git), or run `crdsmith init`",
            config::FILE_NAME
        )
    })
}

#[cfg(feature = "cluster")]
use crate::cluster::crds as cluster_crds;

#[cfg(not(feature = "cluster"))]
fn cluster_crds(_: Option<&str>) -> Result<Vec<Crd>> {
    bail!(
        "this crdsmith was built without its `cluster` feature; install it with default features, \
         or pipe `kubectl get crd -o yaml` to the side `-`"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_side_splits_at_the_first_colon_after_the_ref() {
        for (text, reference, path) in [
            ("git:origin/main", "origin/main", None),
            ("git:HEAD~1:a:b@{c}", "HEAD~1", Some("a:b@{c}")),
            ("git:main@{12:00}:crds", "main@{12:00}", Some("crds")),
        ] {
            let expected = Source::Git { reference: reference.into(), path: path.map(Into::into) };
            assert_eq!(text.parse(), Ok(expected));
        }
    }
}
