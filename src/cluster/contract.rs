//! `migrate contract`: drops old paths and old versions that nothing needs any more.

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::{Migration, Phase};
use crdsmith_core::model::{Crd, split_api_version};
use crdsmith_core::wording::count;

use super::api::client::Client;
use super::api::connection::Connection;
use super::api::permissions::Writes;
use super::crds::{guard, phases};
use super::objects::tally::Tally;
use super::objects::{pass, survey};
use super::ownership::managers::Managers;
use super::run::{Run, announce};
use super::subject::{Subject, migrated};
use crate::cluster::rules::{CRD_PHASE_MISSING, OBJECT_UNMIGRATED};
use crate::report::Report;

const MIGRATE_FIRST: &str = "run `crdsmith migrate cluster --apply` to the end first";

pub fn contract(
    connection: &Connection,
    migrations: &[Migration],
    new: Option<&[Crd]>,
    apply: bool,
) -> Result<Report> {
    let client = &Client::connect(connection)?;
    announce(client);
    let (subjects, findings) = Subject::find(client, migrations, new, apply, |_| Writes {
        crd: true,
        ..Writes::default()
    })?;
    let mut run = Run { findings, ..Run::default() };
    let mut ready = Vec::new();
    for subject in subjects {
        let wanted = wanted(&subject, &mut run)?;
        let tally = check(client, &subject, &wanted)?;
        if !apply {
            let headline =
                format!("{}, {} in the way", count(tally.objects, "object"), tally.failed);
            run.plan(client, &subject.installed, &headline, &steps(&subject, &wanted));
        } else if tally.failed == 0 {
            run.findings.extend(subject.installed.refusal(client, &wanted)?);
        }
        run.add(tally);
        ready.push((subject, wanted));
    }
    if run.is_blocked() || !apply {
        let (state, next) = match run.is_blocked() {
            true => ("refused", "Nothing was written"),
            false => ("planned", "Nothing was written; add --apply to contract"),
        };
        return Ok(run.report(client, state, "", next));
    }
    for (mut subject, wanted) in ready {
        // Only behind a tombstone can no old value arrive between the check and the change.
        if phases::not_expanded(&subject)?.is_none() && !phases::is_tombstoned(&subject)? {
            let tombstoned =
                phases::laid(&subject.installed.crd, &subject.within, Phase::Tombstone, None)?;
            subject.installed.install(client, &tombstoned, "left a tombstone on the old shape")?;
            run.add(Tally { objects: 0, ..check(client, &subject, &wanted)? });
            if run.is_blocked() {
                return Ok(run.report(client, "refused", "", "An old value arrived meanwhile"));
            }
        }
        subject.installed.install(client, &wanted, "dropped the old shape")?;
    }
    Ok(run.report(client, "contracted", "", "The CRD has only the new shape"))
}

fn wanted(subject: &Subject, run: &mut Run) -> Result<Crd> {
    let (mut crd, is_exact) = if phases::not_expanded(subject)?.is_some() && subject.new.is_none() {
        (phases::laid(&subject.installed.crd, &subject.within, Phase::Done, None)?, true)
    } else {
        phases::contracted(subject)?
    };
    let finding = |message: String| Finding::new(&CRD_PHASE_MISSING, message).crd(subject.name());
    if !is_exact && !subject.within.is_empty() {
        let message = "nothing records the defaults and constraints that were lifted while the CRD held both shapes";
        run.findings.push(finding(message.into()).level(Level::Warning).help(
            "generate the CRD with `phase: done`, and pass it with --crds or apply it afterwards",
        ));
    }
    for old in subject.across.iter().filter_map(|migration| migration.target.version.as_ref()) {
        if subject.installed.stored_versions().contains(old) {
            run.findings
                .push(finding(format!("objects may still be stored as {old}")).help(MIGRATE_FIRST));
        }
        crd.spec.versions.retain(|version| version.name != *old);
    }
    if !subject.across.is_empty() && crd.spec.versions.len() == 1 {
        crd.spec.conversion = None;
    }
    Ok(crd)
}

/// Counts as failed the objects that stand in the way.
fn check(client: &Client, subject: &Subject, wanted: &Crd) -> Result<Tally> {
    let mut collections = subject.collections()?;
    if collections.is_empty() {
        collections.push(subject.as_stored()?);
    }
    let is_expanded = phases::not_expanded(subject)?.is_none();
    let mut total = Tally::default();
    for collection in collections {
        let mut tally = Tally::default();
        tally.objects = pass::read(client, &collection, "looking for the old shape", |object| {
            let managers = Managers::of(&object);
            let is_dropped =
                |api_version: &str| wanted.version(split_api_version(api_version).1).is_none();
            let obstacle = if !is_expanded
                && let Some(path) = survey::hidden(&subject.within, &object, &managers).pop()
            {
                format!("the CRD lacks {path} already, and hides this object's value there")
            } else if !migrated(&subject.within, &object).is_ok_and(|goal| goal.object == object) {
                "it still has the old shape".to_owned()
            } else if Managers::are_unsettled(&object) {
                "its fields have not been handed back to their owners".to_owned()
            } else if let Some(manager) =
                managers.0.iter().find(|one| is_dropped(one.api_version()))
            {
                format!("`{}` last wrote it as {}", manager.name(), manager.api_version())
            } else {
                return Ok(());
            };
            tally.fail(
                collection.finding(&OBJECT_UNMIGRATED, &object, obstacle).help(MIGRATE_FIRST),
            );
            Ok(())
        })?;
        total.add(tally);
    }
    if total.failed == 0 {
        guard::hidden_by(client, &subject.installed, wanted)?
            .into_iter()
            .for_each(|finding| total.findings.push(finding));
    }
    Ok(total)
}

fn steps(subject: &Subject, wanted: &Crd) -> Vec<String> {
    let paths =
        subject.within.iter().flat_map(Migration::old_paths).map(|path| format!("drop {path}"));
    let installed = subject.installed.crd.spec.versions.iter();
    let versions = installed.filter(|version| wanted.version(&version.name).is_none());
    let versions = versions.map(|version| format!("drop version {}", version.name));
    paths.chain(versions).chain(["install the CRD that has only the new shape".into()]).collect()
}
