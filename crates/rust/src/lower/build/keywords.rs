//! Translates what schemars infers, and what attributes add, into the keywords of a CRD.

use crdsmith_core::model::{Schema, SchemaType};
use serde_json::{Value, json};

use super::{Builder, Context};
use crate::lower::Improvement::{IntegerBounds, KnownFormats, Sets, StructMerge};
use crate::lower::Options;
use crate::lower::marker::drop_zero_fractions;
use crate::lower::patch::set_keywords;
use crate::lower::report::Fault;
use crate::lower::rules::{TYPE_UNCHECKED, TYPE_UNSUPPORTED};
use crate::lower::tree::{Keywords, Layer};

/// Annotations that a CRD has no place for. They check nothing, so nothing is lost.
const ANNOTATIONS: &[&str] = &[
    "$comment",
    "$id",
    "$schema",
    "contentEncoding",
    "contentMediaType",
    "deprecated",
    "readOnly",
    "writeOnly",
];

/// schemars' names for formats that the server does not know.
const UNKNOWN_FORMATS: &[&str] = &[
    "float",
    "double",
    "int",
    "int8",
    "int16",
    "int128",
    "uint",
    "uint8",
    "uint16",
    "uint128",
    "ip",
    "partial-date-time",
    "partial-time",
    "zoned-date-time",
];

impl Builder<'_> {
    pub(super) fn apply_keywords(
        &mut self,
        schema: &mut Schema,
        layer: &Layer,
        context: &mut Context,
    ) {
        if layer.keywords.is_empty() {
            return;
        }
        let mut keywords = layer.keywords.clone();
        respell(&mut keywords);
        // kube writes a keyword that Kubernetes does not have.
        if self.options.has(StructMerge)
            && let Some(merge) = keywords.remove("x-kubernetes-struct-type")
        {
            keywords.insert("x-kubernetes-map-type".to_owned(), merge);
        }
        normalize_numbers(&mut keywords, self.options);
        if !self.options.exact {
            keywords.retain(|keyword, _| !ANNOTATIONS.contains(&keyword.as_str()));
            make_set(&mut keywords, schema, self.options);
        }
        context.marked.retain(|keyword, _| !keywords.contains_key(keyword));
        let inner_rules = std::mem::take(&mut schema.validations);
        if let Err(why) = set_keywords(schema, &keywords) {
            let fault = Fault::new(&TYPE_UNSUPPORTED, format!("its schema is malformed at {why}"));
            self.note(context, fault.help("correct its `schemars` attribute or `JsonSchema` impl"));
        }
        schema.validations.extend(inner_rules);
        if !self.options.exact {
            for keyword in std::mem::take(&mut schema.extra).into_keys() {
                let message =
                    format!("a CRD cannot hold the keyword `{keyword}`, so it is left out");
                let help = "remove it, or say it with an `XValidation` marker";
                self.loose(context, Fault::new(&TYPE_UNCHECKED, message).help(help));
            }
        }
    }
}

/// From draft 2020-12 to OpenAPI v3.0, also inside junctors.
fn respell(keywords: &mut Keywords) {
    if let Some(constant) = keywords.remove("const") {
        keywords.insert("enum".to_owned(), json!([constant]));
    }
    if let Some(example) = keywords.remove("examples").and_then(|all| all.get(0).cloned()) {
        keywords.insert("example".to_owned(), example);
    }
    for (exclusive, bound, sign) in
        [("exclusiveMinimum", "minimum", 1.0), ("exclusiveMaximum", "maximum", -1.0)]
    {
        let Some(limit) = keywords.get(exclusive).and_then(Value::as_f64) else { continue };
        let inclusive = keywords.get(bound).and_then(Value::as_f64);
        let is_tighter = inclusive.is_none_or(|inclusive| limit * sign >= inclusive * sign);
        let limit = keywords.insert(exclusive.to_owned(), is_tighter.into());
        keywords.extend(limit.filter(|_| is_tighter).map(|limit| (bound.to_owned(), limit)));
    }
    for (keyword, value) in keywords {
        let nested: Vec<&mut Value> = match (keyword.as_str(), value) {
            ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => branches.iter_mut().collect(),
            ("properties", Value::Object(properties)) => properties.values_mut().collect(),
            ("not" | "items", value) => vec![value],
            _ => continue,
        };
        nested.into_iter().filter_map(Value::as_object_mut).for_each(respell);
    }
}

/// Keeps only formats that the server knows, and gives unsigned integers their bounds.
fn normalize_numbers(keywords: &mut Keywords, options: Options) {
    let format = keywords.get("format").and_then(Value::as_str).unwrap_or_default().to_owned();
    let is_f32 = format == "float" && options.has(KnownFormats);
    for keyword in ["default", "enum", "example", "minimum", "maximum", "multipleOf"] {
        let Some(value) = keywords.get_mut(keyword) else { continue };
        // An `f32` of 0.1 has become 0.10000000149 on its way through an `f64`.
        let widened = value.as_f64().filter(|it| is_f32 && f64::from(*it as f32) == *it);
        if let Some(Ok(short)) = widened.map(|it| (it as f32).to_string().parse::<f64>()) {
            *value = short.into();
        }
        drop_zero_fractions(value);
    }
    match format.as_str() {
        _ if !options.has(KnownFormats) => {}
        // Servers that check `int32` would refuse the upper half of a `u32`.
        "uint32" | "uint64" => drop(keywords.insert("format".to_owned(), "int64".into())),
        unknown if UNKNOWN_FORMATS.contains(&unknown) => drop(keywords.remove("format")),
        _ => {}
    }
    if format == "uint32" && options.has(IntegerBounds) {
        keywords.entry("maximum").or_insert(u32::MAX.into());
    }
}

/// The server forbids `uniqueItems`. A set does the same, but only for scalars.
fn make_set(keywords: &mut Keywords, list: &Schema, options: Options) {
    let is_scalar = |item: &Schema| {
        let is_compound = item.is(SchemaType::Object) || item.is(SchemaType::Array);
        !is_compound && !item.nullable && (item.schema_type.is_some() || item.int_or_string)
    };
    let is_unique = keywords.remove("uniqueItems") == Some(Value::Bool(true));
    if is_unique && options.has(Sets) && list.item_schema().is_some_and(is_scalar) {
        keywords.entry("x-kubernetes-list-type").or_insert("set".into());
    }
}
