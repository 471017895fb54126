//! Seeded manifests in every style that people write, each comment with a number of its own.

use fastrand::Rng;

enum Tree {
    /// This text, quoted in some way.
    Scalar(&'static str),
    /// Any scalar, chosen when the style is known.
    Any,
    List(Vec<Tree>),
    Map(Vec<(&'static str, Tree)>),
}

use Tree::{Any, List, Map, Scalar};

fn some(random: &mut Rng, entries: Vec<(&'static str, Tree)>) -> Vec<(&'static str, Tree)> {
    let mut entries: Vec<_> = entries.into_iter().filter(|_| random.u8(..5) < 3).collect();
    random.shuffle(&mut entries);
    entries
}

fn anything(random: &mut Rng, depth: usize) -> Tree {
    match random.u8(..if depth == 0 { 1 } else { 4 }) {
        0 | 1 => Any,
        2 => List((0..random.usize(..3)).map(|_| anything(random, depth - 1)).collect()),
        _ => Map(extras(random, depth - 1)),
    }
}

fn extras(random: &mut Rng, depth: usize) -> Vec<(&'static str, Tree)> {
    let entries = ["p", "q", "r s"].map(|key| (key, anything(random, depth)));
    some(random, entries.into())
}

/// A map with `entry` somewhere among other entries.
fn holding(random: &mut Rng, entry: (&'static str, Tree)) -> Tree {
    let mut entries = if random.bool() { extras(random, 1) } else { Vec::new() };
    entries.insert(random.usize(..=entries.len()), entry);
    Map(entries)
}

fn holding_anything(random: &mut Rng, key: &'static str) -> Tree {
    let value = anything(random, 2);
    holding(random, (key, value))
}

fn map_of(random: &mut Rng, mut value: impl FnMut(&mut Rng) -> Tree) -> Tree {
    let entries = ["c", "a", "b"].map(|name| (name, value(random)));
    Map(some(random, entries.into()))
}

fn spec(random: &mut Rng) -> Tree {
    let item = |random: &mut Rng| {
        let mode = Scalar(["slow", "on", "1", "other"][random.usize(..4)]);
        let entries = vec![("box", holding_anything(random, "moved")), ("mode", mode), ("p", Any)];
        Map(some(random, entries))
    };
    let keyed = ["z", "80", "x-y"].map(|name| holding(random, ("name", Scalar(name))));
    let entries = vec![
        ("items", List((0..random.usize(..3)).map(|_| item(random)).collect())),
        ("sunk", anything(random, 2)),
        ("deep", holding(random, ("own", Any))),
        ("pools", map_of(random, |random| holding_anything(random, "old"))),
        ("left", map_of(random, |random| holding_anything(random, "value"))),
        ("kept", holding_anything(random, "value")),
        ("single", if random.bool() { Any } else { Map(extras(random, 1)) }),
        ("words", List((0..random.usize(..3)).map(|_| Any).collect())),
        ("keyed", List(keyed.into_iter().filter(|_| random.bool()).collect())),
        ("named", map_of(random, |random| Map(extras(random, 1)))),
    ];
    Map(some(random, entries))
}

pub fn file(random: &mut Rng) -> String {
    let mut writer = Writer {
        indent: random.usize(1..5),
        list_indent: random.usize(..3),
        is_json: random.u8(..6) == 0,
        notes: 0,
        out: String::new(),
        random: random.fork(),
    };
    for _ in 0..if writer.is_json { 1 } else { random.usize(1..3) } {
        let object =
            |random: &mut Rng| Map(vec![("kind", Scalar("Thing")), ("spec", spec(random))]);
        let document = match random.u8(..5) {
            0 => Map(vec![
                ("kind", Scalar("List")),
                ("items", List(vec![object(random), object(random)])),
            ]),
            _ => object(random),
        };
        if writer.is_json {
            writer.flow(&document, random.bool().then_some(0));
        } else {
            writer.out += if writer.out.is_empty() && random.bool() { "" } else { "---\n" };
            writer.members(&document, 0, false);
        }
    }
    if random.u8(..4) == 0 && writer.out.contains('\n') {
        writer.out.replace('\n', "\r\n")
    } else {
        writer.out
    }
}

struct Writer {
    random: Rng,
    indent: usize,
    list_indent: usize,
    is_json: bool,
    notes: usize,
    out: String,
}

fn children(tree: &Tree) -> Vec<(Option<&'static str>, &Tree)> {
    match tree {
        List(items) => items.iter().map(|item| (None, item)).collect(),
        Map(entries) => entries.iter().map(|(key, value)| (Some(*key), value)).collect(),
        _ => Vec::new(),
    }
}

impl Writer {
    fn now_and_then(&mut self) -> bool {
        !self.is_json && self.random.u8(..6) == 0
    }

    fn note(&mut self, column: usize) {
        self.notes += 1;
        self.out += &format!("{:column$}# note-{} \n", "", self.notes);
    }

    fn end_line(&mut self) {
        if self.now_and_then() { self.note(2) } else { self.out.push('\n') }
    }

    fn lines_above(&mut self, column: usize) {
        while self.now_and_then() {
            if self.random.u8(..3) == 0 { self.out.push('\n') } else { self.note(column) }
        }
    }

    fn text(&mut self, text: &str) {
        let needs_quotes = ["on", "80"].contains(&text);
        self.out += &match self.random.u8(..8) {
            _ if text == "1" => text.to_owned(),
            choice if self.is_json || choice == 0 => format!("\"{text}\""),
            choice if needs_quotes || choice == 1 => format!("'{text}'"),
            _ => text.to_owned(),
        };
    }

    fn members(&mut self, tree: &Tree, column: usize, mut is_compact: bool) {
        for (key, value) in children(tree) {
            if !std::mem::take(&mut is_compact) {
                self.lines_above(column);
                self.out += &" ".repeat(column);
            }
            match key {
                Some(key) => {
                    self.text(key);
                    self.out.push(':');
                }
                None => self.out.push('-'),
            }
            self.block_value(value, key.is_some(), column);
        }
    }

    fn block_value(&mut self, value: &Tree, is_under_key: bool, column: usize) {
        let margin = " ".repeat(column + 2);
        if matches!(value, Any) && self.random.u8(..3) == 0 {
            let forms = [
                " |\n@one # text\n\n@  two\n",
                " >-\n@folded\n@text\n",
                " |2\n@  indented\n",
                " |+\n@kept\n\n",
                " plain, on\n@two lines\n",
                " \"quoted on\n@two lines\"\n",
                " a[0]\n",
                "\n@below\n",
                "\n",
            ];
            self.out += &forms[self.random.usize(..forms.len())].replace('@', &margin);
        } else if children(value).is_empty() || self.now_and_then() {
            self.out.push(' ');
            let column = self.random.bool().then_some(column + 1);
            self.flow(value, column);
            self.end_line();
            if self.now_and_then() {
                self.note(margin.len() - 1);
            }
        } else if !is_under_key && !self.now_and_then() {
            let gap = self.random.usize(1..4);
            self.out += &" ".repeat(gap);
            self.members(value, column + 1 + gap, true);
        } else {
            self.end_line();
            let is_list = is_under_key && matches!(value, List(_));
            let extra = usize::from(self.now_and_then());
            let indent = if is_list { self.list_indent } else { self.indent };
            self.members(value, column + indent + extra, false);
        }
    }

    /// On one line, or with a `column` on many.
    fn flow(&mut self, tree: &Tree, column: Option<usize>) {
        let brackets = match tree {
            Scalar(text) => return self.text(text),
            Any => {
                let forms =
                    ["1", "true", "null", "\"a # b\"", "0644", "word", "'it''s'", "!!str 1"];
                self.out += forms[self.random.usize(..if self.is_json { 4 } else { forms.len() })];
                return;
            }
            List(_) => ['[', ']'],
            Map(_) => ['{', '}'],
        };
        let members = children(tree);
        let inner = column.filter(|_| !members.is_empty()).map(|column| column + self.indent);
        self.out.push(brackets[0]);
        for (index, (key, value)) in members.iter().enumerate() {
            if let Some(inner) = inner {
                self.end_line();
                self.lines_above(inner);
                self.out += &" ".repeat(inner);
            } else if index > 0 {
                self.out.push(' ');
            }
            if let Some(key) = key {
                self.text(key);
                self.out += ": ";
            }
            let inner = inner.filter(|_| self.random.u8(..4) > 0);
            self.flow(value, inner);
            if index + 1 < members.len() || self.now_and_then() {
                self.out.push(',');
            }
        }
        if let Some(column) = column.filter(|_| inner.is_some()) {
            self.end_line();
            self.out += &" ".repeat(column);
        }
        self.out.push(brackets[1]);
    }
}
