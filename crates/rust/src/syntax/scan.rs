//! Reads source files into the tree, each crate when a name first leads into it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::rc::Rc;
use std::{fs, io};

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::ext::IdentExt;

use super::Docs;
use super::attributes::Annotations;
use super::comments::Comments;
use super::outline::{Outline, PLACEHOLDER};
use super::tree::{
    Binding, Cause, Crate, Declaration, Module, ModuleFile, ModuleId, Origin, Reason, Skipped,
    Syntax, Target, Tree, Uncertainty, Visibility,
};

/// Where the items being read stand.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub module: ModuleId,
    pub file: &'a Rc<Path>,
    comments: &'a Rc<Comments>,
    /// What the file's placeholders stand for.
    unparsed: &'a [Vec<TokenTree>],
    /// Holds the files of child modules.
    directory: &'a Path,
    /// What `#[path]` is relative to.
    path_base: &'a Path,
    /// How many modules and included files lie around them.
    depth: usize,
}

impl Context<'_> {
    pub fn uncertainty(&self, found: Option<(Cause, usize)>) -> Option<Uncertainty> {
        found.map(|(cause, line)| Uncertainty { cause, file: self.file.clone(), line })
    }
}

impl Tree {
    pub fn new(first: Crate, dependencies: Vec<Crate>) -> Self {
        let mut tree = Self { crates: [vec![first], dependencies].concat(), ..Self::default() };
        tree.root_module(0);
        tree
    }

    pub fn root_module(&mut self, in_crate: usize) -> ModuleId {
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

    pub fn crate_of(&self, module: ModuleId) -> &Crate {
        &self.crates[self.modules[module].in_crate]
    }

    pub fn is_local(&self, module: ModuleId) -> bool {
        self.crate_of(module).origin == Origin::Local
    }

    pub(super) fn annotations(&self, module: ModuleId, of: &[syn::Attribute]) -> Annotations {
        Annotations::read(of, self.crate_of(module))
    }

    /// Reads the module's file, if that has been put off.
    pub fn open(&mut self, module: ModuleId) {
        let Some(ModuleFile { given, directory, depth }) = self.modules[module].unopened.take()
        else {
            return;
        };
        let directory = given.as_deref().map_or(directory, |file| directory_of(file).to_owned());
        let nested = || Some(directory.join("mod.rs")).filter(|file| file.is_file());
        let file = given.or_else(nested).unwrap_or_else(|| directory.with_extension("rs"));
        self.read_file(module, &file, &directory, depth);
        self.modules[module].file = file;
    }

    fn skip(&mut self, module: ModuleId, file: &Path, line: Option<usize>, reason: Reason) {
        let uncertainty =
            Uncertainty { cause: Cause::Unreadable, file: file.into(), line: line.unwrap_or(1) };
        self.modules[module].uncertainty = Some(uncertainty);
        if self.is_local(module) {
            self.skipped.push(Skipped { file: file.to_owned(), line, reason });
        }
    }

    /// Every source file is read here, so that a cache can be keyed by these very bytes.
    pub fn read_text(&mut self, file: &Path, origin: Origin) -> io::Result<String> {
        let content = fs::read(file);
        self.files.extend((origin == Origin::Local).then(|| file.to_owned()));
        self.digests.entry(file.to_owned()).or_insert(content_digest(content.as_deref().ok()));
        String::from_utf8(content?).map_err(io::Error::other)
    }

    fn read_file(&mut self, module: ModuleId, file: &Path, directory: &Path, depth: usize) {
        let identity = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        if self.open_files.contains(&identity) {
            return;
        }
        let origin = self.crate_of(module).origin;
        let text = self.read_text(file, origin);
        // A module without a file does not compile, so the `cfg` that guards it cannot hold.
        if text.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
            && matches!(
                self.modules[module].uncertainty,
                Some(Uncertainty { cause: Cause::Cfg, .. })
            )
        {
            return;
        }
        let text = text.map_err(|error| (None, error.to_string()));
        let Parsed { syntax, unparsed, comments, header, too_deep } =
            match text.and_then(|text| parse(text, depth, origin)) {
                Ok(parsed) => parsed,
                Err((line, why)) => return self.skip(module, file, line, Reason::Unreadable(why)),
            };
        let annotations = self.annotations(module, &syntax.attrs);
        if annotations.excluded {
            return;
        }
        too_deep.into_iter().for_each(|line| self.skip(module, file, Some(line), Reason::TooDeep));
        let context = Context {
            module,
            file: &file.into(),
            comments: &Rc::new(comments),
            unparsed: &unparsed,
            directory,
            path_base: directory_of(file),
            depth,
        };
        let own = &mut self.modules[module];
        own.uncertainty = own
            .uncertainty
            .take()
            .or(context.uncertainty(annotations.undecided.map(|it| (Cause::Cfg, it))));
        own.docs.lines.extend(annotations.docs.lines);
        own.unread.push((file.to_owned(), header));
        self.open_files.push(identity);
        syntax.items.into_iter().for_each(|item| self.read_item(context, item));
        self.open_files.pop();
    }

    fn read_item(&mut self, context: Context, item: syn::Item) {
        match item {
            syn::Item::Mod(item) => self.read_module(context, item),
            syn::Item::Struct(syn::ItemStruct { attrs, vis, ident, generics, fields, .. }) => {
                self.declare(context, attrs, &vis, &ident, &generics, Syntax::Struct(fields));
            }
            syn::Item::Enum(syn::ItemEnum { attrs, vis, ident, generics, variants, .. }) => {
                let syntax = Syntax::Enum(variants.into_iter().collect());
                self.declare(context, attrs, &vis, &ident, &generics, syntax);
            }
            syn::Item::Type(syn::ItemType { attrs, vis, ident, generics, ty, .. }) => {
                self.declare(context, attrs, &vis, &ident, &generics, Syntax::Alias(ty));
            }
            syn::Item::Use(item) => self.read_use(context, &item),
            syn::Item::ExternCrate(item) => self.read_extern_crate(context, &item),
            syn::Item::Macro(item) if item.mac.path.is_ident(PLACEHOLDER) => {
                let number = item.mac.tokens.to_string().parse::<usize>().ok();
                if let Some(tokens) = number.and_then(|number| context.unparsed.get(number)) {
                    self.read_unparsed(context, tokens.clone());
                }
            }
            syn::Item::Macro(item) => self.read_include(context, &item),
            _ => {}
        }
    }

    fn read_include(&mut self, context: Context, item: &syn::ItemMacro) {
        let annotations = self.annotations(context.module, &item.attrs);
        match item.mac.parse_body::<syn::LitStr>() {
            _ if annotations.excluded => {}
            Ok(name) => {
                let module = &mut self.modules[context.module];
                module.uncertainty =
                    module.uncertainty.take().or(context.uncertainty(annotations.uncertainty()));
                let file = directory_of(context.file).join(name.value());
                self.read_file(context.module, &file, directory_of(&file), context.depth + 1);
            }
            // What its build script writes is macros only.
            Err(_) if self.crate_of(context.module).origin == Origin::Openapi => {}
            Err(_) => self.read_unparsed(context, item.to_token_stream().into_iter().collect()),
        }
    }

    fn read_module(&mut self, context: Context, item: syn::ItemMod) {
        let annotations = self.annotations(context.module, &item.attrs);
        if annotations.excluded {
            return;
        }
        let name = name_of(&item.ident);
        let parent = &self.modules[context.module];
        let (in_crate, path) = (parent.in_crate, format!("{}::{name}", parent.path));
        let uncertainty =
            context.uncertainty(annotations.uncertainty()).or(parent.uncertainty.clone());
        let module = self.modules.len();
        self.modules.push(Module {
            in_crate,
            parent: Some(context.module),
            path,
            uncertainty: uncertainty.clone(),
            ..Module::default()
        });
        let (visibility, target) = (visibility(&item.vis), Target::Module(module));
        self.bind(context.module, name.clone(), Binding { visibility, target, uncertainty });

        let given = annotations.path.map(|path| context.path_base.join(path));
        let directory = context.directory.join(&name);
        let plain = context.comments.markers_above(&item.attrs, item.ident.span().start().line);
        let (own, unread) = match item.content {
            Some(_) => (annotations.docs, Docs::default()),
            None => (Docs::default(), annotations.docs),
        };
        self.modules[module].docs = own;
        self.modules[module].unread.push((context.file.to_path_buf(), Docs { plain, ..unread }));
        let depth = context.depth + 1;
        match (item.content, given) {
            (Some((_, items)), given) => {
                self.modules[module].file = context.file.to_path_buf();
                let directory = &given.unwrap_or(directory);
                let context = Context { module, directory, path_base: directory, depth, ..context };
                items.into_iter().for_each(|item| self.read_item(context, item));
            }
            (None, given) => {
                self.modules[module].unopened = Some(ModuleFile { given, directory, depth });
                if self.crates[in_crate].origin != Origin::Openapi {
                    self.open(module);
                }
            }
        }
    }

    fn declare(
        &mut self,
        context: Context,
        attributes: Vec<syn::Attribute>,
        written_visibility: &syn::Visibility,
        ident: &syn::Ident,
        generics: &syn::Generics,
        syntax: Syntax,
    ) {
        let Context { module, file, comments, .. } = context;
        let attributes: Rc<[_]> = attributes.into();
        let mut annotations = self.annotations(module, &attributes);
        if annotations.excluded {
            return;
        }
        let line = ident.span().start().line;
        annotations.docs.plain = comments.markers_above(&attributes, line);
        let uncertainty = context.uncertainty(annotations.undecided.map(|line| (Cause::Cfg, line)));
        let kube_root = annotations.kube_root().map(|name| {
            let only_kube = Annotations { kube: annotations.kube.clone(), ..Default::default() };
            (name.to_owned(), only_kube, Syntax::KubeRoot(self.declarations.len()))
        });
        let own = (name_of(ident), annotations, syntax);
        for (name, annotations, syntax) in std::iter::once(own).chain(kube_root) {
            let target = Target::Declaration(self.declarations.len());
            let visibility = visibility(written_visibility);
            self.bind(
                module,
                name.clone(),
                Binding { visibility, target, uncertainty: uncertainty.clone() },
            );
            self.declarations.push(Rc::new(Declaration {
                name,
                module,
                file: file.clone(),
                line,
                attributes: attributes.clone(),
                generics: generics.clone(),
                comments: comments.clone(),
                annotations,
                parameters: generics.params.iter().filter_map(parameter).collect(),
                syntax,
            }));
        }
    }

    pub(super) fn bind(&mut self, module: ModuleId, name: String, binding: Binding) {
        self.modules[module].names.entry(name).or_default().push(binding);
    }
}

struct Parsed {
    syntax: syn::File,
    unparsed: Vec<Vec<TokenTree>>,
    comments: Comments,
    /// The plain comments atop the file, where Go has a package's markers.
    header: Docs,
    too_deep: Vec<usize>,
}

/// `None` stands for a file that is absent.
pub fn content_digest(content: Option<&[u8]>) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(content)
}

fn parse(text: String, depth: usize, origin: Origin) -> Result<Parsed, (Option<usize>, String)> {
    let at_line = |error: syn::Error| (Some(error.span().start().line), error.to_string());
    let text = match origin {
        Origin::Openapi => without_reading_and_merging(&text),
        // The compiler does this too, also within strings and block comments.
        _ if text.contains('\r') => text.replace("\r\n", "\n"),
        _ => text,
    };
    let Outline { tokens, unparsed, too_deep, header_end, starts_with_declaration } =
        Outline::of(&text, depth).map_err(|error| at_line(error.into()))?;
    let comments = Comments::of(&text);
    let mut plain = comments.markers_in(..header_end.unwrap_or(usize::MAX));
    if let Some(line) = header_end.filter(|_| starts_with_declaration) {
        plain.truncate(plain.len().saturating_sub(comments.markers_above(&[], line).len()));
    }
    let header = Docs { plain, ..Docs::default() };
    Ok(Parsed {
        syntax: syn::parse2(tokens).map_err(at_line)?,
        unparsed,
        comments,
        header,
        too_deep,
    })
}

/// Blanks the two thirds of a k8s-openapi file that no schema depends on.
fn without_reading_and_merging(text: &str) -> String {
    let (mut kept, mut is_skipping) = (String::new(), false);
    for line in text.lines() {
        is_skipping |= line.ends_with('{')
            && (line.starts_with("impl<'de> ") || line.starts_with("impl crate::DeepMerge for "));
        if !is_skipping && !line.trim_start().starts_with("//") {
            kept.push_str(line);
        }
        is_skipping &= line != "}";
        kept.push('\n');
    }
    kept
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

/// A leading `::` is an empty first name.
pub fn names_of(path: &syn::Path) -> Vec<String> {
    let names = path.segments.iter().map(|segment| name_of(&segment.ident));
    path.leading_colon.iter().map(|_| String::new()).chain(names).collect()
}

pub fn written_arguments(path: &syn::Path) -> impl Iterator<Item = &syn::GenericArgument> {
    let all = path.segments.last().and_then(|segment| match &segment.arguments {
        syn::PathArguments::AngleBracketed(written) => Some(&written.args),
        _ => None,
    });
    all.into_iter().flatten().filter(|it| !matches!(it, syn::GenericArgument::Lifetime(_)))
}

pub(super) fn visibility(written: &syn::Visibility) -> Visibility {
    match written {
        syn::Visibility::Public(_) => Visibility::Public,
        // The path leads to a module around the item, so counting its steps finds that.
        syn::Visibility::Restricted(it) => {
            let names = names_of(&it.path);
            let count = |words: &[&str]| names.iter().filter(|it| words.contains(&&***it)).count();
            let (up, down) = (count(&["super"]), names.len() - count(&["crate", "self", "super"]));
            match up.saturating_sub(down) {
                _ if count(&["crate"]) > 0 => Visibility::Down(down.saturating_sub(up)),
                0 => Visibility::Private,
                levels => Visibility::Up(levels),
            }
        }
        syn::Visibility::Inherited => Visibility::Private,
    }
}
