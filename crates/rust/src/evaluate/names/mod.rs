//! What a path means to the compiler.
//!
//! `source` resolves names leniently, to find markers. Here a name that the compiler might resolve
//! in another way is a reason to decline.

mod crates;
mod impls;
mod macros;

use std::collections::HashMap;
use std::rc::Rc;

pub use self::crates::{External, Library, Settings};
pub use self::impls::Member;
use super::Reader;
use super::decline::{Explain, Read, certain, decline};
use crate::syntax::tree::{DeclarationId, Glob, ModuleId, Syntax, Target, Visibility};
use crate::syntax::{Kind, Unparsed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Type,
    Value,
    Macro,
}

#[derive(Clone)]
pub enum Named {
    Module(ModuleId),
    Declaration(DeclarationId),
    Variant(DeclarationId, String),
    Item(Rc<Unparsed>),
    /// A `macro_rules!` of the crate at this position.
    MacroRules(usize, String),
    /// Something in a crate whose source is not read.
    External(External),
}

#[derive(Default)]
pub struct Names {
    resolved: HashMap<(ModuleId, Vec<String>, Namespace), Option<Named>>,
    /// The imports being followed, by module and path, none of which can lead to itself.
    following: Vec<(ModuleId, Vec<String>, Namespace)>,
    crates: crates::Crates,
    impls: impls::Impls,
    macros: macros::Macros,
}

impl Named {
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Module(a), Self::Module(b)) | (Self::Declaration(a), Self::Declaration(b)) => {
                a == b
            }
            (Self::Variant(a, x), Self::Variant(b, y))
            | (Self::MacroRules(a, x), Self::MacroRules(b, y)) => (a, x) == (b, y),
            (Self::Item(a), Self::Item(b)) => Rc::ptr_eq(a, b),
            (Self::External(a), Self::External(b)) => a.is(b.library, b.name()),
            _ => false,
        }
    }
}

/// A leading `::` is an empty first name.
pub fn names_of(path: &syn::Path) -> Vec<String> {
    let names = path.segments.iter().map(|segment| syn::ext::IdentExt::unraw(&segment.ident));
    path.leading_colon.iter().map(|_| String::new()).chain(names.map(|it| it.to_string())).collect()
}

impl Reader<'_> {
    pub fn resolve(&mut self, from: ModuleId, path: &[String], space: Namespace) -> Read<Named> {
        match self.find(from, path, space)? {
            Some(named) => Ok(named),
            None => decline(format!("`{}` is not declared in the source", path.join("::")))
                .help("if a macro declares it, write it out"),
        }
    }

    pub fn find(
        &mut self,
        from: ModuleId,
        path: &[String],
        space: Namespace,
    ) -> Read<Option<Named>> {
        let key = (from, path.to_vec(), space);
        if let Some(named) = self.names.resolved.get(&key) {
            return Ok(named.clone());
        }
        let named = self.walk(from, path, space, space == Namespace::Macro)?;
        if self.names.following.is_empty() {
            self.names.resolved.insert(key, named.clone());
        }
        Ok(named)
    }

    /// The compiler refuses an import whose first name is both a crate and something that a glob
    /// or a macro brings in. In other paths the crate yields.
    fn walk(
        &mut self,
        from: ModuleId,
        path: &[String],
        space: Namespace,
        is_import: bool,
    ) -> Read<Option<Named>> {
        let space_of = |rest: &[String]| if rest.is_empty() { space } else { Namespace::Type };
        let (mut reached, mut rest) = match path {
            [] => return Ok(None),
            [colons, name, rest @ ..] if colons.is_empty() => {
                (self.extern_crate(from, name)?, rest)
            }
            [name, rest @ ..] => (self.first_name(from, name, space_of(rest), is_import)?, rest),
        };
        while let (Some(parent), [name, after @ ..]) = (&reached, rest) {
            reached = self.child(&parent.clone(), name, space_of(after), &[])?;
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
    ) -> Read<Option<Named>> {
        let is_type = space == Namespace::Type;
        if is_import && is_type && !["crate", "self", "super"].contains(&name) {
            if let Some(own) = self.declared(from, name, space, &[])? {
                return Ok(own);
            } else if let Some(dependency) = self.extern_crate(from, name)? {
                return Ok(Some(dependency));
            }
        }
        let mut found = self.child(&Named::Module(from), name, space, &[])?;
        if found.is_none() && is_type {
            found = self.extern_crate(from, name)?;
        }
        if found.is_none() && space == Namespace::Macro {
            let in_crate = self.tree.modules[from].in_crate;
            let uses = self.tree.items.get(&in_crate).map(|items| items.macro_uses.clone());
            found = self.through_globs(from, uses.unwrap_or_default(), name, space, &[])?;
        }
        Ok(found.or_else(|| External::in_prelude(name, space).map(Named::External)))
    }

    /// `viewers` are the modules whose globs led here. Each has to be able to see the name.
    fn child(
        &mut self,
        parent: &Named,
        name: &str,
        space: Namespace,
        viewers: &[ModuleId],
    ) -> Read<Option<Named>> {
        let module = match parent {
            Named::Module(module) => *module,
            Named::External(external) if viewers.is_empty() => return self.beneath(external, name),
            Named::External(external) => {
                return Ok(external.through_glob(name)?.map(Named::External));
            }
            Named::Declaration(id) => {
                let Syntax::Enum(variants) = &self.tree.declarations[*id].syntax else {
                    return Ok(None);
                };
                let has_it =
                    space != Namespace::Macro && variants.iter().any(|it| it.ident == name);
                return Ok(has_it.then(|| Named::Variant(*id, name.to_owned())));
            }
            _ => return Ok(None),
        };
        let in_crate = self.tree.modules[module].in_crate;
        match name {
            "crate" => return Ok(Some(Named::Module(self.tree.root_module(in_crate)))),
            "self" => return Ok(Some(Named::Module(module))),
            "super" => return Ok(self.tree.modules[module].parent.map(Named::Module)),
            _ if viewers.contains(&module) => return Ok(None),
            _ => {}
        }
        if let Some(own) = self.declared(module, name, space, viewers)? {
            return Ok(own);
        }
        if space != Namespace::Macro {
            self.no_macro_declares(module, name)?;
        } else if self.tree.items.get(&in_crate).is_some_and(|it| it.macro_rules.contains_key(name))
        {
            return Ok(Some(Named::MacroRules(in_crate, name.to_owned())));
        }
        let mut globs = self.tree.modules[module].globs.clone();
        globs.retain(|glob| self.all_see(viewers, module, glob.visibility));
        self.through_globs(module, globs, name, space, viewers)
    }

    /// What the module itself declares or imports by this name. That hides its globs even from
    /// viewers who cannot see it, which is `Some(None)`.
    fn declared(
        &mut self,
        module: ModuleId,
        name: &str,
        space: Namespace,
        viewers: &[ModuleId],
    ) -> Read<Option<Option<Named>>> {
        self.spend(1)?;
        self.tree.open(module);
        let own = &self.tree.modules[module];
        certain(&own.doubt)?;
        let mut found = Vec::new();
        for item in own.unparsed.get(name).into_iter().flatten() {
            let is_type = item.head.kind == Kind::TraitOrUnion;
            if space == if is_type { Namespace::Type } else { Namespace::Value } {
                certain(&item.doubt)?;
                found.push((item.head.visibility, Named::Item(item.clone())));
            }
        }
        for binding in own.names.get(name).cloned().unwrap_or_default() {
            let named = match &binding.target {
                Target::Module(id) => (space == Namespace::Type).then_some(Named::Module(*id)),
                Target::Declaration(id) => {
                    let is_constructor = matches!(
                        self.tree.declarations[*id].syntax,
                        Syntax::Struct(syn::Fields::Unit | syn::Fields::Unnamed(_))
                    );
                    (space == Namespace::Type || (space == Namespace::Value && is_constructor))
                        .then_some(Named::Declaration(*id))
                }
                Target::Import(path) => self.follow(module, path, space)?,
            };
            if let Some(named) = named {
                certain(&binding.doubt)?;
                found.push((binding.visibility, named));
            }
        }
        // What is external may be in another namespace.
        let best = found.into_iter().min_by_key(|(_, named)| matches!(named, Named::External(_)));
        Ok(best.map(|(seen, named)| self.all_see(viewers, module, seen).then_some(named)))
    }

    fn follow(
        &mut self,
        module: ModuleId,
        path: &[String],
        space: Namespace,
    ) -> Read<Option<Named>> {
        let key = (module, path.to_vec(), space);
        if self.names.following.contains(&key) {
            return Ok(None);
        }
        self.names.following.push(key);
        let named = self.nested(|reader| reader.walk(module, path, space, true));
        self.names.following.pop();
        named
    }

    /// The compiler refuses a name that two globs give different meanings. So once one has it, it
    /// does not matter that another cannot be read.
    fn through_globs(
        &mut self,
        module: ModuleId,
        globs: Vec<Glob>,
        name: &str,
        space: Namespace,
        viewers: &[ModuleId],
    ) -> Read<Option<Named>> {
        let viewers = [viewers, &[module]].concat();
        let (mut found, mut unreadable) = (None::<Named>, None);
        for glob in globs {
            let key = (module, glob.path.clone(), Namespace::Type);
            if self.names.following.contains(&key) {
                continue;
            }
            let named = self.nested(|reader| match reader.follow(module, &glob.path, key.2)? {
                Some(target) => reader.child(&target, name, space, &viewers),
                // It may be found through the very import that is being followed.
                None if !reader.names.following.is_empty() => Ok(None),
                None => decline(format!("`{}::*` is not in the source", glob.path.join("::"))),
            });
            match named {
                Ok(None) => {}
                Ok(Some(named)) if found.as_ref().is_some_and(|first| !first.is(&named)) => {
                    return decline(format!("several globs import a `{name}`"))
                        .help("import it by name");
                }
                Ok(Some(named)) => found = certain(&glob.doubt).map(|()| Some(named))?,
                Err(decline) => unreadable = Some(decline),
            }
        }
        match unreadable.filter(|_| found.is_none()) {
            Some(decline) => Err(decline),
            None => Ok(found),
        }
    }

    fn all_see(&self, viewers: &[ModuleId], owner: ModuleId, visibility: Visibility) -> bool {
        let modules = &self.tree.modules;
        let within = match visibility {
            Visibility::Public => return true,
            Visibility::Restricted => self.tree.root_modules[&modules[owner].in_crate],
            Visibility::Parent => modules[owner].parent.unwrap_or(owner),
            Visibility::Private => owner,
        };
        viewers.iter().all(|viewer| {
            std::iter::successors(Some(*viewer), |it| modules[*it].parent).any(|it| it == within)
        })
    }
}
