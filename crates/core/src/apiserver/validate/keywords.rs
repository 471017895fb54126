//! The OpenAPI keywords, applied to a decoded value.

use serde_json::{Map, Value};

use super::decode::field_schema;
use super::describe::{quoting_help, shown, typed};
use super::lazy_path::LazyPath;
use super::patterns::Patterns;
use super::{junctors, numbers, rules};
use crate::apiserver::go::formats::Format;
use crate::apiserver::ratchet::{OldItems, is_unchanged};
use crate::finding::{Finding, Level};
use crate::kube_version::KubeVersion;
use crate::model::{AdditionalProperties, Schema, SchemaType};
use crate::wording::{count, did_you_mean};

const LISTED_MEMBERS: usize = 20;

/// What is being checked. The server prepares a schema differently for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Object,
    /// Here unknown formats are not stripped, and int-or-string sets no type.
    Default,
}

#[derive(Clone, Copy)]
pub struct Keywords<'a> {
    pub patterns: &'a Patterns,
    pub release: KubeVersion,
    pub subject: Subject,
}

impl Keywords<'_> {
    /// Errors on a value that equals its `old` self are forgiven, and become warnings.
    pub fn check(
        self,
        value: &Value,
        old: Option<&Value>,
        schema: &Schema,
        at: &LazyPath,
        found: &mut Vec<Finding>,
    ) {
        let before = found.len();
        if let Some(finding) = self.type_fault(value, schema, at) {
            found.push(finding);
        } else {
            self.check_typed(value, old, schema, at, found);
        }
        let faults = &mut found[before..];
        if faults.iter().any(Finding::is_error)
            && is_forgivable(at)
            && old.is_some_and(|old| is_unchanged(value, old, schema))
        {
            for finding in faults.iter_mut().filter(|finding| finding.is_error()) {
                finding.level = Level::Warning;
                finding.help = Some("the server forgives this while the value is unchanged".into());
            }
        }
    }

    fn check_typed(
        self,
        value: &Value,
        old: Option<&Value>,
        schema: &Schema,
        at: &LazyPath,
        found: &mut Vec<Finding>,
    ) {
        found.extend(enum_fault(value, schema, at));
        match value {
            Value::Null => return,
            Value::Bool(_) => {}
            Value::Number(number) => {
                let range =
                    self.release.at_least(36).then(|| numbers::format_fault(number, schema));
                let faults = numbers::faults(number, schema).chain(range.flatten());
                found.extend(faults.map(|fault| at.finding(&rules::VALUE_OUT_OF_RANGE, fault)));
            }
            Value::String(text) => self.check_string(text, value, schema, at, found),
            Value::Array(items) => {
                found.extend(size_fault(
                    items.len(),
                    "item",
                    schema.min_items,
                    schema.max_items,
                    at,
                ));
                if let Some(item_schema) = schema.item_schema() {
                    let old = OldItems::new(schema, old);
                    for (index, item) in items.iter().enumerate() {
                        self.check(item, old.old_self(item), item_schema, &at.index(index), found);
                    }
                }
            }
            Value::Object(fields) => self.check_fields(fields, old, schema, at, found),
        }
        junctors::check(self, value, schema, at, found);
    }

    fn format(self, schema: &Schema) -> Option<Format> {
        let name = schema.format.as_deref()?;
        match self.subject {
            Subject::Default if self.release.at_least(34) => Format::in_any_release(name),
            _ if self.release.at_least(36) && !takes_string_format(schema) => None,
            _ => Format::named(name, self.release),
        }
    }

    fn type_fault(self, value: &Value, schema: &Schema, at: &LazyPath) -> Option<Finding> {
        let either = schema.int_or_string && self.subject == Subject::Object;
        let is = |wanted: SchemaType| match either {
            true => matches!(wanted, SchemaType::Integer | SchemaType::String),
            false => schema.is(wanted),
        };
        let is_typed = either || schema.schema_type.is_some();
        let is_numeric = || is(SchemaType::Integer) || is(SchemaType::Number);
        let fits = match value {
            Value::Null => schema.nullable || !is_typed,
            Value::Bool(_) => is(SchemaType::Boolean),
            Value::Number(number) => {
                is(SchemaType::Number) || (is(SchemaType::Integer) && numbers::is_integer(number))
            }
            Value::String(_) => is(SchemaType::String),
            Value::Array(_) => is(SchemaType::Array),
            Value::Object(_) => is(SchemaType::Object),
        };
        if fits {
            return None;
        }
        // A format changes the server's check: it lets any string or list by, and nothing else.
        let has_format = match self.subject {
            Subject::Object => self.format(schema).is_some(),
            Subject::Default => schema.format.as_ref().is_some_and(|name| !name.is_empty()),
        };
        let is_let_by = (value.is_string() || value.is_array()) && !is_numeric();
        let passes = if has_format { is_let_by } else { !is_typed };
        if passes {
            return None;
        }
        let wanted = match &schema.schema_type {
            _ if either => "an integer or a string",
            Some(SchemaType::Object) => "an object",
            Some(SchemaType::Array) => "a list",
            Some(SchemaType::Integer) => "an integer",
            Some(SchemaType::Number) => "a number",
            Some(SchemaType::Boolean) => "a boolean",
            _ => "a string",
        };
        let message = format!("expected {wanted}, found {}", typed(value));
        let mut finding = at.finding(&rules::VALUE_WRONG_TYPE, message);
        finding.help = match value.as_str().map(str::parse::<Value>) {
            Some(Ok(bare)) if self.type_fault(&bare, schema, at).is_none() => {
                Some("remove the quotes".into())
            }
            _ => quoting_help(value).filter(|_| is(SchemaType::String)),
        };
        Some(finding)
    }

    fn check_string(
        self,
        text: &str,
        value: &Value,
        schema: &Schema,
        at: &LazyPath,
        found: &mut Vec<Finding>,
    ) {
        let (least, most) = (schema.min_length, schema.max_length);
        let length = least
            .or(most)
            .and_then(|_| size_fault(text.chars().count(), "character", least, most, at));
        if let Some(finding) = length {
            found.push(finding);
        } else if let Some(pattern) = &schema.pattern {
            match self.patterns.is_match(pattern, text) {
                Ok(true) => {}
                Ok(false) => {
                    let message = format!("{} does not match `{pattern}`", shown(value));
                    found.push(at.finding(&rules::VALUE_PATTERN_MISMATCH, message));
                }
                Err(error) => {
                    let message = format!("not checked against `{pattern}`: {error}");
                    found.push(at.finding(&rules::VALUE_NOT_CHECKED, message));
                }
            }
        }
        if let Some(format) = self.format(schema).filter(|format| !format.accepts(text)) {
            let message = format!("{} is not of the format {}", shown(value), format.name);
            let help = format!("write it like `{}`", format.example);
            found.push(at.finding(&rules::VALUE_WRONG_FORMAT, message).help(help));
        }
    }

    fn check_fields(
        self,
        fields: &Map<String, Value>,
        old: Option<&Value>,
        schema: &Schema,
        at: &LazyPath,
        found: &mut Vec<Finding>,
    ) {
        let (least, most) = (schema.min_properties, schema.max_properties);
        found.extend(size_fault(fields.len(), "field", least, most, at));
        for key in schema.required.iter().filter(|key| !fields.contains_key(*key)) {
            found.push(at.key(key).finding(&rules::FIELD_MISSING, format!("`{key}` is required")));
        }
        let is_closed =
            matches!(schema.additional_properties, Some(AdditionalProperties::Allowed(false)));
        for (key, value) in fields {
            if let Some(child) = field_schema(schema, key) {
                self.check(value, old.and_then(|old| old.get(key)), child, &at.key(key), found);
            } else if is_closed {
                let message = format!("`{key}` is set in an object that may have no fields");
                found.push(at.key(key).finding(&rules::VALUE_TOO_LONG, message));
            }
        }
    }
}

fn takes_string_format(schema: &Schema) -> bool {
    schema.int_or_string || matches!(schema.schema_type, None | Some(SchemaType::String))
}

/// A whole object never counts as unchanged, and neither do its `apiVersion` and `kind`.
fn is_forgivable(at: &LazyPath) -> bool {
    !matches!(
        at,
        LazyPath::Root | LazyPath::Key(LazyPath::Root, "apiVersion" | "kind" | "metadata")
    )
}

fn enum_fault(value: &Value, schema: &Schema, at: &LazyPath) -> Option<Finding> {
    let members = &schema.enum_values;
    if members.is_empty() || members.iter().any(|member| numbers::equals_member(value, member)) {
        return None;
    }
    let mut listed: Vec<_> = members.iter().take(LISTED_MEMBERS).map(shown).collect();
    if members.len() > LISTED_MEMBERS {
        listed.push(format!("and {} more", members.len() - LISTED_MEMBERS));
    }
    let message = format!("{} is not one of {}", shown(value), listed.join(", "));
    let mut finding = at.finding(&rules::VALUE_NOT_IN_ENUM, message);
    finding.help = match value {
        Value::Null => Some("leave the field out; the server refuses null for any enum".into()),
        Value::String(text) => did_you_mean(text, members.iter().filter_map(Value::as_str)),
        _ => None,
    };
    Some(finding)
}

fn size_fault(
    size: usize,
    unit: &str,
    least: Option<i64>,
    most: Option<i64>,
    at: &LazyPath,
) -> Option<Finding> {
    let (rule, words, bound) = match (least, most) {
        (_, Some(most)) if size as i64 > most => (&rules::VALUE_TOO_LONG, "at most", most),
        (Some(least), _) if (size as i64) < least => (&rules::VALUE_TOO_SHORT, "at least", least),
        _ => return None,
    };
    Some(at.finding(
        rule,
        format!("the value has {} and must have {words} {bound}", count(size, unit)),
    ))
}
