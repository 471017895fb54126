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
