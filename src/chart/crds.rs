//! The CRDs that charts ship, against the fresh ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::model::{CRD_KIND, Crd};

use super::files;
use super::release::Release;
use super::rules::{CHART_CRD_MISSING, CHART_CRD_STALE};
use super::workload::Manifest;
use crate::config::{Output, Project};
use crate::generate::drift;
use crate::generate::in_place::without_wrapper;
use crate::input::read_crds;
use crate::write::resolved;

/// Each CRD among the manifests. One that does not decode is for `lint` to explain.
pub fn among(manifests: &[Manifest]) -> Vec<(&Manifest, Crd)> {
    let crds = manifests.iter().filter(|manifest| manifest.kind() == CRD_KIND);
    crds.filter_map(|manifest| Some((manifest, Crd::from_value(&manifest.value).ok()?))).collect()
}

/// The config's outputs of CRDs, each with where it really lies.
fn outputs(project: &Project) -> impl Iterator<Item = (&Output, PathBuf)> {
    let outputs = project.config.outputs.iter();
    outputs.filter_map(|output| Some((output, resolved(&project.path(output.crd_path()?)))))
}

pub fn outputs_in<'p>(project: &'p Project, chart: &Path) -> Vec<&'p Output> {
    let chart = resolved(chart);
    outputs(project)
        .filter(|(_, path)| path.starts_with(&chart))
        .map(|(output, _)| output)
        .collect()
}

/// A finding if `own`, which `manifest` of `chart` holds, differs from the `fresh` CRD of that name.
pub fn stale(
    project: &Project,
    chart: &Path,
    (manifest, own): &(&Manifest, Crd),
    fresh: &[Crd],
) -> Option<Finding> {
    let fresh = fresh.iter().find(|crd| crd.name() == own.name())?;
    let changes = drift::Changes::between(
        &[without_wrapper(own.clone(), fresh)],
        std::slice::from_ref(fresh),
    )?;
    let file = holder(chart, &manifest.template, own);
    let place = resolved(&file);
    let help = if file.extension().is_some_and(|it| it == "tgz") {
        "bring the subchart's own copy up to date, and run `helm dependency update`"
    } else if outputs(project).any(|(_, output)| output == place || place.parent() == Some(&output))
    {
        "run `crdsmith generate`; if `crdsmith check` calls the file an orphan, add `--prune`"
    } else {
        "list this file's directory under `outputs`, or the file with `inPlace: true`, and run `crdsmith generate`"
    };
    let finding =
        Finding::new(&CHART_CRD_STALE, format!("the chart's copy of {} is stale", own.name()));
    Some(changes.attach(finding.file(file).help(help)))
}

/// The file that has the CRD's text. Helm names the template, which may only include that file, or
/// lie in an archive.
fn holder(chart: &Path, template: &Path, crd: &Crd) -> PathBuf {
    let mentions_it = |file: &Path| {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        text.contains("openAPIV3Schema")
            && text.contains(&crd.spec.group)
            && text.contains(&crd.spec.names.plural)
    };
    let is_it = |file: &&PathBuf| {
        let set = read_crds(std::slice::from_ref(file));
        set.is_ok_and(|set| set.crds.iter().any(|found| found.crd.spec == crd.spec))
    };
    if mentions_it(template) {
        return template.to_owned();
    }
    let files = files::of_chart(chart);
    let subchart = template.strip_prefix(chart.join("charts")).ok().and_then(|it| it.iter().next());
    let archive = subchart.filter(|_| !template.exists()).and_then(|name| {
        let start = chart.join("charts").join(name).display().to_string() + "-";
        files.iter().find(|file| file.to_string_lossy().starts_with(&start))
    });
    let mentioning: Vec<_> = files.iter().filter(|file| mentions_it(file)).collect();
    let holder = archive.or(mentioning.iter().copied().find(is_it)).or(mentioning.first().copied());
    holder.map_or(template, PathBuf::as_path).to_owned()
}

fn has_file_with(chart: &Path, crd: &Crd) -> bool {
    let mut texts = files::of_chart(chart).into_iter().flat_map(std::fs::read_to_string);
    texts.any(|text| text.contains("openAPIV3Schema") && text.contains(crd.name()))
}

/// A chart's directory, and the names of the CRDs that it renders.
pub struct Shipped {
    pub chart: PathBuf,
    pub names: BTreeSet<String>,
}

impl Shipped {
    pub fn by(release: &Release) -> Self {
        let crds = release.manifests.iter().filter(|manifest| manifest.kind() == CRD_KIND);
        let names = crds.map(|crd| crd.name().to_owned()).collect();
        Self { chart: release.rendering.chart.clone(), names }
    }
}

/// The `fresh` CRDs that a chart lacks. Charts may share the CRDs out among themselves.
pub fn missing(project: &Project, charts: &[Shipped], fresh: &[Crd]) -> Vec<Finding> {
    let (mut findings, mut is_any_shipped) = (Vec::new(), false);
    for Shipped { chart, names } in charts {
        let outputs = outputs_in(project, chart);
        if outputs.is_empty() && !fresh.iter().any(|crd| names.contains(crd.name())) {
            continue;
        }
        is_any_shipped = true;
        for crd in fresh.iter().filter(|crd| !names.contains(crd.name())) {
            let is_written = |it: &&Output| {
                it.kinds.is_empty() || it.kinds.iter().any(|kind| crd.is_called(kind))
            };
            let takes_it_over = |other: &Shipped| {
                other.names.contains(crd.name()) && other.names.is_disjoint(names)
            };
            let (level, help) = if has_file_with(chart, crd) {
                (
                    Level::Warning,
                    "it has the file, but does not render it; if a value switches it on, set that in the chart's `values` in the config",
                )
            } else if outputs.iter().any(is_written) {
                (Level::Error, "run `crdsmith generate`")
            } else if charts.iter().any(takes_it_over) {
                continue;
            } else if outputs.is_empty() {
                (
                    Level::Error,
                    "list the chart's CRD directory under `outputs`, and run `crdsmith generate`",
                )
            } else {
                (Level::Warning, "add it to the `kinds` of the chart's output")
            };
            let finding = Finding::new(
                &CHART_CRD_MISSING,
                format!("the chart lacks the CRD of {}", crd.spec.names.kind),
            );
            findings.push(finding.level(level).file(chart).crd(crd.name()).help(help));
        }
    }
    if let ([first, ..], [_, ..], false) = (charts, fresh, is_any_shipped) {
        let kinds = Vec::from_iter(fresh.iter().map(|crd| crd.spec.names.kind.as_str())).join(", ");
        let finding =
            Finding::new(&CHART_CRD_MISSING, format!("no chart ships any of the CRDs: {kinds}"));
        let help = "add an output in the chart; if they are installed apart, switch this off under `lint.rules`";
        findings.push(finding.level(Level::Warning).file(&first.chart).help(help));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chart_may_add_labels_and_annotations_but_not_lack_them() {
        let plain = Crd::default();
        let mut marked = plain.clone();
        marked.metadata.labels.insert("release".into(), "a".into());
        marked.metadata.annotations.insert("helm.sh/resource-policy".into(), "keep".into());
        assert_eq!(without_wrapper(marked.clone(), &plain), plain);
        assert_ne!(without_wrapper(plain, &marked), marked);
    }
}
