//! Round trips through every step.

use serde_json::{Value, json};

use super::Converter;

const STEPS: &str = "
version: 1
target: {group: example.com, kind: Widget, version: v1alpha1, toVersion: v1beta1}
steps:
  - move: {from: 'spec.items[].pod.size', to: 'spec.items[].size'}
  - remove: {path: 'spec.items[].legacy'}
  - move: {from: 'spec.items[].shared', to: spec.shared}
  - mapValues: {path: spec.mode, values: {a: x, b: x, c: z}}
---
version: 1
target: {group: example.com, kind: Widget, version: v1beta1, toVersion: v1}
steps:
  - wrapList: {path: spec.host}
  - wrapObject: {path: spec.taint, key: key, with: {operator: Exists}}
  - listToMap: {path: spec.pools, key: id}
  - default: {path: spec.zone, value: north}
  - ensure: {path: spec.tags, item: base, at: start}
";

/// Its schemas take anything, so only the steps lose values.
fn converter() -> Converter {
    let root = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let versions = ["v1alpha1", "v1beta1", "v1"].map(|name| {
        json!({"name": name, "served": true, "storage": name == "v1", "schema": {"openAPIV3Schema": root}})
    });
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {"group": "example.com", "names": {"kind": "Widget"}, "versions": versions},
    });
    Converter::new([STEPS]).unwrap().with_crds(&crd.to_string()).unwrap()
}

fn random_spec(random: &mut fastrand::Rng, version: &str) -> Value {
    let item = |random: &mut fastrand::Rng| {
        let size = random.u8(..3);
        let fields = match version {
            "v1alpha1" => json!({"pod": {"size": size}, "legacy": size, "shared": random.u8(..2)}),
            _ => json!({"size": size, "pod": {}}),
        };
        let mut item = some_of(random, fields);
        if random.u8(..4) > 0 {
            item["name"] = format!("n{}", random.u8(..6)).into();
        }
        item
    };
    let items: Vec<_> = (0..random.usize(..4)).map(|_| item(random)).collect();
    let pools: Vec<_> = (0..random.usize(..4))
        .map(|size| json!({"id": format!("p{}", random.u8(..5)), "size": size}))
        .collect();
    let tags = ["base", "t", "u"][random.usize(..3)..].to_vec();
    let mut spec = json!({"items": items, "tags": tags, "zone": "south", "mode": "x", "host": "h", "taint": "gpu", "pools": pools});
    match version {
        "v1alpha1" => spec["mode"] = ["a", "b", "c"][random.usize(..3)].into(),
        "v1" => {
            spec["host"] = ["h", "i"][random.usize(..3)..].into();
            let taint = json!({"key": "gpu", "operator": "Equal", "value": null});
            spec["taint"] = some_of(random, taint);
            spec["pools"] = some_of(random, json!({"p": {"size": 1}, "q": {}}));
        }
        _ => {}
    }
    some_of(random, spec)
}

fn some_of(random: &mut fastrand::Rng, mut object: Value) -> Value {
    object.as_object_mut().unwrap().retain(|_, _| random.u8(..3) > 0);
    object
}

#[test]
fn every_round_trip_gives_the_object_back() {
    let converter = converter();
    let versions = ["v1alpha1", "v1beta1", "v1"];
    let mut random = fastrand::Rng::with_seed(6);
    let mut annotated = 0;
    for _ in 0..600 {
        let [home, first, second] = [(); 3].map(|()| versions[random.usize(..3)]);
        let object = json!({
            "apiVersion": format!("example.com/{home}"), "kind": "Widget",
            "metadata": {"name": "a"}, "spec": random_spec(&mut random, home),
        });
        let mut travelled = object.clone();
        for version in [first, second, home] {
            travelled = converter.convert(travelled, &format!("example.com/{version}")).unwrap();
            annotated += usize::from(travelled["metadata"]["annotations"].is_object());
        }
        assert_eq!(travelled, object, "by way of {first} and {second}");
    }
    assert!(annotated > 100, "only {annotated} conversions had anything to keep");
}

/// The items after a trip to v1beta1, which lacks `legacy`, where they become `edited`.
fn after_edit(items: &Value, edited: Value) -> Value {
    let converter = converter();
    let object = json!({
        "apiVersion": "example.com/v1alpha1", "kind": "Widget",
        "metadata": {"name": "a"}, "spec": {"items": items},
    });
    let mut newer = converter.convert(object, "example.com/v1beta1").unwrap();
    newer["spec"]["items"] = edited;
    converter.convert(newer, "example.com/v1alpha1").unwrap()["spec"]["items"].take()
}

#[test]
fn a_kept_value_returns_to_its_own_item_and_no_other() {
    let yaml = |text: &str| crate::yaml::read(text).unwrap().remove(0).value;
    for (before, after) in [
        // Deleted, added and reordered.
        ("[{p: a, legacy: 1}, {p: b, legacy: 2}]", "[{p: b, legacy: 2}, {p: z}]"),
        ("[{p: a, legacy: 1}, {p: b}]", "[{p: b}, {p: c}]"),
        ("[{p: a, op: x, legacy: 1}, {p: b, op: x}]", "[{p: c, op: x}]"),
        // Items that are equal but for their kept values.
        (
            "[{p: a, legacy: 1}, {p: a, legacy: 2}]",
            "[{p: z}, {p: a, legacy: 1}, {p: a, legacy: 2}]",
        ),
        ("[{p: a}, {p: a, legacy: 2}]", "[{p: z}, {p: a}, {p: a, legacy: 2}]"),
        // Nothing tells an edited item from a new one, nor which of two equal ones is left.
        ("[{p: a, q: 1, legacy: 1}]", "[{p: a, q: 2}]"),
        ("[{p: a, legacy: 1}, {p: b}]", "[{p: x}, {p: b}]"),
        ("[{name: a, p: a, legacy: 1}]", "[{name: a, p: x}]"),
        ("[{p: a, legacy: 1}, {p: a}]", "[{p: a}]"),
    ] {
        let mut edited = yaml(after);
        for item in edited.as_array_mut().unwrap() {
            item.as_object_mut().unwrap().remove("legacy");
        }
        assert_eq!(after_edit(&yaml(before), edited), yaml(after), "{before} to {after}");
    }
}

#[test]
fn a_list_that_is_long_gets_its_values_back() {
    let mut items: Vec<_> = (0..5000).map(|number| json!({"p": number})).collect();
    let edited = items.iter().rev().cloned().collect();
    items[7]["legacy"] = 1.into();
    assert_eq!(after_edit(&items.into(), edited)[4992], json!({"p": 7, "legacy": 1}));
}

#[test]
fn no_place_in_an_annotation_is_out_of_range() {
    let converter = converter();
    let numbers = [0, 1, 2, u64::MAX - 1, u64::MAX];
    for (index, of) in numbers.into_iter().flat_map(|index| numbers.map(|of| (index, of))) {
        let entry = |index| {
            let place = json!({"index": index, "of": of, "digest": 0, "list": [[0, [1]]]});
            json!({"at": ["spec", "items", place, "legacy"], "value": 1})
        };
        let kept = json!({"version": 1, "kept": {"v1alpha1": [entry(index), entry(of)]}});
        let object = json!({
            "apiVersion": "example.com/v1beta1", "kind": "Widget", "spec": {"items": [{}, {}]},
            "metadata": {"annotations": {"crdsmith/conversion": kept.to_string()}},
        });
        let older = converter.convert(object, "example.com/v1alpha1").unwrap();
        assert_eq!(older["spec"]["items"].as_array().unwrap().len(), 2);
    }
}
