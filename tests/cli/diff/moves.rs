//! What is a move, and what is not.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{changes, diff, list, object, pair, string, strings};

fn map(values: Value) -> Value {
    json!({"type": "object", "additionalProperties": values})
}

fn described(text: &str) -> Value {
    json!({"type": "string", "description": text})
}

fn probe() -> Value {
    strings(&["path", "port", "scheme", "host"])
}

#[test]
fn through_lists_and_maps() {
    let old = object(
        json!({"pools": map(list(object(json!({"pod": object(json!({"probe": probe()}))}))))}),
    );
    let new = object(json!({"pools": map(list(object(json!({"probe": probe()}))))}));
    let findings = diff(&pair(old, new), &["old.json", "new.json"]).exits(1).findings();
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0]["from"], "spec.pools.*[].pod.probe");
    assert_eq!(findings[0]["to"], "spec.pools.*[].probe");
}

#[test]
fn further_changes_are_reported_at_the_new_path() {
    let mut renamed = strings(&["path", "port", "scheme", "header"]);
    renamed["description"] = "Other words.".into();
    renamed["properties"]["path"]["minLength"] = 1.into();
    assert_eq!(
        changes(object(json!({"probe": probe()})), object(json!({"check": renamed}))),
        [
            "info field-added spec.check.header",
            "error field-removed spec.check.host",
            "error bound-tightened spec.check.path",
            "error field-moved spec.probe spec.check",
        ]
    );
}

#[test]
fn a_parent_that_only_held_what_moved_is_no_finding() {
    let (flat, nested) = (strings(&["certFile", "keyFile"]), |inner| object(json!({"tls": inner})));
    assert_eq!(
        changes(flat.clone(), nested(flat.clone())),
        [
            "error field-moved spec.certFile spec.tls.certFile",
            "error field-moved spec.keyFile spec.tls.keyFile"
        ]
    );
    assert_eq!(
        changes(nested(flat), strings(&["keyFile"])),
        ["error field-removed spec.tls", "error field-moved spec.tls.keyFile spec.keyFile"]
    );
}

#[test]
fn a_required_field_that_moves_is_one_finding() {
    let requiring = |key: &str, mut schema: Value| {
        schema["required"] = json!([key]);
        schema
    };
    let old = requiring("image", strings(&["image"]));
    let new = requiring("pod", object(json!({"pod": old})));
    assert_eq!(changes(old, new.clone()), ["error field-moved spec.image spec.pod.image"]);
    assert!(changes(strings(&["image"]), new).contains(&"error required-added spec.pod".into()));
}

#[test]
fn a_lone_value_needs_evidence() {
    let levels = json!({"type": "string", "enum": ["debug", "info"]});
    let one = |name: &str, schema: &Value| object(json!({name: schema}));
    for (old, new) in [
        (strings(&["timeout"]), strings(&["timeoutSeconds"])),
        (strings(&["api_url"]), strings(&["apiURL"])),
        (strings(&["tlsCert"]), one("tls", &strings(&["cert"]))),
        (one("verbosity", &levels), one("logLevel", &levels)),
        (
            one("owner", &described("Owner is the team to page.")),
            one("contact", &described("Contact is the team to page.")),
        ),
    ] {
        let found = changes(old, new);
        assert!(found.len() == 1 && found[0].contains("field-moved"), "{found:?}");
    }
    let within = |a: &[&str], b: &[&str]| object(json!({"db": strings(a), "cache": strings(b)}));
    for (old, new) in [
        (strings(&["owner"]), strings(&["region"])),
        (strings(&["minSize"]), strings(&["maxSize"])),
        (strings(&["field1"]), strings(&["field2"])),
        (within(&["x", "owner"], &["y"]), within(&["x"], &["y", "region"])),
        (within(&["x", "name"], &["y"]), within(&["x"], &["y", "name"])),
        (
            one("password", &described("What the user logs in with.")),
            one("passwordFile", &described("A path inside the container.")),
        ),
    ] {
        let found = changes(old, new);
        assert!(found.len() == 2 && !found.concat().contains("field-move"), "{found:?}");
    }
}

#[test]
fn equally_good_candidates_are_listed() {
    let holder = object(json!({"probe": probe()}));
    let split = object(json!({"api": holder, "worker": holder}));
    let scratch = pair(holder.clone(), split);
    let findings = diff(&scratch, &["old.json", "new.json"]).exits(1).findings();
    let ambiguous = findings.iter().find(|it| it["rule"] == "field-move-ambiguous").unwrap();
    assert_eq!(ambiguous["candidates"], json!(["spec.api.probe", "spec.worker.probe"]));
    let merged = diff(&scratch, &["new.json", "old.json"]).rules();
    assert_eq!(merged, ["field-move-ambiguous", "field-added", "field-move-ambiguous"]);
}

#[test]
fn the_same_rename_at_many_places_stays_within_each() {
    let all = |name: &str| {
        let one = object(json!({name: probe(), "other": string()}));
        object((0..250).map(|at| (format!("part{at}"), one.clone())).collect())
    };
    let scratch = pair(all("probe"), all("check"));
    let findings = diff(&scratch, &["old.json", "new.json"]).findings();
    assert_eq!(findings.len(), 250);
    for finding in findings {
        assert_eq!(finding["to"], finding["from"].as_str().unwrap().replace("probe", "check"));
    }
    let text = scratch.run(&["diff", "old.json", "new.json"]).says("250 places").stdout;
    assert_eq!(text.matches("[field-moved]").count(), 1, "{text}");
}

#[test]
fn the_innards_of_unrelated_lists_are_no_moves() {
    let holding = |other: &[&str]| {
        let mut item = strings(other);
        item["properties"]["auth"] = object(json!({"secret": strings(&["name", "key"])}));
        list(item)
    };
    let old = object(json!({"receivers": holding(&["a", "b", "c", "d"])}));
    let new = object(json!({"targets": holding(&["e", "f", "g", "h"])}));
    assert_eq!(
        changes(old, new),
        ["error field-removed spec.receivers", "info field-added spec.targets"]
    );
}
