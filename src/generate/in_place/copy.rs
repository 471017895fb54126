//! One CRD of a file, as far as the file spells it out. Every condition counts as true.

use std::ops::Range;

use crdsmith_core::finding::Finding;
use crdsmith_core::model::{CRD_API_VERSION, CRD_KIND, Conversion};
use crdsmith_core::yaml::{self, Document};
use serde_json::{Value, json};

use super::lines::{Action, Line};
use super::outline::{self, Block, find};
use super::refusal;

pub const METADATA_MAPS: [&str; 2] = ["labels", "annotations"];

pub struct CrdCopy {
    /// Empty if the template computes it, and also the group or the plural.
    pub name: String,
    pub kind: String,
    pub keys: Vec<Block>,
    /// The file's lines up to the CRD's last, with those that are not read left empty.
    pub plain: String,
    pub document: Result<Document, Box<Finding>>,
}

pub fn all(lines: &mut [Line]) -> Vec<CrdCopy> {
    let is_crd = |keys: &Vec<Block>| find(keys, "kind").is_some_and(|it| it.scalar == CRD_KIND);
    let objects = outline::objects(lines).into_iter();
    objects.filter(is_crd).map(|keys| CrdCopy::read(lines, keys)).collect()
}

impl CrdCopy {
    fn read(lines: &[Line], keys: Vec<Block>) -> Self {
        let whole = keys[0].lines.start..keys[keys.len() - 1].lines.end;
        let plain = text_of(lines, whole, &unread(lines, &keys));
        let mut document = parse(lines, &keys, &plain);
        let text = |path: &[&str]| {
            let read =
                document.as_ref().ok().map(|it| path.iter().fold(&it.value, |at, key| &at[key]));
            let written = block_at(lines, &keys, path).filter(|it| !it.has_output(lines));
            read.and_then(Value::as_str).map(String::from).or(written.map(|it| it.scalar))
        };
        let kind = text(&["spec", "names", "kind"]).unwrap_or_default();
        let by_spec = text(&["spec", "names", "plural"]).zip(text(&["spec", "group"]));
        let by_spec = by_spec.map(|(plural, group)| format!("{plural}.{group}"));
        let name = text(&["metadata", "name"]).or(by_spec).unwrap_or_default();
        if let Ok(Document { value: Value::Object(object), .. }) = &mut document {
            object.entry("apiVersion").or_insert(CRD_API_VERSION.into());
            let mut set = |parent: &str, key: &str, value: Value| {
                let parent = object.entry(parent).or_insert(Value::Null);
                if parent.is_object() || parent.is_null() {
                    parent[key] = value;
                }
            };
            set("metadata", "name", name.as_str().into());
            if let Some(block) = templated_conversion(lines, &keys) {
                set("spec", "conversion", json!(stand_in(lines, &block)));
            }
        }
        Self { name, kind, keys, plain, document }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.kind == name
    }

    /// Counted from 0.
    pub fn first_line(&self) -> usize {
        self.keys[0].lines.start
    }
}

pub fn block_at(lines: &[Line], keys: &[Block], path: &[&str]) -> Option<Block> {
    let (first, rest) = path.split_first()?;
    let block = find(keys, first)?;
    if rest.is_empty() {
        Some(block.clone())
    } else {
        block_at(lines, &block.children(lines), rest)
    }
}

pub fn templated_conversion(lines: &[Line], keys: &[Block]) -> Option<Block> {
    let has_action =
        |it: &Block| lines[it.lines.clone()].iter().any(|it| it.action != Action::None);
    block_at(lines, keys, &["spec", "conversion"]).filter(has_action)
}

/// The lines of the wrapper that only rendering gives a meaning.
fn unread(lines: &[Line], keys: &[Block]) -> Vec<Range<usize>> {
    let mut unread = Vec::from_iter(templated_conversion(lines, keys).map(|it| it.lines));
    let mut pending: Vec<_> = keys.iter().filter(|it| it.key != "spec").cloned().collect();
    while let Some(block) = pending.pop() {
        let is_map = block.key == "metadata" || METADATA_MAPS.contains(&block.key.as_str());
        if is_map && block.scalar.is_empty() {
            pending.extend(block.children(lines));
        } else if block.has_output(lines) {
            unread.push(block.lines);
        }
    }
    unread
}

fn text_of(lines: &[Line], whole: Range<usize>, unread: &[Range<usize>]) -> String {
    let mut text = "\n".repeat(whole.start);
    for at in whole {
        if !unread.iter().any(|it| it.contains(&at)) {
            text += &lines[at].plain;
        }
        text.push('\n');
    }
    text
}

fn parse(lines: &[Line], keys: &[Block], plain: &str) -> Result<Document, Box<Finding>> {
    let known = ["apiVersion", "kind", "metadata", "spec", "status"];
    if let Some(stray) = keys.iter().find(|it| !known.contains(&it.key.as_str())) {
        let message = "this line is no key of a CRD";
        return Err(refusal(stray.lines.start, message, "indent it with spaces, or remove it"));
    }
    if let Some(at) = computed_spec(lines, keys) {
        let message =
            "the template computes a part of the CRD's `spec`, which only the sources can give";
        let help = "write the value out, or put it behind `{{ if }}` on lines of its own; if the \
                    braces are meant as text, write `{{ \"{{\" }}`";
        return Err(refusal(at, message, help));
    }
    let invalid = |line: usize, message: &str| {
        refusal(line.saturating_sub(1), format!("the CRD is not YAML: {message}"), "correct that")
    };
    let mut documents = yaml::read(plain).map_err(|error| invalid(error.line, &error.message))?;
    let document = documents.pop().ok_or_else(|| invalid(1, "it is empty"))?;
    let specs = || keys.iter().filter(|it| it.key == "spec");
    let is_in_spec = |line: usize| specs().any(|it| it.lines.contains(&(line - 1)));
    if let Some((key, line)) = document.repeated_keys.iter().find(|(_, line)| is_in_spec(*line)) {
        let message = format!("`{key}` is written twice, so it is unclear which to keep in step");
        return Err(refusal(line - 1, message, "keep one, and start each object with `---`"));
    }
    Ok(document)
}

/// The first line whose output is, or may be, a part of what the sources give.
fn computed_spec(lines: &[Line], keys: &[Block]) -> Option<usize> {
    let spec = find(keys, "spec")?;
    let children = spec.children(lines);
    let generated = children.iter().filter(|it| it.key != "conversion");
    let inside = generated.flat_map(|it| it.lines.clone()).find(|at| lines[*at].is_output());
    let is_complete =
        ["group", "names", "scope", "versions"].iter().all(|key| find(&children, key).is_some());
    inside.or(spec.hidden_keys(lines).filter(|_| !is_complete))
}

/// What a templated `conversion` spells out, with a service in place of one that it computes.
fn stand_in(lines: &[Line], block: &Block) -> Conversion {
    let mut unread = Vec::new();
    let mut pending = block.children(lines);
    while let Some(block) = pending.pop() {
        match block.scalar.is_empty() && block.key != "conversionReviewVersions" {
            true => pending.extend(block.children(lines)),
            false => unread.extend(block.has_output(lines).then_some(block.lines)),
        }
    }
    let read = yaml::read(&text_of(lines, block.body(), &unread)).ok().and_then(|mut it| it.pop());
    let mut conversion: Conversion =
        read.and_then(|it| serde_json::from_value(it.value).ok()).unwrap_or_default();
    if conversion.strategy == "None" && conversion.webhook.is_none() {
        return conversion;
    }
    conversion.strategy = "Webhook".into();
    let webhook = conversion.webhook.get_or_insert_default();
    if webhook.conversion_review_versions.is_empty() {
        webhook.conversion_review_versions.push("v1".into());
    }
    let client = webhook.client_config.get_or_insert_default();
    if client.url.is_none() {
        let service = client.service.get_or_insert_default();
        for (field, stand_in) in
            [(&mut service.name, "webhook"), (&mut service.namespace, "system")]
        {
            if field.is_empty() {
                *field = stand_in.into();
            }
        }
    }
    conversion
}
