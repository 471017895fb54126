//! The `rbac` and `webhooks` outputs, which are made from markers anywhere in a workspace.

mod comments;
mod marker;
mod operator_rights;
mod resources;
mod role_checks;
mod role_import;
mod roles;
pub mod rules;
mod ungranted;
mod webhook_model;
mod webhook_refusals;
mod webhooks;
mod workspace;

use std::collections::BTreeSet;

use anyhow::Result;
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use crdsmith_core::path::{FieldPath, exact};
use crdsmith_core::wording::count;
use serde_json::Value;

use self::marker::{Generator, Line};
use self::resources::Resources;
pub use self::role_import::markers_for_roles;
use self::rules::{MARKERS_ABSENT, MARKERS_WITHOUT_OUTPUT};
pub use self::ungranted::{Ungranted, ungranted};
use self::workspace::Workspaces;
use super::outputs::{FreshFile, objects_file};
use super::template::{self, Release};
use crate::config::{Destination, Output, PLACEHOLDER_NAMESPACE, Project};

/// The kinds that an `rbac` or `webhooks` output holds.
pub fn kinds(destination: Destination<'_>) -> &'static [&'static str] {
    match destination {
        Destination::Rbac(_) => &roles::KINDS,
        _ => &webhooks::KINDS,
    }
}

/// The files of these outputs, and what is wrong with the markers. `crds` are the project's.
pub fn files(
    project: &Project,
    crds: &[&Crd],
    kube: KubeVersion,
) -> Result<(Vec<FreshFile>, Vec<Finding>)> {
    let (mut files, mut findings) = (Vec::new(), Vec::new());
    let mut workspaces = Workspaces::new(project);
    let (resources, mut read, mut grants) = (Resources::new(crds), BTreeSet::new(), Vec::new());
    for (index, output) in project.config.outputs.iter().enumerate() {
        let generator = match output.destination() {
            Destination::Rbac(_) => Generator::Rbac,
            Destination::Webhooks(_) => Generator::Webhooks,
            _ => continue,
        };
        let at = FieldPath::root().key("outputs").index(index);
        let mut lines = workspaces.lines_for(output, &at)?;
        lines.retain(|line| line.generator == generator);
        let objects = match generator {
            Generator::Rbac => {
                let markers = roles::parse(&lines, &mut findings);
                findings.extend(markers.iter().flat_map(|it| role_checks::check(it, &resources)));
                let own =
                    operator_rights::in_output(project.config.operator.as_ref(), output, crds);
                let all = markers.iter().map(|marker| &marker.value).chain(&own);
                let roles = roles::build(all, output.role_name.as_deref());
                grants.extend(markers);
                roles
            }
            Generator::Webhooks => webhooks::build(&lines, &resources, kube, &mut findings),
        };
        if !objects.is_empty() {
            files.push(file(project, output, objects).map_err(Failure::from)?);
        } else if lines.iter().all(|line| !line.is_named(generator.marker())) {
            findings.push(absent(project, generator, at));
        }
        read.extend(lines);
    }
    findings.extend(role_checks::unwritable_statuses(&grants, crds));
    findings.extend(unread(workspaces.all_lines().difference(&read)));

    // Outputs that read the same marker find the same faults in it.
    let mut seen = BTreeSet::new();
    findings.retain(|it| seen.insert((it.file.clone(), it.line, it.message.clone())));
    findings.sort_by_key(|finding| (finding.file.clone(), finding.line));
    let (errors, warnings) = findings.into_iter().partition(Finding::is_error);
    Ok((files, [errors, project.config.lint.apply(warnings)].concat()))
}

fn file(
    project: &Project,
    output: &Output,
    objects: Vec<Value>,
) -> Result<FreshFile, Box<Finding>> {
    let path = project.path(output.destination().path());
    let documents = objects.into_iter().map(|object| document(output, object));
    let documents: Vec<_> = documents.collect::<Result<_, _>>().map_err(|it| it.file(&path))?;
    objects_file(project, output, kinds(output.destination()), &documents)
}

fn document(output: &Output, mut object: Value) -> Result<String, Box<Finding>> {
    let root = FieldPath::root();
    let webhooks = 0..object["webhooks"].as_array().map_or(0, Vec::len);
    let service = |index| root.key("webhooks").index(index).key("clientConfig").key("service");
    let services: Vec<_> = webhooks.map(service).collect();
    if let Some(template) = &output.template {
        let release = Release::new(template, Some(PLACEHOLDER_NAMESPACE));
        release.claim(&mut object["metadata"]);
        for path in &services {
            if let Some(service) = exact::get_mut(&mut object, path.segments()) {
                release.claim_service(service);
            }
        }
    }
    let named = services.into_iter().chain([root.key("metadata")]);
    let names: Vec<_> = named.flat_map(|it| [it.key("name"), it.key("namespace")]).collect();
    template::document(output, template::with_metadata(output, object), &names)
}

fn absent(project: &Project, generator: Generator, at: FieldPath) -> Finding {
    let marker = generator.marker();
    let message = format!("this output finds no `+{marker}` marker, so it writes nothing");
    let help = match generator {
        Generator::Rbac => "add markers; `crdsmith markers FILE` prints those of an existing role",
        Generator::Webhooks => "add markers, or remove the output",
    };
    let (rule, level) = (&MARKERS_ABSENT, MARKERS_ABSENT.level);
    Finding { rule, level, ..project.problem(at, message) }.help(help)
}

/// One warning for each package and kind of marker.
fn unread<'a>(lines: impl Iterator<Item = &'a Line>) -> Vec<Finding> {
    let mut lines: Vec<_> = lines.filter(|line| line.has_plus).collect();
    lines.sort_by_key(|line| (&line.package, line.generator));
    let warning = |lines: &[&Line]| {
        let Line { package, generator, .. } = lines[0];
        let markers = count(lines.len(), &format!("`+{}` marker", generator.marker()));
        let help = format!(
            "add an output such as `- {}`, or list `{package}` under the `packages` of one",
            generator.sample_output()
        );
        let message = format!("no output reads the {markers} of `{package}`");
        lines[0].finding(&MARKERS_WITHOUT_OUTPUT, message).help(help)
    };
    lines
        .chunk_by(|a, b| (&a.package, a.generator) == (&b.package, b.generator))
        .map(warning)
        .collect()
}
