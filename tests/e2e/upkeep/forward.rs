//! CRDs go only forward, and never over a stored value.

use crdsmith_operator::Error;
use serde_json::json;

use super::site::Release::*;
use super::site::{Replica, Site, fields};
use crate::server::wait_until;

#[test]
fn it_installs_and_upgrades_and_an_older_release_leaves_that_alone() {
    let site = Site::new("forward");
    let replica = site.start(First);
    let widget = site.apply_tolerating("a");
    site.event("CrdInstalled");
    let replica = site.restart(replica, Colored);
    assert!(site.event("CrdUpgraded").contains("0.2.0"));
    assert_eq!(site.apply("v1", "b", json!({"color": "red"}))["spec"]["color"], "red");
    assert_eq!(site.server.get(&format!("{}/a", site.widgets("v1"))).ok(), widget);

    let upgraded = site.installed();
    let replica = site.restart(site.restart(replica, First), Colored).restarted();
    assert_eq!(site.installed(), upgraded);

    // With nothing to do, start-up asks for the server's release and for the CRD.
    site.take_requests();
    replica.start(site.operator(&replica, Colored)).unwrap();
    let requests = site.take_requests();
    assert_eq!(requests[..2], ["GET /version".to_owned(), format!("GET {}", site.crd_path())]);
    assert!(requests.len() <= 6 && !requests.concat().contains("/widgets?"), "{requests:?}");
}

#[test]
fn releases_with_one_version_number_are_told_apart_by_their_crds() {
    let site = Site::new("unnumbered");
    let start = |crd: &serde_json::Value| {
        let replica = Replica::new();
        replica.start(site.bare(&replica).crds([crd.to_string()])).unwrap();
        fields(&mut site.installed()).clone()
    };
    let (mut first, mut second, mut third) =
        (site.crd(First), site.crd(Colored), site.crd(Colored));
    fields(&mut third)["size"]["maximum"] = 9.into();
    // As from a chart's crds/, with no word of any release.
    site.server.install_crd(&second);
    assert_eq!(start(&first), *fields(&mut second));
    assert_eq!(start(&second), *fields(&mut second));
    assert_eq!(start(&third), *fields(&mut third));
    assert_eq!(start(&second), *fields(&mut third));
    assert_eq!(start(&first), *fields(&mut third));
    // A rollback of the CRD alone is repaired.
    site.server.apply_crd(&first);
    assert_eq!(*fields(&mut site.installed()), *fields(&mut first));
    assert_eq!(start(&third), *fields(&mut third));
    site.take_requests();
}

#[test]
fn an_old_crd_that_is_forced_under_a_running_operator_is_upgraded_again() {
    let site = Site::new("forced");
    let _replica = site.start(Colored);
    site.apply("v1", "a", json!({"color": "red"}));
    let path = site.crd_path() + "?force=true";
    let mut forced = site.server.apply(&path, "kubectl", &site.crd(First)).ok();
    assert!(fields(&mut forced)["color"].is_null());
    site.event("CrdUpgraded");
    let widget = || site.server.get(&format!("{}/a", site.widgets("v1"))).ok();
    wait_until("the value shows again", || widget()["spec"]["color"] == "red");
    site.take_requests();
}

#[test]
fn a_crd_that_another_release_has_just_created_is_not_overwritten() {
    let site = Site::new("racing");
    let (server, path, newer) = (site.server, site.crd_path(), site.crd(Colored));
    site.before_first("PATCH", move || drop(server.apply(&path, "crdsmith-migrate", &newer).ok()));
    let _replica = site.start(First);
    assert!(fields(&mut site.installed())["color"].is_object());
}

#[test]
fn a_crd_that_would_hide_a_stored_value_is_not_installed() {
    let site = Site::new("hiding");
    let replica = site.start(Colored).restarted();
    site.apply("v1", "a", json!({"color": "red"}));
    let (before, without_color) = (site.installed(), site.crd(First).to_string());
    let start = || replica.start(site.bare(&replica).crds([&without_color]).release("1.0.0"));
    let Err(Error::UpgradeRefused { problems, .. }) = start() else { panic!() };
    assert!(
        problems[0].message.contains("spec.color, which has a value in 1 object (first hiding/a)")
    );
    assert!(site.event("UpgradeRefused").contains("spec.color"));
    assert_eq!(site.installed(), before);

    site.apply("v1", "a", json!({"size": 1}));
    start().unwrap();
    assert!(fields(&mut site.installed())["color"].is_null());
    site.take_requests();
}

#[test]
fn a_move_within_a_version_rewrites_nothing_and_its_old_writers_are_named() {
    let site = Site::new("expand");
    let replica = site.start(First).restarted();
    let widget = site.apply_tolerating("a");
    let mut expanded = site.crd(First);
    fields(&mut expanded)["tolerations"] =
        fields(&mut expanded)["pod"]["properties"]["tolerations"].clone();
    let migration = site.migration().replace(", toVersion: v2", "");
    let operator = site.bare(&replica).crds([expanded.to_string()]).migrations([migration]);
    replica.start(operator.release("1.0.0")).unwrap();
    let message = site.event("OldShapeWritten");
    assert!(
        message.starts_with("`gitops` writes the old path spec.pod.tolerations in 1 object"),
        "{message}"
    );
    assert_eq!(site.server.get(&format!("{}/a", site.widgets("v1"))).ok(), widget);
    site.take_requests();
}
