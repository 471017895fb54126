//! The fields of an entry of `x-kubernetes-validations` that are not expressions.

use crate::apiserver::cel::field_path;
use crate::model::{CelRule, Schema};

const REASONS: [&str; 4] =
    ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];

pub fn faults(rule: &CelRule, schema: &Schema) -> Vec<String> {
    let is_blank = |text: &Option<String>| {
        text.as_ref().is_some_and(|text| !text.is_empty() && text.trim().is_empty())
    };
    let has_lines = |text: &str| text.trim().contains(['\n', '\r']);
    let message = rule.message.as_deref().unwrap_or_default();
    let mut faults = Vec::new();
    if is_blank(&rule.message) {
        faults.push("`message` is blank; write one or remove it".to_owned());
    } else if has_lines(message) {
        faults.push("`message` has a line break; in YAML, fold it with `>-`".to_owned());
    } else if message.is_empty() && has_lines(&rule.rule) {
        faults.push("the rule has several lines, so it needs a `message`".to_owned());
    }
    if is_blank(&rule.message_expression) {
        faults.push("`messageExpression` is blank; write one or remove it".to_owned());
    }
    if let Some(reason) = rule.reason.as_deref().filter(|reason| !REASONS.contains(reason)) {
        faults.push(format!("`reason` is `{reason}`; use one of {}", REASONS.join(", ")));
    }
    if let Some(path) = &rule.field_path {
        if path.contains(['\n', '\r']) {
            faults.push("`fieldPath` has a line break".to_owned());
        } else if let Err(why) = field_path::resolve(path, schema) {
            faults.push(format!("`fieldPath` {why}"));
        }
    }
    faults
}
