//! A Markdown table of a chart's values, kept between two comments in a page.

use crdsmith_core::document::Text;
use crdsmith_core::finding::Finding;
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::yaml::Encoding;
use serde_json::Value;

use super::rules::VALUES_TABLE_UNMARKED;
use crate::report::markdown::{code, paragraphs, row};

const START: &str = "<!-- crdsmith:values -->";
const END: &str = "<!-- /crdsmith:values -->";

/// The page with a fresh table, and every other byte as it was.
pub fn replace(page: &Text, schema: &Value, defaults: &Value) -> Result<String, Box<Finding>> {
    let framed = page
        .text
        .split_once(START)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let Some((before, after)) = framed else {
        let finding =
            Finding::new(&VALUES_TABLE_UNMARKED, "nothing marks the place of the values table");
        return Err(finding
            .file(&page.path)
            .help(format!("add the lines `{START}` and `{END}`"))
            .into());
    };
    let mut table = "\n| Value | Type | Default | Description |\n|---|---|---|---|\n".to_owned();
    write_rows(&mut table, schema, defaults, &FieldPath::root());
    if page.text.contains("\r\n") {
        table = table.replace('\n', "\r\n");
    }
    let bom = if page.encoding == Encoding::Utf8Bom { "\u{FEFF}" } else { "" };
    Ok(format!("{bom}{before}{START}{table}{END}{after}"))
}

fn write_rows(table: &mut String, object: &Value, defaults: &Value, path: &FieldPath) {
    for (name, field) in object["properties"].as_object().into_iter().flatten() {
        let (path, default) = (path.key(name), defaults.get(name).or(field.get("default")));
        if field["properties"].is_object() && kubernetes_name(field).is_none() {
            write_rows(table, field, default.unwrap_or(&Value::Null), &path);
            continue;
        }
        *table += &row(&[
            code(&path.to_string()),
            type_name(field),
            default.map(|value| code(&value.to_string())).unwrap_or_default(),
            paragraphs(field["description"].as_str().unwrap_or_default(), "<br><br>"),
        ]);
        write_rows(table, element(&field["items"]), &Value::Null, &path.child(Segment::Items));
        write_rows(
            table,
            element(&field["additionalProperties"]),
            &Value::Null,
            &path.child(Segment::Values),
        );
    }
}

/// An item or map value whose keys get rows of their own; Kubernetes documents its own types.
fn element(schema: &Value) -> &Value {
    if kubernetes_name(schema).is_some() { &Value::Null } else { schema }
}

fn kubernetes_name(schema: &Value) -> Option<&str> {
    schema["$comment"].as_str().filter(|name| name.starts_with("io.k8s."))?.rsplit('.').next()
}

fn type_name(schema: &Value) -> String {
    if let Some(name) = kubernetes_name(schema) {
        return name.to_owned();
    }
    let mut names: Vec<String> = if let Some(values) = schema["enum"].as_array() {
        values
            .iter()
            .filter(|value| !value.is_null())
            .map(|value| code(&value.to_string()))
            .collect()
    } else if let Some(value) = schema.get("const") {
        vec![code(&value.to_string())]
    } else if let Some(branches) = schema["anyOf"]
        .as_array()
        .or(schema["oneOf"].as_array())
        .filter(|_| schema["type"].is_null())
    {
        branches.iter().map(type_name).collect()
    } else {
        let name = |name: &str| match name {
            "array" => format!("list of {}", type_name(&schema["items"])),
            "object" if schema["additionalProperties"].is_object() => {
                format!("map of {}", type_name(&schema["additionalProperties"]))
            }
            other => other.to_owned(),
        };
        super::sample::types(schema).map(name).collect()
    };
    names.retain(|name| name != "null");
    names.dedup();
    if names.is_empty() { "any".into() } else { names.join(" or ") }
}
