//! The four formats, and the exit code.

use serde_json::{Value, json};

use super::{diff, object, pair, string, strings};
use crate::support::{Run, Scratch, assert_golden, repository};

fn review() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/diff/review"), "");
    scratch
}

#[test]
fn each_format_is_pinned() {
    for (format, file) in [("text", "txt"), ("markdown", "md"), ("json", "json"), ("github", "log")]
    {
        let run = review().run(&["diff", "old.yaml", "new.yaml", "--format", format]).exits(1);
        assert_golden(
            &repository(&format!("tests/fixtures/diff/review/expected.{file}")),
            &run.stdout,
        );
    }
}

#[test]
fn colour_follows_the_environment() {
    let scratch = review();
    let has_colour = |variables: &[(&str, &str)]| {
        let mut command = scratch.command();
        command.args(["diff", "old.yaml", "new.yaml"]).env_remove("NO_COLOR");
        Run::of(command.envs(variables.iter().copied())).stdout.contains("\u{1b}[31m")
    };
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
    assert!(!has_colour(&[]));
}

#[test]
fn fail_on_sets_the_level() {
    let field = |schema| object(json!({"a": schema}));
    for (new, failing_from) in [
        (json!({"type": "integer"}), 1),
        (json!({"type": "string", "default": "x"}), 2),
        (json!({"type": "string", "nullable": true}), 3),
        (string(), 4),
    ] {
        let scratch = pair(field(string()), field(new));
        for (strictness, level) in ["never", "error", "warning", "info"].into_iter().enumerate() {
            diff(&scratch, &["old.json", "new.json", "--fail-on", level])
                .exits((strictness >= failing_from).into());
        }
    }
}

#[test]
fn a_repeated_change_is_one_entry_but_every_place_is_in_the_json() {
    let all = |names| object((0..40).map(|at| (format!("part{at}"), strings(names))).collect());
    let scratch = pair(all(&["image"]), all(&["image", "stopSignal"]));
    for format in ["text", "markdown"] {
        let run =
            scratch.run(&["diff", "old.json", "new.json", "--format", format]).says("40 places");
        assert_eq!(run.stdout.matches("stopSignal").count(), 1, "{run}");
    }
    assert_eq!(diff(&scratch, &["old.json", "new.json"]).findings().len(), 40);
    scratch.run(&["diff", "old.json", "new.json", "--all"]).says("part39.stopSignal");
}

#[test]
fn markdown_fits_a_comment_and_keeps_the_breaks() {
    let all = |grow: usize| {
        let field = |at: usize| json!({"type": "string", "maxLength": at + if at == 1999 { 5 - grow } else { grow }});
        object((0..2000).map(|at| (format!("field{at}"), field(at))).collect::<Value>())
    };
    let run = pair(all(0), all(1)).run(&["diff", "old.json", "new.json", "--format", "markdown"]);
    let run = run.exits(1).says("spec.field1999").says("did not fit");
    assert!(run.stdout.chars().count() < 65_536);
    assert_eq!(run.stdout.matches("<details>").count(), run.stdout.matches("</details>").count());
}

#[test]
fn schema_text_cannot_drive_the_terminal() {
    let odd = "a\u{1b}[2J\nb";
    let scratch = pair(strings(&[odd]), object(json!({odd: {"type": "string", "pattern": odd}})));
    let run = Run::of(
        scratch.command().args(["diff", "old.json", "new.json"]).env("CLICOLOR_FORCE", "1"),
    );
    assert!(!run.says("pattern-added").stdout.contains("\u{1b}[2J"));
}
