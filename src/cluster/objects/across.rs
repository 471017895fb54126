//! Brings every object to the storage version, and its field managers with it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crdsmith_core::conversion::Converter;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::{Effect, Step, steps_of};
use crdsmith_core::model::{Crd, Schema};
use serde_json::Value;

use super::object::{missing, pruned};
use super::pass;
use super::rewrite::{Goal, Ownership, Part, Stop, Writer};
use super::survey::Outdated;
use super::tally::{ByPath, Tally};
use crate::cluster::api::client::Client;
use crate::cluster::api::collection::Collection;
use crate::cluster::backup::Backup;
use crate::cluster::crds::served;
use crate::cluster::ownership::managers::Managers;
use crate::cluster::ownership::relabel::Relabel;
use crate::cluster::rules::{CRD_PHASE_MISSING, VALUE_WOULD_BE_LOST};
use crate::cluster::subject::Subject;

/// How long a new storage version takes to reach every server of a cluster.
const EVERY_SERVER: Duration = Duration::from_secs(5);
const PASSES: usize = 3;

pub struct Across {
    converter: Converter,
    /// Where objects are written.
    pub storage: Collection,
    schema: Schema,
    /// The CRD in the end.
    crd: Crd,
    linked: Vec<String>,
}

impl Across {
    /// `crd` is the CRD in the end. The finding says what it lacks.
    pub fn new(subject: &Subject, crd: &Crd) -> Result<Result<Self, Finding>> {
        let targets = || subject.across.iter().map(|migration| &migration.target);
        let version = crd
            .storage_version()
            .with_context(|| format!("{} has no storage version", crd.name()))?;
        let has_others =
            subject.installed.stored_versions().iter().any(|stored| *stored != version.name);
        let is_newer = targets().any(|target| target.to_version.as_ref() == Some(&version.name));
        let has_steps = subject.across.iter().any(|migration| !migration.steps.is_empty());
        let lack = if !is_newer && !has_others {
            Some(format!("stores {}, which no migration leads to", version.name))
        } else if !version.served {
            Some(format!("does not serve its storage version {}", version.name))
        } else if has_steps && has_others && !crd.has_webhook() {
            let lack = "has no conversion webhook, so its versions would only be relabelled and \
                        moved values lost";
            Some(lack.into())
        } else {
            None
        };
        if let Some(lack) = lack {
            let which = if subject.new.is_some() { "the new CRD" } else { "the cluster's CRD" };
            let help = "run `crdsmith webhook`; give the CRD that webhook and `storage: true` on \
                        the new version; then pass it with --crds, or apply it";
            return Ok(Err(Finding::new(&CRD_PHASE_MISSING, format!("{which} {lack}"))
                .crd(crd.name())
                .help(help)));
        }
        Ok(Ok(Self {
            converter: Converter::of(subject.across.clone(), Vec::new())?,
            storage: Collection::new(crd, version),
            schema: version.root().cloned().unwrap_or_default(),
            crd: crd.clone(),
            linked: targets()
                .flat_map(|target| [&target.version, &target.to_version])
                .flatten()
                .cloned()
                .collect(),
        }))
    }

    fn relabel(&self) -> Relabel<'_> {
        Relabel {
            converter: &self.converter,
            storage: &self.storage,
            schema: &self.schema,
            crd: &self.crd,
            linked: &self.linked,
        }
    }

    fn old_versions<'a>(&self, subject: &'a Subject) -> impl Iterator<Item = &'a String> {
        subject.installed.stored_versions().iter().filter(|stored| **stored != self.storage.version)
    }

    /// Counts what would be rewritten, and backs each object up if there is a backup.
    pub fn survey(
        &self,
        client: &Client,
        subject: &Subject,
        backup: Option<&Backup>,
    ) -> Result<(Tally, Vec<Finding>)> {
        let (mut tally, mut outdated, mut unheld) =
            (Tally::default(), Outdated::default(), ByPath::default());
        let (relabel, is_stored_otherwise) =
            (self.relabel(), self.old_versions(subject).next().is_some());
        let doing = if backup.is_some() { "backing up" } else { "reading" };
        tally.objects = pass::read(client, &subject.as_stored()?, doing, |object| {
            backup.map(|backup| backup.add_object(subject.name(), &object, None)).transpose()?;
            let managers = Managers::of(&object);
            let old = managers.0.iter().filter(|one| relabel.is_old(one.api_version()));
            outdated.add(old.filter(|one| !one.is_ours()).map(|one| one.name()));
            tally.changed += usize::from(is_stored_otherwise || relabel.has_work(&object));
            if let Ok((converted, _)) =
                self.converter.apply_steps(object.clone(), &self.storage.api_version())
            {
                unheld.add(&object, pruned(&converted, &self.schema));
            }
            Ok(())
        })?;
        let mut warnings = outdated.findings(subject.name(), "an old version");
        warnings.extend(unheld.described().map(|(path, objects)| {
            let message =
                format!("{} lacks {path}, which has a value in {objects}", self.storage.version);
            let help =
                "give the webhook --crds, so that it keeps the value, or add a `remove` step";
            Finding::new(&VALUE_WOULD_BE_LOST, message)
                .level(Level::Warning)
                .crd(subject.name())
                .path(path)
                .help(help)
        }));
        Ok((tally, warnings))
    }

    pub fn run(&self, client: &Client, subject: &mut Subject) -> Result<Tally> {
        served::wait_for(client, &self.storage, &[])?;
        let checked = self.check_conversion(client, subject)?;
        if checked.failed > 0 {
            return Ok(checked);
        }
        if subject.new.is_some() {
            let mut wanted = subject.installed.crd.clone();
            for (version, last) in wanted.spec.versions.iter_mut().zip(&self.crd.spec.versions) {
                (version.storage, version.served) = (last.storage, last.served);
            }
            subject.installed.install(
                client,
                &wanted,
                &format!("now storing {}", self.storage.version),
            )?;
        }
        let tally = self.rewrite(client, subject)?;
        if tally.failed == 0 && self.old_versions(subject).next().is_some() {
            subject.installed.trim_stored_versions(client, &self.storage.version)?;
        }
        Ok(tally)
    }

    /// Before anything is stored anew: does the cluster's own conversion keep every value?
    fn check_conversion(&self, client: &Client, subject: &Subject) -> Result<Tally> {
        let mut total = Tally::default();
        let removed: Vec<_> = steps_of(&subject.across)
            .filter(|step| step.effect() == Effect::Drops)
            .map(Step::path)
            .collect();
        for old in self
            .old_versions(subject)
            .filter_map(|version| Collection::served(&subject.installed.crd, version))
        {
            // The first object shows that the webhook answers at all.
            let mut is_first = true;
            let is_at_stake = |object: &Value| {
                std::mem::take(&mut is_first)
                    || (self.converter.apply_steps(object.clone(), &self.storage.api_version()))
                        .is_ok_and(|(converted, changes)| {
                            !changes.is_empty() || !pruned(&converted, &self.schema).is_empty()
                        })
            };
            let attempt = |object: &Value| {
                let converted = Writer { client, collection: &self.storage }.get(object)?;
                if converted["metadata"]["resourceVersion"] != object["metadata"]["resourceVersion"]
                {
                    return Err(Stop::Conflict);
                }
                let returned = self
                    .converter
                    .convert(converted, &old.api_version())
                    .map_err(anyhow::Error::from)?;
                let mut lost = missing(object, &returned).into_iter();
                let Some(path) =
                    lost.find(|path| !removed.iter().any(|removed| removed.covers(path)))
                else {
                    return Ok(false);
                };
                let message = format!("reading it as {} loses {path}", self.storage.version);
                let help = "check that the webhook runs these migrations, with --crds; or add a `remove` step";
                Err(old.finding(&VALUE_WOULD_BE_LOST, object, message).path(path).help(help).into())
            };
            let tally = pass::write(
                Writer { client, collection: &old },
                &subject.installed,
                "checking the conversion",
                is_at_stake,
                attempt,
            )?;
            total.add(Tally { changed: 0, ..tally });
        }
        Ok(total)
    }

    /// The server stores a write only if its bytes differ from those that it has. So a later pass
    /// that changes no resourceVersion shows that every object is stored in the new version.
    fn rewrite(&self, client: &Client, subject: &Subject) -> Result<Tally> {
        let (started, relabel) = (Instant::now(), self.relabel());
        let is_stored_otherwise = self.old_versions(subject).next().is_some();
        let writer = Writer { client, collection: &self.storage };
        let attempt = |now: &Value| {
            let written = writer.put(Part::Main, &relabel.managers(now), false)?;
            let goal = Goal {
                object: relabel.last_applied(&written),
                ownership: Ownership::Follows(Vec::new()),
            };
            Ok(writer.reach(&written, &goal)?
                || written["metadata"]["resourceVersion"] != now["metadata"]["resourceVersion"])
        };
        let has_work = |object: &Value| is_stored_otherwise || relabel.has_work(object);
        let mut first = pass::write(writer, &subject.installed, "rewriting", has_work, attempt)?;
        if is_stored_otherwise {
            std::thread::sleep(EVERY_SERVER.saturating_sub(started.elapsed()));
        }
        for _ in 1..PASSES {
            let again = pass::write(writer, &subject.installed, "verifying", has_work, attempt)?;
            let is_settled = again.changed == 0;
            first = Tally { changed: first.changed, ..again };
            if is_settled {
                break;
            }
        }
        Ok(first)
    }
}
