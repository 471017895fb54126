//! `x-kubernetes-validations`.

use crdsmith_core::finding::Level;
use crdsmith_core::model::CelRule;

use super::{Node, cel_enum, cel_outcome, choices, text_change};
use crate::change::{Change, Trigger, quote_message, quote_text, unclassified_keys};
use crate::rules::*;

const UPDATES_PASS: &str =
    "updates that it refused now go through, such as a change to an immutable field";
const RESTORE: &str = "keep the rule, unless the controller copes with what it refused";

pub fn compare(node: &Node<'_>) -> Vec<Change> {
    if node.old.validations == node.new.validations {
        return Vec::new();
    }
    let mut unpaired: Vec<_> = node.old.validations.iter().map(|old| (meaning(old), old)).collect();
    let (mut gained, mut changes) = (Vec::new(), Vec::new());
    for new in &node.new.validations {
        let wanted = meaning(new);
        match unpaired.iter().position(|(found, _)| *found == wanted) {
            Some(index) => changes.extend(reworded(unpaired.remove(index).1, new)),
            None => gained.push(new),
        }
    }
    // One of two copies of a rule can go with no effect.
    unpaired.retain(|(found, _)| node.new.validations.iter().all(|new| meaning(new) != *found));
    let mut lost: Vec<_> = unpaired.into_iter().map(|(_, old)| old).collect();
    for new in gained {
        let old = predecessor(node, &lost, new).map(|index| lost.remove(index));
        changes.push(tightened(node, old, new));
    }
    changes.extend(lost.into_iter().map(|old| dropped(node, old)));
    changes
}

/// Nothing is refused that was valid, but the controller may count on what the rule refused.
fn dropped(node: &Node<'_>, old: &CelRule) -> Change {
    let what = format!("CEL rule {} removed{}", quote_text(&old.rule), its_message(old));
    let change = |effect| Change::new(&CEL_RULE_REMOVED, what, effect);
    let change = if !node.new.enum_values.is_empty() && cel_enum::values(old).is_some() {
        change("the enum takes its place").level(Level::Info)
    } else if is_transition(old) {
        change(UPDATES_PASS).help(RESTORE)
    } else {
        change("objects that it refused now reach the controller").help(RESTORE)
    };
    change.both_if_long(Some(&old.rule), None)
}

fn is_transition(rule: &CelRule) -> bool {
    rule.rule.contains("oldSelf")
}

/// What users read when the rule refuses their object.
fn message(rule: &CelRule) -> Option<&str> {
    rule.message.as_deref().or(rule.message_expression.as_deref())
}

fn its_message(rule: &CelRule) -> String {
    message(rule)
        .map(|text| format!(", whose message is {}", quote_message(text)))
        .unwrap_or_default()
}

/// What decides a rule's outcome. Spaces count only inside strings and between words.
fn meaning(rule: &CelRule) -> (String, bool) {
    let text = &rule.rule;
    // Raw strings, long strings and comments have other ends, so such rules stay as they are.
    let is_plain = !["'''", "\"\"\"", "//", "\\"].iter().any(|mark| text.contains(mark));
    let (mut out, mut open_quote, mut spaced) = (String::new(), None, false);
    for c in text.trim().chars() {
        if is_plain && open_quote.is_none() && c.is_whitespace() {
            spaced = true;
            continue;
        }
        if std::mem::take(&mut spaced)
            && c.is_alphanumeric()
            && out.ends_with(char::is_alphanumeric)
        {
            out.push(' ');
        }
        match open_quote {
            None if matches!(c, '"' | '\'') => open_quote = Some(c),
            Some(quote) if quote == c => open_quote = None,
            _ => {}
        }
        out.push(c);
    }
    (out, rule.optional_old_self == Some(true))
}

fn reworded(old: &CelRule, new: &CelRule) -> Vec<Change> {
    let mut changes = unclassified_keys(&old.extra, &new.extra);
    let report = |rule: &CelRule| {
        [&rule.message, &rule.message_expression, &rule.reason, &rule.field_path].map(Clone::clone)
    };
    if report(old) != report(new) {
        let what = format!(
            "CEL rule {} reports failures differently{}",
            quote_text(&new.rule),
            message(new)
                .map(|text| format!(", now as {}", quote_message(text)))
                .unwrap_or_default()
        );
        changes.push(Change::new(&CEL_MESSAGE_CHANGED, what, "the same objects pass"));
    }
    changes
}

/// The lost rule that `new` is an edit of.
fn predecessor(node: &Node<'_>, lost: &[&CelRule], new: &CelRule) -> Option<usize> {
    let likeness = |old: &CelRule| {
        let same_message = old.message.is_some() && old.message == new.message;
        let is_wrapped = new.rule.contains(old.rule.trim()) || old.rule.contains(new.rule.trim());
        strsim::sorensen_dice(&old.rule, &new.rule)
            + f64::from(u8::from(
                same_message || is_wrapped || choices::gains_members(node, old, new),
            ))
    };
    let scores = lost.iter().map(|old| likeness(old)).enumerate();
    scores.filter(|(_, score)| *score >= 0.6).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
}

fn tightened(node: &Node<'_>, old: Option<&CelRule>, new: &CelRule) -> Change {
    let rule = if old.is_some() { &CEL_RULE_CHANGED } else { &CEL_RULE_ADDED };
    let (before, after) = (old.map(|old| old.rule.as_str()), Some(new.rule.as_str()));
    let what = text_change("CEL rule", before, after) + &its_message(new);
    let still_holds = cel_outcome::still_holds(node, old, new)
        || choices::keeps_all(node, choices::with_rule(new));
    let change = if still_holds && old.is_some_and(is_transition) && !is_transition(new) {
        Change::new(rule, what, UPDATES_PASS).help(RESTORE)
    } else if still_holds {
        let effect = match old {
            Some(_) => "valid objects stay valid",
            None => "only objects that use new fields or values can fail it",
        };
        Change::new(rule, what, effect).level(Level::Info)
    } else {
        let mut change = node.part.may_refuse(rule, what, Trigger::Rule(Box::new(new.clone())));
        if old.is_none() {
            change.effect = format!("validation tightened, so {}", change.effect);
        }
        change
    };
    change.both_if_long(before, after)
}
