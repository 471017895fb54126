//! The steps so far, and what each has found.

use std::collections::HashSet;

use crdsmith_core::finding::{Finding, Rule};
use crdsmith_core::wording::inert;

use crate::report;

#[derive(Default)]
pub struct Log {
    pub steps: Vec<String>,
    pub findings: Vec<Finding>,
    seen: HashSet<String>,
}

impl Log {
    pub fn begin(&mut self, step: impl Into<String>) {
        let step = step.into();
        report::note(format_args!("{}. {}", self.steps.len() + 1, inert(&step)));
        self.steps.push(step);
    }

    /// Keeps the first finding about a field. Other samples and later steps would repeat it.
    pub fn add(&mut self, finding: Finding) {
        let Finding { rule, level, crd, file, line, message, .. } = &finding;
        let path = finding.path.as_ref().map(|path| path.generalized());
        let text = (!finding.data.contains_key("object")).then_some(message);
        if self.seen.insert(format!("{:?}", (rule.id, level, crd, path, file, line, text))) {
            let step = self.steps.last().cloned().unwrap_or_default();
            let message = format!("{step}: {message}");
            self.findings.push(Finding { message, ..finding }.with("step", step));
        }
    }

    pub fn has(&self, rule: &Rule, crd: &str) -> bool {
        self.findings.iter().any(|it| it.rule == rule && it.crd.as_deref() == Some(crd))
    }

    pub fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.add(finding));
    }
}
