//! What the server says that it serves and stores.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResource, APIResourceList};
use kube::core::params::GetParams;
use kube::core::{ApiResource, Request};
use serde::de::DeserializeOwned;

use super::client::Client;
use super::collection::Collection;
use crate::report;

const STORED_WITHIN: Duration = Duration::from_secs(120);
/// Behind a load balancer, each connection may reach another server.
const CONNECTIONS: usize = 8;

/// The resources of every version of a group, without their subresources.
pub fn resources(client: &Client, group: &str) -> Result<Vec<APIResource>> {
    let mut all = Vec::new();
    for version in document::<APIGroup>(client, "/apis", group)?.versions {
        all.extend(resources_in(client, group, &version.version)?);
    }
    Ok(all)
}

fn resources_in(client: &Client, group: &str, version: &str) -> Result<Vec<APIResource>> {
    let mut list: APIResourceList = document(client, &format!("/apis/{group}"), version)?;
    list.resources.retain(|resource| !resource.name.contains('/'));
    Ok(list.resources)
}

/// Empty for what the server does not serve.
fn document<T: DeserializeOwned + Default>(client: &Client, parent: &str, name: &str) -> Result<T> {
    let answer = client.send(Request::new(parent).get(name, &GetParams::default())?)?;
    if answer.status == 404 { Ok(T::default()) } else { answer.parsed() }
}

/// Waits until the server says that it stores this version. One that has not seen the CRD's change
/// yet accepts every write, and stores the old version again.
pub fn wait_until_stored(client: &Client, storage: &Collection) -> Result<()> {
    let ApiResource { group, version, kind, plural, .. } = &storage.resource;
    let digest =
        ring::digest::digest(&ring::digest::SHA256, format!("{group}/{version}/{kind}").as_bytes());
    let hash = Some(BASE64_STANDARD.encode(&digest.as_ref()[..8]));
    let is_stored = || {
        let resources = resources_in(client, group, version)?;
        anyhow::Ok(
            resources.iter().any(|one| one.name == *plural && one.storage_version_hash == hash),
        )
    };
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
            report::note(format_args!(
                "{}: waiting until the server stores {version}",
                storage.crd
            ));
        }
        ensure!(
            started.elapsed() < STORED_WITHIN,
            "discovery's storageVersionHash does not show that the server stores {storage}, so \
             storedVersions stays as it is; check every API server, and run the command again"
        );
        std::thread::sleep(Duration::from_millis(500));
    }
    Ok(())
}
