//! `diff` of two releases of prometheus-operator, against crdify run on each CRD.

use crate::measure::{Cost, median, once, print_growth, print_versus};
use crate::peer::CRDIFY;
use crate::support::{Scratch, corpus, files_under};

const SIDES: [(&str, &str); 2] =
    [("old", "changes/prometheus-operator-v0.80.0"), ("new", "crds/prometheus-operator")];

pub fn run() {
    let (small, large) = (sides(1), sides(10));
    let ours = |scratch: &Scratch| {
        median(|| once(scratch.command().args(["diff", "old", "new"]), &[0, 1]))
    };
    let crdify = median(|| {
        let each = files_under(&small.path("old")).into_iter().map(|old| {
            let new = small.path("new").join(old.file_name().unwrap());
            let urls = [old, new].map(|file| format!("file://{}", file.display()));
            once(CRDIFY.command(small.root()).args(urls), &[0, 1])
        });
        each.fold(Cost::default(), Cost::then)
    });
    let cost = ours(&small);
    print_versus("`diff` of ten prometheus-operator CRDs", cost, &CRDIFY.name(), crdify);
    print_growth("`diff`", ours(&large), cost);
}

/// Both releases, `copies` times over in groups of their own.
fn sides(copies: usize) -> Scratch {
    let scratch = Scratch::new();
    for (side, directory) in SIDES {
        for file in files_under(&corpus(directory)) {
            let (name, text) =
                (file.file_name().unwrap().display(), std::fs::read_to_string(&file).unwrap());
            for copy in 0..copies {
                scratch.write(
                    format!("{side}/{copy}-{name}"),
                    text.replace("coreos.com", &format!("coreos{copy}.com")),
                );
            }
        }
    }
    scratch
}
