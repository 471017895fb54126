//! Requests to the API server: blocking, and retried while the server is away.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use serde_json::Value;

use crate::report;

/// The server gives up on a request after 60 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
/// How long a server may be away or overloaded: enough for a restart or a failover.
const OUTAGE: Duration = Duration::from_secs(180);
/// A 500 is more often lasting, such as from a broken webhook.
const INTERNAL_ERROR: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Which cluster, and how gently to treat it.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster options")]
pub struct Connection {
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The most objects to write in a second
    #[arg(long, value_name = "OBJECTS", default_value = "50")]
    pub rate: NonZeroU32,
}

pub struct Client {
    kube: kube::Client,
    runtime: tokio::runtime::Runtime,
    /// The kubeconfig context; none inside a pod.
    pub context: Option<String>,
    pub url: String,
    gap: Duration,
    next_turn: Mutex<Instant>,
}

/// What the server said, once it said something that a retry would not change.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub body: Value,
    pub bytes: usize,
    retry_after: Option<Duration>,
}

impl Answer {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn message(&self) -> String {
        match self.body["message"].as_str().or(self.body.as_str()) {
            Some(message) if !message.trim().is_empty() => message.trim().to_owned(),
            _ => format!("HTTP status {}", self.status),
        }
    }

    /// The body, or the server's reason for refusing.
    pub fn accepted(self) -> Result<Value> {
        if self.is_success() { Ok(self.body) } else { Err(anyhow!(self.message())) }
    }
}

impl Client {
    /// Connects as kubectl would, and fails at once if nothing answers.
    pub fn connect(connection: &Connection) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (mut config, context) = runtime.block_on(configuration(connection))?;
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(10));
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let kube = runtime
            .block_on(async { kube::Client::try_from(config) })
            .map_err(|error| anyhow!("cannot set up a connection to {url}: {error}"))?;
        let gap = Duration::from_secs(1) / connection.rate.get();
        let client = Self { kube, runtime, context, url, gap, next_turn: Instant::now().into() };
        match client.send_once(&Method::GET, "/version", None) {
            Ok(answer) if answer.status == 401 => {
                bail!("{} does not accept your credentials; log in again", client.name())
            }
            Ok(_) => Ok(client),
            Err(error) => bail!(
                "cannot reach {}: {}; check that it is running, or name another context",
                client.name(),
                error.root_cause()
            ),
        }
    }

    /// "the cluster `prod` (https://...)".
    pub fn name(&self) -> String {
        match &self.context {
            Some(context) => format!("the cluster `{context}` ({})", self.url),
            None => format!("this pod's cluster ({})", self.url),
        }
    }

    pub fn get(&self, path: &str) -> Result<Answer> {
        self.send(Method::GET, path, None)
    }

    /// Writes are safe to repeat: each names a resourceVersion.
    pub fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Answer> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let outcome = self.send_once(&method, path, body);
            let (reason, asked) = match outcome {
                Ok(answer) if answer.status != 429 && answer.status < 500 => return Ok(answer),
                Ok(answer) if answer.status == 500 && started.elapsed() > INTERNAL_ERROR => {
                    return Ok(answer);
                }
                Ok(answer) => (answer.message(), answer.retry_after),
                Err(error) => (error.root_cause().to_string(), None),
            };
            if started.elapsed() > OUTAGE {
                bail!(
                    "gave up on {}: {reason}; run the command again once it is back",
                    self.name()
                );
            }
            if pause == FIRST_PAUSE * 16 {
                report::note(format_args!(
                    "waiting for the server: {}",
                    report::text::inert(&reason)
                ));
            }
            std::thread::sleep(asked.unwrap_or_default().min(OUTAGE).max(pause));
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn send_once(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Answer> {
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(ACCEPT, "application/json")
            .header(USER_AGENT, concat!("crdsmith/", env!("CARGO_PKG_VERSION")))
            .header(CONTENT_TYPE, "application/json")
            .body(body.map(serde_json::to_vec).transpose()?.unwrap_or_default().into())?;
        let (head, bytes) = self.runtime.block_on(async {
            let exchange = async {
                let (head, body) = self.kube.send(request).await?.into_parts();
                anyhow::Ok((head, body.collect_bytes().await?))
            };
            tokio::time::timeout(REQUEST_TIMEOUT, exchange).await?
        })?;
        let seconds =
            head.headers.get(RETRY_AFTER).and_then(|text| text.to_str().ok()?.parse().ok());
        let body = match serde_json::from_slice(&bytes) {
            Ok(body) => body,
            Err(error) if head.status.is_success() => bail!("the answer is not JSON: {error}"),
            Err(_) => String::from_utf8_lossy(&bytes).into(),
        };
        Ok(Answer {
            status: head.status.as_u16(),
            body,
            bytes: bytes.len(),
            retry_after: seconds.map(Duration::from_secs),
        })
    }

    /// Paces work on objects. The requests for one object follow each other at once, which leaves
    /// other writers the least time to come between them.
    pub fn wait_for_turn(&self) {
        let now = Instant::now();
        let turn = {
            let mut next = self.next_turn.lock().unwrap_or_else(PoisonError::into_inner);
            let turn = now.max(*next);
            *next = turn + self.gap;
            turn
        };
        std::thread::sleep(turn - now);
    }
}

/// The kubeconfig if there is one, and otherwise the pod's service account.
async fn configuration(connection: &Connection) -> Result<(Config, Option<String>)> {
    let context = connection.context.as_deref();
    let kubeconfig =
        match connection.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
            Ok(kubeconfig) => kubeconfig,
            Err(error) => {
                let absent = matches!(&error, kube::config::KubeconfigError::FindPath)
                    || matches!(&error, kube::config::KubeconfigError::ReadConfig(cause, _)
                    if cause.kind() == std::io::ErrorKind::NotFound);
                let is_named = context.is_some() || connection.kubeconfig.is_some();
                if absent && !is_named && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
                    let config =
                        Config::incluster().context("cannot use this pod's service account")?;
                    return Ok((config, None));
                }
                bail!(
                    "there is no cluster to talk to: {error}; set KUBECONFIG to a kubeconfig file"
                )
            }
        };
    let known: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    let Some(name) = context.or(kubeconfig.current_context.as_deref()).map(str::to_owned) else {
        bail!("the kubeconfig has no current context; name one of: {}", known.join(", "));
    };
    if !known.contains(&name.as_str()) {
        let hint = crate::wording::did_you_mean(&name, known.iter().copied());
        let hint = hint.unwrap_or_else(|| format!("it has: {}", known.join(", ")));
        bail!("the kubeconfig has no context `{name}`; {hint}");
    }
    let options = KubeConfigOptions { context: Some(name.clone()), ..Default::default() };
    let config = (Config::from_custom_kubeconfig(kubeconfig, &options).await)
        .map_err(|error| anyhow!("cannot use the context `{name}`: {error}"))?;
    Ok((config, Some(name)))
}

/// `text` as one piece of a URL.
pub fn escaped(text: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    let piece = |byte| if plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    text.bytes().map(piece).collect()
}
