//! Strings, numbers and booleans.

use crdsmith_core::apiserver::go::formats::Format;
use crdsmith_core::model::Schema;
use serde_json::{Number, Value};

use super::sample::{Sampler, Variation};
use crate::keywords::json_number;
use crate::patterns::{Search, Wanted};
use crate::shape::Shape;

/// Strings that new patterns, formats and rules tend to refuse, or old rules to ask for.
const ODD_STRINGS: [&str; 8] =
    ["", "A", "not valid!", "/", "1", "1h", "example.com", "https://example.com"];

impl Sampler<'_> {
    pub fn scalar(
        &mut self,
        shape: Shape,
        schema: &Schema,
        variation: &Variation,
    ) -> Option<Value> {
        let varies = self.varies(variation);
        match shape {
            Shape::Boolean if varies => Some(self.random.bool().into()),
            Shape::Boolean => Some(variation.variant.is_multiple_of(2).into()),
            Shape::IntOrString if varies && self.random.bool() => {
                self.string(schema, variation, varies)
            }
            Shape::String => self.string(schema, variation, varies),
            _ => Some(self.number(shape == Shape::Number, schema, variation, varies)),
        }
    }

    fn string(&mut self, schema: &Schema, variation: &Variation, varies: bool) -> Option<Value> {
        if varies {
            let hinted = match self.random.u8(..6) {
                0..3 => self.pick(&variation.hints.strings).cloned(),
                3 => self
                    .pick(&variation.hints.numbers)
                    .map(|length| "a".repeat(length.min(5e3) as usize + 1)),
                _ => None,
            };
            let odd = hinted.or_else(|| self.pick(&ODD_STRINGS).map(|text| (*text).to_owned()))?;
            let fits = |pattern| self.finder.matches(pattern, &odd) == Some(true);
            if schema.pattern.as_deref().is_none_or(fits) && Wanted::by(schema).fits_length(&odd) {
                return Some(odd.into());
            }
        }
        if let Some(format) = schema.format.as_deref().and_then(Format::in_any_release) {
            return Some(format.example.into());
        }
        let plain = match variation.variant {
            0 => "example".to_owned(),
            variant => format!("example{}", variant + 1),
        };
        let fits = |pattern| self.finder.matches(pattern, &plain) == Some(true);
        if schema.pattern.as_deref().is_none_or(fits) && Wanted::by(schema).fits_length(&plain) {
            return Some(plain.into());
        }
        let Search::Found(shortest) = self.finder.find_readable(Wanted::by(schema)) else {
            return None;
        };
        let longer = Wanted::by(schema).sized(shortest.chars().count() + variation.variant, None);
        Some(match self.finder.find(longer) {
            Search::Found(text) => text.into(),
            _ => shortest.into(),
        })
    }

    fn number(
        &mut self,
        fractional: bool,
        schema: &Schema,
        variation: &Variation,
        varies: bool,
    ) -> Value {
        let float = |number: &Option<Number>| number.as_ref().and_then(Number::as_f64);
        let (min, max) = (float(&schema.minimum), float(&schema.maximum));
        let step = float(&schema.multiple_of).filter(|step| *step > 0.0);
        let mut wanted =
            min.unwrap_or(1.0).max(1.0) + variation.variant as f64 * step.unwrap_or(1.0);
        if varies {
            let hinted =
                self.pick(&variation.hints.numbers).copied().filter(|_| self.random.bool());
            let odd = *self.pick(&[0.0, 1.0, 2.0, 7.0, -1.0, 100_000.0]).unwrap_or(&0.0);
            wanted = hinted.unwrap_or(odd) + f64::from(self.random.i8(-1..=1));
            wanted += if fractional && self.random.bool() { 0.5 } else { 0.0 };
        }
        let step = step.or((!fractional).then_some(1.0));
        let snap = |value: f64, round: fn(f64) -> f64| {
            step.map_or(value, |step| round(value / step) * step)
        };
        let gap = step.unwrap_or_else(|| min.zip(max).map_or(1.0, |(min, max)| (max - min) / 2.0));
        let inward = |limit: f64, exclusive: bool, round, sign: f64| {
            let value = snap(limit, round);
            if exclusive && value == limit { value + sign * gap } else { value }
        };
        let least =
            min.map_or(f64::MIN, |min| inward(min, schema.exclusive_minimum, f64::ceil, 1.0));
        let most =
            max.map_or(f64::MAX, |max| inward(max, schema.exclusive_maximum, f64::floor, -1.0));
        json_number(snap(wanted, f64::ceil).max(least).min(most))
    }
}
