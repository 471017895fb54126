//! `selectableFields`.

use super::json_path::no_field;
use super::rules::SELECTABLE_FIELD_INVALID;
use super::{listed, versions};
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{Crd, Schema, SchemaType};
use crate::path::FieldPath;

pub const KEY: &str = "selectableFields";
const MOST: usize = 8;

/// Earlier releases drop the key.
pub fn is_supported(release: KubeVersion) -> bool {
    release.at_least(31)
}

pub fn check(crd: &Crd, release: KubeVersion) -> Vec<Finding> {
    let mut found = Vec::new();
    if !is_supported(release) {
        return found;
    }
    let mut refuse = |path: FieldPath, message: String| {
        found.push(Finding::new(&SELECTABLE_FIELD_INVALID, message).path(path));
    };
    for (at, version) in versions(crd) {
        let (fields, Some(root)) = (&version.selectable_fields, version.root()) else { continue };
        if fields.len() > MOST {
            refuse(
                at.key(KEY),
                format!(
                    "{} has {} selectable fields; the limit is {MOST}",
                    version.name,
                    fields.len()
                ),
            );
        }
        for (index, (at, field)) in listed(&at, KEY, fields).enumerate() {
            let path = &field.json_path;
            let is_repeat = fields[..index].iter().any(|earlier| earlier.json_path == *path);
            let repeat = is_repeat.then(|| "it is listed twice".into());
            if let Some(fault) = path_fault(path, root).or(repeat) {
                refuse(
                    at.key("jsonPath"),
                    format!("{} cannot be selected by `{path}`: {fault}", version.name),
                );
            }
        }
    }
    found.extend(check_sharing(crd));
    found
}

fn path_fault(path: &str, root: &Schema) -> Option<String> {
    let Some(keys) = path.strip_prefix('.').filter(|keys| !keys.contains(['[', ']'])) else {
        return Some("the path must be like `.spec.color`, without brackets".into());
    };
    if keys.split('.').next() == Some("metadata") {
        return Some("the path is in metadata".into());
    }
    let mut node = root;
    for key in keys.split('.') {
        let Some(child) =
            node.properties.get(key).or(node.value_schema()).filter(|_| !key.is_empty())
        else {
            return Some(no_field(key, node.properties.keys().map(String::as_str)));
        };
        node = child;
    }
    let scalars = [SchemaType::String, SchemaType::Integer, SchemaType::Boolean];
    (!scalars.into_iter().any(|scalar| node.is(scalar)))
        .then(|| "the field is not a string, an integer or a boolean".into())
}

/// The server moves what all versions share to the top of the CRD, and then looks for the schema
/// only where the selectable fields have ended up.
fn check_sharing(crd: &Crd) -> Option<Finding> {
    let (at, first) = versions(crd).find(|(_, version)| !version.selectable_fields.is_empty())?;
    let all = || crd.spec.versions.iter();
    let share_fields = all().all(|version| version.selectable_fields == first.selectable_fields);
    let (message, help) = match (all().all(|version| version.root() == first.root()), share_fields)
    {
        (true, false) => (
            "the versions have the same schema but not the same selectable fields",
            "give all versions the same selectable fields",
        ),
        (false, true) => (
            "the versions have the same selectable fields but not the same schema",
            "make the lists differ, if only in their order",
        ),
        _ => return None,
    };
    Some(Finding::new(&SELECTABLE_FIELD_INVALID, message).path(at.key(KEY)).help(help))
}
