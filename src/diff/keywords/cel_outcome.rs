//! Whether a new CEL rule can fail on an object that the old schema kept.
//!
//! Most new rules guard new fields and new enum values. Such a rule is decided here by knowing
//! only that old objects have neither. Anything else is unknown, and left to the witness search.

use ::cel::common::ast::{CallExpr, ComprehensionExpr, Expr, LiteralValue, operators};

use super::is_never_set;
use crate::model::Schema;

/// Longer rules are not worth a parser's time or stack.
const LONGEST_RULE: usize = 2_000;

pub fn always_holds(rule: &str, old: &Schema, new: &Schema) -> bool {
    let scope = Scope { name: "self", old, new, outer: None };
    rule.len() <= LONGEST_RULE
        && ::cel::parser::Parser::new()
            .parse(rule)
            .is_ok_and(|parsed| scope.truth(&parsed.expr) == Some(true))
}

/// A variable, and the schemas of its value.
struct Scope<'a> {
    name: &'a str,
    old: &'a Schema,
    new: &'a Schema,
    outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    /// The schemas of a value that is sure to be there, so that reading it cannot fail.
    fn value(&self, expr: &Expr) -> Option<(&'a Schema, &'a Schema)> {
        let (old, new) = match expr {
            Expr::Ident(name) if name == self.name => (self.old, self.new),
            Expr::Ident(_) => self.outer?.value(expr)?,
            Expr::Select(select) if !select.test => {
                let (old, new) = self.value(&select.operand.expr)?;
                let field = old.properties.get(&select.field)?;
                let new = new.properties.get(&select.field)?;
                (old.requires(&select.field) && field.default == new.default)
                    .then_some((field, new))?
            }
            _ => return None,
        };
        (!old.nullable).then_some((old, new))
    }

    /// The value that the expression has for every old object, if it has one.
    fn truth(&self, expr: &Expr) -> Option<bool> {
        match expr {
            Expr::Literal(LiteralValue::Boolean(value)) => Some(**value),
            Expr::Select(select) if select.test => {
                let (old, new) = self.value(&select.operand.expr)?;
                is_never_set(old, new, &select.field).then_some(false)
            }
            Expr::Call(call) => self.call(call),
            _ => None,
        }
    }

    fn call(&self, call: &CallExpr) -> Option<bool> {
        let args: Vec<_> = call.args.iter().map(|arg| &arg.expr).collect();
        // CEL's `&&` and `||` ignore an error on one side when the other side decides.
        let decided_by = |decisive: bool| {
            let truths: Vec<_> = args.iter().map(|arg| self.truth(arg)).collect();
            if truths.contains(&Some(decisive)) {
                return Some(decisive);
            }
            truths.iter().all(Option::is_some).then_some(!decisive)
        };
        match (call.func_name.as_str(), args.as_slice()) {
            (operators::LOGICAL_NOT, [inner]) => self.truth(inner).map(|truth| !truth),
            (operators::LOGICAL_AND, _) => decided_by(false),
            (operators::LOGICAL_OR, _) => decided_by(true),
            (operators::CONDITIONAL, [test, then, otherwise]) => {
                self.truth(if self.truth(test)? { then } else { otherwise })
            }
            (operators::EQUALS, [left, right]) => self.never_equal(left, right).then_some(false),
            (operators::NOT_EQUALS, [left, right]) => self.never_equal(left, right).then_some(true),
            (
                operators::LESS_EQUALS,
                [Expr::Call(size), Expr::Literal(LiteralValue::Int(most))],
            ) => {
                let filtered = size.target.as_deref().or(size.args.first())?;
                let Expr::Comprehension(filter) = &filtered.expr else { return None };
                (size.func_name == "size" && **most >= 0 && self.keeps_nothing(filter)?)
                    .then_some(true)
            }
            _ => None,
        }
    }

    fn never_equal(&self, field: &Expr, literal: &Expr) -> bool {
        let (Some((old, _)), Expr::Literal(LiteralValue::String(text))) =
            (self.value(field), literal)
        else {
            return false;
        };
        !old.enum_values.is_empty()
            && old.enum_values.iter().all(|value| value.as_str() != Some(text))
    }

    /// Whether a `filter` macro's test fails for every item.
    fn keeps_nothing(&self, filter: &ComprehensionExpr) -> Option<bool> {
        let (old, new) = self.value(&filter.iter_range.expr)?;
        let (old, new) = (old.item_schema()?, new.item_schema()?);
        let item = Scope { name: &filter.iter_var, old, new, outer: Some(self) };
        let Expr::Call(step) = &filter.loop_step.expr else { return None };
        let starts_empty =
            matches!(&filter.accu_init.expr, Expr::List(list) if list.elements.is_empty());
        let is_filter =
            starts_empty && filter.iter_var2.is_none() && step.func_name == operators::CONDITIONAL;
        Some(is_filter && !item.truth(&step.args.first()?.expr)?)
    }
}
