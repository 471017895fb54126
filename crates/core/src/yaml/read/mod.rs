//! Text to values, as kubectl reads them, with the layout of each.

mod aliasing;
mod mask;
mod reader;
mod scalars;
mod spans;
mod unfold;

use serde::de::IgnoredAny;
use serde_json::Value;

use self::mask::Masked;
use self::reader::Reader;
use super::string_style::is_break;
use super::{Node, NodeKind, ScalarStyle, SyntaxError};

/// One document of a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub value: Value,
    pub layout: Node,
    /// Keys that a mapping gives twice, with the line of the later one, which wins.
    pub repeated_keys: Vec<(String, usize)>,
}

/// Reads every document of YAML or JSON text. Empty documents are left out.
pub fn read(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let documents = read_any_stream(text, Keep::All)?;
    // kubectl gives the last line its line feed, which only a block scalar can tell.
    if !text.ends_with(is_break) && documents.last().is_some_and(|last| ends_in_block(&last.layout))
    {
        drop(documents);
        return read_any_stream(&format!("{text}\n"), Keep::All);
    }
    Ok(documents)
}

/// The error that `read` would give, with no more than one item of a list in memory.
pub fn check(text: &str) -> Result<(), SyntaxError> {
    read_any_stream(text, Keep::Nothing).map(drop)
}

/// What a reader keeps of the documents and their outermost lists.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    All,
    Nothing,
}

fn ends_in_block(node: &Node) -> bool {
    match &node.kind {
        NodeKind::Sequence { items, .. } => items.last().is_some_and(ends_in_block),
        NodeKind::Mapping { entries, .. } => {
            entries.last().is_some_and(|last| ends_in_block(&last.value))
        }
        kind => *kind == NodeKind::Scalar(ScalarStyle::Block),
    }
}

fn read_any_stream(text: &str, keep: Keep) -> Result<Vec<Document>, SyntaxError> {
    let masked = Masked::breaks(text);
    // In JSON, Unicode's line breaks are text.
    if masked.differs()
        && let Some(ends) = json_ends(text)
    {
        return read_json_stream(text, ends, keep);
    }
    read_yaml_stream(&masked, keep).or_else(|error| match json_ends(text) {
        Some(ends) => read_json_stream(text, ends, keep),
        None => read_yaml_stream(&masked.and_escaped_apostrophes().ok_or(error)?, keep),
    })
}

/// kubectl splits at `---` before it parses, so files that were joined may each keep their BOM.
fn read_yaml_stream(source: &Masked<'_>, keep: Keep) -> Result<Vec<Document>, SyntaxError> {
    let (mut documents, mut start, mut lines_before) = (Vec::new(), 0, 0);
    for (end, bom) in source.text.match_indices('\u{FEFF}') {
        let part = &source.text[start..end];
        if part.ends_with('\n') && part.lines().next_back().map(str::trim_end) == Some("---") {
            Reader::new(source, start..end, lines_before, keep).read_into(&mut documents)?;
            lines_before += part.matches('\n').count();
            start = end + bom.len();
        }
    }
    Reader::new(source, start..source.text.len(), lines_before, keep).read_into(&mut documents)?;
    Ok(documents)
}

/// Where each object ends, if the text is JSON objects and nothing else.
pub(super) fn json_ends(text: &str) -> Option<Vec<usize>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut objects = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    std::iter::from_fn(|| Some(objects.next()?.ok().map(|_| objects.byte_offset()))).collect()
}

/// kubectl also takes JSON objects that simply follow one another, which is not YAML.
fn read_json_stream(
    text: &str,
    ends: Vec<usize>,
    keep: Keep,
) -> Result<Vec<Document>, SyntaxError> {
    let source = Masked::nothing(text);
    let (mut documents, mut start, mut lines_before) = (Vec::new(), 0, 0);
    for end in ends {
        Reader::new(&source, start..end, lines_before, keep).read_into(&mut documents)?;
        lines_before += text[start..end].matches('\n').count();
        start = end;
    }
    Ok(documents)
}
