//! crdsmith-core and crdsmith-operator as an operator gets them.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::json;

use crate::server::{CRDS, Server};
use crate::support::rust_crate::PROFILE;
use crate::support::{Run, Scratch, repository, shared_target_dir};

const MAIN: &str = r#"
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = kube::Client::try_default().await?;
    let operator = || crdsmith_operator::operator!(client, "widgets").crds([include_str!("crd.json")]);
    println!("{}", operator().check().await.unwrap_err());
    operator().start().await?.stop().await;
    println!("{:?}", operator().check().await?);
    Ok(())
}
"#;

/// Builds an operator on these releases, and has it install its CRD.
fn run_operator(kube: &str, k8s_openapi: &str, kubernetes: &str) -> Scratch {
    let (operator, server) = (Scratch::new(), Server::shared());
    let manifest = format!(
        r#"{}
[dependencies]
crdsmith-operator = {{ path = {:?} }}
k8s-openapi = {{ version = "{k8s_openapi}", features = ["{kubernetes}"] }}
kube = "{kube}"
tokio = {{ version = "1", features = ["macros", "rt"] }}

[workspace]

{PROFILE}"#,
        operator.package(&format!("operator-on-kube-{kube}")),
        repository("crates/operator"),
    );
    let group = format!("kube{kube}.library.example.com");
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group, "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    operator.write("Cargo.toml", manifest).write("src/main.rs", MAIN).seed_lock_file(".");
    operator.write("src/crd.json", crd.to_string());
    let run = Run::of(cargo(&operator).arg("run").env("KUBECONFIG", server.kubeconfig())).exits(0);
    let missing =
        format!("the CRD widgets.{group} is not installed; apply the CRDs of this release");
    assert_eq!(run.stdout, format!("{missing}\n[]\n"));
    server.get(&format!("{CRDS}/widgets.{group}")).ok();
    operator
}

fn cargo(operator: &Scratch) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.current_dir(operator.root()).env("CARGO_TARGET_DIR", shared_target_dir());
    cargo
}

/// The names of the crates that a package is built from.
fn dependencies(operator: &Scratch, package: &str) -> BTreeSet<String> {
    let arguments = ["tree", "--package", package, "--edges=no-dev", "--prefix=none"];
    let tree = Run::of(cargo(operator).args(arguments)).exits(0).stdout;
    tree.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect()
}

#[test]
fn an_operator_on_kube_2_keeps_its_crd_up() {
    run_operator("2", "0.26", "v1_30");
}

#[test]
fn an_operator_on_the_newest_kube_and_another_kubernetes_release_links_small_libraries() {
    let operator = run_operator("5", "0.29", "v1_35");
    let core = dependencies(&operator, "crdsmith-core");
    assert!((10..=60).contains(&core.len()), "{core:?}");
    assert!(!core.contains("cc") && !core.contains("tokio"), "{core:?}");
    let library = dependencies(&operator, "crdsmith-operator");
    assert!(library.is_superset(&core), "{library:?}");
    for heavy in ["clap", "k8s-openapi", "kube-core"] {
        assert!(!library.contains(heavy), "crdsmith-operator depends on {heavy}");
    }
}
