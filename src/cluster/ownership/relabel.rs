//! Moves an object's records of its writers from old API versions to the storage version.
//!
//! Rewriting the object leaves them as they are, and once their version is gone, every
//! server-side apply to the object fails.

use crdsmith_core::conversion::Converter;
use crdsmith_core::model::{Crd, Schema, split_api_version};
use serde_json::Value;

use super::claims::share;
use super::field_set::FieldSet;
use super::last_applied;
use super::managers::{Manager, Managers};
use crate::cluster::api::collection::Collection;
use crate::cluster::objects::object::ENVELOPE;

const METADATA: &str = "f:metadata";

pub struct Relabel<'a> {
    pub converter: &'a Converter,
    pub storage: &'a Collection,
    pub schema: &'a Schema,
    pub crd: &'a Crd,
    /// The versions that the migrations name.
    pub linked: &'a [String],
}

impl Relabel<'_> {
    pub fn is_old(&self, api_version: &str) -> bool {
        let (_, version) = split_api_version(api_version);
        version != self.storage.version
            && (self.linked.iter().any(|linked| linked == version)
                || self.crd.version(version).is_none())
    }

    pub fn has_work(&self, object: &Value) -> bool {
        Managers::are_unsettled(object)
            || Managers::of(object).0.iter().any(|manager| self.is_old(manager.api_version()))
            || self.last_applied(object) != *object
    }

    pub fn managers(&self, object: &Value) -> Value {
        let (mut managers, mut relabelled) = (Managers::of(object), object.clone());
        while let Some(old) =
            managers.0.iter().map(Manager::api_version).find(|version| self.is_old(version))
        {
            let old = old.to_owned();
            self.relabel(object, &old, &mut managers);
        }
        if managers != Managers::of(object) {
            managers.write_to(&mut relabelled);
        }
        relabelled
    }

    fn relabel(&self, object: &Value, old: &str, managers: &mut Managers) {
        let api_version = self.storage.api_version();
        // Where no migration leads from the version, its fields are taken to be where they were.
        let before = self.converter.convert(object.clone(), old).unwrap_or_else(|_| object.clone());
        let (mut after, changes) = (self.converter.apply_steps(before.clone(), &api_version))
            .unwrap_or_else(|_| (object.clone(), Vec::new()));
        if let Some(fields) = after.as_object_mut() {
            fields.retain(|key, _| !ENVELOPE.contains(&key.as_str()));
        }
        let claims = |manager: &Manager| match manager.api_version() == old {
            true => manager.claims(&before).loosened().after(&changes),
            false => manager.claims(&after),
        };
        let claims: Vec<_> = managers.0.iter().map(claims).collect();
        let shares = share(&FieldSet::of_value(&after, self.schema), &after, &claims);
        for (manager, mut share) in managers.0.iter_mut().zip(shares) {
            if manager.api_version() == old {
                share.extend(manager.fields.take_below(METADATA).below(METADATA));
                manager.fields = share;
                manager.set_api_version(&api_version);
            }
        }
    }

    pub fn last_applied(&self, object: &Value) -> Value {
        let mut object = object.clone();
        let manifest = last_applied::read(&object);
        let old = manifest.filter(|manifest| {
            manifest["apiVersion"].as_str().is_some_and(|version| self.is_old(version))
        });
        if let Some(Ok((manifest, _))) =
            old.map(|old| self.converter.apply_steps(old, &self.storage.api_version()))
        {
            last_applied::write(&mut object, &manifest);
        }
        object
    }
}
