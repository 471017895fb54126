//! A project's kinds: which it ships, and what makes each.

use std::collections::BTreeSet;
use std::rc::Rc;

use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_diff::Change;
use crdsmith_diff::rules::DESCRIPTION_CHANGED;
use crdsmith_rust::syntax::Arguments;

use super::committed::{CONTROLLER_GEN_VERSION, CrdFile, has_title, is_from_kube};
use super::discover::{Discovery, FoundCrate, FoundType};
use super::generators::{self, Generator, prints};
use super::trial::Trial;

#[derive(Default)]
pub struct Kind<'a> {
    pub group: &'a str,
    pub name: &'a str,
    /// One for each version.
    pub types: Vec<(&'a FoundCrate, &'a FoundType)>,
    /// What makes its CRD, where the types alone do not.
    pub generator: Option<Rc<Generator<'a>>>,
    /// All the project's code that makes its CRD.
    pub made_by: Vec<Rc<Generator<'a>>>,
    /// The files that have it. The first speaks for the rest.
    pub files: Vec<&'a CrdFile>,
    /// The repository has a copy of its CRD, which another project makes.
    pub is_foreign: bool,
    /// From the committed CRD to what the types alone give, if they could be compared.
    pub changes: Option<Vec<Change>>,
}

impl<'a> Kind<'a> {
    pub fn committed(&self) -> Option<&'a Crd> {
        Some(self.main_copy()?.1)
    }

    pub fn main_copy(&self) -> Option<(&'a CrdFile, &'a Crd)> {
        self.files.iter().find_map(|file| Some((*file, file.crd(self.group, self.name)?)))
    }

    pub fn is_in(&self, file: &CrdFile) -> bool {
        self.files.iter().any(|it| it.path == file.path)
    }

    pub fn is(&self, crd: &Crd) -> bool {
        crd.spec.group == self.group && crd.spec.names.kind == self.name
    }

    /// The committed versions that no type gives.
    pub fn untyped_versions(&self) -> Vec<&'a str> {
        let typed: Option<Vec<_>> = self.types.iter().map(|(_, it)| version(it)).collect();
        let committed = self.committed().into_iter().flat_map(|crd| &crd.spec.versions);
        let is_untyped = |name: &&str| typed.as_ref().is_some_and(|typed| !typed.contains(name));
        committed.map(|it| it.name.as_str()).filter(is_untyped).collect()
    }

    /// Whether `crd` is neither what kube's derive nor what controller-gen writes for these types.
    pub fn is_handwritten(&self, crd: &Crd) -> bool {
        let mut derives = self.types.iter().map(|(_, it)| it.resource.kube.as_ref());
        let is_derived = |kube: &Arguments| kube.value("schema").is_none_or(|it| it == "derived");
        let is_reproduced = self
            .changes
            .as_ref()
            .is_some_and(|it| it.iter().all(|it| *it.rule == DESCRIPTION_CHANGED))
            && self.committed().is_some_and(|main| main.spec.versions == crd.spec.versions);
        self.generator.is_none()
            && !is_reproduced
            && derives.all(|it| it.is_some_and(is_derived))
            && is_from_kube(crd)
            && !has_title(crd)
    }

    pub fn has_program(&self) -> bool {
        !self.is_foreign && self.made_by.iter().any(|it| it.is_program())
    }

    fn is_made_by(&self, generator: &Generator) -> bool {
        let names = self.types.iter().filter_map(|(_, it)| it.path().rsplit("::").next());
        names.chain([self.name]).any(|name| generator.words.contains(name))
    }

    /// Whether the generator gives no more than the `crd()` of these types.
    pub fn is_passed_on_by(&self, generator: &Generator) -> bool {
        !self.types.is_empty() && !generator.patches && !generator.words.contains("merge_crds")
    }

    fn needs(&self, generator: &Generator) -> bool {
        let falls_short = (generator.patches && self.changes.as_ref().is_none_or(|it| !it.is_empty()))
            // It may have a type for that version which a macro declares.
            || (!self.untyped_versions().is_empty() && !self.is_passed_on_by(generator))
            || self.types.iter().any(|(_, it)| it.privacy_error().is_some());
        falls_short
            && (generator.is_callable || (self.types.is_empty() && prints(&generator.words)))
    }

    fn is_aside(&self) -> bool {
        self.files.iter().all(|file| file.is_aside())
    }

    fn is_from_go(&self) -> bool {
        self.committed().is_some_and(|crd| {
            let has = |key| crd.metadata.annotations.contains_key(key);
            has(CONTROLLER_GEN_VERSION) || has("api-approved.kubernetes.io")
        })
    }

    /// Whether the type is a client for another project's CRD, of which the repository has a copy.
    fn is_vendored(&self, all: &[&Self]) -> bool {
        let mut derived = self.types.iter().filter(|(_, it)| it.resource.kube.is_some()).peekable();
        let has_own =
            all.iter().any(|it| it.group != self.group && !it.is_aside() && !it.is_from_go());
        let spec = self
            .committed()
            .and_then(|crd| crd.storage_version()?.root()?.at(&FieldPath::root().key("spec")));
        let fields = spec.map_or(0, |spec| spec.children().count());
        derived.peek().is_some()
            && match (self.is_from_go(), self.is_aside()) {
                (true, true) => true,
                (true, false) => has_own || derived.all(|(_, it)| it.resource.spec_fields < fields),
                (false, is_aside) => is_aside && has_own,
            }
    }
}

fn version(found: &FoundType) -> Option<&str> {
    found.resource.kube.as_ref()?.value("version")
}

/// Every kind of the workspace. Those that the project ships have `files`.
pub fn find<'a>(
    discovery: &'a Discovery,
    files: &'a [CrdFile],
    trial: Option<&Trial>,
) -> Vec<Kind<'a>> {
    let generators: Vec<_> = generators::find(discovery).into_iter().map(Rc::new).collect();
    let types =
        || discovery.crates.iter().flat_map(|it| it.types.iter().map(move |found| (it, found)));
    let declared = types().map(|(_, it)| (it.resource.group.as_str(), it.resource.kind.as_str()));
    // A macro may declare a type, which then only its generator shows.
    let is_all_macros = types().next().is_none()
        && generators.iter().any(|it| it.is_program() && prints(&it.words));
    let committed = files.iter().flat_map(|file| file.crds.iter().map(move |crd| (file, crd)));
    let generated = committed.filter(|(file, crd)| {
        let name = crd.spec.names.kind.as_str();
        types().all(|(_, it)| it.resource.kind != name)
            && (generators.iter().any(|it| it.is_callable && it.words.contains(name))
                || (is_all_macros && has_title(crd) && !file.is_aside()))
    });
    let generated = generated.map(|(_, it)| (it.spec.group.as_str(), it.spec.names.kind.as_str()));
    let kind = |(group, name): (&'a str, &'a str)| {
        let mut files: Vec<_> =
            files.iter().filter(|it| it.is_manifest && it.declares(group, name)).collect();
        // A copy that has none of the types' versions is an old one.
        let own = types().filter(|(_, it)| it.resource.group == group && it.resource.kind == name);
        let typed: Vec<_> = own.filter_map(|(_, it)| version(it)).collect();
        let is_current = |crd: &Crd| typed.iter().any(|it| crd.version(it).is_some());
        files.sort_by_key(|it| !(it.is_live() && it.crd(group, name).is_some_and(is_current)));
        let mut kind = Kind { group, name, files, ..Kind::default() };
        let (committed, mut seen) = (kind.committed(), BTreeSet::new());
        kind.types.extend(types().filter(|(_, it)| {
            let is_new =
                |name| committed.is_none_or(|crd| crd.version(name).is_some()) && seen.insert(name);
            it.resource.group == group && it.resource.kind == name && version(it).is_none_or(is_new)
        }));
        kind
    };
    let mut kinds: Vec<_> =
        declared.chain(generated).collect::<BTreeSet<_>>().into_iter().map(kind).collect();

    let committed: Vec<_> = kinds.iter().filter(|it| !it.files.is_empty()).collect();
    let is_foreign: Vec<_> = kinds.iter().map(|it| it.is_vendored(&committed)).collect();
    for (kind, _) in kinds.iter_mut().zip(is_foreign).filter(|(_, is_foreign)| *is_foreign) {
        (kind.is_foreign, kind.files) = (true, Vec::new());
    }

    for generator in &generators {
        let makes_all = is_all_macros && generator.is_program();
        let made = kinds.iter_mut().filter(|it| makes_all || it.is_made_by(generator));
        made.for_each(|kind| kind.made_by.push(generator.clone()));
    }
    if let Some(trial) = trial {
        trial.run(discovery, &mut kinds);
    }
    for generator in generators {
        let is_made =
            |kind: &&mut Kind<'a>| kind.made_by.iter().any(|it| Rc::ptr_eq(it, &generator));
        let made: Vec<_> = kinds.iter_mut().filter(is_made).collect();
        let fits = made.iter().all(|it| !it.files.is_empty() && it.generator.is_none());
        if fits && made.iter().any(|it| it.needs(&generator)) {
            made.into_iter().for_each(|it| it.generator = Some(generator.clone()));
        }
    }
    kinds
}
