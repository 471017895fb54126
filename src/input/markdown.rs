//! The fenced YAML blocks of a Markdown file.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use crdsmith_core::document::Text;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::MARKDOWN_PASSED_OVER;

pub const MARK_HELP: &str = "write `yaml fragment` on the fence of a block that is no whole \
                             object, or `yaml skip` to have it left alone";

/// What a line of dots, which stands for more of the same, is read as.
const ELLIPSIS: &str = "#(crdsmith)...";

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|found| {
        ["md", "markdown", "mdx"].iter().any(|known| found.eq_ignore_ascii_case(known))
    })
}

/// Says that a directory's Markdown file has something that `--markdown` would take.
pub fn passed_over(file: &Path, line: usize, what: &str) -> Finding {
    let message = format!("this Markdown file was passed over, though it has {what}");
    let help = "pass --markdown to take its YAML blocks, or --exclude to leave it out";
    Finding::new(&MARKDOWN_PASSED_OVER, message).file(file).line(line).help(help)
}

pub struct Block<'a> {
    /// Its lines, without the margin of the list or quote that it stands in.
    pub yaml: Text,
    pub is_fragment: bool,
    pub lines_before: usize,
    /// Where the lines between the fences stand in the file.
    pub span: Range<usize>,
    margin: String,
    written: &'a str,
}

impl Block<'_> {
    /// Gives a finding about the block the line that it has in the file.
    pub fn locate(&self, finding: Finding) -> Finding {
        let line = finding.line.unwrap_or(1) + self.lines_before;
        finding.file(&self.yaml.path).line(line)
    }

    /// The words after a top-level key such as `kind:`, whether or not it is YAML.
    pub fn values(&self, key: &'static str) -> impl Iterator<Item = &str> {
        let values = self.yaml.text.lines().filter_map(move |line| line.strip_prefix(key));
        values.filter_map(|rest| Some(rest.split_whitespace().next()?.trim_matches(['"', '\''])))
    }

    /// `yaml` as it would stand between the fences. Lines that the block had keep their bytes.
    pub fn with_margin(&self, yaml: &str) -> String {
        let known: HashMap<_, _> =
            self.yaml.text.split_inclusive('\n').zip(self.written.split_inclusive('\n')).collect();
        let line = |line: &str| match known.get(line) {
            Some(written) => (*written).to_owned(),
            None if line.trim().is_empty() => [self.margin.trim_end(), line].concat(),
            None => [self.margin.as_str(), &line.replace(ELLIPSIS, "...")].concat(),
        };
        yaml.split_inclusive('\n').map(line).collect()
    }
}

/// The blocks that are marked `yaml` or `yml`, but not `skip`. The marks stand on the fence, or in
/// a comment such as `<!-- crdsmith: skip -->` above it.
pub fn blocks(file: &Text) -> Vec<Block<'_>> {
    let mut offset = 0;
    let mut lines = file.text.split_inclusive('\n').enumerate().map(|(index, line)| {
        offset += line.len();
        (index + 1, offset, line)
    });
    let (mut blocks, mut comment) = (Vec::new(), "");
    while let Some((lines_before, start, line)) = lines.next() {
        let Some((margin, fence, info)) = opening(line) else {
            let text = line.trim_start_matches([' ', '\t', '>']).trim_end();
            if !text.is_empty() {
                let inside = text.strip_prefix("<!--").map(str::trim_start);
                comment =
                    inside.and_then(|text| text.strip_prefix("crdsmith:")).unwrap_or_default();
            }
            continue;
        };
        let is_closing = |line: &str| {
            opening(line).is_some_and(|(own, other, info)| {
                line.starts_with(&own)
                    && other.starts_with(fence)
                    && info.is_empty()
                    && own.len() < margin.len() + 4
            })
        };
        let inside = lines.by_ref().take_while(|(_, _, line)| !is_closing(line));
        let span = start..inside.last().map_or(start, |(_, end, _)| end);
        let words = info
            .split([' ', '\t', ',', '{', '}'])
            .chain(std::mem::take(&mut comment).split([' ', '-']));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let language = words.first().map(|word| word.trim_start_matches('.').to_ascii_lowercase());
        if matches!(language.as_deref(), Some("yaml" | "yml")) && !words.contains(&"skip") {
            let written = &file.text[span.clone()];
            let masked = |line: &str| {
                if is_ellipsis(line.trim()) {
                    line.replacen("...", ELLIPSIS, 1)
                } else {
                    line.into()
                }
            };
            let text: String =
                written.split_inclusive('\n').map(|line| masked(without(&margin, line))).collect();
            let is_fragment = words.contains(&"fragment") || text.contains(ELLIPSIS);
            let yaml = Text { path: file.path.clone(), text, encoding: file.encoding };
            blocks.push(Block { yaml, is_fragment, lines_before, span, margin, written });
        }
    }
    blocks
}

fn is_ellipsis(line: &str) -> bool {
    line.len() >= 3 && line.bytes().all(|byte| byte == b'.')
}

/// A fence's margin, its backticks or tildes, and the words after them. The markers of list items
/// count as spaces.
fn opening(line: &str) -> Option<(String, &str, &str)> {
    let rest = without_markers(line);
    let mark = rest.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
    let (fence, info) = rest.split_at(rest.len() - rest.trim_start_matches(mark).len());
    let margin = line[..line.len() - rest.len()].replace(|c| !['\t', '>'].contains(&c), " ");
    (fence.len() >= 3 && !info.contains('`')).then(|| (margin, fence, info.trim()))
}

/// The line without its indentation, and the marks of the quotes and list items that start on it.
fn without_markers(mut line: &str) -> &str {
    loop {
        line = line.trim_start_matches([' ', '\t', '>']);
        let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let marks: &[char] = if after_number == line { &['-', '*', '+'] } else { &['.', ')'] };
        match after_number.strip_prefix(marks).filter(|rest| rest.starts_with([' ', '\t'])) {
            Some(rest) => line = rest,
            None => return line,
        }
    }
}

/// The line without as much of the margin as it has.
fn without<'a>(margin: &str, line: &'a str) -> &'a str {
    &line[margin.bytes().zip(line.bytes()).take_while(|(a, b)| a == b).count()..]
}
