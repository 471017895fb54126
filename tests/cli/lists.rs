//! A large list is read in pieces, and gives what it gives when it is read whole.

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::support::Scratch;
use crate::support::widget::WIDGET;

const ITEMS: usize = 60;
const MOVE: &str =
    "version: 1\ntarget: {kind: Widget}\nsteps: [move: {from: spec.mode, to: spec.m}]";
const SECRET: &str = "- kind: Secret\n  data: {a: aHVudGVyMg==}\n";

/// As kubectl writes it, and large enough for three pieces.
fn dump() -> String {
    let item = |index: usize| {
        let (note, size) = ("x".repeat(2500), index % 20);
        let repeated = if index == 50 { "    size: 1\n" } else { "" };
        format!(
            "- apiVersion: example.com/v1\n  kind: Widget\n  metadata:\n    name: w{index}\n    \
             annotations: {{a: {note}}}\n  spec:\n{repeated}    size: {size}\n    mode: 'on' # Old.\n"
        )
    };
    let items: String = (0..ITEMS).map(item).collect();
    format!("apiVersion: v1\nitems:\n{items}{SECRET}kind: List\nmetadata:\n  resourceVersion: ''\n")
}

/// The output, which is the same when the list is spelled so that it is not cut.
fn as_if_whole(list: &str, command: &str) -> String {
    let scratch = Scratch::new();
    let stricter = WIDGET.replace("minimum: 1", "minimum: 2");
    scratch.write("crd.yaml", WIDGET).write("new.yaml", stricter).write("m.yaml", MOVE);
    let uncut = match list.strip_prefix('{') {
        Some(rest) => format!("{{\"other\":1,{rest}"),
        None => list.replacen("\nitems:", "\n\"items\":", 1),
    };
    let args: Vec<_> = command.split(' ').collect();
    let [cut, whole] = [list, &uncut].map(|input| scratch.run_with_stdin(&args, input));
    let wanted = whole.stdout.replace("\"other\":1,", "").replace("\n\"items\":", "\nitems:");
    assert_eq!((cut.code, &cut.stdout, cut.stderr), (whole.code, &wanted, whole.stderr));
    cut.stdout
}

fn lines_of(report: &str) -> Vec<u64> {
    let report: Value = serde_json::from_str(report).unwrap();
    report["findings"].as_array().unwrap().iter().filter_map(|it| it["line"].as_u64()).collect()
}

#[test]
fn findings_have_their_lines() {
    let validate = "validate --crds crd.yaml --format json -";
    assert_eq!(lines_of(&as_if_whole(&dump(), validate)), [410, 9, 169, 329]);
    let diff = "diff crd.yaml new.yaml --format json --objects -";
    assert!(lines_of(&as_if_whole(&dump(), diff)).ends_with(&[410, 17, 177, 337]));
    let truncated = dump().replace("resourceVersion: ''", "resourceVersion: '");
    assert_eq!(lines_of(&as_if_whole(&truncated, validate)), [488]);
}

#[test]
fn the_items_of_a_typed_list_in_json_take_its_kind() {
    let mut list: Value =
        serde_yaml::from_str(&dump().replace("    size: 1\n    size", "    size")).unwrap();
    (list["apiVersion"], list["kind"]) = ("example.com/v1".into(), "WidgetList".into());
    let bare = list.to_string().replace(r#"{"apiVersion":"example.com/v1","kind":"Widget","#, "{");
    let report = as_if_whole(&bare, "validate --crds crd.yaml -");
    assert!(report.contains("60 objects checked, 3 invalid"), "{report}");
}

#[test]
fn an_alias_reaches_across_the_list() {
    let shared = dump().replacen("size: 0", "size: &size 0", 1);
    let shared = shared.replacen("size: 19", "size: 18", 2).replace("size: 19", "size: *size");
    assert!(as_if_whole(&shared, "validate --crds crd.yaml -").contains("4 invalid"));
    let migrated = as_if_whole(&shared, "migrate files -m m.yaml --write -");
    assert_eq!(migrated, shared.replace("mode:", "m:"));
}

#[test]
fn migrating_gives_the_same_bytes_and_hides_a_secret() {
    let migrated = as_if_whole(&dump(), "migrate files -m m.yaml --write -");
    assert_eq!(migrated, dump().replace("mode:", "m:"));
    let checked = as_if_whole(&dump(), "migrate files -m m.yaml --check --format json -");
    assert_eq!(lines_of(&checked), [410, 10]);
    let diff = as_if_whole(&dump(), "migrate files -m m.yaml -");
    assert!(diff.contains("data: {a: (hidden)}") && !diff.contains("Old."), "{diff}");
}

/// Each command stops at this line of the text, though the document before the text is fine.
fn assert_unreadable(text: &str, line: u64, reason: &str) {
    let scratch = Scratch::new();
    let fine = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1}}";
    scratch.write("crd.yaml", WIDGET).write("m.yaml", MOVE).write("fine.yaml", fine);
    scratch.write("dump.yaml", format!("---\n{fine}\n---\n{text}"));
    for command in [
        "validate --crds crd.yaml",
        "validate --crds crd.yaml fine.yaml --old",
        "diff crd.yaml crd.yaml --objects",
        "migrate files -m m.yaml --write",
    ] {
        let args: Vec<_> = command.split(' ').chain(["dump.yaml", "--format=json"]).collect();
        let run = scratch.run(&args).exits(2).says(reason);
        assert_eq!(lines_of(&run.stdout), [line + 3], "{command}");
    }
}

#[test]
fn a_dump_that_was_cut_off_is_unreadable() {
    for last in ["name: w1\n", "name: w59\n"] {
        assert_unreadable(dump().split_inclusive(last).next().unwrap(), 1, "cut off");
    }
}

#[test]
fn dumps_that_were_joined_without_a_separator_are_unreadable() {
    let empty = "apiVersion: v1\nitems: []\nkind: List\n";
    assert_unreadable(&empty.repeat(2), 6, "given twice");
    assert_unreadable(&(dump() + empty), 491, "given twice");
}

#[test]
fn a_bare_array_of_objects_is_refused_or_migrated_and_other_arrays_pass() {
    let widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1}}";
    let array = format!("[{}]\n", widget.replace("size: 1", "mode: 'on'"));
    let others = "[{op: add, path: /a, value: 1}]\n---\n[{hosts: all, tasks: []}]\n---\n\
                  [{apiVersion: v1, kind: Pod, name: owner}]\n---\n[1, [], null]\n";
    let scratch = Scratch::new();
    scratch.write("crd.yaml", WIDGET).write("m.yaml", MOVE).write("array.yaml", &array);
    scratch.write("others.yaml", format!("---\n{widget}\n---\n{others}"));
    for command in ["validate --crds crd.yaml", "diff crd.yaml crd.yaml --objects"] {
        let run = |file| scratch.run(&Vec::from_iter(command.split(' ').chain([file])));
        run("array.yaml").exits(2).says("bare array");
        run("others.yaml").exits(0);
    }
    scratch.run(&["migrate", "files", "-m", "m.yaml", "--write", "array.yaml"]).exits(0);
    assert_eq!(scratch.read("array.yaml"), array.replace("mode:", "\"m\":"));
}

#[test]
fn a_repeated_key_is_a_warning_in_a_migration_and_a_review() {
    let scratch = Scratch::new();
    let twice = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n  size: 1\n  size: 2\n";
    scratch.write("crd.yaml", WIDGET).write("m.yaml", MOVE).write("a.yaml", twice);
    for command in ["migrate files -m m.yaml --check", "diff crd.yaml crd.yaml --objects"] {
        let args: Vec<_> = command.split(' ').chain(["a.yaml", "--format=json"]).collect();
        let run = scratch.run(&args).exits(0);
        assert_eq!(run.rules(), ["key-repeated"], "{command}");
        assert_eq!(lines_of(&run.stdout), [6], "{command}");
    }
}
