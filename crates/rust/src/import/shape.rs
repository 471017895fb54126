//! The Rust type for each node of a schema. Subtrees that repeat get one type.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::catalog::{Catalog, split_name};
use super::doc::Doc;
use super::markers;
use super::node::{
    self, EMBEDDED, FIELD_KEYWORDS, PRESERVE, own_keywords, properties, required_keys,
};
use super::types::{
    Body, Definition, Field, INT_OR_STRING, JSON, Keywords, OBJECT_META, QUANTITY, Rest, TIME,
    Type, TypeId,
};

/// More layers of `Vec`, `BTreeMap` and `Option` than this get a type of their own.
const MAX_LAYERS: usize = 3;

/// Where a node stands.
#[derive(Clone, Copy)]
struct Site<'a> {
    /// The field that holds it, perhaps by way of lists and maps.
    key: &'a str,
    /// The controller writes the status, so there a time may be cut to seconds.
    in_status: bool,
    /// Whether descriptions may give way to those of k8s-openapi.
    takes_kubernetes_types: bool,
}

/// A type for a node, before the node's other keywords are placed.
enum Shape {
    Inline(Type),
    Named(Body, Option<&'static str>),
}

pub struct Shaper<'a, 'b> {
    catalog: &'a mut Catalog<'b>,
    pub definitions: Vec<Definition>,
    /// The types that differ in nothing but their description, and whether a use shows it.
    alike: HashMap<(Body, Keywords), Vec<(TypeId, bool)>>,
}

impl<'a, 'b> Shaper<'a, 'b> {
    pub fn new(catalog: &'a mut Catalog<'b>) -> Self {
        Self { catalog, definitions: Vec::new(), alike: HashMap::new() }
    }

    /// Declares a kind, whose `apiVersion` and `kind` are no fields of its own.
    pub fn root(
        &mut self,
        node: &Value,
        mut markers: Vec<String>,
        takes_kubernetes_types: bool,
    ) -> TypeId {
        let required = required_keys(node);
        let marker = required.contains("metadata").then(|| markers::REQUIRED.into());
        let mut fields = vec![Field {
            key: "metadata".into(),
            doc: Doc { markers: marker.into_iter().collect(), ..Doc::default() },
            ty: Type::Kubernetes(OBJECT_META),
            optional: false,
        }];
        for (key, child) in properties(node) {
            if !["apiVersion", "kind", "metadata"].contains(&key.as_str()) {
                let site = Site { key, in_status: key == "status", takes_kubernetes_types };
                fields.push(self.field(node, child, required.contains(key.as_str()), site));
            }
        }
        let body = Body::Struct { fields, rest: rest(node) };
        markers.extend(markers::of_type(&unsaid_by_body(&body, own_keywords(node))));
        let doc = Doc { description: description(node), markers, ..Doc::default() };
        self.definitions.push(Definition { name: String::new(), known_as: None, doc, body });
        self.definitions.len() - 1
    }

    fn field(&mut self, parent: &Value, node: &Value, required: bool, site: Site) -> Field {
        // The server fills in a default before it looks for required fields; a manifest need not.
        let optional = !required || node.get("default").is_some();
        let nullable = node["nullable"] == true;
        let wanted = own_keywords(node);

        let (shape, item_markers) = if site.key == "metadata" && parent[EMBEDDED] == true {
            (Shape::Inline(Type::Kubernetes(OBJECT_META)), Vec::new())
        } else {
            self.shape(node, site, optional || nullable)
        };
        let (ty, mut unsaid) = match shape {
            Shape::Inline(ty) => (ty.clone(), self.unsaid_by(&ty, wanted.clone())),
            Shape::Named(body, known_as) => {
                let (of_field, of_type) = (wanted.clone().into_iter())
                    .partition(|(keyword, _)| FIELD_KEYWORDS.contains(&keyword.as_str()));
                let shown = description(node).is_none().then_some(None);
                (self.declare(body, known_as, of_type, shown), of_field)
            }
        };
        if !optional {
            unsaid.remove("nullable");
        }
        let mut markers = markers::of_field(&unsaid);
        markers.extend(item_markers);
        markers.extend((required && (optional || nullable)).then(|| markers::REQUIRED.into()));

        let is_option = nullable && (optional || ty != Type::Any);
        let mut doc = Doc { description: description(node), wanted, markers, ..Doc::default() };
        if ty == Type::Kubernetes(OBJECT_META) {
            doc.wanted.insert("properties".into(), node["properties"].clone());
        }
        let ty = if is_option { Type::Nullable(ty.into()) } else { ty };
        Field { key: site.key.to_owned(), doc, ty, optional }
    }

    /// The type of a list's items or a map's values, and the markers that the list has for them.
    fn element(&mut self, node: &Value, site: Site, in_list: bool) -> (Type, Vec<String>) {
        let nullable = node["nullable"] == true;
        let mut wanted = own_keywords(node);
        wanted.remove("nullable");
        let wrap =
            |ty: Type| if nullable && ty != Type::Any { Type::Nullable(ty.into()) } else { ty };

        let (inner, item_markers) = match self.shape(node, site, nullable) {
            (Shape::Named(body, known_as), _) => {
                let ty = self.declare(body, known_as, wanted, Some(description(node)));
                return (wrap(ty), Vec::new());
            }
            (Shape::Inline(inner), item_markers) => (inner, item_markers),
        };
        let unsaid = self.unsaid_by(&inner, wanted.clone());
        let is_kubernetes = matches!(inner, Type::Kubernetes(_)) && site.takes_kubernetes_types;
        let needs_no_type = (is_kubernetes || description(node).is_none())
            && item_markers.is_empty()
            && inner.layers().count() + usize::from(nullable) < MAX_LAYERS
            && self.says_no_more_than(&inner, node);
        match markers::of_items(&unsaid) {
            Some(markers) if needs_no_type && (in_list || markers.is_empty()) => {
                (wrap(inner), markers)
            }
            _ => {
                let markers = [markers::of_type(&unsaid), item_markers].concat();
                wanted.insert("items".into(), own_keywords(&node["items"]).into());
                let ty = self.intern(
                    Body::Newtype(inner),
                    None,
                    wanted,
                    markers,
                    Some(description(node)),
                );
                (wrap(ty), Vec::new())
            }
        }
    }

    fn shape(&mut self, node: &Value, site: Site, may_be_null: bool) -> (Shape, Vec<String>) {
        let inline = |ty| (Shape::Inline(ty), Vec::new());
        let kubernetes = |name| inline(Type::Kubernetes(name));
        if node[node::INT_OR_STRING] == true {
            let is_quantity = self.catalog.covers(node, &Type::Kubernetes(QUANTITY));
            return kubernetes(if is_quantity { QUANTITY } else { INT_OR_STRING });
        }
        match (node["type"].as_str().unwrap_or_default(), node["format"].as_str()) {
            ("boolean", _) => inline(Type::Bool),
            ("integer", None) => inline(Type::Isize),
            ("integer", Some("int32")) => inline(Type::I32),
            ("integer", _) => inline(Type::I64),
            ("number", _) => inline(Type::F64),
            ("string", format) => match variants(node) {
                Some(values) => (Shape::Named(Body::Enum(values), None), Vec::new()),
                None if format == Some("date-time") && site.in_status => kubernetes(TIME),
                None => inline(Type::String),
            },
            ("array", _) if node["items"].is_object() => {
                let (item, markers) = self.element(&node["items"], site, true);
                (Shape::Inline(Type::List(item.into())), markers)
            }
            ("object", _) => (self.object(node, site), Vec::new()),
            // `Value` can write null, which a field that is not nullable must not allow.
            _ if may_be_null => inline(Type::Any),
            _ => kubernetes(JSON),
        }
    }

    fn object(&mut self, node: &Value, site: Site) -> Shape {
        let has_fields = node.get("properties").is_some();
        if !has_fields && node["additionalProperties"].is_object() {
            let (value, _) = self.element(&node["additionalProperties"], site, false);
            return Shape::Inline(Type::Map(value.into()));
        }
        let rest = rest(node);
        let mut known_as = (!has_fields && rest != Rest::Dropped).then_some("FreeForm");
        if rest == Rest::Dropped {
            if self.is_object_meta(node, site) {
                return Shape::Inline(Type::Kubernetes(OBJECT_META));
            }
            match self.catalog.recognise(site.key, node) {
                Some(name) if site.takes_kubernetes_types => {
                    return Shape::Inline(Type::Kubernetes(name));
                }
                found => known_as = found.map(|name| split_name(name).1),
            }
        }
        let required = required_keys(node);
        let fields = properties(node).map(|(key, child)| {
            self.field(node, child, required.contains(key.as_str()), Site { key, ..site })
        });
        Shape::Named(Body::Struct { fields: fields.collect(), rest }, known_as)
    }

    fn is_object_meta(&mut self, node: &Value, site: Site) -> bool {
        let is_undescribed = properties(node).all(|(_, child)| description(child).is_none());
        match node.get("properties") {
            None => site.key == "metadata",
            Some(_) => is_undescribed && self.catalog.covers(node, &Type::Kubernetes(OBJECT_META)),
        }
    }

    /// The schema of `ty` at its top.
    fn said_by(&mut self, ty: &Type) -> Keywords {
        let of_type = |name: &str| Keywords::from_iter([("type".to_owned(), name.into())]);
        match ty {
            Type::List(_) => of_type("array"),
            Type::Map(_) => of_type("object"),
            _ => own_keywords(&self.catalog.schema(ty)),
        }
    }

    fn says_no_more_than(&mut self, ty: &Type, node: &Value) -> bool {
        self.said_by(ty).keys().all(|keyword| node.get(keyword).is_some())
    }

    /// The keywords that are left to markers.
    fn unsaid_by(&mut self, ty: &Type, mut keywords: Keywords) -> Keywords {
        let said = self.said_by(ty);
        keywords.retain(|keyword, value| said.get(keyword) != Some(value));
        keywords
    }

    fn declare(
        &mut self,
        body: Body,
        known_as: Option<&'static str>,
        wanted: Keywords,
        shown: Option<Option<String>>,
    ) -> Type {
        let markers = markers::of_type(&unsaid_by_body(&body, wanted.clone()));
        self.intern(body, known_as, wanted, markers, shown)
    }

    /// `shown` is the description that this use needs the type to have. A field that has its own
    /// shows none of the type's, and takes a type with any.
    fn intern(
        &mut self,
        body: Body,
        known_as: Option<&'static str>,
        wanted: Keywords,
        markers: Vec<String>,
        shown: Option<Option<String>>,
    ) -> Type {
        let alike = self.alike.entry((body.clone(), wanted)).or_default();
        let fits = |(id, is_shown): &(TypeId, bool)| {
            !is_shown
                || shown.as_ref().is_none_or(|text| *text == self.definitions[*id].doc.description)
        };
        let at = alike.iter().position(fits).unwrap_or_else(|| {
            alike.push((self.definitions.len(), false));
            let doc = Doc { markers, ..Doc::default() };
            self.definitions.push(Definition { name: String::new(), known_as, doc, body });
            alike.len() - 1
        });
        let (id, is_shown) = &mut alike[at];
        let definition = &mut self.definitions[*id];
        definition.known_as = definition.known_as.or(known_as);
        if let Some(text) = shown {
            definition.doc.description = text;
            *is_shown = true;
        }
        Type::Own(*id)
    }
}

fn description(node: &Value) -> Option<String> {
    node["description"].as_str().map(str::to_owned)
}

fn rest(node: &Value) -> Rest {
    let lists_envelope = ["apiVersion", "kind", "metadata"].map(|key| node["properties"].get(key));
    if node[PRESERVE] == true {
        Rest::Preserved
    } else if node[EMBEDDED] == true && lists_envelope.contains(&None)
        || node.get("additionalProperties").is_some_and(|allowed| *allowed != false)
    {
        Rest::KeptUnlisted
    } else {
        Rest::Dropped
    }
}

/// The distinct strings of an `enum`. A null in it is the field's business.
fn variants(node: &Value) -> Option<Vec<String>> {
    let mut seen = HashSet::new();
    let strings = node["enum"].as_array()?.iter().filter_map(Value::as_str);
    let values: Vec<_> = strings.filter(|value| seen.insert(*value)).map(String::from).collect();
    (!values.is_empty()).then_some(values)
}

fn unsaid_by_body(body: &Body, mut keywords: Keywords) -> Keywords {
    keywords.remove(if matches!(body, Body::Enum(_)) { "enum" } else { PRESERVE });
    keywords
}
