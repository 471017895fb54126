//! Requests to the API server: blocking, and retried while the server is away.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use crdsmith_core::conversion::too_deeply_nested;
use crdsmith_core::kube_version::KubeVersion;
use http::HeaderValue;
use http::header::{ACCEPT, RETRY_AFTER, USER_AGENT};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::version::Info;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::connection::{Connection, configuration};
use super::exec_plugin;
use super::pace::Pace;
use crate::report;

/// The server gives up on a request after 60 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
/// How long a server may be away or overloaded: enough for a restart or a failover.
const OUTAGE: Duration = Duration::from_secs(180);
/// A 500 is more often lasting, such as from a broken webhook.
const INTERNAL_ERROR: Duration = Duration::from_secs(15);
/// Credentials must outlast the way to the server.
const EXPIRY_MARGIN: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub type Request = http::Request<Vec<u8>>;

pub struct Client {
    config: kube::Config,
    session: Mutex<Session>,
    runtime: tokio::runtime::Runtime,
    /// The kubeconfig context; none inside a pod.
    pub context: Option<String>,
    pub url: String,
    /// Nothing if the server does not say, or is older than crdsmith knows.
    pub release: Option<KubeVersion>,
    pace: Pace,
}

/// A client, for as long as its credentials last.
struct Session {
    kube: kube::Client,
    expires: Option<Timestamp>,
}

impl Session {
    fn start(config: &kube::Config, runtime: &tokio::runtime::Runtime) -> Result<Self> {
        let mut config = config.clone();
        let expires = exec_plugin::log_in(&mut config.auth_info)?;
        let (_inside, url) = (runtime.enter(), config.cluster_url.clone());
        let kube = kube::Client::try_from(config)
            .map_err(|error| anyhow!("cannot set up a connection to {url}: {error}"))?;
        Ok(Self { kube, expires })
    }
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

    pub fn parsed<T: DeserializeOwned>(self) -> Result<T> {
        Ok(serde_json::from_value(self.accepted()?)?)
    }
}

impl Client {
    /// Connects as kubectl would, and fails at once if nothing answers.
    pub fn connect(connection: &Connection) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (mut config, context) = configuration(connection)?;
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(10));
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let (session, pace) = (Session::start(&config, &runtime)?, Pace::new(connection.rate));
        let mut client =
            Self { config, session: session.into(), runtime, context, url, release: None, pace };
        let answer = client.send_once(http::Request::get("/version").body(Vec::new())?)?;
        let answer = answer.map_err(|cause| {
            let next = match client.config.proxy_url.as_ref().and_then(http::Uri::host) {
                Some(proxy) => format!("check the proxy {proxy}, and that the cluster is running"),
                None => "check that it is running, or name another context".to_owned(),
            };
            anyhow!("cannot reach {}: {cause}; {next}", client.name())
        })?;
        if answer.status == 401 {
            bail!("{} does not accept your credentials; log in again", client.name());
        }
        client.release = answer.parsed().ok().and_then(|info: Info| info.git_version.parse().ok());
        Ok(client)
    }

    /// "the cluster `prod` (https://...)".
    pub fn name(&self) -> String {
        match &self.context {
            Some(context) => format!("the cluster `{context}` ({})", self.url),
            None => format!("this pod's cluster ({})", self.url),
        }
    }

    /// Writes are safe to repeat: each names a resourceVersion.
    pub fn send(&self, request: Request) -> Result<Answer> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let (reason, asked) = match self.send_once(request.clone())? {
                Ok(answer) if answer.status != 429 && answer.status < 500 => return Ok(answer),
                Ok(answer) if answer.status == 500 && started.elapsed() > INTERNAL_ERROR => {
                    return Ok(answer);
                }
                Ok(answer) => (answer.message(), answer.retry_after),
                Err(cause) => (cause, None),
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

    /// The inner error is one that may pass.
    fn send_once(&self, mut request: Request) -> Result<Result<Answer, String>> {
        let agent = concat!("crdsmith/", env!("CARGO_PKG_VERSION"));
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json"));
        request.headers_mut().insert(USER_AGENT, HeaderValue::from_static(agent));
        let kube = self.logged_in()?;
        let exchanged = self.runtime.block_on(async {
            let exchange = async {
                let (head, body) = kube.send(request.map(Into::into)).await?.into_parts();
                anyhow::Ok((head, body.collect_bytes().await?))
            };
            tokio::time::timeout(REQUEST_TIMEOUT, exchange).await?
        });
        let (head, bytes) = match exchanged {
            Ok(parts) => parts,
            Err(error) => return Ok(Err(error.root_cause().to_string())),
        };
        let seconds =
            head.headers.get(RETRY_AFTER).and_then(|text| text.to_str().ok()?.parse().ok());
        let body = match serde_json::from_slice(&bytes) {
            Ok(body) => body,
            Err(error) if head.status.is_success() => match too_deeply_nested(&bytes) {
                Some(message) => bail!("{message}"),
                None => return Ok(Err(format!("the answer is not JSON: {error}"))),
            },
            Err(_) => String::from_utf8_lossy(&bytes).into(),
        };
        Ok(Ok(Answer {
            status: head.status.as_u16(),
            body,
            bytes: bytes.len(),
            retry_after: seconds.map(Duration::from_secs),
        }))
    }

    fn logged_in(&self) -> Result<kube::Client> {
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        if session.expires.is_some_and(|time| time <= Timestamp::now() + EXPIRY_MARGIN) {
            *session = Session::start(&self.config, &self.runtime)
                .context("your credentials have expired")?;
        }
        Ok(session.kube.clone())
    }

    /// Paces work on objects. The requests for one object follow each other at once, which leaves
    /// other writers the least time to come between them.
    pub fn wait_for_turn(&self) {
        std::thread::sleep(self.pace.wait_at(Instant::now()));
    }
}
