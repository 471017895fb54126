//! k8s-openapi's schemas for any Kubernetes release. A build can link only one release, so crdsmith
//! reads them from the crate's source.

use std::fmt::{self, Write};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_rust::raw::is_kubernetes;
use crdsmith_rust::workspace::{BuildOptions, Cargo, Host, LockFile, ReadMode, Request};
use regex::Regex;
use serde_json::Value;

use crate::definitions::drop_descriptions;
use crate::{Release, Schemas};

/// Every type of the release, without descriptions.
pub fn schemas(release: &Release) -> Result<Schemas> {
    let package = tempfile::tempdir()?;
    let (manifest, lib) = (package.path().join("Cargo.toml"), package.path().join("lib.rs"));
    let Release { minor, openapi } = release;
    let text = format!(
        "[package]\nname = 'facts'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n\
         [dependencies]\nschemars = '=1.2.3'\n\
         k8s-openapi = {{ version = '{openapi}', features = ['schemars', 'v1_{minor}'] }}\n"
    );
    fs::write(&manifest, text)?;
    fs::write(&lib, "")?;
    let packages = cargo_metadata::MetadataCommand::new().manifest_path(&manifest).exec()?.packages;
    let openapi = packages.iter().find(|it| it.name == "k8s-openapi").context("no k8s-openapi")?;
    let source = openapi.manifest_path.with_file_name(format!("src/v1_{minor}"));
    fs::write(&lib, struct_of_every_type(source.as_ref())?)?;

    let cargo = Cargo::at(&manifest)?;
    let build = BuildOptions {
        package: "facts".into(),
        bin: None,
        manifest_path: Some(manifest),
        features: Vec::new(),
        no_default_features: false,
        target: None,
        kube_version: None,
        read: ReadMode::Source,
    };
    let request = Request {
        build: &build,
        types: vec!["All".into()],
        functions: Vec::new(),
        accounted_for: Vec::new(),
        configured_kube_version: None,
        kube_version: KubeVersion::default(),
        cargo_config: cargo.config()?,
        cargo,
        lock_file: LockFile::new(false),
        host: &Unconfigured,
    };
    let answer = crdsmith_rust::schemas::of(&request, ReadMode::Source)?;
    let all = answer.types.into_values().flatten().next().context("cannot read the types")?;
    let definitions = all.deserialize.definitions.into_iter().filter(|it| is_kubernetes(&it.0));
    let bare = definitions.map(|(name, schema)| {
        let mut schema = Value::clone(&schema);
        drop_descriptions(&mut schema);
        (name, schema)
    });
    Ok(bare.collect())
}

fn struct_of_every_type(source: &Path) -> Result<String> {
    let schema_name = Regex::new(r#"fn schema_name.*\s+"io\.k8s\.(.+)""#)?;
    let mut fields = String::new();
    for (index, entry) in ignore::WalkBuilder::new(source).build().enumerate() {
        let file = entry?.into_path();
        // WatchEvent is generic.
        if file.is_file()
            && !file.ends_with("watch_event.rs")
            && let Some(found) = schema_name.captures(&fs::read_to_string(file)?)
        {
            let path = found[1].replace('-', "_").replace('.', "::");
            writeln!(fields, "f{index}: k8s_openapi::{path},")?;
        }
    }
    Ok(format!("#[derive(schemars::JsonSchema)]\npub struct All {{\n{fields}}}\n"))
}

struct Unconfigured;

impl Host for Unconfigured {
    fn at_key(&self, finding: Finding, _: &str) -> Finding {
        finding
    }

    fn at_listed(&self, finding: Finding, _: &str) -> Finding {
        finding
    }

    fn note(&self, message: fmt::Arguments) {
        eprintln!("{message}");
    }

    /// Nothing needs a cache.
    fn write(&self, _: &Path, _: &[u8]) -> Result<()> {
        Ok(())
    }
}
