//! Whether a new CEL rule can fail on an object that the old schema kept.
//!
//! Most new rules guard new fields and new enum values, and most edits add a `has()` for a field
//! that became optional. Both are decided by folding in what the old schema says of every old
//! object. Anything else is unknown, and left to the witness search.

use ::cel::common::ast::{
    CallExpr, ComprehensionExpr, Expr, IdedExpr, LiteralValue, SelectExpr, operators,
};
use ::cel::parser::PrattParser;
use crdsmith_core::model::{CelRule, Schema};

use super::{Node, is_never_set};

/// Longer rules are not worth a parser's time or stack.
const LONGEST_RULE: usize = 2_000;

/// The operator of a `filter` that no old item passes.
const FILTER_OF_NOTHING: &str = "empty filter";

pub fn parse(rule: &CelRule) -> Option<IdedExpr> {
    let text = Some(&rule.rule).filter(|text| text.len() <= LONGEST_RULE)?;
    PrattParser::new().parse(text).ok()
}

/// Whether every old object passes `new`, given that it passed `old`.
pub fn still_holds(node: &Node<'_>, old: Option<&CelRule>, new: &CelRule) -> bool {
    let scope = Scope { name: "self", schemas: Some((node.old, node.new)), outer: None };
    let term = |rule: &CelRule| Some(scope.fold(&parse(rule)?));
    // A rule that reads `oldSelf` does not run on a create, so it vouches for no other.
    let timing =
        |rule: &CelRule| (rule.rule.contains("oldSelf"), rule.optional_old_self == Some(true));
    let known = old.filter(|old| timing(old) == timing(new)).and_then(term);
    term(new).is_some_and(|new| known.unwrap_or(Term::Known(true)).implies(&new))
}

/// An expression, with what is known folded in.
#[derive(Clone, PartialEq)]
enum Term {
    /// It has this value for every old object, and cannot fail.
    Known(bool),
    Apply(String, Vec<Term>),
}

impl Term {
    fn operands(&self, operator: &str) -> Option<&[Term]> {
        match self {
            Self::Apply(name, operands) if name == operator => Some(operands),
            _ => None,
        }
    }

    fn implies(&self, other: &Self) -> bool {
        if self == other || *other == Self::Known(true) {
            return true;
        }
        if let Some(all) = other.operands(operators::LOGICAL_AND) {
            return all.iter().all(|part| self.implies(part));
        }
        if let Some(any) = self.operands(operators::LOGICAL_OR) {
            return any.iter().all(|part| part.implies(other));
        }
        let parts = |term: &'_ Self, operator| term.operands(operator).unwrap_or_default().to_vec();
        let (given, wanted) =
            (parts(self, operators::LOGICAL_AND), parts(other, operators::LOGICAL_OR));
        given.contains(other) || wanted.contains(self) || given.iter().any(|it| wanted.contains(it))
    }

    /// CEL's `&&` and `||` ignore an error on one side when another side decides.
    fn junction(operator: &str, operands: Vec<Term>) -> Self {
        let decisive = operator == operators::LOGICAL_OR;
        let flatten = |term: Term| term.operands(operator).map(<[_]>::to_vec).unwrap_or(vec![term]);
        let mut open: Vec<_> = operands.into_iter().flat_map(flatten).collect();
        open.retain(|term| *term != Self::Known(!decisive));
        match open.as_slice() {
            [] => Self::Known(!decisive),
            _ if open.contains(&Self::Known(decisive)) => Self::Known(decisive),
            [only] => only.clone(),
            _ => Self::Apply(operator.to_owned(), open),
        }
    }
}

type Schemas<'a> = (&'a Schema, &'a Schema);

/// A variable, and the old and new schema of its value if they are known.
struct Scope<'a> {
    name: &'a str,
    schemas: Option<Schemas<'a>>,
    outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    /// The schemas of a value. With `sure`, only of one that is there, so reading it cannot fail.
    fn schemas(&self, expr: &Expr, sure: bool) -> Option<Schemas<'a>> {
        let (old, new) = match expr {
            Expr::Ident(name) if name == self.name => self.schemas?,
            Expr::Ident(_) => self.outer?.schemas(expr, sure)?,
            Expr::Select(select) if !select.test => {
                let (old, new) = self.schemas(&select.operand.expr, sure)?;
                let fields =
                    (old.properties.get(&select.field)?, new.properties.get(&select.field)?);
                let is_there = !sure || old.requires(&select.field);
                (is_there && fields.0.default == fields.1.default).then_some(fields)?
            }
            _ => return None,
        };
        (!old.nullable).then_some((old, new))
    }

    fn fold(&self, expr: &IdedExpr) -> Term {
        let apply = |name: String, operands: &[&IdedExpr]| {
            Term::Apply(name, operands.iter().map(|operand| self.fold(operand)).collect())
        };
        match &expr.expr {
            Expr::Literal(LiteralValue::Boolean(value)) => Term::Known(**value),
            Expr::Select(select) if select.test => {
                let field = Expr::Select(SelectExpr { test: false, ..select.clone() });
                match self.schemas(&select.operand.expr, true) {
                    Some((old, new)) if is_never_set(old, new, &select.field) => Term::Known(false),
                    _ if self.schemas(&field, true).is_some() => Term::Known(true),
                    _ => apply(format!("has {}", select.field), &[&select.operand]),
                }
            }
            Expr::Select(select) => apply(format!(". {}", select.field), &[&select.operand]),
            Expr::List(list) if list.optional_indices.is_empty() => {
                apply("[ ]".into(), &list.elements.iter().collect::<Vec<_>>())
            }
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(macro_call) => self.comprehension(macro_call),
            other => Term::Apply(format!("{other:?}"), Vec::new()),
        }
    }

    fn call(&self, call: &CallExpr) -> Term {
        let name = call.func_name.as_str();
        let operands: Vec<_> = call.target.as_deref().into_iter().chain(&call.args).collect();
        let terms: Vec<_> = operands.iter().map(|operand| self.fold(operand)).collect();
        let is_empty_size = |term: &Term| match term.operands("size") {
            Some([list]) => list.operands(FILTER_OF_NOTHING).is_some(),
            _ => false,
        };
        match (name, terms.as_slice(), operands.as_slice()) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, ..) => Term::junction(name, terms),
            (operators::LOGICAL_NOT, [Term::Known(truth)], _) => Term::Known(!truth),
            (operators::CONDITIONAL, [Term::Known(test), then, otherwise], _) => {
                if *test { then } else { otherwise }.clone()
            }
            (operators::EQUALS | operators::NOT_EQUALS, _, [field, literal])
                if self.never_equal(field, literal) =>
            {
                Term::Known(name == operators::NOT_EQUALS)
            }
            (operators::LESS_EQUALS, [size, _], [_, most])
                if is_empty_size(size)
                    && matches!(&most.expr, Expr::Literal(LiteralValue::Int(most)) if **most >= 0) =>
            {
                Term::Known(true)
            }
            _ => Term::Apply(name.to_owned(), terms),
        }
    }

    fn never_equal(&self, field: &IdedExpr, literal: &IdedExpr) -> bool {
        let (Some((old, _)), Expr::Literal(LiteralValue::String(text))) =
            (self.schemas(&field.expr, true), &literal.expr)
        else {
            return false;
        };
        !old.enum_values.is_empty()
            && old.enum_values.iter().all(|value| value.as_str() != Some(text))
    }

    fn comprehension(&self, looped: &ComprehensionExpr) -> Term {
        let ComprehensionExpr { iter_range, iter_var, iter_var2, accu_var, accu_init, .. } = looped;
        let items = |sure| {
            let (old, new) =
                self.schemas(&iter_range.expr, sure).filter(|_| iter_var2.is_none())?;
            old.item_schema().zip(new.item_schema())
        };
        let first = Scope { name: iter_var, schemas: items(false), outer: Some(self) };
        let second = iter_var2.as_deref().unwrap_or(accu_var);
        let inner = Scope { name: second, schemas: None, outer: Some(&first) };
        let [test, step, result] =
            [&looped.loop_cond, &looped.loop_step, &looped.result].map(|it| inner.fold(it));
        let start = self.fold(accu_init);
        let never_grows = step == result && start.operands("[ ]").is_some_and(<[_]>::is_empty);
        if never_grows && items(true).is_some() {
            return Term::Apply(FILTER_OF_NOTHING.into(), Vec::new());
        }
        Term::Apply(
            format!("for {iter_var} {second}"),
            vec![self.fold(iter_range), start, test, step, result],
        )
    }
}
