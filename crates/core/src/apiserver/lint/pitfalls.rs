//! What the server accepts in a schema, but does not work as its author expects.

use std::cell::LazyCell;
use std::collections::HashSet;

use serde_json::Number;

use super::faults::Faults;
use super::given;
use super::rules::{
    CONDITIONS_NOT_MAP_LIST, SCHEMA_CONTENT_PRUNED, SCHEMA_DEFAULT_UNREACHED,
    SCHEMA_FORMAT_UNKNOWN, SCHEMA_UNSATISFIABLE,
};
use crate::apiserver::go::formats::{FORMATS, Format};
use crate::apiserver::validate::{is_resource_key, is_resource_metadata, unfit_bound};
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{AdditionalProperties, Schema, SchemaType};
use crate::path::{FieldPath, Segment};
use crate::wording::did_you_mean;

pub fn check(root: &Schema, has_status_subresource: bool, release: KubeVersion) -> Vec<Finding> {
    let mut found = Vec::new();
    if has_status_subresource && root.requires("status") {
        let message = "`status` is required, but the status subresource drops it from each new \
                       object, so none can be created";
        let finding = Finding::new(&SCHEMA_UNSATISFIABLE, message).help("make `status` optional");
        found.push(finding.path(FieldPath::root().key("status")));
    }
    root.walk(&mut |path, node| {
        let faults = &mut Faults { path, found: &mut found };
        check_format(node, release, faults);
        check_bounds(node, faults);
        check_conditions(node, faults);
        check_child_defaults(node, faults);
        if node.is(SchemaType::Object) && !keeps_unknown_fields(node, path, root) {
            check_content(node, faults);
        }
    });
    found
}

fn check_format(node: &Schema, release: KubeVersion, faults: &mut Faults) {
    let Some(name) = given(&node.format) else { return };
    let help: String = match node.schema_type {
        Some(SchemaType::Integer) if matches!(name, "int32" | "int64") => return,
        Some(SchemaType::Integer) => "use int32 or int64, with `minimum` and `maximum`".into(),
        Some(SchemaType::Number) if matches!(name, "float" | "double") => return,
        Some(SchemaType::Number) => "use float or double".into(),
        None | Some(SchemaType::String) => match Format::in_any_release(name) {
            Some(_) if Format::named(name, release).is_some() => return,
            Some(_) => "it is checked from Kubernetes 1.35; until then add a pattern".into(),
            None => did_you_mean(name, FORMATS.iter().map(|format| format.name))
                .unwrap_or_else(|| "remove it, or check the value with a pattern".into()),
        },
        _ => "remove it; only strings and numbers have formats".into(),
    };
    faults.add(
        &SCHEMA_FORMAT_UNKNOWN,
        format!("the server ignores the format `{name}` here"),
        help,
    );
}

fn check_bounds(node: &Schema, faults: &mut Faults) {
    let float = |number: &Option<Number>| number.as_ref().and_then(Number::as_f64);
    let size = |bound: Option<i64>| bound.map(|bound| bound as f64);
    let ranges = [
        ("minimum", "maximum", float(&node.minimum), float(&node.maximum)),
        ("minLength", "maxLength", size(node.min_length), size(node.max_length)),
        ("minItems", "maxItems", size(node.min_items), size(node.max_items)),
        ("minProperties", "maxProperties", size(node.min_properties), size(node.max_properties)),
    ];
    for (lower, upper, least, most) in ranges {
        if least.zip(most).is_some_and(|(least, most)| least > most) {
            faults.add(
                &SCHEMA_UNSATISFIABLE,
                format!("`{lower}` is above `{upper}`"),
                "correct one",
            );
        }
    }
    if float(&node.maximum).is_some_and(|most| most >= i64::MAX as f64) {
        let message =
            "`maximum` overflows a 64-bit integer, so an x86 server refuses every whole number";
        faults.add(&SCHEMA_UNSATISFIABLE, message, "remove it, or lower it");
    } else if let Some(factor) = float(&node.multiple_of).filter(|factor| *factor < 1.0) {
        let message = format!("with `multipleOf: {factor}` the server refuses every whole number");
        faults.add(&SCHEMA_UNSATISFIABLE, message, "use a smaller unit, or a CEL rule");
    } else if let Some(message) = unfit_bound(node) {
        faults.add(&SCHEMA_UNSATISFIABLE, message, "give it a number that fits, or remove it");
    }
}

/// Whether the node lists Kubernetes conditions, going by its name and place.
pub fn is_conditions(path: &FieldPath, node: &Schema) -> bool {
    path.last_key() == Some("conditions")
        && matches!(path.segments(), [Segment::Key(top), ..] if top == "status")
        && node.is(SchemaType::Array)
}

fn check_conditions(node: &Schema, faults: &mut Faults) {
    let has_type = || node.item_schema().is_some_and(|items| items.properties.contains_key("type"));
    if is_conditions(faults.path, node) && has_type() && node.list_map_keys != ["type"] {
        let help = "set `x-kubernetes-list-type: map` and `x-kubernetes-list-map-keys: [type]`";
        faults.add(
            &CONDITIONS_NOT_MAP_LIST,
            "the conditions are not a map list keyed by `type`",
            help,
        );
    }
}

fn check_child_defaults(node: &Schema, faults: &mut Faults) {
    let required = LazyCell::new(|| node.required.iter().collect::<HashSet<_>>());
    for (key, parent) in &node.properties {
        // Absent and empty text are the same to a reader, so nothing is lost with those.
        let defaulted: Vec<_> = (parent.properties.iter())
            .filter(|(_, field)| field.default.as_ref().is_some_and(|default| default != ""))
            .map(|(name, _)| name.as_str())
            .collect();
        let is_status = faults.path.is_root() && key == "status";
        let has_default = |name: &String| {
            parent.properties.get(name).is_some_and(|field| field.default.is_some())
        };
        if defaulted.is_empty()
            || is_status
            || parent.default.is_some()
            || required.contains(key)
            || !parent.required.iter().all(has_default)
        {
            continue;
        }
        let message =
            format!("an object without `{key}` gets no default for `{}`", defaulted.join("`, `"));
        let help = format!("give `{key}` the default `{{}}`, unless its absence has a meaning");
        faults.add_below(&[Segment::key(key)], &SCHEMA_DEFAULT_UNREACHED, message, help);
    }
}

/// The items of a free-form list are free-form too, and metadata has a schema of its own.
fn keeps_unknown_fields(node: &Schema, path: &FieldPath, root: &Schema) -> bool {
    let in_free_form_list = || {
        let list = path.parent().filter(|_| path.segments().last() == Some(&Segment::Items));
        list.is_some_and(|list| {
            root.at(&list).is_some_and(|node| keeps_unknown_fields(node, &list, root))
        })
    };
    node.preserves_unknown_fields() || is_resource_metadata(path, root) || in_free_form_list()
}

fn check_content(node: &Schema, faults: &mut Faults) {
    let help = "declare its fields, or set `x-kubernetes-preserve-unknown-fields: true`";
    match &node.additional_properties {
        Some(AdditionalProperties::Allowed(true)) => {
            let message =
                "`additionalProperties: true` keeps keys, but empties any object below them";
            faults.add(&SCHEMA_CONTENT_PRUNED, message, help);
        }
        Some(_) => {}
        None if node.properties.is_empty() && node.max_properties != Some(0) => {
            faults.add(
                &SCHEMA_CONTENT_PRUNED,
                "the object has no fields, so all in it is pruned",
                help,
            );
        }
        None => {
            let is_resource = faults.path.is_root() || node.embedded_resource;
            let is_kept = |key: &String| {
                node.properties.contains_key(key) || (is_resource && is_resource_key(key))
            };
            for key in node.required.iter().filter(|key| !is_kept(key)) {
                let hint = did_you_mean(key, node.properties.keys().map(String::as_str));
                let message =
                    format!("`{key}` is required but not declared, so it is always pruned");
                faults.add(
                    &SCHEMA_UNSATISFIABLE,
                    message,
                    hint.unwrap_or_else(|| "declare it".into()),
                );
            }
        }
    }
}
