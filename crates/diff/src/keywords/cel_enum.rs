//! CEL rules that say what an `enum` would.

use ::cel::common::ast::{Expr, LiteralValue, operators};
use crdsmith_core::model::CelRule;
use serde_json::Value;

use super::cel_outcome::parse;

/// The values that pass a rule such as `self in ['a', 'b']` or `self == 1 || self == 2`.
pub fn values(rule: &CelRule) -> Option<Vec<Value>> {
    alternatives(&parse(rule)?.expr)
}

fn alternatives(expr: &Expr) -> Option<Vec<Value>> {
    let Expr::Call(call) = expr else { return None };
    let is_self = |expr: &Expr| matches!(expr, Expr::Ident(name) if name == "self");
    let operands: Vec<_> = call.args.iter().map(|operand| &operand.expr).collect();
    match (call.func_name.as_str(), operands.as_slice()) {
        (operators::LOGICAL_OR, _) => {
            Some(operands.into_iter().map(alternatives).collect::<Option<Vec<_>>>()?.concat())
        }
        (operators::IN, [left, Expr::List(list)]) if is_self(left) => {
            list.elements.iter().map(|element| literal(&element.expr)).collect()
        }
        (operators::EQUALS, [left, right]) if is_self(left) => Some(vec![literal(right)?]),
        (operators::EQUALS, [left, right]) if is_self(right) => Some(vec![literal(left)?]),
        _ => None,
    }
}

fn literal(expr: &Expr) -> Option<Value> {
    match expr {
        Expr::Literal(LiteralValue::String(text)) => Some(Value::from(&**text)),
        Expr::Literal(LiteralValue::Int(number)) => Some(Value::from(**number)),
        _ => None,
    }
}
