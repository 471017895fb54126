//! A layer around a kube client, which shows its caller the new shape and leaves the cluster its own.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_LENGTH, USER_AGENT};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body::{Body, Frame};
use serde_json::Value;

use super::Reader;
use super::requests::Write;
use crate::conversion::Error;

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type BoxFuture<T> = Pin<Box<dyn Future<Output = Result<T, BoxError>> + Send>>;
type Transport<B> = dyn Fn(Request<Vec<u8>>) -> BoxFuture<Response<B>> + Send + Sync;

/// A patch that names no `resourceVersion` must not fail because the object changed meanwhile.
const ATTEMPTS: usize = 8;

/// Gives a `kube::Client` through which objects of the old shape read as the new one.
///
/// It takes your client, and the generated CRDs as text. These name their open migrations, so the
/// next move needs no change here. `Api<Task>`, watchers and `reconcile` stay as they are, and
/// what they write goes back in the shape that the object has.
///
/// ```ignore
/// let client = crdsmith_core::migrating_client!(client, [include_str!("../generated/tasks.yaml")])?;
/// let tasks: Api<Task> = Api::all(client);
/// ```
///
/// An object with a value that a step cannot take is held back from lists and watches, and
/// reported on stderr. A third argument, such as `|error| tracing::warn!("{error}")`, reports it
/// elsewhere. The macro uses your own `kube` dependency, whichever release that is.
#[macro_export]
macro_rules! migrating_client {
    ($client:expr, $crds:expr $(,)?) => {
        $crate::migrating_client!($client, $crds, |error| ::std::eprintln!("{error}"))
    };
    ($client:expr, $crds:expr, $report:expr $(,)?) => {{
        let inner: kube::Client = $client;
        $crate::conversion::Reader::new($crds).map(|reader| {
            let namespace = inner.default_namespace().to_owned();
            let layer = $crate::conversion::reader::Layer::new(reader, $report, move |request| {
                let inner = inner.clone();
                async move { inner.send(request.map(::std::convert::Into::into)).await }
            });
            kube::Client::new(layer, namespace)
        })
    }};
}

/// The service behind [`migrating_client!`]. `B` is the body of the inner client's responses.
pub struct Layer<B> {
    view: Arc<View>,
    send: Arc<Transport<B>>,
}

struct View {
    reader: Reader,
    report: Box<dyn Fn(Error) + Send + Sync>,
}

impl<B> Layer<B> {
    pub fn new<F, E>(
        reader: Reader,
        report: impl Fn(Error) + Send + Sync + 'static,
        send: impl Fn(Request<Vec<u8>>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Response<B>, E>> + Send + 'static,
        E: Into<BoxError>,
    {
        let send = move |request| -> BoxFuture<Response<B>> {
            let answer = send(request);
            Box::pin(async move { answer.await.map_err(Into::into) })
        };
        Self { view: Arc::new(View { reader, report: Box::new(report) }), send: Arc::new(send) }
    }
}

impl<B> tower_service::Service<Request<B>> for Layer<B>
where
    B: Body<Data = Bytes, Error: Into<BoxError> + Send> + Send + 'static,
{
    type Response = Response<Answer<B>>;
    type Error = BoxError;
    type Future = BoxFuture<Self::Response>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (view, send) = (self.view.clone(), self.send.clone());
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, collect(body).await?);
            // crdsmith's own operator library has to see objects as they are stored.
            let agent = request.headers().get(USER_AGENT).map(HeaderValue::as_bytes);
            if agent.is_some_and(|agent| agent.starts_with(b"crdsmith/"))
                || !view.reader.is_for(request.uri().path())
            {
                return Ok(send(request).await?.map(Answer::untouched));
            }
            let mut query = request.uri().query().unwrap_or_default().split('&');
            let is_watch = query.any(|pair| matches!(pair, "watch=true" | "watch=1"));
            let is_read = request.method() == Method::GET;
            let response = send_in_stored_shape(&view.reader, &*send, request).await?;
            if !response.status().is_success() {
                return Ok(response.map(Answer::untouched));
            }
            let (mut head, body) = response.into_parts();
            head.headers.remove(CONTENT_LENGTH);
            let answer = match is_watch {
                true => Answer { events: Some(view), ..Answer::untouched(body) },
                false => {
                    let pending = view.whole(collect(body).await?, is_read)?;
                    Answer { rest: None, pending, events: None }
                }
            };
            Ok(Response::from_parts(head, answer))
        })
    }
}

async fn send_in_stored_shape<B: Body<Data = Bytes, Error: Into<BoxError>>>(
    reader: &Reader,
    send: &Transport<B>,
    request: Request<Vec<u8>>,
) -> Result<Response<B>, BoxError> {
    let Some(write) = Write::of(reader, &request) else { return send(request).await };
    let mut attempts = 0;
    loop {
        let path = request.uri().path();
        let mut get = Request::get(path).body(Vec::new())?;
        get.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json"));
        let found = send(get).await?;
        match found.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND => return send(request).await,
            _ => return Ok(found),
        }
        let stored = serde_json::from_slice(&collect(found.into_body()).await?)?;
        let (translated, may_repeat) = write.for_stored(reader, &request, &stored)?;
        let response = send(translated).await?;
        attempts += 1;
        if response.status() != StatusCode::CONFLICT || !may_repeat || attempts == ATTEMPTS {
            return Ok(response);
        }
    }
}

async fn collect<B: Body<Data = Bytes, Error: Into<BoxError>>>(
    body: B,
) -> Result<Vec<u8>, BoxError> {
    let (mut body, mut bytes) = (pin!(body), Vec::new());
    while let Some(frame) = poll_fn(|context| body.as_mut().poll_frame(context)).await {
        bytes.extend(frame.map_err(Into::into)?.into_data().unwrap_or_default());
    }
    Ok(bytes)
}

impl View {
    /// A controller must not act on an object that lacks a value, unless it is to clean up.
    fn show(&self, object: &mut Value) -> Result<(), Error> {
        let reading = self.reader.reading(object);
        *object = reading.object;
        reading
            .fault
            .filter(|_| object["metadata"]["deletionTimestamp"].is_null())
            .map_or(Ok(()), Err)
    }

    /// An object or a list. One object that cannot be shown fails no list, and no write.
    fn whole(&self, bytes: Vec<u8>, is_read: bool) -> Result<Vec<u8>, Error> {
        let Ok(mut value) = serde_json::from_slice::<Value>(&bytes) else { return Ok(bytes) };
        let is_list = value["metadata"]["name"].is_null();
        match value.get_mut("items").and_then(Value::as_array_mut).filter(|_| is_list) {
            Some(items) => items.retain_mut(|item| self.show(item).map_err(&self.report).is_ok()),
            None => {
                self.show(&mut value).or_else(|error| if is_read { Err(error) } else { Ok(()) })?
            }
        }
        Ok(value.to_string().into())
    }

    fn event(&self, line: &[u8]) -> Vec<u8> {
        let Ok(mut event) = serde_json::from_slice::<Value>(line) else { return line.to_vec() };
        match event.get_mut("object").map(|object| self.show(object)) {
            Some(Err(error)) if event["type"] != "DELETED" => {
                (self.report)(error);
                Vec::new()
            }
            _ => format!("{event}\n").into(),
        }
    }
}

/// The body of a response.
pub struct Answer<B> {
    rest: Option<Pin<Box<B>>>,
    /// What has been read and not yet passed on.
    pending: Vec<u8>,
    /// For a watch, whose events are a line each.
    events: Option<Arc<View>>,
}

impl<B> Answer<B> {
    fn untouched(body: B) -> Self {
        Self { rest: Some(Box::pin(body)), pending: Vec::new(), events: None }
    }
}

impl<B: Body<Data = Bytes>> Body for Answer<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let Self { rest, pending, events } = self.get_mut();
        while let Some(body) = rest {
            let (frame, view) = match (ready!(body.as_mut().poll_frame(context)), &*events) {
                (Some(Ok(frame)), Some(view)) => (frame, view),
                (None, _) => break,
                (other, _) => return Poll::Ready(other),
            };
            let data = frame.into_data().unwrap_or_default();
            let mut shown = Vec::new();
            for part in data.split_inclusive(|byte| *byte == b'\n') {
                pending.extend(part);
                if part.ends_with(b"\n") {
                    shown.extend(view.event(&std::mem::take(pending)));
                }
            }
            if !shown.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(shown.into()))));
            }
        }
        *rest = None;
        let last = Some(std::mem::take(pending)).filter(|bytes| !bytes.is_empty());
        Poll::Ready(last.map(|bytes| Ok(Frame::data(bytes.into()))))
    }
}
