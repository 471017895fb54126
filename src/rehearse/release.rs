//! What users get of one release: charts, CRDs that they apply themselves, and migrations.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use crdsmith_core::document::CrdFile;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;

use crate::chart::{self, Manifest};
use crate::config::Project;
use crate::config::chart::Chart;
use crate::input::read_crds;
use crate::review::{Checkout, Side, Source};
use crate::{migrate, report};

#[derive(Default)]
pub struct Release {
    /// How the user knows it.
    pub label: String,
    pub charts: Vec<chart::Release>,
    /// Those that no chart has.
    pub applied_crds: Vec<Crd>,
    /// The charts' and the applied ones.
    pub crds: Vec<Crd>,
    pub migrations: Vec<Migration>,
    /// Whether its operator upgrades the CRDs, and migrates their storage.
    pub keeps_crds_up: bool,
    /// Where findings point.
    files: Vec<CrdFile>,
    /// Holds the files of `charts`.
    _checkout: Option<Checkout>,
}

impl Release {
    /// The releases of `old` in order, and then the working tree. `None` is the merge base.
    pub fn all(project: &Project, old: &[Option<Source>], kube: KubeVersion) -> Result<Vec<Self>> {
        let mut charts = with_distinct_releases(&project.config.charts);
        let has_only_crds = |source: &Option<Source>| matches!(source, Some(Source::Path(_)));
        if !charts.is_empty() && old.iter().any(has_only_crds) {
            report::note("note: `released` has no chart, so only the CRDs are rehearsed");
            charts.clear();
        }
        let now = Self::working_tree(project, &charts, kube)?;
        let mut all = Vec::new();
        for source in old {
            let release = match source {
                None => now.at(Checkout::new(None, project)?, project, &charts)?,
                Some(Source::Git { reference, path }) if path.is_none() || !charts.is_empty() => {
                    now.at(Checkout::new(Some(reference), project)?, project, &charts)?
                }
                Some(Source::Cluster(_)) => {
                    bail!("a rehearsal reads none of your clusters; name the release as a git ref")
                }
                Some(source) => {
                    let side = Side::read(source, Some(project), false)?;
                    let crds = side.crds().into_iter().cloned().collect();
                    Self { label: side.label, ..Self::default() }.with_crds(crds)
                }
            };
            if release.crds.is_empty() && release.charts.is_empty() {
                report::note(format_args!("note: {} has nothing to upgrade from", release.label));
            } else {
                all.push(release);
            }
        }
        all.push(now);
        Ok(all)
    }

    fn working_tree(project: &Project, charts: &[Chart], kube: KubeVersion) -> Result<Self> {
        let outputs: Vec<_> = project.crd_outputs().map(|output| project.path(output)).collect();
        if let Some(output) = outputs.iter().find(|output| !output.exists()) {
            bail!("the output {} does not exist; run `crdsmith generate`", output.display());
        }
        let files = read_crds(&outputs)?.complete()?;
        let crds = files.iter().map(|file| file.crd.clone()).collect();
        let charts = charts.iter().map(|chart| chart::Release::of(project, chart, kube));
        let release = Self {
            label: "the working tree".into(),
            charts: charts.collect::<Result<_>>()?,
            files,
            ..Self::default()
        };
        let release = release.with_crds(crds).configured_by(project)?;
        ensure!(
            !release.crds.is_empty() || !release.charts.is_empty(),
            "{} has nothing to install; add `charts`, or a `dir` or `file` output of plain CRDs",
            project.file.display()
        );
        Ok(release)
    }

    /// What `checkout` has in place of this release, which is the working tree.
    fn at(&self, checkout: Checkout, project: &Project, charts: &[Chart]) -> Result<Self> {
        let label = checkout.label().trim_start_matches("git:").to_owned();
        let mut release = Self { label, ..Self::default() };
        for (now, chart) in self.charts.iter().zip(charts) {
            release.charts.extend(now.earlier(chart, &checkout)?);
        }
        release = release.with_crds(Vec::new());
        let is_shipped = |crd: &Crd| release.crd(crd.name()).is_some();
        let has_outputs = |project: &Project| project.crd_outputs().next().is_some();
        if !self.crds.iter().all(is_shipped)
            && (has_outputs(project) || checkout.project.as_ref().is_some_and(has_outputs))
        {
            match checkout.crds(project, &self.crds) {
                // The outputs need not be committed where a chart has the CRDs.
                Err(_) if !release.crds.is_empty() && self.applied_crds.is_empty() => {}
                crds => release = release.with_crds(crds?),
            }
        }
        if let Some(earlier) = &checkout.project {
            for entry in &earlier.config.migrations {
                checkout.write(&earlier.path(&entry.file))?;
            }
            let context = || format!("cannot read the migrations of {}", checkout.label());
            release = release.configured_by(earlier).with_context(context)?;
        }
        Ok(Self { _checkout: Some(checkout), ..release })
    }

    /// Takes the charts' CRDs, and then those of `outputs` that are left.
    fn with_crds(mut self, outputs: Vec<Crd>) -> Self {
        let mut seen = BTreeSet::new();
        let mut is_new = |crd: &Crd| seen.insert(crd.name().to_owned());
        let shipped = self.charts.iter().flat_map(|chart| chart.crds()).map(|(_, crd)| crd);
        self.crds = shipped.filter(&mut is_new).collect();
        self.applied_crds = outputs.into_iter().filter(is_new).collect();
        self.crds.extend(self.applied_crds.iter().cloned());
        self
    }

    fn configured_by(self, project: &Project) -> Result<Self> {
        let migrations = migrate::listed(project)?.into_iter().map(|listed| listed.migration);
        let keeps_crds_up = project.config.operator.is_some();
        Ok(Self { migrations: migrations.collect(), keeps_crds_up, ..self })
    }

    pub fn crd(&self, name: &str) -> Option<&Crd> {
        self.crds.iter().find(|crd| crd.name() == name)
    }

    /// All that the charts render, each with its namespace.
    pub fn manifests(&self) -> impl Iterator<Item = (&str, &Manifest)> {
        self.charts.iter().flat_map(|chart| {
            chart.manifests.iter().map(|manifest| {
                let own = manifest.value["metadata"]["namespace"].as_str();
                (own.filter(|it| !it.is_empty()).unwrap_or(chart.rendering.namespace()), manifest)
            })
        })
    }

    /// Where the operator runs.
    pub fn namespace(&self) -> &str {
        self.charts.last().map_or("default", |chart| chart.rendering.namespace())
    }

    /// Points a finding that has no file yet at its CRD.
    pub fn locate(&self, finding: Finding) -> Finding {
        let Some(name) = finding.crd.clone().filter(|_| finding.file.is_none()) else {
            return finding;
        };
        if let Some(file) = self.files.iter().find(|file| file.crd.name() == name) {
            return file.locate(finding);
        }
        match self.manifests().find(|(_, manifest)| manifest.name() == name) {
            Some((_, manifest)) => finding.file(&manifest.template),
            None => finding,
        }
    }
}

/// Charts that keep the default release name would replace each other.
fn with_distinct_releases(charts: &[Chart]) -> Vec<Chart> {
    let named = |(index, chart): (usize, &Chart)| {
        let own = (index > 0).then(|| format!("release-name-{}", index + 1));
        Chart { release: chart.release.clone().or(own), ..chart.clone() }
    };
    charts.iter().enumerate().map(named).collect()
}
