//! `check` and `generate` against controller-gen, on prometheus-operator's API in both languages.

use std::path::Path;
use std::process::Command;

use crate::measure::{Cost, median, once, print_growth, print_versus};
use crate::peer::CONTROLLER_GEN;
use crate::support::{Run, Scratch, corpus, files_under};

/// The Go types from which the corpus's CRDs were generated.
const GO_MODULE: &str =
    "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring@v0.93.0";

/// How a field's comment starts in the TLS settings, which nine of the ten kinds have.
const EDITED: &str = "// insecureSkipVerify defines";
const KINDS_EDITED: usize = 9;

pub fn run() {
    let (go, rust, peer) = (go_api(), rust_api(1), CONTROLLER_GEN.name());
    let controller_gen = || {
        let mut command = CONTROLLER_GEN.command(go.root());
        command.args(["crd", "paths=./v1/...", "paths=./v1alpha1/...", "output:crd:dir=generated"]);
        once(&mut command, &[0])
    };
    controller_gen();
    assert_alike(&go, &rust);
    let warm_go = median(controller_gen);
    let go_edit = median(|| after_edit(&go, "v1", controller_gen));

    let works = [
        "Edit a shared type, then `generate`",
        "`check`, nothing built or cached",
        "`check`, nothing changed",
    ];
    let costs = measure(&rust);
    for ((work, ours), theirs) in works.into_iter().zip(costs).zip([go_edit, warm_go, warm_go]) {
        print_versus(work, ours, &peer, theirs);
    }
    let build = || once(rust.command().args(["generate", "--read=build"]), &[0]);
    build();
    let built = median(|| after_edit(&rust, "src", build));
    print_versus("Edit a shared type, then `generate --read build`", built, &peer, go_edit);
    for ((work, large), small) in works.into_iter().zip(measure(&rust_api(10))).zip(costs) {
        print_growth(work, large, small);
    }
}

/// A copy of the module that can be edited.
fn go_api() -> Scratch {
    let scratch = Scratch::new();
    let mut download = Command::new("go");
    download.args(["mod", "download", "-json", GO_MODULE]).current_dir(scratch.root());
    let module = Run::of(&mut download).exits(0).json();
    scratch.copy(Path::new(module["Dir"].as_str().unwrap()), "");
    scratch
}

/// The CRDs as Rust types, `copies` times over. Each further copy has a group of its own.
fn rust_api(copies: usize) -> Scratch {
    let (crds, scratch) = (Scratch::new(), Scratch::new());
    for file in files_under(&corpus("crds/prometheus-operator")) {
        let (name, text) = (file.file_name().unwrap(), std::fs::read_to_string(&file).unwrap());
        crds.write(name, &text);
        for copy in 1..copies {
            let renamed = text.replace("monitoring.coreos.com", &format!("copy{copy}.coreos.com"));
            crds.write(format!("{copy}-{}", name.display()), renamed);
        }
    }
    once(
        scratch.command().args(["import", "--exact", "--name=api", "--out=."]).arg(crds.root()),
        &[0],
    );
    scratch.seed_lock_file(".");
    crdsmith(&scratch, "generate");
    scratch
}

fn crdsmith(scratch: &Scratch, name: &str) -> Cost {
    let mut command = scratch.command();
    command.args([name, "--read=source"]).env("CARGO_TARGET_DIR", scratch.path("target"));
    once(&mut command, &[0])
}

/// A race is fair only if both write the same bytes. The annotations name their tool.
fn assert_alike(go: &Scratch, rust: &Scratch) {
    let [theirs, ours] = [go, rust].map(|api| {
        let texts = generated(api).into_iter();
        Vec::from_iter(texts.map(|text| text.split_once("\nspec:\n").unwrap().1.to_owned()))
    });
    assert!(ours == theirs, "the two tools write different CRDs");
}

fn generated(api: &Scratch) -> Vec<String> {
    files_under(&api.path("generated")).iter().map(|file| api.read(file)).collect()
}

/// `generate` after an edit, then `check` without a target directory, and with its cache.
fn measure(api: &Scratch) -> [Cost; 3] {
    let edit = median(|| after_edit(api, "src", || crdsmith(api, "generate")));
    let cold = median(|| {
        std::fs::remove_dir_all(api.path("target")).unwrap();
        crdsmith(api, "check")
    });
    [edit, cold, median(|| crdsmith(api, "check"))]
}

/// Rewords the comment, each time to a text that no cache has seen.
fn after_edit(api: &Scratch, sources: &str, generate: impl Fn() -> Cost) -> Cost {
    for file in files_under(&api.path(sources)) {
        let text = api.read(&file);
        if text.contains(EDITED) {
            api.write(file, text.replace(EDITED, &format!("{EDITED} again")));
        }
    }
    let (before, cost) = (generated(api), generate());
    let changed = before.iter().zip(generated(api)).filter(|(old, new)| *old != new).count();
    assert_eq!(changed * 10, before.len() * KINDS_EDITED, "the edit reached {changed} kinds");
    cost
}
