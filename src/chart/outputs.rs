//! The files that `generate` writes for charts.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_rust::lower;
use serde_json::{Value, json};

use super::{staging, values, values_table};
use crate::config::Project;
use crate::config::chart::Chart;
use crate::generate::{self, FreshFile, losses, package};
use crate::helm::Rendering;
use crate::input::read_text;
use crate::write::resolved;

pub const VALUES_SCHEMA: &str = "values.schema.json";

/// The JSON Schema of the chart's values type. There is none without a type or after an error.
pub fn values_schema(
    project: &Project,
    chart: &Chart,
    kube: KubeVersion,
    findings: &mut Vec<Finding>,
) -> Result<Option<Value>> {
    let Some(values_type) = &chart.values_type else { return Ok(None) };
    let found = package::types(project, &values_type.as_source(), kube)?;
    findings.extend(losses::levelled(found.findings, &project.config.lint));
    let Some(raw) = found.types.first() else { return Ok(None) };
    let (schema, faults) = lower::json_schema(raw, &found.index);
    findings.extend(losses::levelled(faults, &project.config.lint));
    Ok(schema.map(allow_global))
}

/// Helm gives every subchart a `global`, which a type that denies unknown fields would refuse.
fn allow_global(mut schema: Value) -> Value {
    if schema["additionalProperties"] == false && schema["properties"]["global"].is_null() {
        schema["patternProperties"]["^global$"] = json!({"type": "object"});
    }
    schema
}

/// Each chart's values.schema.json and values table.
pub fn values_files(
    project: &Project,
    kube: KubeVersion,
    findings: &mut Vec<Finding>,
) -> Result<Vec<FreshFile>> {
    let mut files = Vec::new();
    for chart in &project.config.charts {
        let directory = directory(project, chart)?;
        let Some(schema) = values_schema(project, chart, kube, findings)? else { continue };
        if let Some(page) = &chart.values_table {
            let page = read_text(&project.path(page)).map_err(Failure::from)?;
            match values_table::replace(&page, &schema, &values::defaults(&directory)?) {
                Ok(text) => files.push(FreshFile { path: page.path, text }),
                Err(finding) => findings.push(*finding),
            }
        }
        files.push(FreshFile {
            path: directory.join(VALUES_SCHEMA),
            text: generate::schema_text(schema),
        });
    }
    Ok(files)
}

/// Each chart's rendered manifests, as they are once `fresh` is written and `pruned` is deleted.
pub fn rendered_files(
    project: &Project,
    kube: KubeVersion,
    fresh: &[FreshFile],
    pruned: &[PathBuf],
) -> Result<Vec<FreshFile>> {
    let mut files = Vec::new();
    for chart in project.config.charts.iter().filter(|chart| !chart.rendered.is_empty()) {
        let directory = directory(project, chart)?;
        let templates = resolved(&directory.join("templates"));
        let mut paths = chart.rendered.iter().map(|rendered| project.path(&rendered.file));
        if let Some(path) = paths.find(|path| resolved(path).starts_with(&templates)) {
            bail!(
                "{} would be rendered into itself; in {}, put it outside the chart's templates/",
                path.display(),
                project.file.display()
            );
        }
        let staged = staging::stage(&directory, fresh, pruned)?;
        staging::drop_null_defaults(staged.path())?;
        for rendered in &chart.rendered {
            let rendering = Rendering {
                chart: staged.path().to_owned(),
                release: rendered.release.clone().or(chart.release.clone()),
                namespace: rendered.namespace.clone().or(chart.namespace.clone()),
                kube,
                values: values::layers(project, &rendered.values_files, &rendered.values)?,
                include_crds: rendered.include_crds,
                include_tests: false,
            };
            let text = rendering.text()?.map_err(|said| unrenderable(&directory, &said))?;
            let header = generate::header(project, None).map_err(Failure::from)?;
            files.push(FreshFile {
                path: project.path(&rendered.file),
                text: header + &tidy(&text),
            });
        }
    }
    Ok(files)
}

/// Releases of helm differ in the white space that they leave at the end of a document.
fn tidy(rendered: &str) -> String {
    let documents = rendered.split("\n---\n").map(|document| document.trim_end());
    documents.collect::<Vec<_>>().join("\n---\n") + "\n"
}

pub fn directory(project: &Project, chart: &Chart) -> Result<PathBuf> {
    let directory = project.path(&chart.dir);
    ensure!(
        directory.join("Chart.yaml").is_file(),
        "{} has no Chart.yaml; correct the chart's `dir` in {}",
        directory.display(),
        project.file.display()
    );
    Ok(directory)
}

pub fn unrenderable(chart: &Path, helm_said: &str) -> anyhow::Error {
    anyhow!("helm cannot render {}; fix the chart or its values:\n{helm_said}", chart.display())
}
