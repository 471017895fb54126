//! Charts that render, and then do not install as their users expect.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::server::{Server, binary, helm};
use crate::support::widget::renamed;
use crate::support::{Run, Scratch, repository};

const DEPLOYMENT: &str = "chart/templates/deploy.yaml";

pub fn case(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository(&format!("tests/fixtures/faults/chart/{name}")), ".");
    scratch
}

pub fn findings(scratch: &Scratch) -> Vec<Value> {
    let mut command = scratch.command();
    Run::of(command.env("HELM", binary("helm")).args(["chart", "check", "--format=json"]))
        .findings()
}

/// "level rule file path" of each finding.
pub fn check(scratch: &Scratch) -> Vec<String> {
    let line = |finding: &Value| {
        ["level", "rule", "file", "path"]
            .iter()
            .filter_map(|key| finding[key].as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    findings(scratch).iter().map(line).collect()
}

pub fn run(scratch: &Scratch, mut helm: Command, args: &[&str]) -> Run {
    Run::of(helm.current_dir(scratch.root()).args(args))
}

#[test]
fn a_key_rendered_twice() {
    let scratch = case("duplicate-key");
    assert_eq!(check(&scratch), [format!("error key-rendered-twice {DEPLOYMENT}")]);
    scratch.edit(DEPLOYMENT, "}}\n      tolerations:", "}}");
    assert_eq!(check(&scratch), [""; 0]);
    scratch.edit(DEPLOYMENT, "{name: op}", "{name: op, name: op}");
    assert_eq!(check(&scratch), [format!("error key-rendered-twice {DEPLOYMENT}")]);
}

#[test]
fn a_string_left_unquoted() {
    let scratch = case("unquoted-value");
    let unquoted = |field| format!("error value-unquoted {DEPLOYMENT} spec.template.{field}");
    assert_eq!(check(&scratch), [unquoted("spec.tolerations[0].value")]);
    scratch.edit(DEPLOYMENT, "{{ .value }}", "{{ quote .value }}");
    assert_eq!(check(&scratch), [""; 0]);
    scratch.edit(
        DEPLOYMENT,
        "{labels: {app: op}}",
        "{labels: {app: op, version: {{ quote 1.5 | trimAll `\"` }} }}",
    );
    assert_eq!(check(&scratch), [unquoted("metadata.labels.version")]);
    run(&scratch, Server::shared().helm(), &["install", "unquoted", "chart"])
        .exits(1)
        .says("version");
}

#[test]
fn a_crd_that_the_chart_lacks() {
    let scratch = case("lacks-a-crd");
    assert_eq!(check(&scratch), ["error chart-crd-missing chart"]);
    assert_eq!(findings(&scratch)[0]["crd"], "gadgets.example.com");

    scratch.copy(&scratch.path("chart/Chart.yaml"), "extra/Chart.yaml");
    scratch.copy(&scratch.path("crds/gadget.yaml"), "extra/crds/gadget.yaml");
    scratch.edit("crdsmith.yaml", "{dir: chart}", "{dir: chart}, {dir: extra}");
    assert_eq!(check(&scratch), [""; 0]);

    std::fs::remove_file(scratch.path("chart/templates/widget.yaml")).unwrap();
    scratch.edit("crdsmith.yaml", ", {dir: extra}", "");
    assert_eq!(check(&scratch), ["warning chart-crd-missing chart"]);

    // CRDs that are off by default are still the chart's.
    let output = "outputs: [{dir: chart/templates, template: {installIf: crds}}]\ncharts";
    scratch.edit("crdsmith.yaml", "charts", output).write("chart/values.yaml", "crds: false");
    assert_eq!(check(&scratch), ["error chart-crd-missing chart"; 2]);
    scratch.run(&["generate"]).exits(0);
    assert_eq!(check(&scratch), [""; 0]);

    // Only the chart's author knows a switch that is written by hand.
    scratch.edit("crdsmith.yaml", "{installIf: crds}", "{}");
    assert_eq!(check(&scratch), ["warning chart-crd-missing chart"; 2]);
}

#[test]
fn a_stale_crd_is_blamed_on_the_file_that_holds_it() {
    let scratch = case("lacks-a-crd");
    let stale = scratch.read("crds/gadget.yaml").replace("  a:", "  b:");
    let including = "{{- range $path, $_ := .Files.Glob \"files/*\" }}\n---\n{{ $.Files.Get $path }}\n{{- end }}";
    scratch.write("chart/files/gadget.yaml", &stale).write("chart/templates/crds.yaml", including);
    let blamed = || {
        Vec::from_iter(
            findings(&scratch).iter().map(|it| [&it["rule"], &it["file"]].map(Value::clone)),
        )
    };
    assert_eq!(blamed(), [["chart-crd-stale", "chart/files/gadget.yaml"]]);

    std::fs::remove_dir_all(scratch.path("chart/files")).unwrap();
    scratch
        .write("sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 0.1.0\n")
        .write("sub/crds/g.yaml", stale);
    run(&scratch, helm(), &["package", "sub", "--destination=chart/charts"]).exits(0);
    assert_eq!(blamed(), [["chart-crd-stale", "chart/charts/sub-0.1.0.tgz"]]);
}

#[test]
fn a_conversion_service_follows_the_release() {
    let scratch = case("conversion-namespace");
    scratch
        .write("chart/Chart.yaml", "apiVersion: v2\nname: op\nversion: 0.1.0\n")
        .write("chart/values.yaml", "crds: {install: true}")
        .edit("crdsmith.yaml", "outputs:", "charts: [{dir: chart}]\noutputs:");
    let service = || {
        scratch.run(&["generate"]).exits(0);
        assert_eq!(check(&scratch), [""; 0]);
        let rendered =
            run(&scratch, helm(), &["template", "one", "chart", "--namespace=ops"]).exits(0);
        let crd: Value = serde_yaml::from_str(&rendered.stdout).unwrap();
        let service = &crd["spec"]["conversion"]["webhook"]["clientConfig"]["service"];
        [&service["namespace"], &service["name"]].map(Value::clone)
    };
    assert_eq!(service(), ["ops", "hook"]);
    scratch.edit("crdsmith.yaml", "{{ .Release.Namespace }}", "system");
    assert_eq!(service(), ["system", "hook"]);
    scratch.edit("crdsmith.yaml", "crds.install", "crds.install, releaseNamespace: system");
    assert_eq!(service(), ["ops", "one-hook"]);
}

#[test]
fn a_values_schema_that_fails_as_a_subchart() {
    let scratch = case("values-global-strict");
    let strict = "#[derive(serde::Deserialize, schemars::JsonSchema, Default)]\n#[serde(deny_unknown_fields, default)]";
    let global = format!("{strict}\npub struct Global {{ pub registry: String }}\n");
    scratch.rust_crate(&format!(
        "{global}{strict}\npub struct Values {{ pub global: Global, pub replicas: u32 }}"
    ));
    let template = |value| run(&scratch, helm(), &["template", "parent", "--set", value]);
    let closed =
        |key| format!("error values-schema-closed parent/charts/op/values.schema.json {key}");
    scratch.run(&["generate"]).exits(0);
    assert_eq!(check(&scratch), [closed("global"), closed("enabled")]);
    template("global.region=x").exits(1).says("region");
    template("op.enabled=true").exits(1).says("enabled");

    scratch.edit("src/lib.rs", "deny_unknown_fields, ", "").edit(
        "src/lib.rs",
        "pub replicas",
        "pub enabled: bool, pub replicas",
    );
    scratch.run(&["generate"]).exits(0);
    assert_eq!(check(&scratch), [""; 0]);
    template("global.region=x,op.enabled=true").exits(0);
}

#[test]
fn a_release_too_large_for_helms_secret() {
    let (scratch, server) = (Scratch::new(), Server::shared());
    let config = "version: 1\nsources: [{files: in}]\ncharts: [{dir: chart}]\n\
                  outputs: [{dir: chart/templates, template: {keep: false}}]\n";
    scratch
        .write("crdsmith.yaml", config)
        .write("chart/Chart.yaml", "apiVersion: v2\nname: big\nversion: 0.1.0\n");
    let estimate = |words: usize| {
        let mut random = fastrand::Rng::with_seed(1);
        let text: String = (0..words).map(|_| format!("{:x} ", random.u32(..))).collect();
        scratch
            .write("in/big.yaml", renamed("Big", "large.example.com").replace("How large.", &text));
        scratch.run(&["generate"]).exits(0);
        findings(&scratch).pop()
    };
    assert_eq!(estimate(1000), None);
    let over = estimate(90_000).unwrap();
    assert!(over["rule"] == "release-too-large" && over["level"] == "error", "{over}");
    run(&scratch, server.helm(), &["install", "big", "chart"]).exits(1).says("Too long");

    let near = estimate(90_000 * 1_020_000 / over["bytes"].as_u64().unwrap() as usize).unwrap();
    assert_eq!(near["level"], "warning");
    run(&scratch, server.helm(), &["install", "big", "chart"]).exits(0);
    let secret = server.get("/api/v1/namespaces/default/secrets/sh.helm.release.v1.big.v1").ok();
    let stored = BASE64_STANDARD.decode(secret["data"]["release"].as_str().unwrap()).unwrap().len();
    assert!(near["bytes"].as_u64().unwrap().abs_diff(stored as u64) < 30_000, "{near}, {stored}");
}

#[test]
fn helm_3_and_4_render_the_same_bytes() {
    let scratch = case("unquoted-value");
    let hook =
        "kind: Pod\nmetadata:\n  name: a  \n  annotations: {helm.sh/hook: pre-install} \t\n \n";
    scratch
        .write(
            "chart/templates/a.yaml",
            "\n \nkind: Service \n\n---\nkind: Service\nmetadata: {name: a}  ",
        )
        .write("chart/templates/blank.yaml", "  \n")
        .write("chart/templates/hook.yaml", hook)
        .write("crdsmith.yaml", "version: 1\ncharts: [{dir: chart, rendered: [{file: out.yaml}]}]");
    Run::of(scratch.command().env("HELM", binary("helm")).arg("generate")).exits(0);
    Run::of(scratch.command().env("HELM", binary("helm3")).arg("check")).exits(0);
}
