//! Groups, flags and repeats.

use std::collections::{BTreeMap, BTreeSet};

use super::class;
use super::size::Size;

pub const MAX_DEPTH: usize = 1000;

/// Go's bound on a counted repeat, and on the product of nested ones.
const MAX_COPIES: usize = 1000;

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multi_line: bool,
    dot_matches_newline: bool,
    lazy: bool,
}

/// What a repeat would apply to.
#[derive(Clone, Copy)]
struct Operand {
    start: usize,
    size_before: Size,
    copies: usize,
    is_repeat: bool,
}

#[derive(Default)]
struct Group {
    start: usize,
    size_before: Size,
    flags: Flags,
    most_copies: usize,
}

#[derive(Default)]
struct Translator<'a> {
    rest: &'a str,
    /// How much of the pattern's end holds no `:]`, to save searching there again and again.
    plain_end: usize,
    out: String,
    size: Size,
    group: Group,
    enclosing: Vec<Group>,
    operand: Option<Operand>,
    classes: BTreeSet<String>,
    replacements: BTreeMap<String, String>,
}

/// A pattern in the syntax of the regex crate. Its groups do not capture.
pub struct Translation {
    pub text: String,
    pub size: Size,
    /// Each class and literal character in `text`.
    pub classes: BTreeSet<String>,
}

impl Translation {
    /// An error says why Go refuses the pattern.
    pub fn of(pattern: &str) -> Result<Self, String> {
        Self::replacing(pattern, BTreeMap::new())
    }

    /// The same, with other text in place of some of its `classes`.
    pub fn replacing(
        pattern: &str,
        replacements: BTreeMap<String, String>,
    ) -> Result<Self, String> {
        let plain_end = pattern.rsplit_once(":]").map_or(pattern, |(_, end)| end).len();
        let mut translator =
            Translator { rest: pattern, plain_end, replacements, ..Translator::default() };
        while let Some(next) = translator.rest.chars().next() {
            if !translator.repeat()? {
                translator.token(next)?;
            }
        }
        if !translator.enclosing.is_empty() {
            return Err("a `(` is never closed".into());
        }
        Ok(Self { text: translator.out, size: translator.size, classes: translator.classes })
    }
}

impl Translator<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn atom(&mut self, text: &str) {
        let (start, size_before) = (self.out.len(), self.size);
        self.operand = Some(Operand { start, size_before, copies: 1, is_repeat: false });
        self.out.push_str(text);
        self.size.add(text);
    }

    fn characters(&mut self, class: &str) {
        let class =
            if self.group.flags.ignore_case { format!("(?i:{class})") } else { class.into() };
        self.atom(&self.replacements.get(&class).unwrap_or(&class).clone());
        self.classes.insert(class);
    }

    fn token(&mut self, next: char) -> Result<(), String> {
        if next == '\\' {
            return self.escape();
        }
        self.rest = &self.rest[next.len_utf8()..];
        let flags = self.group.flags;
        match next {
            '(' => self.open()?,
            ')' => self.close()?,
            '|' => {
                self.out.push('|');
                self.operand = None;
            }
            '^' => self.atom(if flags.multi_line { "(?m:^)" } else { "^" }),
            '$' => self.atom(if flags.multi_line { "(?m:$)" } else { "$" }),
            '.' => self.atom(if flags.dot_matches_newline { "(?s:.)" } else { "." }),
            '[' => {
                let class = class::bracketed(&mut self.rest, self.plain_end)?;
                self.characters(&class);
            }
            _ => self.characters(&class::single(next.into())),
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<(), String> {
        let anchors = [(r"\A", "^"), (r"\z", "$"), (r"\b", r"(?-u:\b)"), (r"\B", r"(?-u:\B)")];
        if let Some((_, anchor)) = anchors.into_iter().find(|(written, _)| self.eat(written)) {
            self.atom(anchor);
        } else if self.eat(r"\Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            quoted.chars().for_each(|c| self.characters(&class::single(c.into())));
        } else {
            let class = match class::escaped_class(&mut self.rest)? {
                Some(class) => class,
                None => class::single(class::character(&mut self.rest)?),
            };
            self.characters(&class);
        }
        Ok(())
    }

    fn open(&mut self) -> Result<(), String> {
        let mut flags = self.group.flags;
        if let Some(look) = ["?=", "?!", "?<=", "?<!"].into_iter().find(|look| self.eat(look)) {
            return Err(format!("`({look}` looks around, which Go cannot do"));
        } else if self.eat("?P<") || self.eat("?<") {
            let is_name = |name: &str| {
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            };
            (_, self.rest) = (self.rest.split_once('>').filter(|(name, _)| is_name(name)))
                .ok_or("a group's name must be letters, digits and `_` between `<` and `>`")?;
        } else if self.eat("?") {
            flags = self.flags().ok_or("`(?` takes only the flags i, m, s and U, or `:`")?;
            if self.eat(")") {
                self.group.flags = flags;
                return Ok(());
            }
            self.eat(":");
        }
        if self.enclosing.len() == MAX_DEPTH {
            return Err(format!("groups nest deeper than {MAX_DEPTH} levels"));
        }
        let inner = Group { start: self.out.len(), size_before: self.size, flags, most_copies: 1 };
        self.enclosing.push(std::mem::replace(&mut self.group, inner));
        self.out.push_str("(?:");
        self.operand = None;
        Ok(())
    }

    /// Reads `im-s`, up to the `:` or `)` after it.
    fn flags(&mut self) -> Option<Flags> {
        let letters;
        (letters, self.rest) = self.rest.split_at(self.rest.find([':', ')'])?);
        let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
        let mut flags = self.group.flags;
        for (letter, value) in on.chars().map(|c| (c, true)).chain(off.chars().map(|c| (c, false)))
        {
            match letter {
                'i' => flags.ignore_case = value,
                'm' => flags.multi_line = value,
                's' => flags.dot_matches_newline = value,
                'U' => flags.lazy = value,
                _ => return None,
            }
        }
        (!letters.ends_with('-')).then_some(flags)
    }

    fn close(&mut self) -> Result<(), String> {
        let outer = self.enclosing.pop().ok_or("a `)` closes nothing")?;
        let Group { start, size_before, most_copies: copies, .. } =
            std::mem::replace(&mut self.group, outer);
        self.out.push(')');
        self.operand = Some(Operand { start, size_before, copies, is_repeat: false });
        self.group.most_copies = self.group.most_copies.max(copies);
        Ok(())
    }

    /// Reads a repeat, if one is next.
    fn repeat(&mut self) -> Result<bool, String> {
        let Some((least, most, rest)) = repeat_bounds(self.rest) else { return Ok(false) };
        let written = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        let lazy = self.eat("?") != self.group.flags.lazy;
        let operand = self.operand.ok_or_else(|| format!("`{written}` has nothing to repeat"))?;
        let copies = match most {
            Some(0) => 1,
            _ => operand.copies.saturating_mul(most.unwrap_or(least).max(1)),
        };
        if most.is_some_and(|most| most < least) {
            return Err(format!("`{written}` counts backward"));
        } else if copies > MAX_COPIES {
            return Err(format!(
                "`{written}` makes over {MAX_COPIES} repeats, nested ones multiplied"
            ));
        } else if repeat_bounds(self.rest).is_some() {
            return Err(format!("another repeat follows `{written}`; put the first in a group"));
        }
        if operand.is_repeat {
            self.out.insert_str(operand.start, "(?:");
            self.out.push(')');
        }
        self.out.extend([written, if lazy { "?" } else { "" }]);
        self.size.repeat(operand.size_before, most.unwrap_or(least).max(1));
        self.operand = Some(Operand { copies, is_repeat: true, ..operand });
        self.group.most_copies = self.group.most_copies.max(copies);
        Ok(true)
    }
}

/// The bounds of the repeat that `text` starts with, and what follows it.
fn repeat_bounds(text: &str) -> Option<(usize, Option<usize>, &str)> {
    let count = |digits: &str| {
        let plain = digits == "0" || digits.starts_with(|c| matches!(c, '1'..='9'));
        plain.then(|| digits.parse().unwrap_or(usize::MAX))
    };
    match text.split_at_checked(1)? {
        ("*", rest) => Some((0, None, rest)),
        ("+", rest) => Some((1, None, rest)),
        ("?", rest) => Some((0, Some(1), rest)),
        ("{", rest) => {
            let (counts, rest) = rest.split_at(rest.find(|c| !matches!(c, '0'..='9' | ','))?);
            let (least, most) = counts.split_once(',').unwrap_or((counts, counts));
            let most = match most {
                "" => None,
                _ if most.contains(',') => return None,
                _ => Some(count(most)?),
            };
            Some((count(least)?, most, rest.strip_prefix('}')?))
        }
        _ => None,
    }
}
