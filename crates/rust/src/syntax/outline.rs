//! Cuts a file down to what the scan reads, and bounds how deep that nests.
//!
//! The tokenizer does not recurse, but syn does. So it is shown no declaration that could overflow
//! the stack, and only a placeholder for each function, `impl`, constant and macro.

use crdsmith_core::limits;
use proc_macro2::{Delimiter, Group, Ident, LexError, Literal, Span, TokenStream, TokenTree};
use quote::quote;

use super::meta::is_punct;

/// The macro that stands in for one of `Outline::unparsed`.
pub const PLACEHOLDER: &str = "crdsmith_unparsed";

#[derive(Default)]
pub struct Outline {
    pub tokens: TokenStream,
    /// By the number in their placeholder.
    pub unparsed: Vec<Vec<TokenTree>>,
    /// The lines of the items that are left out for their depth.
    pub too_deep: Vec<usize>,
    /// The line of the first item.
    pub header_end: Option<usize>,
    /// That item is a type or a module, and so owns the comments directly above it.
    pub starts_with_declaration: bool,
}

impl Outline {
    /// `depth` is how many modules and included files lie around this file.
    pub fn of(text: &str, depth: usize) -> Result<Self, LexError> {
        let text = text.trim_start_matches('\u{FEFF}');
        let is_script =
            text.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
        let start = if is_script { text.find('\n').unwrap_or(text.len()) } else { 0 };
        let mut outline = Self::default();
        outline.tokens = outline.items(text[start..].parse()?, depth);
        Ok(outline)
    }

    fn items(&mut self, tokens: TokenStream, depth: usize) -> TokenStream {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let (mut rest, mut kept) = (tokens.as_slice(), Vec::new());
        while let [first, ..] = rest {
            let (length, keyword) = next_item(rest);
            let (item, line) = (&rest[..length], first.span().start().line);
            rest = &rest[length..];
            if self.header_end.is_none() && keyword != Some(Keyword::InnerAttribute) {
                self.header_end = Some(line);
                self.starts_with_declaration =
                    matches!(keyword, Some(Keyword::Mod | Keyword::StructOrEnum | Keyword::Alias));
            }
            let Some(keyword) = keyword else {
                let name = Ident::new(PLACEHOLDER, Span::call_site());
                let number = Literal::usize_unsuffixed(self.unparsed.len());
                kept.extend(quote!(#name!(#number);));
                self.unparsed.push(item.to_vec());
                continue;
            };
            let (head, body) = match (keyword, item) {
                (Keyword::Mod, [head @ .., TokenTree::Group(body)]) => (head, Some(body)),
                _ => (item, None),
            };
            let enters = matches!(keyword, Keyword::Mod | Keyword::Include);
            if (enters && depth >= limits::NESTING) || !is_shallow(head.iter().cloned(), 0) {
                self.too_deep.push(line);
                continue;
            }
            kept.extend_from_slice(head);
            if let Some(body) = body {
                let mut group = Group::new(body.delimiter(), self.items(body.stream(), depth + 1));
                group.set_span(body.span());
                kept.push(group.into());
            }
        }
        kept.into_iter().collect()
    }
}

/// A type that an attribute gives as text.
pub fn parse_type(text: &str) -> Option<syn::Type> {
    parse_tokens(text.parse::<TokenStream>().ok()?)
}

/// Parses tokens, unless they nest so deeply that the parser could overflow the stack.
pub fn parse_tokens<T: syn::parse::Parse>(
    tokens: impl IntoIterator<Item = TokenTree>,
) -> Option<T> {
    let tokens: TokenStream = tokens.into_iter().collect();
    is_shallow(tokens.clone(), 0).then(|| syn::parse2(tokens).ok())?
}

/// The items of a module, an `impl` or a macro's expansion.
pub fn split_items(mut tokens: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    std::iter::from_fn(move || {
        tokens.first()?;
        tokens.split_off(..next_item(tokens).0)
    })
}

/// How the items that the scan reads begin.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keyword {
    InnerAttribute,
    Mod,
    StructOrEnum,
    Include,
    Alias,
    /// `use` or `extern crate`.
    Import,
}

/// The length of the first item.
fn next_item(tokens: &[TokenTree]) -> (usize, Option<Keyword>) {
    let has_punct = |at: usize, punct| tokens.get(at).is_some_and(|it| is_punct(it, punct));
    let has_group = |at: usize, delimiter| tokens.get(at).is_some_and(|it| is_in(it, delimiter));
    let word = |at: usize| match tokens.get(at) {
        Some(TokenTree::Ident(ident)) => ident.to_string(),
        _ => String::new(),
    };
    if has_punct(0, '#') && has_punct(1, '!') && has_group(2, Delimiter::Bracket) {
        return (3, Some(Keyword::InnerAttribute));
    }
    let mut start = 0;
    while has_punct(start, '#') && has_group(start + 1, Delimiter::Bracket) {
        start += 2;
    }
    if word(start) == "pub" {
        start += 1 + usize::from(has_group(start + 1, Delimiter::Parenthesis));
    }
    let keyword = match word(start).as_str() {
        "mod" => Some(Keyword::Mod),
        "struct" | "enum" => Some(Keyword::StructOrEnum),
        "include" if has_punct(start + 1, '!') => Some(Keyword::Include),
        "type" => Some(Keyword::Alias),
        "use" => Some(Keyword::Import),
        "extern" if word(start + 1) == "crate" => Some(Keyword::Import),
        _ => None,
    };
    // Braces before `>` or `,` are a constant among generic arguments.
    let is_body = |at: usize| {
        has_group(at, Delimiter::Brace) && !has_punct(at + 1, '>') && !has_punct(at + 1, ',')
    };
    let is_constant = matches!(word(start).as_str(), "const" | "static")
        && (has_punct(start + 2, ':') || word(start + 1) == "mut");
    let has_body = !is_constant && !matches!(keyword, Some(Keyword::Alias | Keyword::Import));
    let is_last = |at: &usize| has_punct(*at, ';') || (has_body && is_body(*at));
    ((start..tokens.len()).find(is_last).map_or(tokens.len(), |last| last + 1), keyword)
}

/// Any token can open a level, as `&`, `!` and `<` do, so each counts until a comma ends the list
/// member that it is in. A comma between `<` and `>`, or after a closure's `|`, ends none.
fn is_shallow(tokens: impl IntoIterator<Item = TokenTree>, around: usize) -> bool {
    let (mut open, mut angles, mut in_closure) = (around, 0_usize, false);
    let mut previous = None;
    for token in tokens {
        let punct = if let TokenTree::Punct(punct) = &token { Some(punct.as_char()) } else { None };
        match (previous, punct) {
            (_, Some(',')) if angles == 0 && !in_closure => open = around,
            (_, Some('<')) => angles += 1,
            (_, Some('>')) if previous != Some('-') => angles = angles.saturating_sub(1),
            (_, Some('|')) => in_closure = true,
            _ => {}
        }
        // Attributes stand side by side, and each line of a doc comment is one.
        let is_attribute =
            punct == Some('#') || (previous == Some('#') && is_in(&token, Delimiter::Bracket));
        open += usize::from(!is_attribute);
        let fits = open <= limits::RUST_NESTING
            && match token {
                TokenTree::Group(group) => is_shallow(group.stream(), open + 1),
                _ => true,
            };
        if !fits {
            return false;
        }
        previous = punct;
    }
    true
}

fn is_in(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}
