//! Whether a new CEL rule can fail on an object that the old schema kept.
//!
//! Most new rules guard new fields and new enum values, and most edits add a `has()` for a field
//! that became optional. Both are decided by folding in what the old schema says of every old
//! object. Anything else is unknown, and left to the witness search.

use crdsmith_core::apiserver::cel::syntax_tree;
use crdsmith_core::apiserver::cel::tree::{Access, Call, Expr, Field, Kind, Loop};
use crdsmith_core::model::{CelRule, Schema};

use super::{Node, is_never_set};

const AND: &str = "_&&_";
const OR: &str = "_||_";

/// The operator of a `filter` that no old item passes.
const FILTER_OF_NOTHING: &str = "empty filter";

/// Whether every old object passes `new`, given that it passed `old`.
pub fn still_holds(node: &Node<'_>, old: Option<&CelRule>, new: &CelRule) -> bool {
    let scope = Scope { name: "self", schemas: Some((node.old, node.new)), outer: None };
    let term = |rule: &CelRule| Some(scope.fold(&syntax_tree(&rule.rule)?));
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
        if let Some(all) = other.operands(AND) {
            return all.iter().all(|part| self.implies(part));
        }
        if let Some(any) = self.operands(OR) {
            return any.iter().all(|part| part.implies(other));
        }
        let parts = |term: &'_ Self, operator| term.operands(operator).unwrap_or_default().to_vec();
        let (given, wanted) = (parts(self, AND), parts(other, OR));
        given.contains(other) || wanted.contains(self) || given.iter().any(|it| wanted.contains(it))
    }

    /// CEL's `&&` and `||` ignore an error on one side when another side decides.
    fn junction(operator: &str, operands: Vec<Term>) -> Self {
        let decisive = operator == OR;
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
        let (old, new) = match &expr.kind {
            Kind::Variable { name, .. } if name == self.name => self.schemas?,
            Kind::Variable { .. } => self.outer?.schemas(expr, sure)?,
            Kind::Select(operand, field, Access::Required) => self.field(operand, field, sure)?,
            _ => return None,
        };
        (!old.nullable).then_some((old, new))
    }

    fn field(&self, operand: &Expr, field: &Field, sure: bool) -> Option<Schemas<'a>> {
        let ((old, new), key) = (self.schemas(operand, sure)?, field.property.as_ref()?);
        let fields = (old.properties.get(key)?, new.properties.get(key)?);
        let is_there = !fields.0.nullable && (!sure || old.requires(key));
        (is_there && fields.0.default == fields.1.default).then_some(fields)
    }

    fn fold(&self, expr: &Expr) -> Term {
        let apply =
            |name| Term::Apply(name, expr.children().iter().map(|it| self.fold(it)).collect());
        match &expr.kind {
            _ if let Some(truth) = expr.literal().and_then(|it| it.as_bool()) => Term::Known(truth),
            Kind::Select(operand, field, Access::Presence) => match self.schemas(operand, true) {
                Some((old, new)) if is_never_set(old, new, &field.name) => Term::Known(false),
                _ if self.field(operand, field, true).is_some() => Term::Known(true),
                _ => apply(format!("has {}", field.name)),
            },
            Kind::Select(_, field, access) => apply(format!("{access:?} {}", field.name)),
            Kind::List(items) if items.iter().all(|item| !item.optional) => apply("[ ]".into()),
            Kind::Call(call) => self.call(call),
            Kind::Loop(looped) => self.comprehension(looped),
            other => Term::Apply(format!("{other:?}"), Vec::new()),
        }
    }

    fn call(&self, Call { name, args, .. }: &Call) -> Term {
        let terms: Vec<_> = args.iter().map(|operand| self.fold(operand)).collect();
        let is_empty_size = |term: &Term| match term.operands("size") {
            Some([list]) => list.operands(FILTER_OF_NOTHING).is_some(),
            _ => false,
        };
        match (name.as_str(), terms.as_slice(), args.as_slice()) {
            (AND | OR, ..) => Term::junction(name, terms),
            ("!_", [Term::Known(truth)], _) => Term::Known(!truth),
            ("_?_:_", [Term::Known(test), then, otherwise], _) => {
                if *test { then } else { otherwise }.clone()
            }
            ("_==_" | "_!=_", _, [field, literal]) if self.never_equal(field, literal) => {
                Term::Known(name == "_!=_")
            }
            ("_<=_", [size, _], [_, most])
                if is_empty_size(size) && most.literal().is_some_and(|most| most.is_u64()) =>
            {
                Term::Known(true)
            }
            _ => Term::Apply(name.clone(), terms),
        }
    }

    fn never_equal(&self, field: &Expr, literal: &Expr) -> bool {
        let text = literal.literal().filter(|value| value.is_string());
        self.schemas(field, true).zip(text).is_some_and(|((old, _), text)| {
            !old.enum_values.is_empty() && !old.enum_values.contains(&text)
        })
    }

    fn comprehension(&self, looped: &Loop) -> Term {
        let Loop { range, variables, accumulator, .. } = looped;
        let items = |sure| {
            let (old, new) = self.schemas(range, sure).filter(|_| variables.len() == 1)?;
            old.item_schema().zip(new.item_schema())
        };
        let [first, second] = [0, 1].map(|at| variables.get(at).unwrap_or(accumulator));
        let outer = Scope { name: first, schemas: items(false), outer: Some(self) };
        let inner = Scope { name: second, schemas: None, outer: Some(&outer) };
        let [test, step, result] =
            [&looped.condition, &looped.step, &looped.result].map(|it| inner.fold(it));
        let start = self.fold(&looped.start);
        let never_grows = step == result && start.operands("[ ]").is_some_and(<[_]>::is_empty);
        if never_grows && items(true).is_some() {
            return Term::Apply(FILTER_OF_NOTHING.into(), Vec::new());
        }
        Term::Apply(
            format!("for {first} {second}"),
            vec![self.fold(range), start, test, step, result],
        )
    }
}
