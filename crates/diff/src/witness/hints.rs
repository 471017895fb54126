//! The names and constants that rules mention: the likeliest ingredients of an object that meets
//! them, or fails them.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use crdsmith_core::apiserver::cel::syntax_tree;
use crdsmith_core::apiserver::cel::tree::{Expr, Kind};
use crdsmith_core::model::Schema;
use serde_json::Value;

thread_local! {
    /// A search meets the same rules in each of its attempts.
    static PARSED: RefCell<HashMap<String, Option<Expr>>> = RefCell::default();
}

#[derive(Clone, Debug, Default)]
pub struct Hints {
    names: HashSet<String>,
    pub strings: Vec<String>,
    pub numbers: Vec<f64>,
}

impl Hints {
    pub fn names(&self, key: &str) -> bool {
        self.names.contains(key)
    }

    pub fn add_rule(&mut self, rule: &str) {
        PARSED.with_borrow_mut(|parsed| {
            let expr = parsed.entry(rule.to_owned()).or_insert_with(|| syntax_tree(rule));
            expr.iter().for_each(|expr| self.add_expression(expr));
        });
    }

    fn add_expression(&mut self, expr: &Expr) {
        match (&expr.kind, expr.literal()) {
            (Kind::Select(_, field, _), _) => self.names.extend(field.property.clone()),
            (_, Some(Value::String(text))) => self.strings.push(text),
            (_, literal) => self.numbers.extend(literal.and_then(|it| it.as_f64())),
        }
        expr.children().into_iter().for_each(|child| self.add_expression(child));
    }

    /// What a node's junctors ask for or forbid.
    pub fn add_branches(&mut self, schema: &Schema) {
        let branches = schema.all_of.iter().chain(&schema.any_of).chain(&schema.one_of);
        for branch in branches.chain(schema.not.as_deref()) {
            branch.walk(&mut |_, node| {
                self.names.extend(node.required.iter().chain(node.properties.keys()).cloned());
                self.strings
                    .extend(node.enum_values.iter().filter_map(Value::as_str).map(String::from));
                self.numbers.extend(node.enum_values.iter().filter_map(Value::as_f64));
                let limits = [&node.minimum, &node.maximum].into_iter().flatten();
                self.numbers.extend(limits.filter_map(|limit| limit.as_f64()));
                let sizes = [node.max_length, node.max_items, node.max_properties];
                self.numbers.extend(sizes.into_iter().flatten().map(|size| size as f64));
                self.add_branches(node);
            });
        }
    }
}
