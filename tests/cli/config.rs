//! Reading `crdsmith.yaml`.

use pretty_assertions::assert_eq;

use crate::support::Scratch;
use crate::support::widget::WIDGET;

const GOOD: &str = "version: 1\nsources:\n  - files: in\noutputs:\n  - dir: out\n";

fn project(config: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in/widget.yaml", WIDGET).write("crdsmith.yaml", config);
    scratch
}

#[test]
fn mistakes_have_a_line_and_a_next_step() {
    let with = |old: &str, new: &str| GOOD.replace(old, new);
    for (config, line, words) in [
        (with("outputs", "ouputs"), 4, "did you mean `outputs`?"),
        (with("- files: in", "- files: in\n    maxDescLength: 0"), 4, "did you mean `maxDescLen`?"),
        (with("version: 1", "version: 2\nlater: true"), 1, "upgrade crdsmith"),
        (with("version: 1\n", ""), 1, "add `version: 1`"),
        (with("- files: in", "- files: in\n    package: api"), 3, "not both"),
        (with("- files: in", "- files: in\n    features: [a]"), 4, "applies to a `package`"),
        (with("- files: in", "- package: api"), 3, "under `types`"),
        (with("- files: in", "- files: in\n    storageVersion: {Widget: v2}"), 4, "use one of v1"),
        (
            with(
                "- files: in",
                "- files: in\n    descriptions: [{path: spec.sise, maxDescLen: 0}]",
            ),
            4,
            "correct the path",
        ),
        (with("- dir: out", "- kinds: [Widget]"), 5, "exactly one of `dir`"),
        (with("- dir: out", "- dir: out\n    kinds: [Wigdet]"), 6, "did you mean `Widget`?"),
        (
            with("- dir: out", "- dir: out\n    fileNames: {Widget: ../up.yaml}"),
            6,
            "not a plain file name",
        ),
        (with("- dir: out", "- dir: chart/crds\n    template: {}"), 6, "without rendering them"),
        (
            with("- dir: out", "- dir: chart/crds\n    annotations: {a: '{{ .Release.Name }}'}"),
            6,
            "without rendering them",
        ),
        (with("- dir: out", "- dir: out\n    labels: {a: b c}"), 6, "`b c`"),
        (with("version: 1", "version: '1'"), 1, "set `version: 1`"),
        (with("- dir: out", "- out"), 5, "a map such as {dir: generated}"),
        (with("- dir: out", "- dir: out\n    template: {installIf: 'a[0].b'}"), 6, "path of keys"),
        (format!("{GOOD}migrations: []\nmigrations: []\n"), 7, "duplicate key `migrations`"),
        (format!("{GOOD}kubeVersion: 1.3\n"), 6, "too old"),
        (
            format!("{GOOD}migrations:\n  - {{file: m.yaml, phase: expnad}}\n"),
            7,
            "did you mean `expand`?",
        ),
        (
            format!(
                "{GOOD}charts:\n  - dir: c\n    probes:\n    - {{value: a, field: b}}\n    - {{value: a}}\n"
            ),
            10,
            "`field` and `podField`",
        ),
        (
            format!(
                "{GOOD}charts:\n  - dir: c\n    probes: [{{value: a, field: b, workloads: [{{knd: Job}}]}}]\n"
            ),
            8,
            "did you mean `kind`?",
        ),
    ] {
        let scratch = project(&config);
        let before = scratch.snapshot();
        let findings = scratch.run(&["generate", "--format=json"]).exits(2).says(words).findings();
        assert_eq!(
            (&findings[0]["rule"], &findings[0]["line"]),
            (&"config-invalid".into(), &line.into()),
            "{config}"
        );
        assert_eq!(scratch.snapshot(), before);
    }
}

#[test]
fn one_run_names_every_entry_at_fault() {
    let scratch = project("version: 1\nsources: [{}]\noutputs: [{}, {dir: a}, {}]\n");
    let findings = scratch.run(&["check", "--format=json"]).exits(2).findings();
    let paths: Vec<_> = findings.iter().map(|finding| &finding["path"]).collect();
    assert_eq!(paths, ["sources[0].package", "outputs[0].dir", "outputs[2].dir"]);
}

#[test]
fn a_config_reads_alike_however_it_was_saved() {
    let utf16 = format!("\u{FEFF}{GOOD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        GOOD.replace('\n', "\r\n"),
        format!("\u{FEFF}{GOOD}"),
        GOOD.replace('\n', "\t\n"),
        GOOD.replace("  - ", "- "),
        format!("---\n{GOOD}---\n"),
    ];
    for config in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let scratch = project(config);
        scratch.run(&["generate"]).exits(0);
        assert!(scratch.read("out/example.com_widgets.yaml").ends_with(WIDGET));
    }
}

#[test]
fn paths_are_relative_to_the_config_wherever_the_command_runs() {
    let scratch = project(GOOD);
    let below =
        crate::support::Run::of(scratch.command().current_dir(scratch.path("in")).arg("check"));
    below.exits(1).says("../out/example.com_widgets.yaml is missing");

    let elsewhere = Scratch::new();
    elsewhere.run(&["check", "--config", "absent.yaml"]).exits(2).says("file-unreadable");
    elsewhere.run(&["check"]).exits(2).says("run `crdsmith init`");
    elsewhere
        .run(&["generate", "--config", scratch.path("crdsmith.yaml").to_str().unwrap()])
        .exits(0);
    scratch.run(&["check"]).exits(0);
    assert!(elsewhere.snapshot().is_empty());
}

#[test]
fn editors_get_a_schema_of_each_format() {
    for (file, key) in [("config", "outputs"), ("migration", "steps")] {
        let schema = Scratch::new().run(&["schema", file]).exits(0).json();
        assert!(schema["properties"][key].is_object(), "{schema}");
        assert_eq!(schema["additionalProperties"], false);
    }
}

#[test]
fn the_schema_has_every_key_of_a_source() {
    let schema = Scratch::new().run(&["schema", "config"]).exits(0).json();
    let keys = &schema["definitions"]["Source"]["properties"];
    let long = "deprecatedV1beta1CompatibilityPreserveUnknownFields";
    assert_eq!(keys[long]["type"], keys["preserveUnknownFields"]["type"]);
    assert_eq!(keys["conversion"]["additionalProperties"]["additionalProperties"], false);

    let scratch = project(GOOD.replace("files: in", &format!("{{files: in, {long}: false}}")));
    scratch.run(&["generate"]).exits(0);
    assert!(scratch.read("out/example.com_widgets.yaml").contains("preserveUnknownFields: false"));
}

#[test]
fn unknown_keys_of_a_conversion_warn_at_their_lines() {
    let source = "files: in
    conversion:
      Widget:
        strategy: Webhook
        timeout: 3
        webhook:
          conversionReviewVersions: [v1]
          conversionReviewVersion: v1
          clientConfig:
            cabundle: ''
            service: {namespace: a, name: b, port: 443, pth: /convert}";
    let scratch = project(GOOD.replace("files: in", source));
    for command in ["generate", "check"] {
        let findings = scratch.run(&[command, "--format=json"]).exits(0).findings();
        assert!(findings.iter().all(|it| it["rule"] == "config-key-unknown"), "{findings:?}");
        let mut hints: Vec<_> = (findings.iter())
            .map(|it| (it["line"].as_u64().unwrap(), it["help"].as_str().unwrap()))
            .collect();
        hints.sort();
        let expected = [
            (7, "use one of strategy, webhook"),
            (10, "did you mean `conversionReviewVersions`?"),
            (12, "did you mean `caBundle`?"),
            (13, "did you mean `path`?"),
        ];
        assert_eq!(hints, expected);
    }
    assert!(scratch.read("out/example.com_widgets.yaml").contains("pth: /convert"));
}
