//! Gets the schemas of the user's crate: by `reading` its source, or by building it and asking it.
//!
//! A `Request` is a checked source of the config. Its `Plan` says how cargo builds the library.
//! After the `Build`, a small program is linked against the very same rlibs, or compiled as part of
//! a crate that cannot be linked. Its output, joined with a scan of the source, is the `Answer`.
//! The cache skips as many of these steps as it can.

mod answer;
mod artifact;
mod build;
mod cache;
mod cargo;
mod discover;
mod envelope;
mod inputs;
mod listing;
mod notice;
mod openapi;
mod plan;
mod program;
mod reading;
mod reply;
mod request;
pub mod rules;
mod stale;
mod workspace;
mod wrapper;

use std::time::SystemTime;

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;

use self::answer::{Answer, Outcome};
use self::build::Build;
use self::cache::Entry;
use self::cargo::failure;
pub use self::cargo::{Cargo, environment, nearest_package};
pub use self::discover::{Discovery, FoundCrate, FoundType, discover};
use self::inputs::Inputs;
use self::notice::Notice;
pub use self::notice::{relative, shown};
use self::plan::Plan;
pub use self::reading::refusal_to_run;
use self::request::Request;
pub use self::workspace::members;
pub use self::wrapper::wrap_rustc;
use crate::config::{Profile, Project, ReadMode, Source};
use crate::rust::raw::RawType;
use crate::rust::source::Index;

#[derive(Debug)]
pub struct Probed {
    /// In the order of the source's `types`. One that has an error among `findings` is left out.
    pub types: Vec<RawType>,
    /// The `crd()` of each type that has an old schemars, and so no `RawType`.
    pub derived: Vec<Crd>,
    /// What the source's functions return.
    pub returned: Vec<Crd>,
    pub index: Index,
    pub findings: Vec<Finding>,
}

/// The schemas of the types that `source` lists, which need not be CRD roots.
pub fn run(project: &Project, source: &Source, kube_version: KubeVersion) -> Result<Probed> {
    let request = Request::new(project, source, kube_version)?;
    let (answer, plan) = answer(&request)?;
    let Answer { types: mut outcomes, mut crds, mut index, notices } = answer;
    index.files_mut().for_each(|file| *file = notice::shown(file));
    let shared = plan
        .iter()
        .flat_map(|plan| plan.notices.clone())
        .chain(notices)
        .filter(|_| request.leads_its_build());
    let mut findings: Vec<_> = shared.map(Notice::into_finding).collect();
    let mut types = Vec::new();
    for path in &source.types {
        match request::plain_path(path).and_then(|plain| outcomes.remove(&plain)) {
            Some(Ok(raw)) => types.push(RawType { path: path.clone(), ..raw }),
            Some(Err(notice)) => findings.push(notice.into_finding()),
            // Listed twice.
            None => {}
        }
    }
    let mut take_whole = |paths: &[String]| {
        let mut taken = Vec::new();
        for path in paths {
            match request::plain_path(path).and_then(|plain| crds.remove(&plain)) {
                Some(Ok(crds)) => taken.extend(crds),
                Some(Err(notice)) => findings.push(match notice.into_finding() {
                    finding if finding.file.is_some() => finding,
                    finding => request.at_listed(finding, path),
                }),
                None => {}
            }
        }
        taken
    };
    let (derived, returned) = (take_whole(&source.types), take_whole(&source.functions));
    findings.extend(
        plan.filter(|_| !derived.is_empty()).and_then(|plan| beyond_old_schemars(source, &plan)),
    );
    Ok(Probed { types, derived, returned, index, findings })
}

/// With the plan of its build, if it took one.
fn answer(request: &Request) -> Result<(Answer, Option<Plan>)> {
    let start = SystemTime::now();
    let mode = request.project.read.unwrap_or(request.source.read);
    let has_functions = !request.source.functions.is_empty();
    if mode == ReadMode::Source && has_functions {
        return Err(failure(request.at_key(refusal_to_run("functions"), "functions")));
    }
    let reads = mode != ReadMode::Build && !has_functions;
    if reads && let Some(answer) = reading::cached(request) {
        return Ok((answer, None));
    }
    let earlier = match (mode != ReadMode::Source).then(|| Entry::load(request)).flatten() {
        Some(entry) if entry.sources.are_unchanged() => {
            return Ok((entry.answer, Some(entry.plan)));
        }
        earlier => earlier,
    };
    match reads.then(|| reading::answer(request, start)).transpose()? {
        Some(Ok(answer)) => return Ok((answer, None)),
        Some(Err(decline)) if mode == ReadMode::Source => {
            return Err(failure(reading::refusal(request, *decline)));
        }
        Some(Err(decline)) => reading::announce(request, &decline),
        None => {}
    }
    refresh(request, earlier, start).map(|entry| (entry.answer, Some(entry.plan)))
}

/// What the source asks for and does not get, where `crd()` is taken as it is.
fn beyond_old_schemars(source: &Source, plan: &Plan) -> Option<Finding> {
    if !source.improvements.is_empty() {
        return plan.schemars_too_old("`improvements` cannot be applied");
    }
    let finding =
        plan.schemars_too_old("its CRDs are what `crd()` gives, and markers have no effect")?;
    let help =
        "add `profile: kube` to the source to accept that; or use schemars 1 and kube 2 or later";
    (source.profile != Profile::Kube).then(|| finding.level(Level::Warning).help(help))
}

fn refresh(request: &Request, earlier: Option<Entry>, start: SystemTime) -> Result<Entry> {
    let (mut plan, mut earlier) = match earlier {
        Some(entry) => (entry.plan, Some((entry.library, entry.answer))),
        None => (Plan::new(request)?, None),
    };
    let _lock = cache::lock(&plan)?;
    let (build, library, answer, dep_info) = loop {
        let build = Build::run(request, &plan)?;
        let library = (!plan.probes_inside).then(|| inputs::identity(&artifact::rlib(&build.own)));
        if let Some((_, answer)) = earlier.take().filter(|(by, _)| by.is_some() && *by == library) {
            break (build, library, answer, None);
        }
        match Answer::ask(request, &plan, &build)? {
            Outcome::Answered(answer, dep_info) => break (build, library, *answer, dep_info),
            Outcome::Private => plan.probes_inside = true,
        }
    };
    let plan_inputs = Inputs::of_plan(request, &plan, &build);
    let sources = Inputs::of_sources(&plan, &build, dep_info.as_deref());
    let entry = Entry { key: cache::key(request), plan, plan_inputs, sources, library, answer };
    let edited = |inputs: &Inputs| inputs.edited_since(start, &entry.plan.target_directory);
    if !edited(&entry.plan_inputs) && !edited(&entry.sources) {
        cache::save(request, &entry.plan.target_directory, cache::BUILT, &entry);
    }
    Ok(entry)
}
