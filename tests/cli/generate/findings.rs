//! What a run prints, what it only counts, and which losses stop it.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::Scratch;

const OUTPUT: &str = "generated/example.com_disks.yaml";

/// The kind Disk, whose spec has these fields.
fn disk(version: &str, fields: &str) -> String {
    format!(
        "#[derive(Clone, Debug, kube::CustomResource, schemars::JsonSchema, serde::Deserialize, serde::Serialize)]\n\
         #[kube(group = \"example.com\", version = \"{version}\", kind = \"Disk\", namespaced)]\n\
         pub struct DiskSpec {{\n{fields}\n}}\n"
    )
}

fn project(fields: &str, items: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.rust_crate(&(disk("v1", fields) + items)).rust_config(&["Disk"]);
    scratch
}

fn configure(scratch: &Scratch, more: &str) {
    scratch.write("crdsmith.yaml", scratch.read("crdsmith.yaml") + more);
}

fn field(scratch: &Scratch, name: &str) -> Value {
    let mut crd: Value = serde_yaml::from_str(&scratch.read(OUTPUT)).unwrap();
    let root = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    root["properties"]["spec"]["properties"][name].take()
}

const OP: &str = r#"
#[derive(Clone, Debug, schemars::JsonSchema, serde::Deserialize, serde::Serialize)]
pub enum Op { #[serde(rename = "=")] Equal, #[serde(rename = "!=")] Differs }
"#;

#[test]
fn advice_is_counted_until_it_is_asked_for_and_ends_when_it_is_followed() {
    let scratch = project("pub size: i32,\npub sizes: Vec<i32>,\npub op: Op,", OP);
    let advice =
        "advice: 1 integer-unbounded, 1 yaml-not-portable; `crdsmith check --all` shows it\n";
    let stdout = |args: &[&str]| scratch.run(args).exits(0).stdout;
    assert_eq!(stdout(&["generate"]), format!("1 file written, 0 up to date\n{advice}"));
    assert_eq!(stdout(&["check"]), format!("1 file up to date\n{advice}"));
    assert_eq!(stdout(&["check", "--format=github"]), advice);
    assert_eq!(scratch.run(&["generate", "--stdout"]).exits(0).stderr, advice);
    let rules = || scratch.run(&["generate", "--format=json"]).exits(0).rules();
    assert_eq!(rules(), ["integer-unbounded", "yaml-not-portable"]);
    scratch.run(&["check", "--all"]).exits(0).says("`DiskSpec.size`").says("ends in `.json`");
    scratch.run(&["lint"]).exits(0).says("cannot load a bare `=`").says("src/lib.rs:6");

    let bounds = |of| {
        format!(
            "/// +kubebuilder:validation:{of}Minimum=0\n/// +kubebuilder:validation:{of}Maximum=9\n"
        )
    };
    scratch.edit("src/lib.rs", "pub size:", &(bounds("") + "pub size:"));
    scratch.edit("src/lib.rs", "pub sizes:", &(bounds("items:") + "pub sizes:"));
    scratch.edit("crdsmith.yaml", "dir: generated", "file: crds.json");
    assert_eq!(rules(), [""; 0]);
    assert_eq!(stdout(&["check"]), "1 file up to date\n");
}

#[test]
fn a_warning_of_a_wrong_result_and_raised_advice_are_printed() {
    let scratch = project("pub size: i32,\npub op: Option<Op>,", OP);
    scratch.run(&["generate"]).exits(0).says("warning[enum-writes-null]");
    configure(&scratch, "lint: {rules: {integer-unbounded: error}}\n");
    scratch.run(&["check"]).exits(1).says("error[integer-unbounded]");
}

const LOSSY_FIELDS: &str = r#"#[schemars(skip)]
pub hidden: String,
#[schemars(rename = "host")]
pub name: String,
/// +kubebuilder:default=true
#[serde(default, skip_serializing_if = "std::ops::Not::not")]
pub enabled: bool,
/// Which pods the hook runs in.
/// kubebuilder:default=Every
/// kubebuilder:validation:Enum={Every,Leader,Follower}
/// ```text
/// kubebuilder:validation:MaxLength=1
/// ```
pub pods: String,"#;

/// "level rule" of each finding, sorted.
fn levels(findings: &[Value]) -> Vec<String> {
    let level = |it: &Value| format!("{} {}", it["level"], it["rule"]).replace('"', "");
    let mut levels: Vec<_> = findings.iter().map(level).collect();
    levels.sort();
    levels
}

fn losses_at(level: &str) -> [String; 5] {
    let plus = "marker-without-plus";
    ["default-replaces-zero", "field-pruned", plus, plus, "name-differs"]
        .map(|rule| format!("{level} {rule}"))
}

#[test]
fn a_loss_fails_until_the_config_names_it() {
    let scratch = project(LOSSY_FIELDS, "");
    // An override without a rule accepts no loss.
    configure(&scratch, "lint:\n  overrides:\n    - {crd: disks.example.com, level: off}\n");
    let findings = scratch.run(&["generate", "--format=json"]).exits(1).findings();
    assert_eq!(levels(&findings), losses_at("error"));
    let without_plus = findings.iter().filter(|it| it["rule"] == "marker-without-plus");
    assert_eq!(Vec::from_iter(without_plus.map(|it| it["line"].clone())), [12, 13]);
    assert!(!scratch.path(OUTPUT).exists());
    scratch.run(&["lint"]).exits(1);

    for finding in &findings {
        let entry = finding["help"].as_str().unwrap().rsplit('`').nth(3).unwrap();
        configure(&scratch, &format!("    - {entry}\n"));
    }
    scratch.run(&["generate"]).exits(0).says("warning[field-pruned]");

    // The next loss is not accepted with them, and keeps no review from being made.
    scratch.edit(
        "src/lib.rs",
        "pub pods: String,",
        "pub pods: String, #[schemars(skip)] pub more: bool,",
    );
    scratch.run(&["check"]).exits(1).says("error[field-pruned]: `DiskSpec.more`");
    scratch.run(&["diff", "generated"]).exits(0);
}

#[test]
fn source_that_compiles_and_cannot_be_scanned_fails_until_the_config_names_it() {
    let deep = format!("pub enum Deep {{ A = 1{} }}", " + 1".repeat(1100));
    let scratch = project("pub size: i64", &deep);
    scratch.run(&["generate", "--read=build"]).exits(1).says("error[source-unreadable]");
    configure(&scratch, "lint: {overrides: [{rule: source-unreadable, level: warning}]}\n");
    scratch.run(&["generate", "--read=build"]).exits(0).says("warning[source-unreadable]");
}

#[test]
fn init_accepts_the_losses_that_are_shipped_and_no_others() {
    let scratch = project(LOSSY_FIELDS, "");
    let rules = "field-pruned: off, name-differs: off, default-replaces-zero: off, marker-without-plus: off";
    configure(&scratch, &format!("lint: {{rules: {{{rules}}}}}\n"));
    scratch.run(&["generate"]).exits(0);
    scratch.commit_all();
    let init = || scratch.run(&["init", "--force", "--format=json"]).exits(0).findings();
    assert_eq!(levels(&init()), losses_at("warning"));
    let run = scratch.run(&["check", "--format=json"]).exits(0);
    assert_eq!(levels(&run.findings()), losses_at("warning"));

    // The committed CRD still has this field.
    scratch.edit("src/lib.rs", "pub pods", "#[schemars(skip)] pub pods");
    assert!(
        init()
            .iter()
            .all(|finding| finding["rule"] != "field-pruned" || finding["path"] != "spec.pods")
    );
    scratch.run(&["generate"]).exits(1).says("error[field-pruned]: `DiskSpec.pods`");
}

#[test]
fn versions_without_conversion_fail_where_a_value_would_not_survive() {
    let scratch = Scratch::new();
    let generate = |old: &str| {
        let stored = disk("v2", "pub size: i64, pub name: String");
        let lib = format!(
            "pub mod v1 {{\n{}}}\npub mod v2 {{\n/// +kubebuilder:storageversion\n{stored}}}",
            disk("v1", old)
        );
        scratch.rust_crate(&lib).rust_config(&["v1::Disk", "v2::Disk"]);
        scratch.run(&["generate"])
    };
    generate("/// +kubebuilder:validation:Minimum=1\npub size: i64, pub name: String")
        .exits(0)
        .says("warning[conversion-missing]");
    generate("pub size: String, pub name: String").exits(1).says("`spec.size` has another type");
    generate("pub size: i64").exits(1).says("`spec.name` is lost when a client writes v1");

    configure(&scratch, "lint: {rules: {conversion-missing: warning}}\n");
    scratch.run(&["generate"]).exits(0);
    scratch.run(&["init", "--force"]).exits(0).says("`lint.overrides` accepts it");
    scratch.run(&["check"]).exits(0).says("warning[conversion-missing]");
    scratch.run(&["import", "generated", "--out", "api"]).exits(0).says("accepts it");
    let command =
        format!("version: 1\nsources: [{{command: [cat, {OUTPUT}]}}]\noutputs: [{{dir: copy}}]\n");
    scratch
        .write("crdsmith.yaml", command)
        .run(&["generate"])
        .exits(1)
        .says("error[conversion-missing]");
    assert!(scratch.read("api/crdsmith.yaml").contains("- {rule: conversion-missing, "));
}

#[test]
fn a_rule_that_two_declarations_give_is_written_once() {
    let multiple = r#"/// +kubebuilder:validation:XValidation:rule="self % 8 == 0",message="must be a multiple of 8""#;
    let fields = format!(
        "{multiple}\npub size: BlockSize,\n/// +k8s:immutable\n\
         /// +kubebuilder:validation:XValidation:rule=\"self == oldSelf\",message=\"the pool stays\"\n\
         pub pool: String,"
    );
    let derive =
        "#[derive(Clone, Debug, schemars::JsonSchema, serde::Deserialize, serde::Serialize)]";
    let scratch =
        project(&fields, &format!("{multiple}\n{derive}\npub struct BlockSize(pub u16);"));
    assert_eq!(scratch.run(&["generate", "--format=json"]).exits(0).rules(), [""; 0]);
    for (name, rule, message) in [
        ("size", "self % 8 == 0", "must be a multiple of 8"),
        ("pool", "self == oldSelf", "the pool stays"),
    ] {
        let rules = &field(&scratch, name)["x-kubernetes-validations"];
        assert_eq!(*rules, json!([{"rule": rule, "message": message}]));
    }

    // Against a release that has it twice, nothing is removed.
    let entry = "- message: the pool stays\n";
    let twice = format!("{entry}{0}  rule: self == oldSelf\n{0}{entry}", " ".repeat(16));
    scratch.write("old.yaml", scratch.read(OUTPUT)).edit("old.yaml", entry, &twice);
    scratch.run(&["lint", "old.yaml"]).exits(0).says("cel-rule-repeated");
    assert_eq!(scratch.run(&["diff", "old.yaml", "--format=json"]).exits(0).rules(), [""; 0]);
}
