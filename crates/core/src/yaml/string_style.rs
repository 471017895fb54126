//! Which of YAML's styles go-yaml picks for a string.

use super::reads_as_non_string;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringStyle {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
}

pub fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{A0}'..='\u{D7FF}' | '\u{E000}'..='\u{FFFD}')
        && c != '\u{FEFF}'
}

pub fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether `text` is only lines of printable ASCII, as nearly all text is.
pub fn is_ordinary(text: &str) -> bool {
    // Without an early exit, this looks at many bytes at a time.
    text.bytes().fold(true, |so_far, byte| so_far & matches!(byte, b'\n' | b' '..=b'~'))
}

pub fn choose(text: &str) -> StringStyle {
    let is_unusual = !is_ordinary(text);
    let has = |pairs: &[&str]| is_unusual && pairs.iter().any(|pair| text.contains(pair));
    let is_multiline = text.contains('\n');
    // A space beside one of the three printable line breaks needs escapes.
    if (is_unusual && !text.chars().all(is_printable))
        || (is_multiline && text.contains(" \n"))
        || has(&[" \u{2028}", " \u{2029}"])
    {
        StringStyle::DoubleQuoted
    } else if is_multiline {
        if text.ends_with(' ') { StringStyle::DoubleQuoted } else { StringStyle::Literal }
    } else if reads_as_non_string(text) || has(&["\u{2028} ", "\u{2029} "]) {
        StringStyle::DoubleQuoted
    } else if reads_as_syntax(text) || (is_unusual && text.contains(is_break)) {
        StringStyle::SingleQuoted
    } else {
        StringStyle::Plain
    }
}

fn reads_as_syntax(text: &str) -> bool {
    text.bytes().next().is_some_and(|first| b" #,[]{}&*!|>'\"%@`".contains(&first))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || (text.contains(' ') && (text.contains(": ") || text.contains(" #")))
}
