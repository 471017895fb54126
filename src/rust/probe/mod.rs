//! Builds the user's crate and asks it for its schemas.
//!
//! A `Request` is a checked source of the config. Its `Plan` says how cargo builds the library.
//! After the `Build`, a small program is linked against the very same rlibs, and its output, joined
//! with a scan of the source, is the `Answer`. The cache skips as many of these steps as it can.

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
mod reply;
mod request;
pub mod rules;
mod stale;
mod unusable;
mod workspace;

use std::time::SystemTime;

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;

use self::answer::Answer;
use self::build::Build;
use self::cache::Entry;
pub use self::cargo::{Cargo, nearest_package};
pub use self::discover::{ApiPackage, Discovery, discover};
use self::inputs::Inputs;
use self::notice::Notice;
pub use self::notice::shown;
use self::plan::Plan;
use self::request::Request;
pub use self::workspace::members;
use crate::config::{Project, Source};
use crate::rust::raw::RawType;
use crate::rust::source::Index;

#[derive(Debug)]
pub struct Probed {
    /// In the order of the source's `types`. One that has an error among `findings` is left out.
    pub types: Vec<RawType>,
    pub index: Index,
    pub findings: Vec<Finding>,
}

/// The schemas of the types that `source` lists, which need not be CRD roots.
pub fn run(project: &Project, source: &Source, kube_version: KubeVersion) -> Result<Probed> {
    let start = SystemTime::now();
    let request = Request::new(project, source, kube_version)?;
    let Entry { plan, answer, .. } = match Entry::load(&request) {
        Some(entry) if entry.sources.are_unchanged() => entry,
        earlier => refresh(&request, earlier, start)?,
    };
    let Answer { types: mut outcomes, mut index, notices } = answer;
    index.files_mut().for_each(|file| *file = notice::shown(file));
    let shared = plan.notices.into_iter().chain(notices).filter(|_| request.leads_its_build());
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
    Ok(Probed { types, index, findings })
}

fn refresh(request: &Request, earlier: Option<Entry>, start: SystemTime) -> Result<Entry> {
    let (plan, earlier) = match earlier {
        Some(entry) => (entry.plan, Some((entry.library, entry.answer))),
        None => (Plan::new(request)?, None),
    };
    let _lock = cache::lock(&plan)?;
    let build = Build::run(&request.cargo, &plan)?;
    let library = inputs::identity(&artifact::rlib(&build.library));
    let answer = match earlier {
        Some((answered_by, answer)) if answered_by == library => answer,
        _ => Answer::ask(request, &plan, &build)?,
    };
    let plan_inputs = Inputs::of_plan(request, &plan, &build);
    let sources = Inputs::of_sources(&plan, &build);
    let entry = Entry { key: cache::key(request), plan, plan_inputs, sources, library, answer };
    let edited = |inputs: &Inputs| inputs.edited_since(start, &entry.plan.target_directory);
    if !edited(&entry.plan_inputs) && !edited(&entry.sources) {
        entry.save(request);
    }
    Ok(entry)
}
