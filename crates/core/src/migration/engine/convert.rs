//! The `convert` step: computes each value where it stands, then moves it as `move` does.

use std::collections::HashMap;

use serde_json::Value;

use super::exact::means_the_same;
use super::relocate::{self, Options};
use super::{Account, Change, Conflict, Direction, Fate, Hints, fill, tree};
use crate::apiserver::cel::{Evaluator, Expression};
use crate::migration::format::Convert;
use crate::path::FieldPath;
use crate::secret;

const QUOTED_CHARS: usize = 60;

/// What an expression made of one value.
struct Computed {
    path: FieldPath,
    old: Value,
    /// Nothing for `optional.none()`.
    new: Option<Value>,
    is_rounded: bool,
}

pub fn apply(
    object: &mut Value,
    step: &Convert,
    direction: Direction,
    hints: &Hints<'_>,
) -> Result<Account, Conflict> {
    let forward = direction == Direction::Forward;
    let (from, to) = if forward { (&step.from, step.to()) } else { (step.to(), &step.from) };
    let expression = match &step.reverse {
        _ if forward => &step.value,
        // The old path had its own value, or the values that `when` passed over look the same.
        _ if step.keep_existing => return Ok(Account::default()),
        None if from == to && step.when.is_some() => return Ok(Account::default()),
        // The old version's clients could not read the new value.
        None => return Ok(fill::remove(object, from)),
        Some(reverse) => reverse,
    };
    let sources = match forward {
        true => tree::find(object, from.segments()),
        false => relocate::returning(object, to, from),
    };
    let (computed, passed_over) = compute(object, sources, step, expression, forward)?;
    let (kept, dropped): (Vec<_>, Vec<_>) = computed.iter().partition(|one| one.new.is_some());

    let mut account = Account::default();
    if forward && from != to && step.is_within_version {
        passed_over.into_iter().for_each(|path| account.note(path, Fate::LeftBehind));
    } else if from == to {
        account.known = passed_over;
    }
    for Computed { path, old, new, .. } in &kept {
        let Some((new, value)) = new.clone().zip(tree::get_mut(object, path.segments())) else {
            continue;
        };
        if new != *old {
            value.clone_from(&new);
            account.changes.push(Change::Replaced { path: path.clone(), old: old.clone(), new });
        }
    }
    if from == to {
        let results = kept.iter().map(|one| (*one, &one.path));
        account_for_inexact(object, step, direction, results, &mut account)?;
    }
    for one in dropped.iter().rev() {
        let Account { changes, entries, .. } = fill::remove(object, &one.path);
        account.changes.extend(changes);
        account.entries.extend(entries);
    }
    if from != to {
        let by_path: HashMap<_, _> = kept.iter().map(|one| (&one.path, *one)).collect();
        let is_default = |path: &FieldPath, value: &Value| {
            (hints.is_default)(path, by_path.get(path).map_or(value, |one| &one.old))
        };
        let options = Options {
            keep_parent: step.keep_parent && forward,
            keep_existing: step.keep_existing,
            is_default: &is_default,
        };
        let sources = kept.iter().map(|one| one.path.clone()).collect();
        let moved = relocate::relocate(object, sources, from, to, options)?;
        let results = moved.changes.iter().filter_map(|change| match change {
            Change::Moved { from, to, .. } => Some((*by_path.get(from)?, to)),
            _ => None,
        });
        account_for_inexact(object, step, direction, results, &mut account)?;
        account.changes.extend(moved.changes);
        account.entries.extend(moved.entries);
    } else if forward && step.is_within_version {
        refuse_second_change(object, step, &account.changes)?;
    }
    Ok(account)
}

/// The results, and the paths of the values that `when` passes over.
fn compute(
    object: &Value,
    sources: Vec<FieldPath>,
    step: &Convert,
    expression: &Expression,
    forward: bool,
) -> Result<(Vec<Computed>, Vec<FieldPath>), Conflict> {
    let (mut evaluator, mut computed, mut passed_over) =
        (Evaluator::default(), Vec::new(), Vec::new());
    let stays_in_place = step.is_within_version && step.from == *step.to();
    for path in sources {
        let [own, parent] = variables(object, &path);
        // In a patch a null deletes, so it moves as it is.
        if own.is_null() {
            let new = Some(Value::Null);
            computed.push(Computed { path, old: Value::Null, new, is_rounded: false });
            continue;
        }
        let failure = |why: String| {
            let help = "correct the value, or the step's expression";
            unconvertible(object, &path, own, secret::reason(secret::is_in(object), &why), help)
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
            let is_rounded = evaluator.has_rounded();
            computed.push(Computed { path, old: own.clone(), new, is_rounded });
        } else {
            passed_over.push(path);
        }
    }
    Ok((computed, passed_over))
}

/// `self` and `parent` for the value at `path`.
fn variables<'a>(object: &'a Value, path: &FieldPath) -> [&'a Value; 2] {
    [path, &path.parent().unwrap_or_default()]
        .map(|path| tree::get(object, path.segments()).unwrap_or(&Value::Null))
}

/// Each result, at its place in `object`, has to lead back to its old value. One that does not is
/// a conflict, unless the loss is asked for.
fn account_for_inexact<'a>(
    object: &Value,
    step: &Convert,
    direction: Direction,
    results: impl Iterator<Item = (&'a Computed, &'a FieldPath)>,
    account: &mut Account,
) -> Result<(), Conflict> {
    let forward = direction == Direction::Forward;
    let way_back = if forward { step.reverse.as_ref() } else { Some(&step.value) };
    let mut evaluator = Evaluator::default();
    for (Computed { path, old, is_rounded, .. }, place) in results {
        let [new, parent] = variables(object, place);
        let why = match way_back.filter(|_| !old.is_null()) {
            None if *is_rounded => "the result is rounded".to_owned(),
            None => continue,
            Some(way_back) => match evaluator.run(way_back, new, parent) {
                Ok(Some(back)) if means_the_same(old, &back) => continue,
                Ok(Some(back)) => format!("it would come back as {}", quote(object, &back)),
                Ok(None) | Err(_) => "the result cannot be converted back".to_owned(),
            },
        };
        if !step.lossy && direction != Direction::ReverseLossy {
            let help = "correct the value, or allow the loss with `lossy: true` on the step";
            return Err(unconvertible(object, path, old, &why, help));
        }
        account.note(path.clone(), Fate::Dropped);
    }
    Ok(())
}

fn unconvertible(
    object: &Value,
    path: &FieldPath,
    value: &Value,
    why: &str,
    help: &'static str,
) -> Conflict {
    let message = format!("{path} cannot be converted from {}: {why}", quote(object, value));
    Conflict::new(path, message, help)
}

/// Loading tries a few values; only the real ones can show that none would change twice.
fn refuse_second_change(object: &Value, step: &Convert, made: &[Change]) -> Result<(), Conflict> {
    let Some(first) = made.first() else { return Ok(()) };
    let sources = tree::find(object, step.from.segments());
    let path = match compute(object, sources, step, &step.value, true) {
        Err(conflict) => Some(conflict.path),
        Ok((again, _)) => {
            again.into_iter().find(|one| one.new.as_ref() != Some(&one.old)).map(|one| one.path)
        }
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
    secret::quote(object, value, QUOTED_CHARS)
}
