//! The unified diff of an edited text. It is written as it is made, since it can be twice as large.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use crdsmith_core::secret;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use super::lines::next_line;
use super::splice::Kept;

const CONTEXT_LINES: usize = 3;
/// No program takes this header, so no mask is ever applied.
const MASKED_HEADER: &str = "@@ -? +? @@ a Secret is hidden here; use --write";

/// Shows as the hunks. Each pair is of the old side and the new one.
pub struct Hunks {
    texts: [String; 2],
    /// What stands before the first line in the file.
    bom: &'static str,
    changes: Vec<Change>,
    hidden: [Vec<Range<usize>>; 2],
}

/// Lines, and those that replace them.
type Change = [Range<usize>; 2];

/// A line of a hunk: its sign, and its number on each side that has it.
type Row = (char, [Option<usize>; 2]);

impl Hunks {
    /// The editor knows what it kept, so nothing is searched for.
    pub fn of_edit(texts: [String; 2], kept: &[Kept], bom: &'static str) -> Self {
        let changes = changes(&texts, kept, !bom.is_empty());
        Self { texts, bom, changes, hidden: Default::default() }
    }

    pub fn searched(texts: [String; 2], bom: &'static str) -> Self {
        let [old, new] = texts.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let (mut changes, mut done) = (Vec::new(), [0, 0]);
        for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
            let (tag, old, new) = operation.as_tag_tuple();
            let change = [done[0]..done[0] + old.len(), done[1]..done[1] + new.len()];
            done = [change[0].end, change[1].end];
            changes.extend((tag != DiffTag::Equal).then_some(change));
        }
        Self { texts, bom, changes, hidden: Default::default() }
    }

    /// Masks the bytes that `find` gives for each side.
    pub fn hiding(self, find: impl Fn(&str) -> Vec<Range<usize>>) -> Self {
        Self { hidden: self.texts.each_ref().map(|text| find(text)), ..self }
    }

    pub fn into_new(self) -> String {
        let [_, new] = self.texts;
        new
    }

    /// The row's line with its mask, if it has one on either side.
    fn masked(&self, (_, numbers): Row, lines: &mut [Lines<'_>; 2]) -> Option<Cow<'_, str>> {
        (0..2).filter(|side| !self.hidden[*side].is_empty()).find_map(|side| {
            let (text, line) = (&self.texts[side], lines[side].span(numbers[side]?)?);
            let masked = secret::mask_part(text, line.clone(), &self.hidden[side]);
            (*masked != text[line]).then_some(masked)
        })
    }
}

impl fmt::Display for Hunks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = self.texts.each_ref().map(|text| Lines::of(text));
        for hunk in self.changes.chunk_by(|a, b| b[0].start - a[0].end <= 2 * CONTEXT_LINES) {
            let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
            let above = first[0].start.min(CONTEXT_LINES);
            let below = (0..CONTEXT_LINES).map_while(|n| lines[0].get(last[0].end + n)).count();
            let all = [0, 1].map(|side| first[side].start - above..last[side].end + below);
            if rows(hunk, &all).any(|row| self.masked(row, &mut lines).is_some()) {
                writeln!(f, "{MASKED_HEADER}")?;
            } else {
                let [(old_index, old_len), (new_index, new_len)] =
                    all.each_ref().map(|side| (side.start, side.len()));
                let as_one = DiffOp::Replace { old_index, old_len, new_index, new_len };
                writeln!(f, "{}", UnifiedHunkHeader::new(&[as_one]))?;
            }
            for row @ (sign, numbers) in rows(hunk, &all) {
                let side = usize::from(sign == '+');
                let line = numbers[side].and_then(|number| lines[side].get(number));
                let line = line.unwrap_or_default();
                let bom = if numbers[side] == Some(0) { self.bom } else { "" };
                let end =
                    if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                match self.masked(row, &mut lines) {
                    Some(masked) => write!(f, "{sign}{masked}{end}")?,
                    None => write!(f, "{sign}{bom}{line}{end}")?,
                }
            }
        }
        Ok(())
    }
}

/// The rows of a hunk that covers `all` these lines.
fn rows(hunk: &[Change], all: &Change) -> impl Iterator<Item = Row> {
    let mut done = [all[0].start, all[1].start];
    let end = all.each_ref().map(|side| side.end..side.end);
    hunk.iter().cloned().chain([end]).flat_map(move |[old, new]| {
        let [i, j] = std::mem::replace(&mut done, [old.end, new.end]);
        let same = (i..old.start).zip(j..).map(|(i, j)| (' ', [Some(i), Some(j)]));
        same.chain(old.map(|i| ('-', [Some(i), None]))).chain(new.map(|j| ('+', [None, Some(j)])))
    })
}

/// Finds a line from the one that it found last. A table of them would be as large as the text.
struct Lines<'a> {
    text: &'a str,
    number: usize,
    /// Empty past the last line.
    span: Range<usize>,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        Self { text, number: 0, span: 0..next_line(text, 0) }
    }

    fn down(&mut self) {
        self.number += 1;
        self.span = self.span.end..next_line(self.text, self.span.end);
    }

    fn up(&mut self) {
        let above = &self.text[..self.span.start];
        self.number -= 1;
        let line = above.split_inclusive('\n').next_back().unwrap_or_default();
        self.span = above.len() - line.len()..above.len();
    }

    fn span(&mut self, number: usize) -> Option<Range<usize>> {
        while self.number > number {
            self.up();
        }
        while self.number < number && !self.span.is_empty() {
            self.down();
        }
        (!self.span.is_empty()).then(|| self.span.clone())
    }

    fn get(&mut self, number: usize) -> Option<&'a str> {
        let text = self.text;
        Some(&text[self.span(number)?])
    }

    fn number_at(&mut self, offset: usize) -> usize {
        while self.span.start > offset || (self.span.is_empty() && self.number > 0) {
            self.up();
        }
        while self.span.end <= offset && self.span.end < self.text.len() {
            self.down();
        }
        self.number
    }

    fn count(&mut self) -> usize {
        self.span(usize::MAX);
        self.number
    }
}

/// Lines are equal where they pair up in a kept run and have the same text.
fn changes(texts: &[String; 2], kept: &[Kept], has_bom: bool) -> Vec<Change> {
    let [mut old, mut new] = texts.each_ref().map(|text| Lines::of(text));
    let (mut changes, mut done) = (Vec::new(), (0, 0));
    let mut replace = |from: (usize, usize), to: (usize, usize)| {
        changes.extend((from != to).then_some([from.0..to.0, from.1..to.1]));
    };
    for run in kept.iter().filter(|run| run.length > 0) {
        let (first, other) = (old.number_at(run.old), new.number_at(run.new));
        for (i, j) in (first..=old.number_at(run.old + run.length - 1)).zip(other..) {
            if i >= done.0
                && j >= done.1
                && (!has_bom || (i == 0) == (j == 0))
                && old.get(i) == new.get(j)
            {
                replace(done, (i, j));
                done = (i + 1, j + 1);
            }
        }
    }
    replace(done, (old.count(), new.count()));
    changes
}
