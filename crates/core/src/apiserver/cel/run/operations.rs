//! The steps of evaluation that need no variables: calls, lookups and literals.

use crate::apiserver::cel::cost::{Meter, Price};
use crate::apiserver::cel::library::Run;
use crate::apiserver::cel::shape::REQUEST_BYTES;
use crate::apiserver::cel::tree::{Call, Element, Expr, Kind};
use crate::apiserver::cel::value::{Entries, Fault, Outcome, Val, error, unknown};

/// Taking text apart can need many times its size, and a rule can build text of any size.
const MAX_ARGUMENT_BYTES: usize = 2 * REQUEST_BYTES as usize;

/// The value of a literal or a conversion whose parts are constants.
pub fn evaluate_constant(expr: &Expr) -> Outcome<'static> {
    let constant = |expr: &Expr| expr.as_constant().cloned().ok_or(Fault::Stopped);
    match &expr.kind {
        Kind::TypeName(name) => Ok(Val::Type(name)),
        Kind::List(items) => build_list(items, constant),
        Kind::Map(entries) => build_map(entries, constant),
        Kind::Call(call) => dispatch(call, &mut [constant(&call.args[0])?], &Meter::default()),
        _ => constant(expr),
    }
}

/// What a lookup did not find. It becomes a message only if nothing allowed for its absence.
pub enum Missing<'a> {
    Field(&'a str),
    Key(Val<'a>),
}

impl Missing<'_> {
    pub fn fault(self) -> Fault {
        Fault::Error(match self {
            Self::Field(name) => format!("no such key: {name:.100}"),
            Self::Key(Val::Str(key)) => format!("no such key: {:.100}", &*key),
            Self::Key(Val::Int(index)) => format!("nothing at index {index}"),
            Self::Key(other) => format!("no such key of type {}", other.type_name()),
        })
    }
}

pub fn index<'a>(
    container: &Val<'a>,
    key: &Val<'a>,
    meter: &Meter,
) -> Result<Option<Val<'a>>, Fault> {
    match container {
        Val::Map(map) => map.find(key, meter),
        Val::List(list) if list.is_typed(meter) && !matches!(key, Val::Int(_)) => {
            Err(Fault::NoOverload)
        }
        Val::List(list) => {
            let index =
                key.as_double().filter(|index| index.fract() == 0.0).ok_or(Fault::NoOverload)?;
            (0.0..list.len() as f64)
                .contains(&index)
                .then(|| list.get(index as usize, meter))
                .transpose()
        }
        _ => Ok(None),
    }
}

/// Tries the overloads that the static types left, and charges for the call.
pub fn dispatch<'a>(call: &Call, args: &mut [Val<'a>], meter: &Meter) -> Outcome<'a> {
    let bytes = args.iter().map(Val::text_bytes).sum();
    meter.read_bytes(bytes)?;
    if bytes > MAX_ARGUMENT_BYTES {
        // The cost alone may settle the verdict.
        charge(call, call.overloads[0].function.price, args, None, meter);
        return unknown("it calls a function on more than 6 MiB of text");
    }
    let (mut price, mut outcome) = (Price::Unit, Err(Fault::NoOverload));
    for overload in &call.overloads {
        let Run::Strict(run) = overload.function.run else { break };
        price = overload.function.price;
        outcome = run(args, meter);
        if !matches!(outcome, Err(Fault::NoOverload)) {
            break;
        }
    }
    charge(call, price, args, outcome.as_ref().ok(), meter);
    outcome
}

pub fn charge(call: &Call, price: Price, args: &[Val], result: Option<&Val>, meter: &Meter) {
    let cost = match (price, call.args.get(1).and_then(Expr::as_constant)) {
        // The server looks into a constant list for free.
        (Price::InList, Some(_)) => 0,
        _ if call.overloads.len() > 1 && !price.goes_by_name() => 1,
        _ => price.actual(args, result, meter),
    };
    meter.charge(cost);
}

/// The value of an element, or nothing if it is an empty optional.
fn element<'a>(element: &Element, value: Val<'a>) -> Result<Option<Val<'a>>, Fault> {
    match value {
        _ if !element.optional => Ok(Some(value)),
        Val::Optional(inner) => inner.as_deref().map(Val::unwrapped).transpose(),
        _ => error("`?` in a literal needs an optional"),
    }
}

pub fn build_list<'e, 'a>(
    items: &'e [Element],
    mut evaluate: impl FnMut(&'e Expr) -> Outcome<'a>,
) -> Outcome<'a> {
    let mut values = Vec::with_capacity(items.len());
    for item in items {
        values.extend(element(item, evaluate(&item.value)?)?);
    }
    Ok(Val::list(values))
}

pub fn build_map<'e, 'a>(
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
