//! Cargo's new build layout, and rlibs without metadata. `RUSTC_BOOTSTRAP` gives a stable toolchain
//! the flags of a nightly one.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::cache::started_cargo;
use crate::support::rust_crate::PROFILE;
use crate::support::{Run, Scratch, files_under, shared_target_dir};

/// These flags rebuild every dependency, so this needs only schemars, without its derive.
const WIDGET: &str = r#"
pub struct Widget;
impl schemars::JsonSchema for Widget {
    fn schema_name() -> std::borrow::Cow<'static, str> { "Widget".into() }
    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "+groupName=example.com\n+versionName=v1",
            "type": "object",
            "properties": {"spec": {"type": "object", "properties": {"size": {"type": "string"}}}},
        })
    }
}"#;

#[test]
fn no_stale_crd_passes_and_none_of_cargos_files_is_deleted() {
    let target = shared_target_dir().join("new-layout");
    let scratch = Scratch::new();
    let manifest = "[dependencies]\nschemars = { version = \"1.2\", default-features = false, features = [\"std\"] }\n[workspace]\n";
    scratch
        .rust_crate(WIDGET)
        .build_config(&["Widget"])
        .write("Cargo.toml", scratch.package("demo") + manifest + PROFILE);
    let run = |command: &str| {
        Run::of(scratch.command().arg(command).env("CARGO_TARGET_DIR", &target).envs([
            ("RUSTC_BOOTSTRAP", "1"),
            ("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true"),
            ("CARGO_UNSTABLE_NO_EMBED_METADATA", "true"),
        ]))
    };
    let libraries = || {
        let files = files_under(&target.join("debug/build/demo")).into_iter();
        let files = files.filter(|file| file.extension().is_some_and(|it| it == "rlib"));
        files.map(|file| (file.metadata().unwrap().modified().unwrap(), file)).collect::<Vec<_>>()
    };
    run("generate").exits(0);
    assert!(!started_cargo(&run("check").exits(0)));
    let built = libraries();
    assert!(!built.is_empty(), "the layout is not the new one");

    for (old, new, exit) in [("size", "mass", 1), ("mass", "area", 1), ("area", "size", 0)] {
        scratch.edit("src/lib.rs", old, new);
        let lib = File::options().write(true).open(scratch.path("src/lib.rs")).unwrap();
        lib.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
        let checked = run("check").exits(exit);
        assert!(exit == 0 || checked.stdout.contains(new), "{checked}");
    }
    let now = libraries();
    assert!(built.iter().all(|library| now.contains(library)));

    scratch.write("src/main.rs", format!("{}\nfn main() {{}}", WIDGET.replace("size", "span")));
    scratch.edit("crdsmith.yaml", "    types:", "    bin: demo\n    types:");
    run("check").exits(1).says("span");
}
