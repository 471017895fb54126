//! A scalar's text from its spelling, with go-yaml's line breaks: U+0085 is a line feed, and
//! U+2028 and U+2029 end a line but are never folded away.

use std::sync::LazyLock;

use granit_parser::{BlockScalarSyntax, Chomping, Event, Parser};
use regex::{Captures, Regex};

use crate::yaml::string_style::is_break;
use crate::yaml::{ScalarStyle, pattern};

/// A plain or quoted scalar.
pub fn flowing(spelling: &str, style: ScalarStyle) -> Option<String> {
    match style {
        ScalarStyle::DoubleQuoted => double_quoted(spelling),
        ScalarStyle::SingleQuoted => {
            Some(fold_lines(spelling.strip_prefix('\'')?.strip_suffix('\'')?).replace("''", "'"))
        }
        _ => Some(fold_lines(spelling)),
    }
}

/// A `|` or `>` scalar, from the text that follows its header.
pub fn block(after_header: &str, syntax: &BlockScalarSyntax, is_folded: bool) -> String {
    let indent = syntax.content_indent as usize;
    let (mut text, mut blank_lines) = (String::new(), String::new());
    let (mut last_break, mut last_folds) = ("", false);
    for (line, line_break) in lines(after_header).skip(1) {
        let spaces = line.bytes().take(indent).take_while(|byte| *byte == b' ').count();
        let content = &line[spaces..];
        if content.is_empty() {
            blank_lines.push_str(line_break);
            continue;
        }
        if spaces < indent {
            break;
        }
        let folds = is_folded && !content.starts_with([' ', '\t']);
        let between = if folds && last_folds { fold(last_break, &blank_lines) } else { last_break };
        text.extend([between, &blank_lines, content]);
        blank_lines.clear();
        (last_break, last_folds) = (line_break, folds);
    }
    match syntax.chomping {
        Chomping::Strip => text,
        Chomping::Keep => text + last_break + &blank_lines,
        _ => text + last_break,
    }
}

/// Each line, and the break that ends it as a value holds it.
fn lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some((at, found)) = text.match_indices(is_break).next() else {
            return Some((text, ""));
        };
        let length = if text[at..].starts_with("\r\n") { 2 } else { found.len() };
        rest = Some(&text[at + length..]);
        Some((&text[..at], if matches!(found, "\r" | "\u{85}") { "\n" } else { found }))
    })
}

/// What the first break of a gap becomes, given the breaks that follow it.
fn fold<'a>(first: &'a str, others: &str) -> &'a str {
    match first {
        "\n" if others.is_empty() => " ",
        "\n" => "",
        kept => kept,
    }
}

/// The meaning of white space that holds at least one break.
fn fold_gap(gap: &str, is_escaped: bool) -> String {
    let mut breaks = lines(gap).map(|(_, line_break)| line_break);
    let first = breaks.next().unwrap_or_default();
    let others: String = breaks.collect();
    [if is_escaped { "" } else { fold(first, &others) }, &others].concat()
}

const BREAK_ONWARD: &str = r"[\r\n\x{85}\x{2028}\x{2029}][ \t\r\n\x{85}\x{2028}\x{2029}]*";

fn fold_lines(text: &str) -> String {
    static GAP: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"[ \t]*{BREAK_ONWARD}")));
    GAP.replace_all(text, |gap: &Captures<'_>| fold_gap(&gap[0], false)).into_owned()
}

/// Puts the scalar on one line, and leaves its escapes to the parser.
fn double_quoted(spelling: &str) -> Option<String> {
    static GAP_OR_ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(?<gap>(?:\\|[ \t]*){BREAK_ONWARD})|\\.")));
    let one_line = GAP_OR_ESCAPE.replace_all(spelling, |found: &Captures<'_>| match &found[0] {
        "\\'" => "'".to_owned(),
        escape if found.name("gap").is_none() => escape.to_owned(),
        gap => fold_gap(gap, gap.starts_with('\\')).replace('\n', "\\n"),
    });
    Parser::new_from_str(&one_line).map_while(Result::ok).find_map(|(event, _)| match event {
        Event::Scalar { value, .. } => Some(value.into_owned()),
        _ => None,
    })
}
