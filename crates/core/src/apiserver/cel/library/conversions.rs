//! `int()`, `string()` and the other conversions.

use std::str::FromStr;

use super::{Function, define, function, time};
use crate::apiserver::cel::cost::{Meter, Price};
use crate::apiserver::cel::value::Val::{
    self, Bool, Bytes, Double, Duration, Int, Str, Timestamp, Uint,
};
use crate::apiserver::cel::value::{Fault, error, unknown};
use crate::apiserver::go::time::parse_go_duration;

pub static FUNCTIONS: &[Function] = &[
    define!("dyn(A) dyn", Price::Dyn, { [value] => value.clone() }),
    define!("type(A) type<A>", Price::Unit, { [value] => Val::Type(value.type_name()) }),
    define!("bool(T) bool for bool string", Price::Unit, {
        [Bool(value)] => Bool(*value),
        [Str(text)] => match &**text {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Bool(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Bool(false),
            _ => not_a(text, "a bool")?,
        },
    }),
    define!("int(T) int for int uint double string duration timestamp", Price::Unit, |meter| {
        [Int(number) | Duration(number)] => Int(*number),
        [Uint(number)] => Int(in_range(i64::try_from(*number).ok())?),
        [Double(number)] => {
            let whole = meter.whole(*number as i64, number.fract() == 0.0);
            Int(in_range((number.abs() < i64::MAX as f64).then_some(whole))?)
        },
        [Str(text)] => Int(parsed(text, "an int")?),
        [Timestamp(time)] => Int(meter.whole(time.seconds, time.subsecond == 0)),
    }),
    define!("uint(T) uint for int uint double string", Price::Unit, |meter| {
        [Uint(number)] => Uint(*number),
        [Int(number)] => Uint(in_range(u64::try_from(*number).ok())?),
        [Double(number)] => {
            let fits = (0.0..u64::MAX as f64).contains(number);
            Uint(in_range(fits.then_some(meter.whole(*number as u64, number.fract() == 0.0)))?)
        },
        [Str(text)] if text.starts_with('+') => not_a(text, "a uint")?,
        [Str(text)] => Uint(parsed(text, "a uint")?),
    }),
    define!("double(T) double for int uint double string", Price::Unit, |meter| {
        [Str(text)] => Double(parse_double(parsing(text, meter)?)?),
        [Int(number)] => {
            Double(meter.whole(*number as f64, *number as f64 as i128 == i128::from(*number)))
        },
        [number] => Double(number.as_double().ok_or(Fault::NoOverload)?),
    }),
    define!("bytes(bytes) bytes", Price::Unit, { [bytes @ Bytes(_)] => bytes.clone() }),
    define!("bytes(string) bytes", Price::ToBytes, |meter| {
        [Str(text)] => {
            meter.hold_bytes(text.len())?;
            Bytes(text.as_bytes().into())
        }
    }),
    function(
        "string(T) string for string bool int uint double duration timestamp",
        Price::Unit,
        |args, _| match &args[0] {
            text @ Str(_) => Ok(text.clone()),
            Bytes(_) => Err(Fault::NoOverload),
            other => Ok(Val::text(to_text(other)?)),
        },
    ),
    define!("string(bytes) string", Price::FromBytes, |meter| {
        [bytes @ Bytes(_)] => {
            meter.hold_bytes(bytes.text_bytes())?;
            Val::text(to_text(bytes)?)
        }
    }),
    define!("duration(T) duration for duration int string", Price::Unit, |meter| {
        [Duration(length)] => Duration(*length),
        [Str(text)] => match parse_go_duration(parsing(text, meter)?) {
            Some(length) => Duration(length),
            None => not_a(text, "a duration such as `1h30m`")?,
        },
    }),
    define!("timestamp(T) timestamp for timestamp int string", Price::Unit, |meter| {
        [Timestamp(time)] => Timestamp(*time),
        [Int(seconds)] => {
            Timestamp(time::Timestamp::EPOCH.shifted(i128::from(*seconds) * time::SECOND)?)
        },
        [Str(text)] => match time::Timestamp::of_rfc3339(parsing(text, meter)?) {
            Some(time) => Timestamp(time.shifted(0)?),
            None => not_a(text, "a timestamp such as `2024-01-31T12:00:00Z`")?,
        },
    }),
];

pub fn not_a<T>(text: &str, what: &str) -> Result<T, Fault> {
    error(format!("`{text:.100}` is not {what}"))
}

/// Meters a parser that the server charges next to nothing for, however long its text.
pub fn parsing<'t>(text: &'t str, meter: &Meter) -> Result<&'t str, Fault> {
    meter.parse_bytes(text.len()).map(|()| text)
}

fn parsed<T: FromStr>(text: &str, what: &str) -> Result<T, Fault> {
    text.parse().or_else(|_| not_a(text, what))
}

fn in_range<T>(converted: Option<T>) -> Result<T, Fault> {
    converted.map_or_else(|| error("a number is out of range for its conversion"), Ok)
}

fn parse_double(text: &str) -> Result<f64, Fault> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if (unsigned.starts_with("0x") || unsigned.starts_with("0X")) && text.contains(['p', 'P']) {
        return unknown("it reads a hexadecimal float");
    }
    // Go takes an underscore between two digits.
    let is_digit = |character: char| character.is_ascii_digit();
    let separates =
        |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    let digits = if text.match_indices('_').all(separates) { &text.replace('_', "") } else { text };
    let number: f64 = parsed(digits, "a double")?;
    let overflows = number.is_infinite() && !unsigned.starts_with(['i', 'I']);
    if overflows || (number.is_nan() && unsigned != text) {
        not_a(text, "a double")
    } else {
        Ok(number)
    }
}

/// What `string()` gives for a value of one of CEL's own scalar types.
pub fn to_text(value: &Val) -> Result<String, Fault> {
    Ok(match value {
        Str(text) => text.to_string(),
        Bool(flag) => flag.to_string(),
        Int(number) => number.to_string(),
        Uint(number) => number.to_string(),
        Double(number) => double_text(*number),
        Bytes(bytes) => {
            String::from_utf8(bytes.to_vec()).or_else(|_| error("the bytes are not UTF-8"))?
        }
        Duration(length) => {
            let second = time::SECOND as i64;
            format!("{}s", (length / second) as f64 + (length % second) as f64 / 1e9)
        }
        Timestamp(time) => time.text()?,
        _ => return Err(Fault::NoOverload),
    })
}

/// Go's `%g`.
fn double_text(number: f64) -> String {
    let scientific = format!("{number:e}");
    let parts =
        scientific.split_once('e').and_then(|(digits, e)| Some((digits, e.parse::<i32>().ok()?)));
    match parts {
        Some((_, -4..6)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if number.is_nan() => "NaN".to_owned(),
        None => if number > 0.0 { "+Inf" } else { "-Inf" }.to_owned(),
    }
}
