//! A throwaway etcd and kube-apiserver on loopback, for `rehearse` and for the tests.

mod api;
mod barrier;
mod daemon;
mod proxy;

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

pub use self::api::{Answer, Api, CRDS};
pub use self::daemon::Daemon;
use self::daemon::Directory;
use self::proxy::Proxy;

/// Long enough for a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// The user who may do everything.
pub const ADMIN: &str = "admin";

#[derive(Clone, Default)]
pub struct Options {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    /// Admission plugins to switch off.
    pub without_plugins: Vec<&'static str>,
    /// Users who may do nothing until a role is bound to them.
    pub users: Vec<&'static str>,
    /// Further names in the serving certificate, for webhooks that borrow it.
    pub hosts: Vec<String>,
}

/// Stops when it is dropped, or when this process ends, however that ends.
pub struct ControlPlane {
    pub api: Api,
    options: Options,
    secret: String,
    port: u16,
    etcd_port: u16,
    /// Where the API server reaches etcd.
    relay_port: u16,
    barrier_turn: Mutex<u64>,
    api_server: Mutex<Option<Daemon>>,
    etcd: Daemon,
    proxy: Proxy,
    directory: Directory,
}

impl ControlPlane {
    pub fn start(options: &Options) -> Result<Self> {
        Self::behind(options, |etcd_port| etcd_port)
    }

    /// Reaches etcd through the port that `relay` gives for etcd's own.
    pub fn behind(options: &Options, relay: impl Fn(u16) -> u16) -> Result<Self> {
        let start = || Self::try_start(options.clone(), &relay);
        // Another process can take a port between our choosing and the server's binding it.
        start().or_else(|_| start()).or_else(|_| start()).context("the API server did not start")
    }

    fn try_start(options: Options, relay: impl Fn(u16) -> u16) -> Result<Self> {
        let (directory, proxy, secret) = (Directory::new()?, Proxy::start()?, secret()?);
        let [port, etcd_port, peer_port] = free_ports()?;
        let certificate = write_settings(directory.path(), &options, &secret)?;
        let (url, peer) = (loopback("http", etcd_port), loopback("http", peer_port));
        let flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --log-level=warn --listen-client-urls={url} \
             --advertise-client-urls={url} --listen-peer-urls={peer} \
             --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        let etcd = sealed(&options.etcd, &flags, directory.path());
        let plane = Self {
            api: Api::new(&loopback("https", port), certificate, format!("{ADMIN}-{secret}"))?,
            options,
            secret,
            port,
            etcd_port,
            relay_port: relay(etcd_port),
            barrier_turn: Mutex::new(0),
            api_server: Mutex::new(None),
            etcd: Daemon::start(&etcd, directory.path().join("etcd.log"))?,
            proxy,
            directory,
        };
        plane.restart()?;
        Ok(plane)
    }

    /// Kills the API server and starts it again, on the same port and data.
    pub fn restart(&self) -> Result<()> {
        let mut running = self.api_server.lock().unwrap_or_else(PoisonError::into_inner);
        drop(running.take());
        let flags = format!(
            "--etcd-servers={} --secure-port={} --bind-address=127.0.0.1 \
             --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key \
             --service-account-key-file=sa.pub --service-account-signing-key-file=tls.key \
             --service-account-issuer=https://127.0.0.1 --token-auth-file=tokens.csv \
             --authorization-mode=RBAC --disable-admission-plugins={} --allow-privileged \
             --audit-policy-file=audit.json --audit-log-path=audit.log \
             --service-cluster-ip-range=10.0.0.0/24",
            loopback("http", self.relay_port),
            self.port,
            [&["ServiceAccount"], self.options.without_plugins.as_slice()].concat().join(","),
        );
        let mut command = sealed(&self.options.api_server, &flags, self.directory());
        command.env("HTTPS_PROXY", loopback("http", self.proxy.port()));
        // A webhook without a `caBundle` is trusted if it borrows the server's certificate.
        command.env("SSL_CERT_FILE", self.directory().join("tls.crt"));
        let daemon = Daemon::start(&command, self.directory().join("kube-apiserver.log"))?;
        let answers = |path| self.api.get(path).is_ok_and(|answer| answer.is_success());
        wait_until("the API server is ready", || {
            for daemon in [&self.etcd, &daemon] {
                ensure!(daemon.exit_code().is_none(), "{}", daemon.log_tail());
            }
            Ok(answers("/readyz") && answers("/api/v1/namespaces/default"))
        })?;
        *running = Some(daemon);
        Ok(())
    }

    /// Holds the serving certificate and its key, as `tls.crt` and `tls.key`.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn url(&self) -> String {
        loopback("https", self.port)
    }

    pub fn etcd_port(&self) -> u16 {
        self.etcd_port
    }

    /// Of [`ADMIN`], or of one of [`Options::users`].
    pub fn token(&self, user: &str) -> String {
        format!("{user}-{}", self.secret)
    }

    /// Writes a kubeconfig with one context for each user and token. The first is the current one.
    pub fn kubeconfig(&self, users: &[(&str, String)], namespace: &str) -> Result<PathBuf> {
        let current = users.first().context("a kubeconfig needs a user")?.0;
        let context = |name| json!({"cluster": "throwaway", "user": name, "namespace": namespace});
        let contexts =
            users.iter().map(|(name, _)| json!({"name": name, "context": context(name)}));
        let tokens =
            users.iter().map(|(name, token)| json!({"name": name, "user": {"token": token}}));
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": current,
            "clusters": [{"name": "throwaway", "cluster": {
                "server": self.url(),
                "certificate-authority": self.directory().join("tls.crt"),
            }}],
            "users": Value::from_iter(tokens),
            "contexts": Value::from_iter(contexts),
        });
        let file = self.directory().join(format!("{current}.kubeconfig"));
        fs::write(&file, kubeconfig.to_string())?;
        Ok(file)
    }

    /// A token of a ServiceAccount that exists.
    pub fn service_account_token(&self, namespace: &str, name: &str) -> Result<String> {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let request = json!({"spec": {"expirationSeconds": 24 * 3600}});
        let answer = self.api.post(&path, &request)?.accepted(format!("log in as {name}"))?;
        Ok(answer["status"]["token"].as_str().unwrap_or_default().to_owned())
    }

    /// The audit events of all requests that ServiceAccounts have made.
    pub fn service_account_requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.directory().join("audit.log")).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Takes the API server's calls to `host`, such as `webhook.system.svc`, to the first of these
    /// loopback ports that is open. It reaches no other host.
    pub fn route(&self, host: &str, ports: &[u16]) {
        self.proxy.route(host, ports);
    }
}

/// Polls until `ready` holds.
pub fn wait_until(what: &str, mut ready: impl FnMut() -> Result<bool>) -> Result<()> {
    let (deadline, mut pause) = (Instant::now() + PATIENCE, Duration::from_millis(5));
    while !ready()? {
        if Instant::now() > deadline {
            bail!("timed out waiting until {what}");
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(200));
    }
    Ok(())
}

/// A command that gets none of the user's settings, such as `ETCD_*` and proxies.
fn sealed(program: &Path, flags: &str, directory: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(flags.split_whitespace()).current_dir(directory);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name != "PATH") {
        command.env_remove(name);
    }
    command
}

fn loopback(scheme: &str, port: u16) -> String {
    format!("{scheme}://127.0.0.1:{port}")
}

fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let [a, b, c] = [bind()?, bind()?, bind()?];
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}

fn secret() -> Result<String> {
    #[allow(deprecated, reason = "ring is the provider that the tool is built with")]
    let provider = rustls::crypto::ring::default_provider();
    let mut bytes = [0; 24];
    provider.secure_random.fill(&mut bytes).map_err(|_| anyhow!("cannot get random numbers"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

/// Writes the keys, the tokens and the audit policy, and gives the serving certificate as DER.
fn write_settings(directory: &Path, options: &Options, secret: &str) -> Result<Vec<u8>> {
    let write = |name: &str, content: String| fs::write(directory.join(name), content);
    let hosts = [&["127.0.0.1".to_owned()], options.hosts.as_slice()].concat();
    let identity = rcgen::generate_simple_self_signed(hosts)?;
    write("tls.crt", identity.cert.pem())?;
    write("tls.key", identity.signing_key.serialize_pem())?;
    write("sa.pub", identity.signing_key.public_key_pem())?;
    let admin = format!("{ADMIN}-{secret},{ADMIN},{ADMIN},system:masters\n");
    let others = options.users.iter().map(|user| format!("{user}-{secret},{user},{user}\n"));
    write("tokens.csv", [admin].into_iter().chain(others).collect())?;
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
    });
    write("audit.json", policy.to_string())?;
    Ok(identity.cert.der().to_vec())
}
