use crdsmith_core::conversion::Converter;
use pretty_assertions::assert_eq;
use serde_json::json;

use super::{HEADER, crd, widget};
use crate::support::{Run, Scratch};

const ACROSS: &str =
    "version: 1\ntarget: {group: example.com, kind: Widget, version: v1, toVersion: v2}\nsteps:\n";

const SECONDS: &str = "\
- convert:
    from: spec.timeout
    to: spec.drain.timeoutSeconds
    value: duration(self).getSeconds()
    reverse: string(self) + 's'
";

fn filter(migration: &str, flags: &[&str], input: &str) -> Run {
    let scratch = Scratch::new();
    let args = [&["migrate", "files", "-m", "m.yaml", "--write"], flags, &["-"]].concat();
    scratch
        .write("m.yaml", migration)
        .write("crd.yaml", two_versions())
        .run_with_stdin(&args, input)
}

fn two_versions() -> String {
    let old = crd("properties: {timeout: {type: string, format: duration}, unit: {type: string}}");
    let new =
        crd("properties: {drain: {type: object, properties: {timeoutSeconds: {type: integer}}}}");
    let new = new.split_once("versions:\n").unwrap().1;
    old + &new.replace("name: v1", "name: v2").replace("storage: true", "storage: false")
}

#[test]
fn computed_values_keep_their_comments() {
    let migration = format!(
        "{ACROSS}{SECONDS}\
         - convert: {{from: spec.ref.apiVersion, to: spec.ref.apiGroup, value: \"self.split('/')[0]\"}}\n\
         - convert: {{from: spec.config, value: fromYaml(self)}}\n"
    );
    let old = "# Long enough.\n  timeout: 10m # For now.\n  ref: {apiVersion: apps/v1}\n  \
               config: | # Ours.\n    # Noisy.\n    level: debug\n    also: [a]\n  z: 1";
    let new = "drain:\n    # Long enough.\n    timeoutSeconds: 600 # For now.\n  ref: {apiGroup: apps}\n  \
               config: # Ours.\n    # Noisy.\n    level: debug\n    also: [a]\n  z: 1";
    let run = filter(&migration, &[], &widget(old)).exits(0);
    assert_eq!(run.stdout, widget(new).replace("com/v1", "com/v2"));
}

#[test]
fn a_failure_names_the_object_and_the_value() {
    let run = filter(&format!("{HEADER}{SECONDS}"), &[], &widget("timeout: soon")).exits(1);
    let run = run.says("Widget a: spec.timeout cannot be converted from \"soon\"").says(":5");
    assert_eq!(run.stdout, "");
}

#[test]
fn expressions_are_checked_on_load() {
    for (settings, problem) in [
        ("to: spec.b, value: 'self +'", "`value` cannot work"),
        ("to: spec.b, value: durashun(self)", "durashun"),
        ("to: spec.b, value: oldSelf", "`self` and `parent`"),
        ("to: spec.b, value: self, when: size(self)", "`when` cannot work: it gives int"),
        ("to: spec.b, value: quantity(self)", "cannot hold"),
        ("value: self * 2", "[migration-not-idempotent]"),
        ("value: duration(self).getSeconds()", "add a `when`"),
        ("value: self.size", "add a `when`"),
        ("value: self + 's', when: type(self) == string", "would convert that again"),
    ] {
        let migration = format!("{HEADER}- convert: {{from: spec.a, {settings}}}");
        filter(&migration, &[], "").exits(2).says(problem).says("m.yaml:4");
    }
}

#[test]
fn expressions_are_checked_against_the_schemas() {
    let (good, flags) =
        (format!("{ACROSS}{SECONDS}"), ["--crds", "crd.yaml", "--rule=field-not-stored=off"]);
    filter(&good, &flags, &widget("timeout: 1m")).exits(0);
    for (right, wrong, problem) in [
        ("duration(self).getSeconds()", "self + 's'", "gives string, where integer is needed"),
        ("duration(self).getSeconds()", "self * 60", "`value` cannot work"),
        ("duration(self)", "duration(self + parent.unti)", "did you mean `unit`"),
        ("string(self) + 's'", "self + 's'", "`reverse` cannot work"),
    ] {
        let bad = good.replace(right, wrong);
        filter(&bad, &[], "").exits(0);
        filter(&bad, &flags, "").exits(2).says(problem);
        assert!(Converter::new([&bad]).unwrap().with_crds(&two_versions()).is_err(), "{wrong}");
    }
}

#[test]
fn a_value_comes_back_as_it_was_spelled_unless_it_was_edited() {
    let old = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"},
                     "spec": {"timeout": "10m"}});
    let one_way = SECONDS.replace("    reverse: string(self) + 's'\n", "");
    for steps in [SECONDS, &one_way] {
        let converter = Converter::new([format!("{ACROSS}{steps}")]).unwrap();
        let converter = converter.with_crds(&two_versions()).unwrap();
        let mut new = converter.convert(old.clone(), "example.com/v2").unwrap();
        assert_eq!(new["spec"], json!({"drain": {"timeoutSeconds": 600}}));
        assert_eq!(converter.convert(new.clone(), "example.com/v1").unwrap(), old);
        new["spec"]["drain"]["timeoutSeconds"] = 30.into();
        let edited = converter.convert(new.clone(), "example.com/v1").unwrap();
        assert!(steps == one_way || edited["spec"]["timeout"] == "30s", "{edited}");
        assert_eq!(converter.convert(edited, "example.com/v2").unwrap()["spec"], new["spec"]);
    }
}

#[test]
fn a_value_that_is_not_listed_is_an_error_or_gets_the_catch_all() {
    let step = format!("{HEADER}- mapValues: {{path: spec.t, values: {{30s: 30}}}}");
    filter(&step, &[], &widget("t: 10s")).exits(1).says("[value-unmapped]");
    let picky =
        format!("{HEADER}- convert: {{from: spec.t, to: spec.s, value: self, when: self != 'x'}}");
    filter(&picky, &[], &widget("t: x")).exits(1).says("[value-left-behind]");
    assert!(!filter(&step, &[], &widget("t: 30")).exits(0).stderr.contains("warning"));
    let chain = format!("{step}\n- wrapList: {{path: spec.t}}");
    filter(&chain, &[], &widget("t: [30]")).exits(0);
    let catching = step.replace("}}", "}, otherwise: 0}");
    assert_eq!(filter(&catching, &[], &widget("t: 10s")).exits(0).stdout, widget("t: 0"));
}

#[test]
fn examples_are_checked_on_load() {
    let migration = format!(
        "{HEADER}{SECONDS}examples:\n- before: {{spec: {{timeout: 1m}}}}\n  \
         after: {{spec: {{drain: {{timeoutSeconds: 60}}}}}}\n"
    );
    filter(&migration, &[], "").exits(0);
    filter(&migration.replace("60", "61"), &[], "")
        .exits(2)
        .says("[migration-example-failed]")
        .says("the steps give 60, and the example has 61")
        .says("m.yaml:11");
}

#[test]
fn only_files_change_their_group() {
    let migration =
        "version: 1\ntarget: {group: example.com, toGroup: example.org, kind: Widget}\nsteps: []";
    let (old, new) = (widget("a: 1"), widget("a: 1").replace(".com", ".org"));
    assert_eq!(filter(migration, &[], &old).exits(0).stdout, new);
    assert_eq!(filter(migration, &["--reverse"], &new).exits(0).stdout, old);
    #[cfg(feature = "cluster")]
    (Scratch::new().write("m.yaml", migration).run(&["migrate", "cluster", "-m", "m.yaml"]))
        .exits(2)
        .says("cannot change its group");
}

#[test]
fn thousands_of_steps_load_and_one_bad_pair_among_them_is_found() {
    let steps: String =
        (0..3000).map(|n| format!("- move: {{from: spec.f{n}, to: spec.sub.f{n}}}\n")).collect();
    let run = filter(&format!("{HEADER}{steps}"), &[], &widget("f7: 1")).exits(0);
    assert_eq!(run.stdout, widget("sub:\n    f7: 1"));
    for first in ["default: {path: spec.sub.z, value: 1}", "wrapList: {path: 'spec.*.f9'}"] {
        let few: String = steps.split_inclusive('\n').take(20).collect();
        filter(&format!("{HEADER}- {first}\n{few}"), &[], "").exits(2).says("not-idempotent");
    }
}

#[test]
fn a_time_or_a_large_number_is_not_rounded() {
    for (value, exact, inexact) in [
        ("int(timestamp(self))", "'2020-01-01T00:00:00Z'", "'2020-01-01T00:00:00.5Z'"),
        ("double(self)", "9007199254740992", "9007199254740993"),
    ] {
        let scratch = Scratch::new();
        let step = format!("- convert: {{from: spec.a, to: spec.b, value: '{value}'}}\n");
        scratch.write("m.yaml", format!("{HEADER}{step}"));
        let run = |a: &str| {
            scratch.write("a.yaml", widget(&format!("a: {a}")));
            scratch.run(&["migrate", "files", "-m", "m.yaml", "a.yaml"])
        };
        run(exact).exits(0);
        run(inexact).exits(1).says("is rounded");
    }
}
