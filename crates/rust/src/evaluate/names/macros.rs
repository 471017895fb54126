//! What the macros among a crate's items may declare. None of them is expanded.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use proc_macro2::{Delimiter, TokenTree};

use super::{Library, Named, Namespace, names_of};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::syntax::tree::ModuleId;
use crate::syntax::{Head, Kind, Unparsed, is_punct, parse_tokens, split_items};

/// The words after which a name is declared.
const DECLARING: [&str; 11] =
    ["struct", "enum", "union", "type", "mod", "trait", "fn", "const", "static", "ref", "as"];

/// Macros whose input is written as the items that they declare.
const TRANSPARENT: [&str; 5] =
    ["lazy_static", "thread_local", "bitflags", "cfg_if", "compile_error"];

#[derive(Default)]
pub struct Macros(HashMap<*const Unparsed, Rc<Effect>>);

/// An upper bound on what one invocation does.
#[derive(Default)]
struct Effect {
    /// Every word of its input and of the macros' definitions.
    words: BTreeSet<String>,
    /// Their strings, by one of which `#[kube]` names the root that it declares.
    strings: BTreeSet<String>,
    /// The names that it may declare, in its module or deeper.
    declared: BTreeSet<String>,
    /// It expands to more than `impl`s.
    has_items: bool,
    /// Nothing is known of what it makes.
    is_opaque: bool,
}

impl Effect {
    fn add_words(&mut self, tokens: impl IntoIterator<Item = TokenTree>) {
        let mut pending = vec![(Vec::from_iter(tokens), false)];
        while let Some((tokens, within_use)) = pending.pop() {
            let (mut declares, mut imports) = (false, within_use);
            for token in tokens {
                let word = if let TokenTree::Ident(ident) = &token {
                    ident.to_string()
                } else {
                    String::new()
                };
                let word = word.trim_start_matches("r#");
                match &token {
                    TokenTree::Group(group) => {
                        pending.push((Vec::from_iter(group.stream()), imports))
                    }
                    TokenTree::Literal(it) if let syn::Lit::Str(it) = syn::Lit::new(it.clone()) => {
                        self.strings.insert(it.value());
                    }
                    // `$` stands for any word of the input.
                    _ if (declares || imports) && is_punct(&token, '$') => {
                        self.declared.extend(["$".into()])
                    }
                    _ if imports && is_punct(&token, '*') => self.is_opaque = true,
                    _ if declares || imports => drop(self.declared.insert(word.into())),
                    _ => {}
                }
                declares = DECLARING.contains(&word);
                imports = word == "use" || (imports && !is_punct(&token, ';'));
                self.words.insert(word.into());
            }
        }
    }
}

impl Reader<'_> {
    pub(super) fn no_macro_declares(&mut self, module: ModuleId, name: &str) -> EvalResult<()> {
        for invocation in self.tree.modules[module].invocations.clone() {
            let effect = self.effect(&invocation);
            if effect.is_opaque || (effect.has_items && effect.declared.contains(name)) {
                return decline(format!("`{}!` may declare a `{name}`", invocation.head.name))
                    .help("write out what it makes, or move it to a module that no API type imports from")
                    .at(&invocation.file, invocation.head.line);
            }
        }
        Ok(())
    }

    pub(super) fn no_macro_implements(
        &mut self,
        in_crate: usize,
        ty: &str,
        member: &str,
    ) -> EvalResult<()> {
        let invocations = self.tree.items.get(&in_crate).map(|items| items.invocations.clone());
        for invocation in invocations.unwrap_or_default() {
            let effect = self.effect(&invocation);
            if effect.words.contains(ty) && (effect.is_opaque || effect.declared.contains(member)) {
                return decline(format!("a macro may give `{ty}` a function `{member}`"))
                    .help("write out what the macro makes")
                    .at(&invocation.file, invocation.head.line);
            }
        }
        Ok(())
    }

    fn effect(&mut self, invocation: &Rc<Unparsed>) -> Rc<Effect> {
        if let Some(effect) = self.names.macros.0.get(&Rc::as_ptr(invocation)) {
            return effect.clone();
        }
        // A macro cannot declare the module that its own path leads through.
        self.names.macros.0.insert(Rc::as_ptr(invocation), Rc::default());
        let mut effect = Effect::default();
        effect.add_words(invocation.tokens[invocation.head.start..].iter().cloned());
        let input = effect.words.clone();
        let path =
            invocation.tokens[invocation.head.start..].iter().take_while(|it| !is_punct(it, '!'));
        let path = parse_tokens::<syn::Path>(path.cloned()).map(|path| names_of(&path));
        let following = std::mem::take(&mut self.tree.following);
        let named =
            path.map(|path| self.nested(|it| it.find(invocation.module, &path, Namespace::Macro)));
        self.tree.following = following;
        match named.and_then(Result::ok).flatten() {
            Some(Named::MacroRules(in_crate, name))
                if in_crate == self.tree.modules[invocation.module].in_crate
                    || !TRANSPARENT.contains(&name.as_str()) =>
            {
                self.add_definitions(&mut effect, in_crate, name);
            }
            Some(Named::MacroRules(..)) => effect.has_items = true,
            Some(Named::External(it))
                if it.library == Library::Std && TRANSPARENT.contains(&it.name()) =>
            {
                effect.has_items = true;
            }
            // Each of its macros declares a module or a type that the input names.
            Some(Named::External(it)) if it.library == Library::SerdeWith => {
                effect.has_items = true;
                effect.declared.insert("$".into());
            }
            _ => effect.is_opaque = true,
        }
        if effect.declared.contains("$") {
            effect.declared.extend(input);
        }
        if effect.words.contains("kube") {
            effect.declared.append(&mut effect.strings);
        }
        let effect = Rc::new(effect);
        self.names.macros.0.insert(Rc::as_ptr(invocation), effect.clone());
        effect
    }

    /// Adds every rule of the macro, and of those that it invokes among items.
    fn add_definitions(&self, effect: &mut Effect, in_crate: usize, name: String) {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![name]);
        while let Some(name) = pending.pop() {
            let definitions = self.tree.items[&in_crate].macro_rules.get(&name);
            effect.is_opaque |= definitions.is_none();
            for definition in definitions.filter(|_| seen.insert(name)).into_iter().flatten() {
                let rules = definition.body();
                for rule in rules.split(|token| is_punct(token, ';')) {
                    let Some(TokenTree::Group(expansion)) = rule.last() else { continue };
                    effect.add_words(expansion.stream());
                    for head in split_items(&without_repetition(expansion)).map(Head::of) {
                        match head.kind {
                            Kind::Impl => {}
                            Kind::Invocation => pending.push(head.name),
                            _ => effect.has_items = true,
                        }
                    }
                }
            }
        }
        // A name may travel from one macro to the next.
        if effect.declared.contains("$") && seen.len() > 1 {
            effect.declared.extend(effect.words.clone());
        }
    }
}

/// The tokens of an expansion, with each `$(...)*` written once and `$crate` as `crate`.
fn without_repetition(expansion: &proc_macro2::Group) -> Vec<TokenTree> {
    let mut pending = Vec::from_iter(expansion.stream());
    pending.reverse();
    let mut tokens = Vec::new();
    while let Some(token) = pending.pop() {
        match pending.last().filter(|_| is_punct(&token, '$')) {
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis => {
                let repeated = Vec::from_iter(group.stream());
                while pending
                    .pop()
                    .is_some_and(|it| !['*', '+', '?'].iter().any(|c| is_punct(&it, *c)))
                {
                }
                pending.extend(repeated.into_iter().rev());
            }
            Some(TokenTree::Ident(ident)) if ident == "crate" => {}
            _ => tokens.push(token),
        }
    }
    tokens
}
