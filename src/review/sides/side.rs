//! The CRDs of one side of a diff.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use crdsmith_core::document::{CrdFile, CrdSet};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use serde_json::Value;

use super::commit::Commit;
use super::git::Repository;
use super::{Source, access, at_ref, missing, need};
use crate::config::Project;
use crate::generate::Fresh;
use crate::generate::in_place::{Holder, without_wrapper};
use crate::input::kustomize::{self, render_files};
use crate::input::{manifest_files, read_crds, read_text};
use crate::report;

pub(super) const ONLY_OTHERS: &str =
    "holds no CustomResourceDefinition, only other documents; check the path";

#[derive(Default)]
pub struct Side {
    /// What a report calls it.
    pub label: String,
    pub(super) files: Vec<CrdFile>,
    /// CRDs that come from no file. Then `files` only serve to give findings a line.
    pub(super) unfiled: Option<Vec<Crd>>,
    /// Knows the Rust field behind each of its fields.
    pub(super) fresh: Option<Fresh>,
    /// Where else to look, should it have no CRDs.
    pub(super) commit: Option<Commit>,
    /// Its roles and admission webhooks, if it is a side that has such objects.
    pub access: Option<Vec<Value>>,
    /// Whether it was named for its files, and those hold such objects and no CRD.
    pub(super) lacks_crds: bool,
    /// The names of the CRDs that were read from a template, or from among other objects.
    pub(super) wrapped: HashSet<String>,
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

    pub fn files_by_name(&self) -> BTreeMap<&str, &CrdFile> {
        self.files.iter().rev().map(|file| (file.crd.name(), file)).collect()
    }

    pub(super) fn of_files(
        label: String,
        (set, access): (CrdSet, Option<Vec<Value>>),
    ) -> Result<Self> {
        let (skipped, warnings) = (set.skipped, set.findings.clone());
        let mut files = set.complete()?;
        report::note_findings(&warnings);
        let lacks_crds = files.is_empty() && skipped > 0;
        ensure!(!lacks_crds || access.is_some(), "{label} {ONLY_OTHERS}");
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
        Ok(Self { label, files, access, lacks_crds, ..Self::default() })
    }

    /// For CRDs whose lines are in no file.
    pub(super) fn without_positions(self) -> Self {
        let unfiled = Some(self.files.into_iter().map(|file| file.crd).collect());
        Self { files: Vec::new(), unfiled, ..self }
    }

    /// Looks further for those of `wanted` that it lacks, if this is a commit.
    pub(super) fn complete(
        &mut self,
        mut wanted: Vec<&Crd>,
        project: Option<&Project>,
        kube: KubeVersion,
    ) -> Result<()> {
        let known = self.by_name();
        wanted.retain(|crd| !known.contains_key(crd.name()));
        let Some(commit) = self.commit.as_ref().filter(|_| !wanted.is_empty()) else {
            return Ok(());
        };
        let mut all = missing::find(commit, wanted, known.is_empty(), project, kube)?;
        all.extend(known.into_values().cloned());
        self.unfiled = Some(all);
        Ok(())
    }

    /// With `renders`, a directory that has a kustomization gives what that builds.
    pub fn read(source: &Source, project: Option<&Project>, renders: bool) -> Result<Self> {
        match source {
            Source::Path(path) if renders && kustomize::file_in(path).is_some() => {
                let paths = std::slice::from_ref(path);
                let side = Self::of_files(
                    path.display().to_string(),
                    access::with_crds(render_files(paths, true)?),
                )?;
                // Annotations belong on the bases, which is what a pull request shows.
                let mut files = read_crds(paths).map(|set| set.crds).unwrap_or_default();
                files.retain(|file| !file.crd.spec.group.is_empty());
                Ok(Self { files, ..side.without_positions() })
            }
            Source::Path(path) => {
                let set = access::with_crds(render_files(std::slice::from_ref(path), false)?);
                let side = Self::of_files(path.display().to_string(), set)?;
                // A failed `kubectl get` or `git show` leaves nothing, which must not pass a gate.
                ensure!(
                    !side.files.is_empty() || side.lacks_crds || path.is_dir(),
                    "{} holds no CustomResourceDefinition; for a side without CRDs, give an empty \
                     directory",
                    side.label
                );
                Ok(side)
            }
            Source::Git { reference, path: Some(path) } => {
                let commit = Repository::around(".".as_ref())?.commit(reference)?;
                at_ref::path(&commit, path, renders)?.with_context(|| {
                    let (label, path) = (&commit.label, path.display());
                    format!("{label} has no {path}; check the path, and that it was committed")
                })
            }
            Source::Git { reference, path: None } => {
                let project = need(project, "`git:REF` without a path")?;
                at_ref::outputs(&Repository::around(project.root())?.commit(reference)?, project)
            }
            Source::Cluster(context) => Ok(Self {
                label: format!("cluster:{}", context.as_deref().unwrap_or_default()),
                unfiled: Some(cluster_crds(context.as_deref())?),
                ..Self::default()
            }),
        }
    }

    pub(super) fn fresh(project: &Project, kube: KubeVersion) -> Result<Self> {
        let fresh = Fresh::complete(project, kube)?;
        let unfiled = Some(fresh.crds().into_iter().cloned().collect());
        // Annotations belong on the committed copy, which is what a pull request shows.
        let output = project.crd_outputs().next().map(|output| project.path(output));
        let mut files = read_crds(output.as_slice()).map(|set| set.crds).unwrap_or_default();
        let in_place = project.config.outputs.iter().filter(|it| it.in_place);
        let paths: Vec<_> = in_place.map(|it| project.path(it.destination().path())).collect();
        for path in manifest_files(&paths).unwrap_or_default() {
            let file = read_text(&path).and_then(|text| Holder::on_disk(text).parse(&[]));
            files.extend(file.into_iter().flat_map(|file| CrdSet::of(file).crds));
        }
        Ok(Self {
            label: "fresh output".into(),
            files,
            unfiled,
            fresh: Some(fresh),
            ..Self::default()
        })
    }

    /// A cluster has everyone's CRDs, and installers add labels and annotations of their own.
    pub(super) fn keep_only_what_is_in(&mut self, others: &[&Side]) {
        let others: BTreeMap<_, _> = others.iter().flat_map(|other| other.by_name()).collect();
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

    /// Fresh CRDs lack what a wrapper adds to them. That may be a whole conversion, if the file
    /// still has it.
    pub(super) fn drop_wrappers(&mut self, fresh: &Side) {
        let (wrapped, crds) = (std::mem::take(&mut self.wrapped), fresh.by_name());
        for crd in self.crds_mut().into_iter().filter(|it| wrapped.contains(it.name())) {
            let Some(new) = crds.get(crd.name()) else { continue };
            *crd = without_wrapper(std::mem::take(crd), new);
            let mut copies = fresh.files.iter().filter(|it| it.crd.name() == new.name());
            if new.spec.conversion.is_none() && copies.any(|it| it.crd.has_webhook()) {
                crd.spec.conversion = None;
            }
        }
    }

    /// Fresh CRDs lack what each output adds to them.
    pub(super) fn drop_output_metadata(&mut self, project: &Project) {
        for crd in self.crds_mut() {
            for output in &project.config.outputs {
                crd.metadata.labels.retain(|key, _| !output.labels.contains_key(key));
                crd.metadata.annotations.retain(|key, _| !output.annotations.contains_key(key));
            }
        }
    }
}

#[cfg(feature = "cluster")]
use crate::kubeconfig::cluster_crds;

#[cfg(not(feature = "cluster"))]
fn cluster_crds(_: Option<&str>) -> Result<Vec<Crd>> {
    bail!(
        "this crdsmith was built without its `cluster` feature; install it with default features, \
         or pipe `kubectl get crd -o yaml` to the side `-`"
    )
}
