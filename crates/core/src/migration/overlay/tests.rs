use pretty_assertions::assert_eq;

use super::*;
use crate::migration::test_support::parse;

fn crd(text: &str) -> Crd {
    Crd::from_value(&crate::yaml::read(text).unwrap()[0].value).unwrap()
}

fn fixture() -> (Crd, Crd, Migration) {
    let old = crd(include_str!("../../../../../tests/fixtures/migrate/phases/old.yaml"));
    let new = crd(include_str!("../../../../../tests/fixtures/migrate/phases/new.yaml"));
    let migration =
        parse(include_str!("../../../../../tests/fixtures/migrate/phases/migration.yaml"));
    (old, new, migration.unwrap().remove(0))
}

#[test]
fn a_phase_gives_the_same_crd_from_itself_and_from_the_one_before() {
    let (old, new, migration) = fixture();
    for old in [None, Some(&old)] {
        let laid = |phases: &[Phase]| {
            let mut crd = new.clone();
            phases
                .iter()
                .for_each(|phase| drop(overlay(&mut crd, &migration, *phase, old).unwrap()));
            crd.to_value()
        };
        let tombstoned = laid(&[Phase::Tombstone]);
        assert_eq!(laid(&[Phase::Expand, Phase::Expand]), laid(&[Phase::Expand]));
        assert_eq!(laid(&[Phase::Tombstone, Phase::Tombstone]), tombstoned);
        assert_eq!(laid(&[Phase::Expand, Phase::Tombstone]), tombstoned);
    }
}

#[test]
fn done_takes_out_every_field_that_a_tombstone_added() {
    let (_, new, migration) = fixture();
    let fields = |crd: &Crd| {
        let mut found = Vec::new();
        let root = crd.spec.versions[0].root().unwrap();
        root.walk(&mut |path, node| found.push((path.to_string(), node.enum_values.clone())));
        found
    };
    let mut crd = new.clone();
    for phase in [Phase::Tombstone, Phase::Done] {
        overlay(&mut crd, &migration, phase, None).unwrap();
    }
    assert_eq!(fields(&crd), fields(&new));
    assert!(!crd.to_value().to_string().contains("has been removed"));
}

#[test]
fn the_old_crd_gives_a_removed_field_its_schema() {
    let (old, mut new, migration) = fixture();
    overlay(&mut new, &migration, Phase::Expand, Some(&old)).unwrap();
    let legacy = |crd: &Crd| crd.spec.versions[0].root()?.at(&"spec.legacy".parse().ok()?).cloned();
    assert!(legacy(&old).is_some());
    let description = Some("Deprecated: spec.legacy has been removed.".into());
    assert_eq!(legacy(&new), legacy(&old).map(|old| Schema { description, ..old }));
}
