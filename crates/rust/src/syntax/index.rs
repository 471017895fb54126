//! The types that the listed types reach, as their source spells them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Every struct, enum and alias of the local crates that the listed types reach.
///
/// Types from registries, and types that a macro declares, are not in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Index {
    pub(super) items: Vec<Item>,
    pub module_comments: Vec<ModuleComment>,
}

impl Index {
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let of_comments = self.module_comments.iter_mut().map(|comment| &mut comment.file);
        self.items.iter_mut().map(|item| &mut item.file).chain(of_comments)
    }
}

/// A comment about a module, in which some markers would have no effect.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModuleComment {
    pub module: String,
    pub file: PathBuf,
    pub docs: Docs,
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    /// It stands on `mod name;`, or is a plain comment.
    Unread,
    /// The module itself declares no type that would read it.
    NoType,
    /// The module declares types, but the kinds lie in modules inside it.
    NoKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ItemId(pub(super) usize);

impl std::ops::Index<ItemId> for Index {
    type Output = Item;

    fn index(&self, id: ItemId) -> &Item {
        &self.items[id.0]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Item {
    pub name: String,
    /// Where it is declared, starting with the crate: `example_api::openstack::v1beta1`.
    pub module: String,
    /// As the user would name it from the current directory. Fields and variants share it.
    pub file: PathBuf,
    pub line: usize,
    pub docs: Docs,
    /// The `//!` comment of its module, which lies in the same file.
    pub module_docs: Docs,
    pub attributes: Attributes,
    /// False where `JsonSchema` is written by hand, so that the schema need not follow `body`.
    pub derives_schema: bool,
    /// It carries `#[derive(CustomResource)]` itself, and so is the spec of some root.
    pub is_spec: bool,
    /// The default of each type or const parameter, or `Unknown`.
    pub defaults: Vec<Type>,
    pub body: Body,
    /// The type that `#[serde(from)]` or `try_from` reads in its place.
    pub read_as: Option<Type>,
    /// `#[kube(...)]`, on the root that `#[derive(CustomResource)]` declares. That root lies at the
    /// spec's line, and has the fields `spec` (flattened under `no_spec`) and perhaps `status`.
    pub kube: Option<Arguments>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Body {
    /// In written order. A tuple struct's fields are named `0`, `1` and so on.
    Struct(Vec<Field>),
    /// In written order.
    Enum(Vec<Variant>),
    Alias(Type),
}

impl Default for Body {
    fn default() -> Self {
        Self::Struct(Vec::new())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// The Rust name, without `r#`.
    pub name: String,
    /// The schema's property, after `rename` and `rename_all`.
    pub key: String,
    pub misnamed: Option<Misnamed>,
    pub line: usize,
    pub docs: Docs,
    pub attributes: Attributes,
    /// The type as written, for messages.
    pub type_text: String,
    /// The type that gives the schema: `#[schemars(with)]` replaces the written one.
    pub ty: Type,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    /// The tag or enum value, after `rename` and `rename_all`.
    pub key: String,
    pub misnamed: Option<Misnamed>,
    pub line: usize,
    pub docs: Docs,
    pub attributes: Attributes,
    pub fields: Vec<Field>,
}

/// The two names of a field or variant that schemars renames and serde does not, or not alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Misnamed {
    pub schema: String,
    pub serde: String,
}

/// A type, with its names resolved.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// An item of the index, and its type arguments.
    Item(ItemId, Vec<Type>),
    /// A type from elsewhere, by its last name, and its type arguments: `Option`, `Vec`,
    /// `BTreeMap`, `Toleration`. Arrays and slices are `Vec`. `Box`, `Rc`, `Arc`, `Cow` and
    /// references are left out, as in the schema.
    Foreign(String, Vec<Type>),
    Tuple(Vec<Type>),
    /// The type or const parameter at this position among those of the enclosing item.
    Parameter(usize),
    /// `#[schemars(schema_with)]`, an associated type or a macro.
    Unknown,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Docs {
    pub lines: Vec<DocLine>,
    /// Some of the text comes from a macro such as `include_str!`, and is not in `lines`.
    pub incomplete: bool,
    /// Ordinary `//` comments above it that start with `+`, as a marker would in Go.
    pub plain: Vec<DocLine>,
}

impl Docs {
    pub(super) fn has_marker(&self, marker: &str) -> bool {
        let names = self.lines.iter().filter_map(|line| line.text.split('=').next());
        names.into_iter().any(|name| name.trim_matches([' ', '\t', '*']) == marker)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DocLine {
    pub line: usize,
    /// What follows `///`, its leading space included.
    pub text: String,
}

/// The arguments of `#[serde(...)]` and `#[schemars(...)]`, with `cfg_attr` applied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attributes {
    pub serde: Arguments,
    pub schemars: Arguments,
}

/// schemars reads serde's attributes under its own name too, and there they take precedence.
impl Attributes {
    pub fn has(&self, name: &str) -> bool {
        self.schemars.has(name) || self.serde.has(name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.schemars.value(name).or(self.serde.value(name))
    }
}

/// Arguments in written order: `flatten`, `alias = "old"`, `rename(deserialize = "a")`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Arguments(pub Vec<Argument>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Argument {
    /// Empty for a bare literal.
    pub name: String,
    /// A string's content, or the text of any other expression.
    pub value: Option<String>,
    /// What stands in parentheses after the name.
    pub nested: Arguments,
    pub line: usize,
}

impl Arguments {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &Argument> {
        self.0.iter().filter(move |argument| argument.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    /// Whether a switch is written, bare or as `= true`.
    pub fn is_on(&self, name: &str) -> bool {
        self.has(name) && self.value(name) != Some("false")
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.all(name).filter_map(|argument| argument.value.as_deref())
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        let argument = self.0.iter().find(|argument| argument.name == name)?;
        argument.value.as_deref()
    }
}
