//! One pass over every object of a kind, with progress, in bounded memory.

use std::time::{Duration, Instant};

use anyhow::Result;
use crdsmith_core::limits;
use crdsmith_core::wording::count;
use rayon::prelude::*;
use serde_json::Value;

use super::rewrite::{Outcome, Stop, Writer};
use super::tally::Tally;
use crate::cluster::api::client::Client;
use crate::cluster::api::collection::Collection;
use crate::cluster::crds::install::Installed;
use crate::report;

const WRITERS: usize = 8;
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// Visits each object, and returns how many there are.
pub fn read(
    client: &Client,
    collection: &Collection,
    doing: &str,
    mut visit: impl FnMut(Value) -> Result<()>,
) -> Result<usize> {
    let mut progress = Progress::start(collection, doing);
    client.for_each_page(collection, |page, _| {
        progress.advance(page.len());
        page.into_iter().try_for_each(&mut visit)
    })?;
    Ok(progress.done)
}

/// Runs `attempt` on each object that `has_work` picks, several at a time and at the client's rate.
pub fn write(
    writer: Writer<'_>,
    installed: &Installed,
    doing: &str,
    mut has_work: impl FnMut(&Value) -> bool,
    attempt: impl Fn(&Value) -> Result<bool, Stop> + Sync,
) -> Result<Tally> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(WRITERS)
        .stack_size(limits::STACK_BYTES)
        .build()?;
    let (mut tally, mut progress) = (Tally::default(), Progress::start(writer.collection, doing));
    writer.client.for_each_page(writer.collection, |mut page, _| {
        let listed = page.len();
        page.retain(&mut has_work);
        if !page.is_empty() {
            installed.ensure_current(writer.client)?;
        }
        let one = |object| {
            writer.client.wait_for_turn();
            writer.retrying(object, &attempt)
        };
        let outcomes: Result<Vec<_>> =
            pool.install(|| page.into_par_iter().with_max_len(1).map(one).collect());
        for outcome in outcomes? {
            match outcome {
                Outcome::Unchanged | Outcome::Deleted => {}
                Outcome::Changed => tally.changed += 1,
                Outcome::Failed(finding) if finding.is_error() => tally.fail(*finding),
                Outcome::Failed(warning) => {
                    tally.changed += 1;
                    tally.findings.push(*warning);
                }
            }
        }
        progress.advance(listed);
        Ok(())
    })?;
    installed.ensure_current(writer.client)?;
    Ok(Tally { objects: progress.done, ..tally })
}

/// Plain lines, since these runs are read in a Job's log as often as in a terminal.
pub struct Progress {
    label: String,
    done: usize,
    shown: Instant,
}

impl Progress {
    pub fn start(collection: &Collection, doing: &str) -> Self {
        let label = format!("{collection}: {doing}");
        report::note(&label);
        Self { label, done: 0, shown: Instant::now() }
    }

    pub fn advance(&mut self, objects: usize) {
        self.done += objects;
        if self.shown.elapsed() >= PROGRESS_EVERY {
            report::note(format_args!("{}, {} so far", self.label, count(self.done, "object")));
            self.shown = Instant::now();
        }
    }
}
