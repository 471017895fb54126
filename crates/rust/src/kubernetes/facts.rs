//! The keywords that controller-gen gives Kubernetes' types beyond what k8s-openapi says.
//!
//! Each line of facts.tsv has a type, a path inside it and that node's keywords. A null takes a
//! keyword away, and `required` says whether the field is. A line with `without` is for the
//! releases in which the type lacks that field. `make kubernetes-facts` derives the table.

use std::sync::LazyLock;

use crdsmith_core::path::{FieldPath, Segment};
use serde_json::{Map, Value};

/// Type and the rest of the line, sorted by type. Only the lines that are asked for get parsed.
static LINES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    include_str!("facts.tsv").lines().filter_map(|line| line.split_once('\t')).collect()
});

struct Fact {
    path: FieldPath,
    required: Option<bool>,
    without: Option<String>,
    keywords: Map<String, Value>,
}

fn facts_of(name: &str) -> impl Iterator<Item = Fact> {
    let first = LINES.partition_point(|(found, _)| *found < name);
    LINES[first..]
        .iter()
        .take_while(move |(found, _)| *found == name)
        .map(|(_, line)| Fact::parse(line).expect("a test reads every line of the table"))
}

impl Fact {
    fn parse(line: &str) -> Option<Self> {
        let (path, keywords) = line.split_once('\t')?;
        let mut keywords: Map<String, Value> = serde_json::from_str(keywords).ok()?;
        let required = keywords.remove("required").and_then(|required| required.as_bool());
        let without = keywords.remove("without").and_then(|it| it.as_str().map(str::to_owned));
        Some(Self { path: path.parse().ok()?, required, without, keywords })
    }

    fn node<'a>(&self, definition: &'a mut Value) -> Option<&'a mut Map<String, Value>> {
        let mut segments = self.path.segments().iter();
        let node = segments.try_fold(definition, |node, segment| match segment {
            Segment::Key(key) => node.get_mut("properties")?.get_mut(key),
            Segment::Values => node.get_mut("additionalProperties"),
            _ => node.get_mut("items"),
        });
        node?.as_object_mut()
    }
}

/// Adds the facts of the type `name` to its entry in `$defs`. Keywords of a field that refers to
/// another type go beside the `$ref`, and replace that type's.
///
/// Other names are left alone. There are no facts about the types that controller-gen replaces
/// whole, such as Quantity.
pub fn restore_facts(name: &str, definition: &mut Value) {
    for fact in facts_of(name) {
        let fields = definition.get("properties");
        if fact.without.as_ref().and_then(|field| fields?.get(field)).is_some() {
            continue;
        }
        let Some(node) = fact.node(definition) else { continue };
        for (keyword, value) in fact.keywords {
            match value {
                Value::Null => node.remove(&keyword),
                value => node.insert(keyword, value),
            };
        }
        if let (Some(required), Some(field), Some(definition)) =
            (fact.required, fact.path.last_key(), definition.as_object_mut())
        {
            set_required(definition, field, required);
        }
    }
}

fn set_required(definition: &mut Map<String, Value>, field: &str, required: bool) {
    let mut names = match definition.remove("required") {
        Some(Value::Array(names)) => names,
        _ => Vec::new(),
    };
    names.retain(|name| name != field);
    names.extend(required.then(|| field.into()));
    names.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    if !names.is_empty() {
        definition.insert("required".into(), names.into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kubernetes::definition;

    fn restored(name: &str) -> Value {
        let mut schema = definition(name).unwrap();
        restore_facts(name, &mut schema);
        schema
    }

    #[test]
    fn every_line_can_be_found_and_read() {
        assert!(LINES.is_sorted_by_key(|(name, _)| *name));
        for (name, line) in LINES.iter() {
            let fact = Fact::parse(line).unwrap();
            assert!(!fact.keywords.contains_key("description"), "{name} {line}");
        }
    }

    #[test]
    fn restores_merge_keys_defaults_and_bounds() {
        let ports = &restored("io.k8s.api.core.v1.Container")["properties"]["ports"];
        assert_eq!(ports["x-kubernetes-list-type"], "map");
        assert_eq!(ports["x-kubernetes-list-map-keys"], json!(["containerPort", "protocol"]));
        let port = restored("io.k8s.api.core.v1.ContainerPort");
        assert_eq!(port["properties"]["protocol"]["default"], "TCP");
        let condition = &restored("io.k8s.apimachinery.pkg.apis.meta.v1.Condition")["properties"];
        assert_eq!(condition["status"]["enum"], json!(["True", "False", "Unknown"]));
        assert_eq!(condition["message"]["maxLength"], 32768);
    }

    #[test]
    fn a_reference_needs_no_name() {
        let reference = restored("io.k8s.api.core.v1.LocalObjectReference");
        assert_eq!(reference.get("required"), None);
        assert_eq!(reference["x-kubernetes-map-type"], "atomic");
        assert_eq!(restored("io.k8s.api.core.v1.SecretKeySelector")["required"], json!(["key"]));
    }

    #[test]
    fn adds_no_field_that_the_release_lacks() {
        let mut older = json!({"type": "object", "properties": {"image": {"type": "string"}}});
        let before = older.clone();
        restore_facts("io.k8s.api.core.v1.Container", &mut older);
        assert_eq!(older, before);
    }
}
