//! A scratch Go module, and the controller-gen that reads it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use crate::fixture_crate::crds_in;
use crate::support::{Run, Scratch};

/// The values of the config's `controllerGen`.
pub const RELEASES: [&str; 2] = ["0.21", "0.23"];

/// The Kubernetes release is that of the fixtures' k8s-openapi.
const GO_MOD: &str = "module example.com/twins

go 1.24.0

require (
\tk8s.io/api v0.34.3
\tk8s.io/apiextensions-apiserver v0.34.3
\tk8s.io/apimachinery v0.34.3
)
";

/// The program of a release: one of those in `CONTROLLER_GEN`, which is a list like `PATH`, or else
/// one that is installed once.
pub fn controller_gen(release: &str) -> PathBuf {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let version = format!("v{release}.0");
    let given = std::env::var_os("CONTROLLER_GEN").unwrap_or_default();
    let is_release = |program: &PathBuf| {
        Run::of(Command::new(program).arg("--version")).exits(0).stdout.contains(&version)
    };
    let mut given = std::env::split_paths(&given).filter(|path| !path.as_os_str().is_empty());
    given.find(is_release).unwrap_or_else(|| {
        let _turn = INSTALLING.lock();
        install(&version)
    })
}

fn install(version: &str) -> PathBuf {
    let directory =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("controller-gen-{version}"));
    let program = directory.join(format!("controller-gen{}", std::env::consts::EXE_SUFFIX));
    if !program.exists() {
        let package = format!("sigs.k8s.io/controller-tools/cmd/controller-gen@{version}");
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

    pub fn run(&self, release: &str, options: &str) -> Run {
        let arguments = [&format!("crd:{options}"), "paths=./...", "output:crd:dir=generated"];
        Run::of(
            Command::new(controller_gen(release)).args(arguments).current_dir(self.files.root()),
        )
    }

    /// The CRDs by kind, without controller-gen's version annotation.
    pub fn crds(&self, release: &str, options: &str) -> BTreeMap<String, String> {
        self.run(release, options).exits(0);
        let annotation = format!("    controller-gen.kubebuilder.io/version: v{release}.0\n");
        let mut crds = crds_in(&self.files.path("generated"));
        for text in crds.values_mut() {
            *text = text.replacen(&annotation, "", 1);
            *text = text.replacen("metadata:\n  annotations:\n  name:", "metadata:\n  name:", 1);
        }
        crds
    }
}
