//! A live cluster: reading its CRDs, and migrating its objects.
//!
//! `migrate`, `contract` and `restore` are the commands. All of them change an object through
//! `rewrite`, and a CRD through `install`, once `guard` has found that it hides no value.

mod across;
mod backup;
mod claims;
mod client;
mod collection;
mod connection;
pub mod contract;
mod contract_note;
mod discover;
mod field_set;
mod guard;
mod history;
mod install;
mod job;
mod last_applied;
mod managers;
pub mod migrate;
mod object;
mod pace;
mod pages;
mod pass;
mod permissions;
mod phases;
mod put_back;
mod relabel;
pub mod restore;
mod rewrite;
mod run;
mod scale;
mod served;
mod shared_lists;
mod subject;
mod survey;
mod tally;
#[cfg(test)]
mod tests;
mod undo;
mod within;

use anyhow::{Context, Result};

use self::client::Client;
pub use self::connection::Connection;
use crate::model::Crd;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Every CRD of the cluster that a kubeconfig context names, with its `status.storedVersions`.
pub fn crds(context: Option<&str>) -> Result<Vec<Crd>> {
    let client = Client::connect(&Connection {
        kubeconfig: None,
        context: context.map(str::to_owned),
        rate: std::num::NonZeroU32::MAX,
    })?;
    let mut crds = Vec::new();
    client.for_each_page(CRDS, |page| {
        for mut value in page {
            if let Some(metadata) = value["metadata"].as_object_mut() {
                metadata.retain(|key, _| ["name", "labels", "annotations"].contains(&&**key));
            }
            // The items of a built-in list do not repeat their type.
            value["apiVersion"] = crate::model::CRD_API_VERSION.into();
            value["kind"] = crate::model::CRD_KIND.into();
            let unreadable = || format!("cannot read the CRD {}", value["metadata"]["name"]);
            crds.push(Crd::from_value(&value).with_context(unreadable)?);
        }
        Ok(())
    })?;
    Ok(crds)
}
