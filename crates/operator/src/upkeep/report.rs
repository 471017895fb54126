//! Says what happens, in the log and in Events about the CRD.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use crdsmith_cluster::upkeep::{Right, may};
use crdsmith_cluster::{Client, Installed, Progress};
use crdsmith_core::model::{CRD_API_VERSION, CRD_KIND};
use crdsmith_core::wording::{count, cut, first_few, inert};
use http::Method;
use serde_json::json;

use super::{Problem, lock};
use crate::webhook;

/// The server keeps Events about cluster-scoped objects only here.
const NAMESPACE: &str = "default";
/// A little under the hour for which the server keeps an Event.
const REPEAT_AFTER: Duration = Duration::from_secs(50 * 60);
const EVENT_CHARS: usize = 1000;
const EVENT_PATHS: usize = 10;

pub struct Reporter {
    component: String,
    may_post: OnceLock<bool>,
    /// When each warning was last given.
    warned: Mutex<HashMap<String, Instant>>,
}

impl Reporter {
    pub fn new(component: &str) -> Self {
        Self {
            component: component.to_owned(),
            may_post: OnceLock::new(),
            warned: Mutex::default(),
        }
    }

    pub fn did(&self, client: &Client, about: &Installed, reason: &str, message: &str) {
        tracing::info!(crd = about.crd.name(), reason, "{message}");
        self.post(client, about, "Normal", reason, message);
    }

    pub fn warn(&self, client: &Client, about: &Installed, reason: &str, message: &str) {
        let (crd, message) = (about.crd.name(), one_line(message));
        let is_new = {
            let mut warned = lock(&self.warned);
            warned.retain(|_, when| when.elapsed() < REPEAT_AFTER);
            let before = warned.len();
            warned.entry(format!("{crd} {message}")).or_insert_with(Instant::now);
            warned.len() > before
        };
        if is_new {
            tracing::warn!(crd, reason, "{message}");
            self.post(client, about, "Warning", reason, &message);
        }
    }

    /// A problem may quote an object of any namespace, so the Event has only the paths.
    pub fn objects(
        &self,
        client: &Client,
        about: &Installed,
        reason: &str,
        outcome: &str,
        problems: &[Problem],
    ) {
        for problem in problems {
            tracing::warn!(crd = about.crd.name(), reason, "{problem}");
        }
        let paths: BTreeSet<_> = problems.iter().filter_map(|one| one.path.clone()).collect();
        let paths = first_few(&Vec::from_iter(paths), EVENT_PATHS);
        let place = if paths.is_empty() { paths } else { format!(", at {paths}") };
        let number = count(problems.len(), "problem");
        self.warn(
            client,
            about,
            reason,
            &format!("{outcome}: the operator's log has {number}{place}"),
        );
    }

    fn post(&self, client: &Client, about: &Installed, level: &str, reason: &str, message: &str) {
        let right = Right { namespace: NAMESPACE, ..Right::new("create", "", "events") };
        if !*self.may_post.get_or_init(|| may(client, right).unwrap_or(true)) {
            return;
        }
        let (name, now) = (about.crd.name(), jiff::Timestamp::now());
        let time = format!("{now:.0}");
        let event = json!({
            "metadata": {"name": format!("{}.{:x}", about.crd.spec.names.plural, now.as_nanosecond())},
            "involvedObject": {
                "apiVersion": CRD_API_VERSION, "kind": CRD_KIND,
                "name": name, "uid": about.value["metadata"]["uid"],
            },
            "type": level, "reason": reason, "message": cut(message, EVENT_CHARS),
            "source": {"component": self.component},
            "firstTimestamp": time, "lastTimestamp": time, "count": 1,
        });
        let url = format!("/api/v1/namespaces/{NAMESPACE}/events");
        let answer = client.send(Method::POST, &url, Some(&event));
        if let Err(error) = answer.and_then(|answer| answer.accepted("post an Event")) {
            tracing::debug!(crd = name, "{error}");
        }
    }
}

pub fn log_progress(progress: Progress<'_>) {
    let message = one_line(&progress.to_string());
    match progress {
        Progress::Warning(_) => tracing::warn!("{message}"),
        Progress::Pass { .. } => tracing::debug!("{message}"),
        _ => tracing::info!("{message}"),
    }
}

pub fn log_webhook_event(event: webhook::Event) {
    if event.is_fault() { tracing::warn!("{event}") } else { tracing::info!("{event}") }
}

fn one_line(text: &str) -> String {
    inert(text).replace('\n', " ")
}
