//! Rust types in, schemas out.
//!
//! In a fixture, `//v RULE: TEXT` says that the next line has a finding of that rule, whose message
//! or help holds the text. A fixture has no other findings.

pub mod fixture_crate;
mod profile;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};

use self::fixture_crate::{config, crds_in, fixture, fixture_crate, kind, modules};
use crate::support::{Scratch, assert_golden};

/// Everything that needs the crate, so that it is built once.
struct Outcome {
    crds: BTreeMap<String, String>,
    warnings: Vec<Value>,
    faults: Vec<Value>,
    wrote_despite_faults: bool,
    values_schema: String,
}

static OUTCOME: LazyLock<Outcome> = LazyLock::new(|| {
    let scratch = fixture_crate(&["twins", "shapes", "faults"]);
    let generate = |config: String, code| {
        scratch.write("crdsmith.yaml", config);
        let mut findings = scratch.run(&["generate", "--format", "json"]).exits(code).findings();
        // Each run lists only some of the crate's kinds.
        findings.retain(|finding| finding["rule"] != "type-unlisted");
        // Nearly every fixture has an `i32`; `profile` tests that warning.
        findings.retain(|finding| finding["rule"] != "integer-unbounded");
        findings
    };
    let faults = generate(config(&modules("faults"), "allowDangerousTypes: false"), 1);
    let wrote_despite_faults = scratch.path("generated").exists();

    scratch.write("chart/Chart.yaml", "apiVersion: v2\nname: demo\nversion: 0.1.0\n");
    let chart = "charts: [{dir: chart, valuesType: {package: demo, type: values::Values}}]\n";
    let warnings = generate(config(&[modules("twins"), modules("shapes")].concat(), "") + chart, 0);
    Outcome {
        crds: crds_in(&scratch.path("generated")),
        warnings,
        faults,
        wrote_despite_faults,
        values_schema: scratch.read("chart/values.schema.json"),
    }
});

/// A finding that a fixture expects.
struct Expected {
    file: String,
    line: usize,
    rule: String,
    text: String,
}

fn expected_in(directory: &str) -> Vec<Expected> {
    let mut expected = Vec::new();
    for module in modules(directory) {
        let source = std::fs::read_to_string(fixture(&format!("{directory}/{module}.rs"))).unwrap();
        for (at, line) in source.lines().enumerate() {
            let Some(note) = line.trim().strip_prefix("//v ") else { continue };
            let (rule, text) = note.split_once(": ").unwrap_or((note, ""));
            let file = format!("src/{module}.rs");
            expected.push(Expected { file, line: at + 2, rule: rule.into(), text: text.into() });
        }
    }
    expected
}

#[track_caller]
fn assert_findings(expected: Vec<Expected>, findings: &[Value]) {
    let mut unexpected = findings.to_vec();
    let mut missing = Vec::new();
    for Expected { file, line, rule, text } in expected {
        let says = |part: &Value| part.as_str().is_some_and(|part| part.contains(&text));
        let found = unexpected.iter().position(|it| {
            (it["file"] == file && it["line"] == line && it["rule"] == rule)
                && (says(&it["message"]) || says(&it["help"]))
        });
        match found {
            Some(at) => drop(unexpected.remove(at)),
            None => missing.push(format!("{file}:{line}: {rule}: {text}")),
        }
    }
    let unexpected: Vec<_> = unexpected.iter().map(Value::to_string).collect();
    assert!(
        missing.is_empty() && unexpected.is_empty(),
        "missing:\n{}\nunexpected:\n{}",
        missing.join("\n"),
        unexpected.join("\n")
    );
}

fn root_of(kind: &str) -> Value {
    let crd: Value = serde_yaml::from_str(&OUTCOME.crds[kind]).unwrap();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone()
}

/// The node at a path such as `stores.[].type`.
fn node(kind: &str, path: &str) -> Value {
    let step = |node: Value, key: &str| match key {
        "[]" => node["items"].clone(),
        key => node["properties"][key].clone(),
    };
    path.split('.').fold(root_of(kind), step)
}

#[test]
fn every_marker_and_shape_gives_its_golden_crd() {
    for directory in ["twins", "shapes"] {
        for module in modules(directory) {
            let golden = fixture(&format!("{directory}/{module}.yaml"));
            assert_golden(&golden, &OUTCOME.crds[&kind(&module)]);
        }
    }
}

#[test]
fn shapes_warn_only_where_the_schema_is_wider_than_the_type() {
    assert_findings(expected_in("shapes"), &OUTCOME.warnings);
}

#[test]
fn all_faults_come_in_one_run_each_at_its_line() {
    assert_findings(expected_in("faults"), &OUTCOME.faults);
    assert!(!OUTCOME.wrote_despite_faults);
}

#[test]
fn values_get_plain_json_schema() {
    let mut schema: Value = serde_json::from_str(&OUTCOME.values_schema).unwrap();
    let toleration = schema["properties"]["tolerations"]["items"]["anyOf"][1].take();
    assert_eq!(toleration["additionalProperties"], false);
    assert_eq!(toleration["properties"]["tolerationSeconds"]["type"], "integer");
    assert_golden(&fixture("values.json"), &format!("{schema:#}\n"));
}

#[test]
fn sets_in_defaults_are_sorted_and_lists_are_not() {
    let (set, list) = ([7, 8, 9, 10, 11], [10, 9, 8, 11, 7]);
    for (field, default) in [
        ("plain", json!(set)),
        ("tagged", json!([{"type": "Set", "items": set}, {"type": "List", "items": list}])),
        ("flattened", json!({"list": list, "Some": {"a": set}})),
        ("tuple", json!([set, set])),
        ("schemaless", json!({"set": [], "children": [{"set": set, "children": []}]})),
    ] {
        assert_eq!(node("SetDefaults", field)["default"], default, "{field}");
    }
    assert_eq!(node("SetDefaults", "plain")["example"], json!(set));
}

/// Faults that users of other generators have reported.
mod reported {
    use pretty_assertions::assert_eq;

    use super::*;

    #[test]
    fn an_internally_tagged_enum_is_one_object_with_requirements_by_tag() {
        let store = node("Derived", "spec.store");
        assert_eq!(store["properties"]["type"], json!({"type": "string", "enum": ["S3", "Disk"]}));
        let branch = |tag, key| json!({"properties": {"type": {"enum": [tag]}}, "required": [key]});
        assert_eq!(store["oneOf"], json!([branch("S3", "bucket"), branch("Disk", "path")]));
    }

    #[test]
    fn branches_of_an_enum_with_data_hold_only_required() {
        let source = node("External", "sources.[]");
        assert_eq!(source["properties"]["git"]["type"], "object");
        let branches = ["git", "oci", "docker", "range"].map(|key| json!({"required": [key]}));
        assert_eq!(source["oneOf"], json!(branches));
    }

    #[test]
    fn documented_and_optional_enums_are_plain_string_enums() {
        assert_eq!(node("UnitEnums", "phase")["enum"], json!(["Up", "Down", "Unknown", "Unsure"]));
        assert!(!OUTCOME.crds["UnitEnums"].contains("Of:"));
        assert_eq!(root_of("UnitEnums")["required"], Value::Null);
    }

    #[test]
    fn a_flattened_untagged_enum_merges_into_its_parent() {
        let (text, tier) = (json!({"type": "string"}), json!(["Free", "Paid"]));
        let properties = json!({"host": text, "token": text, "user": text, "tier": {"type": "string", "enum": tier}});
        let expected = json!({"type": "object", "properties": properties, "required": ["host"]});
        assert_eq!(node("Flatten", "auth"), expected);
    }

    #[test]
    fn a_catch_all_preserves_and_strictness_is_left_out() {
        assert_eq!(node("Flatten", "rest")["x-kubernetes-preserve-unknown-fields"], true);
        assert_eq!(node("Flatten", "rest")["additionalProperties"], Value::Null);
        assert!(!OUTCOME.crds["Attributes"].contains("additionalProperties"));
    }

    #[test]
    fn a_set_is_a_list_type() {
        assert_eq!(node("Collections", "zones")["x-kubernetes-list-type"], "set");
        assert!(!OUTCOME.crds["Collections"].contains("uniqueItems"));
    }

    #[test]
    fn cel_attributes_and_markers_combine() {
        let zones = node("Derived", "spec.zones");
        assert_eq!((&zones["minItems"], &zones["maxItems"]), (&json!(1), &json!(8)));
        assert_eq!(zones["x-kubernetes-validations"], json!([{"rule": "self[0] != 'none'"}]));
    }

    #[test]
    fn a_code_block_keeps_its_lines() {
        let expected = "An example:\n```yaml\n---\nTODO: kept\n  key: value\n```";
        assert_eq!(node("Descriptions", "fenced")["description"], expected);
    }

    #[test]
    fn ports_and_quantities_take_integers_and_strings() {
        for field in ["port", "quantity"] {
            assert_eq!(node("SpecialTypes", field)["x-kubernetes-int-or-string"], true);
            assert_eq!(node("SpecialTypes", field)["type"], Value::Null);
        }
    }

    #[test]
    fn numbers_have_only_known_formats() {
        let ttl = json!({"type": "integer", "format": "int64", "minimum": 0, "maximum": u32::MAX, "default": 0});
        assert_eq!(node("Numbers", "ttl"), ttl);
        assert_eq!(node("Numbers", "ratio"), json!({"type": "number", "default": 0.1}));
    }

    #[test]
    fn on_and_off_are_quoted() {
        assert!(OUTCOME.crds["UnitEnums"].contains("- \"on\"\n"));
    }

    #[test]
    fn a_kind_needs_no_spec() {
        for kind in ["NoSpec", "Lifted"] {
            assert_eq!(root_of(kind)["required"], json!(["driver"]));
        }
    }
}

#[test]
fn what_extends_a_named_type_is_kept_or_reported() {
    let lib = r#"
#[derive(kube::CustomResource, Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
pub struct WidgetSpec {
    #[schemars(extend("required" = ["q"]))]
    pub strict: Bulb,
    pub plain: Bulb,
    #[schemars(extend("anyOf" = [{"type": "object", "required": ["q"]}]))]
    pub either: Bulb,
    #[schemars(extend("properties" = {"q": {"type": "string", "maxLength": 3}}))]
    pub short: Bulb,
}
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Bulb { pub q: Option<String>, pub w: bool }
"#;
    let scratch = Scratch::new();
    scratch.rust_crate(lib).rust_config(&["Widget"]);
    let run = scratch.run(&["generate", "--read=source", "--format=json"]).exits(0);
    let run = run.says("`anyOf` has no effect").says("`properties.q` has no effect");
    assert_eq!(run.rules(), ["attribute-ineffective"; 2]);
    let crd: Value =
        serde_yaml::from_str(&scratch.read("generated/example.com_widgets.yaml")).unwrap();
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    assert_eq!(spec["properties"]["strict"]["required"], json!(["q", "w"]));
    assert_eq!(spec["properties"]["plain"]["required"], json!(["w"]));
}
