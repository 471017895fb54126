//! One pass over every object of a kind, with progress, in bounded memory.

use std::time::{Duration, Instant};

use crdsmith_core::limits;
use rayon::prelude::*;
use serde_json::Value;

use super::{Installed, Stop, Tally, WriteResult, Writer};
use crate::api::{Client, Collection};
use crate::{Progress, Result};

const WRITERS: usize = 8;
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// Visits each object, and returns how many there are.
pub fn read(
    client: &Client,
    collection: &Collection,
    doing: &str,
    mut visit: impl FnMut(Value) -> Result<()>,
) -> Result<usize> {
    let mut progress = Counter::start(client, collection, doing);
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
    let (mut tally, mut progress) =
        (Tally::default(), Counter::start(writer.client, writer.collection, doing));
    writer.client.for_each_page(writer.collection, |mut page, _| {
        let listed = page.len();
        page.retain(&mut has_work);
        if !page.is_empty() {
            installed.ensure_current(writer.client)?;
        }
        let one = |object| {
            writer.client.wait_for_turn()?;
            writer.retrying(object, &attempt)
        };
        let outcomes: Result<Vec<_>> =
            pool.install(|| page.into_par_iter().with_max_len(1).map(one).collect());
        for outcome in outcomes? {
            match outcome {
                WriteResult::Unchanged | WriteResult::Deleted => {}
                WriteResult::Changed => tally.changed += 1,
                WriteResult::Failed(finding) if finding.is_error() => tally.fail(*finding),
                WriteResult::Failed(warning) => {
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

/// Counts the objects of a pass, and reports the count now and then.
pub struct Counter<'a> {
    client: &'a Client,
    label: String,
    done: usize,
    shown: Instant,
}

impl<'a> Counter<'a> {
    pub fn start(client: &'a Client, collection: &Collection, doing: &str) -> Self {
        let label = format!("{collection}: {doing}");
        client.report(Progress::Pass { label: &label, objects: None });
        Self { client, label, done: 0, shown: Instant::now() }
    }

    pub fn advance(&mut self, objects: usize) {
        self.done += objects;
        if self.shown.elapsed() >= PROGRESS_EVERY {
            self.client.report(Progress::Pass { label: &self.label, objects: Some(self.done) });
            self.shown = Instant::now();
        }
    }
}
