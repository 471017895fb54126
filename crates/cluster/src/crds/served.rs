//! Whether a schema, and the server behind it, keep both shapes of a migration's objects.

use std::time::{Duration, Instant};

use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::migration::{Migration, Step};
use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use serde_json::{Value, json};

use crate::api::{Client, Collection, Part};
use crate::object::pruned;
use crate::{Error, Result};

const SERVED_WITHIN: Duration = Duration::from_secs(120);
/// Behind a load balancer, each request may reach another server.
const ANSWERS_IN_A_ROW: u32 = 3;

/// An object with nothing but one value that has to be kept.
struct Sample<'a> {
    path: &'a FieldPath,
    object: Value,
}

fn steps_in<'a>(migrations: &'a [Migration], version: &str) -> impl Iterator<Item = &'a Step> {
    let own = migrations.iter().filter(move |migration| migration.target.has_version(version));
    own.flat_map(|migration| migration.steps.iter().filter(|step| !migration.is_fed(step)))
}

fn samples<'a>(migrations: &'a [Migration], version: &str) -> Vec<Sample<'a>> {
    let values = steps_in(migrations, version).flat_map(|step| match step.needs_two_shapes() {
        true => {
            vec![(step.path(), json!({"sample": null})), (step.path(), json!([{"sample": null}]))]
        }
        false => step.paths().map(|path| (path, Value::Null)).collect(),
    });
    values
        .map(|(path, value)| Sample { path, object: plant(path, value) })
        .filter(|sample| sample.object.is_object() && sample.object.get("metadata").is_none())
        .collect()
}

/// Why objects cannot be migrated under this schema, and where.
pub fn unsupported<'a>(
    migrations: &'a [Migration],
    version: &str,
    schema: &Schema,
) -> Option<(&'a FieldPath, &'static str)> {
    let mut samples = samples(migrations, version).into_iter();
    if let Some(sample) = samples.find(|sample| !pruned(&sample.object, schema).is_empty()) {
        let is_there = schema.at(sample.path).is_some();
        return Some((sample.path, if is_there { "takes only one shape at" } else { "lacks" }));
    }
    let vacating = steps_in(migrations, version).filter(|step| step.old_path().is_some());
    let mut moved = vacating.flat_map(Step::paths);
    // A default would refill the old path, or hide that the new one is empty.
    let has_default = |path: &&FieldPath| {
        path.last_key().is_some() && schema.at(path).is_some_and(|node| node.default.is_some())
    };
    moved.find(has_default).map(|path| (path, "has a default for"))
}

/// Waits until the server serves the version and keeps both shapes. It reports an unknown field
/// before it looks for the object, so a dry run on one that does not exist is enough.
pub fn wait_for(client: &Client, collection: &Collection, migrations: &[Migration]) -> Result<()> {
    let started = Instant::now();
    let samples = samples(migrations, collection.version()).into_iter().map(|sample| sample.object);
    for mut sample in samples.chain([json!({})]) {
        sample["apiVersion"] = collection.api_version().into();
        sample["kind"] = collection.kind.as_str().into();
        sample["metadata"] = json!({"name": "crdsmith-dry-run"});
        if collection.is_namespaced {
            sample["metadata"]["namespace"] = "default".into();
        }
        let mut in_a_row = 0;
        while in_a_row < ANSWERS_IN_A_ROW {
            let answer = collection.replace(client, Part::Main, &sample, true)?;
            let is_version_unknown =
                answer.status == 404 && answer.body["details"]["name"].is_null();
            in_a_row += 1;
            if is_version_unknown || answer.message().contains("unknown field") {
                if started.elapsed() > SERVED_WITHIN {
                    let (crd, reason) = (&collection.crd, answer.message());
                    let message = format!("the server does not take up the CRD {crd}: {reason}");
                    return Err(Error::Timeout(message));
                }
                in_a_row = 0;
                client.sleep(Duration::from_millis(200))?;
            }
        }
    }
    Ok(())
}
