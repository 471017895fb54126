//! Markers, paths and YAML.

use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml::{self, Node, NodeKind};
use crdsmith_rust::lower;
use serde_json::json;

use super::values;

/// Any doc comment can be read.
pub fn markers(input: &str) {
    lower::read_doc(input);
}

/// A path prints as something that reads back equal.
pub fn paths(input: &str) {
    if let Ok(path) = input.parse::<FieldPath>() {
        assert_eq!(path.to_string().parse().ok(), Some(path));
    }
    let keyed = FieldPath::root().key(input).key("a");
    assert_eq!(keyed.to_string().parse().ok(), Some(keyed));
}

/// Every span is a slice of the text, and masking a line break changes no other value.
pub fn reader(input: &str) {
    fn check_spans(text: &str, node: &Node) {
        assert!(text.get(node.span.clone()).is_some(), "{node:?}");
        match &node.kind {
            NodeKind::Sequence { items, .. } => items.iter().for_each(|it| check_spans(text, it)),
            NodeKind::Mapping { entries, .. } => (entries.iter())
                .flat_map(|entry| [&entry.key, &entry.value])
                .for_each(|node| check_spans(text, node)),
            _ => {}
        }
    }
    for document in yaml::read(input).unwrap_or_default() {
        check_spans(input, &document.layout);
    }
    if let Ok(plain) = yaml::read(&format!("#\n{input}")) {
        assert_eq!(yaml::read(&format!("#\u{2028}{input}")).map(values), Ok(values(plain)));
    }
}

/// Any text survives as a key and as a value, and writing is stable for whatever can be read.
pub fn emitter(input: &str) {
    let read_back = |written: &str| yaml::read(written).expect(written).remove(0).value;
    let value = json!({input: [input, {"a": input}]});
    if let Ok(written) = yaml::emit(&value) {
        assert_eq!(read_back(&written), value, "{written}");
    }
    for document in yaml::read(input).unwrap_or_default() {
        if let Ok(written) = yaml::emit(&json!({"a": document.value})) {
            assert_eq!(yaml::emit(&read_back(&written)), Ok(written));
        }
    }
}
