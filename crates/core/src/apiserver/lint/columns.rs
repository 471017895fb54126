//! Printer columns and the scale subresource.

use super::json_path::{self, Target};
use super::rules::{
    PRINTER_COLUMN_EMPTY, PRINTER_COLUMN_INVALID, SCALE_PATH_DANGLING, SCALE_PATH_INVALID,
};
use super::{given, listed, versions};
use crate::finding::Finding;
use crate::model::{Crd, PrinterColumn, SchemaType, Version};
use crate::path::FieldPath;

const COLUMNS: &str = "additionalPrinterColumns";
const COLUMN_TYPES: [&str; 5] = ["string", "integer", "number", "boolean", "date"];
const COLUMN_FORMATS: [&str; 8] =
    ["int32", "int64", "float", "double", "byte", "date", "date-time", "password"];

struct ScalePath<'a> {
    at: FieldPath,
    text: &'a str,
    prefixes: &'static [&'static str],
    wanted: SchemaType,
}

impl ScalePath<'_> {
    fn is_well_placed(&self) -> bool {
        self.prefixes.iter().any(|prefix| self.text.starts_with(prefix))
    }
}

fn scale_paths<'a>(version: &'a Version, at: &FieldPath) -> Vec<ScalePath<'a>> {
    let Some(scale) = version.subresources.as_ref().and_then(|all| all.scale.as_ref()) else {
        return Vec::new();
    };
    let at = at.key("subresources").key("scale");
    let path = |key, text, prefixes, wanted| ScalePath { at: at.key(key), text, prefixes, wanted };
    let mut paths = vec![
        path("specReplicasPath", &scale.spec_replicas_path, &[".spec."], SchemaType::Integer),
        path("statusReplicasPath", &scale.status_replicas_path, &[".status."], SchemaType::Integer),
    ];
    if let Some(text) = given(&scale.label_selector_path) {
        paths.push(path("labelSelectorPath", text, &[".spec.", ".status."], SchemaType::String));
    }
    paths
}

/// What the server refuses.
pub fn check(crd: &Crd) -> Vec<Finding> {
    let mut found = Vec::new();
    for (at, version) in versions(crd) {
        for (at, column) in listed(&at, COLUMNS, &version.additional_printer_columns) {
            found.extend(column_faults(column).map(|(key, fault)| {
                let message = format!("the column `{}` of {} {fault}", column.name, version.name);
                Finding::new(&PRINTER_COLUMN_INVALID, message).path(at.key(key))
            }));
        }
        for path in scale_paths(version, &at).into_iter().filter(|path| !path.is_well_placed()) {
            let key = path.at.last_key().unwrap_or_default();
            let message = format!("`{key}` must start with `{}`", path.prefixes.join("` or `"));
            found.push(Finding::new(&SCALE_PATH_INVALID, message).path(path.at));
        }
    }
    found
}

fn column_faults(column: &PrinterColumn) -> impl Iterator<Item = (&'static str, String)> {
    let format_is_known = given(&column.format).is_none_or(|name| COLUMN_FORMATS.contains(&name));
    let checks = [
        ("name", !column.name.is_empty(), "needs a name".into()),
        (
            "type",
            COLUMN_TYPES.contains(&column.column_type.as_str()),
            format!("needs one of the types {}", COLUMN_TYPES.join(", ")),
        ),
        (
            "format",
            format_is_known,
            format!("can have only the formats {}", COLUMN_FORMATS.join(", ")),
        ),
        (
            "jsonPath",
            column.json_path.starts_with('.'),
            "needs a `jsonPath` that starts with a dot".into(),
        ),
    ];
    checks.into_iter().filter(|(_, holds, _)| !holds).map(|(key, _, fault)| (key, fault))
}

/// Paths that the server accepts although they lead nowhere.
pub fn dangling(crd: &Crd) -> Vec<Finding> {
    let mut found = Vec::new();
    let help = "point it at the field where it is now, or remove it";
    for (at, version) in versions(crd) {
        let Some(root) = version.root() else { continue };
        for (at, column) in listed(&at, COLUMNS, &version.additional_printer_columns) {
            let shown: &[_] = match column.column_type.as_str() {
                "integer" | "number" => &[SchemaType::Integer, SchemaType::Number],
                "boolean" => &[SchemaType::Boolean],
                "date" => &[SchemaType::String],
                _ => &[],
            };
            if let Some(fault) = fault(json_path::follow(&column.json_path, root), shown) {
                let (name, kind, path) = (&column.name, &column.column_type, &column.json_path);
                let message = format!(
                    "the {kind} column `{name}` of {} shows nothing for `{path}`: {fault}",
                    version.name
                );
                found.push(
                    Finding::new(&PRINTER_COLUMN_EMPTY, message)
                        .path(at.key("jsonPath"))
                        .help(help),
                );
            }
        }
        for path in scale_paths(version, &at).into_iter().filter(ScalePath::is_well_placed) {
            let target = json_path::follow_dotted(path.text, root);
            if let Some(fault) = fault(target, std::slice::from_ref(&path.wanted)) {
                let message = format!(
                    "scaling {} finds no {} at `{}`: {fault}",
                    version.name, path.wanted, path.text
                );
                found.push(Finding::new(&SCALE_PATH_DANGLING, message).path(path.at).help(help));
            }
        }
    }
    found
}

/// No `wanted` types means that any will do.
fn fault(target: Target, wanted: &[SchemaType]) -> Option<String> {
    match target {
        Target::Unknown => None,
        Target::Nothing(reason) => Some(reason),
        Target::Field(field) => (field.schema_type.as_ref())
            .filter(|found| !wanted.is_empty() && !wanted.contains(found))
            .map(|found| format!("the field has type {found}")),
    }
}
