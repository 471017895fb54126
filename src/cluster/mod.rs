//! A live cluster: reading its CRDs, and migrating its objects.
//!
//! `migrate`, `contract` and `restore` are the commands. All of them change an object through
//! `rewrite`, and a CRD through `install`, once `guard` has found that it hides no value.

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
mod subject;

use anyhow::{Context, Result};
use crdsmith_core::model::Crd;

use self::api::client::Client;
pub use self::api::connection::Connection;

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
            value["apiVersion"] = crdsmith_core::model::CRD_API_VERSION.into();
            value["kind"] = crdsmith_core::model::CRD_KIND.into();
            let unreadable = || format!("cannot read the CRD {}", value["metadata"]["name"]);
            crds.push(Crd::from_value(&value).with_context(unreadable)?);
        }
        Ok(())
    })?;
    Ok(crds)
}
