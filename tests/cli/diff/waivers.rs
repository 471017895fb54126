//! Accepting one intended break.

use pretty_assertions::assert_eq;

use super::{brief, diff, pair, strings};
use crate::support::Run;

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
