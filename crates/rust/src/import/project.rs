//! The crate's Cargo.toml and crdsmith.yaml.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;
use crdsmith_core::model::Crd;
use crdsmith_core::yaml;
use serde_json::{Value, json};

use super::Options;
use super::idents::{is_keyword, words};
use super::prepare::Prepared;
use super::types::Module;

/// The crate's dependencies and theirs, where a directory is likely to be called so, and the names
/// that cargo keeps for itself.
const TAKEN: &str = "alloc build core deps examples form-urlencoded http incremental jiff \
    k8s-openapi kube kube-core proc-macro schemars serde serde-json std syn test";

/// A name that cargo takes for a package.
#[derive(Clone, Debug)]
pub struct PackageName(String);

impl PackageName {
    /// The nearest to the name of the crate's directory.
    pub fn like(directory: &str) -> Self {
        let name = words(directory).join("-");
        let candidates = [name.clone(), format!("{name}-api"), format!("api-{name}")];
        let valid =
            candidates.iter().filter(|_| !name.is_empty()).find_map(|name| name.parse().ok());
        valid.unwrap_or_else(|| Self("api".into()))
    }
}

impl FromStr for PackageName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_valid = name.starts_with(|c: char| c.is_ascii_lowercase())
            && name
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
        if !is_valid || name.replace('_', "-").contains("--") {
            Err("use lower-case words and digits, joined by `-` or `_`, with a letter first".into())
        } else if is_keyword(name) || TAKEN.split(' ').any(|taken| taken == name.replace('_', "-"))
        {
            Err(format!("Rust or a dependency has this name; try `{name}-api`"))
        } else {
            Ok(Self(name.to_owned()))
        }
    }
}

/// The keys of the new config's source that change a CRD as a whole.
pub struct Source {
    pub generate_embedded_object_meta: Option<bool>,
    pub preserve_unknown_fields: Option<bool>,
}

/// The settings that the CRDs were made with, as far as they show.
pub fn source(crds: &[&Crd]) -> Source {
    let preserve = crds.first().and_then(|crd| crd.spec.preserve_unknown_fields);
    let all_agree = crds.iter().all(|crd| crd.spec.preserve_unknown_fields == preserve);
    Source {
        generate_embedded_object_meta: embedded_meta(crds),
        preserve_unknown_fields: preserve.filter(|_| all_agree),
    }
}

/// `Some(false)` where the CRDs were made without `generateEmbeddedObjectMeta`: they have a nested
/// `metadata` that is a bare object, and none that has ObjectMeta's fields.
fn embedded_meta(crds: &[&Crd]) -> Option<bool> {
    let (mut bare, mut full) = (false, false);
    for root in crds.iter().flat_map(|crd| &crd.spec.versions).filter_map(|version| version.root())
    {
        root.walk(&mut |path, node| {
            if path.segments().len() > 1 && path.last_key() == Some("metadata") {
                bare |= node.children().next().is_none() && !node.preserves_unknown_fields();
                full |= node.properties.contains_key("finalizers");
            }
        });
    }
    (bare && !full).then_some(false)
}

pub fn files(
    modules: &[Module],
    crds: &[Prepared],
    source: &Source,
    options: &Options,
) -> Result<[(PathBuf, String); 3]> {
    let manifest = include_str!("templates/Cargo.toml.txt").replace("PACKAGE", &options.package.0);
    Ok([
        (".gitignore".into(), "/target\n".into()),
        ("Cargo.toml".into(), manifest),
        ("crdsmith.yaml".into(), config(modules, crds, source, options)?),
    ])
}

fn config(
    modules: &[Module],
    crds: &[Prepared],
    source: &Source,
    options: &Options,
) -> Result<String> {
    let types = modules.iter().flat_map(|module| {
        let names = module.kinds.iter().map(|kind| &module.definitions[kind.root].name);
        names.map(|name| format!("{}::{name}", module.path.join("::")))
    });
    let types: Vec<_> = types.collect();
    let mut keys = vec![("package", json!(options.package.0)), ("types", json!(types))];
    keys.extend(description_limit(crds));
    keys.extend(
        source.generate_embedded_object_meta.map(|on| ("generateEmbeddedObjectMeta", json!(on))),
    );
    keys.extend(source.preserve_unknown_fields.map(|on| ("preserveUnknownFields", json!(on))));

    let by_name = |key, value: fn(&Prepared) -> Option<Value>| {
        let values: BTreeMap<_, _> =
            crds.iter().filter_map(|crd| Some((crd.crd.name(), value(crd)?))).collect();
        (!values.is_empty()).then(|| (key, json!(values)))
    };
    keys.extend(by_name("versionOrder", |Prepared { crd, .. }| {
        let names: Vec<_> = crd.spec.versions.iter().map(|version| &version.name).collect();
        (!names.is_sorted()).then(|| json!(names))
    }));
    keys.extend(by_name("conversion", |Prepared { crd, .. }| {
        Some(json!(crd.spec.conversion.as_ref()?))
    }));
    keys.extend(by_name("zeroValues", |crd| {
        (!crd.zero_values.is_empty()).then(|| json!(crd.zero_values))
    }));

    let mut text = String::from("version: 1\nsources:\n");
    let mut indent = "  - ";
    for (key, value) in keys {
        for line in yaml::emit(&json!({key: value}))?.lines() {
            let item_indent = if value.is_array() && !line.starts_with(key) { "  " } else { "" };
            text.extend([indent, item_indent, line, "\n"]);
            indent = "    ";
        }
    }
    Ok(text + "outputs:\n  - dir: generated\n")
}

/// Keeps a CRD that has no descriptions from gaining those of Kubernetes' types.
fn description_limit(crds: &[Prepared]) -> Option<(&'static str, Value)> {
    let bare = crds.iter().filter(|crd| !crd.has_descriptions);
    let limits: Vec<_> =
        bare.map(|crd| json!({"kind": crd.crd.name(), "path": ".", "maxDescLen": 0})).collect();
    match limits.len() {
        0 => None,
        all if all == crds.len() => Some(("maxDescLen", json!(0))),
        _ => Some(("descriptions", json!(limits))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_directory_gives_a_valid_package_name() {
        let directories = ["my_api", "Gateway API", "kube", "type", "2024", "ünï", "日本"];
        let names = ["my-api", "gateway-api", "kube-api", "type-api", "api-2024", "n", "api"];
        assert_eq!(directories.map(|name| PackageName::like(name).0), names);
    }
}
