//! With only the right to read its CRD.

use crdsmith_operator::Error;
use serde_json::json;

use super::site::Release::*;
use super::site::{Replica, Site, fields};

#[test]
fn it_names_what_would_be_pruned_or_refused_and_the_fix() {
    let (site, replica) = (Site::with_crd_verbs("check", &["get"]), Replica::new());
    let check = |release| replica.runtime.block_on(site.operator(&replica, release).check());
    assert!(matches!(check(First), Err(Error::CrdMissing { .. })));

    site.server.install_crd(&site.crd(First));
    assert_eq!(check(First).unwrap(), []);
    let Err(Error::CrdMismatch { problems, fix, .. }) = check(Colored) else { panic!() };
    assert_eq!(problems.len(), 1);
    assert_eq!(problems[0].path.as_deref(), Some("spec.color"));
    assert!(fix.contains("kubectl apply"), "{fix}");
    let error = check(Served).unwrap_err().to_string();
    assert!(error.contains("v1 would prune spec.color, it does not serve v2"), "{error}");

    let mut only_red = site.crd(Colored);
    fields(&mut only_red)["color"]["enum"] = json!(["red"]);
    site.server.install_crd(&only_red);
    let error = check(Colored).unwrap_err().to_string();
    assert!(error.contains("v1 may refuse spec.color") && error.contains("blue"), "{error}");
    assert_eq!(check(First).unwrap(), []);
    assert!(site.take_requests().iter().all(|request| request.starts_with("GET ")));

    // Without the rights for more, `start` checks too.
    let started = replica.start(site.operator(&replica, Colored));
    assert!(matches!(started, Err(Error::CrdMismatch { .. })), "{started:?}");
    replica.start(site.operator(&replica, First)).unwrap();
    site.take_requests();
}

#[test]
fn bad_input_is_named() {
    let (site, replica) = (Site::with_crd_verbs("input", &["get"]), Replica::new());
    let (bare, crd) = (|| site.bare(&replica), site.crd(First).to_string());
    for (operator, says) in [
        (bare(), "pass the generated CRDs"),
        (bare().crds(["kind: Pod"]), "text 1 of `crds` holds no CRD"),
        (bare().crds([&crd, "a: ["]), "crds-2"),
        (bare().crds([&crd, &crd]), "twice"),
        (bare().crds([&crd]).migrations(["version: 1"]), "migration-1"),
        (bare().crds([&crd]).release("latest"), "`latest` is no version"),
    ] {
        let Err(Error::Input(message)) = replica.start(operator) else { panic!("{says}") };
        assert!(message.contains(says), "{message}");
    }
}
