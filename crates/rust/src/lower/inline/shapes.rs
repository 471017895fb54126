//! Tells from a node's keywords whether it is a list, an object, a union or a leaf.

use serde_json::{Value, json};

use super::Reader;
use super::declarations::Trail;
use super::members::Members;
use crate::lower::tree::{Keywords, Node, Role, Shape, Site};

impl<'a> Reader<'a> {
    pub(super) fn shape(
        &mut self,
        mut structure: Keywords,
        keywords: &mut Keywords,
        trail: &Trail<'a>,
        members: &Members<'a>,
        site: &Site,
    ) -> Node {
        let ty = keywords.get("type").cloned().unwrap_or_default();
        let has = |key| structure.contains_key(key);
        let is_kube_map = self.options.kube.is_some() && has("additionalProperties");
        let mut union = |branches, exclusive| {
            self.union(branches, exclusive, &mut members.enums.clone(), false, site)
        };
        if let Value::Array(types) = ty {
            keywords.remove("type");
            let of_type = |ty| {
                let mut branch = structure.clone();
                branch.insert("type".to_owned(), ty);
                Value::Object(branch)
            };
            return union(types.into_iter().map(of_type).collect(), false);
        }
        if ty == "null" {
            keywords.remove("type");
            return Node { reads_null: true, ..Node::of(Shape::Null) };
        }
        if keywords.get("not") == Some(&json!({})) {
            return Node::of(Shape::Never);
        }
        if ty == "array" || (ty.is_null() && has("items") && !has("properties")) {
            return Node::of(self.list(&structure, trail, site));
        }
        if ty == "object" || (ty.is_null() && (has("properties") || is_kube_map)) {
            return Node::of(Shape::Object(self.object(structure, trail, members, site)));
        }
        let is_declared_enum = ty == "string" && !members.enums.is_empty();
        if let Some(values) = is_declared_enum.then(|| keywords.remove("enum")).flatten() {
            let group = json!({"type": "string", "enum": values});
            return union(vec![group], true);
        }
        for (junctor, exclusive) in [("oneOf", true), ("anyOf", false)] {
            if let Some(Value::Array(branches)) = structure.remove(junctor) {
                return union(branches, exclusive);
            }
        }
        match structure.get("allOf").and_then(Value::as_array).map(Vec::as_slice) {
            Some([only]) => self.node(only, Trail::default(), site, Role::Type),
            Some(_) => Node::of(Shape::Object(self.object(structure, trail, members, site))),
            None => {
                keywords.append(&mut structure);
                Node::default()
            }
        }
    }

    fn list(&mut self, structure: &Keywords, trail: &Trail<'a>, site: &Site) -> Shape {
        let items = structure.get("items").unwrap_or(&Value::Bool(true));
        let mut member = |(at, raw)| self.node(raw, trail.argument(at), site, Role::Type);
        match structure.get("prefixItems").unwrap_or(items) {
            Value::Array(members) => Shape::Tuple(members.iter().enumerate().map(member).collect()),
            _ => Shape::List(Box::new(member((0, items)))),
        }
    }
}
