//! The attribute macros of serde_with, which add attributes to a type's fields.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::Reader;
use super::decline::{EvalResult, Explain, decline};
use super::meta::{Meta, arguments};
use super::names::{Library, Named, Namespace, names_of};
use super::shape::View;
use super::ty::{STATE_SCHEMA, Scope, quoted, written_arguments};

const SKIP_NONE: &str = "skip_serializing_none";
const SERDE_AS: &str = "serde_as";

/// What `#[serde_as(as = "...")]` names.
pub enum Adapter {
    /// `DisplayFromStr`.
    Display,
    Option(Box<Adapter>),
    List(Box<Adapter>),
    Other,
}

impl Adapter {
    /// The type that has its schema.
    fn stand_in(&self) -> Option<String> {
        match self {
            Self::Display => Some("::std::string::String".into()),
            Self::Option(inner) => Some(format!("::std::option::Option<{}>", inner.stand_in()?)),
            Self::List(inner) => Some(format!("::std::vec::Vec<{}>", inner.stand_in()?)),
            Self::Other => None,
        }
    }
}

impl Reader<'_> {
    /// The macro that the attribute stands for, if it is one of these.
    pub fn adapting_macro(&mut self, scope: &Scope, attribute: &Meta) -> Option<&'static str> {
        let found = self.find(scope.module, &attribute.path(), Namespace::Macro);
        let Ok(Some(Named::External(named))) = found else { return None };
        let name = [SKIP_NONE, SERDE_AS].into_iter().find(|it| named.is(Library::SerdeWith, it))?;
        let major = self.graph.packages[named.package?].version.major;
        (attribute.is_word() && (2..=3).contains(&major)).then_some(name)
    }

    /// Those among a type's attributes whose work the derive of this view sees: the ones above it.
    pub fn adapting_macros(
        &mut self,
        scope: &Scope,
        own: &[Meta],
        view: View,
    ) -> Vec<&'static str> {
        let derive = match view {
            View::Serde => "Serialize",
            View::Schemars => "JsonSchema",
            View::KubeSchema => "KubeSchema",
        };
        let has_it = |it: &&Meta| {
            it.name == "derive"
                && it.list().iter().any(|it| it.path().pop().is_some_and(|it| it == derive))
        };
        let above = own.iter().take_while(|it| !has_it(it));
        let candidates = above.filter(|it| it.is_word());
        candidates.filter_map(|it| self.adapting_macro(scope, it)).collect()
    }

    /// Adds to a field's attributes what these macros do.
    pub fn adapt(
        &mut self,
        scope: &Scope,
        macros: &[&str],
        view: View,
        ty: &syn::Type,
        own: &mut Vec<Meta>,
    ) -> EvalResult<()> {
        let mut added = Vec::new();
        if macros.contains(&SKIP_NONE)
            && is_written_option(ty)
            && !has(own, "serde", &["skip_serializing_if"])
            && !own.iter().any(|it| it.name == "serialize_always")
        {
            added.push(quote!(serde(skip_serializing_if = "Option::is_none")));
        }
        for argument in arguments(own, SERDE_AS).iter().filter(|_| macros.contains(&SERDE_AS)) {
            let more = self.serde_as(scope, argument, view, ty, own);
            added.extend(more.at(&scope.file, argument.line)?);
        }
        own.extend(added.into_iter().map(Meta::of));
        Ok(())
    }

    fn serde_as(
        &mut self,
        scope: &Scope,
        argument: &Meta,
        view: View,
        ty: &syn::Type,
        own: &[Meta],
    ) -> EvalResult<Vec<TokenStream>> {
        if !["as", "deserialize_as", "serialize_as"].contains(&argument.name.as_str()) {
            return Err(argument.unreadable());
        }
        let (written, mut added) = (argument.parse_unquoted::<syn::Type>()?, Vec::new());
        if argument.name != "deserialize_as" {
            let function = format!("::serde_with::As::<{}>::serialize", written.to_token_stream());
            added.push(quote!(serde(serialize_with = #function)));
        }
        if argument.name != "serialize_as"
            && is_written_option(ty)
            && is_written_option(&written)
            && !has(own, "serde", &["default"])
        {
            added.push(quote!(serde(default)));
        }
        if argument.name == "as"
            && view != View::Serde
            && !has(own, "schemars", &["with", "schema_with"])
        {
            // serde_with's own stand-in for an `Option` is none to schemars, which these would show.
            let is_plain = !has(own, "serde", &["flatten"])
                && !has(own, "schemars", &["!default", "!serialize_with"])
                && !["schemars", "validate", "garde"].iter().any(|it| has(own, it, &["required"]));
            let Some(stand_in) = self.adapter(scope, &written).stand_in().filter(|_| is_plain)
            else {
                let reason =
                    format!("the schema of serde_with's {} is not built in", quoted(&written));
                return decline(reason).help(STATE_SCHEMA);
            };
            added.push(quote!(schemars(with = #stand_in)));
        }
        Ok(added)
    }

    /// That of `As::<Adapter>::serialize`.
    pub fn adapter_of(&mut self, scope: &Scope, function: &syn::Path) -> Option<Adapter> {
        let owner = function.segments.iter().nth_back(1).filter(|it| it.ident == "As")?;
        Some(self.inner_adapter(scope, &owner.clone().into()))
    }

    fn adapter(&mut self, scope: &Scope, written: &syn::Type) -> Adapter {
        let syn::Type::Path(syn::TypePath { qself: None, path, .. }) = written else {
            return Adapter::Other;
        };
        let found = self.find(scope.module, &names_of(path), Namespace::Type);
        let Ok(Some(Named::External(named))) = found else { return Adapter::Other };
        match (named.library, named.name()) {
            (Library::SerdeWith, "DisplayFromStr") => Adapter::Display,
            (Library::Std, "Option") => Adapter::Option(self.inner_adapter(scope, path).into()),
            (Library::Std, "Vec") => Adapter::List(self.inner_adapter(scope, path).into()),
            _ => Adapter::Other,
        }
    }

    fn inner_adapter(&mut self, scope: &Scope, outer: &syn::Path) -> Adapter {
        match written_arguments(outer).next() {
            Some(syn::GenericArgument::Type(inner)) => self.adapter(scope, inner),
            _ => Adapter::Other,
        }
    }
}

fn has(attributes: &[Meta], attribute: &str, any_of: &[&str]) -> bool {
    arguments(attributes, attribute).iter().any(|it| any_of.contains(&it.name.as_str()))
}

/// A macro goes by the spelling, so an alias of an `Option` is none.
fn is_written_option(ty: &syn::Type) -> bool {
    match ty {
        syn::Type::Paren(it) => is_written_option(&it.elem),
        syn::Type::Path(syn::TypePath { qself: Some(it), .. }) => is_written_option(&it.ty),
        syn::Type::Path(it) => {
            let names = names_of(&it.path).join("::");
            let full = names.trim_start_matches(':');
            names == "Option" || full == "std::option::Option" || full == "core::option::Option"
        }
        _ => false,
    }
}
