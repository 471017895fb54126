//! The attributes of one item, field or variant.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::meta::{Applied, Meta};
use super::tree::Cause;
use super::{Argument, Arguments, Attributes, Crate, DocLine, Docs};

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
        Self::of_tokens(attributes.iter().map(|it| it.meta.to_token_stream()), of)
    }

    /// Those of an item that is not parsed, each as the tokens between its brackets.
    pub fn of_tokens(attributes: impl DoubleEndedIterator<Item = TokenStream>, of: &Crate) -> Self {
        let applied = Applied::new(attributes, of);
        let undecided = applied.undecided(|it| INERT.contains(&it.last_name()));
        let mut annotations = Self { excluded: applied.excluded, undecided, ..Self::default() };
        applied.attributes.iter().for_each(|it| annotations.add(it));
        annotations
    }

    /// What may change a module or an import, on which no derive can stand.
    pub fn uncertainty(&self) -> Option<(Cause, usize)> {
        let unknown = self.unknown.clone().map(|(name, line)| (Cause::Attribute(name), line));
        self.undecided.map(|line| (Cause::Cfg, line)).or(unknown)
    }

    fn add(&mut self, attribute: &Meta) {
        let Argument { name, value, nested: Arguments(mut nested), line } = attribute.argument();
        let is_block = attribute.tokens.last().is_some_and(|it| it.span().end().line > line);
        match name.as_str() {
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
            _ if INERT.contains(&name.as_str()) => {}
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
