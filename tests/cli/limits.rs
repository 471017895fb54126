//! Input past a limit is refused by name, under a cap on memory and processor time.

use std::process::Command;

use crate::support::widget::WIDGET;
use crate::support::{Run, Scratch, shared_target_dir};

/// The caps are far below what expanding any of these inputs would take.
fn capped(scratch: &Scratch, args: &[&str]) -> Run {
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        "ulimit -d 600000; ulimit -t 30; exec \"$0\" \"$@\"",
        env!("CARGO_BIN_EXE_crdsmith"),
    ]);
    // Each thread's stack counts as data, though it is never touched.
    shell.env("RAYON_NUM_THREADS", "2").env("CARGO_TARGET_DIR", shared_target_dir());
    Run::of(shell.args(args).current_dir(scratch.root()))
}

fn widget(size: &str) -> String {
    format!(
        "apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: a}}\nspec: {{size: {size}}}\n"
    )
}

fn refused_by_every_reader(scratch: &Scratch, words: &str) {
    scratch
        .write("crd.yaml", WIDGET)
        .write("m.yaml", "version: 1\ntarget: any\nsteps: [{default: {path: a, value: 1}}]\n");
    for args in [
        &["fmt", "--check", "bad.yaml"][..],
        &["lint", "bad.yaml"],
        &["validate", "--crds", "crd.yaml", "bad.yaml"],
        &["diff", "crd.yaml", "bad.yaml"],
        &["migrate", "files", "-m", "m.yaml", "bad.yaml"],
        &["migrate", "files", "-m", "bad.yaml", "crd.yaml"],
        &["import", "bad.yaml", "--out", "out"],
        &["check", "--config", "bad.yaml"],
    ] {
        capped(scratch, args).exits(2).says("bad.yaml").says(words);
    }
}

#[test]
fn a_huge_file() {
    let scratch = Scratch::new();
    std::fs::File::create(scratch.path("bad.yaml")).unwrap().set_len(8 << 30).unwrap();
    refused_by_every_reader(&scratch, "limit of 256 MiB");
}

#[test]
fn endless_nesting() {
    for text in ["[".repeat(100_000), "{a: ".repeat(100_000), "- ".repeat(100_000)] {
        refused_by_every_reader(Scratch::new().write("bad.yaml", text), "limit of 256 levels");
    }
}

#[test]
fn aliases_that_multiply() {
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n}, ").repeat(9));
    let text = format!("a0: &a0 x\n{}", (0..30).map(level).collect::<String>());
    refused_by_every_reader(Scratch::new().write("bad.yaml", text), "limit");
}

#[test]
fn a_schema_as_deep_as_the_limit_allows_is_handled() {
    let depth = 120;
    let schema = |leaf: &str| {
        format!(
            "{}{{type: {leaf}}}{}",
            "{type: object, properties: {a: ".repeat(depth),
            "}}".repeat(depth)
        )
    };
    let head = &WIDGET[..WIDGET.find("    schema:").unwrap()];
    let crd = |leaf| {
        format!(
            "{head}    served: true\n    storage: true\n    schema:\n      openAPIV3Schema: {}\n",
            schema(leaf)
        )
    };
    let scratch = Scratch::new();
    scratch.write("old.yaml", crd("string")).write("new.yaml", crd("integer"));
    for (args, code) in [
        (&["lint", "old.yaml"][..], 0),
        (&["diff", "old.yaml", "new.yaml"], 1),
        (&["fmt", "old.yaml"], 0),
        (&["import", "old.yaml", "--out", "out"], 0),
    ] {
        capped(&scratch, args).exits(code);
    }
}

#[test]
fn a_cel_rule_that_would_run_for_hours() {
    let rule = "self.all(a, self.all(b, self.all(c, self.all(d, a + b + c + d >= 0))))";
    let list = format!(
        "type: array\n                items: {{type: integer}}\n                x-kubernetes-validations: [{{rule: '{rule}'}}]"
    );
    let scratch = Scratch::new();
    scratch.write("crd.yaml", WIDGET.replace("minimum: 1\n                type: integer", &list));
    scratch.write("a.yaml", widget(&format!("[{}]", "1, ".repeat(2000))));
    capped(&scratch, &["validate", "--crds", "crd.yaml", "a.yaml"]).exits(1).says("cost");
}

#[test]
fn a_cel_rule_on_which_every_witness_would_run_out_of_budget() {
    let rule = (0..100).fold("true".to_owned(), |rule, n| format!("[1, 2].all(x{n}, {rule})"));
    let ruled =
        format!("minimum: 1\n                x-kubernetes-validations: [{{rule: '{rule}'}}]");
    let scratch = Scratch::new();
    scratch.write("old.yaml", WIDGET).write("new.yaml", WIDGET.replace("minimum: 1", &ruled));
    capped(&scratch, &["diff", "old.yaml", "new.yaml"]).exits(0).says("1 risky");
}

#[test]
fn patterns_past_the_memory_for_keeping_them_are_still_checked() {
    // Each counts as some 12 MB.
    let word = "a".repeat(26);
    let field =
        |n: usize| format!("f{n}: {{type: string, pattern: '^({word}){{0,{}}}$'}}", 900 + n);
    let fields: Vec<_> = (0..24).map(field).collect();
    let object = format!("type: object\n                properties: {{{}}}", fields.join(", "));
    let values: Vec<_> = (0..24).map(|n| format!("f{n}: '1'")).collect();
    let scratch = Scratch::new();
    scratch.write("crd.yaml", WIDGET.replace("minimum: 1\n                type: integer", &object));
    scratch.write("a.yaml", widget(&format!("{{{}}}", values.join(", "))));
    scratch.run(&["validate", "--crds", "crd.yaml", "a.yaml"]).exits(1).says("24 errors");
}

#[test]
fn types_that_multiply_when_inlined() {
    let level = |n: usize| {
        format!(
            "#[derive(schemars::JsonSchema)]\npub struct T{n} {{ pub a: Box<T{0}>, pub b: Box<T{0}> }}\n",
            n + 1
        )
    };
    let levels: String = (0..40).map(level).collect();
    let scratch = Scratch::new();
    scratch
        .rust_crate(&format!(
            "/// +groupName=example.com\n/// +versionName=v1\n{levels}pub type T40 = bool;\n"
        ))
        .rust_config(&["T0"]);
    // The compiler would inherit the caps, so a first run leaves the raw schemas in the cache.
    scratch.run(&["generate"]).exits(1);
    capped(&scratch, &["generate"]).exits(1).says("200000");
}
