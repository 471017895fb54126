//! Rust source.

use crdsmith_rust::evaluate::{Graph, Settings, Target, read};

/// The type `Root` of any file is read or declined, and alike every time.
pub fn evaluator(input: &str) {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("lib.rs");
    std::fs::write(&file, input).unwrap();
    // The tokenizer keeps every text for as long as its thread lives.
    let attempt = || {
        let outcome = read(
            &mut Graph::of_file(&file),
            &Target::new("demo", &file),
            &Settings::default(),
            &mut Default::default(),
            &["Root".into()],
        );
        outcome.map(|(roots, _)| {
            roots
                .into_iter()
                .map(|root| {
                    (root.deserialize.definitions, root.serialize.definitions, root.inlined)
                })
                .collect::<Vec<_>>()
        })
    };
    let thread = std::thread::Builder::new().stack_size(crdsmith_core::limits::STACK_BYTES);
    std::thread::scope(|scope| {
        thread.spawn_scoped(scope, || assert_eq!(attempt(), attempt())).unwrap().join().unwrap();
    });
}
