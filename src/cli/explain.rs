//! `crdsmith explain`.

use anyhow::Result;

use crate::cli::Exit;
use crate::report::text::{BOLD, level_style};
use crate::{report, rules};

/// Explain a rule, or list them all
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  crdsmith explain field-moved\n  crdsmith explain")]
pub struct Args {
    /// The id in a finding's brackets
    rule: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let text = match args.rule {
        Some(id) => {
            let rule = rules::find(&id).map_err(anyhow::Error::msg)?;
            let (level, style) = (rule.level, level_style(rule.level));
            let (summary, explanation) = (rule.summary, rule.explanation);
            format!("{BOLD}{id}{BOLD:#} ({style}{level}{style:#})\n\n{summary}\n\n{explanation}\n")
        }
        None => list(),
    };
    report::print_styled(&text).map(|()| Exit::Fine)
}

fn list() -> String {
    let width = rules::all().map(|rule| rule.id.len()).max().unwrap_or_default();
    let groups = rules::groups().map(|(heading, rules)| {
        let lines = rules.iter().map(|rule| format!("  {:width$}  {}\n", rule.id, rule.summary));
        format!("{BOLD}{heading}{BOLD:#}\n{}", lines.collect::<String>())
    });
    groups.join("\n")
}
