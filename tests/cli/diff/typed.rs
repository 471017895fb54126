//! Verdicts that follow from the Rust types, and releases that have only those.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::git::git;
use super::{brief, case, changes, crd, diff, list, object, string, strings, widget};
use crate::support::Scratch;

/// A case with a crate around its src/lib.rs.
fn rust_case(name: &str) -> Scratch {
    let scratch = case(name);
    scratch.rust_crate(&scratch.read("src/lib.rs")).write(".gitignore", "target\n");
    scratch
}

fn integer(format: &str, limits: Value) -> Value {
    let mut schema = limits;
    (schema["type"], schema["format"]) = ("integer".into(), format.into());
    object(json!({"a": schema}))
}

#[test]
fn a_narrower_integer_is_risky_under_the_kube_profile() {
    let run = diff(&rust_case("unsigned-narrowing-called-safe"), &["old.yaml"]).exits(0);
    assert_eq!(brief(&run), ["warning format-changed spec.weight"]);
    for (old, new, limits, level) in [
        ("uint", "uint32", json!({"minimum": 0}), "warning"),
        ("int64", "uint64", json!({}), "warning"),
        ("uint32", "int32", json!({"minimum": 0}), "warning"),
        ("uint32", "uint64", json!({"minimum": 0}), "info"),
        ("uint64", "int64", json!({"minimum": 0}), "info"),
        ("uint64", "uint8", json!({"minimum": 0, "maximum": 200}), "info"),
        ("uint16", "int32", json!({}), "info"),
    ] {
        let found = changes(integer(old, limits.clone()), integer(new, limits));
        assert_eq!(found, [format!("{level} format-changed spec.a")], "{old} {new}");
    }
}

#[test]
fn a_bound_that_the_type_implied_passes() {
    let scratch = rust_case("own-advice-fails-gate");
    scratch.run(&["generate"]).exits(0);
    scratch.run(&["check", "--all"]).exits(0).says("[integer-bounds]");
    scratch.edit("crdsmith.yaml", "[]", "[integer-bounds]");
    let run = diff(&scratch, &["generated", "--fail-on", "warning"]).exits(0);
    assert_eq!(brief(&run), ["info bound-tightened spec.watts"]);
    for (format, limits, level) in [
        ("int32", json!({"minimum": i32::MIN}), "info"),
        ("int32", json!({"maximum": i32::MAX - 1}), "error"),
        ("uint32", json!({"maximum": u32::MAX, "exclusiveMaximum": true}), "error"),
        ("int64", json!({"maximum": u32::MAX}), "error"),
    ] {
        let found = changes(integer(format, json!({})), integer(format, limits));
        assert_eq!(found, [format!("{level} bound-tightened spec.a")], "{format}");
    }
}

#[test]
fn a_rule_that_reads_an_optional_field_is_reported_once() {
    let scratch = rust_case("cel-reads-optional-field");
    scratch.run(&["generate"]).exits(0);
    let lint = scratch.run(&["lint", "--format", "json"]).exits(0).says("`self.skipVerify`");
    assert_eq!(lint.rules(), ["cel-read-unguarded"]);
    scratch.run(&["validate", "obj.yaml"]).exits(1).says("no such key");
    let run = diff(&scratch, &["old.yaml", "--fail-on", "warning"]).exits(1);
    assert!(brief(&run).contains(&"warning cel-read-unguarded spec".into()), "{run}");

    let mut waiver = run.findings().pop().unwrap()["waiver"].take();
    waiver["reason"] = "Intended.".into();
    scratch.edit("crdsmith.yaml", "outputs", &format!("waivers: [{waiver}]\noutputs"));
    diff(&scratch, &["old.yaml", "--fail-on", "warning"]).exits(0);
    scratch.edit("src/lib.rs", "pub ca_bundle", "pub more: Option<bool>,\n    pub ca_bundle");
    assert!(!diff(&scratch, &["generated"]).exits(0).stdout.contains("optional `self"));
}

#[test]
fn a_reference_opens_with_the_doc_comment_and_names_kubernetes_types() {
    let scratch = rust_case("reference-opens-with-boilerplate");
    scratch.run(&["generate"]).exits(0);
    let page = scratch.read("docs/example.com_lamps.md");
    assert!(page.contains("# Lamp\n\nA lamp in a room.\n") && !page.contains("Auto-gen"), "{page}");

    let mut toleration = strings(&["effect", "key", "operator", "value"]);
    toleration["properties"]["tolerationSeconds"] = json!({"type": "integer"});
    let mut extended = toleration.clone();
    extended["properties"]["own"] = string();
    let spec = object(json!({"plain": list(toleration), "extended": extended}));
    scratch.write("in.json", widget(spec).to_string());
    scratch.write(
        "crdsmith.yaml",
        "version: 1\nsources: [{files: in.json}]\noutputs: [{reference: api}]\n",
    );
    scratch.run(&["generate"]).exits(0);
    let page = scratch.read("api/example.com_widgets.md");
    assert!(page.contains("| `plain` | list of Kubernetes' `Toleration` |"), "{page}");
    assert!(page.contains("| `own` |") && !page.contains("`effect`"), "{page}");
}

fn commit(scratch: &Scratch) {
    git(scratch, &["add", "-A"]);
    git(scratch, &["commit", "-qm", "Change"]);
}

#[test]
fn a_release_without_crds_excuses_nothing() {
    let template = "{{ .Header }}\nname: widgets.a.example.com\nopenAPIV3Schema: {}\n";
    let gadget = crd("Gadget", strings(&["a"])).to_string();
    for (files, has_types, reason) in [
        (&[][..], true, "declares Widget in src/lib.rs"),
        (&[("crds/g.json", &*gadget)], true, "declares Widget in src/lib.rs"),
        (&[("crds/g.json", &*gadget), ("w.yaml.tmpl", template)], false, "CRDs in w.yaml.tmpl"),
        (&[("README", "")], false, "has none of the CRDs"),
    ] {
        let (case, scratch) = (case("release-without-crds"), Scratch::new());
        git(&scratch, &["init", "-qb", "main"]);
        let types = has_types.then(|| case.read("src/lib.rs"));
        for (file, text) in
            files.iter().copied().chain(types.iter().map(|it| ("src/lib.rs", &**it)))
        {
            scratch.write(file, text);
        }
        commit(&scratch);
        git(&scratch, &["tag", "v1.0.0"]);
        commit(scratch.write("crds/w.yaml", case.read("before.yaml")));
        scratch.write("crds/w.yaml", case.read("after.yaml"));
        if files.len() == 1 {
            scratch.write("crdsmith.yaml", "version: 1\n");
        }
        diff(&scratch, &["git:HEAD:crds", "crds", "--released", "git:latest-tag"])
            .exits(2)
            .says(reason);
    }
}

#[test]
fn a_release_without_crds_is_generated_from_its_source() {
    let scratch = rust_case("own-advice-fails-gate");
    let config = scratch.read("crdsmith.yaml") + "released: git:latest-tag\n";
    std::fs::remove_file(scratch.path("crdsmith.yaml")).unwrap();
    git(&scratch, &["init", "-qb", "main"]);
    commit(&scratch);
    git(&scratch, &["tag", "v1.0.0"]);
    scratch.write("crdsmith.yaml", config);
    scratch.edit("src/lib.rs", "pub watts: u32,", "pub watts: u32, pub draft: Option<bool>,");
    // The change that takes up crdsmith.
    assert_eq!(brief(&diff(&scratch, &[]).exits(0)), ["info field-added spec.draft"]);
    scratch.run(&["generate"]).exits(0);
    commit(&scratch);

    scratch.edit(
        "src/lib.rs",
        "pub watts: u32, pub draft: Option<bool>,",
        "pub tint: Option<String>,",
    );
    let run = diff(&scratch, &[]).exits(1).says("generated from that commit");
    assert_eq!(
        brief(&run),
        [
            "info field-removed spec.draft",
            "info field-added spec.tint",
            "error field-removed spec.watts"
        ]
    );
}
