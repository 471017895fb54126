//! `migrate files` on kustomize trees, with the real kubectl as the renderer.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::server::binary;
use crate::support::{Run, Scratch, repository};

const WITHIN: &str =
    "version: 1\ntarget: {group: example.com, kind: Widget, version: v1}\nsteps:\n";
const ACROSS: &str =
    "version: 1\ntarget: {group: example.com, kind: Widget, version: v1, toVersion: v2}\nsteps:\n";

const STEPS: &str = "\
- move: {from: spec.pod.zones, to: spec.zones}
- move: {from: spec.img, to: spec.container.image}
- convert: {from: spec.timeout, to: spec.drain.seconds, value: duration(self).getSeconds()}
- listToMap: {path: spec.ports, key: name}
- default: {path: spec.size, value: 1}
";

fn widget(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: a}}\nspec:\n  {spec}\n")
}

/// A base with one Widget, and an overlay with these further lines.
fn tree(header: &str, overlay: &str) -> Scratch {
    let scratch = Scratch::new();
    let spec = "img: base\n  size: 5\n  pod: {zones: [a], x: 1}\n  ports: [{name: web, port: 1}]";
    scratch
        .write("m.yaml", format!("{header}{STEPS}"))
        .write("tree/base/widget.yaml", widget(spec));
    scratch.write("tree/base/kustomization.yaml", "resources: [widget.yaml]\n");
    scratch.write("tree/prod/kustomization.yaml", format!("resources: [../base]\n{overlay}"));
    scratch
}

fn files(scratch: &Scratch, args: &[&str]) -> Run {
    let mut command = scratch.command();
    command.env("PATH", binary("kubectl").parent().unwrap());
    Run::of(command.args(["migrate", "files", "-m", "m.yaml"]).args(args))
}

/// The overlay's spec after the migration, which has to be proven and to come to rest.
fn migrated(scratch: &Scratch) -> Value {
    let run = files(scratch, &["--write", "tree"]).exits(0).says("2 kustomizations rendered");
    assert!(!run.stdout.contains("warning"), "{run}");
    files(scratch, &["--check", "tree"]).exits(0);
    let mut kubectl = std::process::Command::new(binary("kubectl"));
    let text = Run::of(kubectl.arg("kustomize").arg(scratch.path("tree/prod"))).exits(0).stdout;
    serde_yaml::from_str::<Value>(&text).unwrap()["spec"].take()
}

#[test]
fn a_patch_and_its_target_follow_the_version() {
    let target = "target: {group: example.com, version: v1, kind: Widget}";
    let scratch = tree(ACROSS, &format!("patches:\n- path: bigger.patch # Busy.\n  {target}\n"));
    scratch.write(
        "tree/prod/bigger.patch",
        "# Ours.\n- {op: replace, path: /spec/img, value: prod}\n",
    );
    assert_eq!(migrated(&scratch)["container"], json!({"image": "prod"}));
    assert!(
        scratch
            .read("tree/prod/kustomization.yaml")
            .ends_with(&format!(" # Busy.\n  {}\n", target.replace("v1", "v2")))
    );
    assert_eq!(
        scratch.read("tree/prod/bigger.patch"),
        "# Ours.\n- {op: replace, path: /spec/container/image, value: prod}\n"
    );
}

#[test]
fn operations_follow_into_new_parents_and_shapes() {
    let overlay = "\
patches:
- target: {name: a}
  patch: |-
    # Slow.
    - op: add
      path: /spec/timeout
      value: 10m
    - op: add
      path: /spec/ports/-
      value: {name: admin, port: 2}
    - op: remove
      path: /spec/pod
";
    for header in [WITHIN, ACROSS] {
        let scratch = tree(header, overlay);
        let ports = json!({"web": {"port": 1}, "admin": {"port": 2}});
        assert_eq!(
            migrated(&scratch),
            json!({"container": {"image": "base"}, "size": 5, "drain": {"seconds": 600}, "ports": ports})
        );
        assert!(
            scratch.read("tree/prod/kustomization.yaml").contains("  patch: |-\n    # Slow.\n")
        );
    }
}

#[test]
fn a_deleted_parent_still_deletes_what_moved_out_of_it() {
    for deletion in ["pod: null", "pod: {$patch: delete}"] {
        let scratch = tree(WITHIN, "patches: [path: patch.yaml]\n");
        let spec = migrated(scratch.write("tree/prod/patch.yaml", widget(deletion)));
        assert_eq!((spec.get("zones"), &spec["size"]), (None, &json!(5)));
    }
}

#[test]
fn a_patch_with_a_placeholder_kind_follows_its_target() {
    let patch = "apiVersion: not/important\nkind: other\nmetadata: {name: x}\nspec:\n  img: prod # Pinned.\n";
    for header in [WITHIN, ACROSS] {
        let scratch = tree(header, "components: [../part]\n");
        let component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n\
                         patches: [{path: patch.yaml, target: {kind: Widget}}]\n";
        scratch
            .write("tree/part/kustomization.yaml", component)
            .write("tree/part/patch.yaml", patch);
        assert_eq!(migrated(&scratch)["container"]["image"], "prod");
        let expected = patch.replace("img:", "container:\n    image:");
        assert_eq!(scratch.read("tree/part/patch.yaml"), expected);
    }
}

#[test]
fn replacements_and_field_specs_follow() {
    let overlay = "\
replacements:
- source: {kind: Widget, version: v1, fieldPath: spec.img}
  targets:
  - {select: {kind: Widget, version: v1}, fieldPaths: [spec.pod.zones.0]}
configurations: [images.yaml]
images: [{name: base, newTag: '7'}]
";
    let scratch = tree(ACROSS, overlay);
    scratch
        .write("tree/prod/images.yaml", "images: [{kind: Widget, version: v1, path: spec/img}]\n");
    let spec = migrated(&scratch);
    assert_eq!(
        (&spec["container"]["image"], &spec["zones"]),
        (&json!("base:7"), &json!(["base:7"]))
    );
}

#[test]
fn nothing_is_written_if_the_rendering_would_differ() {
    let overlay = "patches:\n- target: {kind: Widget, version: v1}\n  \
                   patch: '[{\"op\": \"replace\", \"path\": \"/spec/size\", \"value\": 9}]'\n";
    let scratch = tree(ACROSS, overlay);
    let before = scratch.snapshot();
    // The overlay is checked, since it stands beside a named file, but is not there to be edited.
    scratch.write("tree/prod/notes.yaml", "a: 1\n");
    files(&scratch, &["--write", "tree/base", "tree/prod/notes.yaml"])
        .exits(1)
        .says("[kustomization-differs]")
        .says("Widget a would render with 5 at spec.size, where it should have 9")
        .says("tree/prod/kustomization.yaml");
    std::fs::remove_file(scratch.path("tree/prod/notes.yaml")).unwrap();
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_kustomization_that_does_not_build_is_not_proven() {
    let scratch = tree(ACROSS, "patches: [path: missing.yaml]\n");
    files(&scratch, &["--write", "tree"])
        .exits(1)
        .says("[kustomization-unproven]")
        .says("missing.yaml");
}

#[test]
fn an_overlay_outside_the_paths_is_part_of_the_proof() {
    let scratch = tree(WITHIN, "patches: [path: patch.yaml]\n");
    scratch.write("tree/prod/patch.yaml", widget("img: prod"));
    let before = scratch.snapshot();
    files(&scratch, &["--write", "tree/base"])
        .exits(1)
        .says("[kustomization-differs]")
        .says("tree/prod/kustomization.yaml");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn what_kustomize_says_about_a_secret_is_masked() {
    let scratch = tree(WITHIN, "secretGenerator: [{name: s, literals: [hunter2]}]\n");
    let run = files(&scratch, &["--check", "tree"]).exits(1).says("invalid literal source");
    assert!(!run.stdout.contains("hunter2"), "{run}");
}

/// Each fixture is a valid form of kustomization, with a value that its overlay has to render.
#[test]
fn every_form_follows() {
    for (name, pointer, value) in [
        (
            "builtin-merge-override",
            "/spec/template/spec/containers/0/imagePullPolicy",
            json!("Never"),
        ),
        ("fieldpath-case", "/metadata/labels/env", json!("nginx:1")),
        ("images-config-nokind", "/spec/template/pod/image", json!("nginx:2")),
        ("images-config-slash", "/spec/template/pod/image", json!("nginx:2")),
        ("json6902-case", "/spec/replicas", json!(3)),
        ("label-from-layer", "/spec/replicas", json!(4)),
        ("namespace-target", "/spec/template/pod/image", json!("x")),
        ("only-hidden", "/spec/replicas", json!(1)),
        ("prefix-name-only", "/spec/replicas", json!(4)),
        ("replace-missing-parent", "/spec/template/pod/image", json!("x")),
        ("smp-transformer", "/spec/replicas", json!(3)),
        ("transformer-dir", "/spec/replicas", json!(3)),
    ] {
        let scratch = Scratch::new();
        scratch.copy(&repository("tests/fixtures/migrate/kustomize").join(name), ".");
        scratch.write("m.yaml", scratch.read("move.yaml"));
        files(&scratch, &["--write", "app"]).exits(0).says("rendered and checked");
        files(&scratch, &["--check", "app"]).exits(0);
        let mut kubectl = std::process::Command::new(binary("kubectl"));
        let text = Run::of(kubectl.arg("kustomize").arg(scratch.path("app/prod"))).exits(0).stdout;
        let last: Value = serde_yaml::from_str(text.rsplit("---\n").next().unwrap()).unwrap();
        assert_eq!(last.pointer(pointer), Some(&value), "{name}");
    }
}
