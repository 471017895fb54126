//! The fewest lines to replace so that a value in a file becomes another.

use std::ops::Range;

use crdsmith_core::finding::Finding;
use crdsmith_core::yaml::{Entry, Node, NodeKind};
use serde_json::{Map, Value, json};

use super::lines::{Action, Line};
use super::refusal;
use crate::generate::template;

/// Lines, counted from 0, and the text that takes their place.
pub struct Edit(Range<usize>, String);

type Edited = Result<(), Box<Finding>>;

pub struct Editor<'a> {
    lines: &'a [Line<'a>],
    is_template: bool,
    /// The text that the nodes were read from, and where its lines end.
    plain: &'a str,
    line_ends: Vec<usize>,
    pub edits: Vec<Edit>,
}

/// Equal, with `0` and `0.0` as one number.
pub fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        // Two integers are compared exactly, as a float cannot tell large ones apart.
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, one)| other.get(key).is_some_and(|other| same(one, other)))
        }
        _ => one == other,
    }
}

/// The file's text after `edits`. New lines end as its first does.
pub fn apply(lines: &[Line], mut edits: Vec<Edit>) -> String {
    let is_crlf = lines.first().is_some_and(|it| it.written.ends_with("\r\n"));
    let line_end = if is_crlf { "\r\n" } else { "\n" };
    edits.sort_by_key(|Edit(lines, _)| (lines.start, lines.end));
    let (mut text, mut copied) = (String::new(), 0);
    for Edit(replaced, new) in edits {
        text.extend(lines[copied..replaced.start.max(copied)].iter().map(|it| it.written));
        if !text.is_empty() && !text.ends_with('\n') {
            text += line_end;
        }
        text += &new.replace('\n', line_end);
        copied = copied.max(replaced.end);
    }
    text.extend(lines[copied..].iter().map(|it| it.written));
    text
}

impl<'a> Editor<'a> {
    pub fn new(lines: &'a [Line<'a>], is_template: bool, plain: &'a str) -> Self {
        let line_ends = plain.match_indices('\n').map(|(at, _)| at).collect();
        Self { lines, is_template, plain, line_ends, edits: Vec::new() }
    }

    pub fn object(&mut self, node: &Node, own: &Value, wanted: &Value) -> Edited {
        match block_entries(node).zip(wanted.as_object()) {
            Some((entries, wanted)) => {
                self.mapping(self.line_at(node.span.start), entries, own, wanted)
            }
            None => Ok(()),
        }
    }

    /// `head` is the line of the mapping's key, or else its own first line. A written key that
    /// `own` lacks only spells out a zero value, and stays.
    fn mapping(
        &mut self,
        head: usize,
        entries: &[Entry],
        own: &Value,
        wanted: &Map<String, Value>,
    ) -> Edited {
        for entry in entries.iter().filter(|it| !it.is_merge) {
            match (own.get(&entry.name), wanted.get(&entry.name)) {
                (Some(own), Some(wanted)) if same(own, wanted) => {}
                (own, Some(wanted)) => self.entry(entry, own.unwrap_or(&Value::Null), wanted)?,
                (Some(_), None) => self.replace(self.lines_of(entry), String::new())?,
                (None, None) => {}
            }
        }
        let first = &entries[0];
        for (key, value) in wanted {
            let is_there = own.get(key).is_some_and(|own| same(own, value))
                || entries.iter().any(|it| it.name == *key);
            if !is_there {
                let column = self.column_at(first.key.span.start);
                let before = entries.iter().rfind(|it| it.name < *key);
                let before = match self.lines_of(first).start == head {
                    true => before.or(Some(first)),
                    false => before.filter(|it| !self.may_go_on(it, column)),
                };
                let at = before.map_or(head + 1, |it| self.lines_of(it).end);
                self.insert(head, at, &json!({key: value}), column)?;
            }
        }
        Ok(())
    }

    /// Whether the template may add to the entry's value, after the lines that were read.
    fn may_go_on(&self, entry: &Entry, column: usize) -> bool {
        let mut rest = self.lines[self.lines_of(entry).end..].iter();
        let next = rest.find(|it| it.has_content() || it.is_output());
        next.is_some_and(|it| it.is_output() || it.column > column)
    }

    fn entry(&mut self, entry: &Entry, own: &Value, wanted: &Value) -> Edited {
        let lines = self.lines_of(entry);
        match (block_entries(&entry.value), &entry.value.kind, wanted) {
            (Some(entries), _, Value::Object(map)) if !map.is_empty() => {
                return self.mapping(lines.start, entries, own, map);
            }
            (Some(entries), _, Value::Null) => {
                return self.mapping(lines.start, entries, own, &Map::new());
            }
            (_, NodeKind::Sequence { flow: false, items }, Value::Array(wanted)) => {
                if let Some(places) =
                    places_by_name(own, wanted).filter(|it| it.len() == items.len())
                {
                    return self.named_items(lines.start, items, own, wanted, &places);
                }
            }
            _ => {}
        }
        let column = self.column_at(entry.key.span.start);
        let mut text = self.written(&json!({&entry.name: wanted}), column)?;
        // The line may start with an item's dash.
        text.replace_range(
            ..column,
            self.lines[lines.start].written.get(..column).unwrap_or_default(),
        );
        self.replace(lines, text)
    }

    /// Versions and printer columns. `places` has each item's position in `wanted`.
    fn named_items(
        &mut self,
        head: usize,
        items: &[Node],
        own: &Value,
        wanted: &[Value],
        places: &[Option<usize>],
    ) -> Edited {
        let column = self.lines[self.lines_of_item(&items[0]).start].column;
        let (mut at, mut next) = (head + 1, 0);
        for (index, (item, place)) in items.iter().zip(places).enumerate() {
            let (lines, own) = (self.lines_of_item(item), &own[index]);
            let Some(place) = *place else {
                self.replace(lines, String::new())?;
                continue;
            };
            if next < place {
                self.insert(head, at, &json!(wanted[next..place]), column)?;
            }
            (at, next) = (lines.end, place + 1);
            // The key that follows the dash cannot go without it.
            let keeps_dash = |(entries, wanted): &(&[Entry], &Map<_, _>)| {
                own.get(&entries[0].name).is_none() || wanted.contains_key(&entries[0].name)
            };
            match block_entries(item).zip(wanted[place].as_object()).filter(keeps_dash) {
                _ if same(own, &wanted[place]) => {}
                Some((entries, wanted)) => self.mapping(lines.start, entries, own, wanted)?,
                None => {
                    let text = self.written(&json!([wanted[place]]), column)?;
                    self.replace(lines, text)?;
                }
            }
        }
        if next < wanted.len() {
            self.insert(head, at, &json!(wanted[next..]), column)?;
        }
        Ok(())
    }

    fn replace(&mut self, lines: Range<usize>, text: String) -> Edited {
        // After `-}}`, the line that moves up would take the indentation of the one that goes.
        let before = self.lines[..lines.start].iter().rposition(|it| !it.written.trim().is_empty());
        let trimming = before.filter(|at| {
            let Line { action, written, .. } = &self.lines[*at];
            text.is_empty() && *action != Action::None && written.trim_end().ends_with("-}}")
        });
        let inside = lines.clone().find(|at| self.lines[*at].action != Action::None);
        if let Some(at) = inside.or(trimming) {
            let message = "the sources change what is around this template action";
            return Err(refusal(at, message, "make that change by hand, or remove the action"));
        }
        self.edits.push(Edit(lines, text));
        Ok(())
    }

    /// Before line `at`, or after the `end`s that follow, so that it renders whenever `head` does.
    fn insert(&mut self, head: usize, at: usize, value: &Value, column: usize) -> Edited {
        let (lines, mut free) = (self.lines, at);
        let is_inside = |line: &Line| line.branch != lines[head].branch;
        while lines.get(free).is_some_and(|it| is_inside(it) && !it.has_content()) {
            free += 1;
        }
        // `-}}` would take the new line's indentation, and an `end` may follow the last key.
        let before = &lines[free - 1];
        if lines.get(free).is_some_and(is_inside)
            || (before.action == Action::Control
                && (before.has_content() || before.written.trim_end().ends_with("-}}")))
        {
            let message = "the sources add something here, which this condition would cover too";
            return Err(refusal(
                at - 1,
                message,
                "add it by hand, inside the condition or outside",
            ));
        }
        let text = self.written(value, column)?;
        self.edits.push(Edit(free..free, text));
        Ok(())
    }

    /// It is written at its real depth, so that its lines fold as in a whole file.
    fn written(&self, value: &Value, column: usize) -> Result<String, Box<Finding>> {
        // A list's dashes stand in the column of its key.
        let depth = column / 2 + usize::from(value.is_array());
        let nested = (0..depth).fold(value.clone(), |inner, _| json!({"a": inner}));
        let document = template::plain_document(&nested)?;
        let odd = |line: &str| if column % 2 == 1 && line != "\n" { " " } else { "" };
        let lines = document.split_inclusive('\n').skip(1 + depth);
        let text: String = lines.flat_map(|line| [odd(line), line]).collect();
        if self.is_template { template::escaped(&text) } else { Ok(text) }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset)
    }

    fn column_at(&self, offset: usize) -> usize {
        offset - self.plain[..offset].rfind('\n').map_or(0, |end| end + 1)
    }

    fn lines_of(&self, entry: &Entry) -> Range<usize> {
        let end =
            if entry.value.span.is_empty() { entry.key.span.end } else { entry.value.span.end };
        self.line_at(entry.key.span.start)..self.line_at(end) + 1
    }

    /// From its dash, which may have a line of its own.
    fn lines_of_item(&self, item: &Node) -> Range<usize> {
        let first = self.line_at(item.span.start);
        let dash = (0..=first).rfind(|at| self.lines[*at].plain.trim_start().starts_with('-'));
        dash.unwrap_or(first)..self.line_at(item.span.end) + 1
    }
}

fn block_entries(node: &Node) -> Option<&[Entry]> {
    match &node.kind {
        NodeKind::Mapping { flow: false, entries } => Some(entries),
        _ => None,
    }
}

/// Where each of `own` is in `wanted`, if all have names and those that stay keep their order.
fn places_by_name(own: &Value, wanted: &[Value]) -> Option<Vec<Option<usize>>> {
    fn names(items: &[Value]) -> Option<Vec<&str>> {
        items.iter().map(|it| it["name"].as_str()).collect()
    }
    let wanted = names(wanted).filter(|it| !it.is_empty())?;
    let place = |name| wanted.iter().position(|it| *it == name);
    let places: Vec<_> = names(own.as_array()?)?.into_iter().map(place).collect();
    places.iter().flatten().is_sorted_by(|one, next| one < next).then_some(places)
}
