//! Finds the schemars attributes that left no trace in the schema.

use serde_json::Value;

use super::declarations::Declaration;
use crate::lower::report::Fault;
use crate::lower::rules::ATTRIBUTE_INEFFECTIVE;
use crate::lower::tree::{Cure, Disagreement, Keywords, Site};
use crate::syntax::Arguments;

/// Each attribute, what it is for, and the keywords of which it sets at least one.
const ATTRIBUTES: [(&str, &str, &[&str]); 6] = [
    ("length", "a string or a list", &["minLength", "maxLength", "minItems", "maxItems"]),
    ("range", "a number", &["minimum", "maximum"]),
    ("pattern", "a string", &["pattern"]),
    ("regex", "a string", &["pattern"]),
    ("contains", "a string", &["pattern", "contains"]),
    ("inner", "a list", &["items"]),
];

/// `keywords` are those of the node that `declarations` stand for.
pub fn attributes(declarations: &[Declaration], keywords: &Keywords) -> Vec<Disagreement> {
    // With `from`, the schema is that of another type.
    let is_read = |it: &&Declaration| {
        let is_proxied = |name| it.member.is_some_and(|(item, _)| item.attributes.has(name));
        !is_proxied("from") && !is_proxied("try_from")
    };
    let found = declarations.iter().filter(is_read).filter_map(|declaration| {
        let fault = first_lost(&declaration.attributes.schemars, keywords)?;
        Some(Disagreement { site: declaration.site.clone(), fault, cure: Cure::Nothing })
    });
    found.collect()
}

/// For a keyword beside a `$ref` that would have to change the type behind it.
pub fn extension(keyword: &str, site: &Site) -> Disagreement {
    let message =
        format!("`{keyword}` has no effect here, since it does not reach into a named type");
    let fault =
        Fault::new(&ATTRIBUTE_INEFFECTIVE, message).help("say it on that type, or with a marker");
    Disagreement { site: site.clone(), fault, cure: Cure::Nothing }
}

fn first_lost(arguments: &Arguments, keywords: &Keywords) -> Option<Fault> {
    arguments.0.iter().find_map(|argument| {
        let (name, subject, sets) = ATTRIBUTES.iter().find(|(name, ..)| *name == argument.name)?;
        if let ("inner", Some(Value::Object(items))) = (*name, keywords.get("items")) {
            return first_lost(&argument.nested, items);
        } else if sets.iter().any(|keyword| keywords.contains_key(*keyword)) {
            return None;
        }
        let (why, help) = match keywords.contains_key("$ref") {
            true => (
                "does not reach into a named type".to_owned(),
                "add `#[schemars(inline)]` to that type, or say it with a marker",
            ),
            false => (format!("is for {subject}"), "say it with a marker, or remove it"),
        };
        let message = format!("`#[schemars({name})]` has no effect here, since it {why}");
        Some(Fault::new(&ATTRIBUTE_INEFFECTIVE, message).help(help).line(Some(argument.line)))
    })
}
