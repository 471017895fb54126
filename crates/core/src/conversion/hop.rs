//! The steps between two neighbouring versions, and what the API server makes of their result.

use serde_json::{Map, Value, json};

use super::kept::{self, Met};
use super::place::{Way, unnested};
use crate::apiserver::validate::{self, Validator};
use crate::migration::engine::Entry;
use crate::migration::{Account, Change, Conflict, Direction, Effect, Fate, Step};
use crate::model::{Crd, Schema, Version};
use crate::path::{FieldPath, Segment, exact};

/// How many values of one object may be set aside because a step has no place for them.
const MOST_SET_ASIDE: usize = 1000;

/// The only parts of `metadata` that the server takes from a conversion.
pub const WRITABLE_METADATA: [&str; 2] = ["labels", "annotations"];

#[derive(Clone, Copy, Default)]
pub struct Side<'a> {
    pub name: &'a str,
    /// Nothing for a version that has left the CRD, and that objects only pass through.
    pub version: Option<&'a Version>,
    pub judge: Option<&'a Validator<'static>>,
}

impl<'a> Side<'a> {
    pub fn schema(&self) -> Option<&'a Schema> {
        self.version?.root()
    }

    pub fn is_in_use(&self) -> bool {
        self.version.is_some_and(|version| version.served || version.storage)
    }

    pub fn fill_defaults(&self, object: &mut Value) {
        self.decode(object, validate::decode);
    }

    /// Gives the paths that were pruned. Metadata stays as it was written.
    fn decode(
        &self,
        object: &mut Value,
        how: fn(&mut Value, &Schema) -> validate::Decoding,
    ) -> Vec<FieldPath> {
        let Some(schema) = self.schema() else { return Vec::new() };
        let metadata = exact::take(object, &[Segment::key("metadata")]);
        let pruned = how(object, schema).pruned;
        metadata.into_iter().for_each(|metadata| object["metadata"] = metadata);
        pruned
    }
}

#[derive(Clone)]
pub struct Hop<'a> {
    pub from: Side<'a>,
    pub to: Side<'a>,
    pub way: Way<'a>,
}

/// An object after a hop.
pub struct Arrival {
    pub object: Value,
    pub account: Account,
    /// The values that a step should have taken along, and could not.
    pub unconvertible: Vec<FieldPath>,
    /// Why a step refused some of those. A message may quote its value.
    pub conflicts: Vec<Conflict>,
}

impl Hop<'_> {
    pub fn reversed(&self) -> Self {
        Self { from: self.to, to: self.from, way: self.way.reversed() }
    }

    /// The object as the API server has it after the steps. The server fills in defaults only
    /// when it next decodes the object. Filling them in here would keep server-side apply from
    /// resetting a field.
    pub fn run(&self, object: &Value) -> Result<Arrival, Conflict> {
        let mut arrival = self.way.apply(object)?;
        let Arrival { object: converted, unconvertible, .. } = &mut arrival;
        if self.way.steps().flat_map(Step::paths).any(|path| is_under("metadata", path)) {
            unconvertible.extend(settle_metadata(converted, &object["metadata"]));
        }
        let selective = self
            .way
            .steps()
            .filter(|step| matches!(step.effect(), Effect::Computes(it) if it.when.is_some()));
        let passed_over: Vec<_> =
            selective.flat_map(|step| step.path().select(converted)).map(|it| it.0).collect();
        let pruned = self.to.decode(converted, validate::prune);
        let is_pruned = |path: &FieldPath| pruned.iter().any(|pruned| path.starts_with(pruned));
        unconvertible.extend(passed_over.into_iter().filter(is_pruned));
        if let Some((group, _)) = object["apiVersion"].as_str().and_then(|it| it.split_once('/')) {
            converted["apiVersion"] = format!("{group}/{}", self.to.name).into();
        }
        Ok(arrival)
    }

    /// What the hop makes of `object` without the values that equal a default of some version. It
    /// is the same before and after the server has filled those in.
    pub fn run_plain(&self, object: &Value, crd: &Crd) -> Option<Value> {
        let mut plain = object.clone();
        let roots = crd.spec.versions.iter().filter_map(Version::root);
        roots.for_each(|root| drop_defaults(&mut plain, root));
        (plain != *object).then(|| self.run(&plain).ok())?.map(|arrival| arrival.object)
    }
}

impl Way<'_> {
    /// Runs the steps, and knows no schema.
    pub fn apply(&self, object: &Value) -> Result<Arrival, Conflict> {
        self.apply_each(object, false).or_else(|_| self.apply_each(object, true))
    }

    /// One object that fails would fail every list of its kind. So a value for which a step has no
    /// place is set aside, and thereby ends up in the annotation. That takes a copy for each step.
    fn apply_each(&self, object: &Value, sets_aside: bool) -> Result<Arrival, Conflict> {
        let mut arrival = Arrival {
            object: object.clone(),
            account: Account::default(),
            unconvertible: vec![],
            conflicts: vec![],
        };
        for &(step, direction) in &self.0 {
            if let Some(outer) = unnested(step, direction) {
                arrival.drop_beside(outer, step.input_path(direction), step);
            }
            let account = loop {
                let before = sets_aside.then(|| arrival.object.clone());
                match (step.apply(&mut arrival.object, direction), before) {
                    (Ok(account), _) => break account,
                    (Err(conflict), None) => return Err(conflict),
                    (Err(conflict), Some(before)) => arrival.set_aside(before, conflict, step)?,
                }
            };
            // The annotation makes up for an inexact way back, but it never holds a status.
            if matches!(step.effect(), Effect::Computes(it) if it.reverse.is_some() && !it.lossy)
                && direction != Direction::Forward
            {
                let cut = account.entries.iter().filter(|entry| entry.fate == Fate::Dropped);
                let cut = cut.map(|entry| entry.path.clone());
                arrival.unconvertible.extend(cut.filter(|path| is_under("status", path)));
            }
            arrival.account.append(account);
        }
        Ok(arrival)
    }

    /// `stored` after an edit that is made at the other end of the way. Gives nothing if a value
    /// that the other end lacks cannot be put back.
    pub fn edit(&self, stored: &Value, edit: impl FnOnce(&Value) -> Value) -> Option<Value> {
        let (there, back) = (self.apply(stored).ok()?.object, self.reversed());
        let keys = |list: &FieldPath| vec![self.follow(list).item_key.unwrap_or("name").into()];
        let entries = kept::entries(stored, &back.apply(&there).ok()?.object, &keys, &|_| None);
        let mut edited = back.apply(&edit(&there)).ok()?.object;
        (!kept::restore(&mut edited, &entries).contains(&Met::UnsureItem)).then_some(edited)
    }
}

impl Arrival {
    fn set_aside(
        &mut self,
        before: Value,
        conflict: Conflict,
        step: &Step,
    ) -> Result<(), Conflict> {
        self.object = before;
        let value = exact::take(&mut self.object, conflict.path.segments());
        let Some(value) = value.filter(|_| self.unconvertible.len() < MOST_SET_ASIDE) else {
            return Err(conflict);
        };
        // The account traces the path back to where the object had the value.
        self.note_dropped(conflict.path.clone(), value, step);
        let path = self.account.entries.last().map_or(conflict.path, |entry| entry.path.clone());
        self.unconvertible.push(path.clone());
        self.conflicts.push(Conflict { path, ..conflict });
        Ok(())
    }

    /// Leaves only `inner` in `outer`. The server would not prune the rest from a map.
    fn drop_beside(&mut self, outer: &FieldPath, inner: &FieldPath, step: &Step) {
        let mut beside: Vec<FieldPath> = Vec::new();
        for (mut path, mut value) in outer.select(&self.object) {
            for key in inner.segments()[outer.segments().len()..].iter().filter_map(Segment::as_key)
            {
                let keys = value.as_object().into_iter().flat_map(Map::keys);
                beside.extend(keys.filter(|it| it.as_str() != key).map(|it| path.key(it)));
                (path, value) = (path.key(key), &value[key]);
            }
        }
        for path in beside {
            if let Some(value) = exact::take(&mut self.object, path.segments()) {
                self.note_dropped(path, value, step);
            }
        }
    }

    fn note_dropped(&mut self, path: FieldPath, value: Value, step: &Step) {
        let entry = Entry { path: path.clone(), step: step.name(), fate: Fate::Dropped };
        let mut removal = Account::from(vec![Change::Removed { path, value }]);
        removal.entries.push(entry);
        self.account.append(removal);
    }
}

pub fn is_under(key: &str, path: &FieldPath) -> bool {
    path.segments().first().and_then(Segment::as_key) == Some(key)
}

/// Takes out the labels and annotations that the server would refuse, and says which those were.
/// The rest of the metadata becomes what it was `before`.
fn settle_metadata(object: &mut Value, before: &Value) -> Vec<FieldPath> {
    let (mut settled, mut refused) = (before.as_object().cloned().unwrap_or_default(), Vec::new());
    for part in WRITABLE_METADATA {
        settled.remove(part);
        let Some(mut entries) = object["metadata"][part].as_object().cloned() else { continue };
        entries.retain(|key, value| {
            let is_fine = before[part].get(key) == Some(value)
                || validate::metadata_faults(json!({"name": "a", part: {key: value}})).is_empty();
            refused
                .extend((!is_fine).then(|| FieldPath::root().key("metadata").key(part).key(key)));
            is_fine
        });
        settled.extend((!entries.is_empty()).then(|| (part.to_owned(), entries.into())));
    }
    if !(before.is_null() && settled == Map::new()) {
        object["metadata"] = settled.into();
    }
    refused
}

fn drop_defaults(value: &mut Value, schema: &Schema) {
    match (value, schema.item_schema()) {
        (Value::Object(fields), _) => fields.retain(|key, value| {
            let Some(child) = schema.child(&Segment::key(key)) else { return true };
            drop_defaults(value, child);
            child.default.clone().is_none_or(|mut default| {
                drop_defaults(&mut default, child);
                default != *value
            })
        }),
        (Value::Array(items), Some(item)) => {
            items.iter_mut().for_each(|it| drop_defaults(it, item))
        }
        _ => {}
    }
}
