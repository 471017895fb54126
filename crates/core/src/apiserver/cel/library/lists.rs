//! Functions on lists, and on lists taken as sets.

use std::cmp::Ordering;

use super::operators::add;
use super::{Function, define, since};
use crate::apiserver::cel::cost::{Meter, Price};
use crate::apiserver::cel::value::Val::{self, Bool, Double, Duration, Int, List, Uint};
use crate::apiserver::cel::value::{self, Fault, Outcome, error, lenient};

pub static FUNCTIONS: &[Function] = &[
    define!(
        "(list<T>) isSorted() bool for int uint double bool duration timestamp string bytes",
        Price::Scan,
        |meter| { [List(list)] => is_sorted(list, meter)? }
    ),
    define!(
        "(list<T>) min() T for int uint double bool duration timestamp string bytes",
        Price::Scan,
        |meter| { [List(list)] => extreme(list, Ordering::Less, meter)? }
    ),
    define!(
        "(list<T>) max() T for int uint double bool duration timestamp string bytes",
        Price::Scan,
        |meter| { [List(list)] => extreme(list, Ordering::Greater, meter)? }
    ),
    define!("(list<int>) sum() int", Price::Scan, |meter| {
        [List(list)] => sum(list, Int(0), meter)?
    }),
    define!("(list<uint>) sum() uint", Price::Scan, |meter| {
        [List(list)] => sum(list, Uint(0), meter)?
    }),
    define!("(list<double>) sum() double", Price::Scan, |meter| {
        [List(list)] => sum(list, Double(0.0), meter)?
    }),
    define!("(list<duration>) sum() duration", Price::Scan, |meter| {
        [List(list)] => sum(list, Duration(0), meter)?
    }),
    define!("(list<A>) indexOf(A) int", Price::Scan, |meter| {
        [List(list), item] => position(list, item, 0..list.len(), meter)?
    }),
    define!("(list<A>) lastIndexOf(A) int", Price::Scan, |meter| {
        [List(list), item] => position(list, item, (0..list.len()).rev(), meter)?
    }),
    define!("(dyn) includes(dyn) bool", Price::Includes, |meter| {
        [List(list), item] => Bool(!matches!(position(list, item, 0..list.len(), meter)?, Int(-1))),
        [other, item] => Bool(lenient(other.same(item, meter), false)?),
    })
    .since(since::INCLUDES),
    define!("sets.contains(list<A>, list<A>) bool", Price::Sets(1), |meter| {
        [List(a), List(b)] => Bool(includes(a, b, meter)?)
    })
    .since(since::SETS),
    define!("sets.equivalent(list<A>, list<A>) bool", Price::Sets(2), |meter| {
        [List(a), List(b)] => Bool(includes(a, b, meter)? && includes(b, a, meter)?)
    })
    .since(since::SETS),
    define!("sets.intersects(list<A>, list<A>) bool", Price::Sets(1), |meter| {
        [List(a), List(b)] => Bool(intersects(a, b, meter)?)
    })
    .since(since::SETS),
    define!("(list<A>) slice(int, int) list<A>", Price::Slice, |meter| {
        [List(list), Int(start), Int(end)] => slice(list, *start, *end, meter)?
    })
    .since(since::MORE_LISTS),
    define!(
        "(list<list<A>>) flatten() list<A>; (list<dyn>) flatten(int) list<dyn>",
        Price::Flatten,
        |meter| {
            [List(list)] => Val::list(flatten(list, 1, meter)?),
            [List(_), Int(..0)] => error("the depth to flatten to is negative")?,
            [List(list), Int(depth)] => Val::list(flatten(list, *depth, meter)?),
        }
    )
    .since(since::MORE_LISTS),
    define!("lists.range(int) list<int>", Price::Range, |meter| {
        [Int(length)] if meter.is_corrected && !(0..=1_000_000).contains(length) => {
            error(format!("a range cannot have {length} items"))?
        },
        [Int(length)] => {
            meter.hold_items(usize::try_from(*length).unwrap_or(0))?;
            Val::list((0..*length).map(Int).collect())
        }
    })
    .since(since::MORE_LISTS),
    define!("(list<A>) reverse() list<A>", Price::Reverse, |meter| {
        [List(list)] => Val::list(list.to_vec(meter)?.into_iter().rev().collect())
    })
    .since(since::MORE_LISTS),
    define!("(list<A>) distinct() list<A>", Price::Pairs { of_text: false }, |meter| {
        [List(list)] => distinct(list, meter)?
    })
    .since(since::MORE_LISTS),
    define!(
        "(list<T>) sort() list<T> for int uint double bool duration timestamp;
         (list<A>) @sortBy(list<T>) list<A> for int uint double bool duration timestamp",
        Price::Pairs { of_text: false },
        |meter| {
            [List(items)] => sort(items, items, meter)?,
            [List(items), List(keys)] => sort(items, keys, meter)?,
        }
    )
    .since(since::MORE_LISTS),
    define!(
        "(list<T>) sort() list<T> for string bytes;
         (list<A>) @sortBy(list<T>) list<A> for string bytes",
        Price::Pairs { of_text: true },
        |meter| {
            [List(items)] => sort(items, items, meter)?,
            [List(items), List(keys)] => sort(items, keys, meter)?,
        }
    )
    .since(since::MORE_LISTS),
];

/// An item of a type that has an order. Two such items of different types count as level.
fn comparable<'a>(item: Outcome<'a>, meter: &Meter) -> Outcome<'a> {
    let item = item?;
    if item.compare(&item, meter) == Err(Fault::NoOverload) {
        Err(Fault::NoOverload)
    } else {
        Ok(item)
    }
}

fn is_sorted<'a>(list: &value::List<'a>, meter: &Meter) -> Outcome<'a> {
    let mut previous: Option<Val> = None;
    for item in list.iter(meter) {
        let item = comparable(item, meter)?;
        if previous.is_some_and(|previous| previous.compare(&item, meter) == Ok(Ordering::Greater))
        {
            return Ok(Bool(false));
        }
        previous = Some(item);
    }
    Ok(Bool(true))
}

fn extreme<'a>(list: &value::List<'a>, better: Ordering, meter: &Meter) -> Outcome<'a> {
    let mut best = None;
    for item in list.iter(meter) {
        let item = comparable(item, meter)?;
        if best.as_ref().is_none_or(|best| item.compare(best, meter) == Ok(better)) {
            best = Some(item);
        }
    }
    best.map_or_else(|| error("an empty list has no least or greatest item"), Ok)
}

fn sum<'a>(list: &value::List<'a>, zero: Val<'a>, meter: &Meter) -> Outcome<'a> {
    list.iter(meter).try_fold(zero, |sum, item| add(&sum, &item?))
}

fn position<'a>(
    list: &value::List<'a>,
    wanted: &Val<'a>,
    order: impl Iterator<Item = usize>,
    meter: &Meter,
) -> Outcome<'a> {
    for index in order {
        if lenient(list.get(index, meter).and_then(|item| item.same(wanted, meter)), false)? {
            return Ok(Val::count(index));
        }
    }
    Ok(Int(-1))
}

fn intersects<'a>(a: &value::List<'a>, b: &value::List<'a>, meter: &Meter) -> Result<bool, Fault> {
    for item in a.iter(meter) {
        if lenient(item.and_then(|item| b.contains(&item, meter)), false)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn includes<'a>(
    whole: &value::List<'a>,
    part: &value::List<'a>,
    meter: &Meter,
) -> Result<bool, Fault> {
    for item in part.iter(meter) {
        if !whole.contains(&item?, meter)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn slice<'a>(list: &value::List<'a>, start: i64, end: i64, meter: &Meter) -> Outcome<'a> {
    match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start <= end && end <= list.len() => {
            meter.hold_items(end - start)?;
            (start..end)
                .map(|index| list.get(index, meter))
                .collect::<Result<_, _>>()
                .map(Val::list)
        }
        _ => error(format!("a list of {} has no slice from {start} to {end}", list.len())),
    }
}

fn flatten<'a>(list: &value::List<'a>, depth: i64, meter: &Meter) -> Result<Vec<Val<'a>>, Fault> {
    let mut flat = Vec::new();
    for item in list.to_vec(meter)? {
        match item {
            List(inner) if depth > 0 => flat.extend(flatten(&inner, depth - 1, meter)?),
            other => flat.push(other),
        }
    }
    Ok(flat)
}

fn distinct<'a>(list: &value::List<'a>, meter: &Meter) -> Outcome<'a> {
    let mut kept: Vec<Val> = Vec::new();
    for item in list.to_vec(meter)? {
        let mut repeats = kept.iter().map(|earlier| lenient(item.same(earlier, meter), false));
        if repeats.find(|repeats| *repeats != Ok(false)).transpose()?.is_none() {
            kept.push(item);
        }
    }
    Ok(Val::list(kept))
}

fn sort<'a>(items: &value::List<'a>, keys: &value::List<'a>, meter: &Meter) -> Outcome<'a> {
    let mut pairs: Vec<_> = keys.to_vec(meter)?.into_iter().zip(items.to_vec(meter)?).collect();
    for (key, _) in &pairs {
        if key.type_name() != pairs[0].0.type_name() || key.compare(key, meter).is_err() {
            return error("only items of one type that has an order can be sorted");
        }
    }
    // A meter that stopped halfway would make the order inconsistent, so the work is counted first.
    let bytes: usize = pairs.iter().map(|(key, _)| 64 + key.text_bytes()).sum();
    meter.read_bytes(bytes.saturating_mul(pairs.len().max(1).ilog2() as usize))?;
    pairs.sort_by(|(a, _), (b, _)| a.compare(b, &Meter::default()).unwrap_or(Ordering::Equal));
    Ok(Val::list(pairs.into_iter().map(|(_, item)| item).collect()))
}
