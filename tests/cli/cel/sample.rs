//! Many rules on one sample schema, and what crdsmith says of each. The e2e suite uses this too.

use std::fs;

use crdsmith_core::kube_version::KubeVersion;
use serde_json::{Value, json};

use crate::support::{Scratch, other_kube_version, repository};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
    Error,
    /// The CRD is refused.
    Refused,
    NotChecked,
}

pub fn fixture(name: &str) -> String {
    fs::read_to_string(repository("tests/fixtures/cel").join(name)).unwrap()
}

pub fn schema() -> Value {
    serde_yaml::from_str(&fixture("schema.yaml")).unwrap()
}

pub fn values() -> Vec<Value> {
    serde_yaml::from_str(&fixture("values.yaml")).unwrap()
}

/// The lines of a fixture, each with the `[heading]` that it stands under.
pub fn sections(name: &str) -> Vec<(String, String)> {
    let (mut lines, mut heading, mut after_blank) = (Vec::new(), String::new(), false);
    for line in fixture(name).lines() {
        match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            Some(title) if after_blank => heading = title.to_owned(),
            _ if line.is_empty() || line.starts_with('#') => {}
            _ => lines.push((heading.clone(), line.replace('⏎', "\n"))),
        }
        after_blank = line.is_empty();
    }
    lines
}

/// The release of the server that the e2e suite has.
pub fn release() -> KubeVersion {
    other_kube_version().map_or_else(KubeVersion::default, |text| text.parse().unwrap())
}

/// Under a heading such as `[pass, from 1.37 fail]`, the verdict depends on the release.
pub fn table(release: KubeVersion) -> (Vec<String>, Vec<Verdict>) {
    let row = |(heading, rule): (String, String)| {
        let (first, later) = heading.split_once(", from ").unwrap_or((&heading, ""));
        let later = later.split_once(' ').filter(|(from, _)| release >= from.parse().unwrap());
        match later.map_or(first, |(_, verdict)| verdict) {
            "pass" => (rule, Verdict::Pass),
            "fail" => (rule, Verdict::Fail),
            "error" => (rule, Verdict::Error),
            "refused" => (rule, Verdict::Refused),
            other => panic!("no verdict is called {other}"),
        }
    };
    sections("expressions.txt").into_iter().map(row).unzip()
}

/// `schema` with these rules, whose messages tell their positions.
pub fn with_rules(mut schema: Value, rules: &[String]) -> Value {
    let entry = |(index, rule)| json!({"rule": rule, "message": format!("case {index}")});
    schema["x-kubernetes-validations"] = rules.iter().enumerate().map(entry).collect();
    schema
}

pub fn crd_of_root(group: &str, root: &Value) -> Value {
    let schema = json!({"openAPIV3Schema": root});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("samples.{group}.example.com")},
        "spec": {
            "group": format!("{group}.example.com"),
            "scope": "Cluster",
            "names": {"plural": "samples", "kind": "Sample"},
            "versions": [
                {"name": "v1", "served": true, "storage": true, "schema": schema},
            ],
        },
    })
}

pub fn crd(group: &str, spec: &Value) -> Value {
    crd_of_root(group, &json!({"type": "object", "properties": {"spec": spec}}))
}

pub fn object(crd: &Value, name: &str, spec: &Value) -> Value {
    let api_version = format!("{}/v1", crd["spec"]["group"].as_str().unwrap());
    json!({"apiVersion": api_version, "kind": "Sample", "metadata": {"name": name}, "spec": spec})
}

/// The CEL findings of a command on these files.
pub fn findings(args: &[&str], files: &[(&str, &Value)]) -> Vec<Value> {
    let scratch = Scratch::new();
    for (name, content) in files {
        scratch.write(name, content.to_string());
    }
    let run = scratch.run(&[args, &["--format", "json"]].concat());
    assert!(matches!(run.code, Some(0 | 1)), "{run}");
    let mut findings = run.findings();
    findings.retain(|finding| finding["rule"].as_str().unwrap().starts_with("cel-"));
    // These are advice, and no verdict on a create.
    let advice = ["cel-read-unguarded", "cel-rule-repeated"];
    findings.retain(|finding| advice.iter().all(|rule| finding["rule"] != *rule));
    findings
}

pub fn lint(crd: &Value) -> Vec<Value> {
    lint_on(release(), crd)
}

pub fn lint_on(release: KubeVersion, crd: &Value) -> Vec<Value> {
    findings(&["lint", "crd.json", &format!("--kube-version={release}")], &[("crd.json", crd)])
}

pub fn validate(crd: &Value, new: &Value, old: Option<&Value>) -> Vec<Value> {
    validate_on(release(), crd, new, old)
}

pub fn validate_on(
    release: KubeVersion,
    crd: &Value,
    new: &Value,
    old: Option<&Value>,
) -> Vec<Value> {
    let release = format!("--kube-version={release}");
    let mut args = vec!["validate", "--crds", "crd.json", "new.json", &release];
    let mut files = vec![("crd.json", crd), ("new.json", new)];
    if let Some(old) = old {
        args.extend(["--old", "old.json"]);
        files.push(("old.json", old));
    }
    findings(&args, &files)
}

pub fn entry(finding: &Value) -> Option<usize> {
    finding["entry"].as_u64().map(|index| index as usize)
}

/// A verdict for each of `count` rules. Estimated cost is left aside.
pub fn verdicts(findings: &[Value], count: usize) -> Vec<Verdict> {
    let mut verdicts = vec![Verdict::Pass; count];
    for finding in findings {
        let verdict = match finding["rule"].as_str().unwrap() {
            "cel-cost-exceeded" | "cel-total-cost-exceeded" => continue,
            "cel-rule-failed" => Verdict::Fail,
            "cel-rule-error" => Verdict::Error,
            "cel-not-checked" => Verdict::NotChecked,
            _ => Verdict::Refused,
        };
        verdicts[entry(finding).unwrap()] = verdict;
    }
    verdicts
}

/// Gives each rule its verdict: `refuse` sorts out those that do not compile, `run` has the rest.
pub fn in_two_rounds(
    rules: &[String],
    refuse: impl Fn(&[String]) -> Vec<Verdict>,
    run: impl Fn(&[String]) -> Vec<Verdict>,
) -> Vec<Verdict> {
    let mut verdicts = refuse(rules);
    let (open, sound): (Vec<_>, Vec<_>) = (verdicts.iter_mut().zip(rules.iter().cloned()))
        .filter(|(verdict, _)| **verdict == Verdict::Pass)
        .unzip();
    open.into_iter().zip(run(&sound)).for_each(|(verdict, outcome)| *verdict = outcome);
    verdicts
}

/// Lists the rules on which `actual` gives a verdict, and another one than `expected`.
pub fn disagreements(rules: &[String], expected: &[Verdict], actual: &[Verdict]) -> Vec<String> {
    (rules.iter().zip(expected).zip(actual))
        .filter(|((_, expected), actual)| expected != actual && **actual != Verdict::NotChecked)
        .map(|((rule, expected), actual)| format!("{actual:?}, not {expected:?}: {rule}"))
        .collect()
}

/// Rules that nest as deep as the server allows and one deeper, and whether it refuses them.
pub fn nested_rules() -> Vec<(String, bool)> {
    let at = |extra: usize| {
        [
            format!("{}true{}", "dyn(".repeat(248 + extra), ")".repeat(248 + extra))
                .replacen("dyn", "bool", 1)
                .replace("true", "(true)"),
            format!("1{} > 0", " + 1".repeat(249 + extra)),
            format!("{}true", "true ? true : ".repeat(249 + 2 * extra)),
        ]
        .map(|rule| (rule, extra > 0))
    };
    [at(0), at(1)].concat()
}
