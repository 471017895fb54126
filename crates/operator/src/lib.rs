//! What a Kubernetes operator links to carry its CRDs across an upgrade.
//!
//! One call before the first reconcile installs or upgrades the CRDs, serves the conversion
//! webhook, and migrates storage in the background:
//!
//! ```no_run
//! # async fn run(client: kube::Client) -> Result<(), crdsmith_operator::Error> {
//! # const WIDGETS: &str = "";
//! // const WIDGETS: &str = include_str!("../generated/example.com_widgets.yaml");
//! crdsmith_operator::operator!(client, "widgets").crds([WIDGETS]).start().await?;
//! # Ok(())
//! # }
//! ```
//!
//! An operator that may only read its CRDs calls [`Operator::check`] in place of
//! [`Operator::start`]. Both say what they do through `tracing`, and `start` also through Events.
//!
//! Nothing here depends on kube or k8s-openapi, so any release of those works beside it.

#[cfg(feature = "upkeep")]
mod upkeep;
pub mod webhook;

#[cfg(feature = "upkeep")]
pub use self::upkeep::{Error, Operator, Problem, Running};
