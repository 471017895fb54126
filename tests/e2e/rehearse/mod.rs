//! `rehearse`, on releases that a real install or upgrade shows to be good or bad.

mod charts;
mod plain;
mod running;

use std::process::Command;

use serde_json::Value;

use crate::server::crdsmith_with_programs;
use crate::support::{Run, Scratch, repository};

const CHART: &str = "apiVersion: v2\nname: op\nversion: 1.0.0\n";

/// A project in git, with a tag for each release.
struct Project(Scratch);

impl Project {
    fn of(fixture: &str) -> Self {
        let scratch = Scratch::new();
        scratch.copy(&repository(&format!("tests/fixtures/faults/{fixture}")), ".");
        Self(scratch)
    }

    fn generate(&self) -> &Self {
        self.0.run(&["generate"]).exits(0);
        self
    }

    fn release(&self, tag: &str) -> &Self {
        self.0.commit_all();
        Run::of(Command::new("git").current_dir(self.0.root()).args(["tag", tag])).exits(0);
        self
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = crdsmith_with_programs(&self.0);
        command.args(["rehearse", "--format=json"]).args(args);
        command
    }

    fn rehearse(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }
}

/// "level rule path (step)" of each finding.
fn found(run: &Run) -> Vec<String> {
    let line = |finding: &Value| {
        let parts = ["level", "rule", "path"].into_iter().filter_map(|key| finding[key].as_str());
        format!("{} ({})", Vec::from_iter(parts).join(" "), finding["step"].as_str().unwrap())
    };
    run.findings().iter().map(line).collect()
}
