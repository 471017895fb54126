//! The way from one version to another. Migrations join a kind's versions into a tree.

use serde_json::Value;

use super::hop::{Hop, Side};
use super::{Converter, Error, ErrorKind};
use crate::migration::Migration;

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
    pub(super) fn route(&self, object: &Value, api_version: &str) -> Result<Vec<Hop<'_>>, Error> {
        let own = object["apiVersion"].as_str().and_then(|own| own.split_once('/'));
        let (Some((group, from)), Some(kind)) = (own, object["kind"].as_str()) else {
            return Err(Error::of("the object needs a `kind`, and an `apiVersion` with a group"));
        };
        let to = api_version.strip_prefix(group).and_then(|rest| rest.strip_prefix('/'));
        let to =
            to.ok_or_else(|| Error::of(format!("{api_version} is not in the group {group}")))?;
        if from == to {
            return Ok(Vec::new());
        }
        let migrations: Vec<_> =
            self.migrations.iter().filter(|one| one.target.has_kind(group, kind)).collect();
        let links: Vec<_> = migrations.iter().map(|migration| link(migration)).collect();
        let legs = legs(&links, from, to, &mut Vec::new()).ok_or_else(|| {
            Error::of(format!(
                "no migration leads {kind} in {group} from {from} to {to}; add one, with \
                 `steps: []` if the two versions are alike"
            ))
        })?;
        let crd =
            self.crds.iter().find(|crd| crd.spec.group == group && crd.spec.names.kind == kind);
        let side =
            |version| Side { version, schema: crd.and_then(|crd| crd.version(version)?.root()) };
        let hop = |(from, to): Link<'_>| {
            let joins = |one: &&&Migration| [(from, to), (to, from)].contains(&link(one));
            let (older, newer) = link(migrations.iter().find(joins)?);
            let steps = migrations.iter().filter(joins).flat_map(|one| &one.steps).collect();
            Some(Hop { older: side(older), newer: side(newer), steps, is_forward: from == older })
        };
        Ok(legs.into_iter().rev().filter_map(hop).collect())
    }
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
