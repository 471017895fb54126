//! Whether a schema, and the server behind it, keep both shapes of a migration's objects.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use crdsmith_core::migration::engine::tree::plant;
use crdsmith_core::migration::{Migration, Step};
use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use http::Method;
use serde_json::{Value, json};

use crate::cluster::api::client::Client;
use crate::cluster::api::collection::Collection;
use crate::cluster::objects::object::pruned;

const SERVED_WITHIN: Duration = Duration::from_secs(120);
/// Behind a load balancer, each probe may reach another server.
const PROBES_IN_A_ROW: u32 = 3;

/// An object with nothing but one value that has to be kept.
struct Probe<'a> {
    path: &'a FieldPath,
    object: Value,
}

fn steps_in<'a>(migrations: &'a [Migration], version: &str) -> impl Iterator<Item = &'a Step> {
    let own = migrations.iter().filter(move |migration| migration.target.has_version(version));
    own.flat_map(|migration| &migration.steps)
}

fn probes<'a>(migrations: &'a [Migration], version: &str) -> Vec<Probe<'a>> {
    let values = steps_in(migrations, version).flat_map(|step| match step.needs_two_shapes() {
        true => {
            vec![(step.path(), json!({"probe": null})), (step.path(), json!([{"probe": null}]))]
        }
        false => step.paths().map(|path| (path, Value::Null)).collect(),
    });
    values
        .map(|(path, value)| Probe { path, object: plant(path, value) })
        .filter(|probe| probe.object.is_object() && probe.object.get("metadata").is_none())
        .collect()
}

/// Why objects cannot be migrated under this schema, and where.
pub fn lack<'a>(
    migrations: &'a [Migration],
    version: &str,
    schema: &Schema,
) -> Option<(&'a FieldPath, &'static str)> {
    let mut probes = probes(migrations, version).into_iter();
    if let Some(probe) = probes.find(|probe| !pruned(&probe.object, schema).is_empty()) {
        let is_there = schema.at(probe.path).is_some();
        return Some((probe.path, if is_there { "takes only one shape at" } else { "lacks" }));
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
    let probes = probes(migrations, &collection.version).into_iter().map(|probe| probe.object);
    for mut probe in probes.chain([json!({})]) {
        probe["apiVersion"] = collection.api_version().into();
        probe["kind"] = collection.kind.as_str().into();
        probe["metadata"] = json!({"name": "crdsmith-probe"});
        if collection.is_namespaced {
            probe["metadata"]["namespace"] = "default".into();
        }
        let url = collection.path_of(&probe) + "?dryRun=All&fieldValidation=Strict";
        let mut in_a_row = 0;
        while in_a_row < PROBES_IN_A_ROW {
            let answer = client.send(Method::PUT, &url, Some(&probe))?;
            let is_version_unknown =
                answer.status == 404 && answer.body["details"]["name"].is_null();
            in_a_row += 1;
            if is_version_unknown || answer.message().contains("unknown field") {
                let (crd, reason) = (&collection.crd, answer.message());
                ensure!(
                    started.elapsed() < SERVED_WITHIN,
                    "the server does not take up the CRD {crd}: {reason}"
                );
                in_a_row = 0;
                std::thread::sleep(Duration::from_millis(200));
            }
        }
    }
    Ok(())
}
