//! `crdsmith improvements`.

use std::fmt::Write;

use anyhow::{Result, ensure};
use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use crdsmith_core::wording::{count, inert};
use crdsmith_diff::{self as diff, Change};
use crdsmith_rust::lower::{Improvement, Profile};
use serde::Serialize;

use crate::cli::{Context, Exit};
use crate::config::{Project, Source};
use crate::generate::fresh_crds;
use crate::report::markdown::{code, prose, row};
use crate::report::text::{BOLD, DIM};
use crate::report::{self, Format, Report};

/// How many findings text shows for each improvement, unless it is asked for by name.
const SHOWN: usize = 3;

/// List the improvements over kube's schema that would change this project
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  crdsmith improvements                  Each that would change a CRD, and what it does to users
  crdsmith improvements integer-bounds   Every change that this one makes

To take one on, add its name to the source's `improvements` and run `crdsmith generate`.")]
pub struct Args {
    /// Only these, with all their changes
    #[arg(value_name = "NAME", value_parser = str::parse::<Improvement>)]
    names: Vec<Improvement>,
}

#[derive(Serialize)]
struct Listing {
    improvements: Vec<Preview>,
}

/// What taking on one improvement would do.
#[derive(Serialize)]
struct Preview {
    name: Improvement,
    change: &'static str,
    effect: &'static str,
    breaking: usize,
    risky: usize,
    safe: usize,
    /// What `diff` would report, the most serious first, or the errors of `generate`.
    findings: Vec<Finding>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let project = context.project()?;
    let sources = &project.config.sources;
    ensure!(
        sources.iter().any(|source| source.profile == Profile::Kube),
        "no source in {} has `profile: kube`; the default profile has every improvement already, \
         and CRDs from `functions`, `command` or `files` are taken as they are",
        project.file.display()
    );
    let release = context.kube_version(Some(&project));
    let current = fresh_crds(&project, release)?;
    let mut improvements = Vec::new();
    for name in Improvement::ALL {
        let is_wanted = args.names.is_empty() || args.names.contains(&name);
        if is_wanted && sources.iter().any(|source| lacks(source, name)) {
            let preview = Preview::new(name, &project, &current, release)?;
            improvements.extend((!preview.findings.is_empty()).then_some(preview));
        }
    }
    let shown = if args.names.is_empty() { SHOWN } else { usize::MAX };
    match context.format {
        Format::Json => {
            Report::default().with_fields(Listing { improvements })?.print(Format::Json)
        }
        Format::Markdown => report::print_styled(&table(&improvements)),
        _ => report::print_styled(&text(&improvements, shown)),
    }?;
    Ok(Exit::Fine)
}

fn lacks(source: &Source, improvement: Improvement) -> bool {
    source.profile == Profile::Kube && !source.improvements.contains(&improvement)
}

impl Preview {
    fn new(
        name: Improvement,
        project: &Project,
        current: &[Crd],
        release: KubeVersion,
    ) -> Result<Self> {
        let mut improved = project.clone();
        let sources = improved.config.sources.iter_mut().filter(|source| lacks(source, name));
        sources.for_each(|source| source.improvements.push(name));
        let mut findings = match fresh_crds(&improved, release) {
            Ok(crds) => diff::compare(current, &crds).iter().map(Change::finding).collect(),
            Err(error) => error.downcast::<Failure>()?.0,
        };
        findings.sort_by_key(|it| (it.level != Level::Error, it.level != Level::Warning));
        let at = |level| findings.iter().filter(|finding| finding.level == level).count();
        let (breaking, risky, safe) = (at(Level::Error), at(Level::Warning), at(Level::Info));
        let (change, effect) = name.explanation();
        Ok(Self { name, change, effect, breaking, risky, safe, findings })
    }

    fn counts(&self) -> String {
        let counts = [(self.breaking, "breaking"), (self.risky, "risky"), (self.safe, "safe")];
        let counts = counts.into_iter().filter(|(number, _)| *number > 0);
        counts.map(|(number, class)| format!("{number} {class}")).collect::<Vec<_>>().join(", ")
    }
}

fn text(previews: &[Preview], shown: usize) -> String {
    let mut text = String::new();
    for preview @ Preview { name, change, effect, findings, .. } in previews {
        let _ = writeln!(text, "{BOLD}{name}{BOLD:#}: {}", preview.counts());
        let _ = writeln!(text, "  {change}.\n  {effect}.");
        for Finding { crd, version, path, message, .. } in findings.iter().take(shown) {
            let path = path.as_ref().map(ToString::to_string);
            let at: Vec<_> = [crd, version, &path].into_iter().flatten().cloned().collect();
            let _ = writeln!(text, "  - {DIM}{}:{DIM:#} {}", inert(&at.join(" ")), inert(message));
        }
        if findings.len() > shown {
            let more = findings.len() - shown;
            let _ = writeln!(text, "  - and {more} more: `crdsmith improvements {name}`");
        }
        text.push('\n');
    }
    text + &closing_line(previews)
}

fn table(previews: &[Preview]) -> String {
    let rows = previews.iter().map(|it| {
        row(&[code(&it.name.to_string()), prose(it.change), prose(it.effect), it.counts()])
    });
    match rows.collect::<String>() {
        rows if rows.is_empty() => closing_line(previews),
        rows => format!("| Name | Change | Effect on users | Here |\n|---|---|---|---|\n{rows}"),
    }
}

fn closing_line(previews: &[Preview]) -> String {
    match previews.len() {
        0 => "no improvement would change a CRD\n".to_owned(),
        number => format!(
            "{} would change a CRD; to take one on, add it to the source's `improvements`\n",
            count(number, "improvement")
        ),
    }
}
