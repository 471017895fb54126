//! What an unquoted scalar means to kubectl, which reads YAML 1.1 through go-yaml v2.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Number;

use super::pattern;

/// The meaning of a plain scalar.
#[derive(Debug, PartialEq)]
pub enum Plain {
    Null,
    Bool(bool),
    Integer(Number),
    Float(f64),
    Text,
}

pub fn resolve(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Plain::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Plain::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Plain::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Plain::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Plain::Float(f64::NEG_INFINITY),
        _ if starts_like_number(text) => {
            let digits = text.replace('_', "");
            (integer(&digits).map(Plain::Integer))
                .or_else(|| float(&digits).map(Plain::Float))
                .unwrap_or(Plain::Text)
        }
        _ if text.starts_with('.') && underscores_are_between_digits(text) => {
            float(&text.replace('_', "")).map_or(Plain::Text, Plain::Float)
        }
        _ => Plain::Text,
    }
}

/// Whether some YAML 1.1 reader would take `text`, unquoted, for anything but a string.
pub fn reads_as_non_string(text: &str) -> bool {
    resolve(text) != Plain::Text
        || (starts_like_number(text) && (is_base_60(text) || is_timestamp(text)))
}

fn starts_like_number(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-')
}

fn underscores_are_between_digits(text: &str) -> bool {
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    text.match_indices('_').all(|(at, _)| at > 0 && is_digit(at - 1) && is_digit(at + 1))
}

fn integer(text: &str) -> Option<Number> {
    // go-yaml reads a sign after `0b` too.
    if let Some(signed) = text.strip_prefix("0b").filter(|rest| rest.starts_with(['+', '-'])) {
        return i64::from_str_radix(signed, 2).ok().map(Number::from);
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    match text.as_bytes()[0] {
        b'-' => i64::try_from(-i128::from(magnitude)).ok().map(Number::from),
        b'+' => i64::try_from(magnitude).ok().map(Number::from),
        _ => Some(magnitude.into()),
    }
}

fn float(text: &str) -> Option<f64> {
    // Rust's grammar is go-yaml's, apart from the words for infinity and NaN.
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

fn is_base_60(text: &str) -> bool {
    static BASE_60: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?$"));
    text.contains(':') && BASE_60.is_match(text)
}

fn is_timestamp(text: &str) -> bool {
    static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
        let time = "([01]?[0-9]|2[0-3]):[0-5]?[0-9]:[0-5]?[0-9]([.,][0-9]+)?";
        let zone = "(Z|[-+]([01][0-9]|2[0-4]):([0-5][0-9]|60))";
        pattern(&format!("^([0-9]{{4}})-([0-9][0-9]?)-([0-9][0-9]?)([Tt]{time}{zone}| +{time})?$"))
    });
    let date = || {
        let parts = TIMESTAMP.captures(text)?;
        let (year, month, day) = (parts[1].parse(), parts[2].parse(), parts[3].parse());
        jiff::civil::Date::new(year.ok()?, month.ok()?, day.ok()?).ok()
    };
    text.as_bytes().get(4) == Some(&b'-') && date().is_some()
}
