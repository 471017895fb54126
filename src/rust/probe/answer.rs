//! Asks the built library for its types, and joins what it says with the source.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use crdsmith_core::finding::{Failure, Finding};
use serde::{Deserialize, Serialize};

use super::artifact;
use super::build::Build;
use super::cargo::failure;
use super::listing;
use super::notice::Notice;
use super::plan::Plan;
use super::program::Program;
use super::reply::{Fault, complete, draft};
use super::request::Request;
use super::rules::TYPE_WITHOUT_SCHEMA;
use crate::rust::raw::RawType;
use crate::rust::source::{Index, IndexBuilder};

#[derive(Serialize, Deserialize)]
pub struct Answer {
    /// By the paths of `Request::types`.
    pub types: BTreeMap<String, Result<RawType, Notice>>,
    pub index: Index,
    pub notices: Vec<Notice>,
}

impl Answer {
    pub fn ask(request: &Request, plan: &Plan, build: &Build) -> Result<Self> {
        let schemars = build
            .linked("schemars")?
            .into_iter()
            .find(|it| !artifact::version(it).starts_with("0."));
        let schemars = schemars.ok_or_else(|| failure(no_schemars(plan)))?;
        let mut program = Program::compile(request, plan, build, schemars)?;
        // The source is read while the compiler runs.
        let mut tree = build.source_tree(plan);
        let mut notices = listing::unlisted(request, &mut tree);
        let refusals = program.refusals()?;
        if !refusals.is_empty() {
            return Err(Failure(listing::explain(request, &mut tree, refusals)).into());
        }
        let replies = program.run()?;

        let mut builder = IndexBuilder::new(&mut tree);
        let drafts = request.types.iter().zip(&replies).map(|(path, reply)| {
            draft(path, reply, &mut builder)
                .with_context(|| format!("cannot read the schema of `{path}`"))
        });
        let drafts: Vec<_> = drafts.collect::<Result<_>>()?;
        let index = builder.finish();
        notices.extend(Notice::of_skipped_files(&tree));

        let mut types = BTreeMap::new();
        for (mut raw, reply) in drafts.into_iter().zip(&replies) {
            let item = raw.item.map(|id| &index[id]);
            let outcome = complete(&mut raw, item, reply);
            if let (Err(Fault::NoSchema), Some(finding)) = (&outcome, plan.schemars_too_old()) {
                return Err(failure(finding));
            }
            let outcome = outcome.map_err(|fault| match item {
                Some(item) => fault.notice(&raw.path).at(&item.file, item.line),
                None => fault.notice(&raw.path),
            });
            types.insert(raw.path.clone(), outcome.map(|()| raw));
        }
        Ok(Self { types, index, notices })
    }
}

fn no_schemars(plan: &Plan) -> Finding {
    plan.schemars_too_old().unwrap_or_else(|| {
        let message = format!("nothing in `{}` implements JsonSchema", plan.package.name);
        let help = "add `schemars = \"1\"` and `#[derive(JsonSchema)]`; if a feature turns that on, \
                    list it under the source's `features`";
        let notice = Notice::new(&TYPE_WITHOUT_SCHEMA, message, help);
        notice.at(&plan.package.manifest_path, None).into_finding()
    })
}
