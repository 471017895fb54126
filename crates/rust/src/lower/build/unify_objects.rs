//! Merges variants that are objects into one object with all their fields.

use std::collections::BTreeSet;

use crdsmith_core::model::{CelRule, Schema, SchemaType};
use serde_json::Value;

use super::is_number;
use super::markers::cel_name;
use super::unify::{Choice, Loss, Variants, agreed, unify};
use crate::lower::branches::{alternatives, checks_beyond};

pub fn merge(
    mut choices: Vec<Choice>,
    variants: Option<Variants>,
    losses: &mut Vec<Loss>,
) -> Schema {
    if choices.len() == 1 {
        return choices.remove(0).schema;
    }
    let mut merged = Schema::of_type(SchemaType::Object);
    let schemas = || choices.iter().map(|choice| &choice.schema);
    let tag = find_tag(&choices);
    for key in schemas().flat_map(|schema| schema.properties.keys()).collect::<BTreeSet<_>>() {
        let fields = pick(&choices, |schema| schema.properties.get(key).or(schema.value_schema()));
        if variants.is_some_and(|variants| variants.internally_tagged) {
            losses.extend(clash(key, &fields));
        }
        let is_everywhere = fields.len() == choices.len();
        let mut field = unify(fields, None, losses);
        // The server would add the default to the other variants too.
        field.default = field.default.filter(|_| is_everywhere);
        merged.properties.insert(key.clone(), field);
        merged.required.extend(schemas().all(|schema| schema.requires(key)).then(|| key.clone()));
    }
    let values = pick(&choices, Schema::value_schema);
    if schemas().any(Schema::preserves_unknown_fields) {
        merged.preserve_unknown_fields = Some(true);
    } else if !values.is_empty() && merged.properties.is_empty() {
        merged.additional_properties = Some(unify(values, None, losses).into());
    } else if !values.is_empty() {
        merged.preserve_unknown_fields = Some(true);
        if values.iter().any(|it| it.schema.schema_type.is_some() || it.schema.int_or_string) {
            losses.push(Loss::MapValues);
        }
    }
    merged.map_type = agreed(&choices, |schema| &schema.map_type);
    merged.validations = guarded_rules(&choices, tag, &merged, losses);

    let mut branches: Vec<Schema> =
        schemas().map(|schema| checks_beyond(schema, &merged)).collect();
    if let Some(tag) = tag {
        let known: Vec<Value> =
            schemas().flat_map(|it| it.properties[tag].enum_values.clone()).collect();
        let says_more = |branch: &Schema| {
            let mut rest = branch.clone();
            rest.properties.remove(tag);
            rest != Schema::default()
        };
        if branches.iter().any(says_more) {
            // The variant for unknown tags takes those that no other has.
            for branch in branches.iter_mut().filter(|it| !it.properties.contains_key(tag)) {
                let not =
                    Some(Box::new(Schema { enum_values: known.clone(), ..Schema::default() }));
                branch.properties.insert(tag.to_owned(), Schema { not, ..Schema::default() });
            }
            merged.one_of = branches;
        }
    } else if variants.is_some_and(|variants| variants.exclusive) && has_one_key_each(&choices) {
        merged.one_of = branches;
    } else {
        merged.any_of = alternatives(branches.into_iter());
    }
    merged
}

fn pick<'a>(choices: &'a [Choice], part: impl Fn(&'a Schema) -> Option<&'a Schema>) -> Vec<Choice> {
    let picked = choices.iter().filter_map(|Choice { name, schema }| {
        part(schema).map(|part| Choice { name: name.clone(), schema: part.clone() })
    });
    picked.collect()
}

/// A required string whose value says which variant this is. One variant may take any value.
fn find_tag(choices: &[Choice]) -> Option<&str> {
    let is_tag = |key: &&String| {
        let mut seen = Vec::new();
        let mut open = 0;
        for Choice { schema, .. } in choices {
            let tag = schema.properties.get(key).filter(|_| schema.requires(key));
            let Some(tag) = tag.filter(|tag| tag.is(SchemaType::String)) else { return false };
            if tag.enum_values.iter().any(|value| seen.contains(&value)) {
                return false;
            }
            open += usize::from(tag.enum_values.is_empty());
            seen.extend(&tag.enum_values);
        }
        // An open tag of an untagged enum overlaps with the others.
        open == 0 || (open == 1 && choices.iter().any(|it| is_fallback(&it.schema, key)))
    };
    choices[0].schema.required.iter().find(is_tag).map(String::as_str)
}

/// `#[serde(other)]` is a unit variant: any tag, and nothing else.
fn is_fallback(schema: &Schema, tag: &str) -> bool {
    schema.properties.len() == 1
        && schema.properties.get(tag) == Some(&Schema::of_type(SchemaType::String))
}

/// Whether the variants are externally tagged.
fn has_one_key_each(choices: &[Choice]) -> bool {
    let keys = choices.iter().filter_map(|choice| match choice.schema.required.as_slice() {
        [key] if choice.schema.properties.len() <= 1 => Some(key),
        _ => None,
    });
    keys.collect::<BTreeSet<_>>().len() == choices.len()
}

fn clash(field: &str, choices: &[Choice]) -> Option<Loss> {
    let mut typed = choices.iter().filter_map(|Choice { name, schema }| {
        let is_unit = schema.not.as_deref() == Some(&Schema::default());
        Some((name.clone(), schema.schema_type.clone().filter(|_| !is_unit)?))
    });
    let is_excused =
        choices.iter().any(|it| it.schema.schema_type.is_none() && !it.schema.int_or_string);
    let first = typed.next().filter(|_| !is_excused)?;
    let other = typed.find(|(_, ty)| *ty != first.1 && !(is_number(ty) && is_number(&first.1)))?;
    let described = |(name, ty): (String, SchemaType)| (name, format!("of type {ty}"));
    Some(Loss::Clash { field: field.to_owned(), variants: [first, other].map(described) })
}

/// Each variant's CEL rules, made to pass for the other variants.
fn guarded_rules(
    choices: &[Choice],
    tag: Option<&str>,
    merged: &Schema,
    losses: &mut Vec<Loss>,
) -> Vec<CelRule> {
    let mut rules: Vec<CelRule> = Vec::new();
    for Choice { name, schema } in choices {
        for rule in &schema.validations {
            let is_shared = choices.iter().all(|other| other.schema.validations.contains(rule));
            let subjects: &[&str] =
                if rule.rule.contains("oldSelf") { &["self", "oldSelf"] } else { &["self"] };
            let guards: Option<Vec<_>> =
                subjects.iter().map(|it| is_variant(it, schema, tag, merged)).collect();
            let guarded = match guards.filter(|_| rule.optional_old_self != Some(true)) {
                _ if is_shared => rule.clone(),
                Some(guards) => CelRule {
                    rule: format!("!({}) || ({})", guards.join(" && "), rule.rule),
                    ..rule.clone()
                },
                None => {
                    losses.push(Loss::Rule(name.clone()));
                    continue;
                }
            };
            if !rules.contains(&guarded) {
                rules.push(guarded);
            }
        }
    }
    rules
}

/// A CEL test that `subject` is this variant, by its tag or by the fields that only it requires.
fn is_variant(
    subject: &str,
    variant: &Schema,
    tag: Option<&str>,
    merged: &Schema,
) -> Option<String> {
    let tests: Vec<String> = match tag {
        Some(tag) => {
            let values = Value::from(variant.properties[tag].enum_values.clone());
            vec![format!("{subject}.{} in {values}", cel_name(tag))]
        }
        None => (variant.required.iter().filter(|key| !merged.requires(key)))
            .map(|key| format!("has({subject}.{})", cel_name(key)))
            .collect(),
    };
    (!tests.is_empty()).then(|| tests.join(" && "))
}
