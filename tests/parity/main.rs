//! crdsmith against the real controller-gen, on Go twins of the fixtures.

#[path = "../cli/types/fixture_crate.rs"]
mod fixture_crate;
mod go;
mod rbac;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;

use pretty_assertions::assert_eq;

use self::fixture_crate::{config, crds_in, fixture, fixture_crate, modules};
use self::go::{GoModule, RELEASES};
use self::support::Scratch;

/// controller-gen's options for what crdsmith does by default.
const DEFAULTS: &str = "allowDangerousTypes=true,generateEmbeddedObjectMeta=true";

fn twins(directory: &str) -> (Scratch, GoModule) {
    let packages = modules(directory).into_iter().map(|module| {
        let source = std::fs::read_to_string(fixture(&format!("{directory}/{module}.go")));
        (module, source.unwrap())
    });
    (fixture_crate(&[directory]), GoModule::new(packages))
}

fn generate(rust: &Scratch, release: &str, config: &str) -> BTreeMap<String, String> {
    let config = format!("{config}controllerGen: \"{release}\"\n");
    rust.write("crdsmith.yaml", config).run(&["generate", "--prune"]).exits(0);
    crds_in(&rust.path("generated"))
}

#[track_caller]
fn assert_same(theirs: &BTreeMap<String, String>, ours: &BTreeMap<String, String>, case: &str) {
    assert_eq!(Vec::from_iter(theirs.keys()), Vec::from_iter(ours.keys()), "{case}");
    let joined = |crds: &BTreeMap<String, String>| crds.values().cloned().collect::<String>();
    assert_eq!(joined(theirs), joined(ours), "{case}");
}

#[test]
fn every_marker_under_every_option() {
    let (rust, go) = twins("twins");
    RELEASES.into_iter().for_each(|release| assert_same_under_every_option(&rust, &go, release));
}

fn assert_same_under_every_option(rust: &Scratch, go: &GoModule, release: &str) {
    let preserve = "deprecatedV1beta1CompatibilityPreserveUnknownFields";
    for (theirs, ours) in [
        (DEFAULTS.to_owned(), ""),
        (format!("{DEFAULTS},maxDescLen=0"), "maxDescLen: 0"),
        (format!("{DEFAULTS},maxDescLen=-1"), "maxDescLen: -1"),
        (format!("{DEFAULTS},maxDescLen=5"), "maxDescLen: 5"),
        (format!("{DEFAULTS},maxDescLen=40"), "maxDescLen: 40"),
        (format!("{DEFAULTS},maxDescLen=100"), "maxDescLen: 100"),
        ("allowDangerousTypes=true".to_owned(), "generateEmbeddedObjectMeta: false"),
        (format!("{DEFAULTS},{preserve}=false"), "preserveUnknownFields: false"),
    ] {
        let generated = generate(rust, release, &config(&modules("twins"), ours));
        assert_same(&go.crds(release, &theirs), &generated, &format!("{release} {ours}"));
    }

    go.run(release, "generateEmbeddedObjectMeta=true").exits(1).says("found float");
    rust.write("crdsmith.yaml", config(&modules("twins"), "allowDangerousTypes: false"));
    rust.run(&["generate"]).exits(1).says("float-forbidden");

    for project in [rust, &go.files] {
        project.write("header.txt", "# Copyright YEAR Example\n");
    }
    generate(
        rust,
        release,
        &(config(&modules("twins"), "") + "headerFile: header.txt\nyear: \"2031\"\n"),
    );
    go.crds(release, &format!("{DEFAULTS},headerFile=header.txt,year=2031"));
    let header = |project: &Scratch| {
        let text = project.read("generated/twins.example.com_rules.yaml");
        text[..text.find("apiVersion:").unwrap()].to_owned()
    };
    assert_eq!(header(&go.files), header(rust));
}

/// Without descriptions, whose line breaks k8s-openapi has lost.
#[test]
fn kubernetes_types() {
    let (rust, go) = twins("core");
    for release in RELEASES {
        let ours = generate(&rust, release, &config(&modules("core"), "maxDescLen: 0"));
        assert_same(&go.crds(release, &format!("{DEFAULTS},maxDescLen=0")), &ours, release);
    }
}

/// A package's name and markers, and the markers and name of each of its kinds.
type Package<'a> = (&'a str, &'a str, Vec<(&'a str, &'a str)>);

fn assert_same_for_empty_kinds(packages: &[Package]) {
    let (mut lib, mut types, mut go) = (String::new(), Vec::new(), Vec::new());
    for (name, package_marker, kinds) in packages {
        let mut source = format!(
            "// +groupName=example.com\n// {package_marker}\npackage {name}\n\n\
             import metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n"
        );
        lib += &format!("pub mod {name} {{\n//! +groupName=example.com\n//! {package_marker}\n");
        for (marker, kind) in kinds {
            source += &format!(
                "\n// {marker}\ntype {kind} struct {{\nmetav1.TypeMeta `json:\",inline\"`\n\
                 metav1.ObjectMeta `json:\"metadata,omitempty\"`\nSize int32 `json:\"size\"`\n}}\n"
            );
            lib += &format!(
                "/// {marker}\n#[derive(schemars::JsonSchema)]\npub struct {kind} {{ pub size: i32 }}\n"
            );
            types.push(format!("{name}::{kind}"));
        }
        lib += "}\n";
        go.push(((*name).to_owned(), source));
    }
    let rust = Scratch::new();
    rust.rust_crate(&lib).rust_config(&Vec::from_iter(types.iter().map(String::as_str)));
    let (config, go) = (rust.read("crdsmith.yaml"), GoModule::new(go));
    for release in RELEASES {
        assert_same(&go.crds(release, DEFAULTS), &generate(&rust, release, &config), release);
    }
}

#[test]
fn versions_and_package_markers() {
    assert_same_for_empty_kinds(&[
        ("v1", "", vec![("+kubebuilder:storageversion", "Cache")]),
        (
            "v1alpha1",
            "+kubebuilder:validation:Optional",
            vec![("+kubebuilder:unservedversion", "Cache")],
        ),
        (
            "v1beta1",
            "+kubebuilder:validation:Required",
            vec![("+kubebuilder:deprecatedversion", "Cache")],
        ),
        ("v2", "", vec![("+kubebuilder:skipversion", "Cache")]),
        ("v3", "+kubebuilder:skip", vec![("", "Cache")]),
        ("next", "+versionName=v10", vec![("", "Cache")]),
    ]);
}

#[test]
fn default_plurals() {
    let kinds = std::fs::read_to_string(fixture("plurals.txt")).unwrap();
    let kinds = kinds.split_whitespace().map(|kind| ("", kind)).collect();
    assert_same_for_empty_kinds(&[("v1", "", kinds)]);
}
