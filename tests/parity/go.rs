//! A scratch Go module, and the controller-gen that reads it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::fixture_crate::crds_in;
use crate::support::{Run, Scratch};

const VERSION: &str = "v0.21.0";

/// The Kubernetes release is that of the fixtures' k8s-openapi.
const GO_MOD: &str = "module example.com/twins

go 1.24.0

require (
\tk8s.io/api v0.34.3
\tk8s.io/apiextensions-apiserver v0.34.3
\tk8s.io/apimachinery v0.34.3
)
";

static CONTROLLER_GEN: LazyLock<PathBuf> = LazyLock::new(|| {
    let given = std::env::var_os("CONTROLLER_GEN").filter(|path| !path.is_empty());
    let program = given.map_or_else(install, PathBuf::from);
    Run::of(Command::new(&program).arg("--version")).exits(0).says(VERSION);
    program
});

fn install() -> PathBuf {
    let directory =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("controller-gen-{VERSION}"));
    let program = directory.join(format!("controller-gen{}", std::env::consts::EXE_SUFFIX));
    if !program.exists() {
        let package = format!("sigs.k8s.io/controller-tools/cmd/controller-gen@{VERSION}");
        Run::of(Command::new("go").args(["install", &package]).env("GOBIN", &directory)).exits(0);
    }
    program
}

pub struct GoModule {
    pub files: Scratch,
}

impl GoModule {
    /// Each package is a directory's name and its one source file.
    pub fn new(packages: impl IntoIterator<Item = (String, String)>) -> Self {
        let files = Scratch::new();
        files.write("go.mod", GO_MOD);
        for (name, source) in packages {
            files.write(format!("{name}/types.go"), source);
        }
        let mut resolve = Command::new("go");
        Run::of(resolve.args(["list", "-mod=mod", "-deps", "./..."]).current_dir(files.root()))
            .exits(0);
        Self { files }
    }

    pub fn run(&self, options: &str) -> Run {
        let arguments = [&format!("crd:{options}"), "paths=./...", "output:crd:dir=generated"];
        Run::of(Command::new(&*CONTROLLER_GEN).args(arguments).current_dir(self.files.root()))
    }

    /// The CRDs by kind, without controller-gen's version annotation.
    pub fn crds(&self, options: &str) -> BTreeMap<String, String> {
        self.run(options).exits(0);
        let annotation = format!("    controller-gen.kubebuilder.io/version: {VERSION}\n");
        let mut crds = crds_in(&self.files.path("generated"));
        for text in crds.values_mut() {
            *text = text.replacen(&annotation, "", 1);
            *text = text.replacen("metadata:\n  annotations:\n  name:", "metadata:\n  name:", 1);
        }
        crds
    }
}
