//! A review as JSON: one finding for each place.

use crdsmith_diff::Change;
use serde::Serialize;

use crate::review::{Note, ObjectCounts, Review};

#[derive(Serialize)]
struct Output<'a> {
    findings: Vec<Reported<'a>>,
    new: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    objects: Option<ObjectCounts>,
    old: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    released: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Reported<'a> {
    Change(&'a Change),
    Note(&'a Note),
}

pub fn render(review: &Review<'_>) -> serde_json::Result<String> {
    let notes = review.notes.iter().map(Reported::Note);
    let findings = review.changes.iter().map(Reported::Change).chain(notes).collect();
    let (old, new) = (&review.sides.old.label, &review.sides.new.label);
    let released = review.sides.released.as_ref().map(|side| side.label.as_str());
    let output = Output { findings, new, objects: review.objects, old, released };
    Ok(serde_json::to_string_pretty(&output)? + "\n")
}
