//! Every rule, grouped by the command that reports it.

#[cfg(feature = "cluster")]
use crdsmith_cluster::rules::RULES as CLUSTER_RULES;
use crdsmith_core::apiserver::{cel, lint, validate};
use crdsmith_core::finding::{Failure, Rule};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::did_you_mean;
use crdsmith_core::{conversion, document, migration};
use crdsmith_diff as diff;
use crdsmith_rust::{import, lower};

use crate::config::{Project, Waiver};
use crate::{chart, config, generate, rehearse, report};

#[cfg(not(feature = "cluster"))]
const CLUSTER_RULES: &[&Rule] = &[];

/// Headings of the rule reference, and their rules.
pub fn groups() -> [(&'static str, Vec<&'static Rule>); 11] {
    [
        (
            "Reading files",
            [document::rules::RULES, config::rules::RULES, report::rules::RULES].concat(),
        ),
        (
            "generate, check and fmt",
            [
                crdsmith_rust::rules::RULES,
                lower::rules::RULES,
                generate::rules::RULES,
                conversion::rules::RULES,
            ]
            .concat(),
        ),
        ("RBAC and webhooks", generate::from_markers::rules::RULES.to_vec()),
        ("lint", lint::rules::RULES.to_vec()),
        ("validate", validate::rules::RULES.to_vec()),
        ("CEL, in lint and validate", cel::rules::RULES.to_vec()),
        ("diff", diff::rules::RULES.to_vec()),
        ("migrate", [migration::rules::RULES, CLUSTER_RULES].concat()),
        ("import", import::rules::RULES.to_vec()),
        ("Charts", chart::rules::RULES.to_vec()),
        ("rehearse", rehearse::rules::RULES.to_vec()),
    ]
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    groups().into_iter().flat_map(|(_, rules)| rules)
}

/// The rule with this id, or a message with a spelling hint.
pub fn find(id: &str) -> Result<&'static Rule, String> {
    all().find(|rule| rule.id == id).ok_or_else(|| {
        let hint = did_you_mean(id, all().map(|rule| rule.id));
        format!(
            "there is no rule `{id}`; {}",
            hint.as_deref().unwrap_or("`crdsmith explain` lists them")
        )
    })
}

/// Refuses a config that names a rule which does not exist.
pub fn check_ids(project: &Project) -> Result<(), Failure> {
    let at = |key| FieldPath::root().key(key);
    let in_lint = (project.config.lint.rule_ids())
        .filter_map(|(path, id)| Some((at("lint").join(path.segments()), find(id).err()?)));
    let of_lint = [&lint::rules::CEL_READ_UNGUARDED];
    let diff_ids = || diff::rules::RULES.iter().chain(&of_lint).map(|rule| rule.id);
    let waived = (project.config.waivers.iter().enumerate())
        .map(|(index, Waiver { rule, .. })| (at("waivers").index(index).key("rule"), rule));
    let levelled =
        project.config.diff.rules.keys().map(|id| (at("diff").key("rules").key(&id.0), &id.0));
    let unknown = waived.chain(levelled).filter(|(_, rule)| diff_ids().all(|id| id != *rule));
    let in_diff = unknown.map(|(path, rule)| {
        let hint = did_you_mean(rule, diff_ids());
        let hint = hint.as_deref().unwrap_or("use the id that the finding shows");
        (path, format!("`diff` has no rule `{rule}`; {hint}"))
    });
    let problems = in_lint.chain(in_diff).map(|(path, message)| project.problem(path, message));
    let findings: Vec<_> = problems.collect();
    if findings.is_empty() { Ok(()) } else { Err(Failure(findings)) }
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
