//! The annotation that says which release last wrote a CRD.

use crdsmith_cluster::upkeep;
use crdsmith_core::model::Crd;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Result;

pub const ANNOTATION: &str = "crdsmith/operator";
const FORMAT: u32 = 1;
const MOST_SOURCES: usize = 50;

#[derive(Serialize, Deserialize)]
pub struct Stamp {
    version: u32,
    pub release: Version,
    /// Digests of the CRDs that releases have brought, oldest first. The last is this release's.
    pub sources: Vec<String>,
    /// The digest of `spec.versions` as it was written.
    written: String,
}

impl Stamp {
    pub fn on(crd: &Crd) -> Result<Option<Self>> {
        Ok(upkeep::versioned(crd, ANNOTATION, FORMAT)?)
    }

    /// The text that follows the stamp on `live`, for a CRD that the server spells as `written`.
    pub fn after(live: &Crd, release: &Version, source: &str, written: &Crd) -> Result<String> {
        let (release, mut sources) = match Self::on(live)? {
            Some(last) if last.has_source(source) && last.release > *release => {
                (last.release, last.sources)
            }
            last => (release.clone(), last.map(|last| last.sources).unwrap_or_default()),
        };
        sources.retain(|earlier| earlier != source);
        sources.push(source.to_owned());
        sources.drain(..sources.len().saturating_sub(MOST_SOURCES));
        let written = digest(json!(written.spec.versions));
        Ok(json!(Self { version: FORMAT, release, sources, written }).to_string())
    }

    /// False once someone else has applied other versions or schemas.
    pub fn describes(&self, crd: &Crd) -> bool {
        self.written == digest(json!(crd.spec.versions))
    }

    pub fn has_source(&self, source: &str) -> bool {
        self.sources.last().is_some_and(|last| last == source)
    }
}

/// Keys are sorted, because the operator's crate may turn on serde_json's `preserve_order`.
pub fn digest(mut value: Value) -> String {
    value.sort_all_objects();
    let digest = ring::digest::digest(&ring::digest::SHA256, value.to_string().as_bytes());
    digest.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn the_first_format_still_describes_its_crd() {
        let file = "../../tests/fixtures/released/operator-v1/operator.json";
        let stamp =
            std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
        let crd = json!({
            "metadata": {"annotations": {ANNOTATION: stamp}},
            "spec": {"versions": [{"name": "v1", "served": true, "storage": true}]},
        });
        let crd = Crd::from_value(&crd).unwrap();
        let stamp = Stamp::on(&crd).unwrap().unwrap();
        assert!(stamp.describes(&crd) && stamp.has_source("b") && !stamp.has_source("a"));
        assert_eq!(stamp.release, Version::new(1, 2, 0));
    }
}
