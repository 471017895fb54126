//! Reading types from their source. The compiler is the judge.

mod both_ways;
mod cargo;
mod projects;
mod random;

use std::path::Path;

use pretty_assertions::assert_eq;
use regex::Regex;

use self::both_ways::{assert_same_outcome, assert_same_schemas};
use crate::support::{Scratch, files_under, repository};
use crate::types::fixture_crate::{config, fixture, fixture_crate, kind, modules};

#[test]
fn every_type_fixture_is_read_alike_or_declined() {
    let scratch = fixture_crate(&["twins", "shapes", "faults"]);
    let mut declined = Vec::new();
    for directories in [&["twins", "shapes"][..], &["faults"]] {
        let mut readable: Vec<_> = directories.iter().flat_map(|it| modules(it)).collect();
        readable.retain(|module| {
            scratch.write("crdsmith.yaml", config(std::slice::from_ref(module), ""));
            let run = scratch.run(&["check", "--read=source", "--format=json"]);
            let is_declined = run.rules().contains(&"source-needs-build".into());
            declined.extend(is_declined.then(|| module.clone()));
            !is_declined
        });
        for profile in ["controller-gen", "kube"] {
            scratch.write("crdsmith.yaml", config(&readable, &format!("profile: {profile}")));
            assert_same_outcome(&scratch);
        }
    }
    // A type from a macro, and `Clone::clone` as a predicate.
    assert_eq!(declined, ["aliases", "disagreeing"]);
}

/// A crate that also has serde's usual helpers.
fn crate_with_helpers(lib: &str) -> Scratch {
    let helpers = r#"[dependencies]
        humantime-serde = "1"
        serde_repr = "0.1"
        serde_with = { version = "3", default-features = false, features = ["macros", "schemars_1"] }"#;
    let scratch = Scratch::new();
    scratch.rust_crate(lib).edit("Cargo.toml", "[dependencies]", helpers);
    scratch
}

#[test]
fn defaults_functions_and_names_are_what_the_compiler_makes_of_them() {
    let names =
        ["adapters", "defaults", "edits", "functions", "names", "ordinary"].map(String::from);
    let lib: String = names.iter().map(|name| format!("pub mod {name};\n")).collect();
    let scratch = crate_with_helpers(&format!("#![allow(warnings)]\nmod prelude;\n{lib}"));
    scratch
        .copy(&repository("tests/fixtures/read"), "src")
        .copy(&fixture("prelude.rs"), "src/prelude.rs");
    scratch.write("crdsmith.yaml", config(&names, ""));
    assert_same_schemas(&scratch);
    assert_eq!(files_under(&scratch.path("generated")).len(), names.len());
}

/// Each case is a line `-- FILE:LINE: MESSAGE` and a crate.
#[test]
fn what_is_not_certain_is_declined_at_its_line() {
    let cases = std::fs::read_to_string(repository("tests/fixtures/read/declined.txt")).unwrap();
    let scratch = Scratch::new();
    scratch.rust_crate("").rust_config(&["Root"]);
    for case in format!("\n{cases}").split("\n-- ").skip(1) {
        let (heading, code) = case.split_once('\n').unwrap();
        let (site, message) = heading.split_once(": ").unwrap();
        scratch.write(
            "src/lib.rs",
            format!("{code}\nuse schemars::*;\nuse serde::{{Deserialize, Serialize}};"),
        );
        let run = scratch.run(&["generate", "--read=source"]).exits(2);
        run.says("source-needs-build").says(site).says(message);
    }
    assert!(!scratch.path("generated").exists());
}

/// Each case is a line `-- REASON; ADVICE` and a module, with `<<before||after>>` the advice.
#[test]
fn a_decline_gives_advice_that_works() {
    let cases = std::fs::read_to_string(repository("tests/fixtures/read/advice.txt")).unwrap();
    let edit = Regex::new(r"<<(.*?)\|\|(.*?)>>").unwrap();
    let module = |name: &str, code: &str| {
        let root = "/// +groupName=example.com\n/// +versionName=v1\n#[derive(JsonSchema)]";
        let imports = "use schemars::JsonSchema; use serde::Serialize;";
        let root = format!("{root} pub struct {} {{ pub spec: Spec }}", kind(name));
        format!("#[allow(warnings)] pub mod {name} {{ {imports}\n{code}\n{root} }}\n")
    };
    let scratch = crate_with_helpers("");
    let (mut names, mut advised) = (Vec::new(), String::new());
    for (number, case) in format!("\n{cases}").split("\n-- ").skip(1).enumerate() {
        let (heading, code) = case.split_once('\n').unwrap();
        let (reason, advice) = heading.split_once("; ").unwrap();
        let name = format!("case{number}");
        scratch.write("src/lib.rs", module(&name, &edit.replace_all(code, "$1")));
        scratch.write("crdsmith.yaml", config(std::slice::from_ref(&name), ""));
        scratch.run(&["generate", "--read=source"]).exits(2).says(reason).says(advice);
        advised += &module(&name, &edit.replace_all(code, "$2"));
        names.push(name);
    }
    scratch.write("src/lib.rs", advised).write("crdsmith.yaml", config(&names, ""));
    assert_same_schemas(&scratch);
}

#[test]
fn the_example_api_needs_no_build() {
    let config = repository("crdsmith.yaml");
    let arguments = ["check", "--read=source", "--config", Path::to_str(&config).unwrap()];
    Scratch::new().run(&arguments).exits(0);
}
