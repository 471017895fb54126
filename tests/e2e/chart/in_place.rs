//! A chart's own template, which crdsmith edits in place.

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::server::helm;
use crate::support::widget::WIDGET;
use crate::support::{Run, Scratch, repository};

fn objects(text: &str) -> Vec<Value> {
    crdsmith_core::yaml::read(text).unwrap().into_iter().map(|it| it.value).collect()
}

#[test]
fn helm_renders_the_new_schema_in_the_same_wrapper() {
    let scratch = Scratch::new();
    let config =
        "version: 1\nsources: [{files: in}]\noutputs: [{dir: chart/templates, inPlace: true}]\n";
    let source = WIDGET
        .replace("metadata:\n", "metadata:\n  annotations: {note: '{{ a }}'}\n")
        .replace("How large.", "How {{ .large }}, `{{` or \"}}\".")
        .replace("              mode:", "              kind: {type: string}\n              mode:")
        .replace("    served:", "    subresources: {status: {}}\n    served:");
    scratch
        .copy(
            &repository("tests/fixtures/in-place/widget.yaml"),
            "chart/templates/example.com_widgets.yaml",
        )
        .write("chart/Chart.yaml", "apiVersion: v2\nname: demo\nversion: 0.1.0\n")
        .write(
            "chart/values.yaml",
            "{crds: {install: true, keep: true}, modes: true, data: {a: b}}",
        )
        .write("chart/templates/_helpers.tpl", "{{- define \"labels\" -}}\napp: demo\n{{- end }}\n")
        .edit("chart/templates/example.com_widgets.yaml", "minimum: 1.0", "minimum: 1")
        .write("crdsmith.yaml", config)
        .write("in/widget.yaml", &source);
    let render = |values: &str| {
        let arguments = ["template", "chart", "--set", values];
        objects(&Run::of(helm().current_dir(scratch.root()).args(arguments)).exits(0).stdout)
    };
    let mut expected = render("a=b");
    expected[1]["metadata"]["annotations"]["note"] = "{{ a }}".into();
    expected[1]["spec"]["versions"] = objects(&source)[0]["spec"]["versions"].take();

    scratch.run(&["generate"]).exits(0);
    assert_eq!(render("a=b"), expected);
    assert_eq!(render("crds.external=true"), Vec::<Value>::new());
    let without_modes = render("modes=false");
    let fields = without_modes[1]
        .pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties");
    assert_eq!(Vec::from_iter(fields.unwrap().as_object().unwrap().keys()), ["kind", "size"]);
}
