//! Finds one structural schema that accepts and keeps what any of several do.
//!
//! Types and properties can only stand outside junctors, so they are merged there. What tells the
//! choices apart goes into branches, which may hold nothing but checks.

use std::collections::BTreeMap;

use crdsmith_core::model::{Schema, SchemaType};
use serde_json::Value;

use super::{any_value, only_null, unify_objects};
use crate::lower::branches::{alternatives, checks_beyond};

#[derive(Clone)]
pub struct Choice {
    /// The variant that it comes from.
    pub name: String,
    pub schema: Schema,
}

/// How the choices relate, when they are the variants of one enum.
#[derive(Clone, Copy)]
pub struct Variants {
    pub exclusive: bool,
    pub internally_tagged: bool,
}

/// What the one schema cannot say.
#[derive(PartialEq)]
pub enum Loss {
    /// It has no `type`.
    Untyped,
    /// One variant is a map, whose values cannot be checked beside the others' fields.
    MapValues,
    /// This variant has a CEL rule that must not apply to the others.
    Rule(String),
    /// Each variant comes with the field's type in it.
    Clash { field: String, variants: [(String, String); 2] },
}

pub fn unify(
    mut choices: Vec<Choice>,
    variants: Option<Variants>,
    losses: &mut Vec<Loss>,
) -> Schema {
    let Some(first) = choices.first() else { return any_value() };
    let agreed = |read: fn(&Schema) -> &Option<_>| agreed(&choices, read);
    let default: Option<Value> = agreed(|schema| &schema.default);
    let description = choices.iter().find_map(|choice| choice.schema.description.clone());
    let nullable = choices.iter().any(|choice| choice.schema.nullable);
    let mut schema = if choices.iter().all(|choice| is_alike(&choice.schema, &first.schema)) {
        first.schema.clone()
    } else {
        choices.retain(|choice| !is_alike(&choice.schema, &only_null()));
        by_type(choices, variants, losses)
    };
    schema.nullable = nullable && schema.enum_values.is_empty();
    Schema { default, description, ..schema }
}

/// The value that all choices give a keyword.
pub fn agreed<T: Clone + PartialEq>(
    choices: &[Choice],
    read: fn(&Schema) -> &Option<T>,
) -> Option<T> {
    let first = read(&choices.first()?.schema);
    first.clone().filter(|_| choices.iter().all(|choice| read(&choice.schema) == first))
}

/// Equal, but for what `unify` decides for the node itself.
pub fn is_alike(a: &Schema, b: &Schema) -> bool {
    let bare = |schema: &Schema| Schema {
        description: None,
        default: None,
        nullable: false,
        ..schema.clone()
    };
    bare(a) == bare(b)
}

fn by_type(choices: Vec<Choice>, variants: Option<Variants>, losses: &mut Vec<Loss>) -> Schema {
    if choices
        .iter()
        .any(|choice| choice.schema.schema_type.is_none() && !choice.schema.int_or_string)
    {
        lose_rules(&choices, has_rules_below, losses);
        return any_value();
    }
    let has_floats = choices.iter().any(|choice| choice.schema.is(SchemaType::Number));
    let mut groups: BTreeMap<String, Vec<Choice>> = BTreeMap::new();
    for mut choice in choices.iter().cloned().flat_map(split_int_or_string) {
        if has_floats && choice.schema.is(SchemaType::Integer) {
            (choice.schema.schema_type, choice.schema.format) = (Some(SchemaType::Number), None);
        }
        let ty = choice.schema.schema_type.as_ref().map(SchemaType::to_string);
        groups.entry(ty.unwrap_or_default()).or_default().push(choice);
    }
    let is_mixed = groups.len() > 1;
    if is_mixed {
        lose_rules(&choices, has_rules_below, losses);
    }
    let mut merged: Vec<Schema> = Vec::new();
    for (ty, group) in groups {
        merged.push(match SchemaType::from(ty) {
            SchemaType::Object => unify_objects::merge(group, variants, losses),
            SchemaType::Array => lists(group, losses),
            ty => scalars(ty, &group, losses),
        });
    }
    if is_mixed { mixed(merged, losses) } else { merged.pop().unwrap_or_else(only_null) }
}

/// The server runs no rule in or below a node without a type.
fn has_rules_below(schema: &Schema) -> bool {
    !schema.validations.is_empty() || schema.children().any(|(_, child)| has_rules_below(child))
}

fn lose_rules(choices: &[Choice], has_rules: fn(&Schema) -> bool, losses: &mut Vec<Loss>) {
    let with_rules = choices.iter().filter(|choice| has_rules(&choice.schema));
    losses.extend(with_rules.map(|choice| Loss::Rule(choice.name.clone())));
}

fn split_int_or_string(choice: Choice) -> Vec<Choice> {
    if !choice.schema.int_or_string {
        return vec![choice];
    }
    let half = |ty| Choice {
        name: choice.name.clone(),
        schema: Schema {
            schema_type: Some(ty),
            int_or_string: false,
            any_of: Vec::new(),
            ..choice.schema.clone()
        },
    };
    vec![half(SchemaType::Integer), half(SchemaType::String)]
}

/// A schema of this type with the CEL rules that all choices have.
fn with_shared_rules(ty: SchemaType, choices: &[Choice], losses: &mut Vec<Loss>) -> Schema {
    let validations = choices[0].schema.validations.clone();
    if choices.iter().any(|choice| choice.schema.validations != validations) {
        lose_rules(choices, |schema| !schema.validations.is_empty(), losses);
    }
    Schema { validations, ..Schema::of_type(ty) }
}

fn scalars(ty: SchemaType, choices: &[Choice], losses: &mut Vec<Loss>) -> Schema {
    let mut schema = with_shared_rules(ty, choices, losses);
    schema.format = agreed(choices, |schema| &schema.format);
    if choices.iter().all(|choice| !choice.schema.enum_values.is_empty()) {
        for value in choices.iter().flat_map(|choice| &choice.schema.enum_values) {
            if !schema.enum_values.contains(value) {
                schema.enum_values.push(value.clone());
            }
        }
        return schema;
    }
    match alternatives(choices.iter().map(|choice| checks_beyond(&choice.schema, &schema))) {
        branches if branches.len() > 1 => Schema { any_of: branches, ..schema },
        mut branches => Schema {
            schema_type: schema.schema_type,
            validations: schema.validations,
            format: schema.format,
            ..branches.pop().unwrap_or_default()
        },
    }
}

fn lists(choices: Vec<Choice>, losses: &mut Vec<Loss>) -> Schema {
    let mut schema = with_shared_rules(SchemaType::Array, &choices, losses);
    let items = choices.iter().map(|Choice { name, schema }| Choice {
        name: name.clone(),
        schema: schema.item_schema().cloned().unwrap_or_else(any_value),
    });
    schema.items = Some(unify(items.collect(), None, losses).into());
    schema.min_items = agreed(&choices, |schema| &schema.min_items);
    schema.max_items = agreed(&choices, |schema| &schema.max_items);
    let keys = &choices[0].schema.list_map_keys;
    if choices.iter().all(|choice| choice.schema.list_map_keys == *keys) {
        schema.list_type = agreed(&choices, |schema| &schema.list_type);
        schema.list_map_keys.clone_from(keys);
    }
    schema.any_of =
        alternatives(choices.iter().map(|choice| checks_beyond(&choice.schema, &schema)));
    schema
}

/// One node for several types. It keeps the keywords that values of the other types pass.
fn mixed(schemas: Vec<Schema>, losses: &mut Vec<Loss>) -> Schema {
    let types: Vec<_> = schemas.iter().filter_map(|schema| schema.schema_type.clone()).collect();
    let mut mixed = if types == [SchemaType::Integer, SchemaType::String] {
        let any_of = types.into_iter().map(Schema::of_type).collect();
        Schema { int_or_string: true, any_of, ..Schema::default() }
    } else {
        losses.push(Loss::Untyped);
        any_value()
    };
    for schema in schemas {
        match schema.schema_type {
            Some(SchemaType::String) => {
                let names = schema.enum_values.iter().filter_map(Value::as_str).map(regex::escape);
                let names = names.collect::<Vec<_>>().join("|");
                let is_enum = !schema.enum_values.is_empty();
                mixed.pattern = is_enum.then(|| format!("^({names})$")).or(schema.pattern);
                (mixed.min_length, mixed.max_length) = (schema.min_length, schema.max_length);
            }
            Some(SchemaType::Integer | SchemaType::Number) => {
                (mixed.minimum, mixed.maximum) = (schema.minimum, schema.maximum);
                mixed.exclusive_minimum = schema.exclusive_minimum;
                mixed.exclusive_maximum = schema.exclusive_maximum;
            }
            Some(SchemaType::Array) => {
                (mixed.min_items, mixed.max_items) = (schema.min_items, schema.max_items);
                mixed.items = schema.items;
            }
            Some(SchemaType::Object) => {
                let only_requires = |branch: &Schema| {
                    *branch == Schema { required: branch.required.clone(), ..Schema::default() }
                };
                let branches = if schema.one_of.is_empty() { schema.any_of } else { schema.one_of };
                if branches.iter().all(only_requires) {
                    mixed.any_of = branches;
                }
                (mixed.properties, mixed.required) = (schema.properties, schema.required);
                mixed.additional_properties = schema.additional_properties;
            }
            _ => {}
        }
    }
    mixed.for_each_mut(&mut |node| node.validations.clear());
    mixed
}
