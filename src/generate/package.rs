//! A `package` source: what the config asks of the package, and its part of the answer.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
use crdsmith_core::finding::{Failure, Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_rust::lower::Profile;
use crdsmith_rust::raw::RawType;
use crdsmith_rust::rules::{FUNCTION_UNUSABLE, TYPE_NOT_FOUND};
use crdsmith_rust::schemas;
use crdsmith_rust::syntax::Index;
use crdsmith_rust::workspace::{
    Answer, Cargo, Host, LockFile, Notice, OldSchemars, ReadMode, Request, plain_path, shown,
};

use crate::config::{Project, Source, SourceKind};
use crate::{report, write};

pub struct Types {
    /// In the order of the source's `types`. One that has an error among `findings` is left out.
    pub types: Vec<RawType>,
    /// The `crd()` of each type that has an old schemars, and so no `RawType`.
    pub derived: Vec<Crd>,
    /// What the source's functions return.
    pub returned: Vec<Crd>,
    pub index: Index,
    pub findings: Vec<Finding>,
}

/// The schemas of the types that `source` lists, which need not be CRD roots.
pub fn types(project: &Project, source: &Source, kube_version: KubeVersion) -> Result<Types> {
    let entry = Entry { project, source };
    let Answer { types: mut outcomes, only_inlined, mut crds, mut index, notices, old_schemars } =
        entry.ask(kube_version)?;
    // An improvement may need to know which type a schema came from.
    if source.profile == Profile::Kube && source.improvements.is_empty() {
        outcomes.extend(only_inlined.into_iter().map(|(path, raw)| (path, Ok(raw))));
    }
    index.files_mut().for_each(|file| *file = shown(file));
    let shared = notices.into_iter().filter(|_| entry.leads_its_build());
    let mut findings: Vec<_> = shared.map(Notice::into_finding).collect();
    let mut types = Vec::new();
    for path in &source.types {
        match plain_path(path).and_then(|plain| outcomes.remove(&plain)) {
            Some(Ok(raw)) => types.push(RawType { path: path.clone(), ..raw }),
            Some(Err(notice)) => findings.push(notice.into_finding()),
            // Listed twice.
            None => {}
        }
    }
    let mut take_whole = |paths: &[String]| {
        let mut taken = Vec::new();
        for path in paths {
            match plain_path(path).and_then(|plain| crds.remove(&plain)) {
                Some(Ok(crds)) => taken.extend(crds),
                Some(Err(notice)) => findings.push(match notice.into_finding() {
                    finding if finding.file.is_some() => finding,
                    finding => entry.at_listed(finding, path),
                }),
                None => {}
            }
        }
        taken
    };
    let (derived, returned) = (take_whole(&source.types), take_whole(&source.functions));
    let old_schemars = old_schemars.filter(|_| !derived.is_empty());
    findings.extend(old_schemars.and_then(|old| beyond_old_schemars(source, &old)));
    Ok(Types { types, derived, returned, index, findings })
}

/// What the source asks for and does not get, where `crd()` is taken as it is.
fn beyond_old_schemars(source: &Source, old: &OldSchemars) -> Option<Finding> {
    if !source.improvements.is_empty() {
        return Some(old.error("`improvements` cannot be applied"));
    }
    let finding = old.error("its CRDs are what `crd()` gives, and markers have no effect");
    let help =
        "add `profile: kube` to the source to accept that; or use schemars 1 and kube 2 or later";
    (source.profile != Profile::Kube).then(|| finding.level(Level::Warning).help(help))
}

/// One source, in its config.
struct Entry<'a> {
    project: &'a Project,
    source: &'a Source,
}

impl Entry<'_> {
    /// Asks for the types of every source that shares this one's build, so that one answer serves
    /// them all.
    fn ask(&self, kube_version: KubeVersion) -> Result<Answer> {
        let Self { project, source } = *self;
        let SourceKind::Package(build) = source.kind() else {
            bail!("the source names no package")
        };
        let cargo = Cargo::at(&project.path(build.manifest_path.clone().unwrap_or_default()))?;
        let cargo_config = cargo.config()?;
        self.check_paths()?;
        let values = project.config.charts.iter().filter_map(|chart| chart.values_type.as_ref());
        let values: Vec<_> = values.map(|values_type| values_type.as_source()).collect();
        let others = project.config.sources.iter().chain(&values);
        let alike = others.filter(|other| self.builds_like(other)).chain([source]);
        let shared = |list: fn(&Source) -> &Vec<String>| {
            let paths = alike.clone().flat_map(list).filter_map(|it| plain_path(it));
            Vec::from_iter(paths.collect::<BTreeSet<_>>())
        };
        let listed = self.siblings().flat_map(|(_, it)| it.types.iter().chain(&it.skip_types));
        let request = Request {
            build: &build,
            types: shared(|it| &it.types),
            functions: shared(|it| &it.functions),
            accounted_for: listed.filter_map(|path| plain_path(path)).collect(),
            configured_kube_version: project.config.kube_version,
            kube_version,
            cargo,
            cargo_config,
            lock_file: LockFile::new(project.keeps_lock_file),
            host: self,
        };
        match project.read.unwrap_or(build.read) {
            mode if source.functions.is_empty() => schemas::of(&request, mode),
            ReadMode::Source => {
                let refusal = schemas::refusal_to_run("functions");
                Err(Failure::from(self.at_key(refusal, "functions")).into())
            }
            ReadMode::Auto | ReadMode::Build => schemas::of(&request, ReadMode::Build),
        }
    }

    fn check_paths(&self) -> Result<(), Failure> {
        let mut findings = Vec::new();
        for path in self.source.types.iter().filter(|path| plain_path(path).is_none()) {
            let help = match path.contains('<') {
                true => "give the generic type a name with `pub type`, and list that",
                false => "write the path from the crate's root, such as `v1::Widget`",
            };
            let finding = Finding::new(&TYPE_NOT_FOUND, format!("`{path}` is not a type path"));
            findings.push(self.at_listed(finding.help(help), path));
        }
        for path in self.source.functions.iter().filter(|path| plain_path(path).is_none()) {
            let finding =
                Finding::new(&FUNCTION_UNUSABLE, format!("`{path}` is not a function's path"));
            let help = "write the path from the crate's root without `()`, such as `crd::shipped`";
            findings.push(self.at_listed(finding.help(help), path));
        }
        if findings.is_empty() { Ok(()) } else { Err(Failure(findings)) }
    }

    fn builds_like(&self, other: &Source) -> bool {
        self.source.kind() == other.kind()
    }

    /// Whether this source is the one to report what holds for its whole build.
    fn leads_its_build(&self) -> bool {
        let first = self.siblings().find(|(_, other)| self.builds_like(other));
        first.is_none_or(|(_, first)| std::ptr::eq(first, self.source))
    }

    /// The config's sources of this package, and where each stands.
    fn siblings(&self) -> impl Iterator<Item = (FieldPath, &Source)> {
        let all = self.project.config.sources.iter().enumerate();
        all.filter(|(_, it)| it.package == self.source.package)
            .map(|(at, it)| (FieldPath::root().key("sources").index(at), it))
    }

    fn at(&self, finding: Finding, path: Option<FieldPath>) -> Finding {
        match path {
            Some(path) => self.project.locate(finding, &path),
            None => finding.file(&self.project.file),
        }
    }
}

impl Host for Entry<'_> {
    fn at_key(&self, finding: Finding, key: &str) -> Finding {
        let own = self.siblings().find(|(_, source)| std::ptr::eq(*source, self.source));
        self.at(finding, own.map(|(path, _)| path.key(key)))
    }

    fn at_listed(&self, finding: Finding, listed: &str) -> Finding {
        let is_it = |path: &String| path == listed || plain_path(path).as_deref() == Some(listed);
        let path = self.siblings().find_map(|(path, source)| {
            let mut lists =
                [("types", &source.types), ("functions", &source.functions)].into_iter();
            lists.find_map(|(key, list)| Some(path.key(key).index(list.iter().position(is_it)?)))
        });
        self.at(finding, path)
    }

    fn note(&self, message: std::fmt::Arguments) {
        report::note(message);
    }

    fn write(&self, file: &Path, content: &[u8]) -> Result<()> {
        write::replace_unflushed(file, content)
    }
}
