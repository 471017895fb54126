//! `chart check`: renders each chart with its defaults, and again for each probe.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use crdsmith_core::finding::{Failure, Finding, has_errors};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::model::{Crd, split_api_version};
use crdsmith_core::path::FieldPath;
use rayon::prelude::*;
use serde_json::Value;

use super::crds::{self, Shipped};
use super::outputs::{VALUES_SCHEMA, values_schema};
use super::release::{self, Release};
use super::resources::Resources;
use super::rules::{KEY_RENDERED_TWICE, OBJECT_RENDERED_TWICE, VALUE_REFUSED, WORKLOAD_NOT_FOUND};
use super::workload::Manifest;
use super::{
    built_in, lifecycle, probes, quoting, release_size, rights, sample, service, subchart, values,
};
use crate::config::Project;
use crate::config::chart::{Probe, Requirement};
use crate::config::workloads::Target;
use crate::helm::Rendering;
use crate::report;
use crate::review::Checkout;

/// The findings about the config's charts. `fresh` are the CRDs of its sources, and `released` is
/// the commit that users upgrade from.
pub fn check(
    project: &Project,
    fresh: &[Crd],
    released: Option<&Checkout>,
    kube: KubeVersion,
) -> Result<Vec<Finding>> {
    let (mut findings, mut releases) = (Vec::new(), Vec::new());
    for (index, chart) in project.config.charts.iter().enumerate() {
        let mut own = Vec::new();
        let release = check_one(project, index, fresh, kube, &mut own)?;
        if let Some((release, checkout)) = release.as_ref().zip(released) {
            match release.earlier(chart, checkout) {
                Ok(Some(Release { manifests, .. })) => own.extend(lifecycle::moved(
                    &manifests,
                    &release.manifests,
                    fresh,
                    checkout.label(),
                )),
                Ok(None) => {}
                // The change under review may be the one that repairs the chart.
                Err(why) => report::note(format_args!("note: not looking for moved CRDs: {why:#}")),
            }
        }
        findings.extend(own);
        releases.push(release);
    }
    if let Some(releases) = releases.into_iter().collect::<Option<Vec<_>>>() {
        let shipped: Vec<_> = releases.iter().map(Shipped::by).collect();
        findings.extend(crds::missing(project, &shipped, fresh));
        let manifests: Vec<_> = releases.iter().flat_map(|release| &release.manifests).collect();
        findings.extend(rights::check(project, fresh, &manifests)?);
        findings.extend(service::check(project, &manifests));
    }
    findings.extend(crate::generate::arrival::obstacles(project, &Vec::from_iter(fresh), kube));
    Ok(findings)
}

/// Gives the chart with its CRDs switched on, unless its values type has an error.
fn check_one(
    project: &Project,
    index: usize,
    fresh: &[Crd],
    kube: KubeVersion,
    findings: &mut Vec<Finding>,
) -> Result<Option<Release>> {
    let (chart, at) = (&project.config.charts[index], FieldPath::root().key("charts").index(index));
    let plain = release::configured(project, chart, kube)?;
    let type_schema = values_schema(project, chart, kube, findings)?;
    if has_errors(findings) {
        return Ok(None);
    }
    let plain = Release::render(plain)?;
    let switched_on = release::with_crds_on(project, &plain.rendering)?;
    let whole = switched_on.map_or_else(|| Ok(plain.clone()), Release::render)?;
    let directory = &whole.rendering.chart;

    let own = crds::among(&whole.manifests);
    findings.extend(own.iter().filter_map(|own| crds::stale(project, directory, own, fresh)));
    findings.extend(lifecycle::objects_before_their_crds(&whole.manifests));
    findings.extend(repeated_objects(&whole));
    let mut templates =
        crds::outputs_in(project, directory).into_iter().flat_map(|output| &output.template);
    if templates.all(|template| template.keep != Some(false)) {
        findings.extend(lifecycle::not_kept(&own));
    }
    findings.extend(release_size::check(&whole.rendering)?);
    let resources =
        Resources::new(fresh.iter().cloned().chain(own.into_iter().map(|(_, crd)| crd)), kube);

    let schema = type_schema.map_or_else(|| own_schema(directory), Ok)?;
    findings.extend(subchart::check(project, directory, &schema)?);
    let Release { rendering: plain, manifests } = plain;
    let defaults = values::merged(directory, &plain.values)?;
    let check = Check { project, plain, manifests, resources, defaults, schema };
    findings.extend(check.manifests.iter().flat_map(|manifest| check.by_default(manifest)));
    for (position, requirement) in chart.require.iter().enumerate() {
        findings.extend(check.requirement(requirement, at.key("require").index(position)));
    }
    let probed = (chart.probes.par_iter().enumerate())
        .map(|(position, probe)| check.probe(probe, at.key("probes").index(position)));
    findings.extend(probed.collect::<Result<Vec<_>>>()?.into_iter().flatten());
    Ok(Some(whole))
}

fn repeated_key(manifest: &Manifest, key: &str, when: &str) -> Finding {
    let message = format!("{manifest} has the key `{key}` twice{when}, and the first is lost");
    let help = "write the key once, with the entries of both under it";
    manifest.about(Finding::new(&KEY_RENDERED_TWICE, message)).help(help)
}

/// A hook may share its name with another object, since Helm deletes that first.
fn repeated_objects(release: &Release) -> Vec<Finding> {
    let (mut seen, mut findings) = (BTreeMap::new(), Vec::new());
    for it in release.manifests.iter().filter(|it| it.is_in_release() && !it.name().is_empty()) {
        let namespace = it.value["metadata"]["namespace"].as_str().filter(|it| !it.is_empty());
        let namespace = namespace.unwrap_or(release.rendering.namespace());
        let group = split_api_version(it.api_version()).0;
        if let Some(other) = seen.insert((group, it.kind(), namespace, it.name()), &it.template) {
            let message = format!("{it} is also rendered by {}", other.display());
            let finding = Finding::new(&OBJECT_RENDERED_TWICE, message);
            findings.push(it.about(finding).help("render it once, or give each its own name"));
        }
    }
    findings
}

fn own_schema(chart: &Path) -> Result<Value> {
    let file = chart.join(VALUES_SCHEMA);
    if file.exists() { values::read(&file) } else { Ok(Value::Null) }
}

struct Check<'a> {
    project: &'a Project,
    /// With the default values.
    plain: Rendering,
    manifests: Vec<Manifest>,
    resources: Resources,
    defaults: Value,
    /// Of the values.
    schema: Value,
}

impl Check<'_> {
    fn by_default(&self, manifest: &Manifest) -> Vec<Finding> {
        let mut findings = self.resources.judge(manifest);
        findings.extend(manifest.repeated_keys.iter().map(|key| repeated_key(manifest, key, "")));
        // For a custom resource, the server's verdict has said this.
        let schema = built_in::schema_of(manifest).unwrap_or(&Value::Null);
        findings.extend(quoting::non_strings(manifest, schema).into_iter().map(
            |(field, value)| {
                quoting::finding(
                    manifest,
                    field,
                    format!("{manifest} has `{value}` where a string must be"),
                )
            },
        ));
        findings
    }

    /// The object that `manifest` is with the default values.
    fn default_of(&self, manifest: &Manifest) -> Option<&Manifest> {
        self.manifests
            .iter()
            .find(|it| it.template == manifest.template && it.to_string() == manifest.to_string())
    }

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
        let manifests = match self.render_with(probe, &sample)? {
            Ok(manifests) => manifests,
            Err(said) => {
                let message = format!("the chart does not render when `{}` is set", probe.value);
                let finding = Finding::new(&VALUE_REFUSED, message)
                    .file(&self.plain.chart)
                    .path(probe.value.clone());
                let finding =
                    finding.help("make the chart take this shape, or give the probe a `sample`");
                findings.push(finding.detail(format!("value: {sample}\n{said}")));
                return Ok(findings);
            }
        };
        let when = format!(" when `{}` is set", probe.value);
        for manifest in &manifests {
            let known = self.default_of(manifest).map_or(&[][..], |it| &it.repeated_keys);
            let new = manifest.repeated_keys.iter().filter(|key| !known.contains(key));
            findings.extend(new.map(|key| repeated_key(manifest, key, &when)));
        }
        let expected = probe.expect.as_ref().unwrap_or(&sample);
        for (manifest, field) in self.find(probe.target(), &manifests, at, &mut findings) {
            findings.extend(probes::undelivered(manifest, &field, &probe.value, expected));
            findings.extend(self.resources.pruned(manifest, &field));
        }
        findings.extend(self.unquoted(probe, &sample)?);
        Ok(findings)
    }

    fn render_with(&self, probe: &Probe, value: &Value) -> Result<Result<Vec<Manifest>, String>> {
        let mut rendering = self.plain.clone();
        rendering.values.push(plant(&probe.value, value.clone()));
        rendering.manifests()
    }

    /// Sends the text "true" wherever the sample has free text, and looks for booleans.
    fn unquoted(&self, probe: &Probe, sample: &Value) -> Result<Vec<Finding>> {
        let sent = sample::with_free_text(sample, "true");
        let mut findings = Vec::new();
        if sent == *sample {
            return Ok(findings);
        }
        // A chart that refuses such text does not render it wrongly.
        for manifest in self.render_with(probe, &sent)?.unwrap_or_default() {
            let schema = self.resources.schema_of(&manifest).unwrap_or_default();
            let by_default = self.default_of(&manifest).map(|it| quoting::non_strings(it, &schema));
            let mut seen = BTreeSet::new();
            for found in quoting::non_strings(&manifest, &schema) {
                let is_new = !by_default.iter().flatten().any(|known| *known == found);
                let (field, _) = found;
                if is_new
                    && quoting::takes_any_text(&field)
                    && seen.insert(field.last_key().map(str::to_owned))
                {
                    let message = format!(
                        "the text \"true\" in `{}` reaches {manifest} as a boolean",
                        probe.value
                    );
                    findings.push(quoting::finding(&manifest, field, message));
                }
            }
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
            sample::at(&built_in::ROOT, &self.resources.schema_of(manifest)?, field, default)
        };
        probe
            .sample
            .clone()
            .or_else(|| sample::at(&self.schema, &self.schema, &probe.value, default))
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
