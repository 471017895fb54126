//! Anchors, aliases and merge keys, and the two bounds on what they expand to: go-yaml's guard
//! against "excessive aliasing" in a document, and our own on memory in a file.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::limits;

#[derive(Default)]
pub struct Anchors {
    by_id: HashMap<usize, Anchored>,
    copied: Weight,
    /// The nodes that go-yaml has decoded in this document. Keys count, and an alias counts all
    /// that it stands for again.
    decoded: usize,
    aliased: usize,
}

struct Anchored {
    value: Value,
    weight: Weight,
    decoded: usize,
}

impl Anchors {
    pub fn start_document(&mut self) {
        self.by_id.clear();
        // The document is a node itself.
        (self.decoded, self.aliased) = (1, 0);
    }

    /// Counts a node, and gives the mark that `define` needs for it.
    pub fn start_node(&mut self) -> Result<usize, String> {
        self.decoded += 1;
        self.check_share().map(|()| self.decoded - 1)
    }

    /// go-yaml decodes neither a `<<` nor its list of sources, only the sources.
    pub fn discount_merge(&mut self, has_list: bool) {
        self.decoded -= 1 + usize::from(has_list);
    }

    pub fn define(&mut self, id: usize, value: &Value, mark: usize) -> Result<(), String> {
        let (weight, decoded) = (Weight::of(value), self.decoded - mark);
        self.copied.add(weight)?;
        self.by_id.insert(id, Anchored { value: value.clone(), weight, decoded });
        Ok(())
    }

    /// The value of an alias that stands `depth` levels down.
    pub fn expand(&mut self, id: usize, depth: usize) -> Result<Value, String> {
        let anchored = self.by_id.get(&id).ok_or("this alias stands inside its own anchor")?;
        check_depth(depth + anchored.weight.depth)?;
        self.decoded += anchored.decoded;
        self.aliased += anchored.decoded;
        self.check_share()?;
        self.copied.add(anchored.weight)?;
        Ok(anchored.value.clone())
    }

    fn check_share(&self) -> Result<(), String> {
        if self.aliased <= 100 || self.decoded <= 1000 {
            return Ok(());
        }
        let beyond = self.decoded.clamp(400_000, 4_000_000) - 400_000;
        let allowed = 0.99 - 0.89 * (beyond as f64 / 3_600_000.0);
        if self.aliased as f64 / self.decoded as f64 <= allowed {
            return Ok(());
        }
        Err("aliases expand past the limit at which kubectl refuses a document for \"excessive \
             aliasing\"; write more of the values out"
            .into())
    }
}

pub fn check_depth(depth: usize) -> Result<(), String> {
    if depth <= limits::NESTING { Ok(()) } else { Err(too_deep()) }
}

pub fn too_deep() -> String {
    format!("values nest deeper than the limit of {} levels", limits::NESTING)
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

    fn add(&mut self, copy: Self) -> Result<(), String> {
        self.values += copy.values;
        self.bytes += copy.bytes;
        if self.values <= limits::ALIAS_VALUES && self.bytes <= limits::ALIAS_BYTES {
            return Ok(());
        }
        let (values, mebibytes) = (limits::ALIAS_VALUES, limits::ALIAS_BYTES >> 20);
        Err(format!(
            "anchors and aliases expand past the limit of {values} values or {mebibytes} MiB in \
             one file; split the file, or write the values out"
        ))
    }
}

/// go-yaml v2 applies `<<` where it stands, so it overrides the keys above it.
pub fn merge(into: &mut Map<String, Value>, source: Value) -> Result<(), &'static str> {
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
