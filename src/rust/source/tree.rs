//! The modules of the local crates, and what each declares and imports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use super::Docs;
use super::attributes::Annotations;
use super::comments::Comments;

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

pub(super) type ModuleId = usize;
pub(super) type DeclarationId = usize;

#[derive(Default)]
pub struct Tree {
    /// The first is the crate that type paths start in.
    pub(super) crates: Vec<Crate>,
    pub(super) root_modules: BTreeMap<usize, ModuleId>,
    pub(super) modules: Vec<Module>,
    pub(super) declarations: Vec<Rc<Declaration>>,
    /// The imports being followed, which may form a cycle.
    pub(super) following: Vec<(ModuleId, String)>,
    /// How many paths are being resolved, each for the sake of the one before.
    pub(super) resolving: usize,
    /// The files being read, which `#[path]` can lead back to.
    pub(super) open_files: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
}

#[derive(Default)]
pub(super) struct Module {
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
    pub globs: Vec<(Visibility, UsePath)>,
    /// The local modules among `globs`, once they are asked for.
    pub glob_targets: Option<Vec<(Visibility, ModuleId)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Visibility {
    Private,
    Restricted,
    Public,
}

#[derive(Clone)]
pub(super) struct Binding {
    pub visibility: Visibility,
    pub target: Target,
}

#[derive(Clone)]
pub(super) enum Target {
    Module(ModuleId),
    Declaration(DeclarationId),
    Import(UsePath),
}

/// A leading `::` is an empty first name.
pub(super) type UsePath = Vec<String>;

pub(super) struct Declaration {
    pub name: String,
    pub module: ModuleId,
    pub file: PathBuf,
    pub line: usize,
    pub comments: Rc<Comments>,
    pub annotations: Annotations,
    /// Type and const parameters, and the defaults of the former.
    pub parameters: Vec<(String, Option<syn::Type>)>,
    pub syntax: Syntax,
}

pub(super) enum Syntax {
    Struct(syn::Fields),
    Enum(Vec<syn::Variant>),
    Alias(Box<syn::Type>),
    /// The struct that `#[derive(CustomResource)]` declares for this spec.
    KubeRoot(DeclarationId),
}
