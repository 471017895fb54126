use std::process::Command;

use pretty_assertions::assert_eq;

use super::{HEADER, crd, widget};
use crate::support::{Run, Scratch, repository};

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("m.yaml", format!("{HEADER}- move: {{from: spec.old, to: spec.new}}\n"));
    scratch
}

fn files(scratch: &Scratch, args: &[&str]) -> Run {
    scratch.run(&[&["migrate", "files", "-m", "m.yaml"], args].concat())
}

#[test]
fn the_default_prints_a_diff_that_git_applies() {
    let scratch = project();
    let old = format!("\u{FEFF}{}", widget("old: 1").replace('\n', "\r\n"));
    scratch.write("deploy/é a.yaml", &old).write("deploy/b.yaml", widget("old: 2").trim_end());
    let diff = files(&scratch, &["deploy"]).exits(0).says("2 objects in 2 files").stdout;
    assert_eq!(scratch.read("deploy/é a.yaml"), old);
    let mut git = Command::new("git");
    Run::with_stdin(git.current_dir(scratch.root()).arg("apply"), diff.as_bytes()).exits(0);
    assert_eq!(scratch.read("deploy/é a.yaml"), old.replace("old", "new"));
    assert_eq!(scratch.read("deploy/b.yaml"), widget("new: 2").trim_end());
}

#[test]
fn check_fails_until_write_has_run_and_reverse_undoes_it() {
    let scratch = project();
    let other_version = widget("old: 1").replace("/v1", "/v2");
    let old = format!("{}---\n{other_version}", widget("old: 1"));
    scratch.write("deploy/a.yaml", &old).write("deploy/.gitignore", "ignored.yaml");
    scratch.write("deploy/ignored.yaml", &old);
    files(&scratch, &["--check", "deploy"]).exits(1);
    files(&scratch, &["--write", "deploy"]).exits(0).says("Migrated 1 object in 1 file");
    assert_eq!(scratch.read("deploy/a.yaml"), format!("{}---\n{other_version}", widget("new: 1")));
    assert_eq!(scratch.read("deploy/ignored.yaml"), old);
    files(&scratch, &["--check", "deploy"]).exits(0);
    files(&scratch, &["--write", "--reverse", "deploy"]).exits(0);
    assert_eq!(scratch.read("deploy/a.yaml"), old);
}

#[test]
fn nothing_is_written_if_any_file_fails() {
    let template = widget("old: {{ .Values.old }}");
    for (bad, code) in [(widget("{old: 1, new: 2}"), 1), (template, 1), ("a: [".into(), 2)] {
        let scratch = project();
        scratch.write("deploy/a.yaml", widget("old: 1")).write("deploy/b.yaml", bad);
        let before = scratch.snapshot();
        files(&scratch, &["--write", "deploy"])
            .exits(code)
            .says("deploy/b.yaml:")
            .says("Nothing was written");
        assert_eq!(scratch.snapshot(), before);
    }
}

#[cfg(unix)]
#[test]
fn the_mode_and_the_encoding_stay() {
    use std::os::unix::fs::PermissionsExt;
    let utf16 = |text: String| -> Vec<u8> {
        [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
    };
    let scratch = project();
    let path = scratch.write("a.yaml", utf16(widget("old: é"))).path("a.yaml");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    files(&scratch, &["--write", "a.yaml"]).exits(0);
    assert_eq!(std::fs::read(&path).unwrap(), utf16(widget("new: é")));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn standard_input_is_filtered_to_standard_output() {
    let filter = |input| {
        project().run_with_stdin(&["migrate", "files", "-m", "m.yaml", "--write", "-"], input)
    };
    assert_eq!(filter(widget("old: 1")).exits(0).stdout, widget("new: 1"));
    assert_eq!(filter(widget("other: 1")).exits(0).stdout, widget("other: 1"));
    assert_eq!(filter(widget("{old: 1, new: 2}")).exits(1).stdout, "");
}

#[test]
fn crds_judge_the_result() {
    let scratch = project();
    scratch.write("crd.yaml", crd("properties: {new: {type: integer}}"));
    scratch.write("good.yaml", widget("old: 1")).write("bad.yaml", widget("old: text"));
    files(&scratch, &["--crds", "crd.yaml", "--write", "bad.yaml"]).exits(1).says("spec.new");
    assert_eq!(scratch.read("bad.yaml"), widget("old: text"));
    files(&scratch, &["--crds", "crd.yaml", "--write", "good.yaml"]).exits(0);
    assert_eq!(scratch.read("good.yaml"), widget("new: 1"));
}

#[test]
fn json_output_has_the_diff_and_the_counts() {
    let scratch = project();
    let run =
        files(scratch.write("a.yaml", widget("old: 1")), &["--format=json", "a.yaml"]).exits(0);
    assert!(run.findings()[0]["detail"].as_str().unwrap().contains("-  old: 1\n+  new: 1\n"));
    assert_eq!(run.json()["changedObjects"], 1);
}

#[test]
fn migrations_run_in_order_and_back_across_versions() {
    let scratch = project();
    let across = HEADER.replace("version: v1", "version: v1, toVersion: v2");
    scratch.write("v2.yaml", across + "- move: {from: spec.new, to: spec.new.value}\n");
    let other = "apiVersion: v1\nkind: ConfigMap\nspec: {old: 1}\n";
    let among_others = |widget: String| [other, &widget, other].join("---\n");
    scratch.write("a.yaml", among_others(widget("old: 1")));
    files(&scratch, &["-m", "v2.yaml", "--write", "a.yaml"]).exits(0);
    let migrated = widget("new:\n    value: 1").replace("/v1", "/v2");
    assert_eq!(scratch.read("a.yaml"), among_others(migrated));
    files(&scratch, &["-m", "v2.yaml", "--write", "--reverse", "a.yaml"]).exits(0);
    assert_eq!(scratch.read("a.yaml"), among_others(widget("old: 1")));
}

#[test]
fn skip_lossy_reverses_the_other_steps() {
    let scratch = project();
    scratch.write("m.yaml", scratch.read("m.yaml") + "- default: {path: spec.size, value: 1}\n");
    scratch.write("a.yaml", widget("{new: 1, size: 1}"));
    files(&scratch, &["--reverse", "--write", "a.yaml"]).exits(2).says("loses data");
    files(&scratch, &["--reverse", "--skip-lossy", "--write", "a.yaml"])
        .exits(0)
        .says("loses data");
    assert_eq!(scratch.read("a.yaml"), widget("{old: 1, size: 1}"));
}

#[test]
fn a_chart_passes_once_its_templates_follow_its_values() {
    let scratch = Scratch::new();
    scratch
        .write("m.yaml", "version: 1\ntarget: any\nsteps:\n- move: {from: agent.zone, to: zone}");
    scratch.write("values.yaml", "agent:\n  zone: a\n  name: \"{{ .Release.Name }}\"\n");
    let template = "a: {{ .Values.agent.zone }}\nb: {{ .Values.agent.zones }}\n\
                    {{- with .Values.agent }}\nc: {{ .zone }}\nd: {{ $.Values.x.zone }}\n{{- end }}\n";
    scratch.write("templates/pod.yaml", template);
    let run = files(&scratch, &["--format=json", "."]).exits(1);
    let affected = run.findings().into_iter().filter(|one| one["rule"] == "template-affected");
    assert_eq!(affected.map(|one| one["line"].clone()).collect::<Vec<_>>(), [1, 4]);
    scratch.write("templates/pod.yaml", "a: {{ .Values.zone }}\n");
    files(&scratch, &["--write", "."]).exits(0).says("1 Helm template left alone");
    assert_eq!(scratch.read("values.yaml"), "agent:\n  name: \"{{ .Release.Name }}\"\nzone: a\n");
}

#[test]
fn a_template_that_is_valid_yaml_is_not_edited() {
    let scratch = project();
    scratch.write("chart/Chart.yaml", "name: chart\n");
    scratch.write("chart/templates/widget.yaml", widget("old: \"{{ .Values.old }}\""));
    let before = scratch.snapshot();
    files(&scratch, &["--write", "chart"]).exits(1).says("template-affected");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_template_is_affected_only_while_it_has_the_old_form() {
    for (step, old, new) in [
        (
            "move: {from: 'spec.l[].a.x', to: 'spec.l[].x'}",
            "l:\n  - a:\n      x: 1",
            "l:\n  - x: 1",
        ),
        ("wrapList: {path: spec.a}", "a: {{ .Values.a }}", "a:\n  - {{ .Values.a }}"),
        ("listToMap: {path: spec.a, key: k}", "a:\n  - k: x", "a:\n    x: {}"),
        ("mapValues: {path: spec.a, values: {p: q}}", "a: \"p\"", "a: q"),
        ("default: {path: spec.a, value: 1}", "b: 1", "a: 2"),
        ("ensure: {path: spec.a, item: {k: gpu}}", "a:\n  - k: x", "a:\n  - k: gpu"),
    ] {
        let scratch = Scratch::new();
        scratch.write("m.yaml", format!("{HEADER}- {step}"));
        for (spec, code) in [(old, 1), (new, 0)] {
            scratch.write(
                "t.yaml",
                format!("{{{{- if .Values.on }}}}\n{}{{{{- end }}}}\n", widget(spec)),
            );
            assert_eq!(files(&scratch, &["t.yaml"]).code, Some(code), "{step} on {spec}");
        }
    }
}

#[test]
fn the_shipped_migration_takes_the_samples_back_and_forth() {
    let scratch = Scratch::new();
    scratch.copy(&repository("samples"), "samples").copy(&repository("generated"), "generated");
    scratch.copy(&repository("migrations/move-tolerations.yaml"), "m.yaml");
    files(&scratch, &["--check", "--crds", "generated", "samples"]).exits(0);
    files(&scratch, &["--reverse", "--write", "samples"]).exits(0);
    scratch.run(&["validate", "--crds", "generated", "samples"]).exits(1).says("controllerManager");
    files(&scratch, &["--write", "samples"]).exits(0);
    let original = std::fs::read_to_string(repository("samples/openstack.yaml")).unwrap();
    assert_eq!(scratch.read("samples/openstack.yaml"), original);
    scratch.run(&["validate", "--crds", "generated", "samples"]).exits(0);
}
