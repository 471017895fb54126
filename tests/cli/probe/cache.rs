//! The cache has to skip cargo when it can, and never give an old answer.

use std::fs::File;
use std::process::Command;
use std::time::{Duration, SystemTime};

use pretty_assertions::assert_eq;

use super::{WIDGET, generated_fields, widget_project};
use crate::support::rust_crate::{DEPENDENCIES, PACKAGE, PROFILE};
use crate::support::{Run, Scratch, shared_target_dir};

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

/// Edits a file so that cargo, which goes by its time, does not notice.
fn replace_by_older(scratch: &Scratch, file: &str, old: &str, new: &str) {
    let file = File::options().write(true).open(scratch.edit(file, old, new).path(file)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
}

#[test]
fn sees_any_input_that_was_replaced_by_an_older_one() {
    let scratch = widget_project();
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=field.txt");
        let field = std::fs::read_to_string("field.txt").unwrap();
        let text = format!("fields::parts!({field}, scripted);");
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/parts.rs", text).unwrap();
    }"#;
    let macros = r##"#[proc_macro]
    pub fn parts(names: proc_macro::TokenStream) -> proc_macro::TokenStream {
        let derive = "#[derive(Clone, Debug, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]";
        let fields = format!("{names}, made,").replace(',', ": i32,");
        format!("{derive} pub struct Parts {{ {fields} }}").parse().unwrap()
    }"##;
    let lib = WIDGET.replace("pub size", "#[serde(flatten)] pub parts: Parts, pub size");
    scratch
        .write("src/lib.rs", lib + r#"include!(concat!(env!("OUT_DIR"), "/parts.rs"));"#)
        .edit("Cargo.toml", "[dependencies]", "[dependencies]\nfields.path = \"fields\"")
        .write("fields/Cargo.toml", scratch.package("fields") + "[lib]\nproc-macro = true")
        .write("fields/src/lib.rs", macros)
        .write("build.rs", script)
        .write("field.txt", "listed");
    assert_eq!(generated_fields(&scratch, &[]), ["listed", "made", "scripted", "size"]);
    for (file, old) in [
        ("src/lib.rs", "size"),
        ("field.txt", "listed"),
        ("build.rs", "scripted"),
        ("fields/src/lib.rs", "made"),
    ] {
        let new = format!("{old}_again");
        replace_by_older(&scratch, file, old, &new);
        assert!(generated_fields(&scratch, &[]).contains(&new), "{file}");
    }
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
    replace_by_older(&scratch, "switch.txt", "off", "on");
    assert_eq!(generated_fields(&scratch, &[]), ["nuts", "scripted", "size"]);
}

/// The same name and version make cargo use the same files for both.
fn two_checkouts() -> (Scratch, Scratch) {
    let (one, other) = (widget_project(), Scratch::new());
    let manifest = format!("{}{DEPENDENCIES}[workspace]\n{PROFILE}", one.package(PACKAGE));
    other
        .rust_crate(&WIDGET.replace("size", "mass"))
        .build_config(&["Widget"])
        .write("Cargo.toml", manifest);
    (one, other)
}

#[test]
fn what_cargo_built_for_another_checkout_is_not_believed() {
    let (one, other) = two_checkouts();
    let mut build = Command::new("cargo");
    build.arg("build").current_dir(other.root()).env("CARGO_TARGET_DIR", shared_target_dir());
    Run::of(&mut build).exits(0);
    assert_eq!(generated_fields(&one, &[]), ["size"]);
    // From then on, an edit takes one build.
    one.edit("src/lib.rs", "size", "area");
    let run = one.run(&["check"]).exits(1).says("area");
    assert_eq!(run.stderr.matches("Finished").count(), 1, "{run}");
}

#[test]
fn runs_at_once_keep_two_checkouts_apart() {
    let (one, other) = two_checkouts();
    std::thread::scope(|scope| {
        for (scratch, field) in [(&one, "size"), (&other, "mass"), (&one, "size")] {
            scope.spawn(move || assert_eq!(generated_fields(scratch, &[]), [field]));
        }
    });
}
