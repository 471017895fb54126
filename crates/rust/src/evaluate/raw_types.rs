//! From the schemas that were read to `RawType`s.

use std::collections::BTreeMap;

use crdsmith_core::model::Crd;

use super::{EvalResult, Explain, Root, Schemas, decline};
use crate::raw::{KubeRelease, RawSchema, RawType, complete_root, envelope, root_of};
use crate::syntax::{Arguments, Index, IndexBuilder, Tree};
use crate::workspace::Notice;

type Types = BTreeMap<String, Result<RawType, Notice>>;

pub fn joined(paths: &[String], roots: Vec<Root>, tree: &mut Tree) -> EvalResult<(Types, Index)> {
    let mut builder = IndexBuilder::new(tree);
    let drafts = paths.iter().zip(roots).map(|(path, root)| {
        let has_schema = root.deserialize.parts.iter().any(|(part, _)| *part == "root");
        let item = builder.add_path(path);
        let deserialize = raw_schema(root.deserialize, &mut builder);
        let raw = RawType {
            path: path.clone(),
            item,
            serialize: raw_schema(root.serialize, &mut builder),
            envelope: None,
            kube: root.kube.map(|it| KubeRelease(it.major, it.minor, it.patch)),
            inlined: root.inlined.filter(|inlined| *inlined != deserialize.inlined()),
            deserialize,
        };
        (raw, has_schema)
    });
    let drafts: Vec<_> = drafts.collect();
    let index = builder.finish();

    let mut types = Types::new();
    for (mut raw, has_schema) in drafts {
        if let Some(release) = raw.kube {
            let Some((item, kube)) =
                raw.item.map(|id| &index[id]).and_then(|it| Some((it, it.kube.as_ref()?)))
            else {
                return decline(format!("`{}` is an alias, or a dependency's kind", raw.path))
                    .help("list a kind of the workspace by its own name");
            };
            let envelope = envelope(kube, release)
                .map_or_else(|| decline("an argument of `#[kube]` is not understood"), Ok);
            raw.envelope = Some(envelope.at(&item.file, item.line).item(|| item.name.clone())?);
            if !has_schema {
                complete_root(&mut raw, Some(kube));
            }
        }
        types.insert(raw.path.clone(), Ok(raw));
    }
    Ok((types, index))
}

fn raw_schema(schemas: Schemas, builder: &mut IndexBuilder) -> RawSchema {
    let items = schemas
        .names
        .into_iter()
        .filter_map(|(id, name)| Some((name, builder.add_schema_id(&id)?)));
    RawSchema {
        root: root_of(schemas.parts),
        definitions: schemas.definitions,
        items: items.collect(),
    }
}

fn envelope(kube: &Arguments, release: KubeRelease) -> Option<Crd> {
    let singular = kube
        .value("singular")
        .map(String::from)
        .or(kube.value("kind").map(str::to_ascii_lowercase))?;
    let plural = kube.value("plural").map_or_else(|| plural(&singular), String::from);
    let mut crd = envelope::from_attributes(kube, &plural)?;
    let version = &mut crd["spec"]["versions"][0];
    if release < KubeRelease(4, 2, 0) && !kube.has("status") {
        version["subresources"] = serde_json::json!({});
    }
    // Some releases paste these into JSON text, and fill in or refuse what is missing.
    let is_plain = kube.values("selectable").all(|path| !path.contains(['"', '\\']));
    let columns = version["additionalPrinterColumns"].as_array()?;
    let is_whole =
        columns.iter().all(|it| ["name", "type", "jsonPath"].iter().all(|key| it[key].is_string()));
    serde_json::from_value(crd).ok().filter(|_| is_plain && is_whole)
}

/// kube's own rule, which is not controller-gen's.
fn plural(word: &str) -> String {
    match word.strip_suffix('y') {
        Some(stem) if stem.ends_with(|letter| !"aeiou".contains(letter)) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|end| word.ends_with(end)) => {
            format!("{word}es")
        }
        _ => format!("{word}s"),
    }
}
