//! A diff never passes because the old side was not found.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use pretty_assertions::assert_eq;

use super::git::git;
use super::{brief, case, crd, diff, strings, widget};
use crate::support::{Run, Scratch};

const REMOVED: [&str; 1] = ["error field-removed spec.b"];

/// A repository with a project in `op/`, whose API has the fields `a` and `b`.
fn start(output: &str) -> Scratch {
    let scratch = Scratch::new();
    git(&scratch, &["init", "-qb", "main"]);
    let config = format!("version: 1\nsources: [{{files: in}}]\noutputs: [{{dir: {output}}}]\n");
    scratch.write("op/crdsmith.yaml", config);
    set_api(&scratch, "op", &["a", "b"]);
    scratch
}

fn set_api(scratch: &Scratch, project: &str, fields: &[&str]) {
    scratch.write(format!("{project}/in/w.json"), widget(strings(fields)).to_string());
}

fn generate(scratch: &Scratch) {
    scratch.run(&["generate", "--config", "op/crdsmith.yaml"]).exits(0);
}

fn commit(scratch: &Scratch) {
    git(scratch, &["add", "-A"]);
    git(scratch, &["commit", "-qm", "All"]);
}

/// Commits, and removes `b` from the API.
fn break_it(scratch: &Scratch) -> Run {
    commit(scratch);
    set_api(scratch, "op", &["a"]);
    diff(scratch, &["--config", "op/crdsmith.yaml"])
}

#[test]
fn a_hook_in_a_linked_worktree_finds_the_old_side() {
    let scratch = start("gen");
    generate(&scratch);
    commit(&scratch);
    git(&scratch, &["worktree", "add", "-qb", "other", "linked", "main"]);
    set_api(&scratch, "linked/op", &["a"]);
    let hook = format!(
        "#!/bin/sh\nexec '{}' diff --config op/crdsmith.yaml\n",
        env!("CARGO_BIN_EXE_crdsmith")
    );
    scratch.write(".git/hooks/pre-commit", hook);
    std::fs::set_permissions(
        scratch.path(".git/hooks/pre-commit"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let mut commit = Command::new("git");
    commit
        .current_dir(scratch.path("linked"))
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env_remove("GITHUB_BASE_REF");
    commit.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-qam",
        "Break",
    ]);
    let run = Run::of(&mut commit).exits(1).says("error[field-removed]");
    assert!(!run.stderr.contains("another place"), "{run}");
}

#[test]
fn links_are_followed() {
    for (output, link) in [("chart/crds", "op/chart"), ("crds", "op/crds")] {
        let scratch = start(output);
        std::fs::create_dir_all(scratch.path("charts/w")).unwrap();
        symlink("../charts/w", scratch.path(link)).unwrap();
        generate(&scratch);
        let run = break_it(&scratch).exits(1);
        assert_eq!((brief(&run), &*run.stderr), (REMOVED.map(String::from).to_vec(), ""));
        let old = format!("git:HEAD:op/{output}");
        assert_eq!(brief(&diff(&scratch, &[&old, "op/in"])), REMOVED);
    }
}

#[test]
fn a_submodule_is_read_at_the_commit_that_the_old_side_has() {
    let (charts, scratch) = (Scratch::new(), start("charts/crds"));
    charts.write("README", "").commit_all();
    let url = charts.root().to_str().unwrap();
    git(
        &scratch,
        &["-c", "protocol.file.allow=always", "submodule", "add", "-q", url, "op/charts"],
    );
    let commit_output = || {
        generate(&scratch);
        git(&scratch, &["-C", "op/charts", "add", "-A"]);
        git(&scratch, &["-C", "op/charts", "commit", "-qm", "CRDs"]);
    };
    commit_output();
    break_it(&scratch).exits(1);
    commit_output();
    let judge = || diff(&scratch, &["--config", "op/crdsmith.yaml"]);
    let run = judge().exits(1);
    assert_eq!((brief(&run), &*run.stderr), (REMOVED.map(String::from).to_vec(), ""));
    git(&scratch, &["submodule", "deinit", "-q", "-f", "op/charts"]);
    judge().exits(2).says("git submodule update --init");
}

#[test]
fn an_output_that_git_cannot_have_had_stops_the_diff() {
    for pattern in ["gen", "*_widgets.yaml"] {
        let scratch = start("gen");
        scratch.write(".gitignore", pattern);
        generate(&scratch);
        break_it(&scratch).exits(2).says("is ignored by git");
    }
    let outside = Scratch::new();
    let scratch = start("crds");
    symlink(outside.root(), scratch.path("op/crds")).unwrap();
    break_it(&scratch).exits(2).says("outside the repository");
}

#[test]
fn crds_that_were_in_another_place_are_found() {
    let scratch = Scratch::new();
    git(&scratch, &["init", "-qb", "main"]);
    scratch.write("deploy/crd.json", widget(strings(&["a", "b"])).to_string());
    commit(&scratch);
    scratch.write("crdsmith.yaml", "version: 1\nsources: [{files: in}]\noutputs: [{dir: gen}]\n");
    set_api(&scratch, ".", &["a"]);
    assert_eq!(brief(&diff(&scratch, &[]).exits(1).says("deploy/crd.json")), REMOVED);

    git(&scratch, &["rm", "-q", "deploy/crd.json"]);
    let template = "{{- if .Values.crds }}\nmetadata: {name: widgets.example.com}\nopenAPIV3Schema: {}\n{{- end }}\n";
    scratch.write("templates/crd.yaml", template);
    git(&scratch, &["add", "templates"]);
    git(&scratch, &["commit", "-qm", "Template"]);
    diff(&scratch, &[]).exits(2).says("seems to have CRDs in templates/crd.yaml");
}

#[test]
fn a_release_whose_kinds_come_from_a_command_is_generated() {
    let scratch = Scratch::new();
    let config = "version: 1\nsources: [{command: [cat, api.txt]}]\noutputs: [{dir: gen}]\n";
    scratch.write("crdsmith.yaml", config);
    scratch.write("api.txt", widget(strings(&["a", "b"])).to_string()).commit_all();
    scratch.write("api.txt", widget(strings(&["a"])).to_string());
    assert_eq!(brief(&diff(&scratch, &["git:HEAD"]).exits(1)), REMOVED);
}

#[test]
fn a_kind_from_a_command_is_released_even_if_only_other_crds_were_committed() {
    let scratch = Scratch::new();
    let config = "version: 1\nsources: [{command: [cat, api.txt]}]\noutputs: [{dir: gen}]\n";
    let gadget = crd("Gadget", strings(&["a"]));
    let both = |fields: &[&str]| format!("{gadget}\n---\n{}", widget(strings(fields)));
    scratch.write("crdsmith.yaml", config).write("api.txt", gadget.to_string());
    scratch.run(&["generate"]).exits(0);
    scratch.commit_all();
    git(&scratch, &["tag", "without"]);
    scratch.write("api.txt", both(&["a", "b"]));
    commit(&scratch);
    git(&scratch, &["tag", "with"]);
    scratch.run(&["generate"]).exits(0);
    commit(&scratch);
    scratch.write("api.txt", both(&["a"]));
    assert_eq!(brief(&diff(&scratch, &["--released", "git:with", "git:HEAD"]).exits(1)), REMOVED);
    diff(&scratch, &["--released", "git:without", "git:HEAD"]).exits(0);
}

#[test]
fn a_projects_first_crds_pass() {
    let scratch = Scratch::new();
    scratch.write("README", "").commit_all();
    let config =
        "version: 1\nreleased: git:latest-tag\nsources: [{files: in}]\noutputs: [{dir: gen}]\n";
    scratch.write("crdsmith.yaml", config);
    set_api(&scratch, ".", &["a"]);
    assert_eq!(diff(&scratch, &[]).exits(0).says("every CRD is new").rules(), ["crd-added"]);
}

#[test]
fn annotations_have_paths_from_the_root_of_the_repository() {
    let scratch = start("gen");
    generate(&scratch);
    break_it(&scratch);
    for command in ["check", "diff"] {
        Run::of(
            scratch
                .command()
                .current_dir(scratch.path("op/in"))
                .args([command, "--format", "github"]),
        )
        .exits(1)
        .says("::error file=op/gen/example.com_widgets.yaml,");
    }
}

#[test]
fn patches_beside_the_crds_are_no_reason_to_stop() {
    let scratch = case("kubebuilder-layout");
    let run = diff(&scratch, &["old", "new"]).exits(1).says("-k applies");
    // The webhook that converts is in a patch.
    assert!(run.rules().contains(&"storage-version-lossy".into()));
    assert_eq!(run.findings(), diff(&scratch, &["old/bases", "new/bases"]).findings());
    scratch.run(&["lint", "new"]).exits(0).says("1 CRD checked");
    scratch.commit_all();
    assert_eq!(diff(&scratch, &["git:HEAD:old", "new"]).exits(1).rules(), run.rules());
    // By itself, the same document is a CRD that lacks a great deal.
    scratch.run(&["lint", "new/patches"]).exits(1);
}
