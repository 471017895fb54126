//! Reports the markers on modules that no schema is built from.

use crdsmith_core::finding::Finding;

use super::doc::Doc;
use super::marker::{self, Effect};
use super::origins::Location;
use super::report::{Fault, Report};
use super::rules::MARKER_UNREAD;
use super::tree::Site;
use crate::syntax::{Docs, ModuleComment, Reach};

const HELP: &str = "move it to the type that it is about, or to the `//!` comment of the module \
                    that declares that type";

pub fn unread_markers(comments: &[ModuleComment]) -> Vec<Finding> {
    let mut report = Report::default();
    for comment in comments {
        let location = Some(Location { file: comment.file.clone(), line: 1 });
        let site = Site { name: comment.module.clone(), location };
        faults(comment).into_iter().for_each(|fault| report.add(&site, fault));
    }
    report.findings
}

fn faults(ModuleComment { docs, reach, .. }: &ModuleComment) -> Vec<Fault> {
    let unread = |label: String, why: &str, line| {
        Fault::new(&MARKER_UNREAD, format!("{label} {why}")).help(HELP).line(line)
    };
    let why = match reach {
        Reach::Unread => "is not read on a `mod` declaration",
        Reach::NoType => "has no effect, since this module itself declares no type with fields",
        Reach::NoKind => "does not reach the modules inside this one",
    };
    let mut doc = Doc::from_source(&Docs { lines: docs.lines.clone(), ..Docs::default() });
    // The rest is read, and judged, with the module's own types.
    if *reach == Reach::NoKind {
        doc.markers.retain(|marker| matches!(marker.effect(), Effect::Envelope(_)));
        doc.faults.clear();
    }
    let plain = docs.plain.iter().filter_map(|line| {
        let marker = marker::parse(line.text.trim().strip_prefix('+')?).ok()??;
        Some(unread(marker.label(), "is in a plain comment, which is not read", Some(line.line)))
    });
    (doc.markers.iter().map(|marker| unread(marker.label(), why, marker.line)))
        .chain(doc.faults.into_iter().map(|fault| Fault { rule: &MARKER_UNREAD, ..fault }))
        .chain(plain)
        .collect()
}
