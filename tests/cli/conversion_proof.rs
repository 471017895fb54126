//! What `generate` and `check` prove about a kind's versions, and what the webhook will not serve.

use crdsmith_core::conversion::{Converter, ErrorKind};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::Scratch;

mod conditions;
mod converts;

const INCOMPLETE: &str = "conversion-incomplete";
const UNSAFE: &str = "conversion-unsafe";
const TEXT: &str = "{type: string}";
const IMMUTABLE: &str = "{type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}";
const SECONDS: &str = "convert: {from: spec.a, to: spec.b, value: duration(self).getSeconds(), \
                       reverse: string(self) + 's'}";

fn object(fields: &str) -> String {
    format!("{{type: object, properties: {{{fields}}}}}")
}

fn spec(fields: &str) -> String {
    format!("spec: {}", object(fields))
}

fn with(schema: &str, keywords: &str) -> String {
    schema.replacen("{type:", &format!("{{{keywords}, type:"), 1)
}

/// `old` and `new` are the fields of the root. v1 is stored.
fn project(old: &str, new: &str, steps: &[&str]) -> Scratch {
    let version = |name, fields| {
        let root: Value = serde_yaml::from_str(&object(fields)).unwrap();
        json!({
            "name": name, "served": true, "storage": name == "v1", "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": root},
        })
    };
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "lamps.example.com"},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": {"kind": "Lamp", "plural": "lamps"},
            "versions": [version("v1beta1", old), version("v1", new)],
        },
    });
    let steps: Vec<_> = steps.iter().map(|step| format!("{{{step}}}")).collect();
    let target = "{group: example.com, kind: Lamp, version: v1beta1, toVersion: v1}";
    let scratch = Scratch::new();
    scratch.write("crd.json", crd.to_string());
    scratch
        .write("m.yaml", format!("version: 1\ntarget: {target}\nsteps: [{}]\n", steps.join(", ")));
    let config = "{version: 1, sources: [{files: crd.json}], outputs: [{dir: out}], migrations: [{file: m.yaml}]}";
    scratch.write("crdsmith.yaml", config);
    scratch
}

/// The rule, version and path of each error.
#[track_caller]
fn assert_errors(scratch: &Scratch, expected: &[(&str, &str)]) {
    let run = scratch.run(&["generate", "--format", "json"]);
    let errors = run.findings().into_iter().filter(|found| found["level"] == "error");
    let brief = |found: Value| {
        ["rule", "version", "path"]
            .map(|key| found[key].as_str().unwrap_or("").to_owned())
            .join(" ")
    };
    let mut found: Vec<_> = errors.map(brief).collect();
    found.sort();
    let expected: Vec<_> = expected.iter().map(|(rule, place)| format!("{rule} {place}")).collect();
    assert_eq!(found, expected, "{run}");
    assert_eq!(scratch.path("out").exists(), expected.is_empty());
}

fn starts(scratch: &Scratch) -> bool {
    let converter = Converter::new([scratch.read("m.yaml")]).unwrap();
    let error = converter.with_crds(&scratch.read("crd.json")).err();
    error.map(|error| assert_eq!(error.kind(), ErrorKind::UnsafeLayout)).is_none()
}

#[test]
fn a_migration_that_lacks_a_step_fails() {
    let old = with(&spec(&format!("colour: {TEXT}, room: {TEXT}")), "required: [colour]");
    let new = with(&spec(&format!("tint: {TEXT}, place: {TEXT}")), "required: [tint]");
    let steps =
        ["move: {from: spec.room, to: spec.place}", "move: {from: spec.colour, to: spec.tint}"];
    let lacking = project(&old, &new, &steps[..1]);
    assert_errors(&lacking, &[(INCOMPLETE, "v1 spec.tint"), (INCOMPLETE, "v1beta1 spec.colour")]);
    for command in ["check", "lint"] {
        lacking.run(&[command]).says("no step carries it");
    }
    assert_errors(&project(&old, &new, &steps), &[]);
    let renamed = project(&old, &new.replace("place", "spot"), &steps);
    let expected = [(INCOMPLETE, "v1beta1 spec.room"), ("migration-unmatched", "v1 spec.place")];
    assert_errors(&renamed, &expected);
}

#[test]
fn a_field_with_limits_may_not_be_a_label_or_an_annotation() {
    let without = spec(&format!("a: {TEXT}"));
    let limited = |limit: &str| spec(&format!("a: {TEXT}, b: {}", with(TEXT, limit)));
    let to_field = ["move: {from: metadata.annotations.b, to: spec.b}"];
    let to_label = ["move: {from: spec.b, to: metadata.labels.b}"];
    for limit in ["enum: [x]", "maxLength: 10"] {
        let field = limited(limit);
        assert_errors(&project(&without, &field, &to_field), &[(INCOMPLETE, "v1 spec.b")]);
        assert_errors(&project(&field, &without, &to_label), &[(INCOMPLETE, "v1beta1 spec.b")]);
    }
    assert_errors(&project(&limited("maxLength: 63"), &without, &to_label), &[]);
}

#[test]
fn a_whole_map_may_not_become_the_labels() {
    let without = spec(&format!("a: {TEXT}"));
    let with_map = spec(&format!("a: {TEXT}, b: {{type: object, additionalProperties: {TEXT}}}"));
    for (old, new, step, place) in [
        (&with_map, &without, "move: {from: spec.b, to: metadata.labels}", "v1beta1 spec.b"),
        (&without, &with_map, "move: {from: metadata.annotations, to: spec.b}", "v1 spec.b"),
    ] {
        assert_errors(&project(old, new, &[step]), &[(UNSAFE, place)]);
    }
}

#[test]
fn a_field_that_is_missing_invalid_or_changed_fails() {
    let number = |more: &str| spec(&format!("a: {{type: integer{more}}}"));
    let levels = |values: &str| spec(&format!("a: {{type: string, enum: [{values}]}}"));
    let nested = |inner: &str| spec(&format!("p: {inner}"));
    let (text, seconds) = (spec(&format!("a: {TEXT}")), spec("b: {type: integer}"));
    let optional = object(&format!("a: {TEXT}"));
    let wrong_way_back = SECONDS.replace("'s'", "'m'");
    for (old, new, steps, place) in [
        (number(""), number(", maximum: 1000"), vec![], Some("v1 spec.a")),
        (number(", maximum: 1000"), number(""), vec![], Some("v1beta1 spec.a")),
        (nested(&optional), nested(&with(&optional, "required: [a]")), vec![], Some("v1 spec.p.a")),
        (
            levels("a, b"),
            levels("x"),
            vec!["mapValues: {path: spec.a, values: {a: x}}"],
            Some("v1 spec.a"),
        ),
        (
            levels("a, b"),
            levels("x"),
            vec!["mapValues: {path: spec.a, values: {a: x, b: x}}"],
            None,
        ),
        (text.clone(), seconds.clone(), vec![&wrong_way_back], Some("v1 spec.b")),
        (text.clone(), seconds.clone(), vec![SECONDS], None),
        (
            text.clone(),
            seconds.clone(),
            vec!["convert: {from: spec.a, to: spec.b, value: int(self), reverse: string(self)}"],
            None,
        ),
        (text.clone(), seconds.clone(), vec!["remove: {path: spec.a}"], None),
        (text, seconds, vec!["move: {from: spec.a, to: metadata.labels.a}"], None),
    ] {
        let expected = Vec::from_iter(place.map(|place| (INCOMPLETE, place)));
        assert_errors(&project(&old, &new, &steps), &expected);
    }
}

#[test]
fn a_narrower_integer_in_one_version_fails() {
    let a = |keywords: &str| spec(&format!("a: {{type: integer, {keywords}}}"));
    let (wide, narrow) = (a("format: int64"), a("format: int32"));
    assert_errors(&project(&wide, &narrow, &[]), &[(INCOMPLETE, "v1 spec.a")]);
    assert_errors(&project(&narrow, &wide, &[]), &[(INCOMPLETE, "v1beta1 spec.a")]);
    let small = |format: &str| a(&format!("format: {format}, minimum: 0, maximum: 100"));
    assert_errors(&project(&small("int64"), &small("int32"), &[]), &[]);
}

#[test]
fn a_limit_that_only_one_version_has_fails() {
    let a = |schema: &str| spec(&format!("a: {schema}"));
    let rule = |rule: &str| format!("x-kubernetes-validations: [{{rule: '{rule}'}}]");
    let list = |item: &str| format!("{{type: array, items: {item}}}");
    let map = |value: &str| format!("{{type: object, additionalProperties: {value}}}");
    let (number, short) = ("{type: integer}", with(TEXT, "maxLength: 63"));
    let up_to = |most: u32| a(&with(number, &format!("minimum: 0, maximum: {most}")));
    let named = with(&object(&format!("name: {TEXT}, v: {TEXT}")), "required: [name]");
    let pair = spec(&format!("a: {number}, b: {number}"));
    let ordered = rule("!has(self.a) || !has(self.b) || self.a <= self.b + 1000");
    let minutes = "convert: {from: spec.a, value: self * 60, reverse: self / 60, lossy: true}";
    let (entries, nine) = (map(&object(&format!("v: {TEXT}"))), with(&list(TEXT), "maxItems: 9"));
    let (to_map, here) = ("listToMap: {path: spec.a, key: name}", Some("v1 spec.a"));
    for (old, new, step, place) in [
        (a(number), a(&with(number, &rule("self <= 500"))), None, here),
        (a(&list(TEXT)), a(&with(&list(TEXT), &rule("self.size() < 9"))), None, here),
        (a(&list(TEXT)), a(&with(&list(TEXT), "x-kubernetes-list-type: set")), None, here),
        (a(&map(TEXT)), a(&with(&map(TEXT), "maxProperties: 20")), None, here),
        (pair.clone(), with(&pair, &ordered), None, Some("v1 spec")),
        (with(&pair, &ordered), with(&pair, &ordered), None, None),
        (a(&map(TEXT)), a(&with(&map(TEXT), "minProperties: 2")), None, here),
        (a(TEXT), a(&short), Some("default: {path: spec.a, value: x}"), here),
        (a(TEXT), a(&list(&short)), Some("wrapList: {path: spec.a}"), Some("v1 spec.a[]")),
        (a(&short), a(&list(&short)), Some("wrapList: {path: spec.a}"), None),
        (
            a(&list(&named)),
            a(&map(&object(&format!("v: {short}")))),
            Some(to_map),
            Some("v1 spec.a.*.v"),
        ),
        (a(TEXT), a(&short), Some("mapValues: {path: spec.a, values: {x: z}}"), here),
        (a(&list(&named)), a(&with(&entries, "maxProperties: 9")), Some(to_map), here),
        (
            a(&with(&list(&named), "maxItems: 9")),
            a(&with(&entries, "maxProperties: 9")),
            Some(to_map),
            None,
        ),
        (
            a(&list(&named.replacen(TEXT, &short, 1))),
            a(&entries),
            Some(to_map),
            Some("v1beta1 spec.a"),
        ),
        (a(&nine), a(&nine), Some("ensure: {path: spec.a, item: x}"), here),
        (up_to(1000), up_to(6000), Some(minutes), here),
        (up_to(100), up_to(6000), Some(minutes), None),
    ] {
        let expected = Vec::from_iter(place.map(|place| (INCOMPLETE, place)));
        assert_errors(&project(&old, &new, step.as_slice()), &expected);
    }
    let growing = a(&with(TEXT, &rule("self.size() >= oldSelf.size()")));
    let expected = [(INCOMPLETE, "v1 spec.a"), (INCOMPLETE, "v1beta1 spec.a")];
    assert_errors(&project(&a(IMMUTABLE), &growing, &[]), &expected);
}

#[test]
fn map_keys_that_only_one_version_has_fail() {
    let list = |key: &str, keywords: &str| {
        let item = with(&object(&format!("{key}: {TEXT}")), &format!("required: [{key}]"));
        spec(&format!("a: {{type: array, {keywords} items: {item}}}"))
    };
    let keyed = |key: &str| {
        list(key, &format!("x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [{key}],"))
    };
    let plain = list("name", "");
    assert_errors(&project(&plain, &keyed("name"), &[]), &[(INCOMPLETE, "v1 spec.a")]);
    assert_errors(&project(&keyed("name"), &plain, &[]), &[(INCOMPLETE, "v1beta1 spec.a")]);
    let rename = "move: {from: 'spec.a[].name', to: 'spec.a[].id'}";
    assert_errors(&project(&keyed("name"), &keyed("id"), &[rename]), &[]);
}

#[test]
fn values_of_a_stored_status_may_not_merge() {
    let status = |values: &str| {
        format!("status: {}", object(&format!("a: {{type: string, enum: [{values}]}}")))
    };
    let merge = "mapValues: {path: status.a, values: {a: x, b: x}}";
    let scratch = project(&status("a, b"), &status("x"), &[merge]);
    let mut crd: Value = serde_json::from_str(&scratch.read("crd.json")).unwrap();
    crd["spec"]["versions"][0]["storage"] = true.into();
    crd["spec"]["versions"][1]["storage"] = false.into();
    scratch.write("crd.json", crd.to_string());
    assert_errors(&scratch, &[(INCOMPLETE, "v1beta1 status.a")]);
}

#[test]
fn what_an_annotation_cannot_keep_safe_needs_a_field_in_both_versions() {
    let status = |fields: &str| format!("status: {}", object(fields));
    let (a, both) = (format!("a: {TEXT}"), format!("a: {TEXT}, b: {TEXT}"));
    let list = |fields: &str| {
        spec(&format!("rules: {{type: array, items: {}}}", with(&object(fields), "required: [a]")))
    };
    let keyed = |list: String| {
        list.replace(
            "type: array",
            "type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]",
        )
    };
    let ruled = |fields: &str, rule: &str| {
        with(&spec(fields), &format!("x-kubernetes-validations: [{{rule: '{rule}'}}]"))
    };
    let (whole, one) = ("self == oldSelf", "self.a == oldSelf.a");
    let hosts = status(&format!("a: {{type: array, items: {TEXT}}}"));
    for (old, new, steps, place, does_start) in [
        (status(&a), status(&both), vec![], Some("v1 status.b"), false),
        (status(&both), status(&a), vec![], Some("v1beta1 status.b"), false),
        (status(&both), status(&a), vec!["remove: {path: status.b}"], None, true),
        (status(&a), hosts, vec!["wrapList: {path: status.a}"], Some("v1 status.a"), false),
        (spec(&a), spec(&format!("{a}, b: {IMMUTABLE}")), vec![], Some("v1 spec.b"), false),
        (spec(&a), spec(&format!("a: {IMMUTABLE}")), vec![], Some("v1 spec.a"), true),
        (ruled(&a, whole), ruled(&both, whole), vec![], Some("v1 spec.b"), false),
        (ruled(&a, one), ruled(&both, one), vec![], None, true),
        (list(&a), list(&both), vec![], Some("v1 spec.rules[].b"), true),
        (list(&both), list(&a), vec![], Some("v1beta1 spec.rules[].b"), false),
        (list(&both), list(&a), vec!["remove: {path: 'spec.rules[].b'}"], None, true),
        (keyed(list(&a)), keyed(list(&both)), vec![], None, true),
        (
            format!("{}, {}", spec(&both), status(&a)),
            format!("{}, {}", spec(&a), status(&both)),
            vec!["move: {from: spec.b, to: status.b}"],
            Some("v1beta1 spec.b"),
            false,
        ),
    ] {
        let scratch = project(&old, &new, &steps);
        assert_errors(&scratch, &Vec::from_iter(place.map(|place| (UNSAFE, place))));
        assert_eq!(starts(&scratch), does_start, "{old} to {new}");
    }
    let open = project(&status(&a), &status(&a), &[]);
    open.write("crd.json", open.read("crd.json").replacen(r#"{"status":{}}"#, "{}", 1));
    assert_errors(&open, &[(UNSAFE, "v1 status")]);
}

#[test]
#[cfg(feature = "webhook")]
fn the_webhook_takes_its_schemas_from_the_config_and_refuses_an_unsafe_one() {
    let status = |fields: &str| format!("status: {}", object(fields));
    let scratch = project(&status(""), &status(&format!("volumeID: {TEXT}")), &[]);
    let run = scratch.run(&["webhook", "--tls-cert", "tls.crt", "--tls-key", "tls.key"]).exits(2);
    run.says("status.volumeID").says("give both versions the field");
}

#[test]
fn the_webhook_stays_while_objects_may_be_stored_in_a_version_that_differs() {
    let step = "move: {from: spec.a, to: spec.b}";
    let scratch = project(&spec(&format!("a: {TEXT}")), &spec(&format!("b: {TEXT}")), &[step]);
    let mut crd: Value = scratch.read("crd.json").parse().unwrap();
    crd["spec"]["versions"][0]["served"] = false.into();
    scratch.write("new.json", crd.to_string());
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://a"}});
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    for (stored, code) in [(json!([]), 1), (json!(["v1beta1", "v1"]), 1), (json!(["v1"]), 0)] {
        crd["status"] = json!({"storedVersions": stored});
        let run = scratch.write("old.json", crd.to_string()).run(&["diff", "old.json", "new.json"]);
        assert_eq!(run.exits(code).stdout.contains("still stored as v1beta1"), code == 1);
    }
}

#[test]
fn a_map_of_labels_may_become_a_selector() {
    let labels = format!("{{type: object, additionalProperties: {TEXT}}}");
    let selector =
        object(&format!("matchLabels: {labels}, matchExpressions: {{type: array, items: {TEXT}}}"));
    let (old, new) = (spec(&format!("s: {labels}")), spec(&format!("s: {selector}")));
    let scratch = project(&old, &new, &["move: {from: spec.s, to: spec.s.matchLabels}"]);
    assert_errors(&scratch, &[]);

    let converter = Converter::new([scratch.read("m.yaml")]).unwrap();
    let converter = converter.with_crds(&scratch.read("crd.json")).unwrap();
    for (selector, shown) in [
        (json!({"matchLabels": {"a": "b"}, "matchExpressions": ["c"]}), json!({"a": "b"})),
        (json!({"matchExpressions": ["c"]}), json!({})),
    ] {
        let lamp = json!({
            "apiVersion": "example.com/v1", "kind": "Lamp", "metadata": {"name": "a"},
            "spec": {"s": selector},
        });
        let there = converter.convert(lamp.clone(), "example.com/v1beta1").unwrap();
        assert_eq!(there["spec"]["s"], shown);
        assert_eq!(converter.convert(there, "example.com/v1").unwrap()["spec"], lamp["spec"]);
    }
}

#[test]
fn a_rename_in_one_version_is_an_error_at_its_rust_line() {
    let module = |version: &str, field: &str, marker: &str| {
        format!(
            "pub mod {version} {{\n\
             use serde::{{Deserialize, Serialize}};\n{marker}\n\
             #[derive(kube::CustomResource, Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]\n\
             #[kube(group = \"example.com\", version = \"{version}\", kind = \"Lamp\", namespaced)]\n\
             pub struct LampSpec {{\n pub {field}: Option<String>,\n}}\n}}\n"
        )
    };
    let scratch = project("", "", &[]);
    scratch.rust_crate(
        &(module("v1beta1", "colour", "")
            + &module("v1", "tint", "/// +kubebuilder:storageversion")),
    );
    scratch.rust_config(&["v1beta1::Lamp", "v1::Lamp"]);
    scratch
        .write("crdsmith.yaml", scratch.read("crdsmith.yaml") + "\nmigrations: [{file: m.yaml}]\n");
    let line =
        scratch.read("src/lib.rs").lines().position(|line| line.contains("colour")).unwrap() + 1;
    scratch.run(&["generate"]).says(INCOMPLETE).says(&format!("src/lib.rs:{line}"));
    let stale = scratch.read("m.yaml").replace("[]", "[{move: {from: spec.colour, to: spec.hue}}]");
    let run = scratch.write("m.yaml", stale).run(&["generate"]);
    run.says("spec.hue, which v1 lacks").says(&format!("src/lib.rs:{line}"));
}
