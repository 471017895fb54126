//! Releases whose CRDs users apply themselves.

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{Project, found};
use crate::support::Scratch;

const TO_V2: &str = "version: 1\ntarget: {group: example.com, kind: Lamp, version: v1, toVersion: v2}\n\
                     steps: [{move: {from: spec.colour, to: spec.tint}}]\n";

pub fn version(name: &str, storage: bool, spec: Value) -> Value {
    let spec = json!({"type": "object", "properties": spec});
    let root = json!({"type": "object", "properties": {"spec": spec}});
    json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": root}})
}

pub fn crd(kind: &str, versions: &[Value]) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {
            "group": "example.com", "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced", "versions": versions,
        },
    })
}

/// Lamps whose `colour` is `tint` in v2.
fn converted_lamps(stored: &str) -> Value {
    let versions = [("v1", "colour"), ("v2", "tint")]
        .map(|(name, field)| version(name, name == stored, json!({field: {"type": "string"}})));
    let mut lamps = crd("Lamp", &versions);
    let client = json!({"service": {"namespace": "system", "name": "webhook"}});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client});
    lamps["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    lamps
}

impl Project {
    fn plain() -> Self {
        let scratch = Scratch::new();
        scratch.write("crdsmith.yaml", "version: 1\noutputs: [{dir: crds}]\n");
        Self(scratch)
    }

    fn with(&self, crd: &Value) -> &Self {
        let file = format!("crds/{}.yaml", crd["metadata"]["name"].as_str().unwrap());
        self.0.write(file, crd.to_string());
        self
    }

    fn lamps_before_v2() -> Self {
        let project = Self::plain();
        let v1 = version("v1", true, json!({"colour": {"type": "string"}}));
        project.with(&crd("Lamp", &[v1])).release("one");
        let listed = "migrations: [{file: v2.yaml}]\noutputs";
        project.0.write("v2.yaml", TO_V2).edit("crdsmith.yaml", "outputs", listed);
        project
    }
}

#[test]
fn tighter_validation_and_other_defaults_show() {
    let lamps = |most: u32, required: &[&str], port: Value, mode: &str, nullable: bool| {
        let text = json!({"type": "string"});
        let spec = json!({
            "watts": {"type": "integer", "maximum": most},
            "shade": {"type": "object", "properties": {"a": text, "b": text}, "required": required},
            "port": port,
            "mode": {"type": "string", "default": mode},
            "label": {"type": "string", "nullable": nullable},
            "timer": {"type": "integer", "nullable": nullable, "default": 60},
        });
        crd("Lamp", &[version("v1", true, spec)])
    };
    let project = Project::plain();
    let either = json!({"x-kubernetes-int-or-string": true});
    project.with(&lamps(1000, &["a"], either, "dim", true)).release("one");
    project.with(&lamps(500, &["a", "b"], json!({"type": "integer"}), "bright", false));
    let mut found = found(&project.rehearse(&["one"]).exits(1));
    let defaulted = "error stored-value-lost spec.timer (upgrade to the working tree)";
    assert!(found.iter().any(|it| it == defaulted), "{found:?}");
    found.retain(|it| it.contains("old-manifest"));
    found.sort();
    let expected = [
        "error old-manifest-refused spec.label",
        "error old-manifest-refused spec.port",
        "error old-manifest-refused spec.shade.b",
        "error old-manifest-refused spec.watts",
        "warning old-manifest-differs spec.mode",
        "warning old-manifest-differs spec.timer",
    ];
    assert_eq!(found, expected.map(|it| format!("{it} (apply the old manifests again)")));
}

#[test]
fn an_operator_that_applies_its_types_own_crd_loses_the_old_path() {
    let project = Project::of("rehearse/self-applied");
    project.0.write(
        "crdsmith.yaml",
        "version: 1\nsources: [{files: types.yaml}]\noutputs: [{dir: crds}]\n",
    );
    let lamps = |field: &str| {
        crd("Lamp", &[version("v1", true, json!({field: {"type": "string"}}))]).to_string()
    };
    project.0.write("types.yaml", lamps("colour"));
    project.generate().release("one").0.write("types.yaml", lamps("tint"));
    project.0.edit("crdsmith.yaml", "outputs", "migrations: [{file: move.yaml}]\noutputs");
    let script = "kubectl replace --filename=types.yaml";
    assert_eq!(
        found(&project.generate().rehearse(&["one", "--run", script]).exits(1))[..2],
        [
            "warning not-rehearsed (run the operator)",
            "error stored-value-lost spec.colour (run the operator)",
        ]
    );

    project.with(&converted_lamps("v1"));
    std::fs::remove_file(project.0.path("crds/example.com_lamps.yaml")).unwrap();
    project.rehearse(&["one", "--run", script]).exits(2).says("by a chart's Service");
}

#[test]
fn a_version_that_is_served_and_then_stored_passes() {
    let project = Project::lamps_before_v2();
    project.with(&converted_lamps("v1")).release("two");
    let mut stored = converted_lamps("v2");
    let authority =
        rcgen::generate_simple_self_signed(["elsewhere".to_owned()]).unwrap().cert.pem();
    stored["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] =
        BASE64_STANDARD.encode(authority).into();
    let run = project.with(&stored).rehearse(&["one", "two"]).exits(0);
    assert_eq!(found(&run), [""; 0]);
}

#[test]
fn a_version_stored_at_once_and_without_a_webhook_fails() {
    let (project, mut lamps) = (Project::lamps_before_v2(), converted_lamps("v2"));
    lamps["spec"]["conversion"] = json!({"strategy": "None"});
    assert_eq!(
        found(&project.with(&lamps).rehearse(&["one"]).exits(1)),
        [
            "error stored-value-lost spec.tint (upgrade to the working tree)",
            "error stored-value-lost spec.colour (write each status)",
            "error old-manifest-refused spec.colour (apply the old manifests again)",
            "error release-refused (roll back to one)",
        ]
    );
}

#[test]
fn each_way_to_fail_old_objects_is_named() {
    let project = Project::plain();
    let of = |kind, spec| crd(kind, &[version("v1", true, spec)]);
    let root = "/spec/versions/0/schema/openAPIV3Schema";
    let unfillable = json!({"type": "string", "x-kubernetes-validations": [{"rule": "false"}]});
    let [mut ruled, mut unserved] = ["Ruled", "Unserved"].map(|kind| of(kind, json!({})));
    project
        .with(&ruled)
        .with(&unserved)
        .with(&of("Tightened", json!({"size": {"type": "integer"}})));
    let verify = json!({"type": "object", "default": {}, "properties": {"tls": {"type": "boolean", "default": true}}});
    let mut defaulted = of("Defaulted", json!({"verify": verify, "never": unfillable}));
    defaulted.pointer_mut(root).unwrap()["required"] = json!(["spec"]);
    project.with(&defaulted).release("one");

    let tls = format!("{root}/properties/spec/properties/verify/properties/tls");
    *defaulted.pointer_mut(&tls).unwrap() = json!({"type": "boolean"});
    let rule = json!([{"rule": "!has(self.spec)", "fieldPath": ".spec"}]);
    ruled.pointer_mut(root).unwrap()["x-kubernetes-validations"] = rule;
    unserved["spec"]["versions"][0]["served"] = false.into();
    project.with(&defaulted).with(&ruled).with(&unserved);
    project.with(&of("Tightened", json!({"size": {"type": "integer", "maximum": 0}})));
    let mut found =
        found(&project.rehearse(&["one"]).exits(1).says("could not fill 1 field: spec.never"));
    found.sort();
    assert_eq!(
        found,
        [
            "error old-manifest-differs spec.verify.tls (apply the old manifests again)",
            "error old-manifest-refused (apply the old manifests again)",
            "error old-manifest-refused spec (apply the old manifests again)",
            "error old-manifest-refused spec.size (apply the old manifests again)",
            "error stored-object-unreadable (upgrade to the working tree)",
            "error write-refused spec (write each status)",
            "warning not-rehearsed (create objects of one)",
        ]
    );
}
