//! `profile: kube`, its improvements, and the guards that both profiles keep. The e2e suite
//! compares the profile with `crd()` itself.

use serde_json::{Value, json};

use crate::support::{Scratch, repository};

const OPERATOR: &str = r#"
use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Sink")]
pub struct SinkSpec {
    /// A note.
    /// +kubebuilder:validation:MaxLength=9
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub size: u32,
    #[serde(alias = "areas")]
    pub zones: BTreeSet<String>,
}

#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Backup")]
pub struct BackupSpec {
    pub store: Store,
    pub options: serde_json::Value,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type")]
pub enum Store {
    Bucket { bucket: String },
    Disk { path: String },
}

#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Tenant", schema = "manual")]
pub struct TenantSpec {
    pub replicas: i32,
    pub surge: IntOrString,
    #[schemars(range(min = 0, max = 9))]
    pub bounded: i32,
}

impl JsonSchema for Tenant {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Tenant".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let name = json_schema!({"type": "string", "maxLength": 10});
        json_schema!({"type": "object", "properties": {
            "metadata": {"type": "object", "properties": {"name": name}},
            "spec": generator.subschema_for::<TenantSpec>(),
        }})
    }
}
"#;

fn operator() -> Scratch {
    let scratch = Scratch::new();
    scratch.rust_crate(OPERATOR);
    scratch
}

fn configure<'a>(scratch: &'a Scratch, kind: &str, keys: &str) -> &'a Scratch {
    let others: Vec<_> =
        ["Sink", "Backup", "Tenant"].into_iter().filter(|it| *it != kind).collect();
    let source = format!("{{package: demo, types: [{kind}], skipTypes: {others:?}, {keys}}}");
    let config = format!("version: 1\nsources: [{source}]\noutputs: [{{file: crd.yaml}}]\n");
    scratch.write("crdsmith.yaml", config)
}

fn properties(scratch: &Scratch) -> Value {
    scratch.run(&["generate"]).exits(0);
    let crd: Value = serde_yaml::from_str(&scratch.read("crd.yaml")).unwrap();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"].clone()
}

#[test]
fn markers_apply_and_improvements_come_one_at_a_time() {
    let scratch = operator();
    let mut fields = json!({
        "note": {"type": "string", "description": "A note.", "maxLength": 9, "nullable": true},
        "size": {"type": "integer", "format": "uint32", "minimum": 0},
        "zones": {"type": "array", "items": {"type": "string"}},
    });
    configure(&scratch, "Sink", "profile: kube");
    assert_eq!(properties(&scratch)["spec"]["properties"], fields);

    let listed = || {
        let listing = scratch.run(&["improvements", "--format=json"]).exits(0).json();
        let all = listing["improvements"].as_array().unwrap().iter();
        all.map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["breaking"] != 0)).collect()
    };
    let mut expected = vec![
        "skipped-nulls true",
        "sets true",
        "aliases false",
        "known-formats false",
        "integer-bounds false",
        "descriptions false",
    ];
    let names: Vec<String> = listed();
    assert_eq!(names, expected);
    let one = scratch.run(&["improvements", "integer-bounds"]).exits(0);
    assert!(!one.says("sinks.example.com v1 spec.size").stdout.contains("skipped-nulls"));
    scratch.run(&["improvements", "--format=markdown"]).exits(0).says("| `sets` |");

    configure(&scratch, "Sink", "profile: kube, improvements: [integer-bounds]");
    fields["size"]["maximum"] = u32::MAX.into();
    assert_eq!(properties(&scratch)["spec"]["properties"], fields);
    expected.retain(|it| !it.starts_with("integer-bounds"));
    assert_eq!(listed(), expected);
}

#[test]
fn where_crd_is_unusable_the_error_names_the_improvements() {
    let scratch = operator();
    let run = |keys| configure(&scratch, "Backup", keys).run(&["generate"]);
    run("profile: kube")
        .exits(1)
        .says("`crd()` panics: the variants give `type` different schemas")
        .says("src/lib.rs:24")
        .says("add `free-form-values` and `structural-enums` to");
    run("profile: kube, improvements: [structural-enums]")
        .exits(1)
        .says("error[kube-crd-unusable]: the server refuses")
        .says("src/lib.rs:25")
        .says("add `free-form-values` to");
    assert!(!scratch.path("crd.yaml").exists());
    run("profile: kube, improvements: [structural-enums, free-form-values]").exits(0);
}

#[test]
fn both_profiles_keep_name_limits_and_warn_of_unbounded_integers() {
    let scratch = operator();
    for profile in ["profile: kube", "profile: controller-gen"] {
        configure(&scratch, "Tenant", profile);
        let name = json!({"type": "string", "maxLength": 10});
        let metadata = json!({"type": "object", "properties": {"name": name}});
        assert_eq!(properties(&scratch)["metadata"], metadata, "{profile}");

        let warned = |release| {
            let run = scratch.run(&["check", "--format=json", "--kube-version", release]).exits(0);
            assert_eq!(run.rules(), ["integer-unbounded"]);
            let message = run.findings()[0]["message"].to_string();
            ["replicas", "surge", "bounded"].map(|field| message.contains(field))
        };
        assert_eq!(warned("1.35"), [true, true, false], "{profile}");
        assert_eq!(warned("1.36"), [false, true, false], "{profile}");
    }
}

#[test]
fn improvements_need_the_kube_profile_and_a_known_name() {
    let scratch = Scratch::new();
    configure(&scratch, "Sink", "").run(&["improvements"]).exits(2).says("has `profile: kube`");
    scratch.run(&["improvements", "set"]).exits(2).says("did you mean `sets`?");
    configure(&scratch, "Sink", "improvements: [sets]").run(&["check"]).exits(2).says("apply to");
    configure(&scratch, "Sink", "profile: kube, improvements: [set]");
    scratch.run(&["check"]).exits(2).says("did you mean `sets`?");
}

#[test]
fn the_guide_names_every_improvement() {
    let guide = std::fs::read_to_string(repository("docs/guides/coming-from-crdgen.md")).unwrap();
    let schema = Scratch::new().run(&["schema", "config"]).exits(0).json();
    for name in schema["definitions"]["Improvement"]["enum"].as_array().unwrap() {
        assert!(guide.contains(&format!("| `{}` |", name.as_str().unwrap())), "{name}");
    }
}
