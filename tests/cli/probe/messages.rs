//! Each file of tests/fixtures/probe is named after the rule that it must raise.
//!
//! It has sections that start with `-- NAME --`: the `exit` code, lines that the output `says`, the
//! `env` to run in, and files that replace those of a working project.

use std::fs;

use super::{WIDGET, widget_project};
use crate::support::rust_crate::{PACKAGE, PROFILE};
use crate::support::{Run, files_under, repository};

#[test]
fn each_fixture_raises_its_rule_with_the_fix() {
    for fixture in files_under(&repository("tests/fixtures/probe")) {
        println!("{}", fixture.display());
        let rule = fixture.file_prefix().unwrap().to_str().unwrap();
        let scratch = widget_project();
        let text = fs::read_to_string(&fixture).unwrap();
        let text = text
            .replace("{widget}", WIDGET)
            .replace("{package}\n", &scratch.package(PACKAGE))
            .replace("{profile}", PROFILE);

        let mut command = scratch.command();
        let (mut exit, mut says) = (None, "");
        let sections = format!("\n{text}");
        for section in sections.split("\n-- ").skip(1) {
            let (name, body) = section.split_once(" --").unwrap();
            match (name, body.strip_prefix('\n').unwrap_or(body)) {
                ("exit", code) => exit = code.parse().ok(),
                ("says", lines) => says = lines,
                ("env", lines) => {
                    _ = command.envs(lines.lines().filter_map(|it| it.split_once('=')))
                }
                (file, content) => _ = scratch.write(file, content),
            }
        }
        let run = Run::of(command.arg("generate")).exits(exit.unwrap()).says(rule);
        says.lines().fold(run, Run::says);
        assert_eq!(scratch.path("generated").exists(), exit == Some(0));
    }
}

#[test]
fn a_failure_follows_the_format() {
    let scratch = widget_project();
    scratch.edit("crdsmith.yaml", "package: demo", "package: --offline");
    let run = scratch.run(&["check", "--format", "json"]).exits(2);
    assert_eq!(run.rules(), ["package-not-found"]);
}
