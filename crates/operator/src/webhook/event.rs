//! What the server has to say to a log.

use std::collections::HashSet;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use crdsmith_core::conversion::{self, Fault};
use crdsmith_core::wording::inert;

use super::{Error, lock};

/// How many faults are remembered, so that they are not logged again.
const REMEMBERED_FAULTS: usize = 10_000;

/// Something that belongs in a log.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// The certificate's files changed, and the new pair is in use.
    CertificateReloaded,
    /// The certificate's files changed to something unusable, so the old pair stays in use.
    CertificateKept(Error),
    /// A client did not take the certificate, or does not speak TLS.
    HandshakeFailed(String),
    /// A request was larger than the limit.
    RequestTooLarge { limit: usize },
    /// A review was answered with a failure.
    ReviewFailed(conversion::Error),
    /// An object was converted, but not all of it came through.
    ValueNotConverted { object: String, fault: Fault },
}

impl Event {
    /// Whether someone should look into it.
    pub fn is_fault(&self) -> bool {
        !matches!(self, Self::CertificateReloaded)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::CertificateReloaded => "reloaded the certificate".into(),
            Self::CertificateKept(error) => format!("keeping the old certificate: {error}"),
            Self::HandshakeFailed(why) => format!("TLS failed: {why}; check the CRD's caBundle"),
            Self::RequestTooLarge { limit } => {
                format!("a request is over {limit} bytes; raise the webhook's limit")
            }
            Self::ReviewFailed(error) => error.to_string(),
            Self::ValueNotConverted { object, fault } => format!("`{object}`: {fault}"),
        };
        // Users choose names and keys, and must not be able to forge a line of the log.
        f.write_str(&inert(&text).replace('\n', " "))
    }
}

pub(super) struct Log {
    on_event: Arc<dyn Fn(Event) + Send + Sync>,
    /// Hashes of the faults that were logged.
    told: Mutex<HashSet<u64>>,
}

impl Log {
    pub fn new(on_event: Arc<dyn Fn(Event) + Send + Sync>) -> Self {
        Self { on_event, told: Mutex::default() }
    }

    pub fn tell(&self, event: Event) {
        (self.on_event)(event);
    }

    /// Every read of an object meets its faults again, so each is logged once.
    pub fn tell_fault(&self, object: &str, fault: Fault) {
        let is_new = {
            let mut told = lock(&self.told);
            if told.len() >= REMEMBERED_FAULTS {
                told.clear();
            }
            let hash = told.hasher().hash_one((object, &fault.message));
            told.insert(hash)
        };
        if is_new {
            self.tell(Event::ValueNotConverted { object: object.to_owned(), fault });
        }
    }
}
