//! What the webhook answers.

use std::sync::Arc;
use std::time::Duration;

use crdsmith_core::conversion::{Converter, too_deeply_nested, unreadable_annotation};
use crdsmith_core::wording::inert;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::report;

/// The API server waits no longer than this for an answer.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// With the size limit, this bounds memory.
const REQUESTS_AT_ONCE: usize = 32;

type Reply = Response<Full<Bytes>>;

pub struct Routes {
    converter: Converter,
    max_request_bytes: usize,
    room: Semaphore,
}

impl Routes {
    pub fn new(converter: Converter, max_request_bytes: usize) -> Arc<Self> {
        Arc::new(Self { converter, max_request_bytes, room: Semaphore::new(REQUESTS_AT_ONCE) })
    }

    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        match (request.method(), request.uri().path()) {
            (&Method::GET | &Method::HEAD, "/healthz" | "/readyz" | "/livez") => {
                text(StatusCode::OK, "ok")
            }
            // A CRD may name any path.
            (&Method::POST, _) => (tokio::time::timeout(REQUEST_TIMEOUT, self.convert(request))
                .await)
                .unwrap_or_else(|_| text(StatusCode::REQUEST_TIMEOUT, "the request took too long")),
            _ => text(StatusCode::NOT_FOUND, "POST a ConversionReview, or GET /healthz"),
        }
    }

    async fn convert(self: Arc<Self>, request: Request<Incoming>) -> Reply {
        let limit = self.max_request_bytes;
        let too_large = || {
            let message = format!("the request is over {limit} bytes; raise --max-request-bytes");
            report::note(&message);
            text(StatusCode::PAYLOAD_TOO_LARGE, &message)
        };
        if request.body().size_hint().lower() > limit as u64 {
            return too_large();
        }
        let _turn = self.room.acquire().await;
        let body = match Limited::new(request.into_body(), limit).collect().await {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() => return too_large(),
            Err(error) => return text(StatusCode::BAD_REQUEST, &error.to_string()),
        };
        // A long list must not hold up the health check.
        let routes = self.clone();
        (tokio::task::spawn_blocking(move || routes.review(&body)).await)
            .unwrap_or_else(|_| text(StatusCode::INTERNAL_SERVER_ERROR, "a fault in crdsmith"))
    }

    fn review(&self, body: &[u8]) -> Reply {
        let review: Value = match serde_json::from_slice(body) {
            Ok(review) => review,
            Err(error) => {
                let message = too_deeply_nested(body)
                    .unwrap_or_else(|| format!("the request is not JSON: {error}"));
                report::note(inert(&message));
                return text(StatusCode::BAD_REQUEST, &message);
            }
        };
        let mut objects = review["request"]["objects"].as_array().into_iter().flatten();
        if let Some(warning) = objects.find_map(unreadable_annotation) {
            report::note(inert(&warning));
        }
        match self.converter.review(review) {
            Ok(review) => {
                if let Some(message) = review["response"]["result"]["message"].as_str() {
                    report::note(inert(message));
                }
                reply(StatusCode::OK, "application/json", review.to_string())
            }
            Err(error) => text(StatusCode::BAD_REQUEST, &error.to_string()),
        }
    }
}

fn text(status: StatusCode, message: &str) -> Reply {
    reply(status, "text/plain; charset=utf-8", format!("{message}\n"))
}

fn reply(status: StatusCode, content_type: &'static str, body: String) -> Reply {
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, header::HeaderValue::from_static(content_type));
    response
}
