//! Sides in git, and the defaults.

use std::process::Command;

use pretty_assertions::assert_eq;

use super::{brief, crd, diff, strings, widget};
use crate::support::{Run, Scratch};

const CONFIG: &str =
    "version: 1\nsources: [{files: api}]\noutputs: [{dir: generated, labels: {a: b}}]\n";

pub fn git(scratch: &Scratch, args: &[&str]) {
    let mut command = Command::new("git");
    command.current_dir(scratch.root()).env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    Run::of(command.args(args)).exits(0);
}

/// Makes `fields` the API of the project in `operator/`, and commits it with its output.
fn commit(scratch: &Scratch, fields: &[&str]) {
    scratch.write("operator/api/widget.json", widget(strings(fields)).to_string());
    scratch.run(&["generate", "--config", "operator/crdsmith.yaml"]).exits(0);
    git(scratch, &["add", "-A"]);
    git(scratch, &["commit", "-qm", "Change the API"]);
}

/// A repository whose branch `topic` drops `owner`, while `main` has since gained `region`.
fn repository() -> Scratch {
    let scratch = Scratch::new();
    git(&scratch, &["init", "-qb", "main"]);
    scratch.write("operator/crdsmith.yaml", CONFIG);
    commit(&scratch, &["size", "owner"]);
    git(&scratch, &["branch", "topic"]);
    commit(&scratch, &["size", "owner", "region"]);
    git(&scratch, &["checkout", "-q", "topic"]);
    commit(&scratch, &["size"]);
    scratch
}

fn diff_in(scratch: &Scratch, directory: &str, args: &[&str]) -> Run {
    Run::of(
        scratch
            .command()
            .current_dir(scratch.path(directory))
            .args(["diff", "--format", "json"])
            .args(args),
    )
}

#[test]
fn by_default_fresh_output_meets_the_merge_base() {
    let scratch = repository();
    scratch.write("operator/api/widget.json", widget(strings(&["size", "paused"])).to_string());
    let before = scratch.snapshot();
    let run = diff_in(&scratch, "operator/api", &[]).exits(1);
    assert_eq!(brief(&run), ["error field-removed spec.owner", "info field-added spec.paused"]);
    assert_eq!(run.findings()[0]["file"], "../generated/example.com_widgets.yaml");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_pull_requests_base_branch_is_used() {
    let scratch = repository();
    git(&scratch, &["branch", "release"]);
    let mut command = scratch.command();
    command.current_dir(scratch.path("operator")).arg("diff").env("GITHUB_BASE_REF", "release");
    Run::of(&mut command).exits(0).says("no changes").says("merge base with release");
}

#[test]
fn a_ref_follows_the_config_as_it_was() {
    let scratch = repository();
    git(&scratch, &["mv", "operator/generated", "operator/crds"]);
    scratch.edit("operator/crdsmith.yaml", "dir: generated", "dir: crds");
    let run = diff_in(&scratch, "operator", &["git:main"]).exits(1);
    assert_eq!(brief(&run), ["error field-removed spec.owner", "error field-removed spec.region"]);
}

#[test]
fn other_peoples_files_in_an_output_are_not_compared() {
    let scratch = repository();
    scratch.write("operator/crdsmith.yaml", format!("{CONFIG}ignore: [vendor.yaml]\n"));
    scratch.write("operator/generated/vendor.yaml", crd("Gadget", strings(&["a"])).to_string());
    commit(&scratch, &["size"]);
    assert_eq!(brief(&diff_in(&scratch, "operator", &["git:HEAD"]).exits(0)), [""; 0]);
}

#[test]
fn a_path_at_a_ref_is_from_here_or_from_the_top() {
    let scratch = repository();
    for (directory, old) in [
        ("", "git:HEAD~1:operator/api"),
        ("operator", "git:HEAD~1:api/widget.json"),
        ("operator", "git:HEAD~1:operator/api/"),
        ("operator/generated", "git:HEAD~1:../api"),
    ] {
        let run = diff_in(&scratch, directory, &[old, "git:HEAD:operator/api"]).exits(1);
        assert_eq!(brief(&run), ["error field-removed spec.owner"], "{old}");
    }
    diff(&scratch, &["git:HEAD:nowhere", "operator/api"]).exits(2).says("has no nowhere");
    diff(&scratch, &["git:mian:operator", "operator/api"]).exits(2).says("no commit `mian`");
}

#[test]
fn a_ref_cannot_become_an_option() {
    let scratch = repository();
    let before = scratch.snapshot();
    for old in [
        "git:--output=written",
        "git:--output=written:api",
        "git:HEAD --output=written",
        "git:HEAD:--output=written",
    ] {
        diff_in(&scratch, "operator", &[old, "api"]).exits(2);
    }
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_shallow_clone_gets_a_fix_that_works() {
    let (origin, clone) = (repository(), Scratch::new());
    git(&clone, &["clone", "-q", "--depth=1", &format!("file://{}", origin.root().display()), "."]);
    diff_in(&clone, "operator", &["git:HEAD~1"]).exits(2).says("shallow clone");
    let run =
        diff_in(&clone, "operator", &[]).exits(2).says("shallow clone").says("fetch-depth: 0");
    let fix = run.stderr.split('`').find_map(|quoted| quoted.strip_prefix("git fetch")).unwrap();
    let fix: Vec<_> = fix.split_whitespace().map(|word| word.trim_matches('\'')).collect();
    git(&clone, &[&["fetch"], &fix[..]].concat());
    assert_eq!(brief(&diff_in(&clone, "operator", &[])), ["error field-removed spec.owner"]);
}

#[test]
fn outside_a_repository_old_has_to_be_named() {
    let scratch = Scratch::new();
    scratch
        .write("crdsmith.yaml", CONFIG)
        .write("api/widget.json", widget(strings(&["a"])).to_string());
    let ceiling = scratch.root().parent().unwrap();
    Run::of(scratch.command().arg("diff").env("GIT_CEILING_DIRECTORIES", ceiling))
        .exits(2)
        .says("give OLD as a file");
}

#[test]
fn the_documented_workflow_passes_the_drift_check_and_fails_the_review() {
    let page = std::fs::read_to_string(crate::support::repository("docs/guides/ci.md")).unwrap();
    let workflow = page.split("```").find_map(|block| block.strip_prefix("yaml")).unwrap();
    let workflow: serde_json::Value = serde_yaml::from_str(workflow).unwrap();
    let steps = workflow["jobs"]["crds"]["steps"].as_array().unwrap();
    let scripts = steps.iter().filter_map(|step| step["run"].as_str()?.strip_prefix("crdsmith "));
    // The tests with a server run the rehearsal's step.
    let scripts = scripts.filter(|script| !script.starts_with("rehearse"));
    let scratch = repository();
    let exit_code = |script: &str| {
        let args = script.split('>').next().unwrap().split_whitespace();
        let mut command = scratch.command();
        Run::of(
            command.current_dir(scratch.path("operator")).env("GITHUB_BASE_REF", "main").args(args),
        )
        .code
    };
    assert_eq!(scripts.map(exit_code).collect::<Vec<_>>(), [Some(0), Some(0), Some(0), Some(1)]);
}
