//! A kind whose `tolerations` move up one level, in an API group of one test's own.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::server::{CRDS, Server, collection_path};
use crate::support::{Run, Scratch};

pub const MOVE: &str =
    "move: {from: 'spec.pools[].pod.tolerations', to: 'spec.pools[].tolerations'}";
pub const MIGRATE: &str = "migrate cluster -m move.yaml --crds new.json --apply --controller-ready";

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Old,
    New,
}

pub fn object_of(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// An object with these string fields.
pub fn strings(fields: &[&str]) -> Value {
    object_of(fields.iter().map(|field| (*field, json!({"type": "string"}))).collect())
}

pub fn spec_schema(shape: Shape) -> Value {
    let text = json!({"type": "string"});
    let toleration = object_of(json!({"key": text, "operator": text}));
    let tolerations = json!({"type": "array", "items": toleration});
    let mut pool = object_of(json!({"name": text, "pod": object_of(json!({"image": text}))}));
    pool["required"] = json!(["name"]);
    match shape {
        Shape::Old => pool["properties"]["pod"]["properties"]["tolerations"] = tolerations,
        Shape::New => pool["properties"]["tolerations"] = tolerations,
    }
    object_of(json!({
        "counter": {"type": "integer"},
        "pools": {
            "type": "array", "items": pool,
            "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
        },
    }))
}

pub fn spec(shape: Shape, key: &str) -> Value {
    let tolerations = json!([{"key": key, "operator": "Exists"}]);
    json!({"pools": match shape {
        Shape::Old => json!([
            {"name": "b", "pod": {"image": "x", "tolerations": tolerations}},
            {"name": "a", "pod": {"tolerations": tolerations}},
            {"name": "c"},
        ]),
        Shape::New => json!([
            {"name": "b", "pod": {"image": "x"}, "tolerations": tolerations},
            {"name": "a", "tolerations": tolerations},
            {"name": "c"},
        ]),
    }})
}

pub fn version(name: &str, spec: Value) -> Value {
    let status = object_of(json!({"phase": {"type": "string"}}));
    json!({
        "name": name, "served": true, "storage": true, "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": object_of(json!({"spec": spec, "status": status}))},
    })
}

pub struct Fleets<'a> {
    pub server: &'a Server,
    pub scratch: Scratch,
    pub group: String,
}

impl<'a> Fleets<'a> {
    /// Installs the old CRD, and writes old.json, new.json and move.yaml.
    pub fn new(server: &'a Server, test: &str) -> Self {
        Self::between(server, test, spec_schema(Shape::Old), spec_schema(Shape::New), &[MOVE])
    }

    pub fn between(server: &'a Server, test: &str, old: Value, new: Value, steps: &[&str]) -> Self {
        let fleets = Self::without_crd(server, test);
        fleets.set_up(version("v1", old), version("v1", new), steps);
        fleets
    }

    pub fn without_crd(server: &'a Server, test: &str) -> Self {
        Self { server, scratch: Scratch::new(), group: format!("{test}.cluster.example.com") }
    }

    pub fn set_up(&self, old: Value, new: Value, steps: &[&str]) {
        self.scratch.write("old.json", self.crd(&[old]).to_string());
        self.scratch.write("new.json", self.crd(&[new]).to_string());
        self.write_migration("move.yaml", "kind: Fleet, version: v1", steps);
        self.install("old.json");
    }

    pub fn write_migration(&self, file: &str, target: &str, steps: &[&str]) {
        let steps: String = steps.iter().map(|step| format!("  - {step}\n")).collect();
        let steps = if steps.is_empty() { "  []\n" } else { &steps };
        self.scratch.write(
            file,
            format!("version: 1\ntarget: {{group: {}, {target}}}\nsteps:\n{steps}", self.group),
        );
    }

    pub fn crd(&self, versions: &[Value]) -> Value {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("fleets.{}", self.group)},
            "spec": {
                "group": self.group, "scope": "Namespaced", "versions": versions,
                "names": {"kind": "Fleet", "plural": "fleets"},
            },
        })
    }

    /// Writes a CRD whose one version has this spec.
    pub fn release(&self, file: &str, spec: Value) -> &Self {
        self.scratch.write(file, self.crd(&[version("v1", spec)]).to_string());
        self
    }

    pub fn file(&self, name: &str) -> Value {
        serde_json::from_str(&self.scratch.read(name)).unwrap()
    }

    pub fn crd_path(&self) -> String {
        format!("{CRDS}/fleets.{}", self.group)
    }

    /// Applies a CRD without force, as its one manager.
    #[track_caller]
    pub fn install(&self, file: &str) {
        let crd = self.file(file);
        self.server.apply(&self.crd_path(), "deployer", &crd).ok();
        self.server.wait_for_crd_changes();
        crate::server::wait_until("the CRD is served", || {
            let version = crd["spec"]["versions"][0]["name"].as_str().unwrap();
            self.server.get(&format!("/apis/{}/{version}", self.group)).is_success()
        });
    }

    /// Generates new.json with move.yaml in `phase`, and applies it as Git would.
    #[track_caller]
    pub fn deliver(&self, phase: &str) {
        self.generate("new.json", &[("move.yaml", phase)]);
        self.deliver_generated();
    }

    /// Writes a config with these migrations and their phases, and generates out.yaml from `crd`.
    #[track_caller]
    pub fn generate(&self, crd: &str, migrations: &[(&str, &str)]) {
        let migrations =
            migrations.iter().map(|(file, phase)| json!({"file": file, "phase": phase}));
        let config = json!({
            "version": 1, "sources": [{"files": crd}], "outputs": [{"file": "out.yaml"}],
            "migrations": Value::from_iter(migrations),
        });
        self.scratch.write("crdsmith.yaml", config.to_string());
        self.run("generate").exits(0);
    }

    #[track_caller]
    pub fn deliver_generated(&self) {
        let crd: Value = serde_yaml::from_str(&self.scratch.read("out.yaml")).unwrap();
        self.scratch.write("delivered.json", crd.to_string());
        self.install("delivered.json");
    }

    /// Stores an object with two values, as CRDs from before the rule against that let one do.
    pub fn store_despite_rules(&self, name: &str, spec: Value) -> Value {
        let mut crd = self.server.get(&self.crd_path()).ok();
        let mut versions: Vec<crdsmith_core::model::Version> =
            serde_json::from_value(crd["spec"]["versions"].take()).unwrap();
        versions[0].root_mut().unwrap().for_each_mut(&mut |node| node.validations.clear());
        crd["spec"]["versions"] = json!(versions);
        self.server.put(&self.crd_path(), &crd).ok();
        self.server.wait_for_crd_changes();
        self.apply(name, spec).ok()
    }

    pub fn installed_versions(&self) -> Value {
        self.server.get(&self.crd_path()).ok()["spec"]["versions"].take()
    }

    pub fn path_in(&self, version: &str, name: &str) -> String {
        format!("{}/{name}", collection_path(&self.crd(&[]), version, "default"))
    }

    pub fn path(&self, name: &str) -> String {
        self.path_in("v1", name)
    }

    pub fn manifest(&self, name: &str, spec: Value) -> Value {
        json!({
            "apiVersion": format!("{}/v1", self.group), "kind": "Fleet",
            "metadata": {"name": name, "namespace": "default"}, "spec": spec,
        })
    }

    /// Server-side apply by the manager `gitops`.
    pub fn apply(&self, name: &str, spec: Value) -> crate::server::Response {
        self.server.apply(&self.path(name), "gitops", &self.manifest(name, spec))
    }

    pub fn kubectl_apply(&self, manifests: &[Value]) -> Run {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": manifests});
        Run::with_stdin(
            self.server.kubectl().args(["apply", "-f", "-"]),
            list.to_string().as_bytes(),
        )
    }

    #[track_caller]
    pub fn get(&self, name: &str) -> Value {
        self.server.get(&self.path(name)).ok()
    }

    #[track_caller]
    pub fn list(&self) -> Vec<Value> {
        let mut list = self.server.get(&format!("/apis/{}/v1/fleets", self.group)).ok();
        serde_json::from_value(list["items"].take()).unwrap()
    }

    #[track_caller]
    pub fn specs(&self) -> Vec<Value> {
        self.list().into_iter().map(|mut object| object["spec"].take()).collect()
    }

    /// An object as it is stored, whatever the CRD hides or fills in.
    pub fn in_etcd(&self, name: &str) -> Value {
        let key = BASE64_STANDARD.encode(format!("/registry/{}/fleets/default/{name}", self.group));
        let found = self.server.ask_etcd("range", &json!({"key": key}));
        let bytes = BASE64_STANDARD.decode(found["kvs"][0]["value"].as_str().unwrap());
        serde_json::from_slice(&bytes.unwrap()).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.scratch.command();
        command.env("KUBECONFIG", self.server.kubeconfig());
        command.args(arguments.split(' ')).args(["--format", "json"]);
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

pub fn managers(object: &Value) -> Vec<&str> {
    let entries = object["metadata"]["managedFields"].as_array().unwrap();
    let mut names: Vec<_> =
        entries.iter().map(|entry| entry["manager"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

pub trait Reports {
    /// Asserts that a finding of `rule` has `text` in its message.
    fn reports(self, rule: &str, text: &str) -> Self;
}

impl Reports for Run {
    #[track_caller]
    fn reports(self, rule: &str, text: &str) -> Self {
        let is_it = |found: &Value| {
            found["rule"] == rule && found["message"].as_str().unwrap().contains(text)
        };
        assert!(self.findings().iter().any(is_it), "no {rule} with {text:?} in\n{self}");
        self
    }
}
