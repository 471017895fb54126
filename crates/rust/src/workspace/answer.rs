//! What a package gives for a `Request`, whether it was read or compiled.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use serde::{Deserialize, Serialize};

use super::Notice;
use crate::raw::RawType;
use crate::rules::SCHEMARS_TOO_OLD;
use crate::syntax::Index;

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    /// By the paths of `Request::types`.
    pub types: BTreeMap<String, Result<RawType, Notice>>,
    /// Those of them that failed, but work with every subschema inlined, as `crd()` has it.
    pub only_inlined: BTreeMap<String, RawType>,
    /// What is taken as it is, by the path of a function, or of a type that has an old schemars.
    pub crds: BTreeMap<String, Result<Vec<Crd>, Notice>>,
    pub index: Index,
    /// About the package as a whole.
    pub notices: Vec<Notice>,
    pub old_schemars: Option<OldSchemars>,
}

/// A schemars before 1.0 among a package's dependencies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OldSchemars {
    pub package: String,
    pub manifest: PathBuf,
    pub version: String,
}

impl OldSchemars {
    /// The error for what takes more than `crd()`.
    pub fn error(&self, consequence: &str) -> Finding {
        let message =
            format!("`{}` uses schemars {}, so {consequence}", self.package, self.version);
        let help =
            "set `schemars = \"1\"` in Cargo.toml; with kube's derive, also use kube 2 or later";
        Notice::new(&SCHEMARS_TOO_OLD, message, help).at(&self.manifest, None).into_finding()
    }
}
