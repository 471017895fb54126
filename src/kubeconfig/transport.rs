//! Takes the cluster library's requests to the server, through kube.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use crdsmith_cluster::{Error, Transport};
use http::{Request, Response, StatusCode};
use jiff::Timestamp;
use tokio::runtime::Runtime;

use super::{credentials, tls_limits};

/// The server gives up on a request after 60 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
/// Credentials must outlast the way to the server.
const EXPIRY_MARGIN: Duration = Duration::from_secs(2);

pub struct KubeTransport {
    config: kube::Config,
    session: Mutex<Arc<Session>>,
    runtime: Runtime,
}

struct Session {
    client: kube::Client,
    expires: Option<Timestamp>,
}

impl KubeTransport {
    pub fn new(mut config: kube::Config) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(10));
        Ok(Self { session: log_in(&config, &runtime)?.into(), config, runtime })
    }

    /// Logs in again if the session expires, or is the one that the server has `refused`.
    fn session(&self, refused: Option<&Arc<Session>>) -> Result<Arc<Session>, Error> {
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        if session.expires.is_some_and(|expires| expires <= Timestamp::now() + EXPIRY_MARGIN)
            || refused.is_some_and(|refused| Arc::ptr_eq(refused, &session))
        {
            *session = log_in(&self.config, &self.runtime).map_err(|why| {
                Error::Credentials(format!("your credentials have expired: {why:#}"))
            })?;
        }
        Ok(session.clone())
    }

    fn exchange(
        &self,
        session: &Session,
        request: Request<Vec<u8>>,
    ) -> Result<Response<Vec<u8>>, Error> {
        let exchange = async {
            let (head, body) = session.client.send(request.map(Into::into)).await?.into_parts();
            anyhow::Ok(Response::from_parts(head, body.collect_bytes().await?.into()))
        };
        (self.runtime.block_on(async { tokio::time::timeout(REQUEST_TIMEOUT, exchange).await? }))
            .map_err(|error| Error::Unreachable(error.root_cause().to_string()))
    }
}

fn log_in(config: &kube::Config, runtime: &Runtime) -> Result<Arc<Session>> {
    let mut config = config.clone();
    let expires = credentials::log_in(&mut config.auth_info)?;
    let (_inside, url) = (runtime.enter(), config.cluster_url.clone());
    let client = kube::Client::try_from(config).map_err(|error| {
        let why = tls_limits::advice(&error.to_string()).unwrap_or_else(|| error.to_string());
        anyhow!("cannot set up a connection to {url}: {why}")
    })?;
    Ok(Arc::new(Session { client, expires }))
}

impl Transport for KubeTransport {
    fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Error> {
        let session = self.session(None)?;
        let again = credentials::can_be_renewed(&self.config.auth_info).then(|| request.clone());
        let mut response = self.exchange(&session, request)?;
        if let Some(request) = again.filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
            response = self.exchange(&*self.session(Some(&session))?, request)?;
        }
        // A server passes over credentials of a kind that it does not use, such as a password.
        if response.status() == StatusCode::FORBIDDEN
            && String::from_utf8_lossy(response.body()).contains(r#"User \"system:anonymous\""#)
        {
            let why =
                "the server does not use your kind of credentials, and takes you for anonymous";
            return Err(Error::Credentials(format!("{why}; name another context")));
        }
        Ok(response)
    }
}
