//! Whether installing a CRD has changed what an object shows.

use crdsmith_core::migration::{Effect, Migration, Step, steps_of};
use crdsmith_core::path::{FieldPath, exact};
use serde_json::Value;

use crate::object::{differences, is_in_metadata, is_in_status, is_same_state};
use crate::objects::hidden::{in_item_of, overlap};

/// The values that read otherwise `now` than `before`, with nothing to explain it.
pub fn changed_values(migrations: &[Migration], before: &Value, now: &Value) -> Vec<FieldPath> {
    let changed = differences(before, now).into_iter().flat_map(|it| leaves(before, &it.path));
    changed.filter(|path| explain(migrations, before, now, path).is_none()).collect()
}

/// The parts of the value at `path` that have no fields of their own.
pub fn leaves(object: &Value, path: &FieldPath) -> Vec<FieldPath> {
    match exact::get(object, path.segments()) {
        Some(Value::Object(fields)) if !fields.is_empty() => {
            fields.keys().flat_map(|key| leaves(object, &path.key(key))).collect()
        }
        _ => vec![path.clone()],
    }
}

#[derive(Debug, PartialEq)]
enum Explanation {
    /// Someone has written that part of the object since.
    Written,
    /// A step removes the value on purpose.
    Removed,
    /// The earlier CRD hid the user's value and showed a default. Now the user's value shows again.
    Uncovered,
}

fn explain(
    migrations: &[Migration],
    before: &Value,
    now: &Value,
    path: &FieldPath,
) -> Option<Explanation> {
    let is_edited = before["metadata"]["generation"] != now["metadata"]["generation"];
    let drops = |step: &Step| step.effect() == Effect::Drops && step.path().covers(path);
    let keeps_generation = is_in_status(path) || is_in_metadata(path);
    if is_edited || (keeps_generation && !is_same_state(before, now)) {
        Some(Explanation::Written)
    } else if steps_of(migrations).any(drops) {
        Some(Explanation::Removed)
    } else {
        is_set_elsewhere(migrations, now, path).then_some(Explanation::Uncovered)
    }
}

/// Whether `object` has the field at `path` in another of its places: one from which the steps
/// bring it, or one to which they take it.
pub fn is_set_elsewhere(migrations: &[Migration], object: &Value, path: &FieldPath) -> bool {
    let moves = steps_of(migrations).filter_map(|step| Some((step.path(), step.destination()?)));
    let forward: Vec<_> = moves.collect();
    let backward: Vec<_> = forward.iter().rev().map(|&(from, to)| (to, from)).collect();
    [forward, backward].into_iter().any(|moves| {
        let mut at = path.clone();
        moves.into_iter().any(|(from, to)| {
            if !from.covers(&at) {
                return false;
            }
            let place = in_item_of(&at, to);
            at = place.join(&at.segments()[from.segments().len()..]);
            !overlap(&place, path) && !place.select(object).is_empty()
        })
    })
}

#[cfg(test)]
mod tests {
    use Explanation::*;
    use serde_json::json;

    use super::*;
    use crate::record;

    fn object(spec: Value) -> Value {
        json!({"apiVersion": "a.io/v1", "kind": "A", "metadata": {"generation": 1}, "spec": spec})
    }

    fn migrations() -> [Migration; 3] {
        let parse = |step| format!("version: 1\ntarget: {{kind: A}}\nsteps: [{step}]");
        [
            "move: {from: spec.a, to: spec.b}",
            "move: {from: spec.b, to: spec.c}",
            "remove: {path: spec.x}",
        ]
        .map(|step| record::parse("m.yaml", parse(step)).unwrap())
    }

    #[test]
    fn a_value_may_go_only_where_it_is_removed_or_was_a_default_over_a_hidden_value() {
        for (gone, now, explanation) in [
            ("other", json!({}), None),
            ("other", json!({"a": 5}), None),
            ("b", json!({}), None),
            ("x", json!({}), Some(Removed)),
            ("b", json!({"a": 5}), Some(Uncovered)),
            ("c", json!({"a": 5}), Some(Uncovered)),
            ("a", json!({"c": 5}), Some(Uncovered)),
        ] {
            let (before, now) = (object(json!({gone: 1})), object(now));
            let path = FieldPath::root().key("spec").key(gone);
            assert_eq!(explain(&migrations(), &before, &now, &path), explanation, "{gone} {now}");
            let unexplained = Vec::from_iter(explanation.is_none().then_some(path));
            assert_eq!(changed_values(&migrations(), &before, &now), unexplained);
        }
    }

    #[test]
    fn a_hidden_value_explains_a_default_only_in_its_own_item() {
        let step = "move: {from: 'spec.l[].p.a', to: 'spec.l[].b'}";
        let text = format!("version: 1\ntarget: {{kind: A}}\nsteps: [{step}]");
        let defaults = json!({"p": {"a": 1, "other": 2}});
        let before = object(json!({"l": [defaults, defaults]}));
        let now = object(json!({"l": [{"b": 5}, {}]}));
        let changed = changed_values(&[record::parse("m.yaml", text).unwrap()], &before, &now);
        assert_eq!(
            changed.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ["spec.l[0].p.other", "spec.l[1].p.a", "spec.l[1].p.other"]
        );
    }

    #[test]
    fn a_write_explains_only_the_part_that_it_can_have_changed() {
        for (bumped, path, explanation) in [
            ("generation", "spec.other", Some(Written)),
            ("resourceVersion", "status.other", Some(Written)),
            ("resourceVersion", "spec.other", None),
        ] {
            let (before, mut now) = (object(json!({})), object(json!({})));
            now["metadata"][bumped] = 2.into();
            let found = explain(&migrations(), &before, &now, &path.parse().unwrap());
            assert_eq!(found, explanation, "{bumped} {path}");
        }
    }
}
