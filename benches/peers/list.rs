//! One large file, as `kubectl get` dumps it, through the commands that read objects.

use crate::measure::{median, once, print_versus};
use crate::support::Scratch;
use crate::support::widget::WIDGET;

const BYTES: usize = 50_000_000;
const MOST_MEGABYTES: f64 = 200.0;

const OBJECT: &str = "\
apiVersion: example.com/v1
kind: Widget
metadata:
  creationTimestamp: \"2025-01-01T00:00:00Z\"
  finalizers:
  - example.com/cleanup
  generation: 1
  labels:
    app: shop
    team: payments
  name: widget
  namespace: default
  resourceVersion: \"123\"
  uid: 0b7c9a3e-1111-2222-3333-444455556666
spec:
  mode: \"on\"
  size: 3
";
const MOVE: &str = "\
version: 1
target: {group: example.com, kind: Widget}
steps: [move: {from: spec.size, to: spec.shape.size}]
";

const VALIDATE: Work = ("`validate`", "validate --crds crd.yaml", 0);
const DIFF: Work = ("`diff --objects`", "diff crd.yaml crd.yaml --objects", 0);
const CHECK: Work = ("`migrate files --check`", "migrate files -m move.yaml --check", 1);
const SHOW: Work = ("`migrate files`", "migrate files -m move.yaml", 0);
const WRITE: Work = ("`migrate files --write`", "migrate files -m move.yaml --write", 0);

/// A name, the arguments before the file, and the exit code.
type Work = (&'static str, &'static str, i32);

pub fn run() {
    for work in [VALIDATE, DIFF, CHECK, SHOW, WRITE] {
        measure(work, "a List in YAML", yaml_list);
    }
    for work in [VALIDATE, WRITE] {
        measure(work, "a List in JSON", json_list);
        measure(work, "a file of documents", |bytes| repeated(&format!("---\n{OBJECT}"), bytes));
    }
}

fn measure((name, args, code): Work, form: &str, content: fn(usize) -> String) {
    let scratch = Scratch::new();
    scratch.write("crd.yaml", WIDGET).write("move.yaml", MOVE);
    let [small, large] = [BYTES, 4 * BYTES].map(|bytes| {
        median(|| {
            scratch.write("dump.yaml", content(bytes));
            once(scratch.command().args(args.split(' ')).arg("dump.yaml"), &[code])
        })
    });
    print_versus(&format!("{name}, {form} of 200 MB"), large, "itself on 50 MB", small);
    assert!(small.megabytes < MOST_MEGABYTES, "{name} took {small} for {form}");
}

fn repeated(item: &str, bytes: usize) -> String {
    item.repeat(bytes / item.len())
}

fn yaml_list(bytes: usize) -> String {
    let items = repeated(&format!("- {}\n", OBJECT.trim_end().replace('\n', "\n  ")), bytes);
    format!("apiVersion: v1\nitems:\n{items}kind: List\nmetadata:\n  resourceVersion: \"\"\n")
}

fn json_list(bytes: usize) -> String {
    let object: serde_json::Value = serde_yaml::from_str(OBJECT).unwrap();
    let items = repeated(&format!("\n{object:#},").replace('\n', "\n    "), bytes);
    let items = items.trim_end_matches(',');
    format!(
        "{{\n  \"apiVersion\": \"v1\",\n  \"items\": [{items}\n  ],\n  \"kind\": \"List\"\n}}\n"
    )
}
