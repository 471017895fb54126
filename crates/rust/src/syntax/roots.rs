//! Which types of a crate are CRD roots, and by what paths other crates can name them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;

use super::local::Resolved;
use super::tree::{Declaration, DeclarationId, ModuleId, Syntax, Tree};

/// A type that the first crate declares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    /// Through the modules that hold it, without the crate's name.
    pub path: String,
    /// The same path if it is public, or else the shortest re-export.
    pub public_path: Option<String>,
    pub file: PathBuf,
    pub line: usize,
    pub is_root: bool,
}

impl Declared {
    /// The path to write in a config.
    pub fn best_path(&self) -> &str {
        self.public_path.as_deref().unwrap_or(&self.path)
    }
}

/// The first crate is read first, so its root is the first module.
const ROOT: ModuleId = 0;

impl Tree {
    /// The first crate's structs, enums and aliases, in written order.
    pub fn declared(&mut self) -> Vec<Declared> {
        let mut exports = self.exports();
        let mut all = Vec::new();
        for (id, declaration) in self.declarations.clone().into_iter().enumerate() {
            if self.modules[declaration.module].in_crate != 0 {
                continue;
            }
            let path = self.path_in_crate(&declaration);
            let shortest = exports.remove(&id);
            let is_public = self.exported(&path) == Some(Resolved::Declaration(id));
            all.push(Declared {
                public_path: if is_public { Some(path.clone()) } else { shortest },
                path,
                file: declaration.file.to_path_buf(),
                line: declaration.line,
                is_root: self.is_root(&declaration),
            });
        }
        all
    }

    /// The `Declared::path` of the first crate's type that `path` names, public or not.
    pub fn declared_path(&mut self, path: &str) -> Option<String> {
        let declaration = self.find(path).map(|id| &self.declarations[id])?;
        (self.modules[declaration.module].in_crate == 0).then(|| self.path_in_crate(declaration))
    }

    /// The type that a path from the first crate's root names, public or not.
    pub(super) fn find(&mut self, path: &str) -> Option<DeclarationId> {
        let names: Vec<_> =
            ["crate"].into_iter().chain(path.split("::")).map(String::from).collect();
        match self.resolve(ROOT, &names) {
            Resolved::Declaration(declaration) => Some(declaration),
            _ => None,
        }
    }

    fn path_in_crate(&self, declaration: &Declaration) -> String {
        let modules = self.modules[declaration.module].path.split("::").skip(1);
        modules.chain([declaration.name.as_str()]).collect::<Vec<_>>().join("::")
    }

    fn is_root(&self, declaration: &Declaration) -> bool {
        let annotations = &declaration.annotations;
        let skipped = annotations.docs.has_marker("+kubebuilder:skip")
            || self.modules[declaration.module].docs.has_marker("+kubebuilder:skip");
        !skipped
            && match declaration.syntax {
                // Without a schema it only reads somebody else's resource, as kopium's types do.
                Syntax::KubeRoot(spec) => {
                    annotations.kube.value("schema") != Some("disabled")
                        || self.declarations[spec].annotations.derives_schema()
                }
                Syntax::Struct(_) => {
                    // As in Go, the group may stand on the module.
                    let is_root_of_module = annotations.docs.has_marker("+kubebuilder:object:root")
                        && self.modules[declaration.module].docs.has_marker("+groupName");
                    annotations.kube_root().is_none()
                        && annotations.derives_schema()
                        && (annotations.docs.has_marker("+groupName") || is_root_of_module)
                }
                Syntax::Enum(_) | Syntax::Alias(_) => false,
            }
    }

    fn exported(&mut self, path: &str) -> Option<Resolved> {
        path.split("::").try_fold(Resolved::Module(ROOT), |reached, name| match reached {
            Resolved::Module(module) => self.export(module, name),
            _ => None,
        })
    }

    /// The shortest public path of each type that has one.
    fn exports(&mut self) -> BTreeMap<DeclarationId, String> {
        let mut exports = BTreeMap::new();
        let mut seen = BTreeSet::from([ROOT]);
        let mut queue = VecDeque::from([(ROOT, String::new())]);
        while let Some((module, prefix)) = queue.pop_front() {
            let scopes = self.scopes(module).into_iter();
            let names: BTreeSet<_> = scopes.flat_map(|scope| self.public_names(scope)).collect();
            for name in names {
                match self.export(module, &name) {
                    Some(Resolved::Declaration(id)) => {
                        exports.entry(id).or_insert_with(|| format!("{prefix}{name}"));
                    }
                    Some(Resolved::Module(child)) if seen.insert(child) => {
                        queue.push_back((child, format!("{prefix}{name}::")));
                    }
                    _ => {}
                }
            }
        }
        exports
    }
}
