//! `crdsmith diff`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use crdsmith_core::finding::Level;

use crate::cli::{Context, Exit};
use crate::input::is_stdin;
use crate::report;
use crate::review::{Options, Sides, Source};

const AFTER_HELP: &str = "\
A side is a file, a directory, `-`, `git:REF` (the configured outputs at that ref), `git:REF:PATH`
or `cluster:[CONTEXT]`. CRDs pair by name. Breaking changes are errors, risky ones warnings, and
safe ones info.

Examples:
  crdsmith diff                               This branch's types against the merge base
  crdsmith diff git:v1.2.0                    The types against a release
  crdsmith diff --released git:latest-tag     Fail only on what breaks the last release
  crdsmith diff -k git:main:config/crd config/crd    kubebuilder's layout, with its patches
  crdsmith diff old/crds new/crds             Two directories; needs no config
  crdsmith diff cluster: dist/crds.yaml       What applying a bundle would change
  crdsmith diff --objects deploy/             Which of these manifests would break
  crdsmith diff --format markdown > api.md    A pull request comment
  crdsmith diff --format html > api.html      A page to read it on";

/// Say what a schema change does to users
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The CRDs before the change [default: the merge base with the default branch]
    old: Option<Source>,
    /// The CRDs after it [default: fresh output from the config's sources]
    new: Option<Source>,
    /// Fail only on what newly breaks this side, such as git:latest-tag [default: the config's `released`]
    #[arg(long, value_name = "SIDE")]
    released: Option<Source>,
    /// Check new and changed fields against the API conventions
    #[arg(long)]
    conventions: bool,
    /// Say which of these objects would be refused or lose data; repeats
    #[arg(long, value_name = "PATH")]
    objects: Vec<PathBuf>,
    /// Exit with 1 on findings of this level or above
    #[arg(long, value_enum, value_name = "LEVEL", default_value_t = FailOn::Error)]
    fail_on: FailOn,
    /// Show every place of a repeated change, every witness, and each waiver
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum FailOn {
    /// Breaking changes
    Error,
    /// Breaking or risky changes
    Warning,
    /// Any change
    Info,
    /// Only report
    #[value(alias = "none")]
    Never,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let sources = [&args.old, &args.new, &args.released].into_iter().flatten();
    let piped_sides =
        sources.filter(|side| matches!(side, Source::Path(path) if is_stdin(path))).count();
    ensure!(
        piped_sides == 0 || !args.objects.iter().any(|path| is_stdin(path)),
        "a side and --objects cannot both be `-`; put one of them in a file"
    );
    ensure!(piped_sides <= 1, "only one side can be `-`; put the other in a file");
    let project = context.project_if_any()?;
    let (project, renders) = (project.as_ref(), context.kustomize);
    let kube = context.kube_version(project);
    let (old, new) = (args.old.as_ref(), args.new.as_ref());
    // What a cluster has, its users have, whether it was released or not.
    let configured = project.filter(|_| !matches!(old, Some(Source::Cluster(_))));
    let released = match (args.released, configured) {
        (None, Some(project)) => Source::released(project)?,
        (given, _) => given,
    };
    let mut sides = Sides::read(old, new, project, kube, renders)?;
    if let Some(released) = &released {
        sides.read_released(released, [old, new], project, kube, renders)?;
    }
    // Freeing large schemas node by node takes a noticeable part of the run, which ends here.
    let sides = Box::leak(Box::new(sides));
    let options = Options { objects: &args.objects, conventions: args.conventions, kube };
    let review = crate::review::review(sides, project, &options)?;
    report::print_styled(&review.render(context.format, args.all)?)?;

    let threshold = match args.fail_on {
        FailOn::Error => Some(Level::Error),
        FailOn::Warning => Some(Level::Warning),
        FailOn::Info => Some(Level::Info),
        FailOn::Never => None,
    };
    let fails = threshold.is_some_and(|level| review.level() >= Some(level));
    let notes: Vec<_> = review.notes.into_iter().map(|note| note.finding).collect();
    Ok(match Exit::of(&notes) {
        Exit::Failed => Exit::Failed,
        _ if fails => Exit::Findings,
        _ => Exit::Fine,
    })
}
