//! Whether it is this very change that refuses or prunes an object.

use std::borrow::Cow;

use crdsmith_core::apiserver::validate::rules as fault;
use crdsmith_core::finding::{Finding, Rule};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;

use crate::change::{Change, Trigger};
use crate::outcome::{Outcome, is_cel};
use crate::rules::*;

/// A failed CEL rule is known only by its message, which rules may share. So each rule that a change
/// is about gets a message that no other has.
pub fn with_marked_rules<'a>(new: &'a Crd, changes: &[Change]) -> Cow<'a, Crd> {
    let mut marked = Cow::Borrowed(new);
    for change in changes {
        let (Some(Trigger::Rule(rule)), Some(path)) = (&change.trigger, &change.path) else {
            continue;
        };
        let versions = marked.to_mut().spec.versions.iter_mut();
        let own = versions.filter(|version| Some(&version.name) == change.version.as_ref());
        let nodes = own.filter_map(|version| version.schema.as_mut()?.root.as_mut()?.at_mut(path));
        for found in nodes.flat_map(|node| &mut node.validations).filter(|it| **it == **rule) {
            (found.message, found.message_expression) = (Some(mark(path, &rule.rule)), None);
        }
    }
    marked
}

fn mark(path: &FieldPath, rule: &str) -> String {
    format!("<{path} {rule:?}>")
}

/// `others` are the paths of other breaks, whose effects do not speak for this one.
pub fn shows(change: &Change, others: &[&FieldPath], outcome: &Outcome) -> bool {
    let (Some(old_path), Some(path)) = (&change.old_path, &change.path) else {
        return !outcome.is_clean();
    };
    if let Some(Trigger::Rule(rule)) = &change.trigger {
        let mark = mark(path, &rule.rule);
        return outcome.faults.iter().any(|fault| is_cel(fault) && fault.message.contains(&mark));
    }
    let is_here = |at: &FieldPath| {
        (old_path.covers(at) || path.covers(at)) && !others.iter().any(|other| other.covers(at))
    };
    let is_above = |lost: &FieldPath| {
        let start = old_path.segments().get(..lost.segments().len());
        start.is_some_and(|start| FieldPath::from(start).covers(lost))
    };
    // In a subtree that moved, an old object loses the value before any keyword sees it.
    if change.is_removal() || old_path != path {
        return outcome.lost.iter().any(|lost| is_here(lost) || is_above(lost));
    }
    let at = |fault: &Finding| fault.path.clone().unwrap_or_default();
    let mut faults = outcome.faults.iter().filter(|fault| !is_cel(fault) && is_here(&at(fault)));
    match faults_of(change.rule) {
        Some(own) => faults.any(|fault| {
            // A keyword may stand in an `allOf`, and a repeated item is blamed by its index.
            (own.contains(&fault.rule) || fault.rule == &fault::VALUE_FITS_NO_BRANCH)
                && at(fault).segments().len()
                    == path.segments().len() + usize::from(fault.rule == &fault::LIST_ITEM_REPEATED)
        }),
        None if tells_of_loss(change) => outcome.lost.iter().any(is_here),
        // A null is dropped, or in a list refused.
        None if change.rule == &NULLABLE_REMOVED => {
            faults.next().is_some() || outcome.lost.iter().any(is_here)
        }
        // A mere risk is worded by what its witness shows.
        None => {
            faults.next().is_some() || (change.needs_witness && outcome.lost.iter().any(is_here))
        }
    }
}

/// Whether the change's message says that objects lose something, and not that they are refused.
fn tells_of_loss(change: &Change) -> bool {
    match change.trigger {
        Some(Trigger::UnknownKey) => true,
        Some(Trigger::Values(_)) => change.rule == &EMBEDDED_RESOURCE_CHANGED,
        _ => false,
    }
}

/// What `validate` calls a failure of the keyword that a rule is about, if it is about one.
fn faults_of(rule: &Rule) -> Option<Vec<&'static Rule>> {
    let table: [(&[&Rule], &[&'static Rule]); 5] = [
        (&[&ENUM_ADDED, &ENUM_VALUE_REMOVED], &[&fault::VALUE_NOT_IN_ENUM]),
        (&[&PATTERN_ADDED, &PATTERN_CHANGED], &[&fault::VALUE_PATTERN_MISMATCH]),
        (&[&REQUIRED_ADDED, &DEFAULT_REMOVED], &[&fault::FIELD_MISSING]),
        (&[&LIST_TYPE_CHANGED, &LIST_KEYS_CHANGED], &[&fault::LIST_ITEM_REPEATED]),
        (
            &[&BOUND_TIGHTENED],
            &[&fault::VALUE_OUT_OF_RANGE, &fault::VALUE_TOO_LONG, &fault::VALUE_TOO_SHORT],
        ),
    ];
    table.into_iter().find(|(rules, _)| rules.contains(&rule)).map(|(_, faults)| faults.to_vec())
}
