//! The worst-case cost of one call, and the size of its result.

use super::{NEW_LIST, PATTERN, Price, TEXT, cidr_cost, match_cost, scaled};
use crate::apiserver::cel::tree::Expr;
use crate::apiserver::cel::types::{Generic, Type};
use crate::apiserver::cel::value::Val;

#[derive(Clone, Copy)]
pub struct Size {
    pub min: u64,
    pub max: u64,
}

impl Size {
    pub const UNKNOWN: Self = Self::up_to(u64::MAX);

    pub const fn up_to(max: u64) -> Self {
        Self { min: 0, max }
    }

    pub fn exactly(size: u64) -> Self {
        Self { min: size, max: size }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    fn plus(self, other: Self) -> Self {
        Self { min: self.min.saturating_add(other.min), max: self.max.saturating_add(other.max) }
    }

    fn times(self, other: Self) -> Self {
        Self { min: self.min.saturating_mul(other.min), max: self.max.saturating_mul(other.max) }
    }
}

pub struct Argument<'a> {
    pub expr: &'a Expr,
    pub size: Option<Size>,
}

/// `item_size` is that of the first argument's items, where the schema gives it.
pub fn estimate(price: Price, args: &[Argument], item_size: Option<Size>) -> (u64, Option<Size>) {
    let size = |index: usize| args[index].size.unwrap_or(Size::UNKNOWN);
    let pass = |index: usize| scaled(size(index).max, TEXT);
    let literal = |index: usize| match args.get(index)?.expr.as_constant()? {
        Val::Int(number) => Some(*number),
        _ => None,
    };
    let count = |index: usize| literal(index).map(|number| number.max(0).unsigned_abs());
    let new_list =
        |size: Size, factor| (scaled(size.max, factor).saturating_add(1 + NEW_LIST), Some(size));
    let sized = |size: Size| (scaled(size.max, TEXT), Some(size));
    let item_type = || args[0].expr.ty.inside(Generic::List);
    let item_size = item_size.unwrap_or(Size::UNKNOWN);
    let cost = match price {
        Price::Unit | Price::Index => 1,
        Price::Free => 0,
        Price::Dyn => return (1, args[0].size),
        Price::Conditional => return (0, Some(size(1).union(size(2)))),
        Price::Equals | Price::Compare => match (&args[0].expr.ty, price) {
            (Type::Library(name), Price::Equals) if args[0].expr.ty == args[1].expr.ty => {
                match *name {
                    "Format" => scaled(64, TEXT),
                    "URL" => scaled(args[1].size.map_or(1, |size| size.max), TEXT),
                    _ => 1,
                }
            }
            _ => pass(0).min(pass(1)),
        },
        Price::JoinText => return sized(size(0).plus(size(1))),
        Price::JoinLists => return (1, Some(size(0).plus(size(1)))),
        Price::InList => scaled(size(1).max, 1.0),
        Price::Matches | Price::GlobalMatches => match_cost(size(0).max, size(1).max),
        Price::Find => {
            return (match_cost(size(0).max, size(1).max), Some(Size::up_to(size(0).max)));
        }
        Price::Contains => pass(0).saturating_mul(pass(1)),
        Price::Affix => pass(1),
        Price::Format => pass(0),
        // The server lets these two overflow.
        Price::ToBytes => {
            return (pass(0), Some(Size { max: size(0).max.wrapping_mul(4), ..size(0) }));
        }
        Price::Quote => {
            let max = size(0).max.wrapping_mul(2).wrapping_add(2);
            return (pass(0), Some(Size { min: size(0).min.saturating_add(2), max }));
        }
        Price::FromBytes => return (pass(0), Some(Size { min: size(0).min / 4, ..size(0) })),
        Price::Scan | Price::Includes => match item_type() {
            Some(Type::String | Type::Bytes) => {
                size(0).max.saturating_mul(1 + scaled(item_size.max, TEXT))
            }
            None if price == Price::Scan => pass(0),
            _ => size(0).max,
        },
        Price::Rewrite => return sized(size(0)),
        Price::Replace => {
            return (scaled(size(0).max, 2.0 * TEXT), Some(replaced(size(0), size(1), size(2))));
        }
        Price::Split => {
            let most = literal(2).map_or(size(0).max, i64::cast_unsigned);
            return (scaled(size(0).max, 2.0 * TEXT), Some(Size::up_to(most)));
        }
        Price::Join => {
            let items = item_type().map_or(Size::exactly(0), |_| size(0).times(item_size));
            let gaps =
                Size { min: size(0).min.saturating_sub(1), max: size(0).max.saturating_sub(1) };
            return sized(if args.len() > 1 { items.plus(size(1).times(gaps)) } else { items });
        }
        Price::Parse(passes) => scaled(size(0).max, f64::from(passes) * TEXT),
        Price::ContainsIp { parses } => cidr_cost(16, false, parses.then(|| size(1).max)),
        Price::ContainsCidr { parses } => cidr_cost(16, true, parses.then(|| size(1).max)),
        Price::Validate => scaled(pass(1), 128.0 * PATTERN),
        Price::Sets(passes) => scaled(size(0).times(size(1)).max, passes.into()).saturating_add(1),
        Price::Slice => {
            let length = count(2).unwrap_or(size(0).max).wrapping_sub(count(1).unwrap_or(0));
            return new_list(Size::exactly(length), 1.0);
        }
        Price::Range => return new_list(Size::exactly(count(0).unwrap_or(u64::MAX)), 1.0),
        Price::Reverse => return new_list(size(0), 1.0),
        Price::Flatten => {
            let depth = if args.len() > 1 { count(1).unwrap_or(u64::MAX) } else { 1 };
            return new_list(size(0), depth as f64);
        }
        Price::Pairs { of_text } => {
            let keys = size(args.len() - 1);
            return new_list(keys.times(keys), if of_text { 2.0 + TEXT } else { 2.0 });
        }
    };
    (cost, None)
}

fn replaced(text: Size, old: Size, new: Size) -> Size {
    let length = |text: u64, old: u64, new: u64, stays: bool| match old {
        0 => text.saturating_add(1).saturating_mul(new).saturating_add(text),
        _ if stays => text,
        _ => ((text as f64 / old as f64).ceil() as u64).saturating_mul(new),
    };
    Size {
        min: length(text.min, old.max, new.min, old.max <= new.min),
        max: length(text.max, old.min, new.max, new.max <= old.min),
    }
}
