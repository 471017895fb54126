//! Charts, as far as they need no helm.

use crate::support::widget::WIDGET;
use crate::support::{Run, Scratch};

fn without_helm(scratch: &Scratch, args: &[&str]) -> Run {
    Run::of(scratch.command().env("HELM", scratch.path("no-helm")).args(args))
}

#[test]
fn only_rendering_needs_helm() {
    let scratch = Scratch::new();
    let config = "version: 1\nsources: [{files: in.yaml}]\noutputs: [{dir: chart/crds}]\n";
    scratch.write("in.yaml", WIDGET).write("crdsmith.yaml", config);
    without_helm(&scratch, &["generate"]).exits(0);
    without_helm(&scratch, &["chart", "check"]).exits(2).says("has no `charts`");

    scratch.write("crdsmith.yaml", format!("{config}charts: [{{dir: chart}}]\n"));
    without_helm(&scratch, &["chart", "check"]).exits(2).says("chart has no Chart.yaml");
    scratch.write("chart/Chart.yaml", "apiVersion: v2\nname: a\nversion: 0.1.0\n");
    without_helm(&scratch, &["check"]).exits(0);
    without_helm(&scratch, &["chart", "check"]).exits(2).says("needs helm").says("install it");
}

#[test]
fn no_output_replaces_or_feeds_the_chart() {
    let scratch = Scratch::new();
    scratch.write("in.yaml", WIDGET).write("chart/Chart.yaml", "name: a\n");
    for (outputs, rendered, words) in [
        ("{file: chart/values.yaml}", "", "into a source"),
        ("{dir: out}", "{file: chart/templates/all.yaml}", "rendered into itself"),
    ] {
        let charts = format!("charts: [{{dir: chart, rendered: [{rendered}]}}]");
        let sources = "version: 1\nsources: [{files: in.yaml}]";
        scratch.write("crdsmith.yaml", format!("{sources}\noutputs: [{outputs}]\n{charts}\n"));
        let before = scratch.snapshot();
        without_helm(&scratch, &["generate"]).exits(2).says(words);
        assert_eq!(scratch.snapshot(), before);
    }
    scratch.write("crdsmith.yaml", "version: 1\ncharts: [{dir: chart}]\n");
    without_helm(&scratch, &["generate", "--stdout"]).exits(0).says("has no `sources`");
}
