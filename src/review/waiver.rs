//! The config's `waivers`: single breaks that a team has decided to accept.

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::path::FieldPath;
use crdsmith_diff::rules::{KUBERNETES_TYPE_UPDATED, WAIVER_UNUSED};
use crdsmith_diff::{Change, access};

use super::Note;
use super::offer::{change_id, note_id};
use super::sides::Sides;
use crate::config::{Project, Waiver};

impl Waiver {
    /// Whether the finding is where the waiver applies. A move is at both of its ends.
    fn covers(&self, finding: &Finding, moved_to: Option<&FieldPath>, crds: &[&str]) -> bool {
        let mut paths = finding.path.iter().chain(moved_to);
        finding.crd.as_deref().is_some_and(|crd| crds.contains(&crd))
            && (self.version.is_none() || self.version == finding.version)
            && self.path.as_ref().is_none_or(|own| paths.any(|path| own.covers(path)))
    }

    fn names(&self, id: impl FnOnce() -> String) -> bool {
        self.only.as_ref().is_none_or(|ids| ids.contains(&id()))
    }

    fn matches(&self, change: &Change, crds: &[&str]) -> bool {
        let is_update =
            change.kubernetes_field.is_some() && self.rule == KUBERNETES_TYPE_UPDATED.id;
        (is_update || change.rule.id == self.rule)
            && self.covers(&change.finding(), change.moved_to(), crds)
            && self.names(|| change_id(change))
    }
}

/// Lowers waived findings to info, and adds a note for each waiver that matches nothing.
pub fn apply(project: &Project, sides: &Sides, changes: &mut [Change], notes: &mut Vec<Note>) {
    let all_crds = [sides.old.crds(), sides.new.crds()].concat();
    let roles = [&sides.old, &sides.new].map(|side| side.access.as_deref().unwrap_or_default());
    let roles: Vec<_> = roles.into_iter().flatten().map(access::subject).collect();
    let mut unused = Vec::new();
    // A waived note gets another message.
    let note_ids: Vec<_> = notes.iter().map(|note| note_id(&note.finding)).collect();
    for (index, waiver) in project.config.waivers.iter().enumerate() {
        let named = all_crds.iter().filter(|crd| waiver.crd.include(crd));
        let mut crds: Vec<_> = named.map(|crd| crd.name()).collect();
        crds.extend(roles.iter().map(String::as_str).filter(|it| waiver.crd.include_name(it)));
        let mut is_used = false;
        for change in changes.iter_mut() {
            if waiver.matches(change, &crds) {
                is_used = true;
                if change.level > Level::Info {
                    (change.level, change.help) = (Level::Info, None);
                    change.waived = Some(waiver.reason.clone());
                }
            }
        }
        for (Note { finding, waived }, _) in notes.iter_mut().zip(&note_ids).filter(|(note, id)| {
            note.finding.rule.id == waiver.rule
                && waiver.covers(&note.finding, None, &crds)
                && waiver.names(|| id.to_string())
        }) {
            is_used = true;
            if finding.level > Level::Info {
                finding.message += &format!(" (waived: {})", waiver.reason);
                (finding.level, finding.help) = (Level::Info, None);
                *waived = Some(waiver.reason.clone());
            }
        }
        if is_used {
            continue;
        }
        let (rule, crd) = (&waiver.rule, waiver.crd.to_string());
        let at = waiver.path.as_ref().map(|path| format!(" at `{path}`")).unwrap_or_default();
        let cause = if crds.is_empty() { ": neither side has that CRD" } else { "" };
        let message = format!("the waiver for `{rule}`{at} in {crd} matches no finding{cause}");
        let place = project.problem(FieldPath::root().key("waivers").index(index), "");
        let is_doubtful = crds.is_empty() && !sides.is_whole_project;
        unused.push(Finding {
            file: place.file,
            line: place.line,
            path: waiver.path.as_ref().and_then(|path| path.exact().cloned()),
            level: if is_doubtful { Level::Info } else { WAIVER_UNUSED.level },
            ..Finding::new(&WAIVER_UNUSED, message).crd(crd).help("remove it, or correct it")
        });
    }
    notes.extend(unused.into_iter().map(Note::from));
}
