//! `fmt`.

use pretty_assertions::assert_eq;

use crate::support::Scratch;
use crate::support::widget::WIDGET;

fn formatted(input: impl AsRef<[u8]>) -> String {
    Scratch::new().run_with_stdin(&["fmt", "-"], input).exits(0).stdout
}

fn as_json() -> String {
    serde_yaml::from_str::<serde_json::Value>(WIDGET).unwrap().to_string()
}

fn shuffled() -> String {
    let (head, spec) = WIDGET.split_at(WIDGET.find("spec:").unwrap());
    format!("{spec}{head}").replace("\"on\"", "'on'").replace("minimum: 1", "minimum: 1.0")
}

#[test]
fn any_spelling_of_a_crd_gives_the_same_bytes() {
    let indented: String = WIDGET.lines().map(|line| format!("  {line}\n")).collect();
    let utf16: Vec<u8> =
        format!("\u{FEFF}{WIDGET}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [
        WIDGET.into(),
        shuffled(),
        as_json(),
        indented,
        WIDGET.replace('\n', "\r\n"),
        format!("\u{FEFF}{WIDGET}\n\n"),
    ] {
        assert_eq!(formatted(&text), WIDGET, "from {text}");
    }
    assert_eq!(formatted(utf16), WIDGET);
}

#[test]
fn what_surrounds_a_crd_stays() {
    let other = "kind: ConfigMap\napiVersion:   v1 # mine\n";
    let around = |crd: &str| format!("# Licence\n\n---\n{crd}# end\n---\n{other}--- # next\n{crd}");
    assert_eq!(formatted(around(&shuffled())), around(WIDGET));
}

#[test]
fn json_documents_get_separators() {
    let (crd, other) = (as_json(), r#"{"kind": "ConfigMap"}"#);
    assert_eq!(
        formatted(format!("{other}\n{crd}\n{crd}\n{other}\n")),
        format!("{other}\n---\n{WIDGET}---\n{WIDGET}---\n{other}\n")
    );
    assert_eq!(formatted(format!("--- {crd}")), format!("---\n{WIDGET}"));
    let list = formatted(format!(r#"{{"kind": "List", "apiVersion": "v1", "items": [{crd}]}}"#));
    assert!(list.starts_with("apiVersion: v1\nitems:\n- apiVersion: apiextensions"), "{list}");
}

#[test]
fn a_dropped_comment_is_quoted() {
    let scratch = Scratch::new();
    scratch.write(
        "a.yaml",
        WIDGET
            .replace("scope: Namespaced", "scope: Namespaced # for now")
            .replace("|-", "|- # why"),
    );
    let before = scratch.snapshot();
    scratch.run(&["fmt", "a.yaml"]).exits(1);
    assert_eq!(scratch.snapshot(), before);
    let findings = scratch
        .run(&["fmt", "a.yaml", "--format=json", "--rule=comment-dropped=warning"])
        .exits(0)
        .says("`# for now`")
        .says("`# why`")
        .findings();
    let places: Vec<_> = findings
        .iter()
        .map(|finding| (finding["rule"].as_str().unwrap(), finding["line"].as_u64().unwrap()))
        .collect();
    assert_eq!(places, [("comment-dropped", 12), ("comment-dropped", 19)]);
}

#[test]
fn check_reports_and_fmt_rewrites_only_crd_files() {
    let scratch = Scratch::new();
    scratch
        .write("d/a b é.yaml", shuffled())
        .write("d/crlf.yaml", WIDGET.replace('\n', "\r\n"))
        .write("d/other.yaml", "b: 1\na:   2\n");
    let before = scratch.snapshot();
    let run = scratch.run(&["fmt", "--check", "d", "--format=json"]).exits(1).says("a b é.yaml");
    assert_eq!(run.rules(), ["file-not-canonical"]);
    assert_eq!(scratch.snapshot(), before);

    scratch.run(&["fmt", "d"]).exits(0);
    assert_eq!(scratch.read("d/a b é.yaml"), WIDGET);
    assert_eq!(scratch.read("d/other.yaml"), "b: 1\na:   2\n");
    scratch.run(&["fmt", "--check", "d"]).exits(0);
}

#[test]
fn bad_input_is_named_and_left_alone() {
    let scratch = Scratch::new();
    scratch
        .write("broken.yaml", "a: 1\nb: [\n")
        .write("chart.yaml", "a:\n  {{- include \"x\" . }}\n")
        .write("other.yaml", "a: 1\n");
    scratch.write("twice.yaml", format!("{WIDGET}kind: CustomResourceDefinition\n"));
    scratch.write("control.yaml", WIDGET.replace("How large. In metres.", r#""\x7F""#));
    scratch.write("variable.yaml", "a: {{ $x }}\n");
    let before = scratch.snapshot();
    for (file, code, rule) in [
        ("variable.yaml", 2, "file-is-template"),
        ("broken.yaml", 2, "yaml-invalid"),
        ("chart.yaml", 2, "file-is-template"),
        ("control.yaml", 1, "output-unwritable"),
    ] {
        assert_eq!(scratch.run(&["fmt", file, "--format=json"]).exits(code).rules(), [rule]);
    }
    scratch.run(&["fmt", "--check", "twice.yaml"]).exits(1).says("key-repeated");
    scratch
        .run_with_stdin(&["lint", "-"], WIDGET.replace("k8s.io/v1", "k8s.io/v1beta1"))
        .exits(1)
        .says("crd-unreadable")
        .says("1.22");
    scratch.run(&["fmt", "other.yaml"]).exits(2).says("there is no CRD");
    scratch.run(&["fmt", "absent.yaml"]).exits(2).says("absent.yaml does not exist");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn taking_the_quotes_off_an_equals_sign_is_reported() {
    let quoted = WIDGET.replace("\"on\"", "\"=\"");
    let run = Scratch::new().run_with_stdin(&["fmt", "-"], quoted).exits(0);
    let bare = run.says("warning[yaml-not-portable]").stdout;
    assert_eq!(bare, WIDGET.replace("\"on\"", "="));
    assert_eq!(Scratch::new().run_with_stdin(&["fmt", "-"], bare).exits(0).stderr, "");
}
