//! What a probe or requirement finds in one rendered object.

use crdsmith_core::finding::Finding;
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

use super::rules::{EMPTY_KEY_RENDERED, REQUIRED_ITEM_MISSING, VALUE_NOT_DELIVERED};
use super::workload::Manifest;
use super::{arrival, values};

const SHOWN_PARTS: usize = 6;

/// `field` may step through lists, as to every container; then each match must have the value.
pub fn undelivered(
    manifest: &Manifest,
    field: &FieldPath,
    value: &FieldPath,
    expected: &Value,
) -> Option<Finding> {
    let (field, found, lost) = places(manifest, field).into_iter().find_map(|(field, found)| {
        let lost = arrival::missing(expected, found);
        (!lost.is_empty()).then_some((field, found, lost))
    })?;
    let (message, help) = if found.is_null() || is_all_of(expected, &lost) {
        (
            format!("`{value}` does not reach {manifest}"),
            format!("render `.Values.{value}` at this field"),
        )
    } else {
        let mut parts: Vec<_> =
            lost.iter().take(SHOWN_PARTS).map(|part| format!("`{part}`")).collect();
        parts.extend((lost.len() > SHOWN_PARTS).then(|| "and more".into()));
        let message = format!("`{value}` reaches {manifest} without {}", parts.join(", "));
        (message, "pass the value on whole, with `toYaml`".into())
    };
    let finding =
        manifest.about(Finding::new(&VALUE_NOT_DELIVERED, message)).path(field).help(help);
    Some(
        finding
            .detail(format!("sent:  {expected}\nfound: {found}"))
            .with("value", value.to_string()),
    )
}

/// Whether the `lost` paths are the whole of what was sent.
fn is_all_of(sent: &Value, lost: &[FieldPath]) -> bool {
    match sent {
        _ if lost.iter().any(FieldPath::is_root) => true,
        _ if lost.iter().any(|path| path.segments().len() > 1) => false,
        Value::Array(items) => lost.len() == items.len(),
        Value::Object(keys) => lost.len() == keys.len(),
        _ => false,
    }
}

pub fn empty_key(manifest: &Manifest, field: &FieldPath, value: &FieldPath) -> Option<Finding> {
    let (field, found) =
        field.select(&manifest.value).into_iter().find(|(_, found)| values::is_empty(found))?;
    let message = format!("with `{value}` empty, {manifest} has this field as `{found}`");
    let help = format!("wrap the key in `{{{{- with .Values.{value} }}}}`");
    Some(manifest.about(Finding::new(&EMPTY_KEY_RENDERED, message)).path(field).help(help))
}

pub fn lacks_item(manifest: &Manifest, field: &FieldPath, item: &Value) -> Option<Finding> {
    let has_item = |list: &Value| {
        list.as_array().into_iter().flatten().any(|found| arrival::missing(item, found).is_empty())
    };
    let (field, _) = places(manifest, field).into_iter().find(|(_, list)| !has_item(list))?;
    let finding =
        Finding::new(&REQUIRED_ITEM_MISSING, format!("{manifest} lacks the item `{item}`"));
    Some(manifest.about(finding).path(field).help("add it to the template"))
}

/// Each place that `field` names, with null where the field is absent.
fn places<'a>(manifest: &'a Manifest, field: &FieldPath) -> Vec<(FieldPath, &'a Value)> {
    let fans_out = field.segments().iter().rposition(|step| !matches!(step, Segment::Key(_)));
    let (list, rest) = field.segments().split_at(fans_out.map_or(0, |step| step + 1));
    let (items, rest) = (FieldPath::from(list).select(&manifest.value), FieldPath::from(rest));
    if items.is_empty() {
        return vec![(field.clone(), &Value::Null)];
    }
    items
        .into_iter()
        .map(|(path, item)| (path.join(rest.segments()), values::at(item, &rest)))
        .collect()
}
