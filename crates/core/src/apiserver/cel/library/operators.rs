//! CEL's operators, and the steps of its macros.

use std::cmp::Ordering;
use std::mem;

use super::{Function, Run, define, function, since, special};
use crate::apiserver::cel::cost::{Meter, Price};
use crate::apiserver::cel::tree::Access;
use crate::apiserver::cel::value::Val::{
    self, Bool, Bytes, Double, Duration, Int, List, Map, Str, Timestamp, Uint,
};
use crate::apiserver::cel::value::{Fault, Outcome, error, lenient};

/// The three kinds of overload that an ordering operator has.
macro_rules! order {
    (plain $operator:literal, $holds:path) => {
        function(
            concat!($operator, "(T, T) bool for bool int uint double timestamp duration"),
            Price::Unit,
            |args, meter| ordered(args, meter, $holds),
        )
    };
    (text $operator:literal, $holds:path) => {
        function(
            concat!($operator, "(T, T) bool for string bytes"),
            Price::Compare,
            |args, meter| ordered(args, meter, $holds),
        )
    };
    (mixed $operator:literal, $holds:path) => {
        function(
            concat!(
                concat!($operator, "(int, T) bool for uint double;"),
                concat!($operator, "(uint, T) bool for int double;"),
                concat!($operator, "(double, T) bool for int uint"),
            ),
            Price::Unit,
            |args, meter| ordered(args, meter, $holds),
        )
        .since(since::MIXED_COMPARISONS)
    };
}

pub static FUNCTIONS: &[Function] = &[
    special("_&&_(bool, bool) bool", Price::Free, Run::Logic { decided_by: false }),
    special("_||_(bool, bool) bool", Price::Free, Run::Logic { decided_by: true }),
    special("_?_:_(bool, A, A) A", Price::Conditional, Run::Conditional),
    special("@not_strictly_false(bool) bool", Price::Unit, Run::NotFalse),
    special(
        "_[_](list<A>, int) A; _[_](map<A,B>, A) B",
        Price::Index,
        Run::Index(Access::Required),
    ),
    define!("!_(bool) bool", Price::Unit, { [Bool(value)] => Bool(!value) }),
    define!("_==_(A, A) bool", Price::Equals, |meter| { [a, b] => Bool(a.equals(b, meter)?) }),
    define!("_!=_(A, A) bool", Price::Compare, |meter| {
        // What cannot be compared is unequal.
        [a, b] => Bool(!lenient(a.equals(b, meter), false)?)
    }),
    order!(plain "_<_", Ordering::is_lt),
    order!(text "_<_", Ordering::is_lt),
    order!(mixed "_<_", Ordering::is_lt),
    order!(plain "_<=_", Ordering::is_le),
    order!(text "_<=_", Ordering::is_le),
    order!(mixed "_<=_", Ordering::is_le),
    order!(plain "_>_", Ordering::is_gt),
    order!(text "_>_", Ordering::is_gt),
    order!(mixed "_>_", Ordering::is_gt),
    order!(plain "_>=_", Ordering::is_ge),
    order!(text "_>=_", Ordering::is_ge),
    order!(mixed "_>=_", Ordering::is_ge),
    function(
        "_+_(T, T) T for int uint double duration;
         _+_(timestamp, duration) timestamp; _+_(duration, timestamp) timestamp",
        Price::Unit,
        |args, _| add(&args[0], &args[1]),
    ),
    define!("_+_(T, T) T for string bytes", Price::JoinText, |meter| {
        [Str(a), Str(b)] => {
            meter.hold_bytes(a.len() + b.len())?;
            Val::text([&**a, &**b].concat())
        },
        [Bytes(a), Bytes(b)] => {
            meter.hold_bytes(a.len() + b.len())?;
            Bytes([&**a, &**b].concat().into())
        },
    }),
    define!("_+_(list<A>, list<A>) list<A>", Price::JoinLists, |meter| {
        [List(a), List(b)] => List(a.concat(b, meter)?)
    }),
    function("@append(list<A>, list<A>) list<A>", Price::JoinLists, append),
    function(
        "@insert(map<A,B>, A, B) map<A,B>; @insert(map<A,B>, map<A,B>) map<A,B>",
        Price::Unit,
        insert,
    ),
    define!(
        "_-_(T, T) T for int uint double duration;
         _-_(timestamp, timestamp) duration; _-_(timestamp, duration) timestamp",
        Price::Unit,
        {
            [Int(a), Int(b)] => Int(fits(a.checked_sub(*b))?),
            [Uint(a), Uint(b)] => Uint(fits(a.checked_sub(*b))?),
            [Double(a), Double(b)] => Double(a - b),
            [Duration(a), Duration(b)] => Duration(fits(a.checked_sub(*b))?),
            [Timestamp(a), Timestamp(b)] => {
                Duration(fits((a.nanoseconds() - b.nanoseconds()).try_into().ok())?)
            },
            [Timestamp(a), Duration(b)] => Timestamp(a.shifted(-i128::from(*b))?),
        }
    ),
    define!("_*_(T, T) T for int uint double", Price::Unit, {
        [Int(a), Int(b)] => Int(fits(a.checked_mul(*b))?),
        [Uint(a), Uint(b)] => Uint(fits(a.checked_mul(*b))?),
        [Double(a), Double(b)] => Double(a * b),
    }),
    define!("_/_(T, T) T for int uint double", Price::Unit, |meter| {
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => error("division by zero")?,
        [Int(a), Int(b)] => Int(meter.whole(fits(a.checked_div(*b))?, a % b == 0)),
        [Uint(a), Uint(b)] => Uint(meter.whole(a / b, a % b == 0)),
        [Double(a), Double(b)] => Double(a / b),
    }),
    define!("_%_(T, T) T for int uint", Price::Unit, {
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => error("modulus by zero")?,
        [Int(a), Int(b)] => Int(fits(a.checked_rem(*b))?),
        [Uint(a), Uint(b)] => Uint(a % b),
    }),
    define!("-_(T) T for int double", Price::Unit, {
        [Int(a)] => Int(fits(a.checked_neg())?),
        [Double(a)] => Double(-a),
        [Duration(a)] => Duration(fits(a.checked_neg())?),
    }),
    define!("@in(A, list<A>) bool", Price::InList, |meter| {
        [item, List(list)] => Bool(list.contains(item, meter)?)
    }),
    define!("@in(A, map<A,B>) bool", Price::Unit, |meter| {
        [key, Map(map)] => Bool(map.find(key, meter)?.is_some())
    }),
    define!(
        "size(T) int for string bytes list<A> map<A,B>;
         (T) size() int for string bytes list<A> map<A,B>",
        Price::Unit,
        { [value] => Val::count(value.size().ok_or(Fault::NoOverload)?) }
    ),
];

fn fits<T>(result: Option<T>) -> Result<T, Fault> {
    result.map_or_else(|| error("integer overflow"), Ok)
}

fn ordered<'a>(args: &[Val<'a>], meter: &Meter, holds: fn(Ordering) -> bool) -> Outcome<'a> {
    Ok(Bool(holds(args[0].compare(&args[1], meter)?)))
}

pub fn add<'a>(a: &Val<'a>, b: &Val<'a>) -> Outcome<'a> {
    Ok(match (a, b) {
        (Int(a), Int(b)) => Int(fits(a.checked_add(*b))?),
        (Uint(a), Uint(b)) => Uint(fits(a.checked_add(*b))?),
        (Double(a), Double(b)) => Double(a + b),
        (Duration(a), Duration(b)) => Duration(fits(a.checked_add(*b))?),
        (Timestamp(time), Duration(shift)) | (Duration(shift), Timestamp(time)) => {
            Timestamp(time.shifted((*shift).into())?)
        }
        _ => return Err(Fault::NoOverload),
    })
}

/// Grows the result of `map` or `filter` in place.
fn append<'a>(args: &mut [Val<'a>], meter: &Meter) -> Outcome<'a> {
    let [List(result), List(added)] = args else { return Err(Fault::NoOverload) };
    meter.hold_items(added.len())?;
    let items = result.items_mut().ok_or(Fault::NoOverload)?;
    for item in added.iter(meter) {
        items.push(item?);
    }
    Ok(mem::take(&mut args[0]))
}

/// Grows the result of `transformMap` or `transformMapEntry` in place.
fn insert<'a>(args: &mut [Val<'a>], meter: &Meter) -> Outcome<'a> {
    let [Map(result), rest @ ..] = args else { return Err(Fault::NoOverload) };
    let added = match rest {
        [key, value] => vec![(key.clone(), value.clone())],
        [Map(map)] => (map.keys(meter)?.into_iter())
            .map(|key| Ok((key.clone(), map.find(&key, meter)?.unwrap_or_default())))
            .collect::<Result<_, _>>()?,
        _ => return Err(Fault::NoOverload),
    };
    meter.hold_items(added.len() * 3)?;
    let entries = result.entries_mut().ok_or(Fault::NoOverload)?;
    for (key, value) in added {
        if !entries.insert(key, value)? {
            return error("a transformed map gets one key twice");
        }
    }
    Ok(mem::take(&mut args[0]))
}
