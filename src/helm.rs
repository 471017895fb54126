//! The one way to run helm, and `helm template`, which needs no cluster.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use crdsmith_core::kube_version::KubeVersion;
use serde_json::Value;
use tempfile::TempDir;

use crate::input::{output_of, private_directory};

/// The helm that `HELM` names, or else the one on the PATH.
pub fn command() -> Command {
    let mut helm = Command::new(std::env::var_os("HELM").unwrap_or_else(|| "helm".into()));
    forget_clusters(&mut helm);
    helm
}

/// Removes the variables that lead past `KUBECONFIG` to a cluster, or to a database of releases.
pub fn forget_clusters(command: &mut Command) {
    for (name, _) in std::env::vars_os() {
        let starts_with = |start| name.to_string_lossy().starts_with(start);
        if ["KUBERNETES_", "HELM_KUBE", "HELM_DRIVER"].into_iter().any(starts_with) {
            command.env_remove(name);
        }
    }
}

/// What helm prints. The inner error is what it said about the chart; the outer one means that it
/// did not run.
pub fn run(helm: &mut Command) -> Result<Result<String, String>> {
    let output = match output_of(helm) {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "rendering a chart needs helm, and `{}` was not found; install it, or name it in HELM",
            helm.get_program().display()
        ),
        other => other.context("cannot run helm")?,
    };
    Ok(output.map(|text| text.replace("\r\n", "\n")).map_err(|said| {
        let lines =
            said.lines().filter(|line| !line.is_empty() && !line.starts_with("Use --debug"));
        lines.collect::<Vec<_>>().join("\n")
    }))
}

/// One way to render a chart.
#[derive(Clone)]
pub struct Rendering {
    pub chart: PathBuf,
    pub release: Option<String>,
    pub namespace: Option<String>,
    pub kube: KubeVersion,
    /// Later ones win.
    pub values: Vec<Value>,
    pub include_crds: bool,
    pub include_tests: bool,
}

impl Rendering {
    pub fn release(&self) -> &str {
        self.release.as_deref().unwrap_or("release-name")
    }

    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    /// Ends a helm command with the namespace, values, release name and chart. The values are in
    /// the returned directory, which has to outlive the command.
    pub fn pass_to(&self, helm: &mut Command) -> Result<TempDir> {
        helm.arg(format!("--namespace={}", self.namespace()));
        let scratch = private_directory().context("cannot make a temporary directory")?;
        for (index, values) in self.values.iter().enumerate() {
            let file = scratch.path().join(format!("values-{index}.json"));
            std::fs::write(&file, values.to_string()).context("cannot write a temporary file")?;
            helm.arg("--values").arg(file);
        }
        helm.args(["--", self.release()]).arg(std::path::absolute(&self.chart)?);
        Ok(scratch)
    }

    /// The errors are as for [`run`].
    pub fn text(&self) -> Result<Result<String, String>> {
        let mut helm = command();
        // The version is given so that the output does not depend on the machine.
        helm.args(["template", &format!("--kube-version={}.0", self.kube)]);
        helm.args(self.include_crds.then_some("--include-crds"));
        helm.args((!self.include_tests).then_some("--skip-tests"));
        let scratch = self.pass_to(&mut helm)?;
        run(helm.env("KUBECONFIG", scratch.path().join("no-kubeconfig")))
    }
}
