//! Where a read has to agree with cargo: features, sources and the lock file.

use std::fs;
use std::process::Command;

use pretty_assertions::assert_eq;

use super::projects::{CRD, project};
use crate::probe::WIDGET;
use crate::support::{Run, Scratch};

/// A workspace in which `demo` has the field `own` under that feature, beside the empty `other`.
fn workspace(resolver: &str, of_demo: &str, of_other: &str) -> Scratch {
    let scratch = project("");
    let manifest = scratch.read("Cargo.toml");
    let package = manifest.split_once("[workspace]").unwrap().0;
    let lib = WIDGET.replace("pub size", "#[cfg(feature = \"own\")] pub own: bool, pub size");
    scratch
        .write("Cargo.toml", format!("[workspace]\nmembers = [\"demo\", \"other\"]\n{resolver}"))
        .write("demo/Cargo.toml", format!("{package}[features]\nown = []\n{of_demo}"))
        .write("demo/src/lib.rs", lib)
        .write("other/Cargo.toml", scratch.package("other") + of_other)
        .write("other/src/lib.rs", "");
    scratch
}

fn has_own(scratch: &Scratch) -> bool {
    // As on nightly, where unification can be configured.
    let arguments = ["generate", "--read=source"];
    Run::of(scratch.command().args(arguments).env("RUSTC_BOOTSTRAP", "1")).exits(0);
    scratch.read(CRD).contains("own:")
}

const RESOLVER_2: &str = "resolver = \"2\"";
const WANTS_OWN: &str = "[dependencies]\ndemo = { path = \"../demo\", features = [\"own\"] }";

#[test]
fn resolver_1_adds_the_features_that_tests_ask_for() {
    let itself = "[dev-dependencies]\ndemo = { path = \".\", features = [\"own\"] }";
    let cycle = "[dev-dependencies]\nother.path = \"../other\"";
    assert!(has_own(&workspace("", itself, "")));
    assert!(has_own(&workspace("", cycle, WANTS_OWN)));
    assert!(!has_own(&workspace("", "", WANTS_OWN)));
    assert!(!has_own(&workspace(RESOLVER_2, cycle, WANTS_OWN)));
}

#[test]
fn a_dependency_for_another_platform_turns_nothing_on() {
    for (platform, is_on) in [("any()", false), ("all()", true)] {
        let of_demo = format!(
            "default = [\"other/y\"]\nother = [\"dep:other\", \"own\"]\n\
             [target.'cfg({platform})'.dependencies]\nother = {{ path = \"../other\", optional = true }}"
        );
        assert_eq!(has_own(&workspace(RESOLVER_2, &of_demo, "[features]\ny = []")), is_on);
    }
}

#[test]
fn features_are_unified_as_cargos_configuration_says() {
    let scratch = workspace(RESOLVER_2, "", WANTS_OWN);
    assert!(!has_own(&scratch));
    let config =
        "unstable.feature-unification = true\nresolver.feature-unification = \"workspace\"";
    assert!(has_own(scratch.write(".cargo/config.toml", config)));
}

#[test]
fn a_git_reference_may_have_a_slash() {
    let shared = Scratch::new();
    shared
        .write("Cargo.toml", shared.package("shared"))
        .write("src/lib.rs", "pub type Size = bool;");
    shared.commit_all();
    Run::of(Command::new("git").current_dir(shared.root()).args(["tag", "api/v1+k8s"])).exits(0);
    let url = format!("file://{}", shared.root().display());
    let dependency = format!("[dependencies]\nshared = {{ git = {url:?}, tag = \"api/v1+k8s\" }}");
    let scratch = project(&WIDGET.replace("i32", "shared::Size"));
    scratch.edit("Cargo.toml", "[dependencies]", &dependency);
    scratch.run(&["generate", "--read=source"]).exits(0);
    assert!(scratch.read(CRD).contains("boolean"));
}

#[test]
fn vendored_crates_are_read_where_cargo_compiles_them() {
    let lib = "/// +groupName=example.com\n/// +versionName=v1\n#[derive(schemars::JsonSchema)]\n\
               pub struct Widget { pub spec: itoa::Size }";
    let scratch = project(lib);
    let dependencies = "[dependencies]\nitoa = \"1\"\nschemars = \"1.2\"\n[workspace]";
    scratch.write("Cargo.toml", scratch.package("demo") + dependencies);
    let vendored =
        Run::of(Command::new("cargo").arg("vendor").current_dir(scratch.root())).exits(0);
    let file = "vendor/itoa/src/lib.rs";
    scratch
        .write(".cargo/config.toml", vendored.stdout)
        .write(file, scratch.read(file) + "pub type Size = i32;");
    scratch.run(&["generate", "--read=source"]).exits(0);
    scratch.edit(file, "Size = i32", "Size = bool");
    scratch.run(&["check", "--read=source"]).exits(1).says("boolean");
}

#[test]
fn check_leaves_the_lock_file_as_it_is() {
    let scratch = project(WIDGET);
    scratch.run(&["generate"]).exits(0);
    let lock = scratch.path("Cargo.lock");
    let state = || (scratch.snapshot(), lock.metadata().and_then(|it| it.modified()).ok());
    let outdated = scratch.seed_lock_file(".");
    let before = state();
    for way in ["--read=source", "--read=build"] {
        outdated.run(&["check", way]).exits(0);
        assert!(state() == before, "{way}");
    }
    fs::remove_file(&lock).unwrap();
    // Whatever releases cargo takes now, they are not written down.
    let run = scratch.run(&["check", "--read=source"]);
    assert!(!lock.exists() && !run.stderr.contains("Cargo.lock"), "{run}");
}

#[test]
fn schemars_0_8_is_declined_before_anything_is_resolved() {
    let scratch = project(WIDGET);
    scratch.edit("Cargo.toml", "schemars = \"1.2\"", "schemars = \"0.8\"");
    fs::remove_file(scratch.path("Cargo.lock")).unwrap();
    scratch.run(&["generate", "--read=source"]).exits(2).says("it uses schemars 0.8");
    assert!(!scratch.path("Cargo.lock").exists());
}
