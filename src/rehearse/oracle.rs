//! What the migrations make of an object, and which of its values another object lacks.

use anyhow::Result;
use crdsmith_core::conversion::{Converter, Reader};
use crdsmith_core::json::{Lists, differences};
use crdsmith_core::migration::engine::{Account, Fate};
use crdsmith_core::migration::overlay::record;
use crdsmith_core::migration::{Direction, Migration};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::conversion::across;
use super::release::Release;

pub struct Oracle {
    /// The installed release's, which also fills in the defaults of moved fields.
    reader: Option<&'static Reader>,
    /// The working tree's, in any phase.
    within_versions: Vec<Migration>,
    /// Newest first. A release may no longer list what converted a version that it dropped.
    converters: Vec<Converter>,
}

/// A value that a read does not give back.
pub struct Loss {
    pub path: FieldPath,
    /// Whether another value is in its place.
    pub is_replaced: bool,
}

impl Oracle {
    pub fn new(releases: &[Release]) -> Self {
        let mut within_versions =
            releases.last().map(|it| it.migrations.clone()).unwrap_or_default();
        within_versions.retain(|migration| !migration.target.is_across());
        let converters = releases.iter().rev().flat_map(|release| {
            release.crds.iter().filter_map(|crd| {
                let migrations = across(&release.migrations, crd).into_iter().cloned().collect();
                Converter::of(migrations, vec![crd.clone()]).ok()
            })
        });
        Self { reader: None, within_versions, converters: converters.collect() }
    }

    /// Reads as the controller of `release` does from now on.
    pub fn follow(&mut self, release: &Release) -> Result<()> {
        let is_open = |crd: &&Crd| crd.metadata.annotations.contains_key(record::ANNOTATION);
        let texts = release.crds.iter().filter(is_open).map(|crd| crd.to_value().to_string());
        self.reader = Some(Box::leak(Box::new(Reader::new(texts)?)));
        Ok(())
    }

    /// Nothing if only a webhook of the operator's own knows.
    pub fn converted(&self, object: &Value, crd: &Crd, version: &str) -> Option<Value> {
        let api_version = format!("{}/{version}", crd.spec.group);
        let by = |converter: &Converter| converter.apply_steps(object.clone(), &api_version).ok();
        self.converters.iter().find_map(by).map(|(converted, _)| converted).or_else(|| {
            let mut relabelled = object.clone();
            relabelled["apiVersion"] = api_version.into();
            (!crd.has_webhook()).then_some(relabelled)
        })
    }

    /// Compares the two as the controller reads them, so a value may have taken its new path.
    pub fn losses(&self, expected: &Value, actual: &Value) -> Vec<Loss> {
        if expected == actual {
            return Vec::new();
        }
        let as_stored = missing(expected, actual);
        let Some((wanted, got)) = self.read(expected).zip(self.read(actual)) else {
            return as_stored;
        };
        let account = self.migrated(expected.clone()).unwrap_or_default().1;
        // Users know a value by the path at which they wrote it.
        let at_old_path = |loss: Loss| {
            let leads_there = |old: &&Loss| match account.fate_of(&old.path) {
                Fate::Moved { to } | Fate::Converted { to } => {
                    to.starts_with(&loss.path) || loss.path.starts_with(&to)
                }
                _ => false,
            };
            match as_stored.iter().find(leads_there) {
                Some(old) => Loss { path: old.path.clone(), is_replaced: old.is_replaced },
                None => loss,
            }
        };
        missing(&wanted, &got).into_iter().map(at_old_path).collect()
    }

    /// Nothing if a step cannot take one of the values.
    fn read(&self, object: &Value) -> Option<Value> {
        let read =
            self.reader?.read::<Value>(object.clone()).ok().filter(|it| it.fault().is_none())?;
        Some(self.migrated(Value::clone(&read))?.0)
    }

    pub fn migrated(&self, mut object: Value) -> Option<(Value, Account)> {
        let mut account = Account::default();
        for migration in &self.within_versions {
            account.append(migration.apply(&mut object, Direction::Forward).ok()?);
        }
        Some((object, account))
    }
}

/// What `actual` has beside the expected values, such as a new default, is no loss.
fn missing(expected: &Value, actual: &Value) -> Vec<Loss> {
    let found = differences(expected, actual, Lists::ByIndex).into_iter();
    let lost = found.filter(|it| match (it.old, it.new) {
        // A null that is gone reads the same. One that a default replaces does not.
        (None, _) | (Some(Value::Null), None) => false,
        // The server writes 1.0 as 1.
        (Some(Value::Number(old)), Some(Value::Number(new))) if old.is_f64() || new.is_f64() => {
            old.as_f64() != new.as_f64()
        }
        _ => true,
    });
    lost.map(|it| Loss { is_replaced: it.new.is_some(), path: it.path }).collect()
}
