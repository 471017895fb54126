//! Edits to a CRD, of which the server refuses about half.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::validate::random::{any_value, merge, one_of, pick, pointers, value};

const ROOT: &str = "/spec/versions/0/schema/openAPIV3Schema";

/// Applies one edit, and says what it was.
pub fn mutate(random: &mut Rng, crd: &mut Value) -> String {
    if random.u8(..4) == 0 {
        let (pointer, edit) = envelope_edit(random, crd);
        merge(crd.pointer_mut(pointer).unwrap(), edit.clone());
        return format!("{edit} at {pointer}");
    }
    let root = crd.pointer_mut(ROOT).unwrap();
    let is_schema = |pointer: &String| {
        let steps: Vec<_> = pointer.rsplit('/').collect();
        matches!(
            steps[..],
            [""] | ["items" | "additionalProperties" | "not", ..]
                | [_, "properties" | "allOf" | "anyOf" | "oneOf", ..]
        ) && root.pointer(pointer).unwrap().is_object()
    };
    let nodes: Vec<_> = pointers(root).into_iter().filter(is_schema).collect();
    let pointer = if random.u8(..8) == 0 { String::new() } else { pick(random, &nodes) };
    let node = root.pointer_mut(&pointer).unwrap();
    let edit = match random.u8(..12) {
        0 => {
            let keys: Vec<_> = node.as_object().unwrap().keys().cloned().collect();
            json!({ pick(random, &keys): null })
        }
        1 => json!({"default": any_value(random)}),
        2 => json!({"default": value(random, node, 5)}),
        3 => json!({"pattern": pattern(random)}),
        4 => json!({ pick(random, &["allOf", "anyOf", "oneOf"]): [keyword(random)] }),
        5 => {
            json!({
                "not": {"properties": { pick(random, &["a", "spec", "metadata"]): keyword(random) }},
            })
        }
        6 => json!({"x-kubernetes-validations": [rule(random)]}),
        7 => {
            let key = pick(random, &["metadata", "metadata", "kind", "apiVersion"]);
            let mut properties = node["properties"].as_object().cloned().unwrap_or_default();
            properties.insert(key.into(), resource_key(random));
            json!({"properties": properties, "x-kubernetes-embedded-resource": !pointer.is_empty()})
        }
        _ => keyword(random),
    };
    merge(node, edit.clone());
    node.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    format!("{edit} at schema{pointer}, which is now {node}")
}

pub fn pattern(random: &mut Rng) -> String {
    let pieces: Vec<_> =
        r"a a b A 1 é - ^ $ . | ( ) (a) (?i) (?: (?= (?P<n>b) [ [^ ] [a-c] [^a] * + ?
        {2} {1,} {,2} {1001} { } \ \d \W \s \pL \p{Greek} \b \B \z \Z \Q \E \1 \101 \x41 \_
        [:alpha:] [[:upper:]] &&"
            .split_whitespace()
            .collect();
    (0..random.usize(1..6)).map(|_| pick(random, &pieces)).collect()
}

fn keyword(random: &mut Rng) -> Value {
    let text = json!({"type": "string"});
    let either = json!([{"type": "integer"}, text]);
    let common = json!([
        {"type": "string"}, {"type": "object"}, {"type": "array"}, {"type": "integer"},
        {"type": "null"}, {"type": "int"}, {"type": ""}, {"type": ["string"]}, {"nullable": true},
        {"title": "t"}, {"description": "d"}, {"description": ""}, {"example": 1},
        {"format": "uint32"}, {"format": "int64"}, {"format": "ipv4"}, {"format": "k8s-short-name"},
        {"enum": ["zzz"]}, {"minimum": 100}, {"maxLength": 0}, {"minItems": -1},
        {"minProperties": 1}, {"multipleOf": 0}, {"required": ["zzz"]}, {"uniqueItems": true},
        {"uniqueItems": false}, {"items": text}, {"items": [text]}, {"items": []},
        {"items": {"minLength": 1}}, {"properties": {"a": text}}, {"properties": {"a": {}}},
        {"additionalProperties": true}, {"additionalProperties": false},
        {"additionalProperties": text}, {"anyOf": either},
        {"allOf": [{"anyOf": either}, {"maxLength": 9}]}, {"oneOf": either}, {"not": {}},
    ]);
    let foreign = json!([
        {"$ref": "#/a"}, {"$ref": ""}, {"$schema": "a"}, {"id": "a"}, {"id": ""}, {"const": 1},
        {"definitions": {"a": text}}, {"definitions": {}}, {"dependencies": {"a": ["b"]}},
        {"dependencies": {}}, {"patternProperties": {"a": text}}, {"patternProperties": {}},
        {"additionalItems": false},
    ]);
    let extensions = json!([
        {"x-kubernetes-preserve-unknown-fields": true},
        {"x-kubernetes-preserve-unknown-fields": false}, {"x-kubernetes-int-or-string": true},
        {"x-kubernetes-embedded-resource": true}, {"x-kubernetes-map-type": "atomic"},
        {"x-kubernetes-map-type": "granular"}, {"x-kubernetes-map-type": "x"},
        {"x-kubernetes-list-type": "atomic"}, {"x-kubernetes-list-type": "set"},
        {"x-kubernetes-list-type": "map"}, {"x-kubernetes-list-type": ""},
        {"x-kubernetes-list-map-keys": ["a"]}, {"x-kubernetes-list-map-keys": ["name", "name"]},
        {"x-kubernetes-validations": [{"rule": "true"}]},
    ]);
    let pool = pick(random, &[&common, &common, &common, &foreign, &extensions, &extensions]);
    one_of(random, pool)
}

fn resource_key(random: &mut Rng) -> Value {
    let with = |key: &str, field: Value| json!({"type": "object", "properties": { key: field }});
    let text = |default: &str| json!({"type": "string", "default": default});
    let map = |values: Value| json!({"type": "object", "additionalProperties": values});
    let choices = json!([
        {"type": "object"}, {"type": "string"}, text("v1"), text("a/b/c"),
        {"type": "object", "description": "d"}, {"type": "object", "example": {}},
        {"type": "object", "default": {"other": 1}},
        {"type": "object", "default": {"labels": {"a b": "c"}}},
        {"type": "object", "required": ["name"]},
        {"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true},
        with("name", json!({"type": "string", "maxLength": 9})), with("name", text("a")),
        with("name", text("a/b")), with("labels", map(json!({"type": "string"}))),
        with("labels", map(text("a"))),
    ]);
    one_of(random, &choices)
}

fn rule(random: &mut Rng) -> Value {
    let rules = json!([
        {"rule": "self == oldSelf"}, {"rule": "self.size() > 0"}, {"rule": "self > 0"},
        {"rule": "has(self.a)"}, {"rule": "has(self.x__dash__y)"}, {"rule": "has(self.min_size)"},
        {"rule": "self"}, {"rule": "self =="}, {"rule": " "}, {"rule": "false"},
        {"rule": "self.all(x, x != x)"}, {"rule": "self.contains('a')"},
        {"rule": "self.matches('(?=a)')"}, {"rule": "true", "message": "a\nb"},
        {"rule": "true", "reason": "Other"}, {"rule": "true", "fieldPath": ".a"},
        {"rule": "true", "optionalOldSelf": true},
        {"rule": "true", "messageExpression": "'is ' + string(self)"},
        {"rule": "true", "messageExpression": "1"},
    ]);
    one_of(random, &rules)
}

fn envelope_edit(random: &mut Rng, crd: &mut Value) -> (&'static str, Value) {
    let name = pick(
        random,
        &["", "ok", "Ok", "o-k", "o_k", "1k", "o.k", "k-", &"k".repeat(60), &"k".repeat(64)],
    )
    .to_owned();
    let path = pick(
        random,
        &[
            ".spec.a",
            ".spec.b",
            ".spec.a.a",
            ".status.a",
            ".spec",
            "spec.a",
            ".metadata.name",
            ".spec['a']",
            ".kind",
            "",
        ],
    );
    match random.u8(..12) {
        0 => {
            let key = pick(random, &["kind", "listKind", "singular", "plural"]);
            if key == "plural" {
                crd["metadata"]["name"] =
                    format!("{name}.{}", crd["spec"]["group"].as_str().unwrap()).into();
            }
            ("/spec/names", json!({ key: name }))
        }
        1 => (
            "/spec/names",
            one_of(
                random,
                &json!([
                    {"shortNames": [name]}, {"categories": [name]}, {"kind": "A", "listKind": "A"},
                ]),
            ),
        ),
        2 => {
            let group = pick(
                random,
                &["", "one", "Upper.com", "a.k8s.io", "k8s.io", "xk8s.io", "a.kubernetes.io"],
            );
            let approval =
                pick(random, &["", "unapproved, for now", "https://example.com/1", "yes", "/1"]);
            let name = format!("{}.{group}", crd["spec"]["names"]["plural"].as_str().unwrap());
            crd["metadata"] =
                json!({"name": name, "annotations": {"api-approved.kubernetes.io": approval}});
            ("/spec", json!({"group": group}))
        }
        3 => (
            "/metadata",
            one_of(
                random,
                &json!([
                    {"name": "other.example.com"}, {"namespace": "a"}, {"labels": {"a": name}},
                    {"annotations": { name.clone(): "" }}, {"finalizers": [name]},
                ]),
            ),
        ),
        4 => (
            "/spec",
            one_of(
                random,
                &json!([
                    {"scope": "Cluster"}, {"scope": name}, {"versions": []},
                    {"preserveUnknownFields": true}, {"preserveUnknownFields": false},
                ]),
            ),
        ),
        5 => {
            let warning = pick(random, &["use v2", "", "a\nb", &"a".repeat(257)]).to_owned();
            let edits = json!([
                {"name": name}, {"storage": false}, {"served": false}, {"schema": {}},
                {"deprecated": random.u8(..4) > 0, "deprecationWarning": warning},
            ]);
            ("/spec/versions/0", one_of(random, &edits))
        }
        6 => {
            let column = json!({
                "name": name, "type": pick(random, &["string", "date", "text"]),
                "format": pick(random, &["", "", "byte", "uri"]), "jsonPath": path,
            });
            ("/spec/versions/0", json!({"additionalPrinterColumns": [column]}))
        }
        7 => {
            let mut scale =
                json!({"specReplicasPath": ".spec.a", "statusReplicasPath": ".status.a"});
            scale[pick(random, &["specReplicasPath", "statusReplicasPath", "labelSelectorPath"])] =
                path.into();
            ("/spec/versions/0", json!({"subresources": {"scale": scale}}))
        }
        8 => (
            "/spec/versions/0",
            json!({
                "selectableFields": vec![json!({"jsonPath": path}); pick(random, &[1, 1, 1, 2])],
            }),
        ),
        9 => ("/spec/versions/1", second_version(random, crd)),
        _ => ("/spec", json!({"conversion": conversion(random)})),
    }
}

fn second_version(random: &mut Rng, crd: &mut Value) -> Value {
    crd.pointer_mut(ROOT).unwrap()["properties"]["tier"] = json!({"type": "string"});
    let selectable = json!([null, [{"jsonPath": ".tier"}]]);
    let versions = crd["spec"]["versions"].as_array_mut().unwrap();
    versions[0]["selectableFields"] = one_of(random, &selectable);
    versions.push(versions[0].clone());
    if random.bool() {
        versions[1]["schema"]["openAPIV3Schema"]["description"] = "another".into();
    }
    json!({
        "name": pick(random, &["v2", "v2", "v2", "v2", "v1"]),
        "storage": random.u8(..6) == 0,
        "selectableFields": one_of(random, &selectable),
    })
}

/// The CRDs are only ever sent as dry runs, so nothing calls these webhooks.
fn conversion(random: &mut Rng) -> Value {
    let url = pick(
        random,
        &[
            "https://hook.invalid/a",
            "http://hook.invalid",
            "https://u@hook.invalid",
            "https://hook.invalid?a",
            "https://hook.invalid#a",
            "https:///a",
        ],
    );
    let path = pick(random, &["/", "", "/convert/", "/a.b/c", "//", "convert", "/Convert"]);
    let service = json!({"name": "a", "namespace": "b"});
    let clients = json!([
        null, {}, {"url": url}, {"url": url}, {"url": url, "service": service},
        {"service": {"name": "a"}}, {"service": {"name": "a", "namespace": "b", "path": path}},
        {"service": {"name": "a", "namespace": "b", "port": pick(random, &[0, 443, 65536])}},
        {"service": service, "caBundle": pick(random, &["Cg==", "", "not base64"])},
    ]);
    let reviews = json!([["v1"], ["v1"], ["v1"], ["v2", "v1beta1"], ["v2"], ["v1", "v1"], []]);
    let webhook = json!({
        "clientConfig": one_of(random, &clients),
        "conversionReviewVersions": one_of(random, &reviews),
    });
    match random.u8(..8) {
        0 => json!({"strategy": pick(random, &["None", "none", ""])}),
        1 => json!({"strategy": "None", "webhook": webhook}),
        _ => json!({"strategy": "Webhook", "webhook": webhook}),
    }
}
