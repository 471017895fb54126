//! Takes the cluster library's requests to the server, through kube.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use crdsmith_cluster::{Error, Transport};
use http::{Request, Response};
use jiff::Timestamp;
use tokio::runtime::Runtime;

use super::exec_plugin;

/// The server gives up on a request after 60 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
/// Credentials must outlast the way to the server.
const EXPIRY_MARGIN: Duration = Duration::from_secs(2);

pub struct KubeTransport {
    config: kube::Config,
    /// A client, and when its credentials expire.
    session: Mutex<(kube::Client, Option<Timestamp>)>,
    runtime: Runtime,
}

impl KubeTransport {
    pub fn new(mut config: kube::Config) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(10));
        Ok(Self { session: log_in(&config, &runtime)?.into(), config, runtime })
    }

    fn logged_in(&self) -> Result<kube::Client> {
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        if session.1.is_some_and(|expires| expires <= Timestamp::now() + EXPIRY_MARGIN) {
            *session = log_in(&self.config, &self.runtime)?;
        }
        Ok(session.0.clone())
    }
}

fn log_in(config: &kube::Config, runtime: &Runtime) -> Result<(kube::Client, Option<Timestamp>)> {
    let mut config = config.clone();
    let expires = exec_plugin::log_in(&mut config.auth_info)?;
    let (_inside, url) = (runtime.enter(), config.cluster_url.clone());
    let kube = kube::Client::try_from(config)
        .map_err(|error| anyhow!("cannot set up a connection to {url}: {error}"))?;
    Ok((kube, expires))
}

impl Transport for KubeTransport {
    fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Error> {
        let expired = |why| Error::Credentials(format!("your credentials have expired: {why:#}"));
        let kube = self.logged_in().map_err(expired)?;
        let exchange = async {
            let (head, body) = kube.send(request.map(Into::into)).await?.into_parts();
            anyhow::Ok(Response::from_parts(head, body.collect_bytes().await?.into()))
        };
        (self.runtime.block_on(async { tokio::time::timeout(REQUEST_TIMEOUT, exchange).await? }))
            .map_err(|error| Error::Unreachable(error.root_cause().to_string()))
    }
}
