//! Runs `helm template`, which needs no cluster.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use crdsmith_core::document::{Object, Text};
use crdsmith_core::kube_version::KubeVersion;
use serde_json::Value;

use super::workload::Manifest;
use crate::input::output_of;

/// One way to render a chart.
#[derive(Clone)]
pub struct Rendering<'a> {
    pub chart: &'a Path,
    pub release: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub kube: KubeVersion,
    /// Later ones win.
    pub values: Vec<Value>,
    pub include_crds: bool,
}

impl Rendering<'_> {
    /// The inner error is what helm said about the chart; the outer one means that it did not run.
    pub fn text(&self) -> Result<Result<String, String>> {
        let program = std::env::var_os("HELM").unwrap_or_else(|| "helm".into());
        let mut helm = Command::new(&program);
        // Version and namespace are given so that the output does not depend on the machine.
        helm.args(["template", "--skip-tests", &format!("--kube-version={}.0", self.kube)]);
        helm.arg(format!("--namespace={}", self.namespace.unwrap_or("default")));
        helm.args(self.include_crds.then_some("--include-crds"));
        let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
        for (index, values) in self.values.iter().enumerate() {
            let file = scratch.path().join(format!("values-{index}.json"));
            std::fs::write(&file, values.to_string()).context("cannot write a temporary file")?;
            helm.arg("--values").arg(file);
        }
        helm.args(["--", self.release.unwrap_or("release-name")])
            .arg(std::path::absolute(self.chart)?);

        let output = match output_of(&mut helm) {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!(
                "rendering a chart needs helm, and `{}` was not found; install it, or name it in HELM",
                program.display()
            ),
            other => other.context("cannot run helm")?,
        };
        Ok(output.map(|text| text.replace("\r\n", "\n")).map_err(|said| {
            let lines =
                said.lines().filter(|line| !line.is_empty() && !line.starts_with("Use --debug"));
            lines.collect::<Vec<_>>().join("\n")
        }))
    }

    pub fn manifests(&self) -> Result<Result<Vec<Manifest>, String>> {
        Ok(self.text()?.and_then(|text| split(self.chart, text)))
    }
}

fn split(chart: &Path, text: String) -> Result<Vec<Manifest>, String> {
    let source = |(line, number): (&str, usize)| {
        let (_chart_name, template) = line.strip_prefix("# Source: ")?.split_once('/')?;
        Some((number, chart.join(template)))
    };
    let templates: Vec<(usize, PathBuf)> = text.lines().zip(1..).filter_map(source).collect();
    let file = Text { path: chart.to_owned(), text, encoding: Default::default() };
    let file = file
        .parse()
        .map_err(|finding| format!("what it renders is not YAML: {}", finding.message))?;
    let mut manifests = Vec::new();
    for document in &file.documents {
        let mut repeated_keys =
            Vec::from_iter(document.repeated_keys.iter().map(|(key, _)| key.clone()));
        for object in (Object { value: &document.value, layout: &document.layout }).objects() {
            let above = templates.partition_point(|(line, _)| *line < object.layout.line);
            manifests.push(Manifest {
                value: object.value.clone(),
                template: templates[..above].last().map_or(chart, |(_, path)| path).to_owned(),
                repeated_keys: std::mem::take(&mut repeated_keys),
            });
        }
    }
    Ok(manifests)
}
