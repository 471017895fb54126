//! A project's kinds: which it ships, and what makes each.

use std::collections::BTreeSet;
use std::rc::Rc;

use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_rust::syntax::Arguments;

use super::committed::{CONTROLLER_GEN_VERSION, CrdFile, has_title, is_from_kube};
use super::discover::{Discovery, FoundCrate, FoundType};
use super::generators::{self, Generator, prints};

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
}

impl<'a> Kind<'a> {
    pub fn committed(&self) -> Option<&'a Crd> {
        self.files.iter().find_map(|file| file.crd(self.group, self.name))
    }

    pub fn is_in(&self, file: &CrdFile) -> bool {
        self.files.iter().any(|it| it.path == file.path)
    }

    pub fn is(&self, crd: &Crd) -> bool {
        crd.spec.group == self.group && crd.spec.names.kind == self.name
    }

    /// A committed version that neither a type nor a generator gives.
    pub fn missing_version(&self) -> Option<&'a str> {
        let versions: Option<Vec<_>> = self.types.iter().map(|(_, it)| version(it)).collect();
        let versions = versions.filter(|_| self.generator.is_none())?;
        let mut committed = self.committed()?.spec.versions.iter().map(|it| it.name.as_str());
        committed.find(|name| !versions.contains(name))
    }

    /// Whether `crd` is neither what kube's derive nor what controller-gen writes for these types.
    pub fn is_handwritten(&self, crd: &Crd) -> bool {
        let mut derives = self.types.iter().map(|(_, it)| it.resource.kube.as_ref());
        let is_derived = |kube: &Arguments| kube.value("schema").is_none_or(|it| it == "derived");
        self.generator.is_none()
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

    fn needs(&self, generator: &Generator) -> bool {
        let falls_short = generator.patches
            || self.missing_version().is_some()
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
pub fn find<'a>(discovery: &'a Discovery, files: &'a [CrdFile]) -> Vec<Kind<'a>> {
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
        let files = files.iter().filter(|file| file.declares(group, name)).collect();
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

    for generator in generators {
        let makes_all = is_all_macros && generator.is_program();
        let mut made: Vec<_> =
            kinds.iter_mut().filter(|it| makes_all || it.is_made_by(&generator)).collect();
        made.iter_mut().for_each(|kind| kind.made_by.push(generator.clone()));
        let fits = made.iter().all(|it| !it.files.is_empty() && it.generator.is_none());
        if fits && made.iter().any(|it| it.needs(&generator)) {
            made.into_iter().for_each(|it| it.generator = Some(generator.clone()));
        }
    }
    kinds
}
