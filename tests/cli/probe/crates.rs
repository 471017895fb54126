//! Crates as operators really lay them out.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::{WIDGET, crd, generated_fields, root_schema, widget_project};
use crate::support::Scratch;
use crate::support::rust_crate::{DEPENDENCIES, PROFILE};

const IMPORTS: &str =
    "use kube::CustomResource;\nuse schemars::JsonSchema;\nuse serde::{Deserialize, Serialize};\n";

/// A kind that uses every `#[kube]` argument that reaches the CRD's envelope.
fn kind_with(name: &str, field_type: &str) -> String {
    let lower = name.to_lowercase();
    format!(
        r##"
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "example.com", version = "v1", kind = "{name}", singular = "{lower}thing", namespaced)]
#[kube(status = "Status", shortname = "a", shortname = "b", category = "all", selectable = ".spec.name")]
#[kube(label("team", "core"), annotation("note", "a, b"), deprecated = "Use v2.", served = true)]
#[kube(printcolumn = r#"{{"name": "Name", "type": "string", "jsonPath": ".spec.name", "format": null}}"#)]
#[kube(printcolumn(name = "Up", type_ = "integer", json_path = ".status.up", priority = 1, description = "Pods."))]
#[kube(scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.up"))]
#[kube(validation = kube::core::Rule::new("has(self.spec)").message("needs a spec"))]
pub struct {name}Spec {{
    pub name: String,
    pub replicas: i32,
    pub store: {field_type},
}}
"##
    )
}

#[test]
fn needs_no_source_change_where_kubes_own_crd_panics() {
    let types = r#"
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Status { pub up: i32 }

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "type")]
pub enum Store { Bucket { name: String }, Disk { path: String } }

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "example.com", version = "v1", kind = "Flat", status = "Status", doc = "Has no spec.")]
#[kube(schema = "disabled", no_spec)]
pub struct FlatSpec { pub store: Store }
"#;
    let lib =
        [IMPORTS, types, &kind_with("Plain", "String"), &kind_with("Tagged", "Store")].concat();
    let scratch = Scratch::new();
    scratch.rust_crate(&lib).build_config(&["Plain", "Tagged", "Flat"]).run(&["generate"]).exits(0);

    let (mut plain, mut tagged) = (crd(&scratch, "plainthings"), crd(&scratch, "taggedthings"));
    let store = &root_schema(&tagged)["properties"]["spec"]["properties"]["store"];
    assert_eq!(store["properties"]["type"]["enum"], json!(["Bucket", "Disk"]));
    assert_eq!(root_schema(&tagged)["x-kubernetes-validations"][0]["rule"], "has(self.spec)");
    plain["spec"]["versions"][0]["schema"].take();
    tagged["spec"]["versions"][0]["schema"].take();
    assert_eq!(plain["spec"]["versions"][0]["additionalPrinterColumns"][1]["priority"], 1);
    let renamed = tagged.to_string().replace("Tagged", "Plain").replace("tagged", "plain");
    assert_eq!(renamed, plain.to_string());

    let flat = crd(&scratch, "flats");
    let keys: Vec<_> = root_schema(&flat)["properties"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["apiVersion", "kind", "metadata", "status", "store"]);
    assert_eq!(root_schema(&flat)["description"], "Has no spec.");
}

#[test]
fn builds_an_api_library_of_a_workspace_with_renamed_dependencies() {
    let api_dependencies = r#"
[lib]
name = "model"

[dependencies]
core-types = { package = "kube-core", version = "5.3", features = ["schema"] }
common = { package = "shared-parts", path = "../shared" }
kube-derive = "5.3"
openapi = { package = "k8s-openapi", version = "0.29", features = ["schemars"] }
schemars = "1.2"
serde = { version = "1", features = ["derive"] }
"#;
    let api = r#"
mod inner {
    #[derive(Clone, Debug, serde::Deserialize, serde::Serialize, schemars::JsonSchema, kube_derive::CustomResource)]
    #[kube(group = "example.com", version = "v1", kind = "Widget")]
    #[kube(crates(kube_core = "::core_types", k8s_openapi = "::openapi", serde_json = "::openapi::serde_json"))]
    pub struct WidgetSpec {
        #[serde(flatten)]
        pub parts: common::Parts,
    }
}
pub use inner::*;
"#;
    let shared = "#[derive(Clone, Debug, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]\n\
                  pub struct Parts {\n/// +kubebuilder:validation:Minimum=1\npub bolts: i64 }";
    let scratch = Scratch::new();
    let shared_dependencies = "[dependencies]\nschemars = \"1.2\"\nserde = { version = \"1\", features = [\"derive\"] }\n";
    scratch
        .write(
            "größe ü/Cargo.toml",
            format!("[workspace]\nresolver = \"3\"\nmembers = [\"api\", \"operator\"]\n{PROFILE}"),
        )
        .write("größe ü/api/Cargo.toml", scratch.package("widget-api") + api_dependencies)
        .write("größe ü/api/src/lib.rs", api)
        .write("größe ü/shared/Cargo.toml", scratch.package("shared-parts") + shared_dependencies)
        .write("größe ü/shared/src/lib.rs", shared)
        .write("größe ü/operator/Cargo.toml", scratch.package("operator") + DEPENDENCIES)
        .write("größe ü/operator/src/main.rs", "fn main() { not built }")
        .seed_lock_file("größe ü");
    scratch.run(&["init", "--manifest-path", "größe ü/Cargo.toml"]).exits(0);
    // The operator's own manifest says which version of k8s-openapi is meant.
    assert_eq!(scratch.run(&["generate", "--format", "json"]).exits(0).rules(), [""; 0]);
    let bolts =
        root_schema(&crd(&scratch, "widgets"))["properties"]["spec"]["properties"]["bolts"].clone();
    assert_eq!(bolts["minimum"], 1);

    scratch.edit("größe ü/shared/src/lib.rs", "Minimum", "Minimun");
    scratch.run(&["generate"]).exits(1).says("größe ü/shared/src/lib.rs:3");
}

#[test]
fn follows_the_librarys_own_edge_to_a_crate_that_is_built_twice() {
    let scratch = widget_project();
    // With another feature, the build script's schemars is a second build of the same version.
    let build_dependencies = "[build-dependencies]\nschemars = { version = \"1.2\", default-features = false }\n\n[workspace]";
    let script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        std::fs::write(format!("{out}/libempty.a"), "!<arch>\n").unwrap();
        println!("cargo::rustc-link-search=native={out}\ncargo::rustc-link-lib=static:-bundle=empty");
    }"#;
    scratch.edit("Cargo.toml", "[workspace]", build_dependencies).write("build.rs", script);
    assert_eq!(generated_fields(&scratch, &[]), ["size"]);
}

#[test]
fn passes_features() {
    let scratch = widget_project();
    let fields = "#[cfg(feature = \"usual\")] pub usual: i32,\n#[cfg(feature = \"extra\")] pub extra: i32,\npub size";
    let features = "[features]\ndefault = [\"usual\"]\nusual = []\nextra = []\n\n[workspace]";
    let noisy = "fn noisy() -> i32 { print!(\"no newline\"); 1 }";
    scratch
        .write(
            "src/lib.rs",
            WIDGET.replace(
                "pub size",
                &fields.replace("pub size", "#[serde(default = \"noisy\")] pub size"),
            ) + noisy,
        )
        .edit("Cargo.toml", "[workspace]", features);
    assert_eq!(generated_fields(&scratch, &[]), ["size", "usual"]);
    scratch.edit(
        "crdsmith.yaml",
        "    types:",
        "    features: [extra]\n    noDefaultFeatures: true\n    types:",
    );
    assert_eq!(generated_fields(&scratch, &[]), ["extra", "size"]);
}

/// These settings rebuild every dependency, so this crate has only schemars, without its derive.
#[test]
fn follows_cargos_config_and_profile() {
    let lib = r#"
pub struct Widget;
impl schemars::JsonSchema for Widget {
    fn schema_name() -> std::borrow::Cow<'static, str> { "Widget".into() }
    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let field = if cfg!(flagged) { "flagged" } else { "plain" };
        schemars::json_schema!({
            "description": "+groupName=example.com\n+versionName=v1",
            "type": "object",
            "properties": {"spec": {"type": "object", "properties": {field: {"type": "string"}}}},
        })
    }
}"#;
    let scratch = Scratch::new();
    let manifest = "[dependencies]\nschemars = { version = \"1.2\", default-features = false, features = [\"std\"] }\n[workspace]\n";
    let profile = format!("{PROFILE}panic = \"abort\"\nlto = true\n");
    let config = format!(
        "[build]\ntarget = \"{}\"\n[target.'cfg(all())']\nrustflags = [\"--cfg=flagged\", \"-Aunexpected_cfgs\", \"-Dwarnings\"]\n",
        host_triple()
    );
    scratch
        .rust_crate(lib)
        .build_config(&["Widget"])
        .write("Cargo.toml", scratch.package("demo") + manifest + &profile)
        .write(".cargo/config.toml", config);
    assert_eq!(generated_fields(&scratch, &[]), ["flagged"]);
}

fn host_triple() -> String {
    let mut rustc = std::process::Command::new("rustc");
    crate::support::Run::of(rustc.args(["--print", "host-tuple"])).exits(0).stdout.trim().to_owned()
}
