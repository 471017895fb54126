//! The steps that apply to one kind and version, and where they take a field path.

use crdsmith_core::migration::{Conflict, Direction, Effect, Hints, Migration, Step};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::{Value, json};

use super::values::Charts;
use super::variables;
use crate::input::passed_over::settings;

#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// In the order in which they run.
    pub migrations: &'a [Migration],
    pub direction: Direction,
    pub charts: &'a Charts,
}

pub struct Route<'a> {
    /// The `apiVersion` and `kind` at either end.
    pub start: Value,
    pub end: Value,
    pub steps: Vec<&'a Step>,
    pub direction: Direction,
}

impl<'a> Run<'a> {
    /// `None` if no migration is for this object.
    pub fn route(&self, object: &Value) -> Option<Route<'a>> {
        let start = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
        let (mut end, mut steps, direction) = (start.clone(), None, self.direction);
        for migration in self.migrations {
            if migration.target.matches(&end, direction) {
                let own = migration.steps_in(direction).map(|(_, step)| step);
                let runs = |step: &&Step| direction == Direction::Forward || step.loss().is_none();
                steps.get_or_insert_with(Vec::new).extend(own.filter(runs));
                migration.relabel(&mut end, direction);
            }
        }
        Some(Route { start, end, steps: steps?, direction })
    }

    /// Whether the text, which need not be YAML, gives a `kind` that a migration is for.
    pub fn is_named_in(&self, text: &str) -> bool {
        let kinds = || self.migrations.iter().flat_map(|one| &one.target.kinds);
        text.contains("kind")
            && kinds().any(|kind| text.contains(kind))
            && settings(text, "kind").any(|(_, word)| kinds().any(|kind| kind == word))
    }
}

/// Whether the step is right for values that are laid over others. What `default` or `ensure`
/// added to those would override the base, except in a list, which replaces the base's whole.
pub fn suits_override(step: &Step, values: &Value) -> bool {
    let path = step.path();
    let mut lists = path.ancestors().filter(|part| !part.is_root());
    !matches!(step.effect(), Effect::SetsField | Effect::AddsItem)
        || lists.any(|part| part.select(values).iter().any(|(_, found)| found.is_array()))
}

impl Route<'_> {
    /// A patch or other override after the steps that suit it.
    pub fn apply_to_override(&self, values: &Value) -> Result<Value, Conflict> {
        self.apply(values, suits_override)
    }

    /// The object after the steps that `runs` picks, whatever it calls itself.
    fn apply(&self, object: &Value, runs: fn(&Step, &Value) -> bool) -> Result<Value, Conflict> {
        let mut object = object.clone();
        // A conflict hides the values of what it knows to be a Secret.
        let own_kind = (object.get_mut("kind").filter(|_| self.start["kind"] == "Secret"))
            .map(|kind| std::mem::replace(kind, "Secret".into()));
        for step in &self.steps {
            if runs(step, &object) {
                variables::apply(step, &mut object, self.direction, &Hints::default())?;
            }
        }
        if let Some(kind) = own_kind {
            object["kind"] = kind;
        }
        if let Some(own) =
            object.get_mut("apiVersion").filter(|own| **own == self.start["apiVersion"])
        {
            own.clone_from(&self.end["apiVersion"]);
        }
        Ok(object)
    }

    /// `None` after a conflict.
    pub fn migrated(&self, object: &Value) -> Option<Value> {
        self.apply(object, |_, _| true).ok()
    }

    /// Where a path leads after the moves, or `None` if its value is dropped. A part is a key or,
    /// if `names_items`, whatever picks the items of a list.
    pub fn path(&self, mut parts: Vec<String>, names_items: bool) -> Option<Vec<String>> {
        let spelled = |path: &FieldPath| -> Vec<Segment> {
            let is_named =
                |one: &&Segment| names_items || matches!(one, Segment::Key(_) | Segment::Values);
            path.segments().iter().filter(is_named).cloned().collect()
        };
        for step in &self.steps {
            let from = spelled(step.input_path(self.direction));
            if from.len() > parts.len()
                || !from.iter().zip(&parts).all(|(one, part)| covers(one, part))
            {
                continue;
            }
            if step.effect() == Effect::Drops {
                return None;
            }
            let Some(new) = step.destination() else { continue };
            let to = spelled(if self.direction == Direction::Forward { new } else { step.path() });
            let is_key = |segment: &Segment| segment.as_key().is_some();
            let mut picks =
                from.iter().zip(&parts).filter(|(one, _)| !is_key(one)).map(|(_, part)| part);
            let part = |segment: &Segment| {
                segment.as_key().or_else(|| Some(picks.next()?)).map(str::to_owned)
            };
            if let Some(start) = to.iter().map(part).collect::<Option<Vec<_>>>() {
                parts.splice(..from.len(), start);
            }
        }
        Some(parts)
    }
}

fn covers(segment: &Segment, part: &str) -> bool {
    match segment {
        Segment::Key(key) => key == part.trim_end_matches("[]"),
        Segment::Values => true,
        Segment::Items => {
            ["-", "*"].contains(&part) || part.starts_with('[') || part.parse::<usize>().is_ok()
        }
        Segment::Index(index) => part == index.to_string(),
        Segment::Match { key, value } => part == format!("[{key}={value}]"),
    }
}
