//! Asks the built library for its types, and joins what it says with the source.

use anyhow::{Context, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::build::Build;
use super::cargo::failure;
use super::notice::Notice;
use super::plan::Plan;
use super::program::{Program, Step};
use super::request::Request;
use super::rules::{TYPE_PANICKED, TYPE_WITHOUT_SCHEMA};
use super::{RawSchema, RawType, envelope, listing};
use crate::model::Crd;
use crate::report::Failure;
use crate::source::{Index, IndexBuilder, Item, ItemId};

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub types: Vec<RawType>,
    pub index: Index,
    pub notices: Vec<Notice>,
}

impl Answer {
    pub fn ask(request: &Request, plan: &Plan, build: &Build) -> Result<Self> {
        let Some(schemars) = build.linked("schemars")?.into_iter().find(|it| !it.is_before_1_0())
        else {
            return Err(failure(plan.schemars_too_old().unwrap_or_else(|| {
                let message = format!("nothing in `{}` implements JsonSchema", request.package);
                let help = "add `schemars = \"1\"` and `#[derive(JsonSchema)]`; if a feature turns that on, list it under the source's `features`";
                Notice::new(&TYPE_WITHOUT_SCHEMA, message, help).at(&plan.package.manifest_path, None).into_finding()
            })));
        };
        let mut program = Program::compile(&request.cargo, plan, build, schemars, &request.types)?;
        let mut tree = build.source_tree(plan);
        let mut notices = listing::unlisted(request, &mut tree);
        let refusals = program.refusals()?;
        if !refusals.is_empty() {
            return Err(Failure(listing::explain(request, &mut tree, refusals)).into());
        }
        let steps = program.run()?;
        let steps = || steps.chunks_exact(2).map(|pair| (&pair[0], &pair[1]));

        let mut builder = IndexBuilder::new(&mut tree);
        let mut drafts = Vec::new();
        for ((path, written), (schemas, _)) in
            request.types.iter().zip(&request.source.types).zip(steps())
        {
            let mut schema = |contract| {
                raw_schema(schemas, contract, &mut builder)
                    .with_context(|| format!("cannot read the schema of `{path}`"))
            };
            drafts.push(RawType {
                package: request.package.to_owned(),
                path: written.clone(),
                deserialize: schema("deserialize")?,
                serialize: schema("serialize")?,
                item: builder.add_path(path),
                envelope: None,
            });
        }
        let index = builder.finish();
        notices.extend(Notice::of_skipped_files(&tree));

        let mut types = Vec::new();
        for (mut raw, (schemas, crd)) in drafts.into_iter().zip(steps()) {
            let item = raw.item.map(|id| &index[id]);
            match (complete(&mut raw, item, schemas, crd), item) {
                (Ok(()), _) => types.push(raw),
                (Err(Fault::NoSchema), _) if plan.old_schemars.is_some() => {
                    return Err(Failure(plan.schemars_too_old().into_iter().collect()).into());
                }
                (Err(fault), Some(item)) => {
                    notices.push(fault.notice(&raw.path).at(&item.file, item.line))
                }
                (Err(fault), None) => notices.push(fault.notice(&raw.path)),
            }
        }
        Ok(Self { types, index, notices })
    }
}

enum Fault {
    NoSchema,
    /// Under `schema = "disabled"`, the spec or the status.
    NoSchemaFor(&'static str),
    SchemaPanicked(String),
    CrdFailed(String),
}

impl Fault {
    fn notice(self, path: &str) -> Notice {
        const DERIVE: &str = "add `JsonSchema` to its `#[derive(...)]`";
        match self {
            Self::NoSchema => Notice::new(
                &TYPE_WITHOUT_SCHEMA,
                format!("`{path}` does not implement JsonSchema"),
                DERIVE,
            ),
            Self::NoSchemaFor(part) => Notice::new(
                &TYPE_WITHOUT_SCHEMA,
                format!("the {part} of `{path}` does not implement JsonSchema"),
                DERIVE,
            ),
            Self::SchemaPanicked(cause) => {
                let help = match cause.contains("overflow") {
                    true => {
                        "a type that contains itself cannot be inlined; derive `JsonSchema` for it in place of `KubeSchema`, without `#[schemars(inline)]`"
                    }
                    false => {
                        "mend the `JsonSchema` impl, or the `schema_with` or `default` function, that failed"
                    }
                };
                Notice::new(
                    &TYPE_PANICKED,
                    format!("making the schema of `{path}` failed: {cause}"),
                    help,
                )
            }
            Self::CrdFailed(cause) => Notice::new(
                &TYPE_PANICKED,
                format!("kube's `{path}::crd()` failed: {cause}"),
                "add `#[kube(schema = \"disabled\")]`; crdsmith still takes the schema from the spec and the status",
            ),
        }
    }
}

/// Adds the envelope, and the root's schema where kube was told to derive none.
fn complete(
    raw: &mut RawType,
    item: Option<&Item>,
    schemas: &Step,
    crd: &Step,
) -> Result<(), Fault> {
    if let Some(cause) = schemas.get("panic") {
        return Err(Fault::SchemaPanicked(cause.clone()));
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
    for schema in [&mut raw.deserialize, &mut raw.serialize] {
        let properties = &schema.root["properties"];
        for (part, expected) in [("spec", true), ("status", has_status)] {
            if expected && properties.get(part).is_none() {
                return Err(Fault::NoSchemaFor(part));
            }
        }
        if kube.is_some_and(|kube| kube.is_on("no_spec")) {
            lift_spec(schema);
        }
        if let Some(doc) = kube.and_then(|kube| kube.value("doc")) {
            schema.root["description"] = doc.trim().into();
        }
    }
    Ok(())
}

/// What `#[serde(flatten)]` on the spec makes of the root.
fn lift_spec(schema: &mut RawSchema) {
    let spec = schema.root["properties"]["spec"].take();
    let name = spec["$ref"].as_str().and_then(|target| target.rsplit('/').next());
    let mut root = name.and_then(|name| schema.definitions.get(name)).cloned().unwrap_or(spec);
    if let Some(object) = root.as_object_mut() {
        object.retain(|key, _| key != "description" && key != "title");
        if let Some(status) = schema.root["properties"].get("status") {
            root["properties"]["status"] = status.clone();
        }
        schema.root = root;
    }
}

fn raw_schema(step: &Step, contract: &str, builder: &mut IndexBuilder) -> Result<RawSchema> {
    let text = |part: &str| step.get(&format!("{contract}.{part}"));
    let value = |part| text(part).map(|text| serde_json::from_str::<Value>(text)).transpose();
    let mut root = json!({"type": "object", "properties": {}, "required": ["spec"]});
    for part in ["spec", "status"] {
        if let Some(schema) = value(part)? {
            root["properties"][part] = schema;
        }
    }
    Ok(RawSchema {
        root: value("root")?.unwrap_or(root),
        definitions: text("definitions")
            .map(|text| serde_json::from_str(text))
            .transpose()?
            .unwrap_or_default(),
        items: text("generator")
            .map(|text| declarations(text, builder))
            .unwrap_or_default()
            .into_iter()
            .collect(),
    })
}

/// Reads each definition's name and `schema_id` from the generator's `Debug` text.
fn declarations(generator: &str, builder: &mut IndexBuilder) -> Vec<(String, ItemId)> {
    static ENTRY: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| {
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
