//! `migrate status`: where each kind is with its migrations, and what comes next.

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::migration::{Direction, Phase};
use crdsmith_core::wording::count;
use serde::Serialize;

use super::api::client::Client;
use super::api::collection::Collection;
use super::api::connection::Connection;
use super::crds::discover;
use super::crds::install::Installed;
use super::crds::progress::{Stage, Tracked};
use super::objects::hidden::Hidden;
use super::objects::pass;
use super::objects::tally::ByPath;
use super::ownership::managers::Managers;
use super::rules::{MIGRATION_STATUS, VALUE_HIDDEN};
use super::run::{Cluster, announce};
use super::subject::{Scope, Subject};
use crate::report::Report;

/// The keys of `--format json` beside `findings`.
#[derive(Serialize)]
struct Status<'a> {
    cluster: Cluster<'a>,
    kinds: Vec<Kind>,
}

#[derive(Serialize)]
struct Kind {
    crd: String,
    objects: usize,
    migrations: Vec<Progress>,
    /// Nothing once every migration is done.
    next: Option<String>,
}

#[derive(Serialize)]
struct Progress {
    /// Its file, or its step if only the schema tells of it.
    name: String,
    phase: Stage,
    /// Whether the CRD's annotation names it.
    recorded: bool,
    /// How many objects it has yet to rewrite.
    unmigrated: usize,
}

/// Without migrations, it looks at every CRD that knows of one.
pub fn status(connection: &Connection, scope: &Scope<'_>) -> Result<Report> {
    let client = &Client::connect(connection)?;
    announce(client);
    let mut subjects = Vec::new();
    if scope.migrations.is_empty() {
        client.for_each_page(&Collection::of_crds(""), |page, _| {
            for crd in page {
                let subject = Subject::of(Installed::of(crd)?, &[], scope)?;
                subjects.extend((!subject.tracked.is_empty()).then_some(subject));
            }
            Ok(())
        })?;
    } else {
        for (name, migrations) in discover::crd_names(client, scope.migrations)? {
            subjects.push(Subject::of(Installed::read(client, &name)?, &migrations, scope)?);
        }
    }
    let mut findings = Vec::new();
    let kinds = subjects.iter().map(|subject| kind(client, subject, &mut findings));
    let kinds = kinds.collect::<Result<Vec<_>>>()?;
    let open = kinds.iter().filter(|kind| kind.next.is_some()).count();
    let summary = format!(
        "{} with migrations in {}, {open} unfinished",
        count(kinds.len(), "kind"),
        client.name()
    );
    Report::new(findings, summary).with_fields(Status { cluster: Cluster::of(client), kinds })
}

fn kind(client: &Client, subject: &Subject, findings: &mut Vec<Finding>) -> Result<Kind> {
    let (objects, unmigrated, hidden) = count_objects(client, subject)?;
    let hides_values = !hidden.is_empty();
    findings.extend(subject.out_of_step());
    findings.extend(hidden.described().map(|(path, objects)| {
        let message = format!("{path} was set in {objects}, and reads no longer show it");
        Finding::new(&VALUE_HIDDEN, message).level(Level::Error).crd(subject.name()).path(path)
    }));
    let all = || subject.tracked.iter().zip(unmigrated.iter().copied());
    let next = match hides_values {
        true => Some(RECOVER.to_owned()),
        // What is furthest behind comes first.
        false => (all().filter_map(|(one, unmigrated)| next_step(one, unmigrated)))
            .min_by_key(|(order, _)| *order)
            .map(|(_, step)| step),
    };
    let progress = |(one, unmigrated): (&Tracked, usize)| Progress {
        name: one.name().to_string(),
        phase: one.stage,
        recorded: one.recorded.is_some(),
        unmigrated,
    };
    let migrations: Vec<_> = all().map(progress).collect();
    let lines =
        migrations.iter().map(|Progress { name, phase, unmigrated, .. }| match unmigrated {
            0 => format!("{name}: {phase}\n"),
            _ => format!("{name}: {phase}, {} to rewrite\n", count(*unmigrated, "object")),
        });
    let message = format!("{} has {}", subject.name(), count(objects, "object"));
    let finding = Finding::new(&MIGRATION_STATUS, message).crd(subject.name());
    findings.push(Finding { help: next.clone(), ..finding.detail(lines.collect::<String>()) });
    Ok(Kind { crd: subject.name().to_owned(), objects, migrations, next })
}

/// How many objects there are, how many each migration has yet to rewrite, and what lies hidden.
fn count_objects(client: &Client, subject: &Subject) -> Result<(usize, Vec<usize>, ByPath)> {
    let (live, stored) = (&subject.installed.crd, subject.as_stored()?);
    let is_needed = |it: &Collection| {
        let mut within = subject.tracked.iter().filter(|one| !one.is_across());
        it.version() == stored.version()
            || within.any(|one| one.migration.target.version.as_deref() == Some(it.version()))
    };
    let (mut objects, mut unmigrated) = (0, vec![0; subject.tracked.len()]);
    let (hidden, mut hidden_paths) = (Hidden::of(subject), ByPath::default());
    let is_rolled_back = subject.tracked.iter().any(|one| one.stage == Stage::RolledBack);
    for at in Collection::all_served(live).filter(is_needed) {
        let is_stored = at.version() == stored.version();
        objects = pass::read(client, &at, "reading", |mut object| {
            let paths = hidden.under(live, &object).into_iter().filter(|_| is_stored);
            hidden_paths
                .add(&object, paths.filter(|it| is_rolled_back || hidden.is_unmigrated(it)));
            for (one, unmigrated) in subject.tracked.iter().zip(&mut unmigrated) {
                let target = &one.migration.target;
                let has_work = if one.stage == Stage::Done && one.is_verified() {
                    false
                } else if one.is_across() {
                    let old = format!(
                        "{}/{}",
                        live.spec.group,
                        target.version.as_deref().unwrap_or_default()
                    );
                    let has_old_manager =
                        || Managers::of(&object).0.iter().any(|it| it.api_version() == old);
                    is_stored
                        && (!matches!(one.stage, Stage::Tombstone | Stage::Done)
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
    Ok((objects, unmigrated, hidden_paths))
}

const RECOVER: &str = "stop the controller, and run `crdsmith migrate cluster --crds PATH --apply` \
                       with the newest CRD, which brings hidden values back";

fn next_step(one: &Tracked, unmigrated: usize) -> Option<(u8, String)> {
    let (order, step) = match one.stage {
        Stage::RolledBack => (0, RECOVER),
        Stage::Pending if one.is_across() => {
            (1, "start the webhook, and run `crdsmith migrate cluster --crds PATH --apply`")
        }
        Stage::Pending if one.listed == Some(Phase::Done) => (
            1,
            "run `crdsmith migrate cluster --crds PATH --apply` before the newest CRD is delivered",
        ),
        Stage::Pending => {
            (1, "run `crdsmith migrate cluster --crds PATH --apply`, or deliver `phase: expand`")
        }
        Stage::Expand if one.is_across() => {
            (2, "run `crdsmith migrate cluster --crds PATH --apply`")
        }
        Stage::Tombstone | Stage::Done if one.is_across() && unmigrated > 0 => (
            2,
            "move every client to the new version; then run `crdsmith migrate cluster --apply` and \
             `crdsmith migrate contract --apply`",
        ),
        _ if unmigrated > 0 => (
            2,
            "roll out a controller that reads both shapes, and run `crdsmith migrate cluster \
             --apply --controller-ready`",
        ),
        Stage::Expand => (
            3,
            "run `crdsmith migrate cluster --crds PATH --apply --controller-ready`, or deliver \
             `phase: tombstone`",
        ),
        Stage::Tombstone => (
            4,
            "once no client uses the old shape, run `crdsmith migrate contract --apply`, or \
             deliver `phase: done`",
        ),
        Stage::Done => return None,
    };
    Some((order, format!("for {}: {step}", one.name())))
}
