//! The lines of a Helm template that a migration seems to affect.
//!
//! A template has no meaning until it is rendered, so this goes by indentation alone.

mod outline;
mod values;

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::rules::TEMPLATE_AFFECTED;
use crdsmith_core::migration::{Direction, Effect, Migration, Step};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

use self::outline::{Line, outline};
use self::values::value_uses;

/// A finding for each affected line: an error, or a warning where only the rendered text can tell.
pub fn affected_lines(text: &str, migrations: &[Migration], direction: Direction) -> Vec<Finding> {
    let numbered: Vec<_> = (1..).zip(text.lines()).collect();
    let mut findings = Vec::new();
    for document in numbered.split(|(_, line)| line.starts_with("---")) {
        let lines = outline(document);
        for migration in migrations.iter().filter(|one| may_match(&lines, one, direction)) {
            let mut report = |(number, text): (usize, &str),
                              level,
                              what: &dyn std::fmt::Display| {
                let verb = if level == Level::Error { "looks" } else { "may be" };
                let message = format!("this line of a Helm template {verb} affected by `{what}`");
                let finding = Finding::new(&TEMPLATE_AFFECTED, message).level(level).line(number);
                let help = "a template cannot be edited safely; change it by hand";
                findings.push(finding.help(help).detail(format!("| {}", text.trim())));
            };
            let version = lines.iter().find(|line| line.path == [Segment::key("apiVersion")]);
            if let Some(line) = version.filter(|_| migration.target.is_across()) {
                report((line.number, line.text), level_of(line), &"toVersion");
            }
            for step in &migration.steps {
                let path = step.input_path(direction);
                if migration.target.is_any() {
                    let level =
                        if step.old_path().is_some() { Level::Error } else { Level::Warning };
                    value_uses(document, path).for_each(|line| report(line, level, step));
                    continue;
                }
                for (index, line) in lines.iter().enumerate() {
                    if let Some(level) = verdict(&lines, index, step, path, direction) {
                        report((line.number, line.text), level, step);
                    }
                }
            }
        }
    }
    findings.sort_by_key(|finding| finding.line);
    findings
}

fn level_of(line: &Line<'_>) -> Level {
    if line.value.contains("{{") { Level::Warning } else { Level::Error }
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
        (None, Some(kind)) => target.is_any() || target.kinds.iter().any(|wanted| wanted == kind),
        (version, kind) => {
            target.matches(&serde_json::json!({"apiVersion": version, "kind": kind}), direction)
        }
    }
}

fn verdict(
    lines: &[Line<'_>],
    index: usize,
    step: &Step,
    path: &FieldPath,
    direction: Direction,
) -> Option<Level> {
    let (line, pattern) = (&lines[index], path.segments());
    let is_above =
        (1..pattern.len()).any(|depth| line.is_at(&pattern[..depth]) && line.path.len() == depth);
    if is_above && line.is_opaque() {
        return Some(Level::Warning);
    }
    let in_flow =
        |key| line.value.starts_with(['[', '{']) && line.value.contains(&format!("{key}:"));
    if is_above && path.last_key().is_some_and(in_flow) {
        return Some(if step.old_path().is_some() { Level::Error } else { Level::Warning });
    }
    if let (Effect::SetsField | Effect::AddsItem, Direction::Forward) = (step.effect(), direction)
        && line.value.is_empty()
        && line.is_at(&pattern[..pattern.len() - 1])
        && !lines.iter().any(|line| line.is_at(pattern))
    {
        return Some(Level::Error);
    }
    // An action under a key has that key's path too.
    if !line.is_at(pattern) || line.text.trim_start().starts_with("{{") && line.is_opaque() {
        return None;
    }
    let below: Vec<_> = (lines[index + 1..].iter())
        .take_while(|next| {
            next.path.starts_with(&line.path) && (next.path != line.path || next.is_opaque())
        })
        .collect();
    let is_hidden = line.value.contains("{{") || below.iter().any(|next| next.is_opaque());
    let first_below = below.first().and_then(|next| next.path.get(line.path.len()));
    let is_list = line.value.starts_with('[') || first_below == Some(&Segment::Items);
    let is_map = !is_list && (first_below.is_some() || line.value.starts_with('{') && !is_hidden);
    let is_done = match step {
        Step::Move { .. } | Step::Remove { .. } => return Some(Level::Error),
        Step::Convert(_) if step.destination().is_some() => return Some(Level::Error),
        Step::Convert(_) => return Some(Level::Warning),
        _ if direction != Direction::Forward => return Some(Level::Warning),
        Step::Default { .. } => true,
        Step::Ensure { item, match_keys, .. } => {
            let text: String = [line].into_iter().chain(below).map(|line| line.text).collect();
            let fields = item.as_object().into_iter().flatten();
            let wanted =
                fields.filter(|(key, _)| match_keys.0.is_empty() || match_keys.0.contains(key));
            let mut words = wanted.map(|(_, value)| value).chain([item]).filter_map(Value::as_str);
            words.all(|word| text.contains(word))
        }
        Step::MapValues { values, .. } => {
            let has = |name: &str| line.value.split([' ', '"', '\'']).any(|word| word == name);
            return values
                .changes()
                .any(|one| has(&one.name))
                .then_some(Level::Error)
                .or(is_hidden.then_some(Level::Warning));
        }
        Step::WrapList { .. } | Step::MapToList { .. } => is_list,
        Step::WrapObject { .. } | Step::ListToMap { .. } => is_map,
    };
    let is_unsure = is_hidden && (line.is_opaque() || line.value.is_empty());
    (!is_done).then_some(if is_unsure { Level::Warning } else { Level::Error })
}
