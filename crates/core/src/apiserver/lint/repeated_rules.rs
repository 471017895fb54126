//! A CEL rule that one node has twice. Server-side apply keys the entries by their text.

use super::faults::Faults;
use super::rules::CEL_RULE_REPEATED;
use crate::finding::Finding;
use crate::model::{CelRule, Crd, Schema};

/// The message of the rule that `+k8s:immutable` gives.
pub const IMMUTABLE_MESSAGE: &str = "field is immutable";

pub fn check(root: &Schema) -> Vec<Finding> {
    let mut found = Vec::new();
    root.walk(&mut |path, node| {
        for (index, entry) in node.validations.iter().enumerate() {
            let Some(first) = node.validations[..index].iter().find(|it| it.rule == entry.rule)
            else {
                continue;
            };
            let message = format!(
                "the rule `{}` is here twice, so server-side apply refuses the CRD",
                entry.rule
            );
            let help = match is_same_check(first, entry) {
                true => "remove one of the two",
                false => "they differ in `optionalOldSelf`; put one in parentheses",
            };
            Faults { path, found: &mut found }.add(&CEL_RULE_REPEATED, message, help);
        }
    });
    found
}

/// Leaves each rule once, which changes no verdict. The first message that the author wrote stays.
pub fn drop_repeated_rules(crd: &mut Crd) {
    let has_own_message = |entry: &CelRule| {
        entry.message_expression.is_some()
            || entry.message.as_ref().is_some_and(|text| text != IMMUTABLE_MESSAGE)
    };
    // Changing every node would copy those that are shared.
    let roots = crd.spec.versions.iter_mut().filter_map(|version| version.root_mut());
    for root in roots.filter(|root| has_repeats(root)) {
        root.for_each_mut(&mut |node| {
            for entry in std::mem::take(&mut node.validations) {
                match node.validations.iter_mut().find(|kept| is_same_check(kept, &entry)) {
                    Some(kept) if !has_own_message(kept) && has_own_message(&entry) => {
                        *kept = entry
                    }
                    Some(_) => {}
                    None => node.validations.push(entry),
                }
            }
        });
    }
}

fn has_repeats(node: &Schema) -> bool {
    let rules = &node.validations;
    let mut below = node.child_schemas().chain(node.branches()).chain(node.not.as_deref());
    (1..rules.len()).any(|at| rules[..at].iter().any(|it| is_same_check(it, &rules[at])))
        || below.any(has_repeats)
}

fn is_same_check(a: &CelRule, b: &CelRule) -> bool {
    a.rule == b.rule && a.optional_old_self.unwrap_or(false) == b.optional_old_self.unwrap_or(false)
}
