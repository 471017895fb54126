//! One CRD of this release, with its migrations.

use std::path::Path;

use crdsmith_cluster::upkeep;
use crdsmith_core::document::{CrdSet, Text};
use crdsmith_core::finding::Failure;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;
use serde_json::json;

use super::stamp::digest;
use super::{Error, Result};

pub struct Kind {
    pub crd: Crd,
    /// From the files that the operator gave, and from the CRD's own record.
    pub migrations: Vec<Migration>,
    pub digest: String,
}

impl Kind {
    pub fn parse_all(crds: &[String], migrations: &[String]) -> Result<Vec<Self>> {
        let mut given = Vec::new();
        for (text, number) in migrations.iter().zip(1..) {
            given.extend(
                Migration::parse(&named("migration", number, text)?).map_err(Error::input)?,
            );
        }
        let mut kinds: Vec<Self> = Vec::new();
        for (text, number) in crds.iter().zip(1..) {
            let file = named("crds", number, text)?.parse();
            let file = file.map_err(|error| Error::input(Failure::from(error)))?;
            let found = CrdSet::of(file).complete().map_err(Error::input)?;
            if found.is_empty() {
                return Err(Error::Input(format!("text {number} of `crds` holds no CRD")));
            }
            for crd in found.into_iter().map(|file| file.crd) {
                if kinds.iter().any(|kind| kind.name() == crd.name()) {
                    return Err(Error::Input(format!("`crds` has {} twice", crd.name())));
                }
                kinds.push(Self::new(crd, &given)?);
            }
        }
        if kinds.is_empty() {
            return Err(Error::input("pass the generated CRDs to `crds`"));
        }
        Ok(kinds)
    }

    fn new(mut crd: Crd, given: &[Migration]) -> Result<Self> {
        if crd.storage_version().is_none() {
            return Err(Error::Input(format!("{} has no storage version", crd.name())));
        }
        (crd.status, crd.metadata.extra) = Default::default();
        let mut migrations = given.to_vec();
        migrations.retain(|migration| migration.target.names(&crd));
        let mut recorded = upkeep::recorded(&crd).map_err(Error::input)?;
        recorded.retain(|one| {
            let is_same = |other: &Migration| {
                (&other.target.version, &other.target.to_version)
                    == (&one.target.version, &one.target.to_version)
                    && (one.target.to_version.is_some() || other.steps == one.steps)
            };
            !migrations.iter().any(is_same)
        });
        migrations.extend(recorded);
        Ok(Self { digest: digest(json!(crd)), crd, migrations })
    }

    pub fn name(&self) -> &str {
        self.crd.name()
    }

    pub fn storage(&self) -> &str {
        storage_of(&self.crd)
    }

    /// Whether this release's own migrations go from one version to another.
    pub fn converts(&self) -> bool {
        self.migrations.iter().any(|migration| migration.target.to_version.is_some())
    }
}

pub fn storage_of(crd: &Crd) -> &str {
    crd.storage_version().map_or("", |version| &version.name)
}

fn named(what: &str, number: usize, text: &str) -> Result<Text> {
    Text::from_bytes(Path::new(&format!("{what}-{number}")), text.into())
        .map_err(|error| Error::input(Failure::from(error)))
}
