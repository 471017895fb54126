//! A live cluster.

mod client;
mod pages;

use anyhow::{Context, Result};

use self::client::Client;
use crate::model::Crd;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Every CRD of the cluster that a kubeconfig context names, with its `status.storedVersions`.
pub fn crds(context: Option<&str>) -> Result<Vec<Crd>> {
    let client = Client::connect(context, None)?;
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
