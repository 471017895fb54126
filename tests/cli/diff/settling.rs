//! Listed migrations settle their findings, and only theirs. Only `expand` passes the gate.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{brief, diff, list, object, string, strings, widget};
use crate::support::{Run, Scratch};

/// A project whose API is `new`, with the CRD of `old` in `released/`.
fn project(old: Value, new: Value, step: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("released/widget.json", widget(old).to_string());
    scratch.write("api.json", widget(new).to_string());
    let target = "target: {group: example.com, kind: Widget, version: v1}";
    scratch.write("migration.yaml", format!("version: 1\n{target}\nsteps:\n  - {step}\n"));
    scratch
}

/// Generates the phase into a directory of its name, and compares that with `old`.
fn release(scratch: &Scratch, old: &str, phase: &str) -> Run {
    let sources = "version: 1\nsources: [{files: api.json}]";
    let migrations = format!("migrations: [{{file: migration.yaml, phase: {phase}}}]");
    scratch
        .write("crdsmith.yaml", format!("{sources}\noutputs: [{{dir: {phase}}}]\n{migrations}\n"));
    scratch.run(&["generate"]).exits(0);
    diff(scratch, &[old])
}

fn unsettled(run: &Run) -> Vec<String> {
    brief(run).into_iter().filter(|line| !line.starts_with("info")).collect()
}

fn with(mut schema: Value, key: &str, value: Value) -> Value {
    schema[key] = value;
    schema
}

/// Old spec, new spec, the step, and whether it changes a type in place.
fn cases() -> Vec<(Value, Value, &'static str, bool)> {
    let field = |schema| object(json!({"a": schema}));
    let modes = |values| field(json!({"type": "string", "enum": values}));
    let level = json!({"type": "string", "default": "info", "maxLength": 9});
    let frozen =
        |schema| with(schema, "x-kubernetes-validations", json!([{"rule": "self == oldSelf"}]));
    let required = |schema, key: &str| with(schema, "required", json!([key]));
    let map = json!({"type": "object", "additionalProperties": strings(&["value"])});
    vec![
        (
            frozen(object(json!({"logLevel": level}))),
            frozen(object(json!({"log": object(json!({"logLevel": level}))}))),
            "move: {from: spec.logLevel, to: spec.log.logLevel}",
            false,
        ),
        (
            required(strings(&["owner"]), "owner"),
            required(strings(&["team"]), "team"),
            "move: {from: spec.owner, to: spec.team}",
            false,
        ),
        (
            object(json!({"pod": strings(&["image"]), "a": string()})),
            strings(&["image", "a"]),
            "move: {from: spec.pod.image, to: spec.image}",
            false,
        ),
        (
            object(json!({"a": string(), "b": strings(&["c"])})),
            strings(&["a"]),
            "remove: {path: spec.b}",
            false,
        ),
        (
            modes(["auto"]),
            modes(["Auto"]),
            "mapValues: {path: spec.a, values: {auto: Auto}}",
            false,
        ),
        (field(string()), field(list(string())), "wrapList: {path: spec.a}", true),
        (
            field(string()),
            field(required(strings(&["key"]), "key")),
            "wrapObject: {path: spec.a, key: key}",
            true,
        ),
        (
            field(list(strings(&["name", "value"]))),
            field(map.clone()),
            "listToMap: {path: spec.a, key: name}",
            true,
        ),
        (
            strings(&["a"]),
            required(strings(&["a"]), "a"),
            "default: {path: spec.a, value: x}",
            false,
        ),
        (
            field(map),
            field(list(strings(&["name", "value"]))),
            "mapToList: {path: spec.a, key: name}",
            true,
        ),
        (field(strings(&["b"])), field(list(strings(&["b"]))), "wrapList: {path: spec.a}", true),
    ]
}

#[test]
fn every_step_is_settled_and_only_expand_passes() {
    for (old, new, step, is_in_place) in cases() {
        let scratch = project(old, new, step);
        diff(&scratch, &["released", "api.json"]).exits(1);
        let name = step.split_once(':').unwrap().0;
        for (old, phase) in [
            ("released", "expand"),
            ("released", "tombstone"),
            ("released", "done"),
            ("expand", "tombstone"),
            ("expand", "done"),
            ("tombstone", "done"),
        ] {
            let starts = old == "released" && phase != "done";
            // The new types read an object that lacks an optional field, but no other old shape.
            let is_unreadable = is_in_place || name == "mapValues" || step.contains("owner");
            let expected = [
                ("error guarantee-lifted", starts && is_in_place),
                ("error old-shape-dropped", phase == "done"),
                ("error old-shape-refused", phase == "tombstone" && name != "default"),
                ("warning old-shape-unreadable", starts && is_unreadable),
            ];
            let expected: Vec<_> = expected.iter().filter(|it| it.1).map(|it| it.0).collect();
            let mut found = unsettled(&release(&scratch, old, phase));
            found.iter_mut().for_each(|line| line.truncate(line.rfind(' ').unwrap()));
            found.sort();
            assert_eq!(found, expected, "{step}: {old} to {phase}");
        }
        for phase in ["expand", "tombstone", "done"] {
            assert_eq!(
                unsettled(&release(&scratch, phase, phase)),
                [""; 0],
                "{step} stays in {phase}"
            );
        }
    }
}

#[test]
fn each_closing_phase_needs_its_own_waiver_once_the_field_is_released() {
    let step = "move: {from: spec.api_url, to: spec.apiURL}";
    let scratch = project(strings(&["api_url"]), strings(&["apiURL"]), step);
    let with_line = |phase, line: &str| {
        release(&scratch, "released", phase);
        scratch.write("crdsmith.yaml", scratch.read("crdsmith.yaml") + line);
        diff(&scratch, &["expand"])
    };
    release(&scratch, "released", "expand").exits(0);
    let waiver = |rule| format!("waivers: [{{rule: {rule}, crd: Widget, reason: Ours.}}]");
    with_line("tombstone", &waiver("old-shape-refused")).exits(0);
    with_line("done", &waiver("old-shape-refused")).exits(1).says("erased by the next write");
    with_line("done", &waiver("old-shape-dropped")).exits(0);

    with_line("done", "released: released").exits(1).says("old-shape-dropped");
    scratch.write("earlier/widget.json", widget(strings(&[])).to_string());
    with_line("done", "released: earlier").exits(0);
}

#[test]
fn a_rule_that_the_move_tightens_or_lifts_is_not_settled() {
    let ruled = |name: &str, rule: &str| {
        let fields = object(json!({name: {"type": "integer"}}));
        with(fields, "x-kubernetes-validations", json!([{"rule": rule}]))
    };
    let step = "move: {from: spec.a, to: spec.b}";
    let moved = |rule| project(ruled("a", "!has(self.a) || self.a <= 50"), ruled("b", rule), step);
    assert_eq!(
        unsettled(&release(&moved("!has(self.b) || self.b <= 50"), "released", "expand")),
        [""; 0]
    );
    release(&moved("!has(self.b) || self.b <= 5"), "released", "expand")
        .exits(1)
        .says("validation tightened");

    let listed = |name: &str| {
        let items = with(list(object(json!({name: {"type": "integer"}}))), "maxItems", json!(9));
        let rule = json!([{"rule": format!("self.all(it, it.{name} > 0)")}]);
        object(json!({"l": with(items, "x-kubernetes-validations", rule)}))
    };
    let scratch = project(listed("a"), listed("b"), "move: {from: 'spec.l[].a', to: 'spec.l[].b'}");
    release(&scratch, "released", "expand").exits(1).says("cannot hold for both shapes");
}

#[test]
fn a_migration_settles_nothing_else() {
    let old = object(json!({"pod": strings(&["image", "user"]), "size": {"type": "integer"}}));
    let new = object(json!({"image": string(), "size": {"type": "integer", "maximum": 3}}));
    let scratch = project(old, new, "move: {from: spec.pod.image, to: spec.image}");
    let tightened = "error bound-tightened spec.size";
    assert_eq!(
        unsettled(&release(&scratch, "released", "expand")),
        ["error field-removed spec.pod.user", tightened]
    );
    assert_eq!(
        unsettled(&release(&scratch, "released", "done")),
        ["error field-removed spec.pod", tightened, "error old-shape-dropped spec.pod.image"]
    );
    // Neither a change of phase nor a finished migration hides a later break.
    let rule = r#""x-kubernetes-validations":[{"rule":"has(self.size)"}],"properties":{"image""#;
    scratch.edit("api.json", r#""properties":{"image""#, rule);
    std::fs::rename(scratch.path("done"), scratch.path("finished")).unwrap();
    for old in ["expand", "finished"] {
        let mut found = unsettled(&release(&scratch, old, "done"));
        found.retain(|line| old == "finished" || !line.contains("old-shape-dropped"));
        assert_eq!(found, ["error cel-rule-added spec"], "{old}");
    }
}

#[test]
fn a_migration_that_does_not_repair_the_break_settles_nothing() {
    let modes = |values| object(json!({"a": {"type": "string", "enum": values}}));
    for (old, new, step) in [
        (strings(&["api_url"]), strings(&["apiURL"]), "move: {from: spec.api_url, to: spec.typo}"),
        (modes(["a", "b"]), modes(["A", "B"]), "mapValues: {path: spec.a, values: {a: A}}"),
    ] {
        let scratch = project(old, new, step);
        scratch.write(
            "crdsmith.yaml",
            "version: 1\nmigrations: [{file: migration.yaml, phase: done}]\n",
        );
        diff(&scratch, &["released", "api.json"]).exits(1);
    }
}

#[test]
fn a_crd_that_lacks_the_listed_phase_is_an_error() {
    let scratch = project(
        strings(&["api_url"]),
        strings(&["apiURL"]),
        "move: {from: spec.api_url, to: spec.apiURL}",
    );
    scratch.write("crdsmith.yaml", "version: 1\nmigrations: [{file: migration.yaml}]\n");
    let run = diff(&scratch, &["released", "api.json"]).exits(1).says("does not keep");
    assert_eq!(unsettled(&run), ["error migration-skips-phases spec.api_url"]);
}

#[test]
fn a_list_that_stops_merging_is_not_settled() {
    let item = with(strings(&["name", "value"]), "required", json!(["name"]));
    let keyed = with(list(item), "x-kubernetes-list-type", json!("map"));
    let keyed = with(keyed, "x-kubernetes-list-map-keys", json!(["name"]));
    let map = json!({"type": "object", "additionalProperties": strings(&["value"])});
    let [old, new] = [keyed, map].map(|schema| object(json!({"a": schema})));
    let scratch = project(old, new, "listToMap: {path: spec.a, key: name}");
    let run = release(&scratch, "released", "expand").says("give the field a new name");
    assert_eq!(
        unsettled(&run),
        [
            "error list-type-changed spec.a",
            "warning old-shape-unreadable spec.a",
            "error guarantee-lifted spec.a"
        ]
    );
}

#[test]
fn a_move_may_not_create_a_parent_without_its_required_fields() {
    let bulb = |fields: &[&str]| with(strings(fields), "required", json!(["watts"]));
    let old = object(json!({"colour": string(), "bulb": bulb(&["watts"])}));
    let new = object(json!({"bulb": bulb(&["watts", "colour"])}));
    let step = "move: {from: spec.colour, to: spec.bulb.colour}";
    let scratch = project(old.clone(), new.clone(), step);
    release(&scratch, "released", "expand").exits(1).says("without the required spec.bulb.watts");

    let filled = format!("{step}\n  - default: {{path: spec.bulb.watts, value: x}}");
    release(&project(old.clone(), new.clone(), &filled), "released", "expand").exits(0);
    let [old, new] = [old, new].map(|spec| with(spec, "required", json!(["bulb"])));
    release(&project(old, new, step), "released", "expand").exits(0);
}

#[test]
fn a_default_that_changes_with_a_move_is_risky() {
    let field = |default: u8| json!({"type": "integer", "default": default});
    let step = format!("move: {{from: spec.a, to: spec.b}}\noldFields: {{spec.a: {}}}", field(3));
    let moved = |default| {
        let [old, new] = [json!({"a": field(3)}), json!({"b": field(default)})].map(object);
        release(&project(old, new, &step), "released", "expand")
    };
    assert_eq!(unsettled(&moved(3)), [""; 0]);
    assert_eq!(unsettled(&moved(5).says("from `3` to `5`")), ["warning default-changed spec.a"]);
}

#[test]
fn a_move_may_not_make_an_optional_field_required() {
    let new = with(strings(&["b"]), "required", json!(["b"]));
    let step = "move: {from: spec.a, to: spec.b}";
    let scratch = project(strings(&["a"]), new.clone(), step);
    release(&scratch, "released", "expand").exits(1).says("spec.a was optional");

    let filled = format!("{step}\n  - default: {{path: spec.b, value: x}}");
    release(&project(strings(&["a"]), new, &filled), "released", "expand").exits(0);
}

#[test]
fn a_rule_that_moves_down_must_still_hold_for_an_absent_field() {
    let moved = |rule: &str| {
        let old = with(strings(&["a", "b"]), "x-kubernetes-validations", json!([{"rule": rule}]));
        let new = with(object(json!({"c": old})), "required", json!(["c"]));
        let steps = "move: {from: spec.a, to: spec.c.a}\n  - move: {from: spec.b, to: spec.c.b}";
        release(&project(old, new, steps), "released", "expand")
    };
    moved("has(self.a) != has(self.b)").exits(1).says("objects that leave out spec.a");
    moved("self == oldSelf").exits(1).says("spec.a can now be added or removed");
    let run = moved("!has(self.a) || !has(self.b)");
    assert!(!run.rules().contains(&"guarantee-lifted".into()), "{run}");
}

#[test]
fn a_field_that_leaves_a_frozen_parent_needs_a_rule_of_its_own() {
    let frozen =
        |schema| with(schema, "x-kubernetes-validations", json!([{"rule": "self == oldSelf"}]));
    let old = object(json!({"net": frozen(strings(&["cidr", "zone"]))}));
    let moved = |zone: Value| {
        let new = object(json!({"net": frozen(strings(&["cidr"])), "zone": zone}));
        project(old.clone(), new, "move: {from: spec.net.zone, to: spec.zone}")
    };
    release(&moved(string()), "released", "expand").exits(1).says("none does for spec.zone");
    release(&moved(frozen(string())), "released", "expand").exits(0);
}

#[test]
fn a_carried_rule_may_read_a_field_that_is_required_at_one_of_its_paths() {
    let fields = object(json!({"min": {"type": "integer"}, "max": {"type": "integer"}}));
    let old = with(fields, "x-kubernetes-validations", json!([{"rule": "self.min <= self.max"}]));
    let old = with(old, "required", json!(["max", "min"]));
    let new = with(object(json!({"r": old})), "required", json!(["r"]));
    let steps =
        "move: {from: spec.max, to: spec.r.max}\n  - move: {from: spec.min, to: spec.r.min}";
    let run = release(&project(old, new, steps), "released", "expand").exits(0);
    assert!(!run.rules().contains(&"cel-read-unguarded".into()), "{run}");
}
