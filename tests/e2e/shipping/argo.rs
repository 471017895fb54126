//! A real Argo CD: its controller, its repository server and Redis, with repositories on disk.

use std::fs::File;
use std::process::{Child, Command};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::tools::installed;
use crate::server::{Server, wait_until};
use crate::support::{Run, Scratch};

const ARGO: &str = "/apis/argoproj.io/v1alpha1/namespaces/argocd";

pub struct Argo {
    programs: Vec<Child>,
    scratch: Scratch,
}

impl Argo {
    pub fn start(server: &Server) -> Self {
        let routes = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(routes.lines().count() <= 1, "Argo needs a network of its own; run `make gitops`");
        configure(server);
        let mut argo = Self { programs: Vec::new(), scratch: Scratch::new() };
        let redis = "--redis 127.0.0.1:6379";
        argo.spawn(server, "redis-server", "--bind 127.0.0.1 --port 6379");
        argo.spawn(server, "argocd-repo-server", &format!("{redis} --address 127.0.0.1"));
        let controller = format!("{redis} --namespace argocd --repo-server 127.0.0.1:8081");
        argo.spawn(server, "argocd-application-controller", &controller);
        argo
    }

    fn spawn(&mut self, server: &Server, name: &str, arguments: &str) {
        // The one binary is each of Argo's programs.
        let program = if name.starts_with("argocd") { "argocd" } else { name };
        let mut command = Command::new(installed(&format!("argo/bin/{program}")));
        command.args(arguments.split(' ')).current_dir(self.scratch.root()).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("KUBECONFIG", server.kubeconfig());
        command.env("ARGOCD_BINARY_NAME", name).env("ARGOCD_GPG_ENABLED", "false");
        self.scratch.write("home/.keep", "");
        for place in [
            "HOME",
            "TMPDIR",
            "ARGOCD_PLUGINSOCKFILEPATH",
            "ARGOCD_TLS_DATA_PATH",
            "ARGOCD_SSH_DATA_PATH",
        ] {
            command.env(place, self.scratch.path("home"));
        }
        let log = File::create(self.scratch.path(format!("{name}.log"))).unwrap();
        self.programs.push(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    }

    /// Commits the manifests, and syncs the application `name` to that commit.
    pub fn sync(&self, server: &Server, name: &str, manifests: &str) -> Result<(), String> {
        self.scratch.write(format!("{name}/all.yaml"), manifests);
        let git = |arguments: &str| {
            let mut git = Command::new("git");
            git.args(
                "-c user.name=test -c user.email=test@example.com -c commit.gpgSign=false"
                    .split(' '),
            );
            Run::of(git.args(arguments.split(' ')).current_dir(self.scratch.path(name)))
                .exits(0)
                .stdout
        };
        let previous = format!("commit --allow-empty --message={}", fastrand::u64(..));
        ["init --initial-branch=main", "add .", &previous].into_iter().for_each(|it| drop(git(it)));
        let revision = git("rev-parse HEAD").trim().to_owned();
        let repository = format!("file://{}", self.scratch.path(name).display());
        let path = format!("{ARGO}/applications/{name}");
        let application = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name},
            "spec": {
                "project": "default", "destination": {"name": "tests", "namespace": "default"},
                "source": {"repoURL": repository, "path": ".", "targetRevision": revision},
            },
            "operation": {"sync": {"revision": revision}},
        });
        server.apply(&path, "tests", &application).ok();
        let mut state = Value::Null;
        wait_until("Argo has synced", || {
            let mut now = server.get(&path).ok();
            state = now["status"]["operationState"].take();
            now["operation"].is_null()
                && state["operation"]["sync"]["revision"] == revision
                && state["finishedAt"].is_string()
        });
        if state["phase"] == "Succeeded" { Ok(()) } else { Err(state.to_string()) }
    }
}

impl Drop for Argo {
    fn drop(&mut self) {
        for program in &mut self.programs {
            let _ = program.kill().and_then(|()| program.wait());
        }
    }
}

/// Argo's own kinds and settings, and the server as the cluster `tests`.
fn configure(server: &Server) {
    server.create_namespace("argocd");
    for kind in ["Application", "ApplicationSet", "AppProject"] {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        server.install_crd(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.argoproj.io")},
            "spec": {
                "group": "argoproj.io", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
            },
        }));
    }
    let create = |kind: &str, name: &str, label: (&str, &str), data: &[(&str, &str)]| {
        let encode =
            |text: &str| if kind == "Secret" { BASE64_STANDARD.encode(text) } else { text.into() };
        let data: Value = data.iter().map(|(key, text)| (*key, encode(text))).collect();
        let metadata = json!({"name": name, "labels": {label.0: label.1}});
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data});
        server.post(&format!("/api/v1/namespaces/argocd/{}s", kind.to_lowercase()), &object).ok();
    };
    let part = ("app.kubernetes.io/part-of", "argocd");
    create("ConfigMap", "argocd-cm", part, &[("cluster.inClusterEnabled", "false")]);
    create("Secret", "argocd-secret", part, &[("server.secretkey", "tests")]);
    let kubeconfig: Value =
        serde_yaml::from_slice(&std::fs::read(server.kubeconfig()).unwrap()).unwrap();
    let token = &kubeconfig["users"][0]["user"]["token"];
    let access = json!({"bearerToken": token, "tlsClientConfig": {"insecure": true}}).to_string();
    let cluster = [("name", "tests"), ("server", server.url()), ("config", &access)];
    create("Secret", "tests", ("argocd.argoproj.io/secret-type", "cluster"), &cluster);
    let project = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "default"},
        "spec": {
            "sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        },
    });
    server.post(&format!("{ARGO}/appprojects"), &project).ok();
}
