//! Numbers as they come out of Go's JSON encoder and then go-yaml.

use serde_json::Number;

/// A finite float as kubectl passes it on: Go writes a whole one without a fraction, so it
/// arrives as an integer if it fits one.
pub fn from_float(value: f64) -> Option<Number> {
    let digits = (value.fract() == 0.0 && value.abs() < 1e21).then(|| value.to_string());
    let whole = digits.and_then(|digits| {
        (digits.parse::<i64>().map(Number::from).or(digits.parse::<u64>().map(Number::from))).ok()
    });
    whole.or_else(|| Number::from_f64(value))
}

pub fn write(number: &Number) -> String {
    match number.as_f64().filter(|_| number.is_f64()) {
        Some(value) => match from_float(value) {
            Some(whole) if !whole.is_f64() => whole.to_string(),
            _ => shortest(value),
        },
        None => number.to_string(),
    }
}

/// Go's `%g` with the fewest digits that read back equal.
pub fn shortest<F: std::fmt::Display + std::fmt::LowerExp>(value: F) -> String {
    let scientific = format!("{value:e}");
    let parts = scientific.split_once('e');
    match parts.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => {
            format!("{digits}e{exponent:+03}")
        }
        _ => value.to_string(),
    }
}
