//! A chart as its users install it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::engine::tree::plant;
use serde_json::Value;

use super::outputs::{directory, unrenderable};
use super::workload::Manifest;
use super::{crds, values};
use crate::config::Project;
use crate::config::chart::Chart;
use crate::helm::Rendering;

/// A chart, the values that it is installed with, and all that it then renders.
#[derive(Clone)]
pub struct Release {
    pub rendering: Rendering,
    /// With the files of `crds/`, and with hooks.
    pub manifests: Vec<Manifest>,
}

impl Release {
    /// With the config's values, and with the chart's CRDs switched on.
    #[cfg(feature = "rehearse")]
    pub fn of(project: &Project, chart: &Chart, kube: KubeVersion) -> Result<Self> {
        let plain = configured(project, chart, kube)?;
        Self::render(with_crds_on(project, &plain)?.unwrap_or(plain))
    }

    #[cfg(feature = "rehearse")]
    pub fn crds(&self) -> Vec<(&Manifest, crdsmith_core::model::Crd)> {
        crds::among(&self.manifests)
    }

    pub fn render(rendering: Rendering) -> Result<Self> {
        let whole = Rendering { include_crds: true, ..rendering.clone() };
        let manifests = whole.manifests()?.map_err(|said| unrenderable(&whole.chart, &said))?;
        Ok(Self { rendering, manifests })
    }
}

/// The rendering with the config's values.
pub fn configured(project: &Project, chart: &Chart, kube: KubeVersion) -> Result<Rendering> {
    Ok(Rendering {
        chart: directory(project, chart)?,
        release: chart.release.clone(),
        namespace: chart.namespace.clone(),
        kube,
        values: values::layers(project, &chart.values_files, &chart.values)?,
        include_crds: false,
        include_tests: false,
    })
}

/// The rendering with the `installIf` values of the chart's CRDs on, if any is off in `plain`.
pub fn with_crds_on(project: &Project, plain: &Rendering) -> Result<Option<Rendering>> {
    let merged = values::merged(&plain.chart, &plain.values)?;
    let outputs = crds::outputs_in(project, &plain.chart);
    let switches = outputs.iter().flat_map(|output| &output.template).flat_map(|it| &it.install_if);
    let is_off = |value: &Value| values::is_empty(value) || *value == false;
    let mut rendering = plain.clone();
    let off = switches.filter(|switch| is_off(values::at(&merged, switch)));
    rendering.values.extend(off.map(|switch| plant(switch, true.into())));
    Ok((rendering.values.len() > plain.values.len()).then_some(rendering))
}

/// A chart's Chart.yaml.
pub fn metadata(chart: &Path) -> Result<Value> {
    values::read(&chart.join("Chart.yaml"))
}

/// The archives of the dependency `name` in a chart's `charts/`.
pub fn archives(chart: &Path, name: &str) -> Vec<PathBuf> {
    let is_its = |path: &PathBuf| {
        let file = path.file_name().and_then(|file| file.to_str()).unwrap_or_default();
        let version = file.strip_prefix(name).and_then(|rest| rest.strip_prefix('-'));
        version.is_some_and(|version| {
            version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
        })
    };
    let entries = chart.join("charts").read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(is_its).collect()
}
