//! Operators whose CRDs do not come from a public type of a library with schemars 1.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::cache::started_cargo;
use super::{WIDGET, crd, generated_fields, root_schema, widget_project};
use crate::support::rust_crate::PROFILE;
use crate::support::{Run, Scratch, widget};

fn configure(scratch: &Scratch, source: &str) {
    let config = format!("version: 1\nsources:\n  - {source}\noutputs:\n  - dir: generated\n");
    scratch.write("crdsmith.yaml", config);
}

#[test]
fn takes_what_functions_return() {
    let functions = r#"
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
pub fn shipped() -> serde_json::Value {
    let mut crd = serde_json::json!(Widget::crd());
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        ["x-kubernetes-validations"] = serde_json::json!([{"rule": "self == oldSelf"}]);
    crd
}
pub fn others() -> Result<Vec<CustomResourceDefinition>, std::fmt::Error> {
    Ok(vec![Gadget::crd(), Gizmo::crd()])
}"#;
    let kinds = ["Widget", "Gadget", "Gizmo"].map(|kind| WIDGET.replace("Widget", kind));
    let scratch = Scratch::new();
    scratch.rust_crate(&(kinds.concat() + functions));
    configure(&scratch, "{package: demo, functions: [shipped, others]}");
    assert_eq!(scratch.run(&["generate", "--format=json"]).exits(0).rules(), [""; 0]);
    let widgets = crd(&scratch, "widgets");
    let spec = &root_schema(&widgets)["properties"]["spec"];
    assert_eq!(spec["x-kubernetes-validations"], json!([{"rule": "self == oldSelf"}]));
    assert_eq!(root_schema(&crd(&scratch, "gizmos"))["title"], "Gizmo");
    assert!(!started_cargo(&scratch.run(&["check"]).exits(0)));

    scratch.edit("src/lib.rs", "self == oldSelf", "self.absent");
    scratch.run(&["check"]).exits(1).says("absent");
}

#[test]
fn reads_the_private_types_of_a_binary() {
    let main = "//! An operator.\n#![forbid(unsafe_code)]\n#![deny(warnings)]\n\
                const _: &str = include_str!(\"../README.md\");\nmod api;\nfn main() { panic!() }\n";
    let scratch = Scratch::new();
    scratch
        .rust_crate("")
        .build_config(&["api::v1::Widget"])
        .write("README.md", "")
        .write("src/main.rs", main)
        .write("src/api.rs", "pub(crate) mod v1;")
        .write("src/api/v1.rs", WIDGET.replace("pub struct", "pub(crate) struct"))
        .edit("src/api/v1.rs", "pub size", "/// +kubebuilder:validation:Minimum=1\npub size");
    std::fs::remove_file(scratch.path("src/lib.rs")).unwrap();
    assert_eq!(generated_fields(&scratch, &[]), ["size"]);
    let widgets = crd(&scratch, "widgets");
    assert_eq!(root_schema(&widgets)["properties"]["spec"]["properties"]["size"]["minimum"], 1);
    assert!(!started_cargo(&scratch.run(&["check"]).exits(0)));
    assert_eq!(scratch.read("src/main.rs"), main);

    scratch.edit("src/api/v1.rs", "size", "mass");
    assert_eq!(generated_fields(&scratch, &[]), ["mass"]);
    scratch.edit("src/main.rs", "mod api;", "");
    scratch.run(&["check"]).exits(2).says("type-not-found");
}

#[test]
fn reads_a_library_that_cannot_be_linked_or_keeps_its_types_private() {
    let scratch = widget_project();
    scratch.write("src/lib.rs", format!("mod api {{ {WIDGET} }}")).build_config(&["api::Widget"]);
    assert_eq!(generated_fields(&scratch, &[]), ["size"]);
    scratch.edit("Cargo.toml", "[workspace]", "[lib]\ncrate-type = [\"cdylib\"]\n[workspace]");
    assert_eq!(generated_fields(scratch.edit("src/lib.rs", "size", "mass"), &[]), ["mass"]);
}

#[test]
fn takes_crd_as_it_is_from_schemars_0_8() {
    let dependencies = r#"[dependencies]
k8s-openapi = { version = "0.24", features = ["v1_32"] }
kube = { version = "0.98", default-features = false, features = ["derive"] }
schemars = "0.8"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
[workspace]
"#;
    let version = |name: &str| {
        let widget = WIDGET.replace("\"v1\"", &format!("{name:?}")).replace("i32", "Option<u16>");
        format!("pub mod {name} {{ {widget} }}")
    };
    let main = r#"fn main() {
        use kube::CustomResourceExt;
        let versions = vec![demo::v1::Widget::crd(), demo::v2::Widget::crd()];
        println!("{}", serde_json::json!(kube::core::crd::merge_crds(versions, "v2").unwrap()));
    }"#;
    let scratch = Scratch::new();
    scratch
        .rust_crate(&(version("v1") + &version("v2")))
        .write("Cargo.toml", scratch.package("demo") + dependencies + PROFILE)
        .write("src/main.rs", main);
    configure(&scratch, "command: [cargo, run, --quiet]");
    scratch.write("crds.yaml", scratch.run(&["generate", "--stdout"]).exits(0).stdout);

    scratch.run(&["init", "--force"]).exits(0).says("with schemars 0.8");
    assert_eq!(scratch.run(&["check", "--format=json"]).exits(0).rules(), [""; 0]);
    scratch.edit(
        "crdsmith.yaml",
        "profile: kube",
        "profile: kube\n    improvements: [integer-bounds]",
    );
    scratch.run(&["check"]).exits(1).says("`improvements` cannot be applied");
    scratch.edit("crdsmith.yaml", "profile: kube\n    improvements: [integer-bounds]", "");
    scratch
        .run(&["check"])
        .exits(0)
        .says("warning[schemars-too-old]")
        .says("markers have no effect");
}

#[test]
fn runs_a_command_and_writes_nothing_if_it_fails() {
    let scratch = Scratch::new();
    scratch.write("in put.yaml", widget::WIDGET).write("below/empty", "");
    configure(&scratch, "command: [cat, in put.yaml]");
    Run::of(scratch.command().arg("generate").current_dir(scratch.path("below"))).exits(0);
    assert!(scratch.read("generated/example.com_widgets.yaml").ends_with(widget::WIDGET));

    scratch.edit("in put.yaml", "minimum: 1", "minimum: 2");
    for (command, message) in [
        ("[cat, in put.yaml, '*.yaml']", "No such file"),
        ("[cat in put.yaml]", "there is no shell"),
        ("[cat, below/empty]", "printed no CRD"),
    ] {
        configure(&scratch, &format!("command: {command}"));
        let before = scratch.snapshot();
        let run = scratch.run(&["generate", "--format=json"]).exits(2).says(message);
        assert_eq!(run.rules(), ["generator-failed"]);
        assert_eq!(scratch.snapshot(), before);
    }
    for (source, message) in [
        ("command: []", "give a program"),
        ("{command: [cat], package: demo}", "not both"),
        ("{command: [cat], functions: [a]}", "not to `command`"),
    ] {
        configure(&scratch, source);
        scratch.run(&["generate"]).exits(2).says(message);
    }
}
