//! JSON values to the bytes that controller-gen and kubectl write.

use std::fmt::{self, Write};

use serde_json::{Map, Value};

use super::string_style::{self, StringStyle, is_break, is_ordinary, is_printable};
use super::{key_order, number};
use crate::path::{FieldPath, Segment};

/// A line is folded at the first space past this column.
const FOLD_COLUMN: usize = 80;
/// A longer key is written as `? key`.
const SIMPLE_KEY_BYTES: usize = 128;
/// go-yaml looks no further than this for the `:` after a key, quotes included.
const READABLE_KEY_CHARS: usize = 1022;

/// A string that the Kubernetes tools would change or refuse on its way to the server.
#[derive(Debug, PartialEq, Eq)]
pub struct Unwritable {
    pub path: FieldPath,
    problem: String,
}

impl fmt::Display for Unwritable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.path, self.problem)
    }
}

impl std::error::Error for Unwritable {}

/// Writes one document, with no `---`, ending in a line break.
pub fn emit(value: &Value) -> Result<String, Unwritable> {
    if let Some((mut reversed, problem)) = first_unwritable(value) {
        reversed.reverse();
        return Err(Unwritable { path: reversed.into_iter().collect(), problem });
    }
    let mut emitter = Emitter { out: String::new(), column: 0 };
    let is_scalar = !value.is_object() && !value.is_array();
    emitter.value(value, if is_scalar { 2 } else { 0 });
    emitter.new_line(0);
    Ok(emitter.out)
}

fn first_unwritable(value: &Value) -> Option<(Vec<Segment>, String)> {
    let in_text = |text: &str| {
        if is_ordinary(text) {
            return None;
        }
        let c =
            text.chars().find(|c| matches!(c, '\u{7F}'..='\u{9F}' | '\u{FFFE}' | '\u{FFFF}'))?;
        let problem = format!("holds U+{:04X}, which kubectl cannot carry; remove it", c as u32);
        Some((Vec::new(), problem))
    };
    let in_key = |key: &str| {
        let problem = || format!("is a key of over {READABLE_KEY_CHARS} characters; shorten it");
        let too_long = key.len() > READABLE_KEY_CHARS && key.chars().count() > READABLE_KEY_CHARS;
        in_text(key).or_else(|| too_long.then(|| (Vec::new(), problem())))
    };
    let (segment, (mut path, problem)) = match value {
        Value::String(text) => return in_text(text),
        Value::Array(items) => (items.iter().enumerate())
            .find_map(|(at, item)| first_unwritable(item).map(|bad| (Segment::Index(at), bad)))?,
        Value::Object(map) => map.iter().find_map(|(key, child)| {
            in_key(key).or_else(|| first_unwritable(child)).map(|bad| (Segment::key(key), bad))
        })?,
        _ => return None,
    };
    path.push(segment);
    Some((path, problem))
}

struct Emitter {
    out: String,
    /// Code points on the current line.
    column: usize,
}

impl Emitter {
    fn push(&mut self, c: char) {
        self.out.push(c);
        self.column = if is_break(c) { 0 } else { self.column + 1 };
    }

    /// `text` has no line break before its end.
    fn push_str(&mut self, text: &str) {
        self.out.push_str(text);
        self.column = if text.ends_with(is_break) { 0 } else { self.column + text.chars().count() };
    }

    /// Goes to `indent` on a fresh line. A literal block may have ended the line already.
    fn new_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.push('\n');
        }
        const SPACES: &str = "                                ";
        (0..indent / SPACES.len()).for_each(|_| self.out.push_str(SPACES));
        self.out.push_str(&SPACES[..indent % SPACES.len()]);
        self.column = indent;
    }

    /// Writes `value` at the cursor. Its later lines start at `indent`.
    fn value(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Null => self.push_str("null"),
            Value::Bool(flag) => self.push_str(if *flag { "true" } else { "false" }),
            Value::Number(value) => self.push_str(&number::write(value)),
            Value::String(text) => self.string(text, indent, true),
            Value::Array(items) if items.is_empty() => self.push_str("[]"),
            Value::Object(map) if map.is_empty() => self.push_str("{}"),
            Value::Array(items) => self.sequence(items, indent),
            Value::Object(map) => self.mapping(map, indent),
        }
    }

    fn sequence(&mut self, items: &[Value], indent: usize) {
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                self.new_line(indent);
            }
            self.push_str("- ");
            self.value(item, indent + 2);
        }
    }

    fn mapping(&mut self, map: &Map<String, Value>, indent: usize) {
        let mut entries: Vec<_> = map.iter().map(|(key, value)| (key.as_str(), value)).collect();
        key_order::sort(&mut entries);
        for (position, (key, value)) in entries.into_iter().enumerate() {
            if position > 0 {
                self.new_line(indent);
            }
            if key.len() > SIMPLE_KEY_BYTES || key.contains(is_break) {
                self.push_str("? ");
                self.string(key, indent + 2, true);
                self.new_line(indent);
                self.push_str(": ");
                self.value(value, indent + 2);
            } else {
                self.simple_entry(key, value, indent);
            }
        }
    }

    fn simple_entry(&mut self, key: &str, value: &Value, indent: usize) {
        if key == "<<" {
            // go-yaml leaves it bare, and then reads it back as a merge key.
            self.push_str("\"<<\"");
        } else {
            self.string(key, indent + 2, false);
        }
        self.push(':');
        let indent = match value {
            Value::Array(items) if !items.is_empty() => {
                self.new_line(indent);
                indent
            }
            Value::Object(map) if !map.is_empty() => {
                self.new_line(indent + 2);
                indent + 2
            }
            _ => {
                self.push(' ');
                indent + 2
            }
        };
        self.value(value, indent);
    }

    fn string(&mut self, text: &str, indent: usize, may_fold: bool) {
        match string_style::choose(text) {
            StringStyle::Literal => self.literal(text, indent),
            StringStyle::Plain if self.column + text.len() <= FOLD_COLUMN => self.push_str(text),
            StringStyle::Plain if may_fold && text.is_ascii() => self.folded_words(text, indent),
            style => self.flowing(text, style, indent, may_fold),
        }
    }

    /// `flowing` for plain ASCII, a line at a time. Such text has no space at either end.
    fn folded_words(&mut self, mut text: &str, indent: usize) {
        loop {
            let bytes = text.as_bytes();
            let is_lone_space =
                |at: &usize| bytes[*at] == b' ' && bytes[at - 1] != b' ' && bytes[at + 1] != b' ';
            let room = (FOLD_COLUMN + 1).saturating_sub(self.column);
            let Some(fold) = (room..bytes.len()).find(is_lone_space) else {
                return self.push_str(text);
            };
            self.push_str(&text[..fold]);
            self.new_line(indent);
            text = &text[fold + 1..];
        }
    }

    fn flowing(&mut self, text: &str, style: StringStyle, indent: usize, may_fold: bool) {
        let double = style == StringStyle::DoubleQuoted;
        let quote = match style {
            StringStyle::DoubleQuoted => "\"",
            StringStyle::SingleQuoted => "'",
            _ => "",
        };
        let escape_all = text.starts_with('\u{FEFF}');
        self.push_str(quote);
        for (at, c) in text.char_indices() {
            if double && (escape_all || !is_printable(c) || is_break(c) || "\"\\".contains(c)) {
                self.escape(c);
            } else if c == ' ' && may_fold && self.column > FOLD_COLUMN {
                let (before, after) = (&text[..at], &text[at + 1..]);
                let inside = !before.is_empty() && !after.is_empty();
                if inside && !before.ends_with(' ') && (double || !after.starts_with(' ')) {
                    self.new_line(indent);
                    self.push_str(if after.starts_with(' ') { "\\" } else { "" });
                } else {
                    self.push(c);
                }
            } else {
                if self.column == 0 && at > 0 && !is_break(c) {
                    self.new_line(indent);
                }
                if c == '\'' && style == StringStyle::SingleQuoted {
                    self.push(c);
                }
                self.push(c);
            }
        }
        self.push_str(quote);
    }

    fn escape(&mut self, c: char) {
        const NAMED: &str = "\0\u{7}\u{8}\t\n\u{B}\u{C}\r\u{1B}\"\\\u{85}\u{A0}\u{2028}\u{2029}";
        const NAMES: &str = "0abtnvfre\"\\N_LP";
        let mut escaped = String::from('\\');
        let _ = match (NAMED.chars().zip(NAMES.chars()).find(|pair| pair.0 == c), c as u32) {
            (Some((_, name)), _) => escaped.write_char(name),
            (None, code @ ..=0xFF) => write!(escaped, "x{code:02X}"),
            (None, code @ ..=0xFFFF) => write!(escaped, "u{code:04X}"),
            (None, code) => write!(escaped, "U{code:08X}"),
        };
        self.push_str(&escaped);
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.push('|');
        if text.starts_with(|c| c == ' ' || is_break(c)) {
            self.push('2');
        }
        match text.strip_suffix(is_break) {
            None => self.push('-'),
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => self.push('+'),
            Some(_) => {}
        }
        self.push('\n');
        let write = |line: &str| {
            if !line.starts_with(is_break) {
                self.new_line(indent);
            }
            self.push_str(line);
        };
        match text.is_ascii() {
            true => text.split_inclusive('\n').for_each(write),
            false => text.split_inclusive(is_break).for_each(write),
        }
    }
}
