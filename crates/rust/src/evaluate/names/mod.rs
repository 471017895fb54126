//! Names for a schema: one that the compiler might resolve in another way is a reason to decline.

mod crates;
mod hidden;
mod impls;
mod libraries;
mod macros;

use std::collections::HashMap;

pub use self::crates::Settings;
pub use self::impls::Member;
pub use self::libraries::{External, Library};
use super::Reader;
use super::decline::{Decline, EvalResult, Explain, certain, decline};
use crate::syntax::resolve::{self, Lookup, Resolver, Risk};
use crate::syntax::tree::{ModuleId, Tree};
pub use crate::syntax::{names_of, resolve::Namespace};

pub type Named = resolve::Named<External>;

#[derive(Default)]
pub struct Names {
    resolved: HashMap<(ModuleId, Vec<String>, Namespace), Option<Named>>,
    crates: crates::Crates,
    hidden: hidden::Hidden,
    impls: impls::Impls,
    macros: macros::Macros,
}

impl Reader<'_> {
    pub fn resolve(
        &mut self,
        from: ModuleId,
        path: &[String],
        space: Namespace,
    ) -> EvalResult<Named> {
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
    ) -> EvalResult<Option<Named>> {
        let key = (from, path.to_vec(), space);
        if let Some(named) = self.names.resolved.get(&key) {
            return Ok(named.clone());
        }
        let named = self.walk(from, path, space, space == Namespace::Macro)?;
        if self.tree.following.is_empty() {
            self.names.resolved.insert(key, named.clone());
        }
        Ok(named)
    }
}

impl Resolver for Reader<'_> {
    type External = External;
    type Error = Box<Decline>;

    fn tree(&mut self) -> &mut Tree {
        &mut self.tree
    }

    fn accept(&mut self, risk: Risk) -> EvalResult<()> {
        match risk {
            Risk::Module(id) => self.spend(1).and(certain(&self.tree.modules[id].uncertainty)),
            Risk::Item(uncertainty) => certain(uncertainty),
            Risk::Macros(module, name) => {
                self.no_macro_declares(module, name)?;
                self.no_derive_declares(module, name)
            }
            Risk::UnknownImport(path) => {
                decline(format!("the import `{}` is not declared in the source", path.join("::")))
                    .help("if a macro declares it, write it out")
            }
            Risk::UnknownGlob(path) => {
                decline(format!("`{}::*` is not in the source", path.join("::")))
            }
            Risk::Ambiguous(name) => {
                decline(format!("several globs import a `{name}`")).help("import it by name")
            }
        }
    }

    fn deeper(&mut self, inner: impl FnOnce(&mut Self) -> Lookup<Self>) -> Lookup<Self> {
        self.nested(inner)
    }

    fn dependency(&mut self, from: ModuleId, name: &str) -> Lookup<Self> {
        self.extern_crate(from, name)
    }

    fn in_external(&mut self, parent: &External, name: &str, by_glob: bool) -> Lookup<Self> {
        match by_glob && !self.glob_imports(parent, name)? {
            true => Ok(None),
            false => self.beneath(parent, name),
        }
    }

    fn in_prelude(name: &str, space: Namespace) -> Option<External> {
        External::in_prelude(name, space)
    }

    fn unknown_import(_: &[String]) -> Option<External> {
        None
    }
}
