//! The conversion webhook server, which `crdsmith webhook` runs too.
//!
//! ```no_run
//! use crdsmith_core::conversion::Converter;
//! use crdsmith_operator::webhook::{Identity, Options, Webhook};
//!
//! # async fn run(converter: Converter) -> Result<(), Box<dyn std::error::Error>> {
//! let identity = Identity::from_files("/tls/tls.crt", "/tls/tls.key")?;
//! let webhook = Webhook::new(converter, identity, Options::default())?;
//! let listener = tokio::net::TcpListener::bind("0.0.0.0:9443").await?;
//! webhook.serve(listener, std::future::pending()).await;
//! # Ok(())
//! # }
//! ```

mod body;
mod error;
mod event;
mod identity;
mod metrics;
mod routes;
mod workers;

use std::convert::Infallible;
use std::io::ErrorKind;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crdsmith_core::conversion::Converter;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

use self::body::Budget;
pub use self::error::Error;
pub use self::event::Event;
use self::event::Log;
pub use self::identity::Identity;
use self::metrics::Metrics;
use self::workers::Workers;

/// The API server waits no longer than this for an answer.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server keeps an idle connection, so that it never meets a closing one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// How much a connection reads ahead of the memory budget.
const BUFFER_BYTES: usize = 32 << 10;

/// The server's settings.
#[derive(Clone)]
pub struct Options {
    /// Larger requests get status 413. The default is 32 MiB.
    pub max_request_bytes: usize,
    /// Is told what belongs in a log. The default does nothing.
    pub on_event: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_request_bytes: 32 << 20, on_event: Arc::new(drop) }
    }
}

/// Answers a ConversionReview on any path, `GET /healthz` and `GET /metrics`, over HTTPS.
///
/// A clone is a handle to the same server.
#[derive(Clone)]
pub struct Webhook(Arc<State>);

struct State {
    /// The error is why the latest converter was refused.
    converter: Mutex<Result<Arc<Converter>, Error>>,
    identity: Mutex<Identity>,
    budget: Budget,
    workers: Workers,
    metrics: Metrics,
    log: Log,
}

impl Webhook {
    /// Fails if the converter does not pass [`Converter::check`].
    pub fn new(converter: Converter, identity: Identity, options: Options) -> Result<Self, Error> {
        Ok(Self(Arc::new(State {
            converter: Mutex::new(Ok(checked(converter)?)),
            identity: Mutex::new(identity),
            budget: Budget::new(options.max_request_bytes),
            workers: Workers::start().map_err(|error| Error::Threads(error.into()))?,
            metrics: Metrics::default(),
            log: Log::new(options.on_event),
        })))
    }

    /// Serves new connections with another certificate.
    pub fn set_identity(&self, identity: Identity) {
        *lock(&self.0.identity) = identity;
    }

    /// Converts with other schemas or migrations, as after an upgrade of the CRDs.
    ///
    /// If the converter is refused, so are all reviews and health checks until the next call.
    /// Converting by the old schemas could lose values.
    pub fn set_converter(&self, converter: Converter) -> Result<(), Error> {
        let converter = checked(converter);
        lock(&self.0.converter).clone_from(&converter);
        converter.map(drop)
    }

    /// Serves until `stop` is ready, then finishes the requests that it has begun.
    pub async fn serve(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
        loop {
            tokio::select! {
                () = &mut stop => break,
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) => {
                        tokio::spawn(self.0.clone().connect(stream, connections.watcher()));
                    }
                    // Out of file descriptors, most likely; open connections will end.
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                },
            }
        }
        drop(listener);
        let _ = tokio::time::timeout(REQUEST_TIMEOUT, connections.shutdown()).await;
    }
}

impl State {
    async fn connect(self: Arc<Self>, stream: TcpStream, watcher: Watcher) {
        let _ = stream.set_nodelay(true);
        let tls = lock(&self.identity).acceptor(&self.log);
        let stream = match tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await {
            Ok(Ok(stream)) => stream,
            Ok(Err(error)) if error.kind() == ErrorKind::InvalidData => {
                return self.log.tell(Event::HandshakeFailed(error.to_string()));
            }
            // Such as a probe that only opens the port.
            _ => return,
        };
        let hang_up = Arc::new(Notify::new());
        let service = service_fn(|request| {
            let answer = self.clone().answer(request, hang_up.clone());
            async move { Ok::<_, Infallible>(answer.await) }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(BUFFER_BYTES);
        // Otherwise hyper may copy an answer, and the copy would be outside the budget.
        http.writev(true);
        tokio::select! {
            _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)) => {}
            () = hang_up.notified() => {}
        }
    }
}

fn checked(converter: Converter) -> Result<Arc<Converter>, Error> {
    converter.check().map_err(Error::Converter)?;
    Ok(converter.into())
}

/// No lock here guards a value that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
