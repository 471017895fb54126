//! A directory for each rule, with `old.yaml`, `new.yaml` and `expected.txt`.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{brief, changes, diff, object, pair, string, strings, widget};
use crate::support::{Scratch, assert_golden, repository};

fn fixtures() -> impl Iterator<Item = (String, Scratch)> {
    fs::read_dir(repository("tests/fixtures/diff/rules")).unwrap().map(|entry| {
        let (entry, scratch) = (entry.unwrap(), Scratch::new());
        scratch.copy(&entry.path(), "");
        (entry.file_name().into_string().unwrap(), scratch)
    })
}

#[test]
fn each_fixture_gives_its_report() {
    for (rule, scratch) in fixtures() {
        let mut args = vec!["diff", "--all", "old.yaml", "new.yaml"];
        if scratch.path("objects.yaml").exists() {
            args.extend(["--objects", "objects.yaml"]);
        }
        let run = scratch.run(&args).says(&format!("[{rule}]"));
        let expected = repository(&format!("tests/fixtures/diff/rules/{rule}/expected.txt"));
        assert_golden(&expected, &run.stdout);
        let is_breaking = run.stdout.contains("error[");
        run.exits(is_breaking.into());
    }
}

#[test]
fn every_fixture_against_itself_is_silent() {
    let elsewhere = Scratch::new();
    for (rule, scratch) in fixtures() {
        for side in ["old.yaml", "new.yaml"].map(|file| scratch.path(file)) {
            let side = side.to_str().unwrap();
            assert!(diff(&elsewhere, &[side, side]).exits(0).findings().is_empty(), "{rule}");
        }
    }
}

#[test]
fn another_spelling_is_no_change() {
    let either = json!([{"type": "integer"}, {"type": "string"}]);
    let rules = |rules: [&str; 2]| rules.map(|rule| json!({"rule": rule}));
    let old = json!({
        "type": "object",
        "required": ["a", "b"],
        "oneOf": [{"required": ["a", "b"]}, {"required": ["c"]}],
        "x-kubernetes-validations": rules(["has(self.a)", "self.b > 1"]),
        "properties": {
            "a": {"type": "string", "enum": ["x", "y"]},
            "b": {"type": "number", "maximum": 5, "default": 2},
            "c": {"x-kubernetes-int-or-string": true},
            "d": {"type": "string", "allOf": [{"enum": ["x"]}, {"enum": ["x"]}]},
        },
    });
    let new = json!({
        "type": "object",
        "required": ["b", "a"],
        "oneOf": [{"required": ["c"]}, {"required": ["b", "a"]}],
        "x-kubernetes-validations": rules(["self.b>1", " has( self.a )\n"]),
        "properties": {
            "a": {"type": "string", "enum": ["y", "x"]},
            "b": {"type": "number", "maximum": 5.0, "default": 2.0},
            "c": {"x-kubernetes-int-or-string": true, "anyOf": either},
            "d": {"type": "string", "enum": ["x"]},
        },
    });
    assert_eq!(changes(old, new), [""; 0]);
}

#[test]
fn naming_a_resources_own_fields_only_matters_with_constraints() {
    let scratch = pair(strings(&["a"]), strings(&["a"]));
    let mut named = widget(strings(&["a"]));
    let root = &mut named["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    (root["apiVersion"], root["kind"]) = (string(), string());
    root["metadata"] = object(json!({"name": {"type": "string", "maxLength": 3}}));
    scratch.write("new.json", named.to_string());
    let findings = diff(&scratch, &["old.json", "new.json"]).exits(1).findings();
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0]["path"], "metadata.name");
    assert_eq!(findings[0]["witness"]["metadata"]["name"], "aaaa");
    assert_eq!(diff(&scratch, &["new.json", "old.json"]).exits(0).rules(), ["bound-loosened"]);
}

#[test]
fn a_risk_is_not_called_a_break_for_what_another_change_does() {
    let old = object(json!({"a": string(), "b": {"type": "string", "enum": ["x"]}}));
    let mut new =
        object(json!({"a": {"type": "string", "maxLength": 0}, "b": old["properties"]["b"]}));
    new["anyOf"] = json!([{"properties": {"a": {"minLength": 0}, "b": {"enum": ["x"]}}}]);
    assert_eq!(changes(old, new), ["warning junctor-changed spec", "error bound-tightened spec.a"]);
}

#[test]
fn a_witness_meets_the_old_schemas_patterns_formats_junctors_and_rules() {
    let spec = |port| {
        json!({
            "type": "object",
            "required": ["id", "since", "kind", "low", "high"],
            "oneOf": [{"required": ["git"]}, {"required": ["oci"]}],
            "x-kubernetes-validations": [
                {"rule": "self.low < self.high"},
                {"rule": "!has(self.port) || self.kind == 'Remote'"},
            ],
            "properties": {
                "id": {"type": "string", "pattern": "^[A-F]{2}-\\d{3}$"},
                "since": {"type": "string", "format": "date-time"},
                "kind": {"type": "string", "enum": ["Local", "Remote"]},
                "low": {"type": "integer", "minimum": 3, "multipleOf": 2},
                "high": {"type": "integer"},
                "git": string(),
                "oci": string(),
                "port": port,
            },
        })
    };
    let scratch =
        pair(spec(json!({"type": "integer"})), spec(json!({"type": "integer", "maximum": 9})));
    let findings = diff(&scratch, &["old.json", "new.json"]).exits(1).findings();
    assert_eq!(findings[0]["witness"]["spec"]["port"], 10);
    scratch.write("witness.json", findings[0]["witness"].to_string());
    scratch.run(&["validate", "--crds", "old.json", "witness.json"]).exits(0);
    scratch.run(&["validate", "--crds", "new.json", "witness.json"]).exits(1);
}

#[test]
fn a_limit_too_large_for_a_witness_is_still_a_break() {
    let map = json!({"type": "object", "additionalProperties": string()});
    let old = object(json!({"list": super::list(string()), "map": map, "text": string()}));
    let mut new = old.clone();
    for (field, limit) in [("list", "maxItems"), ("map", "maxProperties"), ("text", "maxLength")] {
        new["properties"][field][limit] = (1_i64 << 62).into();
    }
    let findings = diff(&pair(old, new), &["old.json", "new.json"]).exits(1).findings();
    assert_eq!(findings.len(), 3);
    assert!(findings.iter().all(|it| it["level"] == "error" && it.get("witness").is_none()));
}

#[test]
fn requiring_status_itself_is_breaking() {
    let mut old = widget(strings(&["a"]));
    let version = &mut old["spec"]["versions"][0];
    version["subresources"] = json!({"status": {}});
    version["schema"]["openAPIV3Schema"]["properties"]["status"] = strings(&["phase"]);
    let mut new = old.clone();
    new["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["required"] = json!(["status"]);
    let scratch = Scratch::new();
    scratch.write("old.json", old.to_string()).write("new.json", new.to_string());
    let run = diff(&scratch, &["old.json", "new.json"]);
    assert_eq!(brief(&run), ["error required-added status"]);
}

#[test]
fn dropping_a_format_that_types_a_cel_value_is_risky() {
    let spec = |field: Value| {
        let mut spec = object(json!({"min": field, "max": field}));
        spec["x-kubernetes-validations"] = json!([{"rule": "self.min <= self.max"}]);
        spec
    };
    let scratch = pair(spec(json!({"type": "string", "format": "duration"})), spec(string()));
    assert_eq!(
        brief(&diff(&scratch, &["old.json", "new.json"])),
        ["warning format-changed spec.max", "warning format-changed spec.min"]
    );
}

fn field(schema: Value) -> Value {
    object(json!({"a": schema}))
}

#[test]
fn a_first_enum_breaks_only_what_it_leaves_out() {
    let matching = |pattern: &str| json!({"type": "string", "pattern": pattern});
    let range = json!({"type": "integer", "minimum": 1, "maximum": 6, "multipleOf": 2});
    let nullable = json!({"type": "string", "pattern": "^a$", "nullable": true});
    for (old, listed, lost) in [
        (matching(r"^(a|b\.c|é)$"), json!(["a", "b.c", "é"]), None),
        (matching("^v[12]?$"), json!(["v", "v1", "v2", "v3"]), None),
        (matching("^(alpha|beta)$"), json!(["alpha"]), Some(json!("beta"))),
        (matching("^a.c$"), json!(["a.c"]), Some(json!("aac"))),
        (matching("^a?$"), json!(["a"]), Some(json!(""))),
        (matching("^a|b$"), json!(["a", "b"]), Some(json!("aa"))),
        (nullable, json!(["a"]), Some(Value::Null)),
        (json!({"type": "boolean"}), json!([true, false]), None),
        (json!({"type": "boolean"}), json!([true]), Some(json!(false))),
        (range.clone(), json!([2, 4.0, 6]), None),
        (range, json!([2, 4, 5]), Some(json!(6))),
    ] {
        let new = json!({"type": old["type"], "nullable": old["nullable"], "enum": listed});
        let run = diff(&pair(field(old), field(new)), &["old.json", "new.json"]);
        let finding = run.exits(lost.is_some().into()).findings().remove(0);
        assert_eq!(finding["rule"], "enum-added");
        assert_eq!(finding["level"], if lost.is_some() { "error" } else { "info" }, "{listed}");
        assert_eq!(finding["witness"]["spec"].get("a"), lost.as_ref(), "{listed}");
    }
}

#[test]
fn a_limit_on_numbers_that_were_multiples_anyway_is_safe() {
    let tens = json!({"type": "integer", "multipleOf": 10, "minimum": 1});
    let even = json!({"type": "integer", "enum": [2, 4]});
    for (old, key, value, level) in [
        (&tens, "minimum", 10, "info"),
        (&tens, "minimum", 11, "error"),
        (&even, "multipleOf", 2, "info"),
        (&even, "multipleOf", 4, "error"),
    ] {
        let mut new = old.clone();
        new[key] = value.into();
        let expected = format!("{level} bound-tightened spec.a");
        assert_eq!(changes(field(old.clone()), field(new)), [expected], "{key}: {value}");
    }
}

#[test]
fn integers_meet_limits_without_their_fractions() {
    let number = |mut schema: Value| {
        schema["type"] = "number".into();
        field(schema)
    };
    for (old, new, lost) in [
        (json!({"minimum": 0.7}), json!({"minimum": 0.5, "exclusiveMinimum": true}), 0),
        (json!({}), json!({"minimum": 0.5}), -1),
        (json!({"multipleOf": 1}), json!({"multipleOf": 0.5}), 1),
    ] {
        let run = diff(&pair(number(old), number(new)), &["old.json", "new.json"]).exits(1);
        assert_eq!(run.findings()[0]["witness"]["spec"]["a"], lost);
    }
}

#[test]
fn tighter_status_has_a_witness_and_stays_a_warning() {
    let old = object(json!({"a": string(), "b": {"type": "integer"}}));
    let mut new = old.clone();
    new["properties"]["a"]["maxLength"] = 1.into();
    new["properties"]["b"]["x-kubernetes-validations"] = json!([{"rule": "self != 1"}]);
    new["anyOf"] = json!([{"properties": {"a": {"minLength": 0}}}]);
    let scratch = Scratch::new();
    for (file, status) in [("old.json", old), ("new.json", new)] {
        let mut crd = widget(strings(&["a"]));
        let version = &mut crd["spec"]["versions"][0];
        version["subresources"] = json!({"status": {}});
        version["schema"]["openAPIV3Schema"]["properties"]["status"] = status;
        scratch.write(file, crd.to_string());
    }
    let findings = diff(&scratch, &["old.json", "new.json"]).exits(0).findings();
    assert!(findings.iter().all(|finding| finding["level"] == "warning"));
    let shown: Vec<_> = findings.iter().map(|it| it["witness"]["status"].clone()).collect();
    assert_eq!(shown[1..], [json!({"a": "aa"}), json!({"b": 1})]);
    assert_eq!(findings[0]["rule"], "junctor-changed");
    assert_eq!(shown[0], Value::Null, "another change's break spoke for the junctor");
    scratch.run(&["diff", "old.json", "new.json"]).says(r#"witness: {"status":{"a":"aa"}}"#);
}

#[test]
fn giving_an_open_map_a_schema_for_any_value_is_safe() {
    let map = |values| field(json!({"type": "object", "additionalProperties": values}));
    let anything = json!({"nullable": true, "x-kubernetes-preserve-unknown-fields": true});
    assert_eq!(changes(map(json!(true)), map(anything)), ["info unknown-fields-preserved spec.a"]);
    assert!(!changes(map(json!(true)), map(string()))[0].starts_with("info"));
}

#[test]
fn witnesses_of_a_flood_of_breaks_are_bounded_in_number_and_size() {
    let witnesses = |count: usize, field: Value| {
        let mut old = object((0..count).map(|at| (format!("f{at}"), string())).collect());
        (old["properties"]["kept"], old["required"]) = (field.clone(), json!(["kept"]));
        let new = object(json!({"kept": field}));
        let mut findings = diff(&pair(old, new), &["old.json", "new.json"]).exits(1).findings();
        findings.retain(|finding| finding["level"] == "error");
        assert_eq!(findings.len(), count);
        findings.iter().filter(|finding| finding.get("witness").is_some()).count()
    };
    assert_eq!(witnesses(520, string()), 500);
    assert_eq!(witnesses(20, json!({"type": "string", "minLength": 1 << 18})), 16);
}
