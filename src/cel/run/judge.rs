//! The rules of one node on one value, and the findings that come of them.

use serde_json::Value;

use super::evaluate::Machine;
use super::walk::Unchanged;
use super::{Entry, Node};
use crate::cel::compile::excerpt;
use crate::cel::cost::{OBJECT_LIMIT, RUN_LIMIT, Reading};
use crate::cel::rules::{
    NOT_CHECKED, RULE_ERROR, RULE_FAILED, RULE_FORGIVEN, RUNTIME_COST_EXCEEDED,
};
use crate::cel::tree::Expr;
use crate::cel::value::{Fault, Outcome, Val, error};
use crate::finding::{Finding, Rule};
use crate::kube_version::KubeVersion;
use crate::path::FieldPath;

/// A longer result of a `messageExpression` is not used.
const MAX_MESSAGE_BYTES: usize = 5 << 10;

pub struct Judge<'a> {
    version: KubeVersion,
    ratchets: bool,
    machine: Machine<'a>,
    spent: u64,
    /// Set once a limit is reached, after which no rule runs.
    pub has_stopped: bool,
    pub findings: Vec<Finding>,
}

impl<'a> Judge<'a> {
    pub fn new(version: KubeVersion, ratchets: bool) -> Self {
        let machine = Machine::default();
        Self { version, ratchets, machine, spent: 0, has_stopped: false, findings: Vec::new() }
    }

    pub fn run_rules(
        &mut self,
        node: &'a Node,
        value: &'a Value,
        old: Option<&'a Value>,
        unchanged: Unchanged,
    ) {
        let read = |json| Val::from_json(json, &node.shape);
        for entry in &node.entries {
            if self.has_stopped {
                return;
            }
            let program = match entry.rule(&node.shape, self.version) {
                Ok(program) => program,
                Err(problem) => {
                    let message = format!("the rule cannot be compiled: {}", problem.message);
                    self.findings.push(
                        finding(&NOT_CHECKED, entry, message)
                            .help("run `crdsmith lint` on the CRD"),
                    );
                    continue;
                }
            };
            let old_self = match old {
                _ if !program.uses_old_self => Ok(Val::Null),
                _ if entry.optional_old_self => old.map(read).transpose().map(Val::optional),
                Some(old) => read(old),
                None => continue,
            };
            match self.evaluate(entry, &program.folded, read(value), old_self) {
                Ok(Val::Bool(true)) | Err(Fault::Stopped) => {}
                Ok(_) => {
                    let message = self.message(node, entry, value, old);
                    let forgiven = self.ratchets && !program.uses_old_self && unchanged();
                    self.findings.push(failure(entry, message, forgiven));
                }
                Err(fault) => self.findings.push(evaluation_error(entry, fault)),
            }
        }
    }

    /// Runs an expression within the limits. If it reaches one, that is reported here.
    fn evaluate(
        &mut self,
        entry: &Entry,
        expr: &'a Expr,
        own: Outcome<'a>,
        old: Outcome<'a>,
    ) -> Outcome<'a> {
        let outcome = self.machine.run(expr, own, old);
        let meter = &self.machine.meter;
        let before = Reading::of(self.spent, OBJECT_LIMIT);
        self.spent = self.spent.saturating_add(meter.cost);
        let (run, object) =
            (Reading::of(meter.cost, RUN_LIMIT), Reading::of(self.spent, OBJECT_LIMIT));
        let (rule, message) = if run == Reading::Over {
            (&RUNTIME_COST_EXCEEDED, "the rule costs more than one evaluation may")
        } else if object == Reading::Over {
            (&RUNTIME_COST_EXCEEDED, "the rules cost more than they may on one object")
        } else if meter.is_overworked() {
            (&NOT_CHECKED, "this rule and the rest need too much time or memory")
        } else {
            if run != Reading::Within || object != before {
                let message = "the cost of the rules is too close to the server's limit to call";
                self.findings.push(finding(&NOT_CHECKED, entry, message).with("cost", meter.cost));
            }
            return outcome;
        };
        self.findings.push(finding(rule, entry, message));
        self.has_stopped = true;
        Err(Fault::Stopped)
    }

    fn message(
        &mut self,
        node: &'a Node,
        entry: &'a Entry,
        value: &'a Value,
        old: Option<&'a Value>,
    ) -> String {
        let computed = entry.message(&node.shape, self.version).and_then(|program| {
            // A message sees `oldSelf` only if a rule beside it does, and never as an optional.
            let is_transition = |entry: &Entry| {
                entry.rule(&node.shape, self.version).as_ref().is_ok_and(|rule| rule.uses_old_self)
            };
            let old = old.filter(|_| node.entries.iter().any(is_transition));
            let old =
                old.map_or_else(|| error("no oldSelf"), |old| Val::from_json(old, &node.shape));
            let own = Val::from_json(value, &node.shape);
            let text = self.evaluate(entry, &program.folded, own, old).ok()?;
            let text = text.as_str()?.trim();
            (!text.is_empty() && text.len() <= MAX_MESSAGE_BYTES && !text.contains('\n'))
                .then(|| text.to_owned())
        });
        let fixed = entry.source.message.as_deref().map(str::trim).filter(|text| !text.is_empty());
        computed
            .or(fixed.map(String::from))
            .unwrap_or_else(|| format!("failed rule: {}", entry.source.rule.trim()))
    }
}

fn finding(rule: &'static Rule, entry: &Entry, message: impl Into<String>) -> Finding {
    Finding::new(rule, message)
        .path(FieldPath::root())
        .detail(excerpt(&entry.source.rule))
        .with("entry", entry.index)
}

fn failure(entry: &Entry, message: String, forgiven: bool) -> Finding {
    let shows_rule = message.ends_with(entry.source.rule.trim());
    let rule = if forgiven { &RULE_FORGIVEN } else { &RULE_FAILED };
    let mut failure = finding(rule, entry, message).path(entry.field_path.clone());
    if shows_rule {
        failure.detail = None;
    }
    if forgiven {
        failure =
            failure.help("the server lets it through only because the update leaves it as it was");
    }
    match &entry.source.reason {
        Some(reason) => failure.with("reason", reason.as_str()),
        None => failure,
    }
}

fn evaluation_error(entry: &Entry, fault: Fault) -> Finding {
    let why = match fault {
        Fault::Unknown(why) => {
            return finding(&NOT_CHECKED, entry, format!("the rule was not checked: {why}"));
        }
        Fault::Error(why) => why,
        Fault::NoOverload | Fault::Stopped => {
            "an operator or function got a value of the wrong type".to_owned()
        }
    };
    let is_absence = why.starts_with("no such key");
    let message = match entry.source.message.as_deref().map(str::trim) {
        Some(message) if !message.is_empty() => format!("{why}, evaluating the rule: {message}"),
        _ => format!("{why}, evaluating the rule"),
    };
    let help =
        is_absence.then(|| "set the field, or have the rule test for it with `has()`".to_owned());
    Finding { help, ..finding(&RULE_ERROR, entry, message) }
}
