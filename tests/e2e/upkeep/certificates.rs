//! The webhook's certificate: shared by replicas, rotated, replaced, or cert-manager's.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::site::Release::*;
use super::site::{Replica, Site};
use crate::server::{Client, wait_until};
use crate::support::Scratch;

fn secret_path(site: &Site) -> String {
    format!("/api/v1/namespaces/{0}/secrets/{0}-conversion", site.name)
}

fn served_certificate(site: &Site) -> Value {
    site.server.get(&secret_path(site)).body["data"]["tls.crt"].take()
}

/// Whether a new connection to the replica finds a certificate of the CRD's bundle.
fn is_trusted(site: &Site, replica: &Replica) -> bool {
    let bundle =
        site.installed()["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"].take();
    let bundle =
        String::from_utf8(BASE64_STANDARD.decode(bundle.as_str().unwrap()).unwrap()).unwrap();
    bundle.split_inclusive("-----END CERTIFICATE-----\n").any(|certificate| {
        let client = Client::new(format!("https://{}", replica.address), certificate, "");
        client.try_send("GET", "/livez", None).is_ok_and(|answer| answer.is_success())
    })
}

#[test]
fn replicas_that_start_at_once_agree_through_rotation_and_expiry() {
    let (site, replicas) = (Site::new("replicas"), [(); 3].map(|()| Replica::new()));
    let url = format!("https://{}", replicas[0].address);
    std::thread::scope(|scope| {
        for replica in &replicas {
            let operator = site.operator(replica, Served).url(&url);
            let operator = operator.certificate_lifetime(Duration::from_secs(12));
            scope.spawn(move || replica.start(operator).unwrap());
        }
    });
    let are_all_trusted = || replicas.iter().all(|replica| is_trusted(&site, replica));
    let first = served_certificate(&site);
    site.apply_tolerating("a");
    wait_until("the certificate is rotated", || {
        assert!(are_all_trusted());
        served_certificate(&site) != first
    });
    assert!(are_all_trusted());
    site.assert_tolerates("a");

    let mut expired = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    let key = rcgen::KeyPair::generate().unwrap();
    let [certificate, key] = [expired.self_signed(&key).unwrap().pem(), key.serialize_pem()]
        .map(|pem| BASE64_STANDARD.encode(pem));
    let data =
        json!({"tls.crt": certificate, "tls.key": key, "next.crt": certificate, "next.key": key});
    site.server.merge_patch(&secret_path(&site), &json!({"data": data})).ok();
    wait_until("the expired certificate is replaced", || served_certificate(&site) != certificate);
    site.server.delete(&secret_path(&site)).ok();
    wait_until("the CRD has the bundle of a new Secret", || {
        let bundle = site.server.get(&secret_path(&site)).body["data"]["ca.crt"].take();
        site.installed()["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] == bundle
    });
    wait_until("every replica serves it", are_all_trusted);
    site.assert_tolerates("a");
    site.event("CertificateIssued");
    site.take_requests();
}

#[test]
fn with_cert_manager_s_files_there_is_no_secret_and_stop_closes_the_port() {
    let (site, replica, files) = (Site::new("files"), Replica::new(), Scratch::new());
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    files.write("tls.crt", identity.cert.pem()).write("ca.crt", identity.cert.pem());
    files.write("tls.key", identity.signing_key.serialize_pem());
    let operator = site.operator(&replica, Served).certificate_files(files.root());
    let running = replica.runtime.block_on(operator.start()).unwrap();
    site.apply_tolerating("a");
    site.assert_tolerates("a");
    assert!(!site.take_requests().concat().contains("secrets"));
    replica.runtime.block_on(running.stop());
    assert!(!is_trusted(&site, &replica));
}
