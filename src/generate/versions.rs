//! Several root types of one kind become one CRD.

use std::collections::BTreeMap;

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::conversion::{self, Converter, ErrorKind};
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::Listed;
use crdsmith_core::model::{Crd, Schema, Version};
use crdsmith_core::path::FieldPath;

use super::losses::LOST_FIELD;
use super::rules::{CONVERSION_MISSING, CRD_REPEATED, STORAGE_VERSION_UNCLEAR, VERSIONS_DISAGREE};

/// Adds the versions of `other` to `crd`, in name order as controller-gen has them.
pub fn merge(crd: &mut Crd, other: Crd, findings: &mut Vec<Finding>) {
    let version =
        other.spec.versions.first().map(|version| version.name.clone()).unwrap_or_default();
    let about = |finding: Finding| finding.crd(other.name()).version(&version);
    let kind = crd.spec.names.kind.clone();
    if crd.version(&version).is_some() {
        let message = format!("two types are version {version} of {kind}");
        let help = "remove one from the config, or give it another version";
        return findings.push(about(Finding::new(&CRD_REPEATED, message).help(help)));
    }
    let mut disagree = |what: &str, ours: &str, theirs: &str| {
        if ours != theirs {
            let message = format!(
                "{what} of {kind} is `{theirs}` in {version}, but `{ours}` in another version"
            );
            findings.push(about(
                Finding::new(&VERSIONS_DISAGREE, message).help("make the versions agree"),
            ));
        }
    };
    let (names, other_names) = (&mut crd.spec.names, &other.spec.names);
    let text = |name: &Option<String>| name.clone().unwrap_or_default();
    disagree("the scope", crd.spec.scope.as_str(), other.spec.scope.as_str());
    disagree("the plural", &names.plural, &other_names.plural);
    disagree("the singular", &text(&names.singular), &text(&other_names.singular));
    extend_unique(&mut names.short_names, &other_names.short_names);
    extend_unique(&mut names.categories, &other_names.categories);
    let mut combine =
        |what: &str, ours: &mut BTreeMap<String, String>, theirs: &BTreeMap<String, String>| {
            for (key, value) in theirs {
                disagree(
                    &format!("the {what} `{key}`"),
                    ours.entry(key.clone()).or_insert_with(|| value.clone()),
                    value,
                );
            }
        };
    combine("label", &mut crd.metadata.labels, &other.metadata.labels);
    combine("annotation", &mut crd.metadata.annotations, &other.metadata.annotations);

    crd.spec.conversion = crd.spec.conversion.take().or(other.spec.conversion);
    crd.spec.versions.extend(other.spec.versions);
    crd.spec.versions.sort_by(|a, b| a.name.cmp(&b.name));
}

fn extend_unique(list: &mut Vec<String>, more: &[String]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}

/// Stores the version that is `chosen` by a marker or the config. With no choice, a lone version
/// is stored, or the one that kube's derive left stored.
pub fn choose_storage(crd: &mut Crd, chosen: &[String]) -> Option<Finding> {
    let lone = crd.spec.versions.len() == 1;
    for version in &mut crd.spec.versions {
        version.storage = lone
            || if chosen.is_empty() { version.storage } else { chosen.contains(&version.name) };
    }
    let stored = crd.spec.versions.iter().filter(|version| version.storage);
    let stored: Vec<_> = stored.map(|version| version.name.as_str()).collect();
    let kind = &crd.spec.names.kind;
    let message = match stored.len() {
        1 => return None,
        0 => format!("no version of {kind} is the storage version"),
        _ => format!("{} each claim to be the storage version of {kind}", stored.join(" and ")),
    };
    let first = &crd.spec.versions.first()?.name;
    let help = format!(
        "put `+kubebuilder:storageversion` on exactly one root type, or set \
         `storageVersion: {{{kind}: {first}}}` on the source"
    );
    Some(Finding::new(&STORAGE_VERSION_UNCLEAR, message).crd(crd.name()).version(first).help(help))
}

/// A warning for each served version that differs from the stored one, unless something converts.
pub fn unconverted(crd: &Crd) -> Vec<Finding> {
    let Some(storage) = crd.storage_version().filter(|_| crd.spec.conversion.is_none()) else {
        return Vec::new();
    };
    let others = crd.spec.versions.iter().filter(|version| version.served && !version.storage);
    (others.filter(|version| shape(version) != shape(storage)))
        .map(|version| {
            let (name, stored, kind) = (&version.name, &storage.name, &crd.spec.names.kind);
            let mut message =
                format!("{name} and {stored} of {kind} differ, and nothing converts between them");
            let loss = first_loss(version, storage);
            message.extend(loss.iter().map(|(field, fate)| format!("; `{field}` {fate}")));
            let help = format!(
                "set `conversion: {{{kind}: ...}}` on the source, with `strategy: None` if this is \
                 intended"
            );
            let finding = Finding::new(&CONVERSION_MISSING, message).crd(crd.name()).version(name);
            let fields = loss.into_iter().map(|(field, _)| field.to_string());
            fields.fold(finding.help(help), |finding, field| finding.with(LOST_FIELD, field))
        })
        .collect()
}

/// What is wrong with the conversion of the kinds that have a migration across versions.
pub fn prove_conversion(
    crds: &[&Crd],
    plain: &[Crd],
    listed: Vec<Listed>,
    kube: KubeVersion,
) -> Result<Vec<Finding>, conversion::Error> {
    let migrations = listed.into_iter().map(|listed| listed.migration);
    let migrations: Vec<_> = migrations.filter(|it| it.target.to_version.is_some()).collect();
    let converted = crds.iter().filter(|crd| migrations.iter().any(|it| it.target.names(crd)));
    let converted = converted.map(|crd| (*crd).clone()).collect();
    match Converter::of(migrations, converted) {
        Ok(converter) => Ok(crdsmith_diff::conversion::prove(&converter, plain, kube)),
        Err(error) if error.kind() == ErrorKind::NoMigration => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

fn shape(version: &Version) -> Option<Schema> {
    let mut root = version.root()?.clone();
    root.for_each_mut(&mut |node| {
        (node.description, node.title, node.example) = (None, None, None)
    });
    Some(root)
}

/// A field whose values do not survive between the two versions, and what becomes of them.
fn first_loss(version: &Version, storage: &Version) -> Option<(FieldPath, String)> {
    let (own, stored) = (version.root()?, storage.root()?);
    let is_retyped = |path: &FieldPath, node: &Schema| {
        let types =
            stored.at(path).and_then(|it| it.schema_type.as_ref().zip(node.schema_type.as_ref()));
        types.is_some_and(|(a, b)| a != b)
    };
    let fates = [
        (
            first_field(own, |path, _| is_pruned(stored, path)),
            "is lost when it is stored".to_owned(),
        ),
        (
            first_field(stored, |path, _| is_pruned(own, path)),
            format!("is lost when a client writes {}", version.name),
        ),
        (first_field(own, is_retyped), "has another type in each".to_owned()),
    ];
    fates.into_iter().find_map(|(field, fate)| Some((field?, fate)))
}

fn is_pruned(root: &Schema, path: &FieldPath) -> bool {
    let is_kept_anyway =
        path.segments().first().and_then(|top| top.as_key()).is_some_and(is_resource_key);
    let parent = path.parent().and_then(|parent| root.at(&parent));
    !is_kept_anyway
        && root.at(path).is_none()
        && parent.is_some_and(|it| !it.preserves_unknown_fields())
}

fn first_field(root: &Schema, fits: impl Fn(&FieldPath, &Schema) -> bool) -> Option<FieldPath> {
    let mut first = None;
    root.walk(&mut |path, node| {
        if first.is_none() && fits(path, node) {
            first = Some(path.clone());
        }
    });
    first
}
