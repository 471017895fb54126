//! Starting cargo where the user would start it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use crdsmith_core::finding::{Failure, Finding};

use crate::rules::{CARGO_UNAVAILABLE, PACKAGE_BUILD_FAILED, PACKAGE_NOT_FOUND};

/// What `cargo run` and `cargo test` say about the program that they start. Passed on, these
/// would make build scripts that watch them run again.
const OF_THIS_PROGRAM: [&str; 5] =
    ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "CARGO_CRATE_NAME", "CARGO_PRIMARY_PACKAGE"];

/// Variables that hold a path, which is relative to where crdsmith was started.
const DIRECTORIES: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_HOME"];

#[derive(Debug)]
pub struct Cargo {
    /// Where cargo runs, which decides its workspace, its config and the toolchain.
    pub directory: PathBuf,
}

impl Cargo {
    /// `place` is a directory or a Cargo.toml.
    pub fn at(place: &Path) -> Result<Self> {
        let found = place.canonicalize().map_err(|error| {
            let message = format!("cannot find {}: {error}", place.display());
            let help = "`manifestPath` names a Cargo.toml, and is relative to the config";
            failure(Finding::new(&PACKAGE_NOT_FOUND, message).help(help))
        })?;
        let directory = found.ancestors().find(|path| path.is_dir()).unwrap_or(&found);
        Ok(Self { directory: directory.to_owned() })
    }

    pub fn missing_manifest(&self) -> Option<Finding> {
        let message = format!("there is no Cargo.toml in or above {}", self.directory.display());
        nearest_package(&self.directory)
            .is_none()
            .then(|| Finding::new(&PACKAGE_NOT_FOUND, message))
    }

    pub fn config(&self) -> Result<cargo_config2::Config> {
        let options = cargo_config2::ResolveOptions::default().env(environment());
        cargo_config2::Config::load_with_options(&self.directory, options)
            .context("cannot read cargo's configuration")
    }

    pub fn command(&self, subcommand: &str) -> Command {
        let mut command = self.tool(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.arg(subcommand);
        command
    }

    /// Any program, in cargo's directory and environment.
    pub fn tool(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.directory).env_clear().envs(environment()).stdin(Stdio::null());
        command
    }

    /// The output of a cargo command. Its progress and its errors go to the user.
    pub fn ask(&self, command: &mut Command) -> Result<String> {
        let output = command.stderr(Stdio::inherit()).output().map_err(unavailable("cargo"))?;
        if !output.status.success() {
            let message =
                format!("cargo cannot load the workspace in {}", self.directory.display());
            let help = "fix what cargo reports above";
            return Err(failure(Finding::new(&PACKAGE_BUILD_FAILED, message).help(help)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// The directory at or above this one that has a Cargo.toml.
pub fn nearest_package(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|above| above.join("Cargo.toml").is_file())
}

/// The environment that cargo and rustc get.
pub fn environment() -> impl Iterator<Item = (OsString, OsString)> {
    let passed_on = env::vars_os().filter(|(name, _)| {
        !OF_THIS_PROGRAM.iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
    });
    passed_on.map(|(name, value)| match DIRECTORIES.iter().any(|directory| name == *directory) {
        true => (name, std::path::absolute(&value).map_or(value, PathBuf::into_os_string)),
        false => (name, value),
    })
}

pub fn unavailable(program: &str) -> impl FnOnce(io::Error) -> anyhow::Error {
    move |error| {
        let help = "a `package` source needs a Rust toolchain on the PATH; see https://rustup.rs";
        failure(
            Finding::new(&CARGO_UNAVAILABLE, format!("cannot start {program}: {error}")).help(help),
        )
    }
}

pub fn failure(finding: Finding) -> anyhow::Error {
    Failure(vec![finding]).into()
}
