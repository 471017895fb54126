//! From Rust types to files: several versions, and what stops a run.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::Scratch;

const LIB: &str = r#"
macro_rules! kube_version {
    ($module:ident, $version:literal) => {
        pub mod $module {
            #[derive(Clone, Debug, kube::CustomResource, schemars::JsonSchema, serde::Deserialize, serde::Serialize)]
            #[kube(group = "example.com", version = $version, kind = "Queue", namespaced)]
            pub struct QueueSpec { pub size: i64 }
        }
    };
}
kube_version!(queue1, "v1");
kube_version!(queue2, "v2");

pub mod v1alpha1 {
    /// +groupName=example.com
    /// +kubebuilder:deprecatedversion:warning="use v1"
    /// +kubebuilder:resource:shortName=ca
    #[derive(schemars::JsonSchema)]
    pub struct Cache { pub size: i64, pub legacy: bool }
}
pub mod v1 {
    /// +groupName=example.com
    /// +kubebuilder:storageversion
    #[derive(schemars::JsonSchema)]
    pub struct Cache { pub size: i64 }

    /// +groupName=example.com
    #[derive(schemars::JsonSchema)]
    pub struct Costly {
        /// +kubebuilder:validation:XValidation:rule="self.all(a, self.all(b, a == b))"
        pub names: Vec<String>,
    }

    /// +groupName=example.com
    #[derive(schemars::JsonSchema)]
    pub struct Large {
        pub a: k8s_openapi::api::core::v1::PodTemplateSpec,
        pub b: k8s_openapi::api::core::v1::PodTemplateSpec,
        pub c: k8s_openapi::api::core::v1::PodTemplateSpec,
    }
}
pub mod v2 {
    /// +groupName=example.com
    /// +kubebuilder:resource:scope=Cluster
    #[derive(schemars::JsonSchema)]
    pub struct Cache { pub size: i64 }
}
"#;

/// Sets the source's types and further keys, and runs `generate`.
fn generate(scratch: &Scratch, types: &str, keys: &str, code: i32) -> Vec<Value> {
    let config = format!(
        "version: 1\nsources:\n  - {{package: demo, types: [{types}], {keys}}}\noutputs:\n  - file: crds.yaml\n"
    );
    let mut findings = scratch
        .write("crdsmith.yaml", config)
        .run(&["generate", "--format=json"])
        .exits(code)
        .findings();
    findings.retain(|finding| finding["rule"] != "type-unlisted");
    findings
}

fn rules(findings: &[Value]) -> Vec<&str> {
    findings.iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}

fn spec(scratch: &Scratch) -> Value {
    serde_yaml::from_str::<Value>(&scratch.read("crds.yaml")).unwrap()["spec"].take()
}

fn flags(spec: &Value) -> Value {
    let versions = spec["versions"].as_array().unwrap().iter();
    versions
        .map(|version| json!([version["name"], version["storage"], version["deprecated"]]))
        .collect()
}

#[test]
fn versions_merge_into_one_crd_with_one_storage_version() {
    let scratch = Scratch::new();
    scratch.rust_crate(LIB);
    let caches = "v1alpha1::Cache, v1::Cache";
    let findings = generate(&scratch, caches, "", 1);
    assert_eq!(rules(&findings), ["conversion-missing"]);
    assert!(findings[0]["message"].as_str().unwrap().contains("`legacy` is lost"));
    assert_eq!(
        generate(&scratch, caches, "conversion: {Cache: {strategy: None}}", 0),
        [] as [Value; 0]
    );
    assert_eq!(flags(&spec(&scratch)), json!([["v1", true, null], ["v1alpha1", false, true]]));
    assert_eq!(spec(&scratch)["names"]["shortNames"], json!(["ca"]));

    let webhook = json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"service": {"namespace": "a", "name": "b"}}}});
    let keys = format!(
        "conversion: {{Cache: {webhook}}}, storageVersion: {{Cache: v1alpha1}}, versionOrder: {{Cache: [v1alpha1]}}"
    );
    assert_eq!(generate(&scratch, caches, &keys, 0), [] as [Value; 0]);
    assert_eq!(spec(&scratch)["conversion"], webhook);
    assert_eq!(flags(&spec(&scratch)), json!([["v1alpha1", true, true], ["v1", false, null]]));

    let queues = "queue1::Queue, queue2::Queue";
    assert_eq!(rules(&generate(&scratch, queues, "", 1)), ["storage-version-unclear"]);
    assert_eq!(generate(&scratch, queues, "storageVersion: {Queue: v2}", 0), [] as [Value; 0]);
    assert_eq!(rules(&generate(&scratch, "v1::Cache, v2::Cache", "", 1)), ["versions-disagree"]);
}

#[test]
fn what_the_server_would_refuse_is_reported_at_the_rust_field() {
    let scratch = Scratch::new();
    let findings = generate(scratch.rust_crate(LIB), "v1::Cache, v1::Costly", "", 1);
    let line = LIB.lines().position(|line| line.contains("pub names")).unwrap() + 1;
    assert_eq!((&findings[0]["file"], &findings[0]["line"]), (&json!("src/lib.rs"), &json!(line)));
    assert!(
        findings[0].to_string().contains("set maxItems on `names`, maxLength on `names[]`"),
        "{}",
        findings[0]
    );
    assert!(!scratch.path("crds.yaml").exists());

    let findings = generate(&scratch, "v1::Large", "", 0);
    assert!(findings[0].to_string().contains("262144"), "{findings:?}");
    let quiet = "descriptions: [{path: a, maxDescLen: 0}, {path: b, maxDescLen: 0}, {path: c, maxDescLen: 0}]";
    assert_eq!(generate(&scratch, "v1::Large", quiet, 0), [] as [Value; 0]);
}
