//! `migrate files` against only parsing the same files, and against itself on less.

use crate::measure::{Cost, median, once, print_growth, print_versus};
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
    let parsed = parse(&small);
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

    let single = Scratch::new();
    single.write("objects/all.yaml", objects(0, 10_000)).write("objects/crd.yaml", WIDGET);
    print_versus(
        "`migrate files --check`, 10,000 objects in one file",
        median(|| migrate(&single, "--check", 1)),
        "only parsing them",
        parse(&single),
    );

    for (targets, kinds) in [("a kind each", usize::MAX), ("one kind", 1)] {
        let work =
            format!("`migrate files --check`, 100 migrations for {targets}, 100,000 objects");
        let [small, large] = [10, 100].map(|migrations| many_migrations(migrations, kinds));
        print_versus(&work, large, "itself on a tenth of each", small);
    }
}

/// Each migration renames a field of its own, which 1,000 objects of one file have.
fn many_migrations(count: usize, kinds: usize) -> Cost {
    let migration = |index: usize| {
        format!(
            "---\nversion: 1\ntarget: {{kind: Kind{}}}\n\
             steps: [move: {{from: spec.old{index}, to: spec.new{index}}}]\n",
            index % kinds
        )
    };
    let object = |index: usize| {
        let own = index % count;
        let object = OBJECT.replace("OpenStack", &format!("Kind{}", own % kinds));
        format!("{object}  old{own}: 1\n")
    };
    let scratch = Scratch::new();
    scratch.write("migrations.yaml", (0..count).map(migration).collect::<String>());
    scratch.write("objects.yaml", (0..count * 1000).map(object).collect::<String>());
    let args = ["migrate", "files", "--check", "-m", "migrations.yaml", "objects.yaml"];
    median(|| once(scratch.command().args(args), &[1]))
}

/// `fmt` parses every file to find the CRDs, and does no more with those that hold none.
fn parse(scratch: &Scratch) -> Cost {
    median(|| once(scratch.command().args(["fmt", "--check", "objects"]), &[0]))
}

fn objects(file: usize, count: usize) -> String {
    (0..count).map(|index| OBJECT.replace("NAME", &format!("site-{file}-{index}"))).collect()
}

fn write_tree(scratch: &Scratch, files: usize) -> &Scratch {
    for file in 0..files {
        scratch.write(format!("objects/{}/{file}.yaml", file / 100), objects(file, PER_FILE));
    }
    scratch.write("objects/crd.yaml", WIDGET)
}
