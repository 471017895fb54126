//! CEL in `lint` and `validate`.

mod cases;
mod limits;
mod sample;

use crdsmith_core::kube_version::KubeVersion;
use serde_json::{Value, json};

const RELEASES: [KubeVersion; 2] = [KubeVersion { minor: 34 }, KubeVersion::NEWEST_KNOWN];

#[test]
fn each_expression_gets_its_tabled_verdict() {
    RELEASES.into_iter().for_each(check_table);
}

fn check_table(release: KubeVersion) {
    let ((rules, tabled), values) = (sample::table(release), sample::values());
    let crd = |rules: &[String]| sample::crd("table", &sample::with_rules(sample::schema(), rules));
    let refuse =
        |rules: &[String]| sample::verdicts(&sample::lint_on(release, &crd(rules)), rules.len());
    let run = |rules: &[String]| {
        let crd = crd(rules);
        let [new, old] = [0, 1].map(|index| sample::object(&crd, "s", &values[index]));
        sample::verdicts(&sample::validate_on(release, &crd, &new, Some(&old)), rules.len())
    };
    let verdicts = sample::in_two_rounds(&rules, refuse, run);
    assert_eq!(sample::disagreements(&rules, &tabled, &verdicts), [""; 0], "{release}");
    assert!(!verdicts.contains(&sample::Verdict::NotChecked));
}

#[test]
fn each_case_gives_its_findings_and_no_others() {
    RELEASES.into_iter().for_each(check_cases);
}

fn check_cases(release: KubeVersion) {
    let mut faults = Vec::new();
    for case in cases::all(release) {
        let crd = case.crd();
        let object = |spec: &Value| sample::object(&crd, "s", spec);
        let mut findings = match &case.new {
            Some(new) => sample::validate_on(
                release,
                &crd,
                &object(new),
                case.old.as_ref().map(object).as_ref(),
            ),
            None => sample::lint_on(release, &crd),
        };
        for [rule, path, words] in &case.finds {
            let is_it = |finding: &Value| {
                let says = |key| finding[key].as_str().is_some_and(|text| text.contains(words));
                finding["rule"] == *rule
                    && finding["path"] == *path
                    && ["message", "help", "detail"].map(says).contains(&true)
            };
            match findings.iter().position(is_it) {
                Some(position) => _ = findings.remove(position),
                None => faults.push(format!("{}: no {rule} at {path} with `{words}`", case.name)),
            }
        }
        faults.extend(findings.iter().map(|finding| format!("{}: {finding}", case.name)));
    }
    assert!(faults.is_empty(), "{release}: {}", faults.join("\n"));
}

#[test]
fn libraries_come_with_their_releases() {
    for (since, rule) in [
        (29, "self.?int.hasValue()"),
        (29, "isQuantity(self.str) && self.int < 1.5"),
        (30, "sets.contains([1], [1])"),
        (30, "'%d'.format([1]) == '1'"),
        (31, "isIP(self.str)"),
        (32, "format.uuid().validate(self.str).hasValue()"),
        (32, "has(self.namespace)"),
        (33, "self.labels.all(k, v, k != v)"),
        (34, "isSemver(self.str)"),
        (35, "self.items.sortBy(i, i.name).size() == self.ints.distinct().size()"),
        (38, "self.ints.includes(1)"),
    ] {
        let crd = sample::crd("new", &sample::with_rules(sample::schema(), &[rule.to_owned()]));
        let lint = |minor: u32| {
            sample::findings(
                &["lint", "--kube-version", &format!("1.{minor}"), "crd.json"],
                &[("crd.json", &crd)],
            )
        };
        assert_eq!(lint(since), [Value::Null; 0], "{rule}");
        assert!(
            lint(since - 1)[0].to_string().contains(&format!("Kubernetes 1.{since}")),
            "{rule}"
        );
    }
}

#[test]
fn a_function_runs_one_release_before_it_is_taken() {
    let rules = ["self.ints.includes(2) && self.mode.includes('Fast')", "self.strs.includes('z')"];
    let crd = sample::crd("new", &sample::with_rules(sample::schema(), &rules.map(String::from)));
    let object = sample::object(&crd, "s", &sample::values()[0]);
    let findings = sample::validate_on(KubeVersion { minor: 37 }, &crd, &object, None);
    assert_eq!(sample::verdicts(&findings, 2), [sample::Verdict::Pass, sample::Verdict::Fail]);
}

#[test]
fn nothing_is_forgiven_before_ratcheting() {
    let crd =
        sample::crd("old", &sample::with_rules(json!({"type": "integer"}), &["self > 0".into()]));
    let object = sample::object(&crd, "s", &json!(0));
    for (version, rule) in [("1.29", "cel-rule-failed"), ("1.30", "cel-rule-forgiven")] {
        let args = [
            "validate",
            "--kube-version",
            version,
            "--crds",
            "crd.json",
            "--old",
            "s.json",
            "s.json",
        ];
        assert_eq!(
            sample::findings(&args, &[("crd.json", &crd), ("s.json", &object)])[0]["rule"],
            rule
        );
    }
}
