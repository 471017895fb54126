//! Five releases of the example, made by the edits in docs/guides/new-version.md.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use cargo_metadata::Message;

use crate::server::helm;
use crate::support::{Run, Scratch, repository};

pub const CONFIG: &str = "examples/operator/crdsmith.yaml";
const MAIN: &str = "examples/operator/controller/src/main.rs";
const MOVE: &str = "  - {file: ../../migrations/move-tolerations.yaml, phase: expand}\n";
const TO_V1: &str = "\
version: 1
target: {group: operator.openstack.org, kind: OpenStack, version: v1beta1, toVersion: v1}
steps:
  - move:
      from: spec.operatorOverrides[].controllerManager.tolerations
      to: spec.operatorOverrides[].tolerations
";
/// What main.rs names.
const CRATES: &str = "anyhow crdsmith_core crdsmith_operator example_controller kube tokio tracing tracing_subscriber";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    /// Has only the old path of `tolerations`.
    First = 1,
    /// The example as it is committed.
    Expanded,
    Served,
    Stored,
    Dropped,
}

impl Release {
    pub const ALL: [Self; 5] =
        [Self::First, Self::Expanded, Self::Served, Self::Stored, Self::Dropped];

    /// Holds its source, laid out like this repository, and the binary `operator`.
    pub fn directory(self) -> PathBuf {
        static BUILT: LazyLock<PathBuf> = LazyLock::new(build_all);
        BUILT.join(self.version())
    }

    pub fn chart(self) -> PathBuf {
        self.directory().join("examples/operator/chart")
    }

    pub fn version(self) -> String {
        format!("0.{}.0", self as u8)
    }
}

fn build_all() -> PathBuf {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("example-releases");
    let (source, libraries) = (Scratch::new(), compiled_libraries());
    let publish = |release: Release| {
        let mut generate = source.command();
        generate
            .env("HELM", helm().get_program())
            .args(["generate", "--prune", "--config", CONFIG]);
        assert_eq!(Run::of(generate.arg("--format=json")).exits(0).rules(), [""; 0], "{release:?}");

        let directory = out.join(release.version());
        let _ = std::fs::remove_dir_all(&directory);
        source.copy(source.root(), &directory);
        let mut rustc = Command::new("rustc");
        rustc.arg("--edition=2024").arg(source.path(MAIN)).args(&libraries);
        rustc.env("CARGO_PKG_VERSION", release.version()).arg("-o").arg(directory.join("operator"));
        Run::of(&mut rustc).exits(0);
    };
    for path in ["examples/operator", "migrations"] {
        source.copy(&repository(path), path);
    }
    // Only its markers are read here.
    let manifest = source.package("example-controller") + "[workspace]\n";
    source.example_api().write("examples/operator/controller/Cargo.toml", manifest);

    // All releases share the controller's library, so this one too needs the move to read its path.
    let (config, main, types) =
        (source.read(CONFIG), source.read(MAIN), source.move_tolerations_back());
    let the_move = r#"(client, [include_str!("../../../../migrations/move-tolerations.yaml")])"#;
    source.edit(CONFIG, &format!("migrations:\n{MOVE}"), "").edit(MAIN, "(client, CRDS)", the_move);
    publish(Release::First);

    source.write(CONFIG, config).write(MAIN, main).write("api/src/openstack/v1beta1.rs", &types);
    publish(Release::Expanded);

    let both = "types: [openstack::v1beta1::OpenStack, openstack::v1::OpenStack]\n    \
                storageVersion: {OpenStack: v1beta1}";
    source
        .write("api/src/openstack/v1.rs", &types)
        .edit("api/src/openstack/mod.rs", "pub mod", "pub mod v1;\npub mod")
        .write("migrations/to-v1.yaml", TO_V1)
        .edit(CONFIG, "types: [openstack::v1beta1::OpenStack]", both)
        .edit(CONFIG, MOVE, &format!("{MOVE}  - {{file: ../../migrations/to-v1.yaml}}\n"));
    publish(Release::Served);

    source.edit(CONFIG, "OpenStack: v1beta1", "OpenStack: v1").edit(MAIN, "\"v1beta1\"", "\"v1\"");
    publish(Release::Stored);

    let catch_up = r#".crds(CRDS).migrations([include_str!("../../../../migrations/to-v1.yaml")])"#;
    source
        .edit("api/src/openstack/mod.rs", "pub mod v1beta1;", "")
        .edit(CONFIG, "openstack::v1beta1::OpenStack, ", "")
        .edit(CONFIG, MOVE, "")
        .edit(CONFIG, "to-v1.yaml}", "to-v1.yaml, phase: done}")
        .edit(MAIN, ".crds(CRDS)", catch_up);
    publish(Release::Dropped);
    out
}

/// rustc's arguments for the libraries of this workspace's build, so that a release costs only its
/// main.rs.
fn compiled_libraries() -> BTreeSet<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository(""));
    // Build scripts watch these, and would run again.
    let is_of_this_test =
        |name: &String| name.contains("CARGO_PKG_") || name.contains("_MANIFEST_");
    for name in std::env::vars().map(|(name, _)| name).filter(is_of_this_test) {
        cargo.env_remove(name);
    }
    cargo.args(["build", "--workspace", "--example=operator", "--message-format=json"]);
    let mut arguments = BTreeSet::new();
    for message in Message::parse_stream(Run::of(&mut cargo).exits(0).stdout.as_bytes()) {
        let Message::CompilerArtifact(artifact) = message.unwrap() else { continue };
        let (name, file) = (&artifact.target.name, &artifact.filenames[0]);
        if artifact.target.is_lib() || artifact.target.is_proc_macro() {
            arguments.insert(format!("-Ldependency={}", file.parent().unwrap()));
        }
        if CRATES.split(' ').any(|wanted| wanted == name) {
            arguments.insert(format!("--extern={name}={file}"));
        }
    }
    arguments
}
