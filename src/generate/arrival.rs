//! Open migrations whose CRD would not reach a cluster, or would not work there.

use std::path::{Path, PathBuf};

use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::overlay::{record, tombstone_too_early};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;

use super::outputs::select;
use super::rules::{CRD_SELF_APPLIED, PHASE_NOT_DELIVERED};
use crate::config::{Destination, Project, SourceKind};
use crate::write::resolved;

pub fn obstacles(project: &Project, crds: &[&Crd], kube: KubeVersion) -> Vec<Finding> {
    let open = with_open_migrations(crds);
    if open.is_empty() {
        return Vec::new();
    }
    let tombstones = open.iter().filter_map(|crd| tombstone_too_early(crd, kube));
    [in_crds_directories(project, &open), self_applied(project, &open), tombstones.collect()]
        .concat()
}

fn with_open_migrations<'c>(crds: &[&'c Crd]) -> Vec<&'c Crd> {
    let is_open = |crd: &&Crd| crd.metadata.annotations.contains_key(record::ANNOTATION);
    crds.iter().copied().filter(is_open).collect()
}

/// Helm installs a chart's `crds/` once, and never looks at it again.
fn in_crds_directories(project: &Project, open: &[&Crd]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let outputs = project.config.outputs.iter().enumerate();
    for (index, output) in outputs.filter(|_| project.config.operator.is_none()) {
        let (Destination::Dir(path) | Destination::Bundle(path)) = output.destination() else {
            continue;
        };
        let is_of_chart =
            |it: &Path| it.ends_with("crds") && it.with_file_name("Chart.yaml").is_file();
        if !resolved(&project.path(path)).ancestors().any(is_of_chart) {
            continue;
        }
        for crd in select(open, &output.kinds) {
            let message = format!(
                "{} has an open migration, and `helm upgrade` never delivers {}, so upgraded \
                 clusters refuse or drop the new paths",
                crd.name(),
                path.display()
            );
            let help = "let the operator keep its CRDs up with crdsmith-operator, and say so under \
                        `operator` in the config. An output in `templates/` works too, once each \
                        user has passed --take-ownership to helm";
            let finding = Finding::new(&PHASE_NOT_DELIVERED, message).crd(crd.name()).help(help);
            findings.push(project.locate(finding, &FieldPath::root().key("outputs").index(index)));
        }
    }
    findings
}

/// `crd()` knows only the types, so applying it takes the old paths out of the cluster's CRD.
pub fn self_applied(project: &Project, crds: &[&Crd]) -> Vec<Finding> {
    let open = with_open_migrations(crds);
    let has_types =
        project.config.sources.iter().any(|it| matches!(it.kind(), SourceKind::Package(_)));
    let files = if has_types && !open.is_empty() { shipped_code(project) } else { Vec::new() };
    let writes_crds = |code: &str| {
        code.contains("CustomResourceDefinition")
            && [".patch(", ".create(", ".replace("].iter().any(|call| code.contains(call))
            && code.contains("Api")
    };
    if !files.iter().any(|(_, code)| writes_crds(code)) {
        return Vec::new();
    }
    // A file that only prints a CRD is a generator.
    let callers = files.iter().filter(|(_, code)| writes_crds(code) || !code.contains("print"));
    let mut findings = Vec::new();
    for ((file, code), crd) in callers.flat_map(|file| open.iter().map(move |crd| (file, crd))) {
        let call = format!("{}::crd()", crd.spec.names.kind);
        let has_call = |line: &str| {
            let before = line.split("//").next().and_then(|code| code.split_once(&call));
            before.is_some_and(|(before, _)| !before.ends_with(char::is_alphanumeric))
        };
        let Some(line) = code.lines().position(has_call) else { continue };
        let message = format!(
            "the operator applies `{call}`, which lacks the old paths of its open migration; \
             that hides their stored values, and the next write erases them"
        );
        let finding = Finding::new(&CRD_SELF_APPLIED, message).crd(crd.name());
        let help =
            "apply the generated CRD instead: with crdsmith-operator, or with `include_str!`";
        findings.push(finding.file(file).line(line + 1).help(help));
    }
    findings
}

/// The project's Rust files without their tests, by name.
fn shipped_code(project: &Project) -> Vec<(PathBuf, String)> {
    let is_shipped = |entry: &ignore::DirEntry| {
        entry.depth() == 0
            || ["target", "tests", "benches", "examples"].iter().all(|it| entry.file_name() != *it)
    };
    let mut walk = ignore::WalkBuilder::new(project.root());
    let entries = walk.filter_entry(is_shipped).sort_by_file_path(Path::cmp).build().flatten();
    let read = |entry: ignore::DirEntry| {
        let path = Some(entry.path()).filter(|it| it.extension().is_some_and(|it| it == "rs"))?;
        let code = std::fs::read_to_string(path).ok()?;
        let tests = ["#[cfg(test)]\nmod test", "#[cfg(test)]\r\nmod test"].map(|it| code.find(it));
        let code = &code[..tests.into_iter().flatten().next().unwrap_or(code.len())];
        Some((path.strip_prefix(".").unwrap_or(path).to_owned(), code.to_owned()))
    };
    entries.filter_map(read).collect()
}
