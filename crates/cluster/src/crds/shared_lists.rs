//! Lists that several managers share. The server merges their items only while the schema says so;
//! otherwise a server-side apply by one of them replaces the whole list, without a conflict.

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::{Migration, steps_of};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::guard::stored_schemas;
use crate::Result;
use crate::access::{ByPath, pass};
use crate::api::{Client, Collection};
use crate::ownership::{Manager, Managers};
use crate::rules::VALUE_WOULD_BE_LOST;

/// An error for each shared list that `wanted` would stop merging, and a warning for each that
/// `live` has stopped merging for the sake of these migrations.
pub fn unmerged(
    client: &Client,
    migrations: &[Migration],
    live: &Crd,
    wanted: &Crd,
) -> Result<Vec<Finding>> {
    let Some((collection, [now, next])) = stored_schemas(live, wanted) else {
        return Ok(Vec::new());
    };
    let (mut soon, mut already) = (Vec::new(), Vec::new());
    now.walk(&mut |path, node| {
        if node.merges_items() && next.at(path).is_some_and(|node| !node.merges_items()) {
            soon.push(path.clone());
        } else if node.schema_type.is_none() && steps_of(migrations).any(|step| step.path() == path)
        {
            already.push(path.clone());
        }
    });
    let finding = |crd: &str, (path, objects): (FieldPath, String)| {
        let message = format!(
            "{crd} does not merge {path}, which several managers share in {objects}; an apply by \
             one would erase the others' items"
        );
        let finding = Finding::new(&VALUE_WOULD_BE_LOST, message).crd(live.name());
        finding.version(collection.version()).path(path)
    };
    let errors = shared(client, &collection, &soon)?.described().map(|list| {
        finding("the CRD to install", list).help(
            "let one manager apply the whole list, or migrate to a new version with `toVersion`",
        )
    });
    let warnings = shared(client, &collection, &already)?.described().map(|list| {
        let help =
            "pause those managers until the objects are rewritten and the tombstone is installed";
        finding("the cluster's CRD", list).level(Level::Warning).help(help)
    });
    Ok(errors.chain(warnings).collect())
}

fn shared(client: &Client, collection: &Collection, lists: &[FieldPath]) -> Result<ByPath> {
    let mut shared = ByPath::default();
    if lists.is_empty() {
        return Ok(shared);
    }
    pass::read(client, collection, "looking for lists with several managers", |object| {
        let managers = Managers::of(&object);
        let found = lists.iter().flat_map(|list| list.select(&object));
        let found = found.filter_map(|(list, value)| value.is_array().then_some(list));
        shared.add(&object, found.filter(|list| is_shared(list, &object, &managers)));
        Ok(())
    })?;
    Ok(shared)
}

/// Whether a manager applies only a part of the list. Inside items, an updater may own nothing but
/// defaults, so only appliers count there.
fn is_shared(list: &FieldPath, object: &Value, managers: &Managers) -> bool {
    let item_depth = list.segments().len() + 1;
    let has_more = |other: &Manager, applier: &Manager| {
        other.fields.locate(object).iter().any(|field| {
            let depth = field.path.segments().len();
            field.path.starts_with(list)
                && (depth == item_depth || (depth > item_depth && other.is_applier()))
                && !applier.fields.contains(field.member)
        })
    };
    managers.0.iter().any(|applier| {
        applier.is_applier()
            && applier.fields.locate(object).iter().any(|field| field.path.starts_with(list))
            && managers.0.iter().any(|other| has_more(other, applier))
    })
}
