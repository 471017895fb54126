//! `migrate files` on Helm values, with the real helm as the renderer.

use std::process::Command;

use pretty_assertions::assert_eq;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::server::binary;
use crate::support::{Run, Scratch, repository};

fn fixture(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/migrate/values").join(name), ".");
    scratch
}

fn write(scratch: &Scratch, args: &[&str]) -> Run {
    let mut command = scratch.command();
    command.env("HELM", binary("helm")).args(["migrate", "files", "-m", "m.yaml", "--write"]);
    Run::of(command.args(args))
}

/// The `data` of each object that the chart renders.
fn rendered(scratch: &Scratch, args: &[&str]) -> Value {
    let mut helm = Command::new(binary("helm"));
    let run = Run::of(helm.current_dir(scratch.root()).args(["template", "c"]).args(args)).exits(0);
    let documents = serde_yaml::Deserializer::from_str(&run.stdout);
    documents.map(|document| Value::deserialize(document).unwrap()["data"].take()).collect()
}

/// The chart of `readers`, once its templates read the new path.
fn follow(scratch: &Scratch) {
    scratch.edit("c/templates/_helpers.tpl", ".pod", "").edit("c/templates/c.yaml", "\"pod\" ", "");
}

#[test]
fn a_default_does_not_override_the_charts_value() {
    let scratch = fixture("defaults");
    write(&scratch, &["c"]).exits(0).says("1 chart rendered and checked");
    assert_eq!(
        rendered(&scratch, &["-f", "c/values-prod.yaml"]),
        json!([{"mode": "strict", "keys": "[base added]", "replicas": "3"}])
    );
}

#[test]
fn what_reads_or_overrides_a_value_is_reported_or_migrated() {
    let (scratch, all) = (fixture("readers"), ["c", "flux.yaml", "argo.yaml"]);
    write(&scratch, &all)
        .exits(1)
        .says("_helpers.tpl:1")
        .says("templates/c.yaml:6")
        .says("argo.yaml:7");
    follow(&scratch);
    write(scratch.edit("argo.yaml", "pod.replicas", "replicas"), &all).exits(0);
    assert_eq!(rendered(&scratch, &[]), json!([{"sub": "9"}, {"helper": "3", "index": "3"}]));
    assert!(scratch.read("flux.yaml").ends_with("  values:\n    replicas: 3\n"));
    assert!(
        scratch
            .read("argo.yaml")
            .ends_with("{replicas: 3}\n      values: |\n        replicas: 3\n")
    );
}

#[test]
fn rendering_finds_a_reader_that_no_line_shows() {
    let scratch = fixture("readers");
    follow(&scratch);
    let hidden =
        "  random: {{ randAlpha 9 }}\n  dug: {{ dig \"pod\" \"replicas\" 1 .Values.AsMap }}\n";
    scratch.write("c/templates/c.yaml", scratch.read("c/templates/c.yaml") + hidden);
    let before = scratch.snapshot();
    write(&scratch, &["c"])
        .exits(1)
        .says("[values-differ]")
        .says("1 at data.dug, where it should have 3");
    assert_eq!(scratch.snapshot(), before);
    write(scratch.edit("c/templates/c.yaml", "dig \"pod\"", "dig"), &["c"]).exits(0);
}

#[test]
fn edited_templates_have_to_render_as_the_committed_ones() {
    let scratch = fixture("readers");
    scratch.write("c/charts/sub/templates/c.yaml", "").commit_all();
    follow(&scratch);
    write(scratch.edit("c/templates/c.yaml", "replicas", "replica"), &["c"])
        .exits(1)
        .says("data.index");
    write(scratch.edit("c/templates/c.yaml", "replica", "replicas"), &["c"]).exits(0);
}

#[test]
fn an_override_is_part_of_the_proof_and_may_follow_later() {
    let scratch = fixture("readers");
    follow(&scratch);
    scratch.write("c/values-prod.yaml", "pod:\n  replicas: 7\n");
    write(&scratch, &["c/values.yaml"]).exits(1).says("[values-differ]").says("values-prod.yaml");
    write(&scratch, &["--exclude=values-prod.yaml", "c"]).exits(0);
    write(&scratch, &["c/values-prod.yaml"]).exits(0);
    assert_eq!(rendered(&scratch, &["-f", "c/values-prod.yaml"])[1]["index"], "7");
}

#[test]
fn a_chart_that_does_not_render_is_not_proven() {
    let scratch = fixture("defaults");
    scratch.write("c/templates/d.yaml", "{{ required \"name it\" .Values.name }}");
    write(&scratch, &["c"]).exits(1).says("[values-unproven]").says("name it");
    write(&scratch, &["--rule=values-unproven=warning", "c"]).exits(0);
}
