//! `chart check` for one chart: renders it with its defaults, and once for each probe.

use std::path::Path;

use anyhow::Result;
use crdsmith_core::finding::{Failure, Finding, has_errors};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use rayon::prelude::*;
use serde_json::Value;

use super::helm::Rendering;
use super::outputs::{VALUES_SCHEMA, directory, unrenderable, values_schema};
use super::resources::Resources;
use super::rules::{VALUE_REFUSED, WORKLOAD_NOT_FOUND};
use super::workload::Manifest;
use super::{probes, sample, values};
use crate::config::Project;
use crate::config::chart::{Probe, Requirement};
use crate::config::workloads::Target;

/// The findings about chart `index` of the config. `fresh` are the CRDs of its sources.
pub fn check(
    project: &Project,
    index: usize,
    fresh: &[Crd],
    kube: KubeVersion,
) -> Result<Vec<Finding>> {
    let (chart, at) = (&project.config.charts[index], FieldPath::root().key("charts").index(index));
    let directory = directory(project, chart)?;
    let mut findings = Vec::new();
    let type_schema = values_schema(project, chart, kube, &mut findings)?;
    if has_errors(&findings) {
        return Ok(findings);
    }
    let plain = Rendering {
        chart: &directory,
        release: chart.release.as_deref(),
        namespace: chart.namespace.as_deref(),
        kube,
        values: values::layers(project, &chart.values_files, &chart.values)?,
        include_crds: false,
    };
    let whole = Rendering { include_crds: true, ..plain.clone() };
    let manifests = whole.manifests()?.map_err(|said| unrenderable(&directory, &said))?;
    let resources = Resources::new(&manifests, fresh, kube, &mut findings);
    findings.extend(manifests.iter().flat_map(|manifest| resources.judge(manifest)));

    let mut defaults = values::defaults(&directory)?;
    plain.values.iter().for_each(|layer| values::merge(&mut defaults, layer));
    let schema = type_schema.map_or_else(|| own_schema(&directory), Ok)?;
    let check = Check { project, plain, manifests, resources, defaults, schema };
    for (position, requirement) in chart.require.iter().enumerate() {
        findings.extend(check.requirement(requirement, at.key("require").index(position)));
    }
    let probed = chart
        .probes
        .par_iter()
        .enumerate()
        .map(|(position, probe)| check.probe(probe, at.key("probes").index(position)));
    findings.extend(probed.collect::<Result<Vec<_>>>()?.into_iter().flatten());
    Ok(findings)
}

fn own_schema(chart: &Path) -> Result<Value> {
    let file = chart.join(VALUES_SCHEMA);
    if file.exists() { values::read(&file) } else { Ok(Value::Null) }
}

struct Check<'a> {
    project: &'a Project,
    /// With the default values.
    plain: Rendering<'a>,
    manifests: Vec<Manifest>,
    resources: Resources,
    defaults: Value,
    /// Of the values.
    schema: Value,
}

impl Check<'_> {
    fn requirement(&self, requirement: &Requirement, at: FieldPath) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (manifest, field) in self.find(requirement.target(), &self.manifests, at, &mut findings)
        {
            findings.extend(probes::lacks_item(manifest, &field, &requirement.item));
        }
        findings
    }

    fn probe(&self, probe: &Probe, at: FieldPath) -> Result<Vec<Finding>> {
        let default = values::at(&self.defaults, &probe.value);
        let (by_default, _) = probe.target().find(&self.manifests);
        let mut findings = Vec::new();
        if values::is_empty(default) {
            findings.extend(
                by_default.iter().filter_map(|(manifest, field)| {
                    probes::empty_key(manifest, field, &probe.value)
                }),
            );
        }

        let sample = self.sample(probe, default, by_default.first()).ok_or_else(|| {
            let finding = self
                .project
                .problem(at.clone(), format!("nothing says what shape `{}` has", probe.value));
            Failure::from(finding.help("correct the path, or give the probe a `sample`"))
        })?;
        let mut rendering = self.plain.clone();
        rendering.values.push(values::only(&probe.value, &sample));
        let manifests = match rendering.manifests()? {
            Ok(manifests) => manifests,
            Err(said) => {
                let message = format!("the chart does not render when `{}` is set", probe.value);
                let finding = Finding::new(&VALUE_REFUSED, message)
                    .file(self.plain.chart)
                    .path(probe.value.clone());
                let finding =
                    finding.help("make the chart take this shape, or give the probe a `sample`");
                findings.push(finding.detail(format!("value: {sample}\n{said}")));
                return Ok(findings);
            }
        };
        let expected = probe.expect.as_ref().unwrap_or(&sample);
        for (manifest, field) in self.find(probe.target(), &manifests, at, &mut findings) {
            findings.extend(probes::undelivered(manifest, &field, &probe.value, expected));
            findings.extend(self.resources.pruned(manifest, &field));
        }
        Ok(findings)
    }

    /// The values' schema knows the shape best; without one, the field that the value feeds does.
    fn sample(
        &self,
        probe: &Probe,
        default: &Value,
        place: Option<&(&Manifest, FieldPath)>,
    ) -> Option<Value> {
        let of_field = || {
            let (manifest, field) = place?;
            match self.resources.schema_of(manifest) {
                Some(schema) => sample::at(&schema, field, default),
                None => sample::built_in(manifest.api_version(), manifest.kind(), field, default),
            }
        };
        probe
            .sample
            .clone()
            .or_else(|| sample::at(&self.schema, &probe.value, default))
            .or_else(of_field)
    }

    fn find<'m>(
        &self,
        target: Target<'_>,
        manifests: &'m [Manifest],
        at: FieldPath,
        findings: &mut Vec<Finding>,
    ) -> Vec<(&'m Manifest, FieldPath)> {
        let (found, absent) = target.find(manifests);
        let rendered: Vec<_> = manifests.iter().map(ToString::to_string).collect();
        findings.extend(absent.iter().map(|wanted| {
            let finding =
                self.project.problem(at.clone(), format!("the chart renders no {wanted}"));
            Finding { rule: &WORKLOAD_NOT_FOUND, ..finding }
                .help(format!("it renders {}", rendered.join(", ")))
        }));
        found
    }
}
