//! Types, with their names resolved and their parameters filled in.

use std::path::Path;
use std::rc::Rc;

use quote::ToTokens;
use syn::spanned::Spanned;

use super::Reader;
use super::decline::{Decline, EvalResult, Explain, decline};
use super::eval::Value;
use super::names::{External, Library, Named, Namespace, names_of};
use super::schema::plain_name;
use crate::syntax::tree::{Declaration, DeclarationId, ModuleId, Syntax};
pub use crate::syntax::written_arguments;

/// `Box`, `Cow` and references are left out, as serde and schemars see through them.
#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    /// A type without parameters whose behaviour is built in: `u8`, `String`, `url::Url`.
    Plain(&'static str),
    Option(Rc<Ty>),
    List(Rc<Ty>),
    Set(Rc<Ty>),
    Map(Rc<Ty>, Rc<Ty>),
    Array(Rc<Ty>, usize),
    Tuple(Rc<[Ty]>),
    /// `Rc` or `Arc`, which serde writes only under a feature.
    Shared(Rc<Ty>),
    Named(DeclarationId, Rc<[Ty]>),
    /// The argument of a const parameter.
    Number(i128),
    /// It matters only if a schema or a value of it is needed.
    Unknown(Box<Decline>),
}

pub const JSON: Ty = Ty::Plain("serde_json::Value");
pub const SCHEMA: Ty = Ty::Plain("schemars::Schema");
pub const STRING: Ty = Ty::Plain("String");

pub const STATE_SCHEMA: &str =
    "name the type that is written, as in `#[schemars(with = \"String\")]`";

/// Where some syntax stands.
#[derive(Clone)]
pub struct Scope {
    pub module: ModuleId,
    pub file: Rc<Path>,
    /// `Self`.
    pub own: Option<Ty>,
    pub parameters: Vec<(String, Ty)>,
    /// Within `#[x_kube]`, for which the derive imports `Rule` and its like.
    pub has_kube_names: bool,
}

impl Scope {
    pub fn new(module: ModuleId, file: &Rc<Path>) -> Self {
        Self {
            module,
            file: file.clone(),
            own: None,
            parameters: Vec::new(),
            has_kube_names: false,
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&Ty> {
        let found = self.parameters.iter().rfind(|(parameter, _)| parameter == name);
        found.map(|(_, ty)| ty).or(self.own.as_ref().filter(|_| name == "Self"))
    }

    pub fn kube_name(&self, name: &str) -> Option<External> {
        let all = ["Rule", "Message", "Reason", "ListMerge", "MapMerge", "StructMerge"];
        (self.has_kube_names && all.contains(&name)).then(|| External::new(Library::Kube, name))
    }

    /// Binds the parameters of `impl<T> Name<T>`.
    pub fn bind_written(&mut self, header: &syn::ItemImpl, arguments: &[Ty]) {
        let syn::Type::Path(written) = &*header.self_ty else { return };
        let generics = &header.generics;
        let names: Vec<_> = (generics.type_params().map(|it| it.ident.to_string()))
            .chain(generics.const_params().map(|it| it.ident.to_string()))
            .collect();
        let written = written_arguments(&written.path).map(|it| it.to_token_stream().to_string());
        let bound = written.zip(arguments.iter().cloned());
        self.parameters.extend(bound.filter(|(name, _)| names.contains(name)));
    }
}

/// A short quotation for a message.
pub fn quoted(syntax: &impl ToTokens) -> String {
    let tokens = || syntax.to_token_stream().to_string().replace(" :: ", "::");
    let written = syntax.span().source_text().unwrap_or_else(tokens);
    // Syntax from within an attribute's string has the place of that whole string.
    let in_string = syn::parse_str::<syn::LitStr>(&written).map(|it| it.value());
    let written = in_string.unwrap_or(written);
    let text = Vec::from_iter(written.split_whitespace()).join(" ");
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

impl Ty {
    pub fn unit() -> Self {
        Self::Tuple([].into())
    }

    pub fn known(self) -> EvalResult<Self> {
        match self {
            Self::Unknown(decline) => Err(decline),
            known => Ok(known),
        }
    }

    fn omitted() -> Self {
        Self::Unknown(Decline::new("a type argument is left to inference"))
    }
}

impl Reader<'_> {
    pub fn ty(&mut self, scope: &Scope, written: &syn::Type) -> Ty {
        let ty = self.nested(|reader| reader.known_ty(scope, written));
        ty.or_else(|it| Err(it).at(&scope.file, written.span().start().line))
            .unwrap_or_else(Ty::Unknown)
    }

    fn known_ty(&mut self, scope: &Scope, written: &syn::Type) -> EvalResult<Ty> {
        Ok(match written {
            syn::Type::Path(ty) if ty.qself.is_none() => self.path_ty(scope, &ty.path)?,
            syn::Type::Reference(syn::TypeReference { elem, .. })
            | syn::Type::Paren(syn::TypeParen { elem, .. }) => self.ty(scope, elem),
            syn::Type::Slice(slice) => Ty::List(self.ty(scope, &slice.elem).into()),
            syn::Type::Array(array) => {
                let length = usize::try_from(self.number(scope, &array.len)?).unwrap_or_default();
                Ty::Array(self.ty(scope, &array.elem).into(), length)
            }
            syn::Type::Tuple(tuple) => {
                Ty::Tuple(tuple.elems.iter().map(|it| self.ty(scope, it)).collect())
            }
            _ => {
                return decline(format!("the type {} needs the compiler", quoted(written)))
                    .help("name the type itself");
            }
        })
    }

    fn number(&mut self, scope: &Scope, written: &syn::Expr) -> EvalResult<i128> {
        // Macros are cached by address, and a type's syntax may not outlive this call.
        let templates = std::mem::take(&mut self.code.macros);
        let value = self.value(scope, written, None);
        self.code.macros = templates;
        match value? {
            Value::Integer(number) => Ok(number),
            _ => decline(format!("{} is not an integer", quoted(written))),
        }
    }

    pub fn type_arguments(&mut self, scope: &Scope, path: &syn::Path) -> Vec<Ty> {
        let each = |argument: &syn::GenericArgument| match argument {
            syn::GenericArgument::Type(ty) => self.ty(scope, ty),
            syn::GenericArgument::Const(it) => {
                self.number(scope, it).map_or_else(Ty::Unknown, Ty::Number)
            }
            _ => Ty::omitted(),
        };
        written_arguments(path).map(each).collect()
    }

    pub fn path_ty(&mut self, scope: &Scope, path: &syn::Path) -> EvalResult<Ty> {
        let names = names_of(path);
        let (first, rest) = names.split_first().map_or(("", &[][..]), |(it, rest)| (it, rest));
        if let Some(parameter) = scope.parameter(first) {
            return match rest {
                [] => Ok(parameter.clone()),
                _ => decline(format!("the associated type {} needs the compiler", quoted(path))),
            };
        }
        let named = match scope.kube_name(first).filter(|_| rest.is_empty()) {
            Some(external) => Named::External(external),
            None => self.resolve(scope.module, &names, Namespace::Type)?,
        };
        let arguments = self.type_arguments(scope, path);
        match named {
            Named::Declaration(id) => self.declared_ty(id, arguments),
            Named::External(external) => external_ty(&external, arguments)
                .ok_or_else(|| {
                    Decline::new(format!("the schema of {} is not built in", quoted(path)))
                })
                .help(STATE_SCHEMA),
            _ => decline(format!("{} is not a struct, an enum or an alias", quoted(path))),
        }
    }

    pub fn declared_ty(&mut self, id: DeclarationId, mut arguments: Vec<Ty>) -> EvalResult<Ty> {
        let declaration = self.tree.declarations[id].clone();
        arguments.truncate(declaration.parameters.len());
        let parameters = declaration.generics.params.iter();
        let parameters = parameters.filter(|it| !matches!(it, syn::GenericParam::Lifetime(_)));
        for parameter in parameters.skip(arguments.len()) {
            let scope = scope_of(&declaration, &arguments);
            arguments.push(match parameter {
                syn::GenericParam::Type(syn::TypeParam { default: Some((_, ty)), .. }) => {
                    self.ty(&scope, ty)
                }
                syn::GenericParam::Const(syn::ConstParam { default: Some((_, it)), .. }) => {
                    Ty::Number(self.number(&scope, it)?)
                }
                _ => Ty::omitted(),
            });
        }
        let Syntax::Alias(target) = &declaration.syntax else {
            return Ok(Ty::Named(id, arguments.into()));
        };
        let scope = scope_of(&declaration, &arguments);
        let attributes = self.attributes(&scope, &declaration.attributes)?;
        self.no_macro_among(&scope, &attributes.unwrap_or_default())?;
        Ok(self.ty(&scope, target))
    }

    /// That of the type's own declaration.
    pub fn scope(&self, id: DeclarationId, arguments: &Rc<[Ty]>) -> Scope {
        let own = Some(Ty::Named(id, arguments.clone()));
        Scope { own, ..scope_of(&self.tree.declarations[id], arguments) }
    }
}

fn scope_of(declaration: &Declaration, arguments: &[Ty]) -> Scope {
    let names = declaration.parameters.iter().map(|(name, _)| name.clone());
    let parameters = names.zip(arguments.iter().cloned()).collect();
    Scope { parameters, ..Scope::new(declaration.module, &declaration.file) }
}

impl External {
    /// Pointers are no types of their own here.
    pub fn is_built_in_type(&self) -> bool {
        self.is(Library::Std, "NonZero")
            || !matches!(external_ty(self, Vec::new()), None | Some(Ty::Unknown(_) | Ty::Shared(_)))
    }
}

fn external_ty(external: &External, arguments: Vec<Ty>) -> Option<Ty> {
    let mut arguments = arguments.into_iter();
    let mut next = || Rc::new(arguments.next().unwrap_or_else(Ty::omitted));
    Some(match (external.library, external.name()) {
        (Library::Std, "Option") => Ty::Option(next()),
        (Library::Std, "Vec" | "VecDeque" | "LinkedList") => Ty::List(next()),
        (Library::Std, "BTreeSet" | "HashSet") => Ty::Set(next()),
        (Library::Std, "BTreeMap" | "HashMap")
        | (Library::IndexMap, "IndexMap")
        | (Library::SerdeJson, "Map") => Ty::Map(next(), next()),
        (Library::Std, "Box" | "Cow") => Rc::unwrap_or_clone(next()),
        (Library::Std, "Rc" | "Arc") => Ty::Shared(next()),
        (Library::Std, "PhantomData") => Ty::unit(),
        (Library::Std, "str") => STRING,
        (Library::Std, "NonZero") => {
            let Ty::Plain(plain) = *next() else { return None };
            let name = format!("NonZero{}", heck::AsUpperCamelCase(plain));
            Ty::Plain(plain_name(Library::Std, &name)?)
        }
        (library, name) => Ty::Plain(plain_name(library, name)?),
    })
}
