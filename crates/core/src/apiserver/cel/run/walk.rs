//! The walk over an object, which pairs each value with its old self.

use std::cell::LazyCell;
use std::mem;

use serde_json::Value;

use super::Node;
use super::judge::Judge;
use crate::apiserver::ratchet::{OldItems, is_unchanged};
use crate::finding::{Finding, has_errors};
use crate::model::Schema;
use crate::path::{FieldPath, Segment};

/// What stood in a value's place before an update.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    pub old: &'a Value,
    pub schema: &'a Schema,
}

impl<'a> Past<'a> {
    fn key(self, key: &str) -> Option<Self> {
        let schema = self.schema.properties.get(key).or(self.schema.value_schema())?;
        Some(Self { old: self.old.get(key)?, schema })
    }
}

/// Tells whether an update left alone the nearest value that has an old self.
pub type Unchanged<'a> = &'a dyn Fn() -> bool;

impl<'a> Judge<'a> {
    pub fn run(
        &mut self,
        node: &'a Node,
        value: &'a Value,
        past: Option<Past<'a>>,
    ) -> Vec<Finding> {
        // A whole object always changes, if only in its metadata.
        self.visit(node, value, past, &|| false, true);
        mem::take(&mut self.findings)
    }

    /// Judges a default against itself, then as a new value. Only the costlier run counts.
    pub fn run_default(&mut self, node: &'a Node, schema: &'a Schema) -> Vec<Finding> {
        let Some(default) = &schema.default else { return Vec::new() };
        let before = self.spent;
        let mut findings = self.run(node, default, Some(Past { old: default, schema }));
        if !has_errors(&findings) {
            let first = mem::replace(&mut self.spent, before);
            let again = self.run(node, default, None).into_iter();
            findings.extend(again.filter(|finding| finding.is_error() || self.has_stopped));
            self.spent = self.spent.max(first);
        }
        findings
    }

    fn visit(
        &mut self,
        node: &'a Node,
        value: &'a Value,
        past: Option<Past<'a>>,
        unchanged: Unchanged,
        is_root: bool,
    ) {
        self.run_rules(node, value, past.map(|past| past.old), unchanged);
        for (segment, child) in &node.children {
            match (segment, value) {
                (Segment::Key(key), Value::Object(fields)) => {
                    let Some(field) = fields.get(key) else { continue };
                    let past = past.and_then(|past| past.key(key));
                    let forgives = !(is_root && matches!(key.as_str(), "apiVersion" | "kind"));
                    self.descend(child, field, past, forgives.then_some(unchanged), || {
                        segment.clone()
                    });
                }
                (Segment::Values, Value::Object(entries)) => {
                    for (key, entry) in entries {
                        let past = past.and_then(|past| past.key(key));
                        self.descend(child, entry, past, Some(unchanged), || Segment::key(key));
                    }
                }
                (Segment::Items, Value::Array(items)) => {
                    let olds =
                        past.map(|past| (OldItems::new(past.schema, Some(past.old)), past.schema));
                    for (index, item) in items.iter().enumerate() {
                        let past = olds.as_ref().and_then(|(olds, list)| {
                            Some(Past { old: olds.old_self(item)?, schema: list.item_schema()? })
                        });
                        self.descend(child, item, past, Some(unchanged), || Segment::Index(index));
                    }
                }
                _ => {}
            }
        }
    }

    /// Paths are built on the way back, so that a valid object needs none. `above` is absent where
    /// nothing is ever forgiven.
    fn descend(
        &mut self,
        node: &'a Node,
        value: &'a Value,
        past: Option<Past<'a>>,
        above: Option<Unchanged>,
        segment: impl Fn() -> Segment,
    ) {
        if value.is_null() || self.has_stopped {
            return;
        }
        let unchanged = LazyCell::new(|| {
            above.is_some_and(|above| {
                past.map_or_else(above, |past| is_unchanged(value, past.old, past.schema))
            })
        });
        let earlier = self.findings.len();
        self.visit(node, value, past.filter(|past| !past.old.is_null()), &|| *unchanged, false);
        for finding in &mut self.findings[earlier..] {
            let inner = finding.path.take().unwrap_or_default();
            finding.path = Some(FieldPath::from_iter([segment()]).join(inner.segments()));
        }
    }
}
