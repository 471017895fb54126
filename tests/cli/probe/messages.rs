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

        let (mut exit, mut says, mut variables) = (None, "", "");
        let sections = format!("\n{text}");
        for section in sections.split("\n-- ").skip(1) {
            let (name, body) = section.split_once(" --").unwrap();
            match (name, body.strip_prefix('\n').unwrap_or(body)) {
                ("exit", code) => exit = code.parse().ok(),
                ("says", lines) => says = lines,
                ("env", lines) => variables = lines,
                (file, content) => _ = scratch.write(file, content),
            }
        }
        let is_read_too = rule.starts_with("openapi-") || rule == "type-unlisted";
        for way in ["--read=source", "--read=build"].into_iter().skip(usize::from(!is_read_too)) {
            let mut command = scratch.command();
            command.envs(variables.lines().filter_map(|it| it.split_once('=')));
            let run = Run::of(command.args(["generate", way])).exits(exit.unwrap()).says(rule);
            says.lines().fold(run, Run::says);
            assert_eq!(scratch.path("generated").exists(), exit == Some(0));
        }
    }
}

#[test]
fn a_failure_follows_the_format() {
    let scratch = widget_project();
    scratch.edit("crdsmith.yaml", "package: demo", "package: --offline");
    let run = scratch.run(&["check", "--format", "json"]).exits(2);
    assert_eq!(run.rules(), ["package-not-found"]);
}

/// Another source's types go into the same program, and a chart's values type does too.
#[test]
fn no_config_value_becomes_code() {
    let code = r#"'Widget), probe!(u8)]; compile_error!("INJECTED"); //'"#;
    let source = |keys: &str| format!("{{package: demo, {keys}}}");
    let (sound, unsound) = (source("types: [Widget]"), source(&format!("types: [{code}]")));
    let chart =
        format!("charts: [{{dir: chart, valuesType: {}}}]", source(&format!("type: {code}")));
    let scratch = widget_project();
    scratch.write("chart/Chart.yaml", "apiVersion: v2\nname: demo\nversion: 0.1.0\n");
    for keys in [format!("sources: [{sound}, {unsound}]"), format!("sources: [{sound}]\n{chart}")] {
        scratch.write("crdsmith.yaml", format!("version: 1\noutputs: [{{dir: out}}]\n{keys}\n"));
        let run = scratch.run(&["generate", "--format", "json"]).exits(2);
        assert_eq!(run.rules(), ["type-not-found"], "{keys}");
        run.says("is not a type path");
    }
}
