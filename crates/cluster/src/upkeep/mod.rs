//! The steps that `crdsmith-operator` takes, each on the same evidence as the commands.
//!
//! None writes a backup, so none rewrites an object within a version.

mod migrations;
mod old_writers;
mod storage;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;
use http::Method;

pub use self::migrations::{links, progress_beside, record_links, recorded, without_old_paths};
pub use self::old_writers::old_writers;
pub use self::storage::Storage;
use crate::Result;
use crate::access::Installed;
pub use crate::api::permissions::{Right, may};
use crate::api::{Client, Collection, FIELD_MANAGER};
use crate::crds::{guard, served, shared_lists};
pub use crate::record::versioned;

/// Creates a CRD by server-side apply, which unlike a POST can be allowed for one name alone.
/// The next [`Installed::replace`] gives up the ownership of its fields.
pub fn create(client: &Client, crd: &Crd) -> Result<()> {
    let (name, crds) = (crd.name(), "/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
    let url = format!("{crds}/{name}?fieldManager={FIELD_MANAGER}");
    // The server ignores this where it creates, and no stored CRD has it. So nothing is overwritten.
    let mut object = crd.to_value();
    object["metadata"]["resourceVersion"] = "1".into();
    match client.send(Method::PATCH, &url, Some(&object))? {
        // Someone else was first.
        answer if answer.status == 409 => Ok(()),
        answer => answer.accepted(format!("create the CRD {name}")).map(drop),
    }
}

/// The stored values that installing `wanted` would hide, or leave to the next apply to erase.
pub fn endangered_by(
    client: &Client,
    installed: &Installed,
    wanted: &Crd,
    migrations: &[Migration],
) -> Result<Vec<Finding>> {
    let mut findings = guard::hidden_by(client, installed, wanted)?;
    if wanted.spec.versions != installed.crd.spec.versions {
        findings.extend(shared_lists::unmerged(client, migrations, &installed.crd, wanted)?);
    }
    Ok(findings)
}

/// Waits until the server answers for each version that the CRD serves.
pub fn wait_until_served(client: &Client, crd: &Crd) -> Result<()> {
    Collection::all_served(crd).try_for_each(|version| served::wait_for(client, &version, &[]))
}
