//! Reads structs and maps.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Reader;
use super::declarations::{Content, Enum, Trail};
use super::ineffective;
use super::keywords::JUNCTORS;
use super::members::{Members, aliases};
use crate::lower::Improvement;
use crate::lower::marker::strings;
use crate::lower::tree::{
    Field, FieldSource, Keywords, Layer, Node, Object, Rest, Role, Shape, Site,
};
use crate::raw::is_kubernetes;
use crate::syntax::Body;

impl<'a> Reader<'a> {
    pub(super) fn object(
        &mut self,
        structure: Keywords,
        trail: &Trail<'a>,
        members: &Members<'a>,
        site: &Site,
    ) -> Object {
        let mut structure = Value::Object(structure);
        if self.options.has(Improvement::WrittenFields) {
            add_struct_tag(&trail.content, &mut structure);
        }
        let required: BTreeSet<_> = strings(&structure["required"]).collect();
        let mut fields = Vec::new();
        for (key, raw) in structure["properties"].as_object().into_iter().flatten() {
            let declared = members.fields.iter().find(|(field, ..)| field.key == *key);
            let (trail, source) = match (declared, &trail.content) {
                (Some((_, trail, source)), _) => (trail.clone(), source.clone()),
                (None, Content::Wrapper(wrapped, data)) if wrapped == key => {
                    ((**data).clone(), FieldSource { keeps_null: true, ..FieldSource::default() })
                }
                // A map whose keys are an enum has a property for each.
                (None, Content::Type(_)) => {
                    let aliases = self.key_aliases(trail.argument(0), key);
                    (trail.argument(1), FieldSource { aliases, ..FieldSource::default() })
                }
                (None, _) => Default::default(),
            };
            let site = Site { name: format!("{}.{key}", site.name), ..site.clone() };
            fields.push(Field {
                key: key.clone(),
                node: self.node(raw, trail, &site, Role::Unknown),
                needed: required.contains(key.as_str()),
                omitted: false,
                source,
            });
        }
        let mut object = Object { fields: fields.into(), ..Object::default() };
        let undeclared = required.iter().filter(|key| structure["properties"].get(key).is_none());
        object.also_required = undeclared.map(ToString::to_string).collect();
        let others =
            structure.get("additionalProperties").or(structure.get("unevaluatedProperties"));
        let is_kubernetes = self.open.last().is_some_and(|name| is_kubernetes(name));
        object.closed = others == Some(&Value::Bool(false))
            || (self.options.exact
                && is_kubernetes
                && others.is_none()
                && !object.fields.is_empty());
        object.rest = self.rest(&structure, others, trail, members, site);
        self.parts(&structure, &mut members.enums.clone(), site, &mut object.parts);
        object
    }

    fn key_aliases(&self, mut keys: Trail<'a>, key: &str) -> Vec<String> {
        keys.unfold(self.index, |_| true);
        let found =
            Members::of(&keys, self.index).enums.into_iter().find_map(|(owner, variants)| {
                let (_, read) = owner.read_variant(variants.iter().find(|it| it.key == key)?)?;
                Some(aliases(&read.attributes, key))
            });
        found.unwrap_or_default()
    }

    fn rest(
        &mut self,
        structure: &Value,
        others: Option<&Value>,
        trail: &Trail<'a>,
        members: &Members<'a>,
        site: &Site,
    ) -> Option<Rest> {
        let patterns = structure["patternProperties"].as_object();
        let (raw, key_pattern) = match others.filter(|others| **others != Value::Bool(false)) {
            Some(raw) => (raw, None),
            None => {
                let keys: Vec<&str> = patterns?.keys().map(String::as_str).collect();
                (patterns?.values().next()?, Some(keys.join("|")))
            }
        };
        let flattened = matches!(trail.content, Content::Fields(..));
        let trail = match flattened {
            true => members.rest.clone().unwrap_or_default(),
            false => trail.argument(1),
        };
        let values = Box::new(self.node(raw, trail, site, Role::Type));
        Some(Rest { values, key_pattern, flattened })
    }

    /// schemars puts one flattened enum beside the properties, and several into `allOf`.
    fn parts(&mut self, raw: &Value, enums: &mut [Enum<'a>], site: &Site, parts: &mut Vec<Node>) {
        for junctor in JUNCTORS {
            let Some(branches) = raw[junctor].as_array() else { continue };
            if junctor != "allOf" {
                let mut part = self.union(branches.clone(), junctor == "oneOf", enums, true, site);
                part.layers.push(Layer::new(Role::Type, site.clone()));
                parts.push(part);
                continue;
            }
            for branch in branches {
                if branch.get("type").or(branch.get("$ref")).is_some() {
                    parts.push(self.node(branch, Trail::default(), site, Role::Type));
                } else {
                    self.parts(branch, enums, site, parts);
                }
            }
        }
    }

    /// An internally tagged variant has its tag beside the reference to its struct. `extend` on
    /// a field can put any keyword there.
    pub(super) fn beside_reference(
        &mut self,
        mut named: Node,
        mut structure: Keywords,
        site: &Site,
    ) -> Node {
        if !structure.contains_key("properties") {
            if let Shape::Object(object) = &mut named.shape
                && let Some(required) = structure.remove("required")
            {
                object.also_required.extend(strings(&required).map(ToString::to_string));
            }
            let lost = structure.keys().map(|keyword| ineffective::extension(keyword, site));
            named.disagreements.extend(lost);
            return named;
        }
        if let Shape::Object(object) = &named.shape {
            // A key that both declare takes the values of either. For a tag, that is meant.
            let is_restated = |field: &&Field| {
                structure["properties"].get(&field.key).is_some_and(|it| it.get("const").is_none())
            };
            let lost =
                object.fields.iter().filter(is_restated).map(|field| {
                    ineffective::extension(&format!("properties.{}", field.key), site)
                });
            named.disagreements.extend(lost);
        }
        let mut object = self.object(structure, &Trail::default(), &Members::default(), site);
        object.parts.push(named);
        Node::of(Shape::Object(object))
    }
}

/// serde writes a struct's name under its `#[serde(tag)]`, and schemars does not say so.
fn add_struct_tag(content: &Content, structure: &mut Value) {
    let Content::Fields(owner, _) = content else { return };
    let (Body::Struct(_), Some(tag)) = (&owner.item.body, owner.item.attributes.serde.value("tag"))
    else {
        return;
    };
    if let Some(properties) = structure
        .as_object_mut()
        .and_then(|keywords| keywords.entry("properties").or_insert(json!({})).as_object_mut())
    {
        properties.entry(tag).or_insert(json!({"type": "string"}));
    }
}
