//! A real etcd and kube-apiserver on loopback.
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
#[path = "server/crds.rs"]
mod crds;
#[path = "server/daemon.rs"]
mod daemon;
#[path = "server/slow_watch.rs"]
mod slow_watch;

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::daemon::{Daemon, Directory};
#[allow(unused_imports)]
pub use self::{
    binaries::binary,
    client::{Client, Response},
    crds::{CRDS, collection_path},
    slow_watch::SlowWatch,
};

/// A user who may do nothing until a test binds a role to this name.
pub const LIMITED_USER: &str = "limited";

/// A control plane. It is also the administrator's [`Client`].
pub struct Server {
    client: Client,
    port: u16,
    etcd_port: u16,
    /// Where the API server reaches etcd.
    relay_port: u16,
    api_server: Mutex<Option<Daemon>>,
    etcd: Daemon,
    directory: Directory,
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
        let start = || Self::try_start(&relay);
        // Another process can take a port between our choosing and the server's binding it.
        (start().or_else(|_| start()).or_else(|_| start()))
            .unwrap_or_else(|log| panic!("the control plane did not start:\n{log}"))
    }

    fn try_start(relay: impl Fn(u16) -> u16) -> Result<Self, String> {
        let directory = Directory::new();
        let [port, etcd_port, peer_port] = free_ports();
        let certificate = write_credentials(directory.path(), port);
        let (url, peer) = (loopback("http", etcd_port), loopback("http", peer_port));
        let arguments = format!(
            "--data-dir=etcd --unsafe-no-fsync --log-level=warn --listen-client-urls={url} \
             --advertise-client-urls={url} --listen-peer-urls={peer} \
             --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        let server = Self {
            client: Client::new(loopback("https", port), &certificate, "admin-token"),
            port,
            etcd_port,
            relay_port: relay(etcd_port),
            api_server: Mutex::new(None),
            etcd: Daemon::start("etcd", &arguments, directory.path()),
            directory,
        };
        server.start_api_server().map(|()| server)
    }

    fn start_api_server(&self) -> Result<(), String> {
        let arguments = format!(
            "--etcd-servers={} --secure-port={} --bind-address=127.0.0.1 \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key \
             --service-account-key-file=sa.pub --service-account-signing-key-file=tls.key \
             --service-account-issuer=https://127.0.0.1 --token-auth-file=tokens.csv \
             --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount \
             --service-cluster-ip-range=10.0.0.0/24",
            loopback("http", self.relay_port),
            self.port
        );
        let mut daemon = Daemon::start("kube-apiserver", &arguments, self.directory.path());
        let answers = |path| self.try_send("GET", path, None).is_ok_and(|got| got.is_success());
        let deadline = Instant::now() + PATIENCE;
        while !(answers("/readyz") && answers("/api/v1/namespaces/default")) {
            if daemon.has_ended() || Instant::now() > deadline {
                return Err(self.etcd.log_tail() + &daemon.log_tail());
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        *self.api_server.lock().unwrap() = Some(daemon);
        Ok(())
    }

    /// Kills the API server and starts it again, on the same port and data. Private servers only.
    pub fn restart(&self) {
        drop(self.api_server.lock().unwrap().take());
        self.start_api_server().unwrap_or_else(|log| panic!("no restart:\n{log}"));
    }

    /// The administrator's kubeconfig. Its current context is `admin`; it also has `limited`.
    pub fn kubeconfig(&self) -> PathBuf {
        self.directory.path().join("admin.kubeconfig")
    }

    /// The kubeconfig whose current context is that of [`LIMITED_USER`].
    pub fn limited_kubeconfig(&self) -> PathBuf {
        self.directory.path().join("limited.kubeconfig")
    }

    pub fn kubectl(&self) -> Command {
        let mut command = Command::new(binary("kubectl"));
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBERC", "off");
        command.env("KUBECACHEDIR", self.directory.path().join("kubectl-cache"));
        command
    }

    pub fn helm(&self) -> Command {
        let mut command = helm();
        command.env("KUBECONFIG", self.kubeconfig());
        command.env("KUBECACHEDIR", self.directory.path().join("kubectl-cache"));
        command
    }

    /// A call to etcd's key-value API, such as `range`.
    pub fn ask_etcd(&self, call: &str, request: &Value) -> Value {
        let (mut etcd, body) =
            (TcpStream::connect(("127.0.0.1", self.etcd_port)).unwrap(), request.to_string());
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

/// Long enough for a busy machine; only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(300);

/// Polls until `ready` holds.
#[track_caller]
pub fn wait_until(what: &str, mut ready: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(5);
    while !ready() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

fn loopback(scheme: &str, port: u16) -> String {
    format!("{scheme}://127.0.0.1:{port}")
}

fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

/// Writes the keys, tokens and kubeconfigs, and returns the serving certificate.
fn write_credentials(directory: &Path, port: u16) -> String {
    let write = |name: &str, content: &str| fs::write(directory.join(name), content).unwrap();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    write("tls.crt", &identity.cert.pem());
    write("tls.key", &identity.signing_key.serialize_pem());
    write("sa.pub", &identity.signing_key.public_key_pem());
    write("tokens.csv", "admin-token,admin,1,system:masters\nlimited-token,limited,2\n");
    let users = ["admin", LIMITED_USER];
    for current in users {
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": current,
            "clusters": [{"name": "test", "cluster": {
                "server": loopback("https", port),
                "certificate-authority": directory.join("tls.crt"),
            }}],
            "users": users.map(|name| json!({"name": name, "user": {"token": format!("{name}-token")}})),
            "contexts": users.map(|name| json!({"name": name, "context": {"cluster": "test", "user": name}})),
        });
        write(&format!("{current}.kubeconfig"), &kubeconfig.to_string());
    }
    identity.cert.pem()
}
