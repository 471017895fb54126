//! Building users' crates, as `generate` and `check` do it.

mod cache;
mod crates;
mod like_crd;
mod messages;
mod sources;
mod toolchain;

use serde_json::Value;

use crate::support::Scratch;

pub const WIDGET: &str = r#"#[derive(Clone, Debug, serde::Deserialize, serde::Serialize, schemars::JsonSchema, kube::CustomResource)]
#[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
pub struct WidgetSpec {
    pub size: i32,
}
"#;

impl Scratch {
    fn build_config(&self, types: &[&str]) -> &Self {
        self.rust_config(types).edit("crdsmith.yaml", "    types:", "    read: build\n    types:")
    }
}

fn widget_project() -> Scratch {
    let scratch = Scratch::new();
    scratch.rust_crate(WIDGET).build_config(&["Widget"]);
    scratch
}

fn crd(scratch: &Scratch, plural: &str) -> Value {
    serde_yaml::from_str(&scratch.read(format!("generated/example.com_{plural}.yaml"))).unwrap()
}

fn root_schema(crd: &Value) -> &Value {
    &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

/// Generates, and gives the names of Widget's fields.
fn generated_fields(scratch: &Scratch, variables: &[(&str, &str)]) -> Vec<String> {
    let mut command = scratch.command();
    crate::support::Run::of(command.arg("generate").envs(variables.iter().copied())).exits(0);
    let crd = crd(scratch, "widgets");
    root_schema(&crd)["properties"]["spec"]["properties"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect()
}
