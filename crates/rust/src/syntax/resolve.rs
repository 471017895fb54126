//! What a path means to the compiler: through imports, globs and other crates.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::tree::{DeclarationId, Glob, ModuleId, Syntax, Target, Tree, Uncertainty, Visibility};
use super::{Kind, Unparsed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Type,
    Value,
    Macro,
}

#[derive(Clone, PartialEq)]
pub enum Named<External> {
    Module(ModuleId),
    Declaration(DeclarationId),
    Variant(DeclarationId, String),
    Item(Rc<Unparsed>),
    /// A `macro_rules!` of the crate at this position.
    MacroRules(usize, String),
    /// Something in a crate whose source is not read.
    External(External),
}

/// Why the compiler might resolve a name in another way.
pub enum Risk<'a> {
    /// The module may have other items than the tree holds.
    Module(ModuleId),
    Item(&'a Option<Uncertainty>),
    /// A macro among the module's items, or a derive, may declare the name.
    Macros(ModuleId, &'a str),
    UnknownGlob(&'a [String]),
    /// The module imports something that is not written in the source, which hides its globs.
    UnknownImport(&'a [String]),
    /// Two globs give the name different meanings.
    Ambiguous(&'a str),
}

pub type Lookup<R> = Result<Option<Named<<R as Resolver>::External>>, <R as Resolver>::Error>;

/// The innermost module around all whose globs led to a name. `None` is another crate.
type Viewer = Option<ModuleId>;

/// Where one lookup has been, since globs may form cycles.
type Searched = BTreeSet<(ModuleId, Viewer)>;

/// The rules of name resolution. An implementor says what lies outside the tree, and which risks
/// it takes: a schema has to be exact, while markers are looked for in any source.
pub trait Resolver: Sized {
    type External: Clone + PartialEq;
    type Error;

    fn tree(&mut self) -> &mut Tree;
    fn accept(&mut self, risk: Risk) -> Result<(), Self::Error>;
    /// Bounds the recursion.
    fn deeper(&mut self, inner: impl FnOnce(&mut Self) -> Lookup<Self>) -> Lookup<Self>;
    /// The crate that `name` stands for throughout the crate of `from`.
    fn dependency(&mut self, from: ModuleId, name: &str) -> Lookup<Self>;
    fn in_external(&mut self, parent: &Self::External, name: &str, by_glob: bool) -> Lookup<Self>;
    fn in_prelude(name: &str, space: Namespace) -> Option<Self::External>;
    /// What an import stands for if its path leads nowhere.
    fn unknown_import(path: &[String]) -> Option<Self::External>;

    fn glob_target(&mut self, module: ModuleId, path: &[String]) -> Lookup<Self> {
        self.follow(module, path, Namespace::Type)
    }

    /// The compiler refuses an import whose first name is both a crate and something that a glob
    /// or a macro brings in. In other paths the crate yields.
    fn walk(
        &mut self,
        from: ModuleId,
        path: &[String],
        space: Namespace,
        is_import: bool,
    ) -> Lookup<Self> {
        let space_of = |rest: &[String]| if rest.is_empty() { space } else { Namespace::Type };
        let (mut reached, mut rest) = match path {
            [] => return Ok(None),
            [colons, name, rest @ ..] if colons.is_empty() => (self.dependency(from, name)?, rest),
            [name, rest @ ..] => (self.first_name(from, name, space_of(rest), is_import)?, rest),
        };
        while let (Some(parent), [name, after @ ..]) = (&reached, rest) {
            reached = self.child(parent, name, space_of(after))?;
            rest = after;
        }
        Ok(reached)
    }

    fn first_name(
        &mut self,
        from: ModuleId,
        name: &str,
        space: Namespace,
        is_import: bool,
    ) -> Lookup<Self> {
        let is_type = space == Namespace::Type;
        if is_import && is_type && !["crate", "self", "super"].contains(&name) {
            if let Some((_, own)) = self.own_name(from, name, space)? {
                return Ok(Some(own));
            } else if let Some(dependency) = self.dependency(from, name)? {
                return Ok(Some(dependency));
            }
        }
        let mut found = self.child(&Named::Module(from), name, space)?;
        if found.is_none() && is_type {
            found = self.dependency(from, name)?;
        }
        if found.is_none() && space == Namespace::Macro {
            let tree = self.tree();
            let items = tree.items.get(&tree.modules[from].in_crate);
            let uses = items.map(|items| items.macro_uses.clone()).unwrap_or_default();
            found = self.in_globs(from, uses, name, space, Some(from), &mut Searched::new())?;
        }
        Ok(found.or_else(|| Self::in_prelude(name, space).map(Named::External)))
    }

    fn child(
        &mut self,
        parent: &Named<Self::External>,
        name: &str,
        space: Namespace,
    ) -> Lookup<Self> {
        match parent {
            Named::Module(id) => self.in_module(*id, name, space, Some(*id), &mut Searched::new()),
            Named::External(external) => self.in_external(external, name, false),
            Named::Declaration(id) if space != Namespace::Macro => {
                let syntax = &self.tree().declarations[*id].syntax;
                let Syntax::Enum(variants) = syntax else { return Ok(None) };
                let has_it = variants.iter().any(|it| it.ident == name);
                Ok(has_it.then(|| Named::Variant(*id, name.to_owned())))
            }
            _ => Ok(None),
        }
    }

    fn in_module(
        &mut self,
        module: ModuleId,
        name: &str,
        space: Namespace,
        viewer: Viewer,
        searched: &mut Searched,
    ) -> Lookup<Self> {
        let tree = self.tree();
        let (in_crate, viewer) = (tree.modules[module].in_crate, tree.around_both(viewer, module));
        match name {
            "crate" => return Ok(Some(Named::Module(tree.root_module(in_crate)))),
            "self" => return Ok(Some(Named::Module(module))),
            "super" => return Ok(tree.modules[module].parent.map(Named::Module)),
            _ if !searched.insert((module, viewer)) => return Ok(None),
            _ => {}
        }
        // A module's own name hides its globs, even from a viewer who cannot see that name.
        if let Some((visibility, own)) = self.own_name(module, name, space)? {
            return Ok(self.tree().sees(viewer, module, visibility).then_some(own));
        }
        let items = self.tree().items.get(&in_crate);
        if space == Namespace::Macro && items.is_some_and(|it| it.macro_rules.contains_key(name)) {
            return Ok(Some(Named::MacroRules(in_crate, name.to_owned())));
        }
        self.accept(Risk::Macros(module, name))?;
        let mut globs = self.tree().modules[module].globs.clone();
        globs.retain(|glob| self.tree().sees(viewer, module, glob.visibility));
        self.in_globs(module, globs, name, space, viewer, searched)
    }

    /// What the module itself declares or imports by this name.
    fn own_name(
        &mut self,
        module: ModuleId,
        name: &str,
        space: Namespace,
    ) -> Result<Option<Visible<Self>>, Self::Error> {
        self.tree().open(module);
        self.accept(Risk::Module(module))?;
        let (mut found, mut unknown) = (Vec::new(), None);
        for item in self.tree().modules[module].unparsed.get(name).cloned().unwrap_or_default() {
            let is_type = item.head.kind == Kind::TraitOrUnion;
            if space == if is_type { Namespace::Type } else { Namespace::Value } {
                self.accept(Risk::Item(&item.uncertainty))?;
                found.push((item.head.visibility, Named::Item(item)));
            }
        }
        for binding in self.tree().modules[module].names.get(name).cloned().unwrap_or_default() {
            let named = match &binding.target {
                Target::Module(id) => (space == Namespace::Type).then_some(Named::Module(*id)),
                Target::Declaration(id) => {
                    let is_constructor = matches!(
                        self.tree().declarations[*id].syntax,
                        Syntax::Struct(syn::Fields::Unit | syn::Fields::Unnamed(_))
                    );
                    (space == Namespace::Type || (space == Namespace::Value && is_constructor))
                        .then_some(Named::Declaration(*id))
                }
                Target::Import(path) => {
                    let named = self.follow(module, path, space)?;
                    if named.is_none() && found.is_empty() && self.leads_nowhere(module, path) {
                        unknown = Some(path.clone());
                    }
                    named
                }
            };
            if let Some(named) = named {
                self.accept(Risk::Item(&binding.uncertainty))?;
                found.push((binding.visibility, named));
            }
        }
        if let Some(path) = unknown.filter(|_| found.is_empty()) {
            self.accept(Risk::UnknownImport(&path))?;
        }
        // What is external may be in another namespace.
        Ok(found.into_iter().min_by_key(|(_, named)| matches!(named, Named::External(_))))
    }

    /// Whether an import finds nothing in any namespace, and not for being followed already.
    fn leads_nowhere(&mut self, module: ModuleId, path: &[String]) -> bool {
        let is_followed = self.tree().following.iter().any(|it| it.0 == module && it.1 == path);
        let mut spaces = [Namespace::Type, Namespace::Value, Namespace::Macro].into_iter();
        !is_followed && !spaces.any(|it| matches!(self.follow(module, path, it), Ok(Some(_))))
    }

    fn follow(&mut self, module: ModuleId, path: &[String], space: Namespace) -> Lookup<Self> {
        let key = (module, path.to_vec(), space);
        if self.tree().following.contains(&key) {
            return Ok(None);
        }
        self.tree().following.push(key);
        let named = self.deeper(|it| it.walk(module, path, space, true));
        self.tree().following.pop();
        Ok(named?.or_else(|| Self::unknown_import(path).map(Named::External)))
    }

    /// The compiler refuses a name that two globs give different meanings. So once one has it, it
    /// does not matter that another cannot be read.
    fn in_globs(
        &mut self,
        module: ModuleId,
        globs: Vec<Glob>,
        name: &str,
        space: Namespace,
        viewer: Viewer,
        searched: &mut Searched,
    ) -> Lookup<Self> {
        let (mut found, mut unreadable) = (None, None);
        for Glob { path, uncertainty, .. } in globs {
            if self.tree().following.contains(&(module, path.clone(), Namespace::Type)) {
                continue;
            }
            let named = self.deeper(|it| match it.glob_target(module, &path)? {
                Some(Named::Module(target)) => it.in_module(target, name, space, viewer, searched),
                Some(Named::External(target)) => it.in_external(&target, name, true),
                Some(target) => it.child(&target, name, space),
                // It may be found through the very import that is being followed.
                None if !it.tree().following.is_empty() => Ok(None),
                None => it.accept(Risk::UnknownGlob(&path)).map(|()| None),
            });
            match named {
                Ok(None) => {}
                Ok(Some(named)) if found.as_ref().is_some_and(|first| *first != named) => {
                    self.accept(Risk::Ambiguous(name))?;
                    found = found.filter(|it| !matches!(it, Named::External(_))).or(Some(named));
                }
                Ok(named) => found = self.accept(Risk::Item(&uncertainty)).map(|()| named)?,
                Err(error) => unreadable = Some(error),
            }
        }
        unreadable.filter(|_| found.is_none()).map_or(Ok(found), Err)
    }
}

type Visible<R> = (Visibility, Named<<R as Resolver>::External>);

impl Tree {
    /// The module, and those around it.
    pub(super) fn ancestors(&self, module: Option<ModuleId>) -> impl Iterator<Item = ModuleId> {
        std::iter::successors(module, |it| self.modules[*it].parent)
    }

    fn around_both(&self, viewer: Viewer, module: ModuleId) -> Viewer {
        self.ancestors(viewer).find(|above| self.ancestors(Some(module)).any(|it| it == *above))
    }

    fn sees(&self, viewer: Viewer, owner: ModuleId, visibility: Visibility) -> bool {
        let around = || self.ancestors(Some(owner));
        let levels = match visibility {
            Visibility::Public => return true,
            Visibility::Down(depth) => around().count().saturating_sub(depth + 1),
            Visibility::Up(levels) => levels,
            Visibility::Private => 0,
        };
        let within = around().nth(levels).unwrap_or(owner);
        self.ancestors(viewer).any(|it| it == within)
    }
}
