//! What a CRD does with one whole object, status included.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::apiserver::validate::rules::FIELD_UNKNOWN;
use crdsmith_core::finding::Finding;
use crdsmith_core::path::{FieldPath, Segment};
use serde_json::Value;

pub struct Outcome {
    /// Why the server refuses it, even from a client that lets unknown fields be dropped.
    pub faults: Vec<Finding>,
    /// The values that a read would not give back.
    pub lost: Vec<FieldPath>,
}

impl Outcome {
    /// Of a create, or with `before` of an update, and then of a write of the object's status.
    pub fn of(validator: &Validator, object: &Value, before: Option<&Value>) -> Self {
        let mut verdict = validator.judge(object, before);
        if object.get("status").is_some() {
            let mut status = validator.judge_status(object, before);
            status.findings.retain(|finding| !verdict.findings.contains(finding));
            verdict.findings.extend(status.findings);
            if let (Some(stored), Some(kept)) =
                (verdict.stored.as_object_mut(), status.stored.get_mut("status"))
            {
                stored.insert("status".into(), kept.take());
            }
        }
        let mut faults = verdict.findings;
        faults.retain(|finding| finding.is_error() && finding.rule != &FIELD_UNKNOWN);
        let mut lost = Vec::new();
        collect_lost(object, Some(&verdict.stored), &mut FieldPath::root(), &mut lost);
        Self { faults, lost }
    }

    pub fn is_clean(&self) -> bool {
        self.faults.is_empty() && self.lost.is_empty()
    }
}

/// Whether a CEL rule found the fault. Several may stand at one path.
pub fn is_cel(fault: &Finding) -> bool {
    crdsmith_core::apiserver::cel::rules::RULES.contains(&fault.rule)
}

fn collect_lost(
    sent: &Value,
    stored: Option<&Value>,
    path: &mut FieldPath,
    lost: &mut Vec<FieldPath>,
) {
    if stored == Some(sent) {
        return;
    }
    let children: Vec<_> = match (sent, stored) {
        (Value::Object(sent), Some(Value::Object(stored))) => {
            sent.iter().map(|(key, value)| (Segment::key(key), value, stored.get(key))).collect()
        }
        (Value::Array(sent), Some(Value::Array(stored))) => sent
            .iter()
            .enumerate()
            .map(|(at, item)| (Segment::Index(at), item, stored.get(at)))
            .collect(),
        (Value::Number(sent), Some(Value::Number(stored))) if sent.as_f64() == stored.as_f64() => {
            return;
        }
        _ => return lost.push(path.clone()),
    };
    for (segment, sent, stored) in children {
        path.push(segment);
        collect_lost(sent, stored, path, lost);
        path.pop();
    }
}
