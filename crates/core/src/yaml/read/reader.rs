//! The parser's events to values and their layout.

use std::collections::HashSet;
use std::ops::Range;

use granit_parser::{ErrorKind, Event, Marker, Parser, Span, StrInput, StructureStyle};
use serde_json::{Map, Value};

use super::aliasing::{self, Anchors};
use super::mask::Masked;
use super::{Document, Keep, scalars, spans, unfold};
use crate::limits;
use crate::yaml::{Entry, Node, NodeKind, ScalarStyle, SyntaxError};

pub struct Reader<'a> {
    source: &'a Masked<'a>,
    parser: Parser<'a, StrInput<'a>>,
    bytes_before: usize,
    lines_before: usize,
    keep: Keep,
    anchors: Anchors,
    repeated_keys: Vec<(String, usize)>,
    /// The entries of the mappings that are open. Each takes its own off the end, in a list of
    /// just the right size: spare room would double the memory of a layout.
    entries: Vec<Entry>,
}

type Parsed<T> = Result<T, SyntaxError>;

impl<'a> Reader<'a> {
    pub(super) fn new(
        source: &'a Masked<'a>,
        part: Range<usize>,
        lines_before: usize,
        keep: Keep,
    ) -> Self {
        // Those for block scalars make the parser behave as libyaml, from which go-yaml descends.
        let options = granit_parser::options! {
            emit_anchor_events: true,
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
            flow_nesting_limit: limits::NESTING,
            block_nesting_limit: limits::NESTING,
        };
        Self {
            source,
            bytes_before: part.start,
            parser: Parser::new_from_str_with_options(&source.text[part], options),
            lines_before,
            keep,
            anchors: Anchors::default(),
            repeated_keys: Vec::new(),
            entries: Vec::new(),
        }
    }

    pub fn read_into(mut self, documents: &mut Vec<Document>) -> Parsed<()> {
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(()),
                (event, span) if event.is_node() => {
                    self.anchors.start_document();
                    let (value, layout) = self.node(event, span, 0)?;
                    let repeated_keys = std::mem::take(&mut self.repeated_keys);
                    if self.keep == Keep::All && !value.is_null() {
                        documents.push(Document { value, layout, repeated_keys });
                    }
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Parsed<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(Ok(event)) => Ok(event),
            Some(Err(error)) => {
                let message = match error.kind() {
                    ErrorKind::RecursionLimitExceeded => aliasing::too_deep(),
                    _ => error.info(),
                };
                Err(self.error(self.offset(error.marker()), message))
            }
            None => Err(self.error(self.source.text.len(), "the text ends too early")),
        }
    }

    fn error(&self, offset: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError::at(self.source.original, offset, message)
    }

    fn offset(&self, marker: &Marker) -> usize {
        self.bytes_before + marker.byte_offset().unwrap_or_default()
    }

    fn range(&self, span: &Span) -> Range<usize> {
        self.offset(&span.start)..self.offset(&span.end)
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Parsed<(Value, Node)> {
        let Range { start, end } = self.range(&span);
        let line = (self.lines_before + span.start.line())
            .saturating_sub(self.source.lines_added_before(start));
        let mut node = Node { span: start..end, line, anchor: None, kind: NodeKind::Alias };
        let mark = (aliasing::check_depth(depth).and_then(|()| self.anchors.start_node()))
            .map_err(|message| self.error(start, message))?;
        let anchor_id = event.anchor_id();
        let mut properties = span.tag_span().map(|tag| self.range(&tag));
        if anchor_id.is_some()
            && let (Event::Anchor { name, .. }, anchor) = self.next()?
        {
            let anchor = self.range(&anchor);
            let tag = properties.unwrap_or(anchor.clone());
            properties = Some(tag.start.min(anchor.start)..tag.end.max(anchor.end));
            node.anchor = Some(name.into());
        }
        let value = match event {
            // The parser passes over such a comment and goes on with the value. go-yaml stops.
            Event::Scalar { style: granit_parser::ScalarStyle::Plain { .. }, .. }
                if span.end.line() > span.start.line()
                    && self.source.text.get(start..end).is_some_and(has_comment) =>
            {
                Err("a comment stands inside this unquoted value; move it above".into())
            }
            Event::Scalar { value, style: written, tag, .. } => {
                let (style, text) = self.scalar(&mut node, &written, &span);
                scalars::value(text.unwrap_or_else(|| value.into_owned()), style, tag.as_deref())
            }
            Event::SequenceStart { style, .. } => Ok(self.sequence(&mut node, style, depth)?),
            Event::MappingStart { style, .. } => Ok(self.mapping(&mut node, style, depth)?),
            Event::Alias { anchor_id, .. } => self.anchors.expand(anchor_id, depth),
            _ => Err("a value is missing here".into()),
        };
        let value = value.map_err(|message| self.error(node.span.start, message))?;
        if let Some(properties) = properties {
            let omitted = node.kind == NodeKind::Scalar(ScalarStyle::Omitted);
            node.span = properties.start..if omitted { properties.end } else { node.span.end };
        }
        if let Some(id) = anchor_id {
            (self.anchors.define(id, &value, mark))
                .map_err(|message| self.error(node.span.start, message))?;
        }
        Ok((value, node))
    }

    /// Completes a scalar's node. Gives its text too, where the parser saw a masked one.
    fn scalar(
        &self,
        node: &mut Node,
        written: &granit_parser::ScalarStyle,
        span: &Span,
    ) -> (ScalarStyle, Option<String>) {
        use granit_parser::ScalarStyle as Written;
        let style = match written {
            Written::Plain { implicit: true, .. } => ScalarStyle::Omitted,
            Written::SingleQuoted { .. } => ScalarStyle::SingleQuoted,
            Written::DoubleQuoted { .. } => ScalarStyle::DoubleQuoted,
            Written::Literal { .. } | Written::Folded { .. } => ScalarStyle::Block,
            _ => ScalarStyle::Plain,
        };
        node.kind = NodeKind::Scalar(style);
        let original = self.source.differs().then_some(self.source.original);
        if style == ScalarStyle::Omitted {
            node.span.end = node.span.start;
            return (style, Some(String::new()));
        }
        if let Some(syntax) = written.block_syntax()
            && let Some(header) = syntax.header_byte_range(span)
        {
            let header = self.bytes_before + header.start..self.bytes_before + header.end;
            node.span = spans::block_scalar(&self.source.text, header.clone(), node.span.end);
            let is_folded = matches!(written, Written::Folded { .. });
            let after_header = original.and_then(|text| text.get(header.end..));
            return (style, after_header.map(|text| unfold::block(text, syntax, is_folded)));
        }
        (style, original.and_then(|text| unfold::flowing(text.get(node.span.clone())?, style)))
    }

    fn sequence(&mut self, node: &mut Node, style: StructureStyle, depth: usize) -> Parsed<Value> {
        let flow = style == StructureStyle::Flow;
        let (mut values, mut items) = (Vec::new(), Vec::new());
        loop {
            let (event, span) = self.next()?;
            if let Event::SequenceEnd { .. } = event {
                self.close(node, flow, &span);
                node.kind = NodeKind::Sequence { flow, items };
                return Ok(Value::Array(values));
            }
            let (value, item) = self.node(event, span, depth + 1)?;
            node.span.end = item.span.end;
            if self.keep == Keep::All || depth > 1 {
                values.push(value);
                items.push(item);
            }
        }
    }

    fn mapping(&mut self, node: &mut Node, style: StructureStyle, depth: usize) -> Parsed<Value> {
        let flow = style == StructureStyle::Flow;
        let (mut map, first) = (Map::new(), self.entries.len());
        // After a merge, `map` no longer tells which keys were written here.
        let mut own_keys: Option<HashSet<String>> = None;
        loop {
            let (event, span) = self.next()?;
            if let Event::MappingEnd { .. } = event {
                self.close(node, flow, &span);
                let entries = self.entries.split_off(first).into();
                node.kind = NodeKind::Mapping { flow, entries };
                return Ok(Value::Object(map));
            }
            let (name, key) = self.node(event, span, depth + 1)?;
            let name = scalars::key_name(name).map_err(|why| self.error(key.span.start, why))?;
            let (event, span) = self.next()?;
            let (value, mut written) = self.node(event, span, depth + 1)?;
            spans::place_under_key(self.source, &mut written, &key);
            node.span.end = written.span.end;
            let is_merge = name == "<<" && key.kind == NodeKind::Scalar(ScalarStyle::Plain);
            if is_merge {
                own_keys.get_or_insert_with(|| map.keys().cloned().collect());
                self.anchors.discount_merge(matches!(written.kind, NodeKind::Sequence { .. }));
                aliasing::merge(&mut map, value).map_err(|why| self.error(key.span.start, why))?;
            } else {
                let replaced = map.insert(name.clone(), value).is_some();
                if own_keys.as_mut().map_or(replaced, |own| !own.insert(name.clone())) {
                    self.repeated_keys.push((name.clone(), key.line));
                }
            }
            self.entries.push(Entry { name, is_merge, key, value: written });
        }
    }

    fn close(&self, node: &mut Node, flow: bool, end: &Span) {
        let bracket = self.offset(&end.start);
        // The single pair in `[a: 1]` is a flow mapping without brackets of its own.
        if flow && !end.is_empty() && self.source.text[bracket..].starts_with([']', '}']) {
            node.span.end = bracket + 1;
        }
    }
}

fn has_comment(plain: &str) -> bool {
    plain.contains("\t#") || plain.contains(" #")
}
