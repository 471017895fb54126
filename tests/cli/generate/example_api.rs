//! This repository's own API, copied into a scratch project.

use pretty_assertions::assert_eq;

use crate::support::{Scratch, repository};

const COPIES: [&str; 2] = [
    "chart-crds/operator.openstack.org_openstacks.yaml",
    "generated/operator.openstack.org_openstacks.yaml",
];

#[test]
fn moving_tolerations_back_is_drift_in_both_copies_until_generate_mends_them() {
    let scratch = Scratch::new();
    scratch
        .example_api()
        .copy(&repository("generated"), "generated")
        .copy(&repository("chart-crds"), "chart-crds");
    scratch.run(&["generate"]).exits(0).says("0 files written, 4 up to date");

    scratch.move_tolerations_back();
    let findings = scratch.run(&["check", "--format=json"]).exits(1).findings();
    let stale: Vec<_> = findings
        .iter()
        .map(|finding| [&finding["rule"], &finding["file"], &finding["changes"][0]["to"]])
        .collect();
    assert_eq!(
        stale,
        COPIES.map(|copy| [
            "output-stale",
            copy,
            "spec.operatorOverrides[].controllerManager.tolerations"
        ])
    );

    scratch.run(&["generate"]).exits(0).says("2 files written, 2 up to date");
    assert_eq!(scratch.read(COPIES[0]), scratch.read(COPIES[1]));
    scratch.run(&["check"]).exits(0);
}
