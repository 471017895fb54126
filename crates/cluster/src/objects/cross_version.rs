//! Brings every object to the storage version, and its field managers with it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crdsmith_core::conversion::ANNOTATION;
use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use serde_json::Value;

use super::conversion::Conversion;
use super::hidden::Hidden;
use super::relabel::Relabel;
use crate::access::{Goal, Stop, Tally, Writer, pass};
use crate::api::{Client, Collection, Part, discovery};
use crate::crds::CrdMigration;
use crate::object::is_same_state;
use crate::rules::{CRD_PHASE_MISSING, OBJECT_UNMIGRATED, VALUE_WOULD_BE_LOST};
use crate::{Error, Result};

/// How long after the servers that answer us any others get to take up a new storage version.
const OTHER_SERVERS: Duration = Duration::from_secs(5);
const PASSES: usize = 3;

pub struct CrossVersion {
    pub conversion: Conversion,
    /// Where objects are read for the record: in an old version while one is stored.
    pub source: Collection,
    /// Where objects are written.
    pub storage: Collection,
    /// The first pass skips objects with a later resourceVersion, which an earlier run may have
    /// written. It only saves time: the passes that verify write every object.
    pub resume_after: Option<u64>,
}

impl CrossVersion {
    /// `crd` is the CRD in the end.
    pub fn new(crd_migration: &CrdMigration, crd: &Crd) -> Result<Self> {
        let version = (crd.storage_version())
            .ok_or_else(|| Error::Invalid(format!("{} has no storage version", crd.name())))?;
        let storage = Collection::new(crd, version);
        let source = old_collections(crd_migration, &storage)
            .next()
            .map_or_else(|| crd_migration.as_stored(), Ok)?;
        Ok(Self {
            conversion: Conversion::new(&crd_migration.cross_version, crd, &storage)?,
            source,
            storage,
            resume_after: None,
        })
    }

    /// Why objects cannot be taken to the storage version under that CRD.
    pub fn obstacle(&self, crd_migration: &CrdMigration) -> Option<Finding> {
        let (crd, storage) = (&self.conversion.crd, self.storage.version());
        let old = || old_versions(crd_migration, &self.storage);
        let leads_there = crd_migration
            .cross_version
            .iter()
            .any(|it| it.target.to_version.as_deref() == Some(storage));
        let has_steps =
            crd_migration.cross_version.iter().any(|migration| !migration.steps.is_empty());
        let mut help = "run `crdsmith webhook`; give the CRD that webhook and `storage: true` on \
                        the new version; then pass it with --crds, or apply it";
        let fault = if !leads_there && old().next().is_none() {
            format!("stores {storage}, which no migration leads to")
        } else if Collection::served(crd, storage).is_none() {
            format!("does not serve its storage version {storage}")
        } else if let Some(old) = old().find(|old| crd.version(old).is_none()) {
            help = "first run this with the CRD of a release that has both versions";
            format!("lacks {old}, in which objects are still stored")
        } else if has_steps && old().next().is_some() && !crd.has_webhook() {
            "has no conversion webhook, so its versions would only be relabelled and moved values \
             lost"
                .into()
        } else {
            let old = old().find(|old| crd.has_webhook() && !self.conversion.links(old))?;
            help = "also pass the migration from that version, with `steps: []` if they are alike";
            format!("still stores {old}, which no migration leads from")
        };
        let which = if crd_migration.new.is_some() { "the new CRD" } else { "the cluster's CRD" };
        Some(
            Finding::new(&CRD_PHASE_MISSING, format!("{which} {fault}")).crd(crd.name()).help(help),
        )
    }

    /// Relabels the managers that lose nothing by it.
    pub fn relabel(&self) -> Relabel<'_> {
        Relabel { conversion: &self.conversion, storage: &self.storage, is_final: false }
    }

    fn is_stored_otherwise(&self, crd_migration: &CrdMigration) -> bool {
        old_versions(crd_migration, &self.storage).next().is_some()
    }

    pub fn has_work(&self, crd_migration: &CrdMigration, object: &Value) -> bool {
        self.is_stored_otherwise(crd_migration) || self.relabel().has_work(object)
    }

    /// Before anything is stored anew: does the cluster's own conversion keep every value?
    pub fn check_conversion(&self, client: &Client, crd_migration: &CrdMigration) -> Result<Tally> {
        let mut total = Tally::default();
        let is_linked = |collection: &Collection| self.conversion.links(collection.version());
        for old in old_collections(crd_migration, &self.storage).filter(is_linked) {
            let others = Collection::all_served(&crd_migration.installed.crd).filter(is_linked);
            for other in others.filter(|other| other.version() != old.version()) {
                total.add(self.conversion.check(client, &old, &other)?);
            }
        }
        Ok(total)
    }

    /// Tries to write each object as it is, which shows what admission would do to it.
    pub fn dry_run(&self, client: &Client, crd_migration: &CrdMigration) -> Result<Tally> {
        let writer = Writer { client, collection: &self.source };
        let has_work = |object: &Value| self.has_work(crd_migration, object);
        let attempt = |now: &Value| writer.put(Part::Main, now, true).map(|_| false);
        let tally =
            pass::write(writer, &crd_migration.installed, "trying each write", has_work, attempt)?;
        Ok(Tally { changed: 0, ..tally })
    }

    pub fn run(&self, client: &Client, crd_migration: &mut CrdMigration) -> Result<Tally> {
        let checked = self.check_conversion(client, crd_migration)?;
        if checked.failed > 0 {
            return Ok(checked);
        }
        if crd_migration.new.is_some() {
            let mut wanted = crd_migration.installed.crd.clone();
            for version in &mut wanted.spec.versions {
                let last = self.conversion.crd.version(&version.name);
                (version.storage, version.served) =
                    last.map_or((false, false), |last| (last.storage, last.served));
            }
            let purpose = format!("now storing {}", self.storage.version());
            crd_migration.installed.install(client, &wanted, &purpose)?;
        }
        let tally = self.rewrite(client, crd_migration, &self.relabel())?;
        if tally.failed == 0 && self.is_stored_otherwise(crd_migration) {
            crd_migration.installed.trim_stored_versions(client, self.storage.version())?;
        }
        Ok(tally)
    }

    /// Once the server says that it stores the new version, a pass that writes every object leaves
    /// none in the old one. A second pass catches what a slower server has stored meanwhile.
    pub fn rewrite(
        &self,
        client: &Client,
        crd_migration: &CrdMigration,
        relabel: &Relabel<'_>,
    ) -> Result<Tally> {
        let is_stored_otherwise = self.is_stored_otherwise(crd_migration);
        if is_stored_otherwise {
            discovery::wait_until_stored(client, &self.storage)?;
        }
        let started = Instant::now();
        let (writer, hidden) =
            (Writer { client, collection: &self.storage }, Hidden::of(crd_migration));
        let stored_anew = AtomicUsize::new(0);
        let attempt = |now: &Value| {
            hidden.check(&crd_migration.installed.crd, &self.storage, now)?;
            let relabelled = relabel.managers(now);
            try_write(writer, &relabelled)?;
            let written = writer.put(Part::Main, &relabelled, false)?;
            // A write that changes only the resourceVersion has found other bytes in storage.
            let mut same = now.clone();
            same["metadata"]["resourceVersion"] = written["metadata"]["resourceVersion"].clone();
            stored_anew.fetch_add(usize::from(same == written && same != *now), Ordering::Relaxed);
            let goal = Goal::of(relabel.last_applied(&written));
            Ok(writer.update(&written, &goal)? || !is_same_state(&written, now))
        };
        let has_work = |object: &Value| is_stored_otherwise || relabel.has_work(object);
        let is_left = |object: &Value| {
            let written = object["metadata"]["resourceVersion"].as_str();
            let written = written.and_then(|text| text.parse::<u64>().ok());
            has_work(object) && self.resume_after.zip(written).is_none_or(|(after, at)| at <= after)
        };
        let mut first =
            pass::write(writer, &crd_migration.installed, "rewriting", is_left, attempt)?;
        if is_stored_otherwise {
            client.sleep(OTHER_SERVERS.saturating_sub(started.elapsed()))?;
        }
        for _ in 1..PASSES {
            stored_anew.store(0, Ordering::Relaxed);
            let again =
                pass::write(writer, &crd_migration.installed, "verifying", has_work, attempt)?;
            let is_unchanged = again.changed == 0;
            first = Tally { changed: first.changed, ..again };
            if is_unchanged {
                break;
            }
        }
        if is_stored_otherwise && stored_anew.load(Ordering::Relaxed) > 0 {
            let message =
                format!("objects were stored in an old version again after {PASSES} passes");
            let help = "check that every API server has the new CRD, and run the command again";
            first.fail(
                Finding::new(&OBJECT_UNMIGRATED, message).crd(crd_migration.name()).help(help),
            );
        }
        Ok(first)
    }
}

/// A dry run in the storage version, where only admission can change the conversion annotation.
fn try_write(writer: Writer<'_>, object: &Value) -> Result<(), Stop> {
    let kept = |object: &Value| object["metadata"]["annotations"].get(ANNOTATION).cloned();
    if kept(&writer.put(Part::Main, object, true)?) == kept(object) {
        return Ok(());
    }
    let message = format!("the server would accept the write, but not keep {ANNOTATION}");
    let help = "look for a webhook or an admission policy that changes annotations";
    Err(writer.collection.finding(&VALUE_WOULD_BE_LOST, object, message).help(help).into())
}

fn old_versions<'a>(
    crd_migration: &'a CrdMigration,
    storage: &'a Collection,
) -> impl Iterator<Item = &'a String> {
    crd_migration.installed.stored_versions().iter().filter(|stored| *stored != storage.version())
}

fn old_collections<'a>(
    crd_migration: &'a CrdMigration,
    storage: &'a Collection,
) -> impl Iterator<Item = Collection> {
    old_versions(crd_migration, storage)
        .filter_map(|old| Collection::served(&crd_migration.installed.crd, old))
}
