//! The names and constants that rules mention: the likeliest ingredients of an object that meets
//! them, or fails them.

use std::collections::HashSet;
use std::sync::LazyLock;

use crdsmith_core::model::Schema;
use regex::Regex;
use serde_json::Value;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"'[^']*'|"[^"]*"|[A-Za-z_][A-Za-z0-9_]*|[0-9]+(\.[0-9]+)?"#).expect("it is valid")
});

#[derive(Clone, Debug, Default)]
pub struct Hints {
    names: HashSet<String>,
    pub strings: Vec<String>,
    pub numbers: Vec<f64>,
}

impl Hints {
    pub fn names(&self, key: &str) -> bool {
        self.names.contains(key)
    }

    pub fn add_rule(&mut self, rule: &str) {
        for token in TOKEN.find_iter(rule).map(|found| found.as_str()) {
            if token.starts_with(['\'', '"']) {
                self.strings.push(token[1..token.len() - 1].to_owned());
            } else if token.starts_with(|c: char| c.is_ascii_digit()) {
                self.numbers.extend(token.parse::<f64>());
            } else {
                let escapes = [("__dash__", "-"), ("__dot__", "."), ("__slash__", "/")];
                let name = escapes
                    .iter()
                    .fold(token.to_owned(), |name, (from, to)| name.replace(from, to));
                self.names.insert(name.trim_matches('_').to_owned());
            }
        }
    }

    /// What a node's junctors ask for or forbid.
    pub fn add_branches(&mut self, schema: &Schema) {
        let branches = schema.all_of.iter().chain(&schema.any_of).chain(&schema.one_of);
        for branch in branches.chain(schema.not.as_deref()) {
            branch.walk(&mut |_, node| {
                self.names.extend(node.required.iter().chain(node.properties.keys()).cloned());
                self.strings
                    .extend(node.enum_values.iter().filter_map(Value::as_str).map(String::from));
                self.numbers.extend(node.enum_values.iter().filter_map(Value::as_f64));
                let limits = [&node.minimum, &node.maximum].into_iter().flatten();
                self.numbers.extend(limits.filter_map(|limit| limit.as_f64()));
                let sizes = [node.max_length, node.max_items, node.max_properties];
                self.numbers.extend(sizes.into_iter().flatten().map(|size| size as f64));
                self.add_branches(node);
            });
        }
    }
}
