//! The range of the integer type that a `format` names.

use crdsmith_core::model::Schema;
use serde_json::Number;

/// The least and the greatest value that a typed client reads. The server holds 64 signed bits, so
/// wider types are unlimited here. schemars writes `uint` for a `usize`.
pub fn range(format: Option<&str>) -> (f64, f64) {
    match format {
        Some("int8") => (i8::MIN.into(), i8::MAX.into()),
        Some("int16") => (i16::MIN.into(), i16::MAX.into()),
        Some("int32") => (i32::MIN.into(), i32::MAX.into()),
        Some("uint8") => (0.0, u8::MAX.into()),
        Some("uint16") => (0.0, u16::MAX.into()),
        Some("uint32") => (0.0, u32::MAX.into()),
        Some("uint" | "uint64" | "uint128") => (0.0, f64::INFINITY),
        _ => (f64::NEG_INFINITY, f64::INFINITY),
    }
}

/// Whether NEW's type cannot hold some number that OLD's held and that NEW's limits let through.
pub fn is_narrower(old: &Schema, new: &Schema) -> bool {
    let (mut least, mut greatest) = range(old.format.as_deref());
    let limit = |limit: &Option<Number>| limit.as_ref().and_then(Number::as_f64);
    least = limit(&new.minimum).into_iter().fold(least, f64::max);
    greatest = limit(&new.maximum).into_iter().fold(greatest, f64::min);
    let listed = || new.enum_values.iter().filter_map(|value| value.as_f64());
    least = listed().reduce(f64::min).unwrap_or(least);
    greatest = listed().reduce(f64::max).unwrap_or(greatest);
    let (from, to) = range(new.format.as_deref());
    least < from || greatest > to
}
