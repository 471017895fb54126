//! A live cluster: reading its CRDs, and migrating its objects.
//!
//! `migrate`, `contract`, `restore` and `status` are the commands. They change an object through
//! `rewrite`, which compares what the server keeps with what was sent, and only if `hidden` finds
//! nothing in it. They change a CRD through `install`, once `guard` has found that it hides no value.

mod api;
mod backup;
pub mod contract;
mod crds;
mod job;
pub mod migrate;
mod objects;
mod ownership;
pub mod restore;
pub mod rules;
mod run;
pub mod status;
mod subject;

use anyhow::Result;
use crdsmith_core::model::Crd;

use self::api::client::Client;
use self::api::collection::Collection;
pub use self::api::connection::Connection;
use self::crds::install::Installed;
pub use self::subject::Scope;

/// Every CRD of the cluster that a kubeconfig context names, with its `status.storedVersions`.
pub fn crds(context: Option<&str>) -> Result<Vec<Crd>> {
    let client = Client::connect(&Connection {
        kubeconfig: None,
        context: context.map(str::to_owned),
        rate: std::num::NonZeroU32::MAX,
    })?;
    let mut crds = Vec::new();
    client.for_each_page(&Collection::of_crds(""), |page, _| {
        for mut value in page {
            if let Some(metadata) = value["metadata"].as_object_mut() {
                metadata.retain(|key, _| ["name", "labels", "annotations"].contains(&&**key));
            }
            crds.push(Installed::of(value)?.crd);
        }
        Ok(())
    })?;
    Ok(crds)
}
