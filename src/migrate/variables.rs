//! Runs a step on a manifest in which `${NAME}`, `$(NAME)` or `{{ name }}` stand for values.

use std::sync::LazyLock;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::engine::tree;
use crdsmith_core::migration::rules::VALUE_IS_VARIABLE;
use crdsmith_core::migration::{Account, Conflict, Direction, Effect, Hints, Step};
use crdsmith_core::path::{FieldPath, Segment, select};
use regex::Regex;
use serde_json::Value;

/// `$${NAME}` is Flux's way to write `${NAME}` itself.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[^$])\$\{[#\w][^}]*\}|^\$\(\w+\)$|\{\{.*\}\}").expect("the pattern is valid")
});

pub fn has_variable(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(['$', '{']) && VARIABLE.is_match(text),
        Value::Array(items) => items.iter().any(has_variable),
        Value::Object(fields) => fields.values().any(has_variable),
        _ => false,
    }
}

/// Whether even the type is unknown. `a-${NAME}` is a string, whatever the name.
fn is_variable(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(['$', '{']) && text.ends_with(['}', ')']))
        && has_variable(value)
}

/// Applies the step, but leaves the variables that it would need the value of. Gives their paths.
pub fn apply(
    step: &Step,
    object: &mut Value,
    direction: Direction,
    hints: &Hints<'_>,
) -> Result<(Account, Vec<FieldPath>), Conflict> {
    let fills = matches!(step.effect(), Effect::SetsField | Effect::AddsItem);
    if !fills && is_absent(step.input_path(direction).segments(), object) {
        return Ok(Default::default());
    }
    let mut unknown = above(step.input_path(direction), object);
    let needed = needed(step, object, direction);
    let keeps_places = matches!(step.effect(), Effect::Replaces(_) | Effect::Reshapes(_));
    let mut account = Account::default();
    if keeps_places || needed.is_empty() {
        // These steps leave a null alone.
        let slot = |path: &FieldPath| tree::get_mut(object, path.segments()).map(Value::take);
        let taken: Vec<_> = needed.iter().map(slot).collect();
        account = step.apply_with(object, direction, hints)?;
        for (path, value) in needed.iter().zip(taken) {
            if let Some((slot, value)) = tree::get_mut(object, path.segments()).zip(value) {
                *slot = value;
            }
        }
    }
    unknown.extend(needed);
    Ok((account, unknown))
}

pub fn finding(step: &Step, path: FieldPath) -> Finding {
    let message = format!("`{}` needs this value, and it is a variable", step.name());
    let help = "migrate the variable where it is defined, and this line by hand; then accept it \
                with --rule value-is-variable=off";
    Finding::new(&VALUE_IS_VARIABLE, message).path(path).help(help)
}

/// Whether a key on the way is surely missing. Of many steps, most find nothing in one object.
fn is_absent(pattern: &[Segment], value: &Value) -> bool {
    let Some((first, rest)) = pattern.split_first() else { return false };
    let lacks_rest = |inner: &Value| is_absent(rest, inner);
    match (first, value) {
        (Segment::Key(key), Value::Object(fields)) => fields.get(key).is_none_or(lacks_rest),
        (Segment::Values, Value::Object(fields)) => fields.values().all(lacks_rest),
        (Segment::Items, Value::Array(items)) => items.iter().all(lacks_rest),
        _ => false,
    }
}

/// The variables that hide whether `pattern` selects something.
fn above(pattern: &FieldPath, object: &Value) -> Vec<FieldPath> {
    let (pattern, mut found) = (pattern.segments(), Vec::new());
    for depth in 1..pattern.len() {
        for (path, parent) in select(&pattern[..depth], object) {
            if let Segment::Match { key, .. } = &pattern[depth] {
                let items = parent.as_array().into_iter().flatten().enumerate();
                let unknown = items.filter(|(_, item)| has_variable(&item[key]));
                found.extend(unknown.map(|(index, _)| path.index(index).key(key)));
            }
            found.extend(is_variable(parent).then_some(path));
        }
    }
    found
}

/// The variables among the values that the step reads.
fn needed(step: &Step, object: &Value, direction: Direction) -> Vec<FieldPath> {
    let is_unknown = |(path, value): &(FieldPath, &Value)| match step.effect() {
        Effect::Moves { .. } | Effect::Drops | Effect::SetsField => false,
        Effect::AddsItem | Effect::Reshapes(_) => is_variable(value),
        Effect::Replaces(values) => has_variable(value) && !values.lists(value),
        Effect::Computes(convert) => {
            let expressions =
                [Some(&convert.value), convert.reverse.as_ref(), convert.when.as_ref()];
            let is_read =
                |key: &str| expressions.iter().flatten().any(|it| it.source().contains(key));
            let parent = path.parent().filter(|_| convert.reads_parent());
            let siblings =
                parent.and_then(|parent| tree::get(object, parent.segments())?.as_object());
            has_variable(value)
                || siblings.into_iter().flatten().any(|(key, it)| is_read(key) && has_variable(it))
        }
    };
    let found = step.input_path(direction).select(object).into_iter();
    found.filter(is_unknown).map(|(path, _)| path).collect()
}
