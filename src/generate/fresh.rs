//! The CRDs that the config's sources give, as every output has them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use crdsmith_core::apiserver::lint;
use crdsmith_core::document::CrdFile;
use crdsmith_core::finding::{Failure, Finding, has_errors};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::overlay::overlay_all;
use crdsmith_core::migration::rules::MIGRATION_UNMATCHED;
use crdsmith_core::model::Crd;
use crdsmith_rust::lower;
use rayon::prelude::*;

use super::kept::{self, Kept};
use super::outputs::{self, FreshFile};
use super::rules::CRD_REPEATED;
use super::source_settings::{self, entry_for};
use super::{arrival, command, losses, operator, package, versions};
use crate::config::{Project, Source, SourceKind};
use crate::input::read_crds;
use crate::migrate;

#[derive(Default)]
pub struct Fresh {
    /// By `Kind.group`, which is controller-gen's order.
    crds: BTreeMap<String, Built>,
    /// The CRDs that a migration converts, without the old paths of their open migrations.
    plain: Vec<Crd>,
    /// Nothing may be written if there is an error among them.
    pub findings: Vec<Finding>,
    /// These stop only the commands that write or check outputs, so that any commit can be compared.
    pub losses: Vec<Finding>,
}

struct Built {
    crd: Crd,
    origin: Origin,
    /// Positions in the config's `sources`.
    sources: BTreeSet<usize>,
    /// The versions that a marker makes the storage version.
    claim_storage: Vec<String>,
    kept: Vec<Kept>,
}

enum Origin {
    /// By version.
    Types(BTreeMap<String, lower::Origins>),
    File(Box<CrdFile>),
    /// A function or a command, which gives whole CRDs.
    Generator,
}

impl Origin {
    fn locate(&self, finding: Finding) -> Finding {
        match self {
            Self::File(file) => file.locate(finding),
            Self::Generator => finding,
            Self::Types(versions) => {
                let own = finding.version.as_ref().and_then(|version| versions.get(version));
                match own.or(versions.values().next()) {
                    Some(origins) => origins.locate(finding),
                    None => finding,
                }
            }
        }
    }
}

impl Fresh {
    /// Builds the CRDs, and finds what the API server would refuse in them.
    pub fn checked(project: &Project, kube: KubeVersion) -> Result<Self> {
        let settings = &project.config.lint;
        Self::judged(project, kube, settings, |crd| settings.apply(lint::admission(crd, kube)))
    }

    fn judged(
        project: &Project,
        kube: KubeVersion,
        settings: &lint::Settings,
        rules: impl Fn(&Crd) -> Vec<Finding> + Sync,
    ) -> Result<Self> {
        let mut fresh = Self::new(project, kube, settings)?;
        fresh.judge(rules);
        fresh.judge(|crd| match outputs::is_written_as_yaml(project, crd) {
            true => settings.apply(lint::unportable_when_emitted(crd)),
            false => Vec::new(),
        });
        fresh.prove_conversion(project, kube, settings)?;
        fresh.findings.extend(losses::levelled(std::mem::take(&mut fresh.losses), settings));
        Ok(fresh)
    }

    /// Builds the CRDs, and fails unless all of them could be built.
    pub fn complete(project: &Project, kube: KubeVersion) -> Result<Self> {
        let mut fresh = Self::new(project, kube, &project.config.lint)?;
        fresh.findings.retain(Finding::is_error);
        if fresh.findings.is_empty() { Ok(fresh) } else { Err(Failure(fresh.findings).into()) }
    }

    /// Points a finding at the Rust field that it is about, if there is one.
    pub fn locate_in_rust(&self, finding: Finding) -> Finding {
        let own = self.crds.values().find(|it| Some(it.crd.name()) == finding.crd.as_deref());
        match own.map(|built| &built.origin) {
            Some(origin @ Origin::Types(_)) => origin.locate(finding),
            _ => finding,
        }
    }

    fn new(project: &Project, kube: KubeVersion, settings: &lint::Settings) -> Result<Self> {
        let mut fresh = Self { findings: project.warnings(), ..Self::default() };
        let releases =
            lower::Releases { controller_gen: project.config.controller_gen, server: kube };
        for (index, source) in project.config.sources.iter().enumerate() {
            match source.kind() {
                SourceKind::Package(_) => {
                    let found = package::types(project, source, kube)?;
                    fresh.add_types(index, source, releases, found);
                }
                SourceKind::Command { program, arguments } => {
                    for crd in command::crds(project, index, program, arguments)? {
                        fresh.add_whole(index, source, crd, Origin::Generator);
                    }
                }
                SourceKind::Files(files) => {
                    let files = project.path(files);
                    let crds = read_crds(std::slice::from_ref(&files))?.complete()?;
                    ensure!(
                        !crds.is_empty(),
                        "there is no CRD in {}; correct `files` in {}",
                        files.display(),
                        project.file.display()
                    );
                    for file in crds {
                        let crd = file.crd.clone();
                        fresh.add_whole(index, source, crd, Origin::File(Box::new(file)));
                    }
                }
            }
        }
        // With a type missing, settings that name it would give errors that only mislead.
        if !has_errors(&fresh.findings) {
            fresh.apply_settings(project)?;
        }
        if !has_errors(&fresh.findings) {
            fresh.overlay_migrations(project)?;
            fresh.crds.values_mut().for_each(|built| lint::drop_repeated_rules(&mut built.crd));
            fresh.findings.extend(arrival::obstacles(project, &fresh.crds(), kube));
        }
        fresh.losses = fresh.findings.extract_if(.., |it| losses::is_loss(it)).collect();
        // The config may re-level a warning. An error here leaves no CRD to go on with.
        let (errors, warnings) = fresh.findings.into_iter().partition(Finding::is_error);
        fresh.findings = [errors, settings.apply(warnings)].concat();
        Ok(fresh)
    }

    fn add_whole(&mut self, index: usize, source: &Source, mut crd: Crd, origin: Origin) {
        source_settings::limit_descriptions(source, &mut crd);
        let (claim_storage, kept) = Default::default();
        self.add(Built { crd, origin, sources: [index].into(), claim_storage, kept });
    }

    fn add_types(
        &mut self,
        index: usize,
        source: &Source,
        releases: lower::Releases,
        found: package::Types,
    ) {
        self.findings.extend(found.findings);
        for crd in found.returned {
            self.add_whole(index, source, crd, Origin::Generator);
        }
        for crd in found.derived {
            self.add_whole(index, source, crd, Origin::Types(BTreeMap::new()));
        }
        let settings = lower::Settings {
            profile: source.profile,
            improvements: source.improvements.clone(),
            allow_dangerous_types: source.allow_dangerous_types,
            generate_embedded_object_meta: source.generate_embedded_object_meta,
            releases,
        };
        let lowered: Vec<_> = found
            .types
            .into_par_iter()
            .map(|raw| lower::crd(&raw, &found.index, &settings))
            .collect();
        self.add_findings(lower::unread_markers(&found.index.module_comments));
        for (lowered, findings) in lowered {
            self.add_findings(findings);
            let Some(lower::Lowered { mut crd, claims_storage, origins }) = lowered else {
                continue;
            };
            source_settings::limit_descriptions(source, &mut crd);
            let version =
                crd.spec.versions.first().map(|version| version.name.clone()).unwrap_or_default();
            let claim_storage = claims_storage.then(|| version.clone()).into_iter().collect();
            self.add(Built {
                crd,
                origin: Origin::Types([(version, origins)].into()),
                sources: [index].into(),
                claim_storage,
                kept: Vec::new(),
            });
        }
    }

    /// A type or module that several kinds share has its faults once.
    fn add_findings(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }

    fn add(&mut self, new: Built) {
        let key = format!("{}.{}", new.crd.spec.names.kind, new.crd.spec.group);
        let same = |(other, built): &(&String, &mut Built)| {
            **other == key || built.crd.name() == new.crd.name()
        };
        let Some((other, built)) = self.crds.iter_mut().find(same) else {
            self.crds.insert(key, new);
            return;
        };
        match (&mut built.origin, &new.origin) {
            (Origin::Types(origins), Origin::Types(_)) if *other == key => {
                let mut findings = Vec::new();
                versions::merge(&mut built.crd, new.crd, &mut findings);
                self.findings
                    .extend(findings.into_iter().map(|finding| new.origin.locate(finding)));
                built.sources.extend(new.sources);
                built.claim_storage.extend(new.claim_storage);
                if let Origin::Types(more) = new.origin {
                    origins.extend(more);
                }
            }
            _ => {
                let finding = Finding::new(
                    &CRD_REPEATED,
                    format!("the sources give {} twice", new.crd.name()),
                );
                let finding = finding.crd(new.crd.name()).help("keep one of the two");
                self.findings.push(new.origin.locate(finding));
            }
        }
    }

    fn apply_settings(&mut self, project: &Project) -> Result<()> {
        for Built { crd, sources, kept, .. } in self.crds.values_mut() {
            for index in sources.iter() {
                kept.extend(kept::add(project, *index, crd)?);
            }
        }
        let sources = &project.config.sources;
        let mistakes: Vec<_> = (0..sources.len())
            .flat_map(|index| {
                let own = self.crds.values().filter(|built| built.sources.contains(&index));
                source_settings::without_effect(
                    project,
                    index,
                    &own.map(|built| &built.crd).collect::<Vec<_>>(),
                )
            })
            .collect();
        if !mistakes.is_empty() {
            return Err(Failure(mistakes).into());
        }
        let listed = migrate::listed(project)?;
        for Built { crd, origin, sources: own, claim_storage, .. } in self.crds.values_mut() {
            let own = || own.iter().map(|index| &sources[*index]);
            own().for_each(|source| source_settings::apply(source, crd));
            if let Some(operator) = &project.config.operator {
                operator::convert_by(operator, &listed, crd);
            }
            let configured = own().find_map(|source| entry_for(&source.storage_version, crd));
            let is_ours = matches!(origin, Origin::Types(_));
            let mut findings = Vec::new();
            if is_ours || configured.is_some() {
                let chosen = configured.map_or(claim_storage.as_slice(), std::slice::from_ref);
                findings.extend(versions::choose_storage(crd, chosen));
            }
            if !matches!(origin, Origin::File(_)) && findings.is_empty() {
                findings = versions::unconverted(crd);
            }
            self.findings.extend(findings.into_iter().map(|finding| origin.locate(finding)));
        }
        Ok(())
    }

    fn overlay_migrations(&mut self, project: &Project) -> Result<()> {
        let mut crds: Vec<_> =
            self.crds.values_mut().map(|built| std::mem::take(&mut built.crd)).collect();
        let listed = migrate::listed(project)?;
        let is_converted = |crd: &&Crd| {
            listed
                .iter()
                .any(|it| it.migration.target.is_across() && it.migration.target.names(crd))
        };
        self.plain = crds.iter().filter(is_converted).cloned().collect();
        self.findings.extend(overlay_all(&mut crds, &listed));
        self.crds.values_mut().zip(crds).for_each(|(built, crd)| built.crd = crd);
        for Built { crd, kept, .. } in self.crds.values() {
            self.findings.extend(kept.iter().filter_map(|it| it.changed_in(project, crd)));
        }
        Ok(())
    }

    /// Adds what `rules` find, pointing at the Rust field or the source file.
    fn judge(&mut self, rules: impl Fn(&Crd) -> Vec<Finding> + Sync) {
        if !has_errors(&self.findings) {
            let found = self.crds.par_iter().flat_map_iter(|(_, built)| {
                rules(&built.crd).into_iter().map(|finding| built.origin.locate(finding))
            });
            self.findings.par_extend(found);
        }
    }

    fn prove_conversion(
        &mut self,
        project: &Project,
        kube: KubeVersion,
        settings: &lint::Settings,
    ) -> Result<()> {
        // A step that leads nowhere may follow from a rename, whose Rust line the proof finds.
        let is_dead_end = |it: &Finding| it.rule == &MIGRATION_UNMATCHED && it.path.is_some();
        if self.findings.iter().all(|it| !it.is_error() || is_dead_end(it)) {
            let listed = migrate::listed(project)?;
            let found = versions::prove_conversion(&self.crds(), &self.plain, listed, kube)?;
            for finding in settings.apply(found) {
                let own =
                    self.crds.values().find(|it| Some(it.crd.name()) == finding.crd.as_deref());
                self.findings.extend(own.map(|built| built.origin.locate(finding)));
            }
        }
        Ok(())
    }

    pub fn crds(&self) -> Vec<&Crd> {
        self.crds.values().map(|built| &built.crd).collect()
    }

    /// The CRDs that `kinds` name, or all, as one stream.
    pub fn bundle(&self, project: &Project, kinds: &[String]) -> Result<String> {
        let crds = self.crds();
        if let Some(unknown) = kinds.iter().find(|kind| !crds.iter().any(|crd| crd.is_called(kind)))
        {
            let known: Vec<_> = crds.iter().map(|crd| crd.spec.names.kind.as_str()).collect();
            bail!("there is no kind `{unknown}`; use one of {}", known.join(", "));
        }
        outputs::bundle(project, &outputs::select(&crds, kinds))
    }

    /// Every file of the config's `outputs`.
    pub fn files(&self, project: &Project) -> Result<Vec<FreshFile>> {
        outputs::files(project, &self.crds())
    }
}

/// The fresh CRDs, for commands that cannot go on without them.
pub fn fresh_crds(project: &Project, kube: KubeVersion) -> Result<Vec<Crd>> {
    Ok(Fresh::complete(project, kube)?.crds.into_values().map(|built| built.crd).collect())
}

/// All that is wrong with the fresh CRDs by `settings`, and how many CRDs there are.
pub fn fresh_lint(
    project: &Project,
    kube: KubeVersion,
    settings: &lint::Settings,
) -> Result<(Vec<Finding>, usize)> {
    let fresh = Fresh::judged(project, kube, settings, |crd| lint::all(crd, kube, settings))?;
    Ok((fresh.findings, fresh.crds.len()))
}
