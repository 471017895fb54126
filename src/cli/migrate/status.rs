//! `crdsmith migrate status`.

use anyhow::Result;
use crdsmith_cluster::rules::{MIGRATION_STATUS, VALUE_HIDDEN, VALUE_MAY_BE_HIDDEN};
use crdsmith_cluster::{CrdState, KindStatus, MigrationStatus, Scope, status};
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::Phase;
use crdsmith_core::wording::count;
use serde_json::json;

use super::MigrationArgs;
use super::session::{Session, migrate_manifests_of, with_advice};
use crate::cli::{Context, Exit, Levels};
use crate::kubeconfig::Connection;
use crate::migrate;
use crate::report::Report;

const AFTER_HELP: &str = "\
Examples:
  crdsmith migrate status                 The config's migrations; without any, all that the cluster knows of
  crdsmith migrate status -m move.yaml    This migration, and the others of its kind

It only reads. It exits with 1 if the cluster has missed or gone back on a migration, or hides a value.";

/// Show how far a cluster is with each migration, and the next step
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    migrations: MigrationArgs,
    #[command(flatten)]
    levels: Levels,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let migrations = &match args.migrations.files.is_empty() {
        true => {
            context.project_if_any()?.as_ref().map(migrate::listed).transpose()?.unwrap_or_default()
        }
        false => args.migrations.load_with_phases(context)?,
    };
    let scope = Scope { migrations, new: None, erasable: &[], apply: false };
    let session = Session::start(&args.connection)?;
    let (mut findings, mut kinds, mut unfinished) = (Vec::new(), Vec::new(), 0);
    for kind in status(&session.client, &scope).map_err(with_advice)? {
        let (next, mut fields) = (next_step(&kind), json!(kind));
        unfinished += usize::from(next.is_some());
        fields["next"] = json!(next);
        kinds.push(fields);
        let overview = Finding { help: next, ..overview(&kind) };
        findings.extend(kind.findings.into_iter().chain([overview]));
    }
    let findings = args.levels.settings(context.project_if_any()?.as_ref()).apply(findings);
    let (counted, cluster) = (count(kinds.len(), "kind"), session.client.name());
    let summary = format!("{counted} with migrations in {cluster}, {unfinished} unfinished");
    let report = Report::new(findings, summary).with_fields(json!({"kinds": kinds}))?;
    context.finish(&session.about_cluster(report)?)
}

fn overview(kind: &KindStatus) -> Finding {
    let line = |MigrationStatus { name, phase, unmigrated, .. }: &MigrationStatus| match unmigrated
    {
        0 => format!("{name}: {phase}\n"),
        _ => format!("{name}: {phase}, {} to rewrite\n", count(*unmigrated, "object")),
    };
    let message = format!("{} has {}", kind.crd, count(kind.objects, "object"));
    let lines: String = kind.migrations.iter().map(line).collect();
    Finding::new(&MIGRATION_STATUS, message).crd(&kind.crd).detail(lines)
}

/// The step for the migration that is furthest behind. Nothing once all are done.
fn next_step(kind: &KindStatus) -> Option<String> {
    let is_hidden =
        |it: &Finding| [&VALUE_HIDDEN, &VALUE_MAY_BE_HIDDEN].contains(&it.rule) && it.is_error();
    if kind.findings.iter().any(is_hidden) {
        return Some(RECOVER.to_owned());
    }
    kind.migrations
        .iter()
        .filter_map(step_for)
        .min_by_key(|(order, _)| *order)
        .map(|(_, step)| step)
}

const RECOVER: &str = "stop the controller, and run `crdsmith migrate cluster --crds PATH --apply` \
                       with the newest CRD, which brings hidden values back";

fn step_for(one: &MigrationStatus) -> Option<(u8, String)> {
    let manifests = migrate_manifests_of(&one.old_senders);
    let (order, step) = match one.phase {
        CrdState::RolledBack => (0, RECOVER),
        CrdState::Pending if one.is_cross_version => {
            (1, "start the webhook, and run `crdsmith migrate cluster --crds PATH --apply`")
        }
        CrdState::Pending if one.listed == Some(Phase::Done) => (
            1,
            "run `crdsmith migrate cluster --crds PATH --apply` before the newest CRD is delivered",
        ),
        CrdState::Pending => {
            (1, "run `crdsmith migrate cluster --crds PATH --apply`, or deliver `phase: expand`")
        }
        CrdState::Expand if one.is_cross_version => {
            (2, "run `crdsmith migrate cluster --crds PATH --apply`")
        }
        CrdState::Tombstone | CrdState::Done if one.is_cross_version && one.unmigrated > 0 => (
            2,
            "move every client to the new version; then run `crdsmith migrate cluster --apply` and \
             `crdsmith migrate contract --apply`",
        ),
        CrdState::Expand if one.unmigrated > 0 => (
            2,
            "nothing has to change while the controller reads both shapes. To close the old path, \
             run `crdsmith migrate cluster --apply --controller-ready`",
        ),
        _ if one.unmigrated > 0 => (
            2,
            "roll out a controller that reads both shapes, and run `crdsmith migrate cluster \
             --apply --controller-ready`",
        ),
        CrdState::Expand | CrdState::Tombstone if !one.old_senders.is_empty() => (2, &*manifests),
        CrdState::Expand => (
            3,
            "run `crdsmith migrate cluster --crds PATH --apply --controller-ready`, or deliver \
             `phase: tombstone`",
        ),
        CrdState::Tombstone => (
            4,
            "once no client uses the old shape, run `crdsmith migrate contract --apply`, or \
             deliver `phase: done`",
        ),
        CrdState::Done => return None,
    };
    Some((order, format!("for {}: {step}", one.name)))
}
