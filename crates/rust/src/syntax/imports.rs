//! Reads `use` and `extern crate` items into the tree.

use super::scan::{Context, name_of, visibility};
use super::tree::{Binding, Glob, ModuleId, Target, Tree};

impl Tree {
    pub(super) fn read_use(&mut self, context: Context, item: &syn::ItemUse) {
        let annotations = self.annotations(context.module, &item.attrs);
        if !annotations.excluded {
            let prefix = Glob {
                visibility: visibility(&item.vis),
                path: item.leading_colon.iter().map(|_| String::new()).collect(),
                uncertainty: context.uncertainty(annotations.uncertainty()),
            };
            self.import(context.module, prefix, &item.tree);
        }
    }

    pub(super) fn read_extern_crate(&mut self, context: Context, item: &syn::ItemExternCrate) {
        let annotations = self.annotations(context.module, &item.attrs);
        if annotations.excluded {
            return;
        }
        let name = name_of(item.rename.as_ref().map_or(&item.ident, |(_, rename)| rename));
        let path = vec![String::new(), name_of(&item.ident)];
        let (visibility, uncertainty) =
            (visibility(&item.vis), context.uncertainty(annotations.uncertainty()));
        // At the root, it is in scope throughout the crate.
        if self.modules[context.module].parent.is_none() {
            let items = self.items.entry(self.modules[context.module].in_crate).or_default();
            items.extern_crates.insert(name.clone(), name_of(&item.ident));
            if annotations.macro_use {
                items.macro_uses.push(Glob {
                    visibility,
                    path: path.clone(),
                    uncertainty: uncertainty.clone(),
                });
            }
        }
        self.bind(
            context.module,
            name,
            Binding { visibility, target: Target::Import(path), uncertainty },
        );
    }

    fn import(&mut self, module: ModuleId, mut prefix: Glob, tree: &syn::UseTree) {
        let (ident, rename) = match tree {
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(rename) => (&rename.ident, Some(name_of(&rename.rename))),
            syn::UseTree::Glob(_) => return self.modules[module].globs.push(prefix),
            syn::UseTree::Path(step) => {
                prefix.path.push(name_of(&step.ident));
                return self.import(module, prefix, &step.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.import(module, prefix.clone(), it));
            }
        };
        let Glob { visibility, mut path, uncertainty } = prefix;
        if ident != "self" {
            path.push(name_of(ident));
        }
        if let Some(name) = rename.or_else(|| path.last().cloned()).filter(|name| name != "_") {
            self.bind(
                module,
                name,
                Binding { visibility, target: Target::Import(path), uncertainty },
            );
        }
    }
}
