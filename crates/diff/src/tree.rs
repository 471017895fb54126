//! The walk over two schemas.

use std::collections::BTreeSet;

use crdsmith_core::finding::Level;
use crdsmith_core::model::{CelRule, Schema};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::wording::count;

use super::change::{Change, Kind, Trigger, listed};
use super::fields::{self, Unpaired};
use super::implied::with_implied_fields;
use super::keywords::{self, Node};
use super::moves;
use super::part::Part;
use super::patterns::Finder;
use super::rules::*;
use super::shape::Shape;

/// The changes from one root schema to another, in path order.
pub fn compare(old: &Schema, new: &Schema) -> Vec<Change> {
    if old == new {
        return Vec::new();
    }
    let (old, new) = (with_implied_fields(old, new), with_implied_fields(new, old));
    let mut walk = Walk::default();
    walk.pair(&old, &new, &mut Paths::default(), false);
    let documented = std::mem::take(&mut walk.documented);
    // The inside of a moved subtree may give up fields that moved elsewhere, so this repeats.
    loop {
        let found = moves::find(&mut walk.removed, &mut walk.added);
        if found.is_empty() {
            break;
        }
        found.into_iter().for_each(|one| walk.follow(one));
    }
    let mut changes = walk.changes;
    changes.iter_mut().for_each(|change| flag_format_read_by_rules(change, &old, &new));
    changes.extend(walk.removed.iter().filter_map(fields::removed));
    changes.extend(walk.added.iter().flat_map(fields::added));
    changes.iter_mut().for_each(|change| lower_keyword_that_replaces_rule(change, &old, &new));
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes.extend(documentation(documented));
    changes
}

/// Some formats give a string another type in CEL, so a rule that stayed may decide otherwise
/// without them: `9m` is less than `10m` only as a duration.
fn flag_format_read_by_rules(change: &mut Change, old: &Schema, new: &Schema) {
    if change.rule != &FORMAT_CHANGED || change.level != Level::Info {
        return;
    }
    let (Some(old_path), Some(path)) = (&change.old_path, &change.path) else { return };
    let format = old.at(old_path).and_then(|node| node.format.as_deref());
    let is_under_rules =
        path.ancestors().any(|above| new.at(&above).is_some_and(|it| !it.validations.is_empty()));
    if is_under_rules && matches!(format, Some("byte" | "date" | "date-time" | "duration")) {
        change.level = Level::Warning;
        change.effect = "CEL rules now see a plain string, and may refuse valid objects".into();
    }
}

/// A keyword that takes the place of a CEL rule may refuse only what the rule did.
fn lower_keyword_that_replaces_rule(change: &mut Change, old: &Schema, new: &Schema) {
    let keywords = [&ENUM_ADDED, &BOUND_TIGHTENED, &PATTERN_ADDED, &REQUIRED_ADDED];
    if change.trigger.is_none()
        || change.old_path != change.path
        || !keywords.contains(&change.rule)
    {
        return;
    }
    let Some(path) = change.path.as_ref().filter(|path| old.at(path).is_some()) else { return };
    let name = path.segments().iter().rev().find_map(Segment::as_key).unwrap_or_default();
    let lost_a_rule = |above: FieldPath| {
        let Some((old, new)) = old.at(&above).zip(new.at(&above)) else { return false };
        let is_about_it = |rule: &&CelRule| above == *path || rule.rule.contains(name);
        let is_kept = |rule: &CelRule| new.validations.iter().any(|it| it.rule == rule.rule);
        !old.validations.iter().filter(is_about_it).all(is_kept)
    };
    if path.ancestors().any(lost_a_rule) {
        (change.level, change.needs_witness) = (Level::Warning, true);
        change.effect = "it replaces a CEL rule, and may refuse more than that did".into();
    }
}

/// Where a node stands in OLD and in NEW.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    pub old: FieldPath,
    pub new: FieldPath,
}

impl Paths {
    pub fn part(&self) -> Part {
        Part::of(&self.new)
    }

    fn key(&self, key: &str) -> Self {
        Self { old: self.old.key(key), new: self.new.key(key) }
    }

    pub fn locate(&self, change: Change) -> Change {
        change.at(&self.old, &self.new)
    }
}

#[derive(Default)]
struct Walk<'a> {
    changes: Vec<Change>,
    documented: Vec<FieldPath>,
    removed: Vec<Unpaired<'a>>,
    added: Vec<Unpaired<'a>>,
    finder: Finder,
}

impl<'a> Walk<'a> {
    fn pair(&mut self, old: &'a Schema, new: &'a Schema, paths: &mut Paths, required: bool) {
        if old == new {
            return;
        }
        let node = Node { old, new, part: paths.part(), required };
        if let Some((change, comparable)) = keywords::retyped(&node) {
            self.changes.push(paths.locate(change));
            if !comparable {
                return;
            }
        }
        let changes = keywords::compare(&node, &mut self.finder);
        self.changes.extend(changes.into_iter().map(|change| paths.locate(change)));
        if (&old.description, &old.title, &old.example, &old.external_docs)
            != (&new.description, &new.title, &new.example, &new.external_docs)
        {
            self.documented.push(paths.new.clone());
        }
        let has_fields = Shape::of(old).may_be(Shape::Object);
        if has_fields {
            self.required(old, new, paths);
        }
        let required: BTreeSet<_> = new.required.iter().collect();
        for (segment, old_child) in old.children() {
            let (new_child, required) = match &segment {
                Segment::Key(key) => (new.properties.get(key), required.contains(key)),
                other => (new.child(other), false),
            };
            paths.old.push(segment.clone());
            paths.new.push(segment);
            match new_child {
                Some(new_child) => self.pair(old_child, new_child, paths, required),
                None if paths.old.last_key().is_some() => {
                    self.removed.push(Unpaired::new(old_child, old, new, paths.clone()));
                }
                None => {}
            }
            paths.old.pop();
            paths.new.pop();
        }
        for (key, field) in
            new.properties.iter().filter(|(key, _)| has_fields && !old.properties.contains_key(key))
        {
            self.added.push(Unpaired::new(field, new, old, paths.key(key)));
        }
    }

    /// `required`, except for fields that were added or removed, whose own finding covers it.
    fn required(&mut self, old: &Schema, new: &Schema, paths: &Paths) {
        let [before, after] = [old, new].map(|it| it.required.iter().collect::<BTreeSet<_>>());
        for &key in before.symmetric_difference(&after) {
            let fields = (old.properties.get(key), new.properties.get(key));
            if fields.0.is_some() == fields.1.is_some() {
                let paths = paths.key(key);
                let change = fields::requirement(after.contains(key), fields, &paths);
                self.changes.push(paths.locate(change));
            }
        }
    }

    fn follow(&mut self, found: moves::Found<'a>) {
        let moves::Found { from, targets, contested } = found;
        let effect = "objects that set the old path lose its value";
        let help = "`crdsmith migrate plan` writes the migration; list it in crdsmith.yaml";
        let change = match targets.as_slice() {
            [to] if !contested => {
                let mut paths = Paths { old: from.path.clone(), new: to.path.clone() };
                if from.required != to.required {
                    let fields = (Some(from.schema), Some(to.schema));
                    self.changes.push(paths.locate(fields::requirement(
                        to.required,
                        fields,
                        &paths,
                    )));
                }
                self.pair(from.schema, to.schema, &mut paths, to.required);
                Change::new(&FIELD_MOVED, format!("moved to `{}`", to.path), effect)
                    .kind(Kind::Moved { from: paths.old, to: paths.new })
            }
            _ => {
                let candidates: Vec<_> = targets.into_iter().map(|to| to.path).collect();
                let names: Vec<_> = candidates.iter().map(|path| format!("`{path}`")).collect();
                let reason = if names.len() > 1 {
                    "all of which fit equally well"
                } else {
                    "which another removed field fits equally well"
                };
                let what = format!("removed, and may have moved to {}, {reason}", listed(names));
                Change::new(&FIELD_MOVE_AMBIGUOUS, what, effect)
                    .kind(Kind::AmbiguousMove { from: from.path.clone(), candidates })
            }
        };
        self.changes.push(change.help(help).trigger(Trigger::Present).at(&from.path, &from.path));
    }
}

fn documentation(paths: Vec<FieldPath>) -> Option<Change> {
    let change = |what| Change::new(&DESCRIPTION_CHANGED, what, "only readers of the docs notice");
    let change = match paths.as_slice() {
        [] => return None,
        [only] => change("description changed".to_owned()).at(only, only),
        _ => change(format!("{} changed", count(paths.len(), "description"))),
    };
    Some(change.kind(Kind::Documented(paths)))
}
