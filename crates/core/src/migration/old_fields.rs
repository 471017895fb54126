//! What a migration knows of its old paths: their schemas, and the defaults at both ends of a move.

use serde_json::Value;

use super::{Effect, Migration, Step};
use crate::json::{Lists, differences};
use crate::model::{Crd, Schema};
use crate::path::FieldPath;

impl Migration {
    /// The schema that the file's `oldFields` give for `path`.
    pub fn old_field(&self, path: &FieldPath) -> Option<&Schema> {
        self.old_fields.iter().rev().find_map(|(top, schema)| {
            schema.at(&path.generalized().segments().strip_prefix(top.segments())?.into())
        })
    }

    /// Whether `value` is what the server fills in, or once filled in, at this end of a move.
    pub fn is_default(&self, path: &FieldPath, value: &Value) -> bool {
        self.defaults.iter().any(|(end, default)| {
            end.covers(path)
                && end.segments().len() == path.segments().len()
                && differences(default, value, Lists::ByIndex).is_empty()
        })
    }

    /// Whether `step` changes a value where an earlier step has just put it. No stored object has
    /// the old form at that path.
    pub fn is_fed(&self, step: &Step) -> bool {
        self.steps.iter().any(|earlier| self.fed_by(earlier).any(|fed| fed == step))
    }

    /// The steps that go on to change the value that `step` has moved.
    pub fn fed_by<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Step> {
        let to = step.destination().filter(|_| !step.may_drop());
        self.steps.iter().skip_while(move |it| *it != step).filter(move |later| {
            let is_in_place = later.computes_in_place()
                || matches!(later.effect(), Effect::Reshapes(_) | Effect::Replaces(_));
            is_in_place && to.is_some_and(|to| to.covers(later.path()))
        })
    }

    /// Whether the value at the destination of `step` is the very one that was at its old path.
    pub fn moves_unchanged(&self, step: &Step) -> bool {
        matches!(step.effect(), Effect::Moves { .. }) && self.fed_by(step).next().is_none()
    }

    pub(super) fn note_old_defaults(&mut self) {
        let moves = self.steps.iter().filter(|step| step.destination().is_some());
        let default =
            |from: &FieldPath| Some((from.clone(), self.old_field(from)?.default.clone()?));
        self.defaults = moves.map(Step::path).filter_map(default).collect();
    }
}

/// Notes the defaults that `new` has at the ends of these migrations' moves. Where neither
/// `oldFields` nor `old` tell of an old path, it is taken to have had the default of its new one.
pub fn learn_defaults<'a>(
    migrations: impl Iterator<Item = &'a mut Migration>,
    new: &Crd,
    old: Option<&Crd>,
) {
    let mut vacated_later = Vec::<(FieldPath, Value)>::new();
    let mut migrations: Vec<_> = migrations.collect();
    for migration in migrations.iter_mut().rev() {
        let mut defaults = migration.defaults.clone();
        let default_in = |crd: &Crd, path: &FieldPath| {
            let own = crd.spec.versions.iter().filter(|it| migration.target.has_version(&it.name));
            own.filter_map(|it| default_at(it.root()?, path)).next()
        };
        for step in migration.steps.iter().rev().filter(|_| !migration.target.is_across()) {
            let (from, Some(to)) = (step.path(), step.destination()) else { continue };
            let later = vacated_later.iter().find(|(path, _)| path == to).map(|it| it.1.clone());
            let at_new = default_in(new, to).or(later);
            let is_like_new =
                migration.old_field(from).is_none() && migration.moves_unchanged(step);
            let at_old = old.and_then(|old| default_in(old, from));
            let at_old = at_old.or(at_new.clone().filter(|_| is_like_new));
            for (path, default) in [(to, at_new), (from, at_old)] {
                if let Some(default) = default {
                    defaults.entry(path.clone()).or_insert(default);
                }
            }
            vacated_later.extend(defaults.get(from).map(|it| (from.clone(), it.clone())));
        }
        migration.defaults = defaults;
    }
    // A rewrite may have taken a stored default to a path from which the field has moved on.
    let mut arrived = Vec::<(FieldPath, Value)>::new();
    for migration in migrations {
        for step in &migration.steps {
            let (from, Some(to)) = (step.path(), step.destination()) else { continue };
            if let Some((_, default)) = arrived.iter().find(|(path, _)| path == from) {
                migration.defaults.entry(from.clone()).or_insert_with(|| default.clone());
            }
            let default = migration.defaults.get(from).filter(|_| migration.moves_unchanged(step));
            arrived.extend(default.map(|default| (to.clone(), default.clone())));
        }
    }
}

/// The default of the field at `path`, or what the default of a parent has there.
pub fn default_at(root: &Schema, path: &FieldPath) -> Option<Value> {
    let within = |holder: FieldPath| {
        let below = FieldPath::from(&path.segments()[holder.segments().len()..]);
        let default = root.at(&holder)?.default.as_ref()?;
        let keys = if below.is_root() { Vec::new() } else { below.keys()? };
        keys.into_iter().try_fold(default, |value, key| value.get(key)).cloned()
    };
    path.ancestors().filter_map(within).last()
}
