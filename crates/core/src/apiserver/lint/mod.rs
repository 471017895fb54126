//! Would the API server accept this CRD?
//!
//! A finding with a version has the path of a field of that version's objects. One without has a
//! path in the CRD itself.

mod columns;
mod conventions;
mod conversion;
mod defaults;
mod empty_keys;
mod envelope;
mod faults;
mod json_path;
mod junctors;
mod list_types;
mod optional_reads;
mod pitfalls;
mod portability;
mod repeated_rules;
mod resources;
pub mod rules;
mod selectable;
mod settings;
mod size;
mod structure;
mod unknown_keys;

pub use conversion::{client_refusals, review_version_refusals};
pub use envelope::taken_names;
pub use list_types::is_inapplicable_set;
pub use optional_reads::{UnguardedRead, unguarded_reads};
pub use portability::{Sign, signs, unportable_when_emitted};
pub use repeated_rules::{IMMUTABLE_MESSAGE, drop_repeated_rules};
pub use resources::empty_lists;
pub use settings::{RuleId, Setting, Settings};

use crate::apiserver::cel;
use crate::finding::{Finding, has_errors};
use crate::kube_version::KubeVersion;
use crate::model::{Crd, Schema, Version};
use crate::path::{FieldPath, Segment};
use crate::yaml::Node;

/// What the server refuses in the CRD. Every finding is an error.
pub fn refusals(crd: &Crd, release: KubeVersion) -> Vec<Finding> {
    let mut found = admission(crd, release);
    found.retain(Finding::is_error);
    found
}

/// The refusals, the pitfalls and the conventions, at the levels of `settings`.
pub fn all(crd: &Crd, release: KubeVersion, settings: &Settings) -> Vec<Finding> {
    let mut found = unknown_keys::in_envelope(crd, release);
    found.extend(columns::dangling(crd));
    found.extend(per_schema(crd, |version, root| {
        let mut found = pitfalls::check(root, version.has_status_subresource(), release);
        found.extend(optional_reads::check(root));
        found.extend(unknown_keys::in_schema(root));
        found.extend(conventions::check(version, root, settings));
        found
    }));
    settings.apply(admission(crd, release).into_iter().chain(named(crd, found)).collect())
}

/// What is wrong with the way that a file spells the CRD.
pub fn as_written(crd: &Crd, layout: &Node) -> Vec<Finding> {
    let value = crd.to_value();
    let mut found = empty_keys::check(crd, &value, layout);
    let bare = signs(&value, layout).into_iter().filter(|sign| sign.is_bare);
    found.extend(bare.map(|sign| sign.finding().crd(crd.name()).help("put it in quotes")));
    found
}

/// The conventions alone, at the levels of `settings`.
pub fn conventions(crd: &Crd, settings: &Settings) -> Vec<Finding> {
    let found = per_schema(crd, |version, root| conventions::check(version, root, settings));
    settings.apply(named(crd, found).collect())
}

/// All that bears on whether the CRD installs and takes objects, with warnings where that is in
/// doubt.
pub fn admission(crd: &Crd, release: KubeVersion) -> Vec<Finding> {
    let mut found = envelope::check(crd);
    found.extend(conversion::check(crd));
    found.extend(columns::check(crd));
    found.extend(selectable::check(crd, release));
    found.extend(size::check(crd));
    found.extend(per_schema(crd, |version, root| {
        let mut found = structure::check(root, version.has_status_subresource(), release);
        // Defaults and rules have no meaning in a schema that is not structural.
        if found.is_empty() {
            found = cel::lint(root, release);
            found.extend(defaults::check(root, release, !has_errors(&found)));
            found.extend(list_types::inapplicable_sets(root));
            found.extend(repeated_rules::check(root));
        }
        found
    }));
    named(crd, found).collect()
}

fn named(crd: &Crd, found: Vec<Finding>) -> impl Iterator<Item = Finding> {
    found.into_iter().map(|finding| finding.crd(crd.name()))
}

/// Runs `check` for each version, but only once for neighbours that are alike.
fn per_schema(crd: &Crd, check: impl Fn(&Version, &Schema) -> Vec<Finding>) -> Vec<Finding> {
    let (mut found, mut latest, mut checked) = (Vec::new(), Vec::new(), None);
    for version in &crd.spec.versions {
        let Some(root) = version.root() else { continue };
        let subject = Some((version.has_status_subresource(), root));
        if checked != subject {
            (latest, checked) = (check(version, root), subject);
        }
        found.extend(latest.iter().map(|finding| finding.clone().version(&version.name)));
    }
    found
}

/// Each version, with its place in the CRD.
fn versions(crd: &Crd) -> impl Iterator<Item = (FieldPath, &Version)> {
    let list = FieldPath::root().key("spec").key("versions");
    (crd.spec.versions.iter().enumerate())
        .map(move |(index, version)| (list.child(Segment::Index(index)), version))
}

/// Each item of the list under `key`, with its place.
fn listed<'a, T>(
    parent: &FieldPath,
    key: &str,
    items: &'a [T],
) -> impl Iterator<Item = (FieldPath, &'a T)> + use<'a, T> {
    let list = parent.key(key);
    items.iter().enumerate().map(move |(index, item)| (list.child(Segment::Index(index)), item))
}

/// Go cannot tell an empty string from an absent one.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
