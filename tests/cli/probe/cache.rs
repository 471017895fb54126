//! The cache has to skip cargo when it can, and never give an old answer.

use std::fs::File;
use std::time::{Duration, SystemTime};

use pretty_assertions::assert_eq;

use super::{WIDGET, generated_fields, widget_project};
use crate::support::rust_crate::{DEPENDENCIES, PACKAGE, PROFILE};
use crate::support::{Run, Scratch};

/// Cargo ends every build with this word, also one that compiles nothing.
pub fn started_cargo(run: &Run) -> bool {
    run.stderr.contains("Finished")
}

#[test]
fn skips_cargo_until_an_input_changes() {
    let scratch = widget_project();
    scratch.run(&["generate"]).exits(0).says("Compiling");
    assert!(!started_cargo(&scratch.run(&["check"]).exits(0)));

    scratch.write("src/lib.rs", WIDGET).write("README.md", "No input.");
    let from_below = Run::of(scratch.command().arg("check").current_dir(scratch.path("src")));
    assert!(!started_cargo(&from_below.exits(0)));

    let uncached = Run::of(scratch.command().arg("check").env("CRDSMITH_NO_CACHE", "1"));
    assert!(started_cargo(&uncached.exits(0)));

    for file in ["Cargo.toml", "Cargo.lock", ".cargo/config.toml"] {
        let text = std::fs::read_to_string(scratch.path(file)).unwrap_or_default();
        scratch.write(file, text + "\n# Changed.\n");
        assert!(started_cargo(&scratch.run(&["check"]).exits(0)), "{file}");
    }

    scratch.edit("src/lib.rs", "size", "mass");
    scratch.run(&["check"]).exits(1).says("mass");
}

#[test]
fn sees_a_file_that_was_replaced_by_an_older_one() {
    let scratch = widget_project();
    assert_eq!(generated_fields(&scratch, &[]), ["size"]);
    scratch.edit("src/lib.rs", "size", "mass");
    let lib = File::options().write(true).open(scratch.path("src/lib.rs")).unwrap();
    lib.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    assert_eq!(generated_fields(&scratch, &[]), ["mass"]);
}

#[test]
fn follows_dependencies_variables_and_build_scripts() {
    let scratch = widget_project();
    let fields = "#[serde(flatten)] pub shared: parts::Parts,\n\
                  #[cfg(scripted)] pub scripted: i32,\n\
                  #[schemars(description = option_env!(\"WIDGET_DOC\").unwrap_or(\"None.\"))] pub size";
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=switch.txt\ncargo::rustc-check-cfg=cfg(scripted)");
        if std::fs::read_to_string("switch.txt").unwrap() == "on" { println!("cargo::rustc-cfg=scripted") }
    }"#;
    let parts = "#[derive(Clone, Debug, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]\n\
                 pub struct Parts { pub bolts: i32 }";
    scratch
        .edit("src/lib.rs", "pub size", fields)
        .edit("Cargo.toml", "[dependencies]", "[dependencies]\nparts.path = \"spare parts\"")
        .write("spare parts/Cargo.toml", scratch.package("parts") + DEPENDENCIES)
        .write("spare parts/src/lib.rs", parts)
        .write("build.rs", script)
        .write("switch.txt", "off");
    assert_eq!(generated_fields(&scratch, &[]), ["bolts", "size"]);
    assert!(!started_cargo(&scratch.run(&["check"]).exits(0)));

    scratch.edit("spare parts/src/lib.rs", "bolts", "nuts");
    assert_eq!(generated_fields(&scratch, &[]), ["nuts", "size"]);
    scratch.write("switch.txt", "on");
    assert_eq!(generated_fields(&scratch, &[]), ["nuts", "scripted", "size"]);
    Run::of(scratch.command().arg("check").env("WIDGET_DOC", "Set.")).exits(1).says("Set.");

    // A script that names no inputs may read any file.
    scratch.edit("build.rs", r"cargo::rerun-if-changed=switch.txt\n", "");
    scratch.run(&["check"]).exits(0);
    scratch.write("switch.txt", "off");
    assert_eq!(generated_fields(&scratch, &[]), ["nuts", "size"]);
}

#[test]
fn runs_at_once_keep_two_checkouts_apart() {
    let (one, other) = (widget_project(), Scratch::new());
    // The same name and version make cargo use the same files for both.
    let manifest = format!("{}{DEPENDENCIES}[workspace]\n{PROFILE}", one.package(PACKAGE));
    other
        .rust_crate(&WIDGET.replace("size", "mass"))
        .build_config(&["Widget"])
        .write("Cargo.toml", manifest);
    std::thread::scope(|scope| {
        for (scratch, field) in [(&one, "size"), (&other, "mass"), (&one, "size")] {
            scope.spawn(move || assert_eq!(generated_fields(scratch, &[]), [field]));
        }
    });
}
