//! RBAC and webhook markers, against each release of controller-gen.

use std::collections::BTreeSet;
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::go::{RELEASES, controller_gen};
use crate::support::{Run, Scratch, repository};

fn fixture(name: &str) -> String {
    std::fs::read_to_string(repository("tests/fixtures/from_markers").join(name)).unwrap()
}

/// A directory in which controller-gen has written `go/`, and crdsmith `rust/`.
fn generated(release: &str, markers: &str) -> Scratch {
    let scratch = Scratch::new();
    let comments: String = markers.lines().map(|line| format!("// {line}\n")).collect();
    let outputs =
        "[{rbac: rust/role.yaml, roleName: manager-role}, {webhooks: rust/manifests.yaml}]";
    scratch
        .write("go.mod", "module example.com/markers\n\ngo 1.24.0\n")
        .write("markers.go", format!("{comments}\npackage markers\n"))
        .write("Cargo.toml", scratch.package("markers") + "[workspace]\n")
        .write("src/main.rs", comments)
        .write(
            "crdsmith.yaml",
            format!("version: 1\ncontrollerGen: '{release}'\nheader: ''\noutputs: {outputs}\n"),
        );
    let arguments = ["rbac:roleName=manager-role", "webhook", "paths=.", "output:dir=go"];
    Run::of(Command::new(controller_gen(release)).args(arguments).current_dir(scratch.root()))
        .exits(0);
    scratch.run(&["generate"]).exits(0);
    scratch
}

#[test]
fn every_argument() {
    for (release, name) in
        [("0.21", "markers.txt"), ("0.23", "markers.txt"), ("0.23", "markers-0.23.txt")]
    {
        let scratch = generated(release, &fixture(name));
        for file in ["role.yaml", "manifests.yaml"] {
            let [theirs, ours] = ["go", "rust"].map(|tool| scratch.read(format!("{tool}/{file}")));
            assert_eq!(theirs, ours, "{name} with {release}");
        }
    }
}

fn random_marker(random: &mut fastrand::Rng, role: usize) -> String {
    let mut some = |all: &str| {
        let all: Vec<_> = all.split(' ').collect();
        let picked = (0..[1, 1, 2, 3][random.usize(..4)]).map(|_| all[random.usize(..all.len())]);
        picked.collect::<Vec<_>>().join(";")
    };
    let (groups, resources) = (some(r#""" core a a.b a-b *"#), some("x x/status x-y y *"));
    let (names, urls, verbs) = (some("m n"), some("/a /a/* /b"), some("get get list list *"));
    let target = match random.u8(..8) {
        0 => format!("urls={urls}"),
        1 => format!("groups={groups},resources={resources},resourceNames={names}"),
        2 => format!("groups={groups},resources={resources},namespace=n{}", role % 3),
        _ => format!("groups={groups},resources={resources}"),
    };
    format!("+kubebuilder:rbac:{target},verbs={verbs},roleName=r{role}\n")
}

/// Whether two rules differ only in their verbs, of which controller-gen drops one at random.
fn has_twins(role: &str) -> bool {
    let role: Value = serde_yaml::from_str(role).unwrap();
    let (rules, mut seen) = (role["rules"].as_array().unwrap(), BTreeSet::new());
    let keys = ["apiGroups", "resources", "resourceNames", "nonResourceURLs"];
    !rules.iter().all(|rule| seen.insert(keys.map(|key| rule[key].to_string())))
}

#[test]
fn random_rules_merge_and_sort_alike() {
    let mut random = fastrand::Rng::with_seed(1);
    let markers: String = (0..3000).map(|index| random_marker(&mut random, index % 300)).collect();
    for release in RELEASES {
        let scratch = generated(release, &markers);
        let files = ["go", "rust"].map(|tool| scratch.read(format!("{tool}/role.yaml")));
        let [theirs, ours] =
            files.each_ref().map(|text| Vec::from_iter(text.split("---\n").skip(1)));
        assert_eq!(theirs.len(), ours.len());
        let decided: Vec<_> =
            theirs.iter().zip(&ours).filter(|(_, ours)| !has_twins(ours)).collect();
        assert!(decided.len() * 10 > ours.len() * 9, "{} of {}", decided.len(), ours.len());
        decided.into_iter().for_each(|(theirs, ours)| assert_eq!(theirs, ours));
    }
}
