//! Takes objects through some steps, and says what the other version holds against the results.

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::apiserver::validate::rules::{FIELD_UNKNOWN, VALUE_WRONG_TYPE};
use crdsmith_core::conversion::place::Way;
use crdsmith_core::finding::Rule;
use crdsmith_core::migration::Conflict;
use crdsmith_core::model::{Schema, SchemaType};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

pub struct Trial<'a> {
    pub way: &'a Way<'a>,
    /// The schema of the objects before the steps.
    pub from: &'a Schema,
    /// Has only the version that the steps lead to.
    pub judge: &'a Validator<'a>,
}

pub struct Break {
    /// The server's rule, and a path after the steps. Without one, a step has no result for the
    /// value that was at `path`.
    pub rule: Option<&'static Rule>,
    pub path: FieldPath,
    pub message: String,
}

impl Trial<'_> {
    pub fn breaks(&self, object: &Value) -> Vec<Break> {
        let of_step = |Conflict { path, message, .. }| Break { rule: None, path, message };
        let mut arrival = match self.way.apply(object) {
            Ok(arrival) => arrival,
            Err(conflict) => return vec![of_step(conflict)],
        };
        let spec = &self.judge.crd().spec;
        arrival.object["apiVersion"] = format!("{}/{}", spec.group, spec.versions[0].name).into();
        let made_up = self.made_up(object);
        let places: Vec<_> = made_up.iter().filter_map(|it| self.way.follow(it).to).collect();
        let has_gaps = !arrival.conflicts.is_empty();
        let is_bare = |path: &FieldPath| {
            path.select(&arrival.object).iter().all(|(_, value)| has_only_objects(value))
        };
        let is_telling = |it: &Break| match it.rule {
            None => !made_up.contains(&it.path.generalized()),
            Some(rule) if rule == &FIELD_UNKNOWN && is_bare(&it.path) => false,
            Some(rule) if rule == &VALUE_WRONG_TYPE && places.contains(&it.path) => true,
            Some(_) => !places.iter().any(|place| {
                place.covers(&it.path) || (has_gaps && it.path.generalized().covers(place))
            }),
        };
        let errors = self.judge.judge(&arrival.object, None).findings.into_iter();
        let errors = errors.filter(|finding| finding.is_error()).map(|error| Break {
            rule: Some(error.rule),
            path: error.path.unwrap_or_default(),
            message: error.message,
        });
        arrival.conflicts.into_iter().map(of_step).chain(errors).filter(is_telling).collect()
    }

    /// The strings that a `convert` parses, and whose form the schema does not give. What the step
    /// makes of a made-up one says nothing.
    pub fn made_up(&self, object: &Value) -> Vec<FieldPath> {
        let mut paths = Vec::new();
        self.from.walk(&mut |path, node| {
            let is_text = node.is(SchemaType::String) || node.int_or_string;
            let is_open = node.enum_values.is_empty() && node.pattern.is_none();
            if is_text && is_open && self.way.follow(path).is_computed() {
                // A list or an object goes through the expression whole.
                let mut above = path.ancestors();
                paths.extend(above.find(|it| self.way.follow(it).is_computed()));
            }
        });
        paths.retain(|path| !path.select(object).is_empty());
        paths
    }
}

/// Such as the parent of moved fields, in an object that sets none of them.
fn has_only_objects(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| fields.values().all(has_only_objects))
}
