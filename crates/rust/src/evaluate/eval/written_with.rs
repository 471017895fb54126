//! The `serialize_with` functions of humantime-serde and serde_with.

use serde_json::Value as Json;

use super::Value;
use crate::evaluate::Reader;
use crate::evaluate::adapters::Adapter;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::evaluate::names::{Library, Named, Namespace, names_of};
use crate::evaluate::ty::Scope;

impl Reader<'_> {
    /// What the function writes for the value.
    pub fn written_with(
        &mut self,
        scope: &Scope,
        function: &syn::Path,
        value: &Value,
    ) -> EvalResult<Json> {
        let names = names_of(function);
        let written = match self.find(scope.module, &names, Namespace::Value) {
            Ok(Some(Named::External(it))) if it.is(Library::HumantimeSerde, "serialize") => {
                humantime(value)
            }
            Ok(Some(Named::External(it))) if it.is(Library::SerdeWith, "serialize") => {
                self.adapter_of(scope, function).and_then(|adapter| adapted(&adapter, value))
            }
            _ => None,
        };
        let name = names.join("::");
        let unknown = decline(format!("only a build knows what `{name}` writes for the default"));
        match (written, value) {
            (Some(json), _) => Ok(json),
            (None, Value::Option(None)) => {
                unknown.help("add `#[serde(skip_serializing_if = \"Option::is_none\")]`")
            }
            (None, _) => unknown,
        }
    }
}

fn adapted(adapter: &Adapter, value: &Value) -> Option<Json> {
    match (adapter, value) {
        (Adapter::Option(_), Value::Option(None)) => Some(Json::Null),
        (Adapter::Option(inner), Value::Option(Some(value))) => adapted(inner, value),
        (Adapter::List(inner), Value::List(all)) => {
            all.iter().map(|it| adapted(inner, it)).collect()
        }
        (Adapter::Display, _) => value.clone().shown().ok().map(Json::from),
        _ => None,
    }
}

/// `1day 30m`. The words for a month and more are left to a build.
fn humantime(value: &Value) -> Option<Json> {
    let duration = match value {
        Value::Option(None) => return Some(Json::Null),
        Value::Option(Some(inner)) => return humantime(inner),
        Value::Written("Duration", duration) => duration,
        _ => return None,
    };
    let seconds = duration["secs"].as_u64().filter(|it| *it < 30 * 86_400)?;
    let days = seconds / 86_400;
    let parts = [
        (days, if days > 1 { "days" } else { "day" }),
        (seconds / 3600 % 24, "h"),
        (seconds / 60 % 60, "m"),
        (seconds % 60, "s"),
        (duration["nanos"].as_u64()? / 1_000_000, "ms"),
    ];
    let parts = parts.iter().filter(|(count, _)| *count > 0);
    let text = Vec::from_iter(parts.map(|(count, unit)| format!("{count}{unit}"))).join(" ");
    Some(if text.is_empty() { "0s".into() } else { text.into() })
}
