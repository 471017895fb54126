//! A field's description. Its code spans and links are kept, and all else in it stays text.

use std::ops::Range;

use pulldown_cmark::{BrokenLink, Event, Options, Parser, Tag, TagEnd};

use super::markdown::{code, escape};

pub enum Piece {
    Text(String),
    Code(String),
    /// What follows, up to `LinkEnd`, leads to this URL.
    Link(String),
    LinkEnd,
}

/// Where a link lies, its URL if it is kept, and where its label lies.
type OpenLink = (Range<usize>, Option<String>, Option<Range<usize>>);

/// The pieces of a description, in which a blank line still ends a paragraph.
pub fn pieces(text: &str) -> Vec<Piece> {
    // rustdoc resolves [`Item`] by itself. Without it, only the name is left.
    let item_link =
        |link: BrokenLink<'_>| link.reference.starts_with('`').then(|| ("".into(), "".into()));
    let events = Parser::new_with_broken_link_callback(text, Options::empty(), Some(item_link))
        .into_offset_iter();
    let mut edits: Vec<(Range<usize>, Option<Piece>)> =
        events.reference_definitions().iter().map(|(_, it)| (it.span.clone(), None)).collect();
    let mut link: Option<OpenLink> = None;
    for (event, range) in events {
        match event {
            Event::Start(Tag::Link { dest_url, .. }) => {
                link = Some((range, Some(dest_url.into_string()).filter(|url| is_web(url)), None));
                continue;
            }
            Event::End(TagEnd::Link) => {
                if let Some((whole, url, Some(label))) = link.take() {
                    let is_item = text[label.clone()].starts_with('`');
                    if url.is_some() || is_item {
                        edits.push((label.end..whole.end, url.is_some().then_some(Piece::LinkEnd)));
                        edits.push((whole.start..label.start, url.map(Piece::Link)));
                    }
                }
                continue;
            }
            Event::Code(code) => edits.push((range.clone(), Some(Piece::Code(code.into_string())))),
            _ => {}
        }
        if let Some((_, _, label)) = &mut link {
            let label = label.get_or_insert(range.clone());
            label.end = label.end.max(range.end);
        }
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (range, piece) in edits {
        pieces.extend(text.get(done..range.start).map(|text| Piece::Text(text.to_owned())));
        pieces.extend(piece);
        done = done.max(range.end);
    }
    pieces.push(Piece::Text(text[done..].to_owned()));
    pieces
}

/// Other targets are Rust paths, files that are not beside the page, or scripts.
fn is_web(url: &str) -> bool {
    ["https://", "http://", "mailto:"].iter().any(|scheme| url.starts_with(scheme))
}

/// Markdown with each paragraph on one line.
pub fn markdown(text: &str, separator: &str) -> String {
    let (mut out, mut target) = (String::new(), String::new());
    for piece in pieces(text) {
        match piece {
            Piece::Text(text) => {
                out += &text.split('\n').map(escape_line).collect::<Vec<_>>().join("\n")
            }
            Piece::Code(text) => out += &code(&text),
            Piece::Link(url) => {
                // After a `!`, the link would be an image, which loads by itself.
                if out.ends_with('!') {
                    out.insert(out.len() - 1, '\\');
                }
                out.push('[');
                target = url;
            }
            Piece::LinkEnd => out += &format!("]({})", percent_encoded(&target)),
        }
    }
    let paragraph = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    out.trim().split("\n\n").map(paragraph).collect::<Vec<_>>().join(separator)
}

fn escape_line(line: &str) -> String {
    escape(&line.replace(|c: char| c.is_whitespace(), " "))
}

/// A URL without the characters that would end it, its table cell or an attribute.
pub fn percent_encoded(url: &str) -> String {
    let byte = |byte: u8| match byte {
        b'!'..=b'~' if !b"()<>|\\`\"'[]".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    url.bytes().map(byte).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_links_are_kept_and_the_rest_stays_text() {
        for (text, expected) in [
            (
                "Set `a<b` as [the *guide*](https://e.com/a_(b)|c) says.",
                "Set `a<b` as [the \\*guide\\*](https://e.com/a_%28b%29%7Cc) says.",
            ),
            (
                "See [`Mode`], [`a`](crate::A) and [it].\n\n[it]: https://e.com",
                "See `Mode`, `a` and [it](https://e.com).",
            ),
            (
                "<https://e.com>\nand\n\n<b>x</b> a[0]",
                "[https://e.com](https://e.com) and|&lt;b&gt;x&lt;/b&gt; a\\[0\\]",
            ),
            (
                "[x](javascript:go) ![y](https://e.com/y.png)",
                "\\[x\\](javascript:go) !\\[y\\](https://e.com/y.png)",
            ),
            ("\\![y](https://e.com)", "\\\\\\![y](https://e.com)"),
        ] {
            assert_eq!(markdown(text, "|"), expected);
        }
    }
}
