//! `diff` against the real server: its witnesses, and `cluster:` sides.

mod browser;
mod large_page;
mod page;
mod sources;
mod witnesses;

use pretty_assertions::assert_eq;
use serde_json::json;

use self::witnesses::{confirm, has_witness, read_crds};
use crate::server::Server;
use crate::support::{Run, Scratch, repository};

#[test]
fn the_server_confirms_the_witness_of_every_break_of_a_field() {
    let mut confirmed = 0;
    for entry in std::fs::read_dir(repository("tests/fixtures/diff/rules")).unwrap() {
        let directory = entry.unwrap().path();
        let rule = directory.file_name().unwrap().to_str().unwrap();
        let (old, new) = (directory.join("old.yaml"), directory.join("new.yaml"));
        let findings =
            Run::of(Scratch::new().command().args(["diff", "--format=json"]).args([&old, &new]))
                .findings();
        for finding in &findings {
            let is_about_field = finding["version"].is_string() && finding["path"].is_string();
            assert!(
                has_witness(finding) || !is_about_field || finding["level"] != "error",
                "{finding:#}"
            );
        }
        confirmed += confirm(rule, &old, &new, &findings);
    }
    assert!(confirmed >= 40, "only {confirmed} witnesses");
}

#[test]
fn a_cluster_is_a_side() {
    let server = Server::shared();
    let scratch = Scratch::new();
    let fixture = repository("tests/fixtures/diff/rules/storage-version-changed/old.yaml");
    let mut crd = read_crds(&fixture).pop_first().unwrap().1;
    crd["metadata"]["name"] = "widgets.side.diff.example.com".into();
    crd["spec"]["group"] = "side.diff.example.com".into();
    let diff = |crd: &serde_json::Value, sides: [&str; 2]| {
        scratch.write("crd.json", crd.to_string());
        Run::of(
            scratch
                .command()
                .env("KUBECONFIG", server.kubeconfig())
                .args(["diff", "--format=json"])
                .args(sides),
        )
    };
    assert_eq!(diff(&crd, ["cluster:", "crd.json"]).exits(0).rules(), ["crd-added"]);

    // The server's defaults, an installer's labels and other people's CRDs are no changes.
    let mut installed = crd.clone();
    installed["metadata"]["labels"] = json!({"app.kubernetes.io/managed-by": "Helm"});
    server.install_crd(&installed);
    for sides in [["cluster:", "crd.json"], ["crd.json", "cluster:admin"]] {
        assert_eq!(diff(&crd, sides).exits(0).rules(), [""; 0]);
    }
    diff(&crd, ["cluster:nowhere", "crd.json"]).exits(2).says("nowhere");

    // Only the cluster knows that v1 was once stored.
    let versions = &mut crd["spec"]["versions"];
    (versions[0]["storage"], versions[0]["served"], versions[1]["storage"]) =
        (json!(false), json!(false), json!(true));
    server.install_crd(&crd);
    crd["spec"]["versions"].as_array_mut().unwrap().remove(0);
    assert_eq!(diff(&crd, ["cluster:", "crd.json"]).exits(1).rules(), ["stored-version-removed"]);
    assert!(server.try_install_crd(&crd).message().contains("storedVersions"));
}
