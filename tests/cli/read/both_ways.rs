//! Compares `--read source` with `--read build`.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::support::{Scratch, files_under, shared_target_dir};

/// Both give the same exit code, findings and files.
pub fn assert_same_outcome(scratch: &Scratch) {
    let generated = scratch.path("generated");
    let [read, built] = ["--read=source", "--read=build"].map(|way| {
        let _ = fs::remove_dir_all(&generated);
        let run = scratch.run(&["generate", way, "--format=json"]);
        assert_ne!(run.code, Some(2), "{run}");
        let files = if generated.exists() { files_under(&generated) } else { Vec::new() };
        let files = files.into_iter().map(|file| (fs::read_to_string(&file).unwrap(), file));
        (run.code, run.findings(), files.collect::<Vec<_>>())
    });
    assert_eq!((read.0, read.1, read.2.len()), (built.0, built.1, built.2.len()));
    read.2.iter().zip(&built.2).for_each(|(read, built)| assert_eq!(read, built));
}

/// Both also give the lowering the same input, as their caches show. So nothing can hide in what
/// the lowering refuses or ignores.
pub fn assert_same_schemas(scratch: &Scratch) {
    assert_same_outcome(scratch);
    let name = scratch.root().file_name().unwrap().to_str().unwrap();
    let places = fs::read_dir(shared_target_dir().join("crdsmith")).unwrap().flatten();
    let is_ours = |place: &fs::DirEntry| {
        fs::read_to_string(place.path().join("read.json")).is_ok_and(|text| text.contains(name))
    };
    let place = places.into_iter().find(is_ours).unwrap().path();
    let [read, built] = ["read.json", "answer.json"].map(|file| {
        let mut entry: Value =
            serde_json::from_slice(&fs::read(place.join(file)).unwrap()).unwrap();
        entry["answer"].take()
    });
    assert!(!built["types"].as_object().unwrap().is_empty());
    for (path, raw) in built["types"].as_object().unwrap() {
        assert_eq!(format!("{:#}", read["types"][path]), format!("{raw:#}"), "{path}");
    }
    assert_eq!(read["index"], built["index"]);
}
