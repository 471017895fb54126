//! Finds the markers that are misplaced or would have no effect.

use crdsmith_core::model::{Schema, SchemaType};
use crdsmith_core::wording::did_you_mean;
use serde_json::Value;

use super::markers::Said;
use crate::lower::envelope::Setting;
use crate::lower::marker::{Effect, Fits, Marker, Target, strings};
use crate::lower::report::Fault;
use crate::lower::rules::{MARKER_INEFFECTIVE, MARKER_INVALID, MARKER_MISPLACED};
use crate::lower::tree::{Layer, Role};

pub fn ineffective(marker: &Marker, why: &str) -> Fault {
    Fault::new(&MARKER_INEFFECTIVE, format!("{} {why}", marker.label()))
}

/// Whether the marker applies to this node. Those about a kind do not, where one is embedded.
pub fn placement(
    marker: &Marker,
    layer: &Layer,
    is_outermost: bool,
    is_leaf: bool,
) -> Result<bool, Fault> {
    let is_kind = || layer.doc.has(Effect::Envelope(Setting::Group));
    let here: &[Target] = match layer.role {
        Role::Field => &[Target::Field],
        Role::Kind => &[Target::Type, Target::Kind],
        Role::Type if is_kind() => &[Target::Type, Target::Kind],
        Role::Type | Role::Items => &[Target::Type],
        Role::Unknown => &[Target::Field, Target::Type, Target::Kind],
        Role::Module => &[Target::Module],
        Role::UnitVariant => {
            let fault = ineffective(marker, "has no effect on a variant without data");
            return Err(fault.help("move it to the enum, or remove it"));
        }
        Role::Skipped => {
            return Err(ineffective(marker, "has no effect on a skipped field").help("remove it"));
        }
    };
    let targets = marker.definition.targets;
    if !targets.iter().any(|target| here.contains(target)) {
        let names = targets.iter().map(|target| match target {
            Target::Field => "a field",
            Target::Type => "a struct or enum",
            Target::Kind => "the kind's root type (for a kube derive, its spec)",
            Target::Module => "its module",
        });
        let message = format!("{} does not belong here", marker.label());
        let help = format!("move it to {}", names.collect::<Vec<_>>().join(" or "));
        return Err(Fault::new(&MARKER_MISPLACED, message).help(help));
    }
    let is_inner_field = layer.role == Role::Field && !is_outermost;
    match marker.effect() {
        _ if marker.on_items && layer.role != Role::Items => {
            Err(ineffective(marker, "is for a list").help("remove `items:` from its name"))
        }
        Effect::Presence { required: true, .. } if is_inner_field => {
            let fault = ineffective(marker, "has no effect on a field that is no key of an object");
            Err(fault.help("move it to the field that holds this type"))
        }
        Effect::Schemaless if !is_leaf => {
            Err(ineffective(marker, "has no effect on a flattened field").help("remove it"))
        }
        effect => Ok(!matches!(effect, Effect::Envelope(_))),
    }
}

/// Whether the value is of the sort that the marker's keyword is about.
pub fn fit(marker: &Marker, fits: Fits, schema: &Schema) -> Result<(), Fault> {
    let (wanted, types): (_, &[SchemaType]) = match fits {
        Fits::Anything => return Ok(()),
        Fits::Numbers => ("a number", &[SchemaType::Integer, SchemaType::Number]),
        Fits::Strings => ("a string", &[SchemaType::String]),
        Fits::Lists => ("a list", &[SchemaType::Array]),
        Fits::Objects => ("a struct or map", &[SchemaType::Object]),
    };
    let found = match &schema.schema_type {
        _ if schema.int_or_string && matches!(fits, Fits::Numbers | Fits::Strings) => return Ok(()),
        _ if schema.int_or_string => "int-or-string",
        Some(ty) if !types.contains(ty) => ty.as_str(),
        _ => return Ok(()),
    };
    let fault = ineffective(marker, &format!("is for {wanted}, but the type here is {found}"));
    let fits_items = schema.item_schema().is_some_and(|item| fit(marker, fits, item).is_ok());
    Err(fault.help(items_hint(marker).filter(|_| fits_items).unwrap_or_else(|| "remove it".into())))
}

fn items_hint(marker: &Marker) -> Option<String> {
    let on_items = Marker { on_items: true, ..marker.clone() };
    marker.definition.name_for_items().map(|_| format!("for each item, write {}", on_items.label()))
}

/// Whether the marker's value suits the type.
pub fn value(marker: &Marker, keyword: &str, value: &Value, schema: &Schema) -> Result<(), Fault> {
    let samples = match (keyword, value) {
        ("enum", Value::Array(values)) => values.as_slice(),
        ("default" | "minimum" | "maximum" | "multipleOf", _) => std::slice::from_ref(value),
        ("externalDocs", _) => return url(marker),
        _ => return Ok(()),
    };
    if samples.is_empty() || value.is_null() {
        return Err(ineffective(marker, "has no value").help("give it one, or remove it"));
    }
    let Some(ty) = schema.schema_type.as_ref().filter(|_| !schema.int_or_string) else {
        return Ok(());
    };
    let Some(misfit) = samples.iter().find(|sample| !ty.holds(sample)) else { return Ok(()) };
    let help = match ty {
        SchemaType::String => "put the value in double quotes".to_owned(),
        SchemaType::Array => items_hint(marker).unwrap_or_else(|| "write a list as `{a,b}`".into()),
        SchemaType::Object => "write an object as `{key: value}`".to_owned(),
        _ => format!("give it a value of type {ty}, without quotes"),
    };
    Err(ineffective(marker, &format!("has the value {misfit}, but the type here is {ty}"))
        .help(help))
}

fn url(marker: &Marker) -> Result<(), Fault> {
    let url = marker.argument("url").unwrap_or_default();
    let is_scheme =
        |scheme: &str| scheme.starts_with(char::is_alphabetic) && !scheme.contains([' ', '/']);
    if url.starts_with('/') || url.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme)) {
        return Ok(());
    }
    let fault = Fault::new(&MARKER_INVALID, format!("`{url}` in {} is no URL", marker.label()));
    Err(fault.help("write it in full and in quotes: url=\"https://example.com\""))
}

/// Whether the other markers that this one depends on are there.
pub fn companions(marker: &Marker, schema: &Schema, said: &Said) -> Result<(), Fault> {
    let has = |keyword| said.keywords.contains_key(keyword);
    let list_type = said.keywords.get("x-kubernetes-list-type").and_then(Value::as_str);
    let is_map_list = list_type.map_or(schema.is_map_list(), |given| given == "map");
    let is_on = marker.value == true;
    let needed = match marker.effect() {
        Effect::Keyword("exclusiveMinimum", _)
            if is_on && !has("minimum") && schema.minimum.is_none() =>
        {
            "+kubebuilder:validation:Minimum=..."
        }
        Effect::Keyword("exclusiveMaximum", _)
            if is_on && !has("maximum") && schema.maximum.is_none() =>
        {
            "+kubebuilder:validation:Maximum=..."
        }
        Effect::ListMapKey if !is_map_list => "+listType=map",
        Effect::Keyword("x-kubernetes-list-type", _)
            if is_map_list && said.map_keys.is_empty() && schema.list_map_keys.is_empty() =>
        {
            "+listMapKey=..."
        }
        _ => return Ok(()),
    };
    Err(ineffective(marker, "has no effect on its own").help(format!("add `{needed}`")))
}

/// Whether `object` has the field, as far as its schema shows.
pub fn field_exists(marker: &Marker, field: &str, object: Option<&Schema>) -> Result<(), Fault> {
    let Some(object) = object else { return Ok(()) };
    let is_typed = |branch: &Schema| branch.schema_type.is_some() || !branch.any_of.is_empty();
    let is_in_branches = object.any_of.iter().chain(&object.all_of).any(is_typed);
    if object.properties.contains_key(field) || is_in_branches {
        return Ok(());
    }
    let hint = did_you_mean(field, object.properties.keys().map(String::as_str));
    let help = hint.unwrap_or_else(|| "name a direct field, as serde writes it".to_owned());
    Err(ineffective(marker, &format!("names `{field}`, which is no field")).help(help))
}

/// Whether the fields of a one-of marker are there, and can be absent.
pub fn counted_fields(marker: &Marker, schema: &Schema) -> Result<(), Fault> {
    fit(marker, Fits::Objects, schema)?;
    for field in strings(&marker.value) {
        field_exists(marker, field, Some(schema))?;
        if schema.requires(field) {
            let fault = ineffective(marker, &format!("names `{field}`, which is required"));
            return Err(fault.help("make it an `Option` with `skip_serializing_if`"));
        }
    }
    Ok(())
}
