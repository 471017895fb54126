//! Where a kubectl JSONPath leads in a schema.

use crate::apiserver::validate::metadata_keys;
use crate::model::{Schema, SchemaType};
use crate::wording::did_you_mean;

pub enum Target<'a> {
    Field(&'a Schema),
    /// It may well find something, but the schema does not say what.
    Unknown,
    /// Why it finds nothing.
    Nothing(String),
}

enum Step {
    Key(String),
    Items,
    /// A wildcard, a union or a descent.
    Several,
}

/// `.status.conditions[?(@.type=="Ready")].status`
pub fn follow<'a>(path: &str, root: &'a Schema) -> Target<'a> {
    match parse(path) {
        Some(steps) => descend(steps, root),
        None => Target::Nothing("a `[` is never closed".into()),
    }
}

/// `.spec.replicas`, in which brackets mean nothing.
pub fn follow_dotted<'a>(path: &str, root: &'a Schema) -> Target<'a> {
    descend(path.split('.').skip(1).map(|key| Step::Key(key.into())).collect(), root)
}

fn parse(mut rest: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !rest.is_empty() {
        if let Some(inside) = rest.strip_prefix('[') {
            let selector;
            (selector, rest) =
                inside.split_once(if inside.starts_with("?(") { ")]" } else { "]" })?;
            steps.push(match selector.strip_prefix('\'').and_then(|key| key.strip_suffix('\'')) {
                Some(_) if selector.contains(',') => Step::Several,
                Some(key) => Step::Key(key.replace('\\', "")),
                None => Step::Items,
            });
        } else if let Some(field) = rest.strip_prefix('.').filter(|field| !field.starts_with('.')) {
            let ends =
                |(at, c): &(usize, char)| ".[ ,".contains(*c) && !field[..*at].ends_with('\\');
            let key;
            (key, rest) =
                field.split_at(field.char_indices().find(ends).map_or(field.len(), |(at, _)| at));
            match key {
                "" => {}
                "*" => steps.push(Step::Several),
                _ => steps.push(Step::Key(key.replace('\\', ""))),
            }
        } else {
            steps.push(Step::Several);
            break;
        }
    }
    Some(steps)
}

fn descend(steps: Vec<Step>, root: &Schema) -> Target<'_> {
    let (mut node, mut is_resource) = (root, true);
    let mut steps = steps.into_iter();
    while let Some(step) = steps.next() {
        let child = match &step {
            Step::Several => return Target::Unknown,
            Step::Key(key) if is_resource && key == "metadata" => return in_metadata(steps.next()),
            Step::Key(key) if is_resource && (key == "apiVersion" || key == "kind") => {
                return Target::Unknown;
            }
            Step::Key(key) => node.properties.get(key).or(node.value_schema()),
            Step::Items => node.item_schema(),
        };
        node = match (child, step) {
            (Some(child), _) => child,
            _ if node.preserves_unknown_fields() => return Target::Unknown,
            (_, Step::Key(key)) if node.is(SchemaType::Array) => {
                return Target::Nothing(format!("`{key}` follows a list, and no item is chosen"));
            }
            (_, Step::Key(_)) if node.additional_properties.is_some() => return Target::Unknown,
            (_, Step::Key(key)) => {
                return Target::Nothing(no_field(&key, node.properties.keys().map(String::as_str)));
            }
            _ => return Target::Nothing("`[...]` follows a field that is not a list".into()),
        };
        is_resource = node.embedded_resource;
    }
    Target::Field(node)
}

fn in_metadata<'a>(step: Option<Step>) -> Target<'a> {
    match step {
        Some(Step::Key(key)) if metadata_keys().all(|known| known != key) => {
            Target::Nothing(no_field(&key, metadata_keys()))
        }
        _ => Target::Unknown,
    }
}

pub fn no_field<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> String {
    let hint = did_you_mean(key, known).map(|hint| format!("; {hint}")).unwrap_or_default();
    format!("there is no field `{key}`{hint}")
}
