//! The way from one version to another. Migrations join a kind's versions into a tree.

use std::ptr;

use serde_json::Value;

use super::hop::{Hop, Side};
use super::layout::Leg;
use super::place::Way;
use super::{Converter, Error, ErrorKind};
use crate::migration::Migration;
use crate::model::{Crd, Version};

/// An older and a newer version.
type Link<'a> = (&'a str, &'a str);

fn link(migration: &Migration) -> Link<'_> {
    let target = &migration.target;
    (
        target.version.as_deref().unwrap_or_default(),
        target.to_version.as_deref().unwrap_or_default(),
    )
}

impl Converter {
    /// The position of the object's CRD, and the hops that take the object to `api_version`.
    pub(super) fn route(
        &self,
        object: &Value,
        api_version: &str,
    ) -> Result<(usize, Vec<Hop<'_>>), Error> {
        let own = object["apiVersion"].as_str().and_then(|own| own.split_once('/'));
        let (Some((group, from)), Some(kind)) = (own, object["kind"].as_str()) else {
            return Err(Error::of("the object needs a `kind`, and an `apiVersion` with a group"));
        };
        let to = api_version.strip_prefix(group).and_then(|rest| rest.strip_prefix('/'));
        let to =
            to.ok_or_else(|| Error::of(format!("{api_version} is not in the group {group}")))?;
        let is_own = |crd: &Crd| crd.spec.group == group && crd.spec.names.kind == kind;
        let index = self.crds.iter().position(is_own).ok_or_else(|| {
            ErrorKind::MissingSchema
                .because(format!("the converter has no CRD of {kind} in {group}"))
        })?;
        let hops = self.hops(&self.crds[index], from, to).ok_or_else(|| {
            Error::of(format!(
                "no migration leads {kind} in {group} from {from} to {to}; add one, with \
                 `steps: []` if the two versions are alike"
            ))
        })?;
        Ok((index, hops))
    }

    fn migrations_of(&self, crd: &Crd) -> Vec<&Migration> {
        let (group, kind) = (&crd.spec.group, &crd.spec.names.kind);
        self.migrations.iter().filter(|one| one.target.has_kind(group, kind)).collect()
    }

    /// `crd` is one of the converter's own.
    pub(super) fn hops(&self, crd: &Crd, from: &str, to: &str) -> Option<Vec<Hop<'_>>> {
        let (index, crd) = self.crds.iter().enumerate().find(|(_, own)| ptr::eq(*own, crd))?;
        let migrations = self.migrations_of(crd);
        let links: Vec<_> = migrations.iter().map(|migration| link(migration)).collect();
        let side = |name| {
            let mut versions = crd.spec.versions.iter().zip(&self.judges.0[index]);
            let (version, judge) = versions.find(|(version, _)| version.name == name).unzip();
            Side { name, version, judge }
        };
        let hop = |(from, to): Link<'_>| {
            let joins = |one: &&&Migration| [(from, to), (to, from)].contains(&link(one));
            let (older, newer) = link(migrations.iter().find(joins)?);
            let way = Way::forward(migrations.iter().filter(joins).flat_map(|one| &one.steps));
            let forward = Hop { from: side(older), to: side(newer), way };
            Some(if from == older { forward } else { forward.reversed() })
        };
        legs(&links, from, to, &mut Vec::new())?.into_iter().rev().map(hop).collect()
    }

    /// Each leg that objects travel between the versions that are in use.
    #[doc(hidden)]
    pub fn legs(&self) -> Vec<Leg<'_>> {
        let mut found: Vec<Leg<'_>> = Vec::new();
        for crd in &self.crds {
            let links: Vec<_> = self.migrations_of(crd).into_iter().map(link).collect();
            for (start, end) in pairs_in_use(crd) {
                let hops = self.hops(crd, &start.name, &end.name).unwrap_or_default();
                // A version that has left the CRD is no stop.
                for hops in hops.split_inclusive(|hop| hop.to.version.is_some()) {
                    let (first, last) = (&hops[0], &hops[hops.len() - 1]);
                    let Some((from, to)) = first.from.version.zip(last.to.version) else {
                        continue;
                    };
                    if !found.iter().any(|leg| ptr::eq(leg.from, from) && ptr::eq(leg.to, to)) {
                        let way = Way(hops.iter().flat_map(|hop| hop.way.0.clone()).collect());
                        let is_forward = links.contains(&(first.from.name, first.to.name));
                        found.push(Leg { crd, from, to, way, is_forward });
                    }
                }
            }
        }
        found
    }

    /// The versions in use that no migration joins to the storage version, where some do join.
    #[doc(hidden)]
    pub fn unjoined(&self) -> Vec<(&Crd, &Version)> {
        let converted = self.crds.iter().filter(|crd| !self.migrations_of(crd).is_empty());
        let pairs = converted.flat_map(|crd| {
            let is_unjoined = move |(from, to): &(&Version, &Version)| {
                to.storage && self.hops(crd, &from.name, &to.name).is_none()
            };
            pairs_in_use(crd).filter(is_unjoined).map(move |(from, _)| (crd, from))
        });
        pairs.collect()
    }
}

fn pairs_in_use(crd: &Crd) -> impl Iterator<Item = (&Version, &Version)> {
    let in_use = || crd.spec.versions.iter().filter(|version| version.served || version.storage);
    in_use().flat_map(move |from| in_use().map(move |to| (from, to)))
}

/// The links from `from` to `to`, last first, each turned in the direction of travel.
fn legs<'a>(
    links: &[Link<'a>],
    from: &'a str,
    to: &str,
    visited: &mut Vec<&'a str>,
) -> Option<Vec<Link<'a>>> {
    if from == to {
        return Some(Vec::new());
    }
    visited.push(from);
    links.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).find_map(|leg| {
        if leg.0 != from || visited.contains(&leg.1) {
            return None;
        }
        let mut rest = legs(links, leg.1, to, visited)?;
        rest.push(leg);
        Some(rest)
    })
}

/// With two ways between two versions, an object could leave by one and return by the other.
pub fn refuse_cycles(migrations: &[Migration]) -> Result<(), Error> {
    for (index, migration) in migrations.iter().enumerate() {
        let (from, to) = link(migration);
        for kind in &migration.target.kinds {
            let meets = |one: &&Migration| match &migration.target.group {
                Some(group) => one.target.has_kind(group, kind),
                None => one.target.kinds.contains(kind),
            };
            let earlier = migrations[..index].iter().filter(meets);
            let links: Vec<_> = earlier.map(link).filter(|link| *link != (from, to)).collect();
            if legs(&links, from, to, &mut Vec::new()).is_some() {
                return Err(ErrorKind::Input.because(format!(
                    "{}: earlier migrations already join {from} and {to} of {kind}; drop this \
                     one, since each migration also runs backward and in chains",
                    migration.file.display()
                )));
            }
        }
    }
    Ok(())
}
