//! Collects findings. A type is visited once per use, but each of its faults is reported once.

use std::collections::HashSet;

use crdsmith_core::finding::{Finding, Rule};
use crdsmith_core::path::FieldPath;

use super::tree::Site;

/// Something wrong, before it is tied to a declaration.
#[derive(Clone, Debug)]
pub struct Fault {
    pub rule: &'static Rule,
    pub message: String,
    pub help: String,
    /// The marker's own line, which is more exact than its declaration's.
    pub line: Option<usize>,
}

impl Fault {
    pub fn new(rule: &'static Rule, message: impl Into<String>) -> Self {
        Self { rule, message: message.into(), help: String::new(), line: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn line(self, line: Option<usize>) -> Self {
        Self { line, ..self }
    }
}

#[derive(Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    seen: HashSet<(String, Option<String>, Option<usize>)>,
}

impl Report {
    pub fn add(&mut self, site: &Site, fault: Fault) {
        self.add_at(site, None, fault);
    }

    pub fn add_at(&mut self, site: &Site, path: Option<&FieldPath>, fault: Fault) {
        let mut finding = Finding::new(fault.rule, format!("`{}`: {}", site.name, fault.message));
        finding.help = Some(fault.help).filter(|help| !help.is_empty());
        finding.path = path.cloned();
        if let Some(location) = &site.location {
            finding = finding.file(&location.file).line(fault.line.unwrap_or(location.line));
        }
        if self.seen.insert((finding.message.clone(), finding.file.clone(), finding.line)) {
            self.findings.push(finding);
        }
    }
}
