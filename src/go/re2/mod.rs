//! Go's regular expressions, checked by Go's grammar and run by the regex crate.
//!
//! The two dialects look alike but differ: in Go `\d`, `\w` and `\b` are ASCII, a stray `{` or a
//! `[` in a class is a literal, and `\Q..\E` and octal escapes exist. So a pattern is parsed, and
//! written out again in a form that can mean only one thing.

mod class;
#[cfg(test)]
mod tests;
mod translate;

use std::fmt;

use regex::{Regex, RegexBuilder};

use self::translate::MAX_DEPTH;
pub use self::translate::translate;

const COMPILED_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// Go refuses the pattern.
    Invalid(String),
    /// Go takes the pattern, but it cannot be run here.
    Unsupported(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Invalid(reason) | Self::Unsupported(reason)) = self;
        f.write_str(reason)
    }
}

/// Why Go refuses the pattern, if it does.
pub fn check(pattern: &str) -> Result<(), String> {
    translate(pattern).map(drop)
}

/// A regex that matches what the pattern matches in Go. Its groups do not capture.
pub fn compile(pattern: &str) -> Result<Regex, Error> {
    RegexBuilder::new(&translate(pattern).map_err(Error::Invalid)?)
        .size_limit(COMPILED_BYTES)
        .nest_limit(4 * MAX_DEPTH as u32)
        .build()
        .map_err(|_| Error::Unsupported("the pattern is too large to compile".into()))
}
