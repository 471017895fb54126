//! A look at the tokens before parsing, for what the `cel` crate's parser lets through.
//!
//! It takes a few forms that the server refuses, and recurses without limit on long chains.

use cel::parser::pratt_parser::{Lexer, TokenKind};

use super::Problem;
use crate::apiserver::cel::rules;

const MAX_CHARACTERS: usize = 100_000;

/// Four times what the server allows, since the count here is only an upper bound.
const MAX_DEPTH: usize = 1000;

/// What stands between one pair of brackets.
#[derive(Default)]
struct Level {
    conditionals: usize,
    chain: usize,
    longest_chain: usize,
    deepest_inner: usize,
    commas: usize,
    /// Whether these are the arguments of `existsOne`.
    of_exists_one: bool,
}

impl Level {
    fn depth(&self) -> usize {
        self.conditionals + self.longest_chain + self.deepest_inner + 1
    }

    fn note(&mut self, token: TokenKind) {
        use TokenKind::*;
        self.commas += usize::from(token == TokComma);
        match token {
            TokQuestion => self.conditionals += 1,
            TokComma | TokLogicalAnd | TokLogicalOr | TokColon => self.chain = 0,
            TokDot | TokLeftBracket | TokMinus | TokPlus | TokAsterisk | TokSlash | TokPercent
            | TokEqualEqual | TokExclamationEqual | TokLess | TokLessEqual | TokGreater
            | TokGreaterEqual | TokIn => self.chain += 1,
            _ => {}
        }
        self.longest_chain = self.longest_chain.max(self.chain);
    }
}

pub fn screen(source: &str) -> Result<(), Problem> {
    use TokenKind::*;
    if source.chars().count() > MAX_CHARACTERS {
        let message = format!("it is longer than {MAX_CHARACTERS} characters");
        return Err(Problem::new(&rules::SYNTAX_INVALID, message));
    }
    let mut lexer = Lexer::new(source);
    let (mut outer, mut level) = (Vec::new(), Level::default());
    let (mut previous, mut previous_text) = (TokEnd, "");
    loop {
        let token = lexer.lex();
        let text = source.get(token.start..token.end).unwrap_or_default();
        let rest = source.get(token.end..).unwrap_or_default();
        if is_beyond_the_parser(previous, token.kind, text, rest) {
            let message =
                format!("`{text}` is written in a way that crdsmith's parser cannot read");
            return Err(Problem::new(&rules::NOT_CHECKED, message));
        }
        let fault = match token.kind {
            TokEnd => break,
            // The parser must not see these: it slices the text inside a character.
            TokError => lexer.get_error().map(|error| error.message.as_str()),
            TokWhitespace if text.contains('\x0B') => Some("unexpected character"),
            TokWhitespace | TokComment => continue,
            TokRightParen if level.of_exists_one && level.commas == 1 => {
                Some("with one variable, `existsOne` is spelled `exists_one`")
            }
            TokEqual => Some("unexpected `=`; compare with `==`"),
            TokMinus if previous == TokExclamation => Some("`-` after `!` needs parentheses"),
            TokExclamation if previous == TokMinus => Some("`!` after `-` needs parentheses"),
            TokInt | TokUint if text.starts_with("0X") => Some("hexadecimal starts with `0x`"),
            TokBytes if text.starts_with(['r', 'R']) => Some("raw bytes start with `br`"),
            TokString | TokBytes if text.contains(['\n', '\r']) && !is_triple_quoted(text) => {
                Some("only a triple-quoted string can hold a line break")
            }
            _ => None,
        };
        if let Some(message) = fault {
            let position = Some(position(source, token.start));
            return Err(Problem { position, ..Problem::new(&rules::SYNTAX_INVALID, message) });
        }
        level.note(token.kind);
        if matches!(token.kind, TokLeftParen | TokLeftBracket | TokLeftBrace) {
            outer.push(std::mem::take(&mut level));
            level.of_exists_one = previous_text == "existsOne";
        } else if matches!(token.kind, TokRightParen | TokRightBracket | TokRightBrace)
            && let Some(parent) = outer.pop()
        {
            level = Level { deepest_inner: parent.deepest_inner.max(level.depth()), ..parent };
        }
        (previous, previous_text) = (token.kind, text);
    }
    let depth = level.depth() + outer.iter().map(Level::depth).sum::<usize>();
    if depth > MAX_DEPTH { Err(Problem::too_complex()) } else { Ok(()) }
}

/// Oddities that the server takes and the parser does not: `1in x`, `[,]`, the least int in hex.
fn is_beyond_the_parser(previous: TokenKind, token: TokenKind, text: &str, rest: &str) -> bool {
    use TokenKind::*;
    match (previous, token) {
        (_, TokError) => {
            text.starts_with(|c: char| c.is_ascii_digit())
                && text.ends_with('i')
                && rest.starts_with('n')
        }
        (TokLeftBracket | TokLeftBrace, TokComma) => rest.trim_start().starts_with([']', '}']),
        (TokMinus, TokInt) => text == "0x8000000000000000",
        _ => false,
    }
}

fn is_triple_quoted(literal: &str) -> bool {
    let quoted = literal.trim_start_matches(char::is_alphabetic);
    quoted.starts_with("'''") || quoted.starts_with("\"\"\"")
}

fn position(source: &str, offset: usize) -> (usize, usize) {
    let before = &source[..source.floor_char_boundary(offset)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    (before.matches('\n').count() + 1, line.chars().count() + 1)
}
