//! Rules and objects that are built to take too long or too much.

use serde_json::{Value, json};

use super::sample;

fn ids(findings: &[Value]) -> Vec<&str> {
    findings.iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}

fn lint(rule: &str) -> Vec<Value> {
    sample::lint(&sample::crd(
        "big",
        &sample::with_rules(json!({"type": "integer"}), &[rule.into()]),
    ))
}

fn validate(rule: &str, spec: &Value) -> Vec<Value> {
    let crd = sample::crd("big", &sample::with_rules(sample::schema(), &[rule.into()]));
    sample::validate(&crd, &sample::object(&crd, "s", spec), None)
}

#[test]
fn nesting_ends_where_the_servers_does() {
    for (rule, is_refused) in sample::nested_rules() {
        let expected: &[_] = if is_refused { &["cel-syntax-invalid"] } else { &[] };
        assert_eq!(ids(&lint(&rule)), expected, "{rule}");
    }
}

#[test]
fn huge_rules_are_not_analysed() {
    for rule in [
        "(".repeat(90_000),
        "1+".repeat(40_000) + "1 > 0",
        "true?true:".repeat(9000) + "true",
        format!("optional.of(1){}.hasValue()", ".optMap(x, x)".repeat(60)),
        format!("optional.of(1){}.hasValue()", ".optMap(x, x)".repeat(12)),
        format!("[1]{} == []", ".map(x, {x: x})".repeat(60)),
        format!("[1]{}.all(x, [{}] != [])", ".map(x, {x: x})".repeat(14), "{x: x}, ".repeat(4000)),
        format!(
            "[1]{} == []",
            format!(".map(x, dyn({}x{}))", "[".repeat(50), "]".repeat(50)).repeat(110)
        ),
    ] {
        assert_eq!(ids(&lint(&rule)), ["cel-not-checked"], "{rule:.40}");
    }
    assert_eq!(ids(&lint(&("true || ".repeat(13_000) + "true"))), ["cel-syntax-invalid"]);
    assert!(lint(&("self > 0 || ".repeat(3000) + "true")).is_empty());
}

#[test]
fn work_that_the_server_does_not_count_is_bounded_too() {
    let long = json!({"free": "a".repeat(100_000), "many": vec![""; 20]});
    for rule in [
        "self.free.replace('', self.free) == ''",
        "self.free.split('').join(self.free) == ''",
        &format!("[self.many]{}.size() == 0", ".map(l, l + l)".repeat(40)),
    ] {
        assert_eq!(ids(&validate(rule, &long)), ["cel-not-checked"], "{rule}");
    }
}

#[test]
fn work_that_costs_nothing_stops_all_the_same() {
    let free = "false || ".repeat(2000);
    let objects = json!({
        "many": vec![""; 200],
        "free": "1s".repeat(100_000),
        "blob": "AAAA".repeat(100_000),
    });
    for rule in [
        &format!("self.many.all(a, self.many.filter(b, {free} false) == [])"),
        "[self.free.replace('s', self.free.substring(0, 70))].all(s, !isSemver(s))",
        "self.many.all(a, self.many.all(b, !isURL(self.free)))",
        "self.many.all(a, self.many.all(b, self.blob != b''))",
        "self.many.all(a, self.free.matches(a + '(.?){1000}z') || true)",
    ] {
        let mut schema = sample::schema();
        schema["properties"]["blob"]["maxLength"].take();
        let crd = sample::crd("big", &sample::with_rules(schema, &[rule.into()]));
        let findings = sample::validate(&crd, &sample::object(&crd, "s", &objects), None);
        assert_eq!(ids(&findings), ["cel-not-checked"], "{rule:.80}");
    }
}

#[test]
fn findings_do_not_pile_up_without_end() {
    let rules = vec![json!({"rule": "false", "message": "a".repeat(50_000)}); 20];
    let items = json!({"type": "integer", "x-kubernetes-validations": rules});
    let crd = sample::crd("big", &json!({"type": "array", "items": items}));
    let findings = sample::validate(&crd, &sample::object(&crd, "s", &json!(vec![0; 9000])), None);
    assert!(findings.len() < 1000);
    assert_eq!(ids(&findings).last(), Some(&"cel-not-checked"));
}

#[test]
fn loops_stop_at_the_servers_limits() {
    let many = json!({"many": vec!["a".repeat(2000); 100]});
    let findings =
        validate("self.many.all(a, self.many.all(b, self.many.all(c, b.contains(c))))", &many);
    assert_eq!(ids(&findings), ["cel-runtime-cost-exceeded"]);

    let items = sample::with_rules(json!({"type": "string"}), &["self.contains(self)".into()]);
    let crd = sample::crd("big", &json!({"type": "array", "items": items}));
    let findings = sample::validate(
        &crd,
        &sample::object(&crd, "s", &json!(vec!["a".repeat(9500); 20])),
        None,
    );
    assert_eq!(ids(&findings).last(), Some(&"cel-runtime-cost-exceeded"));
    assert_eq!(findings.last().unwrap()["path"], "spec[11]");
}

#[test]
fn a_rule_that_does_not_compile_never_passes() {
    assert_eq!(ids(&validate("self.nope > 0", &json!({}))), ["cel-not-checked"]);
}

#[test]
fn no_mangled_rule_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let (rules, _) = sample::table(sample::release());
    let mut mangled = |_| {
        let mut text: Vec<_> = random.choice(&rules).unwrap().chars().collect();
        let donor: Vec<_> = random.choice(&rules).unwrap().chars().collect();
        let (at, from) = (random.usize(..text.len()), random.usize(..donor.len()));
        let end = text.len().min(at + random.usize(..4));
        text.splice(at..end, donor[from..].iter().copied().take(random.usize(..4)));
        text.into_iter().collect()
    };
    let rules: Vec<String> = (0..1500).map(&mut mangled).collect();
    let crd = sample::crd("mangled", &sample::with_rules(sample::schema(), &rules));
    let object = sample::object(&crd, "s", &sample::values()[0]);
    assert!(sample::lint(&crd).len() > 500);
    assert!(ids(&sample::validate(&crd, &object, Some(&object))).contains(&"cel-rule-error"));
}
