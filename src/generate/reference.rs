//! A CRD as a Markdown API reference: one table for each object in its schema.

use std::fmt::Write;

use crdsmith_core::model::{Crd, Schema, Version};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_diff::constraints::Markup;

use super::crd_text::NOTICE;
use crate::report::description;
use crate::report::markdown::{code, escape, row};

const MARKDOWN: Markup = Markup { code, text: escape };

pub fn page(crd: &Crd) -> String {
    let names = &crd.spec.names;
    let mut page = format!("<!-- {NOTICE} -->\n\n# {}\n\n", escape(&names.kind));
    let scope = if crd.is_namespaced() { "namespaced" } else { "cluster-scoped" };
    let _ = write!(page, "{} is {scope}.", code(crd.name()));
    if !names.short_names.is_empty() {
        let _ = write!(
            page,
            " Short names: {}.",
            names.short_names.iter().map(|name| code(name)).collect::<Vec<_>>().join(", ")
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
    page.extend(
        root.description.iter().map(|text| format!("\n{}\n", description::markdown(text, "\n\n"))),
    );
    let rules = MARKDOWN.constraints(root);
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
            let constraints: Vec<_> =
                required.into_iter().chain(MARKDOWN.constraints(field)).collect();
            *page += &row(&[
                code(name),
                type_name(field, version, &path.key(name)),
                field.default.as_ref().map(|value| code(&value.to_string())).unwrap_or_default(),
                constraints.join("<br>"),
                description::markdown(field.description.as_deref().unwrap_or_default(), "<br><br>"),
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
