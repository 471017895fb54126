//! The evaluator. It counts cost as the server does, step by step.

use std::mem;

use super::operations::{Missing, build_list, build_map, charge, dispatch, index};
use crate::apiserver::cel::cost::{Meter, NEW_LIST, NEW_MAP};
use crate::apiserver::cel::library::Run;
use crate::apiserver::cel::tree::{ACCUMULATOR, Access, Call, Expr, Kind, Loop};
use crate::apiserver::cel::value::{Fault, Outcome, Val};
use crate::kube_version::KubeVersion;

pub struct Machine<'a> {
    pub meter: Meter,
    /// The variables in scope. An error in one counts only if it is read.
    slots: Vec<Outcome<'a>>,
}

impl Expr {
    /// Evaluates an expression on its own, adding to what `meter` has counted.
    pub fn run<'a>(&'a self, variables: [Outcome<'a>; 2], meter: &mut Meter) -> Outcome<'a> {
        let mut machine = Machine { meter: mem::take(meter), slots: variables.into() };
        let outcome = machine.evaluate(self);
        *meter = machine.meter;
        outcome
    }
}

impl<'a> Machine<'a> {
    pub fn new(version: KubeVersion) -> Self {
        Self { meter: Meter::of(version), slots: Vec::new() }
    }

    pub fn run(&mut self, expr: &'a Expr, own: Outcome<'a>, old: Outcome<'a>) -> Outcome<'a> {
        self.slots.clear();
        self.slots.extend([own, old]);
        self.evaluate(expr)
    }

    fn evaluate(&mut self, expr: &'a Expr) -> Outcome<'a> {
        let starts_lookup = match &expr.kind {
            Kind::Select(.., Access::Presence) => false,
            Kind::Variable { .. } => true,
            _ => expr.is_step(),
        };
        self.meter.charge(starts_lookup.into());
        self.resolve(expr)
    }

    /// Evaluates without the charge for starting a lookup, which a chain of them pays once.
    fn resolve(&mut self, expr: &'a Expr) -> Outcome<'a> {
        self.meter.count(1);
        match &expr.kind {
            Kind::Constant(value) => Ok(value.borrowed()),
            Kind::TypeName(name) => Ok(Val::Type(name)),
            Kind::Variable { name, slot } => match &mut self.slots[*slot] {
                // Each step reads a growing result once, so it can be taken and grown in place.
                Ok(value @ (Val::List(_) | Val::Map(_))) if name == ACCUMULATOR => {
                    Ok(mem::take(value))
                }
                outcome => outcome.clone().map(|value| reread(value, &self.meter)),
            },
            Kind::Select(operand, field, access) => {
                self.look_up(operand, *access, |machine, container| {
                    let found = match container {
                        Val::Map(map) => map.field(field, &machine.meter)?,
                        Val::List(_) => return Err(Fault::NoOverload),
                        _ => None,
                    };
                    Ok(found.ok_or(Missing::Field(&field.name)))
                })
            }
            Kind::Call(call) => self.call(call),
            Kind::List(items) => {
                self.meter.charge(NEW_LIST);
                self.meter.hold_items(items.len())?;
                build_list(items, |item| self.evaluate(item))
            }
            Kind::Map(entries) => {
                self.meter.charge(NEW_MAP);
                self.meter.hold_items(entries.len() * 3 + 24)?;
                build_map(entries, |part| {
                    let value = self.evaluate(part)?;
                    self.meter.read_bytes(value.text_bytes()).map(|()| value)
                })
            }
            Kind::Loop(body) => self.run_loop(body),
        }
    }

    fn look_up(
        &mut self,
        operand: &'a Expr,
        access: Access,
        find: impl FnOnce(&mut Self, &Val<'a>) -> Result<Result<Val<'a>, Missing<'a>>, Fault>,
    ) -> Outcome<'a> {
        let (container, in_optional) = match self.resolve(operand)? {
            stored @ Val::Optional(_) if operand.takes_out_an_optional() => (stored, false),
            Val::Optional(None) if access == Access::Presence => return Ok(Val::Bool(false)),
            none @ Val::Optional(None) => return Ok(none),
            Val::Optional(Some(inner)) if operand.continues_lookup() || self.meter.is_corrected => {
                (inner.unwrapped()?, true)
            }
            Val::Optional(Some(inner)) => (inner.without_schema().unwrapped()?, true),
            other => (other, false),
        };
        let found = find(self, &container).inspect_err(|_| self.meter.charge(1))?;
        let may_be_absent = in_optional || access == Access::Optional;
        self.meter.charge((found.is_ok() || !may_be_absent).into());
        match access {
            Access::Presence => Ok(Val::Bool(found.is_ok())),
            _ if may_be_absent => Ok(Val::optional(found.ok())),
            _ => found.map_err(Missing::fault),
        }
    }

    fn call(&mut self, call: &'a Call) -> Outcome<'a> {
        let args = &call.args;
        match call.overloads[0].function.run {
            Run::Strict(_) => match args.as_slice() {
                [a] => match self.evaluate(a) {
                    Ok(a) => dispatch(call, &mut [a], &self.meter),
                    Err(fault) => self.pass_on(fault, call, &[Val::Null]),
                },
                [a, b] => match (self.evaluate(a), self.evaluate(b)) {
                    (Ok(a), Ok(b)) => dispatch(call, &mut [a, b], &self.meter),
                    (Err(fault), b) => {
                        self.pass_on(fault, call, &[Val::Null, b.unwrap_or_default()])
                    }
                    (Ok(a), Err(fault)) => self.pass_on(fault, call, &[a, Val::Null]),
                },
                _ => {
                    let values: Result<Vec<_>, _> =
                        args.iter().map(|arg| self.evaluate(arg)).collect();
                    dispatch(call, &mut values?, &self.meter)
                }
            },
            Run::Logic { decided_by } => self.logic(args, decided_by),
            Run::Conditional => match self.evaluate(&args[0])? {
                Val::Bool(holds) => {
                    let branch = &args[if holds { 1 } else { 2 }];
                    let value = self.resolve(branch)?;
                    Ok(if branch.continues_lookup() { value } else { reread(value, &self.meter) })
                }
                _ => Err(Fault::NoOverload),
            },
            Run::NotFalse => {
                self.meter.charge(1);
                Ok(Val::Bool(!matches!(self.evaluate(&args[0]), Ok(Val::Bool(false)))))
            }
            Run::Index(access) => self.look_up(&args[0], access, |machine, container| {
                let key = machine.resolve(&args[1])?;
                Ok(index(container, &key, &machine.meter)?.ok_or(Missing::Key(key)))
            }),
            Run::OrElse { unwraps } => match self.evaluate(&args[0])? {
                Val::Optional(None) => self.evaluate(&args[1]),
                Val::Optional(Some(inner)) if unwraps => inner.unwrapped(),
                optional @ Val::Optional(_) => Ok(optional),
                _ if self.meter.is_corrected => Err(Fault::NoOverload),
                other => Ok(other),
            },
        }
    }

    /// A call on an error costs as much as one on a value without length.
    fn pass_on(&mut self, fault: Fault, call: &Call, args: &[Val]) -> Outcome<'a> {
        self.meter.read_bytes(args.iter().map(Val::text_bytes).sum())?;
        charge(call, call.overloads[0].function.price, args, None, &self.meter);
        Err(fault)
    }

    /// One side that decides the result outweighs an error on the other, whichever comes first.
    fn logic(&mut self, sides: &'a [Expr], decided_by: bool) -> Outcome<'a> {
        let mut fault = None;
        for side in sides {
            match self.evaluate(side) {
                Ok(Val::Bool(value)) if value == decided_by => return Ok(Val::Bool(value)),
                Ok(Val::Bool(_)) => {}
                Ok(_) => fault = fault.or(Some(Fault::NoOverload)),
                Err(Fault::Stopped) => return Err(Fault::Stopped),
                Err(unknown @ Fault::Unknown(_)) => fault = Some(unknown),
                Err(other) => fault = fault.or(Some(other)),
            }
        }
        fault.map_or(Ok(Val::Bool(!decided_by)), Err)
    }

    fn run_loop(&mut self, body: &'a Loop) -> Outcome<'a> {
        let range = self.evaluate(&body.range)?;
        let start = self.evaluate(&body.start);
        let accumulator = self.slots.len();
        self.slots.push(start);
        let looped = self.iterate(body, &range, accumulator);
        self.slots.truncate(accumulator + 1);
        let result = looped.and_then(|()| self.evaluate(&body.result));
        self.slots.truncate(accumulator);
        result
    }

    fn iterate(
        &mut self,
        body: &'a Loop,
        range: &Val<'a>,
        accumulator: usize,
    ) -> Result<(), Fault> {
        let (length, keys) = match range {
            Val::List(list) => (list.len(), Vec::new()),
            Val::Map(map) => (map.len(), map.keys(&self.meter)?),
            _ => return Err(Fault::NoOverload),
        };
        let has_two = body.variables.len() == 2;
        for position in 0..length {
            self.meter.work(1)?;
            self.slots.truncate(accumulator + 1);
            match (range, keys.get(position)) {
                (Val::Map(map), Some(key)) => {
                    let value =
                        has_two.then(|| map.find(key, &self.meter).map(Option::unwrap_or_default));
                    self.slots.extend([Ok(key.clone())].into_iter().chain(value));
                }
                (Val::List(list), _) => {
                    self.slots.extend(has_two.then(|| Ok(Val::count(position))));
                    self.slots.push(list.get(position, &self.meter));
                }
                _ => break,
            }
            if let Ok(Val::Bool(false)) = self.evaluate(&body.condition) {
                break;
            }
            self.slots[accumulator] = self.evaluate(&body.step);
        }
        Ok(())
    }
}

/// A value as the server has it after starting a lookup on it. So before 1.37, `oldSelf.value()`
/// has no schema.
fn reread<'a>(value: Val<'a>, meter: &Meter) -> Val<'a> {
    match value {
        Val::Optional(Some(inner)) if !meter.is_corrected => {
            Val::optional(Some(inner.without_schema()))
        }
        other => other,
    }
}
