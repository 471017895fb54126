//! What migrations across versions make of an object, and whether the cluster converts it so.

use std::collections::HashMap;

use crdsmith_core::conversion::{ANNOTATION, Converter, FaultKind};
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::{Change, Migration, steps_of};
use crdsmith_core::model::{Crd, Version, version_of};
use crdsmith_core::path::{FieldPath, exact};
use serde_json::Value;

use crate::access::pass::Counter;
use crate::access::{Stop, Tally, WriteResult, Writer};
use crate::api::{Client, Collection};
use crate::object::{Difference, differences, is_same_state, pruned, uid};
use crate::rules::{OBJECT_UNCONVERTIBLE, VALUE_WOULD_BE_LOST};
use crate::{Error, Result};

pub struct Conversion {
    /// Converts as `crdsmith webhook` does.
    pub converter: Converter,
    /// The CRD in the end.
    pub crd: Crd,
    storage: Collection,
    /// The versions that the migrations name.
    linked: Vec<String>,
    /// What steps drop on purpose.
    removed: Vec<FieldPath>,
}

impl Conversion {
    pub fn new(migrations: &[Migration], crd: &Crd, storage: &Collection) -> Result<Self> {
        let targets = migrations.iter().map(|migration| &migration.target);
        let removing = steps_of(migrations).filter(|step| step.may_drop());
        Ok(Self {
            converter: Converter::of(migrations.to_vec(), vec![crd.clone()])?,
            crd: crd.clone(),
            storage: storage.clone(),
            linked: targets
                .flat_map(|it| [&it.version, &it.to_version])
                .flatten()
                .cloned()
                .collect(),
            removed: removing.map(|step| step.path().clone()).collect(),
        })
    }

    pub fn has_webhook(&self) -> bool {
        self.crd.has_webhook()
    }

    pub fn links(&self, version: &str) -> bool {
        self.linked.iter().any(|linked| linked == version)
    }

    /// The object as it will be stored. Fails for one that has a value with no form there, or that
    /// would fail every list in some version.
    pub fn to_storage(&self, source: &Collection, object: &Value) -> Result<Value, Box<Finding>> {
        let convert = |object: &Value, to: &Collection| {
            let is_known = |version| self.links(version) && self.crd.version(version).is_some();
            if !self.has_webhook() || !is_known(version_of(object)) || !is_known(to.version()) {
                let mut object = object.clone();
                object["apiVersion"] = to.api_version().into();
                return Ok(object);
            }
            let refusal = |why: &dyn std::fmt::Display| {
                let message = format!("it cannot be converted to {}: {why}", to.version());
                source.finding(&OBJECT_UNCONVERTIBLE, object, message)
            };
            let help = "shrink or correct the object; it would fail every list of its kind";
            let converted = (self.converter.convert_for_server(object.clone(), &to.api_version()))
                .map_err(|error| refusal(&error).help(help))?;
            let mut faults = converted.faults.into_iter();
            match faults.find(|fault| fault.kind == FaultKind::Unconvertible) {
                Some(fault) if to.version() == self.storage.version() => {
                    let help = "correct the value, or the step that should convert it";
                    Err(Box::new(refusal(&fault).path(fault.path).help(help)))
                }
                _ => Ok(converted.object),
            }
        };
        let stored = convert(object, &self.storage)?;
        Collection::all_served(&self.crd).try_for_each(|to| convert(&stored, &to).map(drop))?;
        Ok(stored)
    }

    /// How `source` will show the object once a client has replaced it without the conversion
    /// annotation. Nothing if it will need none.
    pub fn without_annotation(&self, source: &Collection, object: &Value) -> Option<Value> {
        let path = FieldPath::root().key("metadata").key("annotations").key(ANNOTATION);
        let convert =
            |object, to: &Collection| self.converter.convert(object, &to.api_version()).ok();
        let mut stored = convert(object.clone(), &self.storage).filter(|_| self.has_webhook())?;
        exact::take(&mut stored, path.segments())?;
        let mut bare = convert(stored, source)?;
        exact::take(&mut bare, path.segments());
        if let Some(own) = exact::get(object, path.segments()) {
            bare["metadata"]["annotations"][ANNOTATION] = own.clone();
        }
        Some(bare)
    }

    /// The values that no step removes, and for which the storage version has no field.
    pub fn without_field(&self, object: &Value) -> Vec<FieldPath> {
        let (converted, set_aside) = self.by_steps(object.clone());
        let schema = self.crd.storage_version().and_then(Version::root);
        [set_aside, schema.map(|schema| pruned(&converted, schema)).unwrap_or_default()].concat()
    }

    /// The values of a stored object that only `old` shows, out of the conversion annotation.
    pub fn only_in_annotation(&self, object: &Value, old: &Collection) -> Vec<FieldPath> {
        if object["metadata"]["annotations"].get(ANNOTATION).is_none() {
            return Vec::new();
        }
        let Ok(view) = self.converter.convert_for_server(object.clone(), &old.api_version()) else {
            return Vec::new();
        };
        let storage = self.storage.api_version();
        let refused = view.refused.into_iter();
        let refused =
            refused.filter_map(|path| self.converter.place_of(&view.object, path, &storage));
        let unset = refused.filter(|path| path.select(object).is_empty());
        unset.chain(self.without_field(&view.object)).collect()
    }

    /// The object after the steps to the storage version, and the values that they had no place for.
    fn by_steps(&self, object: Value) -> (Value, Vec<FieldPath>) {
        let converted = self.converter.apply_steps(object.clone(), &self.storage.api_version());
        let (converted, changes) = converted.unwrap_or((object, Vec::new()));
        let set_aside = changes.into_iter().filter_map(|change| match change {
            Change::Removed { path, .. } if !self.is_removed(&path) => Some(path),
            _ => None,
        });
        (converted, set_aside.collect())
    }

    fn is_removed(&self, path: &FieldPath) -> bool {
        self.removed.iter().any(|removed| removed.covers(path))
    }

    /// Reads every object in both versions. Those fail that the cluster converts otherwise than the
    /// migrations say, or in a way from which a value cannot come back.
    pub fn check(&self, client: &Client, from: &Collection, to: &Collection) -> Result<Tally> {
        let doing = format!("checking the conversion to {}", to.version());
        let (mut tally, mut progress) = (Tally::default(), Counter::start(client, from, &doing));
        client.for_each_page(from, |page, same_page| {
            progress.advance(page.len());
            // What this list lacks is read one by one, which also names an object that fails it.
            let listed = to.list(client, same_page)?.body;
            let listed = listed["items"].as_array().into_iter().flatten();
            let listed: HashMap<_, _> = listed.map(|view| (uid(view), view)).collect();
            let attempt = |object: &Value| {
                let view = match listed.get(uid(object)).filter(|it| is_same_state(it, object)) {
                    Some(view) => (*view).clone(),
                    None => Writer { client, collection: to }.get(object)?,
                };
                if !is_same_state(&view, object) {
                    return Err(Stop::Conflict);
                }
                self.compare(from, object, to, view).map(|()| false)
            };
            for object in page {
                let outcome = Writer { client, collection: from }.retrying(object, attempt)?;
                if let WriteResult::Failed(finding) = outcome {
                    tally.fail(*finding);
                }
            }
            Ok(())
        })?;
        Ok(tally)
    }

    fn compare(
        &self,
        from: &Collection,
        object: &Value,
        to: &Collection,
        view: Value,
    ) -> Result<(), Stop> {
        let convert = |object, to: &Collection| {
            self.converter.convert(object, &to.api_version()).map_err(Error::from)
        };
        let unlike = differences(&convert(object.clone(), to)?, &view).into_iter();
        let lost = differences(object, &convert(view, from)?).into_iter();
        let lost = lost.filter(|found| found.is_lost && !self.is_removed(&found.path));
        let Some(Difference { path, is_lost }) = unlike.chain(lost).next() else { return Ok(()) };
        let fault = if is_lost { "loses" } else { "changes" };
        let message = format!("reading it as {} {fault} {path}", to.version());
        let help =
            "check that the webhook runs these migrations, with this CRD; or add a `remove` step";
        Err(from.finding(&VALUE_WOULD_BE_LOST, object, message).path(path).help(help).into())
    }
}
