//! What the server refuses in a schema's `x-kubernetes-validations`.

mod budget;
mod entry;

use std::sync::Arc;

use self::budget::{Budget, Charge};
use super::compile::{Compiled, Program, Scope, compile, excerpt};
use super::rules::{ENTRY_INVALID, OLD_SELF_UNAVAILABLE};
use super::shape::Shape;
use super::types::Type;
use crate::apiserver::ratchet;
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{CelRule, Schema, SchemaType};
use crate::path::FieldPath;

/// Checks the rules of one version's schema, which has to be structural.
pub fn lint(root: &Schema, version: KubeVersion) -> Vec<Finding> {
    let mut linter = Linter {
        version,
        path: FieldPath::root(),
        ancestors: Vec::new(),
        budget: Budget::default(),
        findings: Vec::new(),
    };
    linter.visit(root, None);
    linter.findings.extend(linter.budget.total_finding());
    linter.findings
}

struct Linter<'a> {
    version: KubeVersion,
    path: FieldPath,
    /// One for each step of `path`, from the root.
    ancestors: Vec<&'a Schema>,
    budget: Budget,
    findings: Vec<Finding>,
}

impl<'a> Linter<'a> {
    /// `inherited` is this node's part of the type that a rule further up has already needed.
    fn visit(&mut self, schema: &'a Schema, inherited: Option<&Arc<Shape>>) {
        let own = || {
            (!schema.validations.is_empty())
                .then(|| Shape::of(schema, self.path.is_root(), self.version))
        };
        let shape = inherited.cloned().or_else(own);
        if let Some(shape) = &shape {
            for (index, rule) in schema.validations.iter().enumerate() {
                for finding in self.check_entry(rule, schema, shape) {
                    self.findings.push(finding.path(self.path.clone()).with("entry", index));
                }
            }
        }
        self.ancestors.push(schema);
        for (segment, child) in schema.children() {
            let inherited = shape.as_ref().and_then(|shape| shape.child(&segment));
            self.path.push(segment);
            self.visit(child, inherited);
            self.path.pop();
        }
        self.ancestors.pop();
    }

    fn check_entry(&mut self, rule: &CelRule, schema: &Schema, shape: &Arc<Shape>) -> Vec<Finding> {
        let about = |finding: Finding| finding.detail(excerpt(&rule.rule));
        let invalid = |message: String| about(Finding::new(&ENTRY_INVALID, message));
        if rule.rule.trim().is_empty() {
            return vec![Finding::new(&ENTRY_INVALID, "the entry has no `rule`")];
        }
        let mut findings: Vec<_> = entry::faults(rule, schema).into_iter().map(invalid).collect();
        let optional = rule.optional_old_self.filter(|_| self.version.at_least(ratchet::SINCE));
        let scope =
            Scope { shape, optional_old_self: optional == Some(true), version: self.version };
        match self.expression("rule", &rule.rule, scope, &mut findings) {
            Some(Program { uses_old_self: true, .. }) => {
                findings.extend(self.unpaired().map(about))
            }
            Some(_) if optional.is_some() => findings.push(invalid(
                "`optionalOldSelf` is set, but the rule does not use `oldSelf`".into(),
            )),
            _ => {}
        }
        if let Some(source) =
            rule.message_expression.as_ref().filter(|text| !text.trim().is_empty())
        {
            self.expression("messageExpression", source, scope, &mut findings);
        }
        findings
    }

    fn expression(
        &mut self,
        field: &'static str,
        source: &str,
        scope: Scope,
        findings: &mut Vec<Finding>,
    ) -> Option<Program> {
        let is_rule = field == "rule";
        let wanted = if is_rule { Type::Bool } else { Type::String };
        let Compiled { checked, program } = compile(source, &wanted, scope)
            .map_err(|problem| findings.push(problem.finding(&format!("in the {field}"), source)))
            .ok()?;
        // The server counts a message once, however often its rule can occur.
        let ancestors = if is_rule { &self.ancestors[..] } else { &[] };
        let charge = Charge {
            field,
            expr: &checked,
            shape: scope.shape,
            version: self.version,
            path: &self.path,
            ancestors,
        };
        findings.extend(self.budget.spend(&charge).map(|finding| finding.detail(excerpt(source))));
        Some(program)
    }

    fn unpaired(&self) -> Option<Finding> {
        let depth = self
            .ancestors
            .iter()
            .position(|ancestor| ancestor.is(SchemaType::Array) && !ancestor.is_map_list())?;
        let list = FieldPath::from(&self.path.segments()[..depth]);
        let message =
            format!("the rule uses `oldSelf`, but the items of `{list}` have no old selves");
        let help = format!("give `{list}` the list type `map` and keys, or move the rule up to it");
        Some(Finding::new(&OLD_SELF_UNAVAILABLE, message).help(help))
    }
}
