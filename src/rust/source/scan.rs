//! Reads source files into the tree, each crate when a name first leads into it.

use std::path::Path;
use std::rc::Rc;

use syn::ext::IdentExt;

use super::Docs;
use super::attributes::Annotations;
use super::comments::Comments;
use super::outline::Outline;
use super::tree::{
    Binding, Crate, Declaration, Module, ModuleId, Reason, Skipped, Syntax, Target, Tree, UsePath,
    Visibility,
};

/// Where the items being read stand.
#[derive(Clone, Copy)]
struct Place<'a> {
    module: ModuleId,
    file: &'a Path,
    comments: &'a Rc<Comments>,
    /// Holds the files of child modules.
    directory: &'a Path,
    /// What `#[path]` is relative to.
    path_base: &'a Path,
    /// How many modules and included files lie around them.
    depth: usize,
}

impl Tree {
    pub fn new(first: Crate, dependencies: Vec<Crate>) -> Self {
        let mut tree = Self { crates: [vec![first], dependencies].concat(), ..Self::default() };
        tree.root_module(0);
        tree
    }

    pub(super) fn root_module(&mut self, in_crate: usize) -> ModuleId {
        if let Some(module) = self.root_modules.get(&in_crate) {
            return *module;
        }
        let Crate { name, root, .. } = self.crates[in_crate].clone();
        let module = self.modules.len();
        self.modules.push(Module { in_crate, path: name, file: root.clone(), ..Module::default() });
        self.root_modules.insert(in_crate, module);
        self.read_file(module, &root, directory_of(&root), 0);
        module
    }

    pub(super) fn annotations(&self, module: ModuleId, of: &[syn::Attribute]) -> Annotations {
        Annotations::read(of, &self.crates[self.modules[module].in_crate].features)
    }

    fn read_file(&mut self, module: ModuleId, file: &Path, directory: &Path, depth: usize) {
        let identity = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        if self.open_files.contains(&identity) {
            return;
        }
        let skipped = |line, reason| Skipped { file: file.to_owned(), line, reason };
        let Parsed { syntax: parsed, comments, header, too_deep } = match parse(file, depth) {
            Ok(parsed) => parsed,
            Err((line, why)) => return self.skipped.push(skipped(line, Reason::Unreadable(why))),
        };
        let annotations = self.annotations(module, &parsed.attrs);
        if annotations.excluded {
            return;
        }
        self.skipped.extend(too_deep.into_iter().map(|line| skipped(Some(line), Reason::TooDeep)));
        self.modules[module].docs.lines.extend(annotations.docs.lines);
        self.modules[module].unread.push((file.to_owned(), header));
        self.open_files.push(identity);
        let comments = &Rc::new(comments);
        let place =
            Place { module, file, comments, directory, path_base: directory_of(file), depth };
        parsed.items.into_iter().for_each(|item| self.read_item(place, item));
        self.open_files.pop();
    }

    fn read_item(&mut self, place: Place, item: syn::Item) {
        let is_built = |attrs| !self.annotations(place.module, attrs).excluded;
        match item {
            syn::Item::Mod(item) => self.read_module(place, item),
            syn::Item::Struct(syn::ItemStruct { attrs, vis, ident, generics, fields, .. }) => {
                self.declare(place, &attrs, &vis, &ident, &generics, Syntax::Struct(fields));
            }
            syn::Item::Enum(syn::ItemEnum { attrs, vis, ident, generics, variants, .. }) => {
                let syntax = Syntax::Enum(variants.into_iter().collect());
                self.declare(place, &attrs, &vis, &ident, &generics, syntax);
            }
            syn::Item::Type(syn::ItemType { attrs, vis, ident, generics, ty, .. }) => {
                self.declare(place, &attrs, &vis, &ident, &generics, Syntax::Alias(ty));
            }
            syn::Item::Use(ref item) if is_built(&item.attrs) => {
                let prefix = item.leading_colon.iter().map(|_| String::new()).collect();
                self.import(place.module, visibility(&item.vis), prefix, &item.tree);
            }
            syn::Item::ExternCrate(ref item) if is_built(&item.attrs) => {
                let name = item.rename.as_ref().map_or(&item.ident, |(_, rename)| rename);
                let target = Target::Import(vec![String::new(), name_of(&item.ident)]);
                self.bind(place.module, name_of(name), visibility(&item.vis), target);
            }
            syn::Item::Macro(ref item)
                if item.mac.path.is_ident("include") && is_built(&item.attrs) =>
            {
                if let Ok(name) = item.mac.parse_body::<syn::LitStr>() {
                    let file = directory_of(place.file).join(name.value());
                    self.read_file(place.module, &file, directory_of(&file), place.depth + 1);
                }
            }
            _ => {}
        }
    }

    fn read_module(&mut self, place: Place, item: syn::ItemMod) {
        let annotations = self.annotations(place.module, &item.attrs);
        if annotations.excluded {
            return;
        }
        let name = name_of(&item.ident);
        let parent = &self.modules[place.module];
        let (in_crate, path) = (parent.in_crate, format!("{}::{name}", parent.path));
        let module = self.modules.len();
        self.modules.push(Module {
            in_crate,
            parent: Some(place.module),
            path,
            ..Module::default()
        });
        self.bind(place.module, name.clone(), visibility(&item.vis), Target::Module(module));

        let given = annotations.path.map(|path| place.path_base.join(path));
        let directory = place.directory.join(&name);
        let plain = place.comments.markers_above(&item.attrs, item.ident.span().start().line);
        let (own, unread) = match item.content {
            Some(_) => (annotations.docs, Docs::default()),
            None => (Docs::default(), annotations.docs),
        };
        self.modules[module].docs = own;
        self.modules[module].unread.push((place.file.to_owned(), Docs { plain, ..unread }));
        let depth = place.depth + 1;
        match (item.content, given) {
            (Some((_, items)), given) => {
                self.modules[module].file = place.file.to_owned();
                let directory = &given.unwrap_or(directory);
                let place = Place { module, directory, path_base: directory, depth, ..place };
                items.into_iter().for_each(|item| self.read_item(place, item));
            }
            (None, Some(file)) => {
                self.read_file(module, &file, directory_of(&file), depth);
                self.modules[module].file = file;
            }
            (None, None) => {
                let nested = Some(directory.join("mod.rs")).filter(|file| file.is_file());
                let file = nested.unwrap_or_else(|| directory.with_extension("rs"));
                self.read_file(module, &file, &directory, depth);
                self.modules[module].file = file;
            }
        }
    }

    fn declare(
        &mut self,
        Place { module, file, comments, .. }: Place,
        attributes: &[syn::Attribute],
        written_visibility: &syn::Visibility,
        ident: &syn::Ident,
        generics: &syn::Generics,
        syntax: Syntax,
    ) {
        let mut annotations = self.annotations(module, attributes);
        if annotations.excluded {
            return;
        }
        let line = ident.span().start().line;
        annotations.docs.plain = comments.markers_above(attributes, line);
        let kube_root = annotations.kube_root().map(|name| {
            let only_kube = Annotations { kube: annotations.kube.clone(), ..Default::default() };
            (name.to_owned(), only_kube, Syntax::KubeRoot(self.declarations.len()))
        });
        let own = (name_of(ident), annotations, syntax);
        for (name, annotations, syntax) in std::iter::once(own).chain(kube_root) {
            let target = Target::Declaration(self.declarations.len());
            self.bind(module, name.clone(), visibility(written_visibility), target);
            self.declarations.push(Rc::new(Declaration {
                name,
                module,
                file: file.to_owned(),
                line,
                comments: comments.clone(),
                annotations,
                parameters: generics.params.iter().filter_map(parameter).collect(),
                syntax,
            }));
        }
    }

    fn import(
        &mut self,
        module: ModuleId,
        seen: Visibility,
        mut path: UsePath,
        tree: &syn::UseTree,
    ) {
        let (ident, rename) = match tree {
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(rename) => (&rename.ident, Some(name_of(&rename.rename))),
            syn::UseTree::Glob(_) => return self.modules[module].globs.push((seen, path)),
            syn::UseTree::Path(step) => {
                path.push(name_of(&step.ident));
                return self.import(module, seen, path, &step.tree);
            }
            syn::UseTree::Group(group) => {
                let each = |tree| self.import(module, seen, path.clone(), tree);
                return group.items.iter().for_each(each);
            }
        };
        if ident != "self" {
            path.push(name_of(ident));
        }
        if let Some(name) = rename.or_else(|| path.last().cloned()).filter(|name| name != "_") {
            self.bind(module, name, seen, Target::Import(path));
        }
    }

    fn bind(&mut self, module: ModuleId, name: String, visibility: Visibility, target: Target) {
        self.modules[module].names.entry(name).or_default().push(Binding { visibility, target });
    }
}

struct Parsed {
    syntax: syn::File,
    comments: Comments,
    /// The plain comments atop the file, where Go has a package's markers.
    header: Docs,
    too_deep: Vec<usize>,
}

fn parse(file: &Path, depth: usize) -> Result<Parsed, (Option<usize>, String)> {
    let at_line = |error: syn::Error| (Some(error.span().start().line), error.to_string());
    let text = std::fs::read_to_string(file).map_err(|error| (None, error.to_string()))?;
    let Outline { tokens, too_deep, header_end, starts_with_declaration } =
        Outline::of(&text, depth).map_err(|error| at_line(error.into()))?;
    let comments = Comments::of(&text);
    let mut plain = comments.markers_in(..header_end.unwrap_or(usize::MAX));
    if let Some(line) = header_end.filter(|_| starts_with_declaration) {
        plain.truncate(plain.len().saturating_sub(comments.markers_above(&[], line).len()));
    }
    let header = Docs { plain, ..Docs::default() };
    Ok(Parsed { syntax: syn::parse2(tokens).map_err(at_line)?, comments, header, too_deep })
}

fn parameter(written: &syn::GenericParam) -> Option<(String, Option<syn::Type>)> {
    match written {
        syn::GenericParam::Type(it) => {
            Some((name_of(&it.ident), it.default.clone().map(|(_, ty)| ty)))
        }
        syn::GenericParam::Const(it) => Some((name_of(&it.ident), None)),
        syn::GenericParam::Lifetime(_) => None,
    }
}

fn directory_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

pub(super) fn name_of(ident: &syn::Ident) -> String {
    ident.unraw().to_string()
}

fn visibility(written: &syn::Visibility) -> Visibility {
    match written {
        syn::Visibility::Public(_) => Visibility::Public,
        syn::Visibility::Restricted(_) => Visibility::Restricted,
        syn::Visibility::Inherited => Visibility::Private,
    }
}
