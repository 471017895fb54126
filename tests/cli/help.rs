//! `--help`, `explain`, `completions`, and the rule reference.

use crate::support::{Scratch, assert_golden, repository};

#[test]
fn every_command_has_examples() {
    let (scratch, mut pending, mut leaves) = (Scratch::new(), vec![Vec::<String>::new()], 0);
    while let Some(command) = pending.pop() {
        let args: Vec<_> = command.iter().map(String::as_str).chain(["--help"]).collect();
        let help = scratch.run(&args).exits(0).stdout;
        assert!(help.contains("Examples:"), "{command:?} has no examples");
        // Commands are listed between the usage line and the options, under one or more headings.
        let usage = help.lines().skip_while(|line| !line.starts_with("Usage:"));
        if !usage.clone().next().unwrap().ends_with("<COMMAND>") {
            leaves += 1;
            continue;
        }
        let lines = usage
            .take_while(|line| *line != "Options:")
            .filter(|line| line.starts_with("  ") && !line.starts_with("   "));
        let names =
            lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        pending.extend(names.map(|name| [command.clone(), vec![name.to_owned()]].concat()));
    }
    assert!(leaves > 12, "only {leaves} commands were found");
}

#[test]
fn a_flag_that_a_command_would_ignore_is_an_error_and_is_not_in_its_help() {
    let scratch = Scratch::new();
    for (args, command, flag) in [
        ("generate -k", "generate", "--kustomize"),
        ("-k check", "check", "--kustomize"),
        ("fmt --config a.yaml crd.yaml", "fmt", "--config"),
        ("chart -k check", "chart check", "--kustomize"),
        ("migrate files --read build .", "migrate files", "--read"),
        ("completions bash --format markdown", "completions", "--format"),
    ] {
        let run = |line: &str| scratch.run(&line.split(' ').collect::<Vec<_>>());
        run(args).exits(2).says(&format!("`{flag}` has no effect on `{command}`"));
        assert!(!run(&format!("{command} --help")).exits(0).stdout.contains(flag), "{command}");
    }
    scratch.run(&["lint", "--help"]).exits(0).says("--kustomize");
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        Scratch::new().run(&["completions", shell]).exits(0).says("migrate");
    }
}

#[test]
fn the_migration_schema_requires_no_optional_key_of_ensure() {
    let schema = Scratch::new().run(&["schema", "migration"]).exits(0).json();
    let steps = schema["definitions"]["Step"]["oneOf"].as_array().unwrap();
    let ensure = steps.iter().find_map(|step| step["properties"].get("ensure")).unwrap();
    assert_eq!(ensure["required"], serde_json::json!(["path", "item"]));
}

#[test]
fn explain_hints_at_a_mistyped_rule() {
    Scratch::new().run(&["explain", "output-stale"]).exits(0).says("crdsmith generate");
    Scratch::new().run(&["explain", "output-stael"]).exits(2).says("did you mean `output-stale`?");
}

#[test]
fn the_rule_reference_is_current() {
    let page = Scratch::new().run(&["explain", "--format=markdown"]).exits(0).stdout;
    assert_golden(&repository("docs/reference/rules.md"), &page);
}

#[test]
fn every_failure_is_json_when_that_is_asked_for() {
    for (args, cause) in [
        (["generate", "--format=json"].as_slice(), "there is no crdsmith.yaml"),
        (&["lint", "absent.yaml", "--format", "json"], "absent.yaml does not exist"),
        (&["lint", "--nothing", "--format", "json"], "unexpected argument '--nothing'"),
    ] {
        let run = Scratch::new().run(args).exits(2);
        assert_eq!(run.rules(), ["command-failed"]);
        assert!(run.findings()[0]["message"].as_str().unwrap().contains(cause), "{run}");
        assert!(run.stderr.contains(cause), "{run}");
    }
}
