//! The findings that `generate` and `check` count and do not print.

use std::collections::BTreeMap;

use anyhow::Result;
use crdsmith_core::apiserver::lint::rules::{CRD_TOO_LARGE_TO_APPLY, YAML_NOT_PORTABLE};
use crdsmith_core::finding::{Finding, Level, Rule};
use crdsmith_rust::lower::rules::{
    DEFAULT_HIDDEN, INTEGER_UNBOUNDED, SERIALIZER_UNDESCRIBED, TYPE_RECURSIVE, TYPE_UNCHECKED,
};

use crate::cli::{Context, Exit};
use crate::report::{self, Format, Report};

/// With these, the CRD is as its author wrote it and loses no value. It could only be safer.
static RULES: [&Rule; 7] = [
    &INTEGER_UNBOUNDED,
    &TYPE_UNCHECKED,
    &TYPE_RECURSIVE,
    &DEFAULT_HIDDEN,
    &SERIALIZER_UNDESCRIBED,
    &CRD_TOO_LARGE_TO_APPLY,
    &YAML_NOT_PORTABLE,
];

fn is_advice(finding: &Finding) -> bool {
    finding.level == Level::Info
        || (finding.level == Level::Warning && RULES.contains(&finding.rule))
}

/// Takes the advice out of `findings`, and gives the line that stands for it.
pub fn take(findings: &mut Vec<Finding>, context: &Context) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for finding in findings.extract_if(.., |it| context.format != Format::Json && is_advice(it)) {
        *counts.entry(finding.rule.id).or_default() += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(rule, number)| format!("{number} {rule}")).collect();
    let command = context.command("check --all");
    (!counts.is_empty()).then(|| format!("advice: {}; `{command}` shows it", counts.join(", ")))
}

/// Prints the report with one line for its advice.
pub fn finish(mut report: Report, context: &Context) -> Result<Exit> {
    let advice = take(&mut report.findings, context);
    let exit = context.finish(&report)?;
    if let Some(line) = advice {
        // A line right below a list would continue its last item.
        let gap = if context.format == Format::Markdown { "\n" } else { "" };
        report::print_styled(&format!("{gap}{line}\n"))?;
    }
    Ok(exit)
}
