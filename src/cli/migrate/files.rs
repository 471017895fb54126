//! `crdsmith migrate files`.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::finding::{Failure, Finding, Level, has_errors};
use crdsmith_core::migration::rules::{MANIFEST_OUTDATED, MIGRATION_IRREVERSIBLE};
use crdsmith_core::migration::{Direction, Migration};
use crdsmith_core::wording::count;
use rayon::prelude::*;
use serde::Serialize;

use super::MigrationArgs;
use super::progress::Progress;
use crate::cli::{Context, Exit, Levels};
use crate::input::kustomize::render_crds;
use crate::input::{Selected, Selection, is_stdin, passed_over};
use crate::migrate::diff::Diff;
use crate::migrate::files::{Job, Mode, Outcome};
use crate::migrate::proof::Changed;
use crate::migrate::values::{self, Charts};
use crate::migrate::{Run, kustomize};
use crate::report::{self, Format, Report};
use crate::write::Batch;

const EXAMPLES: &str = "\
Examples:
  crdsmith migrate files -m move.yaml deploy/            Show the diff
  crdsmith migrate files -m move.yaml --write deploy/    Rewrite the files
  crdsmith migrate files --check samples/                In CI, with the config's migrations
  crdsmith migrate files -m move.yaml --write - < a.yaml Standard input to standard output";

/// How much text is read between two rounds of output, which bounds the diffs held in memory.
const ROUND_BYTES: u64 = 2 << 20;

/// Rewrite manifests; by default only show the diff
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    migrations: MigrationArgs,
    /// Replace the files; if any file fails, none is written
    #[arg(long)]
    write: bool,
    /// Exit with 1 while something is left to migrate
    #[arg(long, conflicts_with = "write")]
    check: bool,
    /// Undo the migrations, last first
    #[arg(long)]
    reverse: bool,
    /// With --reverse, pass over the steps that cannot be undone
    #[arg(long, requires = "reverse")]
    skip_lossy: bool,
    /// Validate the results against the CRDs in this file or directory
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    levels: Levels,
    /// Files, directories, or `-`
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

/// The keys of `--format json` beside `findings`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    files: usize,
    changed_files: usize,
    changed_objects: usize,
    written: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let mut migrations = args.migrations.load_for_files(context)?;
    let mut totals = Totals::default();
    if args.reverse {
        migrations.reverse();
        totals.findings = irreversible(&migrations, args.skip_lossy)?;
    }
    let mode = match (args.write, args.check) {
        (true, _) => Mode::Write,
        (_, true) => Mode::Check,
        _ => Mode::Show,
    };
    let direction = if args.reverse { Direction::Reverse } else { Direction::Forward };
    let catalog = catalog(&args.crds, &migrations, context)?;
    let Selected { mut files, passed_over: mut others } = args.selection.files(&args.paths)?;
    drop_migration_files(&mut files, &migrations);
    let is_excluded = args.selection.excluder(&args.paths)?;
    let charts = Charts::of(&files, &migrations);
    let run = Run { migrations: &migrations, direction, charts: &charts };
    let followed = kustomize::follow(&files, run);
    let mut unlisted = followed.unlisted(&files, &args.paths);
    unlisted.retain(|file| !is_excluded(file));
    others.retain(|file| !unlisted.contains(file));
    files.extend(unlisted);
    let mut kustomizations = kustomize::in_repository(&args.paths, &migrations);
    kustomizations.retain(|file| !is_excluded(file));
    let keeps_new = !kustomizations.is_empty() || !charts.is_empty();
    let job = Job { run, mode, catalog: catalog.as_ref(), followed: &followed, keeps_new };

    let progress = Progress::new(files.len());
    for round in rounds(&files) {
        let outcomes = round.par_iter().map(|file| job.run(file)).collect::<Result<Vec<_>>>()?;
        for (file, outcome) in round.iter().zip(outcomes) {
            if let Some(diff) = outcome.diff.as_ref().filter(|_| context.format == Format::Text) {
                progress.suspend(|| print_diff(diff))?;
            }
            totals.add(file, outcome, context.format, keeps_new);
        }
        progress.advance(round.len());
    }
    drop(progress);
    let mentions = others.par_iter().flat_map_iter(|file| job.mention(file)).collect();
    totals.findings.extend(passed_over::not_among(mentions, &files));
    let project = context.project_if_any()?;
    let (settings, kube) =
        (args.levels.settings(project.as_ref()), context.kube_version(project.as_ref()));
    totals.findings = settings.apply(totals.findings);
    // With a file refused, the renderings would differ for that reason alone.
    if totals.findings.iter().all(|one| !one.is_error() || one.rule == &MANIFEST_OUTDATED) {
        for (proof, noun) in [
            (kustomize::prove(&kustomizations, &totals.new, run)?, "kustomization"),
            (values::prove(&totals.new, &is_excluded, run, kube)?, "chart"),
        ] {
            totals.findings.extend(settings.apply(proof.findings));
            totals.proven.push((proof.proven, noun));
        }
    }
    totals.finish(files.len(), mode, &migrations, context)
}

/// Refuses steps that cannot be undone, or warns of them.
fn irreversible(migrations: &[Migration], skip: bool) -> Result<Vec<Finding>, Failure> {
    let mut findings = Vec::new();
    for migration in migrations {
        for (index, step) in migration.steps.iter().enumerate() {
            let Some(loss) = step.loss() else { continue };
            let message = format!("`{step}` loses data and cannot be reversed: {loss}");
            let finding =
                migration.locate(Finding::new(&MIGRATION_IRREVERSIBLE, message), Some(index));
            findings.push(if skip {
                finding.level(Level::Warning)
            } else {
                finding.help("pass --skip-lossy to reverse only the other steps")
            });
        }
    }
    if has_errors(&findings) { Err(Failure(findings)) } else { Ok(findings) }
}

fn catalog(
    paths: &[PathBuf],
    migrations: &[Migration],
    context: &Context,
) -> Result<Option<Catalog>> {
    if paths.is_empty() {
        return Ok(None);
    }
    let crds = render_crds(paths, context.kustomize)?.complete()?;
    ensure!(!crds.is_empty(), "--crds names no CustomResourceDefinition; check the path");
    for (migration, file) in
        migrations.iter().flat_map(|one| crds.iter().map(move |crd| (one, crd)))
    {
        migration.check_expressions(&file.crd).map_err(Failure::from)?;
    }
    let release = context.kube_version(context.project_if_any()?.as_ref());
    Ok(Some(Catalog::new(crds.into_iter().map(|file| file.crd), release)))
}

/// `target: any` would match the migration file itself.
fn drop_migration_files(files: &mut Vec<PathBuf>, migrations: &[Migration]) {
    let names: HashSet<_> = migrations.iter().map(|one| one.file.file_name()).collect();
    let real: HashSet<_> = migrations.iter().flat_map(|one| one.file.canonicalize()).collect();
    files.retain(|file| {
        !names.contains(&file.file_name())
            || !file.canonicalize().is_ok_and(|it| real.contains(&it))
    });
}

fn rounds(files: &[PathBuf]) -> impl Iterator<Item = &[PathBuf]> {
    let mut bytes = 0;
    files.split_inclusive(move |file| {
        bytes += file.metadata().map_or(0, |metadata| metadata.len()).max(1024);
        let is_full = bytes >= ROUND_BYTES;
        if is_full {
            bytes = 0;
        }
        is_full
    })
}

fn print_diff(diff: &Diff) -> Result<()> {
    if !std::io::stdout().is_terminal() {
        return report::print_streamed(diff);
    }
    let diff = diff.to_string();
    report::print_styled(
        &diff.lines().map(|line| report::text::diff_line(line) + "\n").collect::<String>(),
    )
}

#[derive(Default)]
struct Totals {
    findings: Vec<Finding>,
    matched: usize,
    changed: usize,
    changed_files: usize,
    templates: usize,
    staged: Batch,
    filtered: Option<Vec<u8>>,
    has_stdin: bool,
    new: Changed,
    /// How many were rendered, by noun.
    proven: Vec<(usize, &'static str)>,
}

impl Totals {
    fn add(&mut self, file: &Path, outcome: Outcome, format: Format, keeps_new: bool) {
        self.findings.extend(outcome.findings);
        self.matched += outcome.matched;
        self.changed += outcome.changed;
        self.changed_files += usize::from(outcome.changed > 0);
        self.templates += usize::from(outcome.is_template);
        self.staged.absorb(outcome.staged);
        self.filtered = self.filtered.take().or(outcome.filtered);
        self.has_stdin |= is_stdin(file);
        if let Some(diff) = outcome.diff.as_ref().filter(|_| format != Format::Text) {
            let message = format!("{} to migrate", count(outcome.changed, "object"));
            let finding = Finding::new(&MANIFEST_OUTDATED, message).level(Level::Info).file(file);
            self.findings.push(finding.detail(diff.to_string()));
        }
        let new = outcome.new.or(outcome.diff.filter(|_| keeps_new).map(Diff::into_new));
        self.new.extend(new.and_then(|new| Some((file.canonicalize().ok()?, new))));
    }

    fn finish(
        self,
        files: usize,
        mode: Mode,
        migrations: &[Migration],
        context: &Context,
    ) -> Result<Exit> {
        let is_written = mode == Mode::Write && !has_errors(&self.findings);
        let work =
            format!("{} in {}", count(self.changed, "object"), count(self.changed_files, "file"));
        let mut summary = match mode {
            Mode::Write if !is_written => "Nothing was written".into(),
            _ if self.changed == 0 && has_errors(&self.findings) => {
                format!("Read {}", count(files, "file"))
            }
            _ if self.matched == 0 => {
                let targets: Vec<_> = migrations.iter().map(|one| one.target.to_string()).collect();
                format!(
                    "Nothing to migrate in {} (no object is {})",
                    count(files, "file"),
                    targets.join(" or ")
                )
            }
            _ if self.changed == 0 => format!("Nothing to migrate in {}", count(files, "file")),
            Mode::Write => format!("Migrated {work}"),
            Mode::Check => format!("{work} left to migrate"),
            Mode::Show => format!("--write would migrate {work}"),
        };
        if self.templates > 0 {
            summary += &format!(" ({} left alone)", count(self.templates, "Helm template"));
        }
        for (number, noun) in self.proven.iter().filter(|(number, _)| *number > 0) {
            summary += &format!(" ({} rendered and checked)", count(*number, noun));
        }
        if is_written {
            self.staged.commit()?;
        }
        let report = Report::new(self.findings, summary).with_fields(Counts {
            files,
            changed_files: self.changed_files,
            changed_objects: self.changed,
            written: is_written,
        })?;
        if mode != Mode::Write || !self.has_stdin {
            return context.finish(&report);
        }
        // Standard output is the migrated text, so all else goes to standard error.
        report::note(report.render(context.format)?.trim_end());
        report::print_bytes(&self.filtered.filter(|_| is_written).unwrap_or_default())?;
        Ok(Exit::of(&report.findings))
    }
}
