//! The modules of some crates, and what each declares and imports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Docs;
use super::attributes::Annotations;
use super::comments::Comments;
use super::local::Resolved;
use super::resolve::Namespace;
use super::unparsed::{CrateItems, Unparsed};

/// A crate whose source is on disk.
#[derive(Clone, Debug, Default)]
pub struct Crate {
    /// As Rust code spells it.
    pub name: String,
    /// Its lib.rs.
    pub root: PathBuf,
    pub features: BTreeSet<String>,
    /// The crate behind each dependency that its manifest renames.
    pub renames: BTreeMap<String, String>,
    /// The `cfg` keys that its build script sets.
    pub cfgs: BTreeMap<String, String>,
    /// What only a build can judge, as `debug_assertions`, `feature=name` or `env=NAME`.
    pub undecided: BTreeSet<String>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// Only the types of these crates are in an `Index`.
    #[default]
    Local,
    Downloaded,
    /// k8s-openapi, which is large and regular. Each module is read when a name leads into it.
    Openapi,
}

/// A source file or an item that is left out, and why.
#[derive(Debug)]
pub struct Skipped {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub reason: Reason,
}

#[derive(Debug)]
pub enum Reason {
    Unreadable(String),
    TooDeep,
}

pub type ModuleId = usize;
pub type DeclarationId = usize;

#[derive(Default)]
pub struct Tree {
    /// The first is the crate that type paths start in.
    pub crates: Vec<Crate>,
    pub root_modules: BTreeMap<usize, ModuleId>,
    pub modules: Vec<Module>,
    pub declarations: Vec<Rc<Declaration>>,
    /// The imports being followed, which may form a cycle.
    pub following: Vec<(ModuleId, UsePath, Namespace)>,
    pub glob_targets: BTreeMap<(ModuleId, UsePath), Option<Resolved>>,
    /// How many paths are being resolved, each for the sake of the one before.
    pub resolving: usize,
    /// The files being read, which `#[path]` can lead back to.
    pub open_files: Vec<PathBuf>,
    /// Of the local crates.
    pub skipped: Vec<Skipped>,
    /// Every file of the local crates that was read, or looked for.
    pub files: Vec<PathBuf>,
    /// Of the bytes that were read, for the files of all crates.
    pub digests: BTreeMap<PathBuf, u64>,
    /// By crate.
    pub items: BTreeMap<usize, CrateItems>,
}

#[derive(Default)]
pub struct Module {
    pub in_crate: usize,
    pub parent: Option<ModuleId>,
    /// Starts with the crate's name.
    pub path: String,
    pub docs: Docs,
    /// Where `docs` stand.
    pub file: PathBuf,
    /// The comments on its `mod` declaration and the plain ones atop its file, with their files.
    pub unread: Vec<(PathBuf, Docs)>,
    /// Imports of all namespaces land here, so a name may have several.
    pub names: BTreeMap<String, Vec<Binding>>,
    pub globs: Vec<Glob>,
    /// Functions, constants, traits and unions.
    pub unparsed: BTreeMap<String, Vec<Rc<Unparsed>>>,
    /// The macros that are invoked among its items.
    pub invocations: Vec<Rc<Unparsed>>,
    pub uncertainty: Option<Uncertainty>,
    /// Where its items are, if they have not been read yet.
    pub unopened: Option<ModuleFile>,
}

pub struct ModuleFile {
    /// From `#[path]`.
    pub given: Option<PathBuf>,
    /// Holds the files of its children, unless the path is given.
    pub directory: PathBuf,
    pub depth: usize,
}

/// Why the compiler may see something else than the tree has.
#[derive(Clone, Debug)]
pub struct Uncertainty {
    pub cause: Cause,
    pub file: Rc<Path>,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Cfg,
    Attribute(String),
    Unreadable,
}

#[derive(Clone)]
pub struct Glob {
    pub visibility: Visibility,
    pub path: UsePath,
    pub uncertainty: Option<Uncertainty>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Visibility {
    Private,
    /// Within the module so many levels up, as `pub(super)`.
    Up(usize),
    /// Within the module so many levels below the crate's root, as `pub(crate)`.
    Down(usize),
    Public,
}

#[derive(Clone)]
pub struct Binding {
    pub visibility: Visibility,
    pub target: Target,
    pub uncertainty: Option<Uncertainty>,
}

#[derive(Clone)]
pub enum Target {
    Module(ModuleId),
    Declaration(DeclarationId),
    Import(UsePath),
}

/// A leading `::` is an empty first name.
pub type UsePath = Vec<String>;

pub struct Declaration {
    pub name: String,
    pub module: ModuleId,
    pub file: Rc<Path>,
    pub line: usize,
    pub comments: Rc<Comments>,
    pub annotations: Annotations,
    /// As written. Those of a kube derive's root are its spec's.
    pub attributes: Rc<[syn::Attribute]>,
    pub generics: syn::Generics,
    /// Type and const parameters, and the defaults of the former.
    pub parameters: Vec<(String, Option<syn::Type>)>,
    pub syntax: Syntax,
}

pub enum Syntax {
    Struct(syn::Fields),
    Enum(Vec<syn::Variant>),
    Alias(Box<syn::Type>),
    /// The struct that `#[derive(CustomResource)]` declares for this spec.
    KubeRoot(DeclarationId),
}
