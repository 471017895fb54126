//! From the expressions of one schema node to their logic.

use std::collections::BTreeSet;

use super::logic::Logic;
use crate::apiserver::cel::tree::{Access, Expr, Field, Kind, Loop};
use crate::apiserver::validate::is_resource_key;
use crate::model::Schema;

/// A part of the object: its name from `self`, and its schema.
type Place<'a> = (String, &'a Schema);

pub struct Reducer<'a> {
    /// The variables in scope, the innermost last.
    places: Vec<(String, Option<Place<'a>>)>,
    accumulators: Vec<(String, Logic)>,
    /// The names of fields whose presence is tested in a way that `Logic` does not follow.
    unclear: BTreeSet<String>,
}

impl<'a> Reducer<'a> {
    pub fn new(node: &'a Schema) -> Self {
        let places = ["self", "oldSelf"].map(|name| (name.into(), Some((name.into(), node))));
        Self { places: places.into(), accumulators: Vec::new(), unclear: BTreeSet::new() }
    }

    pub fn is_unclear(&self, field: &str) -> bool {
        field.rsplit('.').next().is_some_and(|name| self.unclear.contains(name))
    }

    fn place(&self, expr: &Expr) -> Option<Place<'a>> {
        match &expr.kind {
            Kind::Variable { name, .. } => {
                self.places.iter().rfind(|(own, _)| own == name)?.1.clone()
            }
            Kind::Select(operand, field, Access::Required) => {
                let (name, holder) = self.place(operand)?;
                let schema = holder.properties.get(field.property.as_ref()?)?;
                Some((format!("{name}.{}", field.name), schema))
            }
            Kind::Call(call) if call.name == "_[_]" => self.element(call.args.first()?),
            _ => None,
        }
    }

    fn element(&self, container: &Expr) -> Option<Place<'a>> {
        let (name, schema) = self.place(container)?;
        Some((name + "[]", schema.item_schema().or(schema.value_schema())?))
    }

    /// The field's name, if the schema has it and an object may lack it.
    fn optional(&mut self, operand: &Expr, field: &Field) -> Option<String> {
        let ((name, holder), key) = (self.place(operand)?, field.property.as_ref()?);
        if holder.branches().any(|branch| branch.requires(key)) {
            self.unclear.insert(field.name.clone());
        }
        let is_resource = holder.properties.contains_key("metadata") && is_resource_key(key);
        let is_given = holder.requires(key) || is_resource || name.ends_with(".metadata");
        let is_optional = !is_given && holder.properties.get(key)?.default.is_none();
        is_optional.then(|| format!("{name}.{}", field.name))
    }

    pub fn logic(&mut self, expr: &Expr) -> Logic {
        let fact = || Logic::Fact(format!("{:?}", expr.kind));
        match &expr.kind {
            _ if let Some(truth) = expr.literal().and_then(|it| it.as_bool()) => {
                Logic::Known(truth)
            }
            Kind::Variable { name, .. } => {
                let bound = self.accumulators.iter().rfind(|(own, _)| own == name);
                bound.map_or_else(fact, |(_, logic)| logic.clone())
            }
            Kind::Select(operand, field, access) => {
                if *access == Access::Optional || has_optional_step(operand) {
                    self.unclear.insert(field.name.clone());
                }
                let mut first = vec![self.logic(operand)];
                let last = match (access, self.optional(operand, field)) {
                    (Access::Presence, Some(name)) => Logic::Has(name),
                    (Access::Required, Some(name)) => {
                        first.push(Logic::Read(name));
                        fact()
                    }
                    _ => fact(),
                };
                Logic::After(first, last.into())
            }
            Kind::Loop(looped) => self.one_turn(looped),
            Kind::Call(call) => {
                let args: Vec<_> = call.args.iter().map(|arg| self.logic(arg)).collect();
                match (call.name.as_str(), args.as_slice()) {
                    ("_||_", _) => Logic::Any(args),
                    ("_&&_", _) => {
                        Logic::Any(args.into_iter().map(Logic::negated).collect()).negated()
                    }
                    ("!_", [inner]) => inner.clone().negated(),
                    ("_?_:_", [a, b, c]) => Logic::If([a, b, c].map(Logic::clone).into()),
                    (name @ ("_==_" | "_!=_"), [a, b]) => {
                        let same = match call.args.iter().any(is_truth) {
                            true => Logic::Same([a, b].map(Logic::clone).into()),
                            false => self.opaque(expr, args, format!("== {:?}", call.args)),
                        };
                        if name == "_==_" { same } else { same.negated() }
                    }
                    _ => self.opaque(expr, args, format!("{:?}", expr.kind)),
                }
            }
            _ => {
                let parts = expr.children().into_iter().map(|part| self.logic(part)).collect();
                self.opaque(expr, parts, format!("{:?}", expr.kind))
            }
        }
    }

    /// A computation of which only failure is followed. It may count `has()`, as choices do.
    fn opaque(&mut self, expr: &Expr, parts: Vec<Logic>, text: String) -> Logic {
        let mut pending = expr.children();
        while let Some(inner) = pending.pop() {
            if let Kind::Select(_, field, Access::Presence) = &inner.kind {
                self.unclear.insert(field.name.clone());
            }
            pending.extend(inner.children());
        }
        Logic::After(parts, Logic::Fact(text).into())
    }

    fn one_turn(&mut self, looped: &Loop) -> Logic {
        let Loop { range, variables, accumulator, start, step, result, .. } = looped;
        let (first, mut so_far) = (self.logic(range), self.logic(start));
        let is_list = self.place(range).is_some_and(|(_, it)| it.item_schema().is_some());
        // The only variable of a loop over a map is its key.
        let mut item = self.element(range).filter(|_| is_list || variables.len() == 2);
        let outer = self.places.len();
        for name in variables.iter().rev().chain([accumulator]) {
            self.places.push((name.clone(), item.take()));
        }
        for part in [step, result].into_iter().skip(usize::from(variables.is_empty())) {
            self.accumulators.push((accumulator.clone(), so_far));
            so_far = self.logic(part);
            self.accumulators.pop();
        }
        self.places.truncate(outer);
        Logic::After(vec![first], so_far.into())
    }
}

fn has_optional_step(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Select(operand, _, access) => {
            *access == Access::Optional || has_optional_step(operand)
        }
        _ => false,
    }
}

/// Whether its form shows that it is a bool.
fn is_truth(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Select(_, _, access) => *access == Access::Presence,
        Kind::Call(call) => ["!_", "_&&_", "_||_", "_==_", "_!=_"].contains(&call.name.as_str()),
        _ => expr.literal().is_some_and(|value| value.is_boolean()),
    }
}
