//! CRDs that Helm, Flux or Argo CD apply too.

use crdsmith_operator::Error;
use serde_json::{Value, json};

use super::site::Release::{self, *};
use super::site::{Replica, Site, fields};
use crate::server::wait_until;
use crate::support::{Run, Scratch};

fn with_webhook(site: &Site, release: Release, url: &str) -> Value {
    let mut crd = site.crd(release);
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": url}});
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    crd
}

#[test]
fn a_crd_that_a_tool_applies_again_gets_only_the_certificate() {
    let site = Site::new("gitops");
    // Without force, any field that the operator owned would be a conflict.
    let apply = |crd: &Value| {
        site.server.apply(&site.crd_path(), "kustomize-controller", crd).ok();
        site.server.wait_for_crd_changes();
    };
    apply(&site.crd(First));
    let replica = site.start(First).restarted();
    site.apply_tolerating("a");
    let before = site.installed();
    let Err(Error::CrdMismatch { fix, .. }) = replica.start(site.operator(&replica, Served)) else {
        panic!()
    };
    assert!(fix.starts_with("let Flux apply"), "{fix}");
    assert_eq!(site.installed(), before);

    apply(&with_webhook(&site, Served, "https://127.0.0.1:1"));
    let error = replica.start(site.operator(&replica, Served)).unwrap_err().to_string();
    assert!(error.contains("webhook is at https://127.0.0.1:1,"), "{error}");

    let url = format!("https://{}", replica.address);
    apply(&with_webhook(&site, Served, &url));
    let replica = site.restart(replica, Served);
    site.assert_tolerates("a");
    let before = site.installed();
    apply(&with_webhook(&site, Served, &url));
    assert_eq!(site.installed()["spec"], before["spec"]);
    assert!(before["metadata"]["annotations"].is_null());

    apply(&with_webhook(&site, Stored, &url));
    let replica = site.restart(replica, Stored);
    site.wait_for_versions(&["v1", "v2"], &["v2"]);
    apply(&site.crd(Dropped));
    let _replica = site.restart(replica, Dropped);
    site.assert_tolerates("a");
    site.apply("v2", "a", json!({"size": 1}));
    site.take_requests();
}

#[test]
fn argo_s_crd_can_be_handed_over_and_a_later_rollback_is_only_reported() {
    let (site, replica) = (Site::new("argo"), Replica::new());
    let apply = || site.server.apply(&site.crd_path(), "argocd-controller", &site.crd(First)).ok();
    apply();
    let error = replica.start(site.operator(&replica, Colored)).unwrap_err().to_string();
    let command = error.split('`').rfind(|part| part.starts_with("kubectl annotate")).unwrap();
    Run::of(site.server.kubectl().args(command.split(' ').skip(1))).exits(0);
    let _replica = site.restart(replica, Colored);
    assert!(fields(&mut site.installed())["color"].is_object());

    apply();
    let selector = format!("involvedObject.name={},reason=CrdMismatch", site.crd_name());
    wait_until("the running operator warns too", || {
        site.server.get(&format!("/api/v1/events?fieldSelector={selector}")).ok()["items"][1]
            .is_object()
    });
    assert!(fields(&mut site.installed())["color"].is_null());
    site.take_requests();
}

#[test]
fn helm_keeps_a_template_and_the_operator_keeps_a_chart_s_crds() {
    for (name, directory) in [("templated", "templates"), ("untemplated", "crds")] {
        let (site, chart, replica) = (Site::new(name), Scratch::new(), Replica::new());
        chart.write("Chart.yaml", "apiVersion: v2\nname: widgets\nversion: 0.1.0\n");
        let upgrade = |release| {
            chart.write(format!("{directory}/crd.yaml"), site.crd(release).to_string());
            let mut helm = site.server.helm();
            Run::of(
                helm.args(["upgrade", "--install", "--namespace", name, name]).arg(chart.root()),
            )
            .exits(0);
        };
        upgrade(First);
        let started = replica.start(site.operator(&replica, Colored));
        match started {
            Ok(()) => assert_eq!(directory, "crds"),
            Err(error) => assert!(
                directory == "templates" && error.to_string().contains("let Helm apply"),
                "{error}"
            ),
        }
        upgrade(Colored);
        let _replica = site.restart(replica, Colored);
        assert!(fields(&mut site.installed())["color"].is_object());
        site.take_requests();
    }
}
