//! Go's regular expressions, checked by Go's grammar and run by the regex crate.
//!
//! The two dialects look alike but differ: in Go `\d`, `\w` and `\b` are ASCII, a stray `{` or a
//! `[` in a class is a literal, and `\Q..\E` and octal escapes exist. So a pattern is parsed, and
//! written out again in a form that can mean only one thing.

mod alphabet;
mod class;
mod kept;
mod size;
#[cfg(test)]
mod tests;
mod translate;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use self::alphabet::Alphabet;
pub use self::kept::Kept;
use self::size::Size;
use self::translate::{MAX_DEPTH, Translation};

/// The most memory that one compiled pattern may take.
pub const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// Go refuses the pattern.
    Invalid(String),
    /// Go takes the pattern, but it cannot be run here.
    Unsupported(&'static str),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Invalid(reason) => reason,
            Self::Unsupported(reason) => reason,
        })
    }
}

/// Why Go refuses the pattern, if it does.
pub fn check(pattern: &str) -> Result<(), String> {
    translate(pattern).map(drop)
}

/// The pattern in the syntax of the regex crate, or why Go refuses it.
pub fn translate(pattern: &str) -> Result<String, String> {
    Translation::of(pattern).map(|translation| translation.text)
}

pub fn compile(pattern: &str) -> Result<Regex, Error> {
    const TOO_LARGE: Error = Error::Unsupported("the pattern is too large to compile");
    let plain = Translation::of(pattern).map_err(Error::Invalid)?;
    let shrunk = plain.size.is_mostly_unicode().then(|| Alphabet::of(&plain.classes)).flatten();
    let (alphabet, Translation { text, mut size, .. }) = match shrunk {
        Some((alphabet, classes)) => {
            (Some(alphabet), Translation::replacing(pattern, classes).map_err(Error::Invalid)?)
        }
        None => (None, plain),
    };
    size.bytes = size.bytes.saturating_add(alphabet.as_ref().map_or(0, Alphabet::bytes));
    if size.bytes > MAX_BYTES {
        return Err(TOO_LARGE);
    }
    let compiled = regex::RegexBuilder::new(&text)
        .size_limit(MAX_BYTES)
        .nest_limit(4 * MAX_DEPTH as u32)
        .build()
        .map_err(|_| TOO_LARGE)?;
    Ok(Regex { compiled, alphabet, size })
}

/// Matches what its pattern matches in Go.
#[derive(Clone, Debug)]
pub struct Regex {
    compiled: regex::Regex,
    alphabet: Option<Alphabet>,
    size: Size,
}

/// A regex, and a text that is ready for it.
pub struct Search<'a> {
    compiled: &'a regex::Regex,
    text: Cow<'a, str>,
}

impl Search<'_> {
    pub fn matches(&self) -> impl Iterator<Item = Range<usize>> {
        self.compiled.find_iter(&self.text).map(|found| found.range())
    }
}

impl Regex {
    pub fn is_match(&self, text: &str) -> bool {
        self.compiled.is_match(&self.search(text).text)
    }

    pub fn search<'a>(&'a self, text: &'a str) -> Search<'a> {
        let text = self.alphabet.as_ref().map_or(text.into(), |alphabet| alphabet.spell(text));
        Search { compiled: &self.compiled, text }
    }

    /// The most steps that a search takes for each character.
    pub fn width(&self) -> usize {
        self.size.width
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.size.bytes
    }
}
