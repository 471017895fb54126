//! The check before every change of a CRD: would it hide or break a value that an object holds?

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::apiserver::validate::rules::{FIELD_UNKNOWN, VALUE_WRONG_TYPE};
use crdsmith_core::finding::Finding;
use crdsmith_core::model::{Crd, Schema, Version};

use crate::Result;
use crate::access::{ByPath, Installed, pass};
use crate::api::{Client, Collection};
use crate::object::pruned;
use crate::rules::VALUE_WOULD_BE_LOST;
use crate::validity::{errors_as, not_among};

/// The version closest to what is stored, with its schema now and in `wanted`.
pub fn stored_schemas<'a>(live: &'a Crd, wanted: &'a Crd) -> Option<(Collection, [&'a Schema; 2])> {
    let collection = Collection::as_stored(live)?;
    let [now, next] = [live, wanted].map(|crd| crd.version(collection.version())?.root());
    Some((collection, [now?, next?]))
}

/// The values that `wanted` lacks, or takes to be of another type.
pub fn hidden_by(client: &Client, installed: &Installed, wanted: &Crd) -> Result<Vec<Finding>> {
    unfit(client, installed, wanted, |error| error.rule == &VALUE_WRONG_TYPE)
}

/// Like `hidden_by`, with every other value that only `wanted` refuses.
pub fn refused_by(client: &Client, installed: &Installed, wanted: &Crd) -> Result<Vec<Finding>> {
    unfit(client, installed, wanted, |error| error.rule != &FIELD_UNKNOWN && error.path.is_some())
}

fn unfit(
    client: &Client,
    installed: &Installed,
    wanted: &Crd,
    counts: fn(&Finding) -> bool,
) -> Result<Vec<Finding>> {
    let live = &installed.crd;
    let Some(collection) = Collection::as_stored(live) else { return Ok(Vec::new()) };
    let is_unchanged = |version: &Version| {
        live.version(&version.name)
            .is_some_and(|now| (now.root(), now.storage) == (version.root(), version.storage))
    };
    if wanted.spec.versions.iter().all(is_unchanged) && wanted.has_webhook() == live.has_webhook() {
        return Ok(Vec::new());
    }
    let is_stored =
        |version: &&Version| version.storage || installed.stored_versions().contains(&version.name);
    let [now, next] =
        [live, wanted].map(|crd| Validator::new(crd, client.release.unwrap_or_default()));
    let mut findings = Vec::new();
    for version in wanted.spec.versions.iter().filter(is_stored) {
        // With a webhook each version has a shape of its own; without, they share one.
        let seen = if wanted.has_webhook() {
            Collection::served(live, &version.name)
        } else {
            Some(collection.clone())
        };
        let (Some(seen), Some(schema)) = (seen, version.root()) else { continue };
        let (mut hidden, mut refused) = (ByPath::default(), ByPath::default());
        pass::read(client, &seen, "checking that the CRD to install hides no value", |object| {
            hidden.add(&object, pruned(&object, schema));
            let mut errors = errors_as(&next, &version.name, &object);
            errors.retain(|error| version.served && counts(error));
            let errors = not_among(errors, || errors_as(&now, seen.version(), &object));
            refused.add(&object, errors.into_iter().filter_map(|error| error.path));
            Ok(())
        })?;
        for (paths, fault, help) in [
            (
                hidden,
                "lacks",
                "keep the field, or give the migration a `move` or `remove` step for it",
            ),
            (refused, "does not take", "keep the field as it is, or add a step that converts it"),
        ] {
            findings.extend(paths.described().map(|(path, objects)| {
                let message =
                    format!("the CRD to install {fault} {path}, which has a value in {objects}");
                let finding = Finding::new(&VALUE_WOULD_BE_LOST, message).crd(live.name());
                finding.version(&version.name).path(path).help(help)
            }));
        }
    }
    Ok(findings)
}
