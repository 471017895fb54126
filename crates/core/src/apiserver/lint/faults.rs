//! Findings about one schema node.

use crate::finding::{Finding, Rule};
use crate::path::{FieldPath, Segment};

/// Collects the findings about one schema node.
pub struct Faults<'a> {
    pub path: &'a FieldPath,
    pub found: &'a mut Vec<Finding>,
}

impl Faults<'_> {
    pub fn add(
        &mut self,
        rule: &'static Rule,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.found.push(Finding::new(rule, message).path(self.path.clone()).help(help));
    }

    /// Adds a finding about one of the node's children.
    pub fn add_below(
        &mut self,
        steps: &[Segment],
        rule: &'static Rule,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        Faults { path: &self.path.join(steps), found: self.found }.add(rule, message, help);
    }
}
