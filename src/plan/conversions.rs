//! The usual ways in which a value is computed anew.

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use crdsmith_diff::shape::Shape;

use super::field::{Field, holds};
use super::proposal::{Proposal, expression, scalar};

/// A name's ending, the method that gives so many, and the unit in a duration.
const UNITS: [(&str, &str, &str); 6] = [
    ("Seconds", "getSeconds", "s"),
    ("Milliseconds", "getMilliseconds", "ms"),
    ("Millis", "getMilliseconds", "ms"),
    ("Ms", "getMilliseconds", "ms"),
    ("Minutes", "getMinutes", "m"),
    ("Hours", "getHours", "h"),
];

pub struct Conversion {
    comment: &'static str,
    /// What to ask, if it loses a part of each value or fails on usual ones.
    question: Option<String>,
    value: String,
    reverse: Option<String>,
}

impl Conversion {
    fn new(comment: &'static str, value: &str, reverse: Option<&str>) -> Self {
        Self { comment, question: None, value: value.into(), reverse: reverse.map(Into::into) }
    }

    pub fn step(&self, from: &FieldPath, to: &FieldPath) -> Proposal {
        let mut step = Proposal::step("convert").path("from", from).comment(self.comment);
        step = self.question.iter().fold(step, Proposal::ask);
        if from != to {
            step = step.path("to", to);
        }
        step = step.set("value", Some(expression(&self.value)));
        self.reverse
            .iter()
            .fold(step, |step, reverse| step.set("reverse", Some(expression(reverse))))
    }
}

/// The conversion that the names and types of two fields imply.
pub fn between(old: &Field<'_>, new: &Field<'_>) -> Option<Conversion> {
    let in_units = |number: &Field<'_>, text: &Field<'_>| {
        let (_, method, unit) = UNITS
            .iter()
            .find(|(ending, ..)| number.key().strip_suffix(ending) == Some(text.key()))?;
        // `getMilliseconds()` gives the whole length in some releases, and a part of it in others.
        let count = match *unit {
            "ms" => "int(duration(self)) / 1000000".to_owned(),
            _ => format!("duration(self).{method}()"),
        };
        Some((count, format!("string(self) + '{unit}'")))
    };
    match (Shape::of(old.node), Shape::of(new.node), old.key(), new.key()) {
        (Shape::String, Shape::Integer, ..) => {
            let (count, text) = in_units(new, old)?;
            let comment = "A duration became a whole number. A value with a fraction fails.";
            let is_coarse = ["Minutes", "Hours"].iter().any(|unit| new.key().ends_with(unit));
            let question = is_coarse.then(|| {
                let path = &old.path;
                format!(
                    "Is every {path} a whole number of them? If not, `lossy: true` rounds down."
                )
            });
            Some(Conversion { question, ..Conversion::new(comment, &count, Some(&text)) })
        }
        (Shape::Integer, Shape::String, ..) => {
            let (count, text) = in_units(old, new)?;
            Some(Conversion::new("A number became a duration.", &text, Some(&count)))
        }
        (Shape::String, Shape::String, "apiVersion", "apiGroup" | "group")
            if old.path.parent() == new.path.parent() =>
        {
            let group = "self.contains('/') ? self.split('/')[0] : ''";
            let comment = "The reference keeps only the group of its `apiVersion`.";
            let question = Some(format!("May the version in {} be lost?", old.path));
            Some(Conversion { question, ..Conversion::new(comment, group, None) })
        }
        _ => None,
    }
}

/// A step for a field that keeps its place and changes its type. Nothing but the types speaks for
/// it, so it asks.
pub fn in_place(path: &FieldPath, old: &Schema, new: &Schema, is_across: bool) -> Option<Proposal> {
    let (old_type, value, reverse) = match (Shape::of(old), Shape::of(new)) {
        (Shape::Map, Shape::Object) => return map_into_field(path, old, new, is_across),
        (Shape::String, Shape::Object | Shape::Map) => ("string", "fromYaml(self)", "toYaml(self)"),
        (Shape::Object | Shape::Map, Shape::String) => ("map", "toYaml(self)", "fromYaml(self)"),
        (Shape::Integer, Shape::String) => ("int", "string(self)", "int(self)"),
        (Shape::String, Shape::Boolean) => ("string", "bool(self)", "string(self)"),
        (Shape::String, Shape::Integer) if is_duration(path, old) => {
            ("string", "duration(self).getSeconds()", "string(self) + 's'")
        }
        (Shape::String, Shape::Integer) => ("string", "int(self)", "string(self)"),
        _ => return None,
    };
    let step = Conversion::new("Its type changed.", value, Some(reverse)).step(path, path);
    let step =
        if is_across { step } else { step.set("when", Some(format!("type(self) == {old_type}"))) };
    Some(step.untried().ask(format!("Is `{value}` what the values of {path} become?")))
}

fn is_duration(path: &FieldPath, node: &Schema) -> bool {
    let name = path.last_key().unwrap_or_default().to_lowercase();
    node.format.as_deref() == Some("duration")
        || ["timeout", "interval", "period", "duration", "seconds"]
            .iter()
            .any(|word| name.contains(word))
}

/// A map of labels that became a selector, or the like.
fn map_into_field(
    path: &FieldPath,
    old: &Schema,
    new: &Schema,
    is_across: bool,
) -> Option<Proposal> {
    let fitting: Vec<_> = new.properties.iter().filter(|(_, field)| holds(field, old)).collect();
    let [(key, _)] = fitting.as_slice() else { return None };
    if is_across {
        let step = Proposal::step("move").path("from", path).path("to", &path.key(*key));
        return Some(step.comment(format!("The map is now the `{key}` of an object.")));
    }
    let names: Vec<_> =
        new.properties.keys().map(|name| serde_json::Value::from(name.as_str())).collect();
    let when = format!("self.exists(key, !(key in {}))", serde_json::Value::from(names));
    let (value, reverse) = (format!("{{'{key}': self}}"), format!("self['{key}']"));
    let step = Conversion::new("The map is now a field of an object.", &value, Some(&reverse))
        .step(path, path);
    let question = format!("Can no old {path} have a key such as {}?", scalar(key));
    Some(step.set("when", Some(expression(&when))).untried().ask(question))
}
