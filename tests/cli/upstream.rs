//! Other releases of Kubernetes and of the crates, and other systems.

use std::process::Command;

use crdsmith_core::kube_version::KubeVersion;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Run, Scratch, files_under, repository};

const WIDGET: &str = r#"
#[derive(Clone, Debug, kube::CustomResource, schemars::JsonSchema, serde::Deserialize, serde::Serialize)]
#[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
pub struct WidgetSpec {
    pub pod: k8s_openapi::api::core::v1::PodSpec,
    pub state: k8s_openapi::api::core::v1::PodStatus,
}
"#;

/// The list type and keys at each of these paths under `spec`.
fn list_types(lib: &str, feature: &str, paths: &[&str]) -> Value {
    let scratch = Scratch::new();
    scratch.rust_crate(lib).rust_config(&["Widget"]).edit("Cargo.toml", "v1_34", feature);
    scratch.run(&["generate", "--read=source"]).exits(0);
    let crd: Value =
        serde_yaml::from_str(&scratch.read("generated/example.com_widgets.yaml")).unwrap();
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let at = |path: &&str| {
        let list = path
            .split('.')
            .fold(spec, |node, key| &node.get("items").unwrap_or(node)["properties"][key]);
        json!([list["x-kubernetes-list-type"], list["x-kubernetes-list-map-keys"]])
    };
    paths.iter().map(at).collect()
}

#[test]
fn lists_have_the_types_of_their_kubernetes_release() {
    let claims = "state.nodeAllocatableResourceClaimStatuses";
    let newest = [
        "pod.evictionResponders",
        "pod.containers.volumeMounts.bindMountOptions",
        "state.volumeHealth",
        claims,
    ];
    assert_eq!(
        list_types(WIDGET, "v1_37", &newest),
        json!([
            ["map", ["name"]],
            ["set", null],
            ["map", ["name"]],
            ["map", ["resourceClaimName"]],
        ])
    );
    assert_eq!(list_types(WIDGET, "v1_36", &[claims]), json!([["atomic", null]]));
    let claim = WIDGET.replace("core::v1::PodStatus", "resource::v1beta1::ResourceClaimStatus");
    assert_eq!(
        list_types(&claim, "v1_33", &["state.devices"]),
        json!([["map", ["driver", "device", "pool"]]])
    );
}

#[test]
fn a_checkout_with_windows_line_endings_has_the_same_bytes() {
    let (source, clone) = (Scratch::new(), Scratch::new());
    for path in [".gitattributes", "crates/rust/src/kubernetes", "generated", "fuzz/cases"] {
        source.copy(&repository(path), path);
    }
    let files = source.snapshot();
    source.commit_all();
    let mut git = Command::new("git");
    git.args(["-c", "core.autocrlf=true", "clone"]).arg(source.root()).arg(clone.root());
    Run::of(&mut git).exits(0);
    for (file, bytes) in files {
        assert!(std::fs::read(clone.path(&file)).unwrap() == bytes, "{}", file.display());
    }
}

#[test]
#[ignore = "downloads and compiles the newest releases; `make newest` runs it"]
fn the_newest_kube_schemars_and_k8s_openapi_are_known() {
    let scratch = Scratch::new();
    let manifest = format!("{}[workspace]\n", scratch.package("demo"));
    scratch.write("Cargo.toml", manifest).write("src/lib.rs", WIDGET).rust_config(&["Widget"]);
    for arguments in [
        "kube --no-default-features --features=derive",
        "k8s-openapi --features=latest,schemars",
        "serde --features=derive",
        "schemars serde_json",
    ] {
        let mut cargo = Command::new("cargo");
        Run::of(cargo.current_dir(scratch.root()).arg("add").args(arguments.split(' '))).exits(0);
    }
    let metadata = cargo_metadata::MetadataCommand::new().current_dir(scratch.root()).exec();
    let packages = metadata.unwrap().packages;
    let openapi = packages.iter().find(|package| package.name == "k8s-openapi").unwrap();
    let latest: KubeVersion = openapi.features["latest"][0].replace('_', ".").parse().unwrap();
    assert!(latest <= KubeVersion::NEWEST_KNOWN, "CONTRIBUTING.md says how to add {latest}");

    scratch.run(&["generate", "--read=source"]).exits(0);
    assert_eq!(files_under(&scratch.path("generated")).len(), 1);
    scratch.run(&["check", "--read=build"]).exits(0);
}
