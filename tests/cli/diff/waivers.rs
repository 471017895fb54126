//! Accepting one intended break.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{brief, diff, object, pair, strings, widget};
use crate::support::offers::{accepted, offered};
use crate::support::{Run, Scratch, repository};

const SIDES: [&str; 2] = ["old.json", "new.json"];

fn waived(waiver: &str) -> Run {
    let scratch = pair(strings(&["size", "owner"]), strings(&["size"]));
    scratch.write("crdsmith.yaml", format!("version: 1\nwaivers:\n  - {{{waiver}}}\n"));
    diff(&scratch, &["old.json", "new.json"])
}

#[test]
fn a_waiver_accepts_its_finding_and_shows_the_reason() {
    for place in
        ["crd: widgets.example.com, path: spec.owner", "crd: Widget, version: v1, path: spec"]
    {
        let run = waived(&format!("rule: field-removed, {place}, reason: Never read.")).exits(0);
        assert_eq!(brief(&run), ["info field-removed spec.owner"]);
        assert_eq!(run.findings()[0]["waived"], "Never read.");
    }
}

#[test]
fn a_waiver_for_something_else_accepts_nothing_and_is_reported() {
    for waiver in [
        "rule: type-changed, crd: Widget, path: spec.owner",
        "rule: field-removed, crd: Gadget, path: spec.owner",
        "rule: field-removed, crd: Widget, path: spec.own",
        "rule: field-removed, crd: Widget, version: v2",
    ] {
        let run = waived(&format!("{waiver}, reason: Old.")).exits(1);
        assert_eq!(run.rules(), ["field-removed", "waiver-unused"]);
        assert_eq!(run.findings()[1]["line"], 3);
    }
}

#[test]
fn a_waiver_needs_a_reason_and_a_rule_that_exists() {
    waived("rule: field-removed, crd: Widget").exits(2).says("reason");
    waived("rule: field-removed, crd: Widget, reason: ' '").exits(2).says("needs a `reason`");
    waived("rule: field_removed, crd: Widget, reason: x")
        .exits(2)
        .says("did you mean `field-removed`?");
}

/// A spec with these CEL rules, and a limit on `name` and on `name` in `inner`.
fn limited(rules: &[&str], most: u8, inner_most: u8) -> Value {
    let name = |most| json!({"type": "string", "maxLength": most});
    let mut spec =
        object(json!({"name": name(most), "inner": object(json!({"name": name(inner_most)}))}));
    spec["x-kubernetes-validations"] = rules.iter().map(|rule| json!({"rule": rule})).collect();
    spec
}

#[test]
fn each_offered_waiver_accepts_its_cause_alone_in_every_format() {
    let scratch = pair(limited(&[], 9, 9), limited(&["has(self.name)", "has(self.inner)"], 5, 5));
    let causes = vec![1, 1, 2];
    let places = vec![1; 4];
    for (format, flags, expected) in [
        ("html", &[][..], &causes),
        ("markdown", &[], &causes),
        ("github", &[], &causes),
        ("json", &[], &places),
        ("text", &["--all"], &places),
    ] {
        let report = scratch.run(&[&["diff", "--format", format], flags, &SIDES].concat()).exits(1);
        let waivers = offered(&report.stdout, format);
        let mut sizes: Vec<_> = accepted(&scratch, &SIDES, &waivers).iter().map(Vec::len).collect();
        sizes.sort_unstable();
        assert_eq!(&sizes, expected, "{format}");
    }
}

#[test]
fn an_offered_waiver_accepts_no_later_break() {
    let first = limited(&["has(self.name)"], 5, 9);
    let scratch = pair(limited(&[], 9, 9), first.clone());
    let mut waivers = offered(&diff(&scratch, &SIDES).stdout, "json");
    waivers.iter_mut().for_each(|waiver| waiver["reason"] = "Intended.".into());
    scratch.write("crdsmith.yaml", json!({"version": 1, "waivers": waivers}).to_string());
    diff(&scratch, &SIDES).exits(0);

    // The same branch goes on.
    let second = limited(&["has(self.name)", "has(self.inner)"], 5, 5);
    scratch.write("new.json", widget(second).to_string());
    assert_eq!(
        brief(&diff(&scratch, &SIDES).exits(1)),
        [
            "info cel-rule-added spec",
            "error cel-rule-added spec",
            "error bound-tightened spec.inner.name",
            "info bound-tightened spec.name"
        ]
    );

    // It was merged, and the waivers were left in.
    scratch.write("old.json", widget(first).to_string());
    scratch.write("new.json", widget(limited(&["has(self.name)"], 2, 9)).to_string());
    let run = diff(&scratch, &SIDES).exits(1);
    assert_eq!(run.rules(), ["bound-tightened", "waiver-unused", "waiver-unused"]);
}

#[test]
fn every_rules_findings_take_the_waivers_that_are_offered() {
    for entry in std::fs::read_dir(repository("tests/fixtures/diff/rules")).unwrap() {
        let scratch = Scratch::new();
        scratch.copy(&entry.unwrap().path(), "");
        let mut args = vec!["old.yaml", "new.yaml"];
        if scratch.path("objects.yaml").exists() {
            args.extend(["--objects", "objects.yaml"]);
        }
        if !scratch.path("crdsmith.yaml").exists() {
            let page = scratch.run(&[&["diff", "--format", "html"], &args[..]].concat()).stdout;
            accepted(&scratch, &args, &offered(&page, "html"));
        }
    }
}

#[test]
fn a_released_waiver_still_names_its_finding() {
    let scratch = Scratch::new();
    for directory in ["diff/review", "released/exact-waiver"] {
        scratch.copy(&repository("tests/fixtures").join(directory), "");
    }
    let findings = brief(&diff(&scratch, &["old.yaml", "new.yaml"]));
    assert!(findings.contains(&"info bound-tightened spec.size".into()), "{findings:?}");
}
