//! What goes on after start-up: following each CRD, rotating the certificate, migrating storage.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crdsmith_cluster::Installed;
use http::Request;
use http::header::USER_AGENT;
use http_body_util::BodyExt;
use tokio::runtime::Handle;
use tokio::sync::watch;

use super::keeper::Keeper;
use super::kind::Kind;
use super::transport::Sender;
use super::{Error, Result, thread};

/// Below the time after which kube's client gives up on a silent connection.
const WATCH: Duration = Duration::from_secs(240);
/// How often a CRD is read that cannot be watched.
const POLL: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// How soon a waiting thread sees that the operator stops.
const GLANCE: Duration = Duration::from_millis(200);

pub struct Background {
    pub keeper: Arc<Keeper>,
    pub sender: Sender,
    pub runtime: Handle,
    pub stop: watch::Receiver<bool>,
    pub renew_every: Duration,
}

impl Background {
    pub fn spawn(self) -> Result<Vec<JoinHandle<()>>> {
        let (this, (changed, changes)) = (Arc::new(self), mpsc::channel());
        let following = this.clone();
        let threads = [
            thread().spawn(move || following.follow(&changed)),
            thread().spawn(move || this.migrate(&changes)),
        ];
        threads.into_iter().map(|thread| thread.map_err(Error::no_thread)).collect()
    }

    /// Tells `changed` of each kind once, and again whenever its versions change or its webhook goes.
    fn follow(&self, changed: &mpsc::Sender<usize>) {
        let (keeper, (wake, woken)) = (&self.keeper, mpsc::channel());
        for (index, kind) in keeper.kinds.iter().enumerate() {
            let may_watch = keeper.may("watch", kind).unwrap_or(true);
            let watching =
                watch(self.sender.clone(), kind.name().to_owned(), may_watch, wake.clone(), index);
            let mut stop = self.stop.clone();
            self.runtime.spawn(async move {
                tokio::select! { () = watching => {}, _ = stop.wait_for(|stop| *stop) => {} }
            });
        }
        // The channel closes with the last watch, as when the runtime shuts down.
        drop(wake);
        let mut seen: Vec<Option<Installed>> = vec![None; keeper.kinds.len()];
        let mut schedule = Schedule::new(keeper.kinds.len(), Instant::now() + self.renew_every);
        while let Some((index, is_timed)) = schedule.next(&woken, &self.stop) {
            let (kind, last) = (&keeper.kinds[index], &mut seen[index]);
            schedule.due[index] = Instant::now() + self.renew_every;
            if is_timed && last.as_ref().is_some_and(|last| !last.crd.has_webhook()) {
                continue;
            }
            self.with_crd(kind, |installed| {
                if is_timed {
                    keeper.conversion.renew(&keeper.client)?;
                }
                keeper.convert_for(kind, installed, false)?;
                let is_as_before = last.as_ref().is_some_and(|Installed { crd, .. }| {
                    crd.spec.versions == installed.crd.spec.versions
                        && crd.has_webhook() == installed.crd.has_webhook()
                });
                if is_as_before {
                    return Ok(());
                }
                let outcome = keeper.bring_up(kind, installed, false);
                if !matches!(outcome, Err(Error::Contended(_))) {
                    *last = Some(installed.clone());
                    let _ = changed.send(index);
                }
                outcome
            });
        }
    }

    fn migrate(&self, changes: &Receiver<usize>) {
        let kinds = &self.keeper.kinds;
        let mut schedule = Schedule::new(kinds.len(), Instant::now() + LONGEST_PAUSE);
        let mut pauses = vec![FIRST_RETRY; kinds.len()];
        while let Some((index, _)) = schedule.next(changes, &self.stop) {
            let (kind, pause) = (&kinds[index], &mut pauses[index]);
            let is_done =
                self.with_crd(kind, |installed| self.keeper.finish_upgrade(kind, installed));
            let (now, next) = match is_done {
                Some(true) => (LONGEST_PAUSE, FIRST_RETRY),
                _ => (*pause, LONGEST_PAUSE.min(*pause * 2)),
            };
            (schedule.due[index], *pause) = (Instant::now() + now, next);
        }
    }

    /// Runs a step on the CRD as it is now, and reports its failure.
    fn with_crd<T>(
        &self,
        kind: &Kind,
        mut step: impl FnMut(&mut Installed) -> Result<T>,
    ) -> Option<T> {
        let outcome = self.keeper.retrying(|| {
            let mut installed = self.keeper.read(kind)?;
            match step(&mut installed) {
                Err(error @ (Error::Contended(_) | Error::Stopped)) => Err(error),
                outcome => {
                    Ok(outcome.inspect_err(|error| self.keeper.report(&installed, error)).ok())
                }
            }
        });
        match outcome {
            Ok(value) => value,
            Err(Error::Stopped) => None,
            Err(error) => {
                tracing::warn!(crd = kind.name(), "{error}");
                None
            }
        }
    }
}

/// When each kind has its next turn, unless it is called before.
struct Schedule {
    due: Vec<Instant>,
}

impl Schedule {
    fn new(kinds: usize, first: Instant) -> Self {
        Self { due: vec![first; kinds] }
    }

    /// The next kind, and whether its time has come. Nothing once the operator stops.
    fn next(&self, calls: &Receiver<usize>, stop: &watch::Receiver<bool>) -> Option<(usize, bool)> {
        let (index, due) = self.due.iter().enumerate().min_by_key(|(_, due)| **due)?;
        while !*stop.borrow() {
            let Some(left) = due.checked_duration_since(Instant::now()) else {
                return Some((index, true));
            };
            match calls.recv_timeout(left.min(GLANCE)) {
                Ok(called) => return Some((called, false)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        None
    }
}

/// Sends `index` whenever the CRD may have changed. A watch starts with the present state, so
/// none misses what came before it.
async fn watch(
    sender: Sender,
    crd: String,
    may_watch: bool,
    wake: mpsc::Sender<usize>,
    index: usize,
) {
    let url = format!(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions\
         ?watch=true&fieldSelector=metadata.name%3D{crd}&timeoutSeconds={}",
        WATCH.as_secs()
    );
    let once = || async {
        let request = Request::get(&url).header(USER_AGENT, "crdsmith/operator").body(Vec::new());
        let response = sender.send(request.ok()?).await.ok();
        let mut body = response.filter(|response| response.status().is_success())?.into_body();
        while let Some(Ok(frame)) = body.frame().await {
            if frame.data_ref().is_some_and(|data| data.contains(&b'\n')) {
                wake.send(index).ok()?;
            }
        }
        Some(())
    };
    loop {
        if may_watch {
            let _ = tokio::time::timeout(WATCH + POLL, once()).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        } else {
            let _ = wake.send(index);
            tokio::time::sleep(POLL).await;
        }
    }
}
