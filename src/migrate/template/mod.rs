//! The lines of a Helm template that a migration seems to affect.
//!
//! A template has no meaning until it is rendered, so this goes by indentation alone.

mod outline;
mod values;
mod verdict;

use std::fmt::Display;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::{TEMPLATE_AFFECTED, TEMPLATE_UNPROVEN};
use crdsmith_core::migration::{Direction, Effect, Migration, Step};
use crdsmith_core::path::Segment;
use crdsmith_core::secret;

use self::outline::{Line, outline};
use self::values::value_uses;
use self::verdict::{Verdict, verdict_at};

/// A finding for each line that is affected, or of which only the rendered text can tell.
pub fn affected_lines(text: &str, migrations: &[Migration], direction: Direction) -> Vec<Finding> {
    let numbered: Vec<_> = (1..).zip(text.lines()).collect();
    let mut findings = Vec::new();
    for document in numbered.split(|(_, line)| line.starts_with("---")) {
        let lines = outline(document);
        let is_secret = document.iter().any(|(_, line)| secret::is_in_text(line));
        let mut report = |line, verdict, what: &dyn Display| {
            findings.push(finding(line, verdict, what, is_secret))
        };
        for migration in migrations.iter().filter(|one| one.target.is_any()) {
            // A value that changes in place is judged by rendering the chart.
            for step in migration.steps.iter().filter(|step| step.old_path().is_some()) {
                let uses = value_uses(document, step.input_path(direction));
                uses.for_each(|line| report(line, Verdict::Affected, step));
            }
        }
        for migration in migrations.iter().filter(|one| !one.target.is_any()) {
            for lines in objects(&lines, migration, direction) {
                let version = lines.iter().find(|line| line.path == [Segment::key("apiVersion")]);
                if let Some(line) = version.filter(|_| migration.target.is_across()) {
                    report((line.number, line.text), verdict_on_version(line), &"toVersion");
                }
                for step in &migration.steps {
                    verdicts(&lines, step, direction)
                        .for_each(|(line, verdict)| report(line, verdict, step));
                }
            }
        }
    }
    findings.sort_by_key(|finding| finding.line);
    findings.dedup();
    findings
}

/// Like `affected_lines`, for Helm values that are themselves a template.
pub fn values_lines(text: &str, migrations: &[Migration], direction: Direction) -> Vec<Finding> {
    let lines = outline(&(1..).zip(text.lines()).collect::<Vec<_>>());
    let mut findings = affected_lines(text, migrations, direction);
    let steps = migrations.iter().filter(|one| one.target.is_any()).flat_map(|one| &one.steps);
    for step in steps.filter(|step| step.effect() != Effect::SetsField) {
        let found = verdicts(&lines, step, direction);
        findings.extend(
            found.map(|(line, verdict)| finding(line, verdict, step, secret::is_in_text(text))),
        );
    }
    findings
}

fn finding(
    (number, text): (usize, &str),
    verdict: Verdict,
    what: &dyn Display,
    is_secret: bool,
) -> Finding {
    let (rule, verb, help) = match verdict {
        Verdict::Affected => {
            (&TEMPLATE_AFFECTED, "looks", "a template cannot be edited safely; change it by hand")
        }
        Verdict::Unproven => (
            &TEMPLATE_UNPROVEN,
            "may be",
            "check what it renders, and accept this with --rule template-unproven=off",
        ),
    };
    let message = format!("this line of a Helm template {verb} affected by `{what}`");
    let finding = Finding::new(rule, message).line(number).help(help);
    if is_secret { finding } else { finding.detail(format!("| {}", text.trim())) }
}

/// The lines of the document if the migration may be for it, or else of each object inside it.
fn objects<'a>(
    lines: &[Line<'a>],
    migration: &Migration,
    direction: Direction,
) -> Vec<Vec<Line<'a>>> {
    let may_be = |lines: &[Line<'a>]| may_match(lines, migration, direction);
    let kinds = lines.iter().enumerate().filter(|(_, line)| {
        line.path.len() > 1
            && line.path.ends_with(&[Segment::key("kind")])
            && !line.value.contains("{{")
    });
    let inner = kinds.map(|(index, kind)| {
        let root = &kind.path[..kind.path.len() - 1];
        let is_inside =
            |line: &&Line<'a>| line.path.len() > root.len() && line.path.starts_with(root);
        let starts_item = |line: &Line<'a>| {
            line.path.len() == root.len() + 1 && line.text.trim_start().starts_with("- ")
        };
        let start = (0..=index)
            .rev()
            .find(|at| starts_item(&lines[*at]) || *at == 0 || !is_inside(&&lines[at - 1]));
        let own = lines[start.unwrap_or(0)..].iter().enumerate();
        let own = own.take_while(|(at, line)| is_inside(line) && (*at == 0 || !starts_item(line)));
        own.map(|(_, line)| Line { path: line.path[root.len()..].to_vec(), ..*line })
            .collect::<Vec<_>>()
    });
    let is_whole =
        |lines: &[Line<'a>]| lines.iter().any(|line| line.path == [Segment::key("metadata")]);
    match may_be(lines) {
        true => vec![lines.to_vec()],
        false => inner.filter(|lines| is_whole(lines) && may_be(lines)).collect(),
    }
}

fn verdicts<'a>(
    lines: &[Line<'a>],
    step: &Step,
    direction: Direction,
) -> impl Iterator<Item = ((usize, &'a str), Verdict)> {
    lines.iter().enumerate().filter_map(move |(index, line)| {
        let verdict = verdict_at(lines, index, step, step.input_path(direction), direction)?;
        Some(((line.number, line.text), verdict))
    })
}

fn verdict_on_version(line: &Line<'_>) -> Verdict {
    if line.value.contains("{{") { Verdict::Unproven } else { Verdict::Affected }
}

/// Whether the kind and version, as far as they are written out, fit the target.
fn may_match(lines: &[Line<'_>], migration: &Migration, direction: Direction) -> bool {
    let written = |key: &str| {
        let line = lines.iter().find(|line| line.path == [Segment::key(key)])?;
        Some(line.value.trim_matches(['"', '\''])).filter(|value| !value.contains("{{"))
    };
    let target = &migration.target;
    match (written("apiVersion"), written("kind")) {
        (_, None | Some("List")) => true,
        (None, Some(kind)) => target.kinds.iter().any(|wanted| wanted == kind),
        (version, kind) => {
            target.matches(&serde_json::json!({"apiVersion": version, "kind": kind}), direction)
        }
    }
}
