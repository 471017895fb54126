//! Releases that helm installs.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;

use super::plain::{crd, version};
use super::{CHART, Project, found};
use crate::server::{binary, crdsmith_with_programs};
use crate::support::{Run, other_kube_version, repository};

const TEMPLATED: &str = "{dir: chart/templates/crds, template: {}}";

impl Project {
    /// The tolerations move in a phase, or before it.
    fn tolerations(&self, phase: Option<&str>, output: &str) -> &Self {
        let (source, migrations) = match phase {
            Some(phase) => ("new-crd.yaml", format!("[{{file: move.yaml, phase: {phase}}}]")),
            None => ("old-crd.yaml", "[]".into()),
        };
        let config = format!(
            "version: 1\nsources: [{{files: {source}}}]\nmigrations: {migrations}\n\
             charts: [{{dir: chart}}]\noutputs: [{output}]\n"
        );
        self.0.write("crdsmith.yaml", config).write("chart/Chart.yaml", CHART);
        self.generate()
    }
}

#[test]
fn a_move_in_expand_passes_whatever_else_the_chart_needs() {
    let project = Project::of("rehearse/tolerations");
    project.0.copy(&project.0.path("surroundings.yaml"), "chart/templates/surroundings.yaml");
    // In `expand`, the default of a moved field comes from the controller's client.
    let spec = "              workers:";
    for (file, field) in [("old-crd.yaml", "size"), ("new-crd.yaml", "replicas")] {
        let defaulted = format!("              {field}: {{type: integer, default: 3}}\n{spec}");
        project.0.edit(file, spec, &defaulted);
    }
    project.0.edit("move.yaml", "steps:", "steps:\n  - move: {from: spec.size, to: spec.replicas}");
    project.tolerations(None, TEMPLATED).release("old").tolerations(Some("expand"), TEMPLATED);
    let mut command = project.command(&["old", "--objects=widget.yaml"]);
    // Helm would obey these over its kubeconfig.
    command.env("HELM_KUBECONTEXT", "production").env("HELM_DRIVER", "unknown");
    let run = Run::of(&mut command).exits(0).says("2. create objects of old");
    assert_eq!(
        found(&run),
        [
            "warning not-rehearsed (upgrade to the working tree)",
            "warning rollback-hides-fields spec.replicas (roll back to old)",
        ]
    );
    run.says("Job migrate").says("ValidatingWebhookConfiguration");
}

/// Three kinds share the server. Each tombstone has a fault of its own, and `done` loses a value.
#[test]
fn tombstones_and_done_fail_their_users() {
    let project = Project::of("rehearse/tolerations");
    let fixture = |name| repository(&format!("tests/fixtures/faults/rehearse/{name}"));
    project.0.copy(&fixture("immutable"), "zones").copy(&fixture("self-applied"), "lamps");
    let generate = |phase: Option<&str>| {
        let [age, lamp] = if phase.is_some() { ["new", "tint"] } else { ["old", "colour"] };
        let lamps = crd("Lamp", &[version("v1", true, json!({lamp: {"type": "string"}}))]);
        let migrations = phase.map(|phase| {
            format!(
                "{{file: move.yaml, phase: {phase}}}, {{file: zones/m.yaml, phase: tombstone}}, \
                 {{file: lamps/move.yaml}}"
            )
        });
        let config = format!(
            "version: 1\nmigrations: [{}]\ncharts: [{{dir: chart}}]\noutputs: [{TEMPLATED}]\n\
             sources: [{{files: {age}-crd.yaml}}, {{files: zones/{age}.yaml}}, {{files: lamp.yaml}}]\n",
            migrations.unwrap_or_default()
        );
        project.0.write("lamp.yaml", lamps.to_string()).write("chart/Chart.yaml", CHART);
        project.0.write("crdsmith.yaml", config);
        project.generate()
    };
    generate(None).release("old");
    generate(Some("tombstone")).release("tombstone");
    // A rehearsal builds nothing, so the package need not exist.
    generate(Some("done")).0.edit(
        "crdsmith.yaml",
        "files: lamp.yaml",
        "package: lamps, types: [Lamp]",
    );
    let mut command = project.command(&["old", "tombstone", "--objects=widget.yaml"]);
    let run = Run::of(command.env("HELM", binary("helm3"))).exits(1);
    let all = found(&run);
    let of = |rule| Vec::from_iter(all.iter().filter(|it| it.contains(rule)));
    // `spec.old`, which moves, stays immutable.
    assert_eq!(of("immutable"), ["error immutable-value-edited spec.zone (edit each object)"]);
    assert_eq!(
        of("self-applied"),
        ["error crd-self-applied (read the operator's code, in place of `--run`)"]
    );
    let ratchets_status = other_kube_version().is_none_or(|it| it.as_str() >= "1.33");
    let stopped = "error write-refused spec.workers[0].container.tolerations (write each status)";
    assert_eq!(of(stopped).is_empty(), ratchets_status, "{all:?}");

    let mut findings = run.findings();
    findings.retain(|it| it["object"] == "default/w" && it["rule"] != "write-refused");
    let shown = findings.iter().map(|it| format!("{} {} {}", it["rule"], it["file"], it["step"]));
    assert_eq!(
        Vec::from_iter(shown)[..2],
        [
            r#""old-manifest-refused" "widget.yaml" "apply the old manifests again""#,
            r#""stored-value-lost" "widget.yaml" "upgrade to the working tree""#,
        ]
    );
    assert_eq!(findings[1]["path"], "spec.workers[0].container.tolerations");
    assert_eq!(findings[1]["line"], 9);
}

#[test]
fn crds_that_helm_never_upgrades_are_reported_and_then_applied() {
    let (project, output) = (Project::of("rehearse/tolerations"), "{dir: chart/crds}");
    project.tolerations(None, output).release("old").tolerations(Some("done"), output);
    assert_eq!(
        found(&project.rehearse(&["old"]).exits(1))[..2],
        [
            "error crd-not-upgraded (upgrade to the working tree)",
            "error stored-value-lost spec.workers[0].container.tolerations (apply the chart's crds/ by hand)",
        ]
    );
}

#[test]
fn an_upgrade_that_helm_refuses() {
    let project = Project::of("rehearse/crds-dir");
    let [chart, next, previous] = ["chart", "next", "previous"].map(|it| project.0.path(it));
    fs::rename(&chart, &next).and_then(|()| fs::rename(&previous, &chart)).unwrap();
    project.0.commit_all();
    fs::remove_dir_all(&chart).and_then(|()| fs::rename(&next, &chart)).unwrap();
    let run = project.generate().rehearse(&[]).exits(1).says("field not declared in schema");
    assert_eq!(found(&run), ["error release-refused (upgrade to the working tree)"]);
}

#[test]
fn a_crd_that_leaves_the_templates_takes_its_objects_along() {
    let project = Project::of("chart/crd-moves");
    project.generate().release("old");
    fs::rename(project.0.path("chart/templates"), project.0.path("chart/crds")).unwrap();
    let page = fs::read_to_string(repository("docs/guides/ci.md")).unwrap();
    let step = page.lines().find_map(|line| line.trim().strip_prefix("run: crdsmith rehearse"));
    let run = Run::of(
        crdsmith_with_programs(&project.0).arg("rehearse").args(step.unwrap().split_whitespace()),
    );
    let run = run.exits(1).says("stored-object-deleted").says("::error file=generated/");
    assert_eq!(run.stdout.matches("::error").count(), 1, "{run}");
}

#[test]
fn a_chart_that_upgrades_and_does_not_install() {
    let project = Project::of("chart/object-before-crd");
    let widget = project.0.read("chart/templates/widget.yaml");
    project.0.write("chart/templates/widget.yaml", "");
    project.generate().release("old").0.write("chart/templates/widget.yaml", widget);
    let run = project.rehearse(&["old"]).exits(1).says("no matches for kind");
    assert_eq!(found(&run), ["error release-refused (install the working tree in a new cluster)"]);
}

#[test]
fn a_name_that_is_too_long_and_a_null_fail_the_install() {
    let project = Project::of("chart/null-in-resource");
    let service = "tests/fixtures/faults/chart/metadata-invalid/chart/templates/service.yaml";
    project.0.copy(&repository(service), "chart/templates/service.yaml");
    project.0.edit(
        "crdsmith.yaml",
        "{dir: chart}",
        "{dir: chart, release: payments-staging-eu-west-1}",
    );
    let run = project.generate().release("old").rehearse(&["old"]).exits(1);
    assert_eq!(found(&run), ["error release-refused (install old)"]);
    run.says("no more than 63 characters").says("spec.image");
}
