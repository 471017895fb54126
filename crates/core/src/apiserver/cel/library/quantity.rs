//! Resource quantities such as `500m` and `2Gi`.

use std::cmp::Ordering;
use std::sync::Arc;

use super::conversions::not_a;
use super::{Function, define, since};
use crate::apiserver::cel::cost::Price;
use crate::apiserver::cel::value::Val::{self, Bool, Double, Int, Str};
use crate::apiserver::cel::value::{Fault, Outcome, error, unknown};
use crate::apiserver::go::time::split_digits;

pub static FUNCTIONS: &[Function] = &[
    define!("quantity(string) Quantity", Price::Parse(1), {
        [Str(text)] => Val::Quantity(Arc::new(Quantity::parse(text)?))
    })
    .since(since::QUANTITIES),
    define!("isQuantity(string) bool", Price::Parse(1), {
        [Str(text)] => Bool(!matches!(Quantity::parse(text), Err(Fault::Error(_))))
    })
    .since(since::QUANTITIES),
    define!("sign(Quantity) int", Price::Unit, {
        [Val::Quantity(a)] => Int(a.digits.signum() as i64)
    })
    .since(since::QUANTITIES),
    define!("(Quantity) isGreaterThan(Quantity) bool", Price::Unit, {
        [Val::Quantity(a), Val::Quantity(b)] => Bool(a.compare(b).is_gt())
    })
    .since(since::QUANTITIES),
    define!("(Quantity) isLessThan(Quantity) bool", Price::Unit, {
        [Val::Quantity(a), Val::Quantity(b)] => Bool(a.compare(b).is_lt())
    })
    .since(since::QUANTITIES),
    define!("(Quantity) compareTo(Quantity) int", Price::Unit, {
        [Val::Quantity(a), Val::Quantity(b)] => Int(a.compare(b) as i64)
    })
    .since(since::QUANTITIES),
    define!("(Quantity) asApproximateFloat() double", Price::Unit, {
        [Val::Quantity(a)] => Double(a.approximate())
    })
    .since(since::QUANTITIES),
    define!("(Quantity) isInteger() bool", Price::Unit, {
        [Val::Quantity(a)] => Bool(a.integer().is_some())
    })
    .since(since::QUANTITIES),
    define!("(Quantity) asInteger() int", Price::Unit, {
        [Val::Quantity(a)] => match a.integer() {
            Some(number) => Int(number),
            None => error("the quantity is not held as an integer")?,
        }
    })
    .since(since::QUANTITIES),
    define!("(Quantity) add(T) Quantity for Quantity int", Price::Unit, {
        [Val::Quantity(a), b] => a.plus(b, 1)?
    })
    .since(since::QUANTITIES),
    define!("(Quantity) sub(T) Quantity for Quantity int", Price::Unit, {
        [Val::Quantity(a), b] => a.plus(b, -1)?
    })
    .since(since::QUANTITIES),
];

/// The finest exponent that a quantity keeps.
const NANO: i64 = -9;

/// `digits` times ten to the `exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    digits: i128,
    exponent: i64,
    /// Whether the server holds it as a big decimal, which it never takes for an integer.
    is_big: bool,
    /// Whether it is a sum or a difference.
    pub is_computed: bool,
}

enum Suffix {
    Decimal(i64),
    Binary(u32),
}

fn suffix(text: &str) -> Option<Suffix> {
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().zip((NANO..).step_by(3));
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().zip((10..).step_by(10));
    let named = (decimal.map(|(name, exponent)| (name, Suffix::Decimal(exponent))))
        .chain(binary.map(|(name, bits)| (name, Suffix::Binary(bits))))
        .find(|(name, _)| **name == text);
    named.map(|(_, suffix)| suffix).or_else(|| {
        // The server keeps the low 32 bits of an exponent.
        let exponent = text.strip_prefix(['e', 'E'])?.parse::<i64>().ok()? as i32;
        Some(Suffix::Decimal(exponent.into()))
    })
}

fn times_power_of_ten(digits: i128, power: i64) -> Option<i128> {
    if digits == 0 {
        Some(0)
    } else {
        digits.checked_mul(10_i128.checked_pow(power.try_into().ok()?)?)
    }
}

fn exact<T>(number: Option<T>) -> Result<T, Fault> {
    number.map_or_else(|| unknown("a quantity has more than 38 digits"), Ok)
}

impl Quantity {
    fn parse(text: &str) -> Result<Self, Fault> {
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let Some(suffix) = suffix(rest).filter(|_| !text.is_empty()) else {
            return not_a(text, "a quantity");
        };
        let length = whole.trim_start_matches('0').len().max(1) + fraction.len();
        let mut exponent = -(fraction.len() as i64);
        let (is_big, factor) = match suffix {
            Suffix::Decimal(power) => {
                exponent += power;
                (length > 18 || exponent < NANO, 1)
            }
            Suffix::Binary(bits) => {
                (!fraction.is_empty() || length + bits as usize * 3 / 10 > 14, 1 << bits)
            }
        };
        if is_big && whole.is_empty() && fraction.is_empty() {
            return not_a(text, "a quantity");
        }
        let digits = format!("0{whole}{fraction}").parse::<i128>().ok();
        let mut digits = exact(digits.and_then(|digits| digits.checked_mul(factor)))?;
        if is_big && digits != 0 {
            digits = match exponent - NANO {
                finer @ ..0 => {
                    times_power_of_ten(1, -finer).map_or(1, |unit| (digits - 1) / unit + 1)
                }
                coarser => exact(times_power_of_ten(digits, coarser))?,
            };
            exponent = NANO;
            if factor > 1 && digits > i128::from(i64::MAX) * 1_000_000_000 {
                (digits, exponent) = (i64::MAX.into(), 0);
            }
        }
        let digits = if text.starts_with('-') { -digits } else { digits };
        Ok(Self { digits, exponent, is_big, is_computed: false })
    }

    fn digits_at(&self, exponent: i64) -> Option<i128> {
        times_power_of_ten(self.digits, self.exponent - exponent)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        match (self.digits_at(exponent), other.digits_at(exponent)) {
            (Some(a), Some(b)) => a.cmp(&b),
            // The one that overflows is further from zero.
            (None, _) => self.digits.cmp(&0),
            (_, None) => 0.cmp(&other.digits),
        }
    }

    fn integer(&self) -> Option<i64> {
        self.digits_at(0).filter(|_| !self.is_big && self.exponent >= 0)?.try_into().ok()
    }

    /// Rounds where Go's table of powers does.
    fn approximate(&self) -> f64 {
        let power = |exponent: i64| format!("1e{exponent}").parse().unwrap_or(f64::INFINITY);
        let (coarse, fine) = (power(self.exponent / 32 * 32), power((self.exponent % 32).abs()));
        self.digits as f64 * if self.exponent < 0 { coarse / fine } else { coarse * fine }
    }

    fn plus<'a>(&self, other: &Val, sign: i128) -> Outcome<'a> {
        let other = match other {
            Val::Quantity(other) => **other,
            Int(number) => {
                Self { digits: (*number).into(), exponent: 0, is_big: false, is_computed: false }
            }
            _ => return Err(Fault::NoOverload),
        };
        let is_big = self.is_big || other.is_big;
        let exponent = match (self.digits, other.digits) {
            (_, 0) if !is_big => self.exponent,
            (0, _) if !is_big => other.exponent,
            _ => self.exponent.min(other.exponent),
        };
        let a = exact(self.digits_at(exponent))?;
        let b = exact(other.digits_at(exponent).and_then(|digits| digits.checked_mul(sign)))?;
        let digits = exact(a.checked_add(b))?;
        let is_big = is_big || [a, b, digits].into_iter().any(|part| i64::try_from(part).is_err());
        Ok(Val::Quantity(Arc::new(Self { digits, exponent, is_big, is_computed: true })))
    }
}
