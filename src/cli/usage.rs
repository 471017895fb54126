//! How `--help` groups the commands, and which global flags each command has a use for.

use std::fmt::Write;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

/// The commands by task, in the order of `--help`.
const TASKS: [(&str, &[&str]); 6] = [
    ("Generate CRDs", &["init", "generate", "check", "fmt"]),
    ("Check and review", &["lint", "validate", "diff", "chart", "rehearse"]),
    ("Change an API", &["migrate", "webhook"]),
    ("Adopt what you have", &["import", "markers", "improvements"]),
    ("Set up your tools", &["schema", "completions"]),
    ("Get help", &["explain", "help"]),
];

/// The global flags that would do nothing for a command, by their ids in `Context`.
fn ignored_flags(command: &str) -> &'static [&'static str] {
    match command {
        "init" | "generate" | "check" | "improvements" | "chart check" | "rehearse" => {
            &["kustomize"]
        }
        "import" => &["config", "read"],
        "migrate files" | "migrate cluster" => &["read"],
        "migrate contract" | "webhook" => &["kube_version", "read"],
        "migrate status" => &["kube_version", "kustomize", "read"],
        "fmt" | "markers" | "explain" | "migrate restore" => {
            &["config", "kube_version", "kustomize", "read"]
        }
        "schema" | "completions" => &["config", "kube_version", "kustomize", "read", "format"],
        _ => &[],
    }
}

/// Groups the commands of `--help`, and leaves each command's ignored flags out of its own.
pub fn with_help(mut root: Command) -> Command {
    let globals = root.clone();
    root = root.mut_subcommands(|command| hide_ignored_flags(command, "", &globals));
    let (header, literal) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let mut tasks = String::new();
    for (task, names) in TASKS {
        let _ = writeln!(tasks, "{header}{task}:{header:#}");
        for name in names {
            // A cargo feature may leave a command out, and clap adds `help` later.
            let about = match root.find_subcommand(name).and_then(Command::get_about) {
                Some(about) => about.to_string(),
                None if *name == "help" => "Print the help of a command".to_owned(),
                None => continue,
            };
            let _ = writeln!(tasks, "  {literal}{name:12}{literal:#}  {about}");
        }
        tasks.push('\n');
    }
    root.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{tasks}{header}Options:{header:#}\n\
         {{options}}{{after-help}}"
    ))
}

/// A command's own copy of a global flag takes the place of the one that it would inherit.
fn hide_ignored_flags(command: Command, parent: &str, root: &Command) -> Command {
    let path = format!("{parent} {}", command.get_name());
    let ignored = ignored_flags(path.trim_start());
    let flags = root.get_arguments().filter(|flag| ignored.contains(&flag.get_id().as_str()));
    (command.args(flags.map(|flag| flag.clone().hide(true))))
        .mut_subcommands(|child| hide_ignored_flags(child, &path, root))
}

/// Fails if the arguments have a global flag that their command would ignore.
pub fn refuse_ignored_flags(root: &mut Command, matches: &ArgMatches) -> Result<(), clap::Error> {
    let levels = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
    let command = levels.map(|(name, _)| name).collect::<Vec<_>>().join(" ");
    let is_given = |id: &&&str| matches.value_source(id) == Some(ValueSource::CommandLine);
    let Some(id) = ignored_flags(&command).iter().find(is_given) else { return Ok(()) };
    let flag = id.replace('_', "-");
    let message = format!("`--{flag}` has no effect on `{command}`; remove it");
    Err(root.error(ErrorKind::ArgumentConflict, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_under_a_task() {
        for name in crate::cli::command().get_subcommands().map(Command::get_name) {
            assert!(TASKS.iter().any(|(_, names)| names.contains(&name)), "{name} has no task");
        }
    }
}
