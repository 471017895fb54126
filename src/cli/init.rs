//! `crdsmith init`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use crdsmith_core::document::Text;
use crdsmith_core::finding::Failure;
use crdsmith_core::wording::count;
use crdsmith_rust::lower;
use serde::Serialize;

use crate::adopt::{Adoption, Left, Trial};
use crate::cli::{Context, Exit};
use crate::config::{FILE_NAME, Project};
use crate::generate::losses;
use crate::report::{self, Format, Report};
use crate::write;

const EXAMPLES: &str = "\
A CRD type has #[derive(CustomResource)], or derives JsonSchema and has `+groupName=...` in its doc
comment. CRD files that the repository has become the outputs, with the source and profile that
reproduce them. Nothing is built, unless a generator seems to patch types that cannot be read.

Examples:
  crdsmith init                                       Search this crate or workspace
  crdsmith init --manifest-path operator/Cargo.toml   Search one that lies elsewhere
  crdsmith init --force                               Start the config afresh";

/// Find the crate's CRD types and write crdsmith.yaml
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The Cargo.toml to search [default: the one at or above the config]
    #[arg(long, value_name = "FILE")]
    manifest_path: Option<PathBuf>,
    /// Replace an existing config
    #[arg(long)]
    force: bool,
}

/// The keys of `--format json` beside `findings`.
#[derive(Serialize)]
struct Written<'a> {
    config: String,
    /// By package.
    types: BTreeMap<&'a str, Vec<&'a String>>,
    /// The committed files that are outputs now.
    adopted: Vec<String>,
    /// The copies that are rightly no outputs.
    left: &'a [Left],
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let file = context.config.clone().unwrap_or_else(|| FILE_NAME.into());
    ensure!(
        args.force || file.symlink_metadata().is_err(),
        "{} exists already; edit it, or replace it with `crdsmith init --force`",
        file.display()
    );
    let directory = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let kube = context.kube_version(None);
    let trial = Trial { config: file.clone(), kube, read: context.read };
    let (mut adoption, discovery) = Adoption::find(args.manifest_path, directory, &trial)?;
    let unread = lower::unread_markers(&discovery.module_comments);
    if adoption.sources.is_empty() {
        if !adoption.findings.is_empty() {
            return Err(Failure(adoption.findings).into());
        }
        let cause = unread.first().and_then(|first| {
            Some(format!(" ({}:{}: {})", first.file.as_ref()?, first.line?, first.message))
        });
        bail!(
            "found no CRD type{}; give a struct `#[derive(JsonSchema)]`, and either `CustomResource` \
             or the doc line `/// +groupName=example.com`; for types that a macro declares, write a source with \
             `types`, `functions` or `command`; to start from CRD files, see `crdsmith import`",
            cause.unwrap_or_default()
        );
    }
    adoption.findings.extend(unread);
    let text = adoption.config_text(kube);
    let project =
        Project::parse(Text::from_bytes(&file, text.clone().into()).map_err(Failure::from)?)?;
    let shipped = adoption.shipped_losses(&project, kube);
    write::replace(&file, (text + &losses::accepting_section(&shipped)).as_bytes())?;
    adoption.findings.extend(shipped.into_iter().map(losses::accepted));

    let report =
        Report::new(std::mem::take(&mut adoption.findings), format!("Wrote {}", file.display()));
    let mut types = BTreeMap::<_, Vec<_>>::new();
    for source in &adoption.sources {
        types.entry(source.package.as_str()).or_default().extend(&source.types);
    }
    let adopted = adoption.adopted_files().into_iter().flatten().map(|it| it.display().to_string());
    let written = Written {
        config: file.display().to_string(),
        types,
        adopted: adopted.collect(),
        left: &adoption.left,
    };
    let exit = context.finish(&report.with_fields(written)?)?;
    if context.format == Format::Text {
        report::print_styled(&overview(&adoption, context, exit))?;
    }
    Ok(exit)
}

fn overview(adoption: &Adoption, context: &Context, exit: Exit) -> String {
    let mut text = String::new();
    let mut section = |noun: &str, rest: &str, items: Vec<String>| {
        if !items.is_empty() {
            text += &format!("  {} {rest}:\n", count(items.len(), noun));
            text.extend(items.iter().map(|item| format!("    {item}\n")));
        }
    };
    let as_it_is = "taken as it is, without markers or improvements";
    for source in &adoption.sources {
        let of = format!("of {}", source.package);
        let remark = if source.has_old_schemars {
            format!("; with schemars 0.8, `crd()` is {as_it_is}")
        } else {
            String::new()
        };
        section("CRD type", &format!("{of}{remark}"), source.types.iter().cloned().collect());
        section(
            "function",
            &format!("{of}, whose result is {as_it_is}"),
            source.functions.iter().cloned().collect(),
        );
        section(
            "program",
            &format!("{of}, whose output is {as_it_is}"),
            source.program().into_iter().collect(),
        );
        section(
            "type",
            &format!("{of} under `skipTypes`"),
            source.skip_types.iter().cloned().collect(),
        );
    }
    let adopted = adoption.adopted_files();
    let (edited, written): (Vec<&Path>, Vec<&Path>) =
        adopted.iter().flatten().partition(|it| adoption.is_edited_in_place(it));
    let shown = |files: Vec<&Path>| files.iter().map(|it| it.display().to_string()).collect();
    section("committed file", "that crdsmith writes from now on", shown(written));
    section("committed file", "in which crdsmith edits only the CRDs' own lines", shown(edited));
    let left = adoption.left.iter().map(|it| format!("{}: {}", it.file.display(), it.reason));
    section("file", "with CRDs that nothing keeps in step", left.collect());

    let flag = context.config.as_ref().map(|file| format!(" --config {}", file.display()));
    let run =
        |command: &str| format!("`crdsmith {command}{}`", flag.as_deref().unwrap_or_default());
    let first = if exit == Exit::Fine { "" } else { "fix the errors above, then " };
    let steps = match adopted.as_deref() {
        None => format!("run {}", run("generate")),
        Some([]) => format!("add an output as the warnings say, and run {}", run("generate")),
        Some(_) => format!(
            "run {} to see that nothing changes, then {}",
            run("diff git:HEAD"),
            run("generate")
        ),
    };
    text + &format!("Next, {first}{steps}\n")
}
