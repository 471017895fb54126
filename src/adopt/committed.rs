//! The files of a repository that hold CRDs, found by their content.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crdsmith_core::document::{CrdSet, Text};
use crdsmith_core::finding::Finding;
use crdsmith_core::model::{CRD_KIND, Crd};
use crdsmith_core::path::FieldPath;
use crdsmith_rust::workspace::relative;
use rayon::prelude::*;
use regex::Regex;

use super::kinds::Kind;
use super::switched::Switched;
use crate::generate::crd_text::NOTICE;
use crate::generate::in_place::{Holder, is_in_templates};
use crate::input::{has_manifest_extension, read_text};
use crate::write::resolved;

pub const CONTROLLER_GEN_VERSION: &str = "controller-gen.kubebuilder.io/version";

/// Directories whose CRDs are there for tests and readers, and are often other projects'.
const SIDE_DIRECTORIES: [&str; 16] = [
    "3rdparty",
    "docs",
    "e2e",
    "example",
    "examples",
    "external",
    "fixtures",
    "golden",
    "hack",
    "snapshots",
    "test",
    "testdata",
    "tests",
    "third-party",
    "third_party",
    "vendor",
];

/// A larger file that is no manifest by its name is taken for an asset, and is not searched.
const OTHER_FILE_BYTES: u64 = 4 << 20;

pub struct CrdFile {
    /// Absolute.
    pub path: PathBuf,
    pub from_config: PathBuf,
    /// From the top of the repository.
    in_repository: PathBuf,
    text: String,
    /// By its name, or as a chart's template. Of any other file, nothing more is read.
    pub is_manifest: bool,
    /// Empty for a file that cannot be read.
    pub crds: Vec<Crd>,
    /// Why it cannot be read, or cannot be edited in place.
    pub fault: Option<Finding>,
    pub has_other_objects: bool,
    /// It has more around its CRDs than an output could write.
    pub is_wrapped: bool,
    /// For a file in a chart's `templates/`: the values that switch it on.
    pub switches: Option<Vec<FieldPath>>,
    /// Its path has a release's number, as in `bundle/0.3.1/`.
    is_release: bool,
    /// That number is Kubernetes', as in `deploy/kubernetes/v1.31/`.
    is_for_kubernetes: bool,
}

/// The CRD files and the Rust files of the repository around `directory`. The copy that speaks for
/// a CRD comes first. `versions` are those of the project's packages.
pub fn find(directory: &Path, versions: &[String]) -> (Vec<CrdFile>, Vec<PathBuf>) {
    let directory = resolved(directory);
    let top = directory.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&directory);
    let mut walker = ignore::WalkBuilder::new(top);
    walker.git_global(false).ignore(false).parents(false).require_git(false);
    // Neither a submodule nor a build's directory is the project's to write.
    walker.filter_entry(|it| {
        [".git", "CACHEDIR.TAG"].iter().all(|name| !it.path().join(name).exists())
    });
    // A symlink follows its target, which the walk finds too.
    let entries =
        walker.build().flatten().filter(|it| it.file_type().is_some_and(|it| it.is_file()));
    let is_small =
        |it: &ignore::DirEntry| it.metadata().is_ok_and(|it| it.len() <= OTHER_FILE_BYTES);
    let searched = entries.filter(|it| has_manifest_extension(it.path()) || is_small(it));
    let mut paths: Vec<_> = searched.map(|it| it.into_path()).collect();
    let read = |path: &PathBuf| CrdFile::read(path, top, &directory, versions);
    let mut files: Vec<_> = paths.par_iter().filter_map(read).collect();
    files.sort_by_cached_key(|it| {
        let is_in_chart = it.path.ancestors().any(|above| above.join("Chart.yaml").is_file());
        let is_secondary = (it.is_release, it.is_aside(), it.switches.is_some(), it.is_wrapped);
        (is_secondary, !it.crds.iter().any(has_title), is_in_chart, it.path.clone())
    });
    paths.retain(|it| it.extension().is_some_and(|it| it == "rs"));
    paths.sort();
    (files, paths)
}

impl CrdFile {
    fn read(path: &Path, top: &Path, config_directory: &Path, versions: &[String]) -> Option<Self> {
        static NUMBERS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [
                r"(^|[^[:alnum:]])v?\d+\.\d+",
                r"(?:kubernetes|k8s|kube)[-_/\\]?v?(1\.\d\d\b(?:\.\d+)?)",
            ]
            .map(|it| Regex::new(it).expect("the pattern is valid"))
        });
        let source = read_text(path).ok().filter(|it| it.text.contains(CRD_KIND))?;
        let in_repository = path.strip_prefix(top).ok()?.to_owned();
        let (is_template, name) = (is_in_templates(path), in_repository.to_string_lossy());
        let [any_number, kubernetes] = &*NUMBERS;
        let is_kubernetes = |number: &str| versions.iter().all(|it| !it.starts_with(number));
        let is_for_kubernetes = kubernetes.captures(&name).is_some_and(|it| is_kubernetes(&it[1]))
            && !any_number.is_match(&kubernetes.replace(&name, ""));
        let mut file = Self {
            path: path.to_owned(),
            from_config: relative(path, config_directory).unwrap_or_else(|| path.to_owned()),
            text: source.text.clone(),
            is_manifest: is_template || has_manifest_extension(path),
            crds: Vec::new(),
            fault: None,
            has_other_objects: false,
            is_wrapped: false,
            switches: is_template.then(Vec::new),
            is_release: any_number.is_match(&name) && !is_for_kubernetes,
            is_for_kubernetes,
            in_repository,
        };
        if file.is_manifest {
            file.fault = file.read_crds(source, is_template).err().map(|it| *it);
        }
        Some(file)
    }

    fn read_crds(&mut self, source: Text, is_template: bool) -> Result<(), Box<Finding>> {
        let plain = match is_template {
            false => Some(source.clone()),
            true => Switched::read(&source.text).map(|it| {
                self.switches = Some(it.switches);
                Text { text: it.text, ..source.clone() }
            }),
        };
        // An output with `template` would turn JSON into YAML.
        let plain = plain.filter(|it| !is_template || !it.text.trim_start().starts_with('{'));
        let whole = plain.and_then(|it| it.parse().ok()).map(CrdSet::of);
        self.has_other_objects = whole.as_ref().is_some_and(|it| it.skipped > 0);
        self.is_wrapped = whole.is_none() || self.has_other_objects;
        let holder = || Holder::new(source.clone(), is_template);
        let set = match whole {
            Some(set) => set,
            None => CrdSet::of(holder().parse(&[])?),
        };
        let crds = set.complete().map_err(|mut it| Box::new(it.0.swap_remove(0)))?;
        self.crds = crds.into_iter().map(|it| it.crd).collect();
        self.is_wrapped |= self.crds.iter().any(has_lifecycle_metadata);
        if self.is_wrapped {
            holder().updated(&Vec::from_iter(&self.crds), true)?;
        }
        Ok(())
    }

    pub fn crd(&self, group: &str, kind: &str) -> Option<&Crd> {
        self.crds.iter().find(|crd| crd.spec.group == group && crd.spec.names.kind == kind)
    }

    /// Whether it has this CRD. Of a file that cannot be read, the lines have to tell.
    pub fn declares(&self, group: &str, kind: &str) -> bool {
        let has = |key: &str, value: &str| {
            let mut values = self.text.lines().filter_map(|line| line.trim().strip_prefix(key));
            values.any(|found| found.trim().trim_matches(['"', '\'']) == value)
        };
        match self.crds.is_empty() {
            true => {
                has("kind:", CRD_KIND)
                    && has("group:", group)
                    && has("kind:", kind)
                    && self.text.contains("versions")
            }
            false => self.crd(group, kind).is_some(),
        }
    }

    pub fn is_aside(&self) -> bool {
        self.is_for_kubernetes
            || self.in_repository.iter().any(|name| SIDE_DIRECTORIES.iter().any(|it| name == *it))
    }

    /// A release's copy stays as it was released, unless the project has no other.
    pub fn is_superseded(&self, kinds: &[&Kind]) -> bool {
        self.is_release
            && kinds.iter().filter(|it| it.is_in(self)).all(|it| !it.files[0].is_release)
    }

    /// Whether it may speak for a CRD that has other copies.
    pub fn is_live(&self) -> bool {
        !self.is_release && !self.is_aside()
    }

    pub fn is_json(&self) -> bool {
        let mut lines = self.text.lines().map(str::trim);
        lines.find(|it| !it.is_empty() && *it != "---").is_some_and(|it| it.starts_with('{'))
    }

    /// The comment that it starts with, which is often a licence.
    pub fn header(&self) -> Option<String> {
        let lines = self.text.lines().flat_map(|line| line.split('\r'));
        let lines = lines.skip_while(|line| line.trim().is_empty() || *line == "---");
        let comments: Vec<_> = lines.take_while(|line| line.starts_with('#')).collect();
        Some(comments.join("\n")).filter(|it| !it.is_empty() && *it != format!("# {NOTICE}"))
    }

    pub fn has_older_bytes(&self) -> bool {
        self.crds.iter().filter(|crd| !is_from_kube(crd)).any(|crd| {
            let release = crd.metadata.annotations.get(CONTROLLER_GEN_VERSION);
            match release.and_then(|it| it.strip_prefix("v0.")?.split('.').next()?.parse().ok()) {
                Some::<u32>(minor) => minor < 23,
                None => self.text.contains(".filter(x,x==true)"),
            }
        })
    }
}

/// These decide when the CRD is deleted, and no key of an output writes them.
fn has_lifecycle_metadata(crd: &Crd) -> bool {
    let lists = ["finalizers", "ownerReferences"].map(|key| crd.metadata.extra.get(key));
    lists.into_iter().flatten().any(|list| list.as_array().is_some_and(|it| !it.is_empty()))
}

/// controller-gen lists `apiVersion` and `kind` among a root's properties, and kube does not.
pub fn is_from_kube(crd: &Crd) -> bool {
    let mut roots = crd.spec.versions.iter().filter_map(|version| version.root());
    !roots
        .all(|root| root.title.is_none() && root.at(&FieldPath::root().key("apiVersion")).is_some())
        || crd.spec.versions.is_empty()
}

/// kube's derive gives the root one.
pub fn has_title(crd: &Crd) -> bool {
    crd.spec.versions.iter().filter_map(|version| version.root()).any(|root| root.title.is_some())
}
