//! Resolves type names within the local crates, taking every risk, to find markers and roots.

use std::convert::Infallible;

use crdsmith_core::limits;

use super::resolve::{Lookup, Named, Namespace, Resolver, Risk};
use super::tree::{Crate, ModuleId, Origin, Tree, Visibility};

/// An external type is known only by the name that it was declared with.
pub type Resolved = Named<String>;

impl Resolver for Tree {
    type External = String;
    type Error = Infallible;

    fn tree(&mut self) -> &mut Tree {
        self
    }

    fn accept(&mut self, _: Risk) -> Result<(), Infallible> {
        Ok(())
    }

    fn deeper(&mut self, inner: impl FnOnce(&mut Self) -> Lookup<Self>) -> Lookup<Self> {
        self.resolving += 1;
        let found = if self.resolving < limits::RUST_NESTING { inner(self) } else { Ok(None) };
        self.resolving -= 1;
        found
    }

    fn dependency(&mut self, from: ModuleId, name: &str) -> Lookup<Self> {
        let name = self.crate_of(from).renames.get(name).map_or(name, String::as_str);
        let found = self.local_crates(name).last();
        Ok(found.map(|it| Named::Module(self.root_module(it))))
    }

    fn in_external(&mut self, _: &String, _: &str, _: bool) -> Lookup<Self> {
        Ok(None)
    }

    fn in_prelude(_: &str, _: Namespace) -> Option<String> {
        None
    }

    fn unknown_import(path: &[String]) -> Option<String> {
        path.last().cloned()
    }

    /// Each is resolved once. An unknown crate's name is looked for through every other glob.
    fn glob_target(&mut self, module: ModuleId, path: &[String]) -> Lookup<Self> {
        let key = (module, path.to_vec());
        if !self.glob_targets.contains_key(&key) {
            self.glob_targets.insert(key.clone(), None);
            let following = std::mem::take(&mut self.following);
            let target = self.follow(module, path, Namespace::Type)?;
            self.following = following;
            self.glob_targets.insert(key.clone(), target);
        }
        Ok(self.glob_targets[&key].clone())
    }
}

impl Tree {
    pub(super) fn resolve(&mut self, from: ModuleId, path: &[String]) -> Resolved {
        let Ok(found) = self.walk(from, path, Namespace::Type, false);
        let found = found.filter(|it| !matches!(it, Named::Variant(..) | Named::Item(_)));
        found.unwrap_or_else(|| Named::External(path.last().cloned().unwrap_or_default()))
    }

    /// A binary and its package's library may have the same name. The library comes last.
    pub(super) fn local_crates(&self, name: &str) -> impl Iterator<Item = usize> {
        let is_it = move |it: &Crate| it.name == name && it.origin == Origin::Local;
        (0..self.crates.len()).filter(move |position| is_it(&self.crates[*position]))
    }

    /// The names that the module itself declares or imports with `pub`.
    pub(super) fn public_names(&self, module: ModuleId) -> Vec<String> {
        let names = self.modules[module].names.iter();
        let public =
            names.filter(|(_, all)| all.iter().any(|it| it.visibility == Visibility::Public));
        public.map(|(name, _)| name.clone()).collect()
    }

    /// What `name` in `module` means to other crates.
    pub(super) fn export(&mut self, module: ModuleId, name: &str) -> Option<Resolved> {
        let Ok(found) = self.in_module(module, name, Namespace::Type, None, &mut [].into());
        found
    }

    /// `module`, then every module whose names its public globs bring in, nearest first.
    pub(super) fn scopes(&mut self, module: ModuleId) -> Vec<ModuleId> {
        let (mut scopes, mut next) = (vec![module], 0);
        while let Some(&scope) = scopes.get(next) {
            for glob in self.modules[scope].globs.clone() {
                if glob.visibility == Visibility::Public
                    && let Ok(Some(Named::Module(target))) = self.glob_target(scope, &glob.path)
                    && !scopes.contains(&target)
                {
                    scopes.push(target);
                }
            }
            next += 1;
        }
        scopes
    }
}
