//! Numbers as the server compares them: in 64-bit integers if the value is one, else in floats.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use crate::model::{Schema, SchemaType};

const LARGEST_EXACT_FLOAT: f64 = ((1_u64 << 53) - 1) as f64;

fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or_default()
}

/// Go's conversion on x86, where a float beyond the range becomes the least integer.
fn truncated(number: &Number) -> i64 {
    let value = float(number);
    if value >= i64::MAX as f64 { i64::MIN } else { value as i64 }
}

fn is_nearly_whole(value: f64) -> bool {
    let whole = value.trunc();
    value.abs() <= LARGEST_EXACT_FLOAT
        && (value == whole || (whole > 0.0 && (value - whole) / (value + whole) < 1e-9))
}

pub fn is_integer(number: &Number) -> bool {
    number.is_i64() || is_nearly_whole(float(number))
}

/// Go converts the value to the type of the enum's member before it compares them.
pub fn equals_member(value: &Value, member: &Value) -> bool {
    match (value, member) {
        (Value::Null, _) => false,
        (Value::Number(value), Value::Number(member)) => match member.as_i64() {
            Some(member) => value.as_i64().unwrap_or_else(|| truncated(value)) == member,
            None => float(value) == float(member),
        },
        (Value::Number(code), Value::String(member)) => {
            let letter = code.as_u64().and_then(|code| char::from_u32(code.try_into().ok()?));
            letter.is_some_and(|letter| member.chars().eq([letter]))
        }
        _ => value == member,
    }
}

/// What is wrong with `value`, for each bound that it breaks.
pub fn faults(value: &Number, schema: &Schema) -> impl Iterator<Item = String> {
    let bounds = [
        (&schema.minimum, schema.exclusive_minimum, Ordering::Less, ["at least", "more than"]),
        (&schema.maximum, schema.exclusive_maximum, Ordering::Greater, ["at most", "less than"]),
    ];
    let broken = bounds.into_iter().filter_map(move |(bound, exclusive, beyond, words)| {
        let bound = bound.as_ref()?;
        let order = match value.as_i64() {
            Some(whole) => whole.cmp(&truncated(bound)),
            None => float(value).partial_cmp(&float(bound))?,
        };
        (order == beyond || (exclusive && order.is_eq()))
            .then(|| format!("{value} must be {} {bound}", words[usize::from(exclusive)]))
    });
    let factor = schema.multiple_of.iter().filter(|factor| !is_multiple(value, factor));
    broken.chain(factor.map(move |factor| match value.is_i64() && !factor.is_i64() {
        true => format!("{value} must be a multiple of {factor}, cut to {}", truncated(factor)),
        false => format!("{value} must be a multiple of {factor}"),
    }))
}

fn is_multiple(value: &Number, factor: &Number) -> bool {
    if let Some(whole) = value.as_i64() {
        return truncated(factor) > 0 && whole % truncated(factor) == 0;
    }
    let (value, factor) = (float(value), float(factor));
    factor > 0.0
        && is_nearly_whole(if factor < 1.0 { 1.0 / factor * value } else { value / factor })
}

/// From Kubernetes 1.36 a number has to fit the Go type that its schema names.
pub fn format_fault(value: &Number, schema: &Schema) -> Option<String> {
    let own = missed_format(value.as_i64(), float(value), schema);
    own.map(|name| format!("{value} does not fit the format {name}"))
        .or_else(|| unfit_bound(schema))
}

/// So do the schema's own bounds, or no number is valid. The server holds those as floats.
pub fn unfit_bound(schema: &Schema) -> Option<String> {
    let bounds = [
        ("minimum", &schema.minimum),
        ("maximum", &schema.maximum),
        ("multipleOf", &schema.multiple_of),
    ];
    bounds.into_iter().find_map(|(keyword, bound)| {
        let bound = float(bound.as_ref()?);
        let whole = (bound.fract() == 0.0 && bound.abs() < i64::MAX as f64).then_some(bound as i64);
        let name = missed_format(whole, bound, schema)?;
        Some(format!(
            "`{keyword}` does not fit the format {name}, so from Kubernetes 1.36 the server \
             refuses every value"
        ))
    })
}

fn missed_format(whole: Option<i64>, value: f64, schema: &Schema) -> Option<&'static str> {
    let (fits, name) = match (schema.schema_type.as_ref()?, schema.format.as_deref()) {
        _ if schema.int_or_string => return None,
        (SchemaType::Integer, Some("int32")) => {
            (whole.is_some_and(|whole| i32::try_from(whole).is_ok()), "int32")
        }
        (SchemaType::Integer, _) => (whole.is_some(), "int64"),
        (SchemaType::Number, Some("float")) => ((value as f32).is_finite(), "float"),
        _ => return None,
    };
    (!fits).then_some(name)
}
