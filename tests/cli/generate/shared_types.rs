//! A type is lowered once for all its uses. Each test has uses that must not come out alike.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::Scratch;

const DERIVE: &str = "#[derive(schemars::JsonSchema, serde::Deserialize, serde::Serialize)]";

/// The kind Disk, whose spec has these fields. Each of `types` gets the derives.
fn project(fields: &str, types: &[&str]) -> Scratch {
    let types: String = types.iter().map(|it| format!("{DERIVE} {it}\n")).collect();
    let scratch = Scratch::new();
    scratch.rust_config(&["Disk"]).rust_crate(&format!(
        "/// +groupName=example.com\n/// +versionName=v1\n\
         {DERIVE} pub struct Disk {{ pub spec: Spec }}\n\
         {DERIVE} pub struct Spec {{\n{fields}\n}}\n{types}"
    ));
    scratch
}

fn properties(scratch: &Scratch) -> Value {
    let printed = scratch.run(&["generate", "--stdout", "--read=source"]).exits(0).stdout;
    let mut crd: Value = serde_yaml::from_str(&printed).unwrap();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        .take()
}

#[test]
fn a_patch_of_one_use_leaves_the_others_alone() {
    let patch = r#"/// +crdsmith:schema={"properties":{"name":{"maxLength":3}}}"#;
    let fields = format!("pub a: Part,\n{patch}\npub b: Part,\npub c: Part,");
    let found = properties(&project(&fields, &["pub struct Part { pub name: String }"]));
    let limits = ["a", "b", "c"].map(|key| &found[key]["properties"]["name"]["maxLength"]);
    assert_eq!(json!(limits), json!([null, 3, null]));
}

#[test]
fn a_field_that_is_only_written_shows_through_types_that_write_what_they_read() {
    let types = [
        "pub struct First { pub inner: Inner }",
        "pub struct Second { pub inner: Inner }",
        "pub struct Inner { #[serde(skip_deserializing)] pub computed: String }",
    ];
    let found = properties(&project("pub a: First,\npub b: Second,\npub c: Second,", &types));
    for key in ["a", "b", "c"] {
        assert_eq!(found[key]["properties"]["inner"]["properties"]["computed"]["type"], "string");
    }
}

#[test]
fn a_cycle_is_cut_at_the_type_by_which_each_use_enters_it() {
    let types =
        ["pub struct Even { pub next: Vec<Odd> }", "pub struct Odd { pub next: Vec<Even> }"];
    let found = properties(&project("pub a: Even,\npub b: Odd,", &types));
    let next = |node: &Value| node["properties"]["next"]["items"].clone();
    for key in ["a", "b"] {
        assert_eq!(next(&next(&found[key]))["x-kubernetes-preserve-unknown-fields"], true, "{key}");
    }
}

#[test]
fn a_finding_in_a_later_use_points_at_the_field_of_the_type() {
    let part = "pub struct Part {\n/// +kubebuilder:validation:XValidation:rule=\"self == oldSelf\"\n\
                pub name: String }";
    let scratch = project("pub a: Part,\npub b: Vec<Part>,", &[part]);
    let findings = scratch.run(&["generate", "--read=source", "--format=json"]).exits(1).findings();
    let found = findings.iter().find(|it| it["path"] == "spec.b[].name").unwrap();
    assert_eq!((&found["file"], &found["line"]), (&json!("src/lib.rs"), &json!(10)));
}
