//! Requests to the API server: blocking, and retried while the server is away.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use serde_json::Value;

use super::connection::{Connection, configuration};
use super::pace::Pace;
use crate::report;

/// The server gives up on a request after 60 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
/// How long a server may be away or overloaded: enough for a restart or a failover.
const OUTAGE: Duration = Duration::from_secs(180);
/// A 500 is more often lasting, such as from a broken webhook.
const INTERNAL_ERROR: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub struct Client {
    kube: kube::Client,
    runtime: tokio::runtime::Runtime,
    /// The kubeconfig context; none inside a pod.
    pub context: Option<String>,
    pub url: String,
    pace: Pace,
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
        let client = Self { kube, runtime, context, url, pace: Pace::new(connection.rate) };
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
                    crdsmith_core::wording::inert(&reason)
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
        std::thread::sleep(self.pace.wait_at(Instant::now()));
    }
}

/// `text` as one piece of a URL.
pub fn escaped(text: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    let piece = |byte| if plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    text.bytes().map(piece).collect()
}
