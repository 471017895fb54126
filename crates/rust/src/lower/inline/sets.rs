//! Sorts the sets in defaults and examples, since a `HashSet` has another order on every run.

use serde_json::Value;

use super::declarations::{Content, Member, Trail};
use super::keywords::JUNCTORS;
use super::members::Members;
use crate::lower::marker::strings;
use crate::lower::tree::Keywords;
use crate::raw::{Definitions, definition_name};
use crate::syntax::{Index, Type};

/// Follows a value, its schema and its Rust types side by side. Where the variant of an enum is
/// open, a value has several trails; where its type is out of sight, it has none.
pub struct Sorter<'a> {
    pub definitions: &'a Definitions,
    pub index: &'a Index,
    /// A `BTreeSet` stays in the order of its `Ord`, as in `crd()`.
    pub keeps_sorted_sets: bool,
}

impl<'a> Sorter<'a> {
    /// `keywords` are a copy of those of `schema`.
    pub fn sort_samples(&self, keywords: &mut Keywords, schema: &Value, trail: &Trail<'a>) {
        if let Some(default) = keywords.get_mut("default") {
            self.sort(default, schema, vec![trail.clone()]);
        }
        if let Some(Value::Array(examples)) = keywords.get_mut("examples") {
            examples.iter_mut().for_each(|it| self.sort(it, schema, vec![trail.clone()]));
        }
    }

    fn sort(&self, value: &mut Value, schema: &Value, trails: Vec<Trail<'a>>) {
        if !value.is_array() && !value.is_object() {
            return;
        }
        let trails: Vec<_> = trails.into_iter().flat_map(|it| self.with_variants(it)).collect();
        for schema in describing(value, schema, self.definitions) {
            match value {
                Value::Array(items) => {
                    for (at, item) in items.iter_mut().enumerate() {
                        let member = schema["prefixItems"].get(at);
                        let inner = trails.iter().map(|it| it.argument(member.map_or(0, |_| at)));
                        self.sort(item, member.unwrap_or(&schema["items"]), inner.collect());
                    }
                    if schema["uniqueItems"] == true && !self.is_ordered(&trails) {
                        items.sort_by_cached_key(|item| {
                            (item.as_i64(), item.as_str().map(str::to_owned), item.to_string())
                        });
                    }
                }
                Value::Object(entries) => {
                    for (key, entry) in entries {
                        let Some(child) = child(schema, key) else { continue };
                        let inner = trails.iter().flat_map(|it| self.under_key(it, key));
                        self.sort(entry, child, inner.collect());
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether the value is certain to be a collection that has an order of its own.
    fn is_ordered(&self, trails: &[Trail]) -> bool {
        let mut collections = trails.iter().filter_map(collection_name).peekable();
        let has_order = |name| {
            ["Vec", "VecDeque", "IndexSet"].contains(&name)
                || (self.keeps_sorted_sets && name == "BTreeSet")
        };
        collections.peek().is_some() && collections.all(has_order)
    }

    /// The trail, unfolded, and that of each variant of its enums.
    fn with_variants(&self, mut trail: Trail<'a>) -> Vec<Trail<'a>> {
        trail.unfold(self.index, |_| true);
        let mut all = Vec::new();
        for (owner, variants) in Members::of(&trail, self.index).enums {
            all.extend(variants.iter().map(|it| owner.variant(it)));
        }
        all.iter_mut().for_each(|it| it.unfold(self.index, |_| true));
        all.push(trail);
        all
    }

    fn under_key(&self, trail: &Trail<'a>, key: &str) -> Vec<Trail<'a>> {
        let Members { fields, enums, rest, .. } = Members::of(trail, self.index);
        let fields = fields.into_iter().filter(|(field, ..)| field.key == key);
        let mut found: Vec<_> = fields.map(|(_, trail, _)| trail).collect();
        for (owner, variants) in enums {
            let is_content = owner.item.attributes.value("content") == Some(key);
            let variants = variants.iter().filter(|it| is_content || it.key == key);
            found.extend(variants.map(|it| owner.variant(it)));
        }
        let is_map = matches!(trail.content, Content::Type(_));
        let values = rest.or(is_map.then(|| trail.argument(1)));
        if found.is_empty() { Vec::from_iter(values) } else { found }
    }
}

/// A value comes from the type that is written, also where another gives the schema.
fn collection_name<'a>(trail: &'a Trail) -> Option<&'a str> {
    let replaced = trail.declarations.iter().find_map(|it| match it.member? {
        (_, Member::Field(field))
            if ["with", "schema_with"].iter().any(|it| field.attributes.has(it)) =>
        {
            Some(&field.type_text)
        }
        _ => None,
    });
    match (replaced, &trail.content) {
        (Some(text), _) => {
            let mut names = text.split('<').filter_map(|it| it.rsplit(':').next()).map(str::trim);
            names.find(|it| !["Option", "Box", "Arc"].contains(it))
        }
        (None, Content::Type(Type::Foreign(name, _))) => Some(name),
        _ => None,
    }
}

fn child<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    (object["properties"].get(key))
        .or_else(|| object["patternProperties"].as_object()?.values().next())
        .or(object.get("additionalProperties"))
        .or(object.get("unevaluatedProperties"))
}

/// `schema` and what it refers to or branches into, without the variants that `value` is not.
fn describing<'a>(
    value: &Value,
    schema: &'a Value,
    definitions: &'a Definitions,
) -> Vec<&'a Value> {
    let (mut found, mut pending) = (Vec::<&Value>::new(), vec![schema]);
    while let Some(schema) = pending.pop() {
        let is_new = !found.iter().any(|seen| std::ptr::eq(*seen, schema));
        if is_new && !is_other_variant(value, schema) {
            found.push(schema);
            let name = schema["$ref"].as_str().map(definition_name);
            pending.extend(name.and_then(|name| definitions.get(&name)).map(|it| &**it));
            pending.extend(JUNCTORS.iter().filter_map(|it| schema[it].as_array()).flatten());
        }
    }
    found
}

fn is_other_variant(value: &Value, schema: &Value) -> bool {
    strings(&schema["required"]).any(|key| match value.get(key) {
        Some(field) => schema["properties"][key].get("const").is_some_and(|tag| tag != field),
        None => true,
    })
}
