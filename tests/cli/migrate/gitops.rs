//! Objects inside other documents, patches and ignore lists, variables, and files that a walk
//! passes over.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pretty_assertions::assert_eq;

use super::{HEADER, crd, widget};
use crate::support::{Run, Scratch, repository};

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/migrate/gitops"), ".");
    scratch
}

fn files(scratch: &Scratch, args: &[&str]) -> Run {
    scratch.run(&[&["migrate", "files", "-m", "m.yaml"], args].concat())
}

#[test]
fn an_object_inside_another_document_is_migrated() {
    for name in ["configmap", "crossplane-object", "hr-extraobjects", "openshift-template"] {
        let (scratch, file) = (project(), format!("tree/{name}.yaml"));
        let old = scratch.edit(&file, "replicas: 3", "replicas: 3 # Busy.").read(&file);
        files(&scratch, &["--check", &file]).exits(1).says("[manifest-outdated]");
        files(&scratch, &["--write", &file]).exits(0).says("1 object in 1 file");
        let (above, _) = old.split_once("pod:").unwrap();
        assert_eq!(scratch.read(&file), format!("{above}replicas: 3 # Busy.\n"));
        files(&scratch, &["--check", &file]).exits(0);
    }
}

#[test]
fn an_old_path_in_a_patch_or_ignore_list_fails_at_its_line_until_it_is_changed() {
    let remove_both = "/spec/pod}\n      - {op: remove, path: /spec/replicas}";
    for (name, line, old, new) in [
        (
            "argo-ignore",
            6,
            "replicas], jqPathExpressions: [.spec.pod",
            "replicas, /spec/replicas], jqPathExpressions: [.spec",
        ),
        ("hr-drift", 7, "/pod", ""),
        ("flux-json-copy", 9, "/pod", ""),
        ("flux-json-enum", 9, "fast", "Fast"),
        ("flux-json-remove-parent", 9, "/spec/pod}", remove_both),
        ("flux-smp-null-parent", 13, "pod: null", "pod: null\n        replicas: null"),
        ("flux-smp-placeholder", 14, "pod:\n          ", ""),
        ("warns-but-exits-0", 9, "/pod", ""),
    ] {
        let (scratch, file) = (project(), format!("tree/{name}.yaml"));
        let check = || files(&scratch, &["--check", &file]);
        check().exits(1).says("[patch-affected]").says(&format!("{file}:{line}\n"));
        files(&scratch, &["--check", "--rule=patch-affected=warning", &file]).exits(0);
        let text = scratch.read(&file);
        scratch.edit(&file, "kind: Widget", "kind: Gadget");
        check().exits(0);
        scratch.write(&file, text).edit(&file, old, new);
        check().exits(0);
    }
}

#[test]
fn other_places_that_name_an_old_path_fail_too() {
    let template = widget("pod:\n    replicas: {{ .Values.n }}").replace('\n', "\n    ");
    for text in [
        "data:\n  resource.customizations.ignoreDifferences.example.com_Widget: |\n    jsonPointers: [/spec/pod/replicas]\n",
        "ignoreDifferences: [{group: '*', kind: '*', jqPathExpressions: ['.spec | .pod.replicas?']}]\n",
        "patchesJson6902: [{target: {kind: Widget}, patch: [{op: add, path: /spec, value: {pod: {replicas: 1}}}]}]\n",
        "patchesStrategicMerge: [{apiVersion: example.com/v1, kind: Widget, spec: {mode: fast}}]\n",
        "resources: [{base: {apiVersion: example.com/v1, kind: Widget}, patches: [toFieldPath: spec.pod.replicas]}]\n",
        "patches:\n- patch: |\n    kind: Kustomization\n    spec: {patches: [patch: '[{op: remove, path: /spec/pod/replicas}]']}\n",
        "rules: [{match: {resources: {kinds: [v1/Widget]}}, mutate: {patchStrategicMerge: {spec: {mode: fast}}}}]\n",
        "rules: [{match: {resources: {kinds: [Widget]}}, mutate: {patchStrategicMerge: {spec: {+(pod): {+(replicas): 1}}}}}]\n",
        "spec: {applyTo: [{kinds: [Widget]}], location: spec.pod.replicas, parameters: {assign: {value: 1}}}\n",
        &format!("extraDeploy:\n  - |\n    {template}"),
        &format!("{{{{ if .Values.on }}}}\nkind: Template\nobjects:\n  - {template}"),
    ] {
        files(project().write("a.yaml", text), &["--check", "a.yaml"]).exits(1).says("-affected]");
    }
}

#[test]
fn a_variable_is_left_as_it_is() {
    let scratch = Scratch::new();
    let steps = "- mapValues: {path: 'spec.modes[]', values: {fast: Fast}, otherwise: Slow}\n\
                 - move: {from: spec.old.a, to: spec.a}\n";
    scratch.write("m.yaml", format!("{HEADER}{steps}"));
    files(scratch.write("a.yaml", widget("old: ${OLD}")), &["a.yaml"]).exits(1).says("a.yaml:5");
    scratch.write("a.yaml", widget("modes: [fast, '${MODE:=fast}', '$${x}']\n  old:\n    a: ${A}"));
    files(&scratch, &["--write", "a.yaml"]).exits(1).says("[value-is-variable]");
    files(&scratch, &["--write", "--rule=value-is-variable=off", "a.yaml"]).exits(0);
    assert_eq!(scratch.read("a.yaml"), widget("modes: [Fast, '${MODE:=fast}', 'Slow']\n  a: ${A}"));
}

#[cfg(unix)]
#[test]
fn a_file_that_is_passed_over_is_named() {
    let (scratch, old) = (project(), widget("pod: {replicas: 3}"));
    for file in ["t/.deploy/w.yaml", "t/prod/w.yaml", "shared/w.yaml", "t/w.yaml.gotmpl"] {
        scratch.write(file, &old);
    }
    scratch.write("t/new.yaml", widget("replicas: 1")).write("t/notes.txt", "A Widget.\n");
    for (name, real) in [("t/linked", "../shared"), ("t/again", ".")] {
        std::os::unix::fs::symlink(real, scratch.path(name)).unwrap();
    }
    scratch.commit_all();
    scratch.write("t/.gitignore", "prod/\n").write("t/prod/untracked.yaml", &old);
    scratch.write("crd.yaml", crd("x-kubernetes-preserve-unknown-fields: true"));
    let missed = ["t/.deploy/w.yaml", "t/linked/w.yaml", "t/prod/w.yaml", "t/w.yaml.gotmpl"];
    for run in [
        files(&scratch, &["--check", "--format=json", "t"]),
        scratch.run(&["validate", "--crds=crd.yaml", "--format=json", "t"]),
    ] {
        let run = run.exits(1);
        assert_eq!(run.rules(), ["file-passed-over"; 4]);
        assert_eq!(Vec::from_iter(run.findings().iter().map(|it| it["file"].clone())), missed);
    }
    files(&scratch, &["--check", "--exclude=w.yaml*", "t"]).exits(0);
    files(&scratch, &[&["--write", "t"][..], &missed].concat()).exits(0).says("4 objects");
    files(&scratch, &["--check", "t"]).exits(0);
}

#[test]
fn validate_fails_on_a_rule_that_it_could_not_check() {
    let rule = |format: &str, rule: &str| {
        crd(&format!(
            "properties: {{a: {{type: string, {format}, x-kubernetes-validations: [rule: \"{rule}\"]}}}}"
        ))
    };
    for (crd, value) in [
        (
            rule("format: date-time", "self.getFullYear('Local') > 2024"),
            "2020-01-01T00:00:00Z".into(),
        ),
        (rule("maxLength: 64", "quantity(self).isLessThan(quantity('1Ti'))"), "1".repeat(43)),
    ] {
        let scratch = Scratch::new();
        scratch.write("crd.yaml", crd).write("a.yaml", widget(&format!("a: '{value}'")));
        let validate = ["validate", "--crds=crd.yaml", "a.yaml", "--rule=cel-not-checked=warning"];
        scratch.run(&validate[..3]).exits(1).says("error[cel-not-checked]");
        scratch.run(&validate).exits(0).says("warning[cel-not-checked]");
    }
}

#[test]
fn an_object_in_any_form_of_base64_is_migrated() {
    let [old, new] = ["mode: fast", "mode: Fast"].map(|spec| STANDARD.encode(widget(spec)));
    for text in [
        format!("kind: Secret\ndata:\n  a: |\n    {}\n    {}\n", &old[..76], &old[76..]),
        format!("kind: ConfigMap\nbinaryData:\n  a: {old}\n"),
        format!("kind: Template\nobjects:\n- kind: Secret\n  data:\n    a: {old}\n"),
    ] {
        let scratch = project();
        files(scratch.write("a.yaml", text), &["--write", "a.yaml"]).exits(0);
        assert!(scratch.read("a.yaml").contains(&new), "{}", scratch.read("a.yaml"));
    }
}

#[test]
fn a_kind_that_is_a_variable_is_not_passed_over() {
    let text = widget("mode: fast").replace("Widget", "${KIND}");
    let run = files(project().write("a.yaml", text), &["--check", "a.yaml"]);
    run.exits(1).says("[target-nearly-matched]");
}

#[test]
fn helm_values_are_found_where_each_tool_keeps_them() {
    let scratch = Scratch::new();
    scratch.write("m.yaml", "version: 1\ntarget: any\nsteps: [move: {from: a.old, to: a.new}]\n");
    scratch.write("t/release.yaml", "kind: HelmRelease\nspec: {valuesFrom: [valuesKey: prod]}\n");
    for text in [
        "kind: ConfigMap\ndata:\n  prod: |\n    a: {KEY: 1}\n  other: |\n    a: {old: 1}\n",
        "kind: Release\nspec: {forProvider: {values: {a: {KEY: 1}}}}\n",
        "releases:\n- chart: repo/app\n  values:\n  - common.yaml\n  - a: {KEY: 1}\n",
        "helm: {values: {a: {KEY: 1}}}\ntargetCustomizations:\n- helm: {values: {a: {KEY: 2}}}\n",
    ] {
        files(scratch.write("t/a.yaml", text.replace("KEY", "old")), &["--write", "t"]).exits(0);
        assert_eq!(scratch.read("t/a.yaml"), text.replace("KEY", "new"));
    }
    for text in ["kind: HelmChart\nspec: {set: {a.KEY: 1}}\n", "releases: [set: [name: a.KEY]]\n"] {
        let check = |key| files(scratch.write("t/a.yaml", text.replace("KEY", key)), &["t"]);
        check("old").exits(1).says("[patch-affected]");
        check("new").exits(0);
    }
}
