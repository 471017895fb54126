//! The conversion webhook server.

mod certificate;
mod routes;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crdsmith_core::conversion::Converter;
use crdsmith_core::limits;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use self::certificate::Certificate;
pub use self::certificate::Files as TlsFiles;
use self::routes::{REQUEST_TIMEOUT, Routes};
use crate::report;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server keeps an idle connection, so that it never meets a closing one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Options {
    pub address: SocketAddr,
    pub tls: TlsFiles,
    pub max_request_bytes: usize,
}

/// Serves until SIGTERM or Ctrl-C, then finishes the requests that it has begun.
pub fn serve(converter: Converter, options: Options) -> Result<()> {
    let certificate = Certificate::load(options.tls)?;
    let routes = Routes::new(converter, options.max_request_bytes);
    let stop = Arc::new(tokio::sync::Notify::new());
    let signal = stop.clone();
    ctrlc::set_handler(move || signal.notify_one()).context("cannot handle signals")?;

    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.enable_all().thread_stack_size(limits::STACK_BYTES).build()?.block_on(async {
        let listener = (TcpListener::bind(options.address).await)
            .with_context(|| format!("cannot listen on {}; change --listen", options.address))?;
        report::note(format_args!("listening on https://{}", listener.local_addr()?));
        let connections = GracefulShutdown::new();
        loop {
            tokio::select! {
                () = stop.notified() => break,
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) => {
                        let (tls, watcher) = (certificate.acceptor(), connections.watcher());
                        tokio::spawn(serve_connection(stream, tls, routes.clone(), watcher));
                    }
                    // Out of file descriptors, most likely; open connections will end.
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                },
            }
        }
        drop(listener);
        report::note("stopping");
        let _ = tokio::time::timeout(REQUEST_TIMEOUT, connections.shutdown()).await;
        Ok(())
    })
}

async fn serve_connection(
    stream: TcpStream,
    tls: TlsAcceptor,
    routes: Arc<Routes>,
    watcher: Watcher,
) {
    let _ = stream.set_nodelay(true);
    let stream = match tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await {
        Ok(Ok(stream)) => stream,
        Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
            return report::note(format_args!("TLS failed: {error}; check the CRD's caBundle"));
        }
        // Such as a probe that only opens the port.
        _ => return,
    };
    let service = service_fn(move |request| {
        let routes = routes.clone();
        async move { Ok::<_, Infallible>(routes.answer(request).await) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
}
