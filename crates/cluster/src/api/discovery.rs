//! What the server says that it serves and stores.

use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::{Client, Collection};
use crate::{Error, Progress, Result};

const STORED_WITHIN: Duration = Duration::from_secs(120);
/// Behind a load balancer, each connection may reach another server.
const CONNECTIONS: usize = 8;

/// The resources of every version of a group, without their subresources.
pub fn resources(client: &Client, group: &str) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for version in list(client, group, "versions")? {
        all.extend(list(client, version["groupVersion"].as_str().unwrap_or(group), "resources")?);
    }
    all.retain(|resource| resource["name"].as_str().is_some_and(|name| !name.contains('/')));
    Ok(all)
}

/// A list in the discovery document of a group or version. Empty if the server does not serve it.
fn list(client: &Client, api: &str, key: &str) -> Result<Vec<Value>> {
    let answer = client.get(&format!("/apis/{api}"))?;
    if answer.status == 404 {
        return Ok(Vec::new());
    }
    Ok(answer.accepted(format!("discover {api}"))?[key].as_array().cloned().unwrap_or_default())
}

/// Waits until the server says that it stores this version. One that has not seen the CRD's change
/// yet accepts every write, and stores the old version again.
pub fn wait_until_stored(client: &Client, storage: &Collection) -> Result<()> {
    let identity = format!("{}/{}", storage.api_version(), storage.kind);
    let digest = ring::digest::digest(&ring::digest::SHA256, identity.as_bytes());
    let hash = BASE64_STANDARD.encode(&digest.as_ref()[..8]);
    let has_hash = |one: &Value| one["name"] == storage.plural && one["storageVersionHash"] == hash;
    let is_stored = || Ok(list(client, &storage.api_version(), "resources")?.iter().any(has_hash));
    let started = Instant::now();
    for round in 0.. {
        let answers = std::thread::scope(|scope| {
            let asking = [(); CONNECTIONS].map(|()| scope.spawn(is_stored));
            asking.into_iter().filter_map(|thread| thread.join().ok()).collect::<Result<Vec<_>>>()
        })?;
        if answers == [true; CONNECTIONS] {
            break;
        }
        if round == 4 {
            let note =
                format!("{}: waiting until the server stores {}", storage.crd, storage.version());
            client.report(Progress::Note(note));
        }
        if started.elapsed() > STORED_WITHIN {
            return Err(Error::Timeout(format!(
                "discovery's storageVersionHash does not show that every API server stores \
                 {storage}, so storedVersions stays as it is"
            )));
        }
        client.sleep(Duration::from_millis(500))?;
    }
    Ok(())
}
