//! Limits on numbers.

use crdsmith_core::finding::Level;
use crdsmith_core::model::Schema;
use serde_json::{Number, Value};

use super::{Node, allows_more, already_met, integers, value_change};
use crate::change::{Change, Trigger};
use crate::rules::*;
use crate::shape::Shape;

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Lower,
    Upper,
}

impl End {
    pub fn verb(self, tightened: bool) -> &'static str {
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
    /// With `whole`, the limit as it holds for integers: the server cuts its fraction off first.
    fn new(limit: Option<&Number>, exclusive: bool, sign: f64, whole: bool) -> Self {
        let Some(value) = limit.and_then(Number::as_f64).map(|value| value * sign) else {
            return Self { value: f64::NEG_INFINITY, exclusive: false };
        };
        if whole {
            Self { value: value.trunc() + f64::from(u8::from(exclusive)), exclusive: false }
        } else {
            Self { value, exclusive }
        }
    }

    fn admits(self, value: f64) -> bool {
        value > self.value || (value == self.value && !self.exclusive)
    }
}

/// OLD's floor and NEW's, as they hold for each kind of number.
struct Floors {
    integers: (Floor, Floor),
    fractions: (Floor, Floor),
}

impl Floors {
    /// The pair by which a field of this shape is judged.
    fn deciding(&self, shape: Shape) -> (Floor, Floor) {
        let Self { integers, fractions } = *self;
        let only_integers_are_lost = integers.1 > integers.0 && fractions.1 < fractions.0;
        match shape {
            Shape::Integer | Shape::IntOrString => integers,
            _ if only_integers_are_lost => integers,
            _ => fractions,
        }
    }

    fn lose(&self, value: f64) -> bool {
        let (before, after) = if value.fract() == 0.0 { self.integers } else { self.fractions };
        value.is_finite() && before.admits(value) && !after.admits(value)
    }

    /// Some numbers that a tighter floor refuses, mirrored. `None` if `old` allowed no such number.
    fn lost(&self, old: &Schema, sign: f64) -> Option<Vec<f64>> {
        let shape = Shape::of(old);
        let (before, after) = self.deciding(shape);
        if before == after || !shape.may_be(Shape::Number) {
            return None;
        }
        if !old.enum_values.is_empty() {
            let listed = old.enum_values.iter().filter_map(Value::as_f64).map(|value| value * sign);
            let lost: Vec<_> = listed.filter(|value| self.lose(*value)).collect();
            return (!lost.is_empty()).then_some(lost);
        }
        let step = step_of(old).unwrap_or(1.0);
        let below = (after.value / step).ceil() * step - step;
        if shape == Shape::Integer && is_whole(step) && !before.admits(below) {
            return None;
        }
        let mut lost = vec![after.value, below, before.value, before.value.midpoint(after.value)];
        lost.retain(|value| self.lose(*value));
        if lost.is_empty() {
            lost.push(self.integers.1.value - 1.0);
        }
        Some(lost)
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
    let [old, new] = [node.old, node.new].map(|schema| match end {
        End::Lower => (schema.minimum.as_ref(), schema.exclusive_minimum),
        End::Upper => (schema.maximum.as_ref(), schema.exclusive_maximum),
    });
    let pair = |whole| [old, new].map(|(limit, open)| Floor::new(limit, open, sign, whole)).into();
    let floors = Floors { integers: pair(true), fractions: pair(false) };
    let (written_before, written_after) = floors.fractions;
    if written_before == written_after {
        return None;
    }
    let text = |(limit, exclusive): (Option<&Number>, bool)| {
        Some(format!("{}{}", limit?, if exclusive { " (exclusive)" } else { "" }))
    };
    let (before, after) = floors.deciding(Shape::of(node.old));
    let acts_as_written = after.partial_cmp(&before) == written_after.partial_cmp(&written_before);
    let verb = if acts_as_written { end.verb(after > before) } else { "changed" };
    let what = value_change(key, verb, text(old), text(new));
    let change = if after < before {
        allows_more(&BOUND_LOOSENED, what)
    } else if let Some(lost) = floors.lost(node.old, sign) {
        let keeps_range_of = |format| {
            let (least, greatest) = integers::range(format);
            after.admits(sign * if end == End::Lower { least } else { greatest })
        };
        match Shape::of(node.old) {
            Shape::Integer if keeps_range_of(node.old.format.as_deref()) => {
                let effect = "it refuses only numbers that the old type could not read";
                Change::new(&BOUND_TIGHTENED, what, effect).level(Level::Info)
            }
            // Nothing says that the type was Kubernetes' own, which has 32 bits.
            Shape::IntOrString if keeps_range_of(Some("int32")) => {
                let effect = "it refuses only numbers that Kubernetes' IntOrString cannot read";
                Change::new(&BOUND_TIGHTENED, what, effect).level(Level::Warning)
            }
            _ => {
                let lost = lost.into_iter().map(|value| json_number(value * sign)).collect();
                node.part.refuses(&BOUND_TIGHTENED, what, whom, Trigger::Values(lost))
            }
        }
    } else {
        already_met(&BOUND_TIGHTENED, what)
    };
    Some(change.keyword(key))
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
    let what = value_change("multipleOf", "changed", text(old), text(new));
    let Some(new) = new else { return Some(allows_more(&BOUND_LOOSENED, what)) };
    // For an integer the server cuts the step's fraction off, so a step below 1 refuses them all.
    let is_multiple = |value: f64| {
        let is_small_fraction = value != 0.0 && value.abs() < 1.0;
        (value / new).fract() == 0.0 && (is_small_fraction || value.trunc() % new.trunc() == 0.0)
    };
    let listed = &node.old.enum_values;
    Some(if old.is_some_and(is_multiple) {
        allows_more(&BOUND_LOOSENED, what)
    } else if (Shape::of(node.old) == Shape::Integer && is_multiple(1.0))
        || (!listed.is_empty() && listed.iter().filter_map(Value::as_f64).all(is_multiple))
    {
        already_met(&BOUND_TIGHTENED, what)
    } else {
        node.part.refuses(&BOUND_TIGHTENED, what, "any other number", node.search())
    })
}
