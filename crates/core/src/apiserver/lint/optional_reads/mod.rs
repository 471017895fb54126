//! CEL rules that end in `no such key` for an object that leaves out an optional field.
//!
//! A rule is reduced to its logic over facts, such as `has(self.a)` or `self.b == 1`. A search then
//! looks for facts under which a read fails, and no other rule of the node refuses the object anyway.
//! A list stands for one item.

mod logic;
mod reduce;

use std::collections::BTreeSet;

use self::logic::{Fact, Facts, Logic, Stop};
use self::reduce::Reducer;
use super::rules::CEL_READ_UNGUARDED;
use crate::apiserver::cel::syntax_tree;
use crate::finding::Finding;
use crate::model::{CelRule, Schema};

/// How many sets of facts are tried for one rule.
const MOST_STEPS: usize = 2_000;

/// A rule, and an optional field that it may fail to read, such as `self.limits.cpu`.
pub struct UnguardedRead<'a> {
    pub rule: &'a CelRule,
    pub field: String,
}

impl UnguardedRead<'_> {
    pub const EFFECT: &'static str = "an object without it is refused with `no such key`";

    pub fn help(&self) -> String {
        format!("test `has({})` first, or require the field, or give it a default", self.field)
    }
}

pub(super) fn check(root: &Schema) -> Vec<Finding> {
    let mut found = Vec::new();
    root.walk(&mut |path, node| {
        for read in unguarded_reads(node) {
            let (field, effect) = (&read.field, UnguardedRead::EFFECT);
            let message = format!("a rule reads the optional `{field}`, so {effect}");
            let finding = Finding::new(&CEL_READ_UNGUARDED, message).help(read.help());
            found.push(finding.path(path.clone()).detail(&read.rule.rule));
        }
    });
    found
}

/// Those of the node's own rules.
pub fn unguarded_reads(node: &Schema) -> Vec<UnguardedRead<'_>> {
    if node.children().next().is_none() {
        return Vec::new();
    }
    let mut reducer = Reducer::new(node);
    let reduce = |rule: &CelRule| match syntax_tree(&rule.rule) {
        Some(expr) => reducer.logic(&expr),
        None => Logic::Known(true),
    };
    let mut rules: Vec<_> = node.validations.iter().map(reduce).collect();
    // An `anyOf` in an `allOf` refuses objects as a rule does. That is how a moved field is required.
    for entry in node.all_of.iter().filter(|entry| !entry.any_of.is_empty()) {
        for name in ["self", "oldSelf"] {
            rules.push(Logic::Any(entry.any_of.iter().map(|it| required_by(it, name)).collect()));
        }
    }
    let mut reads = Vec::new();
    for (rule, logic) in node.validations.iter().zip(&rules) {
        let mut search = Search { rules: &rules, steps: 0, found: BTreeSet::new() };
        search.run(logic, &mut Facts::new());
        let clear = search.found.into_iter().filter(|field| !reducer.is_unclear(field));
        reads.extend(clear.map(|field| UnguardedRead { rule, field: field.to_owned() }));
    }
    reads
}

/// That the object called `name` has all that `branch` requires.
fn required_by(branch: &Schema, name: &str) -> Logic {
    let mut lacks = Vec::new();
    for key in &branch.required {
        let field = format!("{name}.{key}");
        let inner = branch.properties.get(key).map(|inner| required_by(inner, &field));
        lacks.push(Logic::Has(field).negated());
        lacks.extend(inner.map(Logic::negated));
    }
    Logic::Any(lacks).negated()
}

struct Search<'a> {
    rules: &'a [Logic],
    steps: usize,
    found: BTreeSet<&'a str>,
}

impl<'a> Search<'a> {
    fn run(&mut self, rule: &'a Logic, facts: &mut Facts<'a>) {
        self.steps += 1;
        if let Some(fact) = self.try_facts(rule, facts).filter(|_| self.steps < MOST_STEPS) {
            for truth in [false, true] {
                facts.insert(fact, truth);
                self.run(rule, facts);
            }
            facts.remove(&fact);
        }
    }

    /// Notes a read that fails, or gives the fact that has to be decided first.
    fn try_facts(&mut self, rule: &'a Logic, facts: &Facts<'a>) -> Option<Fact<'a>> {
        let field = match rule.run(facts).err()? {
            Stop::Undecided(fact) => return Some(fact),
            Stop::Missing(field) => Some(field).filter(|field| !self.found.contains(field))?,
        };
        for other in self.rules.iter().filter(|other| other.tests(field)) {
            match other.value(facts) {
                Ok(false) => return None,
                Err(Stop::Undecided(fact)) => return Some(fact),
                Ok(true) | Err(Stop::Missing(_)) => {}
            }
        }
        self.found.insert(field);
        None
    }
}
