//! Shrinks Unicode to the few characters that a pattern can tell apart.
//!
//! `\pL{1,256}` compiles to 256 copies of a large automaton. But to that pattern all letters of one
//! length in UTF-8 are alike. So one of them stands for all, in the pattern and in the text.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::class::{NOTHING, range};

/// With more, finding the representatives would cost more than it saves.
const MAX_CLASSES: usize = 256;

/// Where the length in UTF-8 changes, and the first character after the surrogates.
const FIXED_STARTS: [char; 4] = ['\u{80}', '\u{800}', '\u{E000}', '\u{10000}'];

#[derive(Clone, Debug)]
pub struct Alphabet {
    /// The start of each run of characters beyond ASCII, and the one that stands for them.
    runs: Vec<(char, char)>,
}

impl Alphabet {
    /// The alphabet for these classes, and each class as it is in that alphabet.
    pub fn of(classes: &BTreeSet<String>) -> Option<(Self, BTreeMap<String, String>)> {
        if classes.len() > MAX_CLASSES {
            return None;
        }
        let members: Vec<_> = classes.iter().map(|class| members(class)).collect::<Option<_>>()?;
        let edges = (members.iter().flat_map(ClassUnicode::iter))
            .flat_map(|range| [Some(range.start()), char::from_u32(u32::from(range.end()) + 1)]);
        let starts: BTreeSet<_> =
            edges.flatten().chain(FIXED_STARTS).filter(|c| !c.is_ascii()).collect();
        let mut representatives = BTreeMap::new();
        let run = |start: char| {
            let classes: Vec<_> = members.iter().map(|class| contains(class, start)).collect();
            (start, *representatives.entry((start.len_utf8(), classes)).or_insert(start))
        };
        let runs = starts.into_iter().map(run).collect();

        let single = representatives.values().map(|c| ClassUnicodeRange::new(*c, *c));
        let alphabet = ClassUnicode::new(single.chain([ClassUnicodeRange::new('\0', '\x7F')]));
        let shrunk = |mut class: ClassUnicode| {
            class.intersect(&alphabet);
            let ranges = class.iter().map(|it| range(it.start().into(), it.end().into()));
            format!("[{}{NOTHING}]", ranges.collect::<String>())
        };
        Some((
            Self { runs },
            classes.iter().cloned().zip(members.into_iter().map(shrunk)).collect(),
        ))
    }

    /// The text in this alphabet. Each character keeps its offset.
    pub fn spell<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let representative = |c: char| match self.runs.partition_point(|(start, _)| *start <= c) {
            0 => c,
            after => self.runs[after - 1].1,
        };
        if text.is_ascii() { text.into() } else { text.chars().map(representative).collect() }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.runs.as_slice())
    }
}

fn members(class: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(class).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Class(Class::Bytes(class)) => class.to_unicode_class(),
        HirKind::Literal(literal) => {
            let only = str::from_utf8(&literal.0).ok()?.parse().ok()?;
            Some(ClassUnicode::new([ClassUnicodeRange::new(only, only)]))
        }
        _ => None,
    }
}

fn contains(class: &ClassUnicode, c: char) -> bool {
    let ranges = class.ranges();
    ranges
        .get(ranges.partition_point(|range| range.end() < c))
        .is_some_and(|range| range.start() <= c)
}
