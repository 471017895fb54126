//! An object's `managedFields`, and how a rewrite leaves them with their owners.
//!
//! The server gives every field that a write changes to the writer, so handing them back takes a
//! second write. What each manager is owed travels with the first write, under [`OWED`] in its own
//! entry. A run that is killed between the two therefore needs no record but the object.

use crdsmith_core::migration::Change;
use serde_json::{Map, Value, json};

use super::FieldSet;
use super::claims::{Claims, share};
use crate::api::FIELD_MANAGER;

/// No object has this field, so the server keeps what is below it and never acts on it.
pub const OWED: &str = "f:crdsmith/owed-v1";

#[derive(Clone, Debug, PartialEq)]
pub struct Manager {
    /// The entry without its fields.
    header: Map<String, Value>,
    pub fields: FieldSet,
    owed: FieldSet,
    /// What it owned once. This only informs [`Managers::record_owners`].
    recalled: FieldSet,
}

impl Manager {
    fn text(&self, key: &str) -> &str {
        self.header.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.text("manager")
    }

    pub fn api_version(&self) -> &str {
        self.text("apiVersion")
    }

    /// When it last changed the object.
    pub fn time(&self) -> &str {
        self.text("time")
    }

    pub fn set_api_version(&mut self, api_version: &str) {
        self.header.insert("apiVersion".into(), api_version.into());
    }

    pub fn is_ours(&self) -> bool {
        self.name() == FIELD_MANAGER
    }

    pub fn is_applier(&self) -> bool {
        self.text("operation") == "Apply"
    }

    pub fn is_of_status(&self) -> bool {
        self.text("subresource") == "status"
    }

    /// The server tells appliers apart by name, and updaters by name and version.
    fn is_same(&self, other: &Self) -> bool {
        ["manager", "operation", "subresource"].iter().all(|key| self.text(key) == other.text(key))
            && (self.is_applier() || self.api_version() == other.api_version())
    }

    pub fn claims(&self, object: &Value) -> Claims {
        let owned = [&self.fields, &self.owed, &self.recalled].into_iter().cloned().flatten();
        Claims::new(&owned.collect(), object)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Managers(pub Vec<Manager>);

impl Managers {
    pub fn of(object: &Value) -> Self {
        let read = |entry: &Value| {
            let mut fields = FieldSet::read(&entry["fieldsV1"]);
            let header = entry.as_object()?.iter().filter(|(key, _)| *key != "fieldsV1");
            let header = header.map(|(key, value)| (key.clone(), value.clone())).collect();
            Some(Manager {
                header,
                owed: fields.take_below(OWED),
                fields,
                recalled: FieldSet::default(),
            })
        };
        Self(entries(object).filter_map(read).collect())
    }

    /// Whether a run stopped before it had handed this object's fields back.
    pub fn need_restoring(object: &Value) -> bool {
        entries(object)
            .any(|entry| entry["manager"] == FIELD_MANAGER || entry["fieldsV1"].get(OWED).is_some())
    }

    pub fn write_to(&self, object: &mut Value) {
        let mut merged: Vec<Manager> = Vec::new();
        for manager in &self.0 {
            let mut manager = manager.clone();
            manager.fields.extend(std::mem::take(&mut manager.owed).below(OWED));
            match merged.iter_mut().find(|earlier| earlier.is_same(&manager)) {
                Some(earlier) => earlier.fields.extend(manager.fields),
                None => merged.push(manager),
            }
        }
        let entry = |mut manager: Manager| {
            manager.header.insert("fieldsV1".into(), manager.fields.to_value());
            Value::Object(manager.header)
        };
        let all: Vec<_> =
            merged.into_iter().filter(|one| !one.fields.is_empty()).map(entry).collect();
        if !all.is_empty() {
            object["metadata"]["managedFields"] = all.into();
        } else if entries(object).next().is_some() {
            // To the server, an empty list means "leave them as they are".
            object["metadata"]["managedFields"] = json!([{}]);
        }
    }

    /// Notes what each manager is owed after `changes` to `object`. `preview` is the server's
    /// answer to a dry run of the write, which shows the fields that it takes from them.
    pub fn record_owners(&mut self, object: &Value, changes: &[Change], preview: &Value) {
        let mut others: Vec<_> = self.0.iter_mut().filter(|manager| !manager.is_ours()).collect();
        let claims: Vec<_> = others.iter().map(|one| one.claims(object).after(changes)).collect();
        let shares = share(&Self::of(preview).ours(), preview, &claims);
        others.iter_mut().zip(shares).for_each(|(manager, share)| manager.owed.extend(share));
    }

    /// Lets the managers of an earlier state of the object claim the fields that they had then.
    pub fn recall(&mut self, earlier: Self) {
        for mut manager in earlier.0.into_iter().filter(|manager| !manager.is_ours()) {
            manager.recalled = std::mem::take(&mut manager.fields);
            self.0.push(manager);
        }
    }

    /// Gives up every field: to the manager that is owed it, unless another has taken it since.
    pub fn restore_owners(&mut self) {
        let ours = self.ours();
        self.0.retain(|manager| !manager.is_ours());
        for manager in &mut self.0 {
            let owed = std::mem::take(&mut manager.owed);
            manager.fields.extend(owed.into_iter().filter(|field| ours.contains(field)));
        }
    }

    /// Restores owners without the server's help, for an `object` that has lost its managedFields.
    pub fn restore_owners_in(&mut self, object: &Value) {
        self.0.retain(|manager| !manager.is_ours());
        for manager in self.0.iter_mut().filter(|one| object["apiVersion"] == one.api_version()) {
            let left = manager.fields.locate(object).into_iter().map(|field| field.member.clone());
            manager.fields = left.collect();
        }
        for manager in &mut self.0 {
            manager.fields.extend(std::mem::take(&mut manager.owed));
        }
        self.0.retain(|manager| !manager.fields.is_empty());
    }

    fn ours(&self) -> FieldSet {
        self.0.iter().filter(|one| one.is_ours()).flat_map(|one| one.fields.clone()).collect()
    }
}

fn entries(object: &Value) -> impl Iterator<Item = &Value> {
    object["metadata"]["managedFields"].as_array().into_iter().flatten()
}
