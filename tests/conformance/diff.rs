//! `diff` on real changes, with its witnesses put to the real server.

#[path = "../e2e/diff/witnesses.rs"]
mod witnesses;

use std::path::Path;

use pretty_assertions::assert_eq;
use serde_json::Value;

use self::witnesses::{confirm, has_witness};
use crate::support::offers::{accepted, offered};
use crate::support::{Run, Scratch, corpus};

fn diff(old: &Path, new: &Path, format: &str) -> Run {
    Run::of(Scratch::new().command().args(["diff", "--format", format]).args([old, new]))
}

/// The findings, once the server has confirmed their witnesses and enough of them have one.
fn confirmed(label: &str, old: &Path, new: &Path) -> Vec<Value> {
    let findings = diff(old, new, "json").findings();
    let witnesses = confirm(label, old, new, &findings);
    let breaks: Vec<_> = (findings.iter())
        .filter(|it| it["level"] == "error" && it["version"].is_string() && it["path"].is_string())
        .collect();
    let shown = breaks.iter().filter(|finding| has_witness(finding)).count();
    println!("{label}: {witnesses} confirmed; {shown} of {} breaks of fields", breaks.len());
    assert!(shown * 100 >= breaks.len() * 98, "{label}");
    findings
}

#[test]
fn the_tolerations_move_is_one_finding() {
    let [old, new] =
        ["before", "after"].map(|side| corpus(&format!("changes/openstack-move/{side}/crd.yaml")));
    let [finding] = &confirmed("openstack", &old, &new)[..] else {
        panic!("{}", diff(&old, &new, "text"))
    };
    assert_eq!(finding["rule"], "field-moved");
    assert_eq!(finding["from"], "spec.operatorOverrides[].controllerManager.tolerations");
    assert_eq!(finding["to"], "spec.operatorOverrides[].tolerations");
}

#[test]
fn a_stale_chart_lacks_four_fields() {
    let run = diff(&corpus("changes/k8sgpt-stale-chart"), &corpus("crds/k8sgpt"), "json").exits(0);
    let found: Vec<_> = (run.findings().iter())
        .filter(|finding| finding["crd"] == "k8sgpts.core.k8sgpt.ai")
        .map(|finding| ["rule", "path"].map(|key| finding[key].as_str().unwrap()).join(" "))
        .collect();
    let fields = ["containerSecurityContext", "podAnnotations", "podLabels", "securityContext"];
    assert_eq!(found, fields.map(|field| format!("field-added spec.{field}")));
}

#[test]
fn crdifys_cases_get_their_level() {
    let safe =
        ["validchanges", "descriptionchanged", "enumvalueadded", "nullableadded", "patternremoved"];
    // The server takes and keeps every old object in these, so no witness exists.
    let risky =
        ["defaultvaluechanged", "defaultvaluenetnew", "defaultvalueremoved", "requiredfieldadded"];
    let cases: Vec<_> =
        std::fs::read_dir(corpus("changes/crdify")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(cases.len(), 22);
    for case in cases {
        let name = case.file_name().unwrap().to_str().unwrap();
        let findings = confirmed(name, &case.join("a.yaml"), &case.join("b.yaml"));
        let gravest = ["error", "warning", "info"]
            .into_iter()
            .find(|level| findings.iter().any(|it| it["level"] == *level));
        let expected = match name {
            _ if safe.contains(&name) => "info",
            _ if risky.contains(&name) => "warning",
            _ => "error",
        };
        assert_eq!(gravest, Some(expected), "{name}");
    }
}

fn release(older: &str, project: &str) {
    let (old, new) = (corpus(&format!("changes/{older}")), corpus(&format!("crds/{project}")));
    let findings = confirmed(project, &old, &new);
    assert!(findings.iter().any(has_witness));
    let unclassified: Vec<_> =
        findings.iter().filter(|it| it["rule"] == "change-unclassified").collect();
    assert_eq!(unclassified, [&Value::Null; 0]);
    let comment = diff(&old, &new, "markdown").exits(1).stdout;
    assert!(comment.chars().count() < 65_536 && !comment.contains("did not fit"));
    assert!(diff(&old, &new, "html").exits(1).stdout.len() < 3_000_000);
}

#[test]
fn flux_source_since_1_2() {
    release("flux-source-v1.2.0", "flux-source");
}

#[test]
fn gateway_api_since_1_1() {
    release("gateway-api-v1.1.0", "gateway-api");
}

#[test]
fn prometheus_operator_since_0_80() {
    release("prometheus-operator-v0.80.0", "prometheus-operator");
}

/// Every card has a waiver, no finding is accepted by two, and none is left. So each accepts its own.
#[test]
fn the_waiver_of_each_card_accepts_that_card_alone() {
    let mut pairs = vec![
        ["changes/flux-source-v1.2.0", "crds/flux-source"].map(corpus),
        ["changes/gateway-api-v1.1.0", "crds/gateway-api"].map(corpus),
        ["changes/prometheus-operator-v0.80.0", "crds/prometheus-operator"].map(corpus),
        ["crds/k8sgpt", "changes/k8sgpt-stale-chart"].map(corpus),
        ["before", "after"].map(|side| corpus(&format!("changes/openstack-move/{side}/crd.yaml"))),
    ];
    for case in std::fs::read_dir(corpus("changes/crdify")).unwrap().map(|it| it.unwrap().path()) {
        pairs.push([case.join("a.yaml"), case.join("b.yaml")]);
    }
    for [old, new] in pairs {
        let page = diff(&old, &new, "html").stdout;
        let waivers = offered(&page, "html");
        let sides = [&old, &new].map(|side| side.to_str().unwrap());
        for (waiver, findings) in waivers.iter().zip(accepted(&Scratch::new(), &sides, &waivers)) {
            assert_eq!(findings.len(), waiver["only"].as_array().unwrap().len(), "{waiver}");
        }
        println!("{}: {} waivers", old.display(), waivers.len());
    }
}

#[test]
fn every_crd_against_itself_is_silent() {
    let all = corpus("crds");
    diff(&all, &all, "text").exits(0).says("52 CRDs compared: no changes");
}
