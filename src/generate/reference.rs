//! A CRD as a Markdown API reference: one table for each object in its schema.

use std::fmt::Write;

use crdsmith_core::model::{Crd, Schema, Version};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_diff::constraints::Markup;

use super::crd_text::NOTICE;
use crate::embedded::{Type, best_type};
use crate::report::description;
use crate::report::markdown::{code, escape, row};

const MARKDOWN: Markup = Markup { code, text: escape };

pub fn page(crd: &Crd) -> String {
    let names = &crd.spec.names;
    let mut page = format!("<!-- {NOTICE} -->\n\n# {}\n\n", escape(&names.kind));
    let opening = crd.storage_version().and_then(Version::root).and_then(own_description);
    page.extend(opening.map(|text| format!("{}\n\n", description::markdown(text, "\n\n"))));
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
        write_version(&mut page, crd, version, opening);
    }
    page
}

/// The kind's doc comment. kube puts that on `spec`, and a placeholder on the root.
fn own_description(root: &Schema) -> Option<&str> {
    let is_own = |text: &&str| !text.starts_with("Auto-generated derived type for ");
    let of_spec = || root.properties.get("spec")?.description.as_deref();
    root.description.as_deref().filter(is_own).or_else(of_spec)
}

fn write_version(page: &mut String, crd: &Crd, version: &Version, opening: Option<&str>) {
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
    let own = own_description(root).filter(|text| Some(*text) != opening);
    page.extend(own.map(|text| format!("\n{}\n", description::markdown(text, "\n\n"))));
    let rules = MARKDOWN.constraints(root);
    if !rules.is_empty() {
        let _ = writeln!(page, "\nConstraints: {}.", rules.join("; "));
    }
    write_tables(page, version, &FieldPath::root(), root);
}

/// The fields of an object that get a row. Of a Kubernetes type, those that the project has added.
fn listed<'a>(object: &'a Schema, known: Option<&Type>) -> Vec<(&'a String, &'a Schema)> {
    let is_own = |key: &str| known.is_none_or(|it| !it.schema().properties.contains_key(key));
    object.properties.iter().filter(|(key, _)| is_own(key)).collect()
}

/// The kind's own `spec` and `status` are always listed, whatever they resemble.
fn kubernetes_type(object: &Schema, path: &FieldPath) -> Option<&'static Type> {
    (path.segments().len() > 1).then(|| best_type(object)).flatten()
}

fn write_tables(page: &mut String, version: &Version, path: &FieldPath, object: &Schema) {
    for (step, element) in object.children().filter(|(step, _)| step.as_key().is_none()) {
        write_tables(page, version, &path.child(step), element);
    }
    let fields = listed(object, kubernetes_type(object, path));
    if fields.is_empty() {
        return;
    }
    if !path.is_root() {
        let (anchor, name) = (anchor(version, path), code(&path.to_string()));
        let _ = writeln!(page, "\n### <a id=\"{anchor}\"></a>{name}");
    }
    *page += "\n| Field | Type | Default | Constraints | Description |\n|---|---|---|---|---|\n";
    for &(name, field) in &fields {
        let required = object.requires(name).then(|| "required".to_owned());
        let constraints: Vec<_> = required.into_iter().chain(MARKDOWN.constraints(field)).collect();
        *page += &row(&[
            code(name),
            type_name(field, version, &path.key(name)),
            field.default.as_ref().map(|value| code(&value.to_string())).unwrap_or_default(),
            constraints.join("<br>"),
            description::markdown(field.description.as_deref().unwrap_or_default(), "<br><br>"),
        ]);
    }
    for (name, field) in fields {
        write_tables(page, version, &path.key(name), field);
    }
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
        _ if let Some(known) = kubernetes_type(node, path) => {
            let name = format!("Kubernetes' {}", code(known.name()));
            match listed(node, Some(known)).is_empty() {
                true => name,
                false => format!("{name}, with [more fields](#{})", anchor(version, path)),
            }
        }
        _ if !node.properties.is_empty() => format!("[object](#{})", anchor(version, path)),
        _ if node.int_or_string => "integer or string".into(),
        (Some(name), Some(format)) => escape(&format!("{} ({format})", name.as_str())),
        (Some(name), None) => escape(name.as_str()),
        (None, _) => "any".into(),
    }
}
