//! Runs the `examples` of a migration file.

use serde_json::Value;

use super::format::Example;
use super::rules::MIGRATION_EXAMPLE_FAILED;
use super::{Conflict, Direction, Migration};
use crate::finding::Finding;
use crate::path::{FieldPath, exact};

impl Migration {
    /// A finding for each example that the steps do not bear out. `later` are the documents that
    /// follow in the file, since one of them may finish the way to the new version.
    pub(super) fn check_examples(&self, examples: &[Example], later: &[Self]) -> Vec<Finding> {
        let failures = examples.iter().enumerate().filter_map(|(index, example)| {
            let (at, message) = self.run_example(example, later).err()?;
            let at = FieldPath::root().key("examples").index(index).join(at.segments());
            let finding = Finding::new(&MIGRATION_EXAMPLE_FAILED, message).file(&self.file);
            Some(finding.line(self.layout.line_of(&at)).help("correct the steps or the example"))
        });
        failures.collect()
    }

    fn run_example(&self, example: &Example, later: &[Self]) -> Result<(), (FieldPath, String)> {
        let side = |name: &str, path: &FieldPath| FieldPath::root().key(name).join(path.segments());
        let mut object = example.before.clone();
        let forward = Direction::Forward;
        // An example that shows a rounded result is right about what the expression gives.
        let run = |one: &Self, object: &mut Value| {
            for step in &one.steps {
                step.allowing_loss().apply(object, forward)?;
            }
            one.relabel(object, forward);
            Ok(())
        };
        let outcome: Result<(), Conflict> = if object.get("apiVersion").is_none()
            || object.get("kind").is_none()
        {
            run(self, &mut object)
        } else if self.target.matches(&object, forward) {
            let rest = later.iter().filter(|one| one.target.continues(&self.target));
            [self].into_iter().chain(rest).try_for_each(|one| {
                if one.target.matches(&object, forward) { run(one, &mut object) } else { Ok(()) }
            })
        } else if example.before == example.after {
            Ok(())
        } else {
            let message = format!("the migration is for {}, so it leaves this alone", self.target);
            return Err((side("before", &FieldPath::root()), message));
        };
        outcome.map_err(|conflict| (side("before", &conflict.path), conflict.message))?;
        if object == example.after {
            return Ok(());
        }
        let path = crate::json::first_difference(&object, &example.after);
        let [got, wanted] = [&object, &example.after].map(|value| {
            exact::get(value, path.segments()).map_or("nothing".into(), Value::to_string)
        });
        Err((
            side("after", &path),
            format!("at {path} the steps give {got}, and the example has {wanted}"),
        ))
    }
}
