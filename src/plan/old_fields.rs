//! A plan's `oldFields`: the schemas that the types no longer have, and the CRD has to keep.

use std::collections::BTreeMap;

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml;
use serde_json::json;

/// The key and its value, for a migration within one version whose steps name `paths`.
pub fn text<'a>(old: &Schema, new: &Schema, paths: impl Iterator<Item = &'a FieldPath>) -> String {
    let mut fields = BTreeMap::new();
    for path in paths.map(FieldPath::generalized) {
        let Some(before) = old.at(&path) else { continue };
        let has_lost_values =
            |now: &Schema| before.enum_values.iter().any(|it| !now.enum_values.contains(it));
        let gone = path.ancestors().find(|above| new.at(above).is_none());
        let kept = gone.or(new.at(&path).is_some_and(has_lost_values).then_some(path));
        fields.extend(kept.and_then(|path| Some((path.to_string(), old.at(&path)?))));
    }
    let text = yaml::emit(&json!({"oldFields": fields})).ok().filter(|_| !fields.is_empty());
    let comment = "# The CRD keeps these as they were, beside the new paths.";
    text.map(|text| format!("{comment}\n{text}")).unwrap_or_default()
}
