//! What a run would do to each object, judged without writing. The plan and the run both ask here.

use std::collections::BTreeMap;

use crdsmith_core::apiserver::lint::Settings;
use crdsmith_core::apiserver::validate::Validator;
use crdsmith_core::finding::{Finding, Level, Rule};
use crdsmith_core::migration::engine::Entry;
use crdsmith_core::migration::{Direction, Fate, Phase, steps_of};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::cross_version::CrossVersion;
use super::goal::{Migrated, migrated_under};
use super::hidden;
use super::hidden::Hidden;
use super::outdated::{Outdated, writers_of};
use super::unfinished::{in_old_form, untraced, untraced_findings};
use crate::access::{ByPath, Findings, Goal, Ownership, Tally};
use crate::api::Collection;
use crate::crds::{ChangedDefaults, CrdMigration, Tracked};
use crate::levels::{is_acceptable, judged};
use crate::ownership::Managers;
use crate::rules::*;
use crate::validity::{errors, final_fault, is_near};

/// What a survey judges by.
pub struct Standards<'a> {
    pub crd_migration: &'a CrdMigration,
    pub cross_version: Option<&'a CrossVersion>,
    /// The CRD under which objects are rewritten. Nothing if it has yet to be delivered.
    pub during: Option<Validator<'a>>,
    /// The CRD in the end, if it is known.
    pub done: Option<Validator<'a>>,
    pub defaults: ChangedDefaults,
    /// Whether the given CRD may be about to be applied as it is, by Git or Helm.
    pub is_before_delivery: bool,
}

#[derive(Default)]
pub struct Survey {
    /// `changed` counts the objects that would change, and `findings` those that cannot.
    pub tally: Tally,
    /// Errors that stop a run before its first write.
    refusals: Findings,
    /// Errors here stop it before the tombstone, or the new storage version.
    invalid: Findings,
    old_shape_writers: Outdated,
    old_version_writers: Outdated,
    /// Hidden from reads.
    vanished: ByPath,
    erased: ByPath,
    untraced: ByPath,
    /// What steps drop or leave: by rule and step, the finding for one such value, and all of them.
    entries: BTreeMap<(&'static str, &'static str), (Finding, ByPath)>,
    /// Hidden, and not brought back by this run.
    endangered: ByPath,
    unstored_defaults: ByPath,
    undeliverable: ByPath,
    passed_over: ByPath,
    without_field: ByPath,
}

/// What a survey of every object found.
pub struct Verdict {
    pub tally: Tally,
    pub refusals: Vec<Finding>,
    pub remarks: Vec<Finding>,
    pub has_invalid_objects: bool,
    /// The field managers that write the old shape.
    pub old_senders: Vec<String>,
    pub has_unstored_defaults: bool,
}

impl Verdict {
    /// Lets each value that the run would leave stop it, unless the user accepts that by name.
    pub fn judged(mut self, levels: &Settings) -> Self {
        let (refusals, accepted): (Vec<_>, Vec<_>) =
            judged(levels, self.refusals).into_iter().partition(Finding::is_error);
        self.remarks = judged(levels, self.remarks);
        // An erased value does not come back by waiting.
        let stops = |it: &Finding| it.is_error() && is_acceptable(it) && it.rule != &VALUE_ERASED;
        self.has_invalid_objects |= self.remarks.iter().any(stops);
        self.remarks.extend(accepted);
        Self { refusals, ..self }
    }
}

impl Survey {
    /// Judges one object, and returns what migrations within its version make of it, if that differs.
    pub fn visit(&mut self, by: &Standards<'_>, at: &Collection, object: &Value) -> Option<Value> {
        let after = self.same_version(by, at, object);
        let cross_version =
            by.cross_version.filter(|cross_version| cross_version.source.version() == at.version());
        if let Some(cross_version) = cross_version {
            self.cross_version(by, cross_version, after.as_ref().unwrap_or(object));
        }
        let unstored = by.defaults.unstored_in(object);
        let is_written = after.is_some()
            || !unstored.is_empty()
            || cross_version
                .is_some_and(|cross_version| cross_version.has_work(by.crd_migration, object));
        self.hidden_values(by, object, is_written);
        if by.is_before_delivery {
            self.undeliverable.add(
                object,
                [unstored.clone(), missed(by.crd_migration, object, |_| true)].concat(),
            );
        }
        self.passed_over.add(object, missed(by.crd_migration, object, |one| !one.is_selected));
        self.unstored_defaults.add(object, unstored);
        after
    }

    fn same_version(
        &mut self,
        by: &Standards<'_>,
        at: &Collection,
        object: &Value,
    ) -> Option<Value> {
        let (crd_migration, migrations) = (by.crd_migration, &by.crd_migration.same_version);
        if !migrations.iter().any(|one| one.target.matches(object, Direction::Forward)) {
            return None;
        }
        let Migrated { goal: Goal { object: after, ownership }, entries } =
            (migrated_under(by.during.as_ref(), at, migrations, object))
                .map_err(|finding| self.tally.fail(*finding))
                .ok()?;
        self.account_for(crd_migration, object, entries);
        if let Ownership::Follows(changes) = &ownership {
            self.old_shape_writers.add(writers_of(changes, object, &Managers::of(object)));
        }
        let is_changed = after != *object;
        let during = by.during.as_ref().filter(|_| is_changed);
        if let Some(error) =
            during.and_then(|it| errors(it, &after, Some(object)).into_iter().next())
        {
            let finding = at.finding(&OBJECT_REFUSED, object, &error.message);
            self.tally.fail(Finding { path: error.path, help: error.help, ..finding });
        } else {
            self.tally.changed += usize::from(is_changed || Managers::need_restoring(object));
            let is_cause = |error: &Finding| is_near(&crd_migration.same_version, error);
            let fault = by.done.as_ref().and_then(|done| final_fault(done, at, &after, is_cause));
            fault.into_iter().for_each(|fault| self.invalid.push(fault));
        }
        is_changed.then_some(after)
    }

    fn account_for(&mut self, crd_migration: &CrdMigration, object: &Value, entries: Vec<Entry>) {
        // Releases since a `done` migration may have added values that it cannot list.
        let is_later_value = |entry: &Entry| {
            let open = crd_migration.tracked.iter().filter(|one| one.listed != Some(Phase::Done));
            let mut steps = open.filter(|one| one.is_selected).flat_map(|one| &one.migration.steps);
            entry.fate == Fate::Unmapped && !steps.any(|step| step.name() == entry.step)
        };
        let mut own = BTreeMap::<_, Vec<_>>::new();
        for entry in entries.into_iter().filter(|entry| !is_later_value(entry)) {
            let finding = entry.finding();
            let key = (finding.rule.id, entry.step);
            self.entries.entry(key).or_insert_with(|| (finding, ByPath::default()));
            own.entry(key).or_default().push(entry.path);
        }
        for (key, paths) in own {
            self.entries.entry(key).and_modify(|(_, all)| all.add(object, paths));
        }
    }

    fn cross_version(&mut self, by: &Standards<'_>, cross_version: &CrossVersion, object: &Value) {
        let (managers, relabel) = (Managers::of(object), cross_version.relabel());
        let old = managers.0.iter().filter(|one| relabel.is_old(one.api_version()));
        self.old_version_writers.add(old.filter(|one| !one.is_ours()).map(|one| one.name()));
        self.tally.changed += usize::from(cross_version.has_work(by.crd_migration, object));
        let converted = match cross_version.conversion.to_storage(&cross_version.source, object) {
            Ok(converted) => converted,
            Err(finding) => {
                self.tally.failed += 1;
                return self.refusals.push(*finding);
            }
        };
        self.without_field.add(object, cross_version.conversion.without_field(object));
        let Some(done) = &by.done else { return };
        // A fault that the object had in its old version is not the migration's.
        let is_cause = |error: &Finding| {
            let key = |error: &Finding| Some(error.path.as_ref()?.last_key()?.to_owned());
            let earlier = by.during.iter().flat_map(|during| errors(during, object, None));
            !earlier.into_iter().any(|old| old.rule == error.rule && key(&old) == key(error))
        };
        let fault = final_fault(done, &cross_version.source, &converted, is_cause);
        fault.into_iter().for_each(|fault| self.invalid.push(fault));
    }

    fn hidden_values(&mut self, by: &Standards<'_>, object: &Value, is_written: bool) {
        let (hidden, live) = (Hidden::of(by.crd_migration), &by.crd_migration.installed.crd);
        let now = hidden.under(live, object);
        let later = match &by.during {
            Some(during) if !now.is_empty() => hidden.under(during.crd(), object),
            _ => now.clone(),
        };
        // What the run brings back, it rewrites too.
        let is_written = is_written || now != later;
        let is_to_come = |path: &FieldPath| {
            let mut paths = steps_of(&by.crd_migration.same_version).flat_map(|step| step.paths());
            by.during.is_none() && paths.any(|own| own.starts_with(path))
        };
        let is_endangered =
            |path: &FieldPath| (is_written || hidden.is_unmigrated(path)) && !is_to_come(path);
        let endangered: Vec<_> = later.into_iter().filter(is_endangered).collect();
        // Under a CRD that has the path, managedFields go on naming a value that is gone.
        let is_erased = |path: &FieldPath| {
            !now.iter().any(|shown| hidden::overlap(shown, path))
                && Managers::of(object).0.iter().any(|one| one.fields.reaches(path))
        };
        let (erased, vanished): (Vec<_>, Vec<_>) =
            hidden.vanished(object).into_iter().partition(is_erased);
        self.erased.add(object, erased);
        let during = by.during.as_ref().map_or(live, Validator::crd);
        let untraced = untraced(by.crd_migration, during, object).into_iter().map(|one| one.path);
        self.untraced.add(object, untraced.filter(|path| !endangered.contains(path)));
        let vanished = now.into_iter().chain(vanished);
        self.vanished.add(object, vanished.filter(|path| !endangered.contains(path)));
        self.endangered.add(object, endangered);
    }

    pub fn verdict(self, by: &Standards<'_>) -> Verdict {
        let (has_invalid_objects, has_unstored_defaults) =
            (self.invalid.has_errors(), !self.unstored_defaults.is_empty());
        let crd = by.crd_migration.name();
        let each = |paths: ByPath, rule: &'static Rule, fault: &str, help: &str| {
            let finding = |(path, objects): (FieldPath, String)| {
                let message = format!("{path} was set in {objects}, {fault}");
                Finding::new(rule, message).crd(crd).path(path).help(help)
            };
            paths.described().map(finding).collect::<Vec<_>>()
        };
        let mut refusals = self.refusals.into_vec();
        let fault = "and would stay hidden and be erased";
        refusals.extend(each(self.endangered, &VALUE_WOULD_BE_LOST, fault, hidden::HELP));
        refusals.extend(untraced_findings(crd, self.untraced));

        let mut remarks = self.invalid.into_vec();
        for (finding, paths) in self.entries.into_values() {
            remarks.extend(paths.described().map(|(path, objects)| {
                let message = format!("{path} in {objects}: {}", finding.message);
                Finding { message, ..finding.clone() }.crd(crd).path(path)
            }));
        }
        let help = "apply the migrated manifests again; if the value may go, pass --erase-hidden";
        remarks.extend(each(
            self.erased,
            &VALUE_ERASED,
            "and an earlier write has erased it",
            help,
        ));
        let help = "if the CRD lacks that path, run its migration with --apply --crds now, before \
                    any write erases the values; otherwise apply the migrated manifests again";
        remarks.extend(each(self.vanished, &VALUE_HIDDEN, "and reads no longer show it", help));
        let fault = "which delivering this CRD now would hide or change";
        let help = "first run this command with --apply, and then with --controller-ready too";
        remarks.extend(each(self.undeliverable, &CLUSTER_BEHIND, fault, help));
        let fault = "and still has the old form from a migration that is `done`";
        remarks.extend(each(
            self.passed_over,
            &CLUSTER_BEHIND,
            fault,
            "run this again with --crds",
        ));
        if let Some(cross_version) = by.cross_version {
            let fault = format!("but {} has no place for it", cross_version.storage.version());
            let help = "add a step that carries the value, or a `remove` if it may go";
            if cross_version.conversion.has_webhook() {
                let kept = each(self.without_field, &VALUE_ONLY_IN_ANNOTATION, &fault, help);
                remarks.extend(kept.into_iter().map(|finding| finding.level(Level::Warning)));
            } else {
                let help = "give the CRD a conversion webhook, or the new version that field";
                refusals.extend(each(self.without_field, &VALUE_WOULD_BE_LOST, &fault, help));
            }
        }
        let old_senders = self.old_shape_writers.names();
        remarks.extend(self.old_shape_writers.findings(crd, "the old shape"));
        remarks.extend(self.old_version_writers.findings(crd, "an old version"));
        Verdict {
            tally: self.tally,
            refusals,
            remarks,
            has_invalid_objects,
            old_senders,
            has_unstored_defaults,
        }
    }
}

/// What migrations that the config calls done, of those that `pick` takes, would still do to `object`.
fn missed(
    crd_migration: &CrdMigration,
    object: &Value,
    pick: fn(&Tracked) -> bool,
) -> Vec<FieldPath> {
    let is_done =
        |one: &&Tracked| one.listed == Some(Phase::Done) && !one.is_cross_version() && pick(one);
    crd_migration.tracked.iter().filter(is_done).flat_map(|one| in_old_form(one, object)).collect()
}
