//! The objects that a chart renders, each with its template.

use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::document::{Object, Text};

use super::workload::Manifest;
use crate::helm::Rendering;

impl Rendering {
    pub fn manifests(&self) -> Result<Result<Vec<Manifest>, String>> {
        Ok(self.text()?.and_then(|text| split(&self.chart, text)))
    }
}

fn split(chart: &Path, text: String) -> Result<Vec<Manifest>, String> {
    let source = |(line, number): (&str, usize)| {
        let (_chart_name, template) = line.strip_prefix("# Source: ")?.split_once('/')?;
        Some((number, PathBuf::from(template)))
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
            let template = templates[..above].last().map(|(_, path)| path);
            manifests.push(Manifest {
                value: object.value.clone(),
                template: template.map_or(chart.to_owned(), |path| chart.join(path)),
                is_templated: template.is_some_and(|path| is_templated(path)),
                repeated_keys: std::mem::take(&mut repeated_keys),
            });
        }
    }
    Ok(manifests)
}

/// Whether a path inside a chart is under its `templates/`, or under that of a subchart.
fn is_templated(path: &Path) -> bool {
    path.iter().step_by(2).find(|name| *name != "charts").is_some_and(|name| name == "templates")
}
