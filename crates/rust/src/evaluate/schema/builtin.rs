//! The schemas that schemars has for the standard library and for some well-known crates.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json, json};

use super::compose::{or_null, with};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, decline};
use crate::evaluate::names::Library;
use crate::evaluate::ty::Ty;

/// Each type, its schema's name, its `type` and its `format`. One without a name has no schema.
const PLAIN: &[[&str; 4]] = &[
    ["String", "string", "string", ""],
    ["bool", "boolean", "boolean", ""],
    ["char", "Character", "string", ""],
    ["f32", "float", "number", "float"],
    ["f64", "double", "number", "double"],
    ["i8", "int8", "integer", "int8"],
    ["i16", "int16", "integer", "int16"],
    ["i32", "int32", "integer", "int32"],
    ["i64", "int64", "integer", "int64"],
    ["i128", "int128", "integer", "int128"],
    ["isize", "int", "integer", "int"],
    ["u8", "uint8", "integer", "uint8"],
    ["u16", "uint16", "integer", "uint16"],
    ["u32", "uint32", "integer", "uint32"],
    ["u64", "uint64", "integer", "uint64"],
    ["u128", "uint128", "integer", "uint128"],
    ["usize", "uint", "integer", "uint"],
    ["NonZeroI8", "NonZeroI8", "", ""],
    ["NonZeroI16", "NonZeroI16", "", ""],
    ["NonZeroI32", "NonZeroI32", "", ""],
    ["NonZeroI64", "NonZeroI64", "", ""],
    ["NonZeroU8", "NonZeroU8", "", ""],
    ["NonZeroU16", "NonZeroU16", "", ""],
    ["NonZeroU32", "NonZeroU32", "", ""],
    ["NonZeroU64", "NonZeroU64", "", ""],
    ["NonZeroUsize", "NonZeroUsize", "", ""],
    ["PathBuf", "string", "string", ""],
    ["IpAddr", "ip", "string", "ip"],
    ["Ipv4Addr", "ipv4", "string", "ipv4"],
    ["Ipv6Addr", "ipv6", "string", "ipv6"],
    ["SocketAddr", "string", "string", ""],
    ["Duration", "Duration", "object", ""],
    ["serde_json::Value", "AnyValue", "", ""],
    ["serde_json::Number", "Number", "number", ""],
    ["chrono::DateTime", "DateTime", "string", "date-time"],
    ["chrono::NaiveDate", "NaiveDate", "string", "date"],
    ["chrono::NaiveDateTime", "NaiveDateTime", "string", "partial-date-time"],
    ["chrono::NaiveTime", "NaiveTime", "string", "partial-time"],
    ["jiff::Date", "Date", "string", "date"],
    ["jiff::DateTime", "DateTime", "string", "partial-date-time"],
    ["jiff::SignedDuration", "SignedDuration", "string", "duration"],
    ["jiff::Span", "Span", "string", "duration"],
    ["jiff::Time", "Time", "string", "partial-time"],
    ["jiff::Timestamp", "Timestamp", "string", "date-time"],
    ["jiff::Zoned", "Zoned", "string", "zoned-date-time"],
    ["url::Url", "Url", "string", "uri"],
    ["uuid::Uuid", "Uuid", "string", "uuid"],
    ["kube::Duration", "Duration", "string", ""],
    ["kube::ListMerge", "", "", ""],
    ["kube::MapMerge", "", "", ""],
    ["kube::MergeStrategy", "", "", ""],
    ["kube::Message", "", "", ""],
    ["kube::Reason", "", "", ""],
    ["kube::Rule", "", "", ""],
    ["kube::StructMerge", "", "", ""],
    ["schemars::Schema", "", "", ""],
    ["schemars::SchemaGenerator", "", "", ""],
];

/// The name of a `Ty::Plain`.
pub fn plain_name(library: Library, name: &str) -> Option<&'static str> {
    let prefix = match library {
        Library::Std => "",
        Library::SerdeJson => "serde_json::",
        Library::Schemars => "schemars::",
        Library::Kube => "kube::",
        Library::Chrono => "chrono::",
        Library::Jiff => "jiff::",
        Library::Uuid => "uuid::",
        Library::Url => "url::",
        _ => return None,
    };
    PLAIN.iter().map(|[ty, ..]| *ty).find(|ty| ty.strip_prefix(prefix) == Some(name))
}

fn row(ty: &str) -> EvalResult<[&'static str; 4]> {
    match PLAIN.iter().find(|[own, name, ..]| own.eq_ignore_ascii_case(ty) && !name.is_empty()) {
        Some(row) => Ok(*row),
        None => decline(format!("the schema of `{ty}` is not built in")),
    }
}

fn plain_schema(ty: &str) -> EvalResult<Json> {
    if let Some(integer) = ty.strip_prefix("NonZero") {
        let mut schema = plain_schema(&integer.to_ascii_lowercase())?;
        match integer.starts_with('U') {
            true => schema["minimum"] = 1.into(),
            false => schema["not"] = json!({"const": 0}),
        }
        return Ok(schema);
    }
    let [_, _, kind, format] = row(ty)?;
    let mut schema = match ty {
        "serde_json::Value" => return Ok(true.into()),
        "char" => json!({"minLength": 1, "maxLength": 1}),
        "i8" => json!({"minimum": i8::MIN, "maximum": i8::MAX}),
        "i16" => json!({"minimum": i16::MIN, "maximum": i16::MAX}),
        "u8" => json!({"minimum": 0, "maximum": u8::MAX}),
        "u16" => json!({"minimum": 0, "maximum": u16::MAX}),
        "u32" | "u64" | "u128" | "usize" => json!({"minimum": 0}),
        "Duration" => {
            let (secs, nanos) = (plain_schema("u64")?, plain_schema("u32")?);
            json!({"required": ["secs", "nanos"], "properties": {"secs": secs, "nanos": nanos}})
        }
        _ => json!({}),
    };
    schema["type"] = kind.into();
    if !format.is_empty() {
        schema["format"] = format.into();
    }
    Ok(schema)
}

impl Reader<'_> {
    pub(super) fn builtin_schema(&mut self, ty: &Ty) -> EvalResult<Json> {
        let array = |items: Json, mut more: Json| {
            (more["type"], more["items"]) = ("array".into(), items);
            more
        };
        Ok(match ty {
            Ty::Plain(name) => plain_schema(name)?,
            Ty::Option(inner) => or_null(self.subschema(inner)?),
            Ty::List(item) => array(self.subschema(item)?, json!({})),
            Ty::Set(item) => array(self.subschema(item)?, with("uniqueItems", true)),
            Ty::Array(_, 0) => json!({"type": "array", "maxItems": 0}),
            Ty::Array(item, length) => {
                array(self.subschema(item)?, json!({"minItems": length, "maxItems": length}))
            }
            Ty::Tuple(items) if items.is_empty() => json!({"type": "null"}),
            Ty::Tuple(items) => {
                tuple(items.iter().map(|it| self.subschema(it)).collect::<EvalResult<_>>()?)
            }
            Ty::Map(key, value) => {
                let (key, value) = (self.schema(key)?, self.subschema(value)?);
                self.map(&key, value)
            }
            Ty::Unknown(decline) => return Err(decline.clone()),
            _ => return decline("a constant has no schema"),
        })
    }

    /// Its `schema_name`, or its `schema_id`.
    pub(super) fn builtin_name(&mut self, ty: &Ty, is_id: bool) -> EvalResult<String> {
        let mut of = |inner: &Ty| self.schema_name(inner, is_id);
        let (name, id) = match ty {
            Ty::Plain(ty) => {
                let name = row(ty)?[1];
                let id = match *ty {
                    "Duration" => "std::time::Duration",
                    "kube::Duration" => name,
                    _ if name.starts_with(char::is_lowercase) => name,
                    _ => ty,
                };
                (name.to_owned(), id.to_owned())
            }
            Ty::Option(it) => {
                of(it).map(|it| (format!("Nullable_{it}"), format!("Option<{it}>")))?
            }
            Ty::List(it) => of(it).map(|it| (format!("Array_of_{it}"), format!("[{it}]")))?,
            Ty::Set(it) => of(it).map(|it| (format!("Set_of_{it}"), format!("Set<{it}>")))?,
            Ty::Array(_, 0) => ("EmptyArray".into(), "[]".into()),
            Ty::Array(it, n) => {
                of(it).map(|it| (format!("Array_size_{n}_of_{it}"), format!("[{n}; {it}]")))?
            }
            Ty::Tuple(items) if items.is_empty() => ("null".into(), "null".into()),
            Ty::Tuple(items) => {
                let all = items.iter().map(of).collect::<EvalResult<Vec<_>>>()?;
                (format!("Tuple_of_{}", all.join("_and_")), format!("({})", all.join(",")))
            }
            Ty::Map(key, value) => match (of(key)?, of(value)?) {
                (key, it) if key == "string" => (format!("Map_of_{it}"), format!("Map<{it}>")),
                (key, it) => (format!("Map_from_{key}_to_{it}"), format!("Map<{key}, {it}>")),
            },
            Ty::Number(number) => (number.to_string(), number.to_string()),
            Ty::Unknown(decline) => return Err(decline.clone()),
            _ => return decline("the type has no built-in name"),
        };
        Ok(if is_id { id } else { name })
    }

    fn map(&self, key: &Json, value: Json) -> Json {
        // Before 1.2, only a pattern or an integer type says anything about keys.
        let reads_choices = self.is_schemars_from(2, 0);
        let branches =
            key["anyOf"].as_array().filter(|all| reads_choices && all.iter().all(Json::is_object));
        let (mut patterns, mut names) = (BTreeSet::new(), BTreeSet::new());
        let (mut is_open, mut is_signed) = (false, None);
        for choice in branches.map_or(std::slice::from_ref(key), Vec::as_slice) {
            let target = choice["$ref"].as_str().and_then(|it| it.strip_prefix("#/$defs/"));
            let defined = target.and_then(|name| self.generator.definitions.get(name));
            let choice =
                defined.filter(|it| reads_choices && it.is_object()).map_or(choice, |it| it);
            let values = choice["enum"].as_array().filter(|_| reads_choices);
            let values: Option<Vec<_>> =
                values.and_then(|all| all.iter().map(Json::as_str).collect());
            match (choice["type"].as_str(), choice["pattern"].as_str(), values) {
                (Some("string"), Some(pattern), _) => drop(patterns.insert(pattern)),
                (Some("string"), None, Some(values)) => names.extend(values),
                (Some("integer"), ..) => {
                    is_signed = is_signed.max(Some(choice["minimum"].as_u64() != Some(0)))
                }
                _ => is_open = true,
            }
        }
        patterns.extend(is_signed.map(|is_signed| if is_signed { r"^-?\d+$" } else { r"^\d+$" }));
        let mut schema = json!({"type": "object"});
        for (keyword, keys) in [("patternProperties", patterns), ("properties", names)] {
            if !keys.is_empty() {
                schema[keyword] = keys
                    .into_iter()
                    .map(|it| (it.to_owned(), value.clone()))
                    .collect::<Map<_, _>>()
                    .into();
            }
        }
        schema["additionalProperties"] = if is_open { value } else { false.into() };
        schema
    }
}

pub fn tuple(items: Vec<Json>) -> Json {
    let mut schema = json!({"type": "array", "maxItems": items.len()});
    if !items.is_empty() {
        (schema["minItems"], schema["prefixItems"]) = (items.len().into(), items.into());
    }
    schema
}
