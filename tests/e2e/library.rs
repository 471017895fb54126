//! crdsmith-core as an operator gets it.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::rust_crate::PROFILE;
use crate::support::{Run, Scratch, repository, shared_target_dir};

const MAIN: &str = r#"
k8s_openapi::k8s_if_ge_1_35! {
    fn main() {
        let migration = "{version: 1, steps: [{move: {from: spec.a, to: spec.b}}],
            target: {group: example.com, kind: Widget, version: v1, toVersion: v2}}";
        let converter = crdsmith_core::conversion::Converter::new([migration]).unwrap();
        let old = serde_json::json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"a": 7}});
        println!("{}", converter.convert(old, "example.com/v2").unwrap()["spec"]);
    }
}
"#;

#[test]
fn an_operator_on_another_kubernetes_release_links_a_small_library() {
    let operator = Scratch::new();
    let manifest = format!(
        "{}\n[dependencies]\ncrdsmith-core = {{ path = {:?} }}\nserde_json = \"1\"\n\
         k8s-openapi = {{ version = \"0.29\", features = [\"v1_35\"] }}\n\n[workspace]\n\n{PROFILE}",
        operator.package("operator"),
        repository("crates/core"),
    );
    operator.write("Cargo.toml", manifest).write("src/main.rs", MAIN).seed_lock_file(".");
    let cargo = |args: &[&str]| {
        let mut cargo = Command::new("cargo");
        cargo.current_dir(operator.root()).env("CARGO_TARGET_DIR", shared_target_dir());
        Run::of(cargo.args(args)).exits(0).stdout
    };
    assert_eq!(cargo(&["run"]), "{\"b\":7}\n");

    let tree = cargo(&["tree", "--package=crdsmith-core", "--edges=no-dev", "--prefix=none"]);
    let crates: BTreeSet<Vec<_>> =
        tree.lines().map(|line| line.split(' ').take(2).collect()).collect();
    assert!((10..=60).contains(&crates.len()), "{crates:?}");
    for heavy in ["cc", "clap", "k8s-openapi", "kube-core", "tokio"] {
        assert!(crates.iter().all(|one| one[0] != heavy), "crdsmith-core depends on {heavy}");
    }
}
