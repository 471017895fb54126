//! A second version is served, stored, and left alone.

use std::num::NonZeroU32;

use crdsmith_operator::Error;
use serde_json::json;

use super::site::Release::*;
use super::site::{Replica, Site, fields};
use crate::server::wait_until;

#[test]
fn each_release_in_turn_and_back_by_one() {
    let site = Site::new("releases");
    let replica = site.start(Colored);
    site.apply_tolerating("a");
    let replica = site.restart(replica, Served);
    site.assert_tolerates("a");
    site.apply("v2", "b", json!({"tolerations": ["b"]}));
    // This release knows no v2, and converts by what the CRD records.
    let replica = site.restart(replica, Colored);
    site.assert_tolerates("b");
    assert_eq!(site.stored_as("b"), "v1");

    let replica = site.restart(replica, Stored);
    site.wait_for_versions(&["v1", "v2"], &["v2"]);
    assert_eq!([site.stored_as("a"), site.stored_as("b")], ["v2", "v2"]);
    assert!(
        site.event("OldShapeWritten").starts_with("`gitops` writes the old version v1 in 1 object")
    );
    site.event("StorageMigrated");
    let replica = site.restart(replica, Served);
    site.apply_tolerating("c");
    assert_eq!(site.stored_as("c"), "v2");

    let replica = site.restart(replica, Dropped);
    site.wait_for_versions(&["v2"], &["v2"]);
    assert_eq!(site.installed()["spec"]["conversion"], json!({"strategy": "None"}));
    let replica = site.restart(replica, Stored).restarted();
    ["a", "b", "c"].into_iter().for_each(|name| site.assert_tolerates(name));
    // Its manager came along from v1, and so can still delete what it set there.
    assert_eq!(site.apply("v2", "c", json!({"size": 1}))["spec"], json!({"size": 1}));
    let error = replica.start(site.operator(&replica, Served)).unwrap_err().to_string();
    assert!(
        error.contains("does not serve v1") && error.contains("run the newer release"),
        "{error}"
    );
    site.take_requests();
}

#[test]
fn a_webhook_that_was_taken_off_is_put_back_or_stops_the_start() {
    let site = Site::new("unhooked");
    let replica = site.start(Served);
    site.apply_tolerating("a");
    let replica = replica.restarted();
    let unhooked = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
    site.server.merge_patch(&site.crd_path(), &unhooked).ok();

    let error = replica.start(site.operator(&replica, Colored)).unwrap_err().to_string();
    assert!(error.contains("no conversion webhook"), "{error}");
    let _replica = site.restart(replica, Served);
    assert_eq!(site.installed()["spec"]["conversion"]["strategy"], "Webhook");
    site.assert_tolerates("a");

    site.server.merge_patch(&site.crd_path(), &unhooked).ok();
    wait_until("the running operator has put it back", || {
        site.installed()["spec"]["conversion"]["strategy"] == "Webhook"
    });
    site.server.wait_for_crd_changes();
    site.assert_tolerates("a");
    site.take_requests();
}

#[test]
fn who_skips_to_the_last_release_is_caught_up_or_stopped() {
    let site = Site::new("skipping");
    let replica = site.start(First).restarted();
    site.apply_tolerating("a");
    site.apply("v1", "b", json!({"size": 2}));
    let before = site.installed();
    let last =
        |crd: &serde_json::Value| site.bare(&replica).crds([crd.to_string()]).release("1.0.0");
    let stopped = replica.start(last(&site.crd(Dropped)));
    assert!(matches!(stopped, Err(Error::ReleaseSkipped { version, .. }) if version == "v1"));

    let mut without_size = site.crd(Dropped);
    fields(&mut without_size).as_object_mut().unwrap().remove("size");
    let stopped = replica.start(last(&without_size).migrations([site.migration()]));
    let Err(Error::UpgradeRefused { problems, .. }) = stopped else { panic!("{stopped:?}") };
    assert_eq!(problems[0].path.as_deref(), Some("spec.size"));
    assert_eq!(site.installed(), before);

    let replicas = [replica.restarted(), Replica::new()];
    let url = format!("https://{}", replicas[0].address);
    std::thread::scope(|scope| {
        for replica in &replicas {
            let operator = site.operator(replica, Dropped).url(&url);
            scope.spawn(move || replica.start(operator).unwrap());
        }
    });
    site.assert_tolerates("a");
    site.wait_for_versions(&["v2"], &["v2"]);
    assert_eq!(site.stored_as("a"), "v2");
    site.assert_tolerates("a");
    assert_eq!(site.event("VersionDropped"), "dropped v1");
    site.take_requests();
}

#[test]
fn a_killed_migration_goes_on_where_it_was() {
    let site = Site::new("resuming");
    let replica = site.start(Served).restarted();
    let names: Vec<_> = (10..30).map(|number| format!("w{number}")).collect();
    names.iter().for_each(|name| drop(site.apply_tolerating(name)));
    replica.start(site.operator(&replica, Stored).rate(NonZeroU32::new(3).unwrap())).unwrap();
    let moved = || names.iter().filter(|name| site.stored_as(name) == "v2").collect::<Vec<_>>();
    wait_until("some objects are stored anew", || moved().len() >= 3);
    let replica = replica.restarted();
    let early = moved();
    assert!(early.len() < names.len());
    assert_eq!(site.installed()["status"]["storedVersions"], json!(["v1", "v2"]));

    site.take_requests();
    let _replica = site.restart(replica, Stored);
    site.wait_for_versions(&["v1", "v2"], &["v2"]);
    assert_eq!(moved().len(), names.len());
    names.iter().for_each(|name| site.assert_tolerates(name));
    // What was stored anew before the kill is written only by the pass that verifies.
    let requests = site.take_requests();
    let writes = |name: &str| {
        let write = format!("PUT {}/{name}?fieldManager", site.widgets("v2"));
        requests.iter().filter(|request| request.starts_with(&write)).count()
    };
    assert_eq!([writes(early[0]), writes("w29")], [1, 2]);
}

#[test]
fn a_version_that_alone_has_a_stored_value_is_kept() {
    let site = Site::new("keeping");
    let replica = site.start(Served).restarted();
    site.apply("v1", "a", json!({"size": 2}));
    let start = |replica: &Replica, release| {
        let mut crd = site.crd(release);
        let v2 = crd["spec"]["versions"].as_array_mut().unwrap().last_mut().unwrap();
        let spec = &mut v2["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
        spec.as_object_mut().unwrap().remove("size");
        let operator = site.bare(replica).crds([crd.to_string()]).migrations([site.migration()]);
        replica.start(operator.release(format!("1.{}.0", release as u8))).unwrap();
    };
    start(&replica, Served);
    let replica = replica.restarted();
    start(&replica, Stored);
    site.wait_for_versions(&["v1", "v2"], &["v2"]);
    let replica = replica.restarted();
    start(&replica, Dropped);
    assert!(site.event("VersionKept").contains("spec.size"));
    assert_eq!(site.server.get(&format!("{}/a", site.widgets("v1"))).ok()["spec"]["size"], 2);

    site.apply("v1", "a", json!({"color": "red"}));
    site.wait_for_versions(&["v2"], &["v2"]);
    site.take_requests();
}

#[test]
fn versions_that_are_alike_need_no_webhook_and_no_migration() {
    let site = Site::new("alike");
    let replica = site.start(First).restarted();
    site.apply_tolerating("a");
    let mut crd = site.crd(First);
    let mut v2 = crd["spec"]["versions"][0].clone();
    (v2["name"], crd["spec"]["versions"][0]["storage"]) = ("v2".into(), false.into());
    crd["spec"]["versions"].as_array_mut().unwrap().push(v2);
    replica.start(site.bare(&replica).crds([crd.to_string()]).release("1.0.0")).unwrap();
    site.wait_for_versions(&["v1", "v2"], &["v2"]);
    assert_eq!(site.stored_as("a"), "v2");
    assert!(!site.take_requests().concat().contains("secrets"));
}

#[test]
fn the_release_that_drops_a_version_may_add_a_status_field() {
    let site = Site::new("statused");
    let start = |replica: Replica, release| {
        let (replica, mut crd) = (replica.restarted(), site.crd(release));
        for version in crd["spec"]["versions"].as_array_mut().unwrap() {
            version["subresources"] = json!({"status": {}});
            let mut status =
                json!({"type": "object", "properties": {"ready": {"type": "boolean"}}});
            if release == Dropped {
                status["properties"]["phase"] = json!({"type": "string"});
            }
            version["schema"]["openAPIV3Schema"]["properties"]["status"] = status;
        }
        let operator = site.bare(&replica).crds([crd.to_string()]).migrations([site.migration()]);
        let started = replica.start(operator.release(format!("1.{}.0", release as u8)));
        (replica, started)
    };
    let (replica, started) = start(Replica::new(), Served);
    started.unwrap();
    site.apply_tolerating("a");
    let (replica, started) = start(replica, Dropped);
    assert!(matches!(started, Err(Error::ReleaseSkipped { .. })), "{started:?}");
    let (replica, started) = start(replica, Stored);
    started.unwrap();
    site.wait_for_versions(&["v1", "v2"], &["v2"]);
    site.apply_tolerating("b");
    let (_replica, started) = start(replica, Dropped);
    started.unwrap();
    site.wait_for_versions(&["v2"], &["v2"]);
    site.assert_tolerates("a");
    assert_eq!(site.apply("v2", "b", json!({"size": 1}))["spec"], json!({"size": 1}));
}
