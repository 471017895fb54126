//! A `command` source: the project's own generator.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use crdsmith_core::document::{CrdSet, Text};
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::inert;
use crdsmith_rust::schemas::refusal_to_run;
use crdsmith_rust::workspace::{ReadMode, environment};

use super::in_place::Holder;
use super::rules::GENERATOR_FAILED;
use crate::config::Project;
use crate::report;

/// What the command of source `index` prints.
pub fn crds(
    project: &Project,
    index: usize,
    program: &str,
    arguments: &[String],
) -> Result<Vec<Crd>> {
    let name = arguments.iter().fold(program.to_owned(), |line, word| format!("{line} {word}"));
    let located = |finding: Finding| {
        let at = FieldPath::root().key("sources").index(index).key("command");
        Failure::from(project.locate(finding, &at))
    };
    if project.read == Some(ReadMode::Source) {
        return Err(located(refusal_to_run("command")).into());
    }
    let failure = |what: String, help: &str, stderr: &str| {
        let mut finding = Finding::new(&GENERATOR_FAILED, format!("`{name}` {what}")).help(help);
        finding.detail = (!stderr.is_empty()).then(|| stderr.to_owned());
        located(finding)
    };
    let is_path = Path::new(program).components().count() > 1;
    let file =
        if is_path { std::path::absolute(project.path(program))? } else { PathBuf::from(program) };
    let mut command = Command::new(file);
    command.args(arguments).current_dir(project.root()).env_clear().envs(environment());
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        let help = "give the program and each argument as an item of its own; there is no shell";
        failure(format!("cannot be started: {error}"), help, "")
    })?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let stderr = stderr.trim_end();
    if !output.status.success() {
        return Err(
            failure(format!("failed ({})", output.status), "fix what it reports", stderr).into()
        );
    }

    let path = PathBuf::from(format!("<output of {}>", inert(&name)));
    let text = Text::from_bytes(&path, output.stdout).map_err(Failure::from)?;
    // A generator that writes into a chart may print the template around its CRDs too.
    let file = Holder::new(text, false).parse(&[]);
    let crds = file.map_or_else(CrdSet::unreadable, CrdSet::of).complete()?;
    if crds.is_empty() {
        let help =
            "make it print YAML or JSON to stdout; for one that writes files, use a `files` source";
        return Err(failure("printed no CRD".into(), help, stderr).into());
    }
    if !stderr.is_empty() {
        report::note(stderr);
    }
    Ok(crds.into_iter().map(|file| file.crd).collect())
}
