//! A schema's patterns, each compiled once and only if a value meets it.

use std::collections::HashMap;

use crate::apiserver::go::re2::{self, Kept};
use crate::model::Schema;

#[derive(Default)]
pub struct Patterns(HashMap<String, Kept>);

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
        for child in schema.child_schemas().chain(schema.branches()).chain(schema.not.as_deref()) {
            self.collect(child);
        }
    }

    pub fn is_match(&self, pattern: &str, text: &str) -> Result<bool, re2::Error> {
        let unlisted = Kept::default();
        Ok(self.0.get(pattern).unwrap_or(&unlisted).get(pattern)?.is_match(text))
    }
}
