//! Operators on older releases of kube and schemars. Each downloads and builds its own.

use serde_json::json;

use crate::support::Scratch;
use crate::support::rust_crate::{PACKAGE, PROFILE};

pub const KUBE_2: &str = r#"
k8s-openapi = { version = "0.26", features = ["schemars", "v1_30"] }
kube = { version = "2", default-features = false, features = ["derive"] }
schemars = "=1.0.4"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
"#;

const OPERATOR: &str = r##"
mod controller {
    use k8s_openapi::api::core::v1::Toleration;
    use kube::{CustomResource, KubeSchema};
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};

    #[derive(Clone, Debug, Deserialize, Serialize, KubeSchema, CustomResource)]
    #[kube(group = "example.com", version = "v1", kind = "Backup", namespaced, shortname = "bk")]
    #[kube(status = "BackupStatus", printcolumn = r#"{"name":"Done","type":"boolean","jsonPath":".status.done"}"#)]
    pub struct BackupSpec {
        #[x_kube(validation = "self == oldSelf")]
        pub name: String,
        pub store: Store,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub tolerations: Vec<Toleration>,
    }

    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "type")]
    pub enum Store {
        Bucket { bucket: String },
        Disk { path: String },
    }

    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    pub struct BackupStatus {
        pub done: bool,
    }

    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema, CustomResource)]
    #[kube(group = "example.com", version = "v1", kind = "Policy")]
    pub struct PolicySpec {
        pub days: u8,
    }
}
pub use controller::*;
"##;

fn operator(dependencies: &str, lib: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.rust_crate(lib);
    with_dependencies(scratch, dependencies)
}

pub fn with_dependencies(scratch: Scratch, dependencies: &str) -> Scratch {
    let manifest = format!(
        "{}[dependencies]\n{dependencies}\n[workspace]\n{PROFILE}",
        scratch.package(PACKAGE)
    );
    scratch.write("Cargo.toml", manifest);
    scratch
}

#[test]
fn an_operator_on_kube_2_works_unchanged() {
    let scratch = operator(KUBE_2, OPERATOR);
    scratch.run(&["init"]).exits(0);
    scratch.run(&["generate", "--read=build"]).exits(0);
    scratch.run(&["check", "--read=source"]).exits(0);
    assert!(scratch.read("generated/example.com_policies.yaml").contains("scope: Cluster"));

    let crd: serde_json::Value =
        serde_yaml::from_str(&scratch.read("generated/example.com_backups.yaml")).unwrap();
    assert_eq!(crd["spec"]["names"]["shortNames"], json!(["bk"]));
    let version = &crd["spec"]["versions"][0];
    assert_eq!(version["additionalPrinterColumns"][0]["jsonPath"], ".status.done");
    let fields = &version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    assert_eq!(fields["name"]["x-kubernetes-validations"], json!([{"rule": "self == oldSelf"}]));
    assert_eq!(fields["store"]["properties"]["type"]["enum"], json!(["Bucket", "Disk"]));
    assert_eq!(
        fields["tolerations"]["items"]["properties"]["tolerationSeconds"]["format"],
        "int64"
    );

    scratch.edit("src/lib.rs", "pub done", "/// +kubebuilder:validation:MinLenght=1\npub done");
    scratch.run(&["check"]).exits(1).says("src/lib.rs:28");
}

#[test]
fn schemars_0_8_is_refused_before_anything_is_compiled() {
    let scratch =
        operator("schemars = \"0.8\"", "#[derive(schemars::JsonSchema)]\npub struct Widget {}");
    let run = scratch.rust_config(&["Widget"]).run(&["generate"]).exits(2).says("schemars = \"1\"");
    assert!(!run.stderr.contains("Compiling"), "{run}");
}
