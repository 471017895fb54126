//! The lines of a Helm template that a migration seems to affect.
//!
//! A template has no meaning until it is rendered, so this goes by indentation alone.

use serde_json::Value;

use super::rules::TEMPLATE_AFFECTED;
use super::{Direction, Migration, Step};
use crate::finding::{Finding, Level};
use crate::path::{FieldPath, Segment};

/// A line with a key or a dash, or an action that writes a whole subtree.
struct Line<'a> {
    number: usize,
    text: &'a str,
    path: Vec<Segment>,
    /// What follows the key or dash.
    value: &'a str,
}

impl Line<'_> {
    fn is_opaque(&self) -> bool {
        let writes_subtree = ["toYaml", "toJson", "include ", "tpl ", "template "];
        self.value.starts_with("{{") && writes_subtree.iter().any(|name| self.value.contains(name))
    }

    fn is_at(&self, pattern: &[Segment]) -> bool {
        let same = |(written, wanted): (&Segment, &Segment)| match (written, wanted) {
            (Segment::Items, wanted) => !matches!(wanted, Segment::Key(_) | Segment::Values),
            (written, wanted) => written.covers(wanted) || wanted.covers(written),
        };
        // Only the end has to agree, since a template may be a part of an object.
        let pairs = self.path.iter().rev().zip(pattern.iter().rev());
        self.path.len() >= pattern.len() && !pattern.is_empty() && pairs.into_iter().all(same)
    }
}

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
            if let Some(line) = version.filter(|_| migration.target.to_version.is_some()) {
                report((line.number, line.text), level_of(line), &"toVersion");
            }
            for step in &migration.steps {
                let path = match step {
                    Step::Move { to, .. } if direction != Direction::Forward => to,
                    _ => step.path(),
                };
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

fn outline<'a>(document: &[(usize, &'a str)]) -> Vec<Line<'a>> {
    let (mut lines, mut open) = (Vec::new(), Vec::<(usize, Segment)>::new());
    for &(number, text) in document {
        let mut rest = text.trim_start();
        let mut has_member = false;
        while rest == "-" || rest.starts_with("- ") {
            let column = text.len() - rest.len();
            open.retain(|(at, segment)| {
                *at < column || (*at == column && *segment != Segment::Items)
            });
            open.push((column, Segment::Items));
            (rest, has_member) = (rest[1..].trim_start(), true);
        }
        if let Some((key, value)) = split_key(rest) {
            let column = text.len() - rest.len();
            open.retain(|(at, _)| *at < column);
            open.push((
                column,
                if key.contains("{{") { Segment::Values } else { Segment::key(key) },
            ));
            (rest, has_member) = (value, true);
        }
        let path = open.iter().map(|(_, segment)| segment.clone()).collect();
        let value = rest.split(" #").next().unwrap_or_default().trim();
        let line =
            Line { number, text, path, value: if value.starts_with('#') { "" } else { value } };
        if has_member || line.is_opaque() {
            lines.push(line);
        }
    }
    lines
}

fn split_key(text: &str) -> Option<(&str, &str)> {
    let (key, value) =
        text.split_once(": ").or_else(|| Some((text.trim_end().strip_suffix(':')?, "")))?;
    let is_in_action = key.matches("{{").count() > key.matches("}}").count();
    let is_in_flow = key.starts_with(['[', '{']) && !key.starts_with("{{");
    (!key.starts_with('#') && !is_in_action && !is_in_flow)
        .then(|| (key.trim_matches(['"', '\'']), value))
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

/// The lines that read `path` from `.Values`, directly or inside a `with` on one of its parents.
fn value_uses<'a>(
    document: &[(usize, &'a str)],
    path: &FieldPath,
) -> impl Iterator<Item = (usize, &'a str)> {
    let keys = path.segments().iter().filter_map(|segment| match segment {
        Segment::Key(key) => Some(format!(".{key}")),
        _ => None,
    });
    let keys: Vec<_> = keys.collect();
    let has = |line: &str, name: &str, is_whole: bool| {
        let goes_on = |c: char| c.is_alphanumeric() || c == '_' || (is_whole && c == '.');
        line.match_indices(name).any(|(at, _)| !line[at + name.len()..].starts_with(goes_on))
    };
    let entered = (1..keys.len()).filter(|depth| {
        let parent = format!(".Values{}", keys[..*depth].concat());
        document.iter().any(|(_, line)| has(line, &parent, true))
    });
    let mut names: Vec<_> = entered.map(|depth| keys[depth..].concat()).collect();
    names.push(format!(".Values{}", keys.concat()));
    let uses = move |line: &str| {
        // `.Values.other.key` ends in a relative name too, but is not read through the parent.
        let words = line
            .split([' ', '(', ')', '|', '{', '}'])
            .map(|word| word.trim_start_matches(|c| c != '.'));
        words
            .into_iter()
            .any(|word| names.iter().any(|name| word.starts_with(name) && has(word, name, false)))
    };
    document.iter().copied().filter(move |(_, line)| line.contains("{{") && uses(line))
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
    if let Step::Default { .. } | Step::Ensure { .. } = step {
        let is_written = lines.iter().any(|line| line.is_at(pattern));
        if !is_written && direction == Direction::Forward {
            return (line.is_at(&pattern[..pattern.len() - 1]) && line.value.is_empty())
                .then_some(Level::Error);
        }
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
