//! What a reviewer sees of new fields, and how much of a large report.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{brief, diff, list, object, pair, string, strings};
use crate::support::{Scratch, repository};

fn with_backup() -> Scratch {
    let keep = json!({"type": "integer", "format": "int32", "default": 7, "maximum": 30, "description": "How many `days` to keep."});
    let mut target = object(json!({"keep": keep, "paused": {"type": "boolean"}}));
    target["required"] = json!(["paused"]);
    let mut backups = list(target);
    backups["description"] = "Where backups go.".into();
    let flag = json!({"type": "boolean"});
    pair(object(json!({"old": flag})), object(json!({"old": flag, "backups": backups})))
}

#[test]
fn each_new_field_is_shown_with_its_type_default_constraints_and_description() {
    let scratch = with_backup();
    for format in ["text", "markdown", "github", "html"] {
        let mut run = scratch.run(&["diff", "old.json", "new.json", "--format", format]).exits(0);
        for text in [
            "Where backups go.",
            "keep",
            "integer (int32)",
            "default",
            "at most 30",
            "How many",
            "required",
        ] {
            run = run.says(text);
        }
    }
    assert_eq!(
        diff(&scratch, &["old.json", "new.json"]).findings()[0]["fields"][1],
        json!({"path": "[].keep", "type": "integer (int32)", "required": false, "default": 7,
               "constraints": ["at most 30"], "description": "How many `days` to keep."})
    );
}

#[test]
fn conventions_apply_to_new_and_changed_fields_only() {
    let scratch = with_backup();
    let booleans = |args: &[&str]| {
        let mut found =
            brief(&diff(&scratch, &[&["old.json", "new.json"], args].concat()).exits(0));
        found.retain(|line| line.contains("field-is-boolean"));
        found
    };
    let new = "warning field-is-boolean spec.backups[].paused";
    assert_eq!(booleans(&[]), [""; 0]);
    assert_eq!(booleans(&["--conventions"]), [new]);
    scratch.write("crdsmith.yaml", "version: 1\nlint: {rules: {field-is-boolean: error}}\n");
    scratch.edit("new.json", r#""old":{"#, r#""old":{"default":true,"#);
    assert_eq!(booleans(&[]), [new, "warning field-is-boolean spec.old"]);
}

#[test]
fn the_headline_counts_causes() {
    let spec = |names| object(json!({"api": strings(names), "worker": strings(names)}));
    let scratch = pair(spec(&["a", "owner"]), spec(&["a"]));
    for args in [&[][..], &["--all"], &["--format", "markdown"]] {
        let run = scratch.run(&[&["diff", "old.json", "new.json"], args].concat());
        run.says("compared: 1 breaking").says("api.owner").says("worker.owner");
    }
}

#[test]
fn annotations_stay_within_what_github_shows() {
    let all = |shrink: usize| {
        object(
            (0..25)
                .map(|at| {
                    (format!("f{at:02}"), json!({"type": "string", "maxLength": at + 9 - shrink}))
                })
                .collect::<Value>(),
        )
    };
    let run = pair(all(0), all(1)).run(&["diff", "old.json", "new.json", "--format", "github"]);
    let run = run.exits(1).says("16 more findings").says("spec.f24");
    assert_eq!(run.stdout.lines().count(), 10);
}

#[test]
fn a_long_witness_is_folded_for_people_and_whole_in_json() {
    let old = object(json!({"text": string(), "list": list(string())}));
    let mut new = old.clone();
    (new["properties"]["text"]["maxLength"], new["properties"]["list"]["maxItems"]) =
        (4096.into(), 99.into());
    let scratch = pair(old, new);
    for format in ["text", "markdown", "html"] {
        let run = scratch.run(&["diff", "old.json", "new.json", "--format", format]);
        assert!(
            !run.says("(4097 characters)")
                .says("(100 items in all)")
                .stdout
                .contains(&"a".repeat(99))
        );
    }
    let findings = diff(&scratch, &["old.json", "new.json"]).findings();
    assert_eq!(findings[1]["witness"]["spec"]["text"], "a".repeat(4097));
}

#[test]
fn only_diff_writes_a_page() {
    with_backup().run(&["lint", "new.json", "--format", "html"]).exits(2).says("only `diff`");
}

#[test]
fn a_reference_page_keeps_links_and_code_and_shows_html_as_text() {
    let description = "Set `title` as [the guide](https://example.com/guide) says, <b>now</b>.";
    let scratch = pair(
        strings(&[]),
        object(json!({"title": {"type": "string", "description": description}})),
    );
    scratch.write(
        "crdsmith.yaml",
        "version: 1\nsources: [{files: new.json}]\noutputs: [{reference: ref}]\n",
    );
    scratch.run(&["generate"]).exits(0);
    let page =
        std::fs::read_to_string(&crate::support::files_under(&scratch.path("ref"))[0]).unwrap();
    assert!(
        page.contains(
            "Set `title` as [the guide](https://example.com/guide) says, &lt;b&gt;now&lt;/b&gt;."
        ),
        "{page}"
    );
}

#[test]
fn an_annotation_points_at_the_rust_field() {
    let scratch = Scratch::new();
    scratch.example_api().copy(&repository("generated"), "generated");
    scratch.move_tolerations_back();
    let file = "api/src/openstack/v1beta1.rs";
    let line =
        1 + scratch.read(file).lines().position(|it| it.contains("pub tolerations:")).unwrap();
    let run = scratch.run(&["diff", "generated", "--format", "github"]).exits(1);
    run.says(&format!("::error file={file},line={line},title=field-moved::"));
}
