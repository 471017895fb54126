//! Each kind of output, and its options.

use pretty_assertions::assert_eq;

use super::{HEADER, project};
use crate::support::widget::{WIDGET, renamed};
use crate::support::{assert_golden, repository};

#[test]
fn a_stream_is_ordered_by_kind_and_group_as_controller_gen_orders_it() {
    let scratch = project("  - file: dist/crds.yaml\n");
    let (early, late) = (renamed("Anvil", "z.example.com"), renamed("Anvil", "zz.example.com"));
    scratch.write("in/a.yaml", &late).write("in/z.yaml", &early).run(&["generate"]).exits(0);
    let expected = format!("{HEADER}---\n{early}---\n{late}---\n{WIDGET}");
    assert_eq!(scratch.read("dist/crds.yaml"), expected);
    assert_eq!(scratch.run(&["generate", "--stdout"]).exits(0).stdout, expected);
    assert_eq!(
        scratch.run(&["generate", "--stdout", "--kind=Widget"]).exits(0).stdout,
        format!("{HEADER}---\n{WIDGET}")
    );
    scratch.run(&["generate", "--stdout", "--kind=Nope"]).exits(2).says("use one of");
}

#[test]
fn an_output_has_its_own_names_filter_header_and_metadata() {
    let scratch = project(
        "  - dir: plain
  - dir: chart
    kinds: [Widget]
    fileNames: {widgets.example.com: widget-crd.yaml}
    header: ''
    labels: {team: a}
    annotations: {note: 'no'}
headerFile: LICENSE.txt
year: 2026
",
    );
    scratch
        .write("LICENSE.txt", "# Copyright YEAR Us\r\n\r\nNot a comment")
        .write("in/b.yaml", renamed("Gadget", "example.com"));
    scratch.run(&["generate"]).exits(0).says("3 files written");
    assert_eq!(
        scratch.read("plain/example.com_widgets.yaml"),
        format!("# Copyright 2026 Us\n\n# Not a comment\n---\n{WIDGET}")
    );
    let metadata = "metadata:\n  annotations:\n    note: \"no\"\n  labels:\n    team: a\n";
    assert_eq!(
        scratch.read("chart/widget-crd.yaml"),
        format!("---\n{}", WIDGET.replace("metadata:\n", metadata))
    );
}

#[test]
fn descriptions_are_cut_per_source_and_subtree() {
    let scratch = project("  - dir: out\n");
    scratch.edit("crdsmith.yaml", "files: in", "files: in\n    maxDescLen: 0\n    descriptions: [{kind: Widget, path: spec.size, maxDescLen: 15}]");
    let text = scratch.run(&["generate", "--stdout"]).exits(0).stdout;
    let descriptions: Vec<_> =
        text.lines().map(str::trim).filter(|line| line.starts_with("description")).collect();
    assert_eq!(descriptions, ["description: How large."]);
}

#[test]
fn templates_references_and_schemas_are_pinned() {
    let scratch = project(
        "  - dir: templates
    template: {installIf: crds.install}
    labels: {release: '{{ .Release.Name }}'}
  - reference: docs
  - jsonSchemas: schemas
",
    );
    let fixture = |name: &str| repository("tests/fixtures/generate").join(name);
    scratch.copy(&fixture("source.yaml"), "in/widget.yaml").run(&["generate"]).exits(0);
    assert_golden(&fixture("template.yaml"), &scratch.read("templates/example.com_widgets.yaml"));
    assert_golden(&fixture("reference.md"), &scratch.read("docs/example.com_widgets.md"));
    assert_golden(&fixture("schema.json"), &scratch.read("schemas/example.com/widget_v1.json"));

    scratch
        .write("docs/mine.md", "# Mine\n")
        .write("in/widget.yaml", renamed("Gadget", "example.com"));
    scratch.run(&["generate", "--prune"]).exits(0).says("3 files written, 0 up to date, 3 deleted");
    assert!(scratch.path("docs/mine.md").exists());
}

#[test]
fn a_header_stays_a_comment() {
    let scratch = project("  - file: out.yaml\nheaderFile: LICENSE\n");
    scratch.write("LICENSE", "One\rTwo\n\u{C}\nThree\u{2028}Four\n").run(&["generate"]).exits(0);
    assert_eq!(scratch.read("out.yaml"), format!("# One\n# Two\n\n# Three\n# Four\n---\n{WIDGET}"));
}

#[test]
fn text_around_a_template_action_is_escaped_once() {
    for (given, written) in [
        (r#""x" {{ include "y" . }} \z"#, r#"\"x\" {{ include "y" . }} \\z"#),
        (r#"{{ printf "%s}}" "a" }}-x"#, r#"{{ printf "%s}}" "a" }}-x"#),
        (
            r#""{{ printf `}}%s` "a" }}{{/* }} " */}}""#,
            r#"\"{{ printf `}}%s` "a" }}{{/* }} " */}}\""#,
        ),
        (r#"{\"a\": \"{{ .Release.Name }}\"}"#, r#"{\"a\": \"{{ .Release.Name }}\"}"#),
    ] {
        let scratch = project(&format!(
            "  - {{file: out.yaml, template: {{}}, annotations: {{a: '{given}'}}}}"
        ));
        scratch.run(&["generate"]).exits(0);
        let text = scratch.read("out.yaml");
        assert!(text.contains(&format!("a: \"{written}\"\n")), "{text}");
    }
}

#[test]
fn a_label_that_quotes_itself_is_not_quoted_again() {
    let scratch = project(
        "  - dir: templates\n    template: {}\n    labels: {a: '{{ .Chart.Name | quote }}'}\n",
    );
    scratch.run(&["generate"]).exits(0);
    let text = scratch.read("templates/example.com_widgets.yaml");
    assert!(text.contains("a: {{ .Chart.Name | quote }}\n"), "{text}");
}

#[test]
fn outputs_that_would_clobber_each_other_or_a_source_are_refused() {
    project("  - dir: in\n").run(&["generate"]).exits(2).says("into a source");
    project("  - file: crdsmith.yaml\n").run(&["generate"]).exits(2).says("into a source");
    let licensed = project("  - file: LICENSE\nheaderFile: LICENSE\n");
    licensed.write("LICENSE", "Ours.\n").run(&["generate"]).exits(2).says("into a source");
    assert_eq!(licensed.read("LICENSE"), "Ours.\n");
    project("  - file: a.yaml\n  - file: ./a.yaml\n    header: Other\n")
        .run(&["generate"])
        .exits(2)
        .says("written twice");
    let scratch = project("  - dir: out\n");
    scratch.write("in/again.yaml", WIDGET).run(&["generate"]).exits(1).says("crd-repeated");
}

#[test]
fn a_file_with_other_objects_is_not_overwritten() {
    let namespace = r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}"#;
    let list = format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{namespace}]}}"#);
    let bundle = format!("{WIDGET}---\n{namespace}\n");
    let vendored = format!("{WIDGET}---\n{}", renamed("Anvil", "other.io"));
    let template = format!("{{{{- if .Values.a }}}}\n{WIDGET}---\nkind: Role\n{{{{- end }}}}\n");
    for (output, path, text, object) in [
        ("file: all.yaml", "all.yaml", &bundle, "a Namespace"),
        ("dir: out", "out/example.com_widgets.yaml", &bundle, "a Namespace"),
        ("file: all.json", "all.json", &list, "a Namespace"),
        ("file: all.yaml", "all.yaml", &vendored, "a CRD of other.io"),
        ("file: all.tpl, template: {}", "all.tpl", &template, "a Role"),
    ] {
        let scratch = project(&format!("  - {{{output}}}\n"));
        scratch.write(path, text);
        for command in ["generate", "check"] {
            scratch.run(&[command]).exits(2).says(object).says("inPlace");
        }
        assert_eq!(scratch.read(path), *text);
    }
}

#[test]
fn a_kind_that_leaves_the_sources_leaves_their_bundle() {
    let scratch = project("  - file: all.yaml\n");
    scratch.write("all.yaml", format!("{}---\n{WIDGET}", renamed("Anvil", "example.com")));
    scratch.run(&["generate"]).exits(0);
    assert_eq!(scratch.read("all.yaml"), format!("{HEADER}---\n{WIDGET}"));
}
