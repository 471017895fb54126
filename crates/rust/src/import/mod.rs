//! CRDs to a crate of Rust types from which `generate` writes the same CRDs.
//!
//! `originals` and `prepare` decide what has to come out. `shape` gives each schema node a type and
//! `markers`, and `naming` names the types.
//!
//! `correct` then runs `generate`'s own lowering on them and has `patcher` fix what differs, so
//! that exactness does not rest on foreseeing every schema. `files` lays out the crate.

mod catalog;
mod correct;
mod doc;
mod files;
mod idents;
mod markers;
mod naming;
mod node;
mod originals;
mod patcher;
mod prepare;
mod project;
mod render;
pub mod rules;
mod shape;
mod trial;
mod types;

use std::collections::BTreeMap;
use std::path::PathBuf;

use crdsmith_core::apiserver::lint;
use crdsmith_core::document::{CrdFile, File};
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use rayon::prelude::*;

use self::catalog::Catalog;
use self::idents::Scope;
use self::prepare::Prepared;
pub use self::project::PackageName;
use self::project::Source;
use self::shape::Shaper;
use self::types::{Kind, Module};

pub struct Options {
    pub package: PackageName,
    /// Keep every description, at the price of Kubernetes' own types.
    pub exact: bool,
    pub kube_version: KubeVersion,
}

pub struct Imported {
    /// By their path inside the crate.
    pub files: BTreeMap<PathBuf, String>,
    pub findings: Vec<Finding>,
    pub crds: usize,
    pub types: usize,
}

/// Imports `crds`, which are all those that `inputs` hold.
pub fn import(crds: &[CrdFile], inputs: &[File], options: &Options) -> anyhow::Result<Imported> {
    let originals = originals::distinct(crds, inputs).map_err(Failure)?;
    let (prepared, left_out): (Vec<_>, Vec<_>) =
        originals.into_par_iter().map(|crd| prepare::prepare(crd, options.exact)).unzip();
    let crds: Vec<_> = prepared.iter().map(|prepared| &prepared.crd).collect();
    let source = project::source(&crds);

    let (modules, differences): (Vec<_>, Vec<_>) = (layout(&crds).into_par_iter())
        .map(|(path, versions)| module(path, &versions, &prepared, &source))
        .unzip();
    let refusals: Vec<_> =
        prepared.par_iter().flat_map_iter(|crd| refusals(crd, options.kube_version)).collect();

    let mut files = files::sources(&modules, &crds);
    files.extend(project::files(&modules, &prepared, &source, options)?);
    Ok(Imported {
        files,
        findings: [left_out.into_iter().flatten().collect(), refusals, differences.concat()]
            .concat(),
        crds: crds.len(),
        types: modules.iter().map(|module| module.definitions.len()).sum(),
    })
}

/// The places of a CRD and of one of its versions.
type VersionId = (usize, usize);

/// The versions that go into each module.
fn layout(crds: &[&Crd]) -> Vec<([String; 2], Vec<VersionId>)> {
    let mut by_api: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (crd_at, crd) in crds.iter().enumerate() {
        for (version_at, version) in crd.spec.versions.iter().enumerate() {
            let api = (crd.spec.group.as_str(), version.name.as_str());
            by_api.entry(api).or_default().push((crd_at, version_at));
        }
    }
    let groups = naming::group_modules(crds);
    let mut scopes: BTreeMap<_, Scope> = BTreeMap::new();
    let place = |((group, version), versions)| {
        let version = scopes.entry(group).or_default().claim([], &naming::module_name(version));
        ([groups[group].clone(), version], versions)
    };
    by_api.into_iter().map(place).collect()
}

fn module(
    path: [String; 2],
    versions: &[VersionId],
    prepared: &[Prepared],
    source: &Source,
) -> (Module, Vec<Finding>) {
    let mut catalog = Catalog::new(source);
    let mut shaper = Shaper::new(&mut catalog);
    let mut kinds = Vec::new();
    for &(crd, version) in versions {
        let wanted = &prepared[crd];
        let entry = &wanted.crd.spec.versions[version];
        let schema = serde_json::json!(entry.root());
        let markers = markers::of_kind(&wanted.crd, entry);
        kinds.push(Kind {
            crd,
            version,
            root: shaper.root(&schema, markers, !wanted.keeps_descriptions),
        });
    }
    let mut module = Module { path, kinds: kinds.clone(), definitions: shaper.definitions };
    let crds: Vec<_> = prepared.iter().map(|prepared| &prepared.crd).collect();
    naming::name_types(&mut module, &crds);

    let mut findings = Vec::new();
    for kind in kinds {
        let wanted = &prepared[kind.crd];
        let version = &wanted.crd.spec.versions[kind.version].name;
        for finding in correct::correct(&mut module, kind.root, (wanted, kind.version), source) {
            findings.push(wanted.origin.locate(finding.crd(wanted.crd.name()).version(version)));
        }
    }
    (module, findings)
}

fn refusals(prepared: &Prepared, kube_version: KubeVersion) -> Vec<Finding> {
    let refusals =
        lint::refusals(&prepared.crd, kube_version).into_iter().filter(Finding::is_error);
    let rule = &rules::CRD_REFUSED;
    let restate = |refusal: Finding| {
        let message = format!("the API server would refuse this CRD: {}", refusal.message);
        prepared.origin.locate(Finding { rule, level: rule.level, message, ..refusal })
    };
    refusals.map(restate).collect()
}
