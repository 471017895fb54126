//! Finds the control plane's programs, and installs those that are missing.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Scratch, other_kube_version};

/// The path of `etcd`, `kube-apiserver`, `kubectl`, `helm` or `helm3`.
pub fn binary(name: &str) -> PathBuf {
    let provided = std::env::var_os("KUBEBUILDER_ASSETS").map(|path| Path::new(&path).join(name));
    match provided.filter(|_| name != "kube-apiserver" || other_server().is_none()) {
        Some(path) if path.is_file() => std::path::absolute(path).unwrap(),
        _ => installed(name),
    }
}

/// The release of kube-apiserver, unless another program stands in for it.
fn other_server() -> Option<String> {
    other_kube_version().filter(|_| super::crd_server::program().is_none())
}

fn installed(name: &str) -> PathBuf {
    let server = format!("kubernetes-server={}", other_server().unwrap_or("1.34.3".into()));
    let package = match name {
        "kube-apiserver" => &server,
        "kubectl" => "kubernetes-client=1.34.3",
        "helm" => "kubernetes-helm=4",
        "helm3" => "kubernetes-helm=3",
        "etcd" => "etcd=3",
        _ => panic!("no package is known for {name}"),
    };
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("control-plane");
    fs::create_dir_all(&root).unwrap();
    let lock = File::create(root.join("lock")).unwrap();
    lock.lock().unwrap();

    let prefix = root.join(package.replace('=', "-"));
    let complete = prefix.join("complete");
    if !complete.exists() {
        let _ = fs::remove_dir_all(&prefix);
        let mut command = Command::new("micromamba");
        command.args(["create", "--yes", "--quiet", "--channel", "conda-forge", package]);
        command.arg("--prefix").arg(&prefix);
        let failure = match command.output() {
            Ok(output) if output.status.success() => None,
            Ok(output) => Some(String::from_utf8_lossy(&output.stderr).into_owned()),
            Err(error) => Some(error.to_string()),
        };
        if let Some(failure) = failure {
            panic!(
                "micromamba could not install {package}: {failure}\nInstall micromamba, or set \
                 KUBEBUILDER_ASSETS to a directory that holds {name}."
            );
        }
        fs::write(complete, "").unwrap();
    }
    prefix.join("bin").join(if name == "helm3" { "helm" } else { name })
}

/// crdsmith in `scratch`, with the programs that a rehearsal looks for.
pub fn crdsmith_with_programs(scratch: &Scratch) -> Command {
    let programs = ["etcd", "kube-apiserver", "kubectl"].map(|it| binary(it).with_file_name(""));
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(programs.into_iter().chain(std::env::split_paths(&path)));
    let mut command = scratch.command();
    command.env("PATH", path.unwrap()).env_remove("KUBEBUILDER_ASSETS").env("HELM", binary("helm"));
    command
}
