//! Inlines schemars' references, and ties each node to its declarations.

mod declarations;
mod known_types;
mod layers;
mod objects;
mod reconcile;
mod variants;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use self::declarations::{Content, Members, Trail, is_wrapper};
use self::layers::{Said, layer, layers};
use super::Options;
use super::marker::Effect;
use super::report::{Fault, Report};
use super::rules::TYPE_TOO_LARGE;
use super::tree::{Node, Role, Shape, Site};
use crate::limits;
use crate::probe::{RawSchema, RawType};
use crate::source::{Index, Type};

type Keywords = Map<String, Value>;

/// Each level of a schema is two levels of YAML, below those of the envelope.
const DEEPEST: usize = limits::NESTING / 2 - 8;

/// What the type reads and writes, as one tree.
pub fn tree(raw: &RawType, index: &Index, options: Options, report: &mut Report) -> Option<Node> {
    let mut read = |schema: &RawSchema| {
        let mut reader = Reader {
            raw: schema,
            index,
            options,
            definitions: known_types::restored(&schema.definitions, options),
            open: Vec::new(),
            nodes: 0,
            depth: 0,
            overflow: None,
        };
        let ty = raw.item.map(|id| Type::Item(id, Vec::new()));
        let trail = Trail::of_type(ty.as_ref());
        let mut named = trail.clone();
        named.enter(index);
        let site = named.declarations.pop().map(|declaration| declaration.site);
        let site = site.unwrap_or_else(|| Site { name: raw.path.clone(), location: None });
        let node = reader.node(&schema.root, trail, &site, Role::Type);
        let Some((site, message)) = reader.overflow else { return Some(node) };
        let help = "mark a field on the way `+kubebuilder:validation:Schemaless` and \
                    `+kubebuilder:pruning:PreserveUnknownFields`";
        report.add(&site, Fault::new(&TYPE_TOO_LARGE, message).help(help));
        None
    };
    let mut node = read(&raw.deserialize)?;
    reconcile::with_written(&mut node, read(&raw.serialize)?);
    Some(node)
}

struct Reader<'a> {
    raw: &'a RawSchema,
    index: &'a Index,
    options: Options,
    /// The definitions of Kubernetes' types, which replace those of `raw`.
    definitions: BTreeMap<String, Value>,
    /// The definitions that are being inlined.
    open: Vec<String>,
    nodes: usize,
    depth: usize,
    overflow: Option<(Site, String)>,
}

impl<'a> Reader<'a> {
    /// Reads one schema. `site` and `role` stand in where `trail` has no declaration.
    fn node(&mut self, raw: &Value, trail: Trail<'a>, site: &Site, role: Role) -> Node {
        self.nodes += 1;
        if self.overflow.is_none()
            && (self.nodes > limits::SCHEMA_NODES || self.depth > 2 * DEEPEST)
        {
            let message = match self.nodes > limits::SCHEMA_NODES {
                true => format!("the schema passes {} nodes here", limits::SCHEMA_NODES),
                false => "the schema nests too deeply here".to_owned(),
            };
            self.overflow = Some((site.clone(), message));
        }
        if self.overflow.is_some() {
            return Node::default();
        }
        let keywords = match raw {
            Value::Object(keywords) => keywords.clone(),
            Value::Bool(false) => Keywords::from_iter([("not".to_owned(), json!({}))]),
            _ => Keywords::new(),
        };
        self.depth += 1;
        let node = self.declared_node(keywords, trail, site, role);
        self.depth -= 1;
        node
    }

    fn declared_node(
        &mut self,
        mut keywords: Keywords,
        mut trail: Trail<'a>,
        site: &Site,
        role: Role,
    ) -> Node {
        let reference = non_null_branch(&keywords).unwrap_or(&keywords).get("$ref");
        let target = reference.and_then(Value::as_str).map(definition_name);
        trail.unfold(self.index, |id| {
            let Some(name) = &target else { return true };
            let item = &self.index[id];
            let is_target =
                (self.raw.items.get(name)).map_or(name.starts_with(&item.name), |it| *it == id);
            is_wrapper(item) && !is_target
        });
        let is_enum = matches!(trail.content, Content::Variants(..)) && trail.options == 0;
        let mut reads_null = !is_enum && unwrap_option(&mut keywords);
        reads_null |= take_null(&mut keywords);
        let site = trail.declarations.last().map_or(site, |it| &it.site).clone();
        let members = Members::of(&trail.content, self.index);
        known_types::restore_flattened(&members.foreign, &mut keywords);
        known_types::restore_bytes(&trail, &mut keywords);

        let mut structure = take_structure(&mut keywords);
        let is_any = structure.is_empty() && !keywords.keys().any(|key| constrains(key));
        let said = Said {
            keywords,
            site: &site,
            role: if target.is_some() && role == Role::Unknown { Role::Field } else { role },
            verbatim: self.open.last().is_some_and(|name| known_types::is_kubernetes(name)),
            may_be_borrowed: members.lends_description,
        };
        let mut own = layers(&trail.declarations, said);
        if let Some(at) = own.iter().rposition(|layer| layer.doc.has(Effect::Schemaless)) {
            let default = own[0].keywords.remove_entry("default");
            let mut layers = own.split_off(at);
            layers[0].keywords = default.into_iter().collect();
            return Node { layers, reads_null, ..Node::default() };
        }

        let mut node = match structure.remove("$ref").as_ref().and_then(Value::as_str) {
            Some(reference) => {
                let named = self.definition(&definition_name(reference), &trail, &site);
                self.beside_reference(named, structure, &site)
            }
            None if is_any => Node { reads_null: true, ..Node::of(Shape::Any) },
            None => self.shape(structure, &mut own[0].keywords, &trail, &members, &site),
        };
        node.reads_null |= reads_null;
        let declared = own.split_off(1);
        node.layers.extend(own.into_iter().chain(members.silent.iter().map(layer)).chain(declared));
        node
    }

    fn definition(&mut self, name: &str, used: &Trail<'a>, site: &Site) -> Node {
        let Some(raw) = self.definitions.get(name).or(self.raw.definitions.get(name)).cloned()
        else {
            return Node::of(Shape::Never);
        };
        if self.open.iter().any(|open| open == name) {
            let mut node = Node::of(Shape::Repeat(name.to_owned()));
            let mut repeated = super::tree::Layer::new(Role::Type, site.clone());
            let is_object = raw["type"] == "object" && !self.options.exact;
            repeated.keywords.extend(is_object.then(|| ("type".to_owned(), json!("object"))));
            node.layers.push(repeated);
            return node;
        }
        let ty = match (&used.content, self.raw.items.get(name)) {
            (Content::Type(ty @ Type::Item(id, _)), known) if known.is_none_or(|it| it == id) => {
                Some(ty.clone())
            }
            (_, known) => known.map(|id| Type::Item(*id, Vec::new())),
        };
        let mut trail = Trail::of_type(ty.as_ref());
        trail.enter(self.index);
        let is_kubernetes = known_types::is_kubernetes(name);
        let short = if is_kubernetes { name.rsplit('.').next().unwrap_or(name) } else { name };
        let site = Site { name: short.to_owned(), location: site.location.clone() };
        self.open.push(name.to_owned());
        let mut node = self.node(&raw, trail, &site, Role::Type);
        self.open.pop();
        if is_kubernetes {
            node.kubernetes_type = Some(name.to_owned());
        }
        node
    }

    fn shape(
        &mut self,
        mut structure: Keywords,
        keywords: &mut Keywords,
        trail: &Trail<'a>,
        members: &Members<'a>,
        site: &Site,
    ) -> Node {
        let ty = keywords.get("type").cloned().unwrap_or_default();
        let has = |key| structure.contains_key(key);
        if let Value::Array(types) = ty {
            keywords.remove("type");
            let of_type = |ty| {
                let mut branch = structure.clone();
                branch.insert("type".to_owned(), ty);
                Value::Object(branch)
            };
            return self.union(
                types.into_iter().map(of_type).collect(),
                false,
                members,
                false,
                site,
            );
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
        if ty == "object" || (ty.is_null() && has("properties")) {
            return Node::of(Shape::Object(self.object(structure, trail, members, site)));
        }
        let is_declared_enum = ty == "string" && !members.enums.is_empty();
        if let Some(values) = is_declared_enum.then(|| keywords.remove("enum")).flatten() {
            let group = json!({"type": "string", "enum": values});
            return self.union(vec![group], true, members, false, site);
        }
        for (junctor, exclusive) in [("oneOf", true), ("anyOf", false)] {
            if let Some(Value::Array(branches)) = structure.remove(junctor) {
                return self.union(branches, exclusive, members, false, site);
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

/// Whether a keyword says more than an annotation does.
fn constrains(keyword: &str) -> bool {
    const NOTES: &[&str] = &[
        "description",
        "title",
        "default",
        "examples",
        "example",
        "deprecated",
        "readOnly",
        "writeOnly",
        "$comment",
        "x-kubernetes-validations",
    ];
    !NOTES.contains(&keyword)
}

/// Takes the keywords that hold further types. A junctor that only adds checks stays behind.
fn take_structure(keywords: &mut Keywords) -> Keywords {
    const STRUCTURE: &[&str] = &[
        "$ref",
        "properties",
        "required",
        "additionalProperties",
        "unevaluatedProperties",
        "patternProperties",
        "items",
        "prefixItems",
    ];
    let is_int_or_string = keywords.contains_key("x-kubernetes-int-or-string");
    let (structure, rest) = std::mem::take(keywords).into_iter().partition(|(key, value)| {
        STRUCTURE.contains(&key.as_str())
            || (JUNCTORS.contains(&key.as_str()) && !is_int_or_string && holds_types(value))
    });
    *keywords = rest;
    structure
}

const JUNCTORS: [&str; 3] = ["allOf", "oneOf", "anyOf"];

fn holds_types(branches: &Value) -> bool {
    branches.as_array().into_iter().flatten().any(|branch| {
        branch.is_boolean()
            || ["type", "$ref"].iter().any(|key| branch.get(key).is_some())
            || JUNCTORS.iter().any(|junctor| holds_types(&branch[junctor]))
    })
}

/// The `T` of schemars' `anyOf: [T, null]`.
fn non_null_branch(keywords: &Keywords) -> Option<&Keywords> {
    match keywords.get("anyOf")?.as_array()?.as_slice() {
        [value, null] if *null == json!({"type": "null"}) => value.as_object(),
        _ => None,
    }
}

fn unwrap_option(keywords: &mut Keywords) -> bool {
    let Some(inner) = non_null_branch(keywords).cloned() else { return false };
    keywords.remove("anyOf");
    for (key, value) in inner {
        match (keywords.get_mut(&key), value) {
            (Some(Value::Array(outer)), Value::Array(rules)) if key.ends_with("validations") => {
                outer.extend(rules);
            }
            (Some(_), _) => {}
            (None, value) => drop(keywords.insert(key, value)),
        }
    }
    true
}

/// Removes null from `type` and `enum`, and says whether it was allowed.
fn take_null(keywords: &mut Keywords) -> bool {
    let mut allowed = false;
    if let Some(Value::Array(types)) = keywords.get_mut("type") {
        allowed = types.contains(&json!("null"));
        types.retain(|ty| ty != "null");
        if let [only] = types.as_slice() {
            keywords["type"] = only.clone();
        }
    }
    if let Some(Value::Array(values)) = keywords.get_mut("enum").filter(|_| allowed) {
        values.retain(|value| !value.is_null());
    }
    allowed
}

/// The key of the definition that a `$ref` points at.
fn definition_name(reference: &str) -> String {
    let encoded = reference.rsplit('/').next().unwrap_or(reference);
    let mut pieces = encoded.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece.split_at_checked(2).unwrap_or(("", piece));
        bytes.extend(u8::from_str_radix(code, 16).ok().into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).replace("~1", "/").replace("~0", "~")
}
