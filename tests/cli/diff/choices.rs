//! A new member of a choice is safe, however the choice is written.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{brief, case, diff, pair, strings};

type Spelling = fn(&[&str]) -> Value;

fn required(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| json!({"required": [name]})).collect()
}

/// A rule with `term` for each name, which stands for `N`, and all of them in place of `ALL`.
fn rule(names: &[&str], term: &str, between: &str, whole: &str) -> Value {
    let terms: Vec<_> = names.iter().map(|name| term.replace('N', name)).collect();
    json!({"x-kubernetes-validations": [{"rule": whole.replace("ALL", &terms.join(between))}]})
}

fn others<'a>(names: &[&'a str], name: &str) -> Vec<&'a str> {
    names.iter().copied().filter(|other| *other != name).collect()
}

/// Each says that exactly one is set.
const EXACTLY_ONE: [Spelling; 7] = [
    |names| json!({"oneOf": required(names)}),
    |names| {
        let only = |name: &&str| json!({"required": [name], "not": {"anyOf": required(&others(names, name))}});
        json!({"anyOf": names.iter().map(only).collect::<Vec<_>>()})
    },
    |names| rule(names, "(has(self.N) ? 1 : 0)", " + ", "ALL == 1"),
    |names| rule(names, "has(self.N)", ", ", "[ALL].filter(x, x == true).size() == 1"),
    |names| rule(names, "has(self.N)", ", ", "[ALL].exists_one(x, x)"),
    |names| rule(names, "self.?N.hasValue()", ", ", "[ALL].exists_one(x, x)"),
    |names| rule(names, "?self.?N", ", ", "size([ALL]) == 1"),
];

const OTHERS: [Spelling; 4] = [
    |names| json!({"oneOf": ([vec![json!({"not": {"anyOf": required(names)}})], required(names)].concat())}),
    |names| json!({"allOf": [{"oneOf": required(names)}]}),
    |names| rule(names, "has(self.N)", " || ", "ALL"),
    |names| rule(names, "(self.?N.orValue('') != '' ? 1 : 0)", " + ", "ALL <= 1"),
];

/// Whether all is safe, and the report.
fn verdict([old, new]: [(Spelling, &[&str]); 2], old_fields: &[&str]) -> (bool, String) {
    let scratch = pair(with(old.0(old.1), old_fields), with(new.0(new.1), new.1));
    let run = diff(&scratch, &["old.json", "new.json"]);
    (run.findings().iter().all(|finding| finding["level"] == "info"), run.to_string())
}

#[test]
fn a_new_member_is_safe_and_an_old_field_that_joins_is_not() {
    let run = diff(&case("diff-false-risk-new-member"), &["old.yaml", "new.yaml"]).exits(0);
    assert_eq!(brief(&run), ["info junctor-loosened spec", "info field-added spec.grpc"]);

    let names: Vec<_> = (0..14).map(|index| format!("m{index}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    for (index, spelling) in EXACTLY_ONE.into_iter().chain(OTHERS).enumerate() {
        for (old, new) in [(&names[1..3], &names[..3]), (&names[..13], &names[..])] {
            let (is_safe, run) = verdict([(spelling, old), (spelling, new)], old);
            assert!(is_safe, "{index}: {run}");
        }
        let (is_safe, run) =
            verdict([(spelling, &names[..2]), (spelling, &names[..3])], &names[..3]);
        assert_eq!(is_safe, run.contains(" || has"), "{index}: {run}");
    }
}

#[test]
fn a_choice_may_be_written_anew_as_it_grows() {
    let two: Spelling = |_| rule(&[], "", "", "has(self.a) != has(self.b)");
    for new in &EXACTLY_ONE[2..] {
        let scratch =
            pair(with(two(&[]), &["a", "b"]), with(new(&["a", "b", "c"]), &["a", "b", "c"]));
        diff(&scratch, &["old.json", "new.json", "--fail-on", "warning"]).exits(0);
    }
    for new in &EXACTLY_ONE[1..] {
        let (is_safe, run) =
            verdict([(EXACTLY_ONE[0], &["a", "b"]), (*new, &["a", "b", "c"])], &["a", "b"]);
        assert!(is_safe, "{run}");
    }
}

fn with(mut choice: Value, fields: &[&str]) -> Value {
    choice.as_object_mut().unwrap().append(strings(fields).as_object_mut().unwrap());
    choice
}

#[test]
fn a_tagged_choice_may_gain_a_member_that_needs_no_new_field() {
    let spec = |tags: &[&str]| {
        let branch = |tag: &&str| json!({"properties": {"type": {"enum": [tag]}}, "required": ["type", "value"]});
        let mut spec =
            with(json!({"oneOf": tags.iter().map(branch).collect::<Vec<_>>()}), &["type", "value"]);
        spec["properties"]["type"]["enum"] = json!(tags);
        spec
    };
    let scratch = pair(spec(&["A", "B"]), spec(&["A", "B", "C"]));
    diff(&scratch, &["old.json", "new.json", "--fail-on", "warning"]).exits(0);
}
