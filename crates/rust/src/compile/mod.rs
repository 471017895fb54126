//! Gets the schemas of a package by building it and asking it.
//!
//! A `Plan` says how cargo builds the library. After the `Build`, a small program, the probe, is
//! linked against the very same rlibs, or compiled as part of a crate that cannot be linked. Its
//! output, joined with a scan of the source, is the `Answer`. The cache skips as many of these
//! steps as it can.

mod artifact;
mod ask;
mod build;
mod errors;
mod inputs;
mod openapi;
mod plan;
mod program;
mod reply;
mod stale;
mod wrapper;

use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::ask::{Outcome, ask};
use self::build::Build;
use self::plan::Plan;
pub use self::wrapper::wrap_rustc;
use crate::workspace::inputs::{Inputs, identity};
use crate::workspace::{Answer, Request, cache};

/// What the cache keeps of a build.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    key: u64,
    plan: Plan,
    plan_inputs: Inputs,
    pub sources: Inputs,
    /// The identity of the rlib that gave the answer, if one did.
    library: Option<u64>,
    pub answer: Answer,
}

impl Entry {
    /// The entry for this very request, if its plan still holds. Its answer may be out of date.
    pub fn load(request: &Request) -> Option<Self> {
        cache::load(request, cache::BUILT, |it: &Self| {
            it.key == cache::key(request) && it.plan_inputs.are_unchanged()
        })
    }
}

/// Builds the package, and asks it again unless the library is the one that gave the `earlier` answer.
pub fn answer(request: &Request, earlier: Option<Entry>, start: SystemTime) -> Result<Answer> {
    let (mut plan, mut earlier) = match earlier {
        Some(entry) => (entry.plan, Some((entry.library, entry.answer))),
        None => (Plan::new(request)?, None),
    };
    let _lock = cache::lock(request, &plan.package, &plan.target_directory)?;
    // The plan has brought the lock file up to date, so any later change is someone else's.
    let planned = Inputs::of_plan(request, &plan, None);
    let (build, library, answer, dep_info) = loop {
        let build = Build::run(request, &mut plan)?;
        let library = (!plan.probes_inside).then(|| identity(&artifact::rlib(&build.own)));
        if let Some((_, answer)) = earlier.take().filter(|(by, _)| by.is_some() && *by == library) {
            break (build, library, answer, None);
        }
        match ask(request, &plan, &build)? {
            Outcome::Answered(answer, dep_info) => break (build, library, *answer, dep_info),
            Outcome::Private => plan.probes_inside = true,
        }
    };
    let plan_inputs = Inputs::of_plan(request, &plan, Some(&build));
    let sources = Inputs::of_sources(&plan, &build, dep_info.as_deref());
    let entry = Entry { key: cache::key(request), plan, plan_inputs, sources, library, answer };
    let is_still = |it: &Inputs| it.edited_since(start, &entry.plan.target_directory).is_empty();
    if planned.are_unchanged() && is_still(&entry.plan_inputs) && is_still(&entry.sources) {
        cache::save(request, &entry.plan.target_directory, cache::BUILT, &entry);
    }
    Ok(entry.answer)
}
