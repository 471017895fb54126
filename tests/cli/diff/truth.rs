//! Findings that are true, and witnesses that fail the very rule that they are shown for.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{brief, case, changes, diff, object, pair, string, strings};
use crate::support::Run;

fn run(name: &str) -> Run {
    diff(&case(name), &["old.yaml", "new.yaml"])
}

fn ruled(mut schema: Value, rule: &str) -> Value {
    schema["x-kubernetes-validations"] = json!([{"rule": rule}]);
    schema
}

fn field(schema: Value) -> Value {
    object(json!({"a": schema}))
}

#[test]
fn a_dropped_cel_rule_is_risky() {
    for (rule, effect) in [("self == oldSelf", "immutable"), ("self != ''", "reach the controller")]
    {
        let scratch = pair(field(ruled(string(), rule)), field(string()));
        let run = diff(&scratch, &["old.json", "new.json"]).exits(0).says(effect);
        assert_eq!(brief(&run), ["warning cel-rule-removed spec.a"]);
    }
}

#[test]
fn an_enums_lost_null_is_safe() {
    let run = run("enum-null-false-break").exits(0).says("enum lost `null`");
    assert!(run.findings().iter().all(|finding| finding["level"] == "info"), "{run}");

    let old = json!({"type": "string", "nullable": true, "enum": ["a", "b", null]});
    let scratch = pair(field(old), field(json!({"type": "string", "enum": ["a"]})));
    let run = diff(&scratch, &["old.json", "new.json"]).exits(1).says(r#"enum lost `\"b\"`:"#);
    assert_eq!(run.findings()[1]["witness"]["spec"]["a"], "b");
}

#[test]
fn a_cel_rule_that_becomes_an_enum_breaks_only_what_the_enum_leaves_out() {
    assert_eq!(
        brief(&run("cel-to-enum-false-break").exits(0)),
        ["info enum-added spec.policy", "info cel-rule-removed spec.policy"]
    );
    let old = field(ruled(string(), "self == 'x' || 'y' == self"));
    let scratch = pair(old, field(json!({"type": "string", "enum": ["x"]})));
    let findings = diff(&scratch, &["old.json", "new.json"]).exits(1).findings();
    assert_eq!(findings[0]["witness"]["spec"]["a"], "y");
}

#[test]
fn a_keyword_in_place_of_a_cel_rule_is_a_break_only_with_a_witness() {
    let old = ruled(field(string()), "!has(self.a) || size(self.a) <= 5");
    for (most, level) in [(5, "warning"), (4, "error")] {
        assert_eq!(
            changes(old.clone(), field(json!({"type": "string", "maxLength": most}))),
            ["warning cel-rule-removed spec".into(), format!("{level} bound-tightened spec.a")]
        );
    }
}

#[test]
fn a_cel_rule_shows_its_message_in_every_format() {
    for format in ["text", "markdown", "json", "github"] {
        let args = ["diff", "old.yaml", "new.yaml", "--format", format];
        case("cel-message-not-shown").run(&args).says("a sidecar takes no port");
    }
}

#[test]
fn a_rule_does_not_get_the_witness_of_another_with_its_message() {
    for new in ["new.yaml", "new-other-message.yaml"] {
        let run = diff(&case("witness-of-another-rule"), &["old.yaml", new]);
        assert_eq!(brief(&run), ["warning cel-rule-added spec", "error cel-rule-added spec.title"]);
    }
}

#[test]
fn a_keyword_does_not_get_the_witness_of_another_at_its_path() {
    let new = json!({"type": "string", "maxLength": 3, "enum": ["example", "abc"]});
    let findings = diff(&pair(field(string()), field(new)), &["old.json", "new.json"]).findings();
    assert_eq!(findings[0]["rule"], "enum-added");
    let value = findings[0]["witness"]["spec"]["a"].as_str().unwrap();
    assert!(!["example", "abc"].contains(&value), "{value}");
}

#[test]
fn witnesses_reach_into_unions_and_under_removed_parents() {
    let findings = run("no-witness-in-one-of-union").findings();
    assert_eq!(findings[0]["witness"]["spec"], json!({"backend": {"beta": {"host": "example"}}}));
    let findings = run("no-witness-for-move-out-of-removed-parent").findings();
    assert_eq!(findings[0]["witness"]["spec"], json!({"source": {"claimName": "example"}}));

    // Without the field, another has to make up the number.
    let mut old = strings(&["a", "b"]);
    old["minProperties"] = 1.into();
    let mut new = old.clone();
    new["required"] = json!(["a"]);
    let findings = diff(&pair(old, new), &["old.json", "new.json"]).findings();
    assert_eq!(findings[0]["witness"]["spec"], json!({"b": "example"}));
}

#[test]
fn unrelated_fields_that_share_a_type_are_no_move() {
    assert_eq!(
        brief(&run("false-move-by-shared-type")),
        ["error field-removed spec.proxy", "info field-added spec.volumes[].ephemeral"]
    );
}

#[test]
fn a_witness_of_a_refusal_is_no_null_that_is_only_dropped() {
    let open = |properties: Value| json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties});
    let declared = open(json!({"a": {"x-kubernetes-int-or-string": true}}));
    let run = diff(&pair(open(json!({})), declared), &["old.json", "new.json"]).exits(1);
    assert_eq!(run.says("are refused").findings()[0]["witness"]["spec"], json!({"a": true}));

    let nullable = json!({"type": "string", "nullable": true});
    let run = diff(&pair(field(nullable), field(string())), &["old.json", "new.json"]).exits(1);
    assert_eq!(run.says("a null here").findings()[0]["witness"]["spec"], json!({"a": null}));
}
