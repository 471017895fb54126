//! `import`, then `generate`, on every CRD of the corpus. Each test builds one crate of them all.

#[path = "../cli/import/imported.rs"]
mod imported;

use pretty_assertions::assert_eq;

use self::imported::{Imported, documents};
use crate::support::{Scratch, corpus, files_under};

fn import_corpus(flags: &[&str]) -> Imported {
    let scratch = Scratch::new();
    scratch.copy(&corpus("crds"), "crds");
    let imported = Imported::from_crds(scratch, flags);
    imported.generate();
    imported
}

fn assert_objects_pass_unchanged(imported: &Imported) {
    let files = files_under(&corpus("objects/gateway-api/valid"));
    let mut objects: Vec<_> = files.iter().flat_map(|file| documents(file)).collect();
    objects.retain(|object| {
        object["apiVersion"]
            .as_str()
            .is_some_and(|api| api.starts_with("gateway.networking.k8s.io/"))
    });
    assert_eq!(objects.len(), 98);

    let mut types = imported.types();
    types.retain(|path| {
        objects.iter().any(|object| {
            let (_, version) = object["apiVersion"].as_str().unwrap().split_once('/').unwrap();
            *path == format!("gateway::{version}::{}", object["kind"].as_str().unwrap())
        })
    });
    for (before, after) in objects.iter().zip(imported.round_trip(&types, &objects)) {
        assert_eq!(*before, after);
    }
}

#[test]
fn exact_gives_the_same_bytes() {
    let imported = import_corpus(&["--exact"]);
    assert_eq!(imported.assert_same_bytes(), 52);
    assert_objects_pass_unchanged(&imported);
}

#[test]
fn by_default_only_descriptions_change() {
    let imported = import_corpus(&[]);
    imported.assert_only_descriptions_differ();
    assert_objects_pass_unchanged(&imported);
}
