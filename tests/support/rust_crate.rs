//! Scratch crates with API types.
//!
//! All have the same dependencies and profile, so that the shared target directory compiles
//! k8s-openapi once.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Scratch, repository};

/// The name of the package that `Scratch::rust_crate` writes.
pub const PACKAGE: &str = "demo";

pub const DEPENDENCIES: &str = r#"[dependencies]
k8s-openapi = { version = "0.29", features = ["schemars", "v1_34"] }
kube = { version = "5.3", default-features = false, features = ["derive"] }
schemars = "1.2"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
"#;

/// The end of a workspace's root manifest.
pub const PROFILE: &str = "[profile.dev]\ndebug = false\n";

impl Scratch {
    /// Writes the package `demo` at the root, with `lib` as its src/lib.rs.
    pub fn rust_crate(&self, lib: &str) -> &Self {
        let manifest =
            format!("{}\n{DEPENDENCIES}\n[workspace]\n\n{PROFILE}", self.package(PACKAGE));
        self.write("Cargo.toml", manifest).write("src/lib.rs", lib).seed_lock_file(".")
    }

    /// Writes a config that generates these types of `demo` into generated/.
    pub fn rust_config(&self, types: &[&str]) -> &Self {
        let types = types.join(", ");
        let config = format!(
            "version: 1\nsources:\n  - package: {PACKAGE}\n    types: [{types}]\noutputs:\n  - dir: generated\n"
        );
        self.write("crdsmith.yaml", config)
    }

    /// A `[package]` table. Cargo tells local packages apart by name and version alone, so each
    /// scratch directory has a version of its own.
    pub fn package(&self, name: &str) -> String {
        let mut hasher = DefaultHasher::new();
        self.root().hash(&mut hasher);
        let patch = hasher.finish() >> 32;
        format!("[package]\nname = \"{name}\"\nversion = \"0.1.{patch}\"\nedition = \"2024\"\n")
    }

    /// Pins the workspace in `directory` to this repository's versions.
    pub fn seed_lock_file(&self, directory: &str) -> &Self {
        self.copy(&repository("Cargo.lock"), format!("{directory}/Cargo.lock"))
    }
}
