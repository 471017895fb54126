//! A user of examples/operator, who runs nothing but helm. The operator is a process with the rights
//! of its chart's ServiceAccount.

mod pod;
mod rehearsal;
mod releases;
mod user;

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::{assert_eq, assert_ne};
use serde_json::json;

use self::releases::Release::*;
use self::user::Shape::*;
use self::user::{CRD, User};
use crate::support::Run;

#[test]
fn each_release_is_installed_rolled_back_and_installed_again() {
    let mut user = User::install(First);
    user.apply("untouched", OldPath);
    user.apply("edited", OldPath);
    for (release, shape, versions, stored) in [
        (Expanded, OldPath, &["v1beta1"][..], "v1beta1"),
        (Served, NewPath, &["v1", "v1beta1"], "v1beta1"),
        (Stored, V1, &["v1", "v1beta1"], "v1"),
        (Dropped, V1, &["v1"], "v1"),
    ] {
        for step in [|user: &mut User, release| user.upgrade(release), User::roll_back_from] {
            step(&mut user, release);
            user.wait_for_versions(versions, stored);
            user.apply("edited", shape);
            if versions.len() == 2 {
                user.apply("old-manifest", OldPath);
                user.apply("new-manifest", V1);
            }
            user.assert_reconciled();
        }
        if release == Served {
            let events = user.server.get("/api/v1/events?fieldSelector=reason=CrdDiffers").ok();
            assert_eq!(events["items"], json!([]));
        }
        user.upgrade(release);
        if release == Expanded {
            user.apply("new-path", NewPath);
        }
        user.assert_reconciled();
    }
    user.apply("old-manifest", V1);
    user.remove_override("new-manifest");
    user.assert_reconciled();
}

#[test]
fn two_replicas_catch_up_a_user_who_skips_to_the_last_release() {
    let mut user = User::install(First);
    user.apply("untouched", OldPath);
    user.apply("edited", OldPath);
    user.replicas = 2;
    user.upgrade(Dropped);
    user.wait_for_versions(&["v1"], "v1");
    user.apply("edited", V1);
    user.assert_reconciled();
}

#[test]
fn a_kill_in_mid_migration_and_an_expired_certificate_lose_nothing() {
    let mut user = User::install(Expanded);
    // The library rewrites 50 a second.
    let names: Vec<_> = (0..100).map(|number| format!("site-{number}")).collect();
    user.apply_all(&names, OldPath);
    user.apply("new-path", NewPath);

    user.kill();
    user.helm_upgrade(Stored);
    user.start(Stored);
    user.wait_until("the first object is stored anew", || user.stored_versions().contains("v1"));
    user.kill();
    assert_eq!(Vec::from_iter(user.stored_versions()), ["v1", "v1beta1"]);
    assert_eq!(user.server.get(CRD).ok()["status"]["storedVersions"], json!(["v1beta1", "v1"]));

    // The operator stays down until its certificates have expired.
    let mut expired = rcgen::CertificateParams::new(["example-conversion.ops.svc".into()]).unwrap();
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    let key = rcgen::KeyPair::generate().unwrap();
    let [expired, key] = [expired.self_signed(&key).unwrap().pem(), key.serialize_pem()]
        .map(|pem| BASE64_STANDARD.encode(pem));
    let secret = "/api/v1/namespaces/ops/secrets/example-conversion";
    let data = json!({
        "tls.crt": expired, "tls.key": key, "next.crt": expired, "next.key": key, "ca.crt": expired,
    });
    user.server.merge_patch(secret, &json!({"data": data})).ok();
    let conversion = json!({"webhook": {"clientConfig": {"caBundle": expired}}});
    user.server.merge_patch(CRD, &json!({"spec": {"conversion": conversion}})).ok();

    user.replicas = 2;
    user.roll_out(Stored);
    user.wait_for_versions(&["v1", "v1beta1"], "v1");
    assert_ne!(user.server.get(secret).ok()["data"]["tls.crt"], expired);
    user.apply("site-0", OldPath);
    user.assert_reconciled();
}

#[test]
fn a_rehearsal_of_all_releases_passes_with_the_real_controller() {
    let (mut command, _repository) = rehearsal::command();
    let run = Run::of(command.arg("--format=json")).exits(0);
    let run = run.says("migrate storage as the operator would").says("let the operator finish");
    assert_eq!(run.rules(), ["old-manifest-refused"]);
    run.says("v1beta1 is no longer served");
}
