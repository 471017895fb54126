//! `crdsmith validate`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use crdsmith_core::apiserver::lint;
use crdsmith_core::apiserver::validate::rules::{OBJECT_CRD_DOUBTFUL, OBJECTS_UNMATCHED};
use crdsmith_core::apiserver::validate::{Catalog, OldObjects};
use crdsmith_core::document::{CrdFile, CrdSet, File};
use crdsmith_core::finding::{Failure, Finding, Level, has_errors};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::wording::count;
use crdsmith_core::yaml;
use rayon::prelude::*;
use serde::Serialize;

use super::lint::listed;
use crate::cli::{Context, Exit, Levels};
use crate::config::Project;
use crate::input::kustomize::render_crds;
use crate::input::passed_over::not_among;
use crate::input::{Selected, Selection, is_stdin, manifest_files, map_pieces, read_text};
use crate::report::{self, Format, Report};
use crate::validate::{Job, Stored, Tally};

const LISTED_KINDS: usize = 6;

/// Say whether the API server would accept, and keep, some objects
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  crdsmith validate --crds config/crd deploy/           Check every manifest below deploy/
  crdsmith validate --crds crds --old live.yaml a.yaml  Judge a.yaml as an update
  crdsmith validate --crds crds --stored a.yaml         Show it pruned and defaulted
  crdsmith validate --crds crds --server-side a.yaml    As `kubectl apply --server-side`
  helm template chart | crdsmith validate --crds crds -")]
pub struct Args {
    /// The CRDs; repeats [default: the config's first CRD output]
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// Objects that are already stored, so that those of the same name are updates; repeats
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// Judge writes to this subresource instead
    #[arg(long, value_enum, value_name = "NAME")]
    subresource: Option<Subresource>,
    /// Judge each write as a server-side apply, which refuses nulls that a create drops
    #[arg(long)]
    server_side: bool,
    /// Print the objects as they would be stored: as YAML, with the findings on standard error, or
    /// under "stored" with --format json
    #[arg(long)]
    stored: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    levels: Levels,
    /// Files, directories, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Subresource {
    Status,
}

/// The keys of `--format json` beside `findings`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Counts<'a> {
    checked: usize,
    invalid: usize,
    updates: usize,
    skipped: usize,
    skipped_kinds: &'a BTreeMap<String, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stored: Option<&'a [Stored]>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let inputs = args.crds.iter().chain(&args.old).chain(&args.paths);
    ensure!(
        inputs.filter(|path| is_stdin(path)).count() < 2,
        "standard input can be read only once; give the other input as a file"
    );
    let project = context.project_if_any()?;
    let release = context.kube_version(project.as_ref());
    let Selected { files, passed_over } = args.selection.files(&args.paths)?;
    ensure!(
        !files.is_empty(),
        "there is no .yaml, .yml or .json file in {}; check the path, or pass --markdown",
        listed(&args.paths)
    );

    let (crds, mut findings) = given_crds(&args.crds, project.as_ref(), context.kustomize)?;
    let catalog = Catalog::new(crds.iter().map(|one| one.crd.clone()), release);
    let old = read_old(&args.old, &catalog)?;
    let is_status_write = args.subresource.is_some();
    let job = Job {
        catalog: &catalog,
        old: &old,
        is_status_write,
        is_apply: args.server_side,
        keeps_stored: args.stored,
    };
    let mut tally = job.run(&files);
    tally.findings.extend(not_among(job.mentions(&passed_over), &files));

    findings.par_extend(tally.crds.par_iter().flat_map_iter(|name| doubts(&crds, name, release)));
    findings.append(&mut tally.findings);
    if Exit::of(&findings) != Exit::Failed {
        findings.extend(unmatched(&tally, !args.old.is_empty()));
    }
    let findings = args.levels.settings(project.as_ref()).apply(findings);
    let is_json = context.format == Format::Json;
    let counts = Counts {
        checked: tally.checked,
        invalid: tally.invalid,
        updates: tally.updates,
        skipped: tally.skipped.values().sum(),
        skipped_kinds: &tally.skipped,
        stored: (args.stored && is_json).then_some(&tally.stored),
    };
    let report =
        Report::new(findings, summary(&tally, !args.old.is_empty())).with_fields(counts)?;
    if !args.stored || is_json {
        return context.finish(&report);
    }
    report::print_bytes(stream(&tally.stored)?.as_bytes())?;
    report::note(report.render(context.format)?.trim_end());
    Ok(Exit::of(&report.findings))
}

/// The CRDs, and errors for those that could not be read while others could.
fn given_crds(
    paths: &[PathBuf],
    project: Option<&Project>,
    renders: bool,
) -> Result<(Vec<CrdFile>, Vec<Finding>)> {
    let mut paths = paths.to_vec();
    if paths.is_empty() {
        let output = project.and_then(|project| Some(project.path(project.crd_outputs().next()?)));
        let output =
            output.context("name the CRDs with --crds PATH; no config gives a CRD output")?;
        ensure!(
            output.exists(),
            "{} does not exist; run `crdsmith generate`, or give --crds",
            output.display()
        );
        paths.push(output);
    }
    let CrdSet { crds, mut findings, .. } = render_crds(&paths, renders)?;
    findings.retain(Finding::is_error);
    if crds.is_empty() && has_errors(&findings) {
        return Err(Failure(findings).into());
    }
    ensure!(!crds.is_empty(), "there is no CRD in {}; check --crds", listed(&paths));
    Ok((crds, findings))
}

/// An unread file would turn updates into creates, so it stops the run.
fn read_old(paths: &[PathBuf], catalog: &Catalog) -> Result<OldObjects> {
    let of_piece = |file: &File, _| -> Vec<_> {
        let values = file.objects().into_iter().map(|object| object.value);
        values.filter(|value| catalog.validator(value).is_some()).cloned().collect()
    };
    let known_objects = |path: &PathBuf| {
        let pieces = read_text(path).and_then(|text| map_pieces(text, of_piece));
        Ok(pieces.map_err(Failure::from)?.into_iter().flatten().collect())
    };
    let per_file: Vec<Result<Vec<_>>> =
        manifest_files(paths)?.par_iter().map(known_objects).collect();
    Ok(per_file.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Why the verdicts of the CRD with this name may not be those of a cluster.
fn doubts(crds: &[CrdFile], name: &str, release: KubeVersion) -> Vec<Finding> {
    let mut copies = crds.iter().rev().filter(|one| one.crd.name() == name);
    let Some(used) = copies.next() else { return Vec::new() };
    let differing = copies.find(|other| other.crd.spec != used.crd.spec).map(|other| {
        let message = format!(
            "{} has another form of this CRD; this later one was used",
            other.file.display()
        );
        Finding::new(&OBJECT_CRD_DOUBTFUL, message)
            .level(Level::Warning)
            .crd(name)
            .help("give only one to --crds")
    });
    let refusals = [lint::refusals(&used.crd, release), lint::empty_lists(&used.crd, &used.layout)];
    let refused = refusals.into_iter().flatten().next().map(|refusal| {
        let message = format!("the server would refuse this CRD: {}", refusal.message);
        let rule = &OBJECT_CRD_DOUBTFUL;
        Finding { rule, message, detail: None, ..refusal }
            .level(rule.level)
            .help("run `crdsmith lint` on it")
    });
    differing.into_iter().chain(refused).map(|finding| used.locate(finding)).collect()
}

fn unmatched(tally: &Tally, has_old: bool) -> Option<Finding> {
    let (level, message, help) = if tally.checked == 0 {
        (Level::Error, "no object was checked", "give --crds the CRDs of these objects")
    } else if has_old && tally.updates == 0 {
        (
            Level::Warning,
            "no object was judged as an update",
            "an old object needs the same kind, namespace and name",
        )
    } else {
        return None;
    };
    Some(Finding::new(&OBJECTS_UNMATCHED, message).level(level).help(help))
}

fn summary(tally: &Tally, has_old: bool) -> String {
    let mut text = format!("{} checked", count(tally.checked, "object"));
    if has_old {
        text += &format!(" ({})", count(tally.updates, "update"));
    }
    if tally.invalid > 0 {
        text += &format!(", {} invalid", tally.invalid);
    }
    let mut kinds: Vec<_> = tally.skipped.iter().collect();
    kinds.sort_by_key(|(_, number)| Reverse(**number));
    let mut named: Vec<_> = (kinds.iter().take(LISTED_KINDS))
        .map(|(kind, number)| {
            format!("{number} {}", if kind.is_empty() { "without a kind" } else { kind })
        })
        .collect();
    if kinds.len() > LISTED_KINDS {
        named.push(count(kinds.len() - LISTED_KINDS, "more kind"));
    }
    if !named.is_empty() {
        let skipped: usize = tally.skipped.values().sum();
        text += &format!(", {skipped} skipped for lack of a CRD ({})", named.join(", "));
    }
    text
}

fn stream(objects: &[Stored]) -> Result<String> {
    let document = |stored: &Stored| {
        let text = yaml::emit(&stored.object)
            .with_context(|| format!("{}:{}", stored.file, stored.line))?;
        Ok(format!("---\n{text}"))
    };
    objects.iter().map(document).collect()
}
