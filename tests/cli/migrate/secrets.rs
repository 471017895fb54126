//! No output holds a Secret's value.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{HEADER, crd, widget};
use crate::support::{Run, Scratch};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n\
                      stringData: {a: \"postgres://u:hunter2@h:bad/x\"}\n";

fn for_secrets(step: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "m.yaml",
        format!("version: 1\ntarget: {{group: '', kind: Secret}}\nsteps:\n- {step}"),
    );
    scratch
}

/// The text output, once every format is seen to keep the secret.
#[track_caller]
fn silent(scratch: &Scratch, args: &[&str], code: i32) -> Run {
    let runs = ["json", "markdown", "github", "text"].map(|format| {
        let run = scratch.run(&[args, &["--format", format]].concat()).exits(code);
        assert!(!run.to_string().contains("hunter2"), "{run}");
        run
    });
    runs.into_iter().next_back().unwrap()
}

const FILES: [&str; 5] = ["migrate", "files", "-m", "m.yaml", "app"];

#[test]
fn a_failed_conversion_gives_only_the_type() {
    for value in
        ["url(self).getHost()", "string(duration(self))", "string(int(self.split(':')[2]))"]
    {
        let step = format!("convert: {{from: stringData.a, to: stringData.b, value: \"{value}\"}}");
        silent(for_secrets(&step).write("app/s.yaml", SECRET), &FILES, 1).says("from a string");
    }
}

#[test]
fn a_diff_hides_the_values_and_then_does_not_apply() {
    let patch = "- {op: add, path: /stringData/a, value: hunter2}\n";
    let patched = "resources: [s.yaml]\npatches: [{path: p.yaml, target: {kind: Secret}}]\n";
    let scratch = for_secrets("move: {from: stringData.a, to: stringData.b}");
    scratch
        .write("app/s.yaml", SECRET)
        .write("app/p.yaml", patch)
        .write("app/kustomization.yaml", patched);
    scratch.write("app/t.yaml", SECRET.replace("{name: s}", "\n  name: {{ .Release.Name }}"));
    scratch.write("app/a.md", format!("```yaml\n{SECRET}```\n"));
    let diff = silent(&scratch, &[&FILES[..], &["--markdown"]].concat(), 1)
        .says("+stringData: {b: (hidden)}")
        .stdout;
    let before = scratch.snapshot();
    Run::with_stdin(Command::new("git").current_dir(scratch.root()).arg("apply"), diff.as_bytes())
        .exits(128);
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_secret_beside_or_inside_another_object_is_hidden_too() {
    let scratch = Scratch::new();
    scratch.write("m.yaml", format!("{HEADER}- move: {{from: spec.old, to: spec.new}}\n"));
    scratch.write("app/a.yaml", widget("old: 1") + "---\nstringData: {a: hunter2}\nkind: Secret\n");
    silent(&scratch, &FILES, 0).says("+  new: 1");
    scratch.write("app/a.yaml", "kind: Secret\nstringData: {a: !!int hunter2}\n");
    silent(&scratch, &FILES, 2).says("[yaml-invalid]");
    let fields = "kind: {type: string}, data: {type: object, additionalProperties: {type: string, enum: [x]}}";
    scratch.write("crd.yaml", crd(&format!("properties: {{{fields}}}")));
    scratch.write("app/a.yaml", widget("{kind: Secret, data: {a: hunter2}}"));
    silent(&scratch, &["validate", "--crds=crd.yaml", "app"], 1).says("[value-not-in-enum]");
}

#[test]
fn an_object_in_a_secret_is_migrated_unseen() {
    let secret =
        |spec| format!("kind: Secret\ndata: {{w.yaml: {}}}\n", STANDARD.encode(widget(spec)));
    let scratch = Scratch::new();
    scratch.write(
        "m.yaml",
        format!("{HEADER}- convert: {{from: spec.a, to: spec.b, value: int(self)}}"),
    );
    silent(scratch.write("app/s.yaml", secret("a: hunter2")), &FILES, 1)
        .says("[object-unmigratable]");
    scratch.write("app/s.yaml", secret("a: 7")).run(&[&FILES[..], &["--write"]].concat()).exits(0);
    assert_eq!(scratch.read("app/s.yaml").replace('"', ""), secret("b: 7"));
}

#[test]
fn a_value_in_a_comment_is_hidden_too() {
    let scratch = for_secrets("move: {from: stringData.a, to: stringData.b}");
    let data = "stringData:\n  # a: hunter2\n  a: new # Was hunter2.\n#  c: hunter2\n";
    scratch.write("s.yaml", format!("apiVersion: v1\nkind: Secret\n{data}"));
    silent(&scratch, &["migrate", "files", "-m", "m.yaml", "s.yaml"], 0).says("# (hidden)");
}

#[test]
fn an_object_inside_a_listed_secret_is_not_quoted() {
    let scratch = Scratch::new();
    scratch
        .write("m.yaml", format!("{HEADER}- mapValues: {{path: spec.mode, values: {{a: b}}}}\n"));
    let secret =
        serde_json::json!({"kind": "Secret", "stringData": {"w": widget("mode: hunter2")}});
    scratch.write("s.yaml", format!("apiVersion: v1\nkind: List\nitems: [{secret}]\n"));
    silent(&scratch, &["migrate", "files", "-m", "m.yaml", "s.yaml"], 1).says("[value-unmapped]");
}
