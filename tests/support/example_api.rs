//! This repository's API crate and config, copied so that a test can edit them.

use super::rust_crate::{DEPENDENCIES, PROFILE};
use super::{Scratch, repository};

const TYPES: &str = "api/src/openstack/v1beta1.rs";

impl Scratch {
    pub fn example_api(&self) -> &Self {
        // The scratch crates' dependencies, so that they are compiled once, and the two that api/ names.
        let own = "kube-core = \"5.3\"\nkube-derive = \"5.3\"\n";
        self.write(
            "api/Cargo.toml",
            format!("{}\n{DEPENDENCIES}{own}", self.package("example-api")),
        );
        self.write(
            "Cargo.toml",
            format!("[workspace]\nmembers = [\"api\"]\nresolver = \"3\"\n\n{PROFILE}"),
        );
        for path in ["api/src", "crdsmith.yaml"] {
            self.copy(&repository(path), path);
        }
        // Without its migration the move can be made in either direction.
        let config = self.read("crdsmith.yaml");
        self.write("crdsmith.yaml", &config[..config.find("migrations:").unwrap_or(config.len())]);
        self.edit("api/src/openstack/mod.rs", "mod tolerations;", "").seed_lock_file(".")
    }

    /// Moves `tolerations` from `OperatorSpec` to `ContainerSpec`, and gives the source as it was.
    pub fn move_tolerations_back(&self) -> String {
        let source = self.read(TYPES);
        let end = "    pub tolerations: Vec<Toleration>,\n";
        let field = &source
            [source.find("    /// Tolerations of").unwrap()..source.find(end).unwrap() + end.len()];
        self.edit(TYPES, field, "").edit(
            TYPES,
            "pub struct ContainerSpec {\n",
            &format!("pub struct ContainerSpec {{\n{field}"),
        );
        source
    }
}
