//! The program behind `make kubernetes-facts`: runs controller-gen on every type of each Kubernetes
//! release, and writes to facts.tsv where its schemas differ from k8s-openapi's.
//!
//! It needs Go, and takes the controller-gen to run as its argument.

mod definitions;
mod openapi;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

/// Kubernetes 1.`minor`, and a version of k8s-openapi that offers it.
struct Release {
    minor: u32,
    openapi: &'static str,
}

/// Those that k8s-openapi offers with schemars 1. The first that has a field gives its keywords.
const RELEASES: [(&str, &[u32]); 2] = [("0.29", &[34, 37, 36, 35, 33]), ("0.26", &[32, 31, 30])];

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

/// controller-gen cannot describe these types, nor any that contains one.
const RECURSIVE_PREFIX: &str = "JSONSchemaProps";

/// A few markers upstream do not fit their fields. controller-gen complains, leaves them out and
/// writes the rest.
const STRAY_MARKERS: [&str; 2] = ["must apply listType to an array", "no enum values found"];

type Schemas = BTreeMap<String, Value>;

/// A path in a type, and the keywords that its node lacks.
type Line = (String, Map<String, Value>);

fn main() -> Result<()> {
    let controller_gen = std::env::args().nth(1).context("name the controller-gen to run")?;
    for (name, text) in definitions::files() {
        fs::write(destination(name), text)?;
    }
    let mut types = BTreeMap::<String, Vec<Line>>::new();
    for (openapi, minors) in RELEASES {
        for &minor in minors {
            add_release(&mut types, &controller_gen, &Release { minor, openapi })
                .with_context(|| format!("in Kubernetes 1.{minor}"))?;
        }
    }
    let mut table = String::new();
    for (name, lines) in &types {
        for (path, keywords) in lines.iter().filter(|(_, keywords)| !keywords.is_empty()) {
            writeln!(table, "{name}\t{path}\t{}", serde_json::to_string(keywords)?)?;
        }
    }
    let file = destination("facts.tsv");
    fs::write(&file, &table)?;
    println!("{} facts from {} types in {}", table.lines().count(), types.len(), file.display());
    Ok(())
}

fn add_release(
    types: &mut BTreeMap<String, Vec<Line>>,
    controller_gen: &str,
    release: &Release,
) -> Result<()> {
    let rust = openapi::schemas(release)?;
    let names: Vec<&str> =
        rust.keys().map(String::as_str).filter(|name| can_be_embedded(name, &rust)).collect();
    let go = run_controller_gen(controller_gen, release, &names)?;
    for name in names.into_iter().filter(|name| !REPLACED.contains(&type_name(name))) {
        let mut facts = Facts { name, go: &go, lines: Vec::new() };
        facts.compare(".", &rust[name], &go[name], Map::new()).context(name.to_owned())?;
        merge(types.entry(name.to_owned()).or_default(), &facts.lines).context(name.to_owned())?;
    }
    Ok(())
}

/// Adds the nodes that are not known yet. A list that has another type in this release gets a
/// second line, for when the type lacks a field that this release lacks.
fn merge(known: &mut Vec<Line>, release: &[Line]) -> Result<()> {
    const LIST_TYPE: &str = "x-kubernetes-list-type";
    let mut paths = known.iter().map(|(path, _)| path);
    let absent = paths.find(|path| release.iter().all(|(own, _)| own != *path)).cloned();
    for (path, own) in release {
        match known.iter().rfind(|(other, _)| other == path) {
            None => known.push((path.clone(), own.clone())),
            Some((_, other)) if other.get(LIST_TYPE) != own.get(LIST_TYPE) => {
                let absent = absent.clone().context("no field tells the releases apart")?;
                let mut keywords = Map::from_iter([("without".to_owned(), absent.into())]);
                keywords.extend(other.keys().map(|keyword| (keyword.clone(), Value::Null)));
                keywords.extend(own.clone());
                known.push((path.clone(), keywords));
            }
            Some(_) => {}
        }
    }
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

/// The type, and all that it contains.
fn contained<'a>(name: &'a str, rust: &'a Schemas) -> BTreeSet<&'a str> {
    let (mut found, mut pending) = (BTreeSet::from([name]), vec![&rust[name]]);
    while let Some(schema) = pending.pop() {
        pending.extend(schema.as_object().into_iter().flat_map(Map::values));
        pending.extend(referred(schema).filter(|name| found.insert(name)).map(|name| &rust[name]));
    }
    found
}

fn can_be_embedded(name: &str, rust: &Schemas) -> bool {
    !contained(name, rust).iter().any(|name| type_name(name).starts_with(RECURSIVE_PREFIX))
}

/// controller-gen's schema of each type, from one Go kind that has a field for each.
fn run_controller_gen(controller_gen: &str, release: &Release, names: &[&str]) -> Result<Schemas> {
    let module = tempfile::tempdir()?;
    let requires = GO_MODULES.map(|name| format!("require k8s.io/{name} v0.{}.3\n", release.minor));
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
    let is_stray = |line: &str| STRAY_MARKERS.iter().any(|words| line.contains(words));
    let is_harmless = faults().count() > 0 && faults().all(is_stray);
    ensure!(output.status.success() || is_harmless, "{command:?} failed:\n{stderr}");
    Ok(output.stdout)
}

/// The differences within one type.
struct Facts<'a> {
    name: &'a str,
    go: &'a Schemas,
    /// One for each node.
    lines: Vec<Line>,
}

impl Facts<'_> {
    fn compare(
        &mut self,
        path: &str,
        rust: &Value,
        go: &Value,
        mut keywords: Map<String, Value>,
    ) -> Result<()> {
        // controller-gen leaves a type empty where it repeats.
        if referred(rust) == Some(self.name) {
            return Ok(());
        }
        // What a field gets from its type is a fact about that type.
        let known = referred(rust).map_or(rust, |name| &self.go[name]);
        let structure = ["properties", "items", "additionalProperties", "required"];
        for keyword in &keys(known) | &keys(go) {
            if !structure.contains(&keyword) && known[keyword] != go[keyword] {
                keywords.insert(keyword.to_owned(), go[keyword].clone());
            }
        }
        self.lines.push((path.to_owned(), keywords));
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
