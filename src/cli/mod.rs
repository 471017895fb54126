//! The command line: one file per command, each with its `Args` and its `run`.

mod advice;
mod chart;
mod check;
mod context;
mod diff;
mod explain;
mod fmt;
mod generate;
mod import;
mod improvements;
mod init;
mod levels;
mod lint;
mod markers;
mod migrate;
mod outputs;
#[cfg(feature = "rehearse")]
mod rehearse;
mod schema;
mod usage;
mod validate;
#[cfg(feature = "webhook")]
mod webhook;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::limits;
use crdsmith_core::wording::inert;

use self::context::{Context, Exit};
use self::levels::Levels;
use crate::report::rules::COMMAND_FAILED;
use crate::report::{self, Format, Report};

const AFTER_HELP: &str = "\
Examples:
  crdsmith init && crdsmith generate    Write CRDs from this crate's types
  crdsmith check                        Fail if a committed copy is stale
  crdsmith diff                         Review this branch's API changes

Exit codes: 0 fine, 1 findings at error level, 2 could not do the job.";

const COMPLETIONS_HELP: &str = "\
Examples:
  source <(crdsmith completions bash)     In ~/.bashrc
  source <(crdsmith completions zsh)      In ~/.zshrc, after compinit
  crdsmith completions fish | source      In ~/.config/fish/config.fish";

/// Generate, check, review and migrate Kubernetes CRDs from Rust API types
#[derive(Parser)]
#[command(name = "crdsmith", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Generate(generate::Args),
    Check(check::Args),
    Improvements(improvements::Args),
    Fmt(fmt::Args),
    Lint(lint::Args),
    Validate(validate::Args),
    Diff(diff::Args),
    /// Carry manifests and stored objects across a schema change
    #[command(subcommand)]
    Migrate(migrate::Command),
    #[cfg(feature = "webhook")]
    Webhook(webhook::Args),
    Import(import::Args),
    Markers(markers::Args),
    /// Check Helm charts
    #[command(subcommand)]
    Chart(chart::Command),
    #[cfg(feature = "rehearse")]
    Rehearse(rehearse::Args),
    Explain(explain::Args),
    Schema(schema::Args),
    /// Print a completion script for a shell
    #[command(after_help = COMPLETIONS_HELP)]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, context: &Context) -> Result<Exit> {
        anyhow::ensure!(
            context.format != Format::Html || matches!(self, Self::Diff(_)),
            "only `diff` writes a page; use --format text, markdown, json or github"
        );
        match self {
            Self::Init(args) => init::run(args, context),
            Self::Generate(args) => generate::run(args, context),
            Self::Check(args) => check::run(args, context),
            Self::Improvements(args) => improvements::run(args, context),
            Self::Fmt(args) => fmt::run(args, context),
            Self::Lint(args) => lint::run(args, context),
            Self::Validate(args) => validate::run(args, context),
            Self::Diff(args) => diff::run(args, context),
            Self::Migrate(command) => command.run(context),
            #[cfg(feature = "webhook")]
            Self::Webhook(args) => webhook::run(args, context),
            Self::Import(args) => import::run(args, context),
            Self::Markers(args) => markers::run(args, context),
            Self::Chart(command) => command.run(context),
            #[cfg(feature = "rehearse")]
            Self::Rehearse(args) => rehearse::run(args, context),
            Self::Explain(args) => explain::run(args, context),
            Self::Schema(args) => schema::run(args),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut command(), "crdsmith", &mut script);
                report::print_bytes(&script).map(|()| Exit::Fine)
            }
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn run_cli() -> ExitCode {
    let Cli { command, mut context } = parse().unwrap_or_else(|error| refuse_arguments(&error));
    context.keeps_lock_file = matches!(command, Command::Check(_));
    let format = context.format;
    // The main thread's stack is too small for input that nests up to the limit.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(limits::STACK_BYTES).build_global();
    let worker = std::thread::Builder::new().stack_size(limits::STACK_BYTES);
    let outcome = match worker.spawn(move || command.run(&context)).map(|worker| worker.join()) {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(_)) => Err(anyhow::anyhow!("this is a fault in crdsmith; please report it")),
        Err(error) => Err(anyhow::Error::new(error).context("cannot start a thread")),
    };
    let exit = outcome.unwrap_or_else(|error| {
        print_failure(error, format);
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn command() -> clap::Command {
    usage::with_help(Cli::command())
}

fn parse() -> Result<Cli, clap::Error> {
    let mut command = command();
    let matches = command.try_get_matches_from_mut(std::env::args_os())?;
    usage::refuse_ignored_flags(&mut command, &matches)?;
    Cli::from_arg_matches(&matches)
}

/// Prints help or a usage error, and exits.
fn refuse_arguments(error: &clap::Error) -> ! {
    let arguments: Vec<_> = std::env::args_os().collect();
    let wants_json = arguments.iter().any(|argument| argument == "--format=json")
        || arguments.windows(2).any(|pair| pair == ["--format", "json"]);
    if wants_json && error.use_stderr() {
        let text = error.to_string();
        let message = text.trim_start_matches("error: ").trim_end();
        print_findings(vec![Finding::new(&COMMAND_FAILED, message)], Format::Json);
    }
    error.exit()
}

fn print_failure(error: anyhow::Error, format: Format) {
    match error.downcast::<Failure>() {
        Ok(Failure(findings)) => print_findings(findings, format),
        Err(error) => {
            note_error(&error);
            if format == Format::Json {
                print_findings(vec![Finding::new(&COMMAND_FAILED, format!("{error:#}"))], format);
            }
        }
    }
}

fn print_findings(findings: Vec<Finding>, format: Format) {
    if matches!(format, Format::Text | Format::Html) {
        report::note_findings(&findings);
    } else if let Err(error) = Report::new(findings, "").print(format) {
        note_error(&error);
    }
}

fn note_error(error: &anyhow::Error) {
    let style = report::text::level_style(Level::Error);
    report::note(format_args!("{style}error{style:#}: {}", inert(&format!("{error:#}"))));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_consistent() {
        command().debug_assert();
    }
}
