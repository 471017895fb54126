//! With `released`, only what newly breaks the release fails.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::git::git;
use super::{brief, case, crd, diff, object, pair, string, strings, widget};
use crate::support::{Run, Scratch};

fn gate(released: Value, old: Value, new: Value) -> Run {
    let scratch = pair(old, new);
    scratch.write("released.json", widget(released).to_string());
    diff(&scratch, &["old.json", "new.json", "--released", "released.json"])
}

fn field(schema: Value) -> Value {
    object(json!({"a": schema}))
}

#[test]
fn an_unreleased_field_may_go_and_the_report_shows_it() {
    let scratch = case("unreleased-field-fails-gate");
    diff(&scratch, &["main.yaml", "pr.yaml"]).exits(1);
    scratch.write("op/crdsmith.yaml", "version: 1\nreleased: ../released.yaml\n");
    let args = ["main.yaml", "pr.yaml", "--config", "op/crdsmith.yaml", "--fail-on", "warning"];
    let run = diff(&scratch, &args).exits(0);
    assert_eq!(brief(&run), ["info field-removed spec.draft"]);
    assert_eq!(run.findings()[0]["unreleased"], true);
    assert_eq!(run.json()["released"], "op/../released.yaml");
    scratch.run(&[&["diff"], &args[..]].concat()).says("1 unreleased");
    diff(&scratch, &[&args[..], &["--released", "main.yaml"]].concat()).exits(1);
}

#[test]
fn a_break_of_the_release_fails_once() {
    let run =
        gate(strings(&["a", "b", "c"]), strings(&["a", "b", "draft"]), strings(&["a"])).exits(1);
    assert_eq!(brief(&run), ["error field-removed spec.b", "info field-removed spec.draft"]);
}

#[test]
fn a_limit_counts_if_it_refuses_what_both_the_release_and_old_took() {
    let most = |limit: u8| field(json!({"type": "integer", "maximum": limit}));
    for (released, old, new, level) in
        [(10, 8, 5, "error"), (10, 20, 15, "info"), (10, 20, 9, "error"), (10, 5, 8, "info")]
    {
        let run = gate(most(released), most(old), most(new));
        assert_eq!(run.findings().len(), 1, "{run}");
        assert_eq!(run.findings()[0]["level"], level, "{released} {old} {new}");
    }
    let values = |values: &[&str]| field(json!({"type": "string", "enum": values}));
    gate(values(&["a", "b"]), values(&["a", "c"]), values(&["a"])).exits(0);
    let run = gate(values(&["a", "z"]), values(&["a", "c", "z"]), values(&["a"])).exits(1);
    assert_eq!(run.findings()[0]["witness"]["spec"]["a"], "z", "the release has no `c`");
}

#[test]
fn a_rule_or_requirement_counts_if_a_released_object_fails_it() {
    let with = |key: &str, value: Value| {
        let mut spec = object(json!({"a": string(), "draft": strings(&["x"])}));
        spec[key] = value;
        spec
    };
    let ruled = |rule: &str| with("x-kubernetes-validations", json!([{"rule": rule}]));
    let old = with("type", json!("object"));
    let mut inner = old.clone();
    inner["properties"]["draft"]["required"] = json!(["x"]);
    for (new, code) in [
        (ruled("!has(self.draft) || has(self.a)"), 0),
        (ruled("has(self.draft) || has(self.a)"), 1),
        (inner, 0),
        (with("required", json!(["draft"])), 1),
    ] {
        let run = gate(strings(&["a"]), old.clone(), new).exits(code);
        assert_eq!(run.findings().len(), 1, "{run}");
    }
}

#[test]
fn a_break_that_only_the_release_shows_is_reported() {
    let run = gate(strings(&["a"]), strings(&[]), field(json!({"type": "integer"}))).exits(1);
    assert_eq!(
        brief(&run.says("since the release")),
        ["info field-added spec.a", "error type-changed spec.a"]
    );
}

#[test]
fn renaming_a_field_twice_breaks_the_release_once() {
    let run = gate(strings(&["api_url"]), strings(&["apiUrl"]), strings(&["apiURL"])).exits(0);
    assert_eq!(brief(&run), ["info field-moved spec.apiUrl spec.apiURL"]);
}

#[test]
fn a_release_of_other_crds_excuses_nothing() {
    let scratch = pair(strings(&["a"]), strings(&[]));
    scratch.write("other.json", crd("Gadget", strings(&["a"])).to_string());
    diff(&scratch, &["old.json", "new.json", "--released", "other.json"])
        .exits(2)
        .says("none of the CRDs");
    diff(&scratch, &["old.json", "new.json", "--released", "gone.json"])
        .exits(2)
        .says("does not exist");
    scratch.write("crdsmith.yaml", "version: 1\nreleased: 'git:'\n");
    diff(&scratch, &["old.json", "new.json"]).exits(2).says("config-invalid");
}

#[test]
fn latest_tag_is_the_highest_release_that_head_contains() {
    let scratch = Scratch::new();
    git(&scratch, &["init", "-qb", "main"]);
    git(&scratch, &["config", "column.ui", "always"]);
    let commit = |directory: &str, fields: &[&str], tags: &[&str]| {
        scratch.write(format!("{directory}/w.json"), widget(strings(fields)).to_string());
        git(&scratch, &["add", "-A"]);
        git(&scratch, &["commit", "-qm", "Change"]);
        tags.iter().for_each(|tag| git(&scratch, &["tag", tag]));
    };
    let judge = || diff(&scratch, &["git:HEAD:crds", "crds", "--released", "git:latest-tag"]);
    commit("deploy", &["a"], &[]);
    git(&scratch, &["tag", "operator-v0.1.0"]);
    git(&scratch, &["mv", "deploy", "crds"]);
    commit("crds", &["a", "b"], &[]);
    scratch.write("crds/w.json", widget(strings(&[])).to_string());
    let run = judge().exits(1).says("git:operator-v0.1.0").says("deploy/w.json");
    assert_eq!(brief(&run), ["error field-removed spec.a", "info field-removed spec.b"]);
    git(&scratch, &["tag", "chart-3.0.0"]);
    judge().exits(2).says("release different things");
    git(&scratch, &["tag", "-d", "chart-3.0.0", "operator-v0.1.0"]);
    judge().exits(2).says("no release tag");

    commit("crds", &["a", "b", "c"], &["v1.9.0"]);
    commit("crds", &["a", "b", "c", "d"], &["v1.10.0", "chart-3.0.0"]);
    git(&scratch, &["checkout", "-qb", "next"]);
    commit("crds", &["z"], &["v2.0.0"]);
    git(&scratch, &["checkout", "-q", "main"]);
    commit("crds", &["a", "b", "c", "d", "e"], &["v1.11.0-rc.1", "nightly"]);
    scratch.write("crds/w.json", widget(strings(&["a", "b", "c"])).to_string());
    let run = judge().exits(1).says("v2.0.0 is newer");
    assert_eq!(run.json()["released"], "git:v1.10.0:crds");
    assert_eq!(brief(&run), ["error field-removed spec.d", "info field-removed spec.e"]);
}

#[test]
fn a_field_that_storage_loses_is_lost_to_every_served_version() {
    let scratch = Scratch::new();
    let write = |file: &str, stored: &[&str]| {
        let (mut crd, mut alpha) = (widget(strings(&["a", "b"])), widget(strings(stored)));
        crd["spec"]["versions"][0]["storage"] = false.into();
        alpha["spec"]["versions"][0]["name"] = "v2alpha1".into();
        crd["spec"]["versions"].as_array_mut().unwrap().push(alpha["spec"]["versions"][0].take());
        scratch.write(file, crd.to_string());
    };
    write("old.json", &["a", "b"]);
    write("new.json", &["a"]);
    scratch.write("released.json", widget(strings(&["a", "b"])).to_string());
    for config in ["released: released.json", "diff: {maturity: {alpha: info}}"] {
        scratch.write("crdsmith.yaml", format!("version: 1\n{config}\n"));
        let run = diff(&scratch, &["old.json", "new.json"]).exits(1);
        assert_eq!(brief(&run)[0], "error field-removed spec.b");
    }
}

#[test]
fn a_crd_that_the_release_kept_elsewhere_is_released() {
    let scratch = Scratch::new();
    scratch.write("crds/w.json", widget(strings(&["a"])).to_string());
    scratch.write("extra/g.json", crd("Gadget", strings(&["a"])).to_string()).commit_all();
    scratch.copy(&scratch.path("crds"), "old").copy(&scratch.path("extra"), "old");
    scratch.write("crds/g.json", crd("Gadget", strings(&[])).to_string());
    diff(&scratch, &["old", "crds", "--released", "git:HEAD"]).exits(1).says("extra/g.json");
}
