//! Which migrations bear on a CRD, and how far it is with them.

use std::cmp::Ordering;

use crdsmith_core::migration::overlay::record as open_migrations;
use crdsmith_core::migration::{Listed, Migration, Phase};
use crdsmith_core::model::Crd;

use crate::crds::{CrdState, layers, state};
use crate::record;
use crate::{Error, Result};

/// The migrations that the CRD itself knows of.
pub fn recorded(crd: &Crd) -> Result<Vec<Migration>> {
    // Tracking keeps one migration for each pair of versions, and a file may have several.
    let whole = record::read(crd)?.into_iter().map(|listed| listed.migration).collect();
    let tracked = state::track(crd, &[])?.into_iter().map(|one| one.migration).collect();
    let open = open_migrations::read(crd).map_err(Error::Invalid)?.into_iter();
    let open = open.map(|one| one.migration).filter(|one| one.target.is_across()).collect();
    Ok(merged(open, merged(whole, tracked)))
}

/// The migrations on the way from one of the CRD's versions to another. Between two versions,
/// those of `preferred` take the place of `others`.
pub fn links(crd: &Crd, preferred: &[Migration], others: &[Migration]) -> Vec<Migration> {
    let mut links = merged(preferred.to_vec(), others.to_vec());
    links.retain(|one| one.target.to_version.is_some() && one.target.names(crd));
    // A converter wants the CRD of every kind that its migrations name.
    links.iter_mut().for_each(|one| one.target.kinds = vec![crd.spec.names.kind.clone()]);
    let has = |version: &Option<String>| version.iter().any(|name| crd.version(name).is_some());
    while let Some(dead_end) = links.iter().position(|Migration { target, .. }| {
        let others = || links.iter().map(|other| &other.target);
        let is_reached = has(&target.version) || others().any(|it| it.to_version == target.version);
        let leads_on =
            has(&target.to_version) || others().any(|it| it.version == target.to_version);
        !(is_reached && leads_on)
    }) {
        links.remove(dead_end);
    }
    links
}

fn merged(mut preferred: Vec<Migration>, mut others: Vec<Migration>) -> Vec<Migration> {
    others.retain(|other| !preferred.iter().any(|one| has_same_ends(one, other)));
    preferred.extend(others);
    preferred
}

fn has_same_ends(a: &Migration, b: &Migration) -> bool {
    a.target.to_version.is_some()
        && (&a.target.version, &a.target.to_version) == (&b.target.version, &b.target.to_version)
}

/// Gives `wanted` the record of `live`, with `links` under way and other links done. A release
/// that lacks their files can then still convert.
pub fn record_links(wanted: &mut Crd, live: &Crd, links: &[Migration]) -> Result<()> {
    let mut earlier = record::read(live)?;
    earlier.retain(|old| !links.iter().any(|link| has_same_ends(link, &old.migration)));
    let earlier = earlier.iter().map(|Listed { migration, phase }| {
        (migration, if migration.target.to_version.is_some() { Phase::Done } else { *phase })
    });
    record::write(wanted, earlier.chain(links.iter().map(|link| (link, Phase::Expand))));
    Ok(())
}

/// Whether `crd` is further than `other` with a migration within a version, or less far. Equal
/// unless both have begun it.
pub fn progress_beside(crd: &Crd, other: &Crd, migrations: &[Migration]) -> Result<Ordering> {
    let listed = listed(migrations.iter().filter(|one| !one.target.is_across()));
    let stages = |crd| -> Result<Vec<_>> {
        let given = state::track(crd, &listed)?.into_iter().filter(|one| one.listed.is_some());
        let stages = [CrdState::Expand, CrdState::Tombstone, CrdState::Done];
        Ok(given.map(|one| stages.iter().position(|stage| *stage == one.state)).collect())
    };
    let both = stages(crd)?.into_iter().zip(stages(other)?);
    let mut orders = both.filter_map(|(own, other)| Some(own?.cmp(&other?)));
    Ok(orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal))
}

/// The CRD with only the new shape, which is what a controller writes.
pub fn without_old_paths(crd: &Crd, migrations: &[Migration]) -> Crd {
    let within: Vec<_> = migrations.iter().filter(|one| !one.target.is_across()).collect();
    layers::finished(crd, &within)
}

pub(super) fn listed<'a>(migrations: impl Iterator<Item = &'a Migration>) -> Vec<Listed> {
    migrations.map(|one| Listed { migration: one.clone(), phase: Phase::Expand }).collect()
}
