//! Under `profile: kube`, the reader starts where `crd()` does: from schemars' inlined schema.

use serde_json::Value;

use super::Reader;
use super::declarations::{Content, Trail};
use super::keywords::{JUNCTORS, non_null_branch};
use super::known_types;
use crate::lower::Improvement::{Descriptions, OptionalEnums, StructuralEnums, StructuralTypes};
use crate::lower::options::Options;
use crate::lower::report::Fault;
use crate::lower::rules::KUBE_CRD_UNUSABLE;
use crate::lower::tree::Keywords;
use crate::raw::{DEFINITION, OPTIONAL, RawSchema, for_each_subschema, is_kubernetes};
use crate::syntax::Type;

/// The root to read, in which each definition still has its name. `given` is schemars' own.
pub fn root(raw: &RawSchema, given: Option<&Value>, options: Options) -> Value {
    let mut root = raw.inlined_with_names();
    if let Some(given) = given {
        let named = std::mem::replace(&mut root, given.clone());
        copy_names(&named, &mut root);
    }
    if let Some(keywords) = root.as_object_mut().filter(|_| options.has(Descriptions)) {
        let name = keywords.get(DEFINITION).and_then(Value::as_str);
        let declared = name.and_then(|name| raw.definitions.get(name)).map_or(&raw.root, |it| it);
        if declared.get("title").is_none() {
            keywords.remove("title");
        }
    }
    restore_kubernetes_types(&mut root, raw, options);
    root
}

fn copy_names(named: &Value, node: &mut Value) {
    for mark in [DEFINITION, OPTIONAL] {
        if let (Some(value), Some(node)) = (named.get(mark), node.as_object_mut()) {
            node.insert(mark.to_owned(), value.clone());
        }
    }
    for_each_subschema(node, &mut |pointer, child| {
        named.pointer(pointer).into_iter().for_each(|named| copy_names(named, child));
    });
}

fn restore_kubernetes_types(node: &mut Value, raw: &RawSchema, options: Options) {
    for_each_subschema(node, &mut |_, child| restore_kubernetes_types(child, raw, options));
    let name = node[DEFINITION].as_str().filter(|name| is_kubernetes(name));
    if let Some((name, definition)) = name.and_then(|name| raw.definitions.get_key_value(name)) {
        known_types::restore_inlined(name, definition, node, options);
    }
}

impl<'a> Reader<'a> {
    /// Takes the `T` out of `anyOf: [T, null]`, if that is left for kube's rewriting to unwrap.
    pub(super) fn take_wrapped(&self, keywords: &mut Keywords) -> Option<Value> {
        let inner = non_null_branch(keywords).filter(|_| !self.options.has(OptionalEnums))?;
        if inner.contains_key("$ref") {
            return None;
        }
        Some(keywords.remove("anyOf")?[0].take())
    }

    /// Opens the definition that the node was, and leads `trail` to its declaration.
    pub(super) fn open_inlined(&mut self, keywords: &mut Keywords, trail: &mut Trail<'a>) {
        let Some(Value::String(name)) = keywords.remove(DEFINITION) else { return };
        if let Some(&id) = self.raw.items.get(&name)
            && matches!(trail.content, Content::Unknown | Content::Type(_))
            && !trail.declarations.iter().any(|it| std::ptr::eq(it.docs, &self.index[id].docs))
        {
            let arguments = vec![Type::Unknown; self.index[id].defaults.len()];
            trail.content = Content::Type(Type::Item(id, arguments));
            trail.unfold(self.index, |_| true);
        }
        self.open.push(name);
    }
}

/// Why `crd()` gives no usable schema for a node with these keywords and this structure.
pub fn unusable(keywords: &Keywords, structure: &Keywords, options: Options) -> Option<Fault> {
    let (enums, types) = (!options.has(StructuralEnums), !options.has(StructuralTypes));
    let has = |keyword: &str| structure.contains_key(keyword);
    let is_number = |keyword: &str| keywords.get(keyword).is_some_and(Value::is_number);
    let message = if enums && keywords.get("type").is_some_and(Value::is_array) {
        "`crd()` panics on a value of several types"
    } else if enums && has("unevaluatedProperties") && JUNCTORS.into_iter().any(has) {
        "`crd()` panics on a flattened enum beside a flattened map or `deny_unknown_fields`"
    } else if enums && has("allOf") {
        "`crd()` leaves types inside `allOf`, which the server refuses"
    } else if types && (is_number("exclusiveMinimum") || is_number("exclusiveMaximum")) {
        "`crd()` panics on an exclusive bound that is a number"
    } else if types && has("$ref") {
        "`crd()` writes `$ref` for a type that contains itself, which the server refuses"
    } else if types && has("patternProperties") {
        "`crd()` writes `patternProperties` for these keys, which the server refuses"
    } else if types && has("prefixItems") {
        "`crd()` writes a list of `items` for a tuple, which the server refuses"
    } else {
        return None;
    };
    Some(Fault::new(&KUBE_CRD_UNUSABLE, message))
}
