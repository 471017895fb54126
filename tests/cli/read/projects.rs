//! Workspaces, features, dependencies and the cache, when nothing is compiled.

use super::both_ways::{assert_same_outcome, assert_same_schemas};
use crate::probe::WIDGET;
use crate::support::rust_crate::DEPENDENCIES;
use crate::support::{Run, Scratch};

pub const CRD: &str = "generated/example.com_widgets.yaml";

pub fn project(lib: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.rust_crate(lib).rust_config(&["Widget"]);
    scratch
}

#[test]
fn auto_compiles_only_what_it_has_to_and_says_why_once() {
    let scratch = project(WIDGET);
    assert!(!scratch.run(&["generate"]).exits(0).stderr.contains("ompil"));

    let computed = "#[serde(default = \"side\")]\n    pub size: i32,\n}\nfn side() -> i32 {\n    64_i32.isqrt()\n";
    scratch.edit("src/lib.rs", "pub size: i32,\n", computed);
    scratch.run(&["check", "--read=source"]).exits(2).says("src/lib.rs:8").says("WidgetSpec.size");
    let run = scratch.run(&["generate"]).exits(0).says("src/lib.rs:8").says("write out the value");
    assert_eq!(run.stderr.matches("has to be compiled").count(), 1);
    assert!(scratch.read(CRD).contains("default: 8"));
    assert!(!scratch.run(&["check"]).exits(0).stderr.contains("ompil"));

    // What a build has left in the cache is no answer for `source`, and the flag overrides the key.
    scratch.edit("crdsmith.yaml", "types:", "read: source\n    types:");
    scratch.run(&["check"]).exits(2).says("source-needs-build");
    scratch.run(&["check", "--read=build"]).exits(0);
}

#[test]
fn source_runs_none_of_the_projects_code() {
    let scratch = project(WIDGET);
    for source in ["{package: demo, functions: [crd]}", "{command: [touch, ran]}"] {
        scratch.write(
            "crdsmith.yaml",
            format!("version: 1\nsources: [{source}]\noutputs: [{{dir: out}}]"),
        );
        scratch.run(&["generate", "--read=source"]).exits(2).says("source-needs-build");
    }
    assert!(!scratch.path("ran").exists());
}

#[test]
fn private_types_of_a_binary_are_read() {
    let scratch = project("");
    std::fs::remove_file(scratch.path("src/lib.rs")).unwrap();
    scratch.write(
        "src/main.rs",
        format!("mod api {{ {} }}\nfn main() {{}}", WIDGET.replace("pub ", "")),
    );
    scratch.rust_config(&["api::Widget"]).run(&["generate", "--read=source"]).exits(0);
    assert!(scratch.read(CRD).contains("size:"));
}

#[test]
fn features_reach_path_dependencies_as_in_a_build() {
    let scratch = project(
        &WIDGET.replace("pub size: i32", "#[cfg(feature = \"spares\")] pub size: spares::Parts"),
    );
    let parts =
        "#[derive(Clone, Debug, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        pub struct Parts {
            #[cfg(feature = \"bolts\")] pub bolts: i32,
            #[cfg(feature = \"nuts\")] pub nuts: i32,
            #[cfg(feature = \"pins\")] pub pins: i32,
            #[cfg(feature = \"tested\")] pub tested: i32,
        }";
    let manifest = r#"[features]
        all = ["spares/bolts"]
        [dev-dependencies]
        spares = { package = "parts", path = "parts", features = ["tested"] }
        [dependencies]
        spares = { package = "parts", path = "parts", optional = true, default-features = false }"#;
    let features =
        "[features]\ndefault = [\"pins\"]\nbolts = [\"nuts\"]\nnuts = []\npins = []\ntested = []\n";
    scratch
        .edit("Cargo.toml", "[dependencies]", manifest)
        .write("parts/Cargo.toml", scratch.package("parts") + features + DEPENDENCIES)
        .write("parts/src/lib.rs", parts)
        .edit("crdsmith.yaml", "types:", "features: [all]\n    types:");
    assert_same_schemas(&scratch);
    let crd = scratch.read(CRD);
    assert_eq!(
        ["bolts:", "nuts:", "pins:", "tested:"].map(|it| crd.contains(it)),
        [true, true, false, false]
    );
}

#[test]
fn a_build_scans_the_copies_that_are_linked_by_their_own_names() {
    let scratch = project(&WIDGET.replace("i32", "middle::Store"));
    let derive =
        "#[derive(Clone, Debug, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]";
    let named = r#"pub struct Named {
        #[serde(alias = "linked")]
        #[cfg_attr(feature = "script", serde(alias = "scripted"))]
        pub name: Option<String>,
    }"#;
    // Without `linked`, the build script's copy has no dependency to compile.
    let base = r#"[features]
        script = []
        linked = ["dep:schemars", "dep:serde"]
        [dependencies]
        schemars = { version = "1.2", optional = true }
        serde = { version = "1", optional = true }"#;
    let renamed = r#"shared = { package = "base", path = "../base", features = ["linked"] }"#;
    let dependencies = r#"[build-dependencies]
        base = { path = "base", features = ["script"] }
        [dependencies]
        middle.path = "middle""#;
    let store = "pub struct Store { #[serde(flatten)] pub named: shared::Named }";
    scratch
        .edit("Cargo.toml", "[dependencies]", dependencies)
        .edit("Cargo.toml", "[workspace]", "[workspace]\nexclude = [\"base\", \"middle\"]")
        .write("build.rs", "fn main() {}")
        .write("base/Cargo.toml", scratch.package("base") + base)
        .write("base/src/lib.rs", format!("#[cfg(feature = \"linked\")] {derive} {named}"))
        .write("middle/Cargo.toml", scratch.package("middle") + DEPENDENCIES + renamed)
        .write("middle/src/lib.rs", format!("{derive} {store}"));
    assert_same_outcome(&scratch);
    assert_eq!(["linked:", "scripted:"].map(|it| scratch.read(CRD).contains(it)), [true, false]);
}

#[test]
fn the_cache_sees_every_input() {
    let scratch = project(&format!("#[doc = include_str!(\"text.md\")]\n{WIDGET}"));
    let field = "#[cfg(feature = \"big\")] pub mass: i32, pub size: other::Size";
    scratch.edit("src/lib.rs", "pub size: i32", field).edit(
        "src/lib.rs",
        "#[doc",
        "mod other;\n#[doc",
    );
    scratch.write("src/text.md", "First.").write("src/other.rs", "pub type Size = i32;");
    scratch.edit("Cargo.toml", "[dependencies]", "[features]\nbig = []\n[dependencies]");
    let edits = [
        ("src/text.md", "First", "Second", "Second."),
        ("src/other.rs", "i32", "bool", "boolean"),
        ("Cargo.toml", "big = []", "big = []\ndefault = [\"big\"]", "mass"),
    ];
    for (file, old, new, drift) in edits {
        scratch.run(&["generate", "--read=source"]).exits(0);
        // Not even cargo is needed until something changes.
        let check = || Run::of(scratch.command().args(["check", "--read=source"]).env("PATH", ""));
        check().exits(0);
        scratch.edit(file, old, new).run(&["check", "--read=source"]).exits(1).says(drift);
    }
}

#[test]
fn an_edit_needs_no_cargo_and_gives_what_a_first_read_gives() {
    let pod = "pub pod: Option<k8s_openapi::api::core::v1::PodTemplateSpec>, pub size";
    let scratch = project(&WIDGET.replace("pub size", pod));
    scratch.edit("crdsmith.yaml", "types:", "profile: kube\n    types:");
    scratch.run(&["generate", "--read=source"]).exits(0);
    let probe = "pub probe: k8s_openapi::api::core::v1::Probe, pub size";
    scratch.edit("src/lib.rs", "pub size", probe);
    Run::of(scratch.command().args(["generate", "--read=source"]).env("PATH", "")).exits(0);
    Run::of(scratch.command().arg("check").env("CRDSMITH_NO_CACHE", "1")).exits(0);
    assert_same_schemas(&scratch);
}

#[test]
fn a_crate_that_cargo_finds_by_its_file_takes_over() {
    let scratch = project("");
    std::fs::remove_file(scratch.path("src/lib.rs")).unwrap();
    for (file, field) in [("bin/other", "first"), ("main", "second"), ("lib", "third")] {
        scratch.write(format!("src/{file}.rs"), WIDGET.replace("size", field) + "fn main() {}");
        scratch.run(&["generate", "--read=source"]).exits(0);
        assert!(scratch.read(CRD).contains(field), "{file}");
    }
}

#[test]
fn a_new_member_under_a_glob_is_seen() {
    let scratch = project(WIDGET);
    scratch.edit("Cargo.toml", "[workspace]", "[workspace]\nmembers = [\"crates/*\"]");
    scratch
        .write("crates/one/Cargo.toml", scratch.package("one"))
        .write("crates/one/src/lib.rs", "");
    scratch.run(&["generate", "--read=source"]).exits(0);
    scratch.write("crates/two/Cargo.toml", "[package");
    scratch.run(&["check", "--read=source"]).exits(2).says("crates/two/Cargo.toml");
}

#[test]
fn a_feature_that_a_module_of_the_build_script_sets_is_declined() {
    let scratch = project(&WIDGET.replace("pub size", "#[cfg(feature = \"big\")] pub size"));
    scratch.write("build.rs", "mod flags;\nfn main() { flags::print() }");
    scratch.write("flags.rs", "pub fn print() {}").run(&["generate", "--read=source"]).exits(0);
    scratch.edit("flags.rs", "{}", r#"{ println!("cargo::rustc-cfg=feature=\"big\"") }"#);
    scratch.run(&["check", "--read=source"]).exits(2).says("`cfg` holds");
}

#[test]
fn a_version_that_the_build_script_sets_is_declined() {
    let scratch = project(&format!("#[doc = env!(\"CARGO_PKG_VERSION\")]\n{WIDGET}"));
    scratch.run(&["generate", "--read=source"]).exits(0);
    scratch.write("build.rs", r#"fn main() { println!("cargo::rustc-env=CARGO_PKG_VERSION=2") }"#);
    scratch.run(&["check", "--read=source"]).exits(2).says("knows the variable");
}

/// The read waits at a named pipe, after it has read the file.
#[cfg(unix)]
#[test]
fn a_file_that_is_replaced_during_a_read_leaves_no_stale_answer() {
    let scratch =
        project(&format!("mod size;\nmod last;\n{}", WIDGET.replace("i32", "size::Size")));
    scratch.write("src/size.rs", "pub type Size = i32;").write("src/last.rs", "");
    scratch.write("new", "pub type Size = bool;").run(&["generate", "--read=source"]).exits(0);
    let rename = |from, to| std::fs::rename(scratch.path(from), scratch.path(to)).unwrap();
    rename("src/last.rs", "empty");
    Run::of(std::process::Command::new("mkfifo").arg(scratch.path("src/last.rs"))).exits(0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let _pipe = std::fs::File::create(scratch.path("src/last.rs")).unwrap();
            rename("new", "src/size.rs");
            rename("empty", "src/last.rs");
        });
        Run::of(scratch.command().arg("check").env("CRDSMITH_NO_CACHE", "1")).exits(0);
    });
    scratch.run(&["check", "--read=source"]).exits(1).says("boolean");
}

#[test]
fn a_patched_derive_is_declined() {
    let scratch = project(WIDGET);
    scratch.run(&["generate", "--read=source"]).exits(0);
    let lock = scratch.read("Cargo.lock");
    let (before, own) = lock.split_once("name = \"schemars_derive\"").unwrap();
    let own = own.replacen("registry+", "git+", 1);
    scratch.write("Cargo.lock", format!("{before}name = \"schemars_derive\"{own}"));
    scratch.run(&["check", "--read=source"]).exits(2).says("schemars_derive is not the one from");
}

#[test]
fn columns_may_share_one_text() {
    let column =
        |name| format!(r#"{{"name": "{name}", "type": "integer", "jsonPath": ".spec.size"}}"#);
    let columns = format!("#[kube(printcolumn = r#\"{}, {}\"#, ", column("One"), column("Two"));
    let scratch = project(&WIDGET.replace("#[kube(", &columns));
    scratch.run(&["generate", "--read=source"]).exits(0);
    assert!(["name: One", "name: Two"].iter().all(|it| scratch.read(CRD).contains(it)));
}

#[test]
fn a_dependency_that_no_type_reaches_need_not_be_there() {
    let scratch = project(&WIDGET.replace("i32", "near::Size"));
    // Cargo describes a path outside the workspace only along with all other dependencies.
    let far = "[dependencies]\nfar.path = \"../far\"\n";
    scratch
        .edit("Cargo.toml", "[workspace]", "[workspace]\nexclude = [\"near\", \"far\"]")
        .edit("Cargo.toml", "[dependencies]", "[dependencies]\nnear.path = \"near\"")
        .write("near/Cargo.toml", scratch.package("near") + far + "[workspace]")
        .write("near/src/lib.rs", "pub use far::Size;")
        .write("far/Cargo.toml", scratch.package("far") + "[workspace]")
        .write("far/src/lib.rs", "pub type Size = i32;");
    scratch.run(&["generate", "--read=source"]).exits(0);
    let url = format!("file://{}", scratch.path("gone").display());
    let source = format!("git+{url}#{}", "0".repeat(40));
    let package = format!(
        "[[package]]\nname = \"gone\"\nversion = \"1.0.0\"\nsource = \"{source}\"\n\n[[package]]"
    );
    scratch
        .edit("Cargo.toml", "[dependencies]", &format!("[dependencies]\ngone.git = \"{url}\""))
        .edit("Cargo.lock", "[[package]]", &package)
        .edit(
            "Cargo.lock",
            "dependencies = [\n \"k8s-openapi\",\n \"kube\",",
            "dependencies = [\n \"gone\",\n \"k8s-openapi\",\n \"kube\",",
        );
    scratch.run(&["check", "--read=source"]).exits(0);
    scratch.edit("src/lib.rs", "near::Size", "gone::Size");
    scratch
        .run(&["check", "--read=source"])
        .exits(2)
        .says("the source of gone 1.0.0 is not on disk");
}

#[test]
fn a_release_that_is_newer_than_those_known_is_declined() {
    let scratch = project(WIDGET);
    scratch.run(&["generate", "--read=source"]).exits(0);
    scratch.edit(
        "Cargo.lock",
        "name = \"schemars\"\nversion = \"1.",
        "name = \"schemars\"\nversion = \"1.99",
    );
    scratch
        .run(&["check", "--read=source"])
        .exits(2)
        .says("is newer than")
        .says("upgrade crdsmith");
}
