//! What a version offers beside its schema: subresources, columns and selectable fields.

use crdsmith_core::finding::Level;
use crdsmith_core::model::{PrinterColumn, SelectableField, Subresources, Version};
use serde_json::json;

use super::change::{Change, quote_text, unclassified_keys};
use super::rules::*;

pub fn compare(old: &Version, new: &Version) -> Vec<Change> {
    let subresources_of = |version: &Version| version.subresources.clone().unwrap_or_default();
    let kept_status = old.root().is_none_or(|root| {
        root.properties.contains_key("status") || root.preserves_unknown_fields()
    });
    let mut changes = subresources(&subresources_of(old), &subresources_of(new), kept_status);
    changes.extend(columns(&old.additional_printer_columns, &new.additional_printer_columns));
    changes.extend(selectable(&old.selectable_fields, &new.selectable_fields));
    changes
}

fn subresources(old: &Subresources, new: &Subresources, kept_status: bool) -> Vec<Change> {
    let mut changes = unclassified_keys(&old.extra, &new.extra);
    let status = |what, effect| Change::new(&STATUS_SUBRESOURCE_CHANGED, what, effect);
    match (&old.status, &new.status) {
        (None, Some(_)) if !kept_status => changes.push(
            status("status subresource added", "objects had no status before").level(Level::Info),
        ),
        (None, Some(_)) => changes.push(status(
            "status subresource added",
            "controllers that write status with the object have it ignored",
        )),
        (Some(_), None) => {
            changes.push(status(
                "status subresource removed",
                "controllers that write to `/status` fail",
            ));
        }
        (Some(old), Some(new)) => changes.extend(unclassified_keys(old, new)),
        (None, None) => {}
    }
    let scale = |what, effect| Change::new(&SCALE_SUBRESOURCE_CHANGED, what, effect);
    match (&old.scale, &new.scale) {
        (None, Some(_)) => changes.push(
            scale("scale subresource added", "`kubectl scale` and autoscalers now work")
                .level(Level::Info),
        ),
        (Some(_), None) => {
            changes
                .push(scale("scale subresource removed", "`kubectl scale` and autoscalers fail"));
        }
        (Some(old), Some(new)) if old != new => changes.push(Change {
            detail: Some(format!("- {}\n+ {}\n", json!(old), json!(new))),
            ..scale("scale subresource changed", "autoscalers read or write other fields")
                .level(Level::Warning)
        }),
        _ => {}
    }
    changes
}

fn columns(old: &[PrinterColumn], new: &[PrinterColumn]) -> Vec<Change> {
    const SCRIPTS: &str = "scripts that read `kubectl get` may break";
    let has = |columns: &[PrinterColumn], name: &str| columns.iter().any(|it| it.name == name);
    let named = |column: &PrinterColumn| format!("column {}", quote_text(&column.name));
    let mut changes = Vec::new();
    let mut unpaired: Vec<_> = new.iter().collect();
    for before in old {
        let Some(index) = unpaired.iter().position(|column| column.name == before.name) else {
            changes.push(Change::new(
                &COLUMN_REMOVED,
                format!("{} removed", named(before)),
                SCRIPTS,
            ));
            continue;
        };
        let after = unpaired.remove(index);
        let (from, to) = (json!(before), json!(after));
        for key in ["jsonPath", "type", "format", "priority"]
            .into_iter()
            .filter(|key| from[key] != to[key])
        {
            let what = format!(
                "{} changed its {key} from `{}` to `{}`",
                named(before),
                from[key],
                to[key]
            );
            changes.push(Change::new(&COLUMN_CHANGED, what, SCRIPTS));
        }
        if before.description != after.description {
            let what = format!("{} changed its description", named(before));
            changes.push(
                Change::new(&COLUMN_CHANGED, what, "only readers of the docs notice")
                    .level(Level::Info),
            );
        }
        changes.extend(unclassified_keys(&before.extra, &after.extra));
    }
    for column in unpaired {
        changes.push(Change::new(
            &COLUMN_ADDED,
            format!("{} added", named(column)),
            "`kubectl get` shows it",
        ));
    }
    let order = |own: &[PrinterColumn], other| -> Vec<String> {
        own.iter().filter(|it| has(other, &it.name)).map(|it| it.name.clone()).collect()
    };
    if order(old, new) != order(new, old) {
        changes.push(Change::new(&COLUMN_CHANGED, "columns reordered", SCRIPTS));
    }
    changes
}

fn selectable(old: &[SelectableField], new: &[SelectableField]) -> Vec<Change> {
    let named =
        |field: &SelectableField| format!("selectable field {}", quote_text(&field.json_path));
    let mut changes = Vec::new();
    for before in old {
        match new.iter().find(|field| field.json_path == before.json_path) {
            Some(after) => changes.extend(unclassified_keys(&before.extra, &after.extra)),
            None => {
                let effect = "lists and watches that select by it fail";
                changes.push(Change::new(
                    &SELECTABLE_FIELD_REMOVED,
                    format!("{} removed", named(before)),
                    effect,
                ));
            }
        }
    }
    for after in new.iter().filter(|field| old.iter().all(|it| it.json_path != field.json_path)) {
        let effect = "clients may select by it";
        changes.push(Change::new(
            &SELECTABLE_FIELD_ADDED,
            format!("{} added", named(after)),
            effect,
        ));
    }
    changes
}
