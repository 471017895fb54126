//! From a path in a module to what it names, through imports, globs and other crates.

use crdsmith_core::limits;

use super::tree::{
    Binding, Crate, DeclarationId, Glob, ModuleId, Origin, Target, Tree, Visibility,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Resolved {
    Module(ModuleId),
    Declaration(DeclarationId),
    /// Something that the tree does not hold, by the name that it was declared with.
    Foreign(String),
}

impl Tree {
    pub(super) fn resolve(&mut self, from: ModuleId, path: &[String]) -> Resolved {
        self.resolving += 1;
        let is_shallow = self.resolving <= limits::RUST_NESTING;
        let found = is_shallow.then(|| self.walk(from, path)).flatten();
        self.resolving -= 1;
        found.unwrap_or_else(|| Resolved::Foreign(path.last().cloned().unwrap_or_default()))
    }

    fn walk(&mut self, from: ModuleId, path: &[String]) -> Option<Resolved> {
        let (start, rest) = match path {
            [] => return None,
            [colons, name, rest @ ..] if colons.is_empty() => (self.dependency(from, name), rest),
            [name, rest @ ..] => {
                (self.step(from, name).or_else(|| self.dependency(from, name)), rest)
            }
        };
        rest.iter().fold(start, |reached, name| match reached? {
            Resolved::Module(module) => self.step(module, name),
            _ => None,
        })
    }

    fn step(&mut self, module: ModuleId, name: &str) -> Option<Resolved> {
        match name {
            "crate" => Some(Resolved::Module(self.root_module(self.modules[module].in_crate))),
            "self" => Some(Resolved::Module(module)),
            "super" => self.modules[module].parent.map(Resolved::Module),
            _ => self.look_up(module, name, false),
        }
    }

    fn dependency(&mut self, from: ModuleId, name: &str) -> Option<Resolved> {
        let renames = &self.crates[self.modules[from].in_crate].renames;
        let name = renames.get(name).map_or(name, String::as_str);
        let found = self.local_crates(name).last()?;
        Some(Resolved::Module(self.root_module(found)))
    }

    /// A binary and its package's library may have the same name. The library comes last.
    pub(super) fn local_crates(&self, name: &str) -> impl Iterator<Item = usize> {
        let is_it = move |it: &Crate| it.name == name && it.origin == Origin::Local;
        (0..self.crates.len()).filter(move |position| is_it(&self.crates[*position]))
    }

    /// What `name` means in `module`, or with `exported`, to other crates.
    pub(super) fn look_up(
        &mut self,
        module: ModuleId,
        name: &str,
        exported: bool,
    ) -> Option<Resolved> {
        let key = (module, name.to_owned());
        if self.following.contains(&key) {
            return None;
        }
        // A module's own names shadow those of its globs, which are resolved only if needed.
        let mut scope = module;
        if !self.modules[module].names.contains_key(name) {
            scope = self.scopes(module, exported).into_iter().find(|scope| {
                let bindings = self.modules[*scope].names.get(name).into_iter().flatten();
                bindings.into_iter().any(|it| self.sees(module, *scope, it.visibility, exported))
            })?;
        }
        let mut bindings = self.modules[scope].names[name].clone();
        bindings.retain(|binding| self.sees(module, scope, binding.visibility, exported));
        self.following.push(key);
        let found: Vec<_> = bindings.into_iter().map(|it| self.follow(scope, it)).collect();
        self.following.pop();
        found.into_iter().min_by_key(|found| matches!(found, Resolved::Foreign(_)))
    }

    fn follow(&mut self, scope: ModuleId, binding: Binding) -> Resolved {
        match binding.target {
            Target::Module(module) => Resolved::Module(module),
            Target::Declaration(declaration) => Resolved::Declaration(declaration),
            Target::Import(path) => self.resolve(scope, &path),
        }
    }

    /// `module`, then every module whose names its globs bring in, nearest first.
    pub(super) fn scopes(&mut self, module: ModuleId, exported: bool) -> Vec<ModuleId> {
        let mut scopes = vec![module];
        let mut next = 0;
        while let Some(&scope) = scopes.get(next) {
            for (visibility, target) in self.glob_targets(scope) {
                if self.sees(module, scope, visibility, exported) && !scopes.contains(&target) {
                    scopes.push(target);
                }
            }
            next += 1;
        }
        scopes
    }

    /// While they are being resolved, a module's globs see the ones written before them.
    fn glob_targets(&mut self, module: ModuleId) -> Vec<(Visibility, ModuleId)> {
        if self.modules[module].glob_targets.is_none() {
            self.modules[module].glob_targets = Some(Vec::new());
            let following = std::mem::take(&mut self.following);
            for Glob { visibility, path, .. } in self.modules[module].globs.clone() {
                if let Resolved::Module(target) = self.resolve(module, &path) {
                    let targets = self.modules[module].glob_targets.get_or_insert_default();
                    targets.push((visibility, target));
                }
            }
            self.following = following;
        }
        self.modules[module].glob_targets.clone().unwrap_or_default()
    }

    fn sees(&self, viewer: ModuleId, owner: ModuleId, what: Visibility, exported: bool) -> bool {
        match what {
            Visibility::Public => true,
            _ if exported => false,
            Visibility::Parent | Visibility::Restricted => {
                self.modules[viewer].in_crate == self.modules[owner].in_crate
            }
            Visibility::Private => {
                std::iter::successors(Some(viewer), |module| self.modules[*module].parent)
                    .any(|ancestor| ancestor == owner)
            }
        }
    }
}
