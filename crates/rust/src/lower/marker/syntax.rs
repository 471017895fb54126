//! The arguments of a marker, in controller-gen's syntax.

use crdsmith_core::wording::did_you_mean;
use serde_json::{Map, Value};

use super::table::{Argument, Kind, Syntax};

/// No real default nests like this, and the parser recurses.
const DEEPEST: usize = 32;

/// The rest of a sentence that starts with the marker's name.
type Why = String;

/// Reads what follows the name and its `=` or `:`.
pub fn arguments(syntax: Syntax, text: Option<&str>) -> Result<Value, Why> {
    let mut cursor = Cursor { rest: text.unwrap_or_default(), depth: 0, separators: b",;:}" };
    let value = match syntax {
        Syntax::Flag if cursor.peek().is_some() => return Err("takes no value".into()),
        Syntax::Flag => Value::Bool(true),
        Syntax::One(_) if cursor.peek().is_none() => return Err("needs a value".into()),
        Syntax::One(kind) => cursor.value(kind)?,
        Syntax::Named(arguments) => match cursor.named(arguments)? {
            (value, repeated) if repeated.is_empty() => value,
            (_, repeated) => return Err(format!("has `{}` twice", repeated[0])),
        },
    };
    cursor.finish(value)
}

/// Reads the arguments of a marker that holds no map, so that `:` is ordinary text. Of an argument
/// that is repeated the last counts, and its name is returned.
pub fn named_arguments(known: &[Argument], text: &str) -> Result<(Value, Vec<&'static str>), Why> {
    let mut cursor = Cursor { rest: text, depth: 0, separators: b",;}" };
    let found = cursor.named(known)?;
    cursor.finish(found)
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a str,
    depth: usize,
    /// What ends bare text.
    separators: &'static [u8],
}

impl Cursor<'_> {
    fn finish<T>(mut self, read: T) -> Result<T, Why> {
        match self.peek() {
            None => Ok(read),
            Some(_) => Err(format!(
                "has `{}` left over; put text with `,`, `;`, `:` or `}}` in quotes or backticks",
                self.rest
            )),
        }
    }

    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    fn eat(&mut self, expected: char) -> bool {
        let found = self.peek() == Some(expected);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn expect(&mut self, expected: char) -> Result<(), Why> {
        match self.eat(expected) {
            true => Ok(()),
            false if self.rest.is_empty() => Err(format!("ends where `{expected}` should be")),
            false => Err(format!("needs `{expected}` before `{}`", self.rest)),
        }
    }

    fn named(&mut self, arguments: &[Argument]) -> Result<(Value, Vec<&'static str>), Why> {
        let (mut found, mut repeated) = (Map::new(), Vec::new());
        while self.peek().is_some() {
            let end = self.rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(self.rest.len());
            let (name, rest) = self.rest.split_at(end);
            let Some(argument) = arguments.iter().find(|known| known.name == name) else {
                let names = arguments.iter().map(|known| known.name);
                let hint = did_you_mean(name, names.clone())
                    .unwrap_or_else(|| format!("it takes {}", Vec::from_iter(names).join(", ")));
                return Err(format!("has no argument `{name}`; {hint}"));
            };
            self.rest = rest;
            self.expect('=')?;
            if found.insert(name.to_owned(), self.value(argument.kind)?).is_some() {
                repeated.push(argument.name);
            }
            if !self.eat(',') {
                break;
            }
        }
        match arguments.iter().find(|known| known.required && !found.contains_key(known.name)) {
            Some(missing) if self.peek().is_none() => Err(format!("needs `{}`", missing.name)),
            _ => Ok((found.into(), repeated)),
        }
    }

    fn value(&mut self, kind: Kind) -> Result<Value, Why> {
        let start = self.rest.trim_start();
        let (value, fits, wanted): (_, fn(&Value) -> bool, _) = match kind {
            Kind::Text => return self.text().map(Value::from),
            Kind::Texts => return self.list(|cursor| cursor.text().map(Value::from)),
            Kind::Any => return self.any(),
            Kind::Values => return self.list(Self::single),
            Kind::Choice(choices) => return self.choice(choices),
            Kind::Json => (self.json()?, |_| true, "JSON"),
            Kind::JsonObject => (self.json()?, Value::is_object, "a JSON object"),
            Kind::JsonString => (self.json()?, Value::is_string, "a JSON string"),
            Kind::Bool => (self.scalar()?, Value::is_boolean, "`true` or `false`"),
            Kind::Number => (self.scalar()?, Value::is_number, "a number"),
            Kind::Count => (self.scalar()?, is_count, "a whole number that is not negative"),
        };
        let written = &start[..start.len().saturating_sub(self.rest.len())];
        if fits(&value) { Ok(value) } else { Err(format!("needs {wanted}, not `{written}`")) }
    }

    fn choice(&mut self, choices: &[&str]) -> Result<Value, Why> {
        let text = self.text()?;
        if choices.contains(&text.as_str()) {
            return Ok(text.into());
        }
        let hint = did_you_mean(&text, choices.iter().copied())
            .unwrap_or_else(|| format!("it takes {}", choices.join(", ")));
        Err(format!("cannot be `{text}`; {hint}"))
    }

    fn json(&mut self) -> Result<Value, Why> {
        let mut value = serde_json::from_str(std::mem::take(&mut self.rest))
            .map_err(|error| format!("needs JSON: {error}"))?;
        drop_zero_fractions(&mut value);
        Ok(value)
    }

    /// A value of any type, or several with `;` between them.
    fn any(&mut self) -> Result<Value, Why> {
        let mut ahead = *self;
        let first = ahead.single()?;
        if ahead.peek() == Some(';') && self.peek() != Some('{') {
            return self.uniform_list();
        }
        *self = ahead;
        Ok(first)
    }

    fn single(&mut self) -> Result<Value, Why> {
        let mut ahead = *self;
        if !ahead.eat('{') {
            return self.scalar();
        }
        if self.depth == DEEPEST {
            return Err("nests too deeply".into());
        }
        let is_map = ahead.peek() == Some('}')
            || (ahead.peek() != Some('{') && ahead.text().is_ok() && ahead.eat(':'));
        self.depth += 1;
        let value = if is_map { self.map() } else { self.uniform_list() };
        self.depth -= 1;
        value
    }

    /// After a string, `1` and `true` are strings too.
    fn uniform_list(&mut self) -> Result<Value, Why> {
        let mut of_strings = None;
        self.list(|cursor| {
            let is_text = of_strings == Some(true);
            let item = if is_text { cursor.text()?.into() } else { cursor.single()? };
            of_strings.get_or_insert(item.is_string());
            Ok(item)
        })
    }

    fn list(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<Value, Why>,
    ) -> Result<Value, Why> {
        let braced = self.eat('{');
        let mut items = Vec::new();
        while !matches!(self.peek(), None | Some('}' | ',')) {
            items.push(item(self)?);
            if !self.eat(if braced { ',' } else { ';' }) {
                break;
            }
        }
        if braced {
            self.expect('}')?;
        }
        Ok(items.into())
    }

    fn map(&mut self) -> Result<Value, Why> {
        self.expect('{')?;
        let mut entries = Map::new();
        while !matches!(self.peek(), None | Some('}')) {
            let key = self.text()?;
            self.expect(':')?;
            entries.insert(key, self.any()?);
            if !self.eat(',') {
                break;
            }
        }
        self.expect('}')?;
        Ok(entries.into())
    }

    fn scalar(&mut self) -> Result<Value, Why> {
        let quoted = matches!(self.peek(), Some('"' | '`'));
        let text = self.text()?;
        Ok(match text.as_str() {
            _ if quoted => text.into(),
            "true" => true.into(),
            "false" => false.into(),
            _ => number(&text).unwrap_or_else(|| text.into()),
        })
    }

    fn text(&mut self) -> Result<String, Why> {
        let quote = self.peek();
        let text = self.rest;
        let end = match quote {
            Some('"' | '`') => quoted_length(text)?,
            _ => bare_length(text, self.separators)?,
        };
        self.rest = &text[end..];
        match quote {
            Some('"') => unescape(&text[1..end - 1]),
            Some('`') => Ok(text[1..end - 1].to_owned()),
            _ if end == 0 => Err("has an empty value; write `\"\"` for an empty string".into()),
            _ => Ok(text[..end].trim_end().to_owned()),
        }
    }
}

fn is_count(value: &Value) -> bool {
    value.as_i64().is_some_and(|count| count >= 0)
}

fn number(text: &str) -> Option<Value> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    if let Ok(whole) = text.parse::<i64>() {
        return Some(whole.into());
    }
    let mut value = serde_json::Number::from_f64(text.parse().ok()?)?.into();
    drop_zero_fractions(&mut value);
    Some(value)
}

/// Go writes the float 1.0 as `1`.
pub fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let exact = |float: &f64| float.fract() == 0.0 && float.abs() < 2f64.powi(63);
            if let Some(float) = number.as_f64().filter(exact) {
                *value = (float as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(entries) => entries.values_mut().for_each(drop_zero_fractions),
        _ => {}
    }
}

/// The length of the quoted string that `text` starts with, quotes included.
fn quoted_length(text: &str) -> Result<usize, Why> {
    let bytes = text.as_bytes();
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        if byte == bytes[0] {
            return Ok(at + 1);
        }
        at += if byte == b'\\' && bytes[0] == b'"' { 2 } else { 1 };
    }
    Err(format!("has a {} that is never closed", char::from(bytes[0])))
}

/// Bare text runs to the next separator outside quotes.
fn bare_length(text: &str, separators: &[u8]) -> Result<usize, Why> {
    let mut at = 0;
    loop {
        match text.as_bytes().get(at) {
            None => return Ok(at),
            Some(byte) if separators.contains(byte) => return Ok(at),
            Some(b'"' | b'`') => at += quoted_length(&text[at..])?,
            Some(_) => at += 1,
        }
    }
}

/// Resolves the escapes of a Go string.
fn unescape(mut text: &str) -> Result<String, Why> {
    let mut bytes = Vec::new();
    while let Some((before, escape)) = text.split_once('\\') {
        bytes.extend(before.as_bytes());
        let letter = escape.chars().next().unwrap_or_default();
        let bad = || format!("has the unknown escape `\\{letter}`; use backticks, or write `\\\\`");
        let code = |digits: std::ops::Range<usize>, radix| {
            let text = escape.get(digits).filter(|text| !text.starts_with('+'));
            text.and_then(|text| u32::from_str_radix(text, radix).ok()).ok_or_else(bad)
        };
        let length = match letter {
            'x' | '0'..='7' => {
                let code = if letter == 'x' { code(1..3, 16) } else { code(0..3, 8) };
                bytes.push(u8::try_from(code?).map_err(|_| bad())?);
                3
            }
            'u' | 'U' => {
                let length = if letter == 'u' { 5 } else { 9 };
                let character = char::from_u32(code(1..length, 16)?).ok_or_else(bad)?;
                bytes.extend(character.to_string().as_bytes());
                length
            }
            _ => {
                let position = "abfnrtv\\\"".find(letter).ok_or_else(bad)?;
                bytes.push(b"\x07\x08\x0c\n\r\t\x0b\\\""[position]);
                1
            }
        };
        text = &escape[length..];
    }
    bytes.extend(text.as_bytes());
    String::from_utf8(bytes).map_err(|_| "has escapes that are not UTF-8".into())
}
