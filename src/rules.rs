//! Every rule, grouped by the command that reports it.

use crate::finding::Rule;
use crate::{
    cel, chart, config, diff, generate, import, input, lint, lower, migrate, probe, validate,
};

/// Headings of the rule reference, and their rules.
pub fn groups() -> [(&'static str, Vec<&'static Rule>); 9] {
    [
        ("Reading files", [input::rules::RULES, config::rules::RULES].concat()),
        (
            "generate, check and fmt",
            [probe::rules::RULES, lower::rules::RULES, generate::rules::RULES].concat(),
        ),
        ("lint", lint::rules::RULES.to_vec()),
        ("validate", validate::rules::RULES.to_vec()),
        ("CEL, in lint and validate", cel::rules::RULES.to_vec()),
        ("diff", diff::rules::RULES.to_vec()),
        ("migrate", [migrate::rules::RULES, migrate::cluster_rules::RULES].concat()),
        ("import", import::rules::RULES.to_vec()),
        ("Charts", chart::rules::RULES.to_vec()),
    ]
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    groups().into_iter().flat_map(|(_, rules)| rules)
}

/// The rule with this id, or a message with a spelling hint.
pub fn find(id: &str) -> Result<&'static Rule, String> {
    all().find(|rule| rule.id == id).ok_or_else(|| {
        let hint = crate::wording::did_you_mean(id, all().map(|rule| rule.id));
        format!(
            "there is no rule `{id}`; {}",
            hint.as_deref().unwrap_or("`crdsmith explain` lists them")
        )
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn ids_are_unique_and_kebab_case() {
        let mut seen = HashSet::new();
        for rule in super::all() {
            assert!(seen.insert(rule.id), "{} is declared twice", rule.id);
            assert!(
                rule.id.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')),
                "{}",
                rule.id
            );
            assert!(rule.summary.ends_with('.') && !rule.explanation.is_empty(), "{}", rule.id);
        }
    }
}
