//! Backups under a full disk, Ctrl-C and a second run.

use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::Value;

use super::fleet::Shape::{self, New, Old};
use super::fleet::{Fleets, MIGRATE, spec};
use super::interruptions::Running;
use crate::server::{Server, wait_until};
use crate::support::{Run, files_under};

const OBJECTS: usize = 20;

fn populated(test: &str) -> Fleets<'static> {
    let fleets = Fleets::new(Server::shared(), test);
    for number in 0..OBJECTS {
        fleets.apply(&format!("f{number:02}"), spec(Old, "gpu")).ok();
    }
    fleets
}

fn count(fleets: &Fleets<'_>, shape: Shape) -> usize {
    fleets.list().iter().filter(|object| object["spec"] == spec(shape, "gpu")).count()
}

pub fn backups(fleets: &Fleets<'_>) -> Vec<String> {
    let files = files_under(fleets.scratch.root());
    let names = files.iter().map(|file| file.file_name().unwrap().to_str().unwrap().to_owned());
    names.filter(|name| name.starts_with("crdsmith-backup-")).collect()
}

fn restore(fleets: &Fleets<'_>, backup: &str) -> Value {
    fleets.run(&format!("migrate restore {backup} --apply")).exits(0).json()
}

#[test]
fn no_object_is_written_when_its_backup_does_not_fit() {
    let fleets = populated("full");
    let before = fleets.list();
    let with_room = |blocks: usize| {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {MIGRATE}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_crdsmith")]);
        shell.current_dir(fleets.scratch.root()).env("KUBECONFIG", fleets.server.kubeconfig());
        Run::of(&mut shell).exits(2).says("cannot write the backup").says("--backup-dir");
    };
    with_room(0);
    assert_eq!(backups(&fleets), [""; 0]);

    with_room(16);
    assert_eq!(fleets.list(), before);
    assert_eq!(restore(&fleets, &backups(&fleets)[0])["changed"], 0);
    assert_eq!(fleets.installed_versions(), fleets.file("old.json")["spec"]["versions"]);
    assert_eq!(fleets.list(), before);
}

#[test]
fn a_run_that_ctrl_c_stopped_can_be_undone() {
    let fleets = populated("stopped");
    let running = Running::at_rate(&fleets, 1).until_it_says("rewriting");
    wait_until("an object is rewritten", || count(&fleets, New) > 0);
    running.signal("INT");
    assert!(!running.wait().success());
    assert!(count(&fleets, Old) > 0);

    restore(&fleets, &backups(&fleets)[0]);
    assert_eq!(count(&fleets, Old), OBJECTS);
    assert!(!Value::from(fleets.list()).to_string().contains("crdsmith"));
}

#[test]
fn two_runs_at_once_lose_nothing_and_keep_their_own_backups() {
    let fleets = populated("twice");
    let runs = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| fleets.run(MIGRATE))).map(|run| run.join().unwrap())
    });
    assert!(runs.iter().any(|run| run.code == Some(0)), "{}{}", runs[0], runs[1]);
    for run in runs.into_iter().filter(|run| run.code != Some(0)) {
        run.exits(2).says("something else changed the CRD");
    }
    assert_eq!(count(&fleets, New), OBJECTS);
    assert!(!Value::from(fleets.list()).to_string().contains("crdsmith"));

    let both = backups(&fleets);
    assert_eq!(both.len(), 2);
    both.iter().for_each(|backup| drop(restore(&fleets, backup)));
    assert_eq!(count(&fleets, Old), OBJECTS);
}
