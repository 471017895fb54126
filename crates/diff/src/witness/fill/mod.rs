//! Valid objects that together set every field of a schema.
//!
//! Values are built from the leaves up. A node that has rules has its candidates judged by the
//! `validate` engine, so fields that exclude each other end up in different objects.

mod fields;
#[cfg(test)]
mod tests;

use crdsmith_core::apiserver::go::formats::Format;
use crdsmith_core::apiserver::validate::{Validator, is_resource_key};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::{Crd, Schema, SchemaType, Version, VersionSchema};
use crdsmith_core::path::FieldPath;
use serde_json::{Value, json};

use super::hints::Hints;
use super::sample::{Sampler, Variation, keyed_item};
use crate::outcome::Outcome;
use crate::patterns::{Finder, Wanted};
use crate::shape::Shape;

/// How many values of one enum are used. Each takes an object of its own.
pub(crate) const MOST_ENUM_VALUES: usize = 8;

/// How many random candidates a node gets once its rules have refused the plain ones.
const ATTEMPTS: u64 = 60;

/// How many values one of those candidates may hold.
const MOST_VALUES: usize = 2000;

/// Whole objects of this version, with their status. The first has only what is required, and the
/// others together set every field for which a valid value was found. Each has a name of its own,
/// unless the schema prescribes one.
pub fn objects(crd: &Crd, version: &Version, kube: KubeVersion) -> Vec<Value> {
    let Some(root) = version.root() else { return Vec::new() };
    let served = with_only(crd, Version { served: true, ..version.clone() });
    let validator = Validator::new(&served, kube);
    let accepts =
        |object: &Value| Outcome::of(&validator, &typed(&served, object.clone()), None).is_clean();
    let mut filler = Filler { finder: Finder::default(), kube, serial: 0 };
    let Samples { least, full } = filler.accepted(&with_name_only(root), &accepts);
    let named = |(object, number): (Value, usize)| {
        let mut renamed = object.clone();
        renamed["metadata"]["name"] = format!("example-{}-{number}", version.name).into();
        typed(&served, if accepts(&renamed) { renamed } else { object })
    };
    least.into_iter().chain(full).zip(1..).map(named).collect()
}

/// The fields of `root` that none of `objects` sets, without the fields below them.
pub fn unfilled(root: &Schema, objects: &[&Value]) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    collect_unfilled(root, objects, &FieldPath::root(), &mut paths);
    paths
}

fn collect_unfilled(
    node: &Schema,
    values: &[&Value],
    path: &FieldPath,
    paths: &mut Vec<FieldPath>,
) {
    for (segment, child) in node.children() {
        if path.is_root() && segment.as_key().is_some_and(is_resource_key) {
            continue;
        }
        let found = values.iter().flat_map(|value| segment.select(value));
        let found: Vec<_> = found.map(|(_, value)| value).collect();
        match found.is_empty() {
            true => paths.push(path.child(segment)),
            false => collect_unfilled(child, &found, &path.child(segment), paths),
        }
    }
}

/// The root schema with a required name in place of `apiVersion`, `kind` and `metadata`.
fn with_name_only(root: &Schema) -> Schema {
    let name = root.at(&FieldPath::root().key("metadata").key("name")).cloned();
    let mut metadata = Schema::of_type(SchemaType::Object);
    metadata.properties.insert("name".into(), name.unwrap_or(Schema::of_type(SchemaType::String)));
    metadata.required.push("name".into());

    let mut root = Schema { embedded_resource: false, ..root.clone() };
    root.properties.retain(|key, _| !is_resource_key(key));
    root.required.retain(|key| !is_resource_key(key));
    root.properties.insert("metadata".into(), metadata);
    root.required.push("metadata".into());
    root
}

fn with_only(crd: &Crd, version: Version) -> Crd {
    let mut only = Crd::default();
    only.spec.group.clone_from(&crd.spec.group);
    only.spec.names.clone_from(&crd.spec.names);
    only.spec.versions.push(version);
    only
}

/// `object` with the `apiVersion` and `kind` of a CRD that has one version.
fn typed(crd: &Crd, mut object: Value) -> Value {
    object["apiVersion"] = format!("{}/{}", crd.spec.group, crd.spec.versions[0].name).into();
    object["kind"] = crd.spec.names.kind.as_str().into();
    object
}

/// The valid values that were found for one node.
#[derive(Default)]
struct Samples {
    least: Option<Value>,
    /// Together these set every field below the node.
    full: Vec<Value>,
}

type Accepts<'a> = &'a dyn Fn(&Value) -> bool;

struct Filler {
    finder: Finder,
    kube: KubeVersion,
    /// Keeps scalars apart, so that a value which lands in the wrong place shows.
    serial: usize,
}

impl Filler {
    fn samples(&mut self, schema: &Schema) -> Samples {
        if !needs_judging(schema) {
            return self.accepted(schema, &|_| true);
        }
        let mut root = Schema::of_type(SchemaType::Object);
        root.properties.insert("value".into(), schema.clone());
        let holder = Some(VersionSchema { root: Some(root), ..VersionSchema::default() });
        let version =
            Version { name: "v1".into(), served: true, schema: holder, ..Version::default() };
        let crd = with_only(&Crd::default(), version);
        let validator = Validator::new(&crd, self.kube);
        self.accepted(schema, &|value| {
            let object = typed(&crd, json!({"metadata": {"name": "a"}, "value": value}));
            Outcome::of(&validator, &object, None).is_clean()
        })
    }

    fn accepted(&mut self, schema: &Schema, accepts: Accepts<'_>) -> Samples {
        let listed = schema.enum_values.iter().filter(|value| !value.is_null());
        let Samples { least, mut full } = match Shape::of(schema) {
            _ if !schema.enum_values.is_empty() => Samples {
                least: listed.clone().next().cloned(),
                full: listed.take(MOST_ENUM_VALUES).cloned().collect(),
            },
            Shape::List => self.lists(schema, accepts),
            Shape::Map => self.maps(schema),
            Shape::Object | Shape::Any => self.objects(schema, accepts),
            scalar => Samples {
                least: self.scalar(scalar, schema),
                full: self.scalar(scalar, schema).into_iter().collect(),
            },
        };
        full.retain(accepts);
        let mut least = least.filter(accepts);
        if full.is_empty() {
            let found =
                self.search(schema, accepts, |sampler, variation| sampler.value(schema, variation));
            full.extend(found.or(least.clone()));
        }
        least = least.or(full.last().cloned());
        Samples { least, full }
    }

    fn scalar(&mut self, shape: Shape, schema: &Schema) -> Option<Value> {
        self.serial += 1;
        // Any string may be meant for a duration, which a migration then parses.
        let text = format!("{}s", self.serial);
        let fits = |pattern| self.finder.matches(pattern, &text) == Some(true);
        if shape == Shape::String
            && schema.format.as_deref().and_then(Format::in_any_release).is_none()
            && schema.pattern.as_deref().is_none_or(fits)
            && Wanted::by(schema).fits_length(&text)
        {
            return Some(text.into());
        }
        let variant = match shape {
            Shape::Boolean => usize::from(schema.default == Some(true.into())),
            Shape::String => self.serial % 3,
            _ => self.serial % 97,
        };
        let mut values_left = 1;
        Sampler::new(&mut self.finder, &mut values_left, 0)
            .value(schema, &Variation::default().variant(variant))
    }

    /// Where it may, a list has a small second item, to catch what keeps only the first.
    fn lists(&mut self, list: &Schema, accepts: Accepts<'_>) -> Samples {
        let items = self.samples(&keyed_item(list, &list.list_map_keys));
        let differs = |a: &Value, b: &Value| match list.list_map_keys.as_slice() {
            [] => a != b,
            keys => keys.iter().any(|key| a[key] != b[key]),
        };
        let has_room = list.max_items.is_none_or(|most| most > 1);
        let around = |first: &Value| {
            let second = items.least.as_ref().filter(|second| has_room && differs(first, second));
            second.map(|second| json!([first, second])).filter(accepts).unwrap_or(json!([first]))
        };
        Samples {
            least: items.least.as_ref().map(|item| json!([item])),
            full: items.full.iter().map(around).collect(),
        }
    }

    fn maps(&mut self, map: &Schema) -> Samples {
        let values = map.value_schema().map(|value| self.samples(value)).unwrap_or_default();
        let around = |value| json!({"key1": value});
        Samples {
            least: values.least.map(around),
            full: values.full.into_iter().map(around).collect(),
        }
    }

    /// The first valid one of the seeded random values that `make` gives.
    fn search(
        &mut self,
        schema: &Schema,
        accepts: Accepts<'_>,
        make: impl Fn(&mut Sampler<'_>, &Variation) -> Option<Value>,
    ) -> Option<Value> {
        let hints = hints_of(schema);
        (0..ATTEMPTS).find_map(|attempt| {
            let chance = if attempt == 0 { 0.0 } else { 0.6 };
            let variation = Variation { chance, hints: hints.clone(), ..Variation::default() };
            let mut values_left = MOST_VALUES;
            make(&mut Sampler::new(&mut self.finder, &mut values_left, attempt), &variation)
                .filter(accepts)
        })
    }
}

/// Whether a node may refuse what is put together from valid parts.
fn needs_judging(schema: &Schema) -> bool {
    let has_branches =
        [&schema.all_of, &schema.any_of, &schema.one_of].iter().any(|list| !list.is_empty());
    let has_odd_size = [schema.min_items, schema.min_properties].iter().any(|min| *min > Some(0))
        || schema.max_properties.is_some()
        || schema.max_items == Some(0);
    let has_odd_format = schema.format.is_some()
        && (schema.pattern.is_some() || schema.max_length.or(schema.min_length).is_some());
    !schema.validations.is_empty()
        || (has_branches && !schema.int_or_string)
        || schema.not.is_some()
        || schema.embedded_resource
        || has_odd_size
        || has_odd_format
}

fn hints_of(schema: &Schema) -> Hints {
    let mut hints = Hints::default();
    schema.validations.iter().for_each(|rule| hints.add_rule(&rule.rule));
    hints.add_branches(schema);
    hints
}
