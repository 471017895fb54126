//! One stored object in the new shape, and the way back for edits to it.

use serde_json::Value;

use super::Reader;
use crate::apiserver::validate;
use crate::conversion::Error;
use crate::conversion::edits::with_edits;
use crate::conversion::place::Way;
use crate::migration::engine::tree;
use crate::migration::{Account, Conflict, Direction, Fate, Hints, Migration, Step, object_name};
use crate::model::split_api_version;
use crate::path::FieldPath;

/// How many conflicts in one object a read gets past.
const MOST_CONFLICTS: usize = 1000;

/// An object as the new types should see it.
pub struct Reading {
    pub object: Value,
    /// Whether any step had work to do.
    has_old_shape: bool,
    /// Values that the stored object has and `object` lacks, defaults aside.
    gone: Vec<FieldPath>,
    /// Why `object` lacks a value that the migration does not mean to drop.
    pub fault: Option<Error>,
}

impl Reader {
    pub(super) fn migrations_of(&self, object: &Value) -> Vec<&Migration> {
        self.migrations.iter().filter(|it| it.target.matches(object, Direction::Forward)).collect()
    }

    pub(super) fn reading(&self, stored: &Value) -> Reading {
        let migrations = self.migrations_of(stored);
        let mut reading =
            Reading { object: stored.clone(), has_old_shape: false, gone: Vec::new(), fault: None };
        reading.migrate(&migrations);
        let has_old_shape = reading.has_old_shape;

        // The CRD has no default at either end of a move. The new path's comes first.
        let defaults = migrations.iter().flat_map(|it| &it.defaults);
        let is_old = |path| migrations.iter().flat_map(|it| it.old_paths()).any(|old| old == path);
        let (old, new): (Vec<_>, Vec<_>) = defaults.partition(|(path, _)| is_old(*path));
        new.into_iter().for_each(|(path, value)| fill(&mut reading.object, path, value));
        if !old.is_empty() {
            old.into_iter().for_each(|(path, value)| fill(&mut reading.object, path, value));
            reading.migrate(&migrations);
        }
        // A parent that a move has created has yet to get the defaults of its other fields.
        let (group, version) = split_api_version(stored["apiVersion"].as_str().unwrap_or_default());
        let mut crds = self.crds.iter().filter(|_| reading.has_old_shape);
        let crd = crds.find(|it| it.spec.group == group && stored["kind"] == it.spec.names.kind);
        if let Some(root) = crd.and_then(|crd| crd.version(version)?.root()) {
            validate::decode(&mut reading.object, root);
        }
        Reading { has_old_shape, ..reading }
    }

    /// `stored` with the edits that turn `before` into `after`, which are in the new shape.
    pub(super) fn write(
        &self,
        stored: &Value,
        before: &Value,
        after: Value,
    ) -> Result<Value, Error> {
        let reading = self.reading(stored);
        let in_place = with_edits(stored, before, after.clone());
        if !reading.has_old_shape {
            return Ok(in_place);
        }
        let edited = with_edits(&reading.object, before, after.clone());
        let wanted = self.reading(&edited).object;
        let reads_back = |old: &Value| self.reading(old).object == wanted;
        let way = Way::forward(self.migrations_of(stored).into_iter().flat_map(|it| &it.steps));
        let in_old_shape = way.edit(stored, |new| with_edits(new, before, after));
        if let Some(found) = in_old_shape.into_iter().chain([in_place]).find(reads_back) {
            return Ok(found);
        }
        match reading.gone.first() {
            None => Ok(edited),
            Some(lost) => Err(Error::of(format!(
                "the edit needs the new shape, which has no place for {lost}; take that value out \
                 of the object first"
            ))),
        }
    }
}

impl Reading {
    fn migrate(&mut self, migrations: &[&Migration]) {
        let mut account = Account::default();
        for migration in migrations {
            migration.steps.iter().for_each(|step| account.append(self.apply(migration, step)));
        }
        self.has_old_shape |= !account.changes.is_empty();
        for entry in account.entries {
            if entry.fate == Fate::LeftBehind {
                self.fail(&entry.path, &entry.finding().message);
            } else if entry.fate.is_gone() {
                self.gone.push(entry.path);
            }
        }
    }

    /// Of two values the old path's gives way. One that the step cannot take is left out.
    fn apply(&mut self, migration: &Migration, step: &Step) -> Account {
        let mut giving_way = Vec::new();
        for _ in 0..MOST_CONFLICTS {
            // Types write an unset field as null, which the server keeps if it is nullable.
            let is_default = |path: &FieldPath, value: &Value| {
                value.is_null() || migration.is_default(path, value) || giving_way.contains(path)
            };
            let hints = Hints { is_default: &is_default, ..Hints::default() };
            let mut object = self.object.clone();
            let Conflict { path, message, .. } =
                match step.apply_with(&mut object, Direction::Forward, &hints) {
                    Ok(account) => {
                        self.object = object;
                        return account;
                    }
                    Err(conflict) => conflict,
                };
            self.has_old_shape = true;
            if !giving_way.contains(&path) {
                self.gone.push(path.clone());
                giving_way.push(path);
                continue;
            }
            self.fail(&path, &message);
            if tree::take(&mut self.object, path.segments()).is_none() {
                break;
            }
        }
        self.fail(step.path(), "the migration has no single result for it");
        Account::default()
    }

    fn fail(&mut self, path: &FieldPath, why: &str) {
        let (kind, name) = (self.object["kind"].as_str(), object_name(&self.object));
        let subject = kind.unwrap_or("the object");
        let message = format!("cannot read {path} of {subject} {name} in the new shape: {why}");
        self.fault.get_or_insert_with(|| Error::of(message));
    }
}

/// Sets a field where its parent is there and it is not, as the server does.
fn fill(object: &mut Value, path: &FieldPath, default: &Value) {
    let (Some(parent), Some(key)) = (path.parent(), path.last_key()) else { return };
    for parent in tree::find(object, parent.segments()) {
        if let Some(Value::Object(fields)) = tree::get_mut(object, parent.segments()) {
            fields.entry(key).or_insert_with(|| default.clone());
        }
    }
}
