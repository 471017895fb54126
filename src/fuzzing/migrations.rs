//! Migration files, and what they do to manifests, CRDs and stored objects.

use crdsmith_core::conversion::Converter;
use crdsmith_core::document::CrdSet;
use crdsmith_core::migration::overlay::overlay;
use crdsmith_core::migration::{Direction, Migration, Phase};
use crdsmith_core::yaml::{self, Document};

use super::{text, values};
use crate::migrate;

/// An edited file reads as the engine's result, and a second run leaves it alone.
pub fn editor(input: &str) {
    const STEPS: [&str; 10] = [
        "move: {from: 'a[].b.c', to: 'a[].c'}",
        "move: {from: c, to: d.e.c}",
        "remove: {path: b.b}",
        "default: {path: 'a[].f', value: {g: [1]}}",
        "mapValues: {path: 'b.*', values: {x: z}}",
        "wrapList: {path: b.c}",
        "wrapObject: {path: 'a[]', key: k, with: {o: p}}",
        "listToMap: {path: a, key: k}",
        "mapToList: {path: b, key: k}",
        "ensure: {path: a, item: {k: v}, match: [k], at: start}",
    ];
    thread_local! {
        static MIGRATIONS: [Vec<Migration>; 10] = STEPS.map(|step| {
            Migration::parse(&text(&format!("version: 1\ntarget: any\nsteps:\n- {step}\n"))).expect(step)
        });
    }
    if let Ok(documents) = yaml::read(input) {
        MIGRATIONS.with(|all| all.iter().for_each(|one| check_edit(input, documents.clone(), one)));
    }
}

/// Any migration, before a line of `===`, can be run on any manifests and CRDs after it.
pub fn migration(input: &str) {
    let (steps, manifests) = input.split_once("\n===\n").unwrap_or((input, ""));
    let (Ok(migrations), Ok(file)) = (Migration::parse(&text(steps)), text(manifests).parse())
    else {
        return;
    };
    check_edit(manifests, file.documents.clone(), &migrations);
    let _ = migrate::rewrite(manifests, file.documents.clone(), &migrations, Direction::Reverse);
    if let Ok(converter) = Converter::new([steps]) {
        let converter = converter.clone().with_crds(manifests).unwrap_or(converter);
        for object in file.objects() {
            for version in ["example.com/v1", "example.com/v2"] {
                if let Ok(converted) = converter.convert(object.value.clone(), version) {
                    let _ = converter.convert(converted, object.api_version());
                }
            }
        }
    }
    for mut found in CrdSet::of(file).crds {
        for phase in [Phase::Expand, Phase::Tombstone, Phase::Done] {
            for migration in &migrations {
                let _ = overlay(&mut found.crd, migration, phase, None);
            }
        }
    }
}

fn check_edit(input: &str, documents: Vec<Document>, migrations: &[Migration]) {
    let Ok(edited) = migrate::rewrite(input, documents, migrations, Direction::Forward) else {
        return;
    };
    edited.hunks(input, "");
    let reread = yaml::read(&edited.text).expect(&edited.text);
    assert_eq!(values(reread.clone()), values(edited.documents), "{}", edited.text);
    let again = migrate::rewrite(&edited.text, reread, migrations, Direction::Forward);
    assert_eq!(again.expect(&edited.text).text, edited.text);
}
