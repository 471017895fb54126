//! A kind as plain JSON Schema, for editors and kubeconform.

use crdsmith_core::apiserver::validate::is_resource_key;
use crdsmith_core::model::{AdditionalProperties, Crd, Schema, SchemaType, Version};
use crdsmith_rust::lower;
use serde_json::Value;

use super::crd_text::NOTICE;

/// JSON Schema refuses values of these formats that the server accepts, such as the `uri` `/ready`.
const FORMATS_THAT_DIFFER: [&str; 15] = [
    "email",
    "hostname",
    "idn-email",
    "idn-hostname",
    "ipv4",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "time",
    "uri",
    "uri-reference",
    "uri-template",
    "uuid",
];

/// Fields that the server would prune are refused, since a mistyped name is the commonest slip.
pub fn of_kind(crd: &Crd, version: &Version) -> String {
    let mut root = version.root().cloned().unwrap_or_else(|| Schema::of_type(SchemaType::Object));
    root.embedded_resource = true;
    close(&mut root);
    root.required.extend(["apiVersion".into(), "kind".into()]);
    root.required.sort();
    root.required.dedup();
    let api_version = format!("{}/{}", crd.spec.group, version.name);
    for (name, value) in [("apiVersion", api_version), ("kind", crd.spec.names.kind.clone())] {
        root.properties.get_or_insert_with(name, Schema::default).enum_values = vec![value.into()];
    }
    document(lower::respelled(root))
}

/// The text of a schema file, which says on its second line that it is generated.
pub fn document(mut schema: Value) -> String {
    if let Some(keys) = schema.as_object_mut() {
        keys.insert("$comment".into(), NOTICE.into());
        keys.insert("$schema".into(), "http://json-schema.org/draft-07/schema#".into());
    }
    format!("{schema:#}\n")
}

/// Says outright what the server does by pruning and defaulting. Junctor branches stay open.
fn close(node: &mut Schema) {
    let properties = &node.properties;
    node.required.retain(|name| properties.get(name).is_none_or(|child| child.default.is_none()));
    // The server judges junctors after it has filled in defaults, which JSON Schema never does.
    let has_default =
        |name: &String| properties.get(name).is_some_and(|child| child.default.is_some());
    for branches in [&mut node.all_of, &mut node.any_of, &mut node.one_of] {
        if branches.iter().any(|branch| mentions(branch, &has_default)) {
            branches.clear();
        }
    }
    node.not.take_if(|branch| mentions(branch, &has_default));
    node.format.take_if(|format| FORMATS_THAT_DIFFER.contains(&format.as_str()));
    node.properties.values_mut().for_each(close);
    // The server drops a null before it validates, or puts the default in its place.
    let is_needed =
        |name: &String| node.requires(name) || (node.embedded_resource && is_resource_key(name));
    let optional: Vec<_> =
        node.properties.keys().filter(|name| !is_needed(name)).cloned().collect();
    for name in optional {
        node.properties.get_or_insert_with(&name, Schema::default).nullable = true;
    }
    node.value_schema_mut().into_iter().for_each(|values| values.nullable = true);
    node.item_schema_mut().into_iter().for_each(|items| items.nullable |= items.default.is_some());
    node.item_schema_mut().into_iter().for_each(close);
    node.value_schema_mut().into_iter().for_each(close);
    if node.embedded_resource {
        for name in ["apiVersion", "kind"] {
            node.properties.get_or_insert_with(name, || Schema::of_type(SchemaType::String));
        }
        let object = || Schema::of_type(SchemaType::Object);
        node.properties.get_or_insert_with("metadata", object).additional_properties = None;
    }
    if node.is(SchemaType::Object)
        && node.additional_properties.is_none()
        && !node.preserves_unknown_fields()
    {
        node.additional_properties = Some(AdditionalProperties::Allowed(false));
    }
}

fn mentions(branch: &Schema, is_wanted: &impl Fn(&String) -> bool) -> bool {
    branch.properties.keys().chain(&branch.required).any(is_wanted)
        || branch.branches().chain(branch.not.as_deref()).any(|inner| mentions(inner, is_wanted))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_junctor_that_leans_on_a_default_is_left_out() {
        let mut schema: Schema = serde_json::from_value(json!({
            "properties": {"type": {"default": "IP"}, "value": {}},
            "oneOf": [{"properties": {"type": {"enum": ["IP"]}}}, {"not": {"required": ["type"]}}],
            "anyOf": [{"required": ["value"]}],
        }))
        .unwrap();
        close(&mut schema);
        assert_eq!((schema.one_of.len(), schema.any_of.len()), (0, 1));
    }
}
