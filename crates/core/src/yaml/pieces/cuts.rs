//! Where documents and the items of a list seem to start, by the look of the text alone.

use std::ops::Range;

use crate::yaml::read::json_ends;

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// Ranges that cover the text. YAML lets `---` start a line only between documents.
pub fn documents(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut ends = json_ends(text).unwrap_or_else(|| {
        let dashes = text.match_indices("\n---").map(|(at, _)| at + 1);
        let ends = dashes.filter(|at| text[at + 3..].starts_with(SPACE)).chain([text.len()]);
        // Objects that simply follow one another would read as JSON, but only by themselves.
        let is_stream = |end: &usize| json_ends(&text[..*end]).is_some_and(|all| all.len() > 1);
        ends.skip_while(is_stream).collect()
    });
    ends.pop();
    ends.push(text.len());
    ends.into_iter().scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}

/// The text of each of the document's `items`, without the commas between them.
pub fn items(text: &str, document: Range<usize>) -> Option<Vec<Range<usize>>> {
    let (text, start) = (&text[..document.end], document.start);
    if !text[start..].contains("items") {
        return None;
    }
    let mut lines = text[start..].lines().map(|line| line.trim_start_matches("---").trim_start());
    match lines.find(|line| !is_blank(line))?.starts_with('{') {
        true => flow_items(text, start),
        false => block_items(text, start),
    }
}

/// Whether it has nothing but white space or a comment.
fn is_blank(line: &str) -> bool {
    line.trim_start_matches(SPACE).chars().next().is_none_or(|first| first == '#')
}

/// Each goes from the line of its dash to that of the next, or to the document's next key.
fn block_items(text: &str, start: usize) -> Option<Vec<Range<usize>>> {
    let mut lines = text[start..]
        .split_inclusive('\n')
        .scan(start, |offset, line| Some((std::mem::replace(offset, *offset + line.len()), line)));
    lines.find(|(_, line)| line.strip_prefix("items:").is_some_and(is_blank))?;
    let (mut start, first) = lines.find(|(_, line)| !is_blank(line))?;
    let margin = &first[..first.len() - first.trim_start_matches(' ').len()];
    let starts_item = |line: &str| {
        let after_dash = line.strip_prefix(margin).and_then(|line| line.strip_prefix('-'));
        after_dash.is_some_and(|rest| rest.starts_with(SPACE))
    };
    let mut items = starts_item(first).then(Vec::new)?;
    let mut end = text.len();
    for (offset, line) in lines {
        if starts_item(line) {
            items.push(std::mem::replace(&mut start, offset)..offset);
        } else if !line.starts_with(' ') && !is_blank(line) {
            end = offset;
            break;
        }
    }
    items.push(start..end);
    Some(items)
}

/// For JSON, and for the YAML of `kubectl get -o kyaml`, which quotes its strings as JSON does.
fn flow_items(text: &str, start: usize) -> Option<Vec<Range<usize>>> {
    let (mut items, mut item_start) = (Vec::new(), None);
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    for (at, byte) in (start..).zip(text[start..].bytes()) {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = is_quoted,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'{' | b'[' => {
                depth += 1;
                let key = || text[..at].trim_end_matches([' ', '\r', '\n', ':', '"']);
                if depth == 2 && byte == b'[' && key().ends_with("items") {
                    item_start = Some(at + 1);
                }
            }
            b'}' | b']' => {
                depth -= 1;
                if let Some(start) = item_start.filter(|_| depth == 1) {
                    items.push(start..at);
                    return Some(items);
                }
            }
            b',' if depth == 2
                && text[..at].ends_with('}')
                && text[at + 1..].trim_start_matches(SPACE).starts_with('{') =>
            {
                items.extend(item_start.as_mut().map(|start| std::mem::replace(start, at + 1)..at));
            }
            _ => {}
        }
    }
    None
}
