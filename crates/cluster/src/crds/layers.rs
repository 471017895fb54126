//! Lays several migrations over a CRD, each in its own phase.

use crdsmith_core::finding::Failure;
use crdsmith_core::migration::overlay::overlay;
use crdsmith_core::migration::{Migration, Phase};
use crdsmith_core::model::{Crd, Version};

use super::scale::scale_moved;

/// `crd` with the old shapes of these migrations, which come oldest first, and none of them done.
/// Old paths take their schemas from `old`.
pub fn laid<'a>(
    crd: &Crd,
    layers: impl DoubleEndedIterator<Item = (&'a Migration, Phase)> + Clone,
    old: Option<&Crd>,
) -> Result<Crd, Failure> {
    let mut crd = crd.clone();
    for (migration, phase) in layers.clone().rev() {
        overlay(&mut crd, migration, phase, old)?;
    }
    Ok(scale_moved(&crd, layers.map(|(migration, _)| migration)))
}

pub fn tombstoned(crd: &Crd, migrations: &[&Migration]) -> Result<Crd, Failure> {
    laid(crd, migrations.iter().map(|migration| (*migration, Phase::Tombstone)), None)
}

/// `crd` without the old shapes of these migrations.
pub fn finished(crd: &Crd, migrations: &[&Migration]) -> Crd {
    let mut crd = crd.clone();
    for migration in migrations {
        // It fails for a migration whose new path a later one has taken out, and so its old one too.
        let _ = overlay(&mut crd, migration, Phase::Done, None);
    }
    scale_moved(&crd, migrations.iter().copied())
}

/// A CRD that was generated in phase `tombstone` would refuse the old controller's writes too early.
/// Tombstones are whatever that phase adds to nodes that have no checks.
pub fn without_tombstones(mut crd: Crd, migrations: &[&Migration]) -> Result<Crd, Failure> {
    let paths: Vec<_> = (migrations.iter().flat_map(|migration| &migration.steps))
        .flat_map(|step| [Some(step.path().clone()), step.path().parent()])
        .flatten()
        .collect();
    let mut bare = crd.clone();
    for root in bare.spec.versions.iter_mut().filter_map(Version::root_mut) {
        root.for_each_mut(&mut |node| {
            (node.validations, node.not, node.enum_values) = Default::default()
        });
    }
    let added = tombstoned(&bare, migrations)?;
    for (version, added) in crd.spec.versions.iter_mut().zip(&added.spec.versions) {
        for path in &paths {
            let node = version.root_mut().and_then(|root| root.at_mut(path));
            let Some((node, added)) = node.zip(added.root().and_then(|root| root.at(path))) else {
                continue;
            };
            node.validations.retain(|rule| !added.validations.contains(rule));
            node.enum_values.retain(|value| !added.enum_values.contains(value));
            node.not.take_if(|not| Some(&*not) == added.not.as_ref());
        }
    }
    Ok(crd)
}
