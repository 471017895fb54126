//! The committed files that crdsmith can write, as outputs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;
use crdsmith_diff::rules::{CRD_METADATA_CHANGED, DESCRIPTION_CHANGED};
use crdsmith_diff::{self as diff, Change};
use crdsmith_rust::workspace::{relative, shown};

use super::committed::{CONTROLLER_GEN_VERSION, CrdFile};
use super::kinds::Kind;
use crate::generate::rules::{COPIES_DIFFER, COPY_NOT_ADOPTED};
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
#[derive(PartialEq)]
pub struct Style {
    pub header: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub switches: Option<Vec<FieldPath>>,
}

/// The copies that can be outputs. Each of the others gets a finding.
pub fn adoptable<'a>(
    files: &'a [CrdFile],
    kinds: &[Kind],
    findings: &mut Vec<Finding>,
) -> Vec<&'a CrdFile> {
    let mut adopted = Vec::new();
    let mut refused = BTreeMap::<_, Vec<_>>::new();
    for file in files.iter().filter(|file| kinds.iter().any(|kind| kind.is_in(file))) {
        // A release's copy stays as it was released.
        let is_superseded =
            kinds.iter().filter(|it| it.is_in(file)).all(|it| !it.files[0].is_release());
        if file.is_release() && is_superseded {
            continue;
        }
        let difference = difference(file, kinds);
        match obstacle(file, kinds, difference.as_ref().map(|(_, changes)| changes.as_slice())) {
            Some(cause) => refused.entry(cause).or_default().push(shown(&file.path)),
            None => {
                findings.extend(difference.map(|(main, changes)| differs(file, main, &changes)));
                adopted.push(file);
            }
        }
    }
    for ((cause, help), files) in refused {
        let others = files[1..].iter().map(|it| format!("\nso is {}", it.display()));
        let message = format!(
            "{} is left as it is: {cause}{}",
            files[0].display(),
            others.collect::<String>()
        );
        findings.push(Finding::new(&COPY_NOT_ADOPTED, message).file(&files[0]).help(help));
    }
    adopted
}

/// Why crdsmith cannot write the file, and what to do.
fn obstacle(
    file: &CrdFile,
    kinds: &[Kind],
    changes: Option<&[Change]>,
) -> Option<(&'static str, &'static str)> {
    let kind_of = |crd| kinds.iter().find(|kind| kind.is(crd));
    let converts_otherwise = |crd: &Crd| {
        kinds
            .iter()
            .find(|kind| kind.is(crd))
            .and_then(Kind::committed)
            .is_some_and(|main| main.spec.conversion != crd.spec.conversion)
    };
    let style = |crd| Style::of(file, crd, kinds);
    let is_handwritten = |crd| kind_of(crd).is_some_and(|kind| kind.is_handwritten(crd));
    let is_generated = |kind: &Kind| kind.committed().is_some_and(|it| !kind.is_handwritten(it));
    Some(if file.crds.is_empty() && file.switches.is_some() {
        (
            "it is templated by hand",
            "make it an output with `template`, `labels` and `annotations`; or add a plain output \
             inside the chart, and have the template load that with `.Files.Get`. Its kind has to \
             be under `types`",
        )
    } else if file.crds.is_empty() {
        ("it cannot be read as CRDs", "see why with `crdsmith lint FILE`, then add it to `outputs`")
    } else if file.has_other_objects {
        (
            "it holds other objects too",
            "build it from an output, or move its CRDs to a file of their own and add that to `outputs`",
        )
    } else if file.crds.iter().any(|crd| kind_of(crd).is_none()) {
        (
            "it also holds CRDs that no Rust type here makes",
            "move those to a file of their own, list that as a `files` source, and add this one to `outputs`",
        )
    } else if file.crds.iter().filter_map(kind_of).any(|kind| kind.missing_version().is_some()) {
        (
            "it has a version for which there is no Rust type",
            "declare that version, or name what makes this CRD under a source's `functions` or `command`",
        )
    } else if file.crds.iter().any(is_handwritten) && kinds.iter().any(is_generated) {
        (
            "kube's derive did not write it",
            "move what it says beyond its type into the type, as attributes or markers; then list \
             the type under `types`, and add the file to `outputs`",
        )
    } else if file.crds.iter().any(converts_otherwise)
        || file.crds.iter().any(|crd| style(crd) != style(&file.crds[0]))
    {
        (
            "its conversion, labels or annotations are not those that one output could give",
            "build it from an output, as with a kustomize patch",
        )
    } else if file.is_aside() && changes.is_some() {
        (
            "it is a test's or an example's, and differs from the CRD that is shipped",
            "if it is only stale, add it to `outputs`",
        )
    } else {
        return None;
    })
}

/// How the file differs in meaning from the copy that speaks for one of its CRDs.
fn difference<'a>(file: &CrdFile, kinds: &[Kind<'a>]) -> Option<(&'a CrdFile, Vec<Change>)> {
    kinds.iter().find_map(|kind| {
        let own = file.crd(kind.group, kind.name)?;
        let (main, crd) =
            kind.files.iter().find_map(|it| Some((*it, it.crd(kind.group, kind.name)?)))?;
        let mut changes = if own == crd { Vec::new() } else { diff::compare([own], [crd]) };
        changes.retain(|it| *it.rule != DESCRIPTION_CHANGED && *it.rule != CRD_METADATA_CHANGED);
        (!changes.is_empty()).then_some((main, changes))
    })
}

fn differs(file: &CrdFile, main: &CrdFile, changes: &[Change]) -> Finding {
    let (path, main, first) = (shown(&file.path), shown(&main.path), &changes[0]);
    let place = first.path.as_ref().map(|path| format!("`{path}`: ")).unwrap_or_default();
    let message = format!(
        "{} differs from {} by {}, such as {place}{}",
        path.display(),
        main.display(),
        count(changes.len(), "change"),
        first.what
    );
    let help = "`generate` makes them the same; if they are meant to differ, remove that output";
    Finding::new(&COPIES_DIFFER, message).file(path).crd(&first.crd).help(help)
}

impl Style {
    fn of(file: &CrdFile, crd: &Crd, kinds: &[Kind]) -> Self {
        let kind = kinds.iter().find(|kind| kind.is(crd));
        // Left to the source are those of `#[kube(...)]`, and a generator's as its plain copy shows them.
        let is_sources = |argument: &str, key: &str| {
            let derives = kind
                .iter()
                .flat_map(|it| &it.types)
                .filter_map(|(_, it)| it.resource.kube.as_ref());
            let mut declared =
                derives.flat_map(|kube| kube.all(argument)).filter_map(|it| it.nested.0.first());
            let generated = kind.filter(|it| it.generator.is_some()).and_then(Kind::committed);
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
            header: file.header(),
            labels: own("label", &crd.metadata.labels),
            annotations: own("annotation", &crd.metadata.annotations),
            switches: file.switches.clone(),
        }
    }
}

/// A `dir` for each directory that has a file to a kind, and else a `file` for each file.
pub fn of(files: &[&CrdFile], kinds: &[Kind], config_directory: &Path) -> Vec<Output> {
    let config_directory = resolved(config_directory);
    let style = |file: &CrdFile| Style::of(file, &file.crds[0], kinds);
    // Two groups may have a kind of one name.
    let name = |crd: &Crd| match kinds.iter().filter(|it| it.name == crd.spec.names.kind).count() {
        1 => crd.spec.names.kind.clone(),
        _ => crd.name().to_owned(),
    };
    let output = |path: &Path, files: &[&CrdFile], file_names| {
        let own: Vec<_> = files.iter().flat_map(|file| &file.crds).map(name).collect();
        Output {
            path: relative(path, &config_directory).unwrap_or_else(|| path.to_owned()),
            file_names,
            kinds: if own.len() == kinds.len() { Vec::new() } else { own },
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
