//! A change as JSON. Its keys are a promise to those who read them.

use crdsmith_core::finding::Finding;
use crdsmith_core::path::FieldPath;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::change::Position;
use super::new_api::NewField;
use super::witness::Witness;
use super::{Change, Kind};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChangeJson<'a> {
    #[serde(flatten)]
    finding: Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<&'a [FieldPath]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<&'a FieldPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    paths: Option<&'a [FieldPath]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    settled_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<&'a FieldPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waived: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness_update: Option<Update<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    level_set_by: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unreleased: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    kubernetes_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a Position>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    fields: &'a [NewField],
}

#[derive(Serialize)]
struct Update<'a> {
    from: &'a Value,
    to: &'a Value,
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (from, candidates, paths) = match &self.kind {
            Kind::Moved { from, .. } => (Some(from), None, None),
            Kind::AmbiguousMove { from, candidates } => (Some(from), Some(&candidates[..]), None),
            Kind::Documented(paths) => (None, None, Some(&paths[..])),
            _ => (None, None, None),
        };
        let (witness, witness_update) = match &self.witness {
            Some(Witness { object, before: Some(from) }) => {
                (None, Some(Update { from, to: object }))
            }
            Some(Witness { object, before: None }) => (Some(object), None),
            None => (None, None),
        };
        let json = ChangeJson {
            finding: self.finding(),
            candidates,
            from,
            paths,
            settled_by: self.settled_by.as_deref(),
            to: self.moved_to(),
            waived: self.waived.as_deref(),
            witness,
            witness_update,
            level_set_by: self.level_set_by.as_deref(),
            unreleased: self.is_unreleased,
            kubernetes_type: self.kubernetes_field.as_ref().map(|field| field.type_name),
            source: self.source.as_ref(),
            fields: &self.fields,
        };
        json.serialize(serializer)
    }
}
