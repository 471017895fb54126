//! CEL rules that say what an `enum` would.

use crdsmith_core::apiserver::cel::syntax_tree;
use crdsmith_core::apiserver::cel::tree::{Expr, Kind};
use crdsmith_core::model::CelRule;
use serde_json::Value;

/// The values that pass a rule such as `self in ['a', 'b']` or `self == 1 || self == 2`.
pub fn values(rule: &CelRule) -> Option<Vec<Value>> {
    alternatives(&syntax_tree(&rule.rule)?)
}

fn alternatives(expr: &Expr) -> Option<Vec<Value>> {
    let Kind::Call(call) = &expr.kind else { return None };
    let is_self = |expr: &Expr| matches!(&expr.kind, Kind::Variable { name, .. } if name == "self");
    match (call.name.as_str(), call.args.as_slice()) {
        ("_||_", [left, right]) => Some([alternatives(left)?, alternatives(right)?].concat()),
        ("@in", [left, Expr { kind: Kind::List(items), .. }]) if is_self(left) => {
            items.iter().map(|item| item.value.literal()).collect()
        }
        ("_==_", [left, right]) if is_self(left) => Some(vec![right.literal()?]),
        ("_==_", [left, right]) if is_self(right) => Some(vec![left.literal()?]),
        _ => None,
    }
}
