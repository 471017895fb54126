//! The program behind `make kubernetes-facts`: runs controller-gen on every Kubernetes type, and
//! writes to facts.tsv where its schemas differ from k8s-openapi's.
//!
//! It needs Go, and takes the controller-gen to run as its argument.

mod definitions;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

/// The release of the Go modules that goes with k8s-openapi's `v1_34`.
const GO_MODULE_VERSION: &str = "v0.34.3";
const GO_MODULES: [&str; 4] = ["api", "apiextensions-apiserver", "apimachinery", "kube-aggregator"];

/// controller-gen replaces these whole, and so does crdsmith.
const REPLACED: [&str; 8] = [
    "FieldsV1",
    "IntOrString",
    "JSON",
    "MicroTime",
    "ObjectMeta",
    "Quantity",
    "RawExtension",
    "Time",
];

/// controller-gen cannot describe these recursive types, nor any that contains one.
const RECURSIVE_PREFIX: &str = "JSONSchemaProps";

/// A few fields that are no lists have a `+listType` upstream. controller-gen complains, leaves the
/// marker out and writes the rest.
const STRAY_LIST_TYPE: &str = "must apply listType to an array";

type Schemas = BTreeMap<String, Value>;

fn main() -> Result<()> {
    let controller_gen = std::env::args().nth(1).context("name the controller-gen to run")?;
    for (name, text) in definitions::files() {
        fs::write(destination(name), text)?;
    }
    let rust: Schemas = definitions::without_descriptions().collect();
    let names: Vec<&str> =
        rust.keys().map(String::as_str).filter(|name| can_be_embedded(name, &rust)).collect();
    let go = run_controller_gen(&controller_gen, &names)?;

    let mut table = String::new();
    for name in names.iter().filter(|name| !REPLACED.contains(&type_name(name))) {
        let mut facts = Facts { go: &go, lines: Vec::new() };
        facts.compare(".", &rust[*name], &go[*name], Map::new()).context(name.to_string())?;
        for (path, keywords) in facts.lines {
            writeln!(table, "{name}\t{path}\t{}", Value::from(keywords))?;
        }
    }
    let file = destination("facts.tsv");
    fs::write(&file, &table)?;
    println!("{} facts from {} types in {}", table.lines().count(), names.len(), file.display());
    Ok(())
}

fn destination(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/rust/src/kubernetes").join(name)
}

fn type_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn referred(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

fn can_be_embedded(name: &str, rust: &Schemas) -> bool {
    fn refers_to_embeddable(schema: &Value, rust: &Schemas) -> bool {
        let mut below = schema.as_object().into_iter().flat_map(Map::values);
        referred(schema).is_none_or(|name| can_be_embedded(name, rust))
            && below.all(|child| refers_to_embeddable(child, rust))
    }
    !type_name(name).starts_with(RECURSIVE_PREFIX) && refers_to_embeddable(&rust[name], rust)
}

/// controller-gen's schema of each type, from one Go kind that has a field for each.
fn run_controller_gen(controller_gen: &str, names: &[&str]) -> Result<Schemas> {
    let module = tempfile::tempdir()?;
    let requires = GO_MODULES.map(|name| format!("require k8s.io/{name} {GO_MODULE_VERSION}\n"));
    fs::write(
        module.path().join("go.mod"),
        format!("module facts\ngo 1.24\n{}", requires.concat()),
    )?;
    fs::write(module.path().join("facts.go"), go_source(names)?)?;
    run(Command::new("go").args(["mod", "tidy"]).current_dir(&module))?;
    let options = ["crd:maxDescLen=0,allowDangerousTypes=true", "paths=.", "output:stdout"];
    let yaml = run(Command::new(controller_gen).args(options).current_dir(&module))?;
    let mut crd: Value = serde_yaml::from_slice(&yaml)?;
    let root = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    Ok(serde_json::from_value(root["properties"]["spec"]["properties"].take())?)
}

fn go_source(names: &[&str]) -> Result<String> {
    let mut imports = BTreeSet::new();
    let mut fields = String::new();
    for (index, name) in names.iter().enumerate() {
        let (package, go_type) = (name.strip_prefix("io.k8s."))
            .and_then(|name| name.rsplit_once('.'))
            .with_context(|| format!("{name} is not a Kubernetes type"))?;
        let alias = package.replace(['.', '-'], "_");
        imports.insert(format!("import {alias} \"k8s.io/{}\"\n", package.replace('.', "/")));
        writeln!(fields, "F{index} {alias}.{go_type} `json:\"{name}\"`")?;
    }
    let imports: String = imports.into_iter().collect();
    Ok(format!(
        "// +groupName=facts.example.com\npackage v1\n{imports}\
         type Fact struct {{\n\
         apimachinery_pkg_apis_meta_v1.TypeMeta `json:\",inline\"`\n\
         apimachinery_pkg_apis_meta_v1.ObjectMeta `json:\"metadata\"`\n\
         Spec Spec `json:\"spec\"`\n}}\n\
         type Spec struct {{\n{fields}}}\n"
    ))
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let faults = || stderr.lines().filter(|line| line.contains(".go:"));
    let is_harmless = faults().count() > 0 && faults().all(|line| line.contains(STRAY_LIST_TYPE));
    ensure!(output.status.success() || is_harmless, "{command:?} failed:\n{stderr}");
    Ok(output.stdout)
}

/// The differences within one type.
struct Facts<'a> {
    go: &'a Schemas,
    lines: Vec<(String, Map<String, Value>)>,
}

impl Facts<'_> {
    fn compare(
        &mut self,
        path: &str,
        rust: &Value,
        go: &Value,
        mut keywords: Map<String, Value>,
    ) -> Result<()> {
        // What a field gets from its type is a fact about that type.
        let known = referred(rust).map_or(rust, |name| &self.go[name]);
        let structure = ["properties", "items", "additionalProperties", "required"];
        for keyword in &keys(known) | &keys(go) {
            if !structure.contains(&keyword) && known[keyword] != go[keyword] {
                keywords.insert(keyword.to_owned(), go[keyword].clone());
            }
        }
        if !keywords.is_empty() {
            self.lines.push((path.to_owned(), keywords));
        }
        if referred(rust).is_some() {
            let same = structure.iter().all(|keyword| known[keyword] == go[keyword]);
            ensure!(same, "{path} has another type in Go");
            return Ok(());
        }
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            if !rust[keyword].is_null() || !go[keyword].is_null() {
                self.compare(&format!("{path}{step}"), &rust[keyword], &go[keyword], Map::new())?;
            }
        }
        let fields = keys(&rust["properties"]);
        ensure!(fields == keys(&go["properties"]), "{path} has other fields in Go");
        for field in fields {
            let requires = |schema: &Value| {
                schema["required"].as_array().is_some_and(|names| names.contains(&field.into()))
            };
            let mut keywords = Map::new();
            if requires(rust) != requires(go) {
                keywords.insert("required".into(), requires(go).into());
            }
            self.compare(field, &rust["properties"][field], &go["properties"][field], keywords)?;
        }
        Ok(())
    }
}

fn keys(object: &Value) -> BTreeSet<&str> {
    object.as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect()
}
