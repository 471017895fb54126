//! A review as annotations: one for each cause.

use crdsmith_core::finding::Finding;
use crdsmith_diff::rules::{DESCRIPTION_CHANGED, KUBERNETES_TYPE_UPDATED};

use super::outline::{Cause, Outline};
use crate::review::offer::Offer;
use crate::review::{Note, Review};

/// With its message, a waiver has to fit in an annotation.
const MOST_WAIVER_CHARS: usize = 600;

pub fn annotations(review: &Review<'_>, outline: &Outline<'_>) -> Vec<Finding> {
    let mut all: Vec<_> = outline.causes.iter().map(of_cause).collect();
    if let Some(worst) = outline.update.first() {
        let (extent, message) = outline.update_headline();
        let parts =
            outline.update.iter().map(|it| format!("\n{}: {}", it.kubernetes_field(), it.message));
        let message = format!("{extent}: {message}{}", parts.collect::<String>());
        let help = with_waiver(None, outline.update_offer());
        all.push(unplaced(Finding {
            rule: &KUBERNETES_TYPE_UPDATED,
            message,
            help,
            ..of_cause(worst)
        }));
    }
    if let Some((message, first)) = outline.documentation().zip(outline.documented.first()) {
        all.push(Finding::new(&DESCRIPTION_CHANGED, message).level(first.level));
    }
    all.extend(review.notes.iter().map(|Note { finding, .. }| Finding {
        help: with_waiver(finding.help.clone(), Offer::for_note(finding)),
        ..finding.clone()
    }));
    all
}

fn with_waiver(help: Option<String>, offer: Option<Offer>) -> Option<String> {
    let waiver = offer.map(|offer| match offer.to_string() {
        line if line.len() <= MOST_WAIVER_CHARS => format!("waiver: {line}"),
        _ => "`crdsmith diff --format html` has a waiver for it".to_owned(),
    });
    help.into_iter().chain(waiver).reduce(|help, waiver| format!("{help}\n{waiver}"))
}

/// It keeps its file and line, but is about more than one field.
fn unplaced(finding: Finding) -> Finding {
    Finding { crd: None, version: None, path: None, ..finding }
}

fn of_cause(cause: &Cause<'_>) -> Finding {
    let change = cause.first();
    let mut finding = change.finding();
    finding.version = Some(cause.occurrences[0].versions().join(", ")).filter(|it| !it.is_empty());
    finding.help = with_waiver(finding.help, cause.offer());
    if let Some(source) = &change.source {
        finding = finding.file(&source.file).line(source.line);
    }
    for line in super::field_lines(change) {
        finding.message += &format!("\n{line}");
    }
    if cause.only().is_none() {
        let places = cause
            .places()
            .into_iter()
            .map(|(path, remark)| format!("{path} {remark}").trim_end().to_owned());
        finding.message +=
            &format!("\nAt {}: {}", cause.extent(), places.collect::<Vec<_>>().join("; "));
    }
    finding
}
