//! Whatever goes wrong, no file is half written or lost.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use pretty_assertions::assert_eq;

use super::{COPIES, project, two_copies};
use crate::support::Run;

#[test]
fn one_unwritable_output_keeps_every_other_from_changing() {
    let scratch = two_copies();
    scratch.edit("in/widget.yaml", "minimum: 1", "minimum: 2");
    // Not even root can create a file in /proc.
    scratch.write(
        "crdsmith.yaml",
        scratch.read("crdsmith.yaml") + "  - dir: a/new\n  - dir: z/crds\n",
    );
    symlink("/proc", scratch.path("z")).unwrap();
    scratch.run(&["generate"]).exits(2).says("cannot write z/crds").says("no file was changed");
    assert!(COPIES.iter().all(|copy| scratch.read(copy).contains("minimum: 1")));
    assert!(!scratch.path("a").exists());
    assert_eq!(scratch.path("generated").read_dir().unwrap().count(), 1);
}

#[test]
fn a_write_that_runs_out_of_room_changes_nothing() {
    let scratch = two_copies();
    scratch.edit("in/widget.yaml", "How large.", &"Large. ".repeat(1000));
    let before = scratch.snapshot();
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 2; exec \"$0\" generate",
        env!("CARGO_BIN_EXE_crdsmith"),
    ]);
    Run::of(limited.current_dir(scratch.root())).exits(2).says("no file was changed");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn an_interrupt_leaves_whole_files_and_nothing_else() {
    let scratch = project(
        &(0..2000).map(|index| format!("  - file: out/{index}.yaml\n")).collect::<String>(),
    );
    let mut child = scratch
        .command()
        .arg("generate")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !scratch.path("out").exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    child.wait().unwrap();
    let written: Vec<_> =
        scratch.snapshot().into_iter().filter(|(path, _)| path.starts_with("out")).collect();
    assert!([0, 2000].contains(&written.len()), "{} files", written.len());
    assert!(
        written.iter().all(|(path, bytes)| path.extension().unwrap() == "yaml"
            && bytes.ends_with(b"storage: true\n"))
    );
}

#[test]
fn runs_at_once_agree() {
    let scratch = project("  - dir: generated\n  - dir: chart-crds\n");
    scratch.write("generated/old.yaml", crate::support::widget::renamed("Gadget", "example.com"));
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| scratch.run(&["generate", "--prune"]).exits(0));
        }
    });
    assert_eq!(scratch.snapshot(), two_copies().snapshot());
}

#[test]
fn a_closed_pipe_does_not_change_the_outcome() {
    let scratch = project("  - dir: generated\n");
    for (command, code) in [("check", 1), ("generate", 0), ("check", 0), ("explain", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = scratch
            .command()
            .arg(command)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status();
        assert_eq!(status.unwrap().code(), Some(code), "{command}");
    }
}

#[test]
fn a_crd_cannot_steer_a_write_out_of_its_directory() {
    let scratch = project("  - dir: a/b\n  - jsonSchemas: a/c\n");
    scratch.write(
        "in/widget.yaml",
        scratch.read("in/widget.yaml").replace("example.com", "../example.com"),
    );
    let before = scratch.snapshot();
    assert_ne!(scratch.run(&["generate"]).code, Some(0));
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_file_keeps_its_mode_and_a_link_stays_one() {
    let scratch = two_copies();
    std::fs::rename(scratch.path(COPIES[0]), scratch.path("réal file.yaml")).unwrap();
    symlink("../réal file.yaml", scratch.path(COPIES[0])).unwrap();
    std::fs::set_permissions(scratch.path(COPIES[1]), PermissionsExt::from_mode(0o640)).unwrap();
    scratch.edit("in/widget.yaml", "minimum: 1", "minimum: 2").run(&["generate"]).exits(0);
    assert!(
        scratch.path(COPIES[0]).is_symlink()
            && scratch.read("réal file.yaml").contains("minimum: 2")
    );
    assert_eq!(scratch.path(COPIES[1]).metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
