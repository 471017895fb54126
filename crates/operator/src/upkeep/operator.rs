//! The one call at start-up.

use std::fmt::Display;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use bytes::Bytes;
use crdsmith_cluster::{Client, ClientOptions};
use http::{Request, Response};
use hyper::body::Body;
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};

use super::background::Background;
use super::conversion::Conversion;
use super::keeper::Keeper;
use super::kind::Kind;
use super::report::{Reporter, log_progress};
use super::settings::Settings;
use super::transport::{Blocking, Sender};
use super::{Error, Problem, Result, thread};

const RENEW_EVERY: Duration = Duration::from_secs(60);
/// A certificate counts whole seconds, and a renewal takes a moment.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(6);
const LONGEST_LIFETIME: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
const KINDS_AT_ONCE: usize = 16;

/// Makes an [`Operator`] from a `kube::Client` of any release, and the `operator.name` of
/// `crdsmith.yaml`.
///
/// The release is the calling crate's version, and the namespace is the client's default.
#[macro_export]
macro_rules! operator {
    ($client:expr, $name:expr $(,)?) => {{
        let client = $client.clone();
        let namespace = client.default_namespace().to_owned();
        $crate::Operator::new($name, env!("CARGO_PKG_VERSION"), namespace, move |request| {
            let client = client.clone();
            async move { client.send(request.map(::core::convert::Into::into)).await }
        })
    }};
}

/// An operator's CRDs and settings. Make one with [`operator!`](crate::operator), and end with
/// [`start`](Self::start) or [`check`](Self::check).
#[must_use = "nothing happens before `start` or `check`"]
pub struct Operator {
    sender: Sender,
    settings: Settings,
    crds: Vec<String>,
    migrations: Vec<String>,
}

/// The work that goes on after [`Operator::start`]. Dropping this stops nothing.
pub struct Running {
    keeper: Arc<Keeper>,
    switch: Arc<Switch>,
    threads: Vec<JoinHandle<()>>,
}

/// Tells tasks and threads to end.
#[derive(Default)]
struct Switch {
    tasks: watch::Sender<bool>,
    threads: Arc<AtomicBool>,
}

/// Stops what a failed or abandoned call has started.
struct Unfinished(Option<Arc<Switch>>);

impl Operator {
    /// For a client that is not kube's. `send` adds the server's address and the credentials to a
    /// request, and gives the response whatever its status.
    pub fn new<F, B, E>(
        name: impl Into<String>,
        release: impl Into<String>,
        namespace: impl Into<String>,
        send: impl Fn(Request<Vec<u8>>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Response<B>, E>> + Send + 'static,
        B: Body<Data = Bytes, Error: Display> + Send + 'static,
        E: Display,
    {
        let settings = Settings::new(name.into(), release.into(), namespace.into());
        Self { sender: Sender::new(send), settings, crds: Vec::new(), migrations: Vec::new() }
    }

    /// Adds the text of files that `crdsmith generate` wrote. Each may hold several CRDs.
    pub fn crds(mut self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.crds.extend(texts.into_iter().map(Into::into));
        self
    }

    /// Adds the text of migration files, oldest first. With those that are `done`, a user who has
    /// skipped releases is caught up.
    pub fn migrations(mut self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.migrations.extend(texts.into_iter().map(Into::into));
        self
    }

    /// The operator's version, such as `1.2.0`. It decides which of two CRDs is newer.
    pub fn release(mut self, version: impl Into<String>) -> Self {
        self.settings.release = version.into();
        self
    }

    /// Where the Service and the Secret are.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.settings.namespace = namespace.into();
        self
    }

    /// Where the webhook listens, once a CRD needs it. The default is port 9443 of every address.
    pub fn listen(mut self, address: impl Into<SocketAddr>) -> Self {
        self.settings.listen = vec![address.into()];
        self
    }

    /// Where the API server reaches the webhook of an operator that runs outside the cluster.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.settings.url = Some(url.into());
        self
    }

    /// Serves `tls.crt` and `tls.key` of a directory, as cert-manager writes them, and keeps no
    /// Secret. Its `ca.crt` goes into each CRD that has no cert-manager annotation.
    pub fn certificate_files(mut self, directory: impl Into<PathBuf>) -> Self {
        self.settings.certificate_files = Some(directory.into());
        self
    }

    /// The default is a year. A certificate is replaced when a third of this is left.
    pub fn certificate_lifetime(mut self, lifetime: Duration) -> Self {
        self.settings.certificate_lifetime = lifetime.clamp(SHORTEST_LIFETIME, LONGEST_LIFETIME);
        self
    }

    /// The most objects that a replica stores anew in a second. The default is 50.
    pub fn rate(mut self, per_second: NonZeroU32) -> Self {
        self.settings.rate = per_second;
        self
    }

    /// Fails if an installed CRD would prune or refuse what this binary writes. Otherwise it gives
    /// the lesser differences, which it also logs. It only reads the CRDs.
    pub async fn check(self) -> Result<Vec<Problem>> {
        self.run(|keeper, _| {
            let warnings = each_kind(&keeper, Keeper::check)?.concat();
            warnings.iter().for_each(|warning| tracing::warn!(crd = warning.crd, "{warning}"));
            Ok(warnings)
        })
        .await
    }

    /// Installs or upgrades the CRDs, and starts to convert. Once it returns, the cluster keeps
    /// what this binary writes, and storage migrates in the background.
    ///
    /// A CRD that is newer, that another tool applies, or that the operator may not write is only
    /// checked. Call this within a tokio runtime, before the first reconcile.
    pub async fn start(self) -> Result<Running> {
        let (sender, runtime) = (self.sender.clone(), Handle::current());
        let renew_every = RENEW_EVERY.min(self.settings.certificate_lifetime / 12);
        self.run(move |keeper, switch| {
            each_kind(&keeper, Keeper::prepare)?;
            let (keeper, stop) = (Arc::new(keeper), switch.tasks.subscribe());
            let background =
                Background { keeper: keeper.clone(), sender, runtime, stop, renew_every };
            let threads = background.spawn()?;
            // Tasks would take a dropped switch for the order to stop.
            std::mem::forget(switch.clone());
            Ok(Running { keeper, switch, threads })
        })
        .await
    }

    /// Does blocking work on a thread of its own.
    async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(Keeper, Arc<Switch>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (switch, runtime) = (Arc::<Switch>::default(), Handle::current());
        let (mut unfinished, (reply, outcome)) =
            (Unfinished(Some(switch.clone())), oneshot::channel());
        let work = move || {
            drop(reply.send(self.connect(runtime, &switch).and_then(|keeper| work(keeper, switch))))
        };
        let thread = thread().spawn(work).map_err(Error::no_thread)?;
        let Ok(outcome) = outcome.await else {
            resume_unwind(thread.join().expect_err("it has not replied"))
        };
        unfinished.0.take_if(|_| outcome.is_ok());
        outcome
    }

    fn connect(self, runtime: Handle, switch: &Switch) -> Result<Keeper> {
        let Self { sender, settings, crds, migrations } = self;
        let kinds = Kind::parse_all(&crds, &migrations)?;
        let release = settings.release.trim_start_matches('v').parse().map_err(|error| {
            Error::Input(format!(
                "the release `{}` is no version such as 1.2.0: {error}",
                settings.release
            ))
        })?;
        let options = ClientOptions {
            name: "the cluster".into(),
            url: String::new(),
            rate: settings.rate,
            on_progress: Box::new(log_progress),
            cancel: switch.threads.clone(),
        };
        let client = Client::connect(Blocking { sender, runtime: runtime.clone() }, options)?;
        let reporter = Reporter::new(&settings.name);
        let conversion = Conversion::new(settings, runtime, switch.tasks.subscribe());
        Ok(Keeper { client, release, kinds, conversion, reporter })
    }
}

/// Runs a step for every kind, and gives the first error.
fn each_kind<T: Send>(keeper: &Keeper, step: fn(&Keeper, &Kind) -> Result<T>) -> Result<Vec<T>> {
    let mut outcomes = Vec::new();
    for kinds in keeper.kinds.chunks(KINDS_AT_ONCE) {
        std::thread::scope(|scope| {
            let spawn = |kind| thread().spawn_scoped(scope, move || step(keeper, kind));
            for thread in kinds.iter().map(spawn).collect::<Vec<_>>() {
                let thread = thread.map_err(Error::no_thread);
                outcomes.push(
                    thread.and_then(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic))),
                );
            }
        });
    }
    // The caller sees only the first.
    for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).skip(1) {
        tracing::error!("{error}");
    }
    outcomes.into_iter().collect()
}

impl Running {
    /// Ends the background work, and closes the webhook once it has answered what it has begun.
    /// The next start goes on with a migration.
    pub async fn stop(self) {
        let Self { keeper, switch, threads } = self;
        switch.turn_off();
        let join = move || {
            threads.into_iter().for_each(|thread| drop(thread.join()));
            keeper.conversion.take_server()
        };
        if let Ok(Some(server)) = tokio::task::spawn_blocking(join).await {
            let _ = server.await;
        }
    }
}

impl std::fmt::Debug for Running {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Running").finish_non_exhaustive()
    }
}

impl Switch {
    fn turn_off(&self) {
        self.threads.store(true, Ordering::Relaxed);
        self.tasks.send_replace(true);
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        self.0.iter().for_each(|switch| switch.turn_off());
    }
}
