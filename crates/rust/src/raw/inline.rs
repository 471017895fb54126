//! The schema that schemars gives with `inline_subschemas`, from the one with references.

use crdsmith_core::limits;
use serde_json::{Map, Value, json};

use super::json::{object, or_null};
use super::{RawSchema, definition_name};

/// Marks a node with the name of the definition that it was.
pub const DEFINITION: &str = "$definition";

/// Marks a node that was an `Option` of a definition, which its schema may not show.
pub const OPTIONAL: &str = "$optional";

impl RawSchema {
    /// The root with its references replaced. Those of a type to itself stay.
    pub fn inlined(&self) -> Value {
        self.inline(false)
    }

    /// The same, with `DEFINITION` and `OPTIONAL` where references were.
    pub fn inlined_with_names(&self) -> Value {
        self.inline(true)
    }

    fn inline(&self, names: bool) -> Value {
        let mut root = self.root.clone();
        Inliner { raw: self, names, open: Vec::new(), nodes: 0 }.node(&mut root);
        if let (Some(reference), Some(root)) = (self.root["$ref"].as_str(), root.as_object_mut()) {
            root.entry("title").or_insert(definition_name(reference).into());
        }
        root
    }
}

struct Inliner<'a> {
    raw: &'a RawSchema,
    names: bool,
    open: Vec<String>,
    nodes: usize,
}

impl Inliner<'_> {
    fn node(&mut self, node: &mut Value) {
        self.nodes += 1;
        let is_option = node["anyOf"].as_array().is_some_and(|branches| {
            matches!(branches.as_slice(), [value, null] if value.get("$ref").is_some() && *null == json!({"type": "null"}))
        });
        for_each_subschema(node, &mut |_, child| self.node(child));
        let Some(beside) = node.as_object_mut() else { return };
        let mut inner = if is_option {
            let mut inner = beside.remove("anyOf").unwrap_or_default()[0].take();
            if inner.is_object() {
                inner = or_null(inner);
            }
            if let Some(inner) = inner.as_object_mut().filter(|_| self.names) {
                inner.insert(OPTIONAL.to_owned(), true.into());
            }
            inner
        } else if let Some(inner) = beside.get("$ref").and_then(|it| self.definition(it)) {
            beside.remove("$ref");
            inner
        } else {
            return;
        };
        for (key, value) in std::mem::take(beside) {
            let own = object(&mut inner).entry(&key).or_insert(Value::Null);
            match (key.as_str(), own, value) {
                ("properties", Value::Object(own), Value::Object(more)) => own.extend(more),
                ("required", Value::Array(own), Value::Array(more)) => drop(own.splice(..0, more)),
                ("x-kubernetes-validations", Value::Array(own), Value::Array(more)) => {
                    own.extend(more);
                }
                (_, own, value) => *own = value,
            }
        }
        *node = inner;
    }

    fn definition(&mut self, reference: &Value) -> Option<Value> {
        let name = definition_name(reference.as_str()?);
        let is_too_large = self.nodes > limits::SCHEMA_NODES || self.open.len() > limits::NESTING;
        if is_too_large || self.open.contains(&name) {
            return None;
        }
        let mut definition = Value::clone(self.raw.definitions.get(&name)?);
        self.open.push(name);
        self.node(&mut definition);
        let name = self.open.pop();
        if let Some(definition) = definition.as_object_mut().filter(|_| self.names) {
            definition.entry(DEFINITION).or_insert(name.into());
        }
        Some(definition)
    }
}

/// Visits the schemas directly inside `schema`, each with its JSON pointer from there.
pub fn for_each_subschema(schema: &mut Value, visit: &mut impl FnMut(&str, &mut Value)) {
    for (keyword, value) in schema.as_object_mut().into_iter().flat_map(Map::iter_mut) {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(children)) => {
                for (key, child) in children {
                    let key = key.replace('~', "~0").replace('/', "~1");
                    visit(&format!("/{keyword}/{key}"), child);
                }
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(children)) => {
                for (at, child) in children.iter_mut().enumerate() {
                    visit(&format!("/{keyword}/{at}"), child);
                }
            }
            ("items" | "additionalProperties" | "unevaluatedProperties" | "not", child) => {
                visit(&format!("/{keyword}"), child);
            }
            _ => {}
        }
    }
}
