//! Where `diff` reports neither error nor warning, valid objects stay valid and unpruned.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::Level;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use fastrand::Rng;
use serde_json::{Value, json};

use super::outcome::Outcome;

const KEYS: [&str; 3] = ["a", "b", "c"];
const TEXTS: [&str; 7] = ["", "a", "b", "ab", "aab", "1", "2020-01-01"];

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn schema(random: &mut Rng, depth: u8) -> Value {
    let mut node = match random.u8(..if depth == 0 { 5 } else { 10 }) {
        0 | 1 => json!({"type": "string"}),
        2 => json!({"type": "integer"}),
        3 => json!({"type": "number"}),
        4 => json!({"x-kubernetes-int-or-string": true}),
        5 => json!({"type": "array", "items": schema(random, depth - 1)}),
        6 => json!({"type": "object", "additionalProperties": schema(random, depth - 1)}),
        _ => return object(random, depth - 1),
    };
    (0..random.u8(..3)).for_each(|_| toggle_keyword(random, &mut node));
    node
}

fn object(random: &mut Rng, depth: u8) -> Value {
    let fields: Value =
        KEYS[..random.usize(1..=3)].iter().map(|key| (*key, schema(random, depth))).collect();
    let mut node = json!({"type": "object", "properties": fields});
    (0..random.u8(..3)).for_each(|_| toggle_keyword(random, &mut node));
    node
}

/// Sets a keyword that suits the node, or drops it.
fn toggle_keyword(random: &mut Rng, node: &mut Value) {
    let (size, text) = (random.u8(..4), pick(random, &TEXTS));
    let (key, other) = (pick(random, &KEYS), pick(random, &KEYS));
    let rule = |rule: String| json!([{"rule": rule}]);
    let branches: Vec<_> =
        KEYS[..random.usize(1..=3)].iter().map(|key| json!({"required": [key]})).collect();
    let mut choices = match node["type"].as_str() {
        Some("string") => json!({
            "minLength": size,
            "maxLength": size,
            "pattern": pick(random, &["^a", "^a*b?$", "^[ab]+$", "b", "^.{2}$", "^(a|b)?$"]),
            "enum": TEXTS[..=usize::from(size)],
            "format": pick(random, &["date", "byte", "unchecked"]),
            "default": text,
            "not": {"enum": [text]},
            "allOf": [{"maxLength": size}],
        }),
        Some("array") => {
            json!({"minItems": size, "maxItems": size, "x-kubernetes-list-type": pick(random, &["atomic", "set"])})
        }
        Some("object") if node.get("properties").is_none() => {
            json!({"minProperties": size, "maxProperties": size})
        }
        Some("object") => json!({
            "required": [key],
            "minProperties": size,
            "maxProperties": size,
            "x-kubernetes-preserve-unknown-fields": true,
            "oneOf": branches,
            "anyOf": branches,
            "x-kubernetes-validations": pick(random, &[
                rule(format!("has(self.{key})")),
                rule(format!("!has(self.{key})")),
                rule(format!("has(self.{key}) || !has(self.{other})")),
                rule(format!("has(self.{key}) && !has(self.{other})")),
            ]),
        }),
        _ => json!({
            "minimum": f64::from(size) / 2.0,
            "maximum": size,
            "exclusiveMinimum": true,
            "exclusiveMaximum": true,
            "multipleOf": f64::from(size + 1) / 2.0,
            // The server takes 2.5 for the member 2, which `diff` does not count on.
            "enum": if node["type"] == "number" { json!([0.5, 1.5]) } else { json!([0, 1, size]) },
            "default": size,
        }),
    };
    choices["nullable"] = true.into();
    let (keyword, value) = pick(random, &choices.as_object().unwrap().iter().collect::<Vec<_>>());
    let node = node.as_object_mut().unwrap();
    if node.remove(keyword).is_none() || random.bool() {
        node.insert(keyword.clone(), value.clone());
    }
}

fn mutate(random: &mut Rng, node: &mut Value) {
    let key = pick(random, &KEYS);
    let inner = ["/items".into(), "/additionalProperties".into(), format!("/properties/{key}")];
    let inner = inner.into_iter().find(|pointer: &String| node.pointer(pointer).is_some());
    match (random.u8(..10), inner) {
        (0..5, Some(pointer)) => mutate(random, node.pointer_mut(&pointer).unwrap()),
        (5, _) => *node = schema(random, 1),
        (6, Some(_)) if node.get("properties").is_some() => {
            drop(node["properties"].as_object_mut().unwrap().remove(key))
        }
        (0..3, None) if node.get("properties").is_some() => {
            node["properties"][key] = schema(random, 0);
            toggle_keyword(random, node);
        }
        _ => toggle_keyword(random, node),
    }
}

/// A value of the node's type that ignores its constraints; the validator sorts them out.
fn value(random: &mut Rng, node: &Value) -> Value {
    match node["type"].as_str() {
        _ if node["nullable"] == true && random.u8(..4) == 0 => Value::Null,
        Some("array") => (0..random.u8(..4)).map(|_| value(random, &node["items"])).collect(),
        Some("object") => {
            let is_open = node["x-kubernetes-preserve-unknown-fields"] == true;
            let mut entry = |key| {
                let child = node["properties"].get(key).or(node.get("additionalProperties"));
                let child =
                    child.or(is_open.then_some(&Value::Null)).filter(|_| random.u8(..3) > 0)?;
                Some((key, value(random, child)))
            };
            KEYS.into_iter().filter_map(&mut entry).collect()
        }
        Some("integer") => random.i8(-1..5).into(),
        Some("number") => (f64::from(random.i8(-1..9)) / 2.0).into(),
        None if random.bool() => random.i8(-1..5).into(),
        _ => pick(random, &TEXTS).into(),
    }
}

fn crd(spec: &Value) -> Crd {
    let root = json!({"type": "object", "properties": {"spec": spec}});
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": root}});
    let names = json!({"kind": "Widget", "plural": "widgets"});
    let spec =
        json!({"group": "example.com", "names": names, "scope": "Cluster", "versions": [version]});
    Crd::from_value(&json!({"metadata": {"name": "widgets.example.com"}, "spec": spec})).unwrap()
}

#[test]
fn what_is_called_safe_keeps_every_valid_object() {
    let (mut safe_edits, mut valid_objects) = (0, 0);
    for seed in 0..3_000 {
        let random = &mut Rng::with_seed(seed);
        let before = object(random, 2);
        let mut after = before.clone();
        (0..random.u8(1..3)).for_each(|_| mutate(random, &mut after));
        let (old, new) = (crd(&before), crd(&after));
        if old == new || super::compare([&old], [&new]).iter().any(|it| it.level > Level::Info) {
            continue;
        }
        // Such as one whose rule names a field that is not there, or whose default is invalid.
        let is_refused = |crd: &Crd| {
            !crdsmith_core::apiserver::lint::refusals(crd, KubeVersion::default()).is_empty()
        };
        if is_refused(&old) || is_refused(&new) {
            continue;
        }
        safe_edits += 1;
        let [old, new] = [&old, &new].map(|crd| Validator::new(crd, KubeVersion::default()));
        for _ in 0..30 {
            let spec = value(random, &before);
            let object = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec});
            if Outcome::of(&old, &object, None).is_clean() {
                valid_objects += 1;
                assert!(
                    Outcome::of(&new, &object, None).is_clean(),
                    "seed {seed}: {spec}\nold: {before}\nnew: {after}"
                );
            }
        }
    }
    assert!(
        safe_edits > 400 && valid_objects > 5_000,
        "{safe_edits} edits, {valid_objects} objects"
    );
}
