//! What a source's config says about its CRDs.

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::did_you_mean;

use super::descriptions;
use crate::config::{Project, Source};

/// The value that a map keyed by kind or CRD name has for `crd`.
pub fn entry_for<'a, T>(
    map: impl IntoIterator<Item = (&'a String, &'a T)>,
    crd: &Crd,
) -> Option<&'a T> {
    map.into_iter().find(|(name, _)| crd.is_called(name)).map(|(_, value)| value)
}

/// An error at `at` in the config, unless one of `crds` is called `name`.
pub fn unknown_kind(
    project: &Project,
    at: FieldPath,
    name: &str,
    crds: &[&Crd],
) -> Option<Finding> {
    if crds.iter().any(|crd| crd.is_called(name)) {
        return None;
    }
    let kinds: Vec<_> = crds.iter().map(|crd| crd.spec.names.kind.as_str()).collect();
    let help = did_you_mean(name, kinds.iter().copied().chain(crds.iter().map(|crd| crd.name())));
    let help = help.unwrap_or_else(|| format!("use one of {}", kinds.join(", ")));
    Some(project.problem(at, format!("`{name}` is not the kind or name of a CRD here")).help(help))
}

/// Cuts the descriptions of every version of `crd`.
pub fn limit_descriptions(source: &Source, crd: &mut Crd) {
    let root = FieldPath::root();
    let subtrees = source.descriptions.iter();
    let subtrees =
        subtrees.filter(|limit| limit.kind.as_ref().is_none_or(|kind| crd.is_called(kind)));
    let limits: Vec<_> = (source.max_desc_len.map(|bytes| (&root, bytes)).into_iter())
        .chain(subtrees.map(|limit| (&limit.path, limit.max_desc_len)))
        .collect();
    for schema in crd.spec.versions.iter_mut().filter_map(|version| version.root_mut()) {
        descriptions::limit(schema, &limits);
    }
}

/// Sets what belongs to the CRD as a whole, once all its versions are merged.
pub fn apply(source: &Source, crd: &mut Crd) {
    if let Some(conversion) = entry_for(&source.conversion, crd) {
        crd.spec.conversion = Some(conversion.clone());
    }
    crd.zero_values.extend(entry_for(&source.zero_values, crd).cloned().unwrap_or_default());
    if let Some(order) = entry_for(&source.version_order, crd) {
        let rank =
            |name: &String| order.iter().position(|listed| listed == name).unwrap_or(order.len());
        crd.spec.versions.sort_by_key(|version| rank(&version.name));
    }
    crd.spec.preserve_unknown_fields =
        source.preserve_unknown_fields.or(crd.spec.preserve_unknown_fields);
}

/// Errors for settings of source `index` that name a kind, version or field that is not there.
pub fn without_effect(project: &Project, index: usize, crds: &[&Crd]) -> Vec<Finding> {
    let (source, at) =
        (&project.config.sources[index], FieldPath::root().key("sources").index(index));
    let storage = source
        .storage_version
        .iter()
        .map(|(name, version)| ("storageVersion", name, std::slice::from_ref(version)));
    let order = source
        .version_order
        .iter()
        .map(|(name, versions)| ("versionOrder", name, versions.as_slice()));
    let conversion = source.conversion.keys().map(|name| ("conversion", name, &[][..]));
    let zero_values = source.zero_values.keys().map(|name| ("zeroValues", name, &[][..]));
    let kept = source.kept_versions.keys().map(|name| ("keptVersions", name, &[][..]));

    let mut findings = Vec::new();
    for (key, name, versions) in
        storage.chain(order).chain(conversion).chain(zero_values).chain(kept)
    {
        let at = at.key(key).key(name);
        findings.extend(unknown_kind(project, at.clone(), name, crds));
        for crd in crds.iter().filter(|crd| crd.is_called(name)) {
            let known: Vec<_> =
                crd.spec.versions.iter().map(|version| version.name.as_str()).collect();
            findings.extend(versions.iter().filter(|version| crd.version(version).is_none()).map(
                |version| {
                    project
                        .problem(at.clone(), format!("{name} has no version `{version}`"))
                        .help(format!("use one of {}", known.join(", ")))
                },
            ));
        }
    }
    for (position, limit) in source.descriptions.iter().enumerate() {
        let at = at.key("descriptions").index(position);
        let unknown =
            limit.kind.as_ref().and_then(|kind| unknown_kind(project, at.key("kind"), kind, crds));
        let covered =
            crds.iter().filter(|crd| limit.kind.as_ref().is_none_or(|kind| crd.is_called(kind)));
        let mut roots =
            covered.flat_map(|crd| &crd.spec.versions).filter_map(|version| version.root());
        if unknown.is_some() {
            findings.extend(unknown);
        } else if !roots.any(|root| root.at(&limit.path).is_some()) {
            let finding = project.problem(
                at.key("path"),
                format!("no CRD of this source has a field `{}`", limit.path),
            );
            findings
                .push(finding.help("correct the path; `[]` steps into a list and `*` into a map"));
        }
    }
    findings
}
