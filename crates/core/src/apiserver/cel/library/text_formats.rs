//! YAML and JSON text, under the names that Helm gives these functions. Only migrations have them.

use base64::Engine;
use serde_json::Value;

use super::conversions::to_text;
use super::{Function, define};
use crate::apiserver::cel::cost::{Meter, Price};
use crate::apiserver::cel::value::Val::Str;
use crate::apiserver::cel::value::{Entries, Fault, Outcome, Val, error};
use crate::yaml;

pub static FUNCTIONS: &[Function] = &[
    define!("fromYaml(string) dyn", Price::Parse(1), |meter| {
        [Str(text)] => {
            meter.parse_bytes(text.len())?;
            let documents = yaml::read(text).or_else(|why| error(format!("it is not YAML: {why}")))?;
            match documents.as_slice() {
                [] => Val::Null,
                [only] => owned(&only.value, meter)?,
                _ => return error("it holds several YAML documents"),
            }
        }
    }),
    define!("fromJson(string) dyn", Price::Parse(1), |meter| {
        [Str(text)] => {
            meter.parse_bytes(text.len())?;
            owned(&text.parse().or_else(|why| error(format!("it is not JSON: {why}")))?, meter)?
        }
    }),
    define!("toYaml(dyn) string", Price::Unit, |meter| {
        [value] => Val::text(yaml::emit(&to_json(value, meter)?).or_else(|why| error(why.to_string()))?)
    }),
    define!("toJson(dyn) string", Price::Unit, |meter| {
        [value] => Val::text(to_json(value, meter)?.to_string())
    }),
];

/// A value that borrows nothing from `json`.
fn owned<'a>(json: &Value, meter: &Meter) -> Outcome<'a> {
    meter.hold_items(1)?;
    Ok(match json {
        Value::Null => Val::Null,
        Value::Bool(flag) => Val::Bool(*flag),
        Value::Number(number) => (number.as_i64().map(Val::Int))
            .or(number.as_u64().map(Val::Uint))
            .unwrap_or(Val::Double(number.as_f64().unwrap_or_default())),
        Value::String(text) => {
            meter.hold_bytes(text.len())?;
            Val::text(text.as_str())
        }
        Value::Array(items) => {
            Val::list(items.iter().map(|item| owned(item, meter)).collect::<Result<_, _>>()?)
        }
        Value::Object(fields) => {
            let mut entries = Entries::default();
            for (key, field) in fields {
                entries.insert(Val::text(key.as_str()), owned(field, meter)?)?;
            }
            entries.into_value()
        }
    })
}

/// The value as an object would hold it.
pub fn to_json(value: &Val, meter: &Meter) -> Result<Value, Fault> {
    meter.hold_items(1)?;
    meter.hold_bytes(value.text_bytes())?;
    Ok(match value {
        Val::Null => Value::Null,
        Val::Bool(flag) => (*flag).into(),
        Val::Int(number) => (*number).into(),
        Val::Uint(number) => (*number).into(),
        Val::Double(number) if !number.is_finite() => return error("the result is not finite"),
        // kubectl sends `1.0` as `1`.
        Val::Double(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            (*number as i64).into()
        }
        Val::Double(number) => (*number).into(),
        Str(text) => (**text).into(),
        Val::Bytes(bytes) => base64::engine::general_purpose::STANDARD.encode(bytes).into(),
        Val::Duration(_) | Val::Timestamp(_) => to_text(value)?.into(),
        Val::List(list) => {
            list.iter(meter).map(|item| to_json(&item?, meter)).collect::<Result<_, _>>()?
        }
        Val::Map(map) => {
            let mut fields = serde_json::Map::new();
            for key in map.keys(meter)? {
                let Some(name) = key.as_str() else { return error("a map's keys must be strings") };
                let field = map.find(&key, meter)?.unwrap_or_default();
                fields.insert(name.to_owned(), to_json(&field, meter)?);
            }
            fields.into()
        }
        other => return error(format!("an object cannot hold a {}", other.type_name())),
    })
}
