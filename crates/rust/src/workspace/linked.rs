//! The crates that a build links. `cargo tree` resolves their features as the build will, which
//! `cargo metadata` does not.

use std::process::Command;

use serde::{Deserialize, Serialize};

use super::Cargo;

/// A package, or one among its dependencies, direct or not.
#[derive(Clone, Serialize, Deserialize)]
pub struct Linked {
    pub name: String,
    pub version: String,
    pub features: Vec<String>,
}

impl Linked {
    pub fn command(cargo: &Cargo, selection: &[String]) -> Command {
        let mut command = cargo.command("tree");
        command.args(selection).arg("--edges=normal,no-proc-macro");
        command.args(["--prefix=none", "--color=never", "--format={f}|{p}"]);
        command
    }

    pub fn parse(output: &str) -> Vec<Self> {
        let each = |line: &str| {
            let (features, package) = line.split_once('|')?;
            let mut words = package.split(' ');
            Some(Self {
                name: words.next()?.to_owned(),
                version: words.next()?.trim_start_matches('v').to_owned(),
                features: features.split_terminator(',').map(String::from).collect(),
            })
        };
        output.lines().filter_map(each).collect()
    }
}
