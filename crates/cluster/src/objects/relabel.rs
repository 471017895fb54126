//! Moves an object's managedFields and last-applied from old API versions to the storage version.
//!
//! Rewriting the object leaves them as they are, and once their version is gone, every
//! server-side apply to the object fails.

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::migration::Change;
use crdsmith_core::model::{Schema, Version, split_api_version};
use crdsmith_core::path::{FieldPath, exact};
use serde_json::Value;

use super::conversion::Conversion;
use crate::api::Collection;
use crate::object::pruned;
use crate::ownership::claims::share;
use crate::ownership::{FieldSet, Manager, Managers, last_applied};

const METADATA: &str = "f:metadata";

pub struct Relabel<'a> {
    pub conversion: &'a Conversion,
    pub storage: &'a Collection,
    /// Whether the old versions are about to go. Until then, whoever applies a field that only an
    /// old version has stays in that version, or a later apply could no longer delete the field.
    pub is_final: bool,
}

impl Relabel<'_> {
    pub fn is_old(&self, api_version: &str) -> bool {
        let (_, version) = split_api_version(api_version);
        version != self.storage.version()
            && (self.conversion.links(version) || self.conversion.crd.version(version).is_none())
    }

    pub fn has_work(&self, object: &Value) -> bool {
        Managers::need_restoring(object)
            || Managers::of(object).0.iter().any(|manager| self.moves(manager, object))
            || self.last_applied(object) != *object
    }

    pub fn moves(&self, manager: &Manager, object: &Value) -> bool {
        let old = manager.api_version();
        let needs_old_version = || {
            let before = self.in_version(object, old);
            let (claims, (after, changes)) = (manager.claims(&before), self.converted(&before));
            let is_dropped = |change: &Change| matches!(change, Change::Removed { path, .. } if claims.touches(path));
            changes.iter().any(is_dropped) || {
                let claims = claims.after(&changes);
                self.pruned(&after).iter().any(|path| claims.touches(path))
            }
        };
        self.is_old(old) && !(manager.is_applier() && self.may_stay(old) && needs_old_version())
    }

    fn may_stay(&self, api_version: &str) -> bool {
        let served = Collection::served(&self.conversion.crd, split_api_version(api_version).1);
        !self.is_final && served.is_some()
    }

    pub fn managers(&self, object: &Value) -> Value {
        let (mut managers, mut relabelled) = (Managers::of(object), object.clone());
        while let Some(old) = managers.0.iter().find(|manager| self.moves(manager, object)) {
            let old = old.api_version().to_owned();
            self.relabel(object, &old, &mut managers);
        }
        if managers != Managers::of(object) {
            managers.write_to(&mut relabelled);
        }
        relabelled
    }

    fn relabel(&self, object: &Value, old: &str, managers: &mut Managers) {
        let before = self.in_version(object, old);
        let (mut after, changes) = self.converted(&before);
        // What the storage version lacks has no owner there.
        for path in self.pruned(&after) {
            exact::take(&mut after, path.segments());
        }
        if let Some(fields) = after.as_object_mut() {
            fields.retain(|key, _| !is_resource_key(key));
        }
        let claims = |manager: &Manager| match manager.api_version() == old {
            true => manager.claims(&before).loosened().after(&changes),
            false => manager.claims(&after),
        };
        let claims: Vec<_> = managers.0.iter().map(claims).collect();
        let fields = FieldSet::of_value(&after, self.schema().unwrap_or(&Schema::default()));
        for (manager, mut share) in managers.0.iter_mut().zip(share(&fields, &after, &claims)) {
            if manager.api_version() == old && self.moves(manager, object) {
                share.extend(manager.fields.take_below(METADATA).below(METADATA));
                manager.fields = share;
                manager.set_api_version(&self.storage.api_version());
            }
        }
    }

    pub fn last_applied(&self, object: &Value) -> Value {
        let mut object = object.clone();
        if let Some(manifest) = last_applied::read(&object)
            && let Some(old) = manifest["apiVersion"].as_str().filter(|old| self.is_old(old))
            && let Ok((converted, changes)) =
                self.conversion.converter.apply_steps(manifest.clone(), &self.storage.api_version())
        {
            let needs_old_version = changes.iter().any(|it| matches!(it, Change::Removed { .. }))
                || !self.pruned(&converted).is_empty();
            if !(self.may_stay(old) && needs_old_version) {
                last_applied::write(&mut object, &converted);
            }
        }
        object
    }

    /// Where no migration leads from a version, its fields are taken to be where they were.
    fn in_version(&self, object: &Value, api_version: &str) -> Value {
        let converter = &self.conversion.converter;
        // Once the version has left the CRD, only the steps tell where its fields were.
        (converter.convert(object.clone(), api_version))
            .or_else(|_| converter.apply_steps(object.clone(), api_version).map(|it| it.0))
            .unwrap_or_else(|_| object.clone())
    }

    fn converted(&self, old: &Value) -> (Value, Vec<Change>) {
        let converted =
            self.conversion.converter.apply_steps(old.clone(), &self.storage.api_version());
        converted.unwrap_or_else(|_| (old.clone(), Vec::new()))
    }

    fn schema(&self) -> Option<&Schema> {
        self.conversion.crd.storage_version().and_then(Version::root)
    }

    fn pruned(&self, converted: &Value) -> Vec<FieldPath> {
        self.schema().map(|schema| pruned(converted, schema)).unwrap_or_default()
    }
}
