//! The rules of one node on one value, and the findings that come of them.

use serde_json::Value;

use super::evaluate::Machine;
use super::walk::Unchanged;
use super::{Entry, Node};
use crate::apiserver::cel::compile::excerpt;
use crate::apiserver::cel::cost::{OBJECT_LIMIT, RUN_LIMIT, Reading};
use crate::apiserver::cel::rules::{
    NOT_CHECKED, RULE_ERROR, RULE_FAILED, RULE_FORGIVEN, RUNTIME_COST_EXCEEDED,
};
use crate::apiserver::cel::tree::Expr;
use crate::apiserver::cel::value::{Fault, Outcome, Val, error};
use crate::finding::{Finding, Rule};
use crate::kube_version::KubeVersion;
use crate::path::FieldPath;

/// A longer result of a `messageExpression` is not used.
const MAX_MESSAGE_BYTES: usize = 5 << 10;

/// What a finding counts as, in the meter's steps.
const FINDING_STEPS: usize = 1000;

const OVERWORKED: &str = "this rule and the rest need too much time or memory";

pub struct Judge<'a> {
    version: KubeVersion,
    ratchets: bool,
    machine: Machine<'a>,
    /// The cost of all evaluations so far.
    pub spent: u64,
    /// Set once a limit is reached, after which no rule runs.
    pub has_stopped: bool,
    pub findings: Vec<Finding>,
}

impl<'a> Judge<'a> {
    pub fn new(version: KubeVersion, ratchets: bool) -> Self {
        let machine = Machine::new(version);
        Self { version, ratchets, machine, spent: 0, has_stopped: false, findings: Vec::new() }
    }

    pub fn run_rules(
        &mut self,
        node: &'a Node,
        value: &'a Value,
        old: Option<&'a Value>,
        unchanged: Unchanged,
    ) {
        for entry in &node.entries {
            if !self.may_go_on(entry) {
                return;
            }
            let program = match entry.rule(&node.shape, self.version) {
                Ok(program) => program,
                Err(problem) => {
                    let message = format!("the rule cannot be compiled: {}", problem.message);
                    let finding = finding(&NOT_CHECKED, entry, message);
                    self.report(finding.help("run `crdsmith lint` on the CRD"));
                    continue;
                }
            };
            self.machine.meter.start_evaluation();
            let read = |json| Val::from_json(json, &node.shape, &self.machine.meter);
            let old_self = match old {
                _ if !program.uses_old_self => Ok(Val::Null),
                _ if entry.optional_old_self => old.map(read).transpose().map(Val::optional),
                Some(old) => read(old),
                None => continue,
            };
            let own = read(value);
            match self.evaluate(entry, &program.folded, own, old_self) {
                Ok(Val::Bool(true)) | Err(Fault::Stopped) => {}
                Ok(_) => {
                    let message = self.message(node, entry, value, old);
                    let forgiven = self.ratchets && !program.uses_old_self && unchanged();
                    self.report(failure(entry, message, forgiven));
                }
                Err(fault) => self.report(evaluation_error(entry, fault)),
            }
        }
    }

    /// A rule counts as work even if it is passed over.
    fn may_go_on(&mut self, entry: &Entry) -> bool {
        self.machine.meter.count(1);
        if !self.has_stopped && self.machine.meter.is_overworked() {
            self.stop(&NOT_CHECKED, entry, OVERWORKED);
        }
        !self.has_stopped
    }

    fn stop(&mut self, rule: &'static Rule, entry: &Entry, message: &str) {
        self.findings.push(finding(rule, entry, message));
        self.has_stopped = true;
    }

    /// Findings count as work too, since `false` costs the server nothing.
    fn report(&mut self, finding: Finding) {
        self.machine.meter.count(FINDING_STEPS + finding.message.len());
        self.findings.push(finding);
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
        let cost = self.machine.meter.cost();
        let before = Reading::of(self.spent, OBJECT_LIMIT);
        self.spent = self.spent.saturating_add(cost);
        let (run, object) = (Reading::of(cost, RUN_LIMIT), Reading::of(self.spent, OBJECT_LIMIT));
        let (rule, message) = if run == Reading::Over {
            (&RUNTIME_COST_EXCEEDED, "the rule costs more than one evaluation may")
        } else if object == Reading::Over {
            (&RUNTIME_COST_EXCEEDED, "the rules cost more than they may on one object")
        } else if self.machine.meter.is_overworked() {
            (&NOT_CHECKED, OVERWORKED)
        } else {
            if run != Reading::Within || object != before {
                let message = "the cost of the rules is too close to the server's limit to call";
                self.report(finding(&NOT_CHECKED, entry, message).with("cost", cost));
            }
            return outcome;
        };
        self.stop(rule, entry, message);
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
            self.machine.meter.start_evaluation();
            let read = |json| Val::from_json(json, &node.shape, &self.machine.meter);
            let (own, old) = (read(value), old.map_or_else(|| error("no oldSelf"), read));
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
