//! Where a template reads a chart's values.

use crdsmith_core::path::{FieldPath, Segment};

/// The lines that read `path` from `.Values`, directly or inside a `with` on one of its parents.
pub fn value_uses<'a>(
    document: &[(usize, &'a str)],
    path: &FieldPath,
) -> impl Iterator<Item = (usize, &'a str)> {
    let keys = path.segments().iter().filter_map(|segment| match segment {
        Segment::Key(key) => Some(format!(".{key}")),
        _ => None,
    });
    let keys: Vec<_> = keys.collect();
    let has = |line: &str, name: &str, is_whole: bool| {
        let goes_on = |c: char| c.is_alphanumeric() || c == '_' || (is_whole && c == '.');
        line.match_indices(name).any(|(at, _)| !line[at + name.len()..].starts_with(goes_on))
    };
    let entered = (1..keys.len()).filter(|depth| {
        let parent = format!(".Values{}", keys[..*depth].concat());
        document.iter().any(|(_, line)| has(line, &parent, true))
    });
    let mut names: Vec<_> = entered.map(|depth| keys[depth..].concat()).collect();
    names.push(format!(".Values{}", keys.concat()));
    let uses = move |line: &str| {
        // `.Values.other.key` ends in a relative name too, but is not read through the parent.
        let line = &dotted(line);
        let words = line
            .split([' ', '(', ')', '|', '{', '}'])
            .map(|word| word.trim_start_matches(|c| c != '.'));
        words
            .into_iter()
            .any(|word| names.iter().any(|name| word.starts_with(name) && has(word, name, false)))
    };
    document.iter().copied().filter(move |(_, line)| line.contains("{{") && uses(line))
}

/// `index .Values "a" "b"` as `index .Values.a.b`.
fn dotted(line: &str) -> String {
    match ["index ", "get ", "hasKey "].iter().any(|function| line.contains(function)) {
        true => line.replace(" \"", ".").replace('"', ""),
        false => line.to_owned(),
    }
}
