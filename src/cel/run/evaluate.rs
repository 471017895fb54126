//! The evaluator. It counts cost as the server does, step by step.

use std::mem;

use crate::cel::cost::{Meter, NEW_LIST, NEW_MAP, Price};
use crate::cel::library::Run;
use crate::cel::tree::{ACCUMULATOR, Access, Call, Element, Expr, Kind, Loop};
use crate::cel::value::{Entries, Fault, Outcome, Val, error};

/// The value of a literal or a conversion whose parts are constants.
pub fn evaluate_constant(expr: &Expr) -> Outcome<'static> {
    let constant = |expr: &Expr| expr.as_constant().cloned().ok_or(Fault::Stopped);
    match &expr.kind {
        Kind::TypeName(name) => Ok(Val::Type(name)),
        Kind::List(items) => build_list(items, constant),
        Kind::Map(entries) => build_map(entries, constant),
        Kind::Call(call) => dispatch(call, &mut [constant(&call.args[0])?], &mut Meter::default()),
        _ => constant(expr),
    }
}

#[derive(Default)]
pub struct Machine<'a> {
    pub meter: Meter,
    /// The variables in scope. An error in one counts only if it is read.
    slots: Vec<Outcome<'a>>,
}

impl<'a> Machine<'a> {
    pub fn run(&mut self, expr: &'a Expr, own: Outcome<'a>, old: Outcome<'a>) -> Outcome<'a> {
        self.meter.cost = 0;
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
        match &expr.kind {
            Kind::Constant(value) => Ok(value.borrowed()),
            Kind::TypeName(name) => Ok(Val::Type(name)),
            Kind::Variable { name, slot } => match &mut self.slots[*slot] {
                // Each step reads a growing result once, so it can be taken and grown in place.
                Ok(value @ (Val::List(_) | Val::Map(_))) if name == ACCUMULATOR => {
                    Ok(mem::take(value))
                }
                outcome => outcome.clone(),
            },
            Kind::Select(operand, field, access) => {
                self.look_up(operand, *access, |_, container| {
                    let found = match container {
                        Val::Map(map) => map.field(field)?,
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
                build_map(entries, |part| self.evaluate(part))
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
            Val::Optional(None) if access == Access::Presence => return Ok(Val::Bool(false)),
            none @ Val::Optional(None) => return Ok(none),
            Val::Optional(Some(inner)) if operand.is_step() => (Val::clone(&inner), true),
            Val::Optional(Some(inner)) => (Val::clone(&inner).without_schema(), true),
            other => (other, false),
        };
        let found = find(self, &container)?;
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
                [a] => dispatch(call, &mut [self.evaluate(a)?], &mut self.meter),
                [a, b] => {
                    dispatch(call, &mut [self.evaluate(a)?, self.evaluate(b)?], &mut self.meter)
                }
                _ => {
                    let values: Result<Vec<_>, _> =
                        args.iter().map(|arg| self.evaluate(arg)).collect();
                    dispatch(call, &mut values?, &mut self.meter)
                }
            },
            Run::Logic { decided_by } => self.logic(args, decided_by),
            Run::Conditional => match self.evaluate(&args[0])? {
                Val::Bool(holds) => self.resolve(&args[if holds { 1 } else { 2 }]),
                _ => Err(Fault::NoOverload),
            },
            Run::NotFalse => {
                self.meter.charge(1);
                Ok(Val::Bool(!matches!(self.evaluate(&args[0]), Ok(Val::Bool(false)))))
            }
            Run::Index(access) => self.look_up(&args[0], access, |machine, container| {
                let key = machine.resolve(&args[1])?;
                Ok(index(container, &key, &mut machine.meter)?.ok_or(Missing::Key(key)))
            }),
            Run::OrElse { unwraps } => match self.evaluate(&args[0])? {
                Val::Optional(None) => self.evaluate(&args[1]),
                Val::Optional(Some(inner)) if unwraps => Ok(Val::clone(&inner)),
                other => Ok(other),
            },
        }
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
            Val::Map(map) => (map.len(), map.keys(&mut self.meter)?),
            _ => return Err(Fault::NoOverload),
        };
        let has_two = body.variables.len() == 2;
        for position in 0..length {
            self.meter.work(1)?;
            self.slots.truncate(accumulator + 1);
            match (range, keys.get(position)) {
                (Val::Map(map), Some(key)) => {
                    let value = has_two.then(|| map.find(key).map(Option::unwrap_or_default));
                    self.slots.extend([Ok(key.clone())].into_iter().chain(value));
                }
                (Val::List(list), _) => {
                    self.slots.extend(has_two.then(|| Ok(Val::count(position))));
                    self.slots.push(list.get(position));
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

/// What a lookup did not find. It becomes a message only if nothing allowed for its absence.
enum Missing<'a> {
    Field(&'a str),
    Key(Val<'a>),
}

impl Missing<'_> {
    fn fault(self) -> Fault {
        Fault::Error(match self {
            Self::Field(name) => format!("no such key: {name}"),
            Self::Key(Val::Str(key)) => format!("no such key: {:.100}", &*key),
            Self::Key(Val::Int(index)) => format!("nothing at index {index}"),
            Self::Key(other) => format!("no such key of type {}", other.type_name()),
        })
    }
}

fn index<'a>(
    container: &Val<'a>,
    key: &Val<'a>,
    meter: &mut Meter,
) -> Result<Option<Val<'a>>, Fault> {
    match container {
        Val::Map(map) => {
            meter.read_bytes(key.as_str().map_or(0, str::len))?;
            map.find(key)
        }
        Val::List(list) => {
            let index =
                key.as_double().filter(|index| index.fract() == 0.0).ok_or(Fault::NoOverload)?;
            (0.0..list.len() as f64).contains(&index).then(|| list.get(index as usize)).transpose()
        }
        _ => Ok(None),
    }
}

/// Tries the overloads that the static types left, and charges for the call.
fn dispatch<'a>(call: &Call, args: &mut [Val<'a>], meter: &mut Meter) -> Outcome<'a> {
    meter.read_bytes(args.iter().map(Val::text_bytes).sum())?;
    let (mut price, mut outcome) = (Price::Unit, Err(Fault::NoOverload));
    for overload in &call.overloads {
        let Run::Strict(run) = overload.function.run else { break };
        price = overload.function.price;
        outcome = run(args, meter);
        if !matches!(outcome, Err(Fault::NoOverload)) {
            break;
        }
    }
    let cost = match (price, call.args.get(1).and_then(Expr::as_constant)) {
        // The server looks into a constant list for free.
        (Price::InList, Some(_)) => 0,
        _ if call.overloads.len() > 1 && !price.goes_by_name() => 1,
        _ => price.actual(args, outcome.as_ref().ok(), meter),
    };
    meter.charge(cost);
    outcome
}

/// The value of an element, or nothing if it is an empty optional.
fn element<'a>(element: &Element, value: Val<'a>) -> Result<Option<Val<'a>>, Fault> {
    match value {
        _ if !element.optional => Ok(Some(value)),
        Val::Optional(inner) => Ok(inner.as_deref().cloned()),
        _ => error("`?` in a literal needs an optional"),
    }
}

fn build_list<'e, 'a>(
    items: &'e [Element],
    mut evaluate: impl FnMut(&'e Expr) -> Outcome<'a>,
) -> Outcome<'a> {
    let mut values = Vec::with_capacity(items.len());
    for item in items {
        values.extend(element(item, evaluate(&item.value)?)?);
    }
    Ok(Val::list(values))
}

fn build_map<'e, 'a>(
    entries: &'e [(Expr, Element)],
    mut evaluate: impl FnMut(&'e Expr) -> Outcome<'a>,
) -> Outcome<'a> {
    let mut built = Entries::default();
    for (key, entry) in entries {
        let key = evaluate(key)?;
        match element(entry, evaluate(&entry.value)?)? {
            Some(value) => _ = built.insert(key, value)?,
            None => built.remove(&key),
        }
    }
    Ok(built.into_value())
}
