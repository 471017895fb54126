//! Whether installing a CRD has changed what an object shows.

use crdsmith_core::migration::{Effect, Migration, Step, steps_of};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use crate::object::{Difference, differences, is_in_metadata, is_in_status, is_same_state};
use crate::objects::goal::migrated;

/// A value that reads otherwise `now` than `before`, with nothing to explain it.
pub fn changed_value(migrations: &[Migration], before: &Value, now: &Value) -> Option<Difference> {
    let is_unexplained =
        |found: &Difference| explain(migrations, before, now, &found.path).is_none();
    differences(before, now).into_iter().find(is_unexplained)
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
        is_uncovered(migrations, before, now, path).then_some(Explanation::Uncovered)
    }
}

/// The default may have stood at a path of the migration whose value was hidden, at a path from
/// which earlier migrations bring that value, or at one to which later migrations take it.
fn is_uncovered(
    migrations: &[Migration],
    before: &Value,
    now: &Value,
    changed: &FieldPath,
) -> bool {
    let shows_more = |path: &FieldPath| path.select(now).len() > path.select(before).len();
    let overlaps =
        |path: &FieldPath| path.covers(changed) || path.starts_with(&changed.generalized());
    let is_refilled =
        || migrated(migrations, now).is_ok_and(|it| !changed.select(&it.goal.object).is_empty());
    let mut at = changed.generalized();
    let mut later_paths = steps_of(migrations).filter_map(|step| {
        let to = step.destination().filter(|_| step.path().covers(&at))?;
        at = to.join(&at.segments()[step.path().segments().len()..]);
        Some(at.clone())
    });
    // No schema hides metadata, so a value there has shown all along.
    later_paths
        .any(|path| shows_more(&path) || (is_in_metadata(&path) && !path.select(now).is_empty()))
        || migrations.iter().any(|migration| {
            let paths = || migration.steps.iter().flat_map(Step::paths);
            paths().any(shows_more) && (paths().any(overlaps) || is_refilled())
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
            assert_eq!(
                changed_value(&migrations(), &before, &now).is_some(),
                explanation.is_none()
            );
        }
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
