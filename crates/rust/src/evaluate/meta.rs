//! Attributes as tokens, with `cfg` and `cfg_attr` applied.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use super::Reader;
use super::decline::{Decline, Explain, Read, attribute_macro, undecided_cfg};
use super::names::Namespace;
use super::ty::{Scope, quoted};
use crate::syntax::{INERT, is_punct, parse_tokens};

/// An attribute, or an argument of one: `name`, `name = value` or `name(...)`.
#[derive(Clone)]
pub struct Meta {
    /// The path as written, and `!` before it where schemars is told to ignore serde's.
    pub name: String,
    pub tokens: Vec<TokenTree>,
    /// How many of them the name takes.
    name_length: usize,
    pub line: usize,
}

impl Meta {
    pub fn new(tokens: &[TokenTree]) -> Self {
        let is_name = |(at, token): &(usize, &TokenTree)| {
            matches!(token, TokenTree::Ident(_))
                || is_punct(token, if *at == 0 { '!' } else { ':' })
                || is_punct(token, ':')
        };
        let name_length = tokens.iter().enumerate().take_while(is_name).count();
        let name = tokens[..name_length].iter().map(ToString::to_string).collect();
        let line = tokens.first().map_or(0, |token| token.span().start().line);
        Self { name, tokens: tokens.to_vec(), name_length, line }
    }

    pub fn of(tokens: TokenStream) -> Self {
        Self::new(&Vec::from_iter(tokens))
    }

    pub fn path(&self) -> Vec<String> {
        self.name.split("::").map(String::from).collect()
    }

    pub fn is_word(&self) -> bool {
        self.name_length == self.tokens.len()
    }

    /// What follows `=`.
    pub fn value(&self) -> Option<&[TokenTree]> {
        let (equals, value) = self.tokens[self.name_length..].split_first()?;
        is_punct(equals, '=').then_some(value)
    }

    /// What stands in the parentheses.
    pub fn inside(&self) -> Option<Vec<TokenTree>> {
        let [TokenTree::Group(group)] = &self.tokens[self.name_length..] else { return None };
        Some(group.stream().into_iter().collect())
    }

    pub fn list(&self) -> Vec<Self> {
        let inside = self.inside().unwrap_or_default();
        inside.split(|it| is_punct(it, ',')).filter(|it| !it.is_empty()).map(Self::new).collect()
    }

    pub fn text(&self) -> Option<String> {
        let [TokenTree::Literal(literal)] = self.value()? else { return None };
        let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) else { return None };
        Some(text.value())
    }

    pub fn unreadable(&self) -> Box<Decline> {
        let tokens = TokenStream::from_iter(self.tokens.iter().cloned());
        Decline::new(format!("the attribute {} is not understood", quoted(&tokens)))
    }

    pub fn parse<T: syn::parse::Parse>(&self) -> Read<T> {
        self.value()
            .and_then(|it| parse_tokens(it.iter().cloned()))
            .ok_or_else(|| self.unreadable())
    }

    /// The same for a value that may be written inside a string.
    pub fn parse_unquoted<T: syn::parse::Parse>(&self) -> Read<T> {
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

/// The arguments of all attributes of this name.
pub fn arguments(attributes: &[Meta], name: &str) -> Vec<Meta> {
    attributes.iter().filter(|it| it.name == name).flat_map(Meta::list).collect()
}

impl Reader<'_> {
    /// `None` if a `cfg` leaves their item out.
    pub fn attributes(
        &mut self,
        scope: &Scope,
        written: &[syn::Attribute],
    ) -> Read<Option<Vec<Meta>>> {
        let mut pending: Vec<_> =
            written.iter().rev().map(|it| Meta::of(it.meta.to_token_stream())).collect();
        let mut applied = Vec::new();
        while let Some(attribute) = pending.pop() {
            if attribute.name != "cfg" && attribute.name != "cfg_attr" {
                applied.push(attribute);
                continue;
            }
            let mut list = attribute.list().into_iter();
            let holds =
                list.next().and_then(|it| self.tree.crate_of(scope.module).holds(&it.tokens));
            // Lints and rustdoc's own settings change nothing.
            let is_idle = |it: &Meta| {
                ["allow", "warn", "deny", "expect", "doc", "coverage", "inline"]
                    .contains(&&*it.name)
                    && it.value().is_none()
            };
            match (holds, attribute.name == "cfg") {
                (Some(false), true) => return Ok(None),
                (Some(true), _) => pending.extend(list.rev()),
                (Some(false), false) => {}
                (None, false) if list.all(|it| is_idle(&it)) => {}
                (None, _) => return undecided_cfg().at(&scope.file, attribute.line),
            }
        }
        Ok(Some(applied))
    }

    /// An attribute that names no macro is the compiler's or a derive's, and changes nothing.
    pub fn no_macro_among(&mut self, scope: &Scope, attributes: &[Meta]) -> Read<()> {
        let of_derives = ["derive", "repr", "serde", "schemars", "kube", "x_kube"];
        for attribute in attributes {
            let (name, path) = (attribute.name.as_str(), attribute.path());
            let is_inert = INERT.contains(&name)
                || of_derives.contains(&name)
                || ["rustfmt", "clippy"].contains(&path[0].as_str())
                || (path.len() == 1
                    && name != "test"
                    && matches!(self.find(scope.module, &path, Namespace::Macro), Ok(None)));
            if !is_inert {
                return attribute_macro(name).at(&scope.file, attribute.line);
            }
        }
        Ok(())
    }
}
