//! `migrate files` against only parsing the same files.

use crate::measure::{median, once, print_growth, print_versus};
use crate::support::widget::WIDGET;
use crate::support::{Scratch, repository};

const FILES: usize = 10_000;
const PER_FILE: usize = 10;

const OBJECT: &str = "\
---
apiVersion: operator.openstack.org/v1beta1
kind: OpenStack
metadata:
  name: NAME
spec:
  operatorOverrides:
  - name: nova
    replicas: 1
    controllerManager:
      resources:
        limits: {cpu: 500m, memory: 128Mi}
      # The infra nodes.
      tolerations:
      - key: infra
        operator: Exists
        effect: NoSchedule
";

pub fn run() {
    let migrate = |scratch: &Scratch, mode: &str, code: i32| {
        let mut command = scratch.command();
        once(
            command
                .args(["migrate", "files", "objects", mode, "-m"])
                .arg(repository("migrations/move-tolerations.yaml")),
            &[code],
        )
    };
    let written =
        |scratch: &Scratch, files| median(|| migrate(write_tree(scratch, files), "--write", 0));

    let small = Scratch::new();
    write_tree(&small, FILES);
    // `fmt` parses every file to find the CRDs, and does no more with those that hold none.
    let parsed = median(|| once(small.command().args(["fmt", "--check", "objects"]), &[0]));
    let checked = median(|| migrate(&small, "--check", 1));
    print_versus(
        "`migrate files --check`, 100,000 objects in 10,000 files",
        checked,
        "only parsing them",
        parsed,
    );
    let cost = written(&small, FILES);
    print_versus("`migrate files --write` on the same", cost, "only parsing them", parsed);
    print_growth("`migrate files --write`", written(&Scratch::new(), FILES * 10), cost);
}

fn write_tree(scratch: &Scratch, files: usize) -> &Scratch {
    for file in 0..files {
        let text: String = (0..PER_FILE)
            .map(|index| OBJECT.replace("NAME", &format!("site-{file}-{index}")))
            .collect();
        scratch.write(format!("objects/{}/{file}.yaml", file / 100), text);
    }
    scratch.write("objects/crd.yaml", WIDGET)
}
