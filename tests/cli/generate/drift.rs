//! Missing, stale and orphaned files.

use pretty_assertions::assert_eq;

use super::{COPIES, HEADER, two_copies};
use crate::support::widget::{WIDGET, renamed};

#[test]
fn equal_but_stale_copies_are_both_drift() {
    let scratch = two_copies();
    scratch.run(&["check"]).exits(0).says("2 files up to date");
    scratch.edit(
        "in/widget.yaml",
        "              size:",
        "              paused:\n                type: boolean\n              size:",
    );
    let before = scratch.snapshot();
    let findings = scratch.run(&["check", "--format=json"]).exits(1).findings();
    assert_eq!(findings.len(), 2);
    for (finding, copy) in findings.iter().zip(COPIES) {
        assert_eq!((&finding["rule"], &finding["file"]), (&"output-stale".into(), &copy.into()));
        assert_eq!((&finding["path"], &finding["line"]), (&"spec.paused".into(), &31.into()));
        assert_eq!(finding["help"], "run `crdsmith generate`");
        assert!(finding["detail"].as_str().unwrap().contains("+              paused:"));
    }
    assert_eq!(scratch.snapshot(), before, "check wrote something");
    let run = scratch.run(&["check"]).says(&format!("the same lines as in {}", COPIES[0]));
    assert_eq!(run.stdout.matches("+              paused:").count(), 1);

    scratch.run(&["generate"]).exits(0).says("2 files written");
    assert_eq!(scratch.read(COPIES[0]), scratch.read(COPIES[1]));
    scratch.run(&["check"]).exits(0);
}

#[test]
fn a_missing_file_is_drift() {
    let scratch = two_copies();
    std::fs::remove_dir_all(scratch.path("generated")).unwrap();
    assert_eq!(scratch.run(&["check", "--format=json"]).exits(1).rules(), ["output-missing"]);
    scratch.run(&["check", "--format=github"]).exits(1).says("::error file=generated/");
}

#[test]
fn a_crlf_checkout_is_not_drift_and_current_files_are_not_touched() {
    let scratch = two_copies();
    scratch.write(COPIES[0], scratch.read(COPIES[0]).replace('\n', "\r\n"));
    let modified = || COPIES.map(|copy| scratch.path(copy).metadata().unwrap().modified().unwrap());
    let before = modified();
    scratch.run(&["check"]).exits(0);
    scratch.run(&["generate"]).exits(0).says("0 files written");
    assert_eq!(modified(), before);
}

#[test]
fn damage_is_named_and_repaired() {
    let fresh = format!("{HEADER}---\n{WIDGET}");
    let conflict = fresh.replace(
        "  scope: Namespaced\n",
        "<<<<<<< ours\n  scope: Namespaced\n=======\n  scope: Cluster\n>>>>>>> theirs\n",
    );
    for (damaged, cause) in [
        (conflict.into_bytes(), "merge-conflict markers"),
        (format!("\u{FEFF}{fresh}").into_bytes(), "byte order mark"),
        (fresh.replace("true\n", "true \n").into_bytes(), "white space"),
        (vec![0xC3, 0x28, 0], "is stale"),
    ] {
        let scratch = two_copies();
        scratch.write(COPIES[0], damaged).run(&["check"]).exits(1).says(cause);
        scratch.run(&["generate"]).exits(0);
        assert_eq!(scratch.read(COPIES[0]), fresh);
    }
}

#[test]
fn orphans_go_only_when_asked_and_other_files_never() {
    let scratch = two_copies();
    let gone = renamed("Gadget", "example.com");
    scratch
        .write("generated/old.yaml", &gone)
        .write("generated/theirs.yaml", &gone)
        .write("chart-crds/vendor-a.yaml", &gone);
    scratch
        .write("generated/kustomization.yaml", "resources: []\n")
        .write("generated/README.md", "Mine.\n");
    scratch.write(
        "crdsmith.yaml",
        scratch.read("crdsmith.yaml") + "ignore: [generated/theirs.yaml, vendor-*]\n",
    );
    let mut files = scratch.snapshot();

    assert_eq!(
        scratch.run(&["check", "--format=json"]).exits(1).says("generate --prune").rules(),
        ["output-orphaned"]
    );
    scratch.run(&["generate"]).exits(0).says("warning[output-orphaned]");
    assert_eq!(scratch.snapshot(), files);

    scratch.run(&["generate", "--prune"]).exits(0).says("1 deleted");
    files.remove(std::path::Path::new("generated/old.yaml"));
    assert_eq!(scratch.snapshot(), files);
    scratch.run(&["check"]).exits(0);
}

#[test]
fn prune_spares_a_file_that_holds_more_than_crds() {
    let scratch = two_copies();
    scratch.write("generated/mixed.yaml", format!("{WIDGET}---\nkind: Secret\n"));
    scratch.run(&["generate", "--prune"]).exits(0).says("holds other objects");
    assert!(scratch.path("generated/mixed.yaml").exists());
}
