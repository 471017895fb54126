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

pub fn choose(text: &str) -> StringStyle {
    let has = |pairs: &[&str]| pairs.iter().any(|pair| text.contains(pair));
    // A space beside one of the three printable line breaks needs escapes.
    if !text.chars().all(is_printable) || has(&[" \n", " \u{2028}", " \u{2029}"]) {
        StringStyle::DoubleQuoted
    } else if text.contains('\n') {
        if text.ends_with(' ') { StringStyle::DoubleQuoted } else { StringStyle::Literal }
    } else if reads_as_non_string(text) || has(&["\u{2028} ", "\u{2029} "]) {
        StringStyle::DoubleQuoted
    } else if reads_as_syntax(text) {
        StringStyle::SingleQuoted
    } else {
        StringStyle::Plain
    }
}

fn reads_as_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || text.contains(is_break)
}
