//! One file: its text, its documents, and the Kubernetes objects in them.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::rules;
use crate::finding::Finding;
use crate::limits;
use crate::path::FieldPath;
use crate::yaml::{self, Document, Encoding, Node, SyntaxError};

/// Why a file could not be read. Boxed, since a finding is large for an error.
type Unreadable = Box<Finding>;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// A file's text, not yet parsed.
#[derive(Clone, Debug)]
pub struct Text {
    /// What findings call the file.
    pub path: PathBuf,
    pub text: String,
    pub encoding: Encoding,
}

impl Text {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, Unreadable> {
        let name = if is_stdin(path) { Path::new("<stdin>") } else { path };
        let bytes = read_bounded(path).map_err(|error| {
            Finding::new(&rules::FILE_UNREADABLE, format!("cannot read the file: {error}"))
                .file(name)
        })?;
        Self::from_bytes(name, bytes)
    }

    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self, Unreadable> {
        let (text, encoding) = yaml::decode(bytes).map_err(|error| invalid(path, &error))?;
        Ok(Self { path: path.to_owned(), text, encoding })
    }

    /// The documents of the text. A Helm template gives a `file-is-template` finding.
    pub fn documents(&self) -> Result<Vec<Document>, Unreadable> {
        yaml::read(&self.text).map_err(|error| Box::new(self.explain(&error)))
    }

    pub fn parse(self) -> Result<File, Unreadable> {
        let mut documents = self.documents()?;
        documents.iter_mut().for_each(|document| give_items_their_kind(&mut document.value));
        Ok(File { documents, source: self })
    }

    fn explain(&self, error: &SyntaxError) -> Finding {
        let lines = || self.text.lines().zip(1..);
        if let Some((_, line)) = lines().find(|(text, _)| text.starts_with("<<<<<<< ")) {
            return Finding::new(&rules::YAML_INVALID, "the file has merge-conflict markers")
                .file(&self.path)
                .line(line)
                .help("resolve the conflict");
        }
        if let Some((_, line)) =
            lines().find(|&(text, line)| has_template_action(text, line == error.line))
        {
            return Finding::new(&rules::FILE_IS_TEMPLATE, "this is a Helm template, not YAML")
                .file(&self.path)
                .line(line)
                .help("render it with `helm template` and give crdsmith the result");
        }
        let finding = invalid(&self.path, error);
        match lines().find(|(_, line)| *line == error.line) {
            Some((text, _)) if text.trim_start_matches(' ').starts_with('\t') => {
                finding.help("this line is indented with a tab; YAML needs spaces")
            }
            _ => finding,
        }
    }
}

/// Whether `{{` stands where a key or value would, or before something that only Helm provides.
/// Prose and alerting rules hold braces too, and a slip elsewhere does not make them templates.
fn has_template_action(line: &str, is_at_fault: bool) -> bool {
    line.split_once("{{").is_some_and(|(before, action)| {
        let before = before.trim();
        let in_place_of_value = before.is_empty() || before == "-" || before.ends_with(':');
        let action = action.trim_start_matches(['-', ' ']);
        let helm_only = [".Values", ".Release", ".Chart", "include "];
        !before.starts_with('#')
            && ((in_place_of_value && (is_at_fault || !action.starts_with(['$', '"'])))
                || helm_only.iter().any(|name| action.contains(name)))
    })
}

fn invalid(path: &Path, error: &SyntaxError) -> Finding {
    Finding::new(&rules::YAML_INVALID, &error.message)
        .file(path)
        .line(error.line)
        .column(error.column)
}

fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    let too_large = || {
        let limit = limits::FILE_BYTES >> 20;
        std::io::Error::other(format!("it is over the limit of {limit} MiB; split it"))
    };
    let mut bytes = Vec::new();
    if is_stdin(path) {
        std::io::stdin().lock().take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    } else {
        let file = std::fs::File::open(path)?;
        let size = file.metadata()?.len();
        if size > limits::FILE_BYTES {
            return Err(too_large());
        }
        bytes.reserve_exact(size as usize + 1);
        file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// A parsed file.
#[derive(Clone, Debug)]
pub struct File {
    pub source: Text,
    pub documents: Vec<Document>,
}

impl File {
    pub fn read(path: &Path) -> Result<Self, Unreadable> {
        Text::read(path)?.parse()
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// Each document, or in place of a `kind: List` its items.
    pub fn objects(&self) -> Vec<Object<'_>> {
        let mut objects = Vec::new();
        for document in &self.documents {
            Object { value: &document.value, layout: &document.layout }.unpack(&mut objects);
        }
        objects
    }

    /// A warning for each key that a mapping gives twice.
    pub fn repeated_keys(&self) -> impl Iterator<Item = Finding> {
        self.documents.iter().flat_map(|document| &document.repeated_keys).map(|(key, line)| {
            let message = format!("`{key}` is given twice; kubectl keeps only this later value");
            Finding::new(&rules::KEY_REPEATED, message).file(self.path()).line(*line)
        })
    }
}

/// A document or list item, which may be any value.
#[derive(Clone, Copy, Debug)]
pub struct Object<'a> {
    pub value: &'a Value,
    pub layout: &'a Node,
}

impl<'a> Object<'a> {
    /// Empty if absent.
    pub fn api_version(&self) -> &'a str {
        self.value["apiVersion"].as_str().unwrap_or_default()
    }

    /// Empty if absent.
    pub fn kind(&self) -> &'a str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    pub fn line_of(&self, path: &FieldPath) -> usize {
        self.layout.line_of(path)
    }

    /// Itself, or the items of a `kind: List`.
    pub fn objects(self) -> Vec<Self> {
        let mut objects = Vec::new();
        self.unpack(&mut objects);
        objects
    }

    fn unpack(self, objects: &mut Vec<Self>) {
        let Some(items) = list_items(self.value) else { return objects.push(self) };
        let written = self.layout.entry("items").map(|entry| &entry.value);
        for (index, value) in items.iter().enumerate() {
            let layout = written.and_then(|list| list.item(index)).unwrap_or(self.layout);
            Object { value, layout }.unpack(objects);
        }
    }
}

/// The objects in a `kind: List`. A custom kind may end in `List` too, but its items are not
/// whole objects.
pub fn list_items(value: &Value) -> Option<&Vec<Value>> {
    let kind = value["kind"].as_str()?;
    let items = value["items"].as_array()?;
    (kind == "List" || (kind.ends_with("List") && items.iter().all(names_a_type))).then_some(items)
}

fn names_a_type(item: &Value) -> bool {
    item["kind"].is_string() || item["apiVersion"].is_string()
}

/// As kubectl does, takes the items of a `WidgetList` for Widgets unless they say otherwise. A
/// document with a name is an object of a custom kind, since a list has none.
fn give_items_their_kind(list: &mut Value) {
    let Some(kind) = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List")) else {
        return;
    };
    let is_named = ["name", "generateName"].iter().any(|key| list["metadata"][key].is_string());
    if kind.is_empty() || is_named {
        return;
    }
    let (kind, api_version) = (Value::from(kind), list["apiVersion"].clone());
    for item in list.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten() {
        if item.is_object() && !names_a_type(item) {
            (item["kind"], item["apiVersion"]) = (kind.clone(), api_version.clone());
        }
    }
}
