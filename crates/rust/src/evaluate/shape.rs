//! A struct or enum as a derive sees it.

use std::collections::BTreeSet;
use std::rc::Rc;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
pub use serde_derive_internals::ast::Style;
use serde_derive_internals::{Ctxt, Derive, ast, attr};

use super::Reader;
use super::decline::{EvalResult, Explain, decline};
use super::meta::{Meta, arguments};
use super::names::{External, Library, Named, Namespace};
use super::schema::Keywords;
use super::ty::Scope;
use crate::syntax::parse_tokens;
use crate::syntax::tree::{DeclarationId, Syntax};

/// serde's arguments that schemars reads, under its own name too.
pub const SHARED: [&str; 18] = [
    "rename",
    "rename_all",
    "rename_all_fields",
    "deny_unknown_fields",
    "tag",
    "content",
    "untagged",
    "default",
    "skip",
    "skip_serializing",
    "skip_serializing_if",
    "skip_deserializing",
    "flatten",
    "remote",
    "transparent",
    "into",
    "from",
    "try_from",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum View {
    Serde,
    Schemars,
    /// schemars' view of the copy that `KubeSchema` makes.
    KubeSchema,
}

/// What differs between reading and writing.
#[derive(Clone)]
pub struct Both<T> {
    pub read: T,
    pub written: T,
}

pub struct Shape {
    pub name: Both<String>,
    pub attributes: attr::Container,
    pub keywords: Keywords,
    /// Those of a struct.
    pub fields: Fields,
    pub variants: Option<Vec<Variant>>,
    /// The derive is `JsonSchema_repr` or `Serialize_repr`.
    pub has_numbers: bool,
}

pub struct Fields {
    pub style: Style,
    pub list: Vec<Field>,
}

pub struct Field {
    /// Its Rust name or position.
    pub member: String,
    pub name: Both<String>,
    pub ty: syn::Type,
    pub attributes: attr::Field,
    pub keywords: Keywords,
    pub line: usize,
}

pub struct Variant {
    pub ident: String,
    pub name: Both<String>,
    pub attributes: attr::Variant,
    pub keywords: Keywords,
    pub fields: Fields,
    /// It has `#[default]`.
    pub is_default: bool,
    pub discriminant: Option<syn::Expr>,
}

impl Shape {
    /// Those of the struct, or of the variant at this position.
    pub fn fields_of(&self, variant: usize) -> &Fields {
        self.variants
            .as_ref()
            .and_then(|all| all.get(variant))
            .map_or(&self.fields, |it| &it.fields)
    }
}

impl Reader<'_> {
    /// The attributes of a declaration, none of which is a macro.
    pub fn own_attributes(&mut self, id: DeclarationId) -> EvalResult<Rc<[Meta]>> {
        if let Some(attributes) = self.applied.get(&id) {
            return Ok(attributes.clone());
        }
        let declaration = self.tree.declarations[id].clone();
        let scope = Scope::new(declaration.module, &declaration.file);
        let attributes = self.attributes(&scope, &declaration.attributes)?.unwrap_or_default();
        self.no_macro_among(&scope, &attributes)?;
        Ok(self.applied.entry(id).or_insert(attributes.into()).clone())
    }

    /// The library's derive of this name, if the type has it.
    pub fn derive(
        &mut self,
        id: DeclarationId,
        library: Library,
        name: &str,
    ) -> EvalResult<Option<External>> {
        let declaration = self.tree.declarations[id].clone();
        if matches!(declaration.syntax, Syntax::KubeRoot(_)) {
            return Ok(None);
        }
        for written in arguments(&self.own_attributes(id)?, "derive") {
            let path = written.path();
            if path.last().is_some_and(|last| last == name) {
                return match self.resolve(declaration.module, &path, Namespace::Macro) {
                    Ok(Named::External(it)) if it.is(library, name) => Ok(Some(it)),
                    Ok(_) => decline(format!("this `{name}` is not the usual derive")),
                    Err(decline) => Err(decline),
                }
                .at(&declaration.file, written.line);
            }
        }
        Ok(None)
    }

    pub fn shape(&mut self, id: DeclarationId, view: View) -> EvalResult<Rc<Shape>> {
        if let Some(shape) = self.shapes.get(&(id, view)) {
            return Ok(shape.clone());
        }
        let declaration = self.tree.declarations[id].clone();
        let shape = self.new_shape(id, view).at(&declaration.file, declaration.line);
        let shape = Rc::new(shape.item(|| declaration.name.clone())?);
        Ok(self.shapes.entry((id, view)).or_insert(shape).clone())
    }

    fn new_shape(&mut self, id: DeclarationId, view: View) -> EvalResult<Shape> {
        let declaration = self.tree.declarations[id].clone();
        let scope = &Scope::new(declaration.module, &declaration.file);
        // Each field's and variant's own attributes, in written order.
        let mut inner = Vec::new();
        let as_struct = |fields| {
            syn::Data::Struct(syn::DataStruct {
                struct_token: Default::default(),
                fields,
                semi_token: None,
            })
        };
        let macros = match declaration.syntax {
            Syntax::KubeRoot(_) => Vec::new(),
            _ => self.own_attributes(id).map(|own| self.adapting_macros(scope, &own, view))?,
        };
        let (own, data) = match &declaration.syntax {
            Syntax::Struct(fields) => (
                self.own_attributes(id)?,
                as_struct(self.built(scope, fields, view, &macros, &mut inner)?),
            ),
            Syntax::KubeRoot(spec) => {
                let (own, fields) = self.kube_root(*spec)?;
                (own.into(), as_struct(self.built(scope, &fields, view, &macros, &mut inner)?))
            }
            Syntax::Enum(written) => {
                let mut variants = syn::punctuated::Punctuated::new();
                for variant in written {
                    let Some(own) = self.attributes(scope, &variant.attrs)? else { continue };
                    let attrs = for_serde(&own, view, Some(&variant.ident))?;
                    inner.push(own);
                    let fields = self.built(scope, &variant.fields, view, &macros, &mut inner)?;
                    variants.push(syn::Variant {
                        attrs,
                        ident: variant.ident.clone(),
                        fields,
                        discriminant: variant.discriminant.clone(),
                    });
                }
                let data = syn::DataEnum {
                    enum_token: Default::default(),
                    brace_token: Default::default(),
                    variants,
                };
                (self.own_attributes(id)?, syn::Data::Enum(data))
            }
            Syntax::Alias(_) => return decline("an alias has no fields"),
        };
        let Ok(ident) = syn::parse_str::<Ident>(&format!("r#{}", declaration.name)) else {
            return decline(format!("`{}` is not a name", declaration.name));
        };
        let (attrs, generics) = (for_serde(&own, view, None)?, declaration.generics.clone());
        let input =
            syn::DeriveInput { attrs, vis: syn::Visibility::Inherited, ident, generics, data };
        let (errors, private) = (Ctxt::new(), Ident::new("private", Span::call_site()));
        let derive = if view == View::Serde { Derive::Serialize } else { Derive::Deserialize };
        let container = ast::Container::from_ast(&errors, &input, derive, &private);
        let container = match (errors.check(), container) {
            (Ok(()), Some(container)) => container,
            (errors, _) => {
                let error = errors.err().map(|it| it.to_string()).unwrap_or_default();
                return decline(format!("serde refuses the type: {error}"));
            }
        };
        let mut converter = Converter { attributes: inner.into_iter(), view, scope };
        let (fields, variants) = match container.data {
            ast::Data::Struct(style, fields) => (converter.fields(style, fields)?, None),
            ast::Data::Enum(variants) => {
                let variants = variants
                    .into_iter()
                    .map(|it| converter.variant(it))
                    .collect::<EvalResult<_>>()?;
                (Fields { style: Style::Unit, list: Vec::new() }, Some(variants))
            }
        };
        let keywords = Keywords::of_container(&own, view, &scope.file)?;
        let of_numbers = match view {
            View::Serde => self.derive(id, Library::SerdeRepr, "Serialize_repr")?,
            _ => self.derive(id, Library::Schemars, "JsonSchema_repr")?,
        };
        Ok(Shape {
            has_numbers: of_numbers.is_some(),
            name: both(container.attrs.name()),
            attributes: container.attrs,
            keywords,
            fields,
            variants,
        })
    }

    /// The fields that no `cfg` leaves out, with only the attributes that serde is to parse.
    fn built(
        &mut self,
        scope: &Scope,
        written: &syn::Fields,
        view: View,
        macros: &[&str],
        all: &mut Vec<Vec<Meta>>,
    ) -> EvalResult<syn::Fields> {
        let mut kept = syn::punctuated::Punctuated::new();
        for field in written {
            let Some(mut own) = self.attributes(scope, &field.attrs)? else { continue };
            self.adapt(scope, macros, view, &field.ty, &mut own)?;
            kept.push(syn::Field {
                attrs: for_serde(&own, view, field.ident.as_ref())?,
                vis: syn::Visibility::Inherited,
                modifiers: field.modifiers.clone(),
                ident: field.ident.clone(),
                colon_token: field.colon_token,
                ty: field.ty.clone(),
                default: None,
            });
            all.push(own);
        }
        Ok(match written {
            syn::Fields::Named(it) => {
                syn::Fields::Named(syn::FieldsNamed { brace_token: it.brace_token, named: kept })
            }
            syn::Fields::Unnamed(it) => syn::Fields::Unnamed(syn::FieldsUnnamed {
                paren_token: it.paren_token,
                unnamed: kept,
            }),
            syn::Fields::Unit => syn::Fields::Unit,
        })
    }
}

/// serde's arguments, and for schemars those of its own that replace them.
fn for_serde(
    attributes: &[Meta],
    view: View,
    ident: Option<&Ident>,
) -> EvalResult<Vec<syn::Attribute>> {
    // serde's `rename_all` panics on such names.
    let first = ident.map(|it| it.to_string().trim_start_matches('_').chars().next());
    if let Some(ident) = ident.filter(|_| first.flatten().is_none_or(|it| !it.is_ascii())) {
        return decline(format!("the name `{ident}` does not start with an ASCII letter"));
    }
    let mut all = arguments(attributes, "serde");
    if view != View::Serde {
        let is_shared = |it: &Meta| SHARED.contains(&it.name.as_str());
        let mut own = arguments(attributes, "schemars");
        let mut replaced: BTreeSet<_> =
            own.iter().filter_map(|it| it.name.strip_prefix('!')).map(String::from).collect();
        own.retain(is_shared);
        replaced.extend(own.iter().map(|it| it.name.clone()));
        if own.iter().any(|it| it.name == "skip") {
            replaced.extend(["skip_serializing".into(), "skip_deserializing".into()]);
        }
        all.retain(|it| {
            (is_shared(it) || ["with", "serialize_with"].contains(&&*it.name))
                && !replaced.contains(&it.name)
        });
        all.splice(..0, own);
    }
    // serde parses the content of strings.
    let is_deep = |text: String| {
        text.parse::<TokenStream>().is_ok_and(|it| parse_tokens::<TokenStream>(it).is_none())
    };
    let mut nested = all.iter().cloned().chain(all.iter().flat_map(Meta::list));
    if let Some(deep) =
        nested.find(|it| it.text().is_some_and(|text| text.len() > 100 && is_deep(text)))
    {
        return Err(deep.unreadable());
    }
    let all = all.into_iter().map(|it| TokenStream::from_iter(it.tokens));
    let tokens = quote!(#(#[serde(#all)])*);
    syn::parse::Parser::parse2(syn::Attribute::parse_outer, tokens)
        .or_else(|it| decline(it.to_string()))
}

fn both(name: &serde_derive_internals::name::MultiName) -> Both<String> {
    Both {
        read: name.deserialize_name().value.clone(),
        written: name.serialize_name().value.clone(),
    }
}

/// Joins what serde has parsed with the other attributes.
struct Converter<'a> {
    attributes: std::vec::IntoIter<Vec<Meta>>,
    view: View,
    scope: &'a Scope,
}

impl Converter<'_> {
    fn fields(&mut self, style: Style, fields: Vec<ast::Field>) -> EvalResult<Fields> {
        let list = fields.into_iter().map(|field| {
            let own = self.attributes.next().unwrap_or_default();
            let span = field
                .original
                .ident
                .as_ref()
                .map_or_else(|| syn::spanned::Spanned::span(field.ty), Ident::span);
            Ok(Field {
                member: member_name(&field.member),
                name: both(field.attrs.name()),
                ty: field.ty.clone(),
                attributes: field.attrs,
                keywords: Keywords::of_member(&own, self.view, true, &self.scope.file)?,
                line: span.start().line,
            })
        });
        Ok(Fields { style, list: list.collect::<EvalResult<_>>()? })
    }

    fn variant(&mut self, variant: ast::Variant) -> EvalResult<Variant> {
        let own = self.attributes.next().unwrap_or_default();
        Ok(Variant {
            ident: syn::ext::IdentExt::unraw(&variant.ident).to_string(),
            name: both(variant.attrs.name()),
            attributes: variant.attrs,
            keywords: Keywords::of_member(&own, self.view, false, &self.scope.file)?,
            fields: self.fields(variant.style, variant.fields)?,
            discriminant: variant.original.discriminant.clone().map(|(_, it)| it),
            is_default: own.iter().any(|it| it.name == "default"),
        })
    }
}

pub fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(ident) => syn::ext::IdentExt::unraw(ident).to_string(),
        syn::Member::Unnamed(index) => index.index.to_string(),
    }
}
