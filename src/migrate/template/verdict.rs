//! What one step means for one line of a template.

use crdsmith_core::migration::{Direction, Effect, Step};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

use super::outline::Line;

/// Whether a line is affected, or only rendering can tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Affected,
    Unproven,
}

pub fn verdict_at(
    lines: &[Line<'_>],
    index: usize,
    step: &Step,
    path: &FieldPath,
    direction: Direction,
) -> Option<Verdict> {
    let (line, pattern) = (&lines[index], path.segments());
    let is_above =
        (1..pattern.len()).any(|depth| line.is_at(&pattern[..depth]) && line.path.len() == depth);
    if is_above && line.is_opaque() {
        return Some(Verdict::Unproven);
    }
    let in_flow =
        |key| line.value.starts_with(['[', '{']) && line.value.contains(&format!("{key}:"));
    if is_above && path.last_key().is_some_and(in_flow) {
        return Some(if step.old_path().is_some() { Verdict::Affected } else { Verdict::Unproven });
    }
    if let (Effect::SetsField | Effect::AddsItem, Direction::Forward) = (step.effect(), direction)
        && line.value.is_empty()
        && line.is_at(&pattern[..pattern.len() - 1])
        && !lines.iter().any(|line| line.is_at(pattern))
    {
        return Some(Verdict::Affected);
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
        Step::Move { .. } | Step::Remove { .. } => return Some(Verdict::Affected),
        Step::Convert(_) if step.destination().is_some() => return Some(Verdict::Affected),
        Step::Convert(_) => return Some(Verdict::Unproven),
        _ if direction != Direction::Forward => return Some(Verdict::Unproven),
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
                .then_some(Verdict::Affected)
                .or(is_hidden.then_some(Verdict::Unproven));
        }
        Step::WrapList { .. } | Step::MapToList { .. } => is_list,
        Step::WrapObject { .. } | Step::ListToMap { .. } => is_map,
    };
    let is_unsure = is_hidden && (line.is_opaque() || line.value.is_empty());
    (!is_done).then_some(if is_unsure { Verdict::Unproven } else { Verdict::Affected })
}
