use pretty_assertions::assert_eq;
use serde_json::json;

use super::*;
use crate::migration::test_support::{migration, parse};

fn value(text: &str) -> Value {
    crate::yaml::read(text).unwrap().remove(0).value
}

fn run(step: &str, before: &str, direction: Direction) -> Result<Value, Conflict> {
    let mut object = value(before);
    let outcome = migration(&format!("- {step}")).apply(&mut object, direction);
    assert!(outcome.is_ok() || object == value(before), "a conflict changed {before}");
    outcome.map(|_| object)
}

#[test]
fn steps_go_forward_once_and_come_back() {
    for (step, before, after) in [
        (
            "move: {from: 'a[].*.x', to: 'a[].*.p.x'}",
            "a: [{k: {x: 1}}, 2]",
            "a: [{k: {p: {x: 1}}}, 2]",
        ),
        ("move: {from: a.b.c, to: d}", "a: {b: {c: null}}", "d: null"),
        ("move: {from: a.b, to: d, keepParent: true}", "a: {b: 1}", "{a: {}, d: 1}"),
        (
            "move: {from: 'a.*.x', to: 'b.*.y2'}",
            "a: {k: {x: 1}, l: {x: 2}}",
            "b: {k: {y2: 1}, l: {y2: 2}}",
        ),
        ("move: {from: 'a.*', to: 'b.*'}", "a: {k: 1, l: 2}", "b: {k: 1, l: 2}"),
        ("move: {from: 'a[].x', to: x}", "a: [{x: 1, z: 2}]", "{a: [{z: 2}], x: 1}"),
        (
            "move: {from: 'a[id=2].x', to: x}",
            "a: [{x: 1}, {id: 2, x: 3}]",
            "{a: [{x: 1}, {id: 2}], x: 3}",
        ),
        (
            "mapValues: {path: 'a[]', values: {true: Up, 1: one}}",
            "a: [true, 1, 2]",
            "a: [Up, one, 2]",
        ),
        ("wrapList: {path: '*'}", "{a: 1, b: null}", "{a: [1], b: null}"),
        (
            "wrapObject: {path: 'a[]', key: k, with: {w: 1}}",
            "a: [x, {k: z}]",
            "a: [{k: x, w: 1}, {k: z}]",
        ),
        ("listToMap: {path: a, key: k}", "a: [{k: p, v: 1}, {k: q}]", "a: {p: {v: 1}, q: {}}"),
        ("mapToList: {path: a, key: k}", "a: {p: {v: 1}}", "a: [{k: p, v: 1}]"),
    ] {
        assert_eq!(run(step, before, Direction::Forward), Ok(value(after)), "{step}");
        assert_eq!(run(step, after, Direction::Forward), Ok(value(after)), "{step}, again");
        assert_eq!(run(step, after, Direction::Reverse), Ok(value(before)), "{step}, reversed");
    }
}

#[test]
fn steps_that_lose_data_only_go_forward() {
    for (step, before, after) in [
        ("remove: {path: 'a[k=1]'}", "a: [{k: 1}, {k: 2}, {k: 1}]", "a: [{k: 2}]"),
        (
            "default: {path: 'a[].x', value: 1}",
            "a: [{}, {x: null}, 3]",
            "a: [{x: 1}, {x: null}, 3]",
        ),
        ("default: {path: a.x, value: 1}", "b: 1", "b: 1"),
        ("ensure: {path: '*.l', item: x}", "{a: {l: [w]}, b: {}}", "{a: {l: [w, x]}, b: {l: [x]}}"),
        ("ensure: {path: l, item: {k: 1, v: 1}, match: k}", "l: [{k: 1}]", "l: [{k: 1}]"),
        ("mapValues: {path: a, values: {p: r, q: r}}", "a: q", "a: r"),
    ] {
        assert_eq!(run(step, before, Direction::Forward), Ok(value(after)), "{step}");
        assert_eq!(run(step, after, Direction::Reverse), Ok(value(after)), "{step}, reversed");
        assert!(migration(&format!("- {step}")).steps[0].loss().is_some(), "{step}");
    }
}

#[test]
fn the_engine_never_guesses() {
    for (step, object, message) in [
        ("move: {from: a, to: b}", "{a: 1, b: 2}", "a and b hold different values"),
        (
            "move: {from: 'a[].x', to: x}",
            "a: [{x: 1}, {x: 1}]",
            "a[0].x and a[1].x would both move to x",
        ),
        (
            "move: {from: x, to: 'a[].x'}",
            "{x: 1, a: [{}, {}]}",
            "x needs one place to go, and a[] has 2",
        ),
        ("move: {from: a, to: b.c}", "{a: 1, b: text}", "b.c cannot be set, because b is a string"),
        ("listToMap: {path: a, key: k}", "a: [{k: p}, {k: p}]", "a[1] repeats the `k` \"p\""),
        ("listToMap: {path: a, key: k}", "a: [{}]", "a[0] has no `k`"),
        ("mapToList: {path: a, key: k}", "a: {p: {k: q}}", "a.p has a different `k` of its own"),
        ("ensure: {path: a, item: 1}", "a: {}", "a is an object, not a list"),
    ] {
        assert_eq!(run(step, object, Direction::Forward).unwrap_err().message, message);
    }
}

#[test]
fn only_a_lossy_reverse_cuts_a_list_down() {
    let step = "wrapList: {path: '*'}";
    assert!(run(step, "a: [1, 2]", Direction::Reverse).is_err());
    assert_eq!(run(step, "{a: [1, 2], b: []}", Direction::ReverseLossy), Ok(json!({"a": 1})));
}

#[test]
fn a_migration_across_versions_relabels_and_may_swap() {
    let migration = parse(
        "version: 1\ntarget: {group: g.io, kind: [K], version: v1, toVersion: v2}\nsteps:\n\
         - move: {from: a, to: t}\n- move: {from: b, to: a}\n- move: {from: t, to: b}",
    );
    let migration = &migration.unwrap()[0];
    let old = json!({"apiVersion": "g.io/v1", "kind": "K", "a": 1, "b": 2});
    let mut object = old.clone();
    assert_eq!(migration.apply(&mut object, Direction::Forward).unwrap().changes.len(), 4);
    assert_eq!(object, json!({"apiVersion": "g.io/v2", "kind": "K", "a": 2, "b": 1}));
    assert_eq!(migration.apply(&mut object, Direction::Forward), Ok(Account::default()));
    migration.apply(&mut object, Direction::Reverse).unwrap();
    assert_eq!(object, old);
}

const SECONDS: &str = "value: 'duration(self).getSeconds()', reverse: \"string(self) + 's'\"";

#[test]
fn convert_goes_forward_once_and_comes_back() {
    for (settings, before, after) in [
        (format!("from: 'a[].t', to: 'a[].d.s', {SECONDS}"), "a: [{t: 90s}, {}]", "a: [{d: {s: 90}}, {}]"),
        (format!("from: t, to: s, {SECONDS}"), "t: null", "s: null"),
        (format!("from: '*', when: type(self) == string, {SECONDS}"), "t: 5s", "t: 5"),
        (
            "from: c, when: type(self) == string, value: fromYaml(self), reverse: toYaml(self)".into(),
            r#"c: "a:\n- 1\n- x\nb: null\n""#,
            "c: {a: [1, x], b: null}",
        ),
        (
            "from: c, to: d, value: fromJson(self), reverse: toJson(self)".into(),
            r#"c: '{"a":1.5}'"#,
            "d: {a: 1.5}",
        ),
        (
            r#"from: m, to: b, value: "{'bytes': quantity(self + parent.unit).asInteger(), 'u': parent.unit}",
               reverse: 'string(self.bytes / 1024)'"#
                .into(),
            "{m: '2', unit: Ki}",
            "{b: {bytes: 2048, u: Ki}, unit: Ki}",
        ),
    ] {
        let step = format!("convert: {{{settings}}}");
        assert_eq!(run(&step, before, Direction::Forward), Ok(value(after)), "{step}");
        assert_eq!(run(&step, after, Direction::Forward), Ok(value(after)), "{step}, again");
        assert_eq!(run(&step, after, Direction::Reverse), Ok(value(before)), "{step}, reversed");
        assert_eq!(run(&step, before, Direction::Reverse), Ok(value(before)), "{step}, twice back");
    }
}

#[test]
fn values_yield_drop_or_stay_as_the_step_says() {
    for (step, before, after) in [
        ("move: {from: p.a, to: b, keepExisting: true}", "{p: {a: 1}, b: 2}", "b: 2"),
        ("move: {from: a, to: b, keepExisting: true}", "a: 1", "b: 1"),
        ("convert: {from: a, to: b, value: self + 1, keepExisting: true}", "{a: 1, b: 5}", "b: 5"),
        ("convert: {from: a, to: b, value: size(self), when: self != ''}", "a: ''", "a: ''"),
        ("convert: {from: a, value: self.lowerAscii()}", "a: Up", "a: up"),
        (
            "convert: {from: 'a[]', value: 'self == 0 ? optional.none() : optional.of(self)'}",
            "a: [0, 1, 0, 2]",
            "a: [1, 2]",
        ),
        (
            "mapValues: {path: 'a[]', values: {p: P}, otherwise: Z}",
            "a: [p, P, q, null]",
            "a: [P, P, Z, null]",
        ),
    ] {
        assert_eq!(run(step, before, Direction::Forward), Ok(value(after)), "{step}");
        assert_eq!(run(step, after, Direction::Reverse), Ok(value(after)), "{step}, reversed");
    }
}

#[test]
fn a_failed_expression_names_the_value() {
    let costly = "lists.range(2000).map(a, lists.range(2000).map(b, a + b)).size()";
    for (settings, object, parts) in [
        (format!("from: a, to: b, {SECONDS}"), "a: soon", ["a cannot be converted", "\"soon\""]),
        (
            format!("from: a, to: b, {SECONDS}"),
            "{a: [x], kind: Secret}",
            ["a list of 1 item", "hidden"],
        ),
        (format!("from: a, to: b, {SECONDS}"), "{a: 1s, b: 2}", ["a and b", "different values"]),
        (format!("from: a, to: b, value: '{costly}'"), "a: 1", ["from 1", "cost limit"]),
        ("from: a, to: b, value: fromYaml(self)".into(), "a: '['", ["\"[\"", "not YAML"]),
        ("from: a, when: self > 100, value: self * 2".into(), "a: 101", ["from 101", "second run"]),
    ] {
        let step = format!("convert: {{{settings}}}");
        let message = run(&step, object, Direction::Forward).unwrap_err().message;
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn documents_between_the_same_versions_run_as_one() {
    let part = |kinds: &str, step: &str| {
        format!(
            "version: 1\ntarget: {{group: g.io, toGroup: h.io, kind: {kinds}}}\nsteps:\n- {step}\n"
        )
    };
    let text = [part("K", "move: {from: a, to: b}"), part("[K, L]", "move: {from: b, to: c}")];
    let migrations = parse(&text.join("---\n")).unwrap();
    let old = json!({"apiVersion": "g.io/v1", "kind": "K", "a": 1});
    let mut object = old.clone();
    migrations.iter().for_each(|one| drop(one.apply(&mut object, Direction::Forward).unwrap()));
    assert_eq!(object, json!({"apiVersion": "h.io/v1", "kind": "K", "c": 1}));
    migrations
        .iter()
        .rev()
        .for_each(|one| drop(one.apply(&mut object, Direction::Reverse).unwrap()));
    assert_eq!(object, old);
}

#[test]
fn a_conversion_is_exact_unless_the_step_is_lossy() {
    for (settings, exact, inexact) in [
        (SECONDS, "10m", "500ms"),
        ("value: 'duration(self).getMinutes()'", "2h", "90s"),
        ("value: self / 1024", "2048", "1500"),
        ("value: int(self)", "2.0", "2.5"),
        (r#"value: "'%.0f'.format([double(self)])""#, "2", "1.5"),
        (r#"value: "'%.1f'.format([self])""#, "0.1", "1.25"),
        (r#"value: "'%s'.format([[self]])""#, "1.5", "1.2345678"),
        (
            "value: 'quantity(self).asInteger() / 1024', reverse: \"string(self) + 'Ki'\"",
            "1Mi",
            "1k",
        ),
        ("value: \"self.split(':')[0]\", reverse: self", "host", "'host:80'"),
    ] {
        let step = |more: &str| format!("convert: {{from: a, to: b, {settings}{more}}}");
        let [exact, inexact] = [exact, inexact].map(|own| format!("a: {own}"));
        assert!(run(&step(""), &exact, Direction::Forward).is_ok(), "{settings}");
        let conflict = run(&step(""), &inexact, Direction::Forward).unwrap_err();
        assert!(conflict.help.contains("lossy: true"), "{conflict}");
        assert_eq!(fate(&format!("- {}", step(", lossy: true")), &inexact, "a"), Fate::Dropped);
    }
}

fn fate(steps: &str, object: &str, path: &str) -> Fate {
    let account = migration(steps).apply(&mut value(object), Direction::Forward).unwrap();
    account.fate_of(&path.parse().unwrap())
}

#[test]
fn the_account_has_the_fate_of_each_value_of_the_input() {
    let path = |text: &str| text.parse::<FieldPath>().unwrap();
    let passing_over = "- convert: {from: a, to: b, value: size(self), when: self != ''}\n";
    for (steps, object, at, expected) in [
        ("- move: {from: a, to: b}", "{a: {x: 1}, c: 2}", "c", Fate::Kept),
        ("- move: {from: a, to: b}", "a: {x: 1}", "a.x", Fate::Moved { to: path("b.x") }),
        ("- remove: {path: 'a[k=1]'}", "a: [{k: 1}, 2]", "a[1]", Fate::Moved { to: path("a[0]") }),
        (
            "- move: {from: a, to: b}\n- wrapList: {path: b}",
            "a: 1",
            "a",
            Fate::Converted { to: path("b") },
        ),
        ("- move: {from: a, to: b}\n- remove: {path: b.x}", "a: {x: 1}", "a.x", Fate::Dropped),
        (
            "- move: {from: a, to: b, keepExisting: true}",
            "{a: 1, b: 2}",
            "a",
            Fate::Displaced { by: path("b") },
        ),
        (
            "- move: {from: a, to: b}\n- mapValues: {path: b, values: {p: P}}",
            "a: q",
            "a",
            Fate::Unmapped,
        ),
        ("- mapValues: {path: a, values: {p: P}, otherwise: Z}", "a: q", "a", Fate::Dropped),
        (passing_over, "a: ''", "a", Fate::LeftBehind),
        (
            &format!("{passing_over}- move: {{from: a, to: c}}"),
            "a: ''",
            "a",
            Fate::Moved { to: path("c") },
        ),
        (&format!("{passing_over}- remove: {{path: a}}"), "a: ''", "a", Fate::Dropped),
    ] {
        assert_eq!(fate(steps, object, at), expected, "{steps}");
    }
}

#[test]
fn a_default_gives_way_to_the_value_at_the_other_end() {
    let hints = Hints { is_default: &|_, value| *value == 10, ..Hints::default() };
    for step in [
        "move: {from: a, to: b}",
        "move: {from: a, to: b, keepExisting: true}",
        "convert: {from: a, to: b, value: self + 0}",
    ] {
        for before in ["{a: 500, b: 10}", "{a: 10, b: 500}"] {
            let (migration, mut object) = (migration(&format!("- {step}")), value(before));
            let account = migration.apply_with(&mut object, Direction::Forward, &hints).unwrap();
            assert_eq!((object, account.entries), (json!({"b": 500}), Vec::new()), "{step}");
        }
    }
}
