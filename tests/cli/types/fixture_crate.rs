//! The modules of tests/fixtures/types as one crate. The e2e and parity suites use it too.
//!
//! The module `foo_bar` declares the kind `FooBar`.

use std::path::{Path, PathBuf};

use heck::ToUpperCamelCase;

use crate::support::{Scratch, files_under, repository};

pub fn fixture(path: &str) -> PathBuf {
    repository("tests/fixtures/types").join(path)
}

/// The modules in one directory of the fixtures.
pub fn modules(directory: &str) -> Vec<String> {
    let is_rust = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "rs");
    let name = |file: PathBuf| file.file_stem().unwrap().to_str().unwrap().to_owned();
    let names: Vec<_> =
        files_under(&fixture(directory)).into_iter().filter(is_rust).map(name).collect();
    assert!(!names.is_empty(), "{directory} has no fixtures");
    names
}

pub fn kind(module: &str) -> String {
    module.to_upper_camel_case()
}

/// A crate whose src/ has the modules of these directories.
pub fn fixture_crate(directories: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let mut lib =
        "#![allow(dead_code, unused_imports)]\nmod prelude;\npub mod values;\n".to_owned();
    for directory in directories {
        for module in modules(directory) {
            let file = format!("{module}.rs");
            scratch.copy(&fixture(directory).join(&file), Path::new("src").join(&file));
            lib += &format!("pub mod {module};\n");
        }
    }
    for file in ["prelude.rs", "values.rs"] {
        scratch.copy(&fixture(file), Path::new("src").join(file));
    }
    scratch.rust_crate(&lib);
    scratch
}

/// A config that generates these modules' kinds into generated/, with further keys for the source.
pub fn config(modules: &[String], options: &str) -> String {
    let types: Vec<_> =
        modules.iter().map(|module| format!("{module}::{}", kind(module))).collect();
    let source = format!("{{package: demo, types: [{}], {options}}}", types.join(", "));
    format!("version: 1\nsources: [{source}]\noutputs: [{{dir: generated}}]\n")
}

/// The text of each CRD in a directory from `apiVersion:` on, by kind.
pub fn crds_in(directory: &Path) -> std::collections::BTreeMap<String, String> {
    let read = |file: PathBuf| {
        let text = std::fs::read_to_string(file).unwrap();
        let kind = text.lines().find_map(|line| line.strip_prefix("    kind: ")).unwrap();
        (kind.to_owned(), text[text.find("\napiVersion:").unwrap() + 1..].to_owned())
    };
    files_under(directory).into_iter().map(read).collect()
}
