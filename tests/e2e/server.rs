//! The control plane of `rehearse`, with a client and the programs that tests need.
//!
//! ```ignore
//! let server = Server::shared(); // tests that share it each use an API group of their own
//! server.install_crd(&crd);
//! let widgets = collection_path(&crd, "v1", "default");
//! let created = server.post(&widgets, &widget).ok();
//! let refused = server.post(&format!("{widgets}?dryRun=All&fieldValidation=Strict"), &typo);
//! assert_eq!(refused.status, 400, "{}", refused.message());
//! server.apply(&format!("{widgets}/a"), "gitops", &widget).ok();
//! Run::of(server.kubectl().args(["get", "widgets"])).exits(0);
//! Run::of(scratch.command().env("KUBECONFIG", server.kubeconfig()).arg("diff")).exits(0);
//! Run::of(helm().args(["template", "chart"])).exits(0); // starts no server
//! ```
#![allow(dead_code)]

#[path = "server/binaries.rs"]
mod binaries;
#[path = "server/client.rs"]
mod client;
#[path = "server/crd_server.rs"]
mod crd_server;
#[path = "server/crds.rs"]
mod crds;
#[path = "server/slow_watch.rs"]
mod slow_watch;

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crdsmith::control_plane::{self, ADMIN, ControlPlane, Daemon, Options, PATIENCE};
use serde_json::{Value, json};

#[allow(unused_imports)]
pub use self::{
    binaries::{binary, crdsmith_with_programs},
    client::{Client, Response},
    crds::{CRDS, collection_path},
    slow_watch::SlowWatch,
};

/// A user who may do nothing until a test binds a role to this name.
pub const LIMITED_USER: &str = "limited";

/// A control plane. It is also the administrator's [`Client`].
pub struct Server {
    client: Client,
    crd_server: Option<Daemon>,
    pub plane: ControlPlane,
}

impl Server {
    /// The one server of this process, which stops when the process ends, however it ends.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Server> = OnceLock::new();
        SHARED.get_or_init(Self::start)
    }

    /// A private server, which stops when it is dropped.
    pub fn start() -> Self {
        Self::behind(|etcd_port| etcd_port)
    }

    /// A private server that reaches etcd through the port that `relay` gives for etcd's own.
    pub fn behind(relay: impl Fn(u16) -> u16) -> Self {
        let (etcd, api_server) = (binary("etcd"), binary("kube-apiserver"));
        let options = Options { etcd, api_server, users: vec![LIMITED_USER], ..Options::default() };
        let mut plane = ControlPlane::behind(&options, relay).unwrap();
        let [admin, limited] = [ADMIN, LIMITED_USER].map(|user| (user, plane.token(user)));
        plane.kubeconfig(&[admin.clone(), limited.clone()], "default").unwrap();
        plane.kubeconfig(&[limited, admin], "default").unwrap();
        let certificate = fs::read_to_string(plane.directory().join("tls.crt")).unwrap();
        let (url, crd_server) = crd_server::start(&mut plane).unzip();
        let url = url.unwrap_or_else(|| plane.url());
        Self { client: Client::new(url, &certificate, &plane.token(ADMIN)), crd_server, plane }
    }

    /// Kills the API server and starts it again, on the same port and data. Private servers only.
    pub fn restart(&self) {
        self.plane.restart().unwrap();
    }

    /// Takes the API server's calls to a Service to the first of these loopback ports that is open.
    pub fn route_service(&self, namespace: &str, name: &str, ports: &[u16]) {
        self.plane.route(&format!("{name}.{namespace}.svc"), ports);
    }

    /// A kubeconfig with the rights and the namespace of a ServiceAccount that exists.
    pub fn service_account_kubeconfig(&self, namespace: &str, name: &str) -> PathBuf {
        let token = self.plane.service_account_token(namespace, name).unwrap();
        self.plane.kubeconfig(&[(&format!("{name}.{namespace}"), token)], namespace).unwrap()
    }

    /// The administrator's kubeconfig. Its current context is `admin`; it also has `limited`.
    pub fn kubeconfig(&self) -> PathBuf {
        self.plane.directory().join("admin.kubeconfig")
    }

    /// The kubeconfig whose current context is that of [`LIMITED_USER`].
    pub fn limited_kubeconfig(&self) -> PathBuf {
        self.plane.directory().join("limited.kubeconfig")
    }

    pub fn kubectl(&self) -> Command {
        let mut command = Command::new(binary("kubectl"));
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBERC", "off");
        command.env("KUBECACHEDIR", self.plane.directory().join("kubectl-cache"));
        command
    }

    pub fn helm(&self) -> Command {
        let mut command = helm();
        command.env("KUBECONFIG", self.kubeconfig());
        command.env("KUBECACHEDIR", self.plane.directory().join("kubectl-cache"));
        command
    }

    /// A call to etcd's key-value API, such as `range`.
    pub fn ask_etcd(&self, call: &str, request: &Value) -> Value {
        let (mut etcd, body) = (
            TcpStream::connect(("127.0.0.1", self.plane.etcd_port())).unwrap(),
            request.to_string(),
        );
        let head = format!(
            "POST /v3/kv/{call} HTTP/1.0\r\nHost: 127.0.0.1\r\nContent-Length: {}",
            body.len()
        );
        etcd.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut answer = String::new();
        etcd.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        assert!(head.contains(" 200 "), "{answer}");
        serde_json::from_str(body).unwrap()
    }

    /// Creates the namespace unless it exists.
    pub fn create_namespace(&self, name: &str) {
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        self.apply(&format!("/api/v1/namespaces/{name}"), "tests", &namespace).ok();
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// Helm, with no cluster and none of the machine's settings.
pub fn helm() -> Command {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("helm");
    let mut command = Command::new(binary("helm"));
    for name in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
        command.env(name, &home);
    }
    command.env("KUBECONFIG", home.join("no-kubeconfig")).env_remove("KUBERNETES_SERVICE_HOST");
    command
}

/// Polls until `ready` holds.
#[track_caller]
pub fn wait_until(what: &str, mut ready: impl FnMut() -> bool) {
    control_plane::wait_until(what, || Ok(ready())).unwrap();
}
