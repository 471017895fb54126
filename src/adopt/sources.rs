//! The sources that reproduce a project's CRDs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::model::{Conversion, Crd};
use crdsmith_rust::rules::PACKAGE_NOT_A_LIBRARY;
use crdsmith_rust::workspace::shown;

use super::committed::{has_title, is_from_kube};
use super::copies::summary;
use super::discover::{Discovery, FoundCrate, FoundType};
use super::generators::Call;
use super::kinds::Kind;
use crate::generate::rules::CRD_NOT_REPRODUCED;

/// An entry of the config's `sources`.
#[derive(Default)]
pub struct Source {
    pub package: String,
    pub(super) bin: Option<String>,
    /// The generator's subcommand, if any, where the source is the binary run as a `command`.
    pub(super) command: Option<Option<String>>,
    pub(super) has_kube_profile: bool,
    pub(super) needs_kube_version: bool,
    pub has_old_schemars: bool,
    pub(super) features: BTreeSet<String>,
    pub types: BTreeSet<String>,
    pub functions: BTreeSet<String>,
    pub skip_types: BTreeSet<String>,
    pub(super) drops_descriptions: bool,
    pub(super) storage_version: BTreeMap<String, String>,
    pub(super) version_order: BTreeMap<String, Vec<String>>,
    /// The file that has them, and their names.
    pub(super) kept_versions: BTreeMap<String, (PathBuf, Vec<String>)>,
    pub(super) conversion: BTreeMap<String, Conversion>,
    pub(super) preserve_unknown_fields: Option<bool>,
}

/// Each source with its crate.
#[derive(Default)]
struct Sources<'a>(Vec<(&'a FoundCrate, Source)>);

impl<'a> Sources<'a> {
    fn entry(&mut self, found: &'a FoundCrate, wanted: Source) -> &mut Source {
        let key = |it: &Source| (it.command.clone(), it.has_kube_profile, it.drops_descriptions);
        let is_it =
            |(of, it): &(&FoundCrate, Source)| std::ptr::eq(*of, found) && key(it) == key(&wanted);
        let position = self.0.iter().position(is_it).unwrap_or(self.0.len());
        if position == self.0.len() {
            let source = Source {
                package: found.package.clone(),
                bin: found.bin.clone().filter(|_| !found.is_default || wanted.command.is_some()),
                needs_kube_version: found.needs_kube_version,
                has_old_schemars: found.has_old_schemars,
                features: found.required_features.iter().cloned().collect(),
                ..wanted
            };
            self.0.push((found, source));
        }
        &mut self.0[position].1
    }

    fn add_type(
        &mut self,
        (of, found): (&'a FoundCrate, &FoundType),
        committed: Option<&Crd>,
    ) -> &mut Source {
        let has_kube_profile = found.resource.kube.is_some()
            && (of.has_old_schemars || committed.is_some_and(is_from_kube));
        let drops_descriptions = committed.is_some_and(|crd| !has_descriptions(crd));
        let source =
            self.entry(of, Source { has_kube_profile, drops_descriptions, ..Source::default() });
        source.types.insert(found.path().to_owned());
        source.features.extend(found.features.iter().cloned());
        source
    }

    /// The first source of each crate skips the types that none lists.
    fn finish(mut self, discovery: &Discovery, findings: &mut Vec<Finding>) -> Vec<Source> {
        let mut sources = Vec::new();
        for found in &discovery.crates {
            let own = self.0.extract_if(.., |(of, _)| std::ptr::eq(*of, found));
            let mut own: Vec<_> = own.map(|(_, source)| source).collect();
            let (listed, skipped): (Vec<_>, Vec<_>) = found
                .types
                .iter()
                .partition(|it| own.iter().any(|source| source.types.contains(it.path())));
            // A read needs no path to the type, and a build does.
            let built = listed.into_iter().filter(|_| found.has_old_schemars);
            findings.extend(built.filter_map(FoundType::privacy_error));
            if let Some(first) = own.iter_mut().find(|source| source.command.is_none()) {
                first.skip_types.extend(skipped.into_iter().map(|it| it.path().to_owned()));
            }
            sources.extend(own);
        }
        sources
    }
}

/// For a project that neither commits a CRD of its own nor has a program that makes one.
pub fn of_new_project(
    discovery: &Discovery,
    kinds: &[&Kind],
    findings: &mut Vec<Finding>,
) -> Vec<Source> {
    let is_foreign = |it: &FoundType| {
        // The server keeps these groups for Kubernetes' own projects, which say so in an annotation.
        let is_reserved = it.resource.group.ends_with(".k8s.io")
            && it.resource.kube.as_ref().is_some_and(|kube| !kube.has("annotation"));
        is_reserved
            || kinds.iter().any(|kind| {
                kind.is_foreign && kind.group == it.resource.group && kind.name == it.resource.kind
            })
    };
    let has_library = discovery.crates.iter().any(|it| it.bin.is_none() && !it.types.is_empty());
    let mut sources = Sources::default();
    for found in &discovery.crates {
        let types: Vec<_> = found.types.iter().filter(|it| !is_foreign(it)).collect();
        // Beside an API library, a binary's own types are more often a tool's than the product's.
        if let (Some(bin), Some(first), true) = (&found.bin, types.first(), has_library) {
            let paths: Vec<_> = types.iter().map(|it| it.path()).collect();
            let (package, paths) = (&found.package, paths.join(", "));
            let message =
                format!("the binary `{bin}` has CRD types of its own, which are not listed");
            let help = format!(
                "to ship them, add the source `{{package: {package}, bin: {bin}, types: [{paths}]}}`"
            );
            let finding = Finding::new(&PACKAGE_NOT_A_LIBRARY, message).level(Level::Warning);
            findings.push(first.locate(finding.help(help)));
        } else {
            types.into_iter().for_each(|it| _ = sources.add_type((found, it), None));
        }
    }
    sources.finish(discovery, findings)
}

/// A warning for each kind whose types do not give what the project ships. Of those that could not
/// be compared, one for each reason why they may not.
pub fn differences(kinds: &[&Kind]) -> Vec<Finding> {
    let (mut findings, mut names) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for kind in kinds.iter().filter(|kind| kind.generator.iter().all(|it| kind.is_passed_on_by(it)))
    {
        if let Some((changes, (file, crd))) = kind.changes.as_ref().zip(kind.main_copy()) {
            let path = shown(&file.path);
            let help = "see all with `crdsmith diff git:HEAD`. Unless the file is only stale, move \
                        them into the types, or list what patches the CRD under `functions` or `command`";
            findings.extend(changes.first().map(|_| {
                let (name, file) = (kind.name, path.display());
                let message =
                    format!("`generate` will change {name} in {file} by {}", summary(changes));
                Finding::new(&CRD_NOT_REPRODUCED, message).file(&path).crd(crd.name()).help(help)
            }));
            continue;
        }
        let patcher = kind.made_by.iter().filter(|it| it.patches).find_map(|it| match it.call {
            Call::Function(path) => it.words.contains("mut").then_some(path),
            Call::Program { .. } => it.found_in.bin.as_deref(),
        });
        let (cause, help) = match patcher {
            Some(name) => (
                format!("`{name}` changes what `crd()` gives"),
                "list a function that returns the changed CRDs under `functions`, or a program that \
                 only prints them under `command`",
            ),
            None if kind.committed().is_some_and(|crd| kind.is_handwritten(crd)) => (
                "kube's derive did not write what is committed".to_owned(),
                "before `generate`, move what `crdsmith diff git:HEAD` shows into the types",
            ),
            None => continue,
        };
        names.entry((cause, help)).or_default().push(kind.name);
    }
    findings.extend(names.into_iter().map(|((cause, help), names)| {
        let message = format!("`generate` may change {}: {cause}", names.join(", "));
        Finding::new(&CRD_NOT_REPRODUCED, message).help(help)
    }));
    findings
}

pub fn of_kinds(
    discovery: &Discovery,
    kinds: &[&Kind],
    findings: &mut Vec<Finding>,
) -> Vec<Source> {
    let mut sources = Sources::default();
    for kind in kinds {
        let committed = kind.committed();
        if let Some(generator) = &kind.generator {
            let command = match &generator.call {
                Call::Function(_) => None,
                Call::Program { subcommand } => Some(subcommand.clone()),
            };
            let source = sources.entry(generator.found_in, Source { command, ..Source::default() });
            let own = kind.types.iter().filter(|(of, _)| of.package == source.package);
            source.features.extend(own.flat_map(|(_, it)| it.features.clone()).collect::<Vec<_>>());
            if let Call::Function(path) = generator.call {
                source.functions.insert(path.to_owned());
            }
            if kind.is_passed_on_by(generator) && !kind.untyped_versions().is_empty() {
                source.follow(kind);
            }
            continue;
        }
        // A copy that cannot be read was made by kube too, unless it shows otherwise.
        let assumed = Crd::default();
        for (position, found) in kind.types.iter().enumerate() {
            let source = sources.add_type(*found, committed.or(Some(&assumed)));
            if position == 0 {
                source.follow(kind);
            }
        }
    }
    sources.finish(discovery, findings)
}

impl Source {
    /// The binary, where the source is a `command`.
    pub fn program(&self) -> Option<String> {
        self.command.as_ref().and(self.bin.clone())
    }

    /// Takes over what a committed CRD says and its types cannot.
    fn follow(&mut self, of: &Kind) {
        let Some((file, crd)) = of.main_copy() else { return };
        let kind = || crd.spec.names.kind.clone();
        let kept: Vec<_> = of.untyped_versions().into_iter().map(String::from).collect();
        let version_count = of.types.len() + kept.len();
        if !kept.is_empty() {
            self.kept_versions.insert(kind(), (file.from_config.clone(), kept));
        }
        let order: Vec<_> = crd.spec.versions.iter().map(|it| it.name.clone()).collect();
        if order.len() > 1 && order.len() == version_count {
            self.storage_version.extend(crd.storage_version().map(|it| (kind(), it.name.clone())));
            if !order.is_sorted() {
                self.version_order.insert(kind(), order);
            }
        }
        self.conversion.extend(crd.spec.conversion.clone().map(|it| (kind(), it)));
        self.preserve_unknown_fields =
            self.preserve_unknown_fields.or(crd.spec.preserve_unknown_fields);
    }
}

/// Both kube and controller-gen describe every root, so one of theirs without was stripped for its
/// size.
fn has_descriptions(crd: &Crd) -> bool {
    let mut found = is_from_kube(crd) && !has_title(crd);
    for root in crd.spec.versions.iter().filter_map(|version| version.root()) {
        root.walk(&mut |_, node| found |= node.description.is_some());
    }
    found
}
