//! `maxDescLen`: cutting descriptions where controller-gen cuts them.

use std::sync::LazyLock;

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use regex::Regex;

/// Applies to each node the limit of the deepest path that covers it. A negative one keeps all.
pub fn limit(root: &mut Schema, limits: &[(&FieldPath, i64)]) {
    let original = limits.iter().any(|(path, _)| !path.is_root()).then(|| root.clone());
    let mut limits = limits.to_vec();
    limits.sort_by_key(|(path, _)| path.segments().len());
    for (path, bytes) in limits {
        let Some(subtree) = root.at_mut(path) else { continue };
        if let Some(uncut) = original.as_ref().and_then(|original| original.at(path)) {
            subtree.clone_from(uncut);
        }
        if let Ok(bytes) = usize::try_from(bytes) {
            subtree.for_each_mut(&mut |node| {
                node.description = node.description.take().and_then(|text| cut(text, bytes));
            });
        }
    }
}

fn cut(text: String, bytes: usize) -> Option<String> {
    static SENTENCE_END: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\p{STerm}").expect("the pattern is valid"));
    if bytes == 0 {
        return None;
    }
    if text.len() <= bytes {
        return Some(text);
    }
    let kept = &text[..text.floor_char_boundary(bytes)];
    if let Some(end) = SENTENCE_END.find_iter(kept).last().filter(|end| end.start() > 0) {
        return Some(kept[..end.end()].to_owned());
    }
    let end = kept.rfind(char::is_whitespace).filter(|space| *space > 0).unwrap_or(kept.len());
    Some(format!("{}...", &kept[..end]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn cuts_at_a_sentence_then_a_word_then_a_character() {
        for (text, bytes, expected) in [
            ("One. Two three.", 15, Some("One. Two three.")),
            ("One. Two three.", 14, Some("One.")),
            ("See k8s.io for more", 12, Some("See k8s.")),
            ("One two three", 9, Some("One two...")),
            (".hidden", 4, Some(".hid...")),
            ("ééé", 3, Some("é...")),
            ("一。二三四", 10, Some("一。")),
            ("One.", 0, None),
        ] {
            assert_eq!(cut(text.into(), bytes).as_deref(), expected, "{text} at {bytes}");
        }
    }

    #[test]
    fn the_deepest_limit_holds() {
        let leaf = json!({"description": "One. Two."});
        let schema =
            json!({"description": "Root.", "properties": {"a": leaf, "b": leaf, "c": leaf}});
        let mut schema: Schema = serde_json::from_value(schema).unwrap();
        let (a, b) = ("a".parse().unwrap(), "b".parse().unwrap());
        limit(&mut schema, &[(&a, -1), (&FieldPath::root(), 0), (&b, 5)]);
        let expected = json!({"properties": {"a": leaf, "b": {"description": "One."}, "c": {}}});
        assert_eq!(serde_json::to_value(schema).unwrap(), expected);
    }
}
