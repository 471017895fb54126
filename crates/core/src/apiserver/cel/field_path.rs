//! A rule's `fieldPath`: `.name` and `['name']` steps below the rule.

use crate::model::Schema;
use crate::path::{FieldPath, Segment};
use crate::wording::did_you_mean;

/// The field that `text` names, relative to `schema`.
pub fn resolve(text: &str, schema: &Schema) -> Result<FieldPath, String> {
    let (mut path, mut schema, mut rest) = (FieldPath::root(), Some(schema), text);
    while !rest.is_empty() {
        let (name, after) = step(rest).ok_or_else(|| {
            format!(
                "cannot be read from `{rest}` on; write it like `.limits['a.b']`, with no \
                 list items"
            )
        })?;
        schema = match schema {
            Some(parent) if parent.properties.contains_key(&name) => parent.properties.get(&name),
            Some(parent)
                if parent.properties.is_empty() && parent.additional_properties.is_some() =>
            {
                parent.value_schema()
            }
            _ => {
                let known = schema.into_iter().flat_map(|parent| parent.properties.keys());
                let hint = did_you_mean(&name, known.map(String::as_str));
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                return Err(format!("names `{name}`, which is not a field there{hint}"));
            }
        };
        path.push(Segment::Key(name));
        rest = after;
    }
    Ok(path)
}

fn step(text: &str) -> Option<(String, &str)> {
    if let Some(rest) = text.strip_prefix('.') {
        let (name, after) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
        return (!name.is_empty()).then(|| (name.to_owned(), after));
    }
    let mut characters = text.strip_prefix("['")?.chars();
    let mut name = String::new();
    loop {
        name.push(match characters.next()? {
            '\'' => return Some((name, characters.as_str().strip_prefix(']')?)),
            '\\' => {
                let position = "abfnrtv'\\".find(characters.next()?)?;
                char::from(b"\x07\x08\x0C\n\r\t\x0B'\\"[position])
            }
            other => other,
        });
    }
}
