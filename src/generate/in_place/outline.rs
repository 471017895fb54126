//! The objects of a file and their keys, by indentation alone. A wrapper need not be YAML.

use std::ops::Range;

use super::lines::Line;

/// A key, and the lines of its value.
#[derive(Clone)]
pub struct Block {
    pub key: String,
    /// What follows the key on its line, without quotes or a comment.
    pub scalar: String,
    pub lines: Range<usize>,
}

impl Block {
    pub fn body(&self) -> Range<usize> {
        self.lines.start + 1..self.lines.end
    }

    /// None for a value in flow style.
    pub fn children(&self, lines: &[Line]) -> Vec<Self> {
        if self.scalar.starts_with('{') { Vec::new() } else { blocks(lines, self.body()) }
    }

    pub fn has_output(&self, lines: &[Line]) -> bool {
        lines[self.lines.clone()].iter().any(Line::is_output)
    }

    /// The line of an output that may write keys beside the children, as an `include` does.
    pub fn hidden_keys(&self, lines: &[Line]) -> Option<usize> {
        let children = self.children(lines);
        let is_in_child = |at: &usize| children.iter().any(|it| it.lines.contains(at));
        self.lines.clone().find(|at| lines[*at].is_output() && !is_in_child(at))
    }
}

pub fn find<'a>(blocks: &'a [Block], key: &str) -> Option<&'a Block> {
    blocks.iter().find(|it| it.key == key)
}

/// The keys of each document, or in place of a `kind: List` those of each item. An item's dash
/// leaves its line's `plain`.
pub fn objects(lines: &mut [Line]) -> Vec<Vec<Block>> {
    let is_separator =
        |at: &usize| ["---", "..."].iter().any(|it| lines[*at].plain.starts_with(it));
    let separators: Vec<_> = (0..lines.len()).filter(is_separator).chain([lines.len()]).collect();
    let (mut objects, mut start) = (Vec::new(), 0);
    for end in separators {
        let keys = blocks(lines, start..end);
        let is_list = find(&keys, "kind").is_some_and(|it| it.scalar == "List");
        match find(&keys, "items").filter(|_| is_list) {
            Some(list) => objects.extend(items(lines, list.body())),
            None => objects.push(keys),
        }
        start = end + 1;
    }
    objects
}

fn items(lines: &mut [Line], within: Range<usize>) -> Vec<Vec<Block>> {
    let starts = starts(lines, within.clone(), |text| text.starts_with('-'));
    for at in &starts {
        let line = &mut lines[*at];
        line.plain = line.plain.replacen('-', " ", 1);
        line.column = line.plain.len() - line.plain.trim_start().len();
    }
    let ends = starts.iter().skip(1).chain([&within.end]);
    starts.iter().zip(ends).map(|(start, end)| blocks(lines, *start..*end)).collect()
}

/// The outermost lines whose text `starts_one`.
fn starts(lines: &[Line], within: Range<usize>, starts_one: fn(&str) -> bool) -> Vec<usize> {
    let content = || within.clone().filter(|at| lines[*at].has_content());
    let column = content().next().map_or(0, |at| lines[at].column);
    let is_start = |line: &Line| line.column <= column && starts_one(line.plain.trim_start());
    content().filter(|at| is_start(&lines[*at])).collect()
}

fn blocks(lines: &[Line], within: Range<usize>) -> Vec<Block> {
    let starts = starts(lines, within.clone(), |text| !text.starts_with(['-', '}', ']']));
    let block = |(&start, &next): (&usize, &usize)| {
        let belongs = |line: &Line| {
            let is_deeper = line.column > lines[start].column;
            line.has_content() || (is_deeper && (line.is_output() || !line.plain.is_empty()))
        };
        let last = (start..next).rfind(|at| belongs(&lines[*at])).unwrap_or(start);
        let text = lines[start].plain.split(" #").next().unwrap_or_default();
        let (key, scalar) = text.split_once(':').unwrap_or((text, ""));
        let [key, scalar] = [key, scalar].map(|it| it.trim().trim_matches(['"', '\'']).to_owned());
        Block { key, scalar, lines: start..last + 1 }
    };
    starts.iter().zip(starts.iter().skip(1).chain([&within.end])).map(block).collect()
}
