//! What migrating within one version would do, judged without writing.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::{Change, Migration, Step, steps_of};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;
use serde_json::Value;

use super::rewrite::{Goal, Ownership};
use super::tally::{ByPath, Findings, Tally};
use crate::cluster::api::collection::Collection;
use crate::cluster::ownership::last_applied;
use crate::cluster::ownership::managers::Managers;
use crate::cluster::rules::{MANAGER_OUTDATED, OBJECT_INVALID_LATER, OBJECT_REFUSED, VALUE_HIDDEN};
use crate::cluster::subject::migrated;

/// Field managers that have to change, each with how many objects it writes.
#[derive(Default)]
pub struct Outdated(BTreeMap<String, usize>);

impl Outdated {
    pub fn add<'a>(&mut self, managers: impl Iterator<Item = &'a str>) {
        for name in managers.collect::<BTreeSet<_>>() {
            *self.0.entry(name.to_owned()).or_default() += 1;
        }
    }

    pub fn findings(self, crd: &str, what: &str) -> Vec<Finding> {
        let finding = |(name, objects): (String, usize)| {
            let message = format!("`{name}` writes {what} in {}", count(objects, "object"));
            let help = "run `crdsmith migrate files` on its manifests, or upgrade it if it is a controller";
            Finding::new(&MANAGER_OUTDATED, message)
                .crd(crd)
                .help(help)
                .with("manager", name)
                .with("objects", objects)
        };
        self.0.into_iter().map(finding).collect()
    }
}

pub struct Survey<'a> {
    collection: &'a Collection,
    migrations: &'a [Migration],
    /// The CRD under which objects are rewritten, and the final one, where they are known.
    during: Option<&'a Validator<'a>>,
    done: Option<&'a Validator<'a>>,
    /// `changed` counts the objects that would change, and `findings` the failures.
    tally: Tally,
    warnings: Findings,
    outdated: Outdated,
    hidden: ByPath,
}

impl<'a> Survey<'a> {
    pub fn new(
        collection: &'a Collection,
        migrations: &'a [Migration],
        during: Option<&'a Validator<'a>>,
        done: Option<&'a Validator<'a>>,
    ) -> Self {
        let (tally, warnings, outdated, hidden) = Default::default();
        Self { collection, migrations, during, done, tally, warnings, outdated, hidden }
    }

    /// Judges one object, and returns what it would become if that differs.
    pub fn visit(&mut self, object: &Value) -> Option<Value> {
        self.tally.objects += 1;
        let managers = Managers::of(object);
        self.hidden.add(object, hidden(self.migrations, object, &managers));
        let Goal { object: after, ownership } = match migrated(self.migrations, object) {
            Ok(goal) => goal,
            Err(conflict) => {
                self.tally.fail(self.collection.place(conflict.finding(object), object));
                return None;
            }
        };
        if let Ownership::Follows(changes) = &ownership {
            self.outdated.add(writers_of(changes, object, &managers));
        }
        let is_changed = after != *object;
        let refusal = self
            .during
            .filter(|_| is_changed)
            .and_then(|during| self.errors(during, &after, Some(object)).next());
        if let Some(error) = refusal {
            let finding = self.collection.finding(&OBJECT_REFUSED, object, &error.message);
            self.tally.fail(Finding { path: error.path, help: error.help, ..finding });
        } else {
            self.tally.changed += usize::from(is_changed || Managers::are_unsettled(object));
            self.judge_finally(&after);
        }
        is_changed.then_some(after)
    }

    fn judge_finally(&mut self, object: &Value) {
        let Some(done) = self.done else { return };
        let is_near = |error: &Finding| {
            let at = error.path.clone().unwrap_or_default();
            let depth = at.segments().len();
            steps_of(self.migrations).flat_map(Step::paths).any(|path| {
                FieldPath::from(&path.segments()[..depth.min(path.segments().len())]).covers(&at)
            })
        };
        if let Some(error) = self.errors(done, object, None).find(is_near) {
            let finding = self.collection.finding(&OBJECT_INVALID_LATER, object, &error.message);
            self.warnings.push(Finding { path: error.path, ..finding });
        }
    }

    fn errors(
        &self,
        validator: &Validator,
        object: &Value,
        old: Option<&Value>,
    ) -> impl Iterator<Item = Finding> + use<> {
        let mut findings = validator.judge(object, old).findings;
        if self.collection.has_status
            && old.map_or(&Value::Null, |old| &old["status"]) != &object["status"]
        {
            findings.extend(validator.judge_status(object, old).findings);
        }
        findings.into_iter().filter(Finding::is_error)
    }

    /// The counts and failures, and the warnings.
    pub fn finish(self) -> (Tally, Vec<Finding>) {
        let mut warnings = self.warnings.into_vec();
        warnings.extend(self.hidden.described().map(|(path, objects)| {
            let message = format!("{path} was set in {objects}, and reads no longer show it");
            let help = "if the CRD lacks that path, run with --apply --crds now, before any write \
                        erases the values; otherwise apply the migrated manifests again";
            let finding = Finding::new(&VALUE_HIDDEN, message).crd(&self.collection.crd);
            finding.version(&self.collection.version).path(path).help(help)
        }));
        warnings.extend(self.outdated.findings(&self.collection.crd, "the old shape"));
        (self.tally, warnings)
    }
}

/// The old paths that an object's records name, though it has a value at neither end of the move.
pub fn hidden(migrations: &[Migration], object: &Value, managers: &Managers) -> Vec<FieldPath> {
    let vanished = steps_of(migrations).filter(|step| {
        step.destination().is_some() && step.paths().all(|path| path.select(object).is_empty())
    });
    let was_set = |path: &&FieldPath| {
        managers.0.iter().any(|manager| manager.fields.reaches(path))
            || last_applied::read(object).is_some_and(|manifest| {
                path.select(&manifest).iter().any(|found| !found.1.is_null())
            })
    };
    vanished.map(Step::path).filter(was_set).cloned().collect()
}

fn writers_of<'a>(
    changes: &[Change],
    object: &Value,
    managers: &'a Managers,
) -> impl Iterator<Item = &'a str> {
    let touched = |change: &Change| match change {
        Change::Moved { from: path, .. }
        | Change::Removed { path, .. }
        | Change::Replaced { path, .. }
        | Change::Reshaped { path, .. } => Some(path.clone()),
        // Only the owner of an atomic value around it would take it out again.
        Change::Added { created, .. } => created.parent().map(|parent| parent.key("")),
    };
    let touched: Vec<_> = changes.iter().filter_map(touched).collect();
    let others = managers.0.iter().filter(move |manager| {
        !touched.is_empty() && !manager.is_ours() && {
            let claims = manager.claims(object);
            touched.iter().any(|path| claims.touches(path))
        }
    });
    others.map(|manager| manager.name())
}
