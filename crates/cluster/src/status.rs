//! `migrate status`: where each kind is with its migrations.

use std::collections::BTreeSet;

use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::{Direction, Phase, Step};
use crdsmith_core::model::split_api_version;
use serde::Serialize;

use crate::Result;
use crate::access::{ByPath, Installed, pass};
use crate::api::{Client, Collection};
use crate::crds::senders::Senders;
use crate::crds::{CrdMigration, CrdState, Scope, Tracked, discover};
use crate::objects::hidden::Hidden;
use crate::objects::unfinished::{in_old_form, untraced, untraced_findings};
use crate::ownership::{Manager, Managers};
use crate::rules::{CLUSTER_BEHIND, VALUE_HIDDEN};

#[derive(Serialize)]
pub struct KindStatus {
    pub crd: String,
    pub objects: usize,
    pub migrations: Vec<MigrationStatus>,
    /// Migrations that the cluster has missed or gone back on, and values that it hides.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct MigrationStatus {
    /// Its file, or its step if only the schema tells of it.
    pub name: String,
    pub phase: CrdState,
    /// Whether the CRD's annotation names it.
    pub recorded: bool,
    /// How many objects it has yet to rewrite.
    pub unmigrated: usize,
    /// The field managers that a run has seen send its old shape.
    #[serde(rename = "oldSenders", skip_serializing_if = "BTreeSet::is_empty")]
    pub old_senders: BTreeSet<String>,
    #[serde(skip)]
    pub is_cross_version: bool,
    /// Its phase in the config.
    #[serde(skip)]
    pub listed: Option<Phase>,
}

/// Without migrations, it looks at every CRD that knows of one.
pub fn status(client: &Client, scope: &Scope<'_>) -> Result<Vec<KindStatus>> {
    let mut crd_migrations = Vec::new();
    if scope.migrations.is_empty() {
        Installed::for_each(client, |installed| {
            let found = CrdMigration::of(installed, &[], scope)?;
            crd_migrations.extend((!found.tracked.is_empty()).then_some(found));
            Ok(())
        })?;
    } else {
        for (name, migrations) in discover::crd_names(client, scope.migrations)? {
            crd_migrations.push(CrdMigration::of(
                Installed::read(client, &name)?,
                &migrations,
                scope,
            )?);
        }
    }
    crd_migrations.iter_mut().try_for_each(|one| notice_rollback(client, one))?;
    crd_migrations.iter().map(|one| kind_status(client, one)).collect()
}

/// A rollback takes the delivered record with it. An object that has used a new path still tells.
fn notice_rollback(client: &Client, crd_migration: &mut CrdMigration) -> Result<()> {
    let is_pending = |one: &Tracked| one.state == CrdState::Pending && !one.is_cross_version();
    if !crd_migration.tracked.iter().any(is_pending) {
        return Ok(());
    }
    let mut hidden = BTreeSet::new();
    pass::read(client, &crd_migration.as_stored()?, "reading", |object| {
        hidden.extend(Hidden::default().under(&crd_migration.installed.crd, &object));
        Ok(())
    })?;
    for one in crd_migration.tracked.iter_mut().filter(|one| is_pending(one)) {
        let mut new_paths = one.migration.steps.iter().filter_map(Step::destination);
        if new_paths.any(|to| hidden.iter().any(|path| path.covers(to))) {
            one.state = CrdState::RolledBack;
        }
    }
    Ok(())
}

fn kind_status(client: &Client, crd_migration: &CrdMigration) -> Result<KindStatus> {
    let (objects, unmigrated, Doubts { hidden, old_form, untraced: [never, once] }) =
        count_objects(client, crd_migration)?;
    let (crd, mut findings) = (crd_migration.name().to_owned(), crd_migration.out_of_step());
    findings.extend(hidden.described().map(|(path, objects)| {
        let message = format!("{path} was set in {objects}, and reads no longer show it");
        Finding::new(&VALUE_HIDDEN, message).level(Level::Error).crd(&crd).path(path)
    }));
    findings.extend(old_form.described().map(|(path, objects)| {
        let message = format!("{path} has its old form in {objects}, though its migration is done");
        let help = "run `crdsmith migrate cluster --crds PATH --apply` with that migration";
        Finding::new(&CLUSTER_BEHIND, message).crd(&crd).path(path).help(help)
    }));
    findings.extend(untraced_findings(&crd, never));
    // Any edit between two upgrades leads here, so only a run that would write fails on it.
    findings.extend(untraced_findings(&crd, once).map(|finding| finding.level(Level::Warning)));
    let senders = Senders::on(&crd_migration.installed.crd)?;
    let status = |(one, unmigrated): (&Tracked, usize)| MigrationStatus {
        name: one.name().to_string(),
        phase: one.state,
        recorded: one.recorded.is_some(),
        unmigrated,
        old_senders: senders.of(std::slice::from_ref(&one.migration)),
        is_cross_version: one.is_cross_version(),
        listed: one.listed,
    };
    let migrations = crd_migration.tracked.iter().zip(unmigrated).map(status).collect();
    Ok(KindStatus { crd, objects, migrations, findings })
}

#[derive(Default)]
struct Doubts {
    hidden: ByPath,
    old_form: ByPath,
    /// At paths that no run has seen empty, and at the others.
    untraced: [ByPath; 2],
}

/// How many objects there are, how many each migration has yet to rewrite, and what lies hidden.
fn count_objects(
    client: &Client,
    crd_migration: &CrdMigration,
) -> Result<(usize, Vec<usize>, Doubts)> {
    let (live, stored) = (&crd_migration.installed.crd, crd_migration.as_stored()?);
    let is_needed = |it: &Collection| {
        let mut same_version = crd_migration.tracked.iter().filter(|one| !one.is_cross_version());
        it.version() == stored.version()
            || same_version.any(|one| one.migration.target.version.as_deref() == Some(it.version()))
    };
    let (mut objects, mut unmigrated) = (0, vec![0; crd_migration.tracked.len()]);
    let (hidden, mut doubts) = (Hidden::of(crd_migration), Doubts::default());
    let is_rolled_back = crd_migration.tracked.iter().any(|one| one.state == CrdState::RolledBack);
    for at in Collection::all_served(live).filter(is_needed) {
        let is_stored = at.version() == stored.version();
        objects = pass::read(client, &at, "reading", |mut object| {
            let paths = hidden.under(live, &object).into_iter().filter(|_| is_stored);
            doubts
                .hidden
                .add(&object, paths.filter(|it| is_rolled_back || hidden.is_unmigrated(it)));
            for one in untraced(crd_migration, live, &object).into_iter().filter(|_| is_stored) {
                doubts.untraced[usize::from(one.was_emptied)].add(&object, [one.path]);
            }
            for (one, unmigrated) in crd_migration.tracked.iter().zip(&mut unmigrated) {
                let target = &one.migration.target;
                let has_work = if one.is_finished() {
                    let is_own = !one.is_cross_version() && (is_stored || target.version.is_some());
                    let paths = if is_own { in_old_form(one, &object) } else { Vec::new() };
                    doubts.old_form.add(&object, paths.clone());
                    !paths.is_empty()
                } else if one.is_cross_version() {
                    let is_old = |it: &Manager| {
                        target.version.as_deref() == Some(split_api_version(it.api_version()).1)
                    };
                    let has_old_manager = || Managers::of(&object).0.iter().any(is_old);
                    is_stored
                        && (!matches!(one.state, CrdState::Tombstone | CrdState::Done)
                            || has_old_manager())
                } else {
                    let edits = one.migration.apply(&mut object, Direction::Forward);
                    (is_stored || target.version.is_some()) && !edits.is_ok_and(|it| it.is_empty())
                };
                *unmigrated += usize::from(has_work);
            }
            Ok(())
        })?;
    }
    Ok((objects, unmigrated, doubts))
}
