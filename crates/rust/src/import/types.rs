//! The Rust types of one API group and version, before they are text.

use serde_json::{Map, Value};

use super::doc::Doc;

/// Schema keywords and their values.
pub type Keywords = Map<String, Value>;

pub const INT_OR_STRING: &str = "io.k8s.apimachinery.pkg.util.intstr.IntOrString";
pub const JSON: &str = "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSON";
pub const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";
pub const QUANTITY: &str = "io.k8s.apimachinery.pkg.api.resource.Quantity";
pub const TIME: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.Time";

#[derive(Debug, Default)]
pub struct Module {
    /// The Rust names of the group's module and of the version's module inside it.
    pub path: [String; 2],
    pub kinds: Vec<Kind>,
    pub definitions: Vec<Definition>,
}

/// One version of a CRD.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// Its CRD's place among those that are imported.
    pub crd: usize,
    /// Its place among that CRD's versions.
    pub version: usize,
    pub root: TypeId,
}

/// A place in `Module::definitions`.
pub type TypeId = usize;

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// A name that suits it better than that of any one field which holds it.
    pub known_as: Option<&'static str>,
    pub doc: Doc,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    Struct { fields: Vec<Field>, rest: Rest },
    Enum(Vec<String>),
    Newtype(Type),
}

/// What a struct does with keys that it has no field for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rest {
    Dropped,
    /// It keeps them, and so makes the schema preserve unknown fields.
    Preserved,
    /// It keeps them without a word to the schema, as for an embedded resource's `kind`.
    KeptUnlisted,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub key: String,
    pub doc: Doc,
    pub ty: Type,
    /// An `Option` that is left out when it is `None`.
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    I32,
    I64,
    Isize,
    F64,
    String,
    /// `serde_json::Value`.
    Any,
    /// A type of k8s-openapi, by its name in `$defs`.
    Kubernetes(&'static str),
    Own(TypeId),
    List(Box<Type>),
    Map(Box<Type>),
    /// An `Option` whose `None` is written as null.
    Nullable(Box<Type>),
}

impl Type {
    pub fn inner(&self) -> Option<&Type> {
        match self {
            Self::List(inner) | Self::Map(inner) | Self::Nullable(inner) => Some(inner),
            _ => None,
        }
    }

    /// This type, then what it contains, without looking into named types.
    pub fn layers(&self) -> impl Iterator<Item = &Type> {
        std::iter::successors(Some(self), |ty| ty.inner())
    }

    /// The type of this module that it is, or contains.
    pub fn own(&self) -> Option<TypeId> {
        self.layers().find_map(|ty| if let Self::Own(id) = ty { Some(*id) } else { None })
    }
}

impl Body {
    pub fn fields(&self) -> &[Field] {
        if let Self::Struct { fields, .. } = self { fields } else { &[] }
    }

    /// The types of its fields.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        let wrapped = if let Self::Newtype(ty) = self { Some(ty) } else { None };
        self.fields().iter().map(|field| &field.ty).chain(wrapped)
    }
}

impl Module {
    /// `root` and each type below it, once, parents first.
    pub fn reachable(&self, root: TypeId) -> Vec<TypeId> {
        let mut seen = vec![false; self.definitions.len()];
        let (mut found, mut pending) = (Vec::new(), vec![root]);
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut seen[id], true) {
                found.push(id);
                let below: Vec<_> =
                    self.definitions[id].body.types().filter_map(Type::own).collect();
                pending.extend(below.into_iter().rev());
            }
        }
        found
    }
}
