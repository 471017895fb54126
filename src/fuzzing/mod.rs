//! What must hold for any input. `make fuzz` searches for exceptions, and the cases in
//! fuzz/cases run as tests.

mod crds;
mod migrations;
mod syntax;
mod types;

use crdsmith_core::document::Text;
use crdsmith_core::yaml::Document;

pub use self::crds::{cel, crd, diff};
pub use self::migrations::{editor, migration};
pub use self::syntax::{emitter, markers, paths, reader};
pub use self::types::evaluator;

fn text(content: &str) -> Text {
    Text { path: "fuzz.yaml".into(), text: content.to_owned(), encoding: Default::default() }
}

fn values(documents: Vec<Document>) -> Vec<serde_json::Value> {
    documents.into_iter().map(|document| document.value).collect()
}

/// Runs a property on a stack as large as the command line has.
#[cfg(fuzzing)]
pub fn run(property: fn(&str), input: &str) {
    use std::sync::LazyLock;
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
        pool.stack_size(crdsmith_core::limits::STACK_BYTES).build().expect("a thread can start")
    });
    POOL.install(|| property(input));
}

#[test]
fn saved_cases_hold() {
    let properties: [(_, fn(&str)); _] = [
        ("markers", markers),
        ("paths", paths),
        ("reader", reader),
        ("emitter", emitter),
        ("editor", editor),
        ("migration", migration),
        ("crd", crd),
        ("diff", diff),
        ("cel", cel),
        ("evaluator", evaluator),
    ];
    for (name, property) in properties {
        let directory =
            std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/cases").join(name);
        for case in directory.read_dir().unwrap() {
            let case = case.unwrap().path();
            println!("{}", case.display());
            property(&std::fs::read_to_string(case).unwrap());
        }
    }
}
