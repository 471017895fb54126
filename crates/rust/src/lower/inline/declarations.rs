//! Follows the Rust source beside schemars' output.
//!
//! One node of that output can stand for several declarations, such as a field, the alias that it
//! names and the newtype behind that. schemars keeps only the outermost doc comment.

use crate::lower::doc::Doc;
use crate::lower::envelope::Setting;
use crate::lower::marker::Effect;
use crate::lower::origins::Location;
use crate::lower::tree::{Role, Site};
use crate::syntax::{Attributes, Body, Docs, Field, Index, Item, ItemId, Type, Variant};

/// Aliases and newtypes do not nest like this unless they form a cycle.
pub const LONGEST_TRAIL: usize = 64;

#[derive(Clone)]
pub struct Declaration<'a> {
    pub role: Role,
    pub site: Site,
    pub docs: &'a Docs,
    pub attributes: &'a Attributes,
    /// Its prose can be a description. Otherwise only its markers count.
    pub describes: bool,
    /// schemars reads its doc comment too.
    pub is_derived: bool,
    /// The field or variant that this is, and the item that has it.
    pub member: Option<(&'a Item, Member<'a>)>,
}

#[derive(Clone, Copy)]
pub enum Member<'a> {
    Field(&'a Field),
    Variant(&'a Variant),
}

/// The declarations of one node, outermost first, and what the last of them holds.
#[derive(Clone, Default)]
pub struct Trail<'a> {
    pub declarations: Vec<Declaration<'a>>,
    pub content: Content<'a>,
    /// How many `Option`s lie on the way.
    pub options: usize,
    /// The written type is, or contains, k8s-openapi's `ByteString`.
    pub holds_bytes: bool,
    /// What `#[serde(from)]` reads in place of the content.
    pub read_as: Option<Content<'a>>,
}

#[derive(Clone, Default)]
pub enum Content<'a> {
    #[default]
    Unknown,
    Type(Type),
    Fields(Owner<'a>, &'a [Field]),
    Variants(Owner<'a>, &'a [Variant]),
    /// An object with a variant's data under this key.
    Wrapper(String, Box<Trail<'a>>),
}

/// One use of an item.
#[derive(Clone)]
pub struct Owner<'a> {
    pub item: &'a Item,
    /// The item's name, or `Item::Variant`.
    pub name: String,
    pub arguments: Vec<Type>,
    /// The enums that `#[serde(from)]` reads in place of this one.
    pub proxies: Vec<Enum<'a>>,
}

pub type Enum<'a> = (Owner<'a>, &'a [Variant]);

impl<'a> Owner<'a> {
    fn site(&self, name: String, line: usize) -> Site {
        Site { name, location: Some(Location { file: self.item.file.clone(), line }) }
    }

    pub fn field(&self, field: &'a Field) -> Trail<'a> {
        let declaration = Declaration {
            role: Role::Field,
            site: self.site(format!("{}.{}", self.name, field.name), field.line),
            docs: &field.docs,
            attributes: &field.attributes,
            member: Some((self.item, Member::Field(field))),
            describes: true,
            is_derived: true,
        };
        let content = Content::Type(self.substitute(&field.ty));
        let mut words = field.type_text.split(|c: char| !c.is_alphanumeric());
        let holds_bytes = words.any(|word| word == "ByteString");
        Trail { declarations: vec![declaration], content, holds_bytes, ..Trail::default() }
    }

    pub fn variant(&self, variant: &'a Variant) -> Trail<'a> {
        let name = format!("{}::{}", self.name, variant.name);
        let declaration = Declaration {
            role: if variant.fields.is_empty() { Role::UnitVariant } else { Role::Type },
            site: self.site(name.clone(), variant.line),
            docs: &variant.docs,
            attributes: &variant.attributes,
            member: Some((self.item, Member::Variant(variant))),
            describes: true,
            is_derived: true,
        };
        let content = Content::Fields(Self { name, ..self.clone() }, &variant.fields);
        let read_as = self.proxy_of(variant).map(|(proxy, it)| proxy.variant(it).content);
        Trail { declarations: vec![declaration], content, read_as, ..Trail::default() }
    }

    /// The variant whose attributes say how serde reads this one, if it reads it at all.
    pub fn read_variant(&self, variant: &'a Variant) -> Option<(&Self, &'a Variant)> {
        if self.proxies.is_empty() { Some((self, variant)) } else { self.proxy_of(variant) }
    }

    fn proxy_of(&self, variant: &Variant) -> Option<(&Self, &'a Variant)> {
        let all =
            || self.proxies.iter().flat_map(|(proxy, all)| all.iter().map(move |it| (proxy, it)));
        // An untagged variant has no name that serde reads, so its fields tell.
        let has_same_fields = |(proxy, other): &(&Self, &Variant)| {
            proxy.item.attributes.has("untagged")
                && variant.fields.first().is_some_and(|field| field.name != "0")
                && variant.fields.iter().map(|it| &it.key).eq(other.fields.iter().map(|it| &it.key))
        };
        all().find(|(_, other)| other.key == variant.key).or_else(|| all().find(has_same_fields))
    }

    pub fn module(&self) -> Declaration<'a> {
        Declaration {
            role: Role::Module,
            site: self.site(self.item.module.clone(), self.item.line),
            docs: &self.item.module_docs,
            attributes: &self.item.attributes,
            member: None,
            describes: false,
            is_derived: false,
        }
    }

    fn substitute(&self, ty: &Type) -> Type {
        let all = |types: &[Type]| types.iter().map(|ty| self.substitute(ty)).collect();
        match ty {
            Type::Item(id, arguments) => Type::Item(*id, all(arguments)),
            Type::Foreign(name, arguments) => Type::Foreign(name.clone(), all(arguments)),
            Type::Tuple(types) => Type::Tuple(all(types)),
            Type::Parameter(at) => self.arguments.get(*at).cloned().unwrap_or(Type::Unknown),
            Type::Unknown => Type::Unknown,
        }
    }
}

impl<'a> Trail<'a> {
    pub fn of_type(ty: Option<&Type>) -> Self {
        Self { content: ty.cloned().map_or(Content::Unknown, Content::Type), ..Self::default() }
    }

    /// Goes through options, aliases and newtypes, and into each item that `enters` allows.
    pub fn unfold(&mut self, index: &'a Index, enters: impl Fn(ItemId) -> bool) {
        for _ in 0..LONGEST_TRAIL {
            match &self.content {
                Content::Type(Type::Foreign(name, arguments)) if name == "Option" => {
                    self.content = Self::of_type(arguments.first()).content;
                    self.options += 1;
                }
                Content::Type(Type::Item(id, _)) if enters(*id) => self.enter(index),
                Content::Fields(owner, fields) => {
                    let Some(field) = only_field(owner.item, fields) else { return };
                    let inner = owner.field(field);
                    self.declarations.extend(inner.declarations);
                    self.content = inner.content;
                    self.holds_bytes |= inner.holds_bytes;
                }
                _ => return,
            }
        }
    }

    /// Steps into the item that the trail ends at.
    pub fn enter(&mut self, index: &'a Index) {
        let Content::Type(Type::Item(id, arguments)) = &self.content else { return };
        let item = &index[*id];
        let mut owner = Owner {
            item,
            name: item.name.clone(),
            arguments: arguments.clone(),
            proxies: Vec::new(),
        };
        for default in item.defaults.iter().skip(arguments.len()) {
            owner.arguments.push(owner.substitute(default));
        }
        let is_alias = matches!(item.body, Body::Alias(_));
        self.declarations.push(Declaration {
            role: if is_kind(item) { Role::Kind } else { Role::Type },
            site: owner.site(item.name.clone(), item.line),
            docs: &item.docs,
            attributes: &item.attributes,
            member: None,
            describes: item.derives_schema || is_alias,
            is_derived: item.derives_schema && !is_alias,
        });
        if self.read_as.is_none() && item.derives_schema {
            self.read_as = item.read_as.as_ref().map(|ty| Content::Type(owner.substitute(ty)));
        }
        self.content = match &item.body {
            Body::Alias(ty) => Content::Type(owner.substitute(ty)),
            _ if !item.derives_schema => Content::Unknown,
            Body::Struct(fields) => Content::Fields(owner, fields),
            Body::Enum(variants) => Content::Variants(owner, variants),
        };
    }

    /// The type argument at `position`, or the member of a tuple.
    pub fn argument(&self, position: usize) -> Self {
        match &self.content {
            Content::Type(Type::Foreign(_, types) | Type::Tuple(types)) => {
                Self::of_type(types.get(position))
            }
            Content::Fields(owner, fields) => {
                let field = fields.iter().filter(|field| !is_skipped(field)).nth(position);
                field.map(|field| owner.field(field)).unwrap_or_default()
            }
            _ => Self::default(),
        }
    }
}

/// Whether the item is a kind or a kind's spec, although no `+groupName` of its own says so.
fn is_kind(item: &Item) -> bool {
    let Body::Struct(fields) = &item.body else { return item.is_spec };
    let is_in_group = || Doc::from_source(&item.module_docs).has(Effect::Envelope(Setting::Group));
    item.is_spec || (fields.iter().any(|field| field.key == "metadata") && is_in_group())
}

/// Whether the item's schema is that of the one type inside it.
pub fn is_wrapper(item: &Item) -> bool {
    match &item.body {
        Body::Alias(_) => true,
        Body::Struct(fields) => only_field(item, fields).is_some(),
        Body::Enum(_) => false,
    }
}

fn only_field<'a>(item: &Item, fields: &'a [Field]) -> Option<&'a Field> {
    match fields {
        [field] if field.name == "0" => Some(field),
        _ if item.attributes.has("transparent") => fields.iter().find(|field| !is_skipped(field)),
        _ => None,
    }
}

pub fn is_skipped(field: &Field) -> bool {
    let has = |name| field.attributes.has(name);
    has("skip") || (has("skip_serializing") && has("skip_deserializing"))
}
