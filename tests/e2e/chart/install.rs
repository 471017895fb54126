//! What helm really stores.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::Example;
use crate::server::{Server, helm};
use crate::support::{Run, Scratch, repository};

#[test]
fn install_and_upgrade_store_the_tolerations() {
    let (example, server) = (Example::new(), Server::start());
    let release = |verb: &str, values: &[&str]| {
        Run::of(
            server
                .helm()
                .current_dir(example.0.root())
                .args([verb, "example", "chart"])
                .args(values),
        )
        .exits(0);
    };
    let stored = |collection: &str, name: &str, pointer: &str| {
        let (group, plural) = collection.rsplit_once('/').unwrap();
        let object = server.get(&format!("/apis/{group}/namespaces/default/{plural}/{name}")).ok();
        object.pointer(pointer).cloned().unwrap_or_default()
    };
    let pod = "/spec/template/spec/tolerations";
    let gke = json!({"key": "components.gke.io/gke-managed-components", "operator": "Exists"});
    let k8sgpt = || stored("core.k8sgpt.ai/v1alpha1/k8sgpts", "example", "/spec/tolerations");

    release("install", &["--values", "deploy/values.yaml"]);
    let control_plane =
        json!({"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"});
    assert_eq!(
        stored("apps/v1/deployments", "example-controller-manager", pod),
        json!([gke, control_plane])
    );
    let unreachable = json!({"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 600});
    let gpu = json!({"key": "nvidia.com/gpu", "operator": "Exists"});
    assert_eq!(stored("apps/v1/daemonsets", "example-agent", pod), json!([gke, gpu, unreachable]));
    assert_eq!(k8sgpt(), json!([{"key": "dedicated", "value": "analysis"}]));

    release(
        "upgrade",
        &[
            "--set-json",
            &format!("k8sgpt.tolerations=[{unreachable}]"),
            "--set-json",
            &format!("controllerManager.tolerations=[{gpu}]"),
        ],
    );
    assert_eq!(stored("apps/v1/deployments", "example-controller-manager", pod), json!([gke, gpu]));
    assert_eq!(k8sgpt(), json!([unreachable]));
}

#[test]
fn templated_crds_render_unchanged_and_are_upgraded_and_kept() {
    let (scratch, server) = (Scratch::new(), Server::shared());
    let source =
        std::fs::read_to_string(repository("tests/fixtures/generate/source.yaml")).unwrap();
    scratch.write("in.yaml", source.replace("example.com", "templated.example.com"));
    scratch
        .write("chart/Chart.yaml", "apiVersion: v2\nname: crds\nversion: 0.1.0\n")
        .write("chart/values.yaml", "crds: {install: true}\n");
    let outputs = "  - {dir: chart/templates, template: {installIf: crds.install}}\n  - {file: plain.yaml, annotations: {helm.sh/resource-policy: keep}}\n";
    scratch.write(
        "crdsmith.yaml",
        format!("version: 1\nsources: [{{files: in.yaml}}]\noutputs:\n{outputs}"),
    );
    scratch.run(&["generate"]).exits(0);

    let template = |args: &[&str]| {
        Run::of(helm().current_dir(scratch.root()).args(["template", "chart"]).args(args))
            .exits(0)
            .stdout
    };
    let document = |text: String| text[text.find("apiVersion").unwrap()..].trim_end().to_owned();
    assert_eq!(document(template(&[])), document(scratch.read("plain.yaml")));
    assert!(!template(&["--set", "crds.install=false"]).contains("kind:"));

    let release =
        |args: &[&str]| Run::of(server.helm().current_dir(scratch.root()).args(args)).exits(0);
    let description = || -> Value {
        let crd = server.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.templated.example.com").ok();
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"].clone()
    };
    release(&["install", "templated", "chart"]);
    scratch.edit("in.yaml", "A <b>widget</b>.", "Now {{ .braced }}.").run(&["generate"]).exits(0);
    release(&["upgrade", "templated", "chart"]);
    assert_eq!(description(), "Now {{ .braced }}.");
    release(&["uninstall", "templated"]);
    assert_eq!(description(), "Now {{ .braced }}.");
}
