//! Items that the tree does not hold: `impl`s within blocks, and types that a derive declares.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use proc_macro2::{Delimiter, TokenTree};
use quote::ToTokens;
use regex::Regex;

use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::syntax::tree::{Declaration, ModuleId, Origin, Target, Tree};
use crate::syntax::{Head, Unparsed, split_items};

/// An `impl` within a block, and the item around it.
type NestedImpl = (Vec<TokenTree>, Rc<Unparsed>);

#[derive(Default)]
pub struct Hidden {
    /// By crate.
    impls: HashMap<usize, Vec<NestedImpl>>,
    /// By module and name: the type on which the derive stands.
    derived: HashMap<ModuleId, BTreeMap<String, Rc<Declaration>>>,
}

impl Reader<'_> {
    pub(super) fn no_derive_declares(&mut self, module: ModuleId, name: &str) -> EvalResult<()> {
        let derived = self.names.hidden.derived.entry(module);
        let Some(owner) = derived.or_insert_with(|| derived_in(&self.tree, module)).get(name)
        else {
            return Ok(());
        };
        decline(format!("a derive on `{}` may declare a `{name}`", owner.name))
            .help("write out the type that it makes")
            .at(&owner.file, owner.line)
    }

    pub(super) fn no_block_implements(
        &mut self,
        in_crate: usize,
        ty: &str,
        member: &str,
    ) -> EvalResult<()> {
        let impls = self.names.hidden.impls.entry(in_crate);
        for (tokens, around) in impls.or_insert_with(|| impls_in_blocks(&self.tree, in_crate)) {
            if let [header @ .., TokenTree::Group(body)] = tokens.as_slice()
                && header.iter().any(|it| matches!(it, TokenTree::Ident(it) if it == ty))
                && split_items(&Vec::from_iter(body.stream())).any(|it| Head::of(it).name == member)
            {
                return decline(format!("an `impl` within a block gives `{ty}` a `{member}`"))
                    .help("move the `impl` out of the block")
                    .at(&around.file, body.span().start().line);
            }
        }
        Ok(())
    }
}

/// A derive names what it declares after itself, as `Builder` does `WidgetBuilder`, or takes the
/// name from an attribute, as in `#[strum_discriminants(name(Kind))]`.
fn derived_in(tree: &Tree, module: ModuleId) -> BTreeMap<String, Rc<Declaration>> {
    static GIVEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)\bname *[(=] *"?([A-Z]\w*)"#).expect("the pattern is valid")
    });
    const KNOWN: &str = "Clone Copy CustomResource Debug Default Deserialize Eq Hash JsonSchema \
                         KubeSchema Ord PartialEq PartialOrd Serialize";
    let mut found = BTreeMap::new();
    for binding in tree.modules[module].names.values().flatten() {
        let Target::Declaration(id) = binding.target else { continue };
        let owner = &tree.declarations[id];
        let derives = owner.annotations.derives.0.iter().map(|it| it.name.as_str());
        for derive in derives.filter(|name| !KNOWN.split_whitespace().any(|it| it == *name)) {
            let last_word = &derive[derive.rfind(char::is_uppercase).unwrap_or(0)..];
            let mut names = vec![format!("{}{last_word}", owner.name)];
            for attribute in owner.attributes.iter() {
                if !["doc", "kube"].iter().any(|it| attribute.path().is_ident(it)) {
                    let text = attribute.meta.to_token_stream().to_string();
                    names.extend(GIVEN.captures_iter(&text).map(|it| it[1].to_owned()));
                }
            }
            found.extend(names.into_iter().map(|name| (name, owner.clone())));
        }
    }
    found
}

fn impls_in_blocks(tree: &Tree, in_crate: usize) -> Vec<NestedImpl> {
    let is_searched = tree.crates[in_crate].origin != Origin::Openapi;
    let items = tree.items.get(&in_crate).filter(|_| is_searched);
    let is_block =
        |it: &TokenTree| matches!(it, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
    let mut found = Vec::new();
    for item in items.into_iter().flat_map(|it| &it.with_blocks) {
        let mut pending = Vec::from_iter(item.tokens.iter().filter(|it| is_block(it)).cloned());
        while let Some(TokenTree::Group(group)) = pending.pop() {
            let mut open: Option<Vec<_>> = None;
            for token in group.stream() {
                if matches!(&token, TokenTree::Ident(it) if it == "impl") {
                    open.get_or_insert_default();
                }
                open.iter_mut().for_each(|tokens| tokens.push(token.clone()));
                found.extend(open.take_if(|_| is_block(&token)).map(|it| (it, item.clone())));
                pending.extend(matches!(token, TokenTree::Group(_)).then_some(token));
            }
        }
    }
    found
}
