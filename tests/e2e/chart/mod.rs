//! The example chart, with the real helm and API server.

mod faults;
mod in_place;
mod install;
mod lifecycle;
mod roles;
mod uninstallable;

use crate::server::helm;
use crate::support::{Run, Scratch, repository};

/// A copy of examples/operator with the CRDs and the values type that it is made from.
struct Example(Scratch);

impl Example {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch
            .copy(&repository("examples/operator"), ".")
            .copy(&repository("chart-crds"), "chart-crds");
        scratch
            .rust_crate("pub mod chart;\n")
            .copy(&repository("api/src/chart.rs"), "src/chart.rs");
        let config = scratch.read("crdsmith.yaml");
        let sources =
            &config[config.find("sources:").unwrap()..config.find("migrations:").unwrap()];
        scratch
            .edit("crdsmith.yaml", sources, "sources: [{files: chart-crds}]\n")
            .edit("crdsmith.yaml", "../../migrations", "migrations")
            .edit("crdsmith.yaml", "example-api", "demo")
            .copy(&repository("migrations"), "migrations")
            .write(
                "controller/Cargo.toml",
                scratch.package("example-controller") + "[workspace]\n",
            );
        Self(scratch)
    }

    fn crdsmith(&self, args: &[&str]) -> Run {
        Run::of(self.0.command().env("HELM", helm().get_program()).args(args))
    }

    fn helm(&self, args: &[&str]) -> Run {
        Run::of(helm().current_dir(self.0.root()).args(args))
    }
}

#[test]
fn a_strict_values_type_still_works_as_a_subchart() {
    let example = Example::new();
    example.0.edit(
        "src/chart.rs",
        "pub struct Values",
        "#[serde(deny_unknown_fields)]\npub struct Values",
    );
    example.crdsmith(&["generate"]).exits(0);
    example.helm(&["template", "chart", "--set", "global.a=b"]).exits(0);
    example.helm(&["template", "chart", "--set", "other.a=b"]).exits(1);
}

#[test]
fn the_example_is_current_and_helm_holds_values_to_its_schema() {
    let example = Example::new();
    example.crdsmith(&["check"]).exits(0);
    example.crdsmith(&["chart", "check"]).exits(0).says("4 probes checked");
    example.helm(&["lint", "--strict", "chart"]).exits(0);

    let template = |values: &str| example.helm(&["template", "chart", "--set-json", values]);
    template(r#"agent.pod.tolerations=["gpu", {"key": "a", "tolerationSeconds": 5}]"#)
        .exits(0)
        .says("key: \"gpu\"");
    for malformed in [
        r#"controllerManager.tolerations=[{"key": "a", "tolerationSeconds": "soon"}]"#,
        r#"controllerManager.tolerations=[{"kye": "a"}]"#,
        r#"controllerManager.tolerations=["gpu"]"#,
        r#"controllerManager.tolerations={"key": "a"}"#,
        r#"agent.pod.tolerations=[7]"#,
    ] {
        template(malformed).exits(1).says("tolerations");
    }
}
