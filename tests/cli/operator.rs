//! What `generate` writes for an operator that links crdsmith-operator.

use pretty_assertions::assert_eq;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::widget::WIDGET;

const SERVICE: &str = "{service: service.yaml, selector: {app: widgets}}";

/// A workspace of the packages `op` and `agent`. Only the agent has a marker.
fn project(operator: &str, outputs: &str) -> Scratch {
    let scratch = Scratch::new();
    let config = format!(
        "version: 1\nsources: [{{files: in.yaml}}]\noutputs: [{outputs}]\noperator: {operator}\n"
    );
    scratch
        .write("Cargo.toml", scratch.package("op") + "[workspace]\nmembers = [\"agent\"]\n")
        .write("src/lib.rs", "")
        .write("agent/Cargo.toml", scratch.package("agent"))
        .write("agent/src/lib.rs", "// +kubebuilder:rbac:groups=core,resources=pods,verbs=get")
        .write("in.yaml", WIDGET)
        .write("crdsmith.yaml", config);
    scratch
}

fn objects(scratch: &Scratch, file: &str) -> Vec<Value> {
    let text = scratch.read(file);
    serde_yaml::Deserializer::from_str(&text).map(|it| Value::deserialize(it).unwrap()).collect()
}

#[test]
fn only_the_operator_s_role_gets_its_rights_and_names_limit_them() {
    let outputs = "{rbac: op.yaml, packages: [op]}, {rbac: agent.yaml, packages: [agent]}";
    let scratch = project("{name: w, namespace: ops, package: op}", outputs);
    scratch.run(&["generate"]).exits(0);
    let [cluster_role, role] = objects(&scratch, "op.yaml").try_into().unwrap();
    let (group, names) = (["apiextensions.k8s.io"], ["widgets.example.com"]);
    let rules = json!([
        {"apiGroups": [""], "resources": ["events"], "verbs": ["create"]},
        {"apiGroups": group, "resources": ["customresourcedefinitions"], "resourceNames": names,
         "verbs": ["create", "get", "patch", "update", "watch"]},
        {"apiGroups": group, "resources": ["customresourcedefinitions/status"], "resourceNames": names,
         "verbs": ["update"]},
        {"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["get", "list", "update"]},
    ]);
    assert_eq!(cluster_role["rules"], rules);
    let secret = json!([{
        "apiGroups": [""], "resources": ["secrets"], "resourceNames": ["w-conversion"],
        "verbs": ["create", "get", "patch", "update"],
    }]);
    assert_eq!((&role["metadata"]["namespace"], &role["rules"]), (&json!("ops"), &secret));
    let [agent] = objects(&scratch, "agent.yaml").try_into().unwrap();
    assert_eq!(
        agent["rules"],
        json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}])
    );
}

#[test]
fn joined_versions_lead_to_the_service() {
    let in_chart = "{file: templates/crds.yaml, template: {releaseNamespace: ops}}";
    let scratch = project(
        "{name: w, namespace: ops}",
        &format!("{{file: crds.yaml}}, {in_chart}, {SERVICE}"),
    );
    let conversion = || {
        scratch.run(&["generate"]).exits(0);
        objects(&scratch, "crds.yaml")[0]["spec"]["conversion"].clone()
    };
    let v1 = &WIDGET[WIDGET.find("  - name: v1").unwrap()..];
    let v2 = v1.replace("v1", "v2").replace("storage: true", "storage: false");
    scratch.write("in.yaml", format!("{WIDGET}{v2}"));
    assert_eq!(conversion(), Value::Null);

    let target = "{group: example.com, kind: Widget, version: v1, toVersion: v2}";
    scratch.write("m.yaml", format!("version: 1\ntarget: {target}\nsteps: []\n"));
    scratch.edit("crdsmith.yaml", "outputs", "migrations: [{file: m.yaml}]\noutputs");
    assert_eq!(
        conversion()["webhook"]["clientConfig"]["service"],
        json!({"name": "w-conversion", "namespace": "ops", "path": "/convert", "port": 443})
    );
    let [service] = objects(&scratch, "service.yaml").try_into().unwrap();
    assert_eq!(service["metadata"], json!({"name": "w-conversion", "namespace": "ops"}));
    let ports = json!([{"name": "https", "port": 443, "targetPort": 9443}]);
    assert_eq!(
        service["spec"],
        json!({"selector": {"app": "widgets"}, "ports": ports, "publishNotReadyAddresses": true})
    );
    let in_release = "name: w-conversion\n          namespace: \"{{ .Release.Namespace }}\"";
    assert!(scratch.read("templates/crds.yaml").contains(in_release));

    scratch.edit("crdsmith.yaml", "in.yaml", "in.yaml, conversion: {Widget: {strategy: None}}");
    assert_eq!(conversion(), json!({"strategy": "None"}));
}

#[test]
fn mistakes_name_the_key_and_the_next_step() {
    let two_roles = "{rbac: a.yaml, packages: [agent]}, {rbac: b.yaml}";
    for (operator, outputs, path, words) in [
        ("{name: My.App}", SERVICE, "operator.name", "`My.App-conversion`"),
        ("{name: w, namespace: Ops}", SERVICE, "operator.namespace", "only a-z"),
        ("{name: w}", two_roles, "operator.name", "in `package`"),
        ("{name: w, package: op}", "{rbac: a, packages: [agent]}", "operator.package", "no `rbac`"),
        ("null", SERVICE, "outputs[0].service", "add `operator"),
        ("{name: w}", "{service: s.yaml}", "outputs[0].service", "`selector:"),
        ("{name: w}", "{service: s, selector: {a: '{{ .b }}'}}", "outputs[0].selector", "{{ .b }}"),
        ("{name: w}", "{dir: out, targetPort: 1}", "outputs[0].targetPort", "a `service` output"),
    ] {
        let run = project(operator, outputs).run(&["generate", "--format=json"]);
        assert_eq!(run.exits(2).says(words).findings()[0]["path"], path);
    }
    let scratch = project("{name: w}", SERVICE);
    scratch.write("service.yaml", "apiVersion: apps/v1\nkind: Deployment\n");
    scratch.run(&["generate"]).exits(2).says("the file holds a Deployment");
}
