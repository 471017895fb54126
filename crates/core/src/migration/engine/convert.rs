//! The `convert` step: computes each value where it stands, then moves it as `move` does.

use serde_json::Value;

use super::relocate::{self, Options};
use super::{Change, Conflict, Direction, fill, tree};
use crate::apiserver::cel::{Evaluator, Expression};
use crate::migration::format::Convert;
use crate::path::FieldPath;
use crate::wording::cut;

const QUOTED_CHARS: usize = 60;

/// A value's path, and what it becomes: nothing, for `optional.none()`.
type Computed = (FieldPath, Option<Value>);

pub fn apply(
    object: &mut Value,
    step: &Convert,
    direction: Direction,
) -> Result<Vec<Change>, Conflict> {
    let forward = direction == Direction::Forward;
    let (from, to) = if forward { (&step.from, step.to()) } else { (step.to(), &step.from) };
    let expression = match &step.reverse {
        _ if forward => &step.value,
        // The old path had its own value, or the values that `when` passed over look the same.
        _ if step.keep_existing => return Ok(Vec::new()),
        None if from == to && step.when.is_some() => return Ok(Vec::new()),
        // The old version's clients could not read the new value.
        None => return Ok(fill::remove(object, from)),
        Some(reverse) => reverse,
    };
    let sources = match forward {
        true => tree::find(object, from.segments()),
        false => relocate::returning(object, to, from),
    };
    let computed = compute(object, sources, step, expression, forward)?;

    let (mut changes, mut kept, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
    for (path, new) in computed {
        let (Some(new), Some(value)) = (new, tree::get_mut(object, path.segments())) else {
            dropped.push(path);
            continue;
        };
        if new != *value {
            let old = std::mem::replace(value, new.clone());
            changes.push(Change::Replaced { path: path.clone(), old, new });
        }
        kept.push(path);
    }
    changes.extend(dropped.iter().rev().flat_map(|path| fill::remove(object, path)));
    if from != to {
        let options =
            Options { keep_parent: step.keep_parent && forward, keep_existing: step.keep_existing };
        changes.extend(relocate::relocate(object, kept, from, to, options)?);
    } else if forward && step.is_within_version {
        refuse_second_change(object, step, &changes)?;
    }
    Ok(changes)
}

fn compute(
    object: &Value,
    sources: Vec<FieldPath>,
    step: &Convert,
    expression: &Expression,
    forward: bool,
) -> Result<Vec<Computed>, Conflict> {
    let (mut evaluator, mut computed) = (Evaluator::default(), Vec::new());
    let stays_in_place = step.is_within_version && step.from == *step.to();
    for path in sources {
        let at = |path: &FieldPath| tree::get(object, path.segments()).unwrap_or(&Value::Null);
        let (own, parent) = (at(&path), at(&path.parent().unwrap_or_default()));
        // In a patch a null deletes, so it moves as it is.
        if own.is_null() {
            computed.push((path, Some(Value::Null)));
            continue;
        }
        let failure = |why: String| {
            let message = format!("{path} cannot be converted from {}: {why}", quote(object, own));
            Conflict::new(
                &path,
                message,
                "correct the value, or let the step's `when` pass it over",
            )
        };
        let is_wanted = match step.when.as_ref().map(|when| (when, forward)) {
            Some((when, true)) => match evaluator.run(when, own, parent).map_err(failure)? {
                Some(Value::Bool(holds)) => holds,
                _ => return Err(failure("`when` gives no boolean".into())),
            },
            // Backward, `when` tells the values that have their old form already.
            Some((when, false)) if stays_in_place => {
                evaluator.run(when, own, parent) != Ok(Some(true.into()))
            }
            _ => true,
        };
        if is_wanted {
            let new = evaluator.run(expression, own, parent).map_err(failure)?;
            computed.push((path, new));
        }
    }
    Ok(computed)
}

/// Loading tries a few values; only the real ones can show that none would change twice.
fn refuse_second_change(object: &Value, step: &Convert, made: &[Change]) -> Result<(), Conflict> {
    let Some(first) = made.first() else { return Ok(()) };
    let sources = tree::find(object, step.from.segments());
    let path = match compute(object, sources, step, &step.value, true) {
        Err(conflict) => Some(conflict.path),
        Ok(again) => (again.into_iter())
            .find(|(path, new)| tree::get(object, path.segments()) != new.as_ref())
            .map(|(path, _)| path),
    };
    let Some(path) = path else { return Ok(()) };
    let own = made.iter().find(|change| *change.origin() == path).unwrap_or(first);
    let was = match own {
        Change::Replaced { old, .. } => format!(" from {}", quote(object, old)),
        _ => String::new(),
    };
    let message = format!("{path} cannot be converted{was}: a second run would convert the result");
    Err(Conflict::new(&path, message, "give the step a `when` that holds only for old values"))
}

fn quote(object: &Value, value: &Value) -> String {
    match object["kind"] == "Secret" {
        true => tree::describe(value),
        false => cut(&value.to_string(), QUOTED_CHARS),
    }
}
