//! The unified diff of an edited text. The editor knows what it kept, so nothing is searched for.

use std::fmt::Write;

use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, DiffTag, group_diff_ops};

use super::splice::Kept;

const CONTEXT_LINES: usize = 3;

/// The hunks from `old` to `new`. `bom` is what stands before the first line in the file.
pub fn hunks(old: &str, new: &str, kept: &[Kept], bom: &str) -> String {
    let (old, new) = (Lines::of(old), Lines::of(new));
    let mut out = String::new();
    for hunk in group_diff_ops(operations(&old, &new, kept, !bom.is_empty()), CONTEXT_LINES) {
        let _ = writeln!(out, "{}", UnifiedHunkHeader::new(&hunk));
        for (tag, before, after) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let sides = match tag {
                DiffTag::Equal => [(' ', &old, before), (' ', &new, 0..0)],
                _ => [('-', &old, before), ('+', &new, after)],
            };
            for (sign, side, numbers) in sides {
                for number in numbers {
                    let line = side.lines[number];
                    let end =
                        if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                    out.push(sign);
                    out.extend([if number == 0 { bom } else { "" }, line, end]);
                }
            }
        }
    }
    out
}

struct Lines<'a> {
    lines: Vec<&'a str>,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let advance =
            |offset: &mut usize, line: &&str| Some(std::mem::replace(offset, *offset + line.len()));
        Self { starts: lines.iter().scan(0, advance).collect(), lines }
    }

    fn number_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset).saturating_sub(1)
    }
}

/// Lines are equal where they pair up in a kept run and have the same text.
fn operations(old: &Lines<'_>, new: &Lines<'_>, kept: &[Kept], has_bom: bool) -> Vec<DiffOp> {
    let is_equal = |i: usize, j: usize| {
        let (a, b) = (old.lines.get(i), new.lines.get(j));
        a.is_some() && a == b && (!has_bom || (i == 0) == (j == 0))
    };
    let (mut operations, mut done) = (Vec::new(), (0, 0));
    let replace = |from: (usize, usize), to: (usize, usize)| {
        let (old_len, new_len) = (to.0 - from.0, to.1 - from.1);
        (from != to).then_some(DiffOp::Replace {
            old_index: from.0,
            old_len,
            new_index: from.1,
            new_len,
        })
    };
    for run in kept.iter().filter(|run| run.length > 0) {
        let (mut i, mut j) = (old.number_at(run.old), new.number_at(run.new));
        let last = old.number_at(run.old + run.length - 1);
        while i <= last {
            let length = (0..=last - i).take_while(|n| is_equal(i + n, j + n)).count();
            if length == 0 || i < done.0 || j < done.1 {
                (i, j) = (i + 1, j + 1);
                continue;
            }
            operations.extend(replace(done, (i, j)));
            match operations.last_mut() {
                Some(DiffOp::Equal { len, .. }) => *len += length,
                _ => operations.push(DiffOp::Equal { old_index: i, new_index: j, len: length }),
            }
            (i, j) = (i + length, j + length);
            done = (i, j);
        }
    }
    operations.extend(replace(done, (old.lines.len(), new.lines.len())));
    operations
}

/// The hunks from `old` to `new`, where it is not known what was kept.
pub fn searched_hunks(old: &str, new: &str, bom: &str) -> String {
    let (old, new) = ([bom, old].concat(), [bom, new].concat());
    similar::TextDiff::from_lines(&old, &new)
        .unified_diff()
        .context_radius(CONTEXT_LINES)
        .to_string()
}

/// The hunks with the lines of `old` and `new`, which are the two sides with some values masked.
/// A hunk that differs for it gets a header that no program takes, so that no mask is ever applied.
pub fn masked_hunks(hunks: &str, old: &str, new: &str) -> String {
    let sides = [old, new].map(|side| side.split_inclusive('\n').collect::<Vec<_>>());
    let mut out = String::new();
    for hunk in format!("\n{hunks}").split("\n@@ ").skip(1) {
        let (header, body) = hunk.split_once('\n').unwrap_or((hunk, ""));
        let mut starts =
            header.split(' ').map(|range| range.get(1..)?.split(',').next()?.parse().ok());
        let mut next =
            [(); 2].map(|()| starts.next().flatten().unwrap_or(1usize).saturating_sub(1));
        let (mut lines, mut is_masked) = (String::new(), false);
        for line in body.split_terminator('\n') {
            let own: &[usize] = match line.chars().next() {
                Some(' ') => &[0, 1],
                Some('-') => &[0],
                Some('+') => &[1],
                _ => &[],
            };
            let shown =
                own.iter().map(|side| sides[*side].get(next[*side]).copied().unwrap_or_default());
            let mask = shown.map(|it| it.trim_end_matches('\n')).find(|it| !line.ends_with(it));
            own.iter().for_each(|side| next[*side] += 1);
            is_masked |= mask.is_some();
            lines.extend(mask.map_or(["", line, "\n"], |mask| [&line[..1], mask, "\n"]));
        }
        let header =
            if is_masked { "-? +? @@ a Secret is hidden here; use --write" } else { header };
        out.extend(["@@ ", header, "\n", &lines]);
    }
    out
}
