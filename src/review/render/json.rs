//! A review as JSON: one finding for each place.

use crdsmith_diff::Change;
use serde::Serialize;

use crate::review::offer::Offer;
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
struct Reported<'a> {
    #[serde(flatten)]
    finding: Found<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiver: Option<Offer>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Found<'a> {
    Change(&'a Change),
    Note(&'a Note),
}

pub fn render(review: &Review<'_>) -> serde_json::Result<String> {
    let changes = (review.changes.iter()).map(|it| Reported {
        finding: Found::Change(it),
        waiver: Offer::for_changes(it.rule, [it]),
    });
    let notes = (review.notes.iter())
        .map(|it| Reported { finding: Found::Note(it), waiver: Offer::for_note(&it.finding) });
    let findings = changes.chain(notes).collect();
    let (old, new) = (&review.sides.old.label, &review.sides.new.label);
    let released = review.sides.released.as_ref().map(|side| side.label.as_str());
    let output = Output { findings, new, objects: review.objects, old, released };
    Ok(serde_json::to_string_pretty(&output)? + "\n")
}
