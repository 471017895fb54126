//! Asks the built library for its types, and joins what it says with the source.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use cargo_metadata::Artifact;
use crdsmith_core::finding::{Failure, Finding};

use super::build::Build;
use super::plan::{ONLY_DERIVES, Plan};
use super::program::{Libraries, Program};
use super::reply::{Fault, complete, derived_whole, draft, returned};
use super::{artifact, errors};
use crate::rules::TYPE_WITHOUT_SCHEMA;
use crate::syntax::IndexBuilder;
use crate::workspace::{Answer, Notice, Request, failure, listing};

pub enum Outcome {
    /// With the dep-info of the user's crate, if the probe was compiled as part of it.
    Answered(Box<Answer>, Option<String>),
    /// Something that the config lists can be reached only inside the crate.
    Private,
}

pub fn ask(request: &Request, plan: &Plan, build: &Build) -> Result<Outcome> {
    let mut program = Program::compile(request, plan, build, &libraries(request, plan, build)?)?;
    // The source is read while the compiler runs.
    let mut tree = build.source_tree(request, plan)?;
    let mut notices = [plan.notices.clone(), listing::unlisted(request, &mut tree)].concat();
    let refusals = program.refusals()?;
    if !refusals.is_empty() {
        if !plan.probes_inside && errors::are_about_privacy(&refusals) {
            return Ok(Outcome::Private);
        }
        let findings = errors::explain(request, &mut tree, plan.probes_inside, refusals);
        return Err(Failure(findings).into());
    }
    let (replies, steps) = program.run()?;
    let functions = request.functions.iter().zip(&steps);
    let mut crds: BTreeMap<_, _> =
        functions.map(|(path, step)| (path.clone(), returned(path, step))).collect();

    let mut builder = IndexBuilder::new(&mut tree);
    let drafts = request.types.iter().zip(&replies).map(|(path, reply)| {
        draft(path, reply.inlined().as_ref().unwrap_or(reply), &mut builder)
            .with_context(|| format!("cannot read the schema of `{path}`"))
    });
    let drafts: Vec<_> = drafts.collect::<Result<_>>()?;
    let index = builder.finish();
    notices.extend(Notice::of_skipped_files(&tree));

    let (mut types, mut only_inlined) = (BTreeMap::new(), BTreeMap::new());
    for (mut raw, reply) in drafts.into_iter().zip(&replies) {
        let item = raw.item.map(|id| &index[id]);
        let locate = |notice: Notice| match item {
            Some(item) => notice.at(&item.file, item.line),
            None => notice,
        };
        if let Some(whole) =
            plan.old_schemars.as_ref().and_then(|_| derived_whole(&raw.path, reply))
        {
            crds.insert(raw.path, whole.map_err(locate));
            continue;
        }
        if reply.inlined().is_some_and(|inlined| complete(&mut raw, item, &inlined).is_ok()) {
            only_inlined.insert(raw.path.clone(), raw.clone());
        }
        let outcome = complete(&mut raw, item, reply);
        if matches!(outcome, Err(Fault::NoSchema)) && plan.old_schemars.is_some() {
            return Err(failure(no_schemars(plan)));
        }
        let outcome = outcome.map_err(|fault| locate(fault.notice(&raw.path)));
        types.insert(raw.path.clone(), outcome.map(|()| raw));
    }
    let old_schemars = plan.old_schemars.clone();
    let answer = Answer { types, only_inlined, crds, index, notices, old_schemars };
    Ok(Outcome::Answered(Box::new(answer), program.dep_info()))
}

fn libraries<'a>(request: &Request, plan: &Plan, build: &'a Build) -> Result<Libraries<'a>> {
    let is_new = |it: &&Artifact| !artifact::version(it).starts_with("0.");
    let schemars = build.linked("schemars")?.into_iter().find(is_new);
    let json = build.linked("serde_json")?.into_iter().find(is_new);
    let lacks_schemars = schemars.is_none() && plan.old_schemars.is_none();
    if !request.types.is_empty() && (lacks_schemars || json.is_none()) {
        return Err(failure(no_schemars(plan)));
    }
    let json = json.with_context(|| {
        format!(
            "`functions` needs serde_json among the dependencies of `{}`; add it",
            plan.package.name
        )
    })?;
    Ok(Libraries { json, schemars, kubes: build.linked("kube_core")? })
}

fn no_schemars(plan: &Plan) -> Finding {
    plan.old_schemars.as_ref().map(|old| old.error(ONLY_DERIVES)).unwrap_or_else(|| {
        let message = format!("nothing in `{}` implements JsonSchema", plan.package.name);
        let help = "add `schemars = \"1\"` and `#[derive(JsonSchema)]`; if a feature turns that on, \
                    list it under the source's `features`";
        let notice = Notice::new(&TYPE_WITHOUT_SCHEMA, message, help);
        notice.at(&plan.package.manifest_path, None).into_finding()
    })
}
