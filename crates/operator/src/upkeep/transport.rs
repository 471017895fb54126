//! Takes requests to the API server through the operator's own client, whatever its release.

use std::fmt::Display;
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use bytes::Bytes;
use crdsmith_cluster::{Error, Transport};
use http::{Request, Response};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::Body;
use tokio::runtime::Handle;

/// The server gives up on a request after 60 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);

type Answer = Result<Response<UnsyncBoxBody<Bytes, String>>, String>;
type Sending = Pin<Box<dyn Future<Output = Answer> + Send>>;

#[derive(Clone)]
pub struct Sender(Arc<dyn Fn(Request<Vec<u8>>) -> Sending + Send + Sync>);

impl Sender {
    pub fn new<F, B, E>(send: impl Fn(Request<Vec<u8>>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Response<B>, E>> + Send + 'static,
        B: Body<Data = Bytes, Error: Display> + Send + 'static,
        E: Display,
    {
        Self(Arc::new(move |request| {
            let sending = send(request);
            Box::pin(async move {
                let response = sending.await.map_err(|error| error.to_string())?;
                Ok(response.map(|body| body.map_err(|error| error.to_string()).boxed_unsync()))
            })
        }))
    }

    pub fn send(&self, request: Request<Vec<u8>>) -> Sending {
        self.0(request)
    }
}

/// For threads outside the runtime.
pub struct Blocking {
    pub sender: Sender,
    pub runtime: Handle,
}

impl Transport for Blocking {
    fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Error> {
        let (sender, (reply, answer)) = (self.sender.clone(), mpsc::channel());
        let exchange = async move {
            let (head, body) = sender.send(request).await?.into_parts();
            Ok(Response::from_parts(head, body.collect().await?.to_bytes().into()))
        };
        // A runtime that shuts down drops the task, where `block_on` would panic.
        self.runtime.spawn(async move {
            let answer = tokio::time::timeout(REQUEST_TIMEOUT, exchange).await;
            let _ = reply.send(answer.unwrap_or_else(|late| Err(late.to_string())));
        });
        answer.recv().map_err(|_| Error::Cancelled)?.map_err(Error::Unreachable)
    }
}
