//! Builds the user's crate and asks it for its schemas.

mod raw;
pub mod rules;

use anyhow::{Result, bail};

pub use self::raw::{RawSchema, RawType};
use crate::config::{Project, Source};
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::source::Index;

#[derive(Debug)]
pub struct Probed {
    /// In the order of the source's `types`. One that has an error among `findings` is left out.
    pub types: Vec<RawType>,
    pub index: Index,
    pub findings: Vec<Finding>,
}

/// The schemas of the types that `source` lists, which need not be CRD roots.
pub fn run(_: &Project, _: &Source, _: KubeVersion) -> Result<Probed> {
    bail!("the probe is not implemented")
}
