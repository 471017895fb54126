//! The files of a repository that hold CRDs, found by their content.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crdsmith_core::document::{CrdSet, Text};
use crdsmith_core::model::{CRD_KIND, Crd};
use crdsmith_core::path::FieldPath;
use rayon::prelude::*;
use regex::Regex;

use crate::generate::{Switched, crd_text::NOTICE};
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

pub struct CrdFile {
    /// Absolute.
    pub path: PathBuf,
    /// From the top of the repository.
    in_repository: PathBuf,
    text: String,
    /// Empty for a file that cannot be read as it stands.
    pub crds: Vec<Crd>,
    pub has_other_objects: bool,
    /// For a file in a chart's `templates/`: the values that switch it on.
    pub switches: Option<Vec<FieldPath>>,
}

/// Those of the repository around `directory`. The copy that speaks for a CRD comes first.
pub fn find(directory: &Path) -> Vec<CrdFile> {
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
    let paths: Vec<_> =
        entries.map(|it| it.into_path()).filter(|it| has_manifest_extension(it)).collect();
    let mut files: Vec<_> =
        paths.into_par_iter().filter_map(|path| CrdFile::read(path, top)).collect();
    files.sort_by_cached_key(|it| {
        let is_in_chart = it.path.ancestors().any(|above| above.join("Chart.yaml").is_file());
        let is_secondary =
            (it.is_release(), it.is_aside(), it.switches.is_some(), it.has_other_objects);
        (is_secondary, !it.crds.iter().any(has_title), is_in_chart, it.path.clone())
    });
    files
}

impl CrdFile {
    fn read(path: PathBuf, top: &Path) -> Option<Self> {
        let source = read_text(&path).ok().filter(|it| it.text.contains(CRD_KIND))?;
        let is_templates =
            |it: &Path| it.ends_with("templates") && it.with_file_name("Chart.yaml").is_file();
        let text = source.text.clone();
        let (plain, switches) = match path.ancestors().any(is_templates) {
            false => (Some(source), None),
            true => match Switched::read(&text) {
                Some(it) => (Some(Text { text: it.text, ..source }), Some(it.switches)),
                None => (None, Some(Vec::new())),
            },
        };
        let set = plain.and_then(|it| it.parse().ok()).map(CrdSet::of).unwrap_or_default();
        let has_other_objects = set.skipped > 0;
        let crds = set.complete().unwrap_or_default().into_iter().map(|it| it.crd).collect();
        let in_repository = path.strip_prefix(top).ok()?.to_owned();
        Some(Self { path, in_repository, text, crds, has_other_objects, switches })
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
            true => has("kind:", CRD_KIND) && has("group:", group) && has("kind:", kind),
            false => self.crd(group, kind).is_some(),
        }
    }

    pub fn is_aside(&self) -> bool {
        self.in_repository.iter().any(|name| SIDE_DIRECTORIES.iter().any(|it| name == *it))
    }

    /// Whether its path has a release's number, as in `bundle/0.3.1/`.
    pub fn is_release(&self) -> bool {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(^|[^[:alnum:]])v?\d+\.\d+").expect("the pattern is valid")
        });
        NUMBER.is_match(&self.in_repository.to_string_lossy())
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
