//! The comments of a Rust file. Parsers drop most of them, and need a file that compiles.

/// Each line of each comment, without its delimiters, with its number.
pub fn lines(source: &str) -> Vec<(usize, &str)> {
    let (mut found, mut number) = (Vec::new(), 1);
    let mut rest = source;
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at(token_length(rest));
        if let Some(text) = token.strip_prefix("//") {
            found.push((number, text.strip_prefix(['/', '!']).unwrap_or(text).trim()));
        } else if let Some(body) = token.strip_prefix("/*") {
            let lines = body.strip_suffix("*/").unwrap_or(body).lines().map(str::trim);
            let lines = lines.map(|line| line.strip_prefix(['*', '!']).unwrap_or(line).trim());
            found.extend((number..).zip(lines));
        }
        number += token.matches('\n').count();
    }
    found
}

/// The length of the comment, literal, word or other character that `text` starts with.
fn token_length(text: &str) -> usize {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    match text.as_bytes() {
        [b'/', b'/', ..] => text.find('\n').unwrap_or(text.len()),
        [b'/', b'*', ..] => block_comment_length(text.as_bytes()),
        [b'"', ..] | [b'\'', b'\\', ..] => quoted_length(text.as_bytes()),
        // Any other apostrophe starts a lifetime, or a character that opens nothing.
        [b'\'', _, b'\'', ..] => 3,
        _ => match text.find(|c| !is_word(c)).unwrap_or(text.len()) {
            0 => text.ceil_char_boundary(1),
            word if matches!(&text[..word], "r" | "br" | "cr") => word + raw_length(&text[word..]),
            word => word,
        },
    }
}

fn block_comment_length(bytes: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < bytes.len() {
        (at, depth) = match &bytes[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}

fn quoted_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len().min(at + 1)
}

/// The length of `#"..."#` after an `r`, or 0 if no string follows.
fn raw_length(text: &str) -> usize {
    let hashes = &text[..text.len() - text.trim_start_matches('#').len()];
    let Some(body) = text[hashes.len()..].strip_prefix('"') else { return 0 };
    let end = body.split_once(&format!("\"{hashes}"));
    text.len() - end.map_or(0, |(_, after)| after.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_comments_of_every_kind_and_none_in_a_literal() {
        let source = r###"//! a
fn f<'x>(c: &'x str) -> char { // b
    let r#type = ("// no \" /* no", r#"" // no"#, br"\", b'"', '\'', 'é', '\\'); /// c
    let s = "
// no
"; /* d /* e */ */ /** f
    * g
    h */ '"' //// i
}"###;
        let expected = [
            (1, "a"),
            (2, "b"),
            (3, "c"),
            (6, "d /* e */"),
            (6, "f"),
            (7, "g"),
            (8, "h"),
            (8, "/ i"),
        ];
        assert_eq!(super::lines(source), expected);
    }

    #[test]
    fn unfinished_source_is_read_to_its_end() {
        let pieces = ["/", "*", "\"", "'", "\\", "r", "#", "é", "€", "\n"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let source: String = (0..9).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let last = source.matches('\n').count() + 1;
            assert!(super::lines(&source).iter().all(|(line, _)| *line <= last), "{source}");
        }
    }
}
