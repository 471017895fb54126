//! Sides that need another program: a kustomization, and Rust types.

use pretty_assertions::assert_eq;

use crate::server::binary;
use crate::support::{Run, Scratch, repository};

#[test]
fn a_kustomization_is_rendered_on_disk_and_at_a_ref() {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/diff/cases/kubebuilder-layout"), "config");
    scratch.write("config/default/kustomization.yaml", "resources: [../old]\n").commit_all();
    let inherited = std::env::var_os("PATH").unwrap();
    let tools = binary("kubectl").parent().map(ToOwned::to_owned);
    let path =
        std::env::join_paths(tools.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
    let run = |args: &[&str]| {
        Run::of(scratch.command().env("PATH", &path).args(args).arg("--format=json"))
    };

    assert!(
        run(&["diff", "config/old", "config/new"]).rules().contains(&"versions-diverge".into())
    );
    let before = scratch.snapshot();
    for old in ["config/old", "git:HEAD:config/old", "git:HEAD:config/default"] {
        let run = run(&["diff", "-k", old, "config/new"]).exits(0);
        assert_eq!(run.rules(), ["version-added", "storage-version-changed"]);
        assert_eq!(run.findings()[0]["file"], "config/new/bases/widgets.yaml");
    }
    assert_eq!(scratch.snapshot(), before);

    scratch.write("config/old/kustomization.yaml", "resources: [bases/widgets.yaml]\n");
    assert_eq!(
        run(&["diff", "-k", "git:HEAD:config/old", "config/old"]).rules(),
        ["conversion-changed"]
    );
    scratch.edit("config/new/patches/webhook.yaml", "- v1", "- v9");
    run(&["lint", "config/new"]).exits(0);
    run(&["lint", "-k", "config/new"]).exits(1);
    scratch.write("config/new/kustomization.yaml", "resources: [gone.yaml]\n");
    run(&["diff", "-k", "config/old", "config/new"]).exits(2).says("cannot render config/new");
}
