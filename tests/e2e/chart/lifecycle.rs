//! What `chart check` finds without a server, each held against what helm then does.

use pretty_assertions::assert_eq;

use super::uninstallable::{case, check, findings, run};
use crate::server::{Server, binary};
use crate::support::{Run, Scratch};

fn generated(name: &str) -> Scratch {
    let scratch = case(name);
    scratch.run(&["generate"]).exits(0);
    scratch
}

#[test]
fn an_object_in_the_same_release_as_its_crd() {
    let (scratch, server) = (generated("object-before-crd"), Server::shared());
    let found = ["error object-before-crd chart/templates/widget.yaml"];
    assert_eq!(check(&scratch), found);
    run(&scratch, server.helm(), &["install", "early", "chart"])
        .exits(1)
        .says("no matches for kind");

    scratch.write("chart/charts/sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 0.1.0\n");
    scratch.copy(&scratch.path("chart/values.yaml"), "chart/charts/sub/values.yaml");
    std::fs::rename(
        scratch.path("chart/templates/crds"),
        scratch.path("chart/charts/sub/templates"),
    )
    .unwrap();
    scratch.edit("crdsmith.yaml", "chart/templates/crds", "chart/charts/sub/templates");
    assert_eq!(check(&scratch), found);

    let hook = "metadata:\n  annotations: {helm.sh/hook: post-install}";
    scratch.edit("chart/templates/widget.yaml", "metadata:", hook);
    assert_eq!(check(&scratch), [""; 0]);
    // On a busy server, the hook could come before the CRD is served.
    run(&scratch, server.helm(), &["install", "late", "chart", "--wait"]).exits(0);
}

#[test]
fn names_and_labels_that_the_server_refuses() {
    let scratch = case("metadata-invalid");
    assert_eq!(
        check(&scratch),
        ["error metadata-invalid chart/templates/service.yaml metadata.name"]
    );
    let install = ["install", "payments-staging-eu-west-1", "chart", "--skip-crds"];
    run(&scratch, Server::shared().helm(), &install).exits(1).says("no more than 63 characters");

    let labelled = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {chart: a+b}}";
    scratch.write("chart/templates/service.yaml", labelled);
    assert_eq!(findings(&scratch)[0]["rule"], "metadata-invalid");
    scratch.edit("chart/templates/service.yaml", "a+b", "a_b");
    assert_eq!(check(&scratch), [""; 0]);

    scratch.edit("chart/templates/service.yaml", "name: a,", "name: null,");
    assert_eq!(findings(&scratch)[0]["path"], "metadata.name");
    run(&scratch, Server::shared().helm(), &install).exits(1).says("name");
}

#[test]
fn what_server_side_apply_refuses() {
    let (scratch, server) = (generated("null-in-resource"), Server::shared());
    let paths = || Vec::from_iter(findings(&scratch).iter().map(|it| it["path"].clone()));
    assert_eq!(paths(), ["spec.image"]);
    run(&scratch, server.helm(), &["install", "null", "chart"]).exits(1).says("spec.image");

    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: twice}\nspec:\n  containers:\n  \
               - {name: a, image: a, env: [{name: A}, {name: A}]}\n";
    scratch.write("chart/templates/widget.yaml", pod);
    assert_eq!(paths(), ["spec.containers[0].env[1]"]);
    run(&scratch, server.helm(), &["install", "twice", "chart"]).exits(1).says("duplicate entries");
    scratch.edit("chart/templates/widget.yaml", "env: [{name: A}, {name: A}]", "envs: []");
    assert_eq!(paths(), ["spec.containers[0].envs"]);
    run(&scratch, server.helm(), &["install", "typo", "chart"]).exits(1).says("not declared");
}

#[test]
fn a_templated_crd_that_an_uninstall_or_a_move_deletes() {
    let scratch = generated("crd-moves");
    assert_eq!(check(&scratch), ["warning chart-crd-not-kept chart/templates/crd.yaml"]);
    scratch.commit_all();
    let (templated, plain) = (scratch.path("chart/templates"), scratch.path("chart/crds"));
    std::fs::rename(&templated, &plain).unwrap();
    assert_eq!(check(&scratch), ["error chart-crd-moved chart/crds/crd.yaml"]);

    scratch.commit_all();
    assert_eq!(check(&scratch), [""; 0]);
    let kept = "metadata:\n  annotations: {helm.sh/resource-policy: keep}";
    scratch.edit("chart/crds/crd.yaml", "metadata:", kept);
    std::fs::rename(&plain, &templated).unwrap();
    assert_eq!(check(&scratch), ["error chart-crd-moved chart/templates/crd.yaml"]);

    scratch.commit_all();
    std::fs::rename(&templated, &plain).unwrap();
    assert_eq!(check(&scratch), [""; 0]);
}

#[test]
fn a_role_that_lacks_a_markers_right() {
    let scratch = case("role-lacks-right");
    scratch.rust_crate(&scratch.read("src/lib.rs"));
    assert_eq!(check(&scratch), ["error chart-role-lacks-right src/lib.rs"]);
    let message = "no role that the charts render grants get, list, watch on \
                   endpointslices.discovery.k8s.io";
    assert_eq!(findings(&scratch)[0]["message"], message);
    let rule =
        "rules:\n- {apiGroups: [discovery.k8s.io], resources: ['*'], verbs: [get, list, watch]}";
    scratch.edit("chart/templates/role.yaml", "rules:", rule);
    assert_eq!(check(&scratch), [""; 0]);
}

#[test]
fn a_null_default_renders_alike_in_helm_3_and_4() {
    let scratch = case("null-default");
    let with =
        |helm: &str, command| Run::of(scratch.command().env("HELM", binary(helm)).arg(command));
    with("helm", "generate").exits(0);
    with("helm3", "check").exits(0);

    scratch.write("parent/Chart.yaml", "apiVersion: v2\nname: parent\nversion: 0.1.0\n");
    run(&scratch, crate::server::helm(), &["package", "chart", "--destination=parent/charts"])
        .exits(0);
    scratch.edit("crdsmith.yaml", "dir: chart", "dir: parent");
    with("helm3", "generate").exits(0);
    with("helm", "check").exits(0);
}

#[test]
fn built_in_objects_that_do_not_install() {
    let (scratch, server) = (case("metadata-invalid"), Server::shared());
    let file = "chart/templates/service.yaml";
    let service =
        |spec| format!("apiVersion: v1\nkind: Service\nmetadata: {{name: a}}\nspec: {spec}");
    let budget = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n";
    let workload = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  \
                    selector: {matchLabels: {app: a}}\n  template:\n    metadata: {labels: {app: b}}\n    \
                    spec: {containers: [{name: a, image: a}]}";
    let good = service("{ports: [{port: 80, targetPort: http}], selector: {app: a}}");
    let cases = [
        (budget.to_owned(), "object-version-unserved", " apiVersion", "no matches for kind"),
        (
            good.replace("Service", "Servcie"),
            "object-kind-misspelled",
            " kind",
            "no matches for kind",
        ),
        (
            good.replace("v1", "apps/v1"),
            "object-kind-misspelled",
            " apiVersion",
            "no matches for kind",
        ),
        (good.replace("80", "'80'"), "value-wrong-type", " spec.ports[0].port", "port"),
        (good.replace("app: a", "app: a+b"), "selector-invalid", " spec.selector", "a+b"),
        (workload.into(), "selector-invalid", " spec.selector.matchLabels.app", "does not match"),
        (format!("{good}\n---\n{good}"), "object-rendered-twice", "", "already exists"),
    ];
    for (index, (text, rule, path, refusal)) in cases.into_iter().enumerate() {
        assert_eq!(check(scratch.write(file, text)), [format!("error {rule} {file}{path}")]);
        let mut helm = std::process::Command::new(binary("helm3"));
        helm.env("KUBECONFIG", server.kubeconfig()).arg(format!("--namespace=built-in-{index}"));
        let install = ["install", "a", "chart", "--skip-crds", "--create-namespace"];
        run(&scratch, helm, &install).exits(1).says(refusal);
    }

    let elsewhere = good.replace("name: a", "name: a, namespace: other");
    assert_eq!(check(scratch.write(file, format!("{good}\n---\n{elsewhere}"))), [""; 0]);
    for (api_version, kind) in
        [("serving.knative.dev/v1", "Service"), ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler")]
    {
        let custom = format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}\n");
        assert_eq!(check(scratch.write(file, custom)), [""; 0]);
    }
    let asking = r#"policy/v1{{ if not (.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget") }}beta1{{ end }}"#;
    scratch.write(file, budget.replace("policy/v1beta1", asking));
    assert_eq!(check(&scratch), [format!("warning object-version-unserved {file} apiVersion")]);
}
