//! `crdsmith diff`.

mod access;
mod baseline;
mod choices;
mod embedded;
mod git;
mod moves;
mod new_api;
mod policy;
mod released;
mod reports;
mod rules;
mod settling;
mod sides;
mod truth;
mod typed;
mod waivers;

use serde_json::{Value, json};

use crate::support::{Run, Scratch, repository};

/// A CRD for `Widget` whose spec has this schema.
fn widget(spec: Value) -> Value {
    crd("Widget", spec)
}

fn crd(kind: &str, spec: Value) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {
            "group": "example.com",
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": object(json!({"spec": spec}))},
            }],
        },
    })
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// An object with string fields of these names.
fn strings(names: &[&str]) -> Value {
    object(names.iter().map(|name| (*name, string())).collect())
}

fn string() -> Value {
    json!({"type": "string"})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

/// A directory with `old.json` and `new.json`: Widgets with these specs.
fn pair(old: Value, new: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("old.json", widget(old).to_string()).write("new.json", widget(new).to_string());
    scratch
}

/// A copy of a directory of tests/fixtures/diff/cases.
fn case(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/diff/cases").join(name), "");
    scratch
}

fn diff(scratch: &Scratch, args: &[&str]) -> Run {
    scratch.run(&[&["diff", "--format", "json"], args].concat())
}

/// Each finding as "level rule path", with a move's target after it.
fn brief(run: &Run) -> Vec<String> {
    let line = |finding: &Value| {
        let parts = ["level", "rule", "path", "to"].map(|key| finding[key].as_str());
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    run.findings().iter().map(line).collect()
}

fn changes(old: Value, new: Value) -> Vec<String> {
    brief(&diff(&pair(old, new), &["old.json", "new.json"]))
}
