//! The committed files that crdsmith can write, as outputs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_rust::workspace::{relative, shown};

use super::committed::{CONTROLLER_GEN_VERSION, CrdFile};
use super::kinds::Kind;
use crate::input::{has_manifest_extension, read_crds};
use crate::write::resolved;

/// An entry of the config's `outputs`.
pub struct Output {
    /// Relative to the config.
    pub path: PathBuf,
    /// For a `dir`: the names that are not the default, by kind.
    pub file_names: Option<BTreeMap<String, String>>,
    /// Empty for all.
    pub kinds: Vec<String>,
    pub style: Style,
    pub files: Vec<PathBuf>,
}

/// What a file has beside its CRDs as the sources give them.
#[derive(Default, PartialEq)]
pub struct Style {
    pub in_place: bool,
    /// Although its name does not say so.
    pub is_json: bool,
    pub header: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub switches: Option<Vec<FieldPath>>,
}

/// The file's CRDs that the sources give, each with its kind.
fn own<'a>(
    file: &'a CrdFile,
    kinds: &'a [&'a Kind<'a>],
) -> impl Iterator<Item = (&'a Crd, &'a Kind<'a>)> {
    file.crds.iter().filter_map(|crd| Some((crd, *kinds.iter().find(|kind| kind.is(crd))?)))
}

impl Style {
    /// A file is edited in place unless the config can say all else that is in it.
    fn of(file: &CrdFile, kinds: &[&Kind]) -> Self {
        let mut styles: Vec<_> =
            own(file, kinds).map(|(crd, kind)| Self::whole(file, crd, kind)).collect();
        let converts_alike = |(crd, kind): (&Crd, &Kind)| {
            kind.committed().is_none_or(|main| main.spec.conversion == crd.spec.conversion)
        };
        let is_whole = !file.is_wrapped
            && styles.len() == file.crds.len()
            && styles.iter().all(|it| *it == styles[0])
            && own(file, kinds).all(converts_alike);
        styles.pop().filter(|_| is_whole).unwrap_or(Self { in_place: true, ..Self::default() })
    }

    fn whole(file: &CrdFile, crd: &Crd, kind: &Kind) -> Self {
        // Left to the source are those of `#[kube(...)]`, and a generator's as its plain copy shows them.
        let is_sources = |argument: &str, key: &str| {
            let derives = kind.types.iter().filter_map(|(_, it)| it.resource.kube.as_ref());
            let mut declared =
                derives.flat_map(|kube| kube.all(argument)).filter_map(|it| it.nested.0.first());
            let generated = kind.generator.as_ref().and(kind.committed());
            let is_generated = generated.is_some_and(|it| {
                it.metadata.labels.contains_key(key) || it.metadata.annotations.contains_key(key)
            });
            declared.any(|it| it.value.as_deref() == Some(key))
                || (is_generated && !key.starts_with("helm.sh/"))
        };
        let own = |argument, all: &BTreeMap<String, String>| {
            let mut own = all.clone();
            own.retain(|key, _| key != CONTROLLER_GEN_VERSION && !is_sources(argument, key));
            own
        };
        Self {
            in_place: false,
            is_json: file.switches.is_none()
                && file.is_json()
                && file.path.extension().is_none_or(|it| it != "json"),
            header: file.header(),
            labels: own("label", &crd.metadata.labels),
            annotations: own("annotation", &crd.metadata.annotations),
            switches: file.switches.clone(),
        }
    }
}

/// A `dir` for each directory that has a file to a kind, and else a `file` for each file.
pub fn of(files: &[&CrdFile], kinds: &[&Kind], config_directory: &Path) -> Vec<Output> {
    let config_directory = resolved(config_directory);
    let style = |file: &CrdFile| Style::of(file, kinds);
    // Two groups may have a kind of one name.
    let name = |crd: &Crd| match kinds.iter().filter(|it| it.name == crd.spec.names.kind).count() {
        1 => crd.spec.names.kind.clone(),
        _ => crd.name().to_owned(),
    };
    let output = |path: &Path, files: &[&CrdFile], file_names| {
        let has_others = files.iter().any(|file| own(file, kinds).count() < file.crds.len());
        let own: Vec<_> =
            files.iter().flat_map(|file| own(file, kinds)).map(|it| name(it.0)).collect();
        Output {
            path: relative(path, &config_directory).unwrap_or_else(|| path.to_owned()),
            file_names,
            kinds: if own.len() == kinds.len() && !has_others { Vec::new() } else { own },
            style: style(files[0]),
            files: files.iter().map(|file| shown(&file.path)).collect(),
        }
    };
    let (mut outputs, mut rest) = (Vec::new(), files.to_vec());
    while let Some(directory) = rest.first().and_then(|file| file.path.parent()) {
        let siblings: Vec<_> =
            rest.extract_if(.., |file| file.path.parent() == Some(directory)).collect();
        let file_name = |file: &CrdFile| {
            file.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
        };
        let names: BTreeMap<_, _> =
            siblings.iter().map(|file| (name(&file.crds[0]), file_name(file))).collect();
        let is_bundle = |file: &&CrdFile| {
            file.crds.len() > 1
                || file.has_other_objects
                || !has_manifest_extension(&file.path)
                || file_name(file).starts_with("crds.")
                || file_name(file).starts_with("crd.")
        };
        let is_dir = names.len() == siblings.len()
            && !siblings.iter().any(is_bundle)
            && siblings.iter().all(|file| style(file) == style(siblings[0]))
            && directory != config_directory
            && has_no_other_crds(directory, &siblings);
        if is_dir {
            let mut names = names;
            for crd in siblings.iter().flat_map(|file| &file.crds) {
                let default = format!("{}_{}.yaml", crd.spec.group, crd.spec.names.plural);
                names.retain(|_, name| *name != default);
            }
            outputs.push(output(directory, &siblings, Some(names)));
        } else {
            outputs.extend(siblings.iter().map(|file| output(&file.path, &[file], None)));
        }
    }
    outputs
}

/// In a `dir`, another CRD file would be an orphan, and `diff` would stop at a template.
fn has_no_other_crds(directory: &Path, own: &[&CrdFile]) -> bool {
    let entries = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let others: Vec<_> = entries
        .filter(|path| has_manifest_extension(path) && own.iter().all(|file| file.path != *path))
        .collect();
    read_crds(&others).is_ok_and(|set| set.complete().is_ok_and(|crds| crds.is_empty()))
}
