//! Whether a new CEL rule can fail on an object that the old schema kept.
//!
//! Most new rules guard new fields and new enum values, and most edits add a `has()` for a field
//! that became optional. Both are decided by folding in what the old schema says of every old
//! object. Anything else is unknown, and left to the witness search.

use crdsmith_core::apiserver::cel::syntax_tree;
use crdsmith_core::apiserver::cel::tree::{Access, Call, Element, Expr, Field, Kind, Loop};
use crdsmith_core::model::{CelRule, Schema};

use super::term::{AND, OR, Term};
use super::{Node, is_never_set};

/// The operator of a `filter` that no old item passes.
const FILTER_OF_NOTHING: &str = "empty filter";

/// The operator of `self.?field`, where no old object has the field.
const NONE: &str = "optional.none";

/// Whether every old object passes `new`, given that it passed `old`.
pub fn still_holds(node: &Node<'_>, old: Option<&CelRule>, new: &CelRule) -> bool {
    let scope =
        Scope { name: "self", schemas: Some((node.old, node.new)), truth: None, outer: None };
    let term = |rule: &CelRule| Some(scope.fold(&syntax_tree(&rule.rule)?));
    // A rule that reads `oldSelf` does not run on a create, so it vouches for no other.
    let timing =
        |rule: &CelRule| (rule.rule.contains("oldSelf"), rule.optional_old_self == Some(true));
    let known = old.filter(|old| timing(old) == timing(new)).and_then(term);
    term(new).is_some_and(|new| known.unwrap_or(Term::Known(true)).implies(&new))
}

type Schemas<'a> = (&'a Schema, &'a Schema);

/// A variable, and the old and new schema of its value if they are known.
struct Scope<'a> {
    name: &'a str,
    schemas: Option<Schemas<'a>>,
    /// Its value, if that is a known bool.
    truth: Option<bool>,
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

    fn truth_of(&self, name: &str) -> Option<bool> {
        if name == self.name { self.truth } else { self.outer?.truth_of(name) }
    }

    fn has(&self, operand: &Expr, field: &Field) -> Term {
        let key = field.property.as_deref().unwrap_or(&field.name);
        match self.schemas(operand, true) {
            Some((old, new)) if is_never_set(old, new, key) => Term::Known(false),
            _ if self.field(operand, field, true).is_some() => Term::Known(true),
            _ => Term::Apply(format!("has {}", field.name), vec![self.fold(operand)]),
        }
    }

    fn fold(&self, expr: &Expr) -> Term {
        match &expr.kind {
            _ if let Some(truth) = expr.literal().and_then(|it| it.as_bool()) => Term::Known(truth),
            _ if let Some(value) = expr.literal() => Term::Apply(format!("= {value}"), Vec::new()),
            Kind::Variable { name, .. } if let Some(truth) = self.truth_of(name) => {
                Term::Known(truth)
            }
            Kind::Select(operand, field, Access::Presence) => self.has(operand, field),
            Kind::Select(operand, field, Access::Optional)
                if self.has(operand, field) == Term::Known(false) =>
            {
                Term::Apply(NONE.into(), Vec::new())
            }
            Kind::Select(operand, field, access) => match self.fold(operand) {
                none if none.operands(NONE).is_some() => none,
                operand => Term::Apply(format!("{access:?} {}", field.name), vec![operand]),
            },
            Kind::List(items) => {
                let item = |item: &Element| match self.fold(&item.value) {
                    term if !item.optional => Some(term),
                    term => {
                        term.operands(NONE).is_none().then(|| Term::Apply("?".into(), vec![term]))
                    }
                };
                Term::Apply("[ ]".into(), items.iter().filter_map(item).collect())
            }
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
            ("!_", [operand], _) => operand.clone().negated(),
            ("hasValue", [none], _) if none.operands(NONE).is_some() => Term::Known(false),
            (
                "hasValue",
                _,
                [Expr { kind: Kind::Select(operand, field, Access::Optional), .. }],
            ) => self.has(operand, field),
            ("orValue", [none, fallback], _) if none.operands(NONE).is_some() => fallback.clone(),
            ("_+_", [zero, other] | [other, zero], _) if zero.operands("= 0").is_some() => {
                other.clone()
            }
            ("_==_" | "_!=_", [Term::Known(a), Term::Known(b)], _) => {
                Term::Known((a == b) == (name == "_==_"))
            }
            ("_==_" | "_!=_", [a @ Term::Apply(text, _), b], _)
                if a == b && text.starts_with("= ") =>
            {
                Term::Known(name == "_==_")
            }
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
        let outer = Scope { name: first, schemas: items(false), truth: None, outer: Some(self) };
        let inner = Scope { name: second, schemas: None, truth: None, outer: Some(&outer) };
        let [test, step, result] =
            [&looped.condition, &looped.step, &looped.result].map(|it| inner.fold(it));
        let start = self.fold(&looped.start);
        let never_grows = step == result && start.operands("[ ]").is_some_and(<[_]>::is_empty);
        if never_grows && items(true).is_some() {
            return Term::Apply(FILTER_OF_NOTHING.into(), Vec::new());
        }
        // A choice counts `[has(self.a), has(self.b)]`, where a `false` may change nothing.
        let mut range = self.fold(range);
        let of_false = Scope { name: first, schemas: None, truth: Some(false), outer: Some(self) };
        if let Term::Apply(operator, items) = &mut range
            && operator == "[ ]"
            && items.contains(&Term::Known(false))
            && variables.len() == 1
            && of_false.fold(&looped.step) == of_false.fold(&Expr::variable(accumulator))
        {
            items.retain(|item| *item != Term::Known(false));
        }
        Term::Apply(format!("for {first} {second}"), vec![range, start, test, step, result])
    }
}
