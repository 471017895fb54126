//! From what the program printed about one type to a `RawType`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use crdsmith_core::model::{CRD_KIND, Crd};
use crdsmith_core::wording::cut;
use regex::Regex;
use serde_json::{Map, Value};

use super::program::{Reply, Step};
use crate::raw::{KubeRelease, RawSchema, RawType, complete_root, drop_repeats, envelope, root_of};
use crate::rules::{FUNCTION_UNUSABLE, TYPE_PANICKED, TYPE_WITHOUT_SCHEMA};
use crate::syntax::{IndexBuilder, Item, ItemId};
use crate::workspace::Notice;

pub enum Fault {
    NoSchema,
    /// Under `schema = "disabled"`, the spec or the status.
    NoSchemaFor(&'static str),
    SchemaPanicked(String),
    NeedsInlining(String),
    CrdFailed(String),
}

impl Fault {
    pub fn notice(self, path: &str) -> Notice {
        const DERIVE: &str = "add `JsonSchema` to its `#[derive(...)]`";
        const OUTLINE: &str = "a type that contains itself cannot be inlined; derive `JsonSchema` \
                               for it in place of `KubeSchema`, without `#[schemars(inline)]`";
        const FIX: &str =
            "fix the `JsonSchema` impl, or the `schema_with` or `default` function, that failed";
        const DISABLE: &str = "add `#[kube(schema = \"disabled\")]`; crdsmith still takes the \
                               schema from the spec and the status";
        const INLINE: &str = "give the source `profile: kube` and no `improvements`; or have the \
                              function edit `T::json_schema(generator)`, which is never a `$ref`";
        let (rule, message, help) = match self {
            Self::NoSchema => {
                (&TYPE_WITHOUT_SCHEMA, format!("`{path}` does not implement JsonSchema"), DERIVE)
            }
            Self::NoSchemaFor(part) => {
                let message = format!("the {part} of `{path}` does not implement JsonSchema");
                (&TYPE_WITHOUT_SCHEMA, message, DERIVE)
            }
            Self::SchemaPanicked(cause) => {
                let help = if cause.contains("overflow") { OUTLINE } else { FIX };
                (&TYPE_PANICKED, format!("making the schema of `{path}` failed: {cause}"), help)
            }
            Self::NeedsInlining(cause) => {
                let message = format!(
                    "the schema of `{path}` can be made only with every subschema inlined, as \
                     `crd()` does: {cause}"
                );
                (&TYPE_PANICKED, message, INLINE)
            }
            Self::CrdFailed(cause) => {
                (&TYPE_PANICKED, format!("kube's `{path}::crd()` failed: {cause}"), DISABLE)
            }
        };
        Notice::new(rule, message, help)
    }
}

/// The CRDs that a function returned.
pub fn returned(path: &str, step: &Step) -> Result<Vec<Crd>, Notice> {
    whole_crds(step).map_err(|cause| {
        let help = "make it return a CustomResourceDefinition, or a list of them";
        Notice::new(&FUNCTION_UNUSABLE, format!("`{path}()` failed: {cause}"), help)
    })
}

/// For a kube derive whose schemas are out of reach: what its `crd()` gave, unless that has no schema.
pub fn derived_whole(path: &str, reply: &Reply) -> Option<Result<Vec<Crd>, Notice>> {
    let has_schemas =
        ["root", "spec"].iter().any(|it| reply.schemas.contains_key(&format!("deserialize.{it}")));
    if has_schemas || reply.schemas.contains_key("panic") || reply.crd.is_empty() {
        return None;
    }
    let crds = whole_crds(&reply.crd).map_err(|cause| {
        let help =
            "change the type to one that kube can write; or use schemars 1 and kube 2 or later";
        Notice::new(&TYPE_PANICKED, format!("kube's `{path}::crd()` failed: {cause}"), help)
    });
    let mut versions = crds.iter().flatten().flat_map(|crd| &crd.spec.versions);
    versions.all(|version| version.root().is_some()).then_some(crds)
}

fn whole_crds(step: &Step) -> Result<Vec<Crd>, String> {
    let text = step.get("whole").ok_or_else(|| step.get("panic").cloned().unwrap_or_default())?;
    let items = match serde_json::from_str(text).map_err(|error| error.to_string())? {
        Value::Array(items) if items.is_empty() => return Err("it returned an empty list".into()),
        Value::Array(items) => items,
        one => vec![one],
    };
    let decode = |item: &Value| match item["kind"] == CRD_KIND {
        true => Crd::from_value(item).map_err(|error| error.to_string()),
        false => Err(format!("`{}` is not a CRD", cut(&item.to_string(), 60))),
    };
    items.iter().map(decode).collect()
}

/// The schemas as the program gave them, with their declarations added to the index.
pub fn draft(path: &str, reply: &Reply, builder: &mut IndexBuilder) -> Result<RawType> {
    let item = builder.add_path(path);
    let deserialize = raw_schema(&reply.schemas, "deserialize", builder)?;
    let mut serialize = raw_schema(&reply.schemas, "serialize", builder)?;
    drop_repeats(&mut serialize.definitions, &deserialize.definitions);
    Ok(RawType {
        path: path.to_owned(),
        item,
        serialize,
        envelope: None,
        kube: reply.crd.get("kube").and_then(|release| KubeRelease::parse(release)),
        inlined: inlined(&reply.crd).filter(|inlined| *inlined != deserialize.inlined()),
        deserialize,
    })
}

fn inlined(step: &Step) -> Option<Value> {
    let mut root: Map<_, _> = serde_json::from_str(step.get("inlined")?).ok()?;
    root.retain(|keyword, _| keyword != "$schema" && keyword != "$defs");
    Some(root.into())
}

/// Adds the envelope, and the root's schema where kube was told to derive none.
pub fn complete(raw: &mut RawType, item: Option<&Item>, reply: &Reply) -> Result<(), Fault> {
    let Reply { schemas, crd } = reply;
    if let Some(cause) = schemas.get("panic") {
        let fault =
            if reply.inlined().is_some() { Fault::NeedsInlining } else { Fault::SchemaPanicked };
        return Err(fault(cause.clone()));
    }
    let kube = item.and_then(|item| item.kube.as_ref());
    let envelope = match (crd.get("crd"), crd.get("panic")) {
        (Some(text), _) => Some(serde_json::from_str(text).map_err(|error| error.to_string())),
        (None, Some(cause)) => {
            let read = kube
                .zip(crd.get("plural"))
                .and_then(|(kube, it)| envelope::from_attributes(kube, it));
            Some(read.ok_or_else(|| cause.clone()))
        }
        (None, None) => None,
    };
    let decode = |value| serde_json::from_value::<Crd>(value).map_err(|error| error.to_string());
    raw.envelope =
        envelope.map(|value| value.and_then(decode)).transpose().map_err(Fault::CrdFailed)?;

    if schemas.contains_key("deserialize.root") {
        return Ok(());
    }
    let envelope = raw.envelope.as_ref().ok_or(Fault::NoSchema)?;
    let has_status = envelope.spec.versions.iter().any(|version| version.has_status_subresource());
    for (part, expected) in [("spec", true), ("status", has_status)] {
        if expected && raw.deserialize.root["properties"].get(part).is_none() {
            return Err(Fault::NoSchemaFor(part));
        }
    }
    complete_root(raw, kube);
    Ok(())
}

fn raw_schema(step: &Step, contract: &str, builder: &mut IndexBuilder) -> Result<RawSchema> {
    let text = |part: &str| step.get(&format!("{contract}.{part}"));
    let parts = ["root", "spec", "status"]
        .into_iter()
        .filter_map(|part| Some(serde_json::from_str(text(part)?).map(|schema| (part, schema))));
    let definitions = text("definitions").map(|text| serde_json::from_str(text)).transpose()?;
    Ok(RawSchema {
        root: root_of(parts.collect::<Result<_, _>>()?),
        definitions: definitions.unwrap_or_default(),
        items: text("generator").map(|text| declarations(text, builder)).unwrap_or_default(),
    })
}

/// Reads each definition's name and `schema_id` from the generator's `Debug` text.
fn declarations(generator: &str, builder: &mut IndexBuilder) -> BTreeMap<String, ItemId> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"SchemaUid\(("(?:[^"\\]|\\.)*"), [A-Za-z]+\): ("(?:[^"\\]|\\.)*")"#)
            .expect("the pattern is valid")
    });
    let unquote = |quoted: &str| Some(syn::parse_str::<syn::LitStr>(quoted).ok()?.value());
    let entries = ENTRY.captures_iter(generator);
    entries
        .filter_map(|entry| {
            Some((unquote(&entry[2])?, builder.add_schema_id(&unquote(&entry[1])?)?))
        })
        .collect()
}
