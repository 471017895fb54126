//! Rules and junctors that read several fields.

use super::{INCOMPLETE, TEXT, UNSAFE, assert_errors, object, project, spec, starts, with};

const NUMBER: &str = "{type: integer}";

fn ruled(schema: &str, rule: &str) -> String {
    with(schema, &format!("x-kubernetes-validations: [{{rule: \"{rule}\"}}]"))
}

/// It holds for every sample.
fn ordered(a: &str, b: &str) -> String {
    format!("!has({a}) || !has({b}) || {a} <= {b} + 1000")
}

fn numbers(names: &str) -> String {
    names.split(' ').map(|name| format!("{name}: {NUMBER}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn both_versions_need_a_rule_in_their_own_names() {
    let old = spec(&numbers("a b"));
    let rule = ordered("self.a", "self.b");
    let nested = |rule: &str| spec(&format!("p: {}", ruled(&object(&numbers("x y")), rule)));
    let moves = ["move: {from: spec.a, to: spec.p.x}", "move: {from: spec.b, to: spec.p.y}"];
    let half = spec(&format!("a: {NUMBER}, p: {}", object(&numbers("y"))));
    let guarded = format!("!has(self.p) || {}", ordered("self.a", "self.p.y"));
    let defaulted = spec(&format!("a: {NUMBER}, b: {}", with(NUMBER, "default: 5")));
    let scaled = ["convert: {from: spec.b, value: self * 2, reverse: self / 2, lossy: true}"];
    let (own, swapped) = (ordered("self.x", "self.y"), ordered("self.y", "self.x"));
    for (old, new, steps, places) in [
        (old.clone(), nested(&own), &moves[..], &["v1 spec.p"][..]),
        (ruled(&old, &rule), nested(&own), &moves, &[]),
        (ruled(&old, &rule), nested(&swapped), &moves, &["v1 spec.p", "v1beta1 spec"]),
        (ruled(&old, &rule), ruled(&half, &guarded), &moves[1..], &[]),
        (ruled(&old, &rule), ruled(&defaulted, &rule), &[], &["v1 spec"]),
        (ruled(&old, &rule), ruled(&old, &rule), &scaled, &["v1 spec", "v1beta1 spec"]),
    ] {
        let expected = Vec::from_iter(places.iter().map(|place| (INCOMPLETE, *place)));
        assert_errors(&project(&old, &new, steps), &expected);
    }
}

#[test]
fn a_rule_at_the_root_counts() {
    let fields = spec(&numbers("a"));
    let rule = "!has(self.spec) || !has(self.spec.a) || self.spec.a != 500";
    let scratch = project(&fields, &fields, &[]);
    let mut crd: serde_json::Value = scratch.read("crd.json").parse().unwrap();
    for (version, expected) in [(1, &[(INCOMPLETE, "v1 .")][..]), (0, &[])] {
        let root = &mut crd["spec"]["versions"][version]["schema"]["openAPIV3Schema"];
        root["x-kubernetes-validations"] = serde_json::json!([{"rule": rule}]);
        assert_errors(scratch.write("crd.json", crd.to_string()), expected);
    }
}

#[test]
fn a_rule_follows_renamed_items_and_enum_values() {
    let list = |key: &str, more: &str| {
        let item = with(&object(&numbers(&format!("id {key}{more}"))), "required: [id]");
        let keys = "x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id]";
        let rule = format!("self.filter(i, has(i.{key}) && i.{key} == 500).size() <= 1");
        let list = format!("{{type: array, maxItems: 9, {keys}, items: {item}}}");
        spec(&format!("l: {}", ruled(&list, &rule)))
    };
    let rename = ["move: {from: 'spec.l[].a', to: 'spec.l[].b'}"];
    assert_errors(&project(&list("a", ""), &list("b", " fresh"), &rename), &[]);

    let union = |values: &str, special: &str| {
        let fields = spec(&format!("m: {}, k: {NUMBER}", with(TEXT, &format!("enum: [{values}]"))));
        ruled(
            &fields,
            &format!("!has(self.m) || self.m != '{special}' || !has(self.k) || self.k != 500"),
        )
    };
    let capitals = ["mapValues: {path: spec.m, values: {a: A, b: B}}"];
    assert_errors(&project(&union("a, b", "a"), &union("A, B", "A"), &capitals), &[]);
    let both = [(INCOMPLETE, "v1 spec"), (INCOMPLETE, "v1beta1 spec")];
    assert_errors(&project(&union("a, b", "a"), &union("A, B", "B"), &capitals), &both);
}

#[test]
fn a_field_that_one_version_lacks_may_not_be_tied_to_another() {
    let (one, two, three) = (spec(&numbers("a")), spec(&numbers("a b")), spec(&numbers("a b c")));
    let rule = ordered("self.a", "self.b");
    let needed = "!has(self.a) || self.a != 500 || has(self.b)";
    let defaulted = spec(&format!("a: {NUMBER}, b: {}", with(NUMBER, "default: 5")));
    let remove = ["remove: {path: spec.b}"];
    for (old, new, steps, error, does_start) in [
        (one.clone(), ruled(&two, &rule), &[][..], Some((UNSAFE, "v1 spec.b")), true),
        (
            one.clone(),
            with(&two, "not: {required: [a, b]}"),
            &[],
            Some((UNSAFE, "v1 spec.b")),
            true,
        ),
        (ruled(&two, &rule), one.clone(), &[], Some((UNSAFE, "v1beta1 spec.b")), false),
        (ruled(&two, &rule), one.clone(), &remove, None, true),
        (ruled(&defaulted, &rule), one.clone(), &remove, Some((INCOMPLETE, "v1beta1 spec")), true),
        (ruled(&two, needed), one.clone(), &remove, Some((INCOMPLETE, "v1beta1 spec")), true),
        (one.clone(), ruled(&three, &ordered("self.b", "self.c")), &[], None, true),
    ] {
        let scratch = project(&old, &new, steps);
        assert_errors(&scratch, error.as_slice());
        assert_eq!(starts(&scratch), does_start, "{old} to {new}");
    }
    let at_most_one = |fields: &str| with(fields, "maxProperties: 1");
    assert_errors(&project(&at_most_one(&one), &at_most_one(&two), &[]), &[(UNSAFE, "v1 spec.b")]);
}

#[test]
fn an_open_migration_adds_no_rule_that_the_next_version_needs() {
    let step = "move: {from: spec.old, to: spec.a}";
    let fields = ruled(&spec(&numbers("a b")), &ordered("self.a", "self.b"));
    let scratch = project(&fields, &fields, &[step]);
    scratch.write("within.yaml", scratch.read("m.yaml").replace(", toVersion: v1", ""));
    let both = scratch.read("crdsmith.yaml").replace("[{file:", "[{file: within.yaml}, {file:");
    assert_errors(scratch.write("crdsmith.yaml", both), &[]);
}
