//! A type with every reference inlined, still in serde's terms.

use std::rc::Rc;

use serde_json::{Map, Value};

use super::doc::Doc;
use super::marker::Marker;
use super::origins::Location;
use super::report::Fault;

pub const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// The keywords of one schema node, and their values.
pub type Keywords = Map<String, Value>;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub shape: Shape,
    /// What each declaration says about the value: the innermost type first, the field last.
    pub layers: Vec<Layer>,
    pub reads_null: bool,
    pub writes_null: bool,
    pub null: StatedNull,
    /// The field around this value accepts that it is not fully checked.
    pub acknowledged: bool,
    /// The name of the Kubernetes type that this is.
    pub kubernetes_type: Option<String>,
    /// The field around this value is left out when it is `None`.
    pub skips_none: bool,
    pub disagreements: Vec<Disagreement>,
}

/// Where schemars' schema allows null. `crd()` goes by that, whatever serde does.
#[derive(Clone, Copy, Debug, Default)]
pub struct StatedNull {
    pub in_type: bool,
    pub in_enum: bool,
}

/// An attribute that has serde do one thing and the schema say another.
#[derive(Clone, Debug)]
pub struct Disagreement {
    pub site: Site,
    pub fault: Fault,
    pub cure: Cure,
}

/// What in the finished schema would resolve a disagreement.
#[derive(Clone, Debug)]
pub enum Cure {
    Nothing,
    /// A marker says what the value's type is.
    StatedType,
    /// A pattern, a list of values or a rule checks the text.
    Checked,
    /// The object keeps this key, or else the keys of a flattened field.
    Kept(Option<String>),
}

#[derive(Clone, Debug, Default)]
pub enum Shape {
    /// The layers' keywords say everything.
    #[default]
    Leaf,
    /// Any JSON value.
    Any,
    /// `()` or a unit variant's content.
    Null,
    /// No value fits, as with an enum without variants.
    Never,
    /// The named type, met inside itself.
    Repeat(String),
    /// `anyOf: [T, null]`, where `profile: kube` leaves it as schemars wrote it.
    Wrapped(Box<Node>),
    List(Box<Node>),
    Tuple(Vec<Node>),
    Object(Object),
    Union(Union),
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    /// The uses of one type share these, so that each pass works on them once.
    pub fields: Rc<Vec<Field>>,
    /// The values of all other keys.
    pub rest: Option<Rest>,
    /// Other keys are an error.
    pub closed: bool,
    /// Keys that a hand-written schema requires without declaring them.
    pub also_required: Vec<String>,
    /// Flattened enums, and the struct inside an internally tagged variant.
    pub parts: Vec<Node>,
}

#[derive(Clone, Debug)]
pub struct Rest {
    pub values: Box<Node>,
    /// What the keys must look like, if they are not just any string.
    pub key_pattern: Option<String>,
    /// It is a struct's catch-all rather than a map.
    pub flattened: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Field {
    pub key: String,
    pub node: Node,
    /// serde cannot read the object without it.
    pub needed: bool,
    /// serde may leave it out although it is needed.
    pub omitted: bool,
    pub source: FieldSource,
}

/// What only the source says about a field.
#[derive(Clone, Debug, Default)]
pub struct FieldSource {
    /// The field is declared in the user's own source.
    pub is_local: bool,
    pub aliases: Vec<String>,
    /// It has `skip_serializing_if`, and is not made required by an attribute.
    pub may_be_skipped: bool,
    /// It is an `Option` with `skip_serializing_if`.
    pub skips_none: bool,
    /// Its `skip_serializing_if` is named like a test for false, zero or empty.
    pub skips_zero: bool,
    /// Null can be written although the field is not always there.
    pub keeps_null: bool,
    /// It has a default function whose result schemars may hide.
    pub custom_default: bool,
    /// Its module makes fields optional unless they are marked.
    pub optional_by_default: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Union {
    pub variants: Vec<Variant>,
    /// No value fits two variants.
    pub exclusive: bool,
    pub internally_tagged: bool,
    /// Some variants stand for further names that serde reads.
    pub has_aliases: bool,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    pub node: Node,
}

/// What one declaration says about a value.
#[derive(Clone, Debug)]
pub struct Layer {
    pub role: Role,
    pub site: Site,
    /// From schemars: inferred, or set by attributes. Subschemas are not among them.
    pub keywords: Keywords,
    pub doc: Doc,
}

impl Layer {
    pub fn new(role: Role, site: Site) -> Self {
        Self { role, site, keywords: Map::new(), doc: Doc::default() }
    }
}

/// What a doc comment stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Field,
    Type,
    /// A type that is, or is the spec of, some kind.
    Kind,
    Module,
    /// A variant without data.
    UnitVariant,
    /// A field that is in no schema.
    Skipped,
    /// The `items:` markers of a list, on its items.
    Items,
    /// A field or its inlined type: without the source there is no telling.
    Unknown,
}

/// A declaration, as messages name it.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// `CacheSpec` or `CacheSpec.size`.
    pub name: String,
    /// For a type of another crate, where the user's source refers to it.
    pub location: Option<Location>,
}

impl Node {
    pub fn of(shape: Shape) -> Self {
        Self { shape, ..Self::default() }
    }

    pub fn markers(&self) -> impl Iterator<Item = &Marker> {
        self.layers.iter().flat_map(|layer| &layer.doc.markers)
    }

    /// The outermost declaration.
    pub fn site(&self) -> Site {
        self.layers.last().map(|layer| layer.site.clone()).unwrap_or_default()
    }

    /// The line of the outermost declaration.
    pub fn line(&self) -> Option<usize> {
        Some(self.layers.last()?.site.location.as_ref()?.line)
    }

    /// A keyword's value, as the outermost layer that has it gives it.
    pub fn keyword(&self, name: &str) -> Option<&Value> {
        self.layers.iter().rev().find_map(|layer| layer.keywords.get(name))
    }
}
