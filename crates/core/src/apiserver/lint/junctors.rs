//! What may stand inside `allOf`, `anyOf`, `oneOf` and `not`.

use super::faults::Faults;
use super::given;
use super::rules::SCHEMA_JUNCTOR_INVALID;
use super::structure::{check_keywords, essence, type_of};
use crate::kube_version::KubeVersion;
use crate::model::{AdditionalProperties, Schema, SchemaType};
use crate::path::Segment;

/// Each branch of the node, with its keyword and position.
pub fn branches(node: &Schema) -> impl Iterator<Item = (&'static str, usize, &Schema)> {
    let not = node.not.as_deref().map(std::slice::from_ref).unwrap_or_default();
    [("allOf", &*node.all_of), ("anyOf", &node.any_of), ("oneOf", &node.one_of), ("not", not)]
        .into_iter()
        .flat_map(|(keyword, list)| {
            list.iter().enumerate().map(move |(index, branch)| (keyword, index, branch))
        })
}

pub fn check(node: &Schema, release: KubeVersion, faults: &mut Faults) {
    for (keyword, index, branch) in branches(node) {
        if keyword == "anyOf" && has_int_or_string_branches(node, release) {
            check_keywords(branch, faults);
            continue;
        }
        let may_type =
            (keyword, index) == ("allOf", 0) && has_int_or_string_branches(branch, release);
        check_branch(branch, keyword, may_type, faults);
        if faults.path.is_root() {
            check_declared(branch, node, keyword, faults);
        }
    }
}

/// The one place where a branch may have a type.
fn has_int_or_string_branches(node: &Schema, release: KubeVersion) -> bool {
    let wanted = [SchemaType::Integer, SchemaType::String].map(Schema::of_type);
    let seen = |branch: &Schema| Schema {
        additional_properties: branch.additional_properties.clone().filter(|_| !is_closed(branch)),
        ..essence(branch, release)
    };
    node.any_of.iter().map(seen).eq(wanted)
}

/// In a branch, the server overlooks `additionalProperties: false`.
fn is_closed(branch: &Schema) -> bool {
    matches!(branch.additional_properties, Some(AdditionalProperties::Allowed(false)))
}

fn check_branch(branch: &Schema, junctor: &str, may_type: bool, faults: &mut Faults) {
    let structural_keywords = [
        ("type", type_of(branch).is_some()),
        ("default", branch.default.is_some()),
        ("title", given(&branch.title).is_some()),
        ("description", given(&branch.description).is_some()),
        ("nullable", branch.nullable),
        ("additionalProperties", branch.additional_properties.is_some() && !is_closed(branch)),
        ("properties.metadata", branch.properties.contains_key("metadata")),
        ("x-kubernetes-preserve-unknown-fields", branch.preserves_unknown_fields()),
        ("x-kubernetes-embedded-resource", branch.embedded_resource),
        ("x-kubernetes-int-or-string", branch.int_or_string),
        ("x-kubernetes-list-type", branch.list_type.is_some()),
        ("x-kubernetes-list-map-keys", !branch.list_map_keys.is_empty()),
        ("x-kubernetes-map-type", branch.map_type.is_some()),
        ("x-kubernetes-validations", !branch.validations.is_empty()),
    ];
    let set: Vec<_> =
        structural_keywords.iter().filter_map(|(name, set)| set.then_some(*name)).collect();
    if !set.is_empty() {
        let message = format!("a branch of `{junctor}` cannot have `{}`", set.join("`, `"));
        faults.add(&SCHEMA_JUNCTOR_INVALID, message, format!("move that out of the `{junctor}`"));
    }
    check_keywords(branch, faults);
    for (keyword, _, inner) in
        branches(branch).filter(|(keyword, ..)| !may_type || *keyword != "anyOf")
    {
        check_branch(inner, keyword, false, faults);
    }
    for (step, child) in branch.children().filter(|(step, _)| *step != Segment::Values) {
        let path = &faults.path.child(step);
        check_branch(child, junctor, false, &mut Faults { path, found: faults.found });
    }
}

/// The server asks this only of the root's junctors.
fn check_declared(branch: &Schema, outside: &Schema, junctor: &str, faults: &mut Faults) {
    for (_, _, inner) in branches(branch) {
        check_declared(inner, outside, junctor, faults);
    }
    for (step, child) in branch.children() {
        let declared = match &step {
            Segment::Key(key) => outside.properties.get(key),
            Segment::Values => continue,
            _ => outside.item_schema(),
        };
        let faults = &mut Faults { path: &faults.path.child(step), found: faults.found };
        match declared {
            Some(declared) => check_declared(child, declared, junctor, faults),
            None => {
                let message =
                    format!("the root's `{junctor}` names a field that is declared nowhere else");
                faults.add(
                    &SCHEMA_JUNCTOR_INVALID,
                    message,
                    "declare it, with its type, outside too",
                );
            }
        }
    }
}
