//! Users' text as HTML in which it stays text.

use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::inert;
use similar::{ChangeTag, TextDiff};

use crate::report::description::{Piece, percent_encoded, pieces};

/// Between two paragraphs.
const BREAK: &str = "<span class=\"break\"> </span>";

/// For an element's content or a quoted attribute.
pub fn escape(text: &str) -> String {
    inert(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

pub fn code(text: &str) -> String {
    format!("<code>{}</code>", escape(text))
}

/// A path that may wrap after its dots.
pub fn path(text: &str) -> String {
    format!("<code>{}</code>", escape(text).replace('.', ".<wbr>"))
}

/// A message, with what it quotes in backticks as code.
pub fn prose(text: &str) -> String {
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return escape(text);
    }
    text.split('`')
        .enumerate()
        .map(|(at, part)| if at % 2 == 1 { code(part) } else { escape(part) })
        .collect()
}

/// The same, as a sentence.
pub fn sentence(text: &str) -> String {
    let mut chars = text.chars();
    let start = chars.next().into_iter().flat_map(char::to_uppercase);
    prose(&start.chain(chars).chain((!text.ends_with('.')).then_some('.')).collect::<String>())
}

pub fn description(text: &str) -> String {
    let piece = |piece| match piece {
        Piece::Text(text) => escape(&text).replace("\n\n", BREAK),
        Piece::Code(text) => code(&text),
        Piece::Link(url) => {
            format!("<a rel=\"noreferrer\" href=\"{}\">", escape(&percent_encoded(&url)))
        }
        Piece::LinkEnd => "</a>".into(),
    };
    pieces(text.trim()).into_iter().map(piece).collect()
}

/// Both texts in one, with at most `context` unchanged words around each difference.
pub fn word_diff(old: &str, new: &str, context: usize) -> String {
    let [old, new] = [old, new].map(words);
    let diff = TextDiff::from_slices(&old, &new);
    let words: Vec<_> = diff.iter_all_changes().map(|word| (word.tag(), word.value())).collect();
    let runs: Vec<_> = words.chunk_by(|a, b| a.0 == b.0).collect();
    let text = |run: &[(ChangeTag, &str)]| {
        escape(&run.iter().map(|word| word.1).collect::<Vec<_>>().join(" ")).replace("\n\n", BREAK)
    };
    let run = |(index, run): (usize, &&[(ChangeTag, &str)])| match run[0].0 {
        ChangeTag::Delete => format!("<del>{}</del>", text(run)),
        ChangeTag::Insert => format!("<ins>{}</ins>", text(run)),
        ChangeTag::Equal if run.len() / 2 > context => {
            let start = if index == 0 { 0 } else { context };
            let end = if index + 1 == runs.len() { 0 } else { context };
            format!("{} … {}", text(&run[..start]), text(&run[run.len() - end..]))
        }
        ChangeTag::Equal => text(run),
    };
    runs.iter().enumerate().map(run).collect::<Vec<_>>().join(" ")
}

/// The end of a paragraph counts as one.
fn words(text: &str) -> Vec<&str> {
    let paragraphs = text.split("\n\n").filter(|it| !it.trim().is_empty());
    paragraphs.flat_map(|it| ["\n\n"].into_iter().chain(it.split_whitespace())).skip(1).collect()
}

/// Whether a constraint gets a line of its own, as CEL rules do.
pub fn is_long(term: &str) -> bool {
    term.len() > 60 || term.contains("self")
}

/// A constraint, in an element named `tag`.
pub fn term(tag: &str, term: &str) -> String {
    let class = if is_long(term) { "term long" } else { "term" };
    format!(" <{tag} class=\"{class}\">{}</{tag}>", prose(term))
}

/// The id of a CRD, a version or a field, whose path is spelled as for `kubectl explain`.
pub fn id(crd: &str, version: Option<&str>, path: &FieldPath) -> String {
    let Some(version) = version else { return crd.to_owned() };
    let keys = path.segments().iter().filter_map(|step| step.as_key());
    keys.fold(format!("{crd}/{version}"), |id, key| id + &id_step(key))
}

/// `.key`, or `["a.b"]` for a key that needs quotes in a path.
pub fn id_step(key: &str) -> String {
    let step = FieldPath::root().key(key).to_string();
    if step.starts_with('[') { step } else { format!(".{step}") }
}

pub fn link(id: &str, attributes: &str, content: &str) -> String {
    let target = escape(&percent_encoded(&id.replace('%', "%25")));
    format!("<a {attributes} href=\"#{target}\">{content}</a>")
}
