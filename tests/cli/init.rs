//! `crdsmith init`.

mod adopt;
mod wrapped;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::probe::WIDGET;
use crate::support::rust_crate::{DEPENDENCIES, PROFILE};
use crate::support::{Run, Scratch};

const GADGET: &str =
    "/// +groupName=example.com\n#[derive(schemars::JsonSchema)]\npub struct Gadget {}\n";

fn config(scratch: &Scratch, file: &str) -> Value {
    serde_yaml::from_str(&scratch.read(file)).unwrap()
}

/// The members `api` and `other`, each with a CRD type, and `tool`, which has none.
fn workspace() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "Cargo.toml",
        format!("[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n{PROFILE}"),
    );
    for (name, lib) in [("api", WIDGET), ("other", GADGET), ("tool", "")] {
        scratch.write(format!("crates/{name}/Cargo.toml"), scratch.package(name) + DEPENDENCIES);
        scratch.write(format!("crates/{name}/src/lib.rs"), lib);
    }
    scratch
}

#[test]
fn writes_a_config_that_generates() {
    let scratch = Scratch::new();
    scratch
        .rust_crate("mod controller;\npub mod v1;\npub use controller::*;\n")
        .write("src/controller.rs", WIDGET)
        .write("src/v1/mod.rs", GADGET)
        .write("src/main.rs", "mod controller;\nfn main() {}");
    scratch.run(&["init"]).exits(0).says("    v1::Gadget\n").says("run `crdsmith generate`");
    assert_eq!(
        config(&scratch, "crdsmith.yaml"),
        json!({
            "version": 1,
            "controllerGen": "0.23",
            "sources": [{"package": "demo", "types": ["Widget", "v1::Gadget"]}],
            "outputs": [{"dir": "generated"}, {"dir": "chart-crds"}],
        })
    );
    scratch.run(&["generate"]).exits(0);
    assert!(scratch.read("chart-crds/example.com_gadgets.yaml").contains("kind: Gadget\n"));
    scratch.run(&["check"]).exits(0);
}

#[test]
fn replaces_a_config_only_when_asked() {
    let scratch = Scratch::new();
    scratch.rust_crate(WIDGET).write("crdsmith.yaml", "mine: [");
    let before = scratch.snapshot();
    scratch.run(&["init"]).exits(2).says("--force");
    assert_eq!(scratch.snapshot(), before);
    let run = scratch.run(&["init", "--force", "--format", "json"]).exits(0);
    assert_eq!(run.json()["types"], json!({"demo": ["Widget"]}));
    assert_eq!(config(&scratch, "crdsmith.yaml")["version"], 1);
}

#[test]
fn searches_the_members_at_or_below_the_directory() {
    let scratch = workspace();
    let (api, other) = (
        json!({"package": "api", "types": ["Widget"]}),
        json!({"package": "other", "types": ["Gadget"]}),
    );
    // A member without types of its own falls back on the whole workspace.
    for (directory, expected) in [
        (".", json!([api, other])),
        ("crates/api", json!([api])),
        ("crates/tool", json!([api, other])),
    ] {
        Run::of(scratch.command().arg("init").current_dir(scratch.path(directory))).exits(0);
        assert_eq!(config(&scratch, &format!("{directory}/crdsmith.yaml"))["sources"], expected);
    }
    scratch
        .run(&["init", "--config", "deploy/crds.yaml"])
        .exits(0)
        .says("generate --config deploy/crds.yaml");
    assert_eq!(config(&scratch, "deploy/crds.yaml")["sources"], json!([api, other]));
}

#[test]
fn adds_the_features_and_the_version_that_a_library_needs() {
    let scratch = Scratch::new();
    let features = "[features]\nall = [\"on\", \"metrics\"]\nmetrics = []\non = []\nschema = []\n\n[workspace]";
    let gadget = GADGET.replace(
        "derive(schemars::JsonSchema)",
        "cfg_attr(feature = \"schema\", derive(JsonSchema))",
    );
    scratch
        .rust_crate(&format!("#[cfg(feature = \"on\")]\npub mod v1 {{\n{gadget}}}"))
        .edit("Cargo.toml", "[workspace]", features)
        .edit("Cargo.toml", ", \"v1_34\"", "");
    scratch.run(&["init", "--kube-version", "1.35"]).exits(0);
    let config = config(&scratch, "crdsmith.yaml");
    assert_eq!(config["kubeVersion"], "1.35");
    assert_eq!(config["sources"][0]["features"], json!(["on", "schema"]));
    assert!(scratch.read("crdsmith.yaml").contains("- \"on\""));
}

#[test]
fn passes_over_other_peoples_resources_and_a_binarys_own() {
    let foreign =
        WIDGET.replace("schemars::JsonSchema, ", "").replace("namespaced", "schema = \"disabled\"");
    let scratch = Scratch::new();
    scratch
        .rust_crate(&format!("{WIDGET}mod cert_manager {{\n{foreign}}}"))
        .write("src/main.rs", GADGET);
    let run = scratch.run(&["init", "--format", "json"]).exits(0);
    assert_eq!(run.json()["types"], json!({"demo": ["Widget"]}));
    assert_eq!(run.rules(), ["package-not-a-library"]);
}

#[test]
fn says_what_keeps_types_from_being_used() {
    let scratch = Scratch::new();
    scratch.run(&["init"]).exits(2).says("no Cargo.toml");
    scratch
        .rust_crate("pub struct Plain;")
        .run(&["init"])
        .exits(2)
        .says("found no CRD type")
        .says("+groupName");

    std::fs::remove_file(scratch.path("src/lib.rs")).unwrap();
    scratch.write("src/main.rs", "mod types;\nfn main() {}").write("src/types.rs", WIDGET);
    assert_eq!(scratch.run(&["init", "--format", "json"]).exits(0).rules(), [""; 0]);
    assert_eq!(
        config(&scratch, "crdsmith.yaml")["sources"],
        json!([{"package": "demo", "types": ["types::Widget"]}])
    );

    scratch.write("src/lib.rs", "mod types;\nmod broken;").write("src/broken.rs", "\nstruct {");
    scratch.write("src/types.rs", format!("mod inner {{ {WIDGET} }}"));
    let run = scratch.run(&["init", "--force", "--format", "json"]).exits(0);
    assert_eq!(run.rules(), ["source-unreadable"]);
    assert_eq!(
        config(&scratch, "crdsmith.yaml")["sources"][0]["types"],
        json!(["types::inner::Widget"])
    );
    scratch.write("src/broken.rs", "").run(&["generate"]).exits(0);
    scratch.run(&["generate", "--read=build"]).exits(2).says("type-private");
}

#[test]
fn a_marker_on_a_mod_declaration_warns_and_changes_nothing() {
    let scratch = Scratch::new();
    let lib = "/// +versionName=v2\npub mod v1;\n/// +optional\n/// +kubebuilder:rbac:verbs=get\nmod run;\n";
    scratch.rust_crate(lib).write("src/v1.rs", GADGET).write("src/run.rs", "");
    for command in ["init", "generate", "check"] {
        let findings = scratch.run(&[command, "--format=json"]).exits(0).findings();
        let found: Vec<_> =
            findings.iter().map(|it| json!([it["rule"], it["file"], it["line"]])).collect();
        let mut expected = vec![json!(["marker-unread", "src/lib.rs", 1])];
        expected.extend(
            (command != "init").then(|| json!(["markers-without-output", "src/lib.rs", 4])),
        );
        assert_eq!(found, expected, "{command}");
    }
    assert!(scratch.read("generated/example.com_gadgets.yaml").contains("- name: v1\n"));

    scratch.write("src/v1.rs", GADGET.replace("groupName=example.com", "kubebuilder:object:root"));
    scratch.write("src/lib.rs", "/// +groupName=example.com\npub mod v1;\n");
    scratch.run(&["init", "--force"]).exits(2).says("found no CRD type (src/lib.rs:1: ");
}

/// Each source nests `depth` levels in another way.
fn nested_sources(depth: usize) -> Vec<String> {
    let nest = |open: &str, core: &str, close: &str| {
        format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
    };
    let types = [
        ("(", ",)"),
        ("[", "]"),
        ("A<", ">"),
        ("A<fn() -> u8, ", ">"),
        ("&", ""),
        ("fn() -> ", ""),
    ];
    let values = [
        ("(", ")"),
        ("{", "}"),
        ("!", ""),
        ("return ", ""),
        ("|a, b| ", ""),
        ("a = ", ""),
        ("", "?"),
    ];
    let mut sources = vec![
        nest("mod a {", "", "}"),
        format!("use {};", nest("a::", "b", "")),
        format!("#[{}] struct A;", nest("cfg_attr(a,", "b", ")")),
        format!("#![cfg({})]", nest("all(", "", ")")),
    ];
    sources.extend(types.map(|(open, close)| format!("type A = {};", nest(open, "u8", close))));
    sources
        .extend(values.map(|(open, close)| format!("enum A {{ B = {} }}", nest(open, "1", close))));
    sources
}

#[test]
fn deep_source_is_left_out_and_the_rest_of_its_file_is_read() {
    let scratch = Scratch::new();
    let too_deep = nested_sources(20_000);
    // These come close to the limit from below, for each number of tokens that a level takes.
    let near = [240, 330, 490, 990].into_iter().flat_map(nested_sources);
    let body = format!("fn f() {{ {}{} }}", "(".repeat(20_000), ")".repeat(20_000));
    let mut lib = "pub mod chain;\n".to_owned();
    for (at, source) in too_deep.iter().cloned().chain([body]).chain(near).enumerate() {
        scratch.write(format!("src/m{at}.rs"), format!("{source}\n{GADGET}"));
        lib += &format!("pub mod m{at};\n");
    }
    let chain = (0..50_000).map(|at| format!("use self::a{} as a{at};\n", at + 1));
    scratch.write("src/chain.rs", format!("pub use a0 as b;\n{}", chain.collect::<String>()));

    let run = scratch.rust_crate(&lib).run(&["init", "--format=json"]).exits(0);
    assert_eq!(run.json()["types"]["demo"].as_array().unwrap().len(), too_deep.len() * 5 + 1);
    let findings = run.findings();
    assert!(
        findings.iter().all(|it| it["message"] == "this Rust item nests too deeply to be read")
    );
    let warns =
        |at| findings.iter().any(|it| it["file"] == format!("src/m{at}.rs") && it["line"] == 1);
    assert!((0..too_deep.len()).all(warns), "{findings:?}");
    assert!(!warns(too_deep.len()), "a function's body is not read");
}
