//! What each step asks of the schema while unmigrated objects exist.

use serde_json::{Value, json};

use super::carry::Move;
use super::record::Check;
use super::{frozen, is_own_rule, is_untyped, origin, relax, required, tombstone};
use crate::migration::format::ValueMap;
use crate::migration::{Effect, Migration, Phase, Step, default_at};
use crate::model::{CelRule, Schema, SchemaType};
use crate::path::{FieldPath, Segment};

const DEPRECATED: &str = "Deprecated: ";

pub struct Widening<'a> {
    pub root: Schema,
    /// `root` before any step. An old path that it has is the types' own, or has been laid already.
    given: &'a Schema,
    /// The schema before the migration, if it is known.
    old: Option<&'a Schema>,
    migration: &'a Migration,
    /// Whether new use of old paths, shapes and values is refused.
    tombstone: bool,
}

impl<'a> Widening<'a> {
    pub fn new(
        given: &'a Schema,
        migration: &'a Migration,
        phase: Phase,
        old: Option<&'a Schema>,
    ) -> Self {
        Self { root: given.clone(), given, old, migration, tombstone: phase == Phase::Tombstone }
    }

    /// Gives the checks that had to go.
    pub fn undo(&mut self, step: &Step) -> Vec<Check> {
        if self.migration.is_fed(step) {
            return Vec::new();
        }
        let path = step.destination().unwrap_or(step.path());
        let had_alternatives = origin::has_alternatives(&self.root, path);
        let rules = if let Some(to) = step.destination() {
            self.undo_move(step, to)
        } else if step.effect() == Effect::Drops {
            self.undo_removal(path)
        } else {
            let mut rules = origin::rules_on(&self.root, path);
            self.undo_in_place(step);
            let left = origin::rules_on(&self.root, path);
            rules.retain(|rule| !left.contains(rule));
            rules
        };
        let has_lost_them = had_alternatives && !origin::has_alternatives(&self.root, path);
        let rules = rules.into_iter().map(Check::Rule);
        rules.chain(has_lost_them.then_some(Check::Alternatives)).collect()
    }

    fn undo_in_place(&mut self, step: &Step) {
        match step {
            Step::Move { .. } | Step::Remove { .. } => {}
            Step::Convert(convert) => self.accept_any_value(&convert.from),
            Step::Default { path, value, .. } => {
                // The schema's own default would hide that the field is absent.
                if self.root.at(path).is_some_and(|node| node.default.as_ref() != Some(value)) {
                    relax::make_optional(&mut self.root, path, path.segments().len() - 1);
                    relax::drop_rules(&mut self.root, path);
                }
            }
            Step::Ensure { path, .. } => {
                relax::make_optional(&mut self.root, path, path.segments().len() - 1);
                relax::drop_rules(&mut self.root, path);
                if let Some(list) = self.root.at_mut(path) {
                    list.min_items = None;
                    list.validations.clear();
                }
            }
            Step::MapValues { path, values, otherwise } => {
                self.accept_old_values(path, values);
                let known = self.migration.old_field(path).map(|old| old.enum_values.clone());
                // A tombstone keeps the enum: the server forgives stored values that stay.
                if let Some(node) = self.root.at_mut(path)
                    && otherwise.is_some()
                    && !self.tombstone
                {
                    match known.filter(|old| !old.is_empty() && !node.enum_values.is_empty()) {
                        Some(mut old) => {
                            old.retain(|value| !node.enum_values.contains(value));
                            node.enum_values.extend(old);
                        }
                        None => node.enum_values.clear(),
                    }
                }
            }
            Step::WrapList { .. }
            | Step::WrapObject { .. }
            | Step::ListToMap { .. }
            | Step::MapToList { .. } => self.accept_old_shape(step),
        }
    }

    /// Gives the rules that could not be made to hold at both paths.
    fn undo_move(&mut self, step: &Step, to: &FieldPath) -> Vec<String> {
        let (from, default) = (step.path(), default_at(&self.root, to));
        let shared = FieldPath::from(&to.segments()[..from.common_prefix_len(to)]);
        let is_fresh = self.given.at(from).is_none();
        let implied = self.implied(step, to);
        if is_fresh && default.is_none() {
            self.require_by_rule(from, to, &shared);
        }
        self.keep_old_path(from, implied, &format!("{from} has moved to {to}"));
        relax::make_optional(&mut self.root, to, shared.segments().len());
        let value = match step.effect() {
            _ if self.migration.fed_by(step).next().is_some() => None,
            Effect::Computes(convert) => convert.when.is_none().then(|| convert.value.source()),
            _ => Some("self"),
        };
        let carried =
            is_fresh.then(|| Move { from, to, value, default }.carry_rules(&mut self.root));
        carried.unwrap_or_default()
    }

    fn undo_removal(&mut self, path: &FieldPath) -> Vec<String> {
        self.keep_old_path(path, any_value(), &format!("{path} has been removed"));
        let is_fresh = self.given.at(path).is_none();
        if is_fresh { frozen::split(&mut self.root, path) } else { Vec::new() }
    }

    /// What the new path's schema says of the value before it moved there.
    fn implied(&self, step: &Step, to: &FieldPath) -> Schema {
        let mut fed = self.migration.fed_by(step).collect::<Vec<_>>().into_iter().rev().peekable();
        let node = match step.effect() {
            Effect::Moves { .. } if step.path().starts_with(to) => None,
            Effect::Moves { .. } if fed.peek().is_none() => self.root.at(to).cloned(),
            Effect::Moves { .. } => {
                let mut copy = Widening::new(&self.root, self.migration, Phase::Expand, None);
                fed.for_each(|step| copy.undo_in_place(step));
                copy.root.at(to).cloned()
            }
            _ => None,
        };
        node.unwrap_or_else(any_value)
    }

    /// For a field that is required in a parent which need not be there. No `anyOf` says that.
    fn require_by_rule(&mut self, from: &FieldPath, to: &FieldPath, shared: &FieldPath) {
        let is_said = !shared.is_root() && required::is_required(&self.root, shared, to);
        let parent = to.parent().and_then(|parent| self.root.at_mut(&parent)).filter(|_| !is_said);
        if let Some((parent, key)) = parent.zip(to.last_key()).filter(|(it, key)| it.requires(key))
            && let Some(name) = crate::apiserver::cel::escape(key)
        {
            let (rule, message) = (format!("has(self.{name})"), origin::required_message(from, to));
            parent.validations.push(CelRule { rule, message: Some(message), ..CelRule::default() });
        }
    }

    fn old_at(&self, path: &FieldPath) -> Option<&'a Schema> {
        self.migration.old_field(path).or(self.old.and_then(|old| old.at(path)))
    }

    fn keep_old_path(&mut self, path: &FieldPath, implied: Schema, message: &str) {
        let mut node = self.old_at(path).cloned().unwrap_or(implied);
        // The schema may be that of a path which another phase has marked already.
        node.validations.retain(|rule| !is_own_rule(rule));
        node.not.take_if(|_| node.schema_type.is_none());
        let text = node.description.take().unwrap_or_default();
        let is_marked = |(_, mark): &(&str, &str)| is_mark(mark);
        let text = text.rsplit_once(DEPRECATED).filter(is_marked).map_or(&*text, |(text, _)| text);
        node.description = Some(format!("{}\n\n{DEPRECATED}{message}.", text.trim()).trim().into());
        self.graft(path, node.clone());
        // An old parent comes with all its fields, as they were.
        if let Some(grafted) =
            self.root.at_mut(path).filter(|it| it.description != node.description)
            && self.given.at(path).is_none()
            && self.migration.steps.iter().filter(|it| it.paths().any(|it| it == path)).count() == 1
        {
            *grafted = node;
        }
        relax::make_optional(&mut self.root, path, path.segments().len() - 1);
        if self.tombstone {
            tombstone::refuse_path(&mut self.root, path, message);
        }
    }

    /// Adds `leaf` at `path`, with the parents that it needs, unless something is there.
    fn graft(&mut self, path: &FieldPath, leaf: Schema) {
        let segments = path.segments();
        for (depth, segment) in segments.iter().enumerate() {
            let parent_path = FieldPath::from(&segments[..depth]);
            let old = self.old_at(&segments[..=depth].into());
            let Some(parent) = self.root.at_mut(&parent_path) else { return };
            let is_resource = depth == 0 || parent.embedded_resource;
            if is_untyped(parent) || (is_resource && *segment == Segment::key("metadata")) {
                return;
            }
            if parent.child(segment).is_some() {
                continue;
            }
            let child = match segments.get(depth + 1) {
                None => leaf.clone(),
                Some(next) => old_parent(old, next, parent.preserves_unknown_fields()),
            };
            match segment {
                Segment::Key(key) if parent.is(SchemaType::Object) => {
                    parent.properties.insert(key.clone(), child);
                }
                Segment::Values
                    if parent.is(SchemaType::Object) && parent.properties.is_empty() =>
                {
                    parent.additional_properties = Some(child.into());
                }
                Segment::Key(_) | Segment::Values => {
                    return relax::open(&mut self.root, &parent_path);
                }
                _ if parent.is(SchemaType::Array) => parent.items = Some(child.into()),
                _ => return relax::open(&mut self.root, &parent_path),
            }
        }
    }

    fn accept_old_values(&mut self, path: &FieldPath, values: &ValueMap) {
        let Some(node) = self.root.at(path) else { return };
        // An unquoted `On` in the file is a boolean, but a string field held the word.
        let is_word = |name: &str| node.is(SchemaType::String) && name.parse::<Value>().is_err();
        let changes: Vec<_> = (values.changes())
            .map(|one| {
                (if is_word(&one.name) { json!(one.name) } else { one.old.clone() }, &one.new)
            })
            .collect();
        let mut accepted = node.enum_values.clone();
        if changes.iter().all(|(old, _)| has_type(node, old)) {
            relax::drop_rules(&mut self.root, path);
        } else {
            relax::open(&mut self.root, path);
        }
        let Some(node) = self.root.at_mut(path) else { return };
        if !accepted.is_empty() {
            let old = changes.iter().map(|(old, _)| old.clone());
            let missing: Vec<_> = old.filter(|old| !accepted.contains(old)).collect();
            accepted.extend(missing);
        }
        node.enum_values = accepted;
        // The new values' constraints say nothing about the old ones.
        (node.pattern, node.min_length, node.max_length) = (None, None, None);
        (node.minimum, node.maximum) = (None, None);
        (node.exclusive_minimum, node.exclusive_maximum) = (false, false);
        if self.tombstone {
            tombstone::refuse_values(&mut self.root, path, changes);
        }
    }

    /// For a value that is converted where it stands. Nothing says what the old ones look like.
    fn accept_any_value(&mut self, path: &FieldPath) {
        let Some(typed) = self.root.at(path).cloned() else { return };
        relax::open(&mut self.root, path);
        let Some(node) = self.root.at_mut(path).filter(|_| !path.is_root()) else { return };
        let Schema { description, default, nullable, not, schema_type, .. } = typed;
        let not = not.filter(|_| self.tombstone && schema_type.is_none());
        *node = Schema { description, default, nullable, not, ..any_value() };
        if let Some(schema_type) = schema_type.filter(|_| self.tombstone) {
            tombstone::require_type(&mut self.root, path, &schema_type);
        }
    }

    /// A structural schema has no unions, so a node that takes two shapes has to have no type.
    fn accept_old_shape(&mut self, step: &Step) {
        let (root, path) = (&mut self.root, step.path());
        relax::open(root, path);
        let is_only_change =
            self.migration.steps.iter().all(|other| other == step || !path.covers(other.path()));
        match step {
            _ if !self.tombstone => {}
            Step::WrapList { .. } => tombstone::require_list(root, path, false, is_only_change),
            Step::MapToList { .. } => tombstone::require_list(root, path, true, is_only_change),
            _ => tombstone::require_object(root, path),
        }
    }
}

/// Whether the overlay has added this node as an old path.
pub fn is_old_path(node: &Schema) -> bool {
    let mark = node.description.as_deref().and_then(|text| text.rsplit_once(DEPRECATED));
    mark.is_some_and(|(_, mark)| is_mark(mark))
}

fn is_mark(text: &str) -> bool {
    text.contains(" has moved to ") || text.ends_with(" has been removed.")
}

fn any_value() -> Schema {
    Schema { preserve_unknown_fields: Some(true), ..Schema::default() }
}

/// A parent that only the old schema had. Its other fields are kept too, as far as they are known.
fn old_parent(old: Option<&Schema>, next: &Segment, in_free_form: bool) -> Schema {
    if let Some(mut old) = old.cloned() {
        old.default = None;
        old.for_each_mut(&mut |below| below.validations.clear());
        return old;
    }
    let is_map = matches!(next, Segment::Key(_) | Segment::Values);
    let mut parent = Schema::of_type(if is_map { SchemaType::Object } else { SchemaType::Array });
    parent.preserve_unknown_fields = in_free_form.then_some(true);
    parent
}

fn has_type(node: &Schema, value: &Value) -> bool {
    match value {
        Value::String(_) => node.is(SchemaType::String) || node.int_or_string,
        Value::Bool(_) => node.is(SchemaType::Boolean),
        _ => {
            let takes_integers = node.is(SchemaType::Integer) || node.int_or_string;
            node.is(SchemaType::Number) || (takes_integers && value.is_i64())
        }
    }
}
