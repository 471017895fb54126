//! A temporary directory in which the binary runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Run, files_under, other_kube_version};

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("crdsmith-test-").tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.root().join(file)
    }

    pub fn write(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, file: impl AsRef<Path>) -> String {
        let path = self.path(file);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Replaces the first `old`, which must be there.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(old), "{file} has no {old:?}");
        self.write(file, text.replacen(old, new, 1))
    }

    /// Copies a file, or a directory's files, to `to`.
    pub fn copy(&self, from: &Path, to: impl AsRef<Path>) -> &Self {
        if from.is_file() {
            return self.write(to, fs::read(from).unwrap());
        }
        for file in files_under(from) {
            self.copy(&file, to.as_ref().join(file.strip_prefix(from).unwrap()));
        }
        self
    }

    /// Makes this a git repository with everything in one commit on main.
    pub fn commit_all(&self) {
        let author = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgSign=false",
        ];
        for args in [["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=All"]] {
            Run::of(Command::new("git").current_dir(self.root()).args(author).args(args)).exits(0);
        }
    }

    /// Every file and its bytes, to show what a command left alone.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let entry = |file: PathBuf| {
            (file.strip_prefix(self.root()).unwrap().to_owned(), fs::read(file).unwrap())
        };
        files_under(self.root()).into_iter().map(entry).collect()
    }

    /// The binary, set to run here and unable to see the machine's clusters.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crdsmith"));
        command.current_dir(self.root()).env("KUBECONFIG", self.path("kubeconfig"));
        for name in [
            "KUBERNETES_SERVICE_HOST",
            "KUBERNETES_SERVICE_PORT",
            "CLICOLOR_FORCE",
            "GITHUB_BASE_REF",
        ] {
            command.env_remove(name);
        }
        command.env("CARGO_TARGET_DIR", shared_target_dir());
        command.args(other_kube_version().map(|version| format!("--kube-version={version}")));
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(self.command().args(args))
    }

    pub fn run_with_stdin(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        Run::with_stdin(self.command().args(args), stdin.as_ref())
    }
}

/// One cargo target directory for all scratch crates, so that k8s-openapi is compiled once.
pub fn shared_target_dir() -> PathBuf {
    let default = || Path::new(env!("CARGO_TARGET_TMPDIR")).join("scratch-target");
    std::env::var_os("SCRATCH_TARGET_DIR").map_or_else(default, PathBuf::from)
}
