//! An update of Kubernetes' own types is one entry, and needs one waiver.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{brief, diff, list, object, pair, string, strings};
use crate::support::Scratch;
use crate::support::offers::{accepted, offered};

const WAIVER: &str =
    "version: 1\nwaivers: [{rule: kubernetes-type-updated, crd: '*', reason: Kubernetes 1.31.}]\n";

/// A PodSpec's fields of Kubernetes 1.30, as far as names and types go, and these claims.
fn pod(claim: Value) -> Value {
    let mut pod = strings(&[
        "dnsPolicy",
        "hostname",
        "nodeName",
        "preemptionPolicy",
        "priorityClassName",
        "restartPolicy",
        "runtimeClassName",
        "schedulerName",
        "serviceAccount",
        "serviceAccountName",
        "subdomain",
    ]);
    let typed: [(&str, &[&str]); 4] = [
        (
            "boolean",
            &[
                "automountServiceAccountToken",
                "enableServiceLinks",
                "hostIPC",
                "hostNetwork",
                "hostPID",
                "hostUsers",
                "setHostnameAsFQDN",
                "shareProcessNamespace",
            ],
        ),
        ("integer", &["activeDeadlineSeconds", "priority", "terminationGracePeriodSeconds"]),
        ("object", &["nodeSelector", "overhead"]),
        (
            "array",
            &[
                "tolerations",
                "hostAliases",
                "imagePullSecrets",
                "readinessGates",
                "schedulingGates",
            ],
        ),
    ];
    for (name, key) in
        typed.iter().flat_map(|(name, keys)| keys.iter().map(move |key| (*name, *key)))
    {
        pod["properties"][key] = match key {
            "tolerations" => list(strings(&["effect", "key", "operator", "value"])),
            "hostAliases" => list(strings(&["ip"])),
            "readinessGates" => list(strings(&["conditionType"])),
            _ if name == "array" => list(strings(&["name"])),
            _ => json!({"type": name}),
        };
    }
    pod["properties"]["os"] = strings(&["name"]);
    pod["properties"]["resourceClaims"] = list(claim);
    pod
}

fn old_pod() -> Value {
    pod(object(
        json!({"name": string(), "source": strings(&["resourceClaimName", "resourceClaimTemplateName"])}),
    ))
}

fn new_pod() -> Value {
    let mut pod = pod(strings(&["name", "resourceClaimName", "resourceClaimTemplateName"]));
    pod["properties"]["hostnameOverride"] = string();
    pod
}

fn update(new: Value) -> Scratch {
    let spec = |pod: Value| object(json!({"head": pod, "workers": list(pod.clone())}));
    pair(spec(old_pod()), spec(new))
}

#[test]
fn an_update_is_one_entry_and_one_waiver() {
    let scratch = update(new_pod());
    let run = scratch.run(&["diff", "old.json", "new.json"]).exits(1);
    run.says("error[kubernetes-type-updated]")
        .says("PodSpec.hostnameOverride ×2")
        .says("compared: 1 breaking\n");
    let annotations = scratch.run(&["diff", "old.json", "new.json", "--format", "github"]).stdout;
    assert_eq!(annotations.lines().count(), 1, "{annotations}");
    scratch.run(&["diff", "old.json", "new.json", "--format", "markdown"]).says("**6 places in");

    let text = scratch.run(&["diff", "old.json", "new.json"]).stdout;
    let findings = accepted(&scratch, &["old.json", "new.json"], &offered(&text, "text"));
    assert_eq!(findings.iter().map(Vec::len).collect::<Vec<_>>(), [4]);

    scratch.write("crdsmith.yaml", WAIVER);
    let findings = diff(&scratch, &["old.json", "new.json"]).exits(0).findings();
    assert_eq!(
        (&findings[1]["rule"], &findings[1]["kubernetesType"]),
        (&json!("field-moved"), &json!("PodResourceClaim"))
    );
}

#[test]
fn what_a_project_does_to_its_copy_is_no_update() {
    let mut new = new_pod();
    new["properties"]["hostname"]["maxLength"] = 5.into();
    new["properties"].as_object_mut().unwrap().remove("subdomain");
    new["required"] = json!(["nodeName"]);
    let scratch = update(new);
    scratch.write("crdsmith.yaml", WAIVER);
    let mut errors = brief(&diff(&scratch, &["old.json", "new.json"]).exits(1));
    errors.retain(|line| line.starts_with("error") && line.contains("head"));
    assert_eq!(
        errors,
        [
            "error bound-tightened spec.head.hostname",
            "error required-added spec.head.nodeName",
            "error field-removed spec.head.subdomain"
        ]
    );
}

#[test]
fn a_new_field_of_a_kubernetes_type_is_named_and_not_listed() {
    let scratch = pair(strings(&[]), object(json!({"pod": new_pod()})));
    let findings = diff(&scratch, &["old.json", "new.json", "--conventions"]).findings();
    assert_eq!(
        findings[0]["fields"],
        json!([{"path": ".", "type": "object (Kubernetes' PodSpec)", "required": false}])
    );
    assert!(findings.iter().all(|finding| finding["path"] == "spec.pod"), "{findings:?}");
}

#[test]
fn a_projects_own_fields_and_limits_come_and_go_by_themselves() {
    let mut own = new_pod();
    own["properties"]["hostname"]["maxLength"] = 5.into();
    own["properties"]["nodeName"]["x-kubernetes-validations"] = json!([{"rule": "self != ''"}]);
    own["properties"]["subdomain"]["nullable"] = true.into();
    own["properties"]["priority"]["type"] = "string".into();
    own["properties"]["tolerations"]["items"]["properties"]["team"] = string();
    for (old, new) in [(own.clone(), new_pod()), (new_pod(), own)] {
        let scratch = pair(object(json!({"pod": old})), object(json!({"pod": new})));
        let findings = diff(&scratch, &["old.json", "new.json"]).findings();
        assert_eq!(findings.len(), 5);
        assert!(findings.iter().all(|it| it["kubernetesType"].is_null()), "{findings:#?}");
    }
}
