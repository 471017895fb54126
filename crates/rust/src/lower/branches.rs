//! The branches of junctors, which may hold checks but no structure.

use std::mem::take;

use crdsmith_core::model::{Schema, SchemaType};

/// The checks of `own` that `merged` does not make, in the form that a branch may have.
pub fn checks_beyond(own: &Schema, merged: &Schema) -> Schema {
    let mut checks = Schema::default();
    macro_rules! keep_if_different {
        ($($keyword:ident)*) => {$(
            if own.$keyword != merged.$keyword {
                checks.$keyword = own.$keyword.clone();
            }
        )*};
    }
    keep_if_different!(enum_values minimum maximum multiple_of min_length max_length pattern);
    keep_if_different!(min_items max_items min_properties max_properties all_of one_of not);
    if !own.int_or_string {
        keep_if_different!(any_of);
    }
    if own.is(SchemaType::String) && merged.is(SchemaType::String) {
        keep_if_different!(format);
    }
    checks.exclusive_minimum = own.exclusive_minimum && checks.minimum.is_some();
    checks.exclusive_maximum = own.exclusive_maximum && checks.maximum.is_some();
    checks.required = own.required.iter().filter(|key| !merged.requires(key)).cloned().collect();
    let below = |own: Option<&Schema>, merged: Option<&Schema>| {
        // A branch cannot be nullable, so it would refuse the null.
        let own = own.filter(|own| !own.nullable)?;
        Some(checks_beyond(own, merged?)).filter(|checks| *checks != Schema::default())
    };
    for (key, property) in &own.properties {
        let nested = below(Some(property), merged.properties.get(key));
        checks.properties.extend(nested.map(|nested| (key.clone(), nested)));
    }
    checks.items = below(own.item_schema(), merged.item_schema()).map(Into::into);
    checks
}

/// Takes a schema's junctors, as a schema of their own.
pub fn take_junctors(schema: &mut Schema) -> Option<Schema> {
    let junctors = Schema {
        all_of: take(&mut schema.all_of),
        any_of: take(&mut schema.any_of),
        one_of: take(&mut schema.one_of),
        not: schema.not.take(),
        ..Schema::default()
    };
    Some(junctors).filter(|junctors| *junctors != Schema::default())
}

/// Adds junctors to those that `schema` has.
pub fn add_checks(schema: &mut Schema, mut junctors: Schema) {
    schema.all_of.append(&mut junctors.all_of);
    if schema.one_of.is_empty() {
        schema.one_of = take(&mut junctors.one_of);
    }
    if schema.any_of.is_empty() {
        schema.any_of = take(&mut junctors.any_of);
    }
    schema.all_of.extend(take_junctors(&mut junctors));
}

/// Distinct branches for an `anyOf`, or none if one of them accepts everything.
pub fn alternatives(branches: impl Iterator<Item = Schema>) -> Vec<Schema> {
    let mut distinct = Vec::new();
    for branch in branches {
        if branch == Schema::default() {
            return Vec::new();
        } else if !distinct.contains(&branch) {
            distinct.push(branch);
        }
    }
    distinct
}
