//! What the operator has chosen.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

const PORT: u16 = 9443;
const RATE: NonZeroU32 = NonZeroU32::new(50).unwrap();
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone)]
pub struct Settings {
    pub name: String,
    pub release: String,
    pub namespace: String,
    /// The first of these that can be bound.
    pub listen: Vec<SocketAddr>,
    pub url: Option<String>,
    pub certificate_files: Option<PathBuf>,
    pub certificate_lifetime: Duration,
    pub rate: NonZeroU32,
}

impl Settings {
    pub fn new(name: String, release: String, namespace: String) -> Self {
        Self {
            name,
            release,
            namespace,
            listen: vec![
                (Ipv6Addr::UNSPECIFIED, PORT).into(),
                (Ipv4Addr::UNSPECIFIED, PORT).into(),
            ],
            url: None,
            certificate_files: None,
            certificate_lifetime: YEAR,
            rate: RATE,
        }
    }

    /// The name of both the Service and the Secret.
    pub fn service(&self) -> String {
        format!("{}-conversion", self.name)
    }
}
