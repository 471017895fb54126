//! What `init` needs to know about a crate: its CRD types, and the functions that make CRDs.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use proc_macro2::{TokenStream, TokenTree};

use super::local::Resolved;
use super::meta::is_punct;
use super::tree::{ModuleId, Syntax, Tree, Visibility};
use super::{Arguments, Declared, Docs, split_items};

/// A CRD type, and the resource that it declares.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Its `public_path` may be one that only the crate itself can use.
    pub declared: Declared,
    pub group: String,
    pub kind: String,
    /// `#[kube(...)]`, for kube's derive.
    pub kube: Option<Arguments>,
    /// How many fields the derive's spec has.
    pub spec_fields: usize,
}

/// A function as far as its tokens tell.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// How the crate's root can name it, if that can call it without arguments.
    pub path: Option<String>,
    /// The identifiers of its parameters and its return type.
    pub signature: BTreeSet<String>,
    /// The identifiers of its body, with `.` for a method call, `::crd` for a call of `crd()`, and
    /// `mut crd` for such a variable or borrow.
    pub words: BTreeSet<String>,
}

impl Tree {
    /// The first crate's CRD types and functions, by their public paths where they have any.
    pub fn survey(mut self) -> (Vec<Resource>, Vec<Function>) {
        let (public, public_modules) = (self.declared(), self.reachable_modules());
        let mut functions = self.functions();
        self.name_functions(&mut functions, &public, &public_modules);
        self.open_to_crate();
        let (mut declared, modules) = (self.declared(), self.reachable_modules());
        for (declared, public) in declared.iter_mut().zip(public) {
            declared.public_path = public.public_path.or(declared.public_path.take());
        }
        self.name_functions(&mut functions, &declared, &modules);
        let resources = declared.into_iter().filter(|it| it.is_root);
        let resources = resources.filter_map(|it| self.resource(it)).collect();
        (resources, functions.into_iter().map(|found| found.function).collect())
    }

    /// Makes public what the crate's root can see.
    pub fn open_to_crate(&mut self) {
        for module in self.modules.iter_mut().filter(|module| module.in_crate == 0) {
            let bindings = module.names.values_mut().flatten().map(|it| &mut it.visibility);
            for visibility in bindings.chain(module.globs.iter_mut().map(|it| &mut it.visibility)) {
                if module.parent.is_none() || *visibility != Visibility::Private {
                    *visibility = Visibility::Public;
                }
            }
        }
        self.glob_targets.clear();
    }

    fn resource(&mut self, declared: Declared) -> Option<Resource> {
        let declaration = self.find(&declared.path).map(|id| self.declarations[id].clone())?;
        let Syntax::KubeRoot(spec) = declaration.syntax else {
            let group = group_name(&declaration.annotations.docs)
                .or_else(|| group_name(&self.modules[declaration.module].docs))
                .unwrap_or_default();
            let kind = declaration.name.clone();
            return Some(Resource { declared, group, kind, kube: None, spec_fields: 0 });
        };
        let kube = &declaration.annotations.kube;
        let value = |name| kube.value(name).unwrap_or_default().to_owned();
        let spec_fields = match &self.declarations[spec].syntax {
            Syntax::Struct(fields) => fields.len(),
            _ => 0,
        };
        let (group, kind) = (value("group"), value("kind"));
        Some(Resource { declared, group, kind, kube: Some(kube.clone()), spec_fields })
    }

    /// The modules that have a public path, nearest first, each with that path as a prefix.
    fn reachable_modules(&mut self) -> Vec<(ModuleId, String)> {
        let (mut reached, mut queue) = (Vec::new(), VecDeque::from([(0, String::new())]));
        let mut seen = BTreeSet::from([0]);
        while let Some((module, prefix)) = queue.pop_front() {
            for name in self.public_names(module) {
                if let Some(Resolved::Module(child)) = self.export(module, &name)
                    && seen.insert(child)
                {
                    queue.push_back((child, format!("{prefix}{name}::")));
                }
            }
            reached.push((module, prefix));
        }
        reached
    }

    /// Those of the files that speak of CRDs.
    fn functions(&self) -> Vec<Found> {
        let (mut found, mut inline) = (Vec::new(), BTreeMap::new());
        for (id, module) in self.modules.iter().enumerate().filter(|(_, it)| it.in_crate == 0) {
            let of_file = || {
                let text = std::fs::read_to_string(&module.file).ok()?;
                let is_relevant = self.crates[0].name.contains("crd")
                    || text.to_ascii_lowercase().contains("crd");
                is_relevant.then(|| text.parse().ok())?
            };
            let is_inline = module.parent.is_some_and(|it| self.modules[it].file == module.file);
            let tokens = if is_inline { inline.remove(&module.path) } else { of_file() };
            let tokens = tokens.unwrap_or_default();
            for (name, body) in read_items(tokens, id, None, &mut found) {
                inline.insert(format!("{}::{name}", module.path), body);
            }
        }
        found
    }

    fn name_functions(
        &mut self,
        all: &mut [Found],
        types: &[Declared],
        modules: &[(ModuleId, String)],
    ) {
        for found in all.iter_mut().filter(|it| it.is_callable && it.function.path.is_none()) {
            let name = &found.function.name;
            if let Some(owner) = &found.owner {
                let is_owner = |it: &&Declared| it.path.rsplit("::").next() == Some(owner);
                let owner = types.iter().find(is_owner).and_then(|it| it.public_path.as_ref());
                found.function.path = owner.map(|owner| format!("{owner}::{name}"));
                continue;
            }
            let exporter = modules.iter().find(|(module, _)| {
                self.scopes(*module).into_iter().any(|scope| {
                    let mut imports = self.modules[scope].names.get(name).into_iter().flatten();
                    scope == found.module || imports.any(|it| it.visibility == Visibility::Public)
                })
            });
            found.function.path = exporter.map(|(_, prefix)| format!("{prefix}{name}"));
        }
    }
}

struct Found {
    function: Function,
    module: ModuleId,
    /// The type of its `impl`.
    owner: Option<String>,
    /// It is visible outside its module, and takes no arguments.
    is_callable: bool,
}

/// Adds the functions among these items, and gives the bodies of the inline modules.
fn read_items(
    tokens: TokenStream,
    module: ModuleId,
    owner: Option<&str>,
    found: &mut Vec<Found>,
) -> Vec<(String, TokenStream)> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut modules = Vec::new();
    for item in split_items(&tokens) {
        let [head @ .., TokenTree::Group(body)] = item else { continue };
        let after = |word: &str| {
            let is_it = |token: &TokenTree| matches!(token, TokenTree::Ident(it) if it == word);
            Some(head.split_at(head.iter().position(is_it)? + 1))
        };
        if let Some((before, [name, signature @ ..])) = after("fn") {
            let (before, mut words) = (words_of(before), words_of(&item[head.len()..]));
            if before.contains("test") {
                continue;
            }
            words.extend(owner.filter(|_| words.contains("Self")).map(String::from));
            let has_none =
                matches!(signature, [TokenTree::Group(it), ..] if it.stream().is_empty());
            let is_visible = before.contains("pub") || module == 0;
            found.push(Found {
                function: Function {
                    name: name.to_string(),
                    path: None,
                    signature: words_of(signature),
                    words,
                },
                module,
                owner: owner.map(String::from),
                is_callable: has_none && is_visible && !before.contains("async"),
            });
        } else if let Some((_, [name])) = after("mod") {
            modules.push((name.to_string(), body.stream()));
        } else if let Some((_, [name])) = after("impl").filter(|_| owner.is_none()) {
            read_items(body.stream(), module, Some(&name.to_string()), found);
        }
    }
    modules
}

/// It does not recurse, since a body may nest to any depth.
fn words_of(tokens: &[TokenTree]) -> BTreeSet<String> {
    let (mut words, mut pending) = (BTreeSet::new(), vec![tokens.to_vec()]);
    while let Some(tokens) = pending.pop() {
        let is_after_mut =
            |at: usize| matches!(&tokens[..at], [.., TokenTree::Ident(it)] if it == "mut");
        for (at, token) in tokens.iter().enumerate() {
            let has_colon = |at: usize| tokens.get(at).is_some_and(|it| is_punct(it, ':'));
            match token {
                TokenTree::Group(group) => pending.push(group.stream().into_iter().collect()),
                TokenTree::Ident(it)
                    if (it == "crd" || it == "merged_crd")
                        && has_colon(at.wrapping_sub(1))
                        && !has_colon(at + 1) =>
                {
                    words.insert("::crd".to_owned());
                }
                TokenTree::Ident(it) if it.to_string().ends_with("crd") && is_after_mut(at) => {
                    words.insert("mut crd".to_owned());
                }
                // Text that is being put together is no CRD.
                TokenTree::Ident(it)
                    if it == "mut"
                        && matches!(tokens.get(at + 3), Some(TokenTree::Ident(ty)) if ty == "String") =>
                    {}
                TokenTree::Ident(it) => drop(words.insert(it.to_string())),
                TokenTree::Punct(it) if it.as_char() == '.' => drop(words.insert(".".to_owned())),
                _ => {}
            }
        }
    }
    words
}

fn group_name(docs: &Docs) -> Option<String> {
    let value = docs.lines.iter().find_map(|line| Some(line.text.split_once("+groupName=")?.1))?;
    Some(value.trim().trim_matches('"').to_owned())
}
