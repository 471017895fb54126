//! `init` in a repository that commits its CRDs.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::config;
use crate::probe::WIDGET;
use crate::support::{Run, Scratch, shared_target_dir};

const IMPORTS: &str = "pub use kube::CustomResourceExt;
pub use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
";

pub fn kind(name: &str, group: &str) -> String {
    WIDGET.replace("Widget", name).replace("example.com", group).replace("i32", "Option<i64>")
}

/// The CRD of `kind`, as kube writes it.
pub fn crd(name: &str, group: &str) -> Value {
    let plural = name.to_lowercase() + "s";
    let spec = json!({"type": "object", "properties": {"size": {"type": "integer", "format": "int64", "nullable": true}}});
    let description = format!("Auto-generated derived type for {name}Spec via `CustomResource`");
    let root = json!({"description": description, "required": ["spec"], "title": name, "type": "object", "properties": {"spec": spec}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "names": {"kind": name, "plural": plural, "singular": name.to_lowercase()},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": root}}],
        },
    })
}

pub fn yaml(crd: &Value) -> String {
    serde_yaml::to_string(crd).unwrap()
}

/// What the project's own generator prints, a line each.
fn own_crds(scratch: &Scratch) -> Vec<Value> {
    let mut cargo = std::process::Command::new("cargo");
    cargo.args(["run", "--quiet", "--bin", &crdgen_name(scratch)]).current_dir(scratch.root());
    let run = Run::of(cargo.env("CARGO_TARGET_DIR", shared_target_dir())).exits(0);
    run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Binaries of one name would take each other's place in the shared target directory.
fn crdgen_name(scratch: &Scratch) -> String {
    format!("crdgen{}", scratch.package("").replace(|c: char| !c.is_ascii_digit(), ""))
}

fn write_crdgen(scratch: &Scratch, crds: &str) {
    let main = format!(
        "use demo::*;\nfn main() {{ for crd in [{crds}] {{ println!(\"{{}}\", serde_json::json!(crd)) }} }}"
    );
    scratch.write(format!("src/bin/{}.rs", crdgen_name(scratch)), main);
}

/// Asserts that the switch changes no CRD and adds no file.
pub fn assert_switches_silently(scratch: &Scratch) {
    scratch.commit_all();
    let lock_file = scratch.read("Cargo.lock");
    assert_eq!(scratch.run(&["init", "--format=json"]).exits(0).rules(), [""; 0]);
    assert!(scratch.read("Cargo.lock") == lock_file, "`init` writes only the config");
    let files =
        || scratch.snapshot().into_keys().filter(|it| !it.starts_with(".git")).collect::<Vec<_>>();
    let before = files();
    for command in [&["generate"][..], &["check"], &["diff", "git:HEAD"]] {
        let run = scratch.run(&[command, &["--format=json"]].concat()).exits(0);
        assert_eq!(run.rules(), [""; 0], "{command:?}");
    }
    assert_eq!(files(), before);
}

#[test]
fn every_copy_becomes_an_output_and_nothing_changes() {
    let stub =
        format!("mod client {{ mod inner {{ {} }} }}", kind("Certificate", "cert-manager.io"));
    let scratch = Scratch::new();
    scratch.rust_crate(
        &[IMPORTS, &kind("Widget", "example.com"), &kind("Gadget", "example.com"), &stub].concat(),
    );
    write_crdgen(&scratch, "Widget::crd(), Gadget::crd()");
    let [widget, gadget] = own_crds(&scratch).try_into().unwrap();
    let mut kept = widget.clone();
    kept["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
    let licence = "# Copyright Us\n# SPDX-License-Identifier: MIT\n";
    scratch
        .write("crds/widget.yaml", licence.to_owned() + &yaml(&widget))
        .write("crds/example.com_gadgets.yaml", licence.to_owned() + &yaml(&gadget))
        .write("crds/kustomization.yaml", "resources: [widget.yaml]\n")
        .write("dist/all.yml", [yaml(&widget), yaml(&gadget)].join("---\n"))
        .write("dist/gadget.json", gadget.to_string())
        .write("dist/v0.1.0/widget.yaml", yaml(&crd("Widget", "example.com")))
        .write("helm/Chart.yaml", "name: demo\n")
        .write("helm/templates/pod.yaml", "{{ include \"pod\" . }}\n")
        .write(
            "helm/templates/crd.yaml",
            format!("{{{{ if .Values.crds.install }}}}\n{}{{{{ end }}}}", yaml(&kept)),
        )
        .write("tests/cert-manager.yaml", yaml(&crd("Certificate", "cert-manager.io")));
    std::os::unix::fs::symlink("../crds/widget.yaml", scratch.path("helm/linked.yaml")).unwrap();
    assert_switches_silently(&scratch);

    let config = config(&scratch, "crdsmith.yaml");
    let skipped = ["client::inner::Certificate"];
    assert_eq!(
        config["sources"],
        json!([{"package": "demo", "profile": "kube", "types": ["Gadget", "Widget"], "skipTypes": skipped}])
    );
    assert_eq!(
        config["outputs"],
        json!([
            {"dir": "crds", "fileNames": {"Widget": "widget.yaml"}, "header": licence},
            {"file": "dist/all.yml"},
            {"file": "dist/gadget.json", "kinds": ["Gadget"]},
            {
                "file": "helm/templates/crd.yaml",
                "kinds": ["Widget"],
                "annotations": {"helm.sh/resource-policy": "keep"},
                "template": {"installIf": "crds.install", "keep": false},
            },
        ])
    );
    assert!(
        scratch.read("crds/widget.yaml").starts_with(licence)
            && scratch.path("helm/linked.yaml").is_symlink()
    );
    let json: Value = serde_json::from_str(&scratch.read("dist/gadget.json")).unwrap();
    assert_eq!(json["metadata"], gadget["metadata"]);
}

#[test]
fn a_function_or_a_program_that_patches_the_crd_becomes_the_source() {
    let patch =
        "let mut crd = Widget::crd(); crd.spec.names.categories = Some(vec![\"all\".into()]); crd";
    let function = format!(
        "mod api {{ use super::*; pub fn shipped() -> CustomResourceDefinition {{ {patch} }} }}\npub use api::shipped;"
    );
    let scratch = Scratch::new();
    write_crdgen(scratch.rust_crate(&[IMPORTS, WIDGET, &function].concat()), "shipped()");
    let committed = yaml(&own_crds(&scratch)[0]);
    assert_switches_silently(scratch.write("deploy/crd.yaml", &committed));
    let source = json!({"package": "demo", "functions": ["shipped"], "skipTypes": ["Widget"]});
    assert_eq!(config(&scratch, "crdsmith.yaml")["sources"], json!([source]));

    // Here the only copy is a template, behind two switches.
    let switches = "{{- if .Values.a }}\n{{- if (index .Values \"b\").c }}\n";
    std::fs::remove_file(scratch.path("crdsmith.yaml")).unwrap();
    std::fs::remove_file(scratch.path("deploy/crd.yaml")).unwrap();
    write_crdgen(&scratch, &format!("{{ {patch} }}"));
    scratch.write("chart/Chart.yaml", "name: demo\n").write(
        "chart/templates/crd.yaml",
        format!("{switches}{committed}{}", "{{- end }}\n".repeat(2)),
    );
    assert_switches_silently(&scratch);
    let command =
        ["cargo", "run", "--quiet", "--package=demo", &format!("--bin={}", crdgen_name(&scratch))];
    assert_eq!(config(&scratch, "crdsmith.yaml")["sources"], json!([{"command": command}]));
    assert!(
        scratch
            .read("chart/templates/crd.yaml")
            .contains("{{- if .Values.a }}\n{{- if .Values.b.c }}\n")
    );
}

/// The sources that `init` writes for a crate with this binary, and the rules that it reports.
fn sources_beside(binary: &str, main: &str, committed: &[Value]) -> (Value, Vec<String>) {
    let scratch = Scratch::new();
    scratch.rust_crate(&(kind("Widget", "example.com") + &kind("Gadget", "example.com")));
    scratch.write(format!("src/bin/{binary}.rs"), main);
    for (number, crd) in committed.iter().enumerate() {
        scratch.write(format!("deploy/{number}.yaml"), yaml(crd));
    }
    let rules = scratch.run(&["init", "--format=json"]).exits(0).rules();
    (config(&scratch, "crdsmith.yaml")["sources"].take(), rules)
}

#[test]
fn a_patch_is_found_wherever_the_program_makes_it() {
    let types = json!([{"package": "demo", "profile": "kube", "types": ["Widget"], "skipTypes": ["Gadget"]}]);
    let command = |rest: &[&str]| json!([{"command": ([&["cargo", "run", "--quiet", "--package=demo"], rest].concat())}]);
    let print = "print!(\"{}\", serde_yaml::to_string(&it)?)";
    let patch = "let mut crd = Widget::crd(); crd.spec.versions.clear(); let it = crd;";
    let helper = "fn harden(mut it: CustomResourceDefinition) { it.spec.versions.clear(); it }
        async fn install() { let mut crd = Widget::crd(); apply(&mut crd).await }";
    let cases = [
        ("crdgen", format!("let it = harden(Widget::crd()); {print}"), command(&["--bin=crdgen"])),
        ("manifests", format!("{patch} {print}"), command(&["--bin=manifests"])),
        (
            "operator",
            format!("if let Cli::Crd = Cli::parse() {{ {patch} {print} }} else {{ run().await }}"),
            command(&["--bin=operator", "--", "crd"]),
        ),
        (
            "crdgen",
            format!("for mut it in [Widget::crd()] {{ fix(&mut it); {print} }}"),
            command(&["--bin=crdgen"]),
        ),
        (
            "crdgen",
            format!("let mut text = String::new(); let it = Widget::crd(); {print}"),
            types.clone(),
        ),
        (
            "operator",
            format!(
                "if let Cli::Crd = Cli::parse() {{ let it = Widget::crd(); {print} }} else {{ install().await }}"
            ),
            types.clone(),
        ),
    ];
    let (mut committed, mut annotated) =
        ([crd("Widget", "example.com")], [crd("Widget", "example.com")]);
    committed[0]["spec"]["names"]["categories"] = json!(["all"]);
    annotated[0]["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
    for (binary, body, expected) in cases {
        let main = format!("{helper}\nfn main() {{ {body} }}");
        let rules = Vec::from_iter((expected == types).then(|| "crd-not-reproduced".to_owned()));
        assert_eq!(sources_beside(binary, &main, &committed), (expected, rules), "{body}");
        // The config can express this patch.
        assert_eq!(sources_beside(binary, &main, &annotated), (types.clone(), vec![]), "{body}");
    }

    let writing =
        |body| format!("fn main() {{ {body} fs::write(FILE, serde_yaml::to_string(&it)?) }}");
    let warned = (types.clone(), vec!["crd-not-reproduced".into()]);
    assert_eq!(sources_beside("crdgen", &writing(patch), &committed), warned);
    // With nothing committed, the program says what users have.
    let shipped = "pub fn shipped() -> CustomResourceDefinition { let mut it = Widget::crd(); it }";
    let main = writing("let it = shipped();") + shipped;
    assert_eq!(sources_beside("crdgen", &main, &[]), warned);
    let main = writing("let it = Widget::crd(); more();") + "fn more() { emit::<Gadget>() }";
    assert_eq!(sources_beside("crdgen", &main, &[]).0[0]["types"], json!(["Gadget", "Widget"]));
    assert_eq!(sources_beside("crdgen", &writing("let it = Widget::crd();"), &[]), (types, vec![]));
}

#[test]
fn a_handwritten_crd_is_left_alone_or_warned_of() {
    let (widget, mut gadget) = (crd("Widget", "example.com"), crd("Gadget", "example.com"));
    gadget["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = json!({"type": "object"});
    let source = |listed, skipped| json!([{"package": "demo", "profile": "kube", "types": [listed], "skipTypes": [skipped]}]);
    assert_eq!(
        sources_beside("operator", "", &[widget, gadget.clone()]),
        (source("Widget", "Gadget"), vec!["copy-not-adopted".into()])
    );
    assert_eq!(
        sources_beside("operator", "", &[gadget]),
        (source("Gadget", "Widget"), vec!["crd-not-reproduced".into()])
    );
}

#[test]
fn kinds_that_only_a_macro_names_come_from_the_program() {
    let lib = format!(
        "{IMPORTS} macro_rules! kinds {{ () => {{ {WIDGET} }} }} kinds!();
         #[macro_export] macro_rules! first {{ () => {{ Widget::crd() }} }}"
    );
    let scratch = Scratch::new();
    write_crdgen(scratch.rust_crate(&lib), "first!()");
    let bundle =
        "fn main() { let mut crd = Widget::crd(); fs::write(FILE, serde_yaml::to_string(&crd)) }";
    scratch.write("src/bin/bundle.rs", bundle);
    assert_switches_silently(scratch.write("deploy/crd.yaml", yaml(&own_crds(&scratch)[0])));
}

#[test]
fn names_what_it_cannot_own_once_for_each_cause() {
    let kinds = ["Widget", "Gadget", "Gizmo"].map(|name| kind(name, "example.com"));
    let [widget, gadget, mut gizmo] =
        ["Widget", "Gadget", "Gizmo"].map(|name| crd(name, "example.com"));
    gizmo["spec"]["versions"][0]["name"] = "v0".into();
    let templated = |crd| yaml(crd).replace("served: true", "served: {{ .Values.served }}");
    let stale = yaml(&widget).replace("size", "mass");
    let scratch = Scratch::new();
    scratch
        .rust_crate(&kinds.concat())
        .write("crds/widget.yaml", yaml(&widget))
        .write("crds/gadget.yaml", yaml(&gadget))
        .write("crds/gizmo.yaml", yaml(&gizmo))
        .write("helm/Chart.yaml", "name: demo\n")
        .write("helm/crds/widget.yaml", &stale)
        .write("helm/templates/gadget.yaml", templated(&gadget))
        .write("install.yaml", format!("{widget}\n---\napiVersion: v1\nkind: Namespace\n"))
        .write("tests/upgrade/gadget.yaml", yaml(&gadget).replace("size", "mass"))
        .write("tests/upgrade/widget.yaml", &stale);
    let findings = scratch.run(&["init", "--format=json"]).exits(0).findings();
    let expected = [
        ("copies-differ", "helm/crds/widget.yaml differs from crds/widget.yaml"),
        ("copy-not-adopted", "install.yaml is left as it is: the file has no block of YAML"),
        ("copy-not-adopted", "helm/templates/gadget.yaml is left as it is: the template computes"),
        ("copy-not-adopted", "is shipped\nso is tests/upgrade/widget.yaml"),
        ("copy-not-adopted", "crds/gizmo.yaml is left as it is: there is no Rust type for any"),
    ];
    assert_eq!(findings.len(), expected.len(), "{findings:#?}");
    for (finding, (rule, message)) in findings.iter().zip(expected) {
        assert!(
            finding["rule"] == rule && finding["message"].as_str().unwrap().contains(message),
            "{finding}"
        );
    }
    let config = config(&scratch, "crdsmith.yaml");
    assert_eq!(config["sources"][0]["skipTypes"], json!(["Gizmo"]));
    assert_eq!(config["outputs"][0], json!({"file": "crds/gadget.yaml", "kinds": ["Gadget"]}));
}

#[test]
fn takes_the_profile_versions_and_conversion_from_the_committed_crd() {
    let version = |name: &str| {
        format!("pub mod {name} {{ {} }}", WIDGET.replace("\"v1\"", &format!("{name:?}")))
    };
    let mut widget = crd("Widget", "example.com");
    widget["metadata"]["annotations"] = json!({"controller-gen.kubebuilder.io/version": "v0.21.0"});
    let root = json!({"type": "object", "properties": {"apiVersion": {"type": "string"}}});
    let served = |name, storage| json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": root}});
    widget["spec"]["versions"] = json!([served("v2", false), served("v1", true)]);
    widget["spec"]["conversion"] = json!({"strategy": "None"});
    let scratch = Scratch::new();
    scratch
        .rust_crate(&["v1", "v2", "v3"].map(version).concat())
        .write("config/crds.yaml", yaml(&widget));
    scratch.run(&["init"]).exits(0).says("run `crdsmith diff git:HEAD`");
    let source = json!({
        "package": "demo",
        "types": ["v1::Widget", "v2::Widget"],
        "skipTypes": ["v3::Widget"],
        "storageVersion": {"Widget": "v1"},
        "versionOrder": {"Widget": ["v2", "v1"]},
        "conversion": {"Widget": {"strategy": "None"}},
        "maxDescLen": 0,
    });
    let expected =
        json!({"version": 1, "sources": [source], "outputs": [{"file": "config/crds.yaml"}]});
    assert_eq!(config(&scratch, "crdsmith.yaml"), expected);
}

#[test]
fn a_vendored_crd_is_neither_overwritten_nor_shipped() {
    let mut vendored = crd("Certificate", "cert-manager.io");
    vendored["metadata"]["annotations"] =
        json!({"controller-gen.kubebuilder.io/version": "v0.19.0"});
    vendored["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        ["more"] = json!({"type": "string"});
    let scratch = Scratch::new();
    scratch
        .rust_crate(&(kind("Certificate", "cert-manager.io") + &kind("Route", "a.k8s.io") + WIDGET))
        .write("deploy/cert-manager.yaml", yaml(&vendored));
    scratch.run(&["init"]).exits(0);
    let config = config(&scratch, "crdsmith.yaml");
    assert_eq!(
        config["sources"],
        json!([{"package": "demo", "types": ["Widget"], "skipTypes": ["Certificate", "Route"]}])
    );
    assert_eq!(config["outputs"], json!([{"dir": "generated"}, {"dir": "chart-crds"}]));
}

#[test]
fn finds_the_operator_below_a_top_that_is_no_crate() {
    let scratch = Scratch::new();
    for (name, lib) in [("operator", WIDGET.to_owned()), ("tool", kind("Stub", "other.io"))] {
        scratch
            .write(format!("{name}/Cargo.toml"), scratch.package(name))
            .write(format!("{name}/src/lib.rs"), lib);
    }
    scratch.run(&["init"]).exits(2).says("--manifest-path");
    scratch.write("deploy/crd.yaml", yaml(&crd("Widget", "example.com"))).run(&["init"]).exits(0);
    assert_eq!(
        config(&scratch, "crdsmith.yaml")["sources"][0]["manifestPath"],
        "operator/Cargo.toml"
    );
}
