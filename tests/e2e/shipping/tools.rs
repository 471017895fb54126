//! The programs through which an operator and its users' manifests reach a cluster.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::argo::Argo;
use crate::cluster::fleet::Fleets;
use crate::server::binary;
use crate::support::Run;

pub enum Tool {
    Kubectl,
    KubectlServerSide,
    /// `helm` or `helm3`.
    Helm(&'static str),
    Flux,
    Argo(Argo),
}

/// A program that `make gitops` installs.
pub fn installed(program: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gitops").join(program);
    assert!(path.is_file(), "{} is missing; run `make gitops`", path.display());
    path
}

impl Tool {
    /// Delivers the next state of the release or application `name`. The error is what a user sees.
    pub fn deliver(
        &self,
        fleets: &Fleets<'_>,
        name: &str,
        objects: &[Value],
    ) -> Result<(), String> {
        // With `{{` nowhere in it, JSON is a template too.
        let text: String = objects.iter().map(|object| format!("---\n{object:#}\n")).collect();
        let name = &format!("{}-{name}", fleets.group.split('.').next().unwrap());
        let kubectl = |flags: &[&str]| {
            Run::with_stdin(
                fleets.server.kubectl().args(["apply", "-f-"]).args(flags),
                text.as_bytes(),
            )
        };
        let run = match self {
            Self::Kubectl => kubectl(&[]),
            Self::KubectlServerSide => kubectl(&["--server-side"]),
            Self::Helm(program) => {
                let chart = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
                fleets.scratch.write(format!("{name}/Chart.yaml"), chart);
                fleets.scratch.write(format!("{name}/templates/all.yaml"), &text);
                Run::of(helm(fleets, program).args(["upgrade", "--install", name, name]))
            }
            Self::Flux => {
                let mut flux = Command::new(installed("flux/fluxapply"));
                Run::with_stdin(flux.env("KUBECONFIG", fleets.server.kubeconfig()), text.as_bytes())
            }
            Self::Argo(argo) => return argo.sync(fleets.server, name, &text),
        };
        if run.code == Some(0) { Ok(()) } else { Err(run.to_string()) }
    }

    /// Goes back to the operator's release before this one, whose CRD is `earlier`.
    pub fn roll_back(&self, fleets: &Fleets<'_>, earlier: &Value) {
        match self {
            Self::Helm(program) => {
                let name = format!("{}-operator", fleets.group.split('.').next().unwrap());
                Run::of(helm(fleets, program).args(["rollback", &name])).exits(0);
            }
            _ => self.deliver(fleets, "operator", std::slice::from_ref(earlier)).unwrap(),
        }
        fleets.server.wait_for_crd_changes();
    }

    /// Installs or upgrades the operator.
    pub fn upgrade(&self, fleets: &Fleets<'_>, crd: &Value) {
        self.deliver(fleets, "operator", std::slice::from_ref(crd)).unwrap();
        fleets.server.wait_for_crd_changes();
        let served = || fleets.server.get(&format!("/apis/{}/v1", fleets.group)).is_success();
        crate::server::wait_until("the kind is served", served);
    }
}

fn helm(fleets: &Fleets<'_>, program: &str) -> Command {
    let mut command = Command::new(binary(program));
    for (name, value) in fleets.server.helm().get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.current_dir(fleets.scratch.root());
    command
}
