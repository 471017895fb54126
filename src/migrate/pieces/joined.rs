//! The results of a file's pieces, as one.

use crdsmith_core::migration::rules::{MIGRATION_NOT_IDEMPOTENT, OBJECT_UNMIGRATABLE};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::yaml::Piece;

use crate::migrate::editor::Kept;
use crate::migrate::manifest::Edited;
use crate::migrate::stage::Stage;

pub(super) struct Joined<'t> {
    old: &'t str,
    edited: Edited,
    /// How much of `old` the new text stands for.
    copied: usize,
    lines_gained: isize,
    /// Without it, the new text ends with its second changed piece, which shows its first changed line.
    is_text_wanted: bool,
    changed_pieces: usize,
    kept: Option<Vec<Kept>>,
}

impl<'t> Joined<'t> {
    pub fn new(old: &'t str, is_text_wanted: bool, is_diff_wanted: bool) -> Self {
        let (edited, kept) = (Edited::default(), is_diff_wanted.then(Vec::new));
        Self { old, edited, copied: 0, lines_gained: 0, is_text_wanted, changed_pieces: 0, kept }
    }

    pub fn push(&mut self, piece: &Piece<'_>, part: Edited, items_before: usize) {
        self.edited.matched += part.matched;
        self.edited.changed += part.changed;
        for (stage, mut finding) in part.findings {
            let gained = if stage >= Stage::NearMisses { self.lines_gained } else { 0 };
            let moved = |line: usize| (line + piece.lines_before).saturating_add_signed(gained);
            finding.line = finding.line.map(moved);
            // Only these have a path from the top of the document.
            if stage == Stage::Patches && piece.is_list() {
                finding.path = finding.path.map(|path| further_down(&path, items_before));
            }
            self.edited.findings.push((stage, finding));
        }
        let Some(new) = part.text else { return };
        let lines = |text: &str| text.matches('\n').count() as isize;
        self.lines_gained += lines(&new) - lines(piece.own_text());
        self.changed_pieces += 1;
        if self.is_text_wanted || self.changed_pieces <= 2 {
            self.replace(piece, &new, &part.kept);
        }
    }

    fn replace(&mut self, piece: &Piece<'_>, new: &str, kept: &[Kept]) {
        let text = self.copy_up_to(piece.own.start);
        let (start, head) = (text.len(), piece.head().len());
        text.push_str(new);
        self.copied = piece.own.end;
        let in_file = |run: &Kept| {
            let in_head = head.saturating_sub(run.old).max(head.saturating_sub(run.new));
            let (old, at) = (run.old + in_head - head, run.new + in_head - head);
            let room = piece.own.len().checked_sub(old)?.min(new.len().checked_sub(at)?);
            let length = run.length.checked_sub(in_head)?.min(room);
            Some(Kept { old: piece.own.start + old, new: start + at, length })
        };
        if let Some(all) = &mut self.kept {
            kept.iter().filter_map(in_file).for_each(|run| run.add_to(all));
        }
    }

    fn copy_up_to(&mut self, end: usize) -> &mut String {
        // Room that is never written takes no memory, while growing would copy the text.
        let room = self.old.len() + self.old.len() / 2;
        let text = self.edited.text.get_or_insert_with(|| String::with_capacity(room));
        if let Some(all) = &mut self.kept {
            Kept { old: self.copied, new: text.len(), length: end - self.copied }.add_to(all);
        }
        text.push_str(&self.old[self.copied..end]);
        text
    }

    /// What stops one piece stops the file, and nothing of a later stage is reported.
    pub fn finish(mut self) -> Option<Edited> {
        let mut findings = std::mem::take(&mut self.edited.findings);
        findings.sort_by_key(|(stage, _)| *stage);
        let stops = |stage: &Stage| matches!(stage, Stage::Encryption | Stage::Refusal);
        let Some(last) = findings.iter().map(|(stage, _)| *stage).find(stops) else {
            if self.changed_pieces > 0 && (self.is_text_wanted || self.changed_pieces == 1) {
                self.copy_up_to(self.old.len());
            }
            return Some(Edited { findings, kept: self.kept.unwrap_or_default(), ..self.edited });
        };
        findings.retain(|(stage, _)| *stage <= last);
        // The editor reports every conflict, but of other refusals only the first that it meets.
        let first = findings.partition_point(|(stage, _)| *stage < Stage::Refusal);
        let refusals = || findings[first..].iter().map(|(_, finding)| finding);
        if refusals().any(|one| one.rule != &OBJECT_UNMIGRATABLE) {
            let message = &findings[first].1.message;
            if !refusals()
                .all(|one| one.rule == &MIGRATION_NOT_IDEMPOTENT && one.message == *message)
            {
                return None;
            }
            findings.truncate(first + 1);
        }
        Some(Edited { findings, ..Edited::default() })
    }
}

/// The path of a list's item, with more items before it.
fn further_down(path: &FieldPath, items_before: usize) -> FieldPath {
    match path.segments() {
        [items, Segment::Index(index), rest @ ..] => {
            FieldPath::root().child(items.clone()).index(index + items_before).join(rest)
        }
        _ => path.clone(),
    }
}
