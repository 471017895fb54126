//! A CRD as a Markdown API reference: one table for each object in its schema.

use std::fmt::Write;

use crdsmith_core::model::{Crd, ListType, Schema, Version};
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

use super::crd_text::NOTICE;
use crate::report::markdown::{code, escape, paragraphs, row};

pub fn page(crd: &Crd) -> String {
    let names = &crd.spec.names;
    let mut page = format!("<!-- {NOTICE} -->\n\n# {}\n\n", escape(&names.kind));
    let scope = if crd.is_namespaced() { "namespaced" } else { "cluster-scoped" };
    let _ = write!(page, "{} is {scope}.", code(crd.name()));
    if !names.short_names.is_empty() {
        let _ = write!(
            page,
            " Short names: {}.",
            list(names.short_names.iter().map(|name| code(name)))
        );
    }
    page.push('\n');
    for version in &crd.spec.versions {
        write_version(&mut page, crd, version);
    }
    page
}

fn write_version(page: &mut String, crd: &Crd, version: &Version) {
    let _ = write!(page, "\n## {}\n\n", escape(&format!("{}/{}", crd.spec.group, version.name)));
    *page += match (version.served, version.storage) {
        (true, true) => "Served, and the storage version.",
        (true, false) => "Served.",
        (false, true) => "Not served, but the storage version.",
        (false, false) => "Not served.",
    };
    if version.deprecated {
        *page += " **Deprecated.**";
        page.extend(
            version.deprecation_warning.iter().map(|warning| format!(" {}", escape(warning))),
        );
    }
    page.push('\n');
    let Some(root) = version.root() else { return };
    page.extend(root.description.iter().map(|text| format!("\n{}\n", paragraphs(text, "\n\n"))));
    let rules = constraints(root);
    if !rules.is_empty() {
        let _ = writeln!(page, "\nConstraints: {}.", rules.join("; "));
    }
    root.walk(&mut |path, object| {
        if object.properties.is_empty() {
            return;
        }
        if !path.is_root() {
            let _ = writeln!(
                page,
                "\n### <a id=\"{}\"></a>{}",
                anchor(version, path),
                code(&path.to_string())
            );
        }
        *page +=
            "\n| Field | Type | Default | Constraints | Description |\n|---|---|---|---|---|\n";
        for (name, field) in &object.properties {
            let required = object.requires(name).then(|| "required".to_owned());
            let constraints: Vec<_> = required.into_iter().chain(constraints(field)).collect();
            *page += &row(&[
                code(name),
                type_name(field, version, &path.key(name)),
                field.default.as_ref().map(literal).unwrap_or_default(),
                constraints.join("<br>"),
                paragraphs(field.description.as_deref().unwrap_or_default(), "<br><br>"),
            ]);
        }
    });
}

/// Steps are set apart by `.`, and other characters spelled as `_` and their code, so none collide.
fn anchor(version: &Version, path: &FieldPath) -> String {
    let spell = |text: &str| -> String {
        let one = |c: char| {
            if c.is_ascii_alphanumeric() { c.to_string() } else { format!("_{:x}_", c as u32) }
        };
        text.chars().map(one).collect()
    };
    path.segments().iter().fold(spell(&version.name), |text, segment| match segment {
        Segment::Key(key) => format!("{text}.{}", spell(key)),
        _ => format!("{text}.-"),
    })
}

fn type_name(node: &Schema, version: &Version, path: &FieldPath) -> String {
    if let Some(items) = node.item_schema() {
        return format!("list of {}", type_name(items, version, &path.child(Segment::Items)));
    }
    if let Some(values) = node.value_schema() {
        return format!("map of {}", type_name(values, version, &path.child(Segment::Values)));
    }
    match (&node.schema_type, &node.format) {
        _ if !node.properties.is_empty() => format!("[object](#{})", anchor(version, path)),
        _ if node.int_or_string => "integer or string".into(),
        (Some(name), Some(format)) => escape(&format!("{} ({format})", name.as_str())),
        (Some(name), None) => escape(name.as_str()),
        (None, _) => "any".into(),
    }
}

fn constraints(node: &Schema) -> Vec<String> {
    let mut all = Vec::new();
    if !node.enum_values.is_empty() {
        all.push(format!("one of {}", list(node.enum_values.iter().map(literal))));
    }
    let lower = if node.exclusive_minimum { "above" } else { "at least" };
    let upper = if node.exclusive_maximum { "below" } else { "at most" };
    let numbers =
        [(lower, &node.minimum), (upper, &node.maximum), ("a multiple of", &node.multiple_of)];
    all.extend(
        numbers.iter().filter_map(|(words, number)| Some(format!("{words} {}", number.as_ref()?))),
    );
    for (unit, least, most) in [
        ("length", node.min_length, node.max_length),
        ("items", node.min_items, node.max_items),
        ("keys", node.min_properties, node.max_properties),
    ] {
        all.extend(match (least, most) {
            (Some(least), Some(most)) => Some(format!("{unit}: {least} to {most}")),
            (Some(least), None) => Some(format!("{unit}: at least {least}")),
            (None, most) => most.map(|most| format!("{unit}: at most {most}")),
        });
    }
    all.extend(node.pattern.iter().map(|pattern| format!("matches {}", code(pattern))));
    match node.list_type {
        Some(ListType::Set) => all.push("no duplicates".into()),
        Some(ListType::Map) => {
            all.push(format!("unique by {}", list(node.list_map_keys.iter().map(|key| code(key)))))
        }
        _ => {}
    }
    let flags =
        [(node.nullable, "may be null"), (node.preserves_unknown_fields(), "keeps unknown fields")];
    all.extend(flags.iter().filter(|(set, _)| *set).map(|(_, words)| (*words).to_owned()));
    all.extend(node.validations.iter().map(|rule| {
        let expression = code(&rule.rule.split_whitespace().collect::<Vec<_>>().join(" "));
        rule.message
            .as_ref()
            .map_or(expression.clone(), |message| format!("{}: {expression}", escape(message)))
    }));
    all.extend(node.all_of.iter().flat_map(constraints));
    for (words, branches) in [("exactly one of", &node.one_of), ("at least one of", &node.any_of)] {
        if !branches.is_empty() && !node.int_or_string {
            all.push(format!("{words} {}", list(branches.iter().map(branch))));
        }
    }
    all.extend(node.not.iter().map(|refused| format!("not {}", branch(refused))));
    for (words, element) in [("each item", node.item_schema()), ("each value", node.value_schema())]
    {
        all.extend(element.into_iter().flat_map(constraints).map(|one| format!("{words}: {one}")));
    }
    all
}

/// Most branches only require fields, and read best as their names.
fn branch(schema: &Schema) -> String {
    if !schema.required.is_empty()
        && *schema == (Schema { required: schema.required.clone(), ..Schema::default() })
    {
        return schema.required.iter().map(|name| code(name)).collect::<Vec<_>>().join(" with ");
    }
    literal(&serde_json::to_value(schema).unwrap_or_default())
}

fn literal(value: &Value) -> String {
    code(&value.to_string())
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
