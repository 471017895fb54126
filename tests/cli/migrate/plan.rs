use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{crd, widget};
use crate::support::{Scratch, assert_golden, repository};

fn plan(old: &str, new: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("old.yaml", old).write("new.yaml", new);
    let plan = scratch.run(&["migrate", "plan", "old.yaml", "new.yaml"]).exits(0);
    scratch.write("plan.yaml", plan.stdout);
    scratch
}

/// The spec after the plan, which the new CRD has to accept.
fn migrated(scratch: &Scratch, spec: &str) -> Value {
    let args = ["migrate", "files", "-m", "plan.yaml", "--crds", "new.yaml", "--write", "-"];
    let text = scratch.run_with_stdin(&args, widget(spec)).exits(0).stdout;
    serde_yaml::from_str::<Value>(&text).unwrap()["spec"].take()
}

const ZONES: &str = "zones: {type: array, items: {type: string}}";

#[test]
fn an_emptied_parent_stays_only_where_its_absence_would_matter() {
    for (keywords, sibling, expected) in [
        ("", "{type: integer}", json!({"zones": ["a"]})),
        ("required: [box],", "{type: integer}", json!({"box": {}, "zones": ["a"]})),
        ("", "{type: integer, default: 1}", json!({"box": {}, "zones": ["a"]})),
    ] {
        let old = format!(
            "{keywords} properties: {{box: {{type: object, properties: {{size: {sibling}, {ZONES}}}}}}}"
        );
        let new = format!(
            "{keywords} properties: {{box: {{type: object, properties: {{size: {sibling}}}}}, {ZONES}}}"
        );
        assert_eq!(migrated(&plan(&crd(&old), &crd(&new)), "box: {zones: [a]}"), expected);
    }
}

#[test]
fn changes_inside_a_moved_subtree_follow_it() {
    let shared =
        "host: {type: string}, port: {type: integer}, tls: {type: boolean}, user: {type: string}";
    let old = format!(
        "properties: {{db: {{type: object, properties: {{{shared}, {ZONES}, mode: {{type: string, enum: [read_only]}}}}}}}}"
    );
    let new = format!(
        "properties: {{{ZONES}, storage: {{type: object, properties: {{db: {{type: object,
         properties: {{{shared}, mode: {{type: string, enum: [ReadOnly]}}}}}}}}}}}}"
    );
    assert_eq!(
        migrated(&plan(&crd(&old), &crd(&new)), "db: {host: h, zones: [a], mode: read_only}"),
        json!({"storage": {"db": {"host": "h", "mode": "ReadOnly"}}, "zones": ["a"]})
    );
}

#[test]
fn what_needs_a_decision_is_marked_and_refused() {
    let fixture = |file: &str| repository("tests/fixtures/migrate/phases").join(file);
    let read = |file| std::fs::read_to_string(fixture(file)).unwrap();
    let scratch = plan(&read("old.yaml"), &read("new.yaml"));
    assert_golden(&fixture("plan.yaml"), &scratch.read("plan.yaml"));
    let run = scratch.run(&["migrate", "files", "--format=json", "-m", "plan.yaml", "-"]).exits(2);
    assert!(run.rules().iter().all(|rule| rule == "migration-undecided"), "{run}");
}

#[test]
fn a_decided_plan_runs() {
    let modes =
        |values: &str| crd(&format!("properties: {{mode: {{type: string, enum: [{values}]}}}}"));
    let scratch = plan(&modes("'on', lazy"), &modes("eager, lazy"));
    scratch.run(&["migrate", "files", "-m", "plan.yaml", "-"]).exits(2).says("UNDECIDED");
    scratch.edit("plan.yaml", "UNDECIDED", "eager");
    assert_eq!(migrated(&scratch, "mode: 'on'"), json!({"mode": "eager"}));
}

#[test]
fn a_new_version_gets_a_migration_across_versions() {
    let old = crd(&format!("properties: {{box: {{type: object, properties: {{{ZONES}}}}}}}"));
    let new = crd(&format!("properties: {{{ZONES}}}")).replace("name: v1", "name: v2");
    let scratch = plan(&old, &new);
    assert!(scratch.read("plan.yaml").contains("  version: v1\n  toVersion: v2\n"));
    assert_eq!(migrated(&scratch, "box: {zones: [a]}"), json!({"zones": ["a"]}));
}

#[test]
fn a_compatible_change_needs_no_migration() {
    let scratch = plan(&crd("properties: {}"), &crd(&format!("properties: {{{ZONES}}}")));
    assert_eq!(scratch.read("plan.yaml"), "# No object needs a migration.\n");
}

#[test]
fn sides_without_a_common_crd_are_an_error() {
    let scratch = Scratch::new();
    let new = crd("properties: {}");
    scratch.write("old.yaml", new.replace("example.com", "example.org")).write("new.yaml", new);
    scratch.run(&["migrate", "plan", "old.yaml", "new.yaml"]).exits(2).says("no CRD in common");
}

#[test]
fn a_removal_among_many_new_fields_names_only_some() {
    let fields: Vec<_> = (10..40).map(|n| format!("new{n}: {{type: boolean}}")).collect();
    let new = crd(&format!("properties: {{{}}}", fields.join(", ")));
    let text = plan(&crd(&format!("properties: {{{ZONES}}}")), &new).read("plan.yaml");
    assert!(text.contains("spec.new28 or spec.new29 or 10 other fields?"), "{text}");
}

/// The plan from `v1` with one spec to `v2` with another.
fn across(old: &str, new: &str) -> Scratch {
    plan(&crd(old), &crd(new).replace("name: v1", "name: v2"))
}

fn questions(scratch: &Scratch) -> usize {
    let text = scratch.read("plan.yaml");
    text.matches("undecided:").count() + text.matches("UNDECIDED").count()
}

fn object(fields: &str) -> String {
    format!("{{type: object, properties: {{{fields}}}}}")
}

/// Answers every question with yes.
fn agreed(scratch: Scratch) -> Scratch {
    let plan = scratch.read("plan.yaml");
    let lines = plan.split_inclusive('\n').filter(|line| !line.contains("undecided:"));
    scratch.write("plan.yaml", lines.collect::<String>());
    scratch
}

fn strings(names: &[&str]) -> String {
    names.iter().map(|name| format!("{name}: {{type: string}}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_usual_conversions_are_proposed() {
    let old = format!(
        "properties: {{drainTimeout: {{type: string}}, ref: {}}}",
        object(&strings(&["apiVersion"]))
    );
    let new = format!(
        "properties: {{deletion: {}, ref: {}}}",
        object("drainTimeoutSeconds: {type: integer}"),
        object(&strings(&["apiGroup"]))
    );
    let scratch = plan(&crd(&old), &crd(&new));
    assert_eq!(questions(&scratch), 1);
    assert!(scratch.read("plan.yaml").contains("May the version in spec.ref.apiVersion be lost?"));
    let scratch = agreed(scratch);
    assert_eq!(
        migrated(&scratch, "{drainTimeout: 10m, ref: {apiVersion: apps/v1}}"),
        json!({"deletion": {"drainTimeoutSeconds": 600}, "ref": {"apiGroup": "apps"}})
    );
    let args = ["migrate", "files", "-m", "plan.yaml", "--write", "-"];
    let run = scratch.run_with_stdin(&args, widget("drainTimeout: 500ms"));
    run.exits(1).says("it would come back as \"0s\"");
}

#[test]
fn a_deprecated_field_yields_to_its_successor() {
    let kept = format!("scaler: {}", object("most: {type: integer}"));
    let old = format!(
        "properties: {{{kept}, most: {{type: integer, description: 'Deprecated: use scaler.most.'}}}}"
    );
    let new = format!("properties: {{{kept}}}");
    let scratch = across(&old, &new);
    assert_eq!(questions(&scratch), 1);
    let scratch = agreed(scratch);
    assert_eq!(migrated(&scratch, "most: 1"), json!({"scaler": {"most": 1}}));
    assert_eq!(migrated(&scratch, "{most: 1, scaler: {most: 2}}"), json!({"scaler": {"most": 2}}));
    let unexplained = across(&old.replace("Deprecated: use", "Not"), &new).read("plan.yaml");
    assert!(unexplained.contains("or do they belong in spec.scaler.most?"), "{unexplained}");
}

#[test]
fn a_map_of_labels_becomes_a_selector() {
    let labels = "{type: object, additionalProperties: {type: string}}";
    let selector = object(&format!(
        "matchLabels: {labels}, matchExpressions: {{type: array, items: {}}}",
        object(&strings(&["key"]))
    ));
    let scratch = across(
        &format!("properties: {{selector: {labels}}}"),
        &format!("properties: {{selector: {selector}}}"),
    );
    assert_eq!(
        migrated(&scratch, "selector: {a: b}"),
        json!({"selector": {"matchLabels": {"a": "b"}}})
    );
}

#[test]
fn no_removal_is_decided_while_a_new_field_could_take_the_value() {
    for field in ["{type: string}", "{type: string, enum: [Oldest, Newest, Random]}"] {
        let old = format!(
            "properties: {{rolling: {}}}",
            object(&format!("surge: {{type: integer}}, victims: {field}"))
        );
        let new = format!(
            "properties: {{rolling: {}, deletion: {}}}",
            object("surge: {type: integer}"),
            object(&format!("order: {field}"))
        );
        let scratch = plan(&crd(&old), &crd(&new));
        assert_eq!(questions(&scratch), 1);
        assert!(scratch.read("plan.yaml").contains("spec.deletion.order"));
    }
}

#[test]
fn an_old_default_that_is_now_invalid_is_one_question() {
    let old = format!("properties: {{ref: {}}}", object("name: {type: string, default: ''}"));
    let new = "properties: {ref: {type: object, required: [name], properties: {name: {type: string, minLength: 1}}}}";
    let scratch = plan(&crd(&old), &crd(new));
    assert_eq!(
        (questions(&scratch), scratch.read("plan.yaml").matches("- default:").count()),
        (1, 1)
    );
}

#[test]
fn a_renamed_reference_moves_whole() {
    let kept = strings(&["apiVersion", "kind", "name"]);
    let dropped = strings(&["namespace", "uid", "fieldPath", "resourceVersion"]);
    let old = format!("properties: {{ref: {}}}", object(&format!("{kept}, {dropped}")));
    let new = format!(
        "properties: {{templateRef: {{type: object, required: [apiVersion, kind, name], properties: {{{kept}}}}}}}"
    );
    let scratch = plan(&crd(&old), &crd(&new));
    assert_eq!((scratch.read("plan.yaml").matches("- move:").count(), questions(&scratch)), (1, 4));
    let scratch = agreed(scratch);
    assert_eq!(
        migrated(&scratch, "ref: {apiVersion: v1, kind: K, name: m, uid: u, namespace: s}"),
        json!({"templateRef": {"apiVersion": "v1", "kind": "K", "name": "m"}})
    );
}

#[test]
fn lists_that_take_each_others_place_move_whole() {
    let list = |own: &str| {
        let item = object(&format!("{}, {own}", strings(&["type", "status", "reason"])));
        format!("conditions: {{type: array, items: {item}}}")
    };
    let (first, second) = (list("severity: {type: string}"), list("generation: {type: integer}"));
    let old = format!("properties: {{{first}, next: {}}}", object(&second));
    let new = format!("properties: {{{second}, legacy: {}}}", object(&first));
    assert_eq!(
        migrated(
            &across(&old, &new),
            "{conditions: [{type: A, severity: s}], next: {conditions: [{type: B, generation: 7}]}}"
        ),
        json!({"conditions": [{"type": "B", "generation": 7}], "legacy": {"conditions": [{"type": "A", "severity": "s"}]}})
    );
    assert!(plan(&crd(&old), &crd(&new)).read("plan.yaml").contains("needs a new version"));
}

#[test]
fn a_question_that_several_kinds_have_is_asked_once() {
    let both = |spec: &str| format!("{}---\n{}", crd(spec), crd(spec).replace("idget", "adget"));
    let new = both("required: [tier], properties: {tier: {type: string}}")
        .replace("name: v1", "name: v2");
    let scratch = plan(&both("properties: {}"), &new);
    assert_eq!(questions(&scratch), 1);
    scratch.edit("plan.yaml", "UNDECIDED", "gold");
    assert_eq!(migrated(&scratch, "{}"), json!({"tier": "gold"}));
}

#[test]
fn what_the_steps_leave_invalid_becomes_a_question() {
    let old = "properties: {size: {type: string}}";
    let new =
        format!("properties: {{size: {}}}", object("size: {type: string, enum: [small, large]}"));
    let text = plan(&crd(old), &crd(&new)).read("plan.yaml");
    assert!(text.contains("After these steps an object fails at spec.size.size"), "{text}");
}

#[test]
fn another_unit_or_the_opposite_sense_is_a_question() {
    let described =
        |kind| format!("{{type: {kind}, description: How the server treats a slow client.}}");
    let rules = format!("{{type: array, items: {}}}", object(&strings(&["cidr", "port", "proto"])));
    let pair = object(&strings(&["cpu", "memory"]));
    for (old, new) in [
        (
            format!("waitSeconds: {}", described("integer")),
            format!("waitMillis: {}", described("integer")),
        ),
        (
            format!("enabled: {}", described("boolean")),
            format!("disabled: {}", described("boolean")),
        ),
        (format!("allow: {rules}"), format!("deny: {rules}")),
        ("ttl: {type: string}".into(), "ttlHours: {type: integer}".into()),
        (format!("include: {pair}"), format!("exclude: {pair}")),
        (format!("requests: {pair}"), format!("limits: {pair}")),
        (format!("primary: {pair}"), format!("replica: {pair}")),
        (strings(&["password"]), strings(&["passwordFile"])),
        (
            format!("caCert: {}", described("string")),
            format!("caCertPath: {}", described("string")),
        ),
        (strings(&["port"]), strings(&["metricsPort"])),
        (strings(&["sizeMB"]), strings(&["sizeMb"])),
        (strings(&["sizeGb"]), strings(&["sizeGB"])),
        (format!("paused: {}", described("boolean")), format!("active: {}", described("boolean"))),
        (format!("affinity: {pair}"), format!("antiAffinity: {pair}")),
        (
            format!("cache: {}", described("boolean")),
            format!("omitCache: {}", described("boolean")),
        ),
        (format!("cert: {}", described("string")), format!("base64Cert: {}", described("string"))),
        (
            "wait: {type: integer, description: In seconds.}".into(),
            "x: {type: object, properties: {wait: {type: integer, description: In milliseconds.}}}"
                .into(),
        ),
    ] {
        let [old, new] = [old, new].map(|field| crd(&format!("properties: {{{field}}}")));
        assert_eq!(questions(&plan(&old, &new)), 1, "{new}");
    }
}

#[test]
fn a_field_that_an_existing_one_supersedes_is_a_question_that_names_it() {
    let (text, verbs) =
        ("{type: string, description: Not copied.}", "{type: string, enum: [R, W]}");
    let kept = format!(
        "exclude: {text}, state: {{type: string, enum: [paused, running]}}, \
         operations: {{type: array, items: {verbs}}}"
    );
    let old = format!(
        "properties: {{{kept}, skip: {text}, pause: {{type: boolean}}, operation: {verbs}}}"
    );
    let plan = across(&old, &format!("properties: {{{kept}}}")).read("plan.yaml");
    for question in [
        "Do the values of spec.skip belong in spec.exclude,",
        "spec.pause be lost, or do they belong in spec.state?",
        "spec.operation be lost, or do they belong in spec.operations?",
    ] {
        assert!(plan.contains(question), "{plan}");
    }
}

#[test]
fn across_versions_one_question_covers_the_same_fields_of_several_parents() {
    let refs = |fields| format!("properties: {{a: {0}, b: {0}}}", object(&strings(fields)));
    let scratch = across(&refs(&["name", "uid", "zone"]), &refs(&["name"]));
    assert_eq!(questions(&scratch), 1);
    scratch.run(&["migrate", "files", "-m", "plan.yaml", "-"]).exits(2).says("these 4 fields");
    assert_eq!(
        migrated(&agreed(scratch), "{a: {name: a, uid: u}, b: {name: b, zone: z}}"),
        json!({"a": {"name": "a"}, "b": {"name": "b"}})
    );
}

#[test]
fn across_versions_one_question_covers_siblings_that_may_belong_in_the_same_place() {
    let node = |fields| format!("node: {}", object(&strings(fields)));
    let old = format!("properties: {{{}}}", node(&["name", "tag", "uid"]));
    let new = format!("properties: {{{}, region: {{type: string}}}}", node(&["name"]));
    let scratch = across(&old, &new);
    assert_eq!(questions(&scratch), 1);
    let plan = scratch.read("plan.yaml");
    let question = "these 2 fields be lost, or do they belong in the new spec.region?";
    assert!(plan.contains(question), "{plan}");
}
