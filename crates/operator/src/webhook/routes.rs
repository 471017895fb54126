//! What the server answers.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use crdsmith_core::conversion::{self, Answer, Converter};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::body::ReadError;
use super::metrics::Outcome;
use super::{Event, REQUEST_TIMEOUT, State, lock};

/// How long a health check waits for its turn to convert.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);

type Reply = Response<Full<Bytes>>;

impl State {
    pub async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
        hang_up: Arc<Notify>,
    ) -> Reply {
        match (request.method(), request.uri().path()) {
            (&Method::GET | &Method::HEAD, "/healthz" | "/readyz") => self.health().await,
            (&Method::GET | &Method::HEAD, "/livez") => text(StatusCode::OK, "ok"),
            (&Method::GET, "/metrics") => {
                let metrics = self.metrics.text(self.budget.bytes_in_use());
                reply(StatusCode::OK, "text/plain; version=0.0.4", metrics.into())
            }
            // A CRD may name any path.
            (&Method::POST, _) => {
                let started = Instant::now();
                let review = self.clone().review(request.into_body(), hang_up);
                let (outcome, reply) =
                    timeout(REQUEST_TIMEOUT, review).await.unwrap_or_else(|_| timed_out());
                self.metrics.count_request(outcome, started.elapsed());
                reply
            }
            _ => {
                text(StatusCode::NOT_FOUND, "POST a ConversionReview, or GET /healthz or /metrics")
            }
        }
    }

    /// Healthy means that a thread which answers reviews has just converted each kind.
    async fn health(&self) -> Reply {
        let converter = match lock(&self.converter).clone() {
            Ok(converter) => converter,
            Err(error) => return text(StatusCode::SERVICE_UNAVAILABLE, error),
        };
        match timeout(HEALTH_TIMEOUT, self.workers.run(0, move || converter.probe())).await {
            Ok(Some(Ok(()))) => text(StatusCode::OK, "ok"),
            Ok(Some(Err(error))) => text(StatusCode::SERVICE_UNAVAILABLE, error),
            _ => text(StatusCode::SERVICE_UNAVAILABLE, "a trial conversion did not finish"),
        }
    }

    async fn review(self: Arc<Self>, body: Incoming, hang_up: Arc<Notify>) -> (Outcome, Reply) {
        let (request, charge) = match self.budget.read(body).await {
            Ok(read) => read,
            Err(error) => return self.unread(error),
        };
        let converter = match lock(&self.converter).clone() {
            Ok(converter) => converter,
            Err(error) => return (Outcome::Failed, text(StatusCode::SERVICE_UNAVAILABLE, error)),
        };
        let (size, state) = (request.len(), self.clone());
        // The charge goes with the job, which holds the request even if the client leaves.
        let work = move || (state.convert(&converter, &request), charge);
        match self.workers.run(size, work).await {
            Some((Ok(Answer { json, failure }), charge)) => {
                let outcome = if failure.is_some() { Outcome::Failed } else { Outcome::Converted };
                failure.into_iter().for_each(|error| self.log.tell(Event::ReviewFailed(error)));
                (outcome, reply(StatusCode::OK, "application/json", charge.hold(json, hang_up)))
            }
            Some((Err(error), _)) => {
                self.log.tell(Event::ReviewFailed(error.clone()));
                (Outcome::BadRequest, text(StatusCode::BAD_REQUEST, error))
            }
            None => {
                (Outcome::Failed, text(StatusCode::INTERNAL_SERVER_ERROR, "a fault in crdsmith"))
            }
        }
    }

    fn convert(&self, converter: &Converter, request: &[u8]) -> Result<Answer, conversion::Error> {
        converter.review_json(request, |object, fault| {
            self.metrics.count_fault(fault.kind);
            self.log.tell_fault(object, fault);
        })
    }

    fn unread(&self, error: ReadError) -> (Outcome, Reply) {
        match error {
            ReadError::TooLarge => {
                let event = Event::RequestTooLarge { limit: self.budget.max_request_bytes };
                let reply = text(StatusCode::PAYLOAD_TOO_LARGE, &event);
                self.log.tell(event);
                (Outcome::BadRequest, reply)
            }
            ReadError::Stalled => timed_out(),
            ReadError::Broken(error) => (Outcome::BadRequest, text(StatusCode::BAD_REQUEST, error)),
        }
    }
}

fn timed_out() -> (Outcome, Reply) {
    (Outcome::TimedOut, text(StatusCode::REQUEST_TIMEOUT, "the request took too long"))
}

fn text(status: StatusCode, message: impl Display) -> Reply {
    reply(status, "text/plain; charset=utf-8", format!("{message}\n").into())
}

fn reply(status: StatusCode, content_type: &'static str, body: Bytes) -> Reply {
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
