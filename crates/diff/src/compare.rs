//! Two sets of CRDs to the changes between them.

use std::collections::BTreeMap;

use crdsmith_core::model::{Crd, Version};
use rayon::prelude::*;

use super::change::Change;
use super::rules::{CRD_ADDED, CRD_REMOVED};
use super::{divergence, envelope, versions};

/// Every change from `old` to `new`, by CRD name, version and path. It builds no witnesses.
pub fn compare<'a>(
    old: impl IntoIterator<Item = &'a Crd>,
    new: impl IntoIterator<Item = &'a Crd>,
) -> Vec<Change> {
    let mut pairs = BTreeMap::<&str, (Option<&Crd>, Option<&Crd>)>::new();
    old.into_iter().for_each(|crd| pairs.entry(crd.name()).or_default().0 = Some(crd));
    new.into_iter().for_each(|crd| pairs.entry(crd.name()).or_default().1 = Some(crd));
    let of_crd = |(name, pair): (&str, _)| -> Vec<_> {
        one_crd(pair).into_iter().map(|change| Change { crd: name.to_owned(), ..change }).collect()
    };
    pairs.into_par_iter().flat_map_iter(of_crd).collect()
}

/// The changes that objects of `crd` meet on their way from one version to another. They carry
/// the name of `from`.
pub fn compare_versions(crd: &str, from: &Version, to: &Version) -> Vec<Change> {
    let place = |change| Change { crd: crd.to_owned(), version: Some(from.name.clone()), ..change };
    versions::schemas(from, to).into_iter().map(place).collect()
}

fn one_crd(pair: (Option<&Crd>, Option<&Crd>)) -> Vec<Change> {
    match pair {
        (Some(old), Some(new)) => {
            let mut changes = envelope::compare(old, new);
            changes.extend(versions::compare(old, new));
            changes.extend(divergence::compare(old, new, &changes));
            changes
        }
        (Some(_), None) => {
            let effect = "deleting it from a cluster deletes every object of its kind";
            vec![Change::new(&CRD_REMOVED, "CRD removed", effect)]
        }
        (None, _) => vec![Change::new(&CRD_ADDED, "CRD added", "nobody uses it yet")],
    }
}
