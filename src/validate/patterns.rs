//! A schema's patterns, each compiled once and only if a value meets it.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::go::re2::{self, Regex};
use crate::model::Schema;

#[derive(Default)]
pub struct Patterns(HashMap<String, OnceLock<Result<Regex, re2::Error>>>);

impl Patterns {
    pub fn of(root: &Schema) -> Self {
        let mut patterns = Self::default();
        patterns.collect(root);
        patterns
    }

    fn collect(&mut self, schema: &Schema) {
        if let Some(pattern) = &schema.pattern {
            self.0.entry(pattern.clone()).or_default();
        }
        let branches = schema.all_of.iter().chain(&schema.any_of).chain(&schema.one_of);
        let single = [schema.item_schema(), schema.value_schema(), schema.not.as_deref()];
        for child in schema.properties.values().chain(branches).chain(single.into_iter().flatten())
        {
            self.collect(child);
        }
    }

    pub fn is_match(&self, pattern: &str, text: &str) -> Result<bool, re2::Error> {
        let unlisted = OnceLock::new();
        let regex = self.0.get(pattern).unwrap_or(&unlisted).get_or_init(|| re2::compile(pattern));
        regex.as_ref().map(|regex| regex.is_match(text)).map_err(Clone::clone)
    }
}
