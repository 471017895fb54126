//! Fields that were added, were removed or became required.

use std::collections::BTreeSet;

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::finding::Level;
use crdsmith_core::model::Schema;
use crdsmith_core::path::{FieldPath, Segment};

use super::change::{Change, Kind, Trigger, quote};
use super::part::Part;
use super::rules::*;
use super::shape::describe;
use super::tree::Paths;

/// A field that only one of the two schemas has.
pub struct Unpaired<'a> {
    pub schema: &'a Schema,
    parent: &'a Schema,
    /// The parent in the schema that lacks the field.
    other_parent: &'a Schema,
    pub paths: Paths,
    /// The parts that moves account for, relative to the field.
    pub claimed: BTreeSet<FieldPath>,
    /// Whether a field that OLD required moved into it.
    pub holds_required: bool,
}

impl<'a> Unpaired<'a> {
    pub fn new(
        schema: &'a Schema,
        parent: &'a Schema,
        other_parent: &'a Schema,
        paths: Paths,
    ) -> Self {
        Self {
            schema,
            parent,
            other_parent,
            paths,
            claimed: BTreeSet::new(),
            holds_required: false,
        }
    }

    pub fn is_required(&self) -> bool {
        self.paths.new.last_key().is_some_and(|key| self.parent.requires(key))
    }

    /// Whether the part at `path` has moved, by itself or inside another.
    pub fn is_claimed(&self, path: &FieldPath) -> bool {
        !self.claimed.is_empty() && path.ancestors().any(|above| self.claimed.contains(&above))
    }

    /// Whether the part at `path`, or something in it, has moved.
    pub fn holds_claim(&self, path: &FieldPath) -> bool {
        self.claimed.range(path..).next().is_some_and(|claimed| claimed.starts_with(path))
    }

    /// Whether anything is left once the moves are taken away.
    fn has_remainder(&self) -> bool {
        let mut remains = false;
        self.schema.walk(&mut |path, node| {
            let is_leaf = node.children().next().is_none() || node.preserves_unknown_fields();
            remains |= is_leaf && !self.is_claimed(path);
        });
        remains
    }
}

pub fn removed(field: &Unpaired<'_>) -> Option<Change> {
    if !field.has_remainder() {
        return None;
    }
    let what = if field.claimed.is_empty() { "removed" } else { "removed, but for what moved out" };
    let change = if field.other_parent.preserves_unknown_fields() {
        let effect = "its value is kept as an unknown field, but no longer checked or defaulted";
        Change::new(&FIELD_UNDECLARED, what, effect)
    } else {
        let effect = match field.paths.part() {
            Part::Spec => "objects that set it lose its value",
            Part::Status => "clients that read it from status find nothing",
        };
        Change::new(&FIELD_REMOVED, what, effect).kind(Kind::Removed).trigger(Trigger::Present)
    };
    Some(field.paths.locate(change))
}

pub fn added(field: &Unpaired<'_>) -> Vec<Change> {
    if field.is_claimed(&FieldPath::root()) {
        return Vec::new();
    }
    let own = if field.is_required() && !field.holds_required {
        let mut change = requirement(true, (None, Some(field.schema)), &field.paths);
        change.what = format!("new required field ({})", describe(field.schema));
        Some(change)
    } else {
        field.has_remainder().then(|| optional(field))
    };
    own.map(|change| field.paths.locate(change)).into_iter().chain(beside_moved(field)).collect()
}

fn optional(field: &Unpaired<'_>) -> Change {
    let shape = describe(field.schema);
    if field.other_parent.preserves_unknown_fields()
        || field.other_parent.additional_properties.is_some()
    {
        let what = format!("declared ({shape}) where any value was kept");
        let values = vec!["a".into(), 1.into(), true.into()];
        let whom = "a value that does not fit";
        return field.paths.part().refuses(&FIELD_DECLARED, what, whom, Trigger::Values(values));
    }
    let change = match &field.schema.default {
        None => Change::new(
            &FIELD_ADDED,
            format!("added ({shape})"),
            "existing objects are not affected",
        ),
        Some(default) => {
            let what = format!("added ({shape}, default {})", quote(default));
            let parent = field.parent;
            let counts_fields = parent.max_properties.is_some()
                || parent.not.is_some()
                || !parent.enum_values.is_empty()
                || [&parent.one_of, &parent.any_of, &parent.all_of]
                    .iter()
                    .any(|list| !list.is_empty());
            if counts_fields {
                let effect =
                    "existing objects get the default, which its parent's limits may refuse";
                Change::new(&FIELD_ADDED, what, effect).level(Level::Warning)
            } else {
                Change::new(&FIELD_ADDED, what, "existing objects get the default")
            }
        }
    };
    change.kind(Kind::Added)
}

/// The required fields of the new parents that a moved value will find itself in.
fn beside_moved(field: &Unpaired<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    field.schema.walk(&mut |path, node| {
        if !field.holds_claim(path) || field.claimed.contains(path) {
            return;
        }
        for key in &node.required {
            let sibling = path.child(Segment::key(key));
            if !field.holds_claim(&sibling)
                && node.properties.get(key).is_none_or(|it| it.default.is_none())
            {
                let path = field.paths.new.join(sibling.segments());
                let effect = "objects are refused if a value moves in beside it and it is not set";
                let change = Change::new(&REQUIRED_ADDED, "new required field", effect);
                let kind = Kind::Required { old_default: None };
                changes.push(change.level(Level::Warning).kind(kind).at(&path, &path));
            }
        }
    });
    changes
}

/// A field became required, or stopped being so.
pub fn requirement(
    required: bool,
    (old, new): (Option<&Schema>, Option<&Schema>),
    paths: &Paths,
) -> Change {
    let part = paths.part();
    if !required {
        return part.surprises(
            &REQUIRED_REMOVED,
            "no longer required".into(),
            "objects without it",
        );
    }
    if matches!(paths.new.segments(), [Segment::Key(key)] if is_resource_key(key)) {
        Change::new(&REQUIRED_ADDED, "now required", "every object has it").level(Level::Info)
    } else if new.is_some_and(|field| field.default.is_some()) {
        let effect = "the server fills in its default, but client-side validators refuse \
                      manifests that leave it out";
        Change::new(&REQUIRED_ADDED, "now required", effect).level(Level::Warning)
    } else {
        let old_default = old.and_then(|field| field.default.clone());
        // Requiring `status` itself refuses users' creates, not the controller's writes.
        let part = if paths.new.segments().len() == 1 { Part::Spec } else { part };
        part.refuses(&REQUIRED_ADDED, "now required".into(), "no value for it", Trigger::Absent)
            .kind(Kind::Required { old_default })
    }
}
