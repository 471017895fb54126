//! `profile: kube` against the `crd()` of the derive itself, with the real server as the judge of
//! whether that is usable.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use heck::ToUpperCamelCase;
use quote::ToTokens;
use regex::Regex;
use serde_json::{Value, json};

use super::fixture_crate::{crds_in, fixture, fixture_crate, kind, modules};
use crate::old_kube::{KUBE_2, with_dependencies};
use crate::server::{CRDS, Server};
use crate::support::rust_crate::DEPENDENCIES;
use crate::support::{Run, Scratch, shared_target_dir};

const DIRECTORIES: [&str; 4] = ["twins", "core", "shapes", "kube"];

/// Gives each fixture's root, each of its fields and each enum a kind of its own, so that one on
/// which `crd()` panics hides no other. Returns their paths.
fn add_kinds(scratch: &Scratch, module: &str, by_field: bool) -> Vec<String> {
    let file = format!("src/{module}.rs");
    // `crd()` knows no markers, so they become prose.
    let marker = Regex::new(r#"(///|//!|\*|\\n|") ?\+"#).unwrap();
    let source = marker.replace_all(&scratch.read(&file), "$1 Not ").into_owned();
    // With a `HashSet` in a default, `crd()` gives another CRD on every run.
    let mut source = source.replace("HashSet", "BTreeSet");
    if source.contains("CustomResource") {
        scratch.write(file, source);
        return vec![format!("{module}::{}", kind(module))];
    }
    let mut types = vec![kind(module)];
    for item in syn::parse_file(&source).unwrap().items.into_iter().filter(|_| by_field) {
        match item {
            syn::Item::Enum(item) if item.generics.params.is_empty() => {
                types.push(item.ident.to_string());
            }
            syn::Item::Struct(item) if item.ident == kind(module) => {
                for field in item.fields {
                    let name = field.ident.as_ref().unwrap().to_string().to_upper_camel_case();
                    let field = field.to_token_stream();
                    source += &format!("#[derive(JsonSchema)]\nstruct Field{name} {{ {field} }}\n");
                    types.push(format!("Field{name}"));
                }
            }
            _ => {}
        }
    }
    let mut kinds = Vec::new();
    for ty in types {
        let kind = format!("{}{ty}Case", kind(module));
        source += &format!(
            "#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
             #[kube(group = \"cases.example.com\", version = \"v1\", kind = \"{kind}\")]
             pub struct {kind}Spec {{ #[schemars(with = \"{ty}\")] value: () }}\n"
        );
        kinds.push(format!("{module}::{kind}"));
    }
    scratch.write(file, source);
    kinds
}

fn crdgen(scratch: &Scratch, kinds: &[String]) -> BTreeMap<String, Value> {
    let entries = kinds.iter().map(|path| format!("\"{path}\": crd::<demo::{path}>(),\n"));
    let template = std::fs::read_to_string(fixture("crdgen.rs")).unwrap();
    let main = template.replace("// Each kind is listed here.", &entries.collect::<String>());
    scratch.write("src/bin/crdgen.rs", main);
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet"]).current_dir(scratch.root());
    let run = Run::of(cargo.env("CARGO_TARGET_DIR", shared_target_dir())).exits(0);
    serde_json::from_value(run.json()).unwrap()
}

fn generate<'a>(scratch: &Scratch, kinds: impl IntoIterator<Item = &'a String>, keys: &str) -> Run {
    let types = json!(Vec::from_iter(kinds));
    let source = format!("{{package: demo, types: {types}, profile: kube, {keys}}}");
    let config = format!("version: 1\nsources: [{source}]\noutputs: [{{dir: generated}}]\n");
    scratch.write("crdsmith.yaml", config).run(&["generate", "--prune", "--format", "json"])
}

fn installs(crd: &Value) -> bool {
    // Another test installs some of these names. The server validates before it finds that out.
    let is_valid = |status| [201, 409].contains(&status);
    !crd.is_null() && is_valid(Server::shared().post(&format!("{CRDS}?dryRun=All"), crd).status)
}

/// The name of the CRD of the kind at `path`, without its group and the ending of its plural.
fn stem(path: &str) -> String {
    path.rsplit("::").next().unwrap().to_lowercase()
}

/// Returns the paths of the kinds.
fn assert_profile_is_crd(scratch: &Scratch, unsupported: &[&str]) -> Vec<String> {
    let mut kinds = Vec::new();
    for directory in DIRECTORIES {
        for module in modules(directory) {
            if unsupported.contains(&module.as_str()) {
                scratch.write(format!("src/{module}.rs"), "");
            } else {
                kinds.extend(add_kinds(scratch, &module, ["shapes", "kube"].contains(&directory)));
            }
        }
    }
    let (usable, unusable): (BTreeMap<_, _>, BTreeMap<_, _>) =
        crdgen(scratch, &kinds).into_iter().partition(|(_, crd)| installs(crd));
    assert!(usable.len() > 100 && unusable.len() > 30, "{} and {}", usable.len(), unusable.len());

    let findings = generate(scratch, &kinds, "").exits(1).findings();
    let (mut refused, mut advised) = (BTreeSet::new(), BTreeSet::new());
    for error in findings.iter().filter(|finding| finding["level"] == "error") {
        assert_eq!(error["rule"], "kube-crd-unusable", "{error}");
        let plural = error["crd"].as_str().unwrap().split('.').next().unwrap();
        refused.insert(plural.trim_end_matches('s').to_owned());
        let names = error["help"].as_str().unwrap().split('`').skip(1).step_by(2);
        advised.extend(names.filter(|name| *name != "improvements"));
    }
    pretty_assertions::assert_eq!(BTreeSet::from_iter(unusable.keys().map(|it| stem(it))), refused);

    generate(scratch, usable.keys(), "").exits(0);
    for (path, crd) in &usable {
        scratch.write(format!("crdgen/{}.json", stem(path)), crd.to_string());
    }
    let diff = scratch.run(&["diff", "crdgen", "generated", "--format", "json"]);
    assert!(diff.findings().is_empty(), "{:#}", json!(diff.findings()));
    diff.exits(0);

    generate(scratch, &kinds, &format!("improvements: {}", json!(advised))).exits(0);
    let improved = crds_in(&scratch.path("generated"));
    assert_eq!(improved.len(), kinds.len());
    for (kind, text) in improved {
        assert!(installs(&serde_yaml::from_str(&text).unwrap()), "{kind}");
    }
    kinds
}

#[test]
fn it_is_crd_on_the_newest_kube_and_the_default_profile_once_improved() {
    let scratch = fixture_crate(&DIRECTORIES);
    let kinds = assert_profile_is_crd(&scratch, &[]);

    let schema = scratch.run(&["schema", "config"]).exits(0).json();
    let all = format!("improvements: {}", schema["definitions"]["Improvement"]["enum"]);
    generate(&scratch, &kinds, &all).exits(0);
    scratch.copy(&scratch.path("generated"), "improved");
    scratch.edit("crdsmith.yaml", &format!("profile: kube, {all}"), "");
    scratch.run(&["generate"]).exits(0);
    let findings = scratch.run(&["diff", "improved", "generated", "--format=json"]).findings();
    let paths: BTreeSet<_> = findings.iter().map(|it| it["path"].as_str().unwrap()).collect();
    // The default profile inlines no type for an attribute's sake, sorts even an ordered set, and
    // takes no schema without a type for a map.
    let expected =
        ["bounded_items[]", "bounded_newtype", "ordered", "transformed.zone", "typeless"];
    let expected = expected.map(|field| format!("spec.value.{field}"));
    assert_eq!(Vec::from_iter(paths), expected, "{:#}", json!(findings));
}

#[test]
fn a_release_that_is_newer_still_gets_a_warning() {
    let scratch = Scratch::new();
    scratch.rust_crate(
        r#"#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
           #[derive(kube_derive::CustomResource)]
           #[kube(group = "example.com", version = "v1", kind = "Widget")]
           #[kube(crates(kube_core = "kube_core"))]
           pub struct WidgetSpec {}"#,
    );
    let metadata = cargo_metadata::MetadataCommand::new().current_dir(scratch.root()).exec();
    let packages = metadata.unwrap().packages;
    let core = packages.iter().find(|package| package.name == "kube-core").unwrap();
    scratch.copy(core.manifest_path.parent().unwrap().as_std_path(), "next");
    scratch.edit("next/Cargo.toml", &format!("\"{}\"", core.version), "\"99.0.0\"");
    let kube = DEPENDENCIES.lines().find(|line| line.starts_with("kube =")).unwrap();
    let next = "kube-derive = \"5\"\nkube-core = { path = \"next\", features = [\"schema\"] }";
    scratch.edit("Cargo.toml", kube, next);
    scratch.edit("Cargo.toml", "[workspace]", "[workspace]\nexclude = [\"next\"]");
    let run = generate(&scratch, [&"Widget".to_owned()], "").exits(0).says("kube 99.0");
    assert_eq!(run.rules(), ["kube-release-unknown"]);
}

#[test]
fn it_is_crd_on_kube_2() {
    // `no_spec` is newer.
    assert_profile_is_crd(&with_dependencies(fixture_crate(&DIRECTORIES), KUBE_2), &["lifted"]);
}
