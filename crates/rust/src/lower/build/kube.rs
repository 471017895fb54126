//! The steps that `profile: kube` takes where an improvement is left out. Each does what a
//! transform in kube-core does, as of the release that the crate uses.

use std::mem::take;

use crdsmith_core::finding::Finding;
use crdsmith_core::model::{Schema, SchemaType};
use serde_json::Value;

use super::{Builder, Context};
use crate::lower::Improvement::{OptionalEnums, QuantityPattern, SkippedNulls, StructuralEnums};
use crate::lower::patch::set_keywords;
use crate::lower::report::Fault;
use crate::lower::rules::{KUBE_CRD_UNUSABLE, KUBE_RELEASE_UNKNOWN};
use crate::lower::tree::Node;
use crate::raw::KubeRelease;

/// A bare `Option` of a documented enum is unwrapped, and an optional int-or-string is nullable.
const UNWRAPS_BARE_ENUMS: KubeRelease = KubeRelease(3, 0, 0);
/// So is one with a description or a default, and `deny_unknown_fields` is left out.
pub const UNWRAPS_ENUMS: KubeRelease = KubeRelease(3, 0, 1);
/// Any `Option` is unwrapped, scalar variants lose their type, and untagged ones their description.
const UNWRAPS_ALL: KubeRelease = KubeRelease(3, 1, 0);
/// An untagged enum of plain enums becomes one `enum`.
const MERGES_ENUMS: KubeRelease = KubeRelease(5, 2, 0);
/// The type that all scalar variants share moves out of them.
const HOISTS_SCALAR_TYPE: KubeRelease = KubeRelease(5, 3, 0);

/// The newest release whose `crd()` the tests compare with.
const NEWEST: KubeRelease = KubeRelease(5, 3, u64::MAX);

pub fn unknown_release(release: KubeRelease) -> Option<Finding> {
    let (KubeRelease(major, minor, _), KubeRelease(known_major, known_minor, _)) =
        (release, NEWEST);
    let message = format!(
        "the crate uses kube {major}.{minor}, and `profile: kube` follows {known_major}.{known_minor}"
    );
    let help = "upgrade crdsmith, or check with `crdsmith diff` that `crd()` gives the same";
    (release > NEWEST).then(|| Finding::new(&KUBE_RELEASE_UNKNOWN, message).help(help))
}

/// `()`, as schemars writes it for OpenAPI.
pub fn null() -> Schema {
    Schema { enum_values: vec![Value::Null], nullable: true, ..Schema::default() }
}

impl Builder<'_> {
    /// Finishes what schemars says about the node, before any marker applies.
    pub(super) fn rewrite_as_kube(&mut self, schema: &mut Schema, node: &Node, context: &Context) {
        let Some(release) = self.options.kube else { return };
        let options = self.options;
        let has = |improvement| options.has(improvement);
        let drops_null = has(SkippedNulls) && !node.writes_null;
        let is_stated = ["oneOf", "anyOf"].iter().any(|junctor| node.keyword(junctor).is_some());
        if context.is_wrapped || (is_stated && !context.is_kubernetes && !has(StructuralEnums)) {
            self.hoist(schema, context);
            schema.nullable &= !(context.is_wrapped && drops_null);
        }

        let marks_int_or_string = release >= UNWRAPS_BARE_ENUMS;
        let is_optional_int_or_string = schema.int_or_string
            && node.reads_null
            && has(SkippedNulls)
            && (marks_int_or_string || has(QuantityPattern));
        let is_plain_enum = has(OptionalEnums) && !schema.enum_values.is_empty();
        if (node.null.in_type || is_optional_int_or_string) && !drops_null && !is_plain_enum {
            schema.nullable = true;
            schema.enum_values.extend(node.null.in_enum.then_some(Value::Null));
        }
        if marks_int_or_string && !has(SkippedNulls) {
            for (key, property) in &mut schema.properties {
                property.nullable |= property.int_or_string && !schema.required.contains(key);
            }
        }
    }

    /// Moves what a branch may not hold out of the node's `oneOf` and `anyOf`.
    pub(super) fn hoist(&mut self, schema: &mut Schema, context: &Context) {
        if let Err(cause) = hoist(schema, self.options.kube.unwrap_or_default()) {
            self.panics(&cause, context);
        }
    }

    pub(super) fn panics(&mut self, cause: &str, context: &Context) {
        self.note(context, Fault::new(&KUBE_CRD_UNUSABLE, format!("`crd()` panics: {cause}")));
    }
}

fn hoist(schema: &mut Schema, release: KubeRelease) -> Result<(), String> {
    if release >= MERGES_ENUMS && schema.schema_type.is_none() && schema.enum_values.is_empty() {
        merge_scalars(schema);
    }
    let (mut one_of, mut any_of) = (take(&mut schema.one_of), take(&mut schema.any_of));
    for branch in &mut one_of {
        hoist_properties(branch, schema, true, release)?;
    }
    for mut branch in one_of.extract_if(.., |branch| !branch.enum_values.is_empty()) {
        hoist_type(&mut branch, schema)?;
        schema.enum_values.append(&mut branch.enum_values);
    }
    if release >= HOISTS_SCALAR_TYPE {
        hoist_scalar_type(&mut any_of, schema);
    }
    for branch in &mut any_of {
        hoist_properties(branch, schema, release < UNWRAPS_ALL, release)?;
    }
    (schema.one_of, schema.any_of) = (one_of, any_of);
    unwrap_option(schema, release);
    Ok(())
}

fn hoist_properties(
    branch: &mut Schema,
    parent: &mut Schema,
    describes_property: bool,
    release: KubeRelease,
) -> Result<(), String> {
    if !checks_objects(branch) {
        if release >= UNWRAPS_ALL && is_scalar(branch) && branch.enum_values.is_empty() {
            (branch.schema_type, branch.description, branch.default) = (None, None, None);
        }
        return Ok(());
    }
    let description = branch.description.take().filter(|_| describes_property);
    let description = description.filter(|_| branch.properties.len() == 1);
    for (key, mut property) in take(&mut branch.properties) {
        property.description = description.clone().or(property.description);
        add_property(parent, key, property)?;
    }
    branch.additional_properties = None;
    hoist_type(branch, parent)
}

pub fn add_property(parent: &mut Schema, key: String, property: Schema) -> Result<(), String> {
    if parent.properties.get(&key).is_some_and(|known| *known != property) {
        return Err(format!("the variants give `{key}` different schemas"));
    }
    parent.properties.insert(key, property);
    Ok(())
}

pub fn hoist_type(branch: &mut Schema, parent: &mut Schema) -> Result<(), String> {
    let Some(ty) = branch.schema_type.take() else { return Ok(()) };
    match parent.schema_type.get_or_insert_with(|| ty.clone()) {
        known if *known == ty => Ok(()),
        known => Err(format!("one variant is of type {known}, and another of type {ty}")),
    }
}

fn hoist_scalar_type(branches: &mut [Schema], parent: &mut Schema) {
    let Some(ty) = branches.first().and_then(scalar_type).cloned() else { return };
    if branches.iter().all(|branch| scalar_type(branch) == Some(&ty))
        && *parent.schema_type.get_or_insert_with(|| ty.clone()) == ty
    {
        for branch in branches {
            (branch.schema_type, branch.description, branch.default) = (None, None, None);
        }
    }
}

/// Unwraps an `Option` of a bare scalar, and makes plain enums of one type a single enum.
fn merge_scalars(schema: &mut Schema) {
    let is_plain = |branch: &Schema| {
        let rest = Schema { description: None, enum_values: Vec::new(), ..branch.clone() };
        branch.schema_type.clone().is_some_and(|ty| rest == Schema::of_type(ty))
    };
    let Some(first) = schema.any_of.first().filter(|it| is_scalar(it) && is_plain(it)).cloned()
    else {
        return;
    };
    let is_option = schema.any_of[1..] == [null()];
    if is_option && first.enum_values.is_empty() && scalar_type(&first).is_some() {
        let rest =
            Schema { any_of: Vec::new(), description: None, default: None, ..schema.clone() };
        if rest == Schema::default() {
            schema.description = schema.description.take().or(first.description);
            (schema.schema_type, schema.nullable) = (first.schema_type, true);
            schema.any_of.clear();
        }
    } else if schema.any_of.iter().all(|it| it.schema_type == first.schema_type && is_plain(it))
        && schema.any_of.iter().any(|it| !it.enum_values.is_empty())
    {
        let branches = take(&mut schema.any_of);
        schema.schema_type = first.schema_type;
        if branches.iter().all(|branch| !branch.enum_values.is_empty()) {
            for value in branches.into_iter().flat_map(|branch| branch.enum_values) {
                if !schema.enum_values.contains(&value) {
                    schema.enum_values.push(value);
                }
            }
        }
    }
}

/// The keywords of the `T` in `anyOf: [T, null]` replace those of the node.
fn unwrap_option(schema: &mut Schema, release: KubeRelease) {
    let [inner, other] = schema.any_of.as_slice() else { return };
    let is_enum = !inner.enum_values.is_empty();
    let is_bare = || Schema { any_of: Vec::new(), ..schema.clone() } == Schema::default();
    let unwraps = release >= UNWRAPS_ALL
        || (is_enum && (release >= UNWRAPS_ENUMS || (release >= UNWRAPS_BARE_ENUMS && is_bare())));
    if !unwraps || inner.nullable || !other.nullable || other.enum_values != [Value::Null] {
        return;
    }
    let inner = take(&mut schema.any_of).swap_remove(0);
    if let Ok(Value::Object(mut keywords)) = serde_json::to_value(&inner) {
        keywords.remove("items");
        // They are the keywords of a schema, so they make one.
        let _ = set_keywords(schema, &keywords);
    }
    schema.items = inner.items.or(schema.items.take());
    schema.nullable = true;
}

fn checks_objects(schema: &Schema) -> bool {
    !schema.properties.is_empty()
        || !schema.required.is_empty()
        || schema.additional_properties.is_some()
        || schema.min_properties.or(schema.max_properties).is_some()
}

/// Whether the schema has no keyword about objects, lists or variants, whatever its type.
fn is_scalar(schema: &Schema) -> bool {
    !checks_objects(schema)
        && schema.items.is_none()
        && schema.min_items.or(schema.max_items).is_none()
        && schema.one_of.is_empty()
        && schema.any_of.is_empty()
}

fn scalar_type(schema: &Schema) -> Option<&SchemaType> {
    let ty = schema.schema_type.as_ref().filter(|_| is_scalar(schema))?;
    (![SchemaType::Object, SchemaType::Array].contains(ty)).then_some(ty)
}
