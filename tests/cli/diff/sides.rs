//! Sides that are files, and what goes wrong with them.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::{brief, crd, diff, pair, strings, widget};
use crate::support::Scratch;

#[test]
fn crds_pair_by_name_whatever_holds_them() {
    let scratch = Scratch::new();
    let gadget = crd("Gadget", strings(&["a"]));
    scratch.write("old/z.json", gadget.to_string());
    scratch.write("old/deep er/ä.yaml", widget(strings(&["a", "b"])).to_string());
    scratch.write("old/kustomization.yaml", "resources: [z.json]\n");
    let list =
        json!({"apiVersion": "v1", "kind": "List", "items": [widget(strings(&["a"])), gadget]});
    let run = scratch.run_with_stdin(&["diff", "old", "-", "--format", "json"], list.to_string());
    assert_eq!(brief(&run.exits(1)), ["error field-removed spec.b"]);
}

#[test]
fn a_side_that_cannot_be_trusted_stops_the_diff() {
    let scratch = pair(strings(&["a"]), strings(&["b"]));
    scratch
        .write("broken.yaml", "a: [\n")
        .write("other.yaml", "kind: ConfigMap\n")
        .write("empty.yaml", "");
    scratch
        .copy(&scratch.path("old.json"), "both/1.json")
        .copy(&scratch.path("new.json"), "both/2.json");
    for (args, message) in [
        (["missing.yaml", "new.json"], "missing.yaml does not exist"),
        (["old.json", "broken.yaml"], "broken.yaml:"),
        (["other.yaml", "new.json"], "holds no CustomResourceDefinition"),
        (["empty.yaml", "new.json"], "holds no CustomResourceDefinition"),
        (["both", "new.json"], "define widgets.example.com differently"),
        (["-", "-"], "only one side"),
        (["git:HEAD", "new.json"], "needs a crdsmith.yaml"),
    ] {
        scratch.run(&[&["diff"], &args[..]].concat()).exits(2).says(message);
    }
    scratch.run(&["diff", "old.json"]).exits(2).says("a diff without NEW needs");
    scratch.run(&["diff", "cluster:", "new.json"]).exits(2);
    scratch
        .run(&["diff", "old.json", "new.json", "--objects", "broken.yaml", "--fail-on", "never"])
        .exits(2);
}

#[test]
fn objects_of_a_removed_crd_or_version_are_refused() {
    let scratch = pair(strings(&["a"]), strings(&["a"]));
    let object =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}});
    scratch.write("object.json", object.to_string());
    scratch.write("other.json", crd("Gadget", strings(&["a"])).to_string());
    scratch.edit("new.json", r#""name":"v1""#, r#""name":"v2""#);
    for new in ["new.json", "other.json"] {
        let run = diff(&scratch, &["old.json", new, "--objects", "object.json"]).exits(1);
        assert_eq!(run.rules().last().unwrap(), "object-now-refused");
        assert_eq!(run.json()["objects"], json!({"checked": 1, "affected": 1}));
    }
}

#[test]
fn an_object_with_a_mistyped_kind_is_not_passed_over_in_silence() {
    let scratch = pair(strings(&["a"]), strings(&["a"]));
    scratch.write("object.yaml", "apiVersion: example.com/v1\nkind: widget\nmetadata: {name: w}\n");
    let run = diff(&scratch, &["old.json", "new.json", "--objects", "object.yaml"]).exits(0);
    assert_eq!(brief(&run), ["warning object-kind-misspelled kind"]);
}
