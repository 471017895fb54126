//! The attributes of one item, field or variant.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use super::tree::Cause;
use super::{Argument, Arguments, Attributes, Crate, DocLine, Docs, cfg};

/// Attributes of the compiler and its tools that change no item. A path goes by its last name.
pub const INERT: [&str; 18] = [
    "allow",
    "automatically_derived",
    "cold",
    "coverage",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "feature",
    "forbid",
    "inline",
    "macro_use",
    "must_use",
    "no_std",
    "non_exhaustive",
    "recursion_limit",
    "skip",
    "warn",
];

/// Everything that attributes say, with `cfg_attr` applied.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    /// A `cfg` leaves it out of the build.
    pub excluded: bool,
    pub docs: Docs,
    pub attributes: Attributes,
    pub kube: Arguments,
    pub derives: Arguments,
    /// A module's `#[path]`.
    pub path: Option<String>,
    pub macro_use: bool,
    /// The line of a `cfg` that only the compiler can judge. It is taken to hold.
    pub undecided: Option<usize>,
    /// The first attribute that may be a macro, and its line.
    pub unknown: Option<(String, usize)>,
}

impl Annotations {
    pub fn read(attributes: &[syn::Attribute], of: &Crate) -> Self {
        let mut annotations = Self::default();
        for attribute in attributes {
            let tokens = attribute.meta.to_token_stream();
            let lines = attribute.bracket_token.span.join();
            let is_block = lines.end().line > lines.start().line;
            for argument in arguments(tokens).0 {
                annotations.add(argument, is_block, of);
            }
        }
        annotations
    }

    /// Those of an item that is not parsed, each as the tokens between its brackets.
    pub fn of_tokens(attributes: impl Iterator<Item = TokenStream>, of: &Crate) -> Self {
        let mut annotations = Self::default();
        attributes.flat_map(|it| arguments(it).0).for_each(|it| annotations.add(it, false, of));
        annotations
    }

    /// What may change a module or an import, on which no derive can stand.
    pub fn doubt(&self) -> Option<(Cause, usize)> {
        let unknown = self.unknown.clone().map(|(name, line)| (Cause::Attribute(name), line));
        self.undecided.map(|line| (Cause::Cfg, line)).or(unknown)
    }

    fn add(&mut self, attribute: Argument, is_block: bool, of: &Crate) {
        let Argument { name, value, nested: Arguments(mut nested), line } = attribute;
        let holds = || nested.first().and_then(|first| cfg::holds(first, of));
        let is_off = || holds() == Some(false);
        let is_inert = |attribute: &Argument| INERT.contains(&attribute.name.as_str());
        let has_effect =
            name == "cfg" || (name == "cfg_attr" && !nested.iter().skip(1).all(is_inert));
        if has_effect && holds().is_none() {
            self.undecided.get_or_insert(line);
        }
        match name.as_str() {
            "cfg" => self.excluded |= is_off(),
            "cfg_attr" if !is_off() => {
                for attribute in nested.into_iter().skip(1) {
                    self.add(attribute, false, of);
                }
            }
            "doc" if !nested.is_empty() => self.docs.incomplete |= value.is_some(),
            "doc" => {
                let lines = value.iter().flat_map(|text| text.split('\n')).enumerate();
                self.docs.lines.extend(lines.map(|(offset, text)| DocLine {
                    line: if is_block { line + offset } else { line },
                    text: text.trim_end_matches('\r').to_owned(),
                }));
            }
            "serde" => self.attributes.serde.0.append(&mut nested),
            "schemars" => self.attributes.schemars.0.append(&mut nested),
            "kube" => self.kube.0.append(&mut nested),
            "derive" => self.derives.0.append(&mut nested),
            "path" => self.path = self.path.take().or(value),
            "macro_use" => self.macro_use = true,
            _ if name == "cfg_attr" || INERT.contains(&name.as_str()) => {}
            _ => self.unknown = self.unknown.take().or(Some((name, line))),
        }
    }

    pub fn derives_schema(&self) -> bool {
        self.derives.has("JsonSchema") || self.derives.has("KubeSchema")
    }

    /// The name of the struct that `#[derive(CustomResource)]` declares beside this one.
    pub fn kube_root(&self) -> Option<&str> {
        self.kube.value("root").or_else(|| self.kube.value("kind"))
    }
}

impl Crate {
    /// Whether the predicate of a `cfg` holds, unless only the compiler can say.
    pub fn holds(&self, predicate: &[TokenTree]) -> Option<bool> {
        cfg::holds(&argument(predicate)?, self)
    }
}

fn arguments(tokens: TokenStream) -> Arguments {
    let tokens: Vec<_> = tokens.into_iter().collect();
    Arguments(tokens.split(|token| is_punct(token, ',')).filter_map(argument).collect())
}

/// A path goes by its last name. An expression that is no literal also has its own arguments
/// under `nested`, which is how `doc = include_str!("a")` differs from `doc = "a"`.
fn argument(tokens: &[TokenTree]) -> Option<Argument> {
    let line = tokens.first()?.span().start().line;
    let is_path = |token: &&TokenTree| matches!(token, TokenTree::Ident(_)) || is_punct(token, ':');
    let (path, rest) = tokens.split_at(tokens.iter().take_while(is_path).count());
    let value = match rest {
        [equals, value @ ..] if is_punct(equals, '=') => Some(value),
        [TokenTree::Literal(_)] => Some(rest),
        _ => None,
    };
    Some(Argument {
        name: path.last().map(ToString::to_string).unwrap_or_default(),
        value: value.map(text),
        nested: match rest.last() {
            Some(TokenTree::Group(group)) => arguments(group.stream()),
            _ => Arguments::default(),
        },
        line,
    })
}

fn text(value: &[TokenTree]) -> String {
    if let [TokenTree::Literal(literal)] = value
        && let syn::Lit::Str(string) = syn::Lit::new(literal.clone())
    {
        return string.value();
    }
    value.iter().cloned().collect::<TokenStream>().to_string()
}

pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}
