//! The webhook's certificate, in a Secret that all replicas share.
//!
//! The Secret also holds the next certificate, which the CRDs trust long before it is served. So
//! replicas need not rotate at the same moment. Each certificate is its own authority.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use crdsmith_cluster::Client;
use http::Method;
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use serde_json::{Value, json};

use super::settings::Settings;
use super::{Error, Result};
use crate::webhook::Identity;

const MANAGER: &str = "crdsmith-operator";
/// For an API server whose clock is behind.
const BACKDATED: Duration = Duration::from_secs(3600);
const ATTEMPTS: usize = 10;

#[derive(Clone, Default, PartialEq)]
struct Pair {
    certificate: String,
    key: String,
}

#[derive(Clone, Default, PartialEq)]
pub struct Certificates {
    current: Pair,
    next: Pair,
    /// The previous, the current and the next certificate.
    pub bundle: String,
}

impl Certificates {
    /// Reads the Secret, and renews it if that is due. Says whether this call did so.
    pub fn load(client: &Client, settings: &Settings, host: &str) -> Result<(Self, bool)> {
        let name = settings.service();
        let url = format!("/api/v1/namespaces/{}/secrets/{name}", settings.namespace);
        let write_url = format!("{url}?fieldManager={MANAGER}");
        let action = |verb| format!("{verb} the Secret {}/{name}", settings.namespace);
        for _ in 0..ATTEMPTS {
            let mut answer = client.get(&url)?;
            if answer.status == 404 {
                // Every replica may apply an empty Secret. Only one can then fill it.
                let empty =
                    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}});
                answer = client.send(Method::PATCH, &write_url, Some(&empty))?;
            }
            if answer.status == 409 {
                continue;
            }
            let mut secret = answer.accepted(action("read or create"))?;
            let found = Self::of(&secret);
            let renewed = found.renewed(host, settings.certificate_lifetime, SystemTime::now())?;
            if renewed == found {
                return Ok((found, false));
            }
            renewed.write_to(&mut secret);
            let answer = client.send(Method::PUT, &write_url, Some(&secret))?;
            if answer.status != 409 {
                answer.accepted(action("update"))?;
                return Ok((renewed, true));
            }
        }
        Err(Error::Contended(format!("the Secret {name}")))
    }

    pub fn identity(&self) -> Result<Identity> {
        Ok(Identity::from_pem(&*self.current.certificate, &*self.current.key)?)
    }

    fn of(secret: &Value) -> Self {
        let text = |key: &str| {
            let bytes = BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap_or_default());
            String::from_utf8(bytes.unwrap_or_default()).unwrap_or_default()
        };
        Self {
            current: Pair { certificate: text("tls.crt"), key: text("tls.key") },
            next: Pair { certificate: text("next.crt"), key: text("next.key") },
            bundle: text("ca.crt"),
        }
    }

    fn write_to(&self, secret: &mut Value) {
        for (key, text) in [
            ("tls.crt", &self.current.certificate),
            ("tls.key", &self.current.key),
            ("next.crt", &self.next.certificate),
            ("next.key", &self.next.key),
            ("ca.crt", &self.bundle),
        ] {
            secret["data"][key] = BASE64_STANDARD.encode(text).into();
        }
    }

    /// A certificate gives way when a third of the lifetime is left.
    fn renewed(&self, host: &str, lifetime: Duration, now: SystemTime) -> Result<Self> {
        let lasts = |pair: &Pair| pair.is_valid(host, now + lifetime / 3);
        let is_trusted = |pair: &Pair| self.bundle.contains(&pair.certificate);
        if [&self.current, &self.next].into_iter().all(|pair| lasts(pair) && is_trusted(pair)) {
            return Ok(self.clone());
        }
        let current = match [&self.current, &self.next].into_iter().find(|pair| lasts(pair)) {
            Some(pair) => pair.clone(),
            None => Pair::issue(host, now, lifetime)?,
        };
        let next = Pair::issue(host, now, lifetime * 2)?;
        let previous = Some(&self.current).filter(|it| **it != current && it.is_valid(host, now));
        let all = previous.into_iter().chain([&current, &next]);
        let bundle = all.map(|pair| pair.certificate.as_str()).collect();
        Ok(Self { current, next, bundle })
    }
}

impl Pair {
    fn issue(host: &str, now: SystemTime, lifetime: Duration) -> Result<Self> {
        let issue = || {
            let (key, mut params) =
                (rcgen::KeyPair::generate()?, rcgen::CertificateParams::new([host.to_owned()])?);
            let issued = rcgen::date_time_ymd(1970, 1, 1) + since_epoch(now);
            (params.not_before, params.not_after) = (issued - BACKDATED, issued + lifetime);
            params.distinguished_name.push(rcgen::DnType::CommonName, MANAGER);
            params.extended_key_usages = vec![rcgen::ExtendedKeyUsagePurpose::ServerAuth];
            Ok(Self { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
        };
        issue().map_err(|error: rcgen::Error| Error::Certificate(error.to_string()))
    }

    /// Whether a client that trusts the certificate would take it from `host` at that time.
    fn is_valid(&self, host: &str, at: SystemTime) -> bool {
        let verify = || {
            let certificate = CertificateDer::from_pem_slice(self.certificate.as_bytes()).ok()?;
            let mut roots = RootCertStore::empty();
            roots.add(certificate.clone()).ok()?;
            #[allow(deprecated, reason = "ring builds without cmake, and kube's client uses it")]
            let provider = Arc::new(rustls::crypto::ring::default_provider());
            let verifier =
                WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build().ok()?;
            let (host, at) =
                (ServerName::try_from(host).ok()?, UnixTime::since_unix_epoch(since_epoch(at)));
            verifier.verify_server_cert(&certificate, &[], &host, &[], at).ok()
        };
        verify().is_some() && Identity::from_pem(&*self.certificate, &*self.key).is_ok()
    }
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: &str = "a-conversion.b.svc";
    const DAY: Duration = Duration::from_secs(24 * 3600);

    #[test]
    fn each_certificate_is_trusted_before_and_after_it_is_served() {
        let (start, lifetime) = (SystemTime::now(), DAY * 30);
        let mut last = Certificates::default().renewed(HOST, lifetime, start).unwrap();
        let mut rotations = 0;
        for day in 1..200 {
            let now = last.renewed(HOST, lifetime, start + DAY * day).unwrap();
            assert!(now.current.is_valid(HOST, start + DAY * (day + 9)), "day {day}");
            assert!(last.bundle.contains(&now.current.certificate), "day {day}");
            assert!(now.bundle.contains(&last.current.certificate), "day {day}");
            rotations += usize::from(now != last);
            last = now;
        }
        assert_eq!(rotations, 7);
    }

    #[test]
    fn what_is_expired_damaged_or_for_another_host_is_replaced() {
        let now = SystemTime::now();
        let good = Certificates::default().renewed(HOST, DAY, now).unwrap();
        let mut other_key = good.clone();
        other_key.current.key = good.next.key.clone();
        for (found, host, at) in [
            (&good, HOST, now + DAY * 9),
            (&good, "127.0.0.1", now),
            (&other_key, HOST, now),
            (&Certificates { bundle: "x".into(), ..good.clone() }, HOST, now),
        ] {
            let renewed = found.renewed(host, DAY, at).unwrap();
            assert!(renewed.current.is_valid(host, at));
            assert!(renewed.bundle.contains(&renewed.current.certificate));
        }
    }
}
