//! Outputs with `inPlace`: a chart's own templates, and manifests with other objects.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::project;
use crate::support::widget::{WIDGET, renamed};
use crate::support::{Scratch, repository};

const FILE: &str = "chart/templates/crd.yaml";
const SIZE: &str = "              size:\n";

fn template() -> String {
    std::fs::read_to_string(repository("tests/fixtures/in-place/widget.yaml")).unwrap()
}

fn chart(text: &str) -> Scratch {
    let scratch = project(&format!("  - {{file: {FILE}, inPlace: true}}\n"));
    scratch.write("chart/Chart.yaml", "name: demo\n").write(FILE, text);
    scratch
}

fn annotate(scratch: &Scratch, key: &str) {
    scratch.edit(
        "in/widget.yaml",
        "metadata:\n",
        &format!("metadata:\n  annotations: {{{key}: x}}\n"),
    );
}

#[test]
fn only_the_lines_that_differ_change_however_the_file_is_saved() {
    let field = "              note: {type: string, description: 'A {{ b }}'}\n";
    let comment = "                # A comment in the schema.\n";
    let written = "                note:\n                  description: A {{ \"{{\" }} b }}\n                  type: string\n";
    let expected = template()
        .replace(comment, &format!("{written}{comment}"))
        .replace("minimum: 1.0", "minimum: 2");
    let ways: [fn(&str) -> String; 3] = [
        str::to_owned,
        |it| format!("\u{FEFF}{}", it.replace('\n', "\r\n")),
        |it| it.trim_end().to_owned(),
    ];
    for saved in ways {
        let scratch = chart(&saved(&template()));
        scratch.commit_all();
        scratch.run(&["check"]).exits(0);
        assert_eq!(scratch.run(&["diff", "git:HEAD", "--format=json"]).exits(0).rules(), [""; 0]);

        scratch.edit("in/widget.yaml", SIZE, &format!("{field}{SIZE}"));
        scratch.edit("in/widget.yaml", "minimum: 1", "minimum: 2");
        scratch.run(&["check"]).exits(1).says("output-stale").says("`spec.note`");
        scratch.run(&["generate"]).exits(0);
        assert_eq!(scratch.read(FILE), saved(&expected));
        scratch.run(&["check"]).exits(0);
        scratch.run(&["diff", "git:HEAD"]).exits(1).says("minimum");
    }
}

#[test]
fn the_sources_annotations_join_the_wrappers_and_a_migrations_record_leaves_again() {
    let block = "  annotations:\n    {{- with .Values.a }}\n    {{- toYaml . | nindent 4 }}\n    {{- end }}\nspec:";
    for text in [
        template(),
        WIDGET.replace("{{", "{{ \"{{\" }}"),
        WIDGET.replacen("spec:", block, 1).replace("{{name", "{{ \"{{\" }}name"),
    ] {
        let scratch = chart(&text);
        annotate(&scratch, "crdsmith/open-migrations");
        scratch.run(&["generate"]).exits(0);
        assert!(scratch.read(FILE).contains("\n    crdsmith/open-migrations: x\n"));
        scratch.write("in/widget.yaml", WIDGET).run(&["generate"]).exits(0);
        assert_eq!(scratch.read(FILE), text);
    }
}

#[test]
fn a_new_key_never_parts_a_map_from_what_the_template_adds_to_it() {
    let text = template().replace("  labels: {{- include \"labels\" . | nindent 4 }}\n", "");
    let scratch = chart(&text);
    scratch
        .edit("in/widget.yaml", "metadata:\n", "metadata:\n  labels: {a: b}\n")
        .run(&["generate"])
        .exits(0);
    let name = "  name: widgets";
    assert_eq!(scratch.read(FILE), text.replace(name, &format!("  labels:\n    a: b\n{name}")));
}

#[test]
fn what_cannot_be_owned_is_an_error_at_its_line() {
    let annotations = "  annotations:\n";
    let cases = [
        ("served: true", "served: {{ .Values.served }}", "computes a part"),
        (
            "served: true",
            "served: {{ if .Values.a }}true{{ else }}false{{ end }}",
            "computes a part",
        ),
        ("  scope: Namespaced", "{{ include \"scope\" . }}", "computes a part"),
        ("{{`{{name}}`}}", "{{name}}", "computes a part"),
        ("served: true", "storage: true", "is written twice"),
        ("  scope: Namespaced", "\tscope: Namespaced", "no key of a CRD"),
        ("Namespaced\n", "Namespaced\r", "CR alone"),
        ("  scope: Namespaced", "<<<<<<< HEAD", "merge-conflict"),
        (
            "default: \"on\", enum: [\"on\", \"off\"]}",
            "}{{ end }}{{ if .Values.a }}",
            "around this template action",
        ),
        (
            annotations,
            "  annotations: {{ toYaml .Values.a | nindent 4 }}\n",
            "among the CRD's annotations",
        ),
        (annotations, "  {{- with .Values.a }}\n  annotations:\n", "among the CRD's annotations"),
    ];
    for (old, new, message) in cases {
        let text = template().replacen(old, new, 1);
        let line =
            template().lines().zip(text.lines()).position(|(old, new)| old != new).unwrap() + 1;
        let scratch = chart(&text);
        annotate(&scratch, "note");
        for command in ["check", "generate"] {
            let run = scratch.run(&[command, "--format=json"]).exits(2).says(message);
            let found = &run.findings()[0];
            assert_eq!(
                (&found["rule"], &found["file"]),
                (&json!("output-not-editable"), &json!(FILE))
            );
            assert!([line, line + 1].iter().any(|it| found["line"] == *it), "{run}");
        }
        assert_eq!(scratch.read(FILE), text);
    }

    // The anchor goes with its key, and the alias stays.
    let aliased = template().replace("mode: {type: string", "mode: {type: string, title: &m a");
    let scratch = chart(&aliased.replace("How large. In metres.", "*m"));
    scratch.edit("in/widget.yaml", "How large. In metres.", "a");
    scratch.run(&["generate"]).exits(2).says("anchors");
}

#[test]
fn a_webhook_of_the_sources_has_to_be_in_the_template() {
    let client = "{service: {name: hook, namespace: system, path: /convert}}";
    let conversion = format!(
        "{{strategy: Webhook, webhook: {{conversionReviewVersions: [v1], clientConfig: {client}}}}}"
    );
    let scratch = chart(&template());
    scratch.edit(
        "crdsmith.yaml",
        "outputs:",
        &format!("    conversion: {{Widget: {conversion}}}\noutputs:"),
    );
    scratch.commit_all();
    scratch.run(&["check"]).exits(0);
    assert_eq!(scratch.run(&["diff", "git:HEAD", "--format=json"]).exits(0).rules(), [""; 0]);
    let plain = WIDGET.replace("{{", "{{ \"{{\" }}");
    scratch.write(FILE, &plain).run(&["check"]).exits(2).says("names no webhook");

    // Where it is spelled out, it follows the sources, but for the service's name and namespace.
    let own = conversion.replace("system", "ours").replace("/convert", "/old");
    scratch.write(FILE, plain.replace("  group:", &format!("  conversion: {own}\n  group:")));
    scratch.run(&["generate"]).exits(0);
    assert!(scratch.read(FILE).contains("namespace: ours\n          path: /convert\n"));
}

#[test]
fn other_objects_stay_and_every_crd_is_accounted_for() {
    let (gadget, foreign) = (renamed("Gadget", "example.com"), renamed("Other", "other.io"));
    let namespace = "# Ours\napiVersion: v1\nkind: Namespace\nmetadata: {name: 'a'}\n";
    let item = |text: &str| format!("- {}\n", text.trim_end().replace('\n', "\n  "));
    let stream = [namespace, WIDGET, &foreign].join("---\n");
    let list = format!("apiVersion: v1\nkind: List\nitems:\n{}{}", item(WIDGET), item(&foreign));
    let scratch = project("  - {file: all.yaml, inPlace: true}\n");
    scratch.run(&["generate"]).exits(2).says("spec: {}");
    scratch
        .write("all.yaml", &stream)
        .run(&["generate"])
        .exits(2)
        .says("do not give others.other.io");
    scratch.edit("crdsmith.yaml", "inPlace", "kinds: [Widget], inPlace").commit_all();
    assert_eq!(scratch.run(&["diff", "git:HEAD", "--format=json"]).exits(0).rules(), [""; 0]);
    scratch.edit("in/widget.yaml", "minimum: 1", "minimum: 0");
    for text in [list, stream] {
        scratch.write("all.yaml", &text).run(&["generate"]).exits(0);
        assert_eq!(scratch.read("all.yaml"), text.replacen("minimum: 1", "minimum: 0", 1));
    }

    scratch.write("in/gadget.yaml", &gadget).edit("crdsmith.yaml", "[Widget]", "[Widget, Gadget]");
    let run = scratch.run(&["generate", "--format=json"]).exits(2);
    let (before, stub) = (scratch.read("all.yaml"), run.findings()[0]["detail"].take());
    scratch.write("all.yaml", before.clone() + stub.as_str().unwrap()).run(&["generate"]).exits(0);
    assert_eq!(scratch.read("all.yaml"), format!("{before}---\n{gadget}"));

    scratch.edit("crdsmith.yaml", "inPlace", "header: Ours, inPlace");
    scratch.run(&["check"]).exits(2).says("remove `header`");
}

#[test]
fn a_version_without_a_type_is_kept_and_reaches_the_other_outputs() {
    let old = "    {{- if .Values.old }}\n    - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}\n    {{- end }}\n";
    let text = template().replace("    - name: v1\n", &format!("{old}    - name: v1\n"));
    let scratch = chart(&text);
    scratch.copy(&repository("tests/fixtures/released/in-place"), ".").run(&["generate"]).exits(0);
    assert_eq!(scratch.read(FILE), text);
    let copy: Value = serde_json::from_str(&scratch.read("dist/crd.yaml")).unwrap();
    assert_eq!(copy["spec"]["versions"][0]["name"], "v1alpha1");

    // A new version goes after the condition's end.
    let version = &WIDGET[WIDGET.find("  - name: v1\n").unwrap()..];
    let second = version.replace("v1\n", "v1beta1\n").replace("storage: true", "storage: false");
    scratch.write("in/widget.yaml", format!("{WIDGET}{second}"));
    scratch
        .edit("crdsmith.yaml", "[v1alpha1, v1]", "[v1alpha1, v1beta1, v1]")
        .run(&["generate"])
        .exits(0);
    assert!(scratch.read(FILE).contains(&format!("{old}    - name: v1beta1\n")));
    scratch
        .write("in/widget.yaml", WIDGET)
        .edit("crdsmith.yaml", "v1beta1, ", "")
        .run(&["generate"])
        .exits(0);
    assert_eq!(scratch.read(FILE), text);

    scratch.edit("crdsmith.yaml", "versions: [v1alpha1]", "versions: [v0]");
    scratch.run(&["check"]).exits(2).says("has no v0 of Widget");
    scratch
        .edit("crdsmith.yaml", "[v0]", "[v1]")
        .run(&["check"])
        .exits(2)
        .says("give v1 of Widget already");
}

#[test]
fn a_migration_may_not_change_a_kept_version() {
    let version = &WIDGET[WIDGET.find("  - name: v1\n").unwrap()..];
    let old = version.replace("v1\n", "v1alpha1\n").replace("storage: true", "storage: false");
    let text = format!("{WIDGET}{old}").replace("{{", "{{ \"{{\" }}");
    let migration = "version: 1\ntarget: {group: example.com, kind: Widget}\n\
                     steps: [{move: {from: spec.style, to: spec.mode}}]\n";
    let scratch = chart(&text);
    scratch
        .copy(&repository("tests/fixtures/released/in-place"), ".")
        .write("move.yaml", migration);
    scratch.edit("crdsmith.yaml", "outputs:", "migrations: [{file: move.yaml}]\noutputs:");
    scratch.run(&["generate"]).exits(1).says("a migration changes v1alpha1");
    assert_eq!(scratch.read(FILE), text);
}

#[test]
fn a_large_integer_follows_in_its_last_digit() {
    let with = |default: &str| {
        WIDGET.replace("minimum: 1\n", &format!("minimum: 1\n                default: {default}\n"))
    };
    let (old, new) = (with("9007199254740992"), with("9007199254740993"));
    let scratch = project("  - {file: all.yaml, inPlace: true}\n");
    scratch.write("all.yaml", &old).write("in/widget.yaml", &new);
    scratch.run(&["check"]).exits(1).says("output-stale");
    scratch.run(&["generate"]).exits(0);
    assert_eq!(scratch.read("all.yaml"), new);
}

#[test]
fn a_key_whose_indentation_comes_from_an_action_is_not_removed() {
    let plain = WIDGET.replace("{{name}}", "it");
    let text = plain.replace(SIZE, &format!("              {{{{/* c */ -}}}}\n{SIZE}"));
    let scratch = chart(&text);
    let size = plain.find(SIZE).unwrap()..plain.find("            type: object").unwrap();
    scratch.write("in/widget.yaml", plain.replace(&plain[size], ""));
    scratch.run(&["generate"]).exits(2).says("around this template action");
    assert_eq!(scratch.read(FILE), text);

    scratch.write("in/widget.yaml", plain.replace("minimum: 1", "minimum: 2"));
    scratch.run(&["generate"]).exits(0);
    assert_eq!(scratch.read(FILE), text.replace("minimum: 1", "minimum: 2"));
}
