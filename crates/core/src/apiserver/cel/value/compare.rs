//! Equality and order.

use std::cmp::Ordering;

use serde_json::Value;

use super::{Fault, Val, error, lenient};
use crate::apiserver::cel::cost::Meter;
use crate::apiserver::cel::shape::RAW;

impl<'a> Val<'a> {
    /// `==`.
    pub fn equals(&self, other: &Self, meter: &Meter) -> Result<bool, Fault> {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => {
                Ok(matches!((self, other), (Self::Null, Self::Null)))
            }
            _ => self.same(other, meter),
        }
    }

    /// Whether `==` gives false, not true and not an error.
    pub(super) fn surely_differs(&self, other: &Self, meter: &Meter) -> Result<bool, Fault> {
        Ok(!lenient(self.equals(other, meter), true)?)
    }

    /// Equality as collections ask it of their items, where null gets no special treatment.
    pub fn same(&self, other: &Self, meter: &Meter) -> Result<bool, Fault> {
        meter.read_bytes(64 + self.text_bytes().min(other.text_bytes()))?;
        Ok(match (self, other) {
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::List(list), _) => return list.same(other, meter),
            (Self::Map(map), _) => return map.same(other, meter),
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::Optional(Some(a)), Self::Optional(Some(b))) => return a.same(b, meter),
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Lost, _) => return Err(Fault::NoOverload),
            (Self::Hidden(a), Self::Hidden(b)) => return same_json(a, b, meter),
            (Self::Url(a), Self::Url(b)) => a.is_same(b),
            (Self::Ip(a), Self::Ip(b)) => a == b,
            (Self::Cidr(a), Self::Cidr(b)) => a == b,
            (Self::Format(a), Self::Format(b)) => a.name == b.name,
            (Self::Semver(a), Self::Semver(b)) => a.compare(b).is_eq(),
            // The server fails when a sum or difference stands on the right.
            (Self::Quantity(a), Self::Quantity(b)) if !b.is_computed => a.compare(b).is_eq(),
            (
                Self::Url(_)
                | Self::Ip(_)
                | Self::Cidr(_)
                | Self::Format(_)
                | Self::Semver(_)
                | Self::Quantity(_),
                _,
            ) => return Err(Fault::NoOverload),
            _ => self.compare(other, meter) == Ok(Ordering::Equal),
        })
    }

    pub fn compare(&self, other: &Self, meter: &Meter) -> Result<Ordering, Fault> {
        let bytes = |a: &[u8], b: &[u8]| meter.read_bytes(a.len().min(b.len())).map(|()| a.cmp(b));
        Ok(match (self, other) {
            (Self::Int(a), Self::Int(b)) | (Self::Duration(a), Self::Duration(b)) => a.cmp(b),
            (Self::Uint(a), Self::Uint(b)) => a.cmp(b),
            (Self::Int(a), Self::Uint(b)) => i128::from(*a).cmp(&i128::from(*b)),
            (Self::Uint(a), Self::Int(b)) => i128::from(*a).cmp(&i128::from(*b)),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Str(a), Self::Str(b)) => bytes(a.as_bytes(), b.as_bytes())?,
            (Self::Bytes(a), Self::Bytes(b)) => bytes(a, b)?,
            (Self::Timestamp(a), Self::Timestamp(b)) => a.nanoseconds().cmp(&b.nanoseconds()),
            _ => {
                let (a, b) = self.as_double().zip(other.as_double()).ok_or(Fault::NoOverload)?;
                return a.partial_cmp(&b).map_or_else(|| error("NaN has no order"), Ok);
            }
        })
    }

    pub fn as_double(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Uint(number) => Some(*number as f64),
            Self::Double(number) => Some(*number),
            _ => None,
        }
    }
}

fn same_json(a: &Value, b: &Value, meter: &Meter) -> Result<bool, Fault> {
    Val::from_json(a, &RAW, meter)?.equals(&Val::from_json(b, &RAW, meter)?, meter)
}
