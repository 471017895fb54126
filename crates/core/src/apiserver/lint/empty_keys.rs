//! Keys that say nothing, and that the server therefore drops. Only a file's layout shows them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::resources::empty_lists;
use super::rules::CRD_KEY_EMPTY;
use crate::finding::Finding;
use crate::model::Crd;
use crate::path::{FieldPath, Segment};
use crate::wording::count;
use crate::yaml::{Node, NodeKind};

/// The model keeps these when they are empty, and the server does not.
const TEXTS: [&str; 8] = [
    "description",
    "title",
    "format",
    "pattern",
    "type",
    "message",
    "messageExpression",
    "fieldPath",
];

/// What the server refuses for being empty, and then one finding for each keyword that it drops.
/// `value` is the CRD as the model writes it.
pub fn check(crd: &Crd, value: &Value, layout: &Node) -> Vec<Finding> {
    let mut found = empty_lists(crd, layout);
    let (mut spec, mut dropped) = (FieldPath::root().key("spec"), Vec::new());
    if let Some(layout) = layout.at(&spec) {
        visit(layout, &value["spec"], false, &mut spec, &mut dropped);
    }
    dropped.retain(|path| found.iter().all(|refusal| refusal.path.as_ref() != Some(path)));
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for path in &dropped {
        by_key.entry(path.last_key().unwrap_or_default()).or_default().push(path);
    }
    found.extend(by_key.into_iter().map(|(key, paths)| {
        let elsewhere = match paths.len() - 1 {
            0 => String::new(),
            more => format!(" and at {}", count(more, "more place")),
        };
        let message = format!(
            "`{key}` says nothing here{elsewhere}, so the server drops it and then differs from the file"
        );
        let lines: Vec<_> = paths.iter().map(|path| layout.line_of(path)).collect();
        let finding = Finding::new(&CRD_KEY_EMPTY, message).crd(crd.name()).help("remove it");
        finding.path(paths[0].clone()).with("lines", lines)
    }));
    found
}

/// With `has_names`, the keys of `written` are the author's field names and no keywords.
fn visit(
    written: &Node,
    kept: &Value,
    has_names: bool,
    path: &mut FieldPath,
    dropped: &mut Vec<FieldPath>,
) {
    match &written.kind {
        NodeKind::Sequence { items, .. } => {
            for (index, item) in items.iter().enumerate() {
                path.push(Segment::Index(index));
                visit(item, &kept[index], false, path, dropped);
                path.pop();
            }
        }
        NodeKind::Mapping { entries, .. } => {
            let counts = |index: &usize| entries.position(&entries[*index].name) == Some(*index);
            for entry in (0..entries.len()).filter(counts).map(|index| &entries[index]) {
                let keyword = if has_names { "" } else { entry.name.as_str() };
                path.push(Segment::key(&entry.name));
                match kept.get(&entry.name).filter(|value| !is_dropped(keyword, value)) {
                    None => dropped.push(path.clone()),
                    Some(_) if matches!(keyword, "default" | "example" | "enum") => {}
                    Some(value) => {
                        visit(&entry.value, value, keyword == "properties", path, dropped)
                    }
                }
                path.pop();
            }
        }
        NodeKind::Scalar(_) | NodeKind::Alias => {}
    }
}

fn is_dropped(keyword: &str, value: &Value) -> bool {
    (value == "" && TEXTS.contains(&keyword))
        || (*value == false && keyword == "preserveUnknownFields")
}
