//! How property names are spelled in CEL.

use std::borrow::Cow;

const KEYWORDS: &str = "true false null in as break const continue else for function if import \
                        let loop package namespace return var void while";
const ESCAPES: [(&str, &str); 4] =
    [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];

pub fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// The CEL name of a property, if it can have one.
pub fn escape(property: &str) -> Option<String> {
    let spellable = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-' | '/');
    if property.chars().next()?.is_ascii_digit() || !property.chars().all(spellable) {
        return None;
    }
    if is_keyword(property) {
        return Some(format!("__{property}__"));
    }
    Some(ESCAPES.iter().fold(property.to_owned(), |name, (raw, code)| name.replace(raw, code)))
}

/// The property that a CEL name stands for, unless it holds an unknown escape.
pub fn unescape(name: &str) -> Option<Cow<'_, str>> {
    if !name.contains("__") {
        return Some(name.into());
    }
    let (mut property, mut rest) = (String::new(), name);
    while let Some(first) = rest.chars().next() {
        let word = (rest.strip_prefix("__").and_then(|inner| inner.split_once("__")))
            .map(|(word, _)| word)
            .filter(|word| !word.is_empty() && !word.contains('_'));
        let Some(word) = word else {
            property.push(first);
            rest = &rest[first.len_utf8()..];
            continue;
        };
        let (code, after) = rest.split_at(word.len() + 4);
        match ESCAPES.iter().find(|(_, known)| *known == code) {
            Some((raw, _)) => property.push_str(raw),
            None if code == name && is_keyword(word) => property.push_str(word),
            None => return None,
        }
        rest = after;
    }
    Some(property.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_go_there_and_back() {
        for (property, name) in [
            ("min_size", "min_size"),
            ("namespace", "__namespace__"),
            ("a.b/c-d", "a__dot__b__slash__c__dash__d"),
            ("a___b", "a__underscores___b"),
            ("_-", "___dash__"),
        ] {
            assert_eq!(escape(property).as_deref(), Some(name));
            assert_eq!(unescape(name).as_deref(), Some(property));
        }
        assert_eq!([escape(""), escape("1a"), escape("a b")], [None, None, None]);
        assert_eq!([unescape("a__b__c"), unescape("x__if__")], [None, None]);
    }
}
