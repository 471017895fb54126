//! Functions, constants, `impl`s and macros. They stay tokens until a schema depends on one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::attributes::Annotations;
use super::meta::is_punct;
use super::outline::{parse_tokens, split_items};
use super::scan::{Context, name_of, visibility};
use super::tree::{Cause, Glob, ModuleId, Tree, Uncertainty, Visibility};

pub struct Unparsed {
    pub module: ModuleId,
    pub file: Rc<Path>,
    pub head: Head,
    pub tokens: Vec<TokenTree>,
    pub uncertainty: Option<Uncertainty>,
}

/// What holds for a whole crate, wherever in it it is written.
#[derive(Default)]
pub struct CrateItems {
    /// By the name of each of their functions and constants.
    pub impls: BTreeMap<String, Vec<Rc<Unparsed>>>,
    /// Its functions, constants, traits and `impl`s, in whose blocks more items may stand.
    pub with_blocks: Vec<Rc<Unparsed>>,
    /// The names of its traits' functions and constants.
    pub trait_members: BTreeSet<String>,
    pub macro_rules: BTreeMap<String, Vec<Rc<Unparsed>>>,
    /// Macros among items, and `impl`s with a macro among their members.
    pub invocations: Vec<Rc<Unparsed>>,
    /// The crate behind each name that the root declares with `extern crate`.
    pub extern_crates: BTreeMap<String, String>,
    /// Those of them that have `#[macro_use]`.
    pub macro_uses: Vec<Glob>,
}

/// How an item begins.
pub struct Head {
    pub kind: Kind,
    pub name: String,
    pub visibility: Visibility,
    /// The position of the first token after the attributes and the visibility.
    pub start: usize,
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    Constant,
    TraitOrUnion,
    Impl,
    MacroRules,
    Invocation,
    Other,
}

impl Head {
    pub fn of(item: &[TokenTree]) -> Self {
        let word = |at: usize| match item.get(at) {
            Some(TokenTree::Ident(ident)) => name_of(ident),
            Some(TokenTree::Literal(_)) => "extern".to_owned(),
            _ => String::new(),
        };
        let has_punct = |at: usize, punct| item.get(at).is_some_and(|it| is_punct(it, punct));
        let after_attributes = 2 * attributes(item).count();
        let mut start = after_attributes;
        if word(start) == "pub" {
            start += 1 + usize::from(matches!(item.get(start + 1), Some(TokenTree::Group(_))));
        }
        let written = parse_tokens(item[after_attributes..start].iter().cloned());
        let is_path = |at: usize| has_punct(at, ':') || matches!(item[at], TokenTree::Ident(_));
        let after_path = (start..item.len()).find(|at| !is_path(*at)).unwrap_or(start);
        let is_qualifier = |at| matches!(&*word(at), "const" | "async" | "unsafe" | "extern");
        let keyword = (start..).find(|at| !is_qualifier(*at)).unwrap_or(start);
        let (kind, name) = match word(keyword).as_str() {
            "fn" => (Kind::Function, word(keyword + 1)),
            "static" if word(keyword + 1) == "mut" => (Kind::Constant, word(keyword + 2)),
            "static" => (Kind::Constant, word(keyword + 1)),
            "trait" | "union" => (Kind::TraitOrUnion, word(keyword + 1)),
            "impl" => (Kind::Impl, String::new()),
            "macro_rules" => (Kind::MacroRules, word(keyword + 2)),
            name if word(start) == "const" => (Kind::Constant, name.to_owned()),
            _ if after_path > start && has_punct(after_path, '!') => {
                (Kind::Invocation, word(after_path - 1))
            }
            _ => (Kind::Other, String::new()),
        };
        let line = item.get(start).map_or(0, |token| token.span().start().line);
        let visibility = written.as_ref().map_or(Visibility::Private, visibility);
        Self { kind, name, visibility, start, line }
    }
}

/// An item equals only itself.
impl PartialEq for Unparsed {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Unparsed {
    /// What stands in its last pair of brackets: a body, or a macro's input.
    pub fn body(&self) -> Vec<TokenTree> {
        let last = self.tokens.iter().rev().find_map(|token| match token {
            TokenTree::Group(group) => Some(group.stream()),
            _ => None,
        });
        last.into_iter().flatten().collect()
    }
}

impl Tree {
    pub(super) fn read_unparsed(&mut self, context: Context, tokens: Vec<TokenTree>) {
        let Some(item) = self.unparsed(context.module, context.file, tokens) else { return };
        let module = &mut self.modules[context.module];
        let items = self.items.entry(module.in_crate).or_default();
        let name = item.head.name.clone();
        if !matches!(item.head.kind, Kind::MacroRules | Kind::Invocation) {
            items.with_blocks.push(item.clone());
        }
        match item.head.kind {
            Kind::Function | Kind::Constant => module.unparsed.entry(name).or_default().push(item),
            Kind::TraitOrUnion => {
                items.trait_members.extend(split_items(&item.body()).map(|it| Head::of(it).name));
                module.unparsed.entry(name).or_default().push(item);
            }
            Kind::MacroRules => items.macro_rules.entry(name).or_default().push(item),
            Kind::Invocation => {
                module.invocations.push(item.clone());
                items.invocations.push(item);
            }
            Kind::Impl => {
                for member in split_items(&item.body()).map(Head::of) {
                    let impls = match member.kind {
                        Kind::Invocation => &mut items.invocations,
                        _ => items.impls.entry(member.name).or_default(),
                    };
                    if !impls.last().is_some_and(|last| Rc::ptr_eq(last, &item)) {
                        impls.push(item.clone());
                    }
                }
            }
            Kind::Other => {}
        }
    }

    /// The members of an `impl` that are built.
    pub fn members(&self, of: &Unparsed) -> Vec<Rc<Unparsed>> {
        let body = of.body();
        split_items(&body)
            .filter_map(|it| self.unparsed(of.module, &of.file, it.to_vec()))
            .collect()
    }

    fn unparsed(
        &self,
        module: ModuleId,
        file: &Rc<Path>,
        tokens: Vec<TokenTree>,
    ) -> Option<Rc<Unparsed>> {
        let conditions = attributes(&tokens).filter(|attribute| {
            let name = attribute.clone().into_iter().next();
            matches!(name, Some(TokenTree::Ident(name)) if name == "cfg" || name == "cfg_attr")
        });
        // Their parser recurses, and the outline has not judged their depth.
        let (conditions, deep): (Vec<_>, Vec<_>) =
            conditions.partition(|it| parse_tokens::<TokenStream>(it.clone()).is_some());
        let annotations = Annotations::of_tokens(conditions.into_iter(), self.crate_of(module));
        let head = Head::of(&tokens);
        let undecided = annotations.undecided.or((!deep.is_empty()).then_some(head.line));
        let uncertainty =
            undecided.map(|line| Uncertainty { cause: Cause::Cfg, file: file.clone(), line });
        let item = Unparsed { module, file: file.clone(), head, tokens, uncertainty };
        (!annotations.excluded).then(|| Rc::new(item))
    }
}

fn attributes(item: &[TokenTree]) -> impl Iterator<Item = TokenStream> {
    item.chunks(2).map_while(|pair| match pair {
        [pound, TokenTree::Group(group)]
            if is_punct(pound, '#') && group.delimiter() == Delimiter::Bracket =>
        {
            Some(group.stream())
        }
        _ => None,
    })
}
