//! Limits on numbers, lengths and sizes.

use serde_json::{Number, Value};

use super::{Node, allows_more, already_met, went};
use crate::diff::change::{Change, Probe};
use crate::diff::patterns::{Finder, Search, Wanted};
use crate::diff::rules::*;
use crate::diff::shape::{Shape, size};
use crate::model::Schema;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Lower,
    Upper,
}

impl End {
    fn verb(self, tightened: bool) -> &'static str {
        if (self == Self::Lower) == tightened { "raised" } else { "lowered" }
    }
}

/// A limit on a number, mirrored for upper ends, so that a greater one is always tighter.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Floor {
    value: f64,
    exclusive: bool,
}

impl Floor {
    fn new(limit: Option<&Number>, exclusive: bool, sign: f64, whole: bool) -> Self {
        let Some(value) = limit.and_then(Number::as_f64).map(|value| value * sign) else {
            return Self { value: f64::NEG_INFINITY, exclusive: false };
        };
        match (whole, exclusive) {
            (true, true) => Self { value: value.floor() + 1.0, exclusive: false },
            (true, false) => Self { value: value.ceil(), exclusive: false },
            (false, _) => Self { value, exclusive },
        }
    }

    fn admits(self, value: f64) -> bool {
        value > self.value || (value == self.value && !self.exclusive)
    }
}

pub fn numbers(node: &Node<'_>) -> impl Iterator<Item = Change> {
    [End::Lower, End::Upper].into_iter().filter_map(|end| number(node, end))
}

fn number(node: &Node<'_>, end: End) -> Option<Change> {
    let (key, sign, whom) = match end {
        End::Lower => ("minimum", 1.0, "a smaller number"),
        End::Upper => ("maximum", -1.0, "a larger number"),
    };
    let limit = |schema: &Schema| match end {
        End::Lower => schema.minimum.clone().map(|limit| (limit, schema.exclusive_minimum)),
        End::Upper => schema.maximum.clone().map(|limit| (limit, schema.exclusive_maximum)),
    };
    let (old, new) = (limit(node.old), limit(node.new));
    let floor = |limit: &Option<(Number, bool)>, whole| {
        let exclusive = limit.as_ref().is_some_and(|(_, exclusive)| *exclusive);
        Floor::new(limit.as_ref().map(|(value, _)| value), exclusive, sign, whole)
    };
    if floor(&old, false) == floor(&new, false) {
        return None;
    }
    let shape = Shape::of(node.old);
    let whole = matches!(shape, Shape::Integer | Shape::IntOrString);
    let (before, after) = (floor(&old, whole), floor(&new, whole));
    let text = |limit: Option<(Number, bool)>| {
        limit.map(|(value, exclusive)| {
            format!("{value}{}", if exclusive { " (exclusive)" } else { "" })
        })
    };
    let verb = if after == before { "changed" } else { end.verb(after > before) };
    let what = went(key, verb, text(old), text(new));
    if after < before {
        return Some(allows_more(&BOUND_LOOSENED, what));
    }
    let step = step_of(node.old).unwrap_or(1.0);
    let below = (after.value / step).ceil() * step - step;
    let near = [after.value, below, before.value, before.value.midpoint(after.value)];
    let candidates = match node.old.enum_values.as_slice() {
        [] => near.to_vec(),
        listed => listed.iter().filter_map(Value::as_f64).map(|value| value * sign).collect(),
    };
    let lost: Vec<_> = (candidates.into_iter())
        .filter(|value| value.is_finite() && before.admits(*value) && !after.admits(*value))
        .map(|value| json_number(value * sign))
        .collect();
    let skips_no_multiple = shape == Shape::Integer && is_whole(step) && !before.admits(below);
    let none_lost = after == before
        || skips_no_multiple
        || (lost.is_empty() && !node.old.enum_values.is_empty());
    Some(if none_lost || !shape.may_be(Shape::Number) {
        already_met(&BOUND_TIGHTENED, what)
    } else {
        node.part.refuses(&BOUND_TIGHTENED, what, whom, Probe::Values(lost))
    })
}

/// Every value of an integer field, if its bounds leave at most `most`.
pub fn few_integers(schema: &Schema, most: usize) -> Option<Vec<Value>> {
    let least = Floor::new(schema.minimum.as_ref(), schema.exclusive_minimum, 1.0, true).value;
    let greatest = -Floor::new(schema.maximum.as_ref(), schema.exclusive_maximum, -1.0, true).value;
    let step = step_of(schema).filter(|step| is_whole(*step)).unwrap_or(1.0);
    let first = (least / step).ceil() * step;
    let count = ((greatest - first) / step).floor() + 1.0;
    let nth = |at: usize| json_number(first + at as f64 * step);
    (count <= most as f64).then(|| (0..count as usize).map(nth).collect())
}

fn step_of(schema: &Schema) -> Option<f64> {
    schema.multiple_of.as_ref().and_then(Number::as_f64)
}

fn is_whole(step: f64) -> bool {
    step >= 1.0 && step.fract() == 0.0
}

/// Whole numbers without a fraction, as an integer field needs them.
pub fn json_number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 9e18 { (value as i64).into() } else { value.into() }
}

pub fn multiple(node: &Node<'_>) -> Option<Change> {
    let (old, new) = (step_of(node.old), step_of(node.new));
    if old == new {
        return None;
    }
    let text = |step: Option<f64>| step.map(|step| step.to_string());
    let what = went("multipleOf", "changed", text(old), text(new));
    let Some(new) = new else { return Some(allows_more(&BOUND_LOOSENED, what)) };
    let is_multiple = |value: f64| (value / new).fract() == 0.0;
    let listed = &node.old.enum_values;
    Some(if old.is_some_and(is_multiple) {
        allows_more(&BOUND_LOOSENED, what)
    } else if (Shape::of(node.old) == Shape::Integer && is_multiple(1.0))
        || (!listed.is_empty() && listed.iter().filter_map(Value::as_f64).all(is_multiple))
    {
        already_met(&BOUND_TIGHTENED, what)
    } else {
        node.part.refuses(&BOUND_TIGHTENED, what, "any other number", node.trial())
    })
}

/// A keyword that limits a size.
struct Size {
    key: &'static str,
    end: End,
    shape: Shape,
    whom: &'static str,
    limit: fn(&Schema) -> Option<i64>,
}

#[rustfmt::skip]
const SIZES: [Size; 6] = [
    Size { key: "minLength", end: End::Lower, shape: Shape::String, whom: "a shorter value", limit: |s| s.min_length },
    Size { key: "maxLength", end: End::Upper, shape: Shape::String, whom: "a longer value", limit: |s| s.max_length },
    Size { key: "minItems", end: End::Lower, shape: Shape::List, whom: "fewer items", limit: |s| s.min_items },
    Size { key: "maxItems", end: End::Upper, shape: Shape::List, whom: "more items", limit: |s| s.max_items },
    Size { key: "minProperties", end: End::Lower, shape: Shape::Object, whom: "fewer keys", limit: |s| s.min_properties },
    Size { key: "maxProperties", end: End::Upper, shape: Shape::Object, whom: "more keys", limit: |s| s.max_properties },
];

pub fn sizes(node: &Node<'_>, finder: &mut Finder) -> Vec<Change> {
    SIZES.iter().filter_map(|keyword| keyword.compare(node, finder)).collect()
}

impl Size {
    fn compare(&self, node: &Node<'_>, finder: &mut Finder) -> Option<Change> {
        let (old, new) = ((self.limit)(node.old), (self.limit)(node.new));
        if old == new {
            return None;
        }
        // The sizes that OLD allowed and NEW does not.
        let (min, max) = match self.end {
            End::Lower => (old.unwrap_or(0), Some(new.unwrap_or(0).saturating_sub(1))),
            End::Upper => (new.unwrap_or(i64::MAX).saturating_add(1), old),
        };
        let tightened = new.is_some() && max.is_none_or(|max| min <= max);
        let text = |limit: Option<i64>| limit.map(|limit| limit.to_string());
        let what = went(self.key, self.end.verb(tightened), text(old), text(new));
        let (min, max) = (size(min), max.map(size));
        Some(if !tightened && old.is_some() {
            allows_more(&BOUND_LOOSENED, what)
        } else if tightened && self.was_possible(node, min, max, finder) {
            node.part.refuses(&BOUND_TIGHTENED, what, self.whom, Probe::Sized { min, max })
        } else {
            already_met(&BOUND_TIGHTENED, what)
        })
    }

    /// Whether OLD's other keywords leave room for a value of such a size.
    fn was_possible(
        &self,
        node: &Node<'_>,
        min: usize,
        max: Option<usize>,
        finder: &mut Finder,
    ) -> bool {
        let old = node.old;
        let fits = |size: usize| size >= min && max.is_none_or(|max| size <= max);
        match (self.shape, Shape::of(old)) {
            (wanted, shape) if !shape.may_be(wanted) => false,
            (Shape::String, _) if !old.enum_values.is_empty() => old
                .enum_values
                .iter()
                .filter_map(Value::as_str)
                .any(|text| fits(text.chars().count())),
            (Shape::String, _) => {
                finder.find(Wanted::by(old).sized(min, max)) != Search::Impossible
            }
            (Shape::Object, Shape::Object) => {
                let open = old.preserves_unknown_fields()
                    || old.embedded_resource
                    || old.additional_properties.is_some();
                let defaulted = (node.new.properties.iter()).filter(|(key, field)| {
                    field.default.is_some() && !old.properties.contains_key(*key)
                });
                let most = old.properties.len() + defaulted.count();
                (open || most >= min) && max.is_none_or(|max| old.required.len() <= max)
            }
            _ => true,
        }
    }
}
