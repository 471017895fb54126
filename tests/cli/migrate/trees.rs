//! What else a repository holds: docs, encrypted files, and kustomizations without a renderer.
//! tests/e2e/kustomize.rs has those with one.

use std::process::Command;

use pretty_assertions::assert_eq;

use super::{HEADER, crd, widget};
use crate::support::{Run, Scratch};

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("m.yaml", format!("{HEADER}- move: {{from: spec.old, to: spec.new.value}}\n"));
    scratch
}

fn files(scratch: &Scratch, args: &[&str]) -> Run {
    Run::of(scratch.command().env("PATH", "").args(["migrate", "files", "-m", "m.yaml"]).args(args))
}

/// The object in a plain block, a list item and a quote, and an old one in blocks to leave alone.
fn guide(object: &str) -> String {
    let with = |margin: &str| -> String {
        format!("```yaml\n{object}```").lines().map(|line| format!("{margin}{line}\n")).collect()
    };
    let old = widget("old: 1");
    format!(
        "# Guide\n\n{}\n1. Then:\n\n{}\n{}\n```yaml skip\n{old}```\n<!-- crdsmith: skip -->\n\n\
         ~~~yml\n{old}~~~\n````md\n```yaml\n{old}```\n````\n```yaml\nnot: [yaml\n```\n",
        with(""),
        with("   "),
        with("> ")
    )
}

#[test]
fn markdown_is_taken_on_request_and_otherwise_mentioned() {
    let (old, new) = (guide(&widget("old: 1 # One.")), guide(&widget("new:\n    value: 1 # One.")));
    let scratch = project();
    scratch.write("docs/guide.md", &old).write("docs/other.md", "A Widget.\n");
    let run = files(&scratch, &["--write", "docs"]).exits(1).says("[markdown-passed-over]");
    assert!(run.stdout.contains("guide.md:8") && !run.stdout.contains("other.md"), "{run}");
    files(&scratch, &["--check", "--markdown", "docs"]).exits(1).says("guide.md:8");
    let diff = files(&scratch, &["docs/guide.md"]).exits(0).stdout;
    Run::with_stdin(Command::new("git").current_dir(scratch.root()).arg("apply"), diff.as_bytes())
        .exits(0);
    assert_eq!(scratch.read("docs/guide.md"), new);
    scratch.write("docs/guide.md", old.replace('\n', "\r\n"));
    files(&scratch, &["--write", "--markdown", "docs"]).exits(0).says("3 objects in 1 file");
    assert_eq!(scratch.read("docs/guide.md"), new.replace('\n', "\r\n"));
}

#[test]
fn an_affected_block_that_is_not_yaml_is_an_error_unless_it_is_skipped() {
    let scratch = project();
    scratch.write("a.md", format!("Text.\n```yaml\n{}```\n", widget("old: 1\n  and so on")));
    files(&scratch, &["a.md"]).exits(1).says("[markdown-block-unread]").says("a.md:7");
    files(scratch.edit("a.md", "```yaml", "```yaml fragment"), &["a.md"]).exits(1);
    files(scratch.edit("a.md", "fragment", "skip"), &["a.md"]).exits(0);
}

#[test]
fn a_line_of_dots_stands_for_more_of_the_same() {
    let block = |spec| format!("```yaml\n{}```\n", widget(spec).replace("spec:", "...\nspec:"));
    let scratch = project();
    files(scratch.write("a.md", block("old: 1\n  ...")), &["--write", "a.md"]).exits(0);
    assert_eq!(scratch.read("a.md"), block("new:\n    value: 1\n  ..."));
}

#[test]
fn a_conflict_in_a_patch_is_an_error() {
    let scratch = project();
    scratch.write("app/kustomization.yaml", "resources: [a.yaml]\npatches: [path: patch.yaml]\n");
    scratch.write("app/a.yaml", widget("old: 1"));
    scratch.write("app/patch.yaml", widget("{old: 1, new: {value: 2}}"));
    files(&scratch, &["--write", "app"]).exits(1).says("[object-unmigratable]").says("patch.yaml");
}

#[test]
fn a_target_outside_a_kustomization_is_reported() {
    let scratch = project();
    scratch.edit("m.yaml", "version: v1", "version: v1, toVersion: v2");
    scratch.write("flux.yaml", "spec:\n  patches:\n  - target: {kind: Widget, version: v1}\n");
    files(&scratch, &["flux.yaml"]).exits(1).says("[patch-affected]").says("flux.yaml:3");
}

#[test]
fn validate_judges_blocks_at_the_lines_of_the_file() {
    let scratch = project();
    scratch.write("crd.yaml", crd("required: [size], properties: {size: {type: integer}}"));
    let blocks = [("", "size: big"), (" fragment", "{}"), ("", "size: 1")];
    let blocks = blocks.map(|(mark, spec)| format!("```yaml{mark}\n{}```\n", widget(spec)));
    scratch
        .write("docs/a.md", format!("Text.\n{}", blocks.concat()))
        .write("docs/b.yaml", widget("size: 1"));
    let validate =
        |args: &[&str]| scratch.run(&[&["validate", "--crds", "crd.yaml"], args].concat());
    validate(&["docs/a.md"]).exits(1).says("a.md:7").says("2 objects checked, 1 invalid");
    validate(&["docs"]).exits(1).says("[markdown-passed-over]");
    validate(&["--markdown", "docs"]).exits(1).says("3 objects checked");
    validate(&["--markdown", "--exclude", "*.md", "docs"]).exits(0).says("1 object checked");
}

#[test]
fn an_encrypted_document_is_refused_only_if_it_would_change() {
    let sealed = |spec| widget(spec) + "sops: {mac: 'ENC[AES256_GCM,data:x]', version: 3.9.0}\n";
    let scratch = project();
    scratch.write("deploy/a.yaml", widget("old: 1"));
    scratch.write("deploy/secret/b.yaml", sealed("old: ENC[AES256_GCM,data:y]"));
    let before = scratch.snapshot();
    files(&scratch, &["--write", "deploy"])
        .exits(1)
        .says("[document-encrypted]")
        .says("sops --decrypt");
    assert_eq!(scratch.snapshot(), before);
    for pattern in
        ["secret", "b.yaml", "deploy/secret/*", "secret/*.yaml", "./deploy/secret/b.yaml"]
    {
        files(&scratch, &["--exclude", pattern, "deploy"]).exits(0).says("1 object in 1 file");
    }
    scratch.write("deploy/secret/b.yaml", sealed("other: 1"));
    files(&scratch, &["deploy"]).exits(0);
    scratch.write("deploy/secret/b.yaml", sealed("old: 1").replace("Widget", "ENC[x]"));
    files(&scratch, &["deploy"]).exits(1).says("hides whether");
}

#[test]
fn without_a_renderer_patches_follow_but_are_not_proven() {
    let scratch = project();
    let kustomization = "resources: [a.yaml]\npatches:\n- target: {kind: Widget}\n  patch: |\n    \
                         - {op: replace, path: /spec/old, value: 2}\n";
    scratch.write("app/a.yaml", widget("old: 1")).write("app/kustomization.yaml", kustomization);
    files(&scratch, &["--write", "app"]).exits(1).says("[kustomization-unproven]").says("PATH");
    assert_eq!(scratch.read("app/kustomization.yaml"), kustomization);
    scratch
        .write("crdsmith.yaml", "version: 1\nlint: {rules: {kustomization-unproven: warning}}\n");
    files(&scratch, &["--write", "app"]).exits(0).says("warning[kustomization-unproven]");
    assert_eq!(scratch.read("app/kustomization.yaml"), kustomization.replace("/old", "/new/value"));
}

#[test]
fn a_fence_may_stand_on_the_line_of_a_list_marker() {
    let guide = |spec| {
        let indented = widget(spec).replace('\n', "\n   ");
        format!(
            "- ```sh\n  ls\n  ```\n\n```yaml\n{}```\n1. ```yaml\n   {indented}```\n",
            widget(spec)
        )
    };
    let scratch = project();
    files(scratch.write("a.md", guide("old: 1")), &["--write", "a.md"]).exits(0).says("2 objects");
    assert_eq!(scratch.read("a.md"), guide("new:\n    value: 1"));
}

/// A base, and a patch in `p.yaml` that meets it by its `target`.
fn patched(patch: &str) -> Scratch {
    let scratch = project();
    let kustomization = "resources: [a.yaml]\npatches: [{path: p.yaml, target: {kind: Widget}}]\n";
    scratch.write("app/kustomization.yaml", kustomization);
    scratch.write("app/a.yaml", widget("old: 1")).write("app/p.yaml", patch);
    scratch
}

#[test]
fn an_encrypted_patch_with_a_placeholder_kind_is_refused() {
    let scratch = patched("kind: any\nspec:\n  old: ENC[x]\nsops: {mac: x}\n");
    files(&scratch, &["--write", "app"]).exits(1).says("[document-encrypted]").says("p.yaml");
}

#[test]
fn a_migration_for_any_document_does_not_keep_patches_from_following() {
    let scratch = patched("- {op: replace, path: /spec/old, value: 2}\n");
    scratch.write("any.yaml", "version: 1\ntarget: any\nsteps: [move: {from: zone, to: region}]\n");
    files(&scratch, &["-m", "any.yaml", "--write", "--rule=kustomization-unproven=off", "app"])
        .exits(0);
    assert_eq!(scratch.read("app/p.yaml"), "- {op: replace, path: /spec/new/value, value: 2}\n");
}
