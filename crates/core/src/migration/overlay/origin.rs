//! What a schema checks of a field, and whether a rule of the overlay stands for one of those checks.

use super::carry::message;
use super::one_value::is_one_value_rule;
use super::relax::{may_read, names};
use super::{frozen, is_own_rule, spell};
use crate::migration::Step;
use crate::model::{CelRule, Schema};
use crate::path::FieldPath;

/// Whether a rule, a requirement or a choice among fields bears on the value at `path`.
pub fn checks_field(root: &Schema, path: &FieldPath) -> bool {
    is_required(root, path) || has_alternatives(root, path) || !rules_on(root, path).is_empty()
}

/// Whether `rule`, which the overlay has put at `place` for `step`, refuses nothing that `old`
/// accepts: it guards the move, or says for both paths what `old` says for one.
pub fn is_carried_over(rule: &CelRule, place: &FieldPath, step: &Step, old: &Schema) -> bool {
    let (from, own) = (step.path(), message(rule));
    if is_one_value_rule(rule) {
        return step.destination().is_some_and(|to| own.contains(&format!(" has moved to {to};")));
    }
    if step.destination().is_some_and(|to| own == required_message(from, to)) {
        return is_required(old, from);
    }
    !origins(rule, place, step, old).is_empty()
}

/// Whether `new` still says what the rules that `old` has at `place` say, if in other words.
pub fn keeps_rules(place: &FieldPath, steps: &[Step], old: &Schema, new: &Schema) -> bool {
    let mut carried = Vec::new();
    for (step, home) in
        steps.iter().flat_map(|it| it.path().ancestors().map(move |home| (it, home)))
    {
        let rules = new.at(&home).into_iter().flat_map(|node| &node.validations);
        carried.extend(rules.flat_map(|rule| origins(rule, &home, step, old)));
    }
    let is_kept = |rule: &CelRule| {
        carried.contains(&(place.clone(), rule.rule.clone()))
            || new
                .at(place)
                .is_some_and(|node| node.validations.iter().any(|it| it.rule == rule.rule))
    };
    !carried.is_empty() && old.at(place).is_some_and(|node| node.validations.iter().all(is_kept))
}

/// The rules of `old` that `rule` is made of, each with its place.
fn origins(
    rule: &CelRule,
    place: &FieldPath,
    step: &Step,
    old: &Schema,
) -> Vec<(FieldPath, String)> {
    let bare = |text: &str| text.replace("dyn(", "").replace(['(', ')', ' ', '\n'], "");
    let (from, text, mut found) = (step.path(), bare(&rule.rule), Vec::new());
    visit_rules(old, from, |path, node, earlier| {
        let below = from.segments().strip_prefix(path.segments()).unwrap_or_default();
        let is_split =
            (0..below.len()).any(|it| frozen::freezes(&earlier.rule, node, &below[..it]));
        let raised = path.segments().strip_prefix(place.segments()).zip(old.at(place));
        let raised = raised.and_then(|(below, node)| spell::from_above(&earlier.rule, node, below));
        // The case for the old path is the old rule, after a `?` or after the test for its parent.
        let has_case = |case: String| {
            ["?", "||"].iter().any(|it| text.contains(&format!("{it}{}:", bare(&case))))
        };
        if (is_split && message(rule).ends_with(&message(earlier))) || raised.is_some_and(has_case)
        {
            found.push((path.clone(), earlier.rule.clone()));
        }
    });
    found
}

pub fn required_message(from: &FieldPath, to: &FieldPath) -> String {
    format!("{to}, or else {from}, is required")
}

fn is_required(root: &Schema, path: &FieldPath) -> bool {
    let parent = path.parent().and_then(|parent| root.at(&parent));
    parent.zip(path.last_key()).is_some_and(|(parent, key)| parent.requires(key))
}

pub fn has_alternatives(root: &Schema, path: &FieldPath) -> bool {
    let parent = path.parent().and_then(|parent| root.at(&parent));
    parent.zip(path.last_key()).is_some_and(|(it, key)| it.branches().any(|it| names(it, key)))
}

/// The rules at and below `path`, and those above that may read it.
pub fn rules_on(root: &Schema, path: &FieldPath) -> Vec<String> {
    let mut rules = Vec::new();
    visit_rules(root, path, |_, _, rule| rules.push(rule.rule.clone()));
    rules
}

fn visit_rules(
    root: &Schema,
    path: &FieldPath,
    mut visit: impl FnMut(&FieldPath, &Schema, &CelRule),
) {
    for above in path.ancestors().filter(|above| above != path) {
        let Some(node) = root.at(&above) else { return };
        let below = &path.segments()[above.segments().len()..];
        let bears = |rule: &&CelRule| {
            let freezes = |depth| frozen::freezes(&rule.rule, node, &below[..depth]);
            !is_own_rule(rule) && (may_read(&rule.rule, below) || (0..below.len()).any(freezes))
        };
        node.validations.iter().filter(bears).for_each(|rule| visit(&above, node, rule));
    }
    let Some(own) = root.at(path) else { return };
    own.walk(&mut |below, node| {
        let rules = node.validations.iter().filter(|rule| !is_own_rule(rule));
        rules.for_each(|rule| visit(&path.join(below.segments()), node, rule));
    });
}
