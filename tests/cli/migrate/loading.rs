use super::{HEADER, widget};
use crate::support::{Run, Scratch};

fn load(migration: &str) -> Run {
    Scratch::new().write("m.yaml", migration).run(&["migrate", "files", "-m", "m.yaml", "-"])
}

#[test]
fn a_bad_file_is_refused_at_its_line_with_the_next_step() {
    let steps = |steps: &str| format!("{HEADER}{steps}");
    for (text, line, words) in [
        ("target: any\nsteps: []".into(), 1, "starts with `version: 1`"),
        ("version: '1'".into(), 1, "without quotes"),
        ("version: 2\nnovel: true".into(), 1, "upgrade crdsmith"),
        ("version: 1\ntarget: all\nsteps: []".into(), 2, "`any`, or a mapping"),
        (HEADER.replace("version: v1", "toVersion: v2") + "  []", 2, "needs a different `version`"),
        (HEADER.replace("example.com", "apps/v1") + "  []", 2, "as `group` and `version`"),
        (steps("- mov: {from: a, to: b}"), 4, "did you mean `move`?"),
        (steps("- move:\n  from: a\n  to: b"), 4, "indented below it"),
        (steps("- move: {from: a}"), 4, "missing field `to`"),
        (steps("- move: {from: a[].b, to: c}"), 4, "needs quotes"),
        (steps("- move: {from: a, to: a}"), 4, "the same path"),
        (steps("- move: {from: a, to: b}\n  move: {from: c, to: d}"), 5, "its own `- `"),
        (steps(&format!("- move: {{from: a, to: b{}}}", ".b".repeat(100_000))), 4, "256 parts"),
        (steps("- remove: {path: a..b}"), 4, "not a field path"),
        (steps("- ensure: {path: a, item: {key: x}, match: [kye]}"), 4, "did you mean `key`?"),
    ] {
        load(&text).exits(2).says(&format!("m.yaml:{line}")).says(words);
    }
}

#[test]
fn a_migration_that_a_second_run_would_take_further_is_refused() {
    for steps in [
        "[move: {from: b, to: c}, move: {from: a, to: b}]",
        "[move: {from: a, to: t}, move: {from: b, to: a}, move: {from: t, to: b}]",
        "[move: {from: a, to: a.b}]",
        "[move: {from: b.x, to: b.z}, move: {from: a, to: b}]",
        "[move: {from: a, to: b}, default: {path: a, value: 1}]",
        "[default: {path: a, value: 1}, remove: {path: a}]",
        "[default: {path: tls.mode, value: 1}, move: {from: cert, to: tls.cert}]",
        "[mapValues: {path: a, values: {p: q, q: p}}]",
        "[mapValues: {path: a, values: {p: q, q: r}}]",
        "[mapValues: {path: b, values: {p: q}}, move: {from: a, to: b}]",
        "[listToMap: {path: a, key: k}, mapToList: {path: a, key: k}]",
        "[wrapObject: {path: 'a[]', key: k}, wrapList: {path: a}]",
    ] {
        assert!(
            load(&format!("{HEADER}  {steps}")).exits(2).stderr.contains("not-idempotent"),
            "{steps}"
        );
    }
}

#[test]
fn steps_may_build_on_each_other() {
    for steps in [
        "[move: {from: a, to: b}, move: {from: b.x, to: b.z}]",
        "[move: {from: a.x, to: a.z}, move: {from: a, to: b}]",
        "[move: {from: a, to: b}, wrapList: {path: b}, wrapObject: {path: 'b[]', key: k}]",
        "[default: {path: spec.a, value: 1}, move: {from: spec.b, to: spec.c}]",
        "[mapValues: {path: a, values: {p: q, q: q}}]",
    ] {
        load(&format!("{HEADER}  {steps}")).exits(0);
    }
}

#[test]
fn several_files_are_checked_together_and_default_to_the_configs() {
    let scratch = Scratch::new();
    scratch.write("ab.yaml", format!("{HEADER}- move: {{from: spec.a, to: spec.b}}"));
    scratch.write("bc.yaml", format!("{HEADER}- move: {{from: spec.b, to: spec.c}}"));
    scratch.write("other.yaml", scratch.read("bc.yaml").replace("Widget", "Gadget"));
    scratch.write("a.yaml", widget("a: 1"));
    let files = |args: &[&str]| scratch.run(&[&["migrate", "files", "a.yaml"], args].concat());
    files(&["-m", "bc.yaml", "-m", "ab.yaml"]).exits(2).says("migration-not-idempotent");
    // An object of that group and that version meets both.
    scratch.write("group.yaml", scratch.read("bc.yaml").replace(", version: v1", ""));
    scratch.write("version.yaml", scratch.read("ab.yaml").replace("group: example.com, ", ""));
    files(&["-m", "group.yaml", "-m", "version.yaml"]).exits(2).says("migration-not-idempotent");
    files(&["-m", "other.yaml", "-m", "ab.yaml"]).exits(0).says("+  b: 1");
    files(&[]).exits(2).says("-m FILE");
    scratch.write("crdsmith.yaml", "version: 1\nmigrations: [file: ab.yaml, file: bc.yaml]");
    files(&[]).exits(0).says("+  c: 1");
}
