//! `crdsmith import`.

mod imported;
mod random;

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use self::imported::{Imported, documents};
use crate::support::{Run, Scratch, assert_golden, repository};

const IMPORT: [&str; 6] = ["import", "crds", "--out", "api", "--format", "json"];

fn fixture(name: &str) -> PathBuf {
    repository("tests/fixtures/import").join(name)
}

fn with_backups() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&fixture("backups.yaml"), "crds/backups.yaml");
    scratch
}

/// The hard cases and seeded random CRDs, for one crate.
fn with_hard_cases() -> Scratch {
    let scratch = with_backups();
    scratch.copy(&fixture("hard.yaml"), "crds/hard.yaml");
    let mut rng = fastrand::Rng::with_seed(7);
    for number in 1..=12 {
        scratch.write(format!("crds/{number}.json"), random::crd(&mut rng, number).to_string());
    }
    scratch
}

fn assert_pinned(scratch: &Scratch, golden: &str) {
    let files = scratch.snapshot().into_iter().filter(|(path, _)| path.starts_with("api"));
    // The first test shows all that is the same in every crate.
    let is_fixed = |path: &PathBuf| path.ends_with("resource.rs") || path.ends_with("Cargo.toml");
    let files = files.filter(|(path, _)| golden == "backups.txt" || !is_fixed(path));
    let text: String = files
        .map(|(path, text)| format!("==> {}\n{}", path.display(), String::from_utf8(text).unwrap()))
        .collect();
    assert_golden(&fixture(golden), &text);
}

#[test]
fn writes_a_crate_without_a_rust_toolchain() {
    let scratch = with_backups();
    let mut command = scratch.command();
    command.args(["import", "crds", "--out", "api"]).env("PATH", "").env_remove("CARGO");
    Run::of(&mut command).exits(0).says("crdsmith generate --config api/crdsmith.yaml");
    assert_pinned(&scratch, "backups.txt");
}

#[test]
fn hard_cases_read_well() {
    let scratch = Scratch::new();
    scratch.copy(&fixture("hard.yaml"), "crds/hard.yaml");
    scratch.run(&["import", "crds", "--out", "api", "--exact"]).exits(0);
    assert_pinned(&scratch, "hard.txt");
}

#[test]
fn exact_gives_the_same_bytes_and_types_that_lose_no_value() {
    let imported = Imported::from_crds(with_hard_cases(), &["--exact"]);
    assert_eq!(imported.generate().assert_same_bytes(), 15);

    let objects = documents(&fixture("hard-objects.yaml"));
    let mut types = imported.types();
    types.retain(|path| path.starts_with("type_"));
    assert_eq!(imported.round_trip(&types, &objects), objects);
    Run::of(&mut imported.cargo(&["test", "--doc"])).exits(0).says("running 0 tests");
}

#[test]
fn by_default_only_descriptions_change() {
    Imported::from_crds(with_hard_cases(), &[]).generate().assert_only_descriptions_differ();
}

#[test]
fn a_kubernetes_type_needs_its_structure_and_no_rival() {
    let field_type = |old: &str, new: &str, field: &str| {
        let scratch = with_backups();
        scratch.edit("crds/backups.yaml", old, new).run(&IMPORT).exits(0);
        let source = scratch.read("api/src/storage/v1/backup.rs");
        let line =
            source.lines().find_map(|line| line.trim().strip_prefix(&format!("pub {field}: ")));
        line.unwrap().to_owned()
    };
    let selector = |key: &str, field| field_type("credentialsSecret:", key, field);
    assert_eq!(selector("caConfigMap:", "ca_config_map"), "Option<corev1::ConfigMapKeySelector>,");
    assert_eq!(selector("storageConfig:", "storage_config"), "Option<StorageConfig>,");
    let stricter =
        field_type("effect: {type: string}", "effect: {type: string, minLength: 1}", "tolerations");
    assert_eq!(stricter, "Option<Vec<Toleration>>,");
    // Kubernetes' ServiceCIDRStatus also has nothing but conditions.
    let status = field_type("lastRunTime: {type: string, format: date-time}", "", "status");
    assert_eq!(status, "Option<BackupStatus>,");
}

#[test]
fn overwrites_only_when_asked() {
    let scratch = with_backups();
    scratch.write("api/src/lib.rs", "// Mine.\n").write("api/notes.md", "Mine.\n");
    let before = scratch.snapshot();
    scratch.run(&IMPORT).exits(2).says("api/src/lib.rs").says("--force");
    assert_eq!(scratch.snapshot(), before);

    scratch.run(&["import", "crds", "--out", "api", "--force"]).exits(0);
    assert!(scratch.read("api/src/lib.rs").contains("pub mod storage;"));
    assert_eq!(scratch.read("api/notes.md"), "Mine.\n");
}

#[test]
fn lists_what_it_leaves_out_of_a_cluster_s_crd() {
    let scratch = with_backups();
    scratch.edit(
        "crds/backups.yaml",
        "metadata:\n",
        "status: {storedVersions: [v1]}\nmetadata:\n  uid: a\n",
    );
    scratch.edit("crds/backups.yaml", "served: true", "served: true\n    deprecated: false");
    let crd = scratch.read("crds/backups.yaml");
    let run =
        scratch.run_with_stdin(&["import", "-", "--out", "api", "--format", "json"], crd).exits(0);
    let version = "metadata.annotations[\"controller-gen.kubebuilder.io/version\"]";
    let keys = json!([version, "metadata.uid", "spec.versions[0].deprecated", "status"]);
    assert_eq!(run.findings()[0]["keys"], keys);
}

#[test]
fn identical_copies_and_other_documents_are_skipped() {
    let scratch = with_backups();
    scratch.copy(&fixture("backups.yaml"), "crds/copy.yaml");
    scratch.write("crds/namespace.yaml", "apiVersion: v1\nkind: Namespace\n");
    scratch
        .run(&["import", "crds", "--out", "api"])
        .exits(0)
        .says("1 CRD as")
        .says("1 other document");
    scratch.run(&["import", "crds/namespace.yaml", "--out", "none"]).exits(2).says("no Custom");
    assert!(!scratch.path("none").exists());
}

#[test]
fn a_crd_s_names_cannot_steer_a_write_or_become_code() {
    let scratch = with_backups();
    let file = "crds/backups.yaml";
    scratch.edit(file, "group: storage.example.com", r#"group: "../../up\nfn group() {}""#);
    scratch.edit(file, "- name: v1", "- name: /v1").edit(file, "kind: Backup", "kind: ../Back-up");
    scratch.run(&IMPORT);
    for (path, text) in scratch.snapshot().into_iter().filter(|(path, _)| !path.ends_with(file)) {
        assert!(path.starts_with("api"), "{}", path.display());
        assert!(!String::from_utf8(text).unwrap().contains("\nfn group"), "{}", path.display());
    }
    assert!(scratch.path("api/src/api/v1/back_up.rs").exists());
}

#[test]
fn faults_are_reported_at_their_file() {
    let file = "crds/backups.yaml";
    let edited = |old, new| {
        let scratch = with_backups();
        scratch.edit(file, old, new);
        scratch
    };
    let repeated = edited("minLength: 9", "minLength: 8");
    repeated.copy(&fixture("backups.yaml"), "crds/stale.yaml");
    let existing = with_backups();
    existing.write("api/Cargo.toml", "");
    // A merge patch cannot hold a null, and an unknown keyword has no marker.
    let inexpressible = edited("minLength: 9", "x-note: {a: null}");
    let cases = [
        ("import-crd-incomplete", 2, edited("storage: true", "storage: false")),
        ("import-crd-refused", 0, edited("default: 7", "default: 0")),
        ("import-crd-repeated", 2, repeated),
        ("import-file-exists", 2, existing),
        ("import-key-left-out", 0, with_backups()),
        ("import-not-carried-over", 1, inexpressible),
    ];
    for (rule, exit, scratch) in &cases {
        let run = scratch.run(&IMPORT).exits(*exit);
        let finding = run.findings().into_iter().find(|finding| finding["rule"] == *rule);
        assert_ne!(finding.unwrap_or_else(|| panic!("no {rule} in {run}"))["file"], Value::Null);
    }
}
