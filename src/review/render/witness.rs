//! A witness for people, with its long values folded.

use crdsmith_core::wording::cut;
use crdsmith_core::yaml;
use crdsmith_diff::witness::Witness;
use serde_json::{Value, json};

use crate::review::Review;

const MOST_CHARS: usize = 80;
const MOST_ITEMS: usize = 4;
const MOST_KEYS: usize = 24;

/// The value with long strings, lists and maps cut down to their start and their size.
pub fn folded(value: &Value) -> Value {
    let entry = |(key, value): (&String, &Value)| (key.clone(), folded(value));
    match value {
        Value::String(text) if text.chars().count() > MOST_CHARS => {
            format!("{} ({} characters)", cut(text, 12), text.chars().count()).into()
        }
        Value::Array(items) if items.len() > MOST_ITEMS => {
            json!([folded(&items[0]), format!("… ({} items in all)", items.len())])
        }
        Value::Object(fields) if fields.len() > MOST_KEYS => {
            let size = ("…".to_owned(), format!("({} keys in all)", fields.len()).into());
            fields.iter().take(2).map(entry).chain([size]).collect()
        }
        Value::Array(items) => items.iter().map(folded).collect(),
        Value::Object(fields) => fields.iter().map(entry).collect(),
        _ => value.clone(),
    }
}

impl Review<'_> {
    /// What the witness shows, and its YAML. With `expand`, nothing is folded.
    pub(super) fn witness_yaml(
        &self,
        Witness { object, before }: &Witness,
        expand: bool,
    ) -> Option<(String, String)> {
        let side = if self.sides.released.is_some() { "released" } else { "old" };
        let (verb, whole) = match before {
            None => ("accepts and keeps this object", object.clone()),
            Some(before) => ("allows this update", json!({"from": before, "to": object})),
        };
        let shown = if expand { whole.clone() } else { folded(&whole) };
        let remark = if shown == whole {
            ""
        } else {
            " (long values are folded; the JSON report has them whole)"
        };
        let caption = format!("The {side} CRD {verb}, and the new one does not{remark}:");
        Some((caption, yaml::emit(&shown).ok()?))
    }
}
