//! A node of an OpenAPI v3 schema, as CRDs use it.

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::{
    AdditionalProperties, Extra, Items, ListType, MapType, Properties, SchemaType, is_default,
    null_as_default,
};
use crate::path::{FieldPath, Segment};

/// One schema node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub schema_type: Option<SchemaType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub nullable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_docs: Option<ExternalDocs>,
    #[serde(
        rename = "enum",
        deserialize_with = "null_as_default",
        skip_serializing_if = "is_default"
    )]
    pub enum_values: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimum: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximum: Option<Number>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub exclusive_minimum: bool,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub exclusive_maximum: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub multiple_of: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_length: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_length: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Items>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_items: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_items: Option<i64>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub unique_items: bool,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub properties: Properties,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_properties: Option<AdditionalProperties>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub required: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_properties: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_properties: Option<i64>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub all_of: Vec<Schema>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub any_of: Vec<Schema>,
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub one_of: Vec<Schema>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not: Option<Box<Schema>>,
    #[serde(
        rename = "x-kubernetes-int-or-string",
        deserialize_with = "null_as_default",
        skip_serializing_if = "is_default"
    )]
    pub int_or_string: bool,
    #[serde(
        rename = "x-kubernetes-embedded-resource",
        deserialize_with = "null_as_default",
        skip_serializing_if = "is_default"
    )]
    pub embedded_resource: bool,
    /// The server refuses an explicit `false`.
    #[serde(
        rename = "x-kubernetes-preserve-unknown-fields",
        skip_serializing_if = "Option::is_none"
    )]
    pub preserve_unknown_fields: Option<bool>,
    #[serde(rename = "x-kubernetes-list-type", skip_serializing_if = "Option::is_none")]
    pub list_type: Option<ListType>,
    #[serde(
        rename = "x-kubernetes-list-map-keys",
        deserialize_with = "null_as_default",
        skip_serializing_if = "is_default"
    )]
    pub list_map_keys: Vec<String>,
    #[serde(rename = "x-kubernetes-map-type", skip_serializing_if = "Option::is_none")]
    pub map_type: Option<MapType>,
    #[serde(
        rename = "x-kubernetes-validations",
        deserialize_with = "null_as_default",
        skip_serializing_if = "is_default"
    )]
    pub validations: Vec<CelRule>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// An entry of `x-kubernetes-validations`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CelRule {
    #[serde(deserialize_with = "null_as_default")]
    pub rule: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_expression: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional_old_self: Option<bool>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// A link to further documentation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExternalDocs {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Schema {
    pub fn of_type(schema_type: SchemaType) -> Self {
        Self { schema_type: Some(schema_type), ..Self::default() }
    }

    pub fn is(&self, schema_type: SchemaType) -> bool {
        self.schema_type == Some(schema_type)
    }

    pub fn is_map_list(&self) -> bool {
        self.list_type == Some(ListType::Map)
    }

    /// Whether server-side apply merges this list's items, rather than replacing the list.
    pub fn merges_items(&self) -> bool {
        matches!(self.list_type, Some(ListType::Map | ListType::Set))
    }

    pub fn preserves_unknown_fields(&self) -> bool {
        self.preserve_unknown_fields == Some(true)
    }

    pub fn requires(&self, property: &str) -> bool {
        self.required.iter().any(|name| name == property)
    }

    /// The schema of a list's items.
    pub fn item_schema(&self) -> Option<&Schema> {
        match &self.items {
            Some(Items::One(schema)) => Some(schema),
            _ => None,
        }
    }

    pub fn item_schema_mut(&mut self) -> Option<&mut Schema> {
        match &mut self.items {
            Some(Items::One(schema)) => Some(schema),
            _ => None,
        }
    }

    /// The schema of a map's values.
    pub fn value_schema(&self) -> Option<&Schema> {
        match &self.additional_properties {
            Some(AdditionalProperties::Schema(schema)) => Some(schema),
            _ => None,
        }
    }

    pub fn value_schema_mut(&mut self) -> Option<&mut Schema> {
        match &mut self.additional_properties {
            Some(AdditionalProperties::Schema(schema)) => Some(schema),
            _ => None,
        }
    }

    /// The node that describes one step into a value. A key may name a property or a map entry.
    pub fn child(&self, segment: &Segment) -> Option<&Schema> {
        match segment {
            Segment::Key(key) => self.properties.get(key).or_else(|| self.value_schema()),
            Segment::Values => self.value_schema(),
            Segment::Items | Segment::Index(_) | Segment::Match { .. } => self.item_schema(),
        }
    }

    pub fn child_mut(&mut self, segment: &Segment) -> Option<&mut Schema> {
        match segment {
            Segment::Key(key) if self.properties.contains_key(key) => self.properties.get_mut(key),
            Segment::Key(_) | Segment::Values => self.value_schema_mut(),
            Segment::Items | Segment::Index(_) | Segment::Match { .. } => self.item_schema_mut(),
        }
    }

    pub fn at(&self, path: &FieldPath) -> Option<&Schema> {
        path.segments().iter().try_fold(self, Schema::child)
    }

    pub fn at_mut(&mut self, path: &FieldPath) -> Option<&mut Schema> {
        path.segments().iter().try_fold(self, Schema::child_mut)
    }

    /// Properties, then list items, then map values. Junctor branches are not children.
    pub fn children(&self) -> impl Iterator<Item = (Segment, &Schema)> {
        let properties = self.properties.iter().map(|(key, child)| (Segment::key(key), child));
        properties
            .chain(self.item_schema().map(|child| (Segment::Items, child)))
            .chain(self.value_schema().map(|child| (Segment::Values, child)))
    }

    /// The nodes of `children`, without the cost of their segments.
    pub(crate) fn child_schemas(&self) -> impl Iterator<Item = &Schema> {
        self.properties.values().chain(self.item_schema()).chain(self.value_schema())
    }

    /// The branches of `allOf`, `anyOf` and `oneOf`.
    pub fn branches(&self) -> impl Iterator<Item = &Schema> {
        self.all_of.iter().chain(&self.any_of).chain(&self.one_of)
    }

    /// Whether this node or any below it is an embedded resource.
    pub fn has_embedded_resources(&self) -> bool {
        self.embedded_resource || self.child_schemas().any(Schema::has_embedded_resources)
    }

    /// Visits this node and all below it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&FieldPath, &'a Schema)) {
        self.walk_from(&mut FieldPath::root(), visit);
    }

    fn walk_from<'a>(
        &'a self,
        path: &mut FieldPath,
        visit: &mut impl FnMut(&FieldPath, &'a Schema),
    ) {
        visit(path, self);
        for (segment, child) in self.children() {
            path.push(segment);
            child.walk_from(path, visit);
            path.pop();
        }
    }

    /// Changes this node and all below it, parents first, junctor branches included.
    pub fn for_each_mut(&mut self, change: &mut impl FnMut(&mut Schema)) {
        change(self);
        let branches = self.all_of.iter_mut().chain(&mut self.any_of).chain(&mut self.one_of);
        for child in self.properties.values_mut().chain(branches).chain(self.not.as_deref_mut()) {
            child.for_each_mut(change);
        }
        if let Some(child) = self.item_schema_mut() {
            child.for_each_mut(change);
        }
        if let Some(child) = self.value_schema_mut() {
            child.for_each_mut(change);
        }
    }
}
