//! Builds that cargo takes for fresh, although their sources have other content now.
//!
//! Cargo goes by modification times. It misses a file that was replaced by an older one, and takes
//! another checkout's build in a shared target directory for this one's.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use cargo_metadata::Artifact;

use super::artifact;
use super::plan::Plan;
use crate::workspace::inputs::{Inputs, digest, identity};
use crate::workspace::{Host, cache};

/// Which sources one particular rlib was seen with.
pub struct Record {
    file: PathBuf,
    rlib: u64,
    sources: u64,
}

impl Record {
    pub fn of(library: &Artifact, plan: &Plan) -> Self {
        let mut sources = Inputs::default();
        sources.add_compiled(library, &plan.workspace_root);
        let rlib = artifact::rlib(library);
        let name = format!("{:016x}.built", digest(&rlib));
        Self {
            file: cache::directory(&plan.target_directory).join(name),
            rlib: identity(&rlib),
            sources: sources.content_digest(),
        }
    }

    pub fn contradicts_earlier(&self) -> bool {
        let earlier = fs::read_to_string(&self.file).unwrap_or_default();
        earlier.starts_with(&format!("{} ", self.rlib)) && earlier != self.text()
    }

    pub fn save(&self, host: &dyn Host) -> Result<()> {
        host.write(&self.file, self.text().as_bytes())
    }

    fn text(&self) -> String {
        format!("{} {}", self.rlib, self.sources)
    }

    /// The argument that makes cargo build the library for these sources, beside its stale build.
    /// Cargo keeps a build for each profile, and this setting has no effect on what the code does.
    pub fn separate_build(&self, library: &Artifact) -> String {
        let units = 1000 + digest((self.rlib, self.sources)) % 1_000_000;
        let package = serde_json::Value::from(library.package_id.repr.as_str());
        format!("--config=profile.dev.package.{package}.codegen-units={units}")
    }
}
