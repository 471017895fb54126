//! Roles and webhooks from markers, installed by helm.

use std::collections::BTreeSet;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::Example;
use crate::server::{Server, wait_until};
use crate::support::{Run, Scratch, files_under, repository};

/// What crdsmith-operator needs, spelled as markers.
const LIBRARY: [&str; 6] = [
    "groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;watch;create;patch;update",
    "groups=apiextensions.k8s.io,resources=customresourcedefinitions/status,verbs=update",
    "groups=core.k8sgpt.ai,resources=k8sgpts,verbs=get;list;update",
    "groups=operator.openstack.org,resources=openstacks,verbs=get;list;update",
    "groups=,resources=events,verbs=create",
    "groups=,resources=secrets,verbs=get;create;patch;update,namespace=system",
];

/// "verb group/resource" for all that the service account may do in `namespace`.
fn rights(server: &Server, account: &str, namespace: &str) -> BTreeSet<String> {
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview",
        "spec": {"namespace": namespace},
    });
    let mut kubectl = server.kubectl();
    kubectl.args(["create", "--validate=false", "--output=json", "--filename=-"]);
    kubectl.arg(format!("--as=system:serviceaccount:ops:{account}"));
    let status =
        Run::with_stdin(&mut kubectl, review.to_string().as_bytes()).exits(0).json()["status"]
            .take();
    let names = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap();
    let mut rights = BTreeSet::new();
    for rule in status["resourceRules"].as_array().unwrap() {
        for group in names(&rule["apiGroups"]) {
            for resource in names(&rule["resources"]) {
                rights.extend(
                    names(&rule["verbs"]).iter().map(|verb| format!("{verb} {group}/{resource}")),
                );
            }
        }
    }
    rights
}

#[test]
fn the_service_account_can_do_what_the_markers_and_the_library_need_and_no_more() {
    let (example, server) = (Example::new(), Server::start());
    let install = ["install", "one", "chart", "--namespace=ops", "--create-namespace"];
    Run::of(server.helm().current_dir(example.0.root()).args(install)).exits(0);
    let deployment =
        server.get("/apis/apps/v1/namespaces/ops/deployments/one-controller-manager").ok();
    let account = deployment["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap();

    let files = files_under(&example.0.path("controller/src"));
    let source: String = files.iter().map(|file| example.0.read(file)).collect();
    for namespace in ["ops", "default"] {
        let mut expected = rights(&server, "nobody", namespace);
        let lines = source.lines().map(str::trim);
        for marker in
            lines.filter_map(|line| line.strip_prefix("// +kubebuilder:rbac:")).chain(LIBRARY)
        {
            let value = |key: &str| marker.split(',').find_map(|it| it.strip_prefix(key));
            if value("namespace=").is_none() || namespace == "ops" {
                let [group, resource, verbs] =
                    ["groups=", "resources=", "verbs="].map(|key| value(key).unwrap());
                expected.extend(verbs.split(';').map(|verb| format!("{verb} {group}/{resource}")));
            }
        }
        assert!(expected.contains("patch operator.openstack.org/openstacks/status"));
        wait_until("the bindings are in force", || {
            rights(&server, account, namespace).len() >= expected.len()
        });
        assert_eq!(rights(&server, account, namespace), expected);
    }
}

fn workspace(markers: &str, outputs: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("Cargo.toml", scratch.package("op") + "[workspace]\n")
        .write(
            "src/main.rs",
            markers.lines().map(|line| format!("// {line}\n")).collect::<String>(),
        )
        .write("chart/Chart.yaml", "apiVersion: v2\nname: op\nversion: 0.1.0\n")
        .write("crdsmith.yaml", format!("version: 1\noutputs: {outputs}\n"));
    scratch
}

#[test]
fn names_and_namespaces_follow_the_release() {
    let markers =
        std::fs::read_to_string(repository("tests/fixtures/from_markers/markers.txt")).unwrap();
    let outputs = "
  - {rbac: chart/templates/role.yaml, roleName: '{{ .Release.Name }}', template: {}}
  - webhooks: chart/templates/webhooks.yaml
    template: {namePrefix: '{{ .Chart.Name }}-{{ .Release.Name }}-'}
    annotations: {cert-manager.io/inject-ca-from: '{{ .Release.Namespace }}/serving'}";
    let (scratch, server) = (workspace(&markers, outputs), Server::start());
    scratch.run(&["generate"]).exits(0);
    // The mutating webhook intercepts everything, so the server is only asked what it would store.
    server.create_namespace("123");
    let template = ["template", "one", "chart", "--namespace=123"];
    let rendered =
        Run::of(server.helm().current_dir(scratch.root()).args(template)).exits(0).stdout;
    let mut create = server.kubectl();
    create.args(["create", "--dry-run=server", "--filename=-", "--output=jsonpath={.kind} {.metadata.namespace}/{.metadata.name} {.metadata.annotations.*} {.webhooks[*].clientConfig.service['namespace', 'name']}|"]);
    let stored = Run::with_stdin(&mut create, rendered.as_bytes()).exits(0).stdout;
    let stored: BTreeSet<_> = stored.split_terminator('|').map(str::trim).collect();
    let expected = [
        "ClusterRole /one",
        "ClusterRole /one-viewer",
        "Role 123/one",
        "Role 123/one-a-reader",
        "Role kube-system/one",
        "MutatingWebhookConfiguration /op-one-mutating-webhook-configuration 123/serving shared hooks",
        "ValidatingWebhookConfiguration /op-one-widget-checks 123/serving 123 op-one-webhook-service",
    ];
    assert_eq!(stored, expected.into());
}

#[test]
fn every_resource_and_verb_of_the_server_is_known() {
    let server = Server::shared();
    let groups = server.get("/apis").ok()["groups"].take();
    let mut markers = String::new();
    let versions = groups.as_array().unwrap().iter().map(|group| {
        (
            group["name"].as_str().unwrap(),
            format!("/apis/{}", group["preferredVersion"]["groupVersion"].as_str().unwrap()),
        )
    });
    let is_built_in =
        |(group, _): &(&str, String)| !group.contains('.') || group.ends_with(".k8s.io");
    for (group, path) in versions.filter(is_built_in).chain([("core", "/api/v1".into())]) {
        markers += &format!("+kubebuilder:rbac:groups={group},resources=absent,verbs=get\n");
        for resource in server.get(&path).ok()["resources"].as_array().unwrap() {
            let (name, verbs) = (
                &resource["name"],
                resource["verbs"].to_string().replace('[', "{").replace(']', "}"),
            );
            markers +=
                &format!("+kubebuilder:rbac:groups={group},resources={name},verbs={verbs}\n");
        }
    }
    let findings = workspace(&markers, "[{rbac: role.yaml}]")
        .run(&["generate", "--format=json"])
        .exits(0)
        .findings();
    assert!(
        findings.iter().all(|it| it["message"].as_str().unwrap().contains("`absent`")),
        "{findings:#?}"
    );
    assert_eq!(findings.len(), markers.matches("=absent").count());
}
