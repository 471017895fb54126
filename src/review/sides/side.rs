//! The CRDs of one side of a diff.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use crdsmith_core::document::{CrdFile, CrdSet};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;

use super::git::Repository;
use super::{Source, at_ref, need};
use crate::config::Project;
use crate::input::read_crds;
use crate::{generate, report};

#[derive(Debug, Default)]
pub struct Side {
    /// What a report calls it.
    pub label: String,
    pub(super) files: Vec<CrdFile>,
    /// CRDs that come from no file. Then `files` only serve to give findings a line.
    pub(super) unfiled: Option<Vec<Crd>>,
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

    pub(super) fn of_files(label: String, set: CrdSet) -> Result<Self> {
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

    pub(super) fn read(source: &Source, project: Option<&Project>) -> Result<Self> {
        match source {
            Source::Path(path) => {
                let set = read_crds(std::slice::from_ref(path))?;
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

    pub(super) fn fresh(project: &Project, kube: KubeVersion) -> Result<Self> {
        let unfiled = Some(generate::fresh_crds(project, kube)?);
        // Annotations belong on the committed copy, which is what a pull request shows.
        let output = project.crd_outputs().next().map(|output| project.path(output));
        let files = read_crds(output.as_slice()).map(|set| set.crds).unwrap_or_default();
        Ok(Self { label: "fresh output".into(), files, unfiled })
    }

    /// A cluster has everyone's CRDs, and installers add labels and annotations of their own.
    pub(super) fn keep_only_what_is_in(&mut self, other: &Side) {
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
use crate::cluster::crds as cluster_crds;

#[cfg(not(feature = "cluster"))]
fn cluster_crds(_: Option<&str>) -> Result<Vec<Crd>> {
    bail!(
        "this crdsmith was built without its `cluster` feature; install it with default features, \
         or pipe `kubectl get crd -o yaml` to the side `-`"
    )
}
