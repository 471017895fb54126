//! Requests to the API server: blocking, and retried while the server is away.

use std::fmt::Display;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crdsmith_core::conversion::too_deeply_nested;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::wording::inert;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Method, Request, Response};
use serde_json::Value;

use super::pace::Pace;
use crate::{Error, Progress, Result};

/// How long a server may be away or overloaded: enough for a restart or a failover.
const OUTAGE: Duration = Duration::from_secs(180);
/// A 500 is more often lasting, such as from a broken webhook.
const INTERNAL_ERROR: Duration = Duration::from_secs(15);
const APPLY_PATCH: &str = "application/apply-patch+yaml";
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Takes requests to the API server. It adds the server's address and the credentials.
pub trait Transport: Send + Sync {
    /// Gives the server's response, whatever its status. [`Error::Unreachable`] is retried.
    fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>>;
}

pub struct ClientOptions {
    /// How messages refer to the cluster, such as "the cluster `prod`".
    pub name: String,
    /// The server's address, which backups record.
    pub url: String,
    /// The most objects to write in a second.
    pub rate: NonZeroU32,
    pub on_progress: Box<dyn Fn(Progress<'_>) + Send + Sync>,
    /// Once this is set, a run ends with [`Error::Cancelled`] before its next request.
    pub cancel: Arc<AtomicBool>,
}

pub struct Client {
    transport: Box<dyn Transport>,
    pub options: ClientOptions,
    /// Nothing if the server does not say, or is older than crdsmith knows.
    pub release: Option<KubeVersion>,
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

    /// The body, or an error that says "cannot `action`" and the server's reason.
    pub fn accepted(self, action: impl Display) -> Result<Value> {
        if self.is_success() { Ok(self.body) } else { Err(self.refusal(action)) }
    }

    pub fn refusal(&self, action: impl Display) -> Error {
        Error::Server { action: action.to_string(), status: self.status, message: self.message() }
    }
}

impl Client {
    /// Asks the server for its release, and fails at once if nothing answers.
    pub fn connect(transport: impl Transport + 'static, options: ClientOptions) -> Result<Self> {
        let pace = Pace::new(options.rate);
        let mut client = Self { transport: Box::new(transport), options, release: None, pace };
        let answer = client.send_once(&Method::GET, "/version", None)?;
        if answer.status == 401 {
            let message = format!("{} does not accept your credentials", client.name());
            return Err(Error::Credentials(message + "; log in again"));
        }
        client.release = answer.body["gitVersion"].as_str().and_then(|text| text.parse().ok());
        Ok(client)
    }

    pub fn name(&self) -> &str {
        &self.options.name
    }

    pub fn report(&self, progress: Progress<'_>) {
        (self.options.on_progress)(progress);
    }

    pub fn get(&self, url: &str) -> Result<Answer> {
        self.send(Method::GET, url, None)
    }

    /// Writes are safe to repeat: each names a resourceVersion.
    pub fn send(&self, method: Method, url: &str, body: Option<&Value>) -> Result<Answer> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            let (reason, asked) = match self.send_once(&method, url, body) {
                Ok(answer) if answer.status != 429 && answer.status < 500 => return Ok(answer),
                Ok(answer) if answer.status == 500 && started.elapsed() > INTERNAL_ERROR => {
                    return Ok(answer);
                }
                Ok(answer) => (answer.message(), answer.retry_after),
                Err(Error::Unreachable(cause)) => (cause, None),
                Err(error) => return Err(error),
            };
            if started.elapsed() > OUTAGE {
                return Err(Error::Timeout(format!("gave up on {}: {reason}", self.name())));
            }
            if pause == FIRST_PAUSE * 16 {
                self.report(Progress::Note(format!("waiting for the server: {}", inert(&reason))));
            }
            self.sleep(asked.unwrap_or_default().min(OUTAGE).max(pause))?;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn send_once(&self, method: &Method, url: &str, body: Option<&Value>) -> Result<Answer> {
        self.ensure_not_cancelled()?;
        // The only patch that is sent is a server-side apply.
        let format = if method == Method::PATCH { APPLY_PATCH } else { "application/json" };
        let request = (Request::builder().method(method).uri(url))
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, format)
            .header(USER_AGENT, concat!("crdsmith/", env!("CARGO_PKG_VERSION")))
            .body(body.map(Value::to_string).unwrap_or_default().into_bytes())
            .map_err(|error| Error::Invalid(format!("cannot request {url}: {error}")))?;
        let (head, bytes) = self.transport.send(request)?.into_parts();
        let seconds =
            head.headers.get(RETRY_AFTER).and_then(|text| text.to_str().ok()?.parse().ok());
        let body = match serde_json::from_slice(&bytes) {
            Ok(body) => body,
            Err(error) if head.status.is_success() => {
                let not_json = Error::Unreachable(format!("the answer is not JSON: {error}"));
                return Err(too_deeply_nested(&bytes).map_or(not_json, Error::Invalid));
            }
            Err(_) => String::from_utf8_lossy(&bytes).into(),
        };
        let retry_after = seconds.map(Duration::from_secs);
        Ok(Answer { status: head.status.as_u16(), body, bytes: bytes.len(), retry_after })
    }

    /// Paces work on objects. The requests for one object follow each other at once, which leaves
    /// other writers the least time to come between them.
    pub fn wait_for_turn(&self) -> Result<()> {
        self.sleep(self.pace.wait_at(Instant::now()))
    }

    /// Wakes up now and then, to see whether the run is cancelled.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let end = Instant::now() + duration;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.ensure_not_cancelled()?;
            std::thread::sleep(left.min(FIRST_PAUSE));
        }
        Ok(())
    }

    fn ensure_not_cancelled(&self) -> Result<()> {
        if self.options.cancel.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
