//! Text to values, as kubectl reads them, with the layout of each.

mod aliasing;
mod spans;

use std::collections::HashMap;
use std::fmt;

use base64::Engine;
use granit_parser::{Event, Parser, ScanError, Span, StrInput, StructureStyle, Tag};
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use self::aliasing::Decoded;
use super::resolve::{Plain, resolve};
use super::{Entry, Node, NodeKind, ScalarStyle, number};
use crate::limits;

/// One document of a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub value: Value,
    pub layout: Node,
    /// Keys that a mapping gives twice, with the line of the later one, which wins.
    pub repeated_keys: Vec<(String, usize)>,
}

/// Why a text cannot be read, and where. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub message: String,
    pub line: usize,
    pub column: usize,
}

impl SyntaxError {
    pub(super) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        Self {
            message: message.into(),
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
        }
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for SyntaxError {}

/// Reads every document of YAML or JSON text. Empty documents are left out.
pub fn read(text: &str) -> Result<Vec<Document>, SyntaxError> {
    read_yaml_stream(text).or_else(|error| read_json_stream(text).unwrap_or(Err(error)))
}

/// kubectl splits at `---` before it parses, so files that were joined may each keep their BOM.
fn read_yaml_stream(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let (mut documents, mut start, mut lines_before) = (Vec::new(), 0, 0);
    for (end, bom) in text.match_indices('\u{FEFF}') {
        let part = &text[start..end];
        if part.ends_with('\n') && part.lines().next_back().map(str::trim_end) == Some("---") {
            Reader::new(text, start..end, lines_before).read_into(&mut documents)?;
            lines_before += part.matches('\n').count();
            start = end + bom.len();
        }
    }
    Reader::new(text, start..text.len(), lines_before).read_into(&mut documents)?;
    Ok(documents)
}

/// kubectl also takes JSON objects that simply follow one another, which is not YAML.
fn read_json_stream(text: &str) -> Option<Result<Vec<Document>, SyntaxError>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut objects = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut documents, mut start, mut lines_before) = (Vec::new(), 0, 0);
    while let Some(object) = objects.next() {
        object.ok()?;
        let end = objects.byte_offset();
        if let Err(error) = Reader::new(text, start..end, lines_before).read_into(&mut documents) {
            return Some(Err(error));
        }
        lines_before += text[start..end].matches('\n').count();
        start = end;
    }
    Some(Ok(documents))
}

/// How much a value holds once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct Weight {
    values: usize,
    bytes: usize,
    depth: usize,
}

impl Weight {
    fn of(value: &Value) -> Self {
        let mut weight = Self { values: 1, bytes: value.as_str().map_or(0, str::len), depth: 0 };
        let mut add = |key_bytes: usize, child: &Value| {
            let child = Self::of(child);
            weight.values += child.values;
            weight.bytes += key_bytes + child.bytes;
            weight.depth = weight.depth.max(child.depth + 1);
        };
        match value {
            Value::Array(items) => items.iter().for_each(|item| add(0, item)),
            Value::Object(map) => map.iter().for_each(|(key, child)| add(key.len(), child)),
            _ => {}
        }
        weight
    }
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    bytes_before: usize,
    lines_before: usize,
    /// Each with the number of nodes that go-yaml decodes for it.
    anchors: HashMap<usize, (Value, Weight, usize)>,
    copied: Weight,
    decoded: Decoded,
    repeated_keys: Vec<(String, usize)>,
}

type Parsed = Result<(Value, Node), SyntaxError>;

impl<'a> Reader<'a> {
    fn new(text: &'a str, part: std::ops::Range<usize>, lines_before: usize) -> Self {
        // The rest of these options make the parser behave as libyaml, from which go-yaml descends.
        let options = granit_parser::options! {
            emit_comments: false,
            emit_anchor_events: true,
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
        };
        Self {
            text,
            bytes_before: part.start,
            parser: Parser::new_from_str_with_options(&text[part], options),
            lines_before,
            anchors: HashMap::new(),
            copied: Weight::default(),
            decoded: Decoded::START,
            repeated_keys: Vec::new(),
        }
    }

    fn read_into(mut self, documents: &mut Vec<Document>) -> Result<(), SyntaxError> {
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(()),
                (event, span) if event.is_node() => {
                    let (value, layout) = self.node(event, span, 0)?;
                    let repeated_keys = std::mem::take(&mut self.repeated_keys);
                    self.anchors.clear();
                    self.decoded = Decoded::START;
                    if !value.is_null() {
                        documents.push(Document { value, layout, repeated_keys });
                    }
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), SyntaxError> {
        match self.parser.next_event() {
            Some(event) => event.map_err(|error| self.scan_error(&error)),
            None => Err(self.error(self.text.len(), "the text ends too early")),
        }
    }

    fn scan_error(&self, error: &ScanError) -> SyntaxError {
        self.error(self.offset(error.marker()), error.info())
    }

    fn error(&self, offset: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError::at(self.text, offset, message)
    }

    fn offset(&self, marker: &granit_parser::Marker) -> usize {
        self.bytes_before + marker.byte_offset().unwrap_or_default()
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Parsed {
        let mut node = Node {
            span: self.offset(&span.start)..self.offset(&span.end),
            line: self.lines_before + span.start.line(),
            anchor: None,
            kind: NodeKind::Alias,
        };
        if depth > limits::NESTING {
            return Err(self.too_deep(&node));
        }
        let decoded_before = self.decoded.all;
        self.count_decoded(&node, 1, 0)?;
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
            Event::Scalar { value, style, tag, .. } => {
                let style = self.place_scalar(&mut node, &style, &span);
                scalar(value.into_owned(), style, tag.as_deref())
                    .map_err(|message| self.error(node.span.start, message))?
            }
            Event::SequenceStart { style, .. } => self.sequence(&mut node, style, depth)?,
            Event::MappingStart { style, .. } => self.mapping(&mut node, style, depth)?,
            Event::Alias { anchor_id, .. } => self.alias(&node, anchor_id, depth)?,
            _ => return Err(self.error(node.span.start, "a value is missing here")),
        };
        if let Some(properties) = properties {
            let omitted = node.kind == NodeKind::Scalar(ScalarStyle::Omitted);
            node.span = properties.start..if omitted { properties.end } else { node.span.end };
        }
        if let Some(id) = anchor_id {
            let weight = Weight::of(&value);
            self.count_copy(&node, weight)?;
            self.anchors.insert(id, (value.clone(), weight, self.decoded.all - decoded_before));
        }
        Ok((value, node))
    }

    fn range(&self, span: &Span) -> std::ops::Range<usize> {
        self.offset(&span.start)..self.offset(&span.end)
    }

    fn too_deep(&self, node: &Node) -> SyntaxError {
        let message = format!("values nest deeper than the limit of {} levels", limits::NESTING);
        self.error(node.span.start, message)
    }

    fn alias(&mut self, node: &Node, id: usize, depth: usize) -> Result<Value, SyntaxError> {
        let Some(&(_, weight, nodes)) = self.anchors.get(&id) else {
            return Err(self.error(node.span.start, "this alias stands inside its own anchor"));
        };
        if depth + weight.depth > limits::NESTING {
            return Err(self.too_deep(node));
        }
        self.count_decoded(node, nodes, nodes)?;
        self.count_copy(node, weight)?;
        Ok(self.anchors[&id].0.clone())
    }

    fn count_decoded(
        &mut self,
        node: &Node,
        all: usize,
        aliased: usize,
    ) -> Result<(), SyntaxError> {
        self.decoded.all += all;
        self.decoded.aliased += aliased;
        if self.decoded.is_excessive() {
            let message = "aliases expand past the limit at which kubectl refuses a document for \
                           \"excessive aliasing\"; write more of the values out";
            return Err(self.error(node.span.start, message));
        }
        Ok(())
    }

    fn count_copy(&mut self, node: &Node, weight: Weight) -> Result<(), SyntaxError> {
        self.copied.values += weight.values;
        self.copied.bytes += weight.bytes;
        if self.copied.values > limits::ALIAS_VALUES || self.copied.bytes > limits::ALIAS_BYTES {
            let (values, mebibytes) = (limits::ALIAS_VALUES, limits::ALIAS_BYTES >> 20);
            let message = format!(
                "anchors and aliases expand past the limit of {values} values or {mebibytes} MiB \
                 in one file; split the file, or write the values out"
            );
            return Err(self.error(node.span.start, message));
        }
        Ok(())
    }

    fn sequence(
        &mut self,
        node: &mut Node,
        style: StructureStyle,
        depth: usize,
    ) -> Result<Value, SyntaxError> {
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
            values.push(value);
            items.push(item);
        }
    }

    fn mapping(
        &mut self,
        node: &mut Node,
        style: StructureStyle,
        depth: usize,
    ) -> Result<Value, SyntaxError> {
        let flow = style == StructureStyle::Flow;
        let (mut map, mut entries) = (Map::new(), Vec::<Entry>::new());
        let mut has_merged = false;
        loop {
            let (event, span) = self.next()?;
            if let Event::MappingEnd { .. } = event {
                self.close(node, flow, &span);
                node.kind = NodeKind::Mapping { flow, entries };
                return Ok(Value::Object(map));
            }
            let (name, key) = self.node(event, span, depth + 1)?;
            let name = self.key_name(name, &key)?;
            let (event, span) = self.next()?;
            let (value, mut written) = self.node(event, span, depth + 1)?;
            if matches!(written.kind, NodeKind::Sequence { flow: false, .. }) {
                self.start_at_dash(&mut written, &key);
            }
            if written.span.is_empty() {
                let after_colon = self.after_colon(key.span.end);
                (written.span, written.line) = (after_colon..after_colon, key.line);
            }
            node.span.end = written.span.end;
            let is_merge = name == "<<" && key.kind == NodeKind::Scalar(ScalarStyle::Plain);
            if is_merge {
                has_merged = true;
                // go-yaml decodes neither the `<<` nor a list of sources, only the sources.
                let is_list = matches!(written.kind, NodeKind::Sequence { .. });
                self.decoded.all -= 1 + usize::from(is_list);
                merge(&mut map, value).map_err(|message| self.error(key.span.start, message))?;
            } else if map.insert(name.clone(), value).is_some()
                && (!has_merged || entries.iter().any(|entry| entry.name == name))
            {
                self.repeated_keys.push((name.clone(), key.line));
            }
            entries.push(Entry { name, is_merge, key, value: written });
        }
    }

    fn key_name(&self, name: Value, key: &Node) -> Result<String, SyntaxError> {
        match name {
            Value::String(text) => Ok(text),
            Value::Bool(flag) => Ok(flag.to_string()),
            Value::Number(number) => Ok(match number.as_f64().filter(|_| number.is_f64()) {
                Some(float) => number::shortest(float as f32),
                None => number.to_string(),
            }),
            Value::Null => Err(self.error(key.span.start, "a key is null or missing; quote it")),
            _ => Err(self.error(key.span.start, "a key is a list or a mapping, not text")),
        }
    }
}

/// go-yaml v2 applies `<<` where it stands, so it overrides the keys above it.
fn merge(into: &mut Map<String, Value>, source: Value) -> Result<(), &'static str> {
    let sources = match source {
        Value::Array(sources) => sources,
        single => vec![single],
    };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else {
            return Err("`<<` needs a mapping or a list of mappings");
        };
        into.extend(source);
    }
    Ok(())
}

fn scalar(text: String, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    let text = if style == ScalarStyle::Omitted { String::new() } else { text };
    let wanted = tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default());
    let meaning = match wanted.as_deref() {
        None if matches!(style, ScalarStyle::Plain | ScalarStyle::Omitted) => resolve(&text),
        Some(wanted @ ("null" | "bool" | "int" | "float")) => match (wanted, resolve(&text)) {
            found @ (("null", Plain::Null)
            | ("bool", Plain::Bool(_))
            | ("int" | "float", Plain::Integer(_))
            | ("float", Plain::Float(_))) => found.1,
            _ => return Err(format!("`{text}` is not a valid !!{wanted}")),
        },
        Some("binary") => return binary(&text),
        _ => Plain::Text,
    };
    Ok(match meaning {
        Plain::Null => Value::Null,
        Plain::Bool(flag) => flag.into(),
        Plain::Integer(number) => number.into(),
        Plain::Float(float) => (number::from_float(float))
            .ok_or_else(|| format!("`{text}` is not a number that JSON can hold; quote it"))?
            .into(),
        Plain::Text => text.into(),
    })
}

fn binary(text: &str) -> Result<Value, String> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(text.replace(['\n', '\r'], ""));
    let bytes = bytes.map_err(|_| "this !!binary value is not valid base64")?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
