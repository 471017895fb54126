//! The YAML reader and emitter against kubectl, which shares controller-gen's library.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::server::Server;
use crate::support::{Run, Scratch, random_json};

/// The file as kubectl reads and writes it.
fn kubectl(scratch: &Scratch, file: &str) -> String {
    let mut patch = Server::shared().kubectl();
    patch
        .args(["patch", "--local", "--type=merge", "-p", "{}", "-o", "yaml", "-f"])
        .arg(scratch.path(file));
    Run::of(&mut patch).exits(0).stdout
}

#[test]
fn random_values_are_written_as_kubectl_writes_them() {
    let (scratch, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(7));
    let values: Vec<_> = (0..1500).map(|_| random_json::object(&mut rng, 4)).collect();
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "a"}, "x": values});
    scratch.write("in.json", crd.to_string());
    assert_eq!(
        scratch.run_with_stdin(&["fmt", "-"], crd.to_string()).exits(0).stdout,
        kubectl(&scratch, "in.json")
    );
}

#[test]
fn yaml_is_read_as_kubectl_reads_it() {
    let text = r#"apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: a}
booleans: [y, N, yes, No, ON, off, yEs, True, "on", !!str no]
numbers: [0644, 0o17, 0x1F, 0b11, 1_000, 08, 1e3, .5, +1, -0x10, 1.0, 1:30, 9223372036854775807, 1e30]
nulls: [~, null, Null, NULL, nUll, '']
dates: [2024-01-02, 2024-01-02T03:04:05Z]
keys: {on: 1, 0644: 2, 1.5: 3, "n": 4}
repeated: {a: 1, a: 2}
base: &base {a: 1, b: 2}
other: &other {a: 3, c: 4}
before: {<<: *base, a: 9}
after: {a: 9, <<: *base}
several: {<<: [*base, *other]}
binary: !!binary aGk=
folded: >
  one
  two

   three
kept: |+
  text

omitted:
unended: |
  text"#;
    let scratch = Scratch::new();
    scratch.write("in.yaml", text);
    assert_eq!(
        scratch.run_with_stdin(&["fmt", "--rule=key-repeated=warning", "-"], text).exits(0).stdout,
        kubectl(&scratch, "in.yaml")
    );
}

#[test]
fn line_breaks_of_yaml_1_1_are_read_as_kubectl_reads_them() {
    let breaks = ["\n", "\r\n", "\u{85}", "\u{2028}", "\u{2029}"];
    let forms = [
        "a ~  b~~  c",
        "'a''s ~  b~ ~  '",
        r#""~  a\ ~  \'b\\~  c\~~  d""#,
        "|~~  a~~   b~~",
        "|+ # note~  a~~",
        ">~  a~  b~~  c~   d~  e~~",
        ">-1~  a~ b~",
        "[a,~  b # note~  ]",
        "~- a~-~- b",
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    let mut text =
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a}\n"
            .to_owned();
    for (index, form) in forms.iter().cycle().take(900).enumerate() {
        let mut pieces = form.split('~');
        text += &format!("k{index}: {}", pieces.next().unwrap());
        text.extend(pieces.flat_map(|piece| [breaks[rng.usize(..breaks.len())], piece]));
        text.push('\n');
    }
    let scratch = Scratch::new();
    scratch.write("in.yaml", &text);
    assert_eq!(
        scratch
            .run_with_stdin(&["fmt", "--rule=comment-dropped=warning", "-"], text)
            .exits(0)
            .stdout,
        kubectl(&scratch, "in.yaml")
    );
}
