//! Attributes for a schema: one that only a build could judge is a reason to decline.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::Reader;
use super::decline::{Decline, EvalResult, Explain, attribute_macro, undecided_cfg};
use super::names::Namespace;
use super::ty::{Scope, quoted};
use crate::syntax::meta::Applied;
pub use crate::syntax::meta::{Meta, arguments};
use crate::syntax::{INERT, parse_tokens};

impl Meta {
    pub fn unreadable(&self) -> Box<Decline> {
        let tokens = TokenStream::from_iter(self.tokens.iter().cloned());
        Decline::new(format!("the attribute {} is not understood", quoted(&tokens)))
    }

    pub fn parse<T: syn::parse::Parse>(&self) -> EvalResult<T> {
        self.value()
            .and_then(|it| parse_tokens(it.iter().cloned()))
            .ok_or_else(|| self.unreadable())
    }

    /// The same for a value that may be written inside a string.
    pub fn parse_unquoted<T: syn::parse::Parse>(&self) -> EvalResult<T> {
        let Some(text) = self.text() else { return self.parse() };
        let tokens = text
            .parse::<TokenStream>()
            .ok()
            .filter(|it| parse_tokens::<TokenStream>(it.clone()).is_some());
        // Through the literal, the syntax keeps the attribute's line.
        let literal = tokens.and_then(|_| self.parse::<syn::LitStr>().ok());
        literal.and_then(|it| it.parse().ok()).ok_or_else(|| self.unreadable())
    }
}

impl Reader<'_> {
    /// `None` if a `cfg` leaves their item out.
    pub fn attributes(
        &mut self,
        scope: &Scope,
        written: &[syn::Attribute],
    ) -> EvalResult<Option<Vec<Meta>>> {
        let written = written.iter().map(|it| it.meta.to_token_stream());
        let applied = Applied::new(written, self.tree.crate_of(scope.module));
        // Lints and rustdoc's own settings change nothing.
        let idle = ["allow", "warn", "deny", "expect", "doc", "coverage", "inline"];
        match applied.undecided(|it| idle.contains(&&*it.name) && it.value().is_none()) {
            Some(line) => undecided_cfg().at(&scope.file, line),
            None => Ok((!applied.excluded).then_some(applied.attributes)),
        }
    }

    /// An attribute that names no macro is the compiler's or a derive's, and changes nothing.
    pub fn no_macro_among(&mut self, scope: &Scope, attributes: &[Meta]) -> EvalResult<()> {
        let of_derives = ["derive", "repr", "serde", "schemars", "kube", "x_kube"];
        for attribute in attributes {
            let (name, path) = (attribute.name.as_str(), attribute.path());
            let is_inert = INERT.contains(&name)
                || of_derives.contains(&name)
                || ["rustfmt", "clippy"].contains(&path[0].as_str())
                || (path.len() == 1
                    && name != "test"
                    && matches!(self.find(scope.module, &path, Namespace::Macro), Ok(None)))
                || self.adapting_macro(scope, attribute).is_some();
            if !is_inert {
                // What hides the name, such as a macro that may import it, is the better reason.
                let found = self.find(scope.module, &path, Namespace::Macro);
                let outcome = if path.len() == 1 { found.map(drop) } else { Ok(()) };
                return outcome.and(attribute_macro(name)).at(&scope.file, attribute.line);
            }
        }
        Ok(())
    }
}
