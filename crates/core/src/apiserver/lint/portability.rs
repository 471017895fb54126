//! Text that Go's YAML leaves bare, and that a reader of YAML 1.1 takes for a type of its own.

use serde_json::Value;

use super::per_schema;
use super::rules::YAML_NOT_PORTABLE;
use crate::finding::Finding;
use crate::model::Crd;
use crate::yaml::{Node, NodeKind, ScalarStyle};

const SIGNS: [&str; 2] = ["=", "<<"];

/// A value of a document that PyYAML loads only in quotes.
pub struct Sign<'a> {
    pub text: &'a str,
    pub line: usize,
    pub is_bare: bool,
}

impl Sign<'_> {
    pub fn finding(&self) -> Finding {
        unloadable(self.text).line(self.line)
    }
}

fn unloadable(text: &str) -> Finding {
    Finding::new(&YAML_NOT_PORTABLE, format!("PyYAML, and so Ansible, cannot load a bare `{text}`"))
}

pub fn signs<'a>(value: &'a Value, layout: &Node) -> Vec<Sign<'a>> {
    match (&layout.kind, value) {
        (NodeKind::Scalar(style), Value::String(text)) if SIGNS.contains(&text.as_str()) => {
            vec![Sign { text, line: layout.line, is_bare: *style == ScalarStyle::Plain }]
        }
        (NodeKind::Sequence { items, .. }, Value::Array(values)) => {
            values.iter().zip(items).flat_map(|(value, item)| signs(value, item)).collect()
        }
        (NodeKind::Mapping { entries, .. }, _) => {
            entries.iter().flat_map(|entry| signs(&value[&entry.name], &entry.value)).collect()
        }
        _ => Vec::new(),
    }
}

/// The fields for which the emitter will write such a value.
pub fn unportable_when_emitted(crd: &Crd) -> Vec<Finding> {
    per_schema(crd, |_, root| {
        let mut found = Vec::new();
        root.walk(&mut |path, node| {
            let sign = [node].into_iter().chain(node.branches()).find_map(|it| {
                let mut values = it.enum_values.iter().chain(&it.default).chain(&it.example);
                let mut texts = [&it.pattern, &it.description, &it.title].into_iter().flatten();
                values.find_map(sign_in).or_else(|| texts.find_map(|text| as_sign(text)))
            });
            found.extend(sign.map(|sign| {
                let help = "for those tools, write the CRD to an output whose name ends in `.json`";
                unloadable(sign).crd(crd.name()).path(path.clone()).help(help)
            }));
        });
        found
    })
}

fn as_sign(text: &str) -> Option<&'static str> {
    SIGNS.into_iter().find(|sign| *sign == text)
}

fn sign_in(value: &Value) -> Option<&'static str> {
    match value {
        Value::String(text) => as_sign(text),
        Value::Array(items) => items.iter().find_map(sign_in),
        Value::Object(entries) => entries.values().find_map(sign_in),
        _ => None,
    }
}
