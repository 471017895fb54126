//! The parser of attributes, and `cfg` and `cfg_attr` applied to them.

use proc_macro2::{TokenStream, TokenTree};

use super::{Argument, Arguments, Crate, cfg};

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
        Self::owning(tokens.to_vec())
    }

    pub fn of(tokens: TokenStream) -> Self {
        Self::owning(Vec::from_iter(tokens))
    }

    fn owning(tokens: Vec<TokenTree>) -> Self {
        let is_name = |(at, token): &(usize, &TokenTree)| {
            matches!(token, TokenTree::Ident(_))
                || is_punct(token, ':')
                || (*at == 0 && is_punct(token, '!'))
        };
        let name_length = tokens.iter().enumerate().take_while(is_name).count();
        let name = tokens[..name_length].iter().map(ToString::to_string).collect();
        let line = tokens.first().map_or(0, |token| token.span().start().line);
        Self { name, tokens, name_length, line }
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
        split(&self.inside().unwrap_or_default())
    }

    pub fn text(&self) -> Option<String> {
        string(self.value()?)
    }

    /// The same as plain data. A path goes by its last name. An expression that is no literal
    /// has its own arguments, which is how `doc = include_str!("a")` differs from `doc = "a"`.
    pub(super) fn argument(&self) -> Argument {
        let is_literal = matches!(self.tokens[..], [TokenTree::Literal(_)]);
        let text = |value: &[TokenTree]| {
            string(value).unwrap_or_else(|| TokenStream::from_iter(value.to_vec()).to_string())
        };
        let nested = match self.tokens.last() {
            Some(TokenTree::Group(group)) => split(&Vec::from_iter(group.stream())),
            _ => Vec::new(),
        };
        Argument {
            name: self.last_name().to_owned(),
            value: self.value().or(is_literal.then_some(&self.tokens[..])).map(text),
            nested: Arguments(nested.iter().map(Self::argument).collect()),
            line: self.line,
        }
    }

    pub(super) fn last_name(&self) -> &str {
        self.name.rsplit(':').next().unwrap_or_default()
    }
}

/// The attributes of one item. A condition that only the compiler can judge is taken to hold.
#[derive(Default)]
pub struct Applied {
    pub attributes: Vec<Meta>,
    /// A `cfg` leaves the item out of the build.
    pub excluded: bool,
    undecided: Vec<Meta>,
}

impl Applied {
    /// Each attribute is given as the tokens between its brackets.
    pub fn new(written: impl DoubleEndedIterator<Item = TokenStream>, of: &Crate) -> Self {
        let (mut applied, mut pending) =
            (Self::default(), Vec::from_iter(written.rev().map(Meta::of)));
        while let Some(attribute) = pending.pop().filter(|_| !applied.excluded) {
            if attribute.name != "cfg" && attribute.name != "cfg_attr" {
                applied.attributes.push(attribute);
                continue;
            }
            let mut list = attribute.list().into_iter();
            let holds = list.next().and_then(|it| of.holds(&it.tokens));
            match holds {
                Some(false) => applied.excluded = attribute.name == "cfg",
                _ => pending.extend(list.rev()),
            }
            applied.undecided.extend(holds.is_none().then_some(attribute));
        }
        applied
    }

    /// The line of the first such condition that guards more than inert attributes.
    pub fn undecided(&self, is_inert: impl Fn(&Meta) -> bool) -> Option<usize> {
        let matters = |it: &&Meta| it.name == "cfg" || !it.list().iter().skip(1).all(&is_inert);
        self.undecided.iter().find(matters).map(|it| it.line)
    }
}

impl Crate {
    /// Whether the predicate of a `cfg` holds, unless only the compiler can say.
    pub fn holds(&self, predicate: &[TokenTree]) -> Option<bool> {
        cfg::holds(&Meta::new(predicate).argument(), self)
    }
}

/// The arguments of all attributes of this name.
pub fn arguments(attributes: &[Meta], name: &str) -> Vec<Meta> {
    attributes.iter().filter(|it| it.name == name).flat_map(Meta::list).collect()
}

fn split(tokens: &[TokenTree]) -> Vec<Meta> {
    tokens.split(|it| is_punct(it, ',')).filter(|it| !it.is_empty()).map(Meta::new).collect()
}

fn string(tokens: &[TokenTree]) -> Option<String> {
    let [TokenTree::Literal(literal)] = tokens else { return None };
    // Each line of a doc comment comes here, and few have an escape.
    let written = literal.to_string();
    let inside = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    if let Some(inside) = inside.filter(|it| !it.contains('\\') && !it.contains('\r')) {
        return Some(inside.to_owned());
    }
    let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) else { return None };
    Some(text.value())
}

pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}
