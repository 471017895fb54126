//! Which of the config's `done` migrations a run repeats. Those that are not `done` always run.

use crdsmith_core::migration::{Phase, Step};

use crate::crds::{CrdMigration, CrdState, Scope, Tracked};

/// Narrows the migrations of one CRD, and says whether the run has anything to do with that CRD.
pub fn select(crd_migration: &mut CrdMigration, scope: &Scope<'_>) -> bool {
    let is_all_done = scope.migrations.iter().all(|listed| listed.phase == Phase::Done);
    let installs_crd = scope.new.is_some();
    let chain =
        crd_migration.tracked.iter().filter(|one| one.is_selected && !one.is_cross_version());
    let unfinished = chain.skip_while(|one| one.is_finished());
    let unfinished: Vec<_> = unfinished.map(|one| one.migration.steps.clone()).collect();
    crd_migration.select(|one| {
        let follows_unfinished =
            !one.is_cross_version() && unfinished.contains(&one.migration.steps);
        reason_to_run(one, installs_crd, is_all_done, follows_unfinished).is_some()
    });
    let is_idle = crd_migration.same_version.is_empty() && crd_migration.cross_version.is_empty();
    is_all_done || installs_crd || !is_idle || !crd_migration.out_of_step().is_empty()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reason {
    /// The config does not call it `done`.
    Open,
    /// No run has seen its old paths empty. Values may lie hidden there, and a run that installs
    /// the CRD can bring them back.
    Unverified,
    /// An earlier migration runs, and this one may have moved that one's new paths on.
    FollowsUnfinished,
    /// The cluster's CRD is still in the middle of it.
    UnderWay,
    /// The schema cannot show whether it has run, and no other migration can be meant.
    InPlace,
}

fn reason_to_run(
    one: &Tracked,
    installs_crd: bool,
    is_all_done: bool,
    follows_unfinished: bool,
) -> Option<Reason> {
    let is_in_place = |step: &Step| step.old_path().is_none() && !step.needs_two_shapes();
    match installs_crd {
        _ if one.listed != Some(Phase::Done) => Some(Reason::Open),
        true if !one.is_finished() => Some(Reason::Unverified),
        true => follows_unfinished.then_some(Reason::FollowsUnfinished),
        false if one.state == CrdState::Expand => Some(Reason::UnderWay),
        // No object is stored in the old version any more, so at most field managers are left.
        false if one.is_cross_version() => {
            (is_all_done && one.is_under_way()).then_some(Reason::UnderWay)
        }
        false if one.is_under_way() => Some(Reason::UnderWay),
        false => {
            (is_all_done && one.migration.steps.iter().all(is_in_place)).then_some(Reason::InPlace)
        }
    }
}

#[cfg(test)]
mod tests {
    use CrdState::{Done, Expand, Pending, RolledBack, Tombstone};
    use Reason::*;

    use super::*;
    use crate::record;

    const MOVE: &str = "target: {kind: A}\nsteps: [move: {from: spec.a, to: spec.b}]";
    const DEFAULT: &str = "target: {kind: A}\nsteps: [default: {path: spec.a, value: 1}]";
    const VERSION: &str = "target: {group: a.io, kind: A, version: v1, toVersion: v2}\nsteps: []";

    fn done(text: &str, state: CrdState, recorded: Option<Phase>) -> Tracked {
        let migration = record::parse("m.yaml", format!("version: 1\n{text}")).unwrap();
        Tracked { migration, state, listed: Some(Phase::Done), recorded, is_selected: true }
    }

    #[test]
    fn a_run_that_installs_the_crd_repeats_what_is_not_known_to_be_finished() {
        for (state, recorded, follows_unfinished, reason) in [
            (Pending, None, false, Some(Unverified)),
            (RolledBack, Some(Phase::Done), false, Some(Unverified)),
            (Done, None, false, Some(Unverified)),
            (Done, Some(Phase::Expand), false, Some(Unverified)),
            (Done, Some(Phase::Tombstone), false, None),
            (Done, Some(Phase::Done), false, None),
            (Done, Some(Phase::Done), true, Some(FollowsUnfinished)),
        ] {
            let found =
                reason_to_run(&done(MOVE, state, recorded), true, false, follows_unfinished);
            assert_eq!(found, reason, "{state}, recorded as {recorded:?}");
        }
    }

    #[test]
    fn a_run_that_leaves_the_crd_alone_repeats_what_that_crd_still_allows() {
        for (text, state, is_all_done, reason) in [
            (MOVE, Pending, true, None),
            (MOVE, Expand, false, Some(UnderWay)),
            (MOVE, Tombstone, false, Some(UnderWay)),
            (MOVE, Done, true, None),
            (DEFAULT, Done, false, None),
            (DEFAULT, Done, true, Some(InPlace)),
            (VERSION, Expand, false, Some(UnderWay)),
            (VERSION, Tombstone, false, None),
            (VERSION, Tombstone, true, Some(UnderWay)),
            (VERSION, Done, true, None),
        ] {
            let found = reason_to_run(&done(text, state, None), false, is_all_done, false);
            assert_eq!(found, reason, "{text} in {state}");
        }
    }

    #[test]
    fn an_open_migration_always_runs() {
        let open = Tracked { listed: Some(Phase::Expand), ..done(MOVE, Done, Some(Phase::Done)) };
        for installs_crd in [false, true] {
            assert_eq!(reason_to_run(&open, installs_crd, false, false), Some(Open));
        }
    }
}
