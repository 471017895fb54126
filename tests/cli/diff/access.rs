//! What roles and admission webhooks gain and lose.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{diff, strings, widget};
use crate::support::offers::{accepted, offered};
use crate::support::{Run, Scratch};

const SIDES: [&str; 2] = ["old.json", "new.json"];

fn sides(old: Value, new: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("old.json", old.to_string()).write("new.json", new.to_string());
    scratch
}

/// Each finding as "level rule what".
fn told(run: &Run) -> Vec<String> {
    let line = |finding: &Value| {
        let [level, rule, message] =
            ["level", "rule", "message"].map(|key| finding[key].as_str().unwrap());
        format!("{level} {rule} {}", message.rsplit_once(": ").unwrap().0)
    };
    run.findings().iter().map(line).collect()
}

/// Each rule is "GROUPS RESOURCES VERBS" or "GROUPS RESOURCES VERBS NAMES", with commas in each part.
fn role(rules: &[&str]) -> Value {
    let rule = |rule: &&str| {
        let lists = rule.split(' ').map(|list| json!(list.split(',').collect::<Vec<_>>()));
        ["apiGroups", "resources", "verbs", "resourceNames"]
            .into_iter()
            .zip(lists)
            .collect::<Value>()
    };
    let rules: Vec<_> = rules.iter().map(rule).collect();
    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "op"}, "rules": rules})
}

#[test]
fn roles_are_compared_by_what_they_allow() {
    let sensitive = |what: &str| vec![format!("warning sensitive-right-gained gains {what}")];
    let old = [" pods,services get,list", "apps * get", " secrets get own"];
    for (more, expected) in [
        (" pods list", vec![]),
        ("apps deployments/scale get web", vec![]),
        (" pods watch,get", vec!["info right-gained gains `watch` on `pods`".to_owned()]),
        ("* * *", sensitive("`*` on `*` in `*`")),
        (" pods *", sensitive("`*` on `pods`")),
        ("apps * list", sensitive("`list` on `*` in `apps`")),
        (" secrets get", sensitive("`get` on `secrets`")),
        (" users impersonate", sensitive("`impersonate` on `users`")),
        ("rbac roles bind,escalate", sensitive("`bind`, `escalate` on `roles` in `rbac`")),
    ] {
        let new = [more, " services list,get", " pods get", " pods list", old[1], old[2]];
        assert_eq!(told(&diff(&sides(role(&old), role(&new)), &SIDES).exits(0)), expected);
    }

    let mut renamed = role(&[" pods,services get", old[1], old[2]]);
    renamed["metadata"]["name"] = "operator".into();
    assert_eq!(
        told(&diff(&sides(role(&old), renamed), &SIDES).exits(0)),
        ["info right-lost loses `list` on `pods`", "info right-lost loses `list` on `services`"]
    );
}

#[test]
fn a_right_has_a_waiver_of_its_own_and_a_role_is_no_side_for_crds() {
    let scratch = sides(role(&[]), role(&[" secrets get", " pods *"]));
    for format in ["html", "markdown", "github", "json"] {
        let report = scratch.run(&["diff", "--format", format, "old.json", "new.json"]).exits(0);
        let findings = accepted(&scratch, &SIDES, &offered(&report.stdout, format));
        assert_eq!(findings.iter().map(Vec::len).collect::<Vec<_>>(), [1, 1], "{format}");
    }
    scratch.write("new.json", widget(strings(&[])).to_string());
    diff(&scratch, &SIDES).exits(2).says("old.json holds no CustomResourceDefinition");
}

#[test]
fn a_webhook_that_newly_fails_closed_is_risky() {
    let rules = |resources: Value| json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": resources}]);
    let configuration = |more: &Value| {
        let mut webhook = json!({"name": "a", "rules": rules(json!(["pods"]))});
        webhook.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        let webhooks = Vec::from_iter(more.is_object().then_some(webhook));
        let (group, kind) = ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
        json!({"apiVersion": group, "kind": kind, "metadata": {"name": "op"}, "webhooks": webhooks})
    };
    let (plain, open) = (json!({}), json!({"failurePolicy": "Ignore"}));
    let selected = json!({"objectSelector": {"matchLabels": {"a": "b"}}});
    let (closed, changed) = (&["webhook-fails-closed"][..], &["webhook-changed"][..]);
    for (old, new, expected) in [
        (&Value::Null, &plain, closed),
        (&Value::Null, &open, changed),
        (&open, &plain, closed),
        (&plain, &open, changed),
        (&plain, &Value::Null, changed),
        (&plain, &json!({"rules": rules(json!(["*"]))}), closed),
        (&json!({"rules": rules(json!(["*"]))}), &plain, changed),
        (&selected, &plain, closed),
        (&plain, &selected, changed),
        (
            &plain,
            &json!({"failurePolicy": "Fail", "timeoutSeconds": 10, "objectSelector": {}}),
            &[],
        ),
    ] {
        let run = diff(&sides(configuration(old), configuration(new)), &SIDES).exits(0);
        assert_eq!(run.rules(), expected, "{old} {new}");
    }
}

#[test]
fn the_outputs_of_markers_are_compared_with_the_commit() {
    let webhook = "// +kubebuilder:webhook:name=v.example.com,mutating=false,path=/v,groups=apps,\
                   versions=v1,resources=deployments,verbs=create,failurePolicy=ignore,\
                   sideEffects=None,admissionReviewVersions=v1\n";
    let pods = "// +kubebuilder:rbac:groups=core,resources=pods,verbs=get\n";
    for template in
        ["", ", template: {installIf: rbac.create}, labels: {a: '{{ .Values.a | quote }}'}"]
    {
        let outputs = format!(
            "{{dir: crds}}, {{rbac: role.yaml{template}}}, {{webhooks: hooks.yaml{template}}}"
        );
        let scratch = Scratch::new();
        scratch
            .write("Cargo.toml", scratch.package("op") + "[workspace]\n")
            .write("src/lib.rs", [webhook, pods].concat())
            .write("in.json", widget(strings(&[])).to_string())
            .write(
                "crdsmith.yaml",
                format!("version: 1\nsources: [{{files: in.json}}]\noutputs: [{outputs}]\n"),
            );
        scratch.run(&["generate"]).exits(0);
        scratch.commit_all();
        assert_eq!(diff(&scratch, &["git:HEAD"]).exits(0).rules(), [""; 0]);

        scratch.edit(
            "src/lib.rs",
            "groups=core,resources=pods,verbs=get",
            "groups=*,resources=*,verbs=*",
        );
        scratch.edit("src/lib.rs", "=ignore", "=fail");
        let run = diff(&scratch, &["git:HEAD", "--fail-on", "warning"]).exits(1);
        assert_eq!(run.rules(), ["sensitive-right-gained", "webhook-fails-closed"]);
        scratch.run(&["diff", "git:HEAD"]).exits(0).says("compared: 2 risky");
    }
}
