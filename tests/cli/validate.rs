//! `crdsmith validate`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::lint::{marked, reported};
use crate::support::{Run, Scratch, files_under, repository};

fn with_crd() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/validate/crd.yaml"), "crds/crd.yaml");
    scratch
}

fn widget(name: &str, rest: &str) -> String {
    format!("---\napiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: {name}}}\n{rest}\n")
}

fn validate(scratch: &Scratch, flags: &[&str], objects: &str) -> Run {
    scratch.run_with_stdin(
        &[&["validate", "--crds=crds", "--format=json", "-"], flags].concat(),
        objects,
    )
}

fn outcome(run: &Run) -> Vec<String> {
    let summary =
        |found: &Value| ["level", "path"].map(|key| found[key].as_str().unwrap_or("-")).join(" ");
    run.findings().iter().map(summary).collect()
}

#[test]
fn each_fixture_gives_its_rule_at_the_marked_lines() {
    let scratch = with_crd();
    for fixture in files_under(&repository("tests/fixtures/validate/objects")) {
        let (rule, mut marks) = marked(&fixture);
        if marks.is_empty() {
            marks.push((rule, Value::Null));
        }
        // Some fixtures bring a CRD of their own.
        let file = fixture.to_str().unwrap();
        let run = scratch.run(&["validate", "--format=json", "--crds=crds", "--crds", file, file]);
        let findings = run.findings();
        assert_eq!(reported(&findings), marks);
        run.exits(findings.iter().any(|found| found["level"] == "error").into());
    }
}

#[test]
fn unknown_fields_get_hints() {
    let spec =
        "spec: {Replicas: 1, operatorOverrides: [{name: a, controllerManager: {tolerations: []}}]}";
    let objects = widget("a", spec) + &widget("b, lables: {}", "color: red\nlabels: {}");
    let findings = validate(&with_crd(), &[], &objects).exits(1).findings();
    let hints: Vec<_> = findings
        .iter()
        .map(|found| (found["path"].as_str().unwrap(), found["help"].as_str().unwrap()))
        .collect();
    let expected = [
        ("spec.Replicas", "did you mean `replicas`?"),
        (
            "spec.operatorOverrides[0].controllerManager.tolerations",
            "`tolerations` exists at spec.operatorOverrides[].tolerations",
        ),
        ("metadata.lables", "did you mean `labels`?"),
        ("color", "version v2 has this field"),
        ("labels", "`labels` exists at metadata.labels"),
    ];
    assert_eq!(hints, expected);
}

#[test]
fn an_update_is_forgiven_what_it_leaves_unchanged() {
    let scratch = with_crd();
    let spec = |size, items: [&str; 2]| {
        format!("spec: {{size: {size}, operatorOverrides: [{}]}}", items.join(", "))
    };
    let (heavy, light) = ("{name: a, weight: 99}", "{name: b}");
    scratch.write("old.yaml", widget("a, namespace: prod", &spec(0, [heavy, light])));
    let reordered = widget("a", &spec(0, [light, heavy]));
    let run = validate(&scratch, &["--old=old.yaml"], &reordered).exits(0);
    assert_eq!(outcome(&run), ["warning spec.operatorOverrides[1].weight", "warning spec.size"]);
    let run =
        validate(&scratch, &["--old=old.yaml"], &widget("a", &spec(-1, [heavy, light]))).exits(1);
    assert_eq!(outcome(&run), ["warning spec.operatorOverrides[0].weight", "error spec.size"]);
    validate(&scratch, &["--old=old.yaml", "--kube-version=1.29"], &reordered).exits(1);
    let elsewhere = widget("a, namespace: test", &spec(0, [heavy, light]));
    validate(&scratch, &["--old=old.yaml"], &elsewhere)
        .exits(1)
        .says("no object was judged as an update");
}

#[test]
fn rules_on_old_self_run_only_in_updates() {
    let scratch = with_crd();
    scratch.write("old.yaml", widget("a", "spec: {owner: red}"));
    let new = widget("a", "spec: {owner: blue}");
    validate(&scratch, &[], &new).exits(0);
    assert_eq!(
        outcome(&validate(&scratch, &["--old=old.yaml"], &new).exits(1)),
        ["error spec.owner"]
    );
    scratch.write("old.yaml", "a: [\n");
    assert_eq!(validate(&scratch, &["--old=old.yaml"], &new).exits(2).rules(), ["yaml-invalid"]);
}

#[test]
fn an_old_object_that_needs_the_webhook_is_not_guessed_at() {
    let scratch = with_crd();
    let webhook =
        "{conversionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: b}}}";
    let conversion = format!("  conversion: {{strategy: Webhook, webhook: {webhook}}}\n  scope:");
    scratch.edit("crds/crd.yaml", "  scope:", &conversion);
    scratch.write("old.yaml", widget("a", "").replace("/v1", "/v2"));
    assert_eq!(
        validate(&scratch, &["--old=old.yaml"], &widget("a", "")).exits(1).rules(),
        ["value-not-checked"]
    );
}

#[test]
fn a_status_write_judges_only_the_status() {
    let object = widget("a", "spec: {size: 0}\nstatus: {replicas: -1}");
    assert_eq!(outcome(&validate(&with_crd(), &[], &object)), ["error spec.size", "info status"]);
    assert_eq!(
        outcome(&validate(&with_crd(), &["--subresource=status"], &object)),
        ["error status.replicas"]
    );
}

#[test]
fn stored_shows_the_object_pruned_and_defaulted() {
    let object = widget("a, labels: {}", "spec: {tier: null, typo: 1}\nstatus: {replicas: 1}");
    let run =
        with_crd().run_with_stdin(&["validate", "--crds=crds", "--stored", "-"], object).exits(1);
    assert_eq!(
        run.stdout,
        "---\napiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\nspec:\n  replicas: 1\n"
    );
    assert!(run.stderr.contains("unknown field `typo`"), "{run}");
}

#[test]
fn defaults_that_multiply_are_too_large() {
    let level = |inner, _| {
        let items = json!({"type": "object", "properties": {"a": inner}});
        json!({"type": "array", "items": items, "default": vec![json!({}); 100]})
    };
    let nested = (0..8).fold(json!({"type": "string"}), level);
    let scratch = with_crd();
    scratch.edit("crds/crd.yaml", "{type: string, format: uri}", &nested.to_string());
    assert_eq!(
        validate(&scratch, &[], &widget("a", "spec: {}")).exits(1).rules(),
        ["object-too-large"]
    );
}

#[test]
fn a_generated_name_is_enough_and_is_not_invented() {
    let object = widget("a", "").replace("name: a", "generateName: a-");
    let report = validate(&with_crd(), &["--stored"], &object).exits(0).json();
    assert_eq!(report["stored"][0]["object"]["metadata"], json!({"generateName": "a-"}));
    assert_eq!(outcome(&validate(&with_crd(), &[], &widget("''", ""))), ["error metadata.name"]);
}

#[test]
fn integer_formats_bound_values_from_1_36() {
    let object = widget("a", "spec: {size: 4294967296}");
    validate(&with_crd(), &[], &object).exits(0);
    validate(&with_crd(), &["--kube-version=1.36"], &object)
        .exits(1)
        .says("does not fit the format int32");
}

#[test]
fn a_bound_that_misses_its_format_refuses_every_value_from_1_36() {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/faults/server/kube-1-37/name.yaml"), "crd.yaml");
    scratch.edit(
        "crd.yaml",
        "tags: {",
        "size: {type: integer, minimum: 0.5}\n                tags: {",
    );
    let object = "{apiVersion: cel.example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1, tags: []}}";
    let run = |release| {
        let arguments =
            ["validate", "--crds=crd.yaml", "--rule=object-crd-doubtful=off", release, "-"];
        scratch.run_with_stdin(&arguments, object)
    };
    run("--kube-version=1.35").exits(0);
    run("--kube-version=1.36").exits(1).says("`minimum` does not fit the format int64");
}

#[test]
fn other_kinds_are_counted_and_broken_files_do_not_stop_the_rest() {
    let scratch = with_crd();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "v1", "kind": "Secret"},
        {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}},
    ]});
    scratch.write("in/list.json", list.to_string()).write("in/values.yaml", "replicas: 1\n");
    let run = scratch.run(&["validate", "--crds=crds", "in"]).exits(0);
    assert_eq!(
        run.stdout,
        "1 object checked, 2 skipped for lack of a CRD (1 without a kind, 1 Secret)\n"
    );
    scratch.write("in/broken.yaml", "a: [\n").write("in/untyped.yaml", "kind: Widget\n");
    let run = scratch.run(&["validate", "--crds=crds", "--format=json", "in"]).exits(2);
    assert_eq!(run.rules(), ["yaml-invalid", "metadata-invalid"]);
    assert_eq!(run.json()["checked"], 1);
}

#[test]
fn the_items_of_a_typed_list_take_its_kind() {
    let list = |rest: &str| format!("apiVersion: example.com/v1\nkind: WidgetList\n{rest}");
    let items = "items:
- {metadata: {name: a}, spec: {size: 0}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: b}}
- {apiVersion: example.com/v1, metadata: {name: c}}
";
    let run = validate(&with_crd(), &[], &list(items)).exits(1);
    let expected = [("value-out-of-range", 4), ("metadata-invalid", 6)];
    assert_eq!(reported(&run.findings()), expected.map(|(rule, line)| (rule.into(), line.into())));
    assert_eq!(run.json()["checked"], 2);

    let custom_kind = list(&format!("metadata: {{name: all}}\n{items}"));
    let report = validate(&with_crd(), &[], &custom_kind).exits(1).json();
    assert_eq!(report["skippedKinds"], json!({"WidgetList": 1}));
}

#[test]
fn a_large_file_keeps_its_order_and_lines() {
    let scratch = with_crd();
    let size = |number: usize| usize::from(number % 1000 != 999);
    let text: String = (0..3000)
        .map(|n| widget(&format!("w{n}"), &format!("spec: {{size: {}}}", size(n))))
        .collect();
    let expected = [5000, 10000, 15000].map(|line| ("value-out-of-range".to_owned(), json!(line)));
    for text in [text.clone(), text.replace('\n', "\r\n")] {
        let run = validate(&scratch, &[], &text).exits(1);
        assert_eq!(
            (reported(&run.findings()), run.json()["checked"].take()),
            (expected.to_vec(), json!(3000))
        );
    }
    let run = validate(&scratch, &[], &(text + "---\na: b: c\n")).exits(2);
    assert_eq!(reported(&run.findings()), [("yaml-invalid".to_owned(), json!(15002))]);
}

#[test]
fn the_crds_come_from_the_flag_or_the_config() {
    let scratch = with_crd();
    scratch.write("a.yaml", widget("a", ""));
    scratch.run(&["validate", "a.yaml"]).exits(2).says("name the CRDs with --crds");
    scratch
        .run(&["validate", "--crds=a.yaml", "a.yaml"])
        .exits(2)
        .says("there is no CRD in a.yaml");
    scratch.run(&["validate", "--crds=-", "-"]).exits(2).says("only once");
    scratch.write("crdsmith.yaml", "version: 1\noutputs: [{dir: crds}]\n");
    scratch.run(&["validate", "a.yaml"]).exits(0).says("1 object checked");
    scratch.write(
        "crds/later.yaml",
        scratch.read("crds/crd.yaml").replace("minimum: 1", "minimum: 2"),
    );
    scratch
        .run(&["validate", "a.yaml"])
        .exits(0)
        .says("crds/crd.yaml has another form of this CRD");
}

#[test]
fn a_release_past_the_known_rules_is_noted_once() {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/faults/server/kube-1-37/name.yaml"), "crd.yaml");
    scratch.write(
        "crdsmith.yaml",
        "version: 1\nkubeVersion: 1.38\nsources: [{files: crd.yaml}]\noutputs: [{dir: out}]\n",
    );
    let notes = |args: &[&str]| scratch.run(args).stderr.matches("up to 1.37").count();
    assert_eq!(notes(&["lint", "--format=json", "crd.yaml"]), 1);
    assert_eq!(notes(&["generate"]), 1);
    assert_eq!(notes(&["validate", "--crds=crd.yaml", "--kube-version=1.40", "crd.yaml"]), 1);
    assert_eq!(notes(&["lint", "--kube-version=1.37", "crd.yaml"]), 0);
}

#[test]
fn a_status_is_forgiven_only_from_1_33() {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/faults/server/status-ratchet"), ".");
    let write =
        ["validate", "--crds=new.yaml", "--old=old-obj.yaml", "--subresource=status", "obj.yaml"];
    scratch.run(&[&write[..], &["--kube-version=1.32"]].concat()).exits(1).says("status.mode");
    scratch.run(&[&write[..], &["--kube-version=1.33"]].concat()).exits(0).says("forgives");
}
