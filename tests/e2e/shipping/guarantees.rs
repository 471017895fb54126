//! What the server checked of a field, it checks at both paths, in `expand` and in `tombstone`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{Controller, release, with_rule};
use crate::cluster::fleet::{Fleets, MIGRATE, object_of, strings};
use crate::server::Server;

fn expanded(test: &str, old: Value, new: Value, steps: &[&str]) -> Fleets<'static> {
    let fleets = Fleets::between(Server::shared(), test, old, new, steps);
    fleets.deliver("expand");
    fleets.run("diff old.json").exits(0);
    fleets
}

/// Applies each spec to the object of that name, which is accepted or refused with these words.
#[track_caller]
fn verdicts(fleets: &Fleets<'_>, writes: &[(&str, Value, Option<&str>)]) {
    for (name, spec, words) in writes {
        let response = fleets.apply(name, spec.clone());
        let message = response.message();
        let is_right = words.map_or(response.is_success(), |words| message.contains(words));
        assert!(is_right, "{spec} gave {}: {message}", response.status);
    }
}

#[test]
fn a_frozen_parent_allows_the_move_and_no_other_change() {
    let pod = strings(&["image"]);
    let list = json!({"type": "array", "maxItems": 9, "items": strings(&["key"])});
    let (old, new) = (
        json!({"pod": pod, "keys": list, "note": {"type": "string"}}),
        json!({"box": pod, "list": list, "note": {"type": "string"}}),
    );
    let [old, new] = [old, new].map(|fields| with_rule(object_of(fields), "self == oldSelf"));
    let steps = ["move: {from: spec.pod, to: spec.box}", "move: {from: spec.keys, to: spec.list}"];
    let fleets = expanded("frozen", old, new, &steps);
    let (image, other, keys) =
        (json!({"image": "x"}), json!({"image": "y"}), json!([{"key": "k"}]));
    let frozen = Some("self == oldSelf");
    verdicts(
        &fleets,
        &[
            ("a", json!({"pod": image, "keys": keys}), None),
            ("a", json!({"pod": other, "keys": keys}), frozen),
            ("a", json!({"box": other, "keys": keys}), frozen),
            ("a", json!({"pod": image, "list": []}), frozen),
            ("a", json!({"pod": image}), frozen),
            ("a", json!({"box": image, "list": keys, "note": "new"}), frozen),
            ("a", json!({"box": image, "pod": image, "list": keys}), None),
            ("a", json!({"box": image, "list": keys}), None),
            ("a", json!({"box": other, "list": keys}), frozen),
        ],
    );
}

#[test]
fn a_rule_between_fields_holds_at_either_path_and_for_the_default() {
    let (min, max) = (json!({"type": "integer", "default": 2}), json!({"type": "integer"}));
    let mut old = with_rule(object_of(json!({"min": min, "max": max})), "self.min <= self.max");
    old["required"] = json!(["max"]);
    let mut new = object_of(json!({"scale": old}));
    new["required"] = json!(["scale"]);
    let steps = [
        "move: {from: spec.min, to: spec.scale.min}",
        "move: {from: spec.max, to: spec.scale.max}",
    ];
    let fleets = expanded("between", old, new, &steps);
    let broken = Some("self.min <= self.max");
    verdicts(
        &fleets,
        &[
            ("a", json!({"min": 5, "max": 4}), broken),
            ("a", json!({"scale": {"min": 5, "max": 4}}), broken),
            ("a", json!({"min": 5, "scale": {"max": 4}}), broken),
            ("a", json!({"max": 1}), broken),
            ("a", json!({"scale": {"max": 1}}), broken),
            ("a", json!({"min": 1}), Some("Required")),
            ("a", json!({"min": 1, "max": 1}), None),
            ("a", json!({"max": 4}), None),
        ],
    );
    assert_eq!(Controller::of(&fleets).spec("a"), json!({"scale": {"min": 2, "max": 4}}));
}

#[test]
fn a_field_that_its_optional_parent_requires_stays_required() {
    let mut old = strings(&["image", "user"]);
    old["required"] = json!(["image"]);
    let mut new = object_of(json!({"container": old}));
    new["properties"]["pod"] = strings(&["user"]);
    let step = "move: {from: spec.pod.image, to: spec.container.image}";
    let fleets = expanded("optionalparent", object_of(json!({"pod": old})), new, &[step]);
    verdicts(
        &fleets,
        &[
            ("a", json!({"container": {"user": "u"}}), Some("or else spec.pod.image, is required")),
            ("a", json!({"container": {"user": "u"}, "pod": {"image": "x"}}), None),
            ("b", json!({}), None),
        ],
    );
}

#[test]
fn a_new_name_keeps_both_types() {
    let host = json!({"type": "string", "maxLength": 3, "description": "The host."});
    let hosts = json!({"type": "array", "items": {"type": "string"}});
    let (old, new) = (object_of(json!({"host": host})), object_of(json!({"hosts": hosts})));
    let steps = ["move: {from: spec.host, to: spec.hosts}", "wrapList: {path: spec.hosts}"];
    let fleets = Fleets::between(Server::shared(), "newname", old, new, &steps);
    fleets.generate("new.json", &[("move.yaml", "expand")]);
    assert!(
        fleets
            .run("diff old.json")
            .exits(1)
            .says("oldFields")
            .rules()
            .contains(&"guarantee-lifted".into())
    );
    let file = fleets.scratch.read("move.yaml");
    fleets.scratch.write("move.yaml", format!("{file}oldFields: {{spec.host: {host}}}\n"));
    fleets.deliver("expand");
    fleets.run("diff old.json").exits(0);
    assert!(fleets.scratch.read("out.yaml").contains("The host.\n\n"));
    verdicts(
        &fleets,
        &[
            ("a", json!({"host": "long"}), Some("spec.host")),
            ("a", json!({"hosts": "a"}), Some("spec.hosts")),
            ("a", json!({"host": "a", "hosts": ["b"]}), Some("spec.host has moved to spec.hosts")),
            ("a", json!({"host": "a"}), None),
        ],
    );
    assert_eq!(Controller::of(&fleets).spec("a"), json!({"hosts": ["a"]}));
    fleets.run("migrate cluster --apply --controller-ready").exits(0);
    assert_eq!(fleets.specs(), [json!({"hosts": ["a"]})]);
}

#[test]
fn a_tombstone_keeps_the_default_and_the_immutability() {
    let verify = json!({"type": "boolean", "default": true, "description": "Whether to verify."});
    let zone = with_rule(
        json!({"type": "string", "maxLength": 9, "description": "Where."}),
        "self == oldSelf",
    );
    let fields = json!({"verify": verify, "zone": zone});
    let (old, mut new) = (object_of(fields.clone()), object_of(json!({"link": object_of(fields)})));
    new["properties"]["link"]["default"] = json!({});
    let steps = [
        "move: {from: spec.verify, to: spec.link.verify}",
        "move: {from: spec.zone, to: spec.link.zone}",
    ];
    let fleets = Fleets::between(Server::shared(), "closed", old, new, &steps);
    fleets.apply("a", json!({"zone": "z", "verify": false})).ok();
    release(&fleets, "old.json", "new.json");
    fleets.scratch.edit("crdsmith.yaml", "expand", "tombstone");
    fleets.run("generate").exits(0);
    fleets.deliver_generated();
    verdicts(
        &fleets,
        &[
            ("a", json!({"link": {"zone": "other", "verify": false}}), Some("which was spec.zone")),
            ("b", json!({}), None),
        ],
    );
    let controller = Controller::of(&fleets);
    assert_eq!(controller.spec("a"), json!({"link": {"zone": "z", "verify": false}}));
    assert_eq!(controller.spec("b"), json!({"link": {"verify": true}}));

    // The server fills in no default until the old path is gone, and a run says so.
    fleets.run(MIGRATE).exits(0).says("the default of spec.link.verify");
    verdicts(&fleets, &[("a", json!({"link": {"zone": "other"}}), Some("self == oldSelf"))]);
}

#[test]
fn a_run_names_the_rule_that_a_change_in_place_lifts() {
    let zone = json!({"type": "string", "maxLength": 20});
    let zones = json!({"type": "array", "maxItems": 5, "items": zone});
    let [old, new] =
        [zone, zones].map(|it| object_of(json!({"zone": with_rule(it, "self == oldSelf")})));
    let fleets =
        Fleets::between(Server::shared(), "inplace", old, new, &["wrapList: {path: spec.zone}"]);
    fleets.apply("a", json!({"zone": "z"})).ok();
    fleets.generate("new.json", &[("move.yaml", "expand")]);
    fleets.run("diff old.json").exits(1).says("the rule `self == oldSelf` cannot hold");
    fleets.run(MIGRATE).exits(0).says("the rule `self == oldSelf`");
}
